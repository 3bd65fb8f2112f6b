//! Geometries in a plane of metres, and their WKT.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Mul, Sub};

use itertools::Itertools;

/// A place, or the step between two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    pub x: f64,
    pub y: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    Point(Position),
    Line(Vec<Position>),
    /// The closed outline, then the closed holes.
    Region(Vec<Vec<Position>>),
    Tree(Vec<Vec<Position>>),
}

impl Position {
    pub fn new(x: impl Into<f64>, y: impl Into<f64>) -> Self {
        Self { x: x.into() + 0.0, y: y.into() + 0.0 }
    }

    /// From the two numbers of WKT.
    pub fn parse(text: &str) -> Option<Self> {
        let (x, y) = text.split_whitespace().map(str::parse::<f64>).collect_tuple()?;
        Some(Self::new(x.ok()?, y.ok()?))
    }

    /// One metre in this direction, in degrees clockwise from north.
    pub fn towards(heading: f64) -> Self {
        Self::new(heading.to_radians().sin(), heading.to_radians().cos())
    }

    pub fn turned_left(self) -> Self {
        Self::new(-self.y, self.x)
    }

    pub fn dot(self, other: Self) -> f64 {
        self.x * other.x + self.y * other.y
    }

    /// Positive if `other` points to the left of this.
    pub fn cross(self, other: Self) -> f64 {
        self.turned_left().dot(other)
    }

    pub fn length(self) -> f64 {
        self.dot(self).sqrt()
    }

    pub fn distance_to_segment(self, from: Self, to: Self) -> f64 {
        let step = to - from;
        let part = if from == to { 0.0 } else { (self - from).dot(step) / step.dot(step) };
        (self - (from + step * part.clamp(0.0, 1.0))).length()
    }
}

impl Shape {
    /// Through these positions without repeats, which may leave a point.
    pub fn path(positions: impl IntoIterator<Item = Position>) -> Option<Self> {
        let positions = positions.into_iter().dedup().collect_vec();
        match positions[..] {
            [] => None,
            [only] => Some(Self::Point(only)),
            _ => Some(Self::Line(positions)),
        }
    }

    pub fn region(rings: impl IntoIterator<Item = Vec<Position>>) -> Self {
        Self::Region(rings.into_iter().map(|corners| [&corners[..], &corners[..1]].concat()).collect())
    }

    pub fn parts(&self) -> Vec<&[Position]> {
        match self {
            Self::Point(position) => vec![std::slice::from_ref(position)],
            Self::Line(positions) => vec![positions],
            Self::Region(parts) | Self::Tree(parts) => parts.iter().map(Vec::as_slice).collect(),
        }
    }

    pub fn edges(&self) -> Vec<(Position, Position)> {
        self.parts().into_iter().flat_map(|part| part.iter().copied().tuple_windows()).collect()
    }

    /// The lower left and the upper right corner.
    pub fn bounds(&self) -> (Position, Position) {
        let positions = self.parts().concat();
        let corner = |pick: fn(f64, f64) -> f64| {
            let corner =
                positions.iter().copied().reduce(|a, b| Position::new(pick(a.x, b.x), pick(a.y, b.y)));
            corner.expect("a shape has a position")
        };
        (corner(f64::min), corner(f64::max))
    }
}

pub fn rectangle(low: Position, high: Position) -> Vec<Position> {
    vec![low, Position::new(high.x, low.y), high, Position::new(low.x, high.y)]
}

impl Add for Position {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Position {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y)
    }
}

impl Mul<f64> for Position {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self::new(self.x * factor, self.y * factor)
    }
}

impl Eq for Position {}

impl Ord for Position {
    fn cmp(&self, other: &Self) -> Ordering {
        self.x.total_cmp(&other.x).then(self.y.total_cmp(&other.y))
    }
}

impl PartialOrd for Position {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.x, self.y)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts = self.parts().iter().map(|part| format!("({})", part.iter().join(","))).join(",");
        match self {
            Self::Point(_) => write!(f, "POINT{parts}"),
            Self::Line(_) => write!(f, "LINESTRING{parts}"),
            Self::Region(_) => write!(f, "POLYGON({parts})"),
            Self::Tree(_) => write!(f, "MULTILINESTRING({parts})"),
        }
    }
}
