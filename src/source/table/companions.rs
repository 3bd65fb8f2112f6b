//! What a data set keeps in small files beside its tracks, and where that puts them on the globe.

use std::path::{Path, PathBuf};

use geo_types::Coord;
use jiff::tz::{Offset, TimeZone};

use super::layouts::{Layout, Origin};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Crs, HashMap};
use crate::source::intake::Intake;
use crate::source::{MemoryFiles, Placement, SourceFile, cells};

/// The rate of all of levelXdata's recordings.
const LEVELX_RATE: f64 = 25.0;
/// Degrees from 0,0 within which a map has been made from metres, and is not on the Earth.
const NEAR_ZERO: f64 = 0.5;

#[derive(Default)]
pub struct Companions {
    pub frame_rate: Option<f64>,
    /// By track.
    pub classes: HashMap<String, String>,
    pub zone: Option<TimeZone>,
    /// A longitude and latitude: of the origin or, with `utm_origin`, of the site.
    site: Option<Coord>,
    utm_origin: Option<Coord>,
}

type Row = HashMap<String, String>;

pub fn is_companion(path: &Path) -> bool {
    let name = path.to_string_lossy();
    name.ends_with("tracksMeta.csv") || name.ends_with("recordingMeta.csv") || path.ends_with("meta_data.csv")
}

/// What the files of one recording have in common: their folder, and the number in the name of its tracks.
pub fn recording_of(path: &Path) -> PathBuf {
    path.with_file_name(number_in(path))
}

fn number_in(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let digits = name.split(|c: char| !c.is_ascii_digit()).filter(|_| !name.contains("light"));
    digits.filter(|digits| !digits.is_empty()).collect::<Vec<_>>().join("_")
}

/// None if there is no such file.
fn rows_of(path: &Path, memory: &MemoryFiles) -> Result<Vec<Row>> {
    let read = || SourceFile::find(path, memory, &indicatif::ProgressBar::hidden())?.into_text();
    let text = (memory.get(path).is_some() || path.is_file()).then(read).transpose()?.unwrap_or_default();
    let mut lines = cells::lines(&text).map(|(_, cells)| cells);
    let titles = lines.next().unwrap_or_default();
    Ok(lines
        .map(|row| titles.iter().zip(row).map(|(title, cell)| (title.to_string(), cell.into())).collect())
        .collect())
}

fn pair(row: &Row, titles: [&str; 2]) -> Option<Coord> {
    let [x, y] = titles.map(|title| cells::number(row.get(title)?).ok());
    x.zip(y).map(Coord::from)
}

impl Companions {
    pub fn beside(
        tracks: &Path,
        layout: &Layout,
        memory: &MemoryFiles,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        match layout.origin {
            Origin::RecordingMeta => Self::of_levelx(tracks, memory, warnings),
            Origin::Lanelet2 => {
                let (all, number) = (
                    rows_of(&tracks.with_file_name("meta_data.csv"), memory)?,
                    cells::number(&number_in(tracks)).ok(),
                );
                let Some(own) =
                    all.iter().find(|row| row.get("id").and_then(|id| cells::number(id).ok()) == number)
                else {
                    return Ok(Self::default());
                };
                let hours = own
                    .get("timeZone")
                    .and_then(|zone| zone.strip_prefix("GMT").or(zone.strip_prefix("UTC"))?.parse().ok());
                let zone = hours.and_then(|hours| Offset::from_hours(hours).ok()).map(TimeZone::fixed);
                Ok(Self { zone, site: pair(own, ["originLon", "originLat"]), ..Self::default() })
            }
            Origin::Unknown | Origin::Epsg(_) => Ok(Self::default()),
        }
    }

    fn of_levelx(tracks: &Path, memory: &MemoryFiles, warnings: &mut Vec<Diagnostic>) -> Result<Self> {
        let path = tracks.to_string_lossy();
        let start = path.rsplit_once("tracks.").map(|(start, _)| start);
        let read = |ending: &str| {
            start.map_or(Ok(Vec::new()), |start| rows_of(Path::new(&format!("{start}{ending}")), memory))
        };
        let recording = read("recordingMeta.csv")?.pop().unwrap_or_default();
        let class = |mut row: Row| Some((row.remove("trackId").or(row.remove("id"))?, row.remove("class")?));
        let classes: Row = read("tracksMeta.csv")?.into_iter().filter_map(class).collect();
        let rate = recording.get("frameRate");
        if rate.is_none() || classes.is_empty() {
            let cause = format!(
                "without its tracksMeta.csv and recordingMeta.csv it has no classes, and inD's {LEVELX_RATE} frames a second unless --fps is given"
            );
            warnings.push(Diagnostic::new(cause));
        }
        Ok(Self {
            frame_rate: Some(rate.map_or(Ok(LEVELX_RATE), |rate| crate::camera::frame_rate(rate))?),
            classes,
            zone: None,
            site: pair(&recording, ["lonLocation", "latLocation"]),
            utm_origin: pair(&recording, ["xUtmOrigin", "yUtmOrigin"]),
        })
    }

    /// The data set's own place on the globe. Metres from an origin stay metres, unless other data is on the globe.
    pub fn placement(&self, layout: &Layout, intake: &Intake) -> Result<Option<Placement>> {
        let (asked, (crs, place)) = (intake.options.placement.as_ref(), intake.declared.unzip());
        let is_free = asked.is_none() && crs == Some(Crs::Wgs84);
        let is_near_zero = |at: Coord| at.x.abs().max(at.y.abs()) < NEAR_ZERO;
        let is_from_zero = asked.map_or(is_free && place.flatten().is_some_and(is_near_zero), |asked| {
            asked.origin == Some(Coord::zero())
        });
        match (layout.origin, self.site, self.utm_origin) {
            (Origin::Epsg(code), ..) if asked.is_none() && crs != Some(Crs::Local) => {
                Placement::of_epsg(code)
            }
            (Origin::RecordingMeta, _, Some(offset))
                if let Some(zone) = asked.filter(|asked| asked.origin.is_none()) =>
            {
                Ok(zone.clone().shifted(offset))
            }
            (Origin::RecordingMeta, Some(site), Some(offset)) if is_free => {
                Placement::utm_at(site).map(|zone| zone.shifted(offset))
            }
            (Origin::Lanelet2, Some(site), _) if is_free => Placement::utm_from(site),
            (Origin::Lanelet2, None, _) if is_from_zero => Placement::utm_from(Coord::zero()),
            _ => return Ok(None),
        }
        .map(Some)
    }
}
