//! Forking roads, and drives over them whose true lanes are known.

use itertools::Itertools;

use super::Dice;
use crate::model::{Fact, Name, Position, SECOND, Scene, Shape, Time, Value, When};

pub const SAMPLE_PERIOD: Time = SECOND / 2;
/// Lanes end halfway between samples, or a metre later, so that no sample is on two.
const METRES_PER_SAMPLE: f64 = 4.0;
const WIDTH: f64 = 3.5;
const NAMES: [Name; 20] = [
    "L1", "L2", "L3", "L4", "L5", "L6", "L7", "L8", "L9", "L10", "L11", "L12", "L13", "L14", "L15", "L16",
    "L17", "L18", "L19", "L20",
];

struct Lane {
    middle: Vec<Position>,
    heading: f64,
    followers: Vec<usize>,
}

/// Lane 0 leads into the forks. Lane 1 runs on its right, and lane 2 on its left the other way.
pub struct Roads {
    lanes: Vec<Lane>,
    pub scene: Scene,
}

impl Roads {
    /// The ways of a fork share their first `overlap` metres, as those across a junction do.
    pub fn new(dice: &mut Dice, overlap: f64) -> Self {
        let mut roads = Self { lanes: Vec::new(), scene: Scene::new(Vec::new(), Vec::new()) };
        let heading = f64::from(dice.roll(0..=359));
        let (ahead, left) =
            (Position::towards(heading) * 48.0, Position::towards(heading).turned_left() * WIDTH);
        let origin = Position::new(0, 0);
        roads.add(origin, heading, &[(0.0, 48.0)]);
        roads.add(origin - left, heading, &[(0.0, 48.0)]);
        roads.add(left + ahead, heading + 180.0, &[(0.0, 48.0)]);
        roads.fork(dice, 0, overlap, true);
        roads.describe(dice);
        roads
    }

    /// Each leg is a turn to the right in degrees, then a length.
    fn add(&mut self, start: Position, mut heading: f64, legs: &[(f64, f64)]) -> usize {
        let mut middle = vec![start];
        for (turn, length) in legs.iter().filter(|(_, length)| *length > 0.0) {
            heading += turn;
            middle.push(middle[middle.len() - 1] + Position::towards(heading) * *length);
        }
        self.lanes.push(Lane { middle, heading, followers: Vec::new() });
        self.lanes.len() - 1
    }

    fn continue_from(&mut self, lane: usize, legs: &[(f64, f64)]) -> usize {
        let Lane { middle, heading, .. } = &self.lanes[lane];
        let follower = self.add(middle[middle.len() - 1], *heading, legs);
        self.lanes[lane].followers.push(follower);
        follower
    }

    fn fork(&mut self, dice: &mut Dice, lane: usize, overlap: f64, forks_again: bool) {
        let mut turns = [-40.0, 0.0, 40.0];
        dice.shuffle(&mut turns);
        for (index, turn) in turns.into_iter().take(dice.pick(&[1, 2, 2, 3])).enumerate() {
            let mut last = self.continue_from(lane, &[(0.0, overlap), (turn, 12.0), (turn / 2.0, 12.0)]);
            // No sample falls on this one.
            let short = if dice.percent(30) { 1.0 } else { 0.0 };
            if short > 0.0 {
                last = self.continue_from(last, &[(0.0, short)]);
            }
            if forks_again && index == 0 {
                last = self.continue_from(last, &[(0.0, 24.0 - short)]);
                // The second fork lies clear of the first one's other ways only if it is straight ahead.
                if turn == 0.0 {
                    self.fork(dice, last, overlap, false);
                    continue;
                }
            }
            self.continue_from(last, &[(0.0, 200.0)]);
        }
    }

    fn describe(&mut self, dice: &mut Dice) {
        for (lane, name) in self.lanes.iter().zip(NAMES) {
            let fact = |property, value| Fact::about(name, property, value, When::Static);
            let middle = fact("centreLine", Value::Shape(Shape::Line(lane.middle.clone())));
            let facts = &mut self.scene.facts;
            facts.extend([Fact::member(name, "Lane"), fact("hasGeo", Value::Shape(lane.outline()))]);
            facts
                .extend(lane.followers.iter().map(|follower| fact("connect", Value::Name(NAMES[*follower]))));
            // The engine derives a middle that is not given, and takes its direction from the followers.
            let is_plain = lane.middle.len() == 2 && lane.length() > WIDTH && !lane.followers.is_empty();
            facts.extend((!is_plain || dice.percent(50)).then(|| middle.clone()));
            self.scene.truth.push(middle);
        }
    }

    /// From the start of `lane` at time 0 and at even speed, `offsets` metres left of the middle.
    pub fn drive(&mut self, dice: &mut Dice, user: Name, mut lane: usize, offsets: &[f64]) {
        let time_at =
            |metres: f64| When::At(((metres / METRES_PER_SAMPLE - 0.5) * SAMPLE_PERIOD as f64) as Time);
        let on_lane =
            |lane: usize, metres| Fact::about(user, "onLane", Value::Name(NAMES[lane]), time_at(metres));
        let mut entered = 0.0;
        for (sample, offset) in offsets.iter().enumerate() {
            let metres = (sample as f64 + 0.5) * METRES_PER_SAMPLE;
            while metres > entered + self.lanes[lane].length() {
                entered += self.lanes[lane].length();
                let Some(next) = dice.pick_if_any(&self.lanes[lane].followers) else { return };
                lane = next;
                self.scene.truth.push(on_lane(lane, entered));
            }
            let position = self.lanes[lane].position(metres - entered, *offset);
            self.scene.facts.push(Fact::about(user, "pos", Value::point(position), time_at(metres)));
            self.scene.truth.push(on_lane(lane, metres));
        }
    }

    /// Straight ahead, far from every lane.
    pub fn drive_off_the_map(&mut self, user: Name, samples: i32) {
        self.scene.facts.extend((0..samples).map(|sample| {
            let position = Position::new(500 + 3 * sample, -500);
            Fact::about(user, "pos", Value::point(position), When::At(Time::from(sample) * SAMPLE_PERIOD))
        }));
    }
}

impl Lane {
    fn legs(&self) -> impl Iterator<Item = (Position, Position)> {
        self.middle.iter().tuple_windows().map(|(from, to)| (*from, *to - *from))
    }

    /// Whole metres by construction.
    fn length(&self) -> f64 {
        self.legs().map(|(_, step)| step.length()).sum::<f64>().round()
    }

    fn position(&self, mut metres: f64, offset: f64) -> Position {
        for (from, step) in self.legs() {
            if metres <= step.length() {
                return from + (step * metres + step.turned_left() * offset) * (1.0 / step.length());
            }
            metres -= step.length();
        }
        unreachable!("the lane is long enough")
    }

    fn outline(&self) -> Shape {
        let lefts = self.legs().map(|(_, step)| step.turned_left() * (1.0 / step.length())).collect_vec();
        let mitre = |index: usize| {
            let (before, after) = (lefts[index.saturating_sub(1)], lefts[index.min(lefts.len() - 1)]);
            (before + after) * (WIDTH / 2.0 / (1.0 + before.dot(after)))
        };
        let side =
            |sign: f64| (0..self.middle.len()).map(move |index| self.middle[index] + mitre(index) * sign);
        Shape::region([side(-1.0).chain(side(1.0).rev()).collect()])
    }
}
