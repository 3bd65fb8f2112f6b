//! Relations, measures and paths. Topology is that of the coordinate plane, as in PostGIS's
//! `geometry`; lengths are metres in either coordinate system.

mod contact;
mod distance;
mod frame;
mod index;
mod measure;
mod path;
mod relation;
mod visit;

pub use distance::{distance, within_distance};
pub use frame::{Frame, widen};
pub use index::SpatialIndex;
pub use measure::{area, buffer, length};
pub use path::{convex_hull, spanning_tree, turn_angle};
pub use relation::Topology;
pub use visit::visits;

#[cfg(test)]
fn shape(wkt: &str) -> crate::model::Value {
    crate::model::parse_wkt(wkt).unwrap()
}
