//! Variables, constants, parameters and expressions.

use std::sync::Arc;

use itertools::Itertools;

use super::{Request, RuleResolver, check_arity};
use crate::diagnostic::{Diagnostic, Place, Result, closest};
use crate::model::{Duration, Name, Value};
use crate::ontology::Usage;
use crate::plan::builtin::{BuiltinAtom, find};
use crate::plan::{Condition, ConditionKind, Expr, Function, HeadAggregate, Term, Test, Variable};
use crate::spatial::Topology;
use crate::syntax::{self, Arithmetic, Constant, Dimension, ExprKind, Parameter, Prefixes, Spelling, Symbol};

/// A variable that the query does not name.
pub fn fresh(variables: &mut Vec<(String, Place)>, place: &Place) -> Variable {
    variables.push((format!("_{}", variables.len()), place.clone()));
    Variable(variables.len() - 1)
}

impl<'a> RuleResolver<'_, 'a> {
    /// An argument. One that has to be computed is bound to a variable of its own.
    pub(super) fn term(&mut self, written: &syntax::Expr) -> Result<Term> {
        let place = self.scope.place(written.span);
        Ok(match self.expression(written)? {
            Expr::Term(term) => term,
            computed => {
                let variable = fresh(&mut self.variables, &place);
                self.conditions.push(Condition::new(ConditionKind::Bind(variable, computed), place));
                Term::Variable(variable)
            }
        })
    }

    pub(super) fn expression(&mut self, written: &syntax::Expr) -> Result<Expr> {
        let place = self.scope.place(written.span);
        let term = match &written.kind {
            ExprKind::Variable(name) => {
                let offset = place.range.start;
                let variable = *self.named.entry(name.clone()).or_insert_with(|| {
                    self.variables.push((name.clone(), place));
                    Variable(self.variables.len() - 1)
                });
                self.occurrences.push((variable, offset));
                Term::Variable(variable)
            }
            ExprKind::Wildcard => Term::Variable(fresh(&mut self.variables, &place)),
            ExprKind::Constant(constant) => Term::Constant(
                self.constant(constant, &self.scope.prefixes).map_err(|cause| cause.at(&place))?,
            ),
            ExprKind::Parameter(name) => {
                let (constant, parameter) = self.parameter(name, &place)?;
                Term::Constant(
                    self.constant(constant, &parameter.scope.prefixes).map_err(|cause| cause.at(&place))?,
                )
            }
            ExprKind::Negate(inner) => {
                let zero = Expr::Term(Term::Constant(Value::Number(0.0)));
                return Ok(arithmetic(Arithmetic::Subtract, [zero, self.expression(inner)?]));
            }
            ExprKind::Arithmetic(operator, operands) => {
                return Ok(arithmetic(
                    *operator,
                    [self.expression(&operands[0])?, self.expression(&operands[1])?],
                ));
            }
            ExprKind::Call(name, arguments) => return self.call(&name.to_string(), arguments, &place),
            ExprKind::Star => return Err(place.error("`*` stands only in `count(*)`, in a head")),
            ExprKind::Compare(..) => {
                return Err(place.error("a comparison is not a value").hint("join comparisons with `,`"));
            }
        };
        Ok(Expr::Term(term))
    }

    fn call(&mut self, name: &str, arguments: &[syntax::Expr], place: &Place) -> Result<Expr> {
        let Some((_, form, function)) = Function::NAMED
            .iter()
            .filter(|entry| entry.0 == name)
            .find_or_first(|entry| entry.1.len() == arguments.len())
        else {
            let is_atom = BuiltinAtom::named(name).is_some()
                || self.program.written.named(name).is_some()
                || !self
                    .program
                    .ontology
                    .vocabulary
                    .meanings(name, Usage::Property, self.program.names)
                    .is_empty();
            let hint = if find(&HeadAggregate::NAMED, name).is_some() {
                format!(
                    "an aggregate stands in a head as a whole column, or in a window as in `speed(x, s)[{name}, 10s]`"
                )
            } else if is_atom {
                format!("`{name}` is an atom: give it a variable for its value, and compare that")
            } else {
                let functions = || Function::NAMED.iter().map(|entry| entry.0);
                closest(name, functions()).map_or_else(
                    || format!("the functions are {}", functions().dedup().join(", ")),
                    |likely| format!("did you mean `{likely}`?"),
                )
            };
            return Err(place.error(format!("`{name}` is not a function")).hint(hint));
        };
        check_arity(name, form, arguments.len(), place)?;
        match (function, arguments) {
            (Function::Holds(_), [test]) => return self.truth_value(test),
            (Function::Matches { .. }, [subject, pattern]) => {
                return Ok(Expr::Call(
                    *function,
                    vec![self.expression(subject)?, self.regular_expression(pattern)?],
                ));
            }
            _ => {}
        }
        Ok(Expr::Call(
            *function,
            arguments.iter().map(|argument| self.expression(argument)).collect::<Result<_>>()?,
        ))
    }

    /// The argument of `holds`.
    fn truth_value(&mut self, written: &syntax::Expr) -> Result<Expr> {
        let place = self.scope.place(written.span);
        let wrong = || {
            place
                .error("`holds` takes a comparison, or a relation of space or time")
                .hint("write `holds(kmh > 30)`")
        };
        let (test, operands) = match &written.kind {
            ExprKind::Compare(comparison, operands) => (Test::Compare(*comparison), &operands[..]),
            ExprKind::Call(Symbol::Bare(word), arguments) => {
                let (builtin, form) = BuiltinAtom::named(word).ok_or_else(wrong)?;
                check_arity(word, form, arguments.len(), &place)?;
                match builtin {
                    BuiltinAtom::Relation(topology, allen) => (Test::Relate(topology, allen), &arguments[..]),
                    BuiltinAtom::Near => (Test::Near, &arguments[..]),
                    BuiltinAtom::Relate => (self.matrix(&arguments[2])?, &arguments[..2]),
                    _ => return Err(wrong()),
                }
            }
            _ => return Err(wrong()),
        };
        Ok(Expr::Call(
            Function::Holds(test),
            operands.iter().map(|operand| self.expression(operand)).try_collect()?,
        ))
    }

    /// The test of a DE-9IM pattern.
    pub(super) fn matrix(&self, written: &syntax::Expr) -> Result<Test> {
        let topology = if let ExprKind::Constant(Constant::Symbol(pattern)) = &written.kind {
            Topology::from_pattern(&pattern.to_string())
        } else {
            None
        };
        let wrong = || {
            self.scope
                .place(written.span)
                .error("a DE-9IM pattern is a string of nine of T, F, *, 0, 1 and 2")
        };
        Ok(Test::Relate(Some(topology.ok_or_else(wrong)?), None))
    }

    /// It stays text, whatever IRI has that name.
    fn regular_expression(&mut self, written: &syntax::Expr) -> Result<Expr> {
        let place = self.scope.place(written.span);
        let ExprKind::Constant(Constant::Symbol(Symbol::Quoted(pattern))) = &written.kind else {
            return Err(place.error("a regular expression is a constant in quotes"));
        };
        let invalid = |error: regex::Error| {
            place.error(format!(
                "invalid regular expression: {}",
                error.to_string().lines().last().unwrap_or_default()
            ))
        };
        regex::Regex::new(pattern).map_err(invalid)?;
        Ok(Expr::Term(Term::Constant(Value::Name(self.program.names.word(pattern)))))
    }

    fn constant(&mut self, constant: &Constant, prefixes: &Prefixes) -> Result<Value> {
        Ok(match constant {
            Constant::Number(number, _) => Value::Number(*number),
            Constant::Bool(flag) => Value::Bool(*flag),
            Constant::Geometry(geometry) => {
                self.program.request.crs.check(geometry)?;
                geometry.clone()
            }
            Constant::Symbol(symbol) => Value::Name(self.individual(symbol, prefixes)?),
        })
    }

    pub(super) fn individual(&mut self, symbol: &Symbol, prefixes: &Prefixes) -> Result<Name> {
        match prefixes.expand(symbol)? {
            Spelling::Iri(iri) => Ok(self.program.names.iri(&iri)),
            Spelling::Word(word) => {
                self.program.ontology.vocabulary.resolve(word, Usage::Individual, self.program.names)
            }
        }
    }

    fn parameter(&self, name: &str, place: &Place) -> Result<(&'a Constant<'static>, &'a Parameter)> {
        let Request { parameters, exceptions, .. } = self.program.request;
        let own = exceptions.iter().filter(|(source, _)| Arc::ptr_eq(source, &self.scope.source));
        let mut known = parameters.iter().copied().chain(own.map(|(_, parameter)| parameter));
        let parameter = known.rfind(|parameter| parameter.name == name).ok_or_else(|| {
            let likely = closest(name, parameters.iter().map(|parameter| parameter.name.as_str()));
            let hint = likely.map_or_else(
                || format!("declare it with `param {name} = …`"),
                |likely| format!("did you mean `${likely}`?"),
            );
            place.error(format!("there is no parameter `{name}`")).hint(hint)
        })?;
        match &parameter.value.kind {
            ExprKind::Constant(constant) => Ok((constant, parameter)),
            _ => Err(parameter
                .scope
                .place(parameter.value.span)
                .error("a parameter takes a constant")
                .hint("quote a name that starts in lower case")),
        }
    }

    /// An amount in a window.
    pub(super) fn duration(&self, written: &syntax::Expr) -> Result<Duration> {
        let place = self.scope.place(written.span);
        Duration::from_seconds(self.seconds(written)?)
            .ok_or_else(|| place.error("this time is too long").hint("use `all`"))
    }

    fn seconds(&self, written: &syntax::Expr) -> Result<f64> {
        let place = self.scope.place(written.span);
        let constant = match &written.kind {
            ExprKind::Negate(inner) => return Ok(-self.seconds(inner)?),
            ExprKind::Arithmetic(operator, operands) => {
                return Ok(operator.apply(self.seconds(&operands[0])?, self.seconds(&operands[1])?));
            }
            ExprKind::Parameter(name) => Some(self.parameter(name, &place)?.0),
            ExprKind::Constant(constant) => Some(constant),
            _ => None,
        };
        match constant {
            Some(Constant::Number(seconds, None | Some(Dimension::Time))) => Ok(*seconds),
            _ => Err(Diagnostic::new("a window takes only a fixed length of time")
                .hint("the time units are ms, s, min, h and d; `m` is metres")
                .at(&place)),
        }
    }
}

/// Arithmetic on two numbers is folded into a constant, if it has a value.
fn arithmetic(operator: Arithmetic, operands: [Expr; 2]) -> Expr {
    match operands.each_ref().map(Expr::term) {
        [Some(Term::Constant(Value::Number(a))), Some(Term::Constant(Value::Number(b)))]
            if let Some(result) = Value::finite(operator.apply(*a, *b)) =>
        {
            Expr::Term(Term::Constant(result))
        }
        _ => Expr::Arithmetic(operator, Box::new(operands)),
    }
}
