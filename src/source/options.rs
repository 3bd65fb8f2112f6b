//! How data files are read.

use jiff::tz::TimeZone;

use super::camera_options::CameraOptions;
use super::placement::Placement;
use super::table::ColumnChoice;
use crate::model::{Crs, Seat};

#[derive(Clone, Default)]
pub struct ReadOptions {
    /// Settles what a file leaves open; it is not checked by readers.
    pub crs: Option<Crs>,
    pub placement: Option<Placement>,
    pub columns: Vec<ColumnChoice>,
    /// For clock times that name none.
    pub zone: Option<TimeZone>,
    /// Whether a damaged packet is an error.
    pub strict: bool,
    pub cameras: CameraOptions,
    /// Where all processes of a cluster read the same, and each keeps its subjects.
    pub share: Option<Seat>,
}
