//! `GROUP BY` and aggregates. They count equal solutions as often as SPARQL does, though answers are sets.

use itertools::Itertools;
use spargebra::algebra::{AggregateExpression, AggregateFunction, GraphPattern};
use spargebra::term::Variable;

use super::branch::{Binding, Branch, is_hidden, unbound};
use super::lowering::{Lowering, atom};
use super::unsupported;
use crate::diagnostic::Result;

impl Lowering<'_> {
    pub fn group(
        &mut self,
        inner: &GraphPattern,
        keys: &[Variable],
        aggregates: &[(Variable, AggregateExpression)],
    ) -> Result<Branch> {
        let before = (std::mem::replace(&mut self.is_counting, true), self.may_repeat);
        let branches = self.pattern(inner, &Branch::default())?;
        (self.is_counting, self.may_repeat) = before;
        let solutions = self.named(&branches);
        let is_key = |name: &String| keys.iter().any(|key| key.as_str() == name);
        let mut grouped = Branch { literals: Vec::new(), bindings: solutions.bindings.clone() };
        grouped.bindings.retain(|name, _| is_key(name));
        let key_terms = grouped.terms();
        // Without keys there is one group, even of no solutions.
        let mut groups = Vec::new();
        if !keys.is_empty() {
            let head = self.helper();
            self.define(&head, &key_terms, &solutions.literals);
            groups.push(atom(&head, &key_terms));
        }
        grouped
            .literals
            .extend(groups.iter().filter(|_| aggregates.is_empty() || key_terms.is_empty()).cloned());
        let with = |last: &str| [&key_terms[..], &[last.into()]].concat();
        for (variable, aggregate) in aggregates {
            let (body, written, of_nothing) = self.aggregate(aggregate, &solutions, &key_terms)?;
            let (mut head, result) = (self.helper(), self.fresh());
            self.define(&head, &with(&written), &body.literals);
            // A key's group always has solutions to count, but it may have no value to aggregate.
            if key_terms.is_empty() || !matches!(aggregate, AggregateExpression::CountSolutions { .. }) {
                let found = std::mem::replace(&mut head, self.helper());
                self.define(&head, &with(&result), &[atom(&found, &with(&result))]);
                self.define(
                    &head,
                    &with(&of_nothing.term),
                    &[&groups[..], &[format!("not {}", atom(&found, &with("_")))]].concat(),
                );
            }
            grouped.literals.push(atom(&head, &with(&result)));
            grouped.bindings.insert(variable.as_str().into(), Binding { term: result, ..of_nothing });
        }
        Ok(grouped)
    }

    /// The body to aggregate over, the aggregate as a head writes it, and its value where it has nothing to take.
    fn aggregate(
        &mut self,
        aggregate: &AggregateExpression,
        solutions: &Branch,
        keys: &[String],
    ) -> Result<(Branch, String, Binding)> {
        let zero = Binding::certain("0".into(), None);
        let (function, expression, is_distinct) = match aggregate {
            AggregateExpression::CountSolutions { distinct } => {
                let mut counted = solutions.clone();
                counted.bindings.retain(|name, _| !is_hidden(name));
                let body = if *distinct { self.named(&[counted]) } else { solutions.clone() };
                return Ok((with_keys(body, solutions), "count(*)".into(), zero));
            }
            AggregateExpression::FunctionCall { name, expr, distinct } => (name, expr, *distinct),
        };
        let name = self.hidden();
        let mut body = self.bind(solutions.clone(), &name, expression)?;
        let (mut value, kind) =
            (body.term_of(&name), body.bindings.get(&name).and_then(|binding| binding.kind));
        if body.bindings.get(&name).is_none_or(|binding| binding.may_be_unbound) {
            body = body.with(format!("{value} != {}", unbound()));
        }
        if is_distinct {
            let (head, own) = (self.helper(), self.fresh());
            self.define(&head, &[keys, &[value]].concat(), &body.literals);
            (body, value) =
                (Branch::default().with(atom(&head, &[keys, std::slice::from_ref(&own)].concat())), own);
        }
        let missing = Binding { term: unbound(), may_be_unbound: true, kind };
        let (written, of_nothing) = match function {
            AggregateFunction::Count => ("count(*)".into(), zero),
            AggregateFunction::Sum => (format!("sum({value})"), zero),
            AggregateFunction::Avg => (format!("avg({value})"), zero),
            AggregateFunction::Min | AggregateFunction::Sample => (format!("lowest({value})"), missing),
            AggregateFunction::Max => (format!("highest({value})"), missing),
            AggregateFunction::GroupConcat { .. } => return Err(unsupported("GROUP_CONCAT")),
            AggregateFunction::Custom(iri) => return Err(unsupported(&format!("the aggregate {iri}"))),
        };
        Ok((body, written, of_nothing))
    }
}

/// Gives the variables of `body` the terms that they have in `solutions` too, which the keys are written with.
fn with_keys(body: Branch, solutions: &Branch) -> Branch {
    let renamed = body.bindings.iter().filter(|(name, binding)| binding.term != solutions.term_of(name));
    let equations = renamed
        .map(|(name, binding)| format!("{} = {}", solutions.term_of(name), binding.term))
        .collect_vec();
    equations.into_iter().fold(body, Branch::with)
}
