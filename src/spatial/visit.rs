//! When a track is in a geometry.

use geo::Intersects;
use geo::line_intersection::{LineIntersection, line_intersection};
use geo_types::{Coord, Line, Rect};
use itertools::Itertools;

use super::SpatialIndex;
use super::contact::{edges, intersects, pieces_in};
use super::frame::nearest_fraction;
use crate::model::{Bounds, Duration, Interval, Time, Value};

/// Between samples further apart than this, nothing is assumed about the track.
pub const MAX_GAP: Duration = Duration::of_seconds(5);
const STEPS_A_SEARCH: usize = 16;

/// Each visit of a track's `stretches` to one of `places`, as the place's index and the time from entry to exit.
pub fn visits(
    stretches: &[Vec<(Time, Coord)>],
    places: &[Value],
    index: &SpatialIndex,
) -> Vec<(usize, Interval)> {
    let mut stays: Vec<(usize, Interval)> = Vec::new();
    let mut near = Vec::new();
    for (track, first) in stretches
        .iter()
        .flat_map(|track| (0..track.len()).step_by(STEPS_A_SEARCH).map(move |first| (track, first)))
    {
        let points = track[first..].iter().take(STEPS_A_SEARCH + 1).map(|(_, point)| Bounds::at(*point));
        let swept = points.fold(Bounds::NOWHERE, Bounds::join);
        near.clear();
        index.search(swept, |place| near.push(place));
        for &place in &near {
            // Steps that are clear of the outline are all inside, or all outside.
            let is_clear = !outline_in(&places[place], swept)
                .any(|edge| Rect::new(swept.min, swept.max).intersects(&edge));
            if is_clear && !intersects(&Value::Point(track[first].1), &places[place]) {
                continue;
            }
            for position in first..track.len().min(first + STEPS_A_SEARCH) {
                let (start, from) = track[position];
                let next = track.get(position + 1).filter(|(time, _)| *time - start <= MAX_GAP);
                let (end, to) = next.copied().unwrap_or((start, from));
                if is_clear {
                    stays.push((place, Interval::new(start, end)));
                } else if places[place]
                    .bounds()
                    .is_some_and(|bounds| bounds.meets(&Bounds::between(from, to)))
                {
                    let time_at =
                        |part: f64| start + Duration(((end - start).0 as f64 * part).round() as i64);
                    let parts = parts_inside(Line::new(from, to), &places[place]).into_iter();
                    stays.extend(
                        parts.map(|(enter, leave)| (place, Interval::new(time_at(enter), time_at(leave)))),
                    );
                }
            }
        }
    }
    stays.sort_unstable();
    let join = |a: (usize, Interval), b: (usize, Interval)| {
        if a.0 == b.0 && b.1.start <= a.1.end { Ok((a.0, a.1.hull(b.1))) } else { Err((a, b)) }
    };
    stays.into_iter().coalesce(join).collect()
}

/// The edges of `place` whose boxes meet `area`.
fn outline_in(place: &Value, area: Bounds) -> impl Iterator<Item = Line> {
    let all = pieces_in(place, area).flat_map(|(_, piece)| edges(piece));
    all.filter(move |edge| Bounds::between(edge.start, edge.end).meets(&area))
}

/// The parts of `step` that lie in `place`, as fractions of it.
pub(super) fn parts_inside(step: Line, place: &Value) -> Vec<(f64, f64)> {
    let holds = |point: Coord| intersects(&Value::Point(point), place);
    if step.start == step.end {
        return Vec::from_iter(holds(step.start).then_some((0.0, 1.0)));
    }
    let fraction = |point| nearest_fraction(point, step.start, step.end);
    let mut parts: Vec<(f64, f64)> = outline_in(place, Bounds::between(step.start, step.end))
        .filter_map(|edge| line_intersection(step, edge))
        .map(|contact| match contact {
            LineIntersection::SinglePoint { intersection, .. } => {
                (fraction(intersection), fraction(intersection))
            }
            LineIntersection::Collinear { intersection } => {
                let (a, b) = (fraction(intersection.start), fraction(intersection.end));
                (a.min(b), a.max(b))
            }
        })
        .collect();
    // Only a region can hold a step between its contacts.
    if matches!(place, Value::Shape(shape) if shape.structure().is_none()) {
        return parts;
    }
    let cuts = parts.iter().flat_map(|&(a, b)| [a, b]).chain([0.0, 1.0]).sorted_by(f64::total_cmp).dedup();
    parts.extend(cuts.tuple_windows().filter(|(a, b)| holds(step.start + step.delta() * ((a + b) / 2.0))));
    parts
}
