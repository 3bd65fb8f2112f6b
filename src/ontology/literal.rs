//! RDF literals as values, and back.

use geo::MapCoords;
use geo_types::Coord;
use jiff::tz::TimeZone;

use super::terms::{GEO, XSD};
use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::model::{Crs, Names, Time, Value, number_text, parse_wkt};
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

/// The greatest whole number up to which every one is exact as a float.
const EXACT: u128 = 1 << 53;

/// Whether a literal is a whole number that loses digits as a float.
pub fn is_inexact(text: &str, datatype: &str) -> bool {
    let digits = text.trim().trim_start_matches(['+', '-']);
    let is_whole = datatype.strip_prefix(XSD).is_some_and(|kind| NUMERIC[3..].contains(&kind));
    is_whole
        && digits
            .parse::<u128>()
            .map_or(digits.len() > 38, |number| number > EXACT && number as f64 as u128 != number)
}

/// A date and a time with a zone or, if one is given, without. A date alone is its start, by default in UTC.
pub fn instant_of(text: &str, zone: Option<&TimeZone>) -> Option<Time> {
    let text = text.trim();
    let stamp = match text.split_at_checked(10) {
        Some((day, "")) => zone.unwrap_or(&TimeZone::UTC).to_timestamp(day.parse().ok()?),
        Some((day, offset)) if offset.starts_with(['Z', '+', '-']) => {
            format!("{day}T00:00:00{offset}").parse()
        }
        _ => text.parse().or_else(|error| zone.ok_or(error)?.to_timestamp(text.parse()?)),
    };
    stamp.ok().map(|stamp: jiff::Timestamp| Time(stamp.as_microsecond()))
}

/// The text and the datatype of any value but a name.
pub fn lexical_form(value: &Value) -> (String, String) {
    let stamp = |time: Time| jiff::Timestamp::from_microsecond(time.0).unwrap_or_default().to_string();
    let (text, datatype) = match value {
        Value::Bool(flag) => (flag.to_string(), "boolean"),
        Value::Instant(time) => (stamp(*time), "dateTime"),
        Value::Interval(interval) => (format!("{}/{}", stamp(interval.start), stamp(interval.end)), "string"),
        Value::Number(number) => match number_text(*number) {
            text if text.contains('e') => (text, "double"),
            text if text.contains('.') => (text, "decimal"),
            text => (text, "integer"),
        },
        shape => return (shape.wkt().unwrap_or_default(), format!("{GEO}wktLiteral")),
    };
    (text, format!("{XSD}{datatype}"))
}

/// The value, and the coordinate system if the literal names one. `None` for an empty geometry.
pub fn value_of(
    text: &str,
    datatype: &str,
    zone: Option<&TimeZone>,
    names: &mut Names,
) -> Result<Option<(Value, Option<Crs>)>> {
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
        "date" | "dateTime" | "dateTimeStamp" => {
            instant_of(text, zone).map_or_else(|| Value::Name(names.word(text)), Value::Instant)
        }
        _ if datatype.ends_with("#wktLiteral") => return geometry_of(trimmed),
        _ if datatype.ends_with("#gmlLiteral") && trimmed.is_empty() => return Ok(None),
        // GML that is more than points, lines and polygons, or in another system, stays text.
        _ if let Some(Ok(found)) = datatype
            .ends_with("#gmlLiteral")
            .then(|| super::gml::as_wkt(trimmed))
            .flatten()
            .map(|wkt| geometry_of(&wkt)) =>
        {
            return Ok(found);
        }
        _ if looks_like_wkt(trimmed)
            && trimmed.starts_with(['P', 'L', 'M', 'G'])
            && !trimmed[..5].contains(char::is_lowercase) =>
        {
            parse_wkt(trimmed)?
        }
        _ => Value::Name(names.word(text)),
    };
    Ok(Some((value, None)))
}

/// GeoSPARQL's form: WKT, after an optional IRI for the coordinate system.
fn geometry_of(text: &str) -> Result<Option<(Value, Option<Crs>)>> {
    let (system, wkt) = text.strip_prefix('<').and_then(|rest| rest.split_once('>')).unzip();
    let wkt = wkt.unwrap_or(text).trim();
    if wkt.is_empty() || !wkt.contains('(') && looks_like_wkt(&wkt.to_uppercase()) {
        return Ok(None);
    }
    let value = parse_wkt(wkt)?;
    let Some(system) = system else { return Ok(Some((value, None))) };
    let code = system.rsplit(['/', ':']).next();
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
    Ok(Some((value.ok_or_else(unknown)?, Some(Crs::Wgs84))))
}
