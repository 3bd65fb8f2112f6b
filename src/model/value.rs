//! The values that facts hold and variables range over.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use geo_types::{Coord, Geometry};
use wkt::ToWkt;

use super::{Bounds, Interval, Name, Names, Shape, Time};

/// Numbers and coordinates are always finite, so equality is an equivalence.
#[derive(Debug)]
// With a tag of one byte, copies move the padding after it in overlapping parts, which stalls the processor.
#[repr(u64)]
pub enum Value {
    Name(Name),
    Number(f64),
    Bool(bool),
    /// Equal to the number of its seconds.
    Instant(Time),
    Interval(Interval),
    Point(Coord),
    /// Any geometry but a single point.
    Shape(Arc<Shape>),
}

impl Value {
    /// The value of a class assertion, which has none of its own.
    pub const MEMBER: Self = Self::Bool(true);

    pub fn finite(number: f64) -> Option<Self> {
        number.is_finite().then_some(Self::Number(number))
    }

    /// `None` for an empty geometry.
    pub fn from_geometry(geometry: Geometry) -> Option<Self> {
        match geometry {
            Geometry::Point(point) => Some(Self::Point(point.0)),
            Geometry::LineString(line) => Self::path(line.0),
            other => Shape::new(other).map(|shape| Self::Shape(Arc::new(shape))),
        }
    }

    /// The line through these points, repeats dropped; a point if it never moves.
    pub fn path(mut vertices: Vec<Coord>) -> Option<Self> {
        vertices.dedup();
        match vertices[..] {
            [] => None,
            [only] => Some(Self::Point(only)),
            _ => Some(Self::Shape(Arc::new(Shape::path(vertices)))),
        }
    }

    #[inline]
    pub fn name(&self) -> Option<Name> {
        if let Self::Name(name) = self { Some(*name) } else { None }
    }

    #[inline]
    pub fn rename(&mut self, new: impl FnOnce(Name) -> Name) {
        if let Self::Name(name) = self {
            *name = new(*name);
        }
    }

    pub fn flag(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    #[inline]
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Instant(time) => Some(time.seconds()),
            _ => None,
        }
    }

    pub fn instant(&self) -> Option<Time> {
        match self {
            Self::Instant(time) => Some(*time),
            Self::Number(seconds) => Time::from_seconds(*seconds),
            _ => None,
        }
    }

    /// An instant counts as an interval of no length.
    pub fn interval(&self) -> Option<Interval> {
        match self {
            Self::Interval(interval) => Some(*interval),
            _ => self.instant().map(Interval::instant),
        }
    }

    #[inline]
    pub fn bounds(&self) -> Option<Bounds> {
        match self {
            Self::Point(point) => Some(Bounds::at(*point)),
            Self::Shape(shape) => Some(shape.bounds()),
            _ => None,
        }
    }

    #[inline]
    pub fn is_geometry(&self) -> bool {
        matches!(self, Self::Point(_) | Self::Shape(_))
    }

    /// Empty for whatever is not a geometry.
    pub fn vertices(&self) -> &[Coord] {
        match self {
            Self::Point(point) => std::slice::from_ref(point),
            Self::Shape(shape) => shape.vertices(),
            _ => &[],
        }
    }

    pub fn geometry(&self) -> Option<Geometry> {
        match self {
            Self::Point(point) => Some(Geometry::Point((*point).into())),
            Self::Shape(shape) => Some(shape.geometry().into_owned()),
            _ => None,
        }
    }

    pub fn wkt(&self) -> Option<String> {
        self.geometry().map(|geometry| geometry.wkt_string())
    }

    /// The order of `<`: `None` for different kinds, and for kinds that have no order.
    pub fn compare(&self, other: &Self, names: &Names) -> Option<Ordering> {
        match (self, other) {
            (Self::Name(a), Self::Name(b)) => Some(names.compare(*a, *b)),
            (Self::Bool(a), Self::Bool(b)) => Some(a.cmp(b)),
            _ => self.number()?.partial_cmp(&other.number()?),
        }
    }

    /// A total order for sorting, with names ordered by `by_name`.
    pub fn sort_order(&self, other: &Self, by_name: impl Fn(Name, Name) -> Ordering) -> Ordering {
        let coordinates = |point: &Coord| (point.x, point.y);
        match (self, other) {
            (Self::Name(a), Self::Name(b)) => by_name(*a, *b),
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Interval(a), Self::Interval(b)) => a.cmp(b),
            _ => self.rank().cmp(&other.rank()).then_with(|| {
                let (a, b) =
                    (self.vertices().iter().map(coordinates), other.vertices().iter().map(coordinates));
                let order = self.number().partial_cmp(&other.number()).filter(|order| order.is_ne());
                let order = order.or_else(|| a.partial_cmp(b)).filter(|order| order.is_ne());
                // The same vertices can make a line, a ring or a set of points.
                order.unwrap_or_else(|| {
                    if self == other { Ordering::Equal } else { self.wkt().cmp(&other.wkt()) }
                })
            }),
        }
    }

    pub fn total_order(&self, other: &Self, names: &Names) -> Ordering {
        self.sort_order(other, |a, b| names.compare(a, b))
    }

    /// Column by column.
    pub fn row_order(a: &[Self], b: &[Self], names: &Names) -> Ordering {
        let mut orders = a.iter().zip(b).map(|(a, b)| a.total_order(b, names));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Number(_) | Self::Instant(_) => 0,
            Self::Name(_) => 1,
            Self::Bool(_) => 2,
            Self::Interval(_) => 3,
            Self::Point(_) | Self::Shape(_) => 4,
        }
    }
}

