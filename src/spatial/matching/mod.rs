//! Map matching: a hidden Markov model over the lanes near each sample, decoded by Viterbi.
//!
//! Costs are negative log-likelihoods. Satellite error drifts, so how far a sample lies from a lane
//! says less than how that offset changes: the first is charged by the metres driven, the second
//! at every sample.

mod decode;

use geo_types::Coord;
use smallvec::SmallVec;

pub use self::decode::{BestPath, STEADY};
use super::course::{Location, direction_of};
use super::frame::{Frame, cross, dot, norm};
use super::lane_graph::{LaneGraph, Near};
use super::visit::MAX_GAP;
use crate::model::{Duration, Time};

/// A longer step than this speed in m/s allows, with a margin in metres, is a teleport.
const MAX_SPEED: f64 = 70.0;
const JUMP_MARGIN: f64 = 10.0;
/// Metres of driving that count as one independent look at the offset, and its spread in metres.
const EVIDENCE_METRES: f64 = 10.0;
const OFFSET_SPREAD: f64 = 1.5;
/// Half of a usual lane. A wider one leaves that much more room beside its middle.
const HALF_LANE: f64 = 1.6;
/// Metres moved from which the motion gives a heading.
const HEADING_BASE: f64 = 3.0;

/// A track that has not moved that far for this long is waiting.
const WAITING: Duration = Duration::of_seconds(3);
/// Metres into a junction within which a waiting track more likely stands before the line.
const STOP_LINE_ERROR: f64 = 3.0;

// For each look:
const ACROSS_LANE: f64 = 3.0;
const AGAINST_LANE: f64 = 1.9;
const METRE_PAST_END: f64 = 12.0;
const OFF_MAP: f64 = 4.0;
// For each change of state:
const LANE_CHANGE: f64 = 4.0;
/// In a junction, or across the middle of the road.
const RARE_CHANGE: f64 = 8.0;
const UNCONNECTED: f64 = 16.0;
const LEAVE_OR_JOIN_MAP: f64 = 5.0;
/// What a lane change pays besides, if the track is seen to steer over, and if it only drifts.
const STEERED: f64 = 2.0;
const DRIFTED: f64 = 12.0;
/// Steering over is this many metres sideways within about this many seconds.
const STEERING_METRES: f64 = 0.7;
const STEERING_SECONDS: f64 = 2.0;
/// States this much dearer than the best are dropped.
const BEAM: f64 = 30.0;

/// The forward pass over one track. It grows sample by sample, and can be decoded at any of them.
#[derive(Default)]
pub struct Trellis {
    steps: Vec<Step>,
    motion: Option<Motion>,
    best: BestPath,
}

/// How far a trellis had come.
pub struct Mark(Option<Time>, Option<Motion>);

#[derive(Clone, Copy)]
struct Motion {
    /// Where and when the track last had moved `HEADING_BASE`.
    anchor: Coord,
    since: Time,
    heading: Option<Coord>,
}

struct Step {
    time: Time,
    point: Coord,
    states: Box<[State]>,
}

#[derive(Clone, Copy)]
struct State {
    /// `None` off the map.
    place: Option<Placement>,
    cost: f64,
    /// Its predecessor in the step before; `None` where the track starts or breaks.
    back: Option<u16>,
    /// Whether it was reached by following the lane graph.
    is_onward: bool,
}

#[derive(Clone, Copy)]
struct Placement {
    lane: usize,
    location: Location,
    is_reversed: bool,
    /// Metres that the track has lately moved to the left in this lane.
    sway: f64,
}

/// What one sample says, besides where it is.
struct Evidence {
    seconds: f64,
    travel: f64,
    heading: Option<Coord>,
    is_waiting: bool,
    /// The share of a sway that is left after `seconds`.
    fading: f64,
}

impl Trellis {
    pub fn last_time(&self) -> Option<Time> {
        self.steps.last().map(|step| step.time)
    }

    pub fn mark(&self) -> Mark {
        Mark(self.last_time(), self.motion)
    }

    /// Takes back the samples since then; all of them, if that far has been forgotten.
    pub fn rewind(&mut self, Mark(last, motion): Mark) {
        self.steps.truncate(self.steps.partition_point(|step| Some(step.time) <= last));
        (self.motion, self.best) = (motion, BestPath::default());
    }

