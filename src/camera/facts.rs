//! What a camera saw, as the facts that other sources give too.

use geo_types::{Coord, LineString, Polygon};
use itertools::Itertools;

use super::border::Border;
use super::ground::place;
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
        let mut facts = Facts { camera: self, batch: Batch::new(origin) };
        facts.batch.crs =
            Some((self.calibration.as_ref().map_or(Crs::Local, |calibration| calibration.crs), 1));
        (facts.batch.has_geometry, facts.batch.is_in_pixels) = (true, self.calibration.is_none());
        facts.batch.class("Camera", &self.name);
        let camera = facts.batch.names.word(&self.name);
        let numbers = (0..self.footage.frames.len())
            .map(|frame| (frame, Value::Number((self.footage.first_number + frame as u64) as f64)));
        facts.stream("frame", camera, numbers);

        let border = Border::of(&self.footage);
        let tracks =
            self.footage.tracks.iter().map(|track| (track, border.uncut(&track.sightings))).collect_vec();
        let perspective = Perspective::estimate(&tracks);
        for (track, uncut) in tracks {
            let subject = facts.identity(track);
            match (&self.calibration, &perspective) {
                (Some(calibration), _) => facts.on_the_ground(subject, track, uncut, calibration),
                (None, Some(perspective)) => facts.in_the_image(subject, track, uncut, perspective),
                (None, None) => unreachable!("a track gives a perspective"),
            }
        }
        facts.batch
    }
}

struct Facts<'c> {
    camera: &'c Camera,
    batch: Batch,
}

impl Facts<'_> {
    fn identity(&mut self, track: &Track) -> Name {
        let (name, since) =
            (self.camera.track_name(track), Validity::Since(self.camera.time_of(track.sightings[0].frame)));
        self.batch.member(track.class.as_deref().unwrap_or("RoadUser"), &name, since);
        for (property, word) in [("seenBy", Some(self.camera.name.as_str())), ("colour", track.colour)] {
            let value = word.map(|word| Value::Name(self.batch.names.word(word)));
            value.into_iter().for_each(|value| self.batch.property(property, &name, value, since));
        }
        let subject = self.batch.names.word(&name);
        self.stream(
            "confidence",
            subject,
            track.sightings.iter().map(|seen| (seen.frame, rounded(seen.confidence, 3))),
        );
        subject
    }

    /// Pixels, with `y` the negated row, since local coordinates have `y` up.
    fn in_the_image(&mut self, subject: Name, track: &Track, uncut: &[Sighting], perspective: &Perspective) {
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
        let on_the_road = |(frame, foot)| {
            let metres = perspective.ground(foot);
            (frame, Value::Point(point(metres.x, -metres.y)))
        };
        self.stream("roughPos", subject, feet().map(on_the_road));
        let scales = || feet().map(|(frame, foot)| (frame, perspective.pixels_per_metre(foot.y)));
        self.stream("columnsPerMetre", subject, scales().map(|(frame, scale)| (frame, rounded(scale.x, 4))));
        self.stream("rowsPerMetre", subject, scales().map(|(frame, scale)| (frame, rounded(scale.y, 4))));
    }

    fn on_the_ground(&mut self, subject: Name, track: &Track, uncut: &[Sighting], calibration: &Calibration) {
        let (Body { length, width }, placed) = place(track, uncut, &self.camera.footage.frames, calibration);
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
        let name = self.camera.track_name(track);
        let since = Validity::Since(self.camera.time_of(track.sightings[0].frame));
        self.batch.property("vehicleLength", &name, Value::Number(length), since);
        self.batch.property("vehicleWidth", &name, Value::Number(width), since);
    }

    fn stream(&mut self, property: &str, subject: Name, items: impl Iterator<Item = (usize, Value)>) {
        let stream = self.batch.stream(property);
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
