//! The value of an expression, if it has one.

use super::body::Binding;
use super::{Moment, Oracle, figure};
use crate::model::{Expression, Name, Time, Value, seconds};

impl Oracle<'_> {
    pub fn evaluate(&self, expression: &Expression, binding: &Binding, moment: Moment) -> Option<Value> {
        let value = |expression: &Expression| self.evaluate(expression, binding, moment);
        match expression {
            Expression::Term(term) => binding.value(term),
            Expression::Quantity(number, unit) => Some(Value::number(in_base_unit(*number, unit))),
            // An instant that is moved stays a whole microsecond.
            Expression::Operation(left, operator @ ("+" | "-"), right)
                if matches!(
                    (&**left, &**right),
                    (Expression::Call("now", _), Expression::Quantity(_, "s"))
                ) =>
            {
                calculate(operator, &[value(left)?, value(right)?])?.as_instant().map(Value::instant)
            }
            Expression::Operation(left, operator, right) => {
                calculate(operator, &[value(left)?, value(right)?])
            }
            Expression::Call(function, arguments) => {
                let arguments: Vec<Value> = arguments.iter().map(value).collect::<Option<_>>()?;
                self.call(function, &arguments, moment)
            }
        }
    }

    fn call(&self, function: Name, arguments: &[Value], moment: Moment) -> Option<Value> {
        let of_ends = |time: fn(Time, Time) -> Time| {
            arguments[0].as_interval().map(|(start, end)| Value::instant(time(start, end)))
        };
        match (function, arguments) {
            ("now", []) => Some(Value::number(seconds(moment.now))),
            ("start", _) => of_ends(|start, _| start),
            ("end", _) => of_ends(|_, end| end),
            ("duration", _) => of_ends(|start, end| end - start),
            ("bucket", [time, period]) => {
                let (time, period) = (time.as_instant()?, period.as_instant()?);
                Some(Value::instant(time - time.rem_euclid(period)))
            }
            ("length", [Value::Shape(shape)]) => Some(Value::number(figure::length(shape))),
            ("area", [Value::Shape(shape)]) => Some(Value::number(figure::area(shape))),
            ("distance", [a, b]) => self.distance(a, b, moment).map(Value::number),
            ("position", [user]) => self.position(user, moment).map(Value::point),
            ("forward", [a, user]) => Some(Value::number(self.seen_from(a, user, moment)?.ahead)),
            ("sideways", [a, user]) => Some(Value::number(self.seen_from(a, user, moment)?.left)),
            _ => calculate(function, arguments),
        }
    }
}

fn calculate(function: Name, arguments: &[Value]) -> Option<Value> {
    let numbers: Vec<f64> = arguments.iter().map(Value::as_number).collect::<Option<_>>()?;
    Value::finite(match (function, &numbers[..]) {
        ("+", [a, b]) => a + b,
        ("-", [a, b]) => a - b,
        ("*", [a, b]) => a * b,
        ("/", [a, b]) => a / b,
        ("least", [a, b]) => a.min(*b),
        ("greatest", [a, b]) => a.max(*b),
        ("abs", [a]) => a.abs(),
        ("floor", [a]) => a.floor(),
        ("ceil", [a]) => a.ceil(),
        ("round", [a]) => a.round(),
        ("sqrt", [a]) => a.sqrt(),
        _ => unreachable!("{function} of {numbers:?} is not generated"),
    })
}

fn in_base_unit(number: f64, unit: Name) -> f64 {
    match unit {
        "s" | "m" | "km/h" | "deg" => number,
        "ms" => number / 1000.0,
        "min" => number * 60.0,
        "h" => number * 3600.0,
        "km" => number * 1000.0,
        "m/s" => number * 3600.0 / 1000.0,
        _ => unreachable!("{unit} is not generated"),
    }
}
