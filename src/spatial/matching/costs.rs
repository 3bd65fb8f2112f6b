//! What it costs to place a sample on a lane, and to go from one placement to the next.
//!
//! Costs are negative log-likelihoods. Satellite error drifts, so how far a sample lies from a lane
//! says less than how that offset changes: the first is charged by the metres driven, the second
//! at every sample. On a track that jitters it is the other way round, and the weights follow the jitter.

use geo_types::Coord;

use super::motion::Motion;
use crate::model::Time;
use crate::spatial::course::{Location, direction_of};
use crate::spatial::frame::{cross, dot};
use crate::spatial::lane_graph::LaneGraph;

/// Metres of driving, or seconds of waiting, that count as one look at the track.
const LOOK_METRES: f64 = 10.0;
const LOOK_SECONDS: f64 = 20.0;
/// The spread of a position's error, in metres.
const ERROR: f64 = 1.2;
/// Half of a usual lane. A wider one leaves that much more room beside its middle.
const HALF_LANE: f64 = 1.6;
/// An offset of more metres is seldom a drift.
const MOST_DRIFT: f64 = 2.0;
/// From the first to the second of these offsets, a track comes to lie on the middle of the next lane.
const LANE_AWAY_METRES: [f64; 2] = [2.65, 3.1];
/// Metres into a junction within which a waiting track more likely stands before the line.
const STOP_LINE_ERROR: f64 = 3.0;
/// Steering over is from the first to the second of these metres sideways, within about that many seconds.
const STEERING_METRES: [f64; 2] = [0.5, 0.9];
const STEERING_SECONDS: f64 = 2.0;

// For each look:
/// The share of the error that is new.
const FRESH_ERROR: f64 = 0.04;
const SQUARE_METRE_PAST_DRIFT: f64 = 0.5;
const ACROSS_LANE: f64 = 3.0;
const A_LANE_AWAY: f64 = 1.8;
/// Less than a whole lane's offset costs in all, so that a wrong-way driver is not put on the lane beside.
const AGAINST_LANE: f64 = 1.9;
const METRE_PAST_END: f64 = 12.0;
const BLOCKING_JUNCTION: f64 = 8.0;
const OFF_MAP: f64 = 4.0;
// For each change of state:
const LANE_CHANGE: f64 = 4.0;
const CHANGE_IN_JUNCTION: f64 = 4.5;
const CHANGE_OF_SIDE: f64 = 8.0;
const UNCONNECTED: f64 = 16.0;
pub const LEAVE_OR_JOIN_MAP: f64 = 5.0;
/// What a lane change pays besides if the track only drifts over, and is not seen to steer.
const DRIFTED: f64 = 15.0;
/// What staying in a lane pays for each metre that the track steers out of it.
const METRE_STEERED_OUT: f64 = 6.0;

#[derive(Clone, Copy)]
pub struct Placement {
    pub lane: usize,
    pub location: Location,
    pub is_reversed: bool,
    /// Metres that the track has lately moved to the left in this lane.
    pub sway: f64,
}

pub struct Transition {
    pub cost: f64,
    /// That of the placement that it leads to.
    pub sway: f64,
    /// Whether it follows the lane graph.
    pub is_onward: bool,
}

/// What one sample says, besides where it is.
pub struct Evidence {
    travel: f64,
    heading: Option<Coord>,
    is_waiting: bool,
    jitter: f64,
    looks: f64,
    /// The share of this sample's error that earlier ones do not have.
    freshness: f64,
    /// Of a sideways shift since the last sample, from sensor noise, drift and steering; in square metres.
    variance: f64,
    /// The share of a sway that is left since the last sample.
    fading: f64,
}

impl Placement {
    fn leftward(&self) -> f64 {
        if self.is_reversed { -self.location.offset } else { self.location.offset }
    }
}

impl Transition {
    pub fn costing(cost: f64) -> Self {
        Self { cost, sway: 0.0, is_onward: false }
    }
}

impl Evidence {
    /// `step` has the seconds and metres since the last sample, unless the track starts here.
    pub fn new(motion: &Motion, time: Time, bearing: Option<f64>, step: Option<(f64, f64)>) -> Self {
        let ((seconds, travel), jitter) = (step.unwrap_or_default(), motion.jitter);
        let driven = (travel - jitter).max(0.0);
        let looks = step.map_or(1.0, |_| (driven / LOOK_METRES + seconds / LOOK_SECONDS).min(1.5));
        Self {
            travel,
            heading: bearing.map(direction_of).or(motion.heading),
            is_waiting: motion.is_waiting(time),
            jitter,
            looks,
            freshness: step.map_or(1.0, |_| looks * FRESH_ERROR + 0.6 * (jitter * jitter).min(1.0)),
            variance: 0.005 + jitter * jitter + 0.01 * seconds + (0.15 * seconds).powi(2),
            fading: (-seconds / STEERING_SECONDS).exp(),
        }
    }

    pub fn off_map(&self) -> f64 {
        self.looks * OFF_MAP + self.freshness * 3.0
    }

