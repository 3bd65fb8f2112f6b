//! Resolves `owl:imports` offline: through a Protégé catalog, or among the files alongside.

use std::path::{Path, PathBuf};

use indicatif::ProgressBar;

use super::file::{SourceFile, entries};
use super::{read_ontology, xml};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{HashMap, HashSet};
use crate::ontology::Document;

const CATALOG: &str = "catalog-v001.xml";
const RDF_ENDINGS: [&str; 8] = ["ttl", "owl", "rdf", "nt", "n3", "jsonld", "json", "xml"];
/// Bytes. A larger file alongside is data, and is not parsed just to learn its IRI.
const MAX_NEIGHBOUR: u64 = 20 << 20;

/// Adds all that `documents` import, directly or not, unless `loaded` has it.
pub fn add_imports(documents: &mut Vec<Document>, loaded: &[&Document], warnings: &mut Vec<Diagnostic>) {
    let (mut finder, mut tried) = (Finder::default(), HashSet::default());
    let mut next = 0;
    while let Some(importer) = documents.get(next) {
        let (origin, path) = (importer.origin.clone(), importer.path());
        for iri in importer.imports().map(str::to_owned).collect::<Vec<_>>() {
            if documents.iter().any(|known| known.answers_to(&iri)) || !tried.insert(iri.clone()) {
                continue;
            }
            match path.as_deref().map_or(Ok(None), |importer| finder.find(&iri, importer)) {
                Ok(Some(found)) if documents.iter().any(|known| known.base == found.base) => {}
                Ok(Some(found)) => documents.push(found),
                Ok(None) if loaded.iter().any(|known| known.answers_to(&iri)) => {}
                Ok(None) => warnings.push(
                    Diagnostic::new(format!("{origin}: the import <{iri}> was not found, and is left out"))
                        .hint(format!("nothing is downloaded: put the file alongside, list it in {CATALOG}, or give it with --ontology")),
                ),
                Err(cause) => warnings.push(cause.within(format_args!("{origin}: the import <{iri}> is left out"))),
            }
        }
        next += 1;
    }
}

#[derive(Default)]
struct Finder {
    /// The ontologies in each folder that has been searched.
    neighbours: HashMap<PathBuf, Vec<Document>>,
}

impl Finder {
    fn find(&mut self, iri: &str, importer: &Path) -> Result<Option<Document>> {
        let folder = importer.parent().unwrap_or(importer);
        // A module's catalog may be stale where the one at the top of its project is not.
        if let Some(listed) = folder.ancestors().find_map(|folder| listed_in(folder, iri)) {
            return read_ontology(&listed).map(Some);
        }
        let is_rdf = |path: &PathBuf| {
            path.extension().is_some_and(|ending| RDF_ENDINGS.iter().any(|rdf| ending == *rdf))
        };
        let files: Vec<PathBuf> =
            entries(folder)?.into_iter().filter(is_rdf).filter(|path| path != importer).collect();
        let last_part = iri.trim_end_matches(['/', '#']).rsplit(['/', ':']).next().unwrap_or(iri);
        let is_namesake =
            |path: &&PathBuf| [path.file_stem(), path.file_name()].contains(&Some(last_part.as_ref()));
        let namesake = files.iter().find(is_namesake).map(|path| read_ontology(path));
        if let Some(Ok(document)) = &namesake
            && document.answers_to(iri)
        {
            return namesake.transpose();
        }
        let neighbours = self.neighbours.entry(folder.into()).or_insert_with(|| {
            let small =
                files.iter().filter(|path| path.metadata().is_ok_and(|file| file.len() <= MAX_NEIGHBOUR));
            small.filter_map(|path| read_ontology(path).ok()).collect()
        });
        match neighbours.iter().find(|neighbour| neighbour.answers_to(iri)) {
            Some(found) => Ok(Some(found.clone())),
            // A file of that name will do, unless it says that it is another ontology.
            None => Ok(namesake.transpose()?.filter(|document| document.iri().is_none())),
        }
    }
}

/// The file that the folder's catalog gives for `iri`, if both exist.
fn listed_in(folder: &Path, iri: &str) -> Option<PathBuf> {
    let catalog = SourceFile::open(&folder.join(CATALOG), &ProgressBar::hidden()).ok()?;
    let (base, mut found) = (url::Url::from_directory_path(folder).ok()?, None);
    let is_wanted = |name: &str| name.trim_end_matches(['/', '#']) == iri.trim_end_matches(['/', '#']);
    xml::each_element(catalog, |entry| {
        if found.is_none() && entry.name == "uri" && entry.text("name").is_some_and(is_wanted) {
            found = entry
                .text("uri")
                .and_then(|uri| base.join(uri).ok()?.to_file_path().ok())
                .filter(|path| path.is_file());
        }
        Ok(())
    })
    .ok()?;
    found
}
