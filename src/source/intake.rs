//! Where readers hand over their facts: they are placed on the globe, completed, and kept or passed on.

use itertools::Itertools;

use super::motion::{DERIVED, Motion, doubt_speed_unit};
use super::options::ReadOptions;
use super::placement::{Conversion, Placement};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Crs, Duration, HashSet, Time};

/// Facts that are held before they are passed on, at least and at most. In between it is this many for
/// each name, since every part has to resolve all names again.
const PART: (usize, usize) = (200_000, 2_000_000);
const FACTS_A_NAME: usize = 40;
/// How far a part may reach back into the one before. A file in another order is kept whole, since
/// each of its parts would have to be compared with all that are stored.
const OVERLAP: Duration = Duration::of_seconds(120);

/// Takes facts early, so that they do not pile up unpacked.
pub struct Spill<'s> {
    pub take: &'s mut dyn FnMut(Vec<Batch>) -> Result<()>,
    /// A store in memory takes parts in any order of time, but only once all IRIs are known.
    pub is_for_memory: bool,
}

pub struct Intake<'i> {
    pub options: &'i ReadOptions,
    pub warnings: &'i mut Vec<Diagnostic>,
    pub spill: Option<Spill<'i>>,
    kept: Vec<Batch>,
    file: FileState,
    /// For each of `DERIVED`, the subjects that a file without positions gives it for.
    given: [HashSet<String>; 2],
}

#[derive(Default)]
struct FileState {
    motion: Motion,
    conversion: Option<Conversion>,
    /// The latest time that was passed on.
    reached: Option<Time>,
    is_unordered: bool,
}

/// The error after which reading without a spill would succeed.
pub fn needs_whole_files() -> Diagnostic {
    Diagnostic::new("speed and heading cannot be derived from a pipe whose rows go back in time")
        .hint("sort it by time, or give it as a file")
}

impl<'i> Intake<'i> {
    pub fn new(options: &'i ReadOptions, warnings: &'i mut Vec<Diagnostic>) -> Self {
        Self {
            options,
            warnings,
            spill: None,
            kept: Vec::new(),
            file: FileState::default(),
            given: Default::default(),
        }
    }

    /// To be called between records. It may take the facts that `batch` has so far.
    #[inline]
    pub fn offer(&mut self, batch: &mut Batch) -> Result<()> {
        let is_full = || batch.len() >= (FACTS_A_NAME * batch.names.len()).clamp(PART.0, PART.1);
        let Some(spill) = self.spill.as_ref().filter(|_| !self.file.is_unordered && is_full()) else {
            return Ok(());
        };
        let times = batch.streams.iter().flat_map(|(_, samples)| &samples.times).copied();
        let span = times
            .chain(batch.facts.iter().filter_map(|fact| fact.validity.recorded_start()))
            .minmax()
            .into_option();
        self.file.is_unordered = !spill.is_for_memory
            && span.zip(self.file.reached).is_some_and(|((first, _), reached)| first < reached - OVERLAP);
        if !self.file.is_unordered {
            self.keep(batch.take_facts())?;
            self.file.reached = self.file.reached.max(span.map(|(_, last)| last));
        }
        Ok(())
    }

    /// The rest of a file.
    pub fn accept(&mut self, batch: Batch) -> Result<()> {
        self.keep(batch)?;
        self.file = FileState::default();
        Ok(())
    }

    /// All that was not passed on.
    pub fn finish(self) -> Vec<Batch> {
        self.kept
    }

    fn keep(&mut self, mut batch: Batch) -> Result<()> {
        if !batch.is_in_pixels && batch.crs.is_none_or(|(crs, _)| crs == Crs::Local) {
            let conversion = self
                .file
                .conversion
                .take()
                .map(Ok)
                .or_else(|| self.options.placement.as_ref().map(Placement::conversion));
            self.file.conversion = conversion.transpose()?;
            self.file
                .conversion
                .iter_mut()
                .try_for_each(|conversion| conversion.place_all(&mut batch))
                .map_err(|cause| cause.within(&batch.origin))?;
        }
        if batch.has_plain_speed && self.file.reached.is_none() {
            self.warnings.extend(doubt_speed_unit(&mut batch).map(|doubt| doubt.within(&batch.origin)));
        }
        if batch.lacks_motion.contains(&true) {
            let is_wanted = |kind: usize, batch: &Batch, subject| {
                batch.lacks_motion[kind]
                    && (self.given[kind].is_empty() || !self.given[kind].contains(batch.names.text(subject)))
            };
            self.file.motion.derive(&mut batch, is_wanted).map_err(|_| needs_whole_files())?;
        } else {
            self.note_given(&batch);
        }
        self.options.subjects.iter().for_each(|is_wanted| batch.keep_subjects(&**is_wanted));
        self.kept.push(batch);
        match &mut self.spill {
            Some(spill) if self.kept.iter().map(Batch::len).sum::<usize>() >= PART.0 => {
                (spill.take)(std::mem::take(&mut self.kept))
            }
            _ => Ok(()),
        }
    }

    fn note_given(&mut self, batch: &Batch) {
        let has_positions = batch
            .streams
            .iter()
            .any(|(predicate, samples)| samples.len() > 0 && batch.names.local(predicate.name) == "pos");
        for (property, given) in DERIVED.into_iter().zip(&mut self.given).filter(|_| !has_positions) {
            let is_it = |predicate: crate::model::Predicate| batch.names.local(predicate.name) == property;
            let streamed = batch
                .streams
                .iter()
                .filter(|(predicate, _)| is_it(*predicate))
                .flat_map(|(_, samples)| samples.subjects.iter().copied());
            let single = batch.facts.iter().filter(|fact| is_it(fact.predicate)).map(|fact| fact.subject);
            given
                .extend(streamed.chain(single).unique().map(|subject| batch.names.local(subject).to_owned()));
        }
    }
}
