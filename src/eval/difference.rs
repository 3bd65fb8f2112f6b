//! How one answer differs from the one before.

use std::sync::Arc;

use hashbrown::HashTable;
use itertools::Itertools;

use super::Rows;
use super::rows::hash;
use crate::model::{Name, Value};

/// Rows that are skipped at most to get back in step.
const LOOKAHEAD: usize = 24;

/// Some of a list of rows.
pub struct RowSubset {
    pub of: Arc<Rows>,
    pub indices: Vec<u32>,
}

impl RowSubset {
    pub fn whole(rows: Rows) -> Self {
        Self { indices: (0..rows.len() as u32).collect(), of: Arc::new(rows) }
    }

    pub fn rows(&self) -> Rows {
        self.of.pick(&self.indices)
    }
}

/// The rows that were added, and those that were removed. Neither list has a row twice.
pub fn difference(later: Arc<Rows>, earlier: Arc<Rows>) -> [RowSubset; 2] {
    let sides = [&*later, &*earlier];
    let [added, removed] = if sides.into_iter().all(is_keyed) { by_key(sides) } else { by_hash(sides) };
    [RowSubset { of: later, indices: added }, RowSubset { of: earlier, indices: removed }]
}

fn key(row: &[Value]) -> Option<Name> {
    row.first()?.name()
}

/// Whether it has one row for each of some names, in their order, as answers about single road users do.
fn is_keyed(rows: &Rows) -> bool {
    rows.iter().map(key).is_sorted_by(|a, b| a.is_some() && a < b)
}

fn by_key(sides: [&Rows; 2]) -> [Vec<u32>; 2] {
    let ([later, earlier], mut changed) = (sides.map(|rows| rows.iter().zip(0..)), [Vec::new(), Vec::new()]);
    for pair in later.merge_join_by(earlier, |(a, _), (b, _)| key(a).cmp(&key(b))) {
        let (came, went) = pair.left_and_right();
        if came.map(|(row, _)| row) != went.map(|(row, _)| row) {
            changed[0].extend(came.map(|(_, index)| index));
            changed[1].extend(went.map(|(_, index)| index));
        }
    }
    changed
}

fn by_hash([later, earlier]: [&Rows; 2]) -> [Vec<u32>; 2] {
    let [mut added, unmatched] = out_of_step([later, earlier]);
    let earlier_row = |index: &u32| earlier.row(*index as usize);
    let mut removed = HashTable::with_capacity(unmatched.len());
    for index in &unmatched {
        removed.insert_unique(hash(earlier_row(index)), *index, |index| hash(earlier_row(index)));
    }
    let mut stays = vec![false; earlier.len()];
    added.retain(|&index| {
        let row = later.row(index as usize);
        let same = removed.find(hash(row), |other| earlier_row(other) == row);
        same.inspect(|&&other| stays[other as usize] = true).is_none()
    });
    [added, unmatched.into_iter().filter(|&index| !stays[index as usize]).collect()]
}

/// From tick to tick most rows keep their order, so only the others need to be hashed.
fn out_of_step(sides: [&Rows; 2]) -> [Vec<u32>; 2] {
    let (mut unmatched, mut at) = ([Vec::new(), Vec::new()], [0, 0]);
    while at[0] < sides[0].len() && at[1] < sides[1].len() {
        if sides[0].row(at[0]) == sides[1].row(at[1]) {
            at = [at[0] + 1, at[1] + 1];
            continue;
        }
        let catches_up = |&(skip, side): &(usize, usize)| {
            at[side] + skip < sides[side].len()
                && sides[side].row(at[side] + skip) == sides[1 - side].row(at[1 - side])
        };
        // After many misses the order is taken to be lost.
        let lookahead = if unmatched[0].len() > 64 + at[0] / 4 { 0 } else { LOOKAHEAD };
        let skips = (1..=lookahead).flat_map(|skip| [(skip, 0), (skip, 1)]).find(catches_up);
        let skips = skips.map_or([1, 1], |(skip, side)| if side == 0 { [skip, 0] } else { [0, skip] });
        for side in 0..2 {
            unmatched[side].extend(at[side] as u32..(at[side] + skips[side]) as u32);
            at[side] += skips[side];
        }
    }
    for side in 0..2 {
        unmatched[side].extend(at[side] as u32..sides[side].len() as u32);
    }
    unmatched
}
