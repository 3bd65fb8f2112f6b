//! What a camera saw, as the facts that other sources give too.

use std::ops::Range;

use geo_types::{Coord, LineString, Polygon};
use itertools::Itertools;

use super::border::Border;
use super::ground::{Earlier, place};
use super::perspective::Perspective;
use super::{Body, Calibration, Footage, Sighting, Track};
use crate::model::{Batch, Crs, Duration, Name, Time, Validity, Value};
use crate::spatial::bearing_of;

#[derive(Clone)]
pub struct Camera {
    pub name: String,
    /// When frame 1 was taken.
    pub start: Time,
    pub calibration: Option<Calibration>,
    pub footage: Footage,
}

impl Camera {
    /// The start is part of it, so that two recordings of one camera can share a database.
    pub fn track_name(&self, track: &Track) -> String {
        match self.start.floor(Duration::SECOND) {
            Time(0) => format!("{}_{}", self.name, track.id),
            start => format!("{}_{start}_{}", self.name, track.id),
        }
    }

    pub fn time_of(&self, frame: usize) -> Time {
        self.start + Duration::from_seconds(self.footage.frames[frame]).unwrap_or(Duration::FOREVER)
    }

    pub fn facts(&self, origin: &str) -> Batch {
        let mut facts = Facts::new(self, origin, 0..self.footage.frames.len(), true);
        let border = Border::of(&self.footage);
        let tracks =
            self.footage.tracks.iter().map(|track| (track, border.uncut(&track.sightings))).collect_vec();
        let perspective = Perspective::estimate(&tracks);
        for (track, uncut) in tracks {
            facts.track(track, uncut, perspective.as_ref(), None);
        }
        facts.batch
    }
}

pub(super) struct Facts<'c> {
    camera: &'c Camera,
    /// The frames that give facts.
    frames: Range<usize>,
    pub batch: Batch,
}

impl<'c> Facts<'c> {
    /// `is_first` unless earlier frames have given facts.
    pub fn new(camera: &'c Camera, origin: &str, frames: Range<usize>, is_first: bool) -> Self {
        let mut facts = Self { camera, frames: frames.clone(), batch: Batch::new(origin) };
        facts.batch.crs =
            Some((camera.calibration.as_ref().map_or(Crs::Local, |calibration| calibration.crs), 1));
        (facts.batch.has_geometry, facts.batch.is_in_pixels) = (true, camera.calibration.is_none());
        if is_first {
            facts.batch.class("Camera", &camera.name);
        }
        let (subject, first) = (facts.batch.names.word(&camera.name), camera.footage.first_number);
        facts.stream(
            "frame",
            subject,
            frames.map(|frame| (frame, Value::Number((first + frame as u64) as f64))),
        );
        facts
    }

    /// `earlier` is what this has given for the track before, if it has been called for it.
    pub fn track(
        &mut self,
        track: &Track,
        uncut: &[Sighting],
        perspective: Option<&Perspective>,
        earlier: Option<Option<Earlier>>,
    ) -> Option<Earlier> {
        if earlier.is_none() {
            self.identity(track);
        }
        let subject = self.batch.names.word(&self.camera.track_name(track));
        self.stream(
            "confidence",
            subject,
            track.sightings.iter().map(|seen| (seen.frame, rounded(seen.confidence, 3))),
        );
        match &self.camera.calibration {
            Some(calibration) => {
                return self.on_the_ground(subject, track, uncut, calibration, earlier.flatten());
            }
            None => self.in_the_image(subject, track, uncut, perspective),
        }
        None
    }

    fn since(&self, track: &Track) -> Validity {
        Validity::Since(self.camera.time_of(track.sightings[0].frame.max(self.frames.start)))
    }

    fn identity(&mut self, track: &Track) {
        let (name, since) = (self.camera.track_name(track), self.since(track));
        self.batch.member(track.class.as_deref().unwrap_or("RoadUser"), &name, since);
        for (property, word) in [("seenBy", Some(self.camera.name.as_str())), ("colour", track.colour)] {
            let value = word.map(|word| Value::Name(self.batch.names.word(word)));
            value.into_iter().for_each(|value| self.batch.property(property, &name, value, since));
        }
    }

