//! Loads one cluster process's share of the files and the database into its knowledge base.

use std::fmt::Debug;
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use indicatif::ProgressBar;
use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use sha2::{Digest, Sha256};

use super::Peers;
use super::shuffle::{InputState, shuffle};
use crate::diagnostic::{Diagnostic, Result};
use crate::kb::{
    Assembly, Inputs, Knowledge, KnowledgeBase, Remote, Resolved, Sources, settle_crs, stored_catalog,
};
use crate::model::{Batch, Crs, Samples, Segment};
use crate::ontology::Document;
use crate::query::Query;
use crate::source::{DataFiles, ReadOptions, Spill, needs_whole_files};
use crate::store::{Catalog, Database, Share};

struct Loading<'l> {
    peers: &'l Peers,
    knowledge: Knowledge,
    /// The inputs, which get their batches back only after the shuffle.
    inputs: Inputs,
    /// The ontologies' facts, held until the first IRIs of the data are known.
    assertions: Vec<Batch>,
    /// With a database, the facts of the files of all processes, kept apart for whenever the knowledge base starts afresh.
    overlay: Option<Vec<Resolved>>,
    claims: Vec<Batch>,
    others: InputState,
}

/// Loads this process's share of the files and the database.
pub fn load(sources: &Sources, peers: &Peers, progress: &ProgressBar) -> Result<KnowledgeBase> {
    // This also waits for the first process to set up the database.
    let can_read_again = !peers.any(!sources.can_be_read_again())?;
    let (mut warnings, mut database) =
        (Vec::new(), sources.database.as_deref().map(Database::connect).transpose()?);
    let catalog = database.as_mut().map(|database| database.reading(stored_catalog)).transpose()?;
    let mut may_stream = can_read_again && catalog.is_none();
    let Loading { mut knowledge, inputs, .. } = loop {
        let (inputs, files) = Inputs::open(sources, catalog.as_ref(), progress, &mut warnings)?;
        let mut loading = Loading::new(inputs, catalog.as_ref(), peers)?;
        match loading.read(files, may_stream, progress, &mut warnings) {
            Err(_) if loading.others == InputState::StartsOver => {
                (may_stream, warnings) = (false, Vec::new())
            }
            outcome => break outcome.and_then(|()| loading.finish(catalog.as_ref()))?,
        }
    };
    let mut remote = None;
    if let Some((database, catalog)) = database.zip(catalog) {
        let (stored, cache) = Knowledge::over_database(inputs.clone(), &catalog, &mut warnings)?;
        (knowledge, remote) = (stored, Some(Remote::new(database, cache, inputs)));
    } else {
        knowledge.store.settle(&knowledge.names);
        knowledge.store.summarise();
        knowledge.note_tables(&mut warnings);
    }
    Ok(KnowledgeBase { knowledge, remote, warnings, ..KnowledgeBase::default() })
}

impl<'l> Loading<'l> {
    fn new(inputs: Inputs, catalog: Option<&Catalog>, peers: &'l Peers) -> Result<Self> {
        let Assembly { mut knowledge, parts, .. } =
            Assembly::without_crs(inputs.clone(), catalog.unwrap_or(&Catalog::default()))?;
        require_equal_ontologies(parts.iter().map(|part| &part.document), peers)?;
        knowledge.keep_share(Share { partition: peers.partition, replicated: Default::default() });
        let assertions = parts.into_iter().map(|part| part.assertions).collect_vec();
        let (claims, overlay) =
            (assertions.iter().map(Batch::crs_claim).collect(), catalog.map(|_| Vec::new()));
        Ok(Self { peers, knowledge, inputs, assertions, overlay, claims, others: InputState::GoesOn })
    }

