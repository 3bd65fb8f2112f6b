//! Tracking on a live camera. Facts are released a little after their frame, and only the last seconds are kept.

use std::collections::BTreeMap;

use super::border::Border;
use super::facts::Facts;
use super::ground::Earlier;
use super::perspective::Perspective;
use super::{Calibration, Camera, Detection, Footage, Track, Tracker};
use crate::model::{Batch, HashMap, Time};

/// Seconds of later frames that a frame's facts wait for. They tell a road user from a flicker, and smooth its track.
const DELAY: f64 = 1.0;
/// Seconds of released frames that are kept, for smoothing and for closing gaps.
const HISTORY: f64 = 6.0;
/// The tracks that an uncalibrated camera's scale is estimated from. It is fixed once they have passed.
const SAMPLE: usize = 30;
/// A camera's clock drifts. Beyond this many seconds from this machine's, it is pulled back at this rate.
const DRIFT: [f64; 2] = [0.5, 0.001];

pub struct LiveTracker {
    camera: Camera,
    tracker: Tracker,
    border: Border,
    /// How many of the tracker's frames have been released.
    released: usize,
    /// What is added to the camera's seconds, and those of its last frame.
    clock: (f64, f64),
    /// The tracks that have been named, and may go on.
    named: HashMap<u64, Option<Earlier>>,
    /// Each of the first tracks where it was longest, with only the boxes that the border does not cut.
    sample: BTreeMap<u64, Track>,
    perspective: Option<Perspective>,
}

impl LiveTracker {
    /// `size` is the image's width and height.
    pub fn new(name: String, start: Time, calibration: Option<Calibration>, size: [f64; 2]) -> Self {
        let camera = Camera {
            name,
            start,
            calibration,
            footage: Footage { first_number: 1, frames: Vec::new(), tracks: Vec::new() },
        };
        let (tracker, released, clock, named, sample, perspective) = Default::default();
        Self { camera, tracker, border: Border::of_image(size), released, clock, named, sample, perspective }
    }

    /// The seconds of the frames that the detector has skipped, then those of the next with what it found there.
    /// `elapsed` is by this machine's clock.
    pub fn step(&mut self, skipped: &[f64], seen: Option<(f64, Vec<Detection>)>, elapsed: f64) {
        let mut corrected = |seconds: f64| {
            let (offset, last) = &mut self.clock;
            let (lag, most) =
                (elapsed - seconds - *offset, DRIFT[1] * (seconds - std::mem::replace(last, seconds)));
            *offset += if lag.abs() > DRIFT[0] { most.copysign(lag) } else { 0.0 };
            seconds + *offset
        };
        skipped.iter().for_each(|seconds| self.tracker.skip(corrected(*seconds)));
        seen.into_iter().for_each(|(seconds, detections)| self.tracker.step(corrected(seconds), &detections));
    }

    /// The facts of the frames that have waited long enough, or with `is_last` of all, and the time of the last of those.
    pub fn release(&mut self, is_last: bool) -> Option<(Batch, Time)> {
        let frames = self.tracker.frames();
        let until = frames.last()? - if is_last { 0.0 } else { DELAY };
        let due = self.released..frames.partition_point(|seconds| *seconds <= until);
        let outdated =
            frames.partition_point(|seconds| *seconds < until - HISTORY).min(due.end.checked_sub(1)?);
        if due.is_empty() {
            return None;
        }
        let first_number = self.camera.footage.first_number;
        self.camera.footage = self.tracker.so_far(due.end, first_number);
        self.estimate_scale();
        let mut facts = Facts::new(&self.camera, "", due.clone(), first_number == 1 && due.start == 0);
        let mut named = HashMap::default();
        for track in &self.camera.footage.tracks {
            let (known, uncut) = (self.named.get(&track.id), self.border.within(&track.sightings));
            named.insert(track.id, facts.track(track, uncut, self.perspective.as_ref(), known.copied()));
        }
        let released = (facts.batch, self.camera.time_of(due.end - 1));
        self.tracker.forget(outdated);
        self.camera.footage.first_number += outdated as u64;
        (self.named, self.released) = (named, due.end - outdated);
        Some(released)
    }

    fn estimate_scale(&mut self) {
        let mut has_grown = false;
        for track in self.camera.footage.tracks.iter().filter(|_| self.camera.calibration.is_none()) {
            let uncut = self.border.within(&track.sightings);
            let known = self.sample.get(&track.id).map(|known| known.sightings.len());
            if known.map_or(self.sample.len() < SAMPLE && !uncut.is_empty(), |known| uncut.len() > known) {
                self.sample.insert(track.id, Track { sightings: uncut.into(), ..track.clone() });
                has_grown = true;
            }
        }
        if has_grown {
            self.perspective = Perspective::estimate(&Vec::from_iter(
                self.sample.values().map(|track| (track, &track.sightings[..])),
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::camera::Rect;

    #[test]
    fn each_frame_is_released_once_and_each_car_keeps_one_name_through_a_gap() {
        let (mut live, mut boxes, mut frames) =
            (LiveTracker::new("c".into(), Time(0), None, [2000.0, 400.0]), BTreeMap::new(), Vec::new());
        for frame in 0..3000 {
            // One car after another takes 20 s, and is hidden for a second halfway.
            let (seconds, step) = (f64::from(frame) / 10.0, f64::from(frame % 300));
            let rect = Rect::from_edges([100.0 + 8.0 * step, 200.0, 180.0 + 8.0 * step, 240.0]).unwrap();
            let is_seen = step < 200.0 && !(100.0..110.0).contains(&step);
            live.step(
                &[],
                Some((seconds, Vec::from_iter(is_seen.then(|| Detection::plain(rect, 0.9))))),
                seconds,
            );
            let Some((mut batch, until)) = live.release(frame == 2999) else { continue };
            assert!(frame == 2999 || (0.99..1.11).contains(&(seconds - until.seconds())));
            assert!(live.tracker.frames().len() < 80);
            batch.unpack_streams();
            for fact in &batch.facts {
                match batch.names.text(fact.predicate.name) {
                    "box" => *boxes.entry(batch.names.text(fact.subject).to_owned()).or_insert(0) += 1,
                    "frame" => frames.extend(fact.value.number()),
                    _ => {}
                }
            }
        }
        assert!(frames.into_iter().eq((1..=3000).map(f64::from)));
        assert!(boxes.len() == 10 && boxes.values().all(|count| (188..=200).contains(count)), "{boxes:?}");
    }
}
