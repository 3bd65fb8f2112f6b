//! Rows of values in one buffer.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::groups::Groups;
use crate::model::{HashSet, Value};

/// Rows that `changes_since` skips at most to get back in step.
const LOOKAHEAD: usize = 24;

#[derive(Clone, Debug, Default)]
pub struct Rows {
    width: usize,
    /// Kept apart from `values`, since a row may have no columns.
    count: usize,
    values: Vec<Value>,
}

/// Rows that grow and stay distinct.
pub struct RowSet {
    rows: Arc<Rows>,
    table: HashTable<u32>,
}

#[inline]
pub fn hash<'v>(values: impl IntoIterator<Item = &'v Value>) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    values.into_iter().for_each(|value| value.hash(&mut hasher));
    hasher.finish()
}

#[inline]
pub fn pick<'v>(row: &'v [Value], columns: &'v [usize]) -> impl Iterator<Item = &'v Value> {
    columns.iter().map(|&column| &row[column])
}

impl Rows {
    pub fn new(width: usize) -> Self {
        Self { width, count: 0, values: Vec::new() }
    }

    pub fn with_capacity(width: usize, rows: usize) -> Self {
        Self { width, count: 0, values: Vec::with_capacity(width * rows) }
    }

    /// `None` unless there are as many as that takes.
    pub fn of_values(width: usize, count: usize, values: Vec<Value>) -> Option<Self> {
        (values.len() == width * count).then_some(Self { width, count, values })
    }

    pub fn concatenate(width: usize, mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let mut all = Self::with_capacity(width, parts.iter().map(Self::len).sum());
        for mut part in parts {
            all.count += part.count;
            all.values.append(&mut part.values);
        }
        all
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline]
    pub fn row(&self, index: usize) -> &[Value] {
        &self.values[index * self.width..(index + 1) * self.width]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[Value]> {
        (0..self.count).map(|index| self.row(index))
    }

    #[inline]
    pub fn push(&mut self, row: impl IntoIterator<Item = Value>) {
        row.into_iter().for_each(|value| self.values.push(value));
        self.count += 1;
        debug_assert_eq!(self.values.len(), self.count * self.width);
    }

    /// Adds a row of `start` and those of `rest` that are there.
    #[inline]
    pub fn push_after<const N: usize>(&mut self, start: &[Value], rest: [Option<Value>; N]) {
        start.iter().for_each(|value| self.values.push(value.clone()));
        rest.into_iter().flatten().for_each(|value| self.values.push(value));
        self.count += 1;
    }

    /// Adds a row of these columns of others, and takes it back unless `keep` accepts it.
    #[inline]
    pub fn push_joined(&mut self, parts: &[(&[Value], &[usize])], keep: impl FnOnce(&[Value]) -> bool) {
        let start = self.values.len();
        for (row, columns) in parts {
            columns.iter().for_each(|&column| self.values.push(row[column].clone()));
        }
        if keep(&self.values[start..]) { self.count += 1 } else { self.values.truncate(start) }
    }

    /// All values, row after row.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    pub fn values_mut(&mut self) -> &mut [Value] {
        &mut self.values
    }

    /// Into `count` parts, each row to the one that `part_of` gives. Those of the part `own` stay in place.
    pub fn deal(mut self, count: usize, own: usize, part_of: impl Fn(&[Value]) -> usize) -> Vec<Self> {
        let mut parts = vec![Self::new(self.width); count];
        self.retain(|row| {
            let part = part_of(row);
            if part != own {
                parts[part].push_after(row, []);
            }
            part == own
        });
        parts[own] = self;
        parts
    }

    pub fn filter(&self, mut keep: impl FnMut(&[Value]) -> bool) -> Self {
        let mut kept = Self::new(self.width);
        self.iter().filter(|row| keep(row)).for_each(|row| kept.push_after(row, []));
        kept
    }

