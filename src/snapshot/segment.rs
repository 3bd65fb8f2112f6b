//! A fixed stretch of one stream, sorted by subject and time.

use std::ops::Range;
use std::sync::OnceLock;

use crate::model::{Column, Duration, Interval, Name, Names, Samples, Side, Time, Value};

/// Segments start at multiples of this. It must fit into a `u32` of microseconds.
pub const SEGMENT_LENGTH: Duration = Duration::of_seconds(10);

pub struct Segment {
    start: Time,
    subjects: Vec<Name>,
    /// Subject `i` owns the items `limits[i]..limits[i + 1]`.
    limits: Vec<u32>,
    /// Microseconds after `start`.
    offsets: Vec<u32>,
    values: Column,
    by_object: OnceLock<Box<Segment>>,
}

/// Consecutive items of one subject. Never empty.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub subject: Name,
    segment: &'a Segment,
    first: u32,
    end: u32,
}

impl Segment {
    /// Holds the samples at `indices`, each once. They must all lie in the segment at `start`.
    pub fn new(start: Time, samples: &Samples, indices: impl Iterator<Item = usize>, names: &Names) -> Self {
        let mut order = sort_by_subject_and_time(start, samples, indices);
        let value = |entry: &(u64, usize)| samples.values.get(entry.1);
        for ties in order.chunk_by_mut(|a, b| a.0 == b.0).filter(|ties| ties.len() > 1) {
            ties.sort_by(|a, b| value(a).total_order(&value(b), names));
        }
        order.dedup_by(|a, b| a.0 == b.0 && value(a) == value(b));
        Self::from_sorted(start, samples, &order)
    }

    fn from_sorted(start: Time, samples: &Samples, order: &[(u64, usize)]) -> Self {
        let (mut subjects, mut limits) = (Vec::new(), vec![0]);
        for run in order.chunk_by(|a, b| a.0 >> 32 == b.0 >> 32) {
            limits.push(limits[subjects.len()] + run.len() as u32);
            subjects.push(Name((run[0].0 >> 32) as u32));
        }
        let offsets = order.iter().map(|entry| entry.0 as u32).collect();
        let values = samples.values.pick(order.iter().map(|entry| entry.1));
        Self { start, subjects, limits, offsets, values, by_object: OnceLock::new() }
    }

    pub fn span(&self) -> Interval {
        Interval::new(self.start, self.start + SEGMENT_LENGTH - Duration::TICK)
    }

    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    pub fn has_objects(&self) -> bool {
        matches!(self.values, Column::Names(_) | Column::Mixed(_))
    }

    /// This segment, or its inverse: the facts whose value is a name, turned round. In the
    /// inverse, items at one instant are in no particular order.
    pub fn by(&self, side: Side) -> &Self {
        if side == Side::Subject {
            return self;
        }
        self.by_object.get_or_init(|| {
            let mut turned = Samples::default();
            if self.has_objects() {
                turned.extend(
                    self.items().filter_map(|(subject, time, value)| {
                        Some((value.name()?, time, Value::Name(subject)))
                    }),
                );
            }
            let order = sort_by_subject_and_time(self.start, &turned, 0..turned.len());
            Box::new(Self::from_sorted(self.start, &turned, &order))
        })
    }

    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        (0..self.subjects.len()).map(|index| self.run(index))
    }

    pub fn items(&self) -> impl Iterator<Item = (Name, Time, Value)> {
        self.runs().flat_map(|run| run.items().map(move |(time, value)| (run.subject, time, value)))
    }

    pub fn run_of(&self, subject: Name) -> Option<Run<'_>> {
        self.subjects.binary_search(&subject).ok().map(|index| self.run(index))
    }

    pub fn subject_count(&self) -> usize {
        self.subjects.len()
    }

    /// Adds the runs of the `wanted` subjects, which are sorted, or of all.
    pub fn collect_runs<'a>(&'a self, wanted: Option<&[Name]>, runs: &mut Vec<Run<'a>>) {
        match wanted {
            None => runs.extend(self.runs()),
            Some(wanted) if wanted.len() * 16 < self.subjects.len() => {
                runs.extend(wanted.iter().filter_map(|&subject| self.run_of(subject)));
            }
            Some(wanted) => {
                let mut wanted = wanted.iter().peekable();
                runs.extend(self.runs().filter(|run| {
                    while wanted.next_if(|&&name| name < run.subject).is_some() {}
                    wanted.peek() == Some(&&run.subject)
                }));
            }
        }
    }

    fn run(&self, index: usize) -> Run<'_> {
        Run {
            subject: self.subjects[index],
            segment: self,
            first: self.limits[index],
            end: self.limits[index + 1],
        }
    }
}

/// Pairs each index with its subject and offset in one key, and sorts by that.
fn sort_by_subject_and_time(
    start: Time,
    samples: &Samples,
    indices: impl Iterator<Item = usize>,
) -> Vec<(u64, usize)> {
    let key =
        |index: usize| u64::from(samples.subjects[index].0) << 32 | (samples.times[index] - start).0 as u64;
    let mut order: Vec<(u64, usize)> = indices.map(|index| (key(index), index)).collect();
    order.sort_unstable_by_key(|entry| entry.0);
    order
}

impl<'a> Run<'a> {
    pub fn len(&self) -> usize {
        (self.end - self.first) as usize
    }

    pub fn time(&self, index: usize) -> Time {
        Time(self.segment.start.0 + i64::from(self.segment.offsets[self.first as usize + index]))
    }

    pub fn value(&self, index: usize) -> Value {
        self.segment.values.get(self.first as usize + index)
    }

    pub fn span(&self) -> Interval {
        Interval::new(self.time(0), self.time(self.len() - 1))
    }

    pub fn items(self) -> impl Iterator<Item = (Time, Value)> {
        (0..self.len()).map(move |index| (self.time(index), self.value(index)))
    }

    /// The segment's column, and this run's part of it.
    pub fn column(&self) -> (&'a Column, Range<usize>) {
        (&self.segment.values, self.first as usize..self.end as usize)
    }

    pub fn within(mut self, window: Interval) -> Option<Self> {
        let span = self.segment.span();
        let offsets = &self.segment.offsets[self.column().1];
        if window.end < span.end {
            let last = (window.end - span.start).0;
            self.end = self.first + offsets.partition_point(|&offset| i64::from(offset) <= last) as u32;
        }
        if window.start > span.start {
            let first = (window.start - span.start).0;
            self.first += offsets.partition_point(|&offset| i64::from(offset) < first) as u32;
        }
        (self.first < self.end).then_some(self)
    }
}
