//! Values of expressions, and truth of tests, for one row.

use std::borrow::{Borrow, Cow};

use super::map_context::MapContext;
use super::poses::{Location, Poses};
use super::{Context, Moment};
use crate::model::{Duration, Value};
use crate::plan::{Allen, Condition, ConditionKind, Expr, Term, Test, Variable};
use crate::spatial;
use crate::syntax::{Arithmetic, Comparison};

pub struct Scope<'s, 'a> {
    pub context: &'s Context<'a>,
    pub map_context: &'s MapContext,
    poses: &'s Poses,
    pub moment: Moment,
    /// Each variable's column in the rows.
    columns: Vec<usize>,
}

impl<'s, 'a> Scope<'s, 'a> {
    pub fn new(
        context: &'s Context<'a>,
        map_context: &'s MapContext,
        poses: &'s Poses,
        moment: Moment,
    ) -> Self {
        Self { context, map_context, poses, moment, columns: Vec::new() }
    }

    pub fn with_columns(&self, variables: &[Variable]) -> Self {
        let mut columns =
            vec![usize::MAX; variables.iter().map(|variable| variable.0 + 1).max().unwrap_or(0)];
        variables.iter().enumerate().for_each(|(column, variable)| columns[variable.0] = column);
        Self { columns, ..*self }
    }

    /// The value itself, or all that the individual's `hasGeo` says as one geometry.
    pub fn geometry<'v>(&'v self, value: &'v Value) -> Option<&'v Value> {
        match value {
            Value::Point(_) | Value::Shape(_) => Some(value),
            _ => self.map_context.geometries.of(value.name()?, self.context).map(|found| &found.whole),
        }
    }

    pub fn location(&self, value: &Value) -> Option<Location> {
        self.poses.of(value.name()?, &self.map_context.sources, self.context, self.moment)
    }

    /// Whether `test` holds for some geometry of `a` and some of `b`.
    fn any_geometries(&self, a: &Value, b: &Value, test: impl Fn(&Value, &Value) -> bool) -> bool {
        let parts = |value| match value {
            &Value::Point(_) | &Value::Shape(_) => std::slice::from_ref(value),
            _ => value
                .name()
                .and_then(|name| self.map_context.geometries.of(name, self.context))
                .map_or(&[][..], |found| &found.parts),
        };
        parts(a).iter().any(|a| parts(b).iter().any(|b| test(a, b)))
    }

    /// An operand without a value fails the test, negated or not, except for [`Test::Match`].
    #[inline]
    pub fn accepts<V: Borrow<Value>>(&self, condition: &Condition, row: &[V]) -> bool {
        match &condition.kind {
            ConditionKind::Test { test, operands, negated }
                if let Some(holds) = self.plain_test(*test, operands, row) =>
            {
                holds != *negated
            }
            ConditionKind::Test { test, operands, negated } => {
                self.test(*test, operands, row) == Some(!negated)
            }
            ConditionKind::Bind(variable, value) => {
                self.value(value, row).is_some_and(|value| *value == *row[self.columns[variable.0]].borrow())
            }
            ConditionKind::Lookup(_) | ConditionKind::Absent(_) => {
                unreachable!("atoms are joined, not tested")
            }
        }
    }

    /// The commonest tests, on terms that need no evaluation.
    #[inline]
    fn plain_test<V: Borrow<Value>>(&self, test: Test, operands: &[Expr], row: &[V]) -> Option<bool> {
        let [Expr::Term(a), Expr::Term(b), rest @ ..] = operands else { return None };
        match (test, self.term(a, row)?, self.term(b, row)?) {
            (Test::Near, a @ Value::Point(_), b @ Value::Point(_)) => {
                let metres = self.term(rest.first()?.term()?, row)?.number()?;
                Some(spatial::within_distance(self.context.crs(), a, b, metres))
            }
            (Test::Compare(Comparison::Equal), a, b) => Some(a == b),
            (Test::Compare(Comparison::NotEqual), a, b) => Some(a != b),
            (Test::Compare(comparison), Value::Number(a), Value::Number(b)) => {
                Some(is_met(comparison, a.partial_cmp(b)?))
            }
            (Test::Relate(Some(topology), _), a, b) if a.is_geometry() && b.is_geometry() => {
                Some(topology.holds(a, b))
            }
            _ => None,
        }
    }

