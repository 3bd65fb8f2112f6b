//! The immutable columns that a query reads.

mod need;

use std::sync::Arc;

use itertools::Either;
pub use need::{Need, Part};

use crate::model::{
    Crs, Duration, Fact, HashMap, Interval, Name, Predicate, Run, SEGMENT_LENGTH, Segment, Side, Time,
    Validity, Value,
};

/// One consistent state of a store. A copy shares every table.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub crs: Crs,
    /// From the first to the last instant at which a recorded fact starts.
    pub extent: Option<Interval>,
    pub tables: HashMap<Predicate, Arc<Table>>,
}

/// The facts of one class or property.
#[derive(Clone, Default)]
pub struct Table {
    /// Static and interval facts, by subject.
    pub lasting: Vec<Fact>,
    /// By subject, then time of issue.
    pub forecasts: Vec<Fact>,
    /// Facts at instants, in time order. No two start together.
    pub segments: Vec<Arc<Segment>>,
    /// When each name was first and last seen in `segments`, so that no query has to scan the
    /// past to learn it. A database fills it for its whole history, fetched or not.
    pub seen_subjects: HashMap<Name, Interval>,
    pub seen_objects: HashMap<Name, Interval>,
    /// Whether any fact, fetched or not, has a time.
    pub is_timed: bool,
    /// Whether any, fetched or not, is at an instant.
    pub has_instants: bool,
}

impl Snapshot {
    pub fn table(&self, predicate: Predicate) -> Option<&Table> {
        self.tables.get(&predicate).map(|table| &**table)
    }
}

impl Table {
    /// Whether it may have facts over intervals. A table that also has instants tells only by those in memory.
    pub fn may_have_intervals(&self) -> bool {
        let is_interval = |fact: &Fact| matches!(fact.validity, Validity::During(_));
        self.is_timed && (!self.has_instants || self.lasting.iter().any(is_interval))
    }

    pub fn seen(&self, side: Side) -> &HashMap<Name, Interval> {
        match side {
            Side::Subject => &self.seen_subjects,
            Side::Object => &self.seen_objects,
        }
    }

    pub fn segments_in(&self, window: Interval) -> &[Arc<Segment>] {
        let first = self.count_starting_before(window.start - SEGMENT_LENGTH + Duration::MICROSECOND);
        &self.segments[first..self.count_starting_before(window.end + Duration::MICROSECOND).max(first)]
    }

    /// Most streams have no gap, and then the time tells the place without a search.
    #[inline]
    fn count_starting_before(&self, time: Time) -> usize {
        let (segments, is_before) = (&self.segments, |segment: &Arc<Segment>| segment.span().start < time);
        let Some(first) = segments.first().filter(|first| is_before(first)) else { return 0 };
        let whole = (time - first.span().start).0.unsigned_abs().div_ceil(SEGMENT_LENGTH.0.unsigned_abs());
        let most = segments.len().min(usize::try_from(whole).unwrap_or(usize::MAX));
        if is_before(&segments[most - 1]) { most } else { segments[..most].partition_point(is_before) }
    }

    /// What `name` had at its last instant in `window`.
    pub fn last_in(&self, side: Side, name: Name, window: Interval) -> Option<Run<'_>> {
        let window = self.seen(side).get(&name)?.overlap(window)?;
        let last = self
            .segments_in(window)
            .iter()
            .rev()
            .find_map(|segment| segment.by(side).run_of(name)?.within(window))?;
        last.within(Interval::instant(last.time(last.len() - 1)))
    }

    /// The static and interval facts: at least those with a `wanted` name on that side.
    pub fn lasting_of<'a>(
        &'a self,
        side: Side,
        wanted: Option<&'a [Name]>,
    ) -> impl Iterator<Item = &'a Fact> {
        match wanted {
            Some(wanted) if side == Side::Subject && wanted.len() * 16 < self.lasting.len() => {
                Either::Left(wanted.iter().flat_map(|&name| {
                    let rest = &self.lasting[self.lasting.partition_point(|fact| fact.subject < name)..];
                    rest.iter().take_while(move |fact| fact.subject == name)
                }))
            }
            _ => Either::Right(self.lasting.iter()),
        }
    }

    /// As `lasting_of`, seen from that side.
    pub fn lasting_for<'a>(
        &'a self,
        side: Side,
        wanted: Option<&'a [Name]>,
    ) -> impl Iterator<Item = (Name, Value, Validity)> {
        self.lasting_of(side, wanted)
            .filter_map(move |fact| fact.seen_from(side).map(|(name, value)| (name, value, fact.validity)))
    }

    /// When `subject` last has an item in `window`, fetched or not.
    pub fn last_instant(&self, subject: Name, window: Interval) -> Option<Time> {
        let last = self.seen_subjects.get(&subject)?.end;
        if last <= window.end {
            Some(last).filter(|last| *last >= window.start)
        } else {
            self.last_in(Side::Subject, subject, window).map(|run| run.time(0))
        }
    }

    /// Each subject's facts with the newest time of issue by `issued_by`.
    pub fn newest_forecasts(&self, issued_by: Time) -> impl Iterator<Item = &Fact> {
        let mut rest = &self.forecasts[..];
        let by_subject = std::iter::from_fn(move || {
            let subject = rest.first()?.subject;
            rest.split_off(..rest.partition_point(|fact| fact.subject == subject))
        });
        by_subject.flat_map(move |facts| {
            let known = &facts[..facts.partition_point(|fact| fact.validity.issued() <= Some(issued_by))];
            let newest = known.last().and_then(|fact| fact.validity.issued());
            &known[known.partition_point(|fact| fact.validity.issued() < newest)..]
        })
    }

    /// The items of one name in `window`, in time order.
    pub fn items_of(&self, side: Side, name: Name, window: Interval) -> impl Iterator<Item = (Time, Value)> {
        self.runs_of(side, name, window).flat_map(Run::items)
    }

    pub fn runs_of(&self, side: Side, name: Name, window: Interval) -> impl Iterator<Item = Run<'_>> {
        let segments = self
            .seen(side)
            .get(&name)
            .and_then(|seen| seen.overlap(window))
            .map_or(&[][..], |seen| self.segments_in(seen));
        segments.iter().filter_map(move |segment| segment.by(side).run_of(name)?.within(window))
    }

    /// Its facts that are not at instants.
    pub fn rows(&self) -> impl Iterator<Item = &Fact> {
        self.lasting.iter().chain(&self.forecasts)
    }

    pub fn len(&self) -> usize {
        self.lasting.len()
            + self.forecasts.len()
            + self.segments.iter().map(|segment| segment.len()).sum::<usize>()
    }
}
