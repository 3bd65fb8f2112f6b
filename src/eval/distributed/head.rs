//! From a body's spread bindings to the rows of its head, each on the process of its first column.

use super::body::DistributedBody;
use super::{Placed, Placement};
use crate::diagnostic::Result;
use crate::eval::{Rows, head};
use crate::plan::Output;

impl DistributedBody<'_, '_> {
    pub fn head(&mut self, mut placed: Placed) -> Result<Rows> {
        let (rule, is_whole) = (self.body.rule, placed.at == Placement::Everywhere);
        let plain = |output: &Output| output.term.variable().filter(|_| output.aggregate.is_none());
        let (first, key) = (rule.head.first().and_then(plain), rule.head.iter().find_map(plain));
        if first.is_some() || rule.is_aggregating() && !is_whole {
            placed =
                self.by_key(placed, key, if rule.is_aggregating() { "the aggregates" } else { "the head" })?;
        }
        let evaluator = &mut *self.body.evaluator;
        let mut rows = head::rows(rule, None, placed.bindings, &evaluator.context);
        let column = (!rule.head.is_empty()).then_some(0);
        if first.is_some() {
            return Ok(rows);
        } else if is_whole {
            evaluator.keep_share(&mut rows, column);
            return Ok(rows);
        } else if rule.is_aggregating() && key.is_none() {
            // The others would each count nothing.
            evaluator.keep_share(&mut rows, None);
        }
        evaluator.note(|| "exchange by the first column: the head's rows".into());
        Ok(evaluator.send_by(rows, column)?.distinct())
    }
}
