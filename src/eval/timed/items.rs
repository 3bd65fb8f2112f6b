//! The items of one timed head, and indexes that find those of one subject by time.

use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::HashTable;
use itertools::Itertools;

use crate::eval::Rows;
use crate::eval::rows::{hash, pick};
use crate::model::{HashMap, Interval, Time, Value};

/// Items that share one entry of the zone map.
const ZONE: usize = 512;

/// Distinct items, in no order but roughly that of time.
#[derive(Default)]
pub struct Items {
    pub arguments: Rows,
    pub times: Vec<Interval>,
    /// The time that each `ZONE` items cover, so that a scan skips most of them.
    zones: Vec<Interval>,
    /// Each is built when it is first asked for, by its columns.
    indexes: Mutex<HashMap<Vec<usize>, Arc<Index>>>,
}

/// The items that agree in some columns, each such group in the order of its starts.
pub struct Index {
    columns: Vec<usize>,
    groups: HashTable<u32>,
    /// Group `g` has the items `order[limits[g]..limits[g + 1]]`.
    limits: Vec<u32>,
    order: Vec<u32>,
    /// For each place in `order`, the latest end in its group so far. Empty if every item is an instant.
    latest_ends: Vec<Time>,
}

impl Clone for Items {
    fn clone(&self) -> Self {
        Self::of(self.arguments.clone(), self.times.clone())
    }
}

impl Items {
    pub fn new(arity: usize) -> Self {
        Self::of(Rows::new(arity), Vec::new())
    }

    pub fn of(arguments: Rows, times: Vec<Interval>) -> Self {
        let mut items = Self { arguments, times, ..Self::default() };
        items.note_change(0);
        items
    }

    pub fn len(&self) -> usize {
        self.times.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[Value], Interval)> {
        self.arguments.iter().zip(self.times.iter().copied())
    }

    pub fn append(&mut self, mut more: Self) {
        if self.len() == 0 && more.len() > 0 {
            *self = more;
        } else if more.len() > 0 {
            let before = self.len();
            self.arguments.append(more.arguments);
            self.times.append(&mut more.times);
            self.note_change(before);
        }
    }

    /// The items at these indices.
    pub fn pick(&self, indices: &[u32]) -> Self {
        Self::of(
            self.arguments.pick(indices),
            indices.iter().map(|&index| self.times[index as usize]).collect(),
        )
    }

    /// The indices of the items that touch `span`.
    pub fn touching(&self, span: Interval) -> impl Iterator<Item = usize> {
        let zones = self.zones.iter().positions(move |zone| zone.overlap(span).is_some());
        let indices = zones.flat_map(|zone| zone * ZONE..self.len().min((zone + 1) * ZONE));
        indices.filter(move |&index| self.times[index].overlap(span).is_some())
    }

    /// An upper bound on the count of those.
    pub fn most_touching(&self, span: Interval) -> usize {
        self.len().min(ZONE * self.zones.iter().filter(|zone| zone.overlap(span).is_some()).count())
    }

    pub fn ending_in(&self, ends: Interval) -> Self {
        let indices = self.touching(ends).filter(|&index| self.times[index].end <= ends.end);
        self.pick(&indices.map(|index| index as u32).collect_vec())
    }

    /// Drops the items that are there twice.
    pub fn distinct(self) -> Self {
        // A scan gives each subject's items in time order, and a spatial join each instant's pairs. Then no two are equal.
        let name = |row: &[Value], column: usize| row.get(column).and_then(Value::name);
        let by_subject = || self.iter().map(|(row, time)| (name(row, 0), time.end));
        let by_instant = || self.iter().map(|(row, time)| (time.end, name(row, 0), name(row, 1)));
        if by_subject().is_sorted_by(|a, b| a < b) || by_instant().is_sorted_by(|a, b| a < b) {
            return self;
        }
        let item = |index: &u32| (self.arguments.row(*index as usize), self.times[*index as usize]);
        let hash_of = |index: &u32| hash(item(index).0.iter().chain([&Value::Interval(item(index).1)]));
        let mut seen = HashTable::with_capacity(self.len());
        let mut is_new = |index: &u32| {
            let is_known = seen.find(hash_of(index), |other| item(other) == item(index)).is_some();
            (!is_known).then(|| seen.insert_unique(hash_of(index), *index, hash_of)).is_some()
        };
        let kept = (0..self.len() as u32).filter(&mut is_new).collect_vec();
        if kept.len() == self.len() { self } else { self.pick(&kept) }
    }

