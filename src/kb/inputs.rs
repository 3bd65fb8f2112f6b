//! The files of a knowledge base, once they are read.

use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use itertools::Itertools;

use super::Sources;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Crs, Findings};
use crate::ontology::{BUNDLED, BUNDLED_IRI, Document, Syntax, Usage};
use crate::source::{self, Data, DataFiles, ReadOptions, Recording};
use crate::store::{Catalog, Share};

#[derive(Clone, Default)]
pub struct Inputs {
    pub ontologies: Vec<Document>,
    /// RDF files given as data.
    pub documents: Vec<Document>,
    pub batches: Vec<Batch>,
    pub recordings: Vec<Recording>,
    pub findings: Findings,
    pub crs: Option<Crs>,
    /// On a cluster, the facts that this process holds. `iris` then holds the IRIs in the files of all processes.
    pub share: Option<Share>,
    pub iris: Vec<(String, Usage)>,
}

impl Inputs {
    pub fn read(
        sources: &Sources,
        catalog: Option<&Catalog>,
        progress: &ProgressBar,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let (mut inputs, files) = Self::open(sources, catalog, progress, warnings)?;
        inputs.add(files.read(progress, warnings, None)?);
        Ok(inputs)
    }

    pub fn add(&mut self, mut data: Data) {
        self.batches.append(&mut data.batches);
        self.recordings.append(&mut data.recordings);
        self.findings.append(data.findings);
    }

    /// Reads all RDF files, and returns the other data files unread.
    pub fn open(
        sources: &Sources,
        catalog: Option<&Catalog>,
        progress: &ProgressBar,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<(Self, DataFiles)> {
        // An existing file named `builtin` or `demo` wins over the keyword.
        let is_keyword = |path: &Path, keyword: &str| path == Path::new(keyword) && !path.exists();
        let (builtin, files): (Vec<_>, Vec<_>) =
            sources.ontologies.iter().sorted().partition(|path| is_keyword(path, "builtin"));
        let mut documents: Vec<Document> =
            files.into_iter().map(|path| source::read_ontology(path)).try_collect()?;
        let (demo, files): (Vec<PathBuf>, Vec<PathBuf>) =
            sources.data.iter().cloned().partition(|path| is_keyword(path, "demo"));
        let options = ReadOptions {
            crs: sources.options.crs.or(catalog.and_then(|catalog| catalog.state.crs)),
            ..sources.options.clone()
        };
        let (files, mut data) = DataFiles::open(&files, options, progress, warnings)?;
        let batches = demo.first().map(|_| source::demo_scene()).into_iter().collect();

        let stored = catalog
            .iter()
            .flat_map(|catalog| &catalog.ontologies)
            .map(|stored| &stored.document)
            .collect_vec();
        let data_range = documents.len()..documents.len() + data.len();
        documents.append(&mut data);
        documents.iter_mut().for_each(|document| document.zone.clone_from(&sources.options.zone));
        let bundled = bundled()?;
        source::add_imports(
            &mut documents,
            &stored.iter().copied().chain([&bundled]).collect_vec(),
            warnings,
        );
        let is_imported = documents.iter().flat_map(Document::imports).any(|iri| bundled.answers_to(iri));
        if is_imported || !builtin.is_empty() || sources.ontologies.is_empty() && stored.is_empty() {
            documents.push(bundled);
        }
        let data_documents = documents.drain(data_range).collect();
        let ontologies = documents.into_iter().unique_by(|document| document.text.clone()).collect();
        Ok((
            Self {
                ontologies,
                documents: data_documents,
                batches,
                crs: sources.options.crs,
                ..Self::default()
            },
            files,
        ))
    }
}

pub fn bundled() -> Result<Document> {
    Document::parse("builtin", BUNDLED_IRI, Syntax::Turtle, BUNDLED.into())
}

/// Whether `new` is another version of `old`: it has the same IRI or, where one has none, it is
/// the same file, or one of the same name about the same things.
pub fn succeeds(new: &Document, old: &Document) -> bool {
    match (new.iri(), old.iri()) {
        (Some(iri), Some(_)) => old.answers_to(iri),
        _ => {
            new.base == old.base
                || new.base.rsplit('/').next() == old.base.rsplit('/').next() && new.shares_subject_with(old)
        }
    }
}
