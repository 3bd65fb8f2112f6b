//! Geometries, held with the bounding boxes that let most tests skip most vertices.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use geo_types::{Coord, Geometry, LineString, Polygon};
use wkt::Wkt;

use super::Value;
use crate::diagnostic::{Diagnostic, Result, excerpt};

/// Edges under one bounding box.
const PIECE_EDGES: usize = 16;
/// The WKT parser recurses, so deeper text is refused before it gets there.
const MAX_VERTICES: usize = 1_000_000;
const MAX_WKT_DEPTH: i32 = 16;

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min: Coord,
    pub max: Coord,
}

/// A few consecutive vertices of one line or ring, or a lone point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    pub bounds: Bounds,
    first: u32,
    last: u32,
}

#[derive(Debug, PartialEq)]
pub struct Shape {
    bounds: Bounds,
    vertices: Vec<Coord>,
    pieces: Vec<Piece>,
    /// `None` for a line, whose vertices say it all.
    structure: Option<Geometry>,
}

impl Shape {
    /// Needs two vertices or more.
    pub(super) fn path(vertices: Vec<Coord>) -> Self {
        let pieces: Vec<Piece> = cut(&vertices, 0).collect();
        Self { bounds: Bounds::around(&pieces), vertices, pieces, structure: None }
    }

    pub(super) fn new(geometry: Geometry) -> Option<Self> {
        let (mut vertices, mut pieces) = (Vec::new(), Vec::new());
        each_chain(&geometry, &mut |chain| {
            pieces.extend(cut(chain, vertices.len()));
            vertices.extend_from_slice(chain);
        });
        (!pieces.is_empty()).then(|| Self {
            bounds: Bounds::around(&pieces),
            vertices,
            pieces,
            structure: Some(geometry),
        })
    }

    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    pub fn vertices(&self) -> &[Coord] {
        &self.vertices
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    pub fn vertices_of(&self, piece: &Piece) -> &[Coord] {
        &self.vertices[piece.first as usize..=piece.last as usize]
    }

    /// The geometry, unless it is a single line.
    pub fn structure(&self) -> Option<&Geometry> {
        self.structure.as_ref()
    }

    pub fn geometry(&self) -> Cow<'_, Geometry> {
        let line = || Cow::Owned(LineString(self.vertices.clone()).into());
        self.structure.as_ref().map_or_else(line, Cow::Borrowed)
    }
}

fn cut(chain: &[Coord], offset: usize) -> impl Iterator<Item = Piece> {
    let edges = if chain.len() == 1 { 1 } else { chain.len().saturating_sub(1) };
    (0..edges).step_by(PIECE_EDGES).map(move |first| {
        let last = (first + PIECE_EDGES).min(chain.len() - 1);
        let bounds = chain[first..=last]
            .iter()
            .fold(Bounds::at(chain[first]), |bounds, &vertex| bounds.join(Bounds::at(vertex)));
        Piece { bounds, first: (offset + first) as u32, last: (offset + last) as u32 }
    })
}

/// Visits every point, line and ring.
fn each_chain(geometry: &Geometry, visit: &mut dyn FnMut(&[Coord])) {
    let mut rings = |polygon: &Polygon| {
        std::iter::once(polygon.exterior()).chain(polygon.interiors()).for_each(|ring| visit(&ring.0));
    };
    match geometry {
        Geometry::Polygon(polygon) => rings(polygon),
        Geometry::MultiPolygon(polygons) => polygons.iter().for_each(rings),
        Geometry::Rect(rect) => rings(&rect.to_polygon()),
        Geometry::Triangle(triangle) => rings(&triangle.to_polygon()),
        Geometry::Point(point) => visit(&[point.0]),
        Geometry::MultiPoint(points) => points.iter().for_each(|point| visit(&[point.0])),
        Geometry::Line(line) => visit(&[line.start, line.end]),
        Geometry::LineString(line) => visit(&line.0),
        Geometry::MultiLineString(lines) => lines.iter().for_each(|line| visit(&line.0)),
        Geometry::GeometryCollection(parts) => parts.iter().for_each(|part| each_chain(part, visit)),
    }
}

impl Bounds {
    pub fn at(point: Coord) -> Self {
        Self { min: point, max: point }
    }

    pub fn between(a: Coord, b: Coord) -> Self {
        Self::at(a).join(Self::at(b))
    }

    fn around(pieces: &[Piece]) -> Self {
        pieces.iter().fold(pieces[0].bounds, |bounds, piece| bounds.join(piece.bounds))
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

    pub fn covers(&self, other: &Self) -> bool {
        self.join(*other) == *self
    }
}

impl Crs {
    /// Refuses a vertex that is no place in this system.
    pub(crate) fn check(self, value: &Value) -> Result<()> {
        if value.vertices().len() > MAX_VERTICES {
            return Err(Diagnostic::new(format!(
                "a geometry has more than {MAX_VERTICES} vertices, which is the limit"
            )));
        }
        if !value
            .vertices()
            .iter()
            .all(|vertex| vertex.x.abs() <= MAX_COORDINATE && vertex.y.abs() <= MAX_COORDINATE)
        {
            return Err(Diagnostic::new(format!("a coordinate is not a number within ±{MAX_COORDINATE:e}")));
        }
        let stray = value.vertices().iter().find(|vertex| vertex.x.abs() > 180.0 || vertex.y.abs() > 90.0);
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

/// Reads one geometry in well-known text. Heights are dropped.
pub fn parse_wkt(text: &str) -> Result<Value> {
    let invalid = |cause: &str| Diagnostic::new(format!("invalid WKT `{}`: {cause}", excerpt(text)));
    let mut depth = 0;
    for (at, byte) in text.bytes().enumerate() {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        if depth > MAX_WKT_DEPTH {
            return Err(invalid(&format!("brackets nest more than {MAX_WKT_DEPTH} deep")));
        }
        if byte == b')' && depth <= 0 && !text[at + 1..].trim().is_empty() {
            return Err(invalid("text follows the closing bracket"));
        }
    }
    let parsed = Wkt::<f64>::from_str(text).map_err(invalid)?;
    check_parts(&parsed).map_err(invalid)?;
    let value = Geometry::try_from(parsed)
        .ok()
        .and_then(Value::from_geometry)
        .ok_or_else(|| invalid("it is empty"))?;
    Crs::Local.check(&value).map_err(|cause| invalid(&cause.to_string()))?;
    Ok(value)
}

/// `geo` would close an open ring silently, and so hide a vertex that was lost.
fn check_parts(parsed: &Wkt<f64>) -> Result<(), &'static str> {
    let line = |line: &wkt::types::LineString<f64>| match line.coords() {
        [_] => Err("a line needs two points or more"),
        _ => Ok(()),
    };
    let polygon = |polygon: &wkt::types::Polygon<f64>| {
        polygon.rings().iter().try_for_each(|ring| match ring.coords() {
            [first, _, _, .., last] if (first.x, first.y) == (last.x, last.y) => Ok(()),
            _ => Err("a ring needs four points or more, and ends where it starts"),
        })
    };
    match parsed {
        Wkt::Point(_) | Wkt::MultiPoint(_) => Ok(()),
        Wkt::LineString(one) => line(one),
        Wkt::MultiLineString(many) => many.line_strings().iter().try_for_each(line),
        Wkt::Polygon(one) => polygon(one),
        Wkt::MultiPolygon(many) => many.polygons().iter().try_for_each(polygon),
        Wkt::GeometryCollection(many) => many.geometries().iter().try_for_each(check_parts),
    }
}
