//! The hash join.

use itertools::Itertools;

use super::bindings::Bindings;
use super::context::Stride;
use super::groups::Groups;
use super::{Guard, Rows};
use crate::diagnostic::Result;
use crate::model::Value;
use crate::plan::{Variable, Variables};

/// Rows that one thread probes before a second is worth waking.
const GRAIN: usize = 8192;

/// How the rows of two sides combine: columns of the left, then of the right.
pub struct Pairing {
    pub variables: Vec<Variable>,
    columns: [Vec<usize>; 2],
}

impl Pairing {
    /// Each variable once.
    pub fn new(left: &Bindings, right: &Bindings) -> Self {
        let only_right = right.variables.iter().positions(|&variable| left.column(variable).is_none());
        Self::of([left, right], [(0..left.variables.len()).collect(), only_right.collect()])
    }

    /// For sides with no variable in common: `kept`, and whatever else it takes to keep the rows distinct.
    pub fn keeping(sides: [&Bindings; 2], kept: &Variables) -> Self {
        Self::of(sides, sides.map(|side| side.telling_columns(kept)))
    }

    fn of(sides: [&Bindings; 2], columns: [Vec<usize>; 2]) -> Self {
        let variables = sides
            .iter()
            .zip(&columns)
            .flat_map(|(side, own)| own.iter().map(|&column| side.variables[column]));
        Self { variables: variables.collect(), columns }
    }

    #[inline]
    pub fn emit(&self, left: &[Value], right: &[Value], keep: impl FnOnce(&[Value]) -> bool, out: &mut Rows) {
        out.push_joined(&[(left, &self.columns[0]), (right, &self.columns[1])], keep);
    }
}

pub fn join(left: &Bindings, right: &Bindings, guard: &Guard) -> Result<Bindings> {
    join_where(left, right, &Pairing::new(left, right), |_| true, guard)
}

/// Joins `left` with several others in one pass, if each has one row at most for a row of `left`, and they
/// have only its variables in common.
pub fn join_lookups(left: &Bindings, others: &[Bindings]) -> Option<Bindings> {
    let keys = others.iter().map(|other| left.common_columns(other)).collect_vec();
    let indexed = others.iter().zip(&keys).map(|(other, (_, key))| {
        let (groups, Pairing { columns: [_, added], .. }) =
            (Groups::new(&other.rows, key), Pairing::new(left, other));
        (groups.len() == other.rows.len()).then_some((groups, added))
    });
    let indexed: Vec<(Groups, Vec<usize>)> = indexed.collect::<Option<_>>()?;
    let added = others
        .iter()
        .zip(&indexed)
        .flat_map(|(other, (_, added))| added.iter().map(|&column| other.variables[column]));
    let variables = left.variables.iter().copied().chain(added).collect_vec();
    let (mut rows, mut parts) = (Rows::with_capacity(variables.len(), left.rows.len()), Vec::new());
    let all = (0..left.variables.len()).collect_vec();
    for row in left.rows.iter() {
        parts.clear();
        parts.push((row, &all[..]));
        let partners = indexed.iter().zip(&keys);
        parts.extend(partners.filter_map(|((groups, added), (key, _))| {
            Some((groups.first(groups.find(row, key)?), &added[..]))
        }));
        if parts.len() > others.len() {
            rows.push_joined(&parts, |_| true);
        }
    }
    Some(Bindings { variables, rows })
}

/// Tests each combined row as it is made, so that a product need not fit into memory.
pub fn join_where(
    left: &Bindings,
    right: &Bindings,
    pairing: &Pairing,
    keep: impl Fn(&[Value]) -> bool + Sync,
    guard: &Guard,
) -> Result<Bindings> {
    let (left_key, right_key) = left.common_columns(right);
    let partners = Groups::new(&right.rows, &right_key);
    let grain = GRAIN * partners.len() / right.rows.len().max(1);
    // A row with very many partners is worth a look at the limits by itself.
    let interval = (grain / 8).clamp(1, 64).next_power_of_two();
    let stride = Stride { grain, interval, rows_each: 1 };
    let rows = guard.produce_in(pairing.variables.len(), left.rows.len(), stride, |index, out| {
        let row = left.rows.row(index);
        if let Some(group) = partners.find(row, &left_key) {
            partners.rows(group).for_each(|partner| pairing.emit(row, partner, &keep, out));
        }
    })?;
    Ok(Bindings { variables: pairing.variables.clone(), rows })
}
