//! Files into PostGIS.

use indicatif::ProgressBar;

use super::Sources;
use super::inputs::Inputs;
use super::knowledge::Assembly;
use crate::diagnostic::{Diagnostic, Result};
use crate::store::{Database, Delivery, Ingested};

pub struct Report {
    pub database: String,
    pub counts: Ingested,
    /// The files that the replaced ontologies came from.
    pub replaced: Vec<String>,
}

/// Every file is read before anything is written, so bad input leaves the database as it was.
pub fn ingest(
    url: &str,
    sources: &Sources,
    [reading, writing]: &[ProgressBar; 2],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Report> {
    let mut database = Database::connect(url)?;
    let catalog = database.reading(Database::catalog)?.unwrap_or_default();
    let inputs = Inputs::read(sources, Some(&catalog), reading, warnings)?;
    let Assembly { mut knowledge, crs, parts, batches, replaced } = Assembly::new(inputs, &catalog)?;
    // RDF data only ever adds facts, whereas an ontology's assertions go with its version.
    let rdf_data = parts.iter().filter(|part| part.is_data).map(|part| part.assertions.clone());
    rdf_data.chain(batches).try_for_each(|batch| knowledge.add(batch))?;
    knowledge.note_tables(warnings);
    reading.finish_and_clear();
    let no_assertions = crate::model::Batch::default();
    let new = parts.iter().filter(|part| !part.is_stored && (!part.is_data || part.document.has_schema()));
    let (replaced, origins) = replaced.into_iter().unzip();
    let delivery = Delivery {
        facts: knowledge.store.snapshot(),
        crs,
        ontologies: new
            .map(|part| (&part.document, if part.is_data { &no_assertions } else { &part.assertions }))
            .collect(),
        replaced,
        vocabulary: &knowledge.ontology.vocabulary,
        names: &mut knowledge.names,
    };
    Ok(Report { counts: database.ingest(delivery, writing)?, database: database.name(), replaced: origins })
}
