//! Relations, measures and paths. Topology is that of the coordinate plane, as in PostGIS's
//! `geometry`; lengths are metres in either coordinate system.

mod centre_line;
mod contact;
mod course;
mod distance;
mod frame;
mod grid;
mod index;
mod lane_graph;
mod matching;
mod measure;
mod overlay;
mod path;
mod pose;
mod relation;
pub mod strip;
mod turning;
mod visit;
mod witness;

pub use centre_line::centre_line;
pub use contact::MAX_CHAIN;
pub use course::{Course, bearing_of, direction_of};
pub use distance::{distance, within_distance};
pub use frame::{Frame, between, cross, dot, norm, widen};
pub use grid::Grid;
pub use index::SpatialIndex;
pub use lane_graph::{Lane, LaneFacts, LaneGraph};
pub use matching::{BestPath, Mark, STEADY, Trellis};
pub use measure::{area, buffer, length};
pub use overlay::{boundary, difference, intersection, symmetric_difference, union};
pub use path::{convex_hull, spanning_tree};
pub use pose::{Direction, HEADING_BASE, Pose};
pub use relation::Topology;
pub use turning::turn_angle;
pub use visit::{MAX_GAP, visits};
pub use witness::{contact_until, tail_contact_until};

#[cfg(test)]
fn shape(wkt: &str) -> crate::model::Value {
    crate::model::parse_wkt(wkt).unwrap()
}
