//! What a sequence of positions adds up to.

use geo::{Area, ConvexHull};
use geo_types::{Coord, LineString, MultiLineString};
use itertools::Itertools;

use super::frame::{Frame, cross, dot, nearest_fraction};
use crate::model::{Crs, Value};

/// Metres. Wobble below this is not a turn.
const SIMPLIFY_TOLERANCE: f64 = 1.0;

/// The sum of the turns along a path in degrees, left positive. `None` if it never moves.
pub fn turn_angle(crs: Crs, path: &[Coord]) -> Option<f64> {
    let first = *path.first()?;
    path.iter().find(|&&vertex| vertex != first)?;
    let frame = Frame::at(crs, first);
    let metres: Vec<Coord> = path.iter().map(|&vertex| frame.project(vertex)).collect();
    let legs = simplify(&metres).into_iter().dedup().tuple_windows().map(|(from, to)| to - from);
    // Adding zero makes an exact reversal +180, whichever way the path ran.
    let turns = legs.tuple_windows().map(|(a, b): (Coord, Coord)| (cross(a, b) + 0.0).atan2(dot(a, b)));
    Some(turns.sum::<f64>().to_degrees())
}

/// Douglas-Peucker. Of equally distant points it keeps the first, as GEOS does and `geo` does not.
fn simplify(path: &[Coord]) -> Vec<Coord> {
    let (mut kept, mut from, mut pending) = (vec![path[0]], 0, vec![path.len() - 1]);
    while let Some(&to) = pending.last() {
        let (start, end) = (path[from], path[to]);
        let mut farthest = (SIMPLIFY_TOLERANCE * SIMPLIFY_TOLERANCE, None);
        for (index, &vertex) in path.iter().enumerate().take(to).skip(from + 1) {
            let offset = vertex - (start + (end - start) * nearest_fraction(vertex, start, end));
            if dot(offset, offset) > farthest.0 {
                farthest = (dot(offset, offset), Some(index));
            }
        }
        if let Some(index) = farthest.1 {
            pending.push(index);
        } else {
            kept.push(end);
            from = to;
            pending.pop();
        }
    }
    kept
}

/// A polygon; a line or a point where the points span no area.
pub fn convex_hull(points: Vec<Coord>) -> Option<Value> {
    let (low, high) = points
        .iter()
        .copied()
        .minmax_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)))
        .into_option()?;
    let hull = LineString(points).convex_hull();
    if hull.unsigned_area() > 0.0 { Value::from_geometry(hull.into()) } else { Value::path(vec![low, high]) }
}

/// The Euclidean minimum spanning tree, by Prim's method; a point if there is only one.
pub fn spanning_tree(crs: Crs, points: Vec<Coord>) -> Option<Value> {
    struct Outside {
        place: Coord,
        metres: Coord,
        squared_distance: f64,
        nearest: Coord,
    }
    let root = *points.first()?;
    let frame = Frame::at(crs, root);
    let mut outside: Vec<Outside> = points
        .into_iter()
        .unique_by(|&point| Value::Point(point))
        .skip(1)
        .map(|place| Outside {
            place,
            metres: frame.project(place),
            squared_distance: f64::INFINITY,
            nearest: root,
        })
        .collect();
    let (mut place, mut metres, mut edges) = (root, Coord::zero(), Vec::new());
    loop {
        for other in &mut outside {
            let squared_distance = dot(other.metres - metres, other.metres - metres);
            if squared_distance < other.squared_distance {
                (other.squared_distance, other.nearest) = (squared_distance, place);
            }
        }
        let Some(index) =
            outside.iter().position_min_by(|a, b| a.squared_distance.total_cmp(&b.squared_distance))
        else {
            break;
        };
        let joined = outside.swap_remove(index);
        edges.push(LineString(vec![joined.nearest, joined.place]));
        (place, metres) = (joined.place, joined.metres);
    }
    if edges.is_empty() {
        Some(Value::Point(root))
    } else {
        Value::from_geometry(MultiLineString(edges).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spatial::{length, shape};

    fn points(wkt: &str) -> Vec<Coord> {
        shape(wkt).vertices().to_vec()
    }

    #[test]
    fn wobble_is_no_turn_and_a_reversal_is_left() {
        let angle = |wkt| turn_angle(Crs::Local, &points(wkt));
        assert_eq!(angle("LINESTRING(0 0, 10 0.9, 20 -0.9, 30 0)"), Some(0.0));
        assert_eq!(angle("LINESTRING(0 0, 10 0, 10 -10)"), Some(-90.0));
        assert_eq!(angle("LINESTRING(10 0, 0 0, 10 0)"), Some(180.0));
        assert_eq!(angle("POINT(1 1)"), None);
    }

    #[test]
    fn a_hull_without_area_is_a_line() {
        assert_eq!(convex_hull(points("LINESTRING(1 1, 3 3, 0 0)")), Some(shape("LINESTRING(0 0, 3 3)")));
    }

    #[test]
    fn the_tree_is_shorter_than_the_path() {
        let tree = spanning_tree(Crs::Local, points("LINESTRING(0 0, 10 0, 1 0, 1 2, 0 0)")).unwrap();
        assert_eq!(length(Crs::Local, &tree), Some(12.0));
    }
}
