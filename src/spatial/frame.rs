//! Metres around a place. No one projection serves the whole Earth, so each measure takes its own.

use geo::{Distance, Geodesic, Point};
use geo_types::Coord;

use crate::model::{Bounds, Crs};

const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
const ECCENTRICITY_SQUARED: f64 = 6.694_379_990_14e-3;
/// Metres in a degree of latitude where they are fewest, rounded down.
const SHORTEST_DEGREE: f64 = 110_000.0;
/// Up to this many degrees apart, a flat frame is within 0.01% of the geodesic.
const FLAT_DEGREES: f64 = 0.5;

/// A plane in metres, x east and y north, that touches the ellipsoid at its origin.
#[derive(Clone, Copy)]
pub struct Frame {
    origin: Coord,
    pub metres_per_unit: Coord,
    wraps: bool,
}

impl Frame {
    pub fn at(crs: Crs, origin: Coord) -> Self {
        if crs == Crs::Local {
            return Self { origin, metres_per_unit: Coord { x: 1.0, y: 1.0 }, wraps: false };
        }
        let (sin, cos) = origin.y.to_radians().sin_cos();
        let flattening = 1.0 - ECCENTRICITY_SQUARED * sin * sin;
        let degree = EQUATORIAL_RADIUS.to_radians() / flattening.sqrt();
        let metres_per_unit =
            Coord { x: degree * cos, y: degree * (1.0 - ECCENTRICITY_SQUARED) / flattening };
        Self { origin, metres_per_unit, wraps: true }
    }

    #[inline]
    pub fn project(&self, point: Coord) -> Coord {
        let offset = point - self.origin;
        let east = if self.wraps && offset.x.abs() > 180.0 {
            offset.x - 360f64.copysign(offset.x)
        } else {
            offset.x
        };
        Coord { x: east * self.metres_per_unit.x, y: offset.y * self.metres_per_unit.y }
    }

    pub fn unproject(&self, metres: Coord) -> Coord {
        self.origin + Coord { x: metres.x / self.metres_per_unit.x, y: metres.y / self.metres_per_unit.y }
    }

    /// To nine decimals, which in degrees is a tenth of a millimetre.
    pub fn unproject_rounded(&self, metres: Coord) -> Coord {
        let Coord { x, y } = self.unproject(metres) * 1e9;
        Coord { x: x.round(), y: y.round() } / 1e9
    }
}

/// The distance in metres between two points.
pub fn between(crs: Crs, a: Coord, b: Coord) -> f64 {
    let step = b - a;
    match crs {
        Crs::Local => norm(step),
        Crs::Wgs84 if is_flat(step) => {
            let scale = Frame::at(crs, (a + b) / 2.0).metres_per_unit;
            norm(Coord { x: step.x * scale.x, y: step.y * scale.y })
        }
        Crs::Wgs84 => Geodesic.distance(Point(a), Point(b)),
    }
}

/// Whether the Earth's curve can be ignored over a step of this many degrees.
pub fn is_flat(step: Coord) -> bool {
    step.x.abs() <= FLAT_DEGREES && step.y.abs() <= FLAT_DEGREES
}

#[inline]
pub fn norm(vector: Coord) -> f64 {
    dot(vector, vector).sqrt()
}

#[inline]
pub fn dot(a: Coord, b: Coord) -> f64 {
    a.x * b.x + a.y * b.y
}

/// Positive if `b` points to the left of `a`.
#[inline]
pub fn cross(a: Coord, b: Coord) -> f64 {
    a.x * b.y - a.y * b.x
}

/// How far along the edge from `start` to `end`, from 0 to 1, the point nearest to `point` lies.
#[inline]
pub fn nearest_fraction(point: Coord, start: Coord, end: Coord) -> f64 {
    let edge = end - start;
    let length_squared = dot(edge, edge);
    if length_squared > 0.0 { (dot(point - start, edge) / length_squared).clamp(0.0, 1.0) } else { 0.0 }
}

/// A box that holds every point within `metres` of `bounds`.
pub fn widen(crs: Crs, bounds: Bounds, metres: f64) -> Bounds {
    if metres <= 0.0 {
        return bounds;
    }
    if crs == Crs::Local {
        // A little more, so that rounding never loses a pair that is exactly that far apart.
        let margin = Coord { x: metres, y: metres } * (1.0 + 1e-9) + Coord { x: 1e-6, y: 1e-6 };
        return Bounds { min: bounds.min - margin, max: bounds.max + margin };
    }
    let north = metres / SHORTEST_DEGREE;
    let latitude = (bounds.min.y.abs().max(bounds.max.y.abs()) + north).min(90.0);
    let margin = Coord { x: north / latitude.to_radians().cos(), y: north };
    let mut wide = Bounds { min: bounds.min - margin, max: bounds.max + margin };
    if wide.min.x < -180.0 || wide.max.x > 180.0 {
        (wide.min.x, wide.max.x) = (-360.0, 360.0);
    }
    wide
}
