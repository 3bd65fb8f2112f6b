//! The intersection, the union and the differences of two geometries, and the boundary of one.

use geo::BooleanOps;
use geo_types::{Coord, Geometry, GeometryCollection, LineString, MultiLineString, MultiPoint, MultiPolygon};
use itertools::Itertools;

use super::contact::{edges, pieces_in, region};
use super::visit::parts_inside;
use crate::model::Value;

/// `None` if they share no point. Of two regions that overlap, only the shared area is given.
pub fn intersection(a: &Value, b: &Value) -> Option<Value> {
    let shared = polygons(a).zip(polygons(b)).map(|(a, b)| a.intersection(&b));
    match shared.filter(|shared| !shared.0.is_empty()) {
        Some(shared) => area(shared),
        None if region(a).is_some() => clip(b, a, true),
        None => clip(a, b, true),
    }
}

pub fn union(a: &Value, b: &Value) -> Option<Value> {
    match (polygons(a), polygons(b)) {
        (Some(a), Some(b)) => area(a.union(&b)),
        (None, Some(_)) => collected([Some(b.clone()), difference(a, b)]),
        _ => collected([Some(a.clone()), difference(b, a)]),
    }
}

/// The closure of what `a` has outside `b`. `None` if that is nothing.
pub fn difference(a: &Value, b: &Value) -> Option<Value> {
    match (polygons(a), polygons(b), a.geometry()?) {
        (Some(a), Some(b), _) => area(a.difference(&b)),
        (Some(_), None, _) => Some(a.clone()),
        (.., Geometry::GeometryCollection(parts)) => {
            collected(parts.into_iter().map(|part| difference(&Value::from_geometry(part)?, b)))
        }
        _ => clip(a, b, false),
    }
}

pub fn symmetric_difference(a: &Value, b: &Value) -> Option<Value> {
    polygons(a)
        .zip(polygons(b))
        .map_or_else(|| collected([difference(a, b), difference(b, a)]), |(a, b)| area(a.xor(&b)))
}

/// The rings of an area, or the ends of lines that an odd number of them have. A point has none.
pub fn boundary(value: &Value) -> Option<Value> {
    if let Some(polygons) = polygons(value) {
        let mut rings = polygons
            .iter()
            .flat_map(|polygon| [polygon.exterior()].into_iter().chain(polygon.interiors()))
            .cloned()
            .collect_vec();
        return Value::from_geometry(if rings.len() == 1 {
            rings.remove(0).into()
        } else {
            MultiLineString(rings).into()
        });
    }
    let lines = match value.geometry()? {
        Geometry::LineString(line) => vec![line],
        Geometry::MultiLineString(lines) => lines.0,
        _ => return None,
    };
    let ends =
        lines.iter().flat_map(|line| line.0.first().into_iter().chain(line.0.last())).copied().collect_vec();
    let odd = ends.iter().filter(|end| ends.iter().filter(|other| other == end).count() % 2 == 1);
    Value::from_geometry(MultiPoint::from_iter(odd.copied().unique_by(|end| Value::Point(*end))).into())
}

fn polygons(value: &Value) -> Option<MultiPolygon> {
    match region(value)? {
        Geometry::Polygon(polygon) => Some(MultiPolygon(vec![polygon.clone()])),
        other => MultiPolygon::try_from(other.clone()).ok(),
    }
}

fn area(mut polygons: MultiPolygon) -> Option<Value> {
    Value::from_geometry(if polygons.0.len() == 1 { polygons.0.remove(0).into() } else { polygons.into() })
}

fn collected(parts: impl IntoIterator<Item = Option<Value>>) -> Option<Value> {
    let mut parts = parts.into_iter().flatten().filter_map(|part| part.geometry()).collect_vec();
    Value::from_geometry(if parts.len() == 1 {
        parts.remove(0)
    } else {
        Geometry::GeometryCollection(GeometryCollection(parts))
    })
}

/// The parts of the outline of `a` that lie in `b`, or those that lie outside it.
fn clip(a: &Value, b: &Value, keeps_inside: bool) -> Option<Value> {
    let mut stretches: Vec<Vec<Coord>> = Vec::new();
    for edge in pieces_in(a, if keeps_inside { b } else { a }.bounds()?).flat_map(|(_, piece)| edges(piece)) {
        let at = |fraction: f64| if fraction < 1.0 { edge.start + edge.delta() * fraction } else { edge.end };
        let parts = parts_inside(edge, b).into_iter().sorted_by(|a, b| a.0.total_cmp(&b.0));
        let mut parts = parts
            .coalesce(|a, b| if b.0 <= a.1 { Ok((a.0, a.1.max(b.1))) } else { Err((a, b)) })
            .collect_vec();
        if !keeps_inside {
            // Taking a single point out of a line leaves its closure whole.
            parts.retain(|(from, to)| from < to || edge.start == edge.end);
            let limits =
                [0.0].into_iter().chain(parts.iter().flat_map(|&(from, to)| [from, to])).chain([1.0]);
            parts = limits
                .tuples()
                .filter(|(from, to)| from < to && (edge.start != edge.end || parts.is_empty()))
                .collect();
        }
        for (from, to) in parts {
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
