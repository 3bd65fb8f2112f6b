//! A line with its lengths, for positions measured along it.

use geo_types::Coord;
use itertools::Itertools;

use super::frame::{Frame, between, cross, dot, norm};
use crate::model::Crs;

#[derive(Clone)]
pub struct Course {
    crs: Crs,
    vertices: Vec<Coord>,
    /// Metres from the start to each vertex.
    distances: Vec<f64>,
}

/// Where a point lies against one edge of a course, in metres.
#[derive(Clone, Copy)]
pub struct Location {
    /// Below zero before the course's start, and above its length after its end.
    pub along: f64,
    /// Left positive.
    pub offset: f64,
    pub distance: f64,
    /// A unit vector along the edge, x east and y north.
    pub direction: Coord,
}

/// Degrees clockwise from north.
pub fn bearing_of(direction: Coord) -> f64 {
    direction.x.atan2(direction.y).to_degrees().rem_euclid(360.0)
}

/// The unit vector of a bearing. Exact at right angles.
pub fn direction_of(bearing: f64) -> Coord {
    let (x, y) = bearing.to_radians().sin_cos();
    let exact = |part: f64| if part.abs() < 1e-15 { 0.0 } else { part };
    Coord { x: exact(x), y: exact(y) }
}

impl Course {
    /// `None` unless there are two different vertices.
    pub fn new(crs: Crs, vertices: impl IntoIterator<Item = Coord>) -> Option<Self> {
        let vertices = vertices.into_iter().dedup().collect_vec();
        let lengths = vertices.iter().tuple_windows().map(|(a, b)| between(crs, *a, *b));
        let distances = [0.0]
            .into_iter()
            .chain(lengths)
            .scan(0.0, |sum, length| Some(*sum + length).inspect(|next| *sum = *next))
            .collect();
        (vertices.len() > 1).then_some(Self { crs, vertices, distances })
    }

    pub fn vertices(&self) -> &[Coord] {
        &self.vertices
    }

    pub fn length(&self) -> f64 {
        self.distances[self.distances.len() - 1]
    }

    pub fn ends(&self) -> [Coord; 2] {
        [self.vertices[0], self.vertices[self.vertices.len() - 1]]
    }

    pub fn reversed(&self) -> Self {
        let distances = self.distances.iter().rev().map(|distance| self.length() - distance).collect();
        Self { crs: self.crs, vertices: self.vertices.iter().rev().copied().collect(), distances }
    }

    /// The origin of `frame`, against the edge that starts at vertex `edge`.
    #[inline]
    pub fn locate_on_edge(&self, edge: usize, frame: &Frame) -> Location {
        let (start, end) = (frame.project(self.vertices[edge]), frame.project(self.vertices[edge + 1]));
        let length = norm(end - start).max(f64::MIN_POSITIVE);
        let direction = (end - start) / length;
        let (ahead, offset) = (dot(-start, direction), cross(direction, -start));
        let within = ahead.clamp(0.0, length);
        let is_past_an_end = edge == 0 && ahead < 0.0 || edge + 2 == self.vertices.len() && ahead > length;
        let along = (self.distances[edge] + if is_past_an_end { ahead } else { within })
            .min(if is_past_an_end { f64::MAX } else { self.distances[edge + 1] });
        Location { along, offset, distance: norm(Coord { x: ahead - within, y: offset }), direction }
    }

    /// Against the nearest edge.
    pub fn locate(&self, point: Coord) -> Location {
        let frame = Frame::at(self.crs, point);
        let others = (1..self.vertices.len() - 1).map(|edge| self.locate_on_edge(edge, &frame));
        others.fold(
            self.locate_on_edge(0, &frame),
            |best, other| if other.distance < best.distance { other } else { best },
        )
    }

    fn edge_at(&self, metres: f64) -> usize {
        self.distances.partition_point(|distance| *distance <= metres).clamp(1, self.vertices.len() - 1) - 1
    }

    /// Beyond an end, that end.
    pub fn point_at(&self, metres: f64) -> Coord {
        let edge = self.edge_at(metres);
        match (metres - self.distances[edge]) / (self.distances[edge + 1] - self.distances[edge]) {
            fraction if fraction >= 1.0 => self.vertices[edge + 1],
            fraction => {
                self.vertices[edge] + (self.vertices[edge + 1] - self.vertices[edge]) * fraction.max(0.0)
            }
        }
    }

    pub fn direction_at(&self, metres: f64) -> Coord {
        let edge = self.edge_at(metres);
        self.locate_on_edge(edge, &Frame::at(self.crs, self.vertices[edge])).direction
    }

    /// The vertices after `from`, up to and including the point at `to`.
    pub fn stretch(&self, from: f64, to: f64) -> impl Iterator<Item = Coord> {
        let inner = self.vertices.iter().zip(&self.distances).filter(move |(_, at)| from < **at && **at < to);
        inner.map(|(vertex, _)| *vertex).chain((from < to).then(|| self.point_at(to)))
    }
}
