//! Timed rules over tracks that cross the seams between slices.

use itertools::Itertools;

use super::body::{Body, Kind, Predicate};
use super::programs::columns;
use super::space::{PLACES, RELATIONS, placed, track, upright_shape};
use super::stretch::stretch_rules;
use super::timed::{goal, timed_goal, timing};
use super::{Dice, QUERIES_PER_SCENE, streams};
use crate::model::{
    Case, Expression, Fact, INDIVIDUALS, Literal, Name, Query, Range, Rule, SECOND, Scene, Summary, Term,
    Time, Value, When, Window,
};

const SLICE: Time = 600 * SECOND;

/// Open `passes`.
pub fn open_visits(dice: &mut Dice) -> Case {
    case(dice, |dice| {
        let mut body = Body::default();
        let user = Term::Variable(body.fresh(Kind::Individual));
        let place = match dice.roll(1..=4) {
            1 => Term::Constant(Value::Name(dice.pick(&PLACES[..3]))),
            2 => Term::Constant(Value::Shape(upright_shape(dice))),
            form => {
                let terms = [Kind::Individual, Kind::Shape].map(|kind| Term::Variable(body.fresh(kind)));
                body.literals.push(Literal::Atom("hasGeo", terms.to_vec(), None));
                terms[form as usize - 3].clone()
            }
        };
        let visit = body.fresh(Kind::Interval);
        body.literals.push(Literal::Atom("passes", vec![user, place.clone()], Some(open(visit))));
        let range = dice.pick(&[Range::In(visit), Range::Past(5 * SECOND), Range::Future(5 * SECOND)]);
        match dice.roll(1..=6) {
            1 => {
                let (other, time) =
                    (Term::Variable(body.fresh(Kind::Individual)), body.fresh(Kind::Interval));
                let window = Window { time: Some(time), ..Window::over(range) };
                body.literals.push(Literal::Atom("passes", vec![other, place], Some(window)));
            }
            2 => {
                let terms = body.terms(dice, &[Kind::Individual, Kind::Number]);
                let window = Window { summary: Summary::Aggregate("count"), ..Window::over(range) };
                body.literals.push(Literal::Atom("pos", terms, Some(window)));
            }
            3 => body.add_lookup(dice, &Predicate::named("pos")),
            _ => {}
        }
        body
    })
}

/// Spatial conditions between two road users.
pub fn encounters(dice: &mut Dice) -> Case {
    case(dice, |dice| {
        let mut body = Body::default();
        let [a, b] = [(); 2].map(|()| body.fresh(Kind::Individual));
        let (own, time) = (body.fresh(Kind::Shape), body.fresh(Kind::ItemTime));
        let pos = |user, shape, window| {
            Literal::Atom("pos", vec![Term::Variable(user), Term::Variable(shape)], Some(window))
        };
        let driver = Window { every: dice.maybe(20, |_| 4 * SECOND), ..open(time) };
        body.literals.push(pos(a, own, driver.clone()));
        let recent =
            |function, length| Window { summary: Summary::Aggregate(function), ..Window::over(length) };
        let window = match dice.roll(1..=7) {
            1..=2 => Some(driver),
            3 => Some(Window { hold: Some(streams::length(dice)), ..Window::over(Range::Past(0)) }),
            4 => Some(recent("last", Range::Past(2 * SECOND))),
            5 => Some(recent("line", dice.pick(&[Range::Past, Range::Future])(4 * SECOND))),
            6 => Some(Window::over(Range::At(time))),
            _ => None,
        };
        // A position between samples has rounding errors, so it is neither shown nor tested at a round distance.
        let is_exact = window.is_some();
        let other = if is_exact { body.fresh(Kind::Shape) } else { "place" };
        body.literals.extend(match window {
            Some(window) => vec![pos(b, other, window)],
            None => vec![
                Literal::Atom("A", vec![Term::Variable(b)], None),
                Literal::Let(other, Expression::call("position", &[b])),
            ],
        });
        let [own, other] = [own, other].map(Term::Variable);
        let condition = match is_exact && dice.percent(40) {
            true => Literal::Topology(dice.pick(&RELATIONS), own, other),
            false => {
                Literal::Near(own, other, dice.pick(&[1.0, 2.0, 4.0]) + if is_exact { 0.0 } else { 0.0137 })
            }
        };
        body.literals.push(if dice.percent(10) { Literal::Not(condition.into()) } else { condition });
        body.literals.push(Literal::Compare(Term::Variable(a).into(), "!=", Term::Variable(b).into()));
        body
    })
}

fn open(time: Name) -> Window {
    Window { time: Some(time), ..Window::over(Range::Open) }
}

fn case(dice: &mut Dice, body: fn(&mut Dice) -> Body) -> Case {
    let mut facts = PLACES[..3].iter().map(|place| placed(place, upright_shape(dice))).collect_vec();
    let parked = dice.index(6);
    for (number, user) in INDIVIDUALS[..3].iter().enumerate() {
        facts.push(Fact::member(user, "A"));
        // The language does not say how far a road user must move for its track to give it a heading.
        facts.push(Fact::about(user, "heading", Value::number(dice.pick(&[0, 90, 225])), When::Static));
        facts.extend(long_track(dice, user, number == parked));
    }
    let query = |_| {
        let mut body = body(dice);
        dice.shuffle(&mut body.literals);
        let at = dice.maybe(40, |dice| streams::time(dice) + Time::from(dice.roll(1..=3)) * SLICE);
        Query { at, as_known: dice.percent(30), ..Query::new(rules(dice, body)) }
    };
    Case { scene: Scene::new(Vec::new(), facts), queries: (0..QUERIES_PER_SCENE).map(query).collect() }
}

/// The body's own rule, or that and one which reads it.
fn rules(dice: &mut Dice, body: Body) -> Vec<Rule> {
    let time = Some(timing(dice, &body));
    if dice.percent(65) {
        return vec![Rule { time, ..goal(dice, body) }];
    }
    let head = columns(&body.of_kinds(&[Kind::Individual]));
    let lower = Predicate { name: "one", kinds: vec![Kind::Individual; head.len()], is_rule: false };
    let mut upper = [timed_goal(dice, &[lower])];
    stretch_rules(&mut upper);
    [Rule { name: "one", time, head, body: body.literals }].into_iter().chain(upper).collect()
}

/// A piece at each of four seams. One that `parks` stands from the end of its second piece until its third.
fn long_track(dice: &mut Dice, user: Name, parks: bool) -> Vec<Fact> {
    let mut facts: Vec<Fact> = Vec::new();
    for seam in (0..4).map(|number| number * SLICE) {
        if parks && seam == 2 * SLICE {
            let last = facts[facts.len() - 1].clone();
            let since = last.when.start().expect("a sample has a time") + 5 * SECOND;
            let samples = (since..seam + 10 * SECOND).step_by(5 * SECOND as usize);
            facts.extend(samples.map(|time| Fact { when: When::At(time), ..last.clone() }));
            continue;
        }
        let moved = |fact: Fact| Fact {
            when: When::At(seam + fact.when.start().expect("a sample has a time")),
            ..fact
        };
        facts.extend(track(dice, user).into_iter().map(moved));
    }
    facts
}
