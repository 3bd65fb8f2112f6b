//! Where readers hand over their facts: they are placed on the globe, audited, and kept or passed on.

use geo_types::Coord;
use itertools::Itertools;

use super::audit::{Audit, Part, Reports, RoadUsers};
use super::directions::LaneDirections;
use super::features::FeatureNames;
use super::options::{ReadOptions, SubjectFilter};
use super::placement::{Conversion, Placement};
use super::signal_links::SignalLinks;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Crs, Duration, Finding, Findings, Time};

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
    pub links: SignalLinks,
    pub feature_names: FeatureNames,
    /// The coordinate system of the first file that declares one, and a place in that file.
    pub declared: Option<(Crs, Option<Coord>)>,
    /// The tables that have road users and no positions.
    pub unplaced: Vec<String>,
    has_positions: bool,
    audit: Audit,
    directions: LaneDirections,
    findings: Findings,
    kept: Vec<Batch>,
    file: FileState,
}

#[derive(Default)]
struct FileState {
    /// The file's own place on the globe, which comes before that of the flags.
    placement: Option<Placement>,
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
    /// `track_files` is how many files with tracks the recording has. `part` names those that are read, if some are not.
    pub fn new(
        options: &'i ReadOptions,
        warnings: &'i mut Vec<Diagnostic>,
        track_files: usize,
        part: Option<Vec<String>>,
    ) -> Self {
        let (spill, links, feature_names, unplaced, has_positions, directions, findings, kept, file) =
            Default::default();
        let (declared, audit) =
            (options.crs.map(|crs| (crs, None)), Audit::of_files(track_files > 1, part.map(Part::of)));
        Self {
            options,
            warnings,
            spill,
            links,
            feature_names,
            declared,
            unplaced,
            has_positions,
            audit,
            directions,
            findings,
            kept,
            file,
        }
    }

    /// Which ids a reader may pass over. None may be while tracks tell the direction of lanes.
    pub fn subject_filter(&self) -> Option<SubjectFilter> {
        self.options.subjects.clone().filter(|_| !self.directions.is_learning())
    }

    /// Puts the metres of the file that is read next on the globe.
    pub fn place_file(&mut self, placement: Option<Placement>) {
        self.file.placement = placement;
    }

    /// To be called between records. It may take the facts that `batch` has so far.
    #[inline]
    pub fn offer(&mut self, batch: &mut Batch) -> Result<()> {
        self.offer_tracks(batch, &mut [])
    }

    /// As `offer`, with the rows of tracks that have the names of `batch`.
    #[inline]
    pub fn offer_tracks(&mut self, batch: &mut Batch, tracks: &mut [Reports]) -> Result<()> {
        let count = || batch.len() + tracks.iter().map(Reports::fact_count).sum::<usize>();
        let is_full = || count() >= (FACTS_A_NAME * batch.names.len()).clamp(PART.0, PART.1);
        let Some(spill) = self.spill.as_ref().filter(|_| !self.file.is_unordered && is_full()) else {
            return Ok(());
        };
        let reported = tracks.iter().flat_map(|reports| &reports.rows).map(|row| row.time);
        let times = batch.streams.iter().flat_map(|(_, samples)| &samples.times).copied().chain(reported);
        let span = times
            .chain(batch.facts.iter().filter_map(|fact| fact.validity.recorded_start()))
            .minmax()
            .into_option();
        self.file.is_unordered = !spill.is_for_memory
            && span.zip(self.file.reached).is_some_and(|((first, _), reached)| first < reached - OVERLAP);
        if !self.file.is_unordered {
            self.keep(batch.take_facts(), tracks.iter_mut().map(Reports::take_complete).collect())?;
            self.file.reached = self.file.reached.max(span.map(|(_, last)| last));
        }
        Ok(())
    }

    /// The rest of a file.
    pub fn accept(&mut self, batch: Batch) -> Result<()> {
        self.accept_tracks(batch, Vec::new())
    }

    /// As `accept`, with the rows of tracks that have the names of `batch`.
    pub fn accept_tracks(&mut self, batch: Batch, tracks: Vec<Reports>) -> Result<()> {
        self.keep(batch, tracks)?;
        self.file = FileState::default();
        self.audit.next_file();
        Ok(())
    }