    /// The sample on that lane, and what that costs.
    pub fn place(&self, graph: &LaneGraph, lane: usize, location: Location) -> (Placement, f64) {
        let alignment = self.heading.map_or(1.0, |heading| dot(heading, location.direction));
        let place = Placement { lane, location, is_reversed: alignment < -0.5, sway: 0.0 };
        let lane = &graph.lanes[lane];
        let past_end = (-location.along).max(location.along - lane.centre.length()).max(0.0);
        let beside = if past_end > 0.0 { location.offset.abs() } else { location.distance };
        let beside = (beside - (lane.width / 2.0 - HALF_LANE).max(0.0)).max(0.0);
        let facing = match (place.is_reversed, lane.has_direction) {
            (true, true) => AGAINST_LANE + ACROSS_LANE * (1.0 + alignment),
            (true, false) => ACROSS_LANE * (1.0 + alignment),
            (false, _) => ACROSS_LANE * (1.0 - alignment).min(1.0),
        };
        let lengthwise = match (self.is_waiting, lane.is_connector) {
            (true, true) if location.along < STOP_LINE_ERROR => BLOCKING_JUNCTION + METRE_PAST_END * past_end,
            (true, false) if location.along > 0.0 => METRE_PAST_END * (past_end - STOP_LINE_ERROR).max(0.0),
            _ => METRE_PAST_END * past_end,
        };
        let far = SQUARE_METRE_PAST_DRIFT * (beside - MOST_DRIFT).max(0.0).powi(2)
            + A_LANE_AWAY * ramp(beside, LANE_AWAY_METRES);
        (place, self.looks * (facing + lengthwise + far) + self.freshness * (beside / ERROR).powi(2) / 2.0)
    }

    /// `None` if it plainly costs `budget` or more.
    pub fn transition(
        &self,
        graph: &LaneGraph,
        from: &Placement,
        to: &Placement,
        budget: f64,
    ) -> Option<Transition> {
        let (a, b, shift) = (&from.location, &to.location, to.leftward() - from.leftward());
        let sway = from.sway * self.fading + shift;
        if from.lane == to.lane {
            let metres = if to.is_reversed { a.along - b.along } else { b.along - a.along };
            let outward = (to.leftward() * shift.signum() - HALF_LANE).max(0.0).min(shift.abs());
            let leaving = METRE_STEERED_OUT * outward * self.steering(from.sway * shift.signum());
            let cost = self.swerve(a, b, shift) + self.progress(metres).min(UNCONNECTED) + leaving;
            return Some(Transition { cost, sway, is_onward: false });
        }
        let (first, last) = if to.is_reversed { (to, from) } else { (from, to) };
        let reach = graph.reach(first.lane, last.lane);
        let in_junction = graph.lanes[from.lane].is_connector || graph.lanes[to.lane].is_connector;
        let change = match dot(a.direction, b.direction) {
            0.85.. if !in_junction => LANE_CHANGE,
            0.85.. => CHANGE_IN_JUNCTION,
            ..-0.85 => CHANGE_OF_SIDE,
            _ => UNCONNECTED,
        };
        if reach.is_none() && change >= budget {
            return None;
        }
        let swerve = self.swerve(a, b, shift);
        // A jump from middle to middle, as simulators make, keeps the offset; a real change turns it round.
        let drifted = || DRIFTED * (1.0 - self.steering(from.sway * -shift.signum()));
        let change = change + if shift.abs() < HALF_LANE { swerve } else { drifted() };
        let rest = graph.lanes[first.lane].centre.length() - first.location.along;
        Some(match reach.map(|reach| swerve + self.progress(rest + reach.metres + last.location.along)) {
            Some(cost) if cost <= change => Transition { cost, sway, is_onward: !to.is_reversed },
            _ => Transition::costing(change),
        })
    }

    /// From 0 to 1, how surely a sway of so many metres is steering.
    fn steering(&self, sway: f64) -> f64 {
        ramp(sway - self.jitter, STEERING_METRES)
    }

    /// Student's t. Usual shifts are free, or over a long wait their noise would add up to a preference.
    fn swerve(&self, from: &Location, to: &Location, shift: f64) -> f64 {
        // A bend turns the error along a lane sideways.
        let bend = cross(from.direction, to.direction) * ERROR;
        let surprise = shift * shift / (self.variance + bend * bend) - 5.0;
        if surprise > 0.0 { 2.0 * (surprise / 4.0).ln_1p() } else { 0.0 }
    }

    /// Going so many metres along the lanes, against those between the samples.
    fn progress(&self, metres: f64) -> f64 {
        ((metres - self.travel).abs() - 0.7 - 2.0 * self.jitter).max(0.0) / (1.5 + 0.15 * self.travel)
    }
}

/// 0 up to `low`, 1 from `high` on, and even in between.
fn ramp(value: f64, [low, high]: [f64; 2]) -> f64 {
    ((value - low) / (high - low)).clamp(0.0, 1.0)
}
