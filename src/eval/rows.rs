//! Rows of values in one buffer.

use std::hash::{BuildHasher, Hash, Hasher};
use std::mem::ManuallyDrop;
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::groups::Groups;
use crate::model::{HoldsNames, Name, Value};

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
        self.values.extend(row);
        self.count += 1;
        debug_assert_eq!(self.values.len(), self.count * self.width);
    }

    /// As `push`, and faster for a row that has just been made.
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, row: [Value; N]) {
        self.write(row);
        self.count += 1;
    }

    /// As `put`, for a row that goes on with `rest`.
    #[inline(always)]
    pub fn put_with<const N: usize>(&mut self, start: [Value; N], rest: impl Iterator<Item = Value>) {
        self.put(start);
        rest.for_each(|value| self.write([value]));
    }

    /// `Vec::push` would build the values on the stack first, to drop them in case it panics.
    #[inline(always)]
    fn write<const N: usize>(&mut self, values: [Value; N]) {
        let values = ManuallyDrop::new(values);
        self.values.reserve(N);
        let length = self.values.len();
        // SAFETY: there is room for `N` more values, and they are written before they are counted.
        unsafe {
            self.values.as_mut_ptr().add(length).cast::<ManuallyDrop<[Value; N]>>().write(values);
            self.values.set_len(length + N);
        }
    }

    /// Adds a row of `start` and those of `rest` that are there.
    #[inline(always)]
    pub fn push_after<const N: usize>(&mut self, start: &[Value], rest: [Option<Value>; N]) {
        self.values.extend_from_slice(start);
        rest.into_iter().flatten().for_each(|value| self.write([value]));
        self.count += 1;
    }

    /// Adds a row of these columns of others, and takes it back unless `keep` accepts it.
    #[inline]
    pub fn push_joined(&mut self, parts: &[(&[Value], &[usize])], keep: impl FnOnce(&[Value]) -> bool) {
        let start = self.values.len();
        for (row, columns) in parts {
            self.values.extend(columns.iter().map(|&column| row[column].clone()));
        }
        if keep(&self.values[start..]) { self.count += 1 } else { self.values.truncate(start) }
    }

    /// Adds a row of `start` and these columns of `other`.
    #[inline]
    pub fn push_extended(&mut self, start: &[Value], other: &[Value], columns: &[usize]) {
        self.values.extend(start.iter().cloned());
        self.values.extend(columns.iter().map(|&column| other[column].clone()));
        self.count += 1;
    }

    pub fn clear(&mut self) {
        self.values.clear();
        self.count = 0;
    }

    /// All values, row after row.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    pub fn values_mut(&mut self) -> &mut [Value] {
        &mut self.values
    }

    /// Into `count` parts, each row to the one that `part_of` gives. Those of the part `own` stay in place.
    pub fn shuffle(mut self, count: usize, own: usize, part_of: impl Fn(&[Value]) -> usize) -> Vec<Self> {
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

    /// The rows at these indices.
    pub fn pick(&self, indices: &[u32]) -> Self {
        let mut picked = Self::with_capacity(self.width, indices.len());
        indices.iter().for_each(|&index| picked.push_after(self.row(index as usize), []));
        picked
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
        let (values, width) = (&mut self.values[..], self.width);
        for index in kept + 1..self.count {
            // Rows that go are swapped too, since a branch on the verdict is often mispredicted.
            let (earlier, rest) = values.split_at_mut(index * width);
            let stays = keep(&rest[..width]);
            earlier[kept * width..][..width].iter_mut().zip(rest).for_each(|(a, b)| std::mem::swap(a, b));
            kept += usize::from(stays);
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

impl HoldsNames for Rows {
    fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        self.values.iter().filter_map(Value::name).for_each(visit);
    }
}
