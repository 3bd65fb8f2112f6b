//! Side questions to an evaluator, from which explanations are made.

use super::expression::Scope;
use super::poses::Poses;
use super::{Evaluator, Moment, Rows};
use crate::diagnostic::Result;
use crate::model::{Interval, Value};
use crate::plan::{Expr, Rule, Variable, decompose};

impl Evaluator<'_> {
    /// The rows of a rule that is not in the plan, but uses the plan's relations.
    pub fn solve(&mut self, rule: &Rule, moment: Moment) -> Result<Rows> {
        if moment.is_in_timed_rule {
            let rows = self.solve_timed(rule, Interval::instant(moment.now), moment.known)?;
            return Ok(rows.select(&(1..rows.width()).collect::<Vec<_>>()).distinct());
        }
        self.shared.move_to(moment);
        self.rule(self.plan.goal, rule, &decompose(rule, &mut 0), moment, None)
    }

    /// For each of `rows`, whose columns are `variables`. With `as_geometry`, individuals stand for theirs.
    pub fn values_of(
        &mut self,
        expression: &Expr,
        (variables, rows): (&[Variable], &Rows),
        as_geometry: bool,
        moment: Moment,
    ) -> Vec<Option<Value>> {
        let (map_context, poses) = (self.map_context(moment), Poses::default());
        let scope = Scope::new(&self.context, &map_context, &poses, moment).with_columns(variables);
        let value = |row: &[Value]| {
            let value = scope.value(expression, row)?;
            if as_geometry { scope.geometry(&value).cloned() } else { Some(value.into_owned()) }
        };
        rows.iter().map(value).collect()
    }
}
