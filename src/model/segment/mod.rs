//! A fixed stretch of one stream, sorted by subject and time.

mod build;
mod marks;
mod run;
mod summary;
mod wire;

use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use self::marks::Marks;
pub(super) use self::run::Place;
pub use self::run::Run;
use self::summary::Summaries;
use super::{Column, Duration, Interval, Name, Side, Time, Value};

/// Segments start at multiples of this. It must fit into a `u32` of microseconds.
pub const SEGMENT_LENGTH: Duration = Duration::of_seconds(10);

pub struct Segment {
    start: Time,
    /// Properties that are reported together, as position and speed are, share one.
    layout: Arc<Layout>,
    /// They are shared with the layout.
    marks: Arc<OnceLock<Option<Marks>>>,
    values: Column,
    summaries: OnceLock<Summaries>,
    by_object: OnceLock<Box<Segment>>,
}

#[derive(Clone, PartialEq)]
struct Layout {
    subjects: Vec<Name>,
    /// Subject `i` owns the items `limits[i]..limits[i + 1]`.
    limits: Vec<u32>,
    /// Microseconds after the segment's start.
    offsets: Vec<u32>,
}

impl Segment {
    pub fn span(&self) -> Interval {
        Interval::new(self.start, self.start + SEGMENT_LENGTH - Duration::MICROSECOND)
    }

    pub fn len(&self) -> usize {
        self.layout.offsets.len()
    }

    /// Sorted.
    pub fn subjects(&self) -> &[Name] {
        &self.layout.subjects
    }

    pub fn values(&self) -> &Column {
        &self.values
    }

    pub fn has_objects(&self) -> bool {
        matches!(self.values, Column::Names(_) | Column::Mixed(_))
    }

    /// This segment, or its inverse: the facts whose value is a name, turned round. In the
    /// inverse, items at one instant are in no particular order.
    pub fn by(&self, side: Side) -> &Self {
        match side {
            Side::Subject => self,
            Side::Object => self.by_object.get_or_init(|| Box::new(self.inverse())),
        }
    }

    /// Saves memory if `other` has the same subjects at the same instants. Gives whether it has.
    pub fn share_layout(&mut self, other: &Self) -> bool {
        let is_same = self.layout == other.layout;
        if is_same {
            (self.layout, self.marks) = (other.layout.clone(), other.marks.clone());
        }
        is_same
    }

    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        (0..self.subjects().len()).map(|index| self.run(index))
    }

    pub fn items(&self) -> impl Iterator<Item = (Name, Time, Value)> {
        self.runs().flat_map(|run| run.items().map(move |(time, value)| (run.subject, time, value)))
    }

    pub fn run_of(&self, subject: Name) -> Option<Run<'_>> {
        self.subjects().binary_search(&subject).ok().map(|index| self.run(index))
    }

    /// Visits the runs of the `wanted` subjects, which are sorted, each with its subject's place among them.
    #[inline]
    pub fn each_run_of<'a>(&'a self, wanted: &[Name], mut visit: impl FnMut(usize, Run<'a>)) {
        self.each_index_of(wanted, |place, index| visit(place, self.run(index)));
    }

    #[inline(always)]
    fn each_index_of(&self, wanted: &[Name], mut visit: impl FnMut(usize, usize)) {
        let (mut index, mut place) = (0, 0);
        while let (Some(subject), Some(name)) = (self.subjects().get(index), wanted.get(place)) {
            match subject.cmp(name) {
                Ordering::Less => index += count_below(&self.subjects()[index..], *name),
                Ordering::Greater => place += count_below(&wanted[place..], *subject),
                Ordering::Equal => {
                    visit(place, index);
                    (index, place) = (index + 1, place + 1);
                }
            }
        }
    }

    /// Replaces `runs` with what the `wanted` subjects have in `window`. For a few dozen subjects, so that
    /// their cache misses overlap.
    pub fn runs_within<'a>(
        &'a self,
        wanted: &[Name],
        window: Interval,
        runs: &mut SmallVec<[(usize, Run<'a>); 32]>,
    ) {
        runs.clear();
        if window.hull(self.span()) == window {
            return self.each_run_of(wanted, |place, run| runs.push((place, run)));
        }
        let Some([from, to]) = self.cuts(window) else {
            return self
                .each_run_of(wanted, |place, run| runs.extend(run.within(window).map(|cut| (place, cut))));
        };
        for cut in [from, to].iter().filter(|cut| !cut.is_on_mark()) {
            self.each_index_of(wanted, |_, index| cut.prefetch(index));
        }
        self.each_index_of(wanted, |place, index| {
            let (first, end) = (from.since_mark(index).end as u32, to.since_mark(index).end as u32);
            if first < end {
                runs.push((place, self.run_at(Place { index: index as u32, first, end })));
            }
        });
    }
}

/// Most steps of a merge are short, so it looks close by before it searches.
#[inline]
fn count_below(sorted: &[Name], limit: Name) -> usize {
    match sorted.first_chunk::<8>() {
        Some(close) if close[7] >= limit => close.iter().filter(|name| **name < limit).count(),
        _ => sorted.partition_point(|name| *name < limit),
    }
}
