//! Rule heads, with their aggregates and their times.

use super::{RuleResolver, check_arity};
use crate::diagnostic::Result;
use crate::model::{Duration, Value};
use crate::plan::builtin::find;
use crate::plan::{
    Condition, ConditionKind, Edge, Expr, Extent, Function, HeadAggregate, Output, Summary, Term, Timing,
    Variables,
};
use crate::syntax::{self, ExprKind, Symbol};

impl RuleResolver<'_, '_> {
    pub(super) fn output(&mut self, written: &syntax::Expr) -> Result<Output> {
        let place = self.scope.place(written.span);
        let (aggregate, argument) = match &written.kind {
            ExprKind::Call(Symbol::Bare(name), arguments)
                if name == "count"
                    && matches!(arguments[..], [syntax::Expr { kind: ExprKind::Star, .. }]) =>
            {
                return Ok(Output {
                    term: Term::Constant(Value::MEMBER),
                    aggregate: Some(HeadAggregate::CountBindings),
                });
            }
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

    /// What follows `@` in a timed head. The body must have been read.
    pub(super) fn timing(&mut self, written: &syntax::Expr) -> Result<Timing> {
        let place = self.scope.place(written.span);
        let open = self.atoms.iter().map(|atom| (atom, true));
        let open = open.chain(self.conditions.iter().filter_map(|condition: &Condition| {
            Some((condition.atom()?, matches!(condition.kind, ConditionKind::Lookup(_))))
        }));
        let open: Vec<_> =
            open.filter(|(atom, _)| atom.is_open()).map(|(atom, binds)| (atom.clone(), binds)).collect();
        let Some(variable) =
            open.iter().filter(|(_, binds)| *binds).find_map(|(atom, _)| atom.time.variable())
        else {
            let cause =
                place.error("a timed rule needs an atom with `@` and no range, which gives it its instants");
            return Err(cause.hint("write one such as `speed(v, kmh) @ t`"));
        };
        let name = self.variables[variable.0].0.clone();
        if let Some((other, _)) = open.iter().find(|(atom, _)| atom.time != Term::Variable(variable)) {
            let cause = other
                .place
                .error(format!("all open atoms of a timed rule must bind one time, here `{name}`"));
            return Err(cause.hint("give this atom a window, such as `[10s]` or `[0s, hold]`"));
        }
        let (point, extent) = match &written.kind {
            ExprKind::Call(Symbol::Bare(word), arguments) if word == "interval" => {
                check_arity(word, &["a", "b"], arguments.len(), &place)?;
                (&arguments[1], Extent::From(self.term(&arguments[0])?))
            }
            ExprKind::Call(Symbol::Bare(word), arguments) if word == "period" => {
                check_arity(word, &["t", "15min"], arguments.len(), &place)?;
                let length = Some(self.duration(&arguments[1])?).filter(|length| *length > Duration::ZERO);
                (
                    &arguments[0],
                    Extent::Period(length.ok_or_else(|| place.error("a period must be above zero"))?),
                )
            }
            _ => (written, Extent::Point),
        };
        let is_own = |expression: &Expr| expression.term() == Some(&Term::Variable(variable));
        let edge = match &self.expression(point)? {
            whole if is_own(whole) => Edge::Whole,
            Expr::Call(Function::Start, inner) if is_own(&inner[0]) => Edge::Start,
            Expr::Call(Function::End, inner) if is_own(&inner[0]) => Edge::End,
            _ => {
                let cause = self
                    .scope
                    .place(point.span)
                    .error(format!("this is not the time of the rule's open atoms, `{name}`"));
                return Err(cause.hint(format!(
                    "after `@` write `{name}`, `start({name})`, `end({name})`, `interval(a, {name})` or `period({name}, 15min)`"
                )));
            }
        };
        Ok(Timing { variable, edge, extent })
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
        let windowed =
            self.atoms.iter_mut().enumerate().filter(|(index, _)| !self.unwindowed.contains(index));
        for atom in windowed.map(|(_, atom)| atom).chain(lookups) {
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
