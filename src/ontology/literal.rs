//! RDF literals as values.

use geo::MapCoords;
use geo_types::Coord;

use super::terms::XSD;
use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::model::{Crs, Names, Time, Value, parse_wkt};
use crate::syntax::looks_like_wkt;

const NUMERIC: [&str; 16] = [
    "decimal",
    "double",
    "float",
    "integer",
    "long",
    "int",
    "short",
    "byte",
    "nonNegativeInteger",
    "positiveInteger",
    "nonPositiveInteger",
    "negativeInteger",
    "unsignedLong",
    "unsignedInt",
    "unsignedShort",
    "unsignedByte",
];

/// Whether a literal is a date or a time that names no instant, for want of a zone.
pub fn lacks_zone(text: &str, datatype: &str) -> bool {
    matches!(datatype.strip_prefix(XSD), Some("date" | "dateTime")) && Time::parse(text.trim()).is_err()
}

/// The value, and the coordinate system if the literal names one.
pub fn value_of(text: &str, datatype: &str, names: &mut Names) -> Result<(Value, Option<Crs>)> {
    let invalid = |wanted: &str| Diagnostic::new(format!("`{}` is not {wanted}", excerpt(text)));
    let trimmed = text.trim();
    let value = match datatype.strip_prefix(XSD).unwrap_or_default() {
        numeric if NUMERIC.contains(&numeric) => {
            trimmed.parse().ok().and_then(Value::finite).ok_or_else(|| invalid("a finite number"))?
        }
        "boolean" => match trimmed {
            "true" | "1" => Value::Bool(true),
            "false" | "0" => Value::Bool(false),
            _ => return Err(invalid("true or false")),
        },
        // Without a zone it is no instant, and stays text.
        "dateTime" | "dateTimeStamp" => {
            Time::parse(trimmed).map_or_else(|_| Value::Name(names.word(text)), Value::Instant)
        }
        _ if datatype.ends_with("#wktLiteral") => return geometry_of(trimmed),
        _ if looks_like_wkt(trimmed)
            && trimmed.starts_with(['P', 'L', 'M', 'G'])
            && !trimmed[..5].contains(char::is_lowercase) =>
        {
            parse_wkt(trimmed)?
        }
        _ => Value::Name(names.word(text)),
    };
    Ok((value, None))
}

/// GeoSPARQL's form: WKT, after an optional IRI for the coordinate system.
fn geometry_of(text: &str) -> Result<(Value, Option<Crs>)> {
    let Some((system, wkt)) = text.strip_prefix('<').and_then(|rest| rest.split_once('>')) else {
        return Ok((parse_wkt(text)?, None));
    };
    let (value, code) = (parse_wkt(wkt.trim())?, system.rsplit(['/', ':']).next());
    let value = if code == Some("CRS84") {
        Some(value)
    } else if code == Some("4326") {
        // EPSG:4326 puts the latitude first.
        value.geometry().and_then(|geometry| {
            Value::from_geometry(geometry.map_coords(|Coord { x, y }| Coord { x: y, y: x }))
        })
    } else {
        None
    };
    let unknown = || {
        Diagnostic::new(format!("the coordinate system <{system}> is not supported"))
            .hint("convert the geometry to CRS84 or EPSG:4326")
    };
    Ok((value.ok_or_else(unknown)?, Some(Crs::Wgs84)))
}
