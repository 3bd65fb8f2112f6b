//! The knowledge base: it loads ontologies and facts, resolves their names, and keeps them in step with a database.

mod clashes;
mod consistency;
mod ingest;
mod inputs;
mod knowledge;
mod load;
mod receive;
pub mod recorded;
mod remote;
mod resolve;
pub mod retention;
mod sources;
mod stream_writer;
mod view;
mod wording;

use std::path::PathBuf;

use indicatif::ProgressBar;

pub use self::consistency::consistency;
pub use self::ingest::ingest;
pub use self::inputs::Inputs;
pub use self::knowledge::{Assembly, Knowledge, iris_of, settle_crs};
pub use self::remote::{Remote, stored_catalog};
pub use self::resolve::Resolved;
pub use self::sources::Sources;
pub use self::stream_writer::{StreamWriter, WriteBatch};
pub use self::view::{Findings, Stage, View};
pub use self::wording::{write_fact, write_fact_with};
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::model::Batch;
use crate::source::{DataFiles, ReadOptions, Recording};
use crate::store::{Catalog, Database};

/// Ontologies and facts, in memory and perhaps in PostGIS.
#[derive(Default)]
pub struct KnowledgeBase {
    /// The part that is in memory.
    pub knowledge: Knowledge,
    pub remote: Option<Remote>,
    /// Warnings from loading and querying that the caller has not taken yet.
    pub warnings: Vec<Diagnostic>,
    /// The cameras that have been read.
    #[cfg_attr(not(feature = "video"), allow(dead_code))]
    pub recordings: Vec<Recording>,
    /// Whether standing queries hold names of `knowledge`.
    pub is_watched: bool,
    /// Whether facts have been laid over those that it was opened with.
    pub has_overlay: bool,
}

impl KnowledgeBase {
    /// Lays more facts over the files and the database, for as long as this is open.
    pub fn add_over(&mut self, batch: Batch) -> Result<()> {
        self.has_overlay = true;
        self.knowledge.store.rewind();
        self.remote.iter_mut().for_each(|remote| remote.inputs.batches.push(batch.clone()));
        self.knowledge.add(batch)?;
        self.knowledge.note_tables(&mut Vec::new());
        Ok(())
    }

    /// Reads more files, and lays their facts over the others. Nothing is added if one cannot be read.
    pub fn read_over(&mut self, paths: &[PathBuf], options: &ReadOptions) -> Result<()> {
        let (options, progress) =
            (ReadOptions { crs: options.crs.or(self.crs()), ..options.clone() }, ProgressBar::hidden());
        let (files, documents) = DataFiles::open(paths, options.clone(), &progress, &mut self.warnings)?;
        if let Some(document) = documents.iter().find(|document| document.has_schema()) {
            return Err(
                Diagnostic::new("RDF with axioms can only be given at the start").within(&document.origin)
            );
        }
        let mut data = files.read(&progress, &mut self.warnings, None)?;
        for mut document in documents {
            document.zone.clone_from(&options.zone);
            let mut batch = document.assertions(false)?;
            self.warnings.extend(std::mem::take(&mut batch.findings).within(&document.origin).warnings());
            data.batches.push(batch);
        }
        self.knowledge.set_crs(settle_crs(options.crs, self.crs(), data.batches.iter())?);
        self.knowledge.findings.append(data.findings);
        data.batches.iter().for_each(|batch| self.knowledge.declare_iris(batch));
        data.batches.into_iter().try_for_each(|batch| self.add_over(batch))
    }

    /// Reads the files, and connects to the database if there is one.
    pub fn open(sources: &Sources, progress: &ProgressBar) -> Result<Self> {
        let mut warnings = Vec::new();
        let Some(url) = &sources.database else {
            let (knowledge, recordings) = load::load(sources, progress, &mut warnings)?;
            return Ok(Self { knowledge, warnings, recordings, ..Self::default() });
        };
        let (database, catalog) = connect(url)?;
        let mut inputs = Inputs::read(sources, Some(&catalog), progress, &mut warnings)?;
        let recordings = std::mem::take(&mut inputs.recordings);
        let (knowledge, cache) = Knowledge::over_database(inputs.clone(), &catalog, &mut warnings)?;
        let remote = Some(Remote::new(database, cache, inputs));
        Ok(Self { knowledge, remote, warnings, recordings, ..Self::default() })
    }

    /// Copies what is in memory now. The copy shares all facts with the original, and neither sees
    /// what is added to the other later.
    pub fn fork(&mut self) -> Self {
        Self { knowledge: self.knowledge.fork(), ..Self::default() }
    }

    /// As `fork`, with a connection of its own to the database at `url`, if it has one.
    pub fn fork_with(&mut self, url: Option<&str>) -> Result<Self> {
        let Some((Remote { inputs, .. }, url)) = self.remote.as_ref().zip(url) else {
            return Ok(self.fork());
        };
        let (database, catalog) = connect(url)?;
        let (knowledge, cache) = Knowledge::over_database(inputs.clone(), &catalog, &mut Vec::new())?;
        Ok(Self { knowledge, remote: Some(Remote::new(database, cache, inputs.clone())), ..Self::default() })
    }

    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings)
    }
}

fn connect(url: &str) -> Result<(Database, Catalog)> {
    let outcome = Database::connect(url)
        .and_then(|mut database| database.reading(stored_catalog).map(|catalog| (database, catalog)));
    outcome.map_err(|cause| cause.of_kind(DiagnosticKind::Database))
}
