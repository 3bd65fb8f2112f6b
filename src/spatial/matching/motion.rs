//! What a track's earlier samples show: which way it goes, whether it waits, and how much it jitters.

use geo_types::Coord;

use crate::model::{Duration, Time};
use crate::spatial::frame::{Frame, norm};

/// Metres moved, beyond twice the jitter, from which the motion gives a heading.
const HEADING_BASE: f64 = 3.0;
/// A track that has not moved that far for this long is waiting.
const WAITING: Duration = Duration::of_seconds(3);
/// The jitter in metres that a new track is taken to have.
const USUAL_JITTER: f64 = 0.45;
/// The weight of one sample in the jitter.
const ADAPTION: f64 = 0.1;

#[derive(Clone, Copy)]
pub struct Motion {
    /// Where and when the track last had moved `HEADING_BASE`.
    anchor: Coord,
    since: Time,
    pub heading: Option<Coord>,
    /// The root mean square of its recent sideways shifts from sample to sample, in metres.
    pub jitter: f64,
}

impl Motion {
    pub fn new(time: Time, point: Coord) -> Self {
        Self { anchor: point, since: time, heading: None, jitter: USUAL_JITTER }
    }

    /// `frame` has `point` as its origin.
    pub fn moved_to(self, time: Time, point: Coord, frame: &Frame) -> Self {
        let moved = -frame.project(self.anchor);
        if norm(moved) < HEADING_BASE + 2.0 * self.jitter {
            return self;
        }
        Self { anchor: point, since: time, heading: Some(moved / norm(moved)), ..self }
    }

    pub fn is_waiting(&self, now: Time) -> bool {
        now - self.since >= WAITING
    }

    /// One outlier, such as a change of lane, counts as about three times the jitter.
    pub fn note_shift(&mut self, metres: f64) {
        let square = self.jitter * self.jitter;
        self.jitter = (square + ADAPTION * ((metres * metres).min(9.0 * (square + 0.02)) - square)).sqrt();
    }
}
