//! What one file holds.

use std::collections::BTreeMap;
use std::path::Path;

use indicatif::ProgressBar;
use itertools::Itertools;

use crate::diagnostic::{Diagnostic, Result};
use crate::kb::{Inputs, Knowledge, Sources};
use crate::model::{Bounds, Crs, Interval, Kind, Value};
use crate::ontology::BUNDLED_IRI;
use crate::snapshot::Table;
use crate::store::Catalog;

#[derive(Default)]
pub struct Contents {
    pub kind: String,
    pub span: Option<Interval>,
    pub extent: Option<(Crs, Bounds)>,
    /// The number of members of each class. `properties` has the number of facts of each property.
    pub classes: BTreeMap<String, usize>,
    pub properties: BTreeMap<String, usize>,
    /// How many axioms the file has, and how many of them are outside OWL 2 QL.
    pub axioms: Option<(usize, usize)>,
    pub skipped: BTreeMap<String, usize>,
    pub findings: Vec<String>,
}

/// Summarises the file at `path`. `sources` gives the ontologies and the options; its data and database are ignored.
pub fn contents(
    path: &Path,
    sources: &Sources,
    progress: &ProgressBar,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Contents> {
    let sources = Sources { data: vec![path.into()], ..sources.clone() };
    let (mut inputs, files) = Inputs::open(&sources, None, progress, warnings)?;
    let mut contents = Contents {
        kind: Some(files.kinds()).filter(|kinds| !kinds.is_empty()).unwrap_or("generated scene".into()),
        ..Contents::default()
    };
    inputs.add(files.read(progress, warnings, None)?);
    for (what, count) in inputs.batches.iter().flat_map(|batch| &batch.skipped) {
        *contents.skipped.entry(what.clone()).or_default() += count;
    }
    let origins = inputs.documents.iter().map(|document| document.origin.clone()).collect_vec();
    let knowledge = Knowledge::of_files(inputs, &Catalog::default(), warnings)?;
    contents.findings = knowledge.findings.iter().map(ToString::to_string).collect();
    let own = knowledge.ontology.profiles.iter().filter(|profile| origins.contains(&profile.origin));
    contents.axioms =
        own.map(|profile| (profile.axioms, profile.left_out.len())).reduce(|a, b| (a.0 + b.0, a.1 + b.1));

    let snapshot = knowledge.store.snapshot();
    contents.span = snapshot.extent;
    contents.extent = snapshot
        .tables
        .values()
        .flat_map(|table| values(table))
        .filter_map(|value| value.bounds())
        .reduce(Bounds::join)
        .map(|bounds| (snapshot.crs, bounds));
    for (predicate, table) in &snapshot.tables {
        let is_built_in =
            |name| knowledge.names.is_iri(name) && knowledge.names.text(name).starts_with(BUNDLED_IRI);
        let members =
            table.lasting.iter().map(|fact| fact.subject).chain(table.seen_subjects.keys().copied());
        let (counts, count) = match predicate.kind {
            Kind::Class => {
                (&mut contents.classes, members.filter(|name| !is_built_in(*name)).unique().count())
            }
            Kind::Property => (&mut contents.properties, table.len()),
        };
        counts.extend((count > 0).then(|| (knowledge.label(*predicate).to_owned(), count)));
    }
    Ok(contents)
}

fn values(table: &Table) -> impl Iterator<Item = Value> {
    let streamed = table.segments.iter().flat_map(|segment| segment.items().map(|(.., value)| value));
    table.lasting.iter().map(|fact| fact.value.clone()).chain(streamed)
}
