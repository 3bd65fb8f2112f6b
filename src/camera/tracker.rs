//! Gives each detection to a track. As in ByteTrack, confident detections are matched first, and the
//! others can only carry a track on. As in Deep SORT, a match weighs motion and appearance.

use std::collections::BTreeMap;

use itertools::Itertools;
use rstar::primitives::GeomWithData;
use rstar::{AABB, RTree};

use super::bridge::bridge;
use super::linking::link;
use super::motion::Motion;
use super::tracklet::Tracklet;
use super::{CONFIDENT, Detection, Footage, Track};

/// The most surprise that a match with a confident detection may have, and with another.
const GATES: [f64; 2] = [14.0, 9.0];
/// A detection that overlaps a track so much may be a part of it, and starts no other.
const DUPLICATE_OVERLAP: f64 = 0.3;
/// Seconds for which a missed object is waited for. Longer gaps are closed with hindsight.
const PATIENCE: f64 = 0.25;
/// With fewer confident detections, or over fewer seconds, it is a flicker and no object.
const MIN_HITS: usize = 3;
const MIN_SECONDS: f64 = 0.3;

#[derive(Default)]
pub struct Tracker {
    frames: Vec<f64>,
    /// The frames that went through the detector.
    examined: Vec<usize>,
    open: Vec<Tracklet>,
    closed: Vec<Tracklet>,
    /// How many tracks `so_far` has numbered.
    numbered: u64,
}

impl Tracker {
    /// The next frame, which the detector did not see. Tracks are carried across it.
    pub fn skip(&mut self, seconds: f64) {
        self.frames.push(seconds);
    }

    /// The next frame, with all that the detector found in it.
    pub fn step(&mut self, seconds: f64, detections: &[Detection]) {
        let frame = self.frames.len();
        let previous = self.examined.last().map_or(seconds, |&previous| self.frames[previous]);
        self.skip(seconds);
        self.examined.push(frame);
        // Counted to the previous look, since nothing can be missed between two.
        let is_over = |track: &mut Tracklet| previous - self.frames[track.last_frame()] > PATIENCE;
        self.closed.extend(
            self.open
                .extract_if(.., is_over)
                .filter(|track| track.sightings.len() > 1)
                .update(|track| track.is_open = false),
        );

        let predict = |track: &Tracklet| Some(track.motion.after(seconds - self.frames[track.last_frame()]));
        let mut waiting = self.open.iter().map(predict).collect_vec();
        let (mut confident, mut doubtful): (Vec<_>, Vec<_>) =
            detections.iter().partition(|detection| detection.confidence >= CONFIDENT);
        let mut taken = Vec::new();
        for (group, gate) in [&mut confident, &mut doubtful].into_iter().zip(GATES) {
            for (track, index) in
                self.matches(&waiting, group, gate).into_iter().sorted_by_key(|pair| pair.1).rev()
            {
                let detection = group.remove(index);
                let Some(motion) = waiting[track].take() else { continue };
                self.open[track].see(motion.corrected(detection.rect), frame, detection);
                taken.push(detection.rect);
            }
        }
        for detection in confident {
            if taken.iter().all(|rect| rect.overlap(detection.rect) < DUPLICATE_OVERLAP) {
                self.open.push(Tracklet::new(frame, detection));
            }
        }
    }

    /// Tracks are numbered from 1 as they appear, and have a box in every frame from first to last.
    pub fn finish(mut self, first_number: u64) -> Footage {
        let all = link(
            std::mem::take(&mut self.closed).into_iter().chain(std::mem::take(&mut self.open)).collect(),
            &self.frames,
        );
        let tracks = all
            .iter()
            .filter(|track| self.is_real(track))
            .zip(1..)
            .map(|(track, id)| self.track(track, id))
            .collect();
        Footage { first_number, tracks, frames: self.frames }
    }

    pub fn frames(&self) -> &[f64] {
        &self.frames
    }

    /// The tracks that begin before the frame `end`, as far as they go by now. Their links and their ids are final.
    pub fn so_far(&mut self, end: usize, first_number: u64) -> Footage {
        let (ripe, young): (Vec<_>, Vec<_>) =
            self.closed.drain(..).chain(self.open.drain(..)).partition(|track| track.first_frame() < end);
        let (mut ripe, mut tracks) = (link(ripe, &self.frames), Vec::new());
        for track in &mut ripe {
            if track.id.is_none() && self.is_real(track) {
                self.numbered += 1;
                track.id = Some(self.numbered);
            }
            tracks.extend(track.id.map(|id| self.track(track, id)));
        }
        (self.open, self.closed) = ripe.into_iter().chain(young).partition(|track| track.is_open);
        Footage { first_number, tracks, frames: self.frames.clone() }
    }

