//! Bounding boxes.

use geo_types::Coord;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min: Coord,
    pub max: Coord,
}

impl Bounds {
    /// It meets nothing, and a join with it changes nothing.
    pub const NOWHERE: Self = Self {
        min: Coord { x: f64::INFINITY, y: f64::INFINITY },
        max: Coord { x: f64::NEG_INFINITY, y: f64::NEG_INFINITY },
    };

    #[inline]
    pub fn at(point: Coord) -> Self {
        Self { min: point, max: point }
    }

    #[inline]
    pub fn between(a: Coord, b: Coord) -> Self {
        Self::at(a).join(Self::at(b))
    }

    #[inline]
    pub fn around(points: &[Coord]) -> Self {
        points.iter().fold(Self::NOWHERE, |bounds, &point| bounds.join(Self::at(point)))
    }

    #[inline]
    pub fn join(self, other: Self) -> Self {
        // Plain comparisons are one instruction each; `f64::min` also has to handle NaN.
        let low = |a: f64, b: f64| if a < b { a } else { b };
        let high = |a: f64, b: f64| if a > b { a } else { b };
        Self {
            min: Coord { x: low(self.min.x, other.min.x), y: low(self.min.y, other.min.y) },
            max: Coord { x: high(self.max.x, other.max.x), y: high(self.max.y, other.max.y) },
        }
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        (self.min.x <= other.max.x)
            & (other.min.x <= self.max.x)
            & (self.min.y <= other.max.y)
            & (other.min.y <= self.max.y)
    }

    #[inline]
    pub fn covers(&self, other: &Self) -> bool {
        (self.min.x <= other.min.x)
            & (other.max.x <= self.max.x)
            & (self.min.y <= other.min.y)
            & (other.max.y <= self.max.y)
    }
}
