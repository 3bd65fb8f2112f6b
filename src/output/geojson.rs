//! A feature for each row. The row's first geometry is the feature's; the rest are properties.

use std::io::{self, Write};

use geo::orient::{Direction, Orient};
use geo_types::Geometry;
use itertools::Itertools;

use super::json::{write_list, write_value};
use super::{Side, texts_of};
use crate::model::{Texts, Value};
use crate::query::Answer;

pub fn write(answer: &Answer, out: &mut impl Write) -> io::Result<()> {
    write_placed(answer, &[], out)
}

/// `places` has a geometry for each row, which a row gets if it has none of its own.
pub fn write_placed(answer: &Answer, places: &[Option<Value>], out: &mut impl Write) -> io::Result<()> {
    write_collection(answer, features(None, answer, places)?.iter(), out)
}

pub fn write_collection<'f>(
    heading: &Answer,
    features: impl Iterator<Item = &'f [u8]>,
    out: &mut impl Write,
) -> io::Result<()> {
    write!(out, "{{\"type\": \"FeatureCollection\", \"at\": {}, \"features\": ", heading.at)?;
    write_list(features, out, |feature, out| out.write_all(feature))?;
    out.write_all(b"}\n")
}

/// With outer rings counter-clockwise and holes clockwise, as RFC 7946 asks.
pub fn wound(geometry: &Geometry) -> geojson::Geometry {
    fn orient(geometry: &Geometry) -> Geometry {
        match geometry {
            Geometry::Polygon(polygon) => polygon.orient(Direction::Default).into(),
            Geometry::MultiPolygon(polygons) => polygons.orient(Direction::Default).into(),
            Geometry::GeometryCollection(parts) => {
                Geometry::GeometryCollection(parts.iter().map(orient).collect())
            }
            other => other.clone(),
        }
    }
    geojson::Geometry::from(&orient(geometry))
}

/// Those of a change have a member `change`.
pub(super) fn features(side: Option<Side>, answer: &Answer, places: &[Option<Value>]) -> io::Result<Texts> {
    texts_of(answer.values().enumerate(), |(index, row), out| {
        out.write_all(b"{\"type\": \"Feature\", ")?;
        if let Some(side) = side {
            write!(out, "\"change\": \"{}\", ", side.word())?;
        }
        let shape = row.iter().enumerate().find_map(|(column, value)| Some((column, value.geometry()?)));
        let shape = shape.or_else(|| Some((row.len(), places.get(index)?.as_ref()?.geometry()?)));
        out.write_all(b"\"geometry\": ")?;
        serde_json::to_writer(&mut *out, &shape.as_ref().map(|(_, geometry)| wound(geometry)))?;
        out.write_all(b", \"properties\": {")?;
        let others = answer
            .columns()
            .iter()
            .zip(row)
            .enumerate()
            .filter(|(column, _)| shape.as_ref().is_none_or(|(used, _)| used != column));
        for (index, (title, value)) in others.map(|(_, cell)| cell).unique_by(|(title, _)| *title).enumerate()
        {
            write!(
                out,
                "{}{}: ",
                if index > 0 { ", " } else { "" },
                serde_json::Value::from(title.as_str())
            )?;
            write_value(value, answer, out)?;
        }
        out.write_all(b"}}")
    })
}
