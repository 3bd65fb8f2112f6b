//! Map matching: a hidden Markov model over the lanes near each sample, decoded by Viterbi.

mod costs;
mod decode;
mod motion;

use geo_types::Coord;
use itertools::Itertools;
use smallvec::SmallVec;

use self::costs::{Evidence, LEAVE_OR_JOIN_MAP, Placement, Transition};
pub use self::decode::{BestPath, STEADY};
use self::motion::Motion;
use super::frame::{Frame, norm};
use super::lane_graph::{LaneGraph, Near};
use super::visit::MAX_GAP;
use crate::model::Time;

/// A longer step than this speed in m/s allows, with a margin in metres, is a teleport.
const MAX_SPEED: f64 = 70.0;
const JUMP_MARGIN: f64 = 10.0;
/// States this much dearer than the best are dropped.
const BEAM: f64 = 20.0;

/// The forward pass over one track. It grows sample by sample, and can be decoded at any of them.
#[derive(Default)]
pub struct Trellis {
    steps: Vec<Step>,
    motion: Option<Motion>,
    best: BestPath,
}

/// How far a trellis had come.
pub struct Mark(Option<Time>, Option<Motion>);

struct Step {
    time: Time,
    point: Coord,
    states: Box<[State]>,
}

#[derive(Clone, Copy)]
struct State {
    /// `None` off the map.
    place: Option<Placement>,
    /// Above that of the step's best state.
    cost: f64,
    /// Its predecessor in the step before; `None` where the track starts or breaks.
    back: Option<u16>,
    /// Whether it was reached by following the lane graph.
    is_onward: bool,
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
        let earlier = self.motion.filter(|_| previous.is_some());
        let mut motion =
            earlier.map_or(Motion::new(time, point), |motion| motion.moved_to(time, point, &frame));
        let step = previous.map(step_from);
        let before = previous.map_or(&[][..], |last| &last.states);
        let states = if step.is_some_and(|(_, travel)| travel == 0.0) {
            let kept =
                |(index, state): (u16, &State)| State { back: Some(index), is_onward: false, ..*state };
            (0..).zip(before).map(kept).collect()
        } else {
            let evidence = Evidence::new(&motion, time, bearing, step);
            let states = next_states(graph, before, graph.lanes_near(point, &frame), &evidence);
            best_shift(graph, before, &states).into_iter().for_each(|shift| motion.note_shift(shift));
            states
        };
        self.motion = Some(motion);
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

/// The index of the best of a step's states, of which there is always one.
fn cheapest(states: &[State]) -> usize {
    states.iter().position_min_by(|a, b| a.cost.total_cmp(&b.cost)).unwrap_or_default()
}

fn next_states(graph: &LaneGraph, previous: &[State], near: Near, evidence: &Evidence) -> Box<[State]> {
    let mut states: SmallVec<[State; 8]> = SmallVec::new();
    let mut cheapest_step = LEAVE_OR_JOIN_MAP;
    for (lane, location) in near.into_iter().take(usize::from(u8::MAX)) {
        let (place, misfit) = evidence.place(graph, lane, location);
        let state = best_arrival(previous, Some(place), |from, budget| match from {
            Some(from) => evidence.transition(graph, from, &place, budget),
            None => Some(Transition::costing(LEAVE_OR_JOIN_MAP)),
        });
        let before = state.back.map_or(0.0, |back| previous[usize::from(back)].cost);
        cheapest_step = cheapest_step.min(state.cost - before);
        states.push(State { cost: state.cost + misfit, ..state });
    }
    // Staying off the map pays for noise as the best lane does, or it would win by default.
    let off_map = best_arrival(previous, None, |from, _| {
        Some(Transition::costing(cheapest_step + from.map_or(0.0, |_| LEAVE_OR_JOIN_MAP)))
    });
    states.push(State { cost: off_map.cost + evidence.off_map(), ..off_map });
    let best = states[cheapest(&states)].cost;
    states.retain(|state| state.cost <= best + BEAM);
    states.iter_mut().for_each(|state| state.cost -= best);
    states[..].into()
}

/// The cheapest way to `place`. `step_from` is told what a step may cost at most, and may give `None` if it costs more.
fn best_arrival(
    previous: &[State],
    place: Option<Placement>,
    step_from: impl Fn(Option<&Placement>, f64) -> Option<Transition>,
) -> State {
    let cost = if previous.is_empty() { 0.0 } else { f64::INFINITY };
    let mut best = State { place, cost, back: None, is_onward: false };
    // Staying in the lane is nearly always best, so trying it first spares most of the others.
    let lane = |place: &Option<Placement>| place.as_ref().map(|place| place.lane);
    let stay = previous.iter().position(|before| lane(&before.place) == lane(&place));
    for index in stay.into_iter().chain((0..previous.len()).filter(|index| Some(*index) != stay)) {
        let before = &previous[index];
        let budget = best.cost - before.cost;
        if budget > 0.0
            && let Some(Transition { cost, sway, is_onward }) = step_from(before.place.as_ref(), budget)
            && cost < budget
        {
            let place = place.map(|place| Placement { sway, ..place });
            best = State { place, cost: before.cost + cost, back: Some(index as u16), is_onward };
        }
    }
    best
}

/// How far the best state has moved against the middle of its lane. In junctions that says more of the map than of the track.
fn best_shift(graph: &LaneGraph, previous: &[State], states: &[State]) -> Option<f64> {
    let best = &states[cheapest(states)];
    let (from, to) = (previous[usize::from(best.back?)].place?, best.place?);
    (!graph.lanes[from.lane].is_connector && !graph.lanes[to.lane].is_connector)
        .then_some(to.location.offset - from.location.offset)
}
