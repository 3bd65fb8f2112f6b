//! Answering for one partition of the subjects, as a process of a cluster does.

use std::sync::Arc;

use super::bindings::Bindings;
use super::{Context, Rows};
use crate::model::{HashMap, Partition};
use crate::plan::{RelationId, Rule, Variable};

#[derive(Clone, Copy)]
pub struct Partitioning<'a> {
    pub partition: Partition,
    /// For each relation, the column whose value decides which partition has a row. `None` if each has all rows.
    pub keys: &'a [Option<usize>],
    /// The relations whose rows have come through an exchange, and so are not worked out here.
    pub exchanged: &'a HashMap<RelationId, Arc<Rows>>,
}

impl Context<'_> {
    pub(super) fn key_column(&self, id: RelationId) -> Option<usize> {
        self.partitioning?.keys[id.0]
    }

    /// The variable by which one of a relation's rules is partitioned.
    pub(super) fn key_of(&self, id: RelationId, rule: &Rule) -> Option<Variable> {
        rule.head[self.key_column(id)?].term.variable()
    }

    /// Drops the bindings that give `key` a value of another partition. They may be wrong, since only some facts
    /// about that value are here.
    pub(super) fn keep_own(&self, bindings: &mut Bindings, key: Option<Variable>) {
        self.keep_own_rows(key.and_then(|key| bindings.column(key)), &mut bindings.rows);
    }

    pub(super) fn keep_own_rows(&self, column: Option<usize>, rows: &mut Rows) {
        if let Some((column, own)) = column.zip(self.partitioning) {
            rows.retain(|row| own.partition.has_value(&row[column], self.names));
        }
    }
}
