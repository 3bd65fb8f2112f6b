//! Coordinate systems, and which geometries fit into them.

use std::fmt;

use geo_types::Coord;

use super::Value;
use crate::diagnostic::{Diagnostic, Result};

const MAX_VERTICES: usize = 1_000_000;
/// Far beyond any map, and far from where products of coordinates overflow.
const MAX_COORDINATE: f64 = 1e12;

/// The coordinate system of a knowledge base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Crs {
    /// Longitude and latitude, in degrees.
    #[default]
    Wgs84,
    /// Metres on a plane, y up.
    Local,
}

impl Crs {
    /// As `check`, without the reason.
    #[inline]
    pub(crate) fn holds(self, vertex: Coord) -> bool {
        let (east, north) =
            if self == Self::Wgs84 { (180.0, 90.0) } else { (MAX_COORDINATE, MAX_COORDINATE) };
        vertex.x.abs() <= east && vertex.y.abs() <= north
    }

    /// Refuses a vertex that is no place in this system.
    pub(crate) fn check(self, value: &Value) -> Result<()> {
        if value.vertices().len() > MAX_VERTICES {
            return Err(Diagnostic::new(format!(
                "a geometry has more than {MAX_VERTICES} vertices, which is the limit"
            )));
        }
        if !value.vertices().iter().all(|vertex| Self::Local.holds(*vertex)) {
            return Err(Diagnostic::new(format!("a coordinate is not a number within ±{MAX_COORDINATE:e}")));
        }
        let stray = value.vertices().iter().find(|vertex| !Self::Wgs84.holds(**vertex));
        let (Self::Wgs84, Some(Coord { x, y })) = (self, stray) else { return Ok(()) };
        let cause = if y.abs() > 90.0 {
            format!("latitude {y} is not between -90 and 90")
        } else {
            format!("longitude {x} is not between -180 and 180")
        };
        Err(Diagnostic::new(cause).hint("longitude comes first; for metres on a plane, use --crs local"))
    }
}

impl fmt::Display for Crs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Wgs84 => "wgs84",
            Self::Local => "local",
        })
    }
}
