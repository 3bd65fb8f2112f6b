//! Loads files into memory. Large files are packed into segments part by part as they are read.

use indicatif::ProgressBar;

use super::Sources;
use super::inputs::Inputs;
use super::knowledge::{Assembly, Knowledge, settle_crs};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Batch;
use crate::source::{Recording, Spill, needs_whole_files};
use crate::store::Catalog;

struct Loading {
    /// The ontologies and documents, held until the first facts arrive.
    inputs: Option<Inputs>,
    knowledge: Knowledge,
    claims: Vec<Batch>,
}

pub fn load(
    sources: &Sources,
    progress: &ProgressBar,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(Knowledge, Vec<Recording>)> {
    match read(sources, sources.can_be_read_again(), progress, warnings) {
        Err(cause) if cause == needs_whole_files() => {
            warnings.clear();
            progress.reset();
            read(sources, false, progress, warnings)
        }
        outcome => outcome,
    }
}

fn read(
    sources: &Sources,
    is_streaming: bool,
    progress: &ProgressBar,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(Knowledge, Vec<Recording>)> {
    let (inputs, files) = Inputs::open(sources, None, progress, warnings)?;
    let mut loading = Loading { inputs: Some(inputs), knowledge: Knowledge::default(), claims: Vec::new() };
    let mut take = |batches| {
        loading.take(batches)?;
        if sources.may_swap { loading.knowledge.store.swap_out(false) } else { Ok(()) }
    };
    let data = files.read(
        progress,
        warnings,
        is_streaming.then_some(Spill { take: &mut take, is_for_memory: true }),
    )?;
    loading.take(data.batches)?;
    let Loading { mut knowledge, claims, .. } = loading;
    knowledge.note_findings(data.findings, warnings);
    knowledge.set_crs(settle_crs(sources.options.crs, None, claims.iter())?);
    knowledge.store.settle(&knowledge.names);
    knowledge.note_tables(warnings);
    if sources.may_swap {
        knowledge.store.swap_out(true)?;
    }
    knowledge.store.summarise();
    Ok((knowledge, data.recordings))
}

impl Loading {
    fn take(&mut self, mut batches: Vec<Batch>) -> Result<()> {
        if let Some(mut inputs) = self.inputs.take() {
            inputs.batches.append(&mut batches);
            let Assembly { knowledge, parts, batches: all, .. } =
                Assembly::without_crs(inputs, &Catalog::default())?;
            self.knowledge = knowledge;
            batches = parts.into_iter().map(|part| part.assertions).chain(all).collect();
        }
        self.claims.extend(batches.iter().map(Batch::crs_claim));
        batches.into_iter().try_for_each(|batch| self.knowledge.stage(batch))
    }
}
