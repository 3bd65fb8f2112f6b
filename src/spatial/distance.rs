//! The shortest distance between two geometries, in metres.

use geo_types::{Coord, Line};

use super::contact::{edges, intersects, pieces_in};
use super::frame::{Frame, between, is_flat, nearest_fraction, widen};
use crate::model::{Crs, Value};

/// Each step keeps two thirds of an edge: 40 of them leave a ten-millionth.
const SEARCH_STEPS: usize = 40;

/// Both values must be geometries.
pub fn distance(crs: Crs, a: &Value, b: &Value) -> f64 {
    let any_pair = between(crs, a.vertices()[0], b.vertices()[0]);
    match (a, b) {
        (Value::Point(_), Value::Point(_)) => any_pair,
        _ if intersects(a, b) => 0.0,
        _ => vertices_to_edges(crs, b, a, vertices_to_edges(crs, a, b, any_pair)),
    }
}

pub fn within_distance(crs: Crs, a: &Value, b: &Value, metres: f64) -> bool {
    let boxes = a.bounds().zip(b.bounds());
    boxes.is_some_and(|(a, b)| widen(crs, a, metres).meets(&b)) && distance(crs, a, b) <= metres
}

/// Lowers `shortest` to the least distance from a vertex of `a` to an edge of `b`.
fn vertices_to_edges(crs: Crs, a: &Value, b: &Value, mut shortest: f64) -> f64 {
    let Some(b_bounds) = b.bounds() else { return shortest };
    for (a_box, vertices) in pieces_in(a, widen(crs, b_bounds, shortest)) {
        for (_, piece) in pieces_in(b, widen(crs, a_box, shortest)) {
            for &vertex in vertices {
                let frame = Frame::at(crs, vertex);
                shortest =
                    edges(piece).map(|edge| to_edge(crs, &frame, vertex, edge)).fold(shortest, f64::min);
            }
        }
    }
    shortest
}

fn to_edge(crs: Crs, frame: &Frame, point: Coord, edge: Line) -> f64 {
    let at = |fraction: f64| {
        between(crs, point, if fraction < 1.0 { edge.start + edge.delta() * fraction } else { edge.end })
    };
    if crs == Crs::Local || is_flat(edge.start - point) && is_flat(edge.end - point) {
        return at(nearest_fraction(Coord::zero(), frame.project(edge.start), frame.project(edge.end)));
    }
    // Far away the frame is too distorted to find the nearest point, so search along the edge.
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..SEARCH_STEPS {
        let third = (high - low) / 3.0;
        if at(low + third) < at(high - third) { high -= third } else { low += third }
    }
    at(low).min(at(0.0)).min(at(1.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spatial::shape;

    fn on_earth(a: &str, b: &str) -> f64 {
        distance(Crs::Wgs84, &shape(a), &shape(b))
    }

    #[test]
    fn the_nearest_point_of_an_edge_is_found_in_metres_not_degrees() {
        // The edge runs 388.2 m east and 1115.6 m north; the point is its missing corner.
        let metres = on_earth("POINT(19.01 69.65)", "LINESTRING(19 69.65, 19.01 69.66)");
        assert!((metres - 366.6).abs() < 0.5, "{metres}");
    }

    #[test]
    fn neighbours_across_the_antimeridian_are_near() {
        let (west, east) = (shape("POINT(179.9995 0)"), shape("POINT(-179.9995 0)"));
        assert!(within_distance(Crs::Wgs84, &west, &east, 112.0));
        assert!(!within_distance(Crs::Wgs84, &west, &east, 111.0));
    }

    #[test]
    fn a_far_meridian_is_nearest_poleward() {
        // On a sphere: asin(cos 60° sin 40°) is 18.75 degrees of arc.
        let metres = on_earth("POINT(0 60)", "LINESTRING(40 40, 40 80)");
        assert!((metres / 2_092_000.0 - 1.0).abs() < 0.005, "{metres}");
    }
}
