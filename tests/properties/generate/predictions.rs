//! Regressions over measures.

use super::Dice;
use super::body::{Body, Predicate};
use super::programs::{showing_variables, timed_case};
use crate::model::{Case, MEASURES, Prediction, SECOND, Summary, Value};

pub fn regressions(dice: &mut Dice) -> Case {
    let mut case = timed_case(dice, |dice| {
        let prediction = Prediction {
            model: dice.pick(&["linreg", "loglinreg", "loglinreg", "polyreg", "polyreg"]),
            fit: dice.maybe(75, |dice| dice.pick(&[3, 10, 20, 40]) * SECOND),
            then: dice.maybe(35, |dice| dice.pick(&["avg", "min", "max", "median", "sum", "first"])),
        };
        let (mut body, measure) = (Body::default(), Predicate::measure(dice));
        body.add_summarised(dice, &measure, Summary::Predict(prediction), 0);
        vec![showing_variables(dice, body)]
    });
    // A parabola through samples a microsecond apart is all rounding error.
    case.round_times(SECOND / 2);
    // Otherwise few bags would be without a number that has no logarithm.
    if dice.percent(60) {
        for fact in case.scene.facts.iter_mut().filter(|fact| MEASURES.contains(&fact.predicate)) {
            if let Some(number) = fact.arguments[1].as_number() {
                fact.arguments[1] = Value::number(number + 2.25);
            }
        }
    }
    case
}
