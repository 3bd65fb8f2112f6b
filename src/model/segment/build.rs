//! Makes segments from samples, and from other segments. Tracks mostly come in time order, so
//! grouping them by subject is all the sorting that they need.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::{Layout, Run, Segment};
use crate::model::{Column, Name, Names, Samples, Time, Value};

impl Segment {
    /// Holds the samples at `indices`, each once. They must all lie in the segment at `start`.
    pub fn new(start: Time, samples: &Samples, indices: &[u32], names: &Names) -> Self {
        Self::grouped(start, samples, indices).ordered(|a, b| a.total_order(b, names))
    }

    /// All that these segments hold, each once. They must have the same start.
    pub fn merged(parts: &[&Self], names: &Names) -> Self {
        let runs = parts.iter().flat_map(|part| part.runs()).sorted_by_key(|run| run.subject).collect_vec();
        Self::of_runs(parts[0].start, &runs).ordered(|a, b| a.total_order(b, names))
    }

    /// The runs are sorted by subject, and from segments at `start`.
    pub fn of_runs(start: Time, runs: &[Run]) -> Self {
        let total = runs.iter().map(Run::len).sum();
        let mut layout = Layout { subjects: Vec::new(), limits: vec![0], offsets: Vec::with_capacity(total) };
        let mut values = runs.first().map_or_else(Column::default, |run| run.column().0.empty_like(total));
        for own in runs.chunk_by(|a, b| a.subject == b.subject) {
            for run in own {
                let (column, range) = run.column();
                layout.offsets.extend_from_slice(run.offsets());
                values.extend_from(column, range);
            }
            layout.subjects.push(own[0].subject);
            layout.limits.push(layout.offsets.len() as u32);
        }
        Self::assembled(start, layout, values)
    }

    pub(super) fn inverse(&self) -> Self {
        let mut turned = Samples::default();
        if self.has_objects() {
            let turn = |(subject, time, value): (Name, Time, Value)| {
                Some((value.name()?, time, Value::Name(subject)))
            };
            turned.extend(self.items().filter_map(turn));
        }
        let all = (0..turned.len() as u32).collect_vec();
        Self::grouped(self.start, &turned, &all).ordered(|a, b| a.name().cmp(&b.name()))
    }

    pub(super) fn assembled(start: Time, layout: Layout, values: Column) -> Self {
        Self {
            start,
            layout: Arc::new(layout),
            marks: Arc::default(),
            values,
            summaries: OnceLock::new(),
            by_object: OnceLock::new(),
        }
    }

    fn grouped(start: Time, samples: &Samples, indices: &[u32]) -> Self {
        let subject = |index: &u32| samples.subjects[*index as usize];
        let order = sorted_by_name(indices, subject);
        let (mut subjects, mut limits) = (Vec::new(), vec![0]);
        for own in order.chunk_by(|a, b| subject(a) == subject(b)) {
            limits.push(limits[subjects.len()] + own.len() as u32);
            subjects.push(subject(&own[0]));
        }
        let order = order.iter().map(|&index| index as usize);
        let offsets = order.clone().map(|index| (samples.times[index] - start).0 as u32).collect();
        Self::assembled(start, Layout { subjects, limits, offsets }, samples.values.pick(order))
    }

    /// Sorts each subject's items by time and then by value, and drops repeats.
    fn ordered(self, by_value: impl Fn(&Value, &Value) -> Ordering) -> Self {
        let Layout { subjects, limits, offsets } = &*self.layout;
        let ranges = || limits.windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
        let ascends = |range: &Range<usize>| offsets[range.clone()].is_sorted_by(|a, b| a < b);
        if ranges().all(|range| ascends(&range)) {
            return self;
        }
        let compare = |a: &usize, b: &usize| {
            offsets[*a].cmp(&offsets[*b]).then_with(|| by_value(&self.values.get(*a), &self.values.get(*b)))
        };
        let (mut order, mut limits) = (Vec::with_capacity(offsets.len()), vec![0]);
        for range in ranges() {
            if ascends(&range) {
                order.extend(range);
            } else {
                order.extend(range.sorted_by(compare).dedup_by(|a, b| compare(a, b).is_eq()));
            }
            limits.push(order.len() as u32);
        }
        let offsets = order.iter().map(|&index| offsets[index]).collect();
        let layout = Layout { subjects: subjects.clone(), limits, offsets };
        Self::assembled(self.start, layout, self.values.pick(order.into_iter()))
    }
}

/// A stable sort: by counting, unless there are far more names than items.
fn sorted_by_name(indices: &[u32], name: impl Fn(&u32) -> Name) -> Vec<u32> {
    let mut order = indices.to_vec();
    let name_count = indices.iter().map(&name).max().map_or(0, |last| last.index() + 1);
    if name_count > 16 * indices.len() {
        order.sort_by_key(name);
        return order;
    }
    let mut places = vec![0u32; name_count];
    indices.iter().for_each(|index| places[name(index).index()] += 1);
    places.iter_mut().fold(0, |before, place| before + std::mem::replace(place, before));
    for index in indices {
        let place = &mut places[name(index).index()];
        order[*place as usize] = *index;
        *place += 1;
    }
    order
}
