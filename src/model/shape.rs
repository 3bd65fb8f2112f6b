//! Geometries, held with the bounding boxes that let most tests skip most vertices.

use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;

use geo_types::{Coord, Geometry, LineString, Polygon};

use super::{Bounds, Track};

/// Edges under one bounding box.
pub(super) const PIECE_EDGES: usize = 16;

pub enum Shape {
    /// With its geometry, unless it is a line, whose vertices say it all.
    Drawn(Outline, Option<Geometry>),
    Track(Track),
}

pub struct Outline {
    bounds: Bounds,
    pieces: Vec<Piece>,
    vertices: Vec<Coord>,
}

/// A few consecutive vertices of one line or ring, or a lone point.
#[derive(Clone, Copy)]
pub struct Piece {
    pub bounds: Bounds,
    /// The segment of a track that holds them, if its outline does not.
    source: Option<u32>,
    first: u32,
    last: u32,
}

impl Piece {
    #[inline]
    pub(super) fn new(bounds: Bounds, source: Option<u32>, first: usize, last: usize) -> Self {
        Self { bounds, source, first: first as u32, last: last as u32 }
    }

    pub(super) fn source(&self) -> Option<u32> {
        self.source
    }

    #[inline]
    pub(super) fn range(&self) -> RangeInclusive<usize> {
        self.first as usize..=self.last as usize
    }
}

impl Outline {
    pub(super) fn new(pieces: Vec<Piece>, vertices: Vec<Coord>) -> Self {
        let bounds = pieces.iter().fold(Bounds::NOWHERE, |bounds, piece| bounds.join(piece.bounds));
        Self { bounds, pieces, vertices }
    }
}

impl Shape {
    /// Needs two vertices or more.
    pub(super) fn path(vertices: Vec<Coord>) -> Self {
        Self::Drawn(Outline::new(cut(&vertices, 0).collect(), vertices), None)
    }

    pub(super) fn new(geometry: Geometry) -> Option<Self> {
        let (mut vertices, mut pieces) = (Vec::new(), Vec::new());
        each_chain(&geometry, &mut |chain| {
            pieces.extend(cut(chain, vertices.len()));
            vertices.extend_from_slice(chain);
        });
        (!pieces.is_empty()).then(|| Self::Drawn(Outline::new(pieces, vertices), Some(geometry)))
    }

    #[inline]
    fn outline(&self) -> &Outline {
        match self {
            Self::Drawn(outline, _) => outline,
            Self::Track(track) => track.outline(),
        }
    }

    #[inline]
    pub fn track(&self) -> Option<&Track> {
        if let Self::Track(track) = self { Some(track) } else { None }
    }

    #[inline]
    pub fn bounds(&self) -> Bounds {
        self.outline().bounds
    }

    /// It copies a track, which its pieces do not.
    pub fn vertices(&self) -> &[Coord] {
        self.track().map_or_else(|| &self.outline().vertices[..], Track::vertices)
    }

    #[inline]
    pub fn pieces(&self) -> &[Piece] {
        &self.outline().pieces
    }

    #[inline]
    pub fn vertices_of(&self, piece: &Piece) -> &[Coord] {
        match self.track().zip(piece.source) {
            Some((track, source)) => &track.points_of(source)[piece.range()],
            None => &self.outline().vertices[piece.range()],
        }
    }

    /// The geometry, unless it is a single line.
    #[inline]
    pub fn structure(&self) -> Option<&Geometry> {
        if let Self::Drawn(_, structure) = self { structure.as_ref() } else { None }
    }

    pub fn geometry(&self) -> Cow<'_, Geometry> {
        let line = || Cow::Owned(LineString(self.vertices().to_vec()).into());
        self.structure().map_or_else(line, Cow::Borrowed)
    }

    /// Two points that equal shapes have in common, and that cost nothing to find.
    #[inline]
    pub(super) fn marks(&self) -> [Coord; 2] {
        match self {
            Self::Drawn(Outline { bounds, .. }, Some(_)) => [bounds.min, bounds.max],
            Self::Drawn(Outline { vertices, .. }, None) => [vertices[0], vertices[vertices.len() - 1]],
            Self::Track(track) => track.ends,
        }
    }
}

impl PartialEq for Shape {
    fn eq(&self, other: &Self) -> bool {
        self.marks() == other.marks()
            && self.vertices() == other.vertices()
            && self.structure() == other.structure()
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.geometry().fmt(f)
    }
}

fn cut(chain: &[Coord], offset: usize) -> impl Iterator<Item = Piece> {
    let edges = if chain.len() == 1 { 1 } else { chain.len().saturating_sub(1) };
    (0..edges).step_by(PIECE_EDGES).map(move |first| {
        let last = (first + PIECE_EDGES).min(chain.len() - 1);
        Piece::new(Bounds::around(&chain[first..=last]), None, offset + first, offset + last)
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
