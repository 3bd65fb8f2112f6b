//! What a sequence of positions adds up to.

use geo::{Area, ConvexHull};
use geo_types::{Coord, LineString, MultiLineString};
use itertools::Itertools;

use super::frame::{Frame, dot};
use crate::model::{Crs, Value};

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

/// The Euclidean minimum spanning tree, by Prim's method; a point if there is only one. It takes time in
/// the square of the points, so it asks now and then whether to give up.
pub fn spanning_tree(crs: Crs, points: Vec<Coord>, is_stopped: impl Fn() -> bool) -> Option<Value> {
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
        if edges.len() % 256 == 255 && is_stopped() {
            return None;
        }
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
    fn a_hull_without_area_is_a_line() {
        assert_eq!(convex_hull(points("LINESTRING(1 1, 3 3, 0 0)")), Some(shape("LINESTRING(0 0, 3 3)")));
    }

    #[test]
    fn the_tree_is_shorter_than_the_path() {
        let tree =
            spanning_tree(Crs::Local, points("LINESTRING(0 0, 10 0, 1 0, 1 2, 0 0)"), || false).unwrap();
        assert_eq!(length(Crs::Local, &tree), Some(12.0));
    }

    #[test]
    fn a_large_tree_can_be_stopped() {
        let row = || (0..1000).map(|x| Coord { x: x.into(), y: 0.0 }).collect_vec();
        assert!(spanning_tree(Crs::Local, row(), || false).is_some());
        assert!(spanning_tree(Crs::Local, row(), || true).is_none());
    }
}
