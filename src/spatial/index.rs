//! A packed Hilbert R-tree over numbered boxes, whose nodes are tested with vector instructions.

use geo_types::Coord;
use itertools::Itertools;
use static_aabb2d_index::hilbert_xy_to_index;
use wide::f32x8;

use crate::model::Bounds;

const FANOUT: usize = 8;

pub struct SpatialIndex {
    /// What coordinates are measured from, so that single precision is enough.
    origin: Coord,
    /// From the leaves up. Child `k` of node `n` is entry `FANOUT * n + k` of the level below.
    levels: Vec<Vec<Node>>,
    numbers: Vec<usize>,
}

/// The west, south, east and north ends of its children. An absent child has none, and so meets nothing.
type Node = [f32x8; 4];

impl SpatialIndex {
    pub fn new(boxes: impl Iterator<Item = (usize, Bounds)>) -> Self {
        let boxes = boxes.collect_vec();
        let corners =
            boxes.iter().map(|(_, bounds)| bounds.max).filter(|corner| (corner.x + corner.y).is_finite());
        let all = corners
            .fold(Bounds::at(boxes.first().map_or(Coord::zero(), |first| first.1.max)), |all, corner| {
                all.join(Bounds::at(corner))
            });
        let origin = Some(all.min).filter(|origin| (origin.x + origin.y).is_finite()).unwrap_or_default();
        let scale = f64::from(u16::MAX) / (all.max.x - origin.x).max(all.max.y - origin.y);
        let key = |((_, bounds), place): (&(usize, Bounds), u64)| {
            let cell = ((bounds.min + bounds.max) / 2.0 - origin) * scale;
            u64::from(hilbert_xy_to_index(cell.x as u16, cell.y as u16)) << 32 | place
        };
        let sorted = boxes.iter().zip(0..).map(key).sorted_unstable().map(|key| boxes[key as u32 as usize]);
        let (numbers, mut entries): (Vec<usize>, Vec<[f32; 4]>) =
            sorted.map(|(number, bounds)| (number, ends(bounds, origin))).unzip();
        let mut levels = Vec::new();
        while entries.len() > usize::from(!levels.is_empty()) {
            let node = |children: &[[f32; 4]]| -> Node {
                [0, 1, 2, 3].map(|end| {
                    f32x8::from_array(std::array::from_fn(|child| {
                        children.get(child).map_or(f32::NAN, |own| own[end])
                    }))
                })
            };
            let join =
                |a: [f32; 4], b: [f32; 4]| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])];
            levels.push(entries.chunks(FANOUT).map(node).collect());
            entries =
                entries.chunks(FANOUT).filter_map(|children| children.iter().copied().reduce(join)).collect();
        }
        Self { origin, levels, numbers }
    }

    /// The numbers along a space-filling curve, so that neighbours in the list are neighbours on the map.
    pub fn in_curve_order(&self) -> &[usize] {
        &self.numbers
    }

    /// Visits the number of each box that meets `bounds`, and perhaps of one that just misses it.
    #[inline]
    pub fn search(&self, bounds: Bounds, mut visit: impl FnMut(usize)) {
        if let Some(top) = self.levels.len().checked_sub(1) {
            self.search_node(top, 0, &ends(bounds, self.origin).map(f32x8::splat), &mut visit);
        }
    }

    fn search_node(&self, level: usize, node: usize, area: &Node, visit: &mut impl FnMut(usize)) {
        let [west, south, east, north] = self.levels[level][node];
        let mut met =
            (west.simd_le(area[2]) & south.simd_le(area[3]) & area[0].simd_le(east) & area[1].simd_le(north))
                .to_bitmask();
        while met != 0 {
            let child = FANOUT * node + met.trailing_zeros() as usize;
            if level == 0 {
                visit(self.numbers[child])
            } else {
                self.search_node(level - 1, child, area, visit)
            }
            met &= met - 1;
        }
    }
}

/// Rounding keeps the order of coordinates, so boxes that met still do.
#[inline]
fn ends(bounds: Bounds, origin: Coord) -> [f32; 4] {
    let (min, max) = (bounds.min - origin, bounds.max - origin);
    [min.x, min.y, max.x, max.y].map(|end| end as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_finds_every_box_that_it_touches() {
        let corner = |index: usize| Coord {
            x: 6e6 + (index * 37 % 101) as f64 * 0.1,
            y: (index * 53 % 97) as f64 * 0.1,
        };
        for count in [0, 1, 8, 9, 64, 65, 700] {
            let boxes = (0..count)
                .map(|index| Bounds::between(corner(index), corner(index) + Coord { x: 0.3, y: 0.7 }));
            let index = SpatialIndex::new(boxes.clone().enumerate());
            for probe in boxes.clone().map(|own| Bounds::at(own.max)) {
                let mut found = Vec::new();
                index.search(probe, |number| found.push(number));
                assert!(
                    boxes.clone().positions(|own| own.meets(&probe)).all(|number| found.contains(&number))
                );
                assert!(found.len() < 20);
            }
        }
    }
}
