//! The ways along a lane graph. No track is matched: the scene says which lane is true.

use itertools::Itertools;

use super::predict::Motion;
use super::{Moment, Oracle};
use crate::model::{FOREVER, Position, Range, SECOND, Shape, Time, Value, Window};

const LONGEST_GAP: Time = 5 * SECOND;

/// Without a window `onLane` is the lane now. No item stays in force longer than the gap that breaks a track.
pub fn lane_window(written: Option<&Window>) -> Window {
    let window = written.cloned().unwrap_or(Window { hold: Some(FOREVER), ..Window::over(Range::Past(0)) });
    let is_sampled_rarely = window.every.is_some_and(|period| period > LONGEST_GAP);
    let hold = window.hold.or(is_sampled_rarely.then_some(FOREVER));
    Window { hold: hold.map(|hold| hold.min(LONGEST_GAP)), ..window }
}

impl Oracle<'_> {
    /// The paths of `route`, for a road user that keeps to the middle of its lane.
    pub fn ways(&self, user: &Value, motion: &Motion, moment: Moment) -> Vec<Shape> {
        let lanes = self.stream("onLane", moment).in_force(motion.since, FOREVER);
        let Some(lane) = lanes.iter().find(|row| row[0] == *user).map(|row| &row[1]) else {
            return vec![motion.straight()];
        };
        let middle = self.middle(lane);
        let distances = middle.iter().tuple_windows().map(|(a, b)| motion.from.distance_to_segment(*a, *b));
        let passed = distances.position_min_by(f64::total_cmp).expect("a lane has a length");
        self.drive(vec![motion.from], lane, &middle[passed + 1..], motion.step.length(), moment)
    }

    fn drive(
        &self,
        mut path: Vec<Position>,
        lane: &Value,
        ahead: &[Position],
        mut metres: f64,
        moment: Moment,
    ) -> Vec<Shape> {
        for next in ahead {
            let last = path[path.len() - 1];
            let length = (*next - last).length();
            if length >= metres {
                path.push(last + (*next - last) * (metres / length));
                return Vec::from_iter(Shape::path(path));
            }
            path.push(*next);
            metres -= length;
        }
        let model = self.model(moment);
        let followers = model.rows_with("connect", 0, lane.clone()).map(|row| &row[1]);
        followers
            .flat_map(|next| self.drive(path.clone(), next, &self.middle(next), metres, moment))
            .collect()
    }

    fn middle(&self, lane: &Value) -> Vec<Position> {
        let is_middle = |predicate, row: &[Value]| predicate == "centreLine" && row[0] == *lane;
        let fact = self.scene.truth.iter().find(|fact| is_middle(fact.predicate, &fact.arguments));
        match fact.map(|fact| &fact.arguments[1]) {
            Some(Value::Shape(Shape::Line(positions))) => positions.clone(),
            _ => unreachable!("each lane has a true middle"),
        }
    }
}
