//! Reads a recording whose tracks lie in many files, each of those on one process only.

use indicatif::ProgressBar;
use itertools::Itertools;

use super::segments::Sizes;
use crate::cluster::Peers;
use crate::cluster::load::{agree_on_crs, require_equal_ontologies, require_equal_options};
use crate::cluster::tables::{Detail, copy_tables};
use crate::diagnostic::{Diagnostic, Result};
use crate::kb::{Assembly, Inputs, Knowledge, KnowledgeBase, Sources};
use crate::model::{Batch, HashMap, Name, Partition};
use crate::ontology::Usage;
use crate::source::{Data, DataFiles, Spill, needs_whole_files};
use crate::store::Catalog;

/// What a process has read, before it has heard from the others.
struct Part {
    /// It has the facts of this process's own files.
    knowledge: Knowledge,
    /// The facts that every process has read.
    common: Vec<Batch>,
    claims: Vec<Batch>,
    data: Data,
    warnings: Vec<Diagnostic>,
}

/// Opens the knowledge base. If the files were divided, which takes `may_divide`, it also gives this process's own segments.
pub fn open(
    sources: &Sources,
    may_divide: bool,
    peers: &Peers,
    progress: &ProgressBar,
) -> Result<(KnowledgeBase, Option<Sizes>)> {
    let mut warnings = Vec::new();
    let (inputs, files) = Inputs::open(sources, None, progress, &mut warnings)?;
    require_equal_ontologies(inputs.ontologies.iter().chain(&inputs.documents), peers)?;
    require_equal_options(files.options(), peers)?;
    let paths = files.paths().ok_or_else(|| {
        Diagnostic::new("a cluster cannot divide a pipe, a clip or a camera")
            .hint("`export` or `ingest` it first")
    })?;
    // Comparing their contents would take reading them all.
    let sizes = paths.iter().map(|path| (path.file_name(), path.metadata().ok().map(|file| file.len())));
    peers.require_equal("data files", (sizes.collect_vec(), inputs.batches.len()))?;
    if !may_divide
        || sources.database.is_some()
        || peers.partition.count == 1
        || files.divisible().count() < 2
    {
        return Ok((KnowledgeBase::open(sources, progress)?, None));
    }
    let part = match read(inputs.clone(), files, true, peers, progress, warnings) {
        Err(cause) if cause == needs_whole_files() => {
            let mut warnings = Vec::new();
            read(
                inputs,
                Inputs::open(sources, None, progress, &mut warnings)?.1,
                false,
                peers,
                progress,
                warnings,
            )?
        }
        outcome => outcome?,
    };
    let doubt = match join(part, sources, peers)? {
        Ok((kb, own)) => return Ok((kb, Some(own))),
        Err(doubt) => doubt,
    };
    progress.reset();
    let mut kb = KnowledgeBase::open(sources, progress)?;
    kb.warnings.push(Diagnostic::note(format!("Every process has read all files, since {doubt}.")));
    Ok((kb, None))
}

fn read(
    inputs: Inputs,
    mut files: DataFiles,
    is_streaming: bool,
    peers: &Peers,
    progress: &ProgressBar,
    mut warnings: Vec<Diagnostic>,
) -> Result<Part> {
    let (Partition { rank, count }, all) = (peers.partition, files.divisible().count());
    let own = files.keep_part(rank, count, progress);
    let bytes: u64 = files.divisible().map(|file| file.size).sum();
    warnings.push(Diagnostic::note(format!(
        "Process {rank} has read {} of {all} files of tracks, with {bytes} bytes.",
        own.len()
    )));
    let Assembly { mut knowledge, parts, batches, .. } = Assembly::without_crs(inputs, &Catalog::default())?;
    let (mut common, mut claims) =
        (parts.into_iter().map(|part| part.assertions).chain(batches).collect_vec(), Vec::new());
    let mut take = |batches: Vec<Batch>| {
        for batch in batches {
            knowledge.declare_iris(&batch);
            if own.contains(&batch.origin) {
                claims.push(batch.crs_claim());
                knowledge.stage(batch)?;
            } else {
                common.push(batch);
            }
        }
        knowledge.store.swap_out(false)
    };
    let mut data = files.read(
        progress,
        &mut warnings,
        is_streaming.then_some(Spill { take: &mut take, is_for_memory: true }),
    )?;
    take(std::mem::take(&mut data.batches))?;
    knowledge.store.settle(&knowledge.names);
    Ok(Part { knowledge, common, claims, data, warnings })
}

/// Makes one recording of the parts of all processes. The inner error says why one process would have read them otherwise.
fn join(part: Part, sources: &Sources, peers: &Peers) -> Result<Result<(KnowledgeBase, Sizes), String>> {
    let Part { mut knowledge, common, mut claims, data, mut warnings } = part;
    let users = data.road_users.expect("a part of the files comes with its road users");
    let all = peers.all_gather_plain(users.summary())?;
    let joined = users.join(&all, peers.partition.rank);
    let doubts = peers.all_gather_plain(joined.as_ref().err().cloned())?;
    let (Ok(joined), None) = (joined, doubts.iter().flatten().next()) else {
        return Ok(Err(doubts.into_iter().flatten().next().unwrap_or_default()));
    };
    rename_subjects(&mut knowledge, &joined.renamed)?;
    knowledge.stage(joined.classes)?;
    let own = knowledge.store.segment_sizes();
    copy_tables(&mut knowledge, peers, |_, _| Detail::Summary)?;
    claims.extend(common.iter().map(Batch::crs_claim));
    knowledge.set_crs(agree_on_crs(sources.options.crs, None, claims, peers)?);
    common.into_iter().try_for_each(|batch| knowledge.stage(batch))?;
    let (mut findings, theirs) = (data.findings, peers.all_gather_plain(joined.findings)?);
    [0, 1].into_iter().cartesian_product(&theirs).for_each(|(kind, own)| findings.append(own[kind].clone()));
    warnings.extend(findings.warnings().filter(|_| peers.partition.is_first()));
    knowledge.note_findings(findings, &mut warnings);
    knowledge.store.settle(&knowledge.names);
    knowledge.note_tables(&mut warnings);
    knowledge.store.swap_out(true)?;
    Ok(Ok((KnowledgeBase { knowledge, warnings, ..KnowledgeBase::default() }, own)))
}

/// Gives road users the names that they have in the whole recording. Where an id is a value, it stays as it was written.
fn rename_subjects(knowledge: &mut Knowledge, renamed: &[[Box<str>; 2]]) -> Result<()> {
    if renamed.is_empty() {
        return Ok(());
    }
    let mut meaning = |word: &str| knowledge.meaning(word, false, Usage::Individual);
    let renamed: HashMap<Name, Name> =
        renamed.iter().map(|[old, new]| (meaning(old), meaning(new))).collect();
    let (new_name, mut old) =
        (|name| renamed.get(&name).copied().unwrap_or(name), std::mem::take(&mut knowledge.store));
    let mut facts = old.snapshot().tables.values().flat_map(|table| table.rows().cloned()).collect_vec();
    facts.iter_mut().for_each(|fact| fact.subject = new_name(fact.subject));
    knowledge.store.add_facts(facts, &knowledge.names);
    for key in old.segment_sizes().into_keys().sorted_by_key(|(_, start)| *start) {
        let mut parts = old.copy_segments(key)?;
        parts.iter_mut().for_each(|part| part.rename_subjects(new_name));
        knowledge.store.stage_parts(parts.into_iter().map(|part| (key.0, part)).collect());
        knowledge.store.settle(&knowledge.names);
        knowledge.store.swap_out(false)?;
    }
    Ok(())
}
