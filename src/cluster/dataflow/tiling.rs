//! Cuts the map into a rectangle for each process, so that each holds as much traffic as the others.

use geo_types::Coord;
use itertools::Itertools;

use crate::model::Bounds;

/// A tile is cut anew once it holds this many times its share. Sampling alone makes it seem a tenth fuller.
const OVERLOAD: f64 = 1.15;

/// A place, and how many rows it stands for.
pub type Probe = (Coord, f64);

/// By process. A tile has its west and south edges, and not the others, so each point lies in exactly one.
#[derive(Default)]
pub struct Tiling(Vec<Bounds>);

impl Tiling {
    /// The tiles stay while they fit, since what moves to another process has to be sent whole.
    pub fn adapt(&mut self, probes: &mut [Probe], count: usize) {
        let (limit, mut loads) = (OVERLOAD * weight(probes) / count as f64, vec![0.0; self.0.len()]);
        for (place, rows) in &*probes {
            self.meeting(Bounds::at(*place)).for_each(|process| loads[process] += rows);
        }
        if loads.is_empty() || loads.iter().any(|load| *load > limit) {
            self.0.clear();
            self.cut(Bounds { min: Bounds::NOWHERE.max, max: Bounds::NOWHERE.min }, probes, count);
        }
    }

    /// The processes whose tiles have a point of this box.
    pub fn meeting(&self, area: Bounds) -> impl Iterator<Item = usize> {
        self.0.iter().positions(move |tile| {
            let meets = |axis: fn(Coord) -> f64| {
                axis(area.min).max(axis(tile.min)) < axis(tile.max) && axis(area.max) >= axis(tile.min)
            };
            meets(|point| point.x) && meets(|point| point.y)
        })
    }

    fn cut(&mut self, area: Bounds, probes: &mut [Probe], count: usize) {
        if count == 1 {
            return self.0.push(area);
        }
        let spread = probes.iter().fold(Bounds::NOWHERE, |all, (place, _)| all.join(Bounds::at(*place)));
        let is_wide = spread.max.x - spread.min.x >= spread.max.y - spread.min.y;
        let along = |point: Coord| if is_wide { point.x } else { point.y };
        probes.sort_by(|a, b| along(a.0).total_cmp(&along(b.0)));
        let mut left = weight(probes) * (count / 2) as f64 / count as f64;
        let beyond = probes.iter().find(|(_, rows)| {
            left -= rows;
            left < 0.0
        });
        let edge = along(beyond.map_or(area.min, |(place, _)| *place));
        let on_edge =
            |point: Coord| if is_wide { Coord { x: edge, ..point } } else { Coord { y: edge, ..point } };
        let (before, after) = probes.split_at_mut(probes.partition_point(|(place, _)| along(*place) < edge));
        self.cut(Bounds { max: on_edge(area.max), ..area }, before, count / 2);
        self.cut(Bounds { min: on_edge(area.min), ..area }, after, count - count / 2);
    }
}

fn weight(probes: &[Probe]) -> f64 {
    probes.iter().map(|(_, rows)| rows).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A lattice, with half of the places crowded into one corner.
    fn places() -> Vec<Probe> {
        let lattice =
            (0..40).cartesian_product(0..40).map(|(x, y)| Coord { x: f64::from(x), y: f64::from(y) });
        lattice.flat_map(|place| [(place * 100.0, 1.0), (place, 1.0)]).collect()
    }

    #[test]
    fn each_place_is_in_one_tile_and_a_crowded_district_is_shared() {
        for count in [1, 2, 3, 8] {
            let (mut tiling, mut loads) = (Tiling::default(), vec![0; count]);
            tiling.adapt(&mut places(), count);
            for (place, _) in places() {
                loads[tiling.meeting(Bounds::at(place)).exactly_one().ok().unwrap()] += 1;
            }
            assert!(loads.iter().all(|load| load * count < places().len() * 9 / 8), "{loads:?}");
        }
    }

    #[test]
    fn tiles_without_traffic_still_cover_the_map_once() {
        for mut probes in [vec![], vec![(Coord { x: 5.0, y: 5.0 }, 1.0)]] {
            let mut tiling = Tiling::default();
            tiling.adapt(&mut probes, 4);
            assert!(places().iter().all(|(place, _)| tiling.meeting(Bounds::at(*place)).count() == 1));
        }
    }
}
