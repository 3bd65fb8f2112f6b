//! GeoJSON: each feature is an individual, with its geometry as `hasGeo` and its properties as facts.

use geo_types::Geometry;
use serde_json::{Map, Value as Json};

use super::file::SourceFile;
use super::options::ReadOptions;
use super::placement::Placement;
use super::traits::usual_class;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Crs, Validity, Value, number_text};

pub fn is_geojson(start: &str) -> bool {
    ["\"FeatureCollection\"", "\"Feature\"", "\"coordinates\""].iter().any(|word| start.contains(word))
        && !start.contains("\"@context\"")
}

/// A collection, or one feature or geometry after the other.
pub fn read(file: SourceFile, options: &ReadOptions) -> Result<Batch> {
    let (mut batch, stem) = (Batch::new(&file.name), file.stem());
    let text = file.into_text()?.replace('\u{1e}', "");
    let (mut count, mut declared) = (0, None);
    for document in serde_json::Deserializer::from_str(&text).into_iter::<Json>() {
        let document = document.map_err(|error| {
            Diagnostic::new(format!("invalid JSON: {error}")).on_line(&batch.origin, error.line() as u64)
        })?;
        declared =
            declared.or(document.pointer("/crs/properties/name").and_then(Json::as_str).map(str::to_owned));
        let features = document.get("features").unwrap_or(&document);
        for feature in features.as_array().map_or(std::slice::from_ref(features), Vec::as_slice) {
            count += 1;
            add(feature, || format!("{stem}_{count}"), &mut batch)
                .map_err(|cause| cause.within(format_args!("{}: feature {count}", batch.origin)))?;
        }
    }
    // GeoJSON is in degrees, unless it names another system as it could before 2016, or cannot be.
    let code = declared
        .as_deref()
        .and_then(|name| name.rsplit([':', '/']).next())
        .filter(|code| !["CRS84", "4326"].contains(code));
    match code {
        Some(code) if options.crs != Some(Crs::Local) => Placement::of_epsg(code)
            .and_then(|placement| placement.conversion()?.place_all(&mut batch))
            .map_err(|cause| cause.within(&batch.origin))?,
        _ if options.crs == Some(Crs::Local) || options.placement.is_some() && batch.off_globe.is_some() => {}
        _ => batch.crs = batch.has_geometry.then_some((Crs::Wgs84, 1)),
    }
    Ok(batch)
}

fn add(feature: &Json, unnamed: impl FnOnce() -> String, batch: &mut Batch) -> Result<()> {
    let none = Map::new();
    let (geometry, properties) = match feature["type"].as_str() {
        Some("Feature") => (&feature["geometry"], feature["properties"].as_object().unwrap_or(&none)),
        Some(_) => (feature, &none),
        None => return Err(Diagnostic::new("it has no `type`")),
    };
    let called = |keys: &[&str]| {
        keys.iter().find_map(|wanted| {
            properties
                .iter()
                .find(|(key, value)| key.eq_ignore_ascii_case(wanted) && !value.is_null())
                .map(|(_, value)| value)
        })
    };
    let text = |value: &Json| {
        value
            .as_str()
            .map(str::to_owned)
            .or_else(|| value.as_i64().map(|id| id.to_string()))
            .or_else(|| value.as_f64().map(number_text))
    };
    let name = text(&feature["id"])
        .or_else(|| text(called(&["id", "@id"])?))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(unnamed);
    if !geometry.is_null() {
        match shape(geometry)? {
            Some(shape) => {
                batch.has_geometry = true;
                batch.off_globe = batch.off_globe.take().or_else(|| {
                    Crs::Wgs84
                        .check(&shape)
                        .err()
                        .map(|cause| cause.within(format_args!("{}: `{name}`", batch.origin)))
                });
                batch.property("hasGeo", &name, shape, Validity::Always);
            }
            None => batch.skip("empty geometries"),
        }
    }
    let classes = called(&["class", "type"])
        .map(|class| class.as_array().map_or(std::slice::from_ref(class), Vec::as_slice));
    for class in classes.into_iter().flatten().filter_map(Json::as_str).filter(|class| !class.is_empty()) {
        batch.class(usual_class(class).unwrap_or(class), &name);
    }
    properties.iter().try_for_each(|(key, value)| property(&name, key, value, batch))
}

/// Each item of an array is a fact, and the keys of an object are joined by `_`.
fn property(subject: &str, key: &str, value: &Json, batch: &mut Batch) -> Result<()> {
    let value = match value {
        Json::Null => return Ok(()),
        Json::Array(items) => return items.iter().try_for_each(|item| property(subject, key, item, batch)),
        Json::Object(parts) => {
            return parts
                .iter()
                .try_for_each(|(part, item)| property(subject, &format!("{key}_{part}"), item, batch));
        }
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(number) => number
            .as_f64()
            .and_then(Value::finite)
            .ok_or_else(|| Diagnostic::new(format!("`{key}` is not a finite number")))?,
        Json::String(text) => {
            super::cells::wkt(text).transpose()?.unwrap_or_else(|| Value::Name(batch.names.word(text)))
        }
    };
    batch.property(key, subject, value, Validity::Always);
    Ok(())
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
