//! Comparisons and assignments with arithmetic, over numbers, times and values that are neither.

use super::body::{Body, Kind, OPERATORS, Predicate};
use super::programs::{showing_variables, timed_case};
use super::{Dice, streams};
use crate::model::{Case, Expression, Literal, Name, SECOND, Summary, Term, Value};

const TIMES: [Kind; 2] = [Kind::ItemTime, Kind::Interval];
/// Each converts to a number that a float holds exactly.
const QUANTITIES: [(f64, Name); 9] = [
    (500.0, "ms"),
    (2.0, "s"),
    (0.25, "min"),
    (0.125, "h"),
    (3.0, "m"),
    (0.125, "km"),
    (7.0, "km/h"),
    (2.5, "m/s"),
    (45.0, "deg"),
];

pub fn arithmetic(dice: &mut Dice) -> Case {
    let mut case = timed_case(dice, |dice| {
        let mut body = Body::default();
        let timed = dice.pick(&[0, 80]);
        for _ in 0..dice.pick(&[1, 1, 2]) {
            let summary = dice.pick(&["last", "sum", "count"].map(Summary::Aggregate));
            let summary = if dice.percent(60) { Summary::Items } else { summary };
            let measure = Predicate::measure(dice);
            body.add_summarised(dice, &measure, summary, timed);
        }
        for _ in 0..dice.roll(1..=2) {
            let (left, right) = (expression(dice, &body, 2), expression(dice, &body, 3));
            let literal = match dice.percent(55) {
                true => Literal::Let(body.fresh(Kind::Number), right),
                false => Literal::Compare(left, dice.pick(&OPERATORS), right),
            };
            body.literals.push(literal);
        }
        vec![showing_variables(dice, body)]
    });
    // Halves of seconds are exact as floats, so both sides get the same digits and `=` can be asked.
    case.round_times(SECOND / 2);
    case
}

fn expression(dice: &mut Dice, body: &Body, depth: u32) -> Expression {
    let inner = |dice: &mut Dice| expression(dice, body, depth - 1);
    match dice.roll(1..=10) {
        _ if depth == 0 => operand(dice, body),
        // A shifted instant is rounded to a microsecond, so next to times all numbers stay short.
        1..=7 if has_times(body) => match dice.pick(&["+", "+", "-", "-", "*", "/"]) {
            operator @ ("+" | "-") => Expression::Operation(inner(dice).into(), operator, inner(dice).into()),
            operator => {
                let factor = Expression::from(Term::Constant(Value::number(dice.pick(&[2, -2]))));
                Expression::Operation(inner(dice).into(), operator, factor.into())
            }
        },
        1..=5 => {
            Expression::Operation(inner(dice).into(), dice.pick(&["+", "-", "*", "/"]), inner(dice).into())
        }
        6..=7 => Expression::Call(
            dice.pick(&["abs", "floor", "floor", "ceil", "round", "sqrt"]),
            vec![inner(dice)],
        ),
        8 => Expression::Call(dice.pick(&["least", "greatest"]), vec![inner(dice), inner(dice)]),
        _ => operand(dice, body),
    }
}

fn has_times(body: &Body) -> bool {
    !body.of_kinds(&TIMES).is_empty()
}

fn operand(dice: &mut Dice, body: &Body) -> Expression {
    let variable = |dice: &mut Dice, kinds: &[Kind]| dice.pick_if_any(&body.of_kinds(kinds));
    let plain = |name| Expression::from(Term::Variable(name));
    let chosen = match dice.roll(1..=40) {
        1..=15 => variable(dice, &[Kind::Number]).map(plain),
        16..=23 => variable(dice, &[Kind::ItemTime]).map(plain),
        24 => variable(dice, &[Kind::Individual, Kind::Interval]).map(plain),
        25..=27 => variable(dice, &TIMES)
            .map(|time| Expression::call(dice.pick(&["start", "end", "duration"]), &[time])),
        28..=29 => variable(dice, &[Kind::ItemTime]).map(|time| {
            let period = Term::Constant(Value::instant(streams::period(dice)));
            Expression::Call("bucket", vec![plain(time), period.into()])
        }),
        30..=31 if has_times(body) => Some(Expression::call("now", &[])),
        32..=34 => Some(dice.pick(&QUANTITIES.map(|(number, unit)| Expression::Quantity(number, unit)))),
        _ => None,
    };
    // The ways of rounding part only at fractions, and most at negative ones.
    let fraction = dice.maybe(35, |dice| Value::number(dice.pick(&[-2.5, -0.5, 1.5])));
    chosen.unwrap_or_else(|| Term::Constant(fraction.unwrap_or_else(|| streams::number(dice))).into())
}
