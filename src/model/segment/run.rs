//! Consecutive items of one subject in one segment.

use std::ops::Range;

use super::{SEGMENT_LENGTH, Segment};
use crate::model::{Column, Interval, Name, Time, Value, prefetch};

/// Never empty.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub subject: Name,
    pub segment: &'a Segment,
    pub(in crate::model) place: Place,
}

/// Where a run lies in its segment.
#[derive(Clone, Copy)]
pub struct Place {
    /// Among the subjects.
    pub(super) index: u32,
    pub(super) first: u32,
    pub(super) end: u32,
}

impl Segment {
    #[inline]
    pub(super) fn run(&self, index: usize) -> Run<'_> {
        let limits = &self.layout.limits;
        self.run_at(Place { index: index as u32, first: limits[index], end: limits[index + 1] })
    }

    #[inline]
    pub(in crate::model) fn run_at(&self, place: Place) -> Run<'_> {
        Run { subject: self.layout.subjects[place.index as usize], segment: self, place }
    }

    /// Of the item at this index of the column.
    #[inline]
    pub(in crate::model) fn time(&self, index: usize) -> Time {
        Time(self.start.0 + i64::from(self.layout.offsets[index]))
    }
}

impl<'a> Run<'a> {
    #[inline]
    pub fn len(&self) -> usize {
        (self.place.end - self.place.first) as usize
    }

    #[inline]
    pub fn time(&self, index: usize) -> Time {
        self.segment.time(self.place.first as usize + index)
    }

    #[inline]
    pub fn value(&self, index: usize) -> Value {
        self.segment.values.get(self.place.first as usize + index)
    }

    #[inline]
    pub fn span(&self) -> Interval {
        Interval::new(self.time(0), self.time(self.len() - 1))
    }

    pub fn items(self) -> impl Iterator<Item = (Time, Value)> {
        (0..self.len()).map(move |index| (self.time(index), self.value(index)))
    }

    /// Each item's value, with the item as a run of its own.
    pub fn singles(self) -> impl Iterator<Item = (Value, Self)> {
        let single = move |first| Self { place: Place { first, end: first + 1, ..self.place }, ..self };
        (self.place.first..self.place.end).map(single).map(|item| (item.value(0), item))
    }

    /// The segment's column, and this run's part of it.
    #[inline]
    pub fn column(&self) -> (&'a Column, Range<usize>) {
        (&self.segment.values, self.place.first as usize..self.place.end as usize)
    }

    /// Microseconds after the segment's start.
    #[inline]
    pub fn offsets(&self) -> &'a [u32] {
        &self.segment.layout.offsets[self.column().1]
    }

    /// Asks for the memory that `time` will read.
    #[inline]
    pub fn prefetch_time(&self, index: usize) {
        prefetch(self.offsets(), index);
    }

    #[inline(always)]
    pub fn within(mut self, window: Interval) -> Option<Self> {
        let (offsets, start) = (self.offsets(), self.segment.start);
        self.place.end = self.place.first + count_before(offsets, (window.end - start).0.saturating_add(1));
        self.place.first += count_before(offsets, (window.start - start).0);
        (self.place.first < self.place.end).then_some(self)
    }
}

/// Where an evenly sampled run would reach this offset.
#[inline]
fn guess(length: usize, offset: i64) -> usize {
    (length as u64 * offset as u64 / SEGMENT_LENGTH.0 as u64) as usize
}

/// It looks around its guess first, which spares the cache misses of a search.
#[inline(always)]
pub(super) fn count_before(offsets: &[u32], limit: i64) -> u32 {
    if limit <= 0 || limit >= SEGMENT_LENGTH.0 {
        return if limit <= 0 { 0 } else { offsets.len() as u32 };
    }
    let (from, limit) = (guess(offsets.len(), limit).saturating_sub(2), limit as u32);
    match offsets[from..].first_chunk::<4>() {
        Some(close) if (from == 0 || close[0] < limit) & (close[3] >= limit) => {
            (from + close.iter().filter(|offset| **offset < limit).count()) as u32
        }
        _ => offsets.partition_point(|offset| *offset < limit) as u32,
    }
}
