//! Makes minutes of a case's seconds, so that its recording goes through in several slices.

use crate::model::{
    Case, Expression, Extent, FOREVER, Literal, Name, Range, Rule, SECOND, Summary, Time, Timing, Window,
};

/// Facts crowd around multiples of 10 s, and this puts those on the seams between slices.
pub const STRETCH: Time = 60;

pub fn stretch_case(case: &mut Case) {
    // A time that is a microsecond from a round one stays so.
    case.map_times(|time| time + (time + 1).div_euclid(SECOND / 2) * (SECOND / 2) * (STRETCH - 1));
    case.queries.iter_mut().for_each(|query| stretch_rules(&mut query.rules));
}

pub fn stretch_rules(rules: &mut [Rule]) {
    let untimed: Vec<Name> = rules.iter().filter(|rule| rule.time.is_none()).map(|rule| rule.name).collect();
    for rule in rules {
        match &mut rule.time {
            Some(Timing { extent: Extent::Period(length), .. }) => *length *= STRETCH,
            Some(Timing { extent: Extent::From(start), .. }) => stretch_expression(start),
            _ => {}
        }
        for literal in &mut rule.body {
            let is_on_rule = literal.predicate().is_some_and(|name| untimed.contains(&name));
            literal.window_mut().into_iter().for_each(|window| stretch_window(window, is_on_rule));
            if let Literal::Let(_, value) | Literal::Compare(_, _, value) = literal {
                stretch_expression(value);
            }
        }
    }
}

fn stretch_window(window: &mut Window, is_on_rule: bool) {
    let has_pulses = match window.summary {
        Summary::Spans => is_on_rule || window.hold.or(window.gap).is_none(),
        Summary::Always => true,
        _ => is_on_rule && !matches!(window.range, Range::At(_)),
    };
    window.every = window.every.or(has_pulses.then_some(SECOND));
    let mut lengths = match &mut window.range {
        Range::Past(length) | Range::Future(length) => vec![length],
        Range::Between(far, near) => vec![far, near],
        _ => Vec::new(),
    };
    lengths.extend([&mut window.hold, &mut window.every, &mut window.gap].into_iter().flatten());
    if let Summary::Predict(prediction) = &mut window.summary {
        lengths.extend(&mut prediction.fit);
    }
    lengths.into_iter().filter(|length| **length != FOREVER).for_each(|length| *length *= STRETCH);
}

fn stretch_expression(expression: &mut Expression) {
    match expression {
        Expression::Quantity(number, "s") => *number *= STRETCH as f64,
        Expression::Operation(left, _, right) => {
            [left, right].into_iter().for_each(|side| stretch_expression(side))
        }
        _ => {}
    }
}
