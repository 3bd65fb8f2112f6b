//! Values of expressions, and truth of tests, for one row.

use std::borrow::{Borrow, Cow};

use super::geometries::Geometries;
use super::{Context, Moment};
use crate::model::{Duration, Value};
use crate::plan::{Allen, Condition, ConditionKind, Expr, Function, Term, Test, Variable};
use crate::spatial;
use crate::syntax::{Arithmetic, Comparison};

/// Degrees of turning from which a path is a turn, and from which a U-turn.
const TURN: f64 = 30.0;
const U_TURN: f64 = 150.0;

pub struct Scope<'s, 'a> {
    pub context: &'s Context<'a>,
    geometries: &'s Geometries<'a>,
    moment: Moment,
    /// Each variable's column in the rows.
    columns: Vec<usize>,
}

impl<'s, 'a> Scope<'s, 'a> {
    pub fn new(context: &'s Context<'a>, geometries: &'s Geometries<'a>, moment: Moment) -> Self {
        Self { context, geometries, moment, columns: Vec::new() }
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
            _ => self.geometries.of(value.name()?, self.context).map(|found| &found.whole),
        }
    }

    /// Whether `test` holds for some geometry of `a` and some of `b`.
    fn any_geometries(&self, a: &Value, b: &Value, test: impl Fn(&Value, &Value) -> bool) -> bool {
        let parts = |value| match value {
            &Value::Point(_) | &Value::Shape(_) => std::slice::from_ref(value),
            _ => value
                .name()
                .and_then(|name| self.geometries.of(name, self.context))
                .map_or(&[][..], |found| &found.parts),
        };
        parts(a).iter().any(|a| parts(b).iter().any(|b| test(a, b)))
    }

    /// An operand without a value fails the test, negated or not.
    #[inline]
    pub fn accepts<V: Borrow<Value>>(&self, condition: &Condition, row: &[V]) -> bool {
        match &condition.kind {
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

    fn test<V: Borrow<Value>>(&self, test: Test, operands: &[Expr], row: &[V]) -> Option<bool> {
        let (a, b) = (self.value(&operands[0], row)?, self.value(&operands[1], row)?);
        Some(match test {
            Test::Compare(Comparison::Equal) => a == b,
            Test::Compare(Comparison::NotEqual) => a != b,
            Test::Compare(comparison) => {
                a.compare(&b, self.context.names).is_some_and(|order| match comparison {
                    Comparison::Less => order.is_lt(),
                    Comparison::LessOrEqual => order.is_le(),
                    Comparison::Greater => order.is_gt(),
                    _ => order.is_ge(),
                })
            }
            Test::Relate(topology, allen) => match a.interval().zip(b.interval()) {
                Some((a, b)) => allen == Some(Allen::between(a, b)),
                None => {
                    topology.is_some_and(|topology| self.any_geometries(&a, &b, |a, b| topology.holds(a, b)))
                }
            },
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
            Expr::Term(Term::Variable(variable)) => {
                Some(Cow::Borrowed(row[self.columns[variable.0]].borrow()))
            }
            Expr::Term(Term::Constant(value)) => Some(Cow::Borrowed(value)),
            Expr::Term(Term::Ignored) => None,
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

    fn call<V: Borrow<Value>>(&self, function: Function, arguments: &[Expr], row: &[V]) -> Option<Value> {
        let crs = self.context.crs();
        let argument = |index: usize| self.value(&arguments[index], row);
        let number = |index| argument(index)?.number();
        let interval = || argument(0)?.interval();
        let geometry = |index| self.geometry(&*argument(index)?).cloned();
        match function {
            Function::Abs => Value::finite(number(0)?.abs()),
            Function::Floor => Value::finite(number(0)?.floor()),
            Function::Ceil => Value::finite(number(0)?.ceil()),
            Function::Round => Value::finite(number(0)?.round()),
            Function::Sqrt => Value::finite(number(0)?.sqrt()),
            Function::Distance => Value::finite(spatial::distance(crs, &geometry(0)?, &geometry(1)?)),
            Function::Length => Value::finite(spatial::length(crs, &geometry(0)?)?),
            Function::Area => Value::finite(spatial::area(crs, &geometry(0)?)?),
            Function::Buffer => spatial::buffer(crs, &geometry(0)?, number(1)?),
            Function::Start => Some(Value::Instant(interval()?.start)),
            Function::End => Some(Value::Instant(interval()?.end)),
            Function::Duration => {
                interval().map(|interval| Value::Number((interval.end - interval.start).seconds()))
            }
            Function::Now => Some(Value::Instant(self.moment.now)),
            Function::Bucket => {
                let period = Duration::from_seconds(number(1)?).filter(|period| *period > Duration::ZERO)?;
                Some(Value::Instant(argument(0)?.instant()?.floor(period)))
            }
            Function::Manoeuvre([straight, left, right, u_turn]) => {
                Some(Value::Name(match spatial::turn_angle(crs, geometry(0)?.vertices())? {
                    angle if angle.abs() < TURN => straight,
                    angle if angle.abs() >= U_TURN => u_turn,
                    angle if angle > 0.0 => left,
                    _ => right,
                }))
            }
        }
    }
}