    /// Pixels, with `y` the negated row, since local coordinates have `y` up.
    fn in_the_image(
        &mut self,
        subject: Name,
        track: &Track,
        uncut: &[Sighting],
        perspective: Option<&Perspective>,
    ) {
        let point =
            |x: f64, row: f64| Coord { x: (x * 100.0).round() / 100.0, y: (-row * 100.0).round() / 100.0 };
        let boxes = track.sightings.iter().filter_map(|seen| {
            let [left, top, right, bottom] = seen.rect.edges();
            Some((
                seen.frame,
                polygon([point(left, bottom), point(right, bottom), point(right, top), point(left, top)])?,
            ))
        });
        self.stream("box", subject, boxes);
        let feet = || uncut.iter().map(|seen| (seen.frame, seen.rect.foot()));
        self.stream("pos", subject, feet().map(|(frame, foot)| (frame, Value::Point(point(foot.x, foot.y)))));
        let Some(perspective) = perspective else { return };
        let on_the_road = |(frame, foot)| {
            let metres = perspective.ground(foot);
            (frame, Value::Point(point(metres.x, -metres.y)))
        };
        self.stream("roughPos", subject, feet().map(on_the_road));
        let scales = || feet().map(|(frame, foot)| (frame, perspective.pixels_per_metre(foot.y)));
        self.stream("columnsPerMetre", subject, scales().map(|(frame, scale)| (frame, rounded(scale.x, 4))));
        self.stream("rowsPerMetre", subject, scales().map(|(frame, scale)| (frame, rounded(scale.y, 4))));
    }

    fn on_the_ground(
        &mut self,
        subject: Name,
        track: &Track,
        uncut: &[Sighting],
        calibration: &Calibration,
        earlier: Option<Earlier>,
    ) -> Option<Earlier> {
        let (body, placed) = place(track, uncut, &self.camera.footage.frames, calibration, earlier);
        let world = |metres: Coord| calibration.plane.unproject(metres);
        self.stream("pos", subject, placed.iter().map(|at| (at.frame, Value::Point(world(at.front)))));
        self.stream(
            "box",
            subject,
            placed.iter().filter_map(|at| Some((at.frame, polygon(at.corners.map(world))?))),
        );
        self.stream(
            "speed",
            subject,
            placed.iter().filter_map(|at| Some((at.frame, rounded(at.speed? * 3.6, 2)))),
        );
        self.stream(
            "heading",
            subject,
            placed.iter().filter_map(|at| Some((at.frame, rounded(bearing_of(at.facing?), 2)))),
        );
        let last = placed.iter().rfind(|at| at.frame < self.frames.end);
        // A live track's size waits for its first position, unless the footage ends here.
        if earlier.is_none() && (last.is_some() || self.frames.end == self.camera.footage.frames.len()) {
            let (name, since, Body { length, width }) =
                (self.camera.track_name(track), self.since(track), body);
            self.batch.property("vehicleLength", &name, Value::Number(length), since);
            self.batch.property("vehicleWidth", &name, Value::Number(width), since);
        }
        last.map(|at| Earlier(body, at.facing)).or(earlier)
    }

    fn stream(&mut self, property: &str, subject: Name, items: impl Iterator<Item = (usize, Value)>) {
        let (stream, items) =
            (self.batch.stream(property), items.filter(|(frame, _)| self.frames.contains(frame)));
        self.batch.streams[stream]
            .1
            .extend(items.map(|(frame, value)| (subject, self.camera.time_of(frame), value)));
    }
}

fn polygon(corners: [Coord; 4]) -> Option<Value> {
    Value::from_geometry(Polygon::new(LineString(corners.into()), Vec::new()).into())
}

fn rounded(number: f64, decimals: i32) -> Value {
    let factor = 10_f64.powi(decimals);
    Value::Number((number * factor).round() / factor)
}
