//! A uniform grid over a few numbered boxes. It is far quicker to build than an R-tree, and as quick to search.

use geo_types::Coord;

use crate::model::Bounds;

const MAX_SIDE: usize = 48;

#[derive(Default)]
pub struct Grid {
    origin: Coord,
    cells_per_unit: Coord,
    /// The cells in a row, and the rows.
    side: usize,
    /// A box lies in the cell of its south-west corner, so a search reaches back by this much.
    reach: Coord,
    /// Cell `c` has `boxes[limits[c]..limits[c + 1]]`, row after row.
    limits: Vec<u32>,
    boxes: Vec<(usize, Bounds)>,
}

impl Grid {
    /// Replaces its boxes, and keeps its buffers.
    pub fn fill(&mut self, boxes: &[(usize, Bounds)]) {
        let (corners, sizes) =
            boxes.iter().fold((Bounds::NOWHERE, Bounds::at(Coord::zero())), |all, (_, own)| {
                (all.0.join(Bounds::at(own.min)), all.1.join(Bounds::at(own.max - own.min)))
            });
        self.side = (2 * boxes.len().isqrt()).clamp(1, MAX_SIDE);
        let per_unit = |extent: f64| if extent > 0.0 { self.side as f64 / extent } else { 0.0 };
        self.cells_per_unit =
            Coord { x: per_unit(corners.max.x - corners.min.x), y: per_unit(corners.max.y - corners.min.y) };
        // Twice the largest size, so that rounding loses no box that just touches.
        (self.origin, self.reach) = (corners.min, sizes.max * 2.0);
        let mut limits = std::mem::take(&mut self.limits);
        limits.clear();
        limits.resize(self.side * self.side + 1, 0);
        // A counting sort: each limit is first its cell's end, and moves back to its start.
        boxes.iter().for_each(|(_, own)| limits[self.cell_of(own.min)] += 1);
        limits.iter_mut().fold(0, |before, count| {
            *count += before;
            *count
        });
        self.boxes.resize(boxes.len(), (0, Bounds::NOWHERE));
        for own in boxes {
            let limit = &mut limits[self.cell_of(own.1.min)];
            *limit -= 1;
            self.boxes[*limit as usize] = *own;
        }
        self.limits = limits;
    }

    /// Visits the number of each box that meets `area`.
    #[inline]
    pub fn search(&self, area: Bounds, mut visit: impl FnMut(usize)) {
        let ([west, south], [east, north]) = (self.place_of(area.min - self.reach), self.place_of(area.max));
        for row in (south..=north).map(|row| row * self.side) {
            let (first, end) = (self.limits[row + west] as usize, self.limits[row + east + 1] as usize);
            let found = self.boxes[first..end.max(first)].iter().filter(|(_, own)| own.meets(&area));
            found.for_each(|(number, _)| visit(*number));
        }
    }

    /// Adds the numbers of each two boxes of which one meets the other's area, both ways round. `area_of` must widen a box
    /// so far that either of a pair that counts meets the other, since only one of them searches.
    pub fn add_pairs(&self, area_of: impl Fn(Bounds) -> Bounds, pairs: &mut Vec<[u32; 2]>) {
        for (place, &(number, own)) in self.boxes.iter().enumerate() {
            let area = area_of(own);
            let ([west, _], [east, north]) = (self.place_of(area.min - self.reach), self.place_of(area.max));
            for row in (self.place_of(own.min)[1]..=north).map(|row| row * self.side) {
                let (first, end) =
                    ((self.limits[row + west] as usize).max(place + 1), self.limits[row + east + 1] as usize);
                for &(other, _) in
                    self.boxes[first..end.max(first)].iter().filter(|(_, other)| other.meets(&area))
                {
                    pairs.extend([[number as u32, other as u32], [other as u32, number as u32]]);
                }
            }
        }
    }

    /// The column and the row of the nearest cell.
    #[inline]
    fn place_of(&self, point: Coord) -> [usize; 2] {
        let offset = point - self.origin;
        [offset.x * self.cells_per_unit.x, offset.y * self.cells_per_unit.y]
            .map(|cells| (cells as u32 as usize).min(self.side - 1))
    }

    #[inline]
    fn cell_of(&self, point: Coord) -> usize {
        let [column, row] = self.place_of(point);
        row * self.side + column
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn a_search_finds_just_the_boxes_that_it_meets() {
        let mut grid = Grid::default();
        for (count, height) in [(300, 0.1), (0, 0.1), (1, 0.1), (40, 0.0)] {
            let corner = |index: usize| Coord {
                x: 6e6 + (index * 37 % 101) as f64 * 0.1,
                y: (index * 53 % 97) as f64 * height,
            };
            let size = |index: usize| Coord { x: (index % 3) as f64 * 0.3, y: (index % 4) as f64 * height };
            let of = |index: usize| Bounds::between(corner(index), corner(index) + size(index));
            let boxes = (0..count).map(|index| (index, of(index))).collect_vec();
            grid.fill(&boxes);
            let mut pairs = Vec::new();
            grid.add_pairs(|own| own, &mut pairs);
            pairs.sort_unstable();
            let all = (0..count as u32).cartesian_product(0..count as u32);
            let meeting = all.filter(|&(a, b)| a != b && of(a as usize).meets(&of(b as usize)));
            assert_eq!(pairs, meeting.map(<[u32; 2]>::from).collect_vec());
            for area in (0..400).map(of) {
                let mut found = Vec::new();
                grid.search(area, |number| found.push(number));
                found.sort_unstable();
                assert_eq!(found, boxes.iter().positions(|(_, own)| own.meets(&area)).collect_vec());
            }
        }
    }
}