    /// Samples come in time order; a second one at an instant is ignored.
    pub fn push(&mut self, graph: &LaneGraph, time: Time, point: Coord, bearing: Option<f64>) {
        if self.last_time() >= Some(time) {
            return;
        }
        let frame = Frame::at(graph.crs, point);
        let step_from = |last: &Step| ((time - last.time).seconds(), norm(frame.project(last.point)));
        let is_continued = |last: &&Step| {
            time - last.time <= MAX_GAP && step_from(last).1 <= MAX_SPEED * step_from(last).0 + JUMP_MARGIN
        };
        let previous = self.steps.last().filter(is_continued);
        let start = Motion { anchor: point, since: time, heading: None };
        let earlier = self.motion.filter(|_| previous.is_some()).unwrap_or(start);
        let moved = -frame.project(earlier.anchor);
        let motion = if norm(moved) >= HEADING_BASE {
            Motion { heading: Some(moved / norm(moved)), ..start }
        } else {
            earlier
        };
        self.motion = Some(motion);
        let (seconds, travel) = previous.map_or((0.0, EVIDENCE_METRES), step_from);
        let evidence = Evidence {
            seconds,
            travel,
            heading: bearing.map(direction_of).or(motion.heading),
            is_waiting: time - motion.since >= WAITING,
            fading: (-seconds / STEERING_SECONDS).exp(),
        };
        let states = match previous {
            Some(last) if travel == 0.0 => (0..)
                .zip(&last.states)
                .map(|(index, state)| State { back: Some(index), is_onward: false, ..*state })
                .collect(),
            _ => next_states(
                graph,
                previous.map_or(&[], |last| &last.states),
                graph.lanes_near(point, &frame),
                &evidence,
            ),
        };
        self.steps.push(Step { time, point, states });
    }

    /// No span that starts earlier will be decoded. The step before it stays, since lanes are entered from it.
    pub fn forget_before(&mut self, time: Time) {
        if self.steps.get(self.steps.len() / 4 + 1).is_some_and(|step| step.time < time) {
            self.steps.drain(..self.steps.partition_point(|step| step.time < time) - 1);
            self.best.forget_before(self.steps[0].time);
        }
    }

    /// The best path up to `until`, from `start` on at least. It has the lane and the metres along it at each sample.
    /// Where it passes from lane to lane there is an item too, so that no short lane is missed.
    pub fn decode(&mut self, graph: &LaneGraph, start: Time, until: Time) -> &BestPath {
        let has_all = self.last_time() <= Some(until);
        let count =
            if has_all { self.steps.len() } else { self.steps.partition_point(|step| step.time <= until) };
        self.best.update(&self.steps[..count], graph, start);
        &self.best
    }
}

fn next_states(graph: &LaneGraph, previous: &[State], near: Near, evidence: &Evidence) -> Box<[State]> {
    let looks = (evidence.travel / EVIDENCE_METRES + evidence.seconds / 20.0).min(1.5);
    let mut cheapest_step = LEAVE_OR_JOIN_MAP;
    let mut best_from = |place: Option<Placement>, own_cost: f64| {
        let options = (0..).zip(previous).map(|(index, before)| {
            let (step, place, is_onward) = match (before.place, place) {
                (Some(from), Some(to)) => transition(graph, from, to, evidence),
                (None, None) => (cheapest_step, None, false),
                (Some(_), None) => (LEAVE_OR_JOIN_MAP + cheapest_step, None, false),
                (None, Some(_)) => (LEAVE_OR_JOIN_MAP, place, false),
            };
            // Staying off the map pays for noise as the best lane does, or it would win by default.
            cheapest_step = cheapest_step.min(step);
            State { place, cost: before.cost + step + own_cost, back: Some(index), is_onward }
        });
        options.min_by(|a, b| a.cost.total_cmp(&b.cost)).unwrap_or(State {
            place,
            cost: own_cost,
            back: None,
            is_onward: false,
        })
    };
    let on_lanes = near.into_iter().take(usize::from(u8::MAX)).map(|(lane, location)| {
        let alignment = evidence.heading.map_or(1.0, |heading| dot(heading, location.direction));
        let place = Placement { lane, location, is_reversed: alignment < -0.5, sway: 0.0 };
        (Some(place), looks * misfit(graph, place, alignment, evidence.is_waiting))
    });
    // A track that waits at a stop line must not find it cheaper to leave the map.
    let is_at_line = evidence.is_waiting
        && previous.iter().filter_map(|state| state.place).any(|place| graph.lanes[place.lane].is_connector);
    let off_map = OFF_MAP + if is_at_line { METRE_PAST_END * STOP_LINE_ERROR } else { 0.0 };
    let mut states: SmallVec<[State; 8]> =
        on_lanes.chain([(None, looks * off_map)]).map(|(place, cost)| best_from(place, cost)).collect();
    let best = states.iter().map(|state| state.cost).fold(f64::INFINITY, f64::min);
    states.retain(|state| state.cost <= best + BEAM);
    states.iter_mut().for_each(|state| state.cost -= best);
    states[..].into()
}