    /// All facts that were not passed on, and what was found in all files. Of a part of a recording it gives the road users
    /// too. They keep what was found in the part's own files, and no finding is told yet.
    pub fn finish(mut self) -> (Vec<Batch>, Findings, Option<RoadUsers>) {
        let (classes, road_users) = match self.audit.part.take() {
            Some(part) => {
                (Batch::default(), Some(RoadUsers::new(self.audit, part, self.directions.is_learning())))
            }
            None => (self.audit.finish(), None),
        };
        for mut batch in [classes, self.directions.finish(), self.links.finish()] {
            self.findings.append(std::mem::take(&mut batch.findings));
            self.kept.extend((batch.len() > 0).then_some(batch));
        }
        for origin in &self.unplaced {
            let finding = if self.has_positions { Finding::note } else { Finding::warning };
            let mut own = Findings::default();
            own.add(finding("the table has no position").hint(
                "if it should, name the columns, as in --columns x=TITLE,y=TITLE or lon=TITLE,lat=TITLE",
            ));
            self.findings.append(own.within(origin));
        }
        self.warnings.extend(self.findings.warnings().filter(|_| road_users.is_none()));
        (self.kept, self.findings, road_users)
    }

    fn keep(&mut self, mut batch: Batch, mut tracks: Vec<Reports>) -> Result<()> {
        self.place(&mut batch, &mut tracks).map_err(|cause| cause.within(&batch.origin))?;
        let place = batch.facts.iter().find_map(|fact| fact.value.vertices().first().copied());
        self.declared = self
            .declared
            .or(batch.crs.map(|(crs, _)| (crs, None)))
            .map(|(crs, known)| (crs, known.or(place)));
        let undeclared = if batch.off_globe.is_some() { Crs::Local } else { Crs::Wgs84 };
        let crs = batch.crs.map(|(crs, _)| crs).or(self.declared.map(|(crs, _)| crs)).unwrap_or(undeclared);
        self.links.apply(&mut batch);
        self.directions.note_lanes(&batch);
        self.note_motion(&batch);
        let filter = self.subject_filter();
        filter.iter().for_each(|is_wanted| batch.keep_subjects(&**is_wanted));
        for reports in tracks.into_iter().filter(|reports| !reports.rows.is_empty()) {
            self.has_positions |= reports.rows.iter().any(|row| row.position().is_some());
            self.audit.admit(reports, crs, &mut batch).map_err(|_| needs_whole_files())?;
        }
        self.directions.follow_tracks(&batch, crs);
        let own = self.audit.part.as_mut().filter(|part| part.files.contains(&batch.origin));
        let findings = own.map_or(&mut self.findings, |part| &mut part.findings);
        findings.append(std::mem::take(&mut batch.findings).within(&batch.origin));
        self.kept.push(batch);
        match &mut self.spill {
            Some(spill) if self.kept.iter().map(Batch::len).sum::<usize>() >= PART.0 => {
                (spill.take)(std::mem::take(&mut self.kept))
            }
            _ => Ok(()),
        }
    }

    fn place(&mut self, batch: &mut Batch, tracks: &mut [Reports]) -> Result<()> {
        let placement = self.file.placement.as_ref().or(self.options.placement.as_ref());
        let Some(placement) =
            placement.filter(|_| !batch.is_in_pixels && batch.crs.is_none_or(|(crs, _)| crs == Crs::Local))
        else {
            return Ok(());
        };
        let conversion = self.file.conversion.take().map_or_else(|| placement.conversion(), Ok)?;
        self.file.conversion.insert(conversion).place_all(batch, tracks)
    }

    /// Speeds and headings that stand as facts in a file without positions are not derived as well.
    fn note_motion(&mut self, batch: &Batch) {
        let subjects = |property: &'static str| {
            batch
                .facts
                .iter()
                .filter(move |fact| batch.names.local(fact.predicate.name) == property)
                .map(|fact| fact.subject)
        };
        if subjects("pos").next().is_some() {
            self.has_positions = true;
            return;
        }
        for (kind, property) in ["speed", "heading"].into_iter().enumerate() {
            subjects(property)
                .unique()
                .for_each(|subject| self.audit.note_given(batch.names.local(subject), kind));
        }
    }
}
