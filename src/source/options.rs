//! How data files are read.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::tz::TimeZone;

use super::audit::Reference;
use super::memory::MemoryFiles;
use super::placement::Placement;
use super::table::ColumnChoice;
use crate::camera::CameraOptions;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::model::Crs;

/// Whether the facts about the subject with this local name are wanted.
pub type SubjectFilter = Arc<dyn Fn(&str) -> bool + Send + Sync>;

#[derive(Clone, Default)]
pub struct ReadOptions {
    /// Settles what a file leaves open; it is not checked by readers.
    pub crs: Option<Crs>,
    pub placement: Option<Placement>,
    pub columns: Vec<ColumnChoice>,
    /// For clock times that name none.
    pub zone: Option<TimeZone>,
    /// The point of a road user that a table's positions give, where its layout does not tell.
    pub reference: Option<Reference>,
    /// Whether traffic keeps to the left, where a map does not tell.
    pub drives_left: bool,
    /// Whether a table's columns are passed over unless they describe its tracks.
    pub skips_other_columns: bool,
    /// The files among the data and the gates that are not on disk.
    pub memory: MemoryFiles,
    /// Files whose lines are gates, and whose polygons are zones.
    pub gates: Vec<PathBuf>,
    /// Whether a damaged packet is an error.
    pub strict: bool,
    pub cameras: CameraOptions,
    /// Reading stops once this is set.
    pub cancelled: Arc<AtomicBool>,
    /// `None` keeps every subject.
    pub subjects: Option<SubjectFilter>,
}

impl ReadOptions {
    /// The options that [`Self::set`] takes. Each is named after its flag.
    pub const NAMES: [&str; 7] = ["crs", "origin", "columns", "position", "driving_side", "tz", "fps"];

    /// Sets an option from its text. `columns` takes one entry, and adds it to the earlier ones.
    pub fn set(&mut self, name: &str, text: &str) -> Result<()> {
        let choice = |words: &str| Diagnostic::new(format!("the possible values are {words}"));
        let outcome = match name {
            "crs" => {
                parse_system(text).map(|(crs, placement)| (self.crs, self.placement) = (Some(crs), placement))
            }
            "origin" => Placement::parse_origin(text)
                .map(|origin| (self.crs, self.placement) = (Some(Crs::Wgs84), Some(origin))),
            "columns" => ColumnChoice::parse(text).map(|column| self.columns.push(column)),
            "position" => clap::ValueEnum::from_str(text, true)
                .map(|point| self.reference = Some(point))
                .map_err(|_| choice("front and centre")),
            "driving_side" if ["left", "right"].contains(&text) => {
                self.drives_left = text == "left";
                Ok(())
            }
            "driving_side" => Err(choice("left and right")),
            "tz" => parse_zone(text).map(|zone| self.zone = Some(zone)),
            "fps" => crate::camera::frame_rate(text).map(|rate| self.cameras.fps = Some(rate)),
            _ => Err(Diagnostic::new("there is no such option")
                .hint(format!("there are {}", Self::NAMES.join(", ")))),
        };
        outcome.map_err(|cause| cause.within(name))
    }

    pub fn check_cancelled(&self) -> Result<()> {
        let cause = || Diagnostic::new("reading was cancelled").of_kind(DiagnosticKind::Cancelled);
        if self.cancelled.load(Ordering::Relaxed) { Err(cause()) } else { Ok(()) }
    }

    /// Whether a table that has both metres and degrees is read in metres.
    pub fn prefers_plane(&self) -> bool {
        self.crs == Some(Crs::Local) || self.placement.is_some()
    }
}

/// Reads `wgs84`, `local` or `EPSG:n`.
pub fn parse_system(text: &str) -> Result<(Crs, Option<Placement>)> {
    match &*text.to_lowercase() {
        "wgs84" => Ok((Crs::Wgs84, None)),
        "local" => Ok((Crs::Local, None)),
        other if let Some(code) = other.strip_prefix("epsg:") => {
            Ok((Crs::Wgs84, Some(Placement::of_epsg(code)?)))
        }
        _ => Err(Diagnostic::new("the possible values are wgs84, local and EPSG:n")),
    }
}

/// Reads a name such as `Europe/Rome`, or an offset such as `+01:00`.
pub fn parse_zone(text: &str) -> Result<TimeZone> {
    jiff::fmt::temporal::DateTimeParser::new()
        .parse_time_zone(text)
        .map_err(|error| Diagnostic::new(error.to_string()))
}
