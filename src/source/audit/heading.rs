//! Which way a road user faces. It turns only as it moves, whatever a tracker says of it while it stands or is lost.

use geo_types::Coord;

use super::reports::Report;
use super::speed::MAX_GAP;
use crate::model::{Crs, Duration, Time};
use crate::spatial::{Frame, HEADING_BASE, bearing_of, norm};

/// km/h below which a road user stands, and below which it only creeps.
const STANDING: f64 = 1.0;
const CREEPING: f64 = 3.6;
/// A creeping vehicle turns by at most so many degrees, plus so many for each metre.
const TURNING: (f64, f64) = (20.0, 15.0);
/// Degrees by which a heading may differ from the motion and still agree with it, and from which it contradicts it.
const AGREES: f64 = 30.0;
const CONTRADICTS: f64 = 60.0;
/// Samples further apart are too sparse to contradict a heading.
const DENSE: Duration = Duration(500_000);
/// Below this many km/h, a sharp turn of the motion may be a step sideways until it has gone on for so many metres.
const SIDESTEP: (f64, f64) = (8.0, 4.5);

#[derive(Default)]
pub struct Heading {
    last: Option<(Time, Coord)>,
    /// Where it was when `course` was last taken.
    anchor: Option<(Time, Coord)>,
    /// The direction of its motion.
    course: Option<f64>,
    /// The last stated heading that its motion bore out, and where that was.
    trusted: Option<(f64, Coord)>,
    /// The heading that it was last given.
    pub facing: Option<f64>,
}

/// What is known of the track.
pub struct Track {
    pub crs: Crs,
    pub jitter: f64,
    pub is_on_foot: bool,
    /// Whether a stated heading may be replaced.
    pub may_steady: bool,
}

/// From 0 to 180 degrees.
pub fn angle_between(a: f64, b: f64) -> f64 {
    let turn = (a - b).abs() % 360.0;
    turn.min(360.0 - turn)
}

impl Heading {
    /// The heading at the first of `rows`, which has a position, and whether that replaces a stated one.
    /// `kmh` is its stated or derived speed.
    pub fn next(
        &mut self,
        rows: &[Report],
        position: Coord,
        kmh: Option<f64>,
        track: &Track,
    ) -> (Option<f64>, bool) {
        let row = &rows[0];
        if self.last.is_none_or(|(then, _)| row.time < then || row.time - then > MAX_GAP) {
            *self = Self { anchor: Some((row.time, position)), ..Self::default() };
            // One that stands at first faces as it will drive off.
            let drives = |row: &&Report| row.speed.get().is_some_and(|kmh| kmh >= CREEPING);
            self.trusted = rows
                .iter()
                .find(drives)
                .filter(|_| !drives(&row))
                .and_then(|row| row.heading.get().zip(row.position()));
        }
        let (frame, before) = (Frame::at(track.crs, position), self.last.replace((row.time, position)));
        let is_dense = before.is_none_or(|(then, _)| row.time - then <= DENSE);
        let course = self.course;
        self.follow(row, &frame, position, is_dense && !track.is_on_foot, track.jitter);
        let Some(stated) = row.heading.get() else {
            self.facing = if self.course == course { self.facing.or(course) } else { self.course };
            return (self.facing, false);
        };
        let steps = [
            before.map(|(_, from)| -frame.project(from)),
            rows.get(1).and_then(Report::position).map(|to| frame.project(to)),
        ];
        let replacement = (track.may_steady && is_dense && !track.is_on_foot)
            .then(|| self.steady(stated, kmh?, &frame, position, steps))
            .flatten();
        self.facing = replacement.or(Some(stated));
        (self.facing, replacement.is_some())
    }

    fn follow(&mut self, row: &Report, frame: &Frame, position: Coord, may_sidestep: bool, jitter: f64) {
        let Some((since, anchor)) = self.anchor else { return };
        let way = -frame.project(anchor);
        // A simulated vehicle changes lanes in a queue by sliding sideways, at a speed of 0.
        if may_sidestep && self.course.is_some() && row.speed.get().is_some_and(|kmh| kmh < STANDING) {
            self.anchor = Some((row.time, position));
        } else if norm(way) >= HEADING_BASE.max(8.0 * jitter) {
            let (course, kmh) = (hundredths(bearing_of(way)), norm(way) / (row.time - since).seconds() * 3.6);
            let is_sideways =
                self.course.is_some_and(|old| (angle_between(old, course) - 90.0).abs() < 90.0 - CONTRADICTS);
            if !(may_sidestep && is_sideways && kmh < SIDESTEP.0 && norm(way) < SIDESTEP.1) {
                (self.anchor, self.course) = (Some((row.time, position)), Some(course));
            }
        }
    }

    /// The heading to take instead of one that cannot be true. `steps` are the ways to this sample and on from it.
    fn steady(
        &mut self,
        stated: f64,
        kmh: f64,
        frame: &Frame,
        position: Coord,
        steps: [Option<Coord>; 2],
    ) -> Option<f64> {
        let turned = self.trusted.map(|(trusted, _)| angle_between(stated, trusted));
        if kmh < CREEPING {
            let (trusted, place) = self.trusted?;
            return (turned? > TURNING.0 + TURNING.1 * norm(frame.project(place))).then_some(trusted);
        }
        let off_course = self.course.map_or(0.0, |course| angle_between(stated, course));
        let is_reversing = off_course > 180.0 - AGREES && turned.is_none_or(|turned| turned < AGREES);
        if off_course < AGREES || is_reversing {
            self.trusted = Some((stated, position));
            return None;
        }
        let is_borne_out =
            |step: &Coord| norm(*step) > 0.0 && angle_between(stated, bearing_of(*step)) < CONTRADICTS;
        let is_wrong =
            off_course > CONTRADICTS && turned? > CONTRADICTS && !steps.iter().flatten().any(is_borne_out);
        self.course.filter(|_| is_wrong)
    }
}

/// Rounds a bearing, which stays below 360.
fn hundredths(degrees: f64) -> f64 {
    Some((degrees * 100.0).round() / 100.0).filter(|rounded| *rounded < 360.0).unwrap_or(0.0)
}
