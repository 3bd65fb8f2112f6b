//! The exchanges of rows: by key, to all, and to the first process.

use itertools::Itertools;

use super::body::DistributedBody;
use super::{Placed, Placement};
use crate::diagnostic::Result;
use crate::eval::bindings::Bindings;
use crate::eval::{Evaluator, Rows};
use crate::plan::{Variable, Variables};

impl Evaluator<'_> {
    /// Each row to the process that the value in this column belongs to; without one, to the first.
    pub(in crate::eval) fn send_by(&mut self, rows: Rows, column: Option<usize>) -> Result<Rows> {
        let (peers, width, names) = (self.peers(), rows.width(), &*self.context.names);
        let parts = rows.shuffle(peers.partition.count, peers.partition.rank, |row| {
            column.map_or(0, |column| peers.partition.home_of_value(&row[column], names))
        });
        let rows = Rows::concatenate(width, peers.all_to_all(parts, self.context.names.own())?);
        self.context.guard.check(rows.len()).map(|()| rows)
    }

    /// Of rows that every process has, those that `send_by` would leave here.
    pub(in crate::eval) fn keep_share(&self, rows: &mut Rows, column: Option<usize>) {
        let (partition, names) = (self.peers().partition, &*self.context.names);
        rows.retain(|row| {
            column.map_or(partition.is_first(), |column| partition.has_value(&row[column], names))
        });
    }
}

/// With its columns in an order that does not depend on how this process came by its rows.
pub fn in_order(bindings: Bindings) -> Bindings {
    if bindings.variables.is_sorted() {
        return bindings;
    }
    let (columns, variables): (Vec<usize>, _) =
        bindings.variables.iter().copied().enumerate().sorted_by_key(|(_, variable)| *variable).unzip();
    Bindings { variables, rows: bindings.rows.select(&columns) }
}

impl DistributedBody<'_, '_> {
    /// Without a key, to the first process. `purpose` is for `explain`.
    pub fn by_key(&mut self, placed: Placed, key: Option<Variable>, purpose: &str) -> Result<Placed> {
        let (from, at) = (placed.at, key.map_or(Placement::Apart, Placement::By));
        if key.is_some() && from == at {
            return Ok(placed);
        }
        let mut bindings = in_order(placed.bindings);
        let column = key.and_then(|key| bindings.column(key));
        if from == Placement::Everywhere {
            self.body.evaluator.keep_share(&mut bindings.rows, column);
            return Ok(Placed { bindings, at });
        }
        match key {
            Some(key) => {
                self.note(&bindings, &format!("exchange by {}", self.body.rule.variables[key.0].0), purpose)
            }
            None => self.note(&bindings, "gather on process 0", purpose),
        }
        let rows = self.body.evaluator.send_by(bindings.rows, column)?;
        bindings.rows = if from == Placement::Apart { rows.distinct() } else { rows };
        Ok(Placed { bindings, at })
    }

    pub fn send_to_all(&mut self, placed: Placed, purpose: &str) -> Result<Placed> {
        if placed.at == Placement::Everywhere {
            return Ok(placed);
        }
        let Bindings { variables, rows } = in_order(placed.bindings);
        let evaluator = &mut *self.body.evaluator;
        let parts = evaluator.peers().all_gather(rows, evaluator.context.names.own())?;
        let bindings = Bindings { rows: Rows::concatenate(variables.len(), parts).distinct(), variables };
        self.note(&bindings, "send to all", purpose);
        self.body.evaluator.context.guard.check(bindings.rows.len())?;
        Ok(Placed { bindings, at: Placement::Everywhere })
    }

    /// Brings the rows together that agree in their common variables, and moves as few sides as it can.
    pub fn meet(&mut self, left: Placed, right: Placed, purpose: &str) -> Result<[Placed; 2]> {
        let common: Variables = &left.variables() & &right.variables();
        let in_place = [left.at, right.at].into_iter().find_map(|at| match at {
            Placement::By(key) if common.contains(&key) => Some(key),
            _ => None,
        });
        Ok(match in_place.or(common.first().copied()) {
            _ if [left.at, right.at].contains(&Placement::Everywhere) => [left, right],
            None => [left, self.send_to_all(right, purpose)?],
            key => [self.by_key(left, key, purpose)?, self.by_key(right, key, purpose)?],
        })
    }

    pub fn note(&mut self, moved: &Bindings, how: &str, purpose: &str) {
        let rule = self.body.rule;
        self.body.evaluator.note(|| {
            let names = moved.variables.iter().map(|variable| &rule.variables[variable.0].0).join(", ");
            format!("{how}: {{{names}}}, for {purpose}")
        });
    }
}