fn misfit(
    graph: &LaneGraph,
    Placement { lane, location, is_reversed, .. }: Placement,
    alignment: f64,
    is_waiting: bool,
) -> f64 {
    let lane = &graph.lanes[lane];
    let past_end = (-location.along).max(location.along - lane.centre.length()).max(0.0);
    let beside = if past_end > 0.0 { location.offset.abs() } else { location.distance };
    let beside = (beside - (lane.width / 2.0 - HALF_LANE).max(0.0)).max(0.0) / OFFSET_SPREAD;
    let facing = match (is_reversed, lane.has_direction) {
        (true, true) => AGAINST_LANE + ACROSS_LANE * (1.0 + alignment),
        (true, false) => ACROSS_LANE * (1.0 + alignment),
        (false, _) => ACROSS_LANE * (1.0 - alignment).min(1.0),
    };
    let blocks_junction = is_waiting && lane.is_connector && location.along < STOP_LINE_ERROR;
    beside * beside / 2.0 + facing + METRE_PAST_END * if blocks_junction { STOP_LINE_ERROR } else { past_end }
}

/// The cost of going from one placement to the next, that one with its sway, and whether the step
/// follows the lane graph.
fn transition(
    graph: &LaneGraph,
    from: Placement,
    to: Placement,
    evidence: &Evidence,
) -> (f64, Option<Placement>, bool) {
    let (a, b) = (from.location, to.location);
    let leftward =
        |place: Placement| if place.is_reversed { -place.location.offset } else { place.location.offset };
    let shift = leftward(to) - leftward(from);
    // Student's t, over sensor noise, drift, steering, and the error along a lane that a bend turns sideways.
    let bend = cross(a.direction, b.direction) * OFFSET_SPREAD;
    let variance = 0.02 + 0.1 * evidence.seconds + (0.25 * evidence.seconds).powi(2) + bend * bend;
    let swerve = 1.5 * (shift * shift / (3.0 * variance)).ln_1p();
    let swaying = Some(Placement { sway: from.sway * evidence.fading + shift, ..to });
    let progress =
        |metres: f64| ((metres - evidence.travel).abs() - 0.7).max(0.0) / (1.0 + 0.15 * evidence.travel);
    if from.lane == to.lane {
        let metres = if to.is_reversed { a.along - b.along } else { b.along - a.along };
        return (swerve + progress(metres).min(UNCONNECTED), swaying, false);
    }
    let (first, last) = if to.is_reversed { (to, from) } else { (from, to) };
    let rest = graph.lanes[first.lane].centre.length() - first.location.along;
    let onward = graph
        .reach(first.lane, last.lane)
        .map(|reach| swerve + progress(rest + reach.metres + last.location.along));
    // A jump from middle to middle, as simulators make, keeps the offset; a real change turns it round.
    let steering = if from.sway * -shift.signum() > STEERING_METRES { STEERED } else { DRIFTED };
    let sideways = if shift.abs() < HALF_LANE { swerve } else { steering };
    let in_junction = graph.lanes[from.lane].is_connector || graph.lanes[to.lane].is_connector;
    let change = sideways
        + match dot(a.direction, b.direction) {
            0.85.. if !in_junction => LANE_CHANGE,
            0.85.. | ..-0.85 => RARE_CHANGE,
            _ => UNCONNECTED,
        };
    match onward {
        Some(onward) if onward <= change => (onward, swaying, !to.is_reversed),
        _ => (change, Some(to), false),
    }
}
