//! Timed facts, and the windows that read them.

use super::Dice;
use super::ontology::{existential_axiom, hierarchy_axiom};
use crate::model::{
    Axiom, CLASSES, FOREVER, Fact, INDIVIDUALS, MEASURES, Position, ROLES, Range, Role, SECOND, Scene, Time,
    Value, When, Window,
};

pub fn scene(dice: &mut Dice) -> Scene {
    let mut axioms = dice.several(0..=5, hierarchy_axiom);
    axioms.extend(dice.maybe(50, |_| Axiom::SubProperty(Role::named("gpsSpeed"), Role::named("speed"))));
    axioms.extend(dice.maybe(25, existential_axiom));
    Scene::new(axioms, dice.several(10..=26, reports).concat())
}

/// Often at or next to a multiple of 10 s, where the stores cut time into blocks.
pub fn time(dice: &mut Dice) -> Time {
    match dice.roll(1..=10) {
        1..=3 => {
            Time::from(dice.roll(-1..=2)) * 10 * SECOND
                + dice.pick(&[-SECOND / 2, -1, 0, 0, 0, 1, SECOND / 2])
        }
        _ => Time::from(dice.roll(-12..=22)) * SECOND,
    }
}

/// Often close to when a fact starts, ends or is issued, since chance seldom finds the forecasts.
pub fn now(dice: &mut Dice, scene: &Scene) -> Time {
    let landmark = match dice.pick(&scene.facts).when {
        When::At(at) | When::During(_, at) if dice.percent(30) => at,
        When::Forecast { at, issued } => dice.pick(&[issued, issued, at]),
        _ => return time(dice),
    };
    landmark + dice.pick(&[-SECOND, -1, 0, 0, SECOND])
}

pub fn length(dice: &mut Dice) -> Time {
    dice.pick(&[1, 2, 4, 6, 10, 10, 16, 20, 20, 30, 50]) * SECOND / 2
}

pub fn period(dice: &mut Dice) -> Time {
    dice.pick(&[1, 2, 3, 4, 4, 6, 10, 20]) * SECOND / 2
}

pub fn individual(dice: &mut Dice) -> Value {
    Value::Name(dice.pick(&INDIVIDUALS[..3]))
}

pub fn number(dice: &mut Dice) -> Value {
    Value::number(dice.pick(&[-2.0, 0.0, 1.0, 1.0, 2.0, 2.5, 3.0, 7.0]))
}

pub fn range(dice: &mut Dice) -> Range {
    match dice.roll(1..=20) {
        1 => Range::Past(0),
        2..=8 => Range::Past(length(dice)),
        9..=14 => Range::Future(length(dice)),
        15..=17 => {
            let near = length(dice) / 2;
            Range::Between(near + length(dice), near)
        }
        _ => Range::All,
    }
}

pub fn window(dice: &mut Dice) -> Window {
    let hold = dice.maybe(45, |dice| if dice.percent(50) { FOREVER } else { length(dice) });
    Window { hold, every: dice.maybe(25, period), ..Window::over(range(dice)) }
}

/// A few facts of one subject and predicate, close in time.
fn reports(dice: &mut Dice) -> Vec<Fact> {
    let predicate = match dice.roll(1..=10) {
        1..=2 => dice.pick(&CLASSES),
        3..=5 => dice.pick(&ROLES),
        6..=9 => dice.pick(&MEASURES),
        _ => "pos",
    };
    let (subject, mut at) = (individual(dice), time(dice));
    let forecasts = dice.pick(&[0, 0, 0, 70]);
    let issued = at - length(dice);
    let mut facts = dice.several(1..=5, |dice| {
        let when = match dice.roll(1..=25) {
            _ if dice.percent(forecasts) => {
                When::Forecast { at, issued: issued + dice.pick(&[0, 0, 2 * SECOND]) }
            }
            1 => When::Static,
            2..=4 => When::During(at, at + dice.maybe(90, length).unwrap_or(0)),
            _ => When::At(at),
        };
        at += dice.pick(&[0, 1, 2, 2, 4, 6, 10, 20]) * SECOND / 2;
        let value = match predicate {
            "pos" => Some(Value::point(Position::new(dice.roll(0..=2), dice.roll(0..=1)))),
            _ if CLASSES.contains(&predicate) => None,
            _ if ROLES.contains(&predicate) => Some(individual(dice)),
            _ if dice.percent(4) => Some(Value::Name(dice.pick(&["Fault", "Off"]))),
            _ => Some(number(dice)),
        };
        Fact { predicate, arguments: [subject.clone()].into_iter().chain(value).collect(), when }
    });
    // What then happened, at the very instant that was forecast.
    let forecast = dice.pick(&facts);
    if let When::Forecast { at, .. } = forecast.when
        && dice.percent(40)
    {
        facts.push(Fact { when: When::At(at), ..dice.pick(&facts) });
    }
    facts
}
