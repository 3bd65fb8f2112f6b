//! The hash join.

use itertools::Itertools;

use super::bindings::Bindings;
use super::rows::{Groups, pick};
use super::{Guard, Rows};
use crate::diagnostic::Result;
use crate::model::Value;
use crate::plan::Variable;

/// Rows that one thread probes before a second is worth waking.
const GRAIN: usize = 8192;

/// How the rows of two sides combine: all of the left, then what only the right has.
pub struct Pairing {
    pub variables: Vec<Variable>,
    right_columns: Vec<usize>,
}

impl Pairing {
    pub fn new(left: &Bindings, right: &Bindings) -> Self {
        let right_columns =
            right.variables.iter().positions(|&variable| left.column(variable).is_none()).collect_vec();
        let variables =
            left.variables.iter().copied().chain(right_columns.iter().map(|&column| right.variables[column]));
        Self { variables: variables.collect(), right_columns }
    }

    #[inline]
    pub fn emit(&self, left: &[Value], right: &[Value], keep: impl FnOnce(&[Value]) -> bool, out: &mut Rows) {
        out.push_if(left.iter().chain(pick(right, &self.right_columns)).cloned(), keep);
    }
}

pub fn join(left: &Bindings, right: &Bindings, guard: &Guard) -> Result<Bindings> {
    join_where(left, right, &Pairing::new(left, right), |_| true, guard)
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
    let rows = guard.produce(pairing.variables.len(), left.rows.len(), grain, |index, out| {
        let row = left.rows.row(index);
        if let Some(group) = partners.find(row, &left_key) {
            partners.rows(group).for_each(|partner| pairing.emit(row, partner, &keep, out));
        }
    })?;
    Ok(Bindings { variables: pairing.variables.clone(), rows })
}