    /// Drops so many of the first frames.
    pub fn forget(&mut self, count: usize) {
        self.frames.drain(..count);
        self.examined = self.examined.iter().filter_map(|frame| frame.checked_sub(count)).collect();
        for tracks in [&mut self.open, &mut self.closed] {
            tracks.retain_mut(|track| {
                track.sightings.retain_mut(|seen| {
                    seen.frame.checked_sub(count).map(|frame| seen.frame = frame).is_some()
                });
                !track.sightings.is_empty()
            });
        }
    }

    fn is_real(&self, track: &Tracklet) -> bool {
        let Self { frames, examined, .. } = self;
        let whole = frames.last().zip(frames.first()).map_or(0.0, |(last, first)| last - first);
        track.hits() >= MIN_HITS.min(examined.len())
            && frames[track.last_frame()] - frames[track.first_frame()] >= MIN_SECONDS.min(whole / 2.0)
    }

    fn track(&self, track: &Tracklet, id: u64) -> Track {
        Track {
            id,
            class: track.classes.winner(),
            colour: track.colours.winner(),
            sightings: bridge(&track.sightings, &self.frames, &self.examined),
        }
    }

    /// The pairs of a waiting track and a detection that stay furthest below `gate` in all.
    fn matches(
        &self,
        waiting: &[Option<Motion>],
        detections: &[&Detection],
        gate: f64,
    ) -> Vec<(usize, usize)> {
        let centres = detections.iter().map(|detection| <[f64; 2]>::from(detection.rect.centre));
        let index =
            RTree::bulk_load(centres.zip(0..).map(|(centre, at)| GeomWithData::new(centre, at)).collect());
        let mut gains = BTreeMap::new();
        for (track, motion) in
            waiting.iter().enumerate().filter_map(|(track, motion)| Some((track, (*motion)?)))
        {
            let [low, high] = motion.search_area();
            for near in index.locate_in_envelope(AABB::from_corners(low, high)) {
                let detection: &Detection = detections[near.data];
                let surprise =
                    motion.surprise(detection.rect) + self.open[track].unlikeness(&detection.appearance);
                gains.extend((surprise < gate).then_some(((track, near.data), gate - surprise)));
            }
        }
        let (rows, columns) = (
            gains.keys().map(|pair| pair.0).dedup().collect_vec(),
            gains.keys().map(|pair| pair.1).unique().collect_vec(),
        );
        let pairs = rows.iter().copied().cartesian_product(columns.iter().copied());
        let matrix = pairs.map(|pair| gains.get(&pair).copied().unwrap_or(0.0)).collect();
        let (chosen_rows, chosen_columns) =
            lsap::solve(rows.len(), columns.len(), &matrix, true).expect("every gain is finite");
        let chosen =
            chosen_rows.into_iter().zip(chosen_columns).map(|(row, column)| (rows[row], columns[column]));
        chosen.filter(|pair| gains.contains_key(pair)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::camera::Rect;

    fn at(x: f64, appearance: [f32; 2]) -> Detection {
        let rect = Rect::from_edges([x, 0.0, x + 40.0, 40.0]).unwrap();
        Detection { appearance: appearance.into(), ..Detection::plain(rect, 0.9) }
    }

    /// Two objects meet, stay hidden, and each goes back: by motion alone they would have crossed.
    fn end_of_the_left_one(looks: [[f32; 2]; 2]) -> f64 {
        let mut tracker = Tracker::default();
        for frame in 0..40 {
            let apart = f64::from(frame - 20_i32).abs() * 1.2;
            let both = [at(100.0 - apart, looks[0]), at(100.0 + apart, looks[1])];
            tracker.step(f64::from(frame) / 10.0, if (16..25).contains(&frame) { &[] } else { &both });
        }
        let tracks = tracker.finish(1).tracks;
        assert_eq!(tracks.len(), 2);
        let left = tracks.iter().find(|track| track.sightings[0].rect.edges()[0] < 100.0).unwrap();
        left.sightings.last().unwrap().rect.edges()[0]
    }

    #[test]
    fn appearance_settles_what_motion_would_get_wrong() {
        assert!(end_of_the_left_one([[1.0, 0.0], [1.0, 0.0]]) > 100.0);
        assert!(end_of_the_left_one([[1.0, 0.0], [0.0, 1.0]]) < 100.0);
    }

    #[test]
    fn the_class_is_that_of_most_detections() {
        let mut tracker = Tracker::default();
        for (frame, class) in (0..).zip(["Truck", "Car", "Car", "Car", "Bus"]) {
            tracker.step(f64::from(frame), &[Detection { class: Some(class.into()), ..at(0.0, [1.0, 0.0]) }]);
        }
        assert_eq!(tracker.finish(1).tracks[0].class.as_deref(), Some("Car"));
    }
}
