//! Rows of values in one buffer, and the hash tables over them.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::model::Value;

const NO_ROW: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub struct Rows {
    width: usize,
    /// Kept apart from `values`, since a row may have no columns.
    count: usize,
    values: Vec<Value>,
}

/// The rows that agree in some columns.
pub struct Groups<'a> {
    rows: &'a Rows,
    columns: &'a [usize],
    /// Positions in `ends`.
    table: HashTable<u32>,
    /// Each group's first and last row, in order of appearance.
    ends: Vec<(u32, u32)>,
    next: Vec<u32>,
}

/// Rows that grow and stay distinct.
pub struct RowSet {
    rows: Arc<Rows>,
    table: HashTable<u32>,
}

#[inline]
fn hash<'v>(values: impl IntoIterator<Item = &'v Value>) -> u64 {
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

    pub fn concatenate(width: usize, parts: Vec<Self>) -> Self {
        let mut all = Self {
            width,
            count: 0,
            values: Vec::with_capacity(parts.iter().map(|part| part.values.len()).sum()),
        };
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

    /// Adds the row, and takes it back unless `keep` accepts it.
    #[inline]
    pub fn push_if(&mut self, row: impl IntoIterator<Item = Value>, keep: impl FnOnce(&[Value]) -> bool) {
        self.push(row);
        if !keep(self.row(self.count - 1)) {
            self.count -= 1;
            self.values.truncate(self.count * self.width);
        }
    }

    pub fn append(&mut self, mut other: Self) {
        if self.is_empty() {
            *self = other;
        } else {
            self.count += other.count;
            self.values.append(&mut other.values);
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&[Value]) -> bool) {
        let mut kept = 0;
        for index in 0..self.count {
            if keep(self.row(index)) {
                if kept < index {
                    let (front, back) = self.values.split_at_mut(index * self.width);
                    front[kept * self.width..][..self.width].swap_with_slice(&mut back[..self.width]);
                }
                kept += 1;
            }
        }
        self.count = kept;
        self.values.truncate(kept * self.width);
    }

    /// These columns of each row.
    pub fn select(&self, columns: &[usize]) -> Self {
        let mut selected =
            Self { width: columns.len(), count: 0, values: Vec::with_capacity(columns.len() * self.count) };
        self.iter().for_each(|row| selected.push(pick(row, columns).cloned()));
        selected
    }

    pub fn distinct(mut self) -> Self {
        let all: Vec<usize> = (0..self.width).collect();
        let groups = Groups::new(&self, &all);
        if groups.len() < self.count {
            let mut firsts = groups.ends.into_iter().map(|(first, _)| first).peekable();
            let mut indices = 0..;
            self.retain(|_| indices.next().is_some_and(|index| firsts.next_if_eq(&index).is_some()));
        }
        self
    }
}

impl<'a> Groups<'a> {
    pub fn new(rows: &'a Rows, columns: &'a [usize]) -> Self {
        let (mut table, mut ends) = (HashTable::with_capacity(rows.len()), Vec::<(u32, u32)>::new());
        let mut next = vec![NO_ROW; rows.len()];
        for (index, row) in (0..).zip(rows.iter()) {
            let key = |group: &u32| pick(rows.row(ends[*group as usize].0 as usize), columns);
            match table.entry(
                hash(pick(row, columns)),
                |group| key(group).eq(pick(row, columns)),
                |group| hash(key(group)),
            ) {
                Entry::Occupied(group) => {
                    next[std::mem::replace(&mut ends[*group.get() as usize].1, index) as usize] = index
                }
                Entry::Vacant(slot) => {
                    slot.insert(ends.len() as u32);
                    ends.push((index, index));
                }
            }
        }
        Self { rows, columns, table, ends, next }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The group that agrees with these columns of another row.
    #[inline]
    pub fn find(&self, row: &[Value], columns: &[usize]) -> Option<usize> {
        let agrees = |group: &u32| pick(self.first(*group as usize), self.columns).eq(pick(row, columns));
        self.table.find(hash(pick(row, columns)), agrees).map(|&group| group as usize)
    }

    #[inline]
    pub fn first(&self, group: usize) -> &'a [Value] {
        self.rows.row(self.ends[group].0 as usize)
    }

    /// In the order that they have in the rows.
    #[inline]
    pub fn rows(&self, group: usize) -> impl Iterator<Item = &'a [Value]> + Clone {
        let following = |&index: &u32| Some(self.next[index as usize]).filter(|&next| next != NO_ROW);
        std::iter::successors(Some(self.ends[group].0), following).map(|index| self.rows.row(index as usize))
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
