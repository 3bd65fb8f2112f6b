//! RCC8 from its definitions on point sets, with no intersection matrix.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::model::{Name, Position, Shape};

/// Lines through whole metres, upright or at 45 degrees, cut the plane into corners, edges and faces
/// that each hold a point of this lattice. For such regions the samples decide exactly.
const SAMPLES_PER_METRE: f64 = 4.0;

#[derive(Default)]
pub struct Samples {
    closure: BTreeSet<(i32, i32)>,
    interior: BTreeSet<(i32, i32)>,
}

impl Samples {
    pub fn of(region: &Shape) -> Self {
        let ((low, high), edges) = (region.bounds(), region.edges());
        let steps =
            |low: f64, high: f64| (low * SAMPLES_PER_METRE) as i32..=(high * SAMPLES_PER_METRE) as i32;
        let mut samples = Self::default();
        for (x, y) in steps(low.x, high.x).cartesian_product(steps(low.y, high.y)) {
            let point = Position::new(x, y) * (1.0 / SAMPLES_PER_METRE);
            let is_on_outline = edges.iter().any(|(from, to)| point.distance_to_segment(*from, *to) < 1e-9);
            let is_to_the_right = |(from, to): &&(Position, Position)| {
                (from.y > point.y) != (to.y > point.y)
                    && ((*to - *from).cross(point - *from) > 0.0) == (to.y > from.y)
            };
            let is_inside = !is_on_outline && edges.iter().filter(is_to_the_right).count() % 2 == 1;
            samples.interior.extend(is_inside.then_some((x, y)));
            samples.closure.extend((is_inside || is_on_outline).then_some((x, y)));
        }
        samples
    }

    /// The one relation that holds.
    pub fn rcc8(&self, other: &Self) -> Name {
        match (self.closure.is_subset(&other.closure), other.closure.is_subset(&self.closure)) {
            (true, true) => "rcc8eq",
            (true, false) if self.closure.is_subset(&other.interior) => "rcc8ntpp",
            (true, false) => "rcc8tpp",
            (false, true) if other.closure.is_subset(&self.interior) => "rcc8ntppi",
            (false, true) => "rcc8tppi",
            _ if self.closure.is_disjoint(&other.closure) => "rcc8dc",
            _ if self.interior.is_disjoint(&other.interior) => "rcc8ec",
            _ => "rcc8po",
        }
    }
}