    #[inline]
    fn term<'v, V: Borrow<Value>>(&self, term: &'v Term, row: &'v [V]) -> Option<&'v Value> {
        match term {
            Term::Variable(variable) => Some(row[self.columns[variable.0]].borrow()),
            Term::Constant(value) => Some(value),
            Term::Ignored => None,
        }
    }

    pub(super) fn test<V: Borrow<Value>>(&self, test: Test, operands: &[Expr], row: &[V]) -> Option<bool> {
        let (a, b) = match (self.value(&operands[0], row), self.value(&operands[1], row)) {
            (Some(a), Some(b)) => (a, b),
            (_, manoeuvre) => return matches!(test, Test::Match).then_some(manoeuvre.is_some()),
        };
        Some(match test {
            Test::Compare(Comparison::Equal) | Test::Match => a == b,
            Test::Compare(Comparison::NotEqual) => a != b,
            Test::Compare(comparison) => {
                a.compare(&b, self.context.names).is_some_and(|order| is_met(comparison, order))
            }
            Test::Relate(topology, allen) => match a.interval().zip(b.interval()) {
                Some((a, b)) => allen == Some(Allen::between(a, b)),
                None => {
                    topology.is_some_and(|topology| self.any_geometries(&a, &b, |a, b| topology.holds(a, b)))
                }
            },
            Test::Direction(wanted) => {
                self.pose(&b)
                    .zip(self.point(&a))
                    .and_then(|(pose, point)| pose.direction_of(self.context.crs(), point))
                    == Some(wanted)
            }
            Test::Near => {
                let metres = self.value(&operands[2], row)?.number();
                metres.is_some_and(|metres| {
                    self.any_geometries(&a, &b, |a, b| {
                        spatial::within_distance(self.context.crs(), a, b, metres)
                    })
                })
            }
        })
    }

    #[inline]
    pub fn value<'v, V: Borrow<Value>>(&self, expression: &'v Expr, row: &'v [V]) -> Option<Cow<'v, Value>> {
        match expression {
            Expr::Term(term) => self.term(term, row).map(Cow::Borrowed),
            Expr::Arithmetic(operator, operands) => self.arithmetic(*operator, operands, row).map(Cow::Owned),
            Expr::Call(function, arguments) => self.call(*function, arguments, row).map(Cow::Owned),
        }
    }

    /// Instants stay instants when shifted, and their differences stay exact.
    fn arithmetic<V: Borrow<Value>>(
        &self,
        operator: Arithmetic,
        [a, b]: &[Expr; 2],
        row: &[V],
    ) -> Option<Value> {
        let shift = |time, seconds| Some(Value::Instant(time + Duration::from_seconds(seconds)?));
        match (operator, &*self.value(a, row)?, &*self.value(b, row)?) {
            (Arithmetic::Subtract, &Value::Instant(a), &Value::Instant(b)) => {
                Some(Value::Number((a - b).seconds()))
            }
            (Arithmetic::Subtract, &Value::Instant(time), &Value::Number(seconds)) => shift(time, -seconds),
            (Arithmetic::Add, &Value::Instant(time), &Value::Number(seconds))
            | (Arithmetic::Add, &Value::Number(seconds), &Value::Instant(time)) => shift(time, seconds),
            (_, a, b) => Value::finite(operator.apply(a.number()?, b.number()?)),
        }
    }
}

/// For the comparisons that need an order.
#[inline]
fn is_met(comparison: Comparison, order: std::cmp::Ordering) -> bool {
    match comparison {
        Comparison::Less => order.is_lt(),
        Comparison::LessOrEqual => order.is_le(),
        Comparison::Greater => order.is_gt(),
        _ => order.is_ge(),
    }
}