    pub fn index(&self, columns: &[usize]) -> Arc<Index> {
        let mut indexes = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        indexes.entry(columns.to_vec()).or_insert_with(|| Arc::new(Index::new(self, columns))).clone()
    }

    /// To be called once the items from `first` on have changed.
    pub fn note_change(&mut self, first: usize) {
        self.zones.truncate(first / ZONE);
        let rest = self.times[self.zones.len() * ZONE..].chunks(ZONE);
        self.zones.extend(rest.filter_map(|times| times.iter().copied().reduce(Interval::hull)));
        self.indexes = Mutex::default();
    }
}

impl Index {
    fn new(items: &Items, columns: &[usize]) -> Self {
        let key = |index: u32| pick(items.arguments.row(index as usize), columns);
        let (mut groups, mut firsts, mut stretches) =
            (HashTable::<u32>::new(), Vec::<u32>::new(), Vec::new());
        // Most items follow one of their own group, so a look-up serves a whole stretch.
        let mut start = 0;
        while (start as usize) < items.len() {
            let end = (start + 1..items.len() as u32)
                .find(|&next| !key(next).eq(key(start)))
                .unwrap_or(items.len() as u32);
            let first_key = |group: &u32| key(firsts[*group as usize]);
            let entry = groups.entry(
                hash(key(start)),
                |group| first_key(group).eq(key(start)),
                |group| hash(first_key(group)),
            );
            let group = *entry.or_insert(firsts.len() as u32).get();
            firsts.extend((group as usize == firsts.len()).then_some(start));
            stretches.push((group, start..end));
            start = end;
        }
        stretches.sort_by_key(|(group, _)| *group);
        let (mut limits, mut order) = (vec![0], Vec::with_capacity(items.len()));
        for own in stretches.chunk_by(|a, b| a.0 == b.0) {
            let first = order.len();
            own.iter().for_each(|(_, indices)| order.extend(indices.clone()));
            order[first..].sort_by_key(|&index| items.times[index as usize].start);
            limits.push(order.len() as u32);
        }
        let mut latest_ends = Vec::new();
        if items.times.iter().any(|time| time.start != time.end) {
            for group in limits.windows(2) {
                let ends = order[group[0] as usize..group[1] as usize]
                    .iter()
                    .map(|&index| items.times[index as usize].end);
                latest_ends.extend(ends.scan(Time::MIN, |latest, end| {
                    *latest = end.max(*latest);
                    Some(*latest)
                }));
            }
        }
        Self { columns: columns.to_vec(), groups, limits, order, latest_ends }
    }

    pub fn len(&self) -> usize {
        self.limits.len() - 1
    }

    /// The group that has these values in the index's columns.
    pub fn find<'v>(&self, items: &Items, key: impl Iterator<Item = &'v Value> + Clone) -> Option<usize> {
        let agrees = |group: &u32| {
            pick(self.first(items, *group as usize), &self.columns).zip(key.clone()).all(|(a, b)| a == b)
        };
        self.groups.find(hash(key.clone()), agrees).map(|group| *group as usize)
    }

    /// The arguments of a group's first item.
    pub fn first<'i>(&self, items: &'i Items, group: usize) -> &'i [Value] {
        items.arguments.row(self.order[self.limits[group] as usize] as usize)
    }

    /// At least the items of a group that touch `span`. With `carries`, its last instant before that too.
    pub fn within(&self, items: &Items, group: usize, span: Interval, carries: bool) -> &[u32] {
        let range = self.limits[group] as usize..self.limits[group + 1] as usize;
        let (own, time) = (&self.order[range.clone()], |index: &u32| items.times[*index as usize]);
        let end = own.partition_point(|index| time(index).start <= span.end);
        let mut first = match self.latest_ends.get(range) {
            Some(latest) => latest.partition_point(|end| *end < span.start),
            None => own.partition_point(|index| time(index).start < span.start),
        };
        if carries && let Some(last) = own[..first].iter().map(time).rfind(|time| time.start == time.end) {
            first = own.partition_point(|index| time(index).start < last.start);
        }
        &own[first.min(end)..end]
    }
}
