//! A value as it travels between processes. It is no stored format.

use std::borrow::Cow;

use geo_types::{Coord, Geometry};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Interval, Name, Time, Value};

#[derive(Serialize, Deserialize)]
enum Wire<'v> {
    Name(Name),
    Number(f64),
    Bool(bool),
    Instant(Time),
    Interval(Interval),
    Point(Coord),
    Line(Cow<'v, [Coord]>),
    Other(Cow<'v, Geometry>),
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let wire = match *self {
            Self::Name(name) => Wire::Name(name),
            Self::Number(number) => Wire::Number(number),
            Self::Bool(flag) => Wire::Bool(flag),
            Self::Instant(time) => Wire::Instant(time),
            Self::Interval(interval) => Wire::Interval(interval),
            Self::Point(point) => Wire::Point(point),
            Self::Shape(ref shape) => match shape.structure() {
                Some(geometry) => Wire::Other(Cow::Borrowed(geometry)),
                None => Wire::Line(Cow::Borrowed(shape.vertices())),
            },
        };
        wire.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let empty = || D::Error::custom("an empty geometry");
        Ok(match Wire::deserialize(deserializer)? {
            Wire::Name(name) => Self::Name(name),
            Wire::Number(number) => Self::Number(number),
            Wire::Bool(flag) => Self::Bool(flag),
            Wire::Instant(time) => Self::Instant(time),
            Wire::Interval(interval) => Self::Interval(interval),
            Wire::Point(point) => Self::Point(point),
            Wire::Line(vertices) => Self::path(vertices.into_owned()).ok_or_else(empty)?,
            Wire::Other(geometry) => Self::from_geometry(geometry.into_owned()).ok_or_else(empty)?,
        })
    }
}
