//! Queries of `onLane` and `route`.

use super::body::{Body, Kind};
use super::paths::reading_positions;
use super::programs::showing_variables;
use super::roads::{Roads, SAMPLE_PERIOD};
use super::{Dice, QUERIES_PER_SCENE, streams};
use crate::model::{
    Case, Expression, INDIVIDUALS, Literal, Prediction, Query, Range, SECOND, Summary, Term, Time, Value,
    Window,
};

/// In seconds and metres. An entry is interpolated between samples that lie off the middle.
pub const LANE_PRECISION: f64 = 0.06;
const SAMPLES: i32 = 44;

/// Tracks that wobble, and stray into a neighbour's polygon. Only with hindsight are their lanes certain.
pub fn matched_lanes(dice: &mut Dice) -> Case {
    let overlap = dice.pick(&[0.0, 4.0, 8.0]);
    let mut roads = Roads::new(dice, overlap);
    for (user, lane) in INDIVIDUALS.into_iter().zip([0, 0, 1, 2]) {
        let mut offsets = dice.several(SAMPLES..=SAMPLES, |dice| f64::from(dice.roll(-40..=40)) / 100.0);
        offsets[dice.roll(3..=8) as usize] = dice.pick(&[-2.0, 0.0, 2.0]);
        roads.drive(dice, user, lane, &offsets);
    }
    case(dice, roads, |dice| {
        let mut body = Body::default();
        if dice.percent(15) {
            // The manual does not say how long the lane of a track that has ended is still its lane now.
            let user = Term::Constant(Value::Name(dice.pick(&INDIVIDUALS[..2])));
            let lane = Term::Variable(body.fresh(Kind::Individual));
            body.literals.push(Literal::Atom("onLane", vec![user, lane], None));
            return body;
        }
        let terms = [Kind::Individual; 2].map(|kind| Term::Variable(body.fresh(kind)));
        let summary = match dice.roll(1..=8) {
            1..=3 => Summary::Items,
            4..=5 => Summary::Spans,
            6 => Summary::Always,
            _ => Summary::Aggregate(dice.pick(&["first", "last", "count", "count_distinct"])),
        };
        let time = (summary != Summary::Always).then(|| body.fresh(Kind::ItemTime));
        // An edge of the window must not lie on an entry, whose time is only close to the true one.
        let range = match streams::range(dice) {
            Range::Between(far, near) => Range::Between(far - near + SECOND, SECOND),
            range => range,
        };
        let window = Window { summary, time, range, ..streams::window(dice) };
        body.literals.push(Literal::Atom("onLane", terms.into(), Some(window)));
        body
    })
}

/// Tracks in the middle of lanes that part at once, so that the lane is certain from the past alone.
pub fn routes(dice: &mut Dice) -> Case {
    let mut roads = Roads::new(dice, 0.0);
    for user in &INDIVIDUALS[..3] {
        roads.drive(dice, user, 0, &[0.0; SAMPLES as usize]);
    }
    case(dice, roads, |dice| {
        let prediction = Prediction { model: "route", fit: dice.maybe(30, |_| 3 * SECOND), then: None };
        // No way ends on a fork, where rounding would decide how many there are.
        let range = Range::Future(Time::from(dice.roll(1..=10)) * SECOND + SECOND / 30);
        let window = Window { summary: Summary::Predict(prediction), ..Window::over(range) };
        let (mut body, path) = reading_positions(window, Kind::Shape);
        let metres = body.fresh(Kind::Estimate);
        body.literals.push(Literal::Let(metres, Expression::call("length", &[path])));
        body
    })
}

fn case(dice: &mut Dice, mut roads: Roads, body: fn(&mut Dice) -> Body) -> Case {
    roads.drive_off_the_map(INDIVIDUALS[4], SAMPLES);
    let query = |_| {
        let (body, at) = (body(dice), Some(Time::from(dice.roll(2..=SAMPLES - 12)) * SAMPLE_PERIOD));
        Query { at, ..Query::new(vec![showing_variables(dice, body)]) }
    };
    Case { queries: (0..QUERIES_PER_SCENE).map(query).collect(), scene: roads.scene }
}