    fn read(
        &mut self,
        mut files: DataFiles,
        is_streaming: bool,
        progress: &ProgressBar,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<()> {
        if are_common(&files.paths(), self.peers)? {
            require_equal_options(files.options(), self.peers)?;
            let partition = self.peers.partition;
            files.keep_only(Arc::new(move |subject| partition.has_word(subject)));
        }
        let mut take = |batches| self.take(batches, InputState::GoesOn);
        match files.read(
            progress,
            warnings,
            is_streaming.then_some(Spill { take: &mut take, is_for_memory: true }),
        ) {
            Ok(data) => self.take(data.batches, InputState::Done)?,
            Err(cause)
                if is_streaming && self.others != InputState::StartsOver && cause == needs_whole_files() =>
            {
                self.take(Vec::new(), InputState::StartsOver)?;
            }
            Err(cause) => return Err(cause),
        }
        while self.others == InputState::GoesOn {
            self.take(Vec::new(), InputState::Done)?;
        }
        Ok(())
    }

    fn take(&mut self, mut batches: Vec<Batch>, reading: InputState) -> Result<()> {
        batches.append(&mut self.inputs.batches);
        self.claims.extend(batches.iter().map(Batch::crs_claim));
        if let Some(share) = self.knowledge.store.share.as_mut().filter(|_| self.overlay.is_some()) {
            for batch in &batches {
                share.replicated.extend(batch.predicates().map(|own| batch.names.local(own.name).to_owned()));
            }
        }
        let shuffled = shuffle(&mut self.knowledge, batches, reading, self.peers)?;
        self.others = shuffled.reading;
        self.inputs.iris.extend(shuffled.iris);
        match &mut self.overlay {
            Some(kept) => kept.extend(shuffled.facts),
            None => {
                self.assertions.drain(..).try_for_each(|batch| self.knowledge.stage(batch))?;
                self.knowledge.keep(Resolved::joined(shuffled.facts));
            }
        }
        if self.others == InputState::StartsOver { Err(needs_whole_files()) } else { Ok(()) }
    }

    fn finish(mut self, catalog: Option<&Catalog>) -> Result<Self> {
        let stored = catalog.and_then(|catalog| catalog.state.crs);
        let crs = agree_on_crs(self.inputs.crs, stored, std::mem::take(&mut self.claims), self.peers)?;
        self.knowledge.set_crs(crs);
        let share = Share { partition: self.peers.partition, replicated: Default::default() };
        (self.inputs.crs, self.inputs.share) = (crs, Some(share));
        if let Some(Resolved { facts, parts, revisions }) = self.overlay.take().map(Resolved::joined) {
            let unpack = |(predicate, part): (_, Segment)| {
                let mut samples = Samples::default();
                samples.extend(part.items());
                (predicate, samples)
            };
            let (names, streams) = (self.knowledge.names.clone(), parts.into_iter().map(unpack).collect());
            self.inputs.batches.push(Batch {
                names,
                facts,
                streams,
                revisions,
                words_are_text: true,
                ..Batch::default()
            });
        }
        Ok(self)
    }
}

/// As `settle_crs`, with the `claims` of the files of all processes.
pub(super) fn agree_on_crs(
    flag: Option<Crs>,
    stored: Option<Crs>,
    mut claims: Vec<Batch>,
    peers: &Peers,
) -> Result<Option<Crs>> {
    let summary = |claim: &Batch| {
        (claim.origin.clone(), claim.crs.map(|(crs, line)| (crs == Crs::Local, line)), claim.has_geometry)
    };
    let all = peers.all_gather_plain(claims.iter().map(summary).unique().collect_vec())?;
    claims.extend(all.into_iter().flatten().map(|(origin, crs, has_geometry)| {
        let crs = crs.map(|(is_local, line)| (if is_local { Crs::Local } else { Crs::Wgs84 }, line));
        Batch { crs, has_geometry, ..Batch::new(&origin) }
    }));
    settle_crs(flag, stored, claims.iter())
}

/// Fails unless all processes have the same query, and the same `label` for it.
pub fn require_equal_query(label: impl Debug, query: &Query, peers: &Peers) -> Result<()> {
    peers.require_equal("queries or parameters", (label, query.texts()))?;
    let zone = query.zone.as_ref().filter(|_| query.reads_timed_rules());
    peers.require_equal("--tz", zone.map(|zone| (zone.iana_name(), zone.to_offset(Timestamp::UNIX_EPOCH))))
}

/// Fails unless all processes would read the same file alike.
pub(super) fn require_equal_options(options: &ReadOptions, peers: &Peers) -> Result<()> {
    let ReadOptions { placement, columns, zone, reference, drives_left, .. } = options;
    peers.require_equal(
        "--origin, --crs, --columns, --position, --driving-side or --tz for the same files",
        (placement, columns, reference, drives_left, zone.as_ref().map(TimeZone::iana_name)),
    )
}

/// Fails unless the flags of all processes name the same ontologies. The database's ontologies are not compared.
pub fn compare_ontologies(sources: &Sources, peers: &Peers) -> Result<()> {
    let named = Sources { data: Vec::new(), ..sources.clone() };
    require_equal_ontologies(
        Inputs::open(&named, None, &ProgressBar::hidden(), &mut Vec::new())?.0.ontologies.iter(),
        peers,
    )
}

pub(super) fn require_equal_ontologies<'d>(
    documents: impl Iterator<Item = &'d Document>,
    peers: &Peers,
) -> Result<()> {
    let digests = documents.map(|document| Sha256::digest(document.text.replace("\r\n", "\n")).to_vec());
    peers.require_equal("ontologies", digests.sorted().dedup().collect_vec())
}

/// Whether all processes have the same files, under whatever names. They are read only if their sizes agree.
fn are_common(paths: &Option<Vec<&Path>>, peers: &Peers) -> Result<bool> {
    let of_each = |measure: fn(&Path) -> std::io::Result<u64>| -> Result<bool> {
        let measured =
            paths.as_ref().and_then(|paths| paths.iter().map(|path| measure(path).ok()).sorted().collect());
        let all: Vec<Option<Vec<u64>>> = peers.all_gather_plain(measured)?;
        Ok(all[0].is_some() && all.iter().all_equal())
    };
    Ok(peers.partition.count > 1 && of_each(|path| Ok(path.metadata()?.len()))? && of_each(checksum)?)
}

fn checksum(path: &Path) -> std::io::Result<u64> {
    let (mut file, mut digest) = (BufReader::with_capacity(1 << 18, File::open(path)?), Sha256::new());
    while let bytes @ [_, ..] = file.fill_buf()? {
        let count = bytes.len();
        digest.update(bytes);
        file.consume(count);
    }
    Ok(foldhash::fast::FixedState::default().hash_one(&digest.finalize()[..]))
}
