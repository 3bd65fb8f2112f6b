//! Values and times.

use std::cmp::Ordering;
use std::fmt;

use super::{Position, Shape};

pub type Name = &'static str;
/// Microseconds, so that the edges of windows are exact.
pub type Time = i64;
pub type Row = Vec<Value>;

pub const SECOND: Time = 1_000_000;
pub const FOREVER: Time = Time::MAX / 4;

pub fn seconds(time: Time) -> f64 {
    time as f64 / SECOND as f64
}

/// The order of the variants is the order of items at one time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Number(Number),
    Name(Name),
    Interval(Time, Time),
    Shape(Shape),
    /// An individual that the ontology only implies.
    Implied(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number(pub f64);

impl Value {
    pub fn number(number: impl Into<f64>) -> Self {
        // Adding zero turns -0 into 0, which the total order would tell apart.
        Self::Number(Number(number.into() + 0.0))
    }

    /// What is infinite or undefined has no value.
    pub fn finite(number: f64) -> Option<Self> {
        number.is_finite().then(|| Self::number(number))
    }

    pub fn point(position: Position) -> Self {
        Self::Shape(Shape::Point(position))
    }

    /// An instant is the number of its seconds.
    pub fn instant(time: Time) -> Self {
        Self::number(seconds(time))
    }

    pub fn as_number(&self) -> Option<f64> {
        if let Self::Number(Number(number)) = self { Some(*number) } else { None }
    }

    pub fn as_position(&self) -> Option<Position> {
        if let Self::Shape(Shape::Point(position)) = self { Some(*position) } else { None }
    }

    pub fn as_instant(&self) -> Option<Time> {
        self.as_number().map(|number| (number * SECOND as f64).round() as Time)
    }

    /// An instant counts as an interval of no length.
    pub fn as_interval(&self) -> Option<(Time, Time)> {
        match self {
            Self::Interval(start, end) => Some((*start, *end)),
            _ => self.as_instant().map(|time| (time, time)),
        }
    }

    pub fn is_known(&self) -> bool {
        !matches!(self, Self::Implied(_))
    }
}

impl Eq for Number {}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(Number(number)) => write!(f, "{number}"),
            Self::Name(name) => write!(f, "{name}"),
            Self::Interval(start, end) => write!(f, "[{}, {}]", seconds(*start), seconds(*end)),
            Self::Shape(shape) => write!(f, "{shape}"),
            Self::Implied(_) => unreachable!("an implied individual is in no fact, query or answer"),
        }
    }
}
