//! The data sets and simulators whose titles, units and class numbers are known.

use std::path::Path;

use super::columns::plain;
use super::header::Header;
use super::units::Role;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::HashMap;
use crate::source::{cells, read_text};

/// The rate of all of levelXdata's recordings.
const LEVELX_RATE: f64 = 25.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// SinD has it too.
    Interaction,
    /// inD, rounD, exiD and uniD.
    LevelX,
    Ngsim,
    Vissim,
}

/// What inD keeps in the two files beside its tracks.
#[derive(Default)]
pub struct Companions {
    pub frame_rate: Option<f64>,
    /// By track.
    pub classes: HashMap<String, String>,
}

impl Layout {
    pub fn of(header: &Header) -> Option<Self> {
        let has = |wanted: &[&str]| {
            wanted.iter().all(|wanted| header.titles.iter().any(|title| plain(title) == *wanted))
        };
        let marks: [(Self, &[&str]); 3] = [
            (Self::Interaction, &["trackid", "timestampms", "agenttype"]),
            (Self::LevelX, &["trackid", "frame", "xcenter", "ycenter"]),
            (Self::Ngsim, &["vehicleid", "globaltime", "localx", "localy"]),
        ];
        header
            .vissim_units
            .as_ref()
            .map(|_| Self::Vissim)
            .or_else(|| marks.into_iter().find(|(_, titles)| has(titles)).map(|(layout, _)| layout))
    }

    pub fn name(self) -> &'static str {
        ["INTERACTION or SinD", "inD", "NGSIM", "Vissim"][self as usize]
    }

    /// Each role with its plain title and its unit. Earlier ones win.
    pub fn columns(self) -> &'static [(Role, &'static str, Option<&'static str>)] {
        match self {
            Self::Interaction => &[
                (Role::Heading, "psirad", Some("rad-east")),
                (Role::Heading, "yawrad", Some("rad-east")),
                (Role::Heading, "headingrad", Some("rad-east")),
            ],
            Self::LevelX => &[
                (Role::Time, "frame", Some("frame")),
                (Role::Heading, "heading", Some("deg-east")),
                (Role::Acceleration, "lonacceleration", None),
            ],
            Self::Ngsim => &[
                (Role::Time, "globaltime", Some("ms")),
                (Role::X, "localx", Some("ft")),
                (Role::Y, "localy", Some("ft")),
                (Role::Speed, "vvel", Some("ft/s")),
                (Role::Acceleration, "vacc", Some("ft/s2")),
                (Role::Length, "vlength", Some("ft")),
                (Role::Width, "vwidth", Some("ft")),
                (Role::Class, "vclass", None),
            ],
            Self::Vissim => &[
                (Role::Id, "no", None),
                (Role::X, "coordfrontx", None),
                (Role::Y, "coordfronty", None),
                (Role::X, "coordfront", None),
                (Role::Y, "coordfront", None),
                (Role::Class, "vehtype\\name", None),
                (Role::Class, "vehtype", None),
                (Role::Class, "vehtype\\no", None),
            ],
        }
    }

    /// Vissim's are those of its default vehicle types.
    pub fn class(self, cell: &str) -> Option<&'static str> {
        Some(match (self, cell) {
            (Self::Ngsim, "1") => "Motorcycle",
            (Self::Ngsim, "2") | (Self::Vissim, "100") => "Car",
            (Self::Ngsim, "3") | (Self::Vissim, "200") => "Truck",
            (Self::Vissim, "300") => "Bus",
            (Self::Vissim, "400") => "Tram",
            (Self::Vissim, "500" | "510" | "520" | "Man" | "Woman") => "Pedestrian",
            (Self::Vissim, "600" | "610" | "620" | "Bike Man" | "Bike Woman") => "Bicycle",
            _ => return None,
        })
    }
}

pub fn is_companion(path: &Path) -> bool {
    let name = path.to_string_lossy();
    name.ends_with("tracksMeta.csv") || name.ends_with("recordingMeta.csv")
}

impl Companions {
    pub fn beside(tracks: &Path, warnings: &mut Vec<Diagnostic>) -> Result<Self> {
        let path = tracks.to_string_lossy();
        let read = |ending: &str, key: &str, value: &str| {
            let beside = path
                .trim_end_matches(".gz")
                .strip_suffix("tracks.csv")
                .map(|start| format!("{start}{ending}"));
            let Some(file) = beside.filter(|file| Path::new(file).is_file()) else {
                return Ok(HashMap::default());
            };
            let text = read_text(Path::new(&file))?;
            let mut lines = cells::lines(&text).map(|(_, cells)| cells);
            let titles = lines.next().unwrap_or_default();
            let [key, value] = [key, value].map(|wanted| titles.iter().position(|title| *title == wanted));
            Result::<_>::Ok(
                lines
                    .filter_map(|row| Some((row.get(key?)?.to_string(), row.get(value?)?.to_string())))
                    .collect(),
            )
        };
        let rate = read("recordingMeta.csv", "recordingId", "frameRate")?.into_values().next();
        let classes = read("tracksMeta.csv", "trackId", "class")?;
        if rate.is_none() || classes.is_empty() {
            let cause = format!(
                "without its tracksMeta.csv and recordingMeta.csv it has no classes, and inD's {LEVELX_RATE} frames a second unless --fps is given"
            );
            warnings.push(Diagnostic::new(cause));
        }
        let frame_rate = rate.map_or(Ok(LEVELX_RATE), |rate| crate::camera::frame_rate(&rate))?;
        Ok(Self { frame_rate: Some(frame_rate), classes })
    }
}
