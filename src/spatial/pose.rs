//! A road user as a moving rectangle.

use geo_types::{Coord, Polygon};

use super::frame::{Frame, cross, dot};
use crate::model::{Crs, Value};

/// Metres from which a movement gives a heading.
pub const HEADING_BASE: f64 = 1.5;

/// A heading's sine and cosine are rounded, which must not push a point off a diagonal.
const DIAGONAL_SLACK: f64 = 1e-9;

#[derive(Clone, Copy)]
pub struct Pose {
    /// The middle of the front bumper.
    pub front: Coord,
    /// A unit vector, x east and y north.
    pub facing: Coord,
    /// In m/s.
    pub speed: f64,
    pub length: f64,
    pub width: f64,
}

/// The quarter around a road user that something lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Front,
    Left,
    Right,
    Behind,
}

impl Pose {
    pub fn footprint(&self, crs: Crs) -> Option<Value> {
        let (frame, left, back) =
            (Frame::at(crs, self.front), self.left() * (self.width / 2.0), self.facing * -self.length);
        let corners = [left, left + back, back - left, -left].map(|corner| frame.unproject(corner));
        Value::from_geometry(Polygon::new(corners.to_vec().into(), Vec::new()).into())
            .filter(|_| self.length > 0.0 && self.width > 0.0 && self.length + self.width < 1e6)
    }

    /// Metres ahead of the front bumper as x, and to its left as y.
    pub fn view_of(&self, crs: Crs, point: Coord) -> Coord {
        let offset = Frame::at(crs, self.front).project(point);
        Coord { x: dot(self.facing, offset), y: cross(self.facing, offset) }
    }

    /// The diagonals count as front and behind. `None` for its own position.
    pub fn direction_of(&self, crs: Crs, point: Coord) -> Option<Direction> {
        let Coord { x: ahead, y: left } = self.view_of(crs, point);
        match (ahead.abs() >= left.abs() * (1.0 - DIAGONAL_SLACK), ahead > 0.0, left > 0.0) {
            _ if point == self.front => None,
            (true, true, _) => Some(Direction::Front),
            (true, false, _) => Some(Direction::Behind),
            (false, _, true) => Some(Direction::Left),
            (false, _, false) => Some(Direction::Right),
        }
    }

    /// Seconds until the footprints touch if both keep their velocity: 0 if they do, `None` if they never will.
    pub fn time_to_collision(&self, other: &Self, crs: Crs) -> Option<f64> {
        let apart = Frame::at(crs, self.front).project(other.front) - other.facing * (other.length / 2.0)
            + self.facing * (self.length / 2.0);
        let closing = other.facing * other.speed - self.facing * self.speed;
        let (mut first, mut last) = (0.0, f64::INFINITY);
        // Two rectangles overlap when their shadows do on each of their four axes.
        for axis in [self.facing, self.left(), other.facing, other.left()] {
            let half_shadow = |pose: &Self| {
                (pose.length * dot(pose.facing, axis).abs() + pose.width * dot(pose.left(), axis).abs()) / 2.0
            };
            let (reach, gap, rate) =
                (half_shadow(self) + half_shadow(other), dot(apart, axis), dot(closing, axis));
            if rate.abs() > 1e-9 {
                let (a, b) = ((-reach - gap) / rate, (reach - gap) / rate);
                (first, last) = (a.min(b).max(first), a.max(b).min(last));
            } else if gap.abs() > reach {
                return None;
            }
        }
        (first <= last).then_some(first)
    }

    fn left(&self) -> Coord {
        Coord { x: -self.facing.y, y: self.facing.x }
    }
}
