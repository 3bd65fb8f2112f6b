//! Well-known text.

use std::str::FromStr;

use geo_types::Geometry;
use wkt::Wkt;

use super::{Crs, Value};
use crate::diagnostic::{Diagnostic, Result, excerpt};

/// The parser recurses, so deeper text is refused before it gets there.
const MAX_WKT_DEPTH: i32 = 16;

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
