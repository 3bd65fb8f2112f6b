//! A camera's calibration: a table of pixels and their places on the ground.

use std::path::Path;

use geo_types::Coord;
use itertools::Itertools;

use super::{cells, read_text};
use crate::camera::{Calibration, PointPair};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Crs, Value};
use crate::spatial::norm;

/// Metres by which a point may miss the fit without a warning.
const TOLERANCE: f64 = 1.5;
const FORM: &str =
    "its header is u,v,x,y for metres or u,v,lon,lat for degrees, where u and v are a pixel's column and row";
const COLUMN: &[&str] = &["u", "column", "col", "px", "pixel_x", "image_x"];
const ROW: &[&str] = &["v", "row", "py", "pixel_y", "image_y"];
const PLACES: [(Crs, [&[&str]; 2]); 2] = [
    (Crs::Wgs84, [&["lon", "longitude", "lng"], &["lat", "latitude"]]),
    (Crs::Local, [&["x", "world_x"], &["y", "world_y"]]),
];

/// `asked` chooses where the table has both kinds of place.
pub fn read(path: &Path, asked: Option<Crs>, warnings: &mut Vec<Diagnostic>) -> Result<Calibration> {
    let (name, text) = (path.display().to_string(), read_text(path)?);
    let mut lines = cells::lines(&text);
    let (columns, crs, width) = lines.find_map(|(_, titles)| header(&titles, asked)).ok_or_else(|| {
        Diagnostic::new("this calibration has no header that names its columns").hint(FORM).within(&name)
    })?;
    let pair = |cells: &[&str]| {
        if cells.len() > width || columns.iter().any(|column| *column >= cells.len()) {
            return Err(Diagnostic::new(format!(
                "the header has {width} columns, but this row has {}",
                cells.len()
            )));
        }
        let [u, v, x, y] = columns.map(|column| cells::number(cells[column]));
        let pair = PointPair { pixel: Coord { x: u?, y: v? }, world: Coord { x: x?, y: y? } };
        crs.check(&Value::Point(pair.world)).map(|()| pair)
    };
    let (numbers, pairs): (Vec<u64>, Vec<PointPair>) = lines
        .map(|(line, cells)| Ok((line, pair(&cells).map_err(|cause| cause.on_line(&name, line))?)))
        .collect::<Result<_>>()?;
    let calibration = Calibration::fit(&pairs, crs).map_err(|cause| cause.within(&name))?;
    let miss = |pair: &PointPair| {
        calibration
            .ground(pair.pixel)
            .map_or(f64::INFINITY, |place| norm(place - calibration.plane.project(pair.world)))
    };
    let worst = numbers.into_iter().zip(pairs.iter().map(miss)).max_by(|a, b| a.1.total_cmp(&b.1));
    if let Some((line, metres)) = worst.filter(|(_, metres)| *metres > TOLERANCE) {
        let cause = Diagnostic::new(format!("this point is {metres:.1} m from where the others put it"));
        warnings.push(cause.hint("the points must lie on flat ground").on_line(&name, line));
    }
    if calibration.is_mirrored() {
        let cause = Diagnostic::new("this calibration mirrors the scene, so left and right change places");
        warnings.push(
            cause.hint("rows count from the top of the image, and y or lat grows to the north").within(&name),
        );
    }
    Ok(calibration)
}

/// Where the four columns are, what the places are in, and how many columns there are.
fn header(titles: &[&str], asked: Option<Crs>) -> Option<([usize; 4], Crs, usize)> {
    let find = |spellings: &[&str]| {
        titles.iter().position(|title| spellings.contains(&&*title.to_lowercase().replace([' ', '-'], "_")))
    };
    let mut places = PLACES.iter().sorted_by_key(|(crs, _)| Some(*crs) != asked);
    places
        .find_map(|(crs, [x, y])| Some(([find(COLUMN)?, find(ROW)?, find(x)?, find(y)?], *crs, titles.len())))
}