impl Clone for Value {
    /// One plain copy, where a derived clone would branch on every kind.
    #[inline(always)]
    fn clone(&self) -> Self {
        if let Self::Shape(shape) = self {
            std::mem::forget(Arc::clone(shape));
        }
        // SAFETY: the other kinds hold only `Copy` data, and a shape's count has just been raised for the copy.
        unsafe { std::ptr::read(self) }
    }
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Name(a), Self::Name(b)) => a == b,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Instant(a), Self::Instant(b)) => a == b,
            (Self::Interval(a), Self::Interval(b)) => a == b,
            (Self::Point(a), Self::Point(b)) => a == b,
            (Self::Shape(a), Self::Shape(b)) => Arc::ptr_eq(a, b) || a == b,
            _ => self.number().is_some_and(|number| Some(number) == other.number()),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Adding zero turns -0 into 0.
        let bits = |number: f64| (number + 0.0).to_bits();
        match self {
            Self::Name(name) => name.hash(state),
            Self::Number(number) => bits(*number).hash(state),
            Self::Instant(time) => bits(time.seconds()).hash(state),
            Self::Bool(flag) => flag.hash(state),
            Self::Interval(interval) => interval.hash(state),
            Self::Point(point) => (bits(point.x), bits(point.y)).hash(state),
            Self::Shape(shape) => {
                let [a, b] = shape.marks();
                (bits(a.x), bits(a.y), bits(b.x), bits(b.y)).hash(state);
            }
        }
    }
}

/// Three decimals, or three digits of a smaller number.
pub fn rounded(number: f64) -> String {
    let text = if number.abs() < 0.1 { format!("{number:.2e}") } else { format!("{number:.3}") };
    number_text(text.parse().unwrap_or(number))
}

/// The shortest text that reads back as this number; a whole number has no fraction.
pub fn number_text(number: f64) -> String {
    with_number_text(number, str::to_owned)
}

/// As `number_text`, without an allocation.
pub fn with_number_text<T>(number: f64, take: impl FnOnce(&str) -> T) -> T {
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format(number + 0.0);
    take(text.strip_suffix(".0").unwrap_or(text))
}
