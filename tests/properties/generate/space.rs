//! Shapes and tracks on a small integer grid, where they often share corners and edges.

use itertools::Itertools;

use super::body::{Body, Kind};
use super::programs::showing_variables;
use super::{Dice, QUERIES_PER_SCENE, streams};
use crate::model::{
    CLASSES, Case, Fact, INDIVIDUALS, Literal, Name, Position, Query, Range, SECOND, Scene, Shape, Summary,
    Term, Time, Value, When, Window, rectangle,
};

pub const PLACES: [Name; 12] = ["P1", "P2", "P3", "P4", "P5", "P6", "P7", "P8", "P9", "P10", "P11", "P12"];
pub const RELATIONS: [Name; 14] = [
    "intersects",
    "intersects",
    "inside",
    "inside",
    "touches",
    "touches",
    "disjoint",
    "disjoint",
    "contains",
    "crosses",
    "overlaps",
    "equals",
    "covers",
    "coveredBy",
];

pub fn spatial_joins(dice: &mut Dice) -> Case {
    let mut facts = Vec::new();
    for place in PLACES {
        // Some places have no geometry, some have two, and some get theirs late.
        let count = dice.pick(&[0, 1, 1, 1, 1, 1, 2]);
        facts.extend((0..count).map(|_| {
            let when = dice.maybe(10, |dice| When::At(streams::time(dice))).unwrap_or(When::Static);
            Fact { when, ..placed(place, shape(dice)) }
        }));
        facts.push(Fact::member(place, dice.pick(&CLASSES[..2])));
    }
    case(dice, facts, |dice| {
        let mut body = Body::default();
        let mut operands = vec![operand(dice, &mut body)];
        for _ in 0..dice.pick(&[1, 1, 1, 2]) {
            let mut pair = [dice.pick(&operands), operand(dice, &mut body)];
            operands.push(pair[1].clone());
            dice.shuffle(&mut pair);
            let [a, b] = pair;
            let literal = match dice.percent(25) {
                true => Literal::Near(a, b, dice.pick(&[0.0, 0.75, 1.0, 1.5, 2.0, 3.25])),
                false => Literal::Topology(dice.pick(&RELATIONS), a, b),
            };
            body.literals.push(if dice.percent(12) { Literal::Not(literal.into()) } else { literal });
        }
        body
    })
}

pub fn visits(dice: &mut Dice) -> Case {
    let facts = PLACES[..4].iter().map(|place| placed(place, upright_shape(dice))).collect();
    case(dice, facts, |dice| {
        let mut body = Body::default();
        let place = match dice.roll(1..=4) {
            1 => Term::Constant(Value::Name(dice.pick(&PLACES[..4]))),
            2 => Term::Constant(Value::Shape(upright_shape(dice))),
            form => {
                let terms = [Kind::Individual, Kind::Shape].map(|kind| Term::Variable(body.fresh(kind)));
                body.literals.push(Literal::Atom("hasGeo", terms.to_vec(), None));
                terms[form as usize - 3].clone()
            }
        };
        let vehicle = match dice.percent(20) {
            true => Term::Constant(streams::individual(dice)),
            false => Term::Variable(body.fresh(Kind::Individual)),
        };
        let range = if dice.percent(50) { Range::All } else { streams::range(dice) };
        let window = Window { time: Some(body.fresh(Kind::Interval)), ..Window::over(range) };
        body.literals.push(Literal::Atom("passes", vec![vehicle, place], Some(window)));
        body
    })
}

pub fn case(dice: &mut Dice, mut facts: Vec<Fact>, body: fn(&mut Dice) -> Body) -> Case {
    facts.extend(INDIVIDUALS[..3].iter().flat_map(|vehicle| track(dice, vehicle)));
    let query = |_| {
        let body = body(dice);
        let rules = vec![showing_variables(dice, body)];
        Query { at: dice.maybe(70, streams::time), as_known: dice.percent(30), ..Query::new(rules) }
    };
    Case { scene: Scene::new(Vec::new(), facts), queries: (0..QUERIES_PER_SCENE).map(query).collect() }
}

/// A geometry, or an individual that stands for one, with the atom that binds it.
fn operand(dice: &mut Dice, body: &mut Body) -> Term {
    let (predicate, window) = match dice.roll(1..=12) {
        1 => return Term::Constant(Value::Shape(shape(dice))),
        2 => return Term::Constant(Value::Name(dice.pick(&PLACES))),
        3..=6 => (dice.pick(&CLASSES[..2]), None),
        7..=10 => ("hasGeo", None),
        _ => {
            let summary =
                dice.pick(&[Summary::Items, Summary::Aggregate("last"), Summary::Aggregate("line")]);
            ("pos", Some(Window { summary, ..streams::window(dice) }))
        }
    };
    let mut terms = vec![Term::Variable(body.fresh(Kind::Individual))];
    if !CLASSES.contains(&predicate) {
        terms.push(Term::Variable(body.fresh(Kind::Shape)));
    }
    body.literals.push(Literal::Atom(predicate, terms.clone(), window));
    terms.pop().expect("an atom has an argument")
}

pub fn placed(place: Name, shape: Shape) -> Fact {
    Fact::about(place, "hasGeo", Value::Shape(shape), When::Static)
}

pub fn position(dice: &mut Dice) -> Position {
    Position::new(dice.roll(-2..=4), dice.roll(-2..=4))
}

pub fn shape(dice: &mut Dice) -> Shape {
    let path = dice.several(2..=3, position).into_iter().dedup().collect_vec();
    if path.len() > 1 && dice.percent(25) { Shape::Line(path) } else { upright_shape(dice) }
}

/// One that fills its bounding box.
pub fn upright_shape(dice: &mut Dice) -> Shape {
    let corner = position(dice);
    let at = |x: i32, y: i32| corner + Position::new(x, y);
    let (width, height) = (dice.roll(1..=4), dice.roll(1..=4));
    match dice.roll(1..=8) {
        1 => Shape::Point(corner),
        2 => Shape::Line(vec![corner, at(width, 0)]),
        3 => Shape::Line(vec![at(0, height), corner]),
        _ => Shape::region([rectangle(at(-1, -1), at(width - 1, height - 1))]),
    }
}

/// Along the axes, with stops and gaps. Each step divides its time, so crossings are whole microseconds.
pub fn track(dice: &mut Dice, vehicle: Name) -> Vec<Fact> {
    let (mut at, mut time) = (position(dice), Time::from(dice.roll(-14..=0)) * SECOND);
    dice.several(4..=12, |dice| {
        let along = if dice.percent(50) { &mut at.x } else { &mut at.y };
        *along += dice.pick(&[0.0, 1.0, 2.0, 4.0, 5.0]) * if *along > 1.0 { -1.0 } else { 1.0 };
        time += dice.pick(&[1, 2, 2, 4, 4, 6, 10, 11]) * SECOND / 2;
        Fact::about(vehicle, "pos", Value::point(at), When::At(time))
    })
}
