//! How data files are read.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::tz::TimeZone;

use super::audit::Reference;
use super::placement::Placement;
use super::table::ColumnChoice;
use crate::camera::CameraOptions;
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
    /// Files whose lines are gates.
    pub gates: Vec<PathBuf>,
    /// Whether a damaged packet is an error.
    pub strict: bool,
    pub cameras: CameraOptions,
    /// `None` keeps every subject.
    pub subjects: Option<SubjectFilter>,
}
