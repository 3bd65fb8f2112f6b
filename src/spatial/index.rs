//! An R-tree over numbered boxes.

use std::ops::ControlFlow;

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use crate::model::Bounds;

pub struct SpatialIndex(RTree<GeomWithData<Rectangle<[f64; 2]>, usize>>);

impl SpatialIndex {
    pub fn new(boxes: impl Iterator<Item = (usize, Bounds)>) -> Self {
        let entry = |(number, bounds)| GeomWithData::new(Rectangle::from_aabb(envelope(bounds)), number);
        Self(RTree::bulk_load(boxes.map(entry).collect()))
    }

    /// Visits the number of each box that meets `bounds`.
    pub fn search(&self, bounds: Bounds, mut visit: impl FnMut(usize)) {
        let _ = self.0.locate_in_envelope_intersecting_int(envelope(bounds), |entry| {
            visit(entry.data);
            ControlFlow::<()>::Continue(())
        });
    }
}

fn envelope(bounds: Bounds) -> AABB<[f64; 2]> {
    AABB::from_corners(bounds.min.into(), bounds.max.into())
}
