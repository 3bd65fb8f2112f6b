//! What two geometries have in common.

use geo::BooleanOps;
use geo_types::{Coord, Geometry, GeometryCollection, LineString, MultiLineString, MultiPoint, MultiPolygon};
use itertools::Itertools;

use super::contact::{edges, pieces_in, region};
use super::visit::parts_inside;
use crate::model::Value;

/// `None` if they share no point. Of two regions that overlap, only the shared area is given.
pub fn intersection(a: &Value, b: &Value) -> Option<Value> {
    let polygons = |value| match region(value)? {
        Geometry::Polygon(polygon) => Some(MultiPolygon(vec![polygon.clone()])),
        other => MultiPolygon::try_from(other.clone()).ok(),
    };
    let shared = polygons(a).zip(polygons(b)).map(|(a, b)| a.intersection(&b));
    match shared.filter(|shared| !shared.0.is_empty()) {
        Some(mut shared) => {
            Value::from_geometry(if shared.0.len() == 1 { shared.0.remove(0).into() } else { shared.into() })
        }
        None if region(a).is_some() => clip(b, a),
        None => clip(a, b),
    }
}

/// The parts of the outline of `a` that lie in `b`.
fn clip(a: &Value, b: &Value) -> Option<Value> {
    let mut stretches: Vec<Vec<Coord>> = Vec::new();
    for edge in pieces_in(a, b.bounds()?).flat_map(|(_, piece)| edges(piece)) {
        let at = |fraction: f64| if fraction < 1.0 { edge.start + edge.delta() * fraction } else { edge.end };
        let parts = parts_inside(edge, b).into_iter().sorted_by(|a, b| a.0.total_cmp(&b.0));
        for (from, to) in
            parts.coalesce(|a, b| if b.0 <= a.1 { Ok((a.0, a.1.max(b.1))) } else { Err((a, b)) })
        {
            match stretches.last_mut().filter(|stretch| stretch.last() == Some(&at(from))) {
                Some(stretch) => stretch.push(at(to)),
                None => stretches.push(vec![at(from), at(to)]),
            }
        }
    }
    stretches.iter_mut().for_each(Vec::dedup);
    let (lines, points): (Vec<_>, Vec<_>) = stretches.into_iter().partition(|stretch| stretch.len() > 1);
    let points = points
        .into_iter()
        .flatten()
        .filter(|point| !lines.iter().flatten().contains(point))
        .unique_by(|point| Value::Point(*point))
        .collect_vec();
    let lines = lines.into_iter().map(LineString).collect_vec();
    Value::from_geometry(match (&lines[..], &points[..]) {
        ([line], []) => line.clone().into(),
        ([], [point]) => Geometry::Point((*point).into()),
        (_, []) => MultiLineString(lines).into(),
        ([], _) => MultiPoint::from(points).into(),
        _ => Geometry::GeometryCollection(GeometryCollection(vec![
            MultiLineString(lines).into(),
            MultiPoint::from(points).into(),
        ])),
    })
}
