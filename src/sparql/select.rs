//! The last rule of a query, and what is done with its rows: `ORDER BY`, `OFFSET` and `LIMIT`.

use itertools::Itertools;
use spargebra::algebra::{Expression, GraphPattern, OrderExpression};

use super::branch::Branch;
use super::lowering::Lowering;
use crate::diagnostic::{Diagnostic, Result};
use crate::plan::Solutions;

impl Lowering<'_> {
    pub fn select(&mut self) -> Result<Solutions> {
        let query = self.query;
        let mut solutions =
            Solutions { operator: query.operator, is_ask: query.is_ask, ..Solutions::default() };
        let (mut pattern, mut is_distinct, mut order) = (&query.pattern, false, &[][..]);
        if let GraphPattern::Slice { inner, start, length } = pattern {
            (pattern, solutions.offset, solutions.limit) = (inner, *start, *length);
        }
        if let GraphPattern::Distinct { inner } | GraphPattern::Reduced { inner } = pattern {
            (pattern, is_distinct) = (inner, true);
        }
        if let GraphPattern::Project { inner, variables } = pattern {
            let projected = variables.iter().map(|variable| variable.as_str().to_owned());
            (pattern, solutions.variables) = (inner, projected.collect());
        }
        if let GraphPattern::OrderBy { inner, expression } = pattern {
            (pattern, order) = (inner, expression);
        }
        let (mut branches, mut columns) =
            (self.pattern(pattern, &Branch::default())?, solutions.variables.clone());
        if query.is_ask {
            let found = format!("{}()", self.helper());
            self.define_union(found.trim_end_matches("()"), &[], &branches);
            self.define(&query.goal, &["true".into()], std::slice::from_ref(&found));
            self.define(&query.goal, &["false".into()], &[format!("not {found}")]);
            return Ok(Solutions { variables: vec!["ask".into()], kinds: vec![None], ..solutions });
        }
        let is_dropped = |name: &String| !columns.contains(name) && !is_aggregate(name, pattern);
        if !is_distinct
            && (self.may_repeat || branches.iter().flat_map(|branch| branch.bindings.keys()).any(is_dropped))
        {
            let cause = Diagnostic::new("answers are sets, so a row that SPARQL would repeat comes once");
            self.warn(cause.hint("write SELECT DISTINCT if that is meant; aggregates do count repeats"));
        }
        for key in order {
            let (OrderExpression::Asc(expression) | OrderExpression::Desc(expression)) = key;
            let name = if let Expression::Variable(variable) = expression {
                variable.as_str().into()
            } else {
                self.hidden()
            };
            if !matches!(expression, Expression::Variable(_)) {
                branches =
                    branches.into_iter().map(|branch| self.bind(branch, &name, expression)).try_collect()?;
            }
            columns.extend((!columns.contains(&name)).then(|| name.clone()));
            let column = columns.iter().position(|own| *own == name).unwrap_or_default();
            solutions.order.push((column, matches!(key, OrderExpression::Desc(_))));
        }
        let kind = |name: &String| {
            branches
                .iter()
                .filter_map(|branch| branch.bindings.get(name))
                .map(|binding| binding.kind)
                .all_equal_value()
                .ok()?
        };
        solutions.kinds = columns.iter().map(kind).collect();
        self.define_union(&query.goal, &columns, &branches);
        Ok(solutions)
    }
}

/// Whether the parser has made up this variable for an aggregate, whose value its group decides.
fn is_aggregate(name: &str, pattern: &GraphPattern) -> bool {
    match pattern {
        GraphPattern::Group { aggregates, .. } => {
            aggregates.iter().any(|(variable, _)| variable.as_str() == name)
        }
        GraphPattern::Extend { inner, .. } | GraphPattern::Filter { inner, .. } => is_aggregate(name, inner),
        _ => false,
    }
}
