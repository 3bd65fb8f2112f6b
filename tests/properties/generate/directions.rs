//! Road users around each other, and the quarters that they see each other in.

use super::body::{Body, Kind};
use super::programs::showing_variables;
use super::space::{self, PLACES, placed};
use super::{Dice, QUERIES_PER_SCENE};
use crate::model::{
    Case, Expression, Fact, INDIVIDUALS, Literal, Name, Position, Query, SECOND, Scene, Shape, Term, Time,
    Value, When,
};

const QUARTERS: [Name; 4] = ["frontOf", "behind", "leftOf", "rightOf"];

/// Any headings and speeds. Some road users report neither.
pub fn directions(dice: &mut Dice) -> Case {
    case(dice, |dice, user| {
        let (has_heading, has_speed) = (dice.percent(65), dice.percent(75));
        let (mut at, mut heading) = (space::position(dice) * 5.0, f64::from(dice.roll(0..=359)) + 0.37);
        at = at + Position::towards(heading);
        let mut time = Time::from(dice.roll(-3..=1)) * SECOND;
        let samples = dice.several(4..=8, |dice| {
            heading = (heading + f64::from(dice.roll(-40..=40))).rem_euclid(360.0);
            at = at + Position::towards(heading) * f64::from(dice.roll(3..=8));
            time += dice.pick(&[1, 2, 2]) * SECOND / 2;
            let reports = [
                Some(("pos", Value::point(at))),
                has_heading.then(|| ("heading", Value::number(heading))),
                has_speed.then(|| ("speed", Value::number(dice.roll(0..=50)))),
            ];
            reports.map(|report| {
                report.map(|(property, value)| Fact::about(user, property, value, When::At(time)))
            })
        });
        samples.into_iter().flatten().flatten().collect()
    })
}

/// Road users that stand on the grid and face along it, so that many places lie on their diagonals.
pub fn diagonals(dice: &mut Dice) -> Case {
    case(dice, |dice, user| {
        let samples = [0, 3 * SECOND].map(|time| {
            let reports = [
                ("pos", Value::point(space::position(dice))),
                ("heading", Value::number(45 * dice.roll(0..=7))),
            ];
            reports.map(|(property, value)| Fact::about(user, property, value, When::At(time)))
        });
        samples.concat()
    })
}

/// Class `A` has the road users, and `B` the places.
fn case(dice: &mut Dice, track: fn(&mut Dice, Name) -> Vec<Fact>) -> Case {
    let mut facts = Vec::new();
    for (user, place) in INDIVIDUALS.into_iter().zip(PLACES) {
        facts.extend([Fact::member(user, "A"), Fact::member(place, "B")]);
        facts.push(placed(place, Shape::Point(space::position(dice))));
        facts.extend(track(dice, user));
    }
    let query = |_| {
        let (body, at) = (body(dice), Some(Time::from(dice.roll(0..=24)) * SECOND / 4));
        Query { at, as_known: dice.percent(30), ..Query::new(vec![showing_variables(dice, body)]) }
    };
    Case { queries: (0..QUERIES_PER_SCENE).map(query).collect(), scene: Scene::new(Vec::new(), facts) }
}

fn body(dice: &mut Dice) -> Body {
    let mut body = Body::default();
    let [other, user] = [dice.pick(&["A", "A", "B"]), "A"].map(|class| {
        let member = Term::Variable(body.fresh(Kind::Individual));
        body.literals.push(Literal::Atom(class, vec![member.clone()], None));
        member
    });
    let other = dice.maybe(15, |dice| Term::Constant(Value::point(space::position(dice)))).unwrap_or(other);
    let quarter = Literal::Direction(dice.pick(&QUARTERS), other.clone(), user.clone());
    let literal = match dice.roll(1..=10) {
        1 => Literal::Not(quarter.into()),
        2 => Literal::Let(body.fresh(Kind::Shape), Expression::Call("position", vec![user.into()])),
        3..=4 => {
            let offset =
                Expression::Call(dice.pick(&["forward", "sideways"]), vec![other.into(), user.into()]);
            Literal::Let(body.fresh(Kind::Estimate), offset)
        }
        _ => quarter,
    };
    body.literals.push(literal);
    body
}