    /// The rows that were added, and those that were removed. Both lists are distinct. From tick to tick
    /// most rows keep their order, so only those that are out of step are hashed.
    pub fn changes_since(&self, earlier: &Self) -> [Self; 2] {
        let (mut unmatched, mut at) = ([Vec::new(), Vec::new()], [0, 0]);
        let sides = [self, earlier];
        while at[0] < self.count && at[1] < earlier.count {
            if self.row(at[0]) == earlier.row(at[1]) {
                at = [at[0] + 1, at[1] + 1];
                continue;
            }
            let catches_up = |&(skip, side): &(usize, usize)| {
                at[side] + skip < sides[side].count
                    && sides[side].row(at[side] + skip) == sides[1 - side].row(at[1 - side])
            };
            // After many misses the order is taken to be lost.
            let lookahead = if unmatched[0].len() > 64 + at[0] / 4 { 0 } else { LOOKAHEAD };
            let skips = (1..=lookahead).flat_map(|skip| [(skip, 0), (skip, 1)]).find(catches_up);
            let skips = skips.map_or([1, 1], |(skip, side)| if side == 0 { [skip, 0] } else { [0, skip] });
            for side in 0..2 {
                unmatched[side]
                    .extend((at[side]..at[side] + skips[side]).map(|index| sides[side].row(index)));
                at[side] += skips[side];
            }
        }
        for side in 0..2 {
            unmatched[side].extend((at[side]..sides[side].count).map(|index| sides[side].row(index)));
        }
        [0, 1].map(|side| {
            let (others, mut own): (HashSet<&[Value]>, _) =
                (unmatched[1 - side].iter().copied().collect(), Self::new(self.width));
            unmatched[side]
                .iter()
                .filter(|row| !others.contains(*row))
                .for_each(|row| own.push_after(row, []));
            own
        })
    }

    pub fn append(&mut self, mut other: Self) {
        if self.is_empty() {
            *self = other;
        } else {
            self.count += other.count;
            self.values.append(&mut other.values);
        }
    }

    #[inline]
    pub fn retain(&mut self, mut keep: impl FnMut(&[Value]) -> bool) {
        let Some(mut kept) = self.iter().position(|row| !keep(row)) else { return };
        for index in kept + 1..self.count {
            if keep(self.row(index)) {
                (0..self.width).for_each(|column| {
                    self.values.swap(kept * self.width + column, index * self.width + column)
                });
                kept += 1;
            }
        }
        self.count = kept;
        self.values.truncate(kept * self.width);
    }

    /// These columns of each row.
    pub fn select(&self, columns: &[usize]) -> Self {
        let mut selected = Self::with_capacity(columns.len(), self.count);
        self.iter().for_each(|row| selected.push(pick(row, columns).cloned()));
        selected
    }

    pub fn distinct(mut self) -> Self {
        let all: Vec<usize> = (0..self.width).collect();
        let groups = Groups::new(&self, &all);
        if groups.len() < self.count {
            let mut firsts = groups.into_firsts().peekable();
            let mut indices = 0..;
            self.retain(|_| indices.next().is_some_and(|index| firsts.next_if_eq(&index).is_some()));
        }
        self
    }
}

impl RowSet {
    pub fn new(width: usize) -> Self {
        Self { rows: Arc::new(Rows::new(width)), table: HashTable::new() }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn shared(&self) -> Arc<Rows> {
        self.rows.clone()
    }

    /// Gives the rows that were not in the set.
    pub fn insert_all(&mut self, more: &Rows) -> Rows {
        let (rows, mut new) = (Arc::make_mut(&mut self.rows), Rows::new(more.width));
        for row in more.iter() {
            let known = |index: &u32| rows.row(*index as usize);
            if let Entry::Vacant(slot) =
                self.table.entry(hash(row), |index| known(index) == row, |index| hash(known(index)))
            {
                slot.insert(rows.len() as u32);
                rows.push(row.iter().cloned());
                new.push(row.iter().cloned());
            }
        }
        new
    }
}
