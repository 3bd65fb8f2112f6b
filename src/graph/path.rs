//! A track at every frame: smoothed, with the direction that its motion gives it.

use geo::Vector2DOps;
use geo_types::Coord;
use itertools::Itertools;

use super::Frames;

/// Seconds between two samples that are still joined. A CAM comes at least once a second.
const MAX_GAP: f64 = 2.0;
/// Seconds to either side that a position is smoothed over, and a velocity.
const POSITION_REACH: f64 = 0.3;
const VELOCITY_REACH: f64 = 0.7;
/// Metres a second, and standard errors of the velocity, from which it moves.
const MIN_SPEED: f64 = 1.0;
const MIN_SIGNIFICANCE: f64 = 4.0;
/// Metres, at the scale across the image, that it must cover in all to be more than parked.
const MIN_JOURNEY: f64 = 2.5;
/// Seconds to either side of the chord that a bend is measured from, and that a swerve takes.
const CHORD_REACH: f64 = 1.5;
const SWERVE_REACH: f64 = 1.3;

#[derive(Clone, Copy)]
pub struct Sample {
    /// In frames, with a fraction.
    pub frame: f64,
    pub position: Coord,
    /// The metres in one unit of `x` and of `y` here, which makes degrees and pixels alike.
    pub scale: Coord,
}

pub struct Path {
    /// Only paths in one plane are compared: each uncalibrated camera has its own.
    pub plane: u32,
    pub first: usize,
    pub(super) states: Vec<State>,
}

/// In a gap it is as last seen.
#[derive(Clone, Copy, Default)]
pub(super) struct State {
    pub position: Coord,
    pub scale: Coord,
    /// Of length 1 in metres; while it stands, as it last moved or first will.
    pub direction: Coord,
    /// Metres since its first frame.
    pub travelled: f64,
    /// Metres by which it bends left before now and right after, as in a move to the left. A steady curve has none.
    pub swerve: f64,
    /// Metres a second to the left, against most of the paths around it. `None` with too few of them.
    pub drift: Option<f64>,
    pub is_seen: bool,
    pub is_moving: bool,
}

impl Path {
    /// `samples` ascend in time, from frame 0 or later.
    pub fn new(samples: &[Sample], plane: u32, frames: &Frames) -> Self {
        let first = samples.first().map_or(0, |sample| sample.frame.ceil() as usize);
        let end = samples.last().map_or(0, |sample| sample.frame as usize + 1).min(frames.range.end);
        let mut states = (first..end).map(|frame| sampled(samples, frame as f64, frames)).collect_vec();
        for stretch in states.chunk_by_mut(|a, b| a.is_seen == b.is_seen).filter(|stretch| stretch[0].is_seen)
        {
            smooth(stretch, frames);
            measure_swerves(stretch, frames);
        }
        let goes_somewhere = states
            .iter()
            .any(|state| (state.position - states[0].position).magnitude() * state.scale.x >= MIN_JOURNEY);
        let mut before = states.iter().copied().find(|state| state.is_moving).unwrap_or_default();
        for state in &mut states {
            state.is_moving &= goes_somewhere;
            state.direction = if state.is_moving { state.direction } else { before.direction };
            state.travelled = before.travelled
                + state.metres(state.position - before.position).dot_product(state.direction);
            before = *state;
        }
        Self { plane, first, states }
    }

    /// The frame after its last.
    pub fn end(&self) -> usize {
        self.first + self.states.len()
    }

    pub fn is_seen(&self, frame: usize) -> bool {
        self.state(frame).is_some_and(|state| state.is_seen)
    }

    #[inline]
    pub(super) fn state(&self, frame: usize) -> Option<&State> {
        self.states.get(frame.checked_sub(self.first)?)
    }
}

impl State {
    #[inline]
    pub fn metres(&self, step: Coord) -> Coord {
        Coord { x: step.x * self.scale.x, y: step.y * self.scale.y }
    }
}

fn sampled(samples: &[Sample], frame: f64, frames: &Frames) -> State {
    let next = samples.partition_point(|sample| sample.frame <= frame);
    let (from, to) = (samples[next - 1], samples[next.min(samples.len() - 1)]);
    let length = to.frame - from.frame;
    let is_seen = from.frame == frame || length * frames.period <= MAX_GAP;
    let share = if is_seen && length > 0.0 { (frame - from.frame) / length } else { 0.0 };
    State {
        position: from.position + (to.position - from.position) * share,
        scale: from.scale,
        is_seen,
        ..State::default()
    }
}

fn smooth(stretch: &mut [State], frames: &Frames) {
    let raw = stretch.iter().map(|state| state.position).collect_vec();
    for (index, state) in stretch.iter_mut().enumerate() {
        let (_, step, error) = fit_line(&raw, index, frames.count(VELOCITY_REACH));
        let velocity = state.metres(step) / frames.period;
        state.direction = velocity.try_normalize().unwrap_or_default();
        state.is_moving = velocity.magnitude() >= MIN_SPEED && step.magnitude() >= MIN_SIGNIFICANCE * error;
        state.position = fit_line(&raw, index, (POSITION_REACH / frames.period).round() as usize).0;
    }
}

/// The least-squares line through the points around `index`: its place there, its step a frame, and
/// the standard error of that step.
fn fit_line(points: &[Coord], index: usize, reach: usize) -> (Coord, Coord, f64) {
    let first = index.saturating_sub(reach);
    let near = points[first..points.len().min(index + reach + 1)].iter().map(|point| *point - points[index]);
    let count = near.len() as f64;
    let (middle, spread) =
        ((count - 1.0) / 2.0, (count * (count * count - 1.0) / 12.0).max(f64::MIN_POSITIVE));
    let (mut mean, mut step, mut squares) = (Coord::zero(), Coord::zero(), 0.0);
    for (point, place) in near.zip(0..) {
        mean = mean + point / count;
        step = step + point * ((f64::from(place) - middle) / spread);
        squares += point.magnitude_squared();
    }
    let residue = (squares - count * mean.magnitude_squared() - spread * step.magnitude_squared()).max(0.0);
    let error = (residue / (count - 2.0).max(1.0) / spread).sqrt();
    (points[index] + mean + step * ((index - first) as f64 - middle), step, error)
}

/// A straight line stays straight in any camera, so a bend needs no calibration.
fn measure_swerves(stretch: &mut [State], frames: &Frames) {
    let (last, chord, reach) = (stretch.len() - 1, frames.count(CHORD_REACH), frames.count(SWERVE_REACH));
    // Near the ends the chord is shorter, so its bend is scaled to that of a whole one.
    let bend = |(index, state): (usize, &State)| {
        let (before, after) = (chord.min(index), chord.min(last - index));
        let (from, to) = (stretch[index - before].position, stretch[index + after].position);
        let way = state
            .metres(to - from)
            .try_normalize()
            .filter(|_| state.is_moving && 3 * before.min(after) >= chord)?;
        Some(
            way.wedge_product(state.metres(state.position - from)) * (chord * chord) as f64
                / (before * after) as f64,
        )
    };
    let bends = stretch.iter().enumerate().map(bend).collect_vec();
    for (index, state) in stretch.iter_mut().enumerate() {
        let mut near = bends[index.saturating_sub(reach)..=last.min(index + reach)].iter().flatten();
        state.swerve = near.next().zip(near.next_back()).map_or(0.0, |(before, after)| after - before);
    }
}
