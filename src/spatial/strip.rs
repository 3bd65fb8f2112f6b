//! The shapes of lanes, from their middle lines in metres.

use geo::Buffer;
use geo::buffer::{BufferStyle, LineCap, LineJoin};
use geo_types::{Coord, Geometry, LineString, Point};
use itertools::Itertools;

use super::{dot, norm};

/// Radians. At a sharper bend the outer corner of a lane is cut off.
const SHARPEST_CORNER: f64 = 1.0;
const BEND_STEPS: u8 = 8;

/// A disc if `centre`, which must not be empty, has no length.
pub fn outline(centre: &[Coord], width: f64) -> Geometry {
    let line = LineString(centre.iter().copied().dedup().collect());
    let style =
        BufferStyle::new(width / 2.0).line_cap(LineCap::Butt).line_join(LineJoin::Miter(SHARPEST_CORNER));
    let mut outline = line.buffer_with_style(style);
    if outline.0.is_empty() {
        outline = Point(centre[0]).buffer(width / 2.0);
    }
    if outline.0.len() == 1 { outline.0.remove(0).into() } else { outline.into() }
}

pub fn across_start(centre: &[Coord], width: f64) -> Option<[Coord; 2]> {
    let left = left_of(*centre.first()?, *centre.get(1)?) * width / 2.0;
    Some([centre[0] - left, centre[0] + left])
}

/// A curve from the end of one line to the start of another, which leaves and arrives in their directions.
pub fn bend_between(from: &[Coord], to: &[Coord]) -> Vec<Coord> {
    let (&[.., before, start], &[end, after, ..]) = (from, to) else {
        return from.last().into_iter().chain(to.first()).copied().dedup().collect();
    };
    let pull = |way: Coord| way / norm(way) * norm(end - start) * 0.4;
    let (first, second) = (start + pull(start - before), end - pull(after - end));
    let at = |t: f64| {
        start * (1.0 - t).powi(3) + (first * (1.0 - t) + second * t) * 3.0 * t * (1.0 - t) + end * t.powi(3)
    };
    (0..=BEND_STEPS).map(|step| at(f64::from(step) / f64::from(BEND_STEPS))).dedup().collect()
}

/// The line so many metres to the left of one that has no repeats.
pub fn beside(centre: &[Coord], metres: f64) -> Vec<Coord> {
    let lefts = centre.iter().tuple_windows().map(|(from, to)| left_of(*from, *to)).collect_vec();
    let moved = |(index, vertex): (usize, &Coord)| {
        let (before, after) = (*lefts.get(index.saturating_sub(1))?, lefts[index.min(lefts.len() - 1)]);
        Some(*vertex + (before + after) * metres / (1.0 + dot(before, after)).max(0.5))
    };
    centre.iter().enumerate().filter_map(moved).dedup().collect()
}

fn left_of(from: Coord, to: Coord) -> Coord {
    Coord { x: from.y - to.y, y: to.x - from.x } / norm(to - from)
}
