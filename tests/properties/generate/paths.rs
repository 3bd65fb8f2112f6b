//! What aggregates make of tracks: hulls, trees, turns and predicted paths.

use super::body::{Body, Kind};
use super::programs::showing_variables;
use super::space::{self, PLACES, RELATIONS, placed};
use super::{Dice, QUERIES_PER_SCENE, streams};
use crate::model::{
    Case, Expression, Fact, INDIVIDUALS, Literal, Name, Position, Prediction, Query, Range, SECOND, Scene,
    Summary, Term, Time, Value, When, Window,
};

/// The language fixes neither a hull's first corner nor which of equal trees comes, so both are only
/// measured and related. The grid gives them positions in a row and equal edges.
pub fn outlines(dice: &mut Dice) -> Case {
    let facts = PLACES[..4].iter().map(|place| placed(place, space::shape(dice))).collect();
    space::case(dice, facts, |dice| {
        let mut body = Body::default();
        let function = dice.pick(&["area", "hull", "tree", "tree"]);
        let window = Window { summary: Summary::Aggregate(function), ..streams::window(dice) };
        let (user, outline) = (Term::Variable(body.fresh(Kind::Individual)), Term::Variable("outline"));
        body.literals.push(Literal::Atom("pos", vec![user.clone(), outline.clone()], Some(window.clone())));
        for measure in ["length", "area"] {
            let result = body.fresh(Kind::Estimate);
            body.literals.push(Literal::Let(result, Expression::call(measure, &["outline"])));
        }
        let other = body.fresh(Kind::Shape);
        if function == "tree" {
            let items = Window { summary: Summary::Items, ..window };
            body.literals.push(Literal::Atom("pos", vec![user, Term::Variable(other)], Some(items)));
            body.literals.push(Literal::Topology("intersects", outline, Term::Variable(other)));
        } else {
            body.literals.push(Literal::Atom("hasGeo", vec![Term::Blank, Term::Variable(other)], None));
            let result = body.fresh(Kind::Estimate);
            body.literals.push(Literal::Let(result, Expression::call("distance", &["outline", other])));
            let relation =
                |dice: &mut Dice| Literal::Topology(dice.pick(&RELATIONS), outline, Term::Variable(other));
            body.literals.extend(dice.maybe(50, relation));
        }
        body
    })
}

pub fn turns(dice: &mut Dice) -> Case {
    let facts = INDIVIDUALS.iter().flat_map(|user| winding_track(dice, user)).collect();
    let query = |_| {
        let body = match dice.roll(1..=3) {
            1 => angle(dice),
            2 => manoeuvre(dice),
            _ => trajectory(dice),
        };
        let at = Some(Time::from(dice.roll(-8..=24)) * SECOND / 2);
        Query { at, as_known: dice.percent(30), ..Query::new(vec![showing_variables(dice, body)]) }
    };
    Case { queries: (0..QUERIES_PER_SCENE).map(query).collect(), scene: Scene::new(Vec::new(), facts) }
}

fn angle(dice: &mut Dice) -> Body {
    let summary = Summary::Aggregate(dice.pick(&["angle", "line_angle"]));
    reading_positions(Window { summary, ..streams::window(dice) }, Kind::Estimate).0
}

fn manoeuvre(dice: &mut Dice) -> Body {
    let window = Window { summary: Summary::Aggregate("line"), ..streams::window(dice) };
    let (mut body, path) = reading_positions(window, Kind::Shape);
    let named = dice.maybe(40, |dice| Value::Name(dice.pick(&["Straight", "Left", "Right", "UTurn"])));
    let literal = match named.map(Term::Constant) {
        Some(name) if dice.percent(30) => Literal::Not(Literal::Match(path, name).into()),
        Some(name) => Literal::Match(path, name),
        None if dice.percent(10) => Literal::Not(Literal::Match(path, Term::Blank).into()),
        None => Literal::Match(path, Term::Variable(body.fresh(Kind::Individual))),
    };
    body.literals.push(literal);
    body
}

fn trajectory(dice: &mut Dice) -> Body {
    let prediction = Prediction { model: "traject", fit: dice.maybe(50, streams::length), then: None };
    let window = Window {
        summary: Summary::Predict(prediction),
        ..Window::over(Range::Future(streams::length(dice)))
    };
    reading_positions(window, Kind::Shape).0
}

/// It also gives the variable of the result.
pub fn reading_positions(window: Window, result: Kind) -> (Body, Name) {
    let mut body = Body::default();
    let variables = [Kind::Individual, result].map(|kind| body.fresh(kind));
    body.literals.push(Literal::Atom("pos", variables.map(Term::Variable).into(), Some(window)));
    (body, variables[1])
}

/// With stops, and wobbles about as large as what `angle` smooths away. It is off any grid, because the
/// language does not say which of two equally far points is kept, nor which way a reversal turns.
fn winding_track(dice: &mut Dice, user: Name) -> Vec<Fact> {
    let (mut at, mut heading) = (space::position(dice), f64::from(dice.roll(0..=359)));
    let (bend, mut time) = (dice.pick(&[-25, -10, 0, 0, 10, 25]), Time::from(dice.roll(-14..=-4)) * SECOND);
    dice.several(8..=22, |dice| {
        heading += f64::from(bend) + f64::from(dice.roll(-3000..=3000)) / 100.0;
        if dice.percent(85) {
            at = at + Position::towards(heading) * (f64::from(dice.roll(300..=5000)) / 1000.0);
        }
        time += dice.pick(&[1, 1, 2, 2, 2, 5]) * SECOND / 2;
        Fact::about(user, "pos", Value::point(at), When::At(time))
    })
}
