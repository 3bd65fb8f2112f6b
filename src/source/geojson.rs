//! GeoJSON, and the moving points of OGC's Moving Features JSON.

use geo_types::{Coord, Geometry};
use itertools::Itertools;
use serde_json::Value as Json;

use super::features::{Feature, Features, name_in};
use super::file::SourceFile;
use super::intake::Intake;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Crs, Time, Value};

pub fn is_geojson(start: &str) -> bool {
    ["\"FeatureCollection\"", "\"Feature\"", "\"coordinates\""].iter().any(|word| start.contains(word))
        && !start.contains("\"@context\"")
}

/// A collection, or one feature or geometry after the other.
pub fn read(file: SourceFile, intake: &mut Intake) -> Result<()> {
    let mut features = Features::new(&file, intake);
    let text = file.into_text()?.replace('\u{1e}', "");
    let (mut count, mut declared) = (0, None);
    for document in serde_json::Deserializer::from_str(&text).into_iter::<Json>() {
        let document = document.map_err(|error| {
            Diagnostic::new(format!("invalid JSON: {error}")).on_line(features.origin(), error.line() as u64)
        })?;
        declared =
            declared.or(document.pointer("/crs/properties/name").and_then(Json::as_str).map(str::to_owned));
        let all = document.get("features").unwrap_or(&document);
        for json in all.as_array().map_or(std::slice::from_ref(all), Vec::as_slice) {
            count += 1;
            let outcome = feature(json).and_then(|feature| features.add(feature, intake));
            outcome.map_err(|cause| cause.within(format_args!("{}: feature {count}", features.origin())))?;
        }
    }
    // Before 2016, GeoJSON could name another system than degrees.
    features.finish(declared.as_deref().and_then(|name| name.rsplit([':', '/']).next()), intake)
}

fn feature(json: &Json) -> Result<Feature> {
    let (geometry, properties) = match json["type"].as_str() {
        Some("Feature") => (&json["geometry"], json["properties"].as_object().cloned().unwrap_or_default()),
        Some(_) => (json, Default::default()),
        None => return Err(Diagnostic::new("it has no `type`")),
    };
    let track = json
        .get("temporalGeometry")
        .filter(|moving| !moving.is_null())
        .map(track)
        .transpose()?
        .unwrap_or_default();
    Ok(Feature {
        id: name_in(&json["id"]),
        shape: (!geometry.is_null()).then(|| shape(geometry)).transpose()?,
        properties,
        track,
    })
}

fn track(moving: &Json) -> Result<Vec<(Time, Coord)>> {
    let items = |key: &str| moving[key].as_array().map_or(&[][..], Vec::as_slice);
    if moving["type"] == "MovingGeometryCollection" {
        return items("prisms").iter().map(track).flatten_ok().collect();
    } else if moving["type"] != "MovingPoint" || items("datetimes").len() != items("coordinates").len() {
        return Err(Diagnostic::new(
            "its `temporalGeometry` is not a MovingPoint with a time for each position",
        ));
    }
    let sample = |(time, at): (&Json, &Json)| {
        let time = time
            .as_f64()
            .and_then(|milliseconds| Time::from_seconds(milliseconds / 1000.0))
            .map_or_else(|| Time::parse(time.as_str().unwrap_or_default()), Ok)?;
        Ok((
            time,
            at[0]
                .as_f64()
                .zip(at[1].as_f64())
                .ok_or_else(|| Diagnostic::new("a position needs two numbers"))?
                .into(),
        ))
    };
    items("datetimes").iter().zip(items("coordinates")).map(sample).collect()
}

fn shape(json: &Json) -> Result<Option<Value>> {
    let invalid = |error: &dyn std::fmt::Display| Diagnostic::new(format!("invalid geometry: {error}"));
    if json["coordinates"].as_array().is_some_and(Vec::is_empty) {
        return Ok(None);
    }
    check_positions(json).map_err(|cause| invalid(&cause))?;
    let parsed: geojson::Geometry = serde_json::from_value(json.clone()).map_err(|error| invalid(&error))?;
    let value = Value::from_geometry(Geometry::try_from(parsed).map_err(|error| invalid(&error))?);
    value.iter().try_for_each(|value| Crs::Local.check(value))?;
    Ok(value)
}

/// The conversion would close an open ring silently, and trusts positions to have two numbers.
fn check_positions(geometry: &Json) -> Result<(), &'static str> {
    fn check(coordinates: &Json, depth: usize, is_polygon: bool) -> Result<(), &'static str> {
        match (depth, coordinates.as_array().map_or(&[][..], Vec::as_slice)) {
            (0, [Json::Number(_), Json::Number(_), ..]) => Ok(()),
            (0, _) => Err("a position needs two numbers"),
            (1, ring) if is_polygon && (ring.len() < 4 || ring.first() != ring.last()) => {
                Err("a ring needs four points or more, and ends where it starts")
            }
            (_, []) => Err("a part of it is empty"),
            (_, parts) => parts.iter().try_for_each(|part| check(part, depth - 1, is_polygon)),
        }
    }
    let kind = geometry["type"].as_str().unwrap_or_default();
    match ["Point", "LineString", "Polygon"].iter().position(|simple| kind.ends_with(simple)) {
        Some(depth) => {
            check(&geometry["coordinates"], depth + usize::from(kind.starts_with("Multi")), depth == 2)
        }
        None => geometry["geometries"].as_array().into_iter().flatten().try_for_each(check_positions),
    }
}
