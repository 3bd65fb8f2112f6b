//! The cells of small delimited files, and geometries in cells.

use geo_traits::to_geo::ToGeoGeometry;

use super::panics::without_panic;
use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::model::{Crs, Value, parse_wkt};
use crate::syntax::looks_like_wkt;

/// The cells of a line, separated by semicolons, tabs, commas or spaces: the first of these that it has.
pub fn split(line: &str) -> Vec<&str> {
    let line = line.trim();
    let cells: Vec<&str> = match [';', '\t', ','].into_iter().find(|separator| line.contains(*separator)) {
        Some(separator) => line.trim_end_matches(separator).split(separator).collect(),
        None => line.split_whitespace().collect(),
    };
    cells.into_iter().map(|cell| cell.trim().trim_matches('"')).collect()
}

/// A comma that is left in a cell after `split` is a decimal one.
pub fn number(cell: &str) -> Result<f64> {
    let parsed = fast_float2::parse::<f64, _>(cell)
        .or_else(|_| fast_float2::parse(cell.replace('−', "-").replacen(',', ".", 1)));
    parsed.ok().filter(|number| number.abs() <= 1e12).ok_or_else(|| match cell {
        "" => Diagnostic::new("a cell is empty"),
        _ => Diagnostic::new(format!("`{}` is not a number of a size that can be meant", excerpt(cell))),
    })
}

/// Each line that is neither blank nor a comment, with its number.
pub fn lines(text: &str) -> impl Iterator<Item = (u64, Vec<&str>)> {
    let numbered = (1..).zip(text.split(if text.contains('\n') { '\n' } else { '\r' }));
    let kept = numbered.filter(|(_, line)| !line.trim_start().starts_with('#'));
    kept.map(|(number, line)| (number, split(line)))
        .filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()))
}

/// The geometry, if the text is meant as one.
pub fn wkt(text: &str) -> Option<Result<Value>> {
    let is_wkt = text.ends_with(')') && looks_like_wkt(text) && !text.chars().take(5).any(char::is_lowercase);
    is_wkt.then(|| parse_wkt(text))
}

/// `None` for an empty geometry.
pub fn wkb(bytes: &[u8]) -> Result<Option<Value>> {
    // The library trusts the counts in the bytes.
    let parsed =
        without_panic(|| wkb::reader::read_wkb(bytes).ok().map(|geometry| geometry.try_to_geometry()));
    let value = parsed
        .flatten()
        .ok_or_else(|| Diagnostic::new("a geometry is not valid WKB"))?
        .and_then(Value::from_geometry);
    value.iter().try_for_each(|value| Crs::Local.check(value)).map(|()| value)
}
