//! Ingests files into PostGIS. Large files are written part by part as they are read, all in one transaction, so bad
//! input leaves the database as it was.

use indicatif::ProgressBar;

use super::Sources;
use super::inputs::Inputs;
use super::knowledge::{Assembly, Knowledge};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Batch;
use crate::source::{Spill, needs_whole_files};
use crate::store::{Catalog, Database, Delivery, Ingested, Ingestion, WriterCache};

pub struct Report {
    pub database: String,
    pub counts: Ingested,
    /// The files that the replaced ontologies came from.
    pub replaced: Vec<String>,
}

pub fn ingest(
    url: &str,
    sources: &Sources,
    progress: &[ProgressBar; 2],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Report> {
    let mut database = Database::connect(url)?;
    let catalog = database.reading(Database::catalog)?.unwrap_or_default();
    let mut outcome = write(&mut database, &catalog, sources, true, progress, warnings);
    if outcome.as_ref().is_err_and(|cause| *cause == needs_whole_files()) && sources.can_be_read_again() {
        warnings.clear();
        progress[0].reset();
        outcome = write(&mut database, &catalog, sources, false, progress, warnings);
    }
    let (counts, replaced) = outcome?;
    super::stream_writer::expire(&mut database)?;
    Ok(Report { counts, replaced, database: database.name() })
}

fn write(
    database: &mut Database,
    catalog: &Catalog,
    sources: &Sources,
    is_streaming: bool,
    [reading, writing]: &[ProgressBar; 2],
    warnings: &mut Vec<Diagnostic>,
) -> Result<(Ingested, Vec<String>)> {
    let (mut inputs, files) = Inputs::open(sources, Some(catalog), reading, warnings)?;
    let mut known = WriterCache::default();
    let (mut ingestion, mut early, mut claims) = (Ingestion::new(database, &mut known), None, Vec::new());
    let mut spill = |batches: Vec<Batch>| {
        let knowledge: &mut Knowledge = match &mut early {
            Some(knowledge) => knowledge,
            None => early.insert(Assembly::without_crs(inputs.clone(), catalog)?.knowledge),
        };
        batches.iter().for_each(|batch| knowledge.declare_iris(batch));
        for batch in batches {
            claims.push(batch.crs_claim());
            knowledge.add(batch)?;
        }
        knowledge.note_tables(&mut Vec::new());
        let store = std::mem::take(&mut knowledge.store);
        let Knowledge { ontology, names, owners, .. } = knowledge;
        ingestion.write(
            store.snapshot(),
            &std::mem::take(owners),
            (&ontology.vocabulary, names),
            &ProgressBar::hidden(),
        )
    };
    let data = files.read(
        reading,
        warnings,
        is_streaming.then_some(Spill { take: &mut spill, is_for_memory: false }),
    )?;
    inputs.add(data);
    inputs.batches.append(&mut claims);
    let Assembly { mut knowledge, parts, batches, replaced } = Assembly::new(inputs, catalog)?;
    // RDF data only ever adds facts, whereas an ontology's assertions go with its version.
    let rdf_data = parts.iter().filter(|part| part.is_data).map(|part| part.assertions.clone());
    rdf_data.chain(batches).try_for_each(|batch| knowledge.add(batch))?;
    knowledge.note_tables(warnings);
    reading.finish_and_clear();
    let Knowledge { store, ontology, names, owners, crs, .. } = &mut knowledge;
    ingestion.forget_names();
    ingestion.write(store.snapshot(), owners, (&ontology.vocabulary, names), writing)?;

    let no_assertions = Batch::default();
    let new = parts.iter().filter(|part| !part.is_stored && (!part.is_data || part.document.has_schema()));
    let (replaced, origins) = replaced.into_iter().unzip();
    let ontologies = new
        .map(|part| (&part.document, if part.is_data { &no_assertions } else { &part.assertions }))
        .collect();
    Ok((
        ingestion.finish(Delivery {
            crs: *crs,
            ontologies,
            replaced,
            retention: sources.retention,
            ..Delivery::default()
        })?,
        origins,
    ))
}
