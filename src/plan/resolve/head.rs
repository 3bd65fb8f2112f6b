//! Rule heads and their aggregates.

use super::{RuleResolver, check_arity};
use crate::diagnostic::Result;
use crate::plan::builtin::find;
use crate::plan::{ConditionKind, HeadAggregate, Output, Summary, Term, Variables};
use crate::syntax::{self, ExprKind, Symbol};

impl RuleResolver<'_, '_> {
    pub(super) fn output(&mut self, written: &syntax::Expr) -> Result<Output> {
        let place = self.scope.place(written.span);
        let (aggregate, argument) = match &written.kind {
            ExprKind::Call(Symbol::Bare(name), arguments) if name == "percentile" => {
                check_arity(name, &["s", "85"], arguments.len(), &place)?;
                let rank =
                    self.expression(&arguments[1])?.number().filter(|rank| (0.0..=100.0).contains(rank));
                let rank = rank.ok_or_else(|| place.error("a percentile is a number from 0 to 100"))?;
                (Some(HeadAggregate::Percentile(rank)), &arguments[0])
            }
            ExprKind::Call(Symbol::Bare(name), arguments) if find(&HeadAggregate::NAMED, name).is_some() => {
                check_arity(name, &["x"], arguments.len(), &place)?;
                (find(&HeadAggregate::NAMED, name), &arguments[0])
            }
            _ => (None, written),
        };
        if matches!(argument.kind, ExprKind::Wildcard) {
            return Err(place.error("`_` cannot stand in a head").hint("name a variable of the body"));
        }
        Ok(Output { term: self.term(argument)?, aggregate })
    }

    /// A sum runs over the bindings of all named variables and the times of windowed items.
    pub(super) fn counted_variables(&mut self, head: &[Output]) -> Variables {
        if head.iter().all(|output| matches!(output.aggregate, None | Some(HeadAggregate::Count))) {
            return Variables::new();
        }
        let mut counted: Variables = self.named.values().copied().collect();
        let lookups = self.conditions.iter_mut().filter_map(|condition| match &mut condition.kind {
            ConditionKind::Lookup(atom) => Some(atom),
            _ => None,
        });
        for atom in self.atoms.iter_mut().chain(lookups) {
            if atom
                .window
                .as_ref()
                .is_some_and(|window| matches!(window.summary, Summary::Items | Summary::Spans))
            {
                if atom.time == Term::Ignored {
                    atom.time = Term::Variable(super::term::fresh(&mut self.variables, &atom.place));
                }
                counted.extend(atom.time.variable());
            }
        }
        counted
    }
}
