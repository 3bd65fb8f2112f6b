//! The rows that agree in some columns.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::rows::{Rows, hash, pick};
use crate::model::Value;

const NONE: u32 = u32::MAX;

pub struct Groups<'a> {
    rows: &'a Rows,
    columns: &'a [usize],
    lookup: Lookup,
    /// Each group's first and last row, and its count of rows, in order of appearance.
    ends: Vec<(u32, u32, u32)>,
    next: Vec<u32>,
}

/// Both give positions in `ends`.
enum Lookup {
    /// For one column of names, by their indices.
    Direct(Vec<u32>),
    Hashed(HashTable<u32>),
}

impl<'a> Groups<'a> {
    pub fn new(rows: &'a Rows, columns: &'a [usize]) -> Self {
        Self::by(rows, columns, |row| hash(pick(row, columns)), |a, b| a == b)
    }

    /// Shapes agree only with their own copies, which spares reading them. `find` must not be used.
    pub fn by_address(rows: &'a Rows, columns: &'a [usize]) -> Self {
        let of_row = |row: &[Value]| match &row[columns[0]] {
            Value::Shape(shape) => FixedState::default().hash_one(Arc::as_ptr(shape)),
            other => hash([other]),
        };
        Self::by(rows, columns, of_row, |a, b| match (a, b) {
            (Value::Shape(a), Value::Shape(b)) => Arc::ptr_eq(a, b),
            _ => a == b,
        })
    }

    #[inline]
    fn by(
        rows: &'a Rows,
        columns: &'a [usize],
        hash: impl Fn(&[Value]) -> u64,
        is_same: impl Fn(&Value, &Value) -> bool,
    ) -> Self {
        let (mut ends, mut next) =
            (Vec::<(u32, u32, u32)>::with_capacity(rows.len()), vec![NONE; rows.len()]);
        let mut join =
            |ends: &mut Vec<(u32, u32, u32)>, group: u32, index: u32| match ends.get_mut(group as usize) {
                Some((_, last, size)) => {
                    next[std::mem::replace(last, index) as usize] = index;
                    *size += 1;
                }
                None => ends.push((index, index, 1)),
            };
        let lookup = if let Some(size) = direct_size(rows, columns) {
            let mut groups = vec![NONE; size];
            for (index, name) in (0..).zip(rows.iter().filter_map(|row| row[columns[0]].name())) {
                let group = &mut groups[name.index()];
                *group = (*group).min(ends.len() as u32);
                join(&mut ends, *group, index);
            }
            Lookup::Direct(groups)
        } else {
            let mut table = HashTable::with_capacity(rows.len());
            for (index, row) in (0..).zip(rows.iter()) {
                let first = |group: &u32| rows.row(ends[*group as usize].0 as usize);
                let agrees =
                    |group: &u32| columns.iter().all(|&column| is_same(&first(group)[column], &row[column]));
                let group = match table.entry(hash(row), agrees, |group| hash(first(group))) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(slot) => *slot.insert(ends.len() as u32).get(),
                };
                join(&mut ends, group, index);
            }
            Lookup::Hashed(table)
        };
        Self { rows, columns, lookup, ends, next }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn size(&self, group: usize) -> usize {
        self.ends[group].2 as usize
    }

    /// The group that agrees with these columns of another row.
    #[inline]
    pub fn find(&self, row: &[Value], columns: &[usize]) -> Option<usize> {
        let group = match &self.lookup {
            Lookup::Direct(groups) => {
                groups.get(row[columns[0]].name()?.index()).filter(|group| **group != NONE)
            }
            Lookup::Hashed(table) => table.find(hash(pick(row, columns)), |group| {
                let first = self.first(*group as usize);
                self.columns.iter().zip(columns).all(|(&own, &other)| first[own] == row[other])
            }),
        };
        group.map(|&group| group as usize)
    }

    #[inline]
    pub fn first(&self, group: usize) -> &'a [Value] {
        self.rows.row(self.ends[group].0 as usize)
    }

    /// The index of each group's first row, ascending.
    pub fn into_firsts(self) -> impl Iterator<Item = u32> + use<> {
        self.ends.into_iter().map(|(first, ..)| first)
    }

    /// A group's rows, in the order that they have among all rows.
    #[inline]
    pub fn rows(&self, group: usize) -> impl Iterator<Item = &'a [Value]> + Clone {
        self.indices(group).map(|index| self.rows.row(index))
    }

    #[inline]
    pub fn indices(&self, group: usize) -> impl Iterator<Item = usize> + Clone {
        let following = |&index: &u32| Some(self.next[index as usize]).filter(|&next| next != NONE);
        std::iter::successors(Some(self.ends[group].0), following).map(|index| index as usize)
    }
}

/// The size of a direct table, where one fits and takes less to clear than the rows take to hash.
fn direct_size(rows: &Rows, columns: &[usize]) -> Option<usize> {
    let &[column] = columns else { return None };
    let size = rows.iter().try_fold(0, |size, row| Some(size.max(row[column].name()?.index() + 1)))?;
    (size <= 64 * rows.len()).then_some(size)
}
