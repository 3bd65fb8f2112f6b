//! Length, area and buffer, in metres.

use geo::orient::Direction;
use geo::{Area, Buffer, GeodesicArea, MapCoords, Orient};
use geo_types::{Geometry, Polygon};

use super::contact::{edges, pieces_in};
use super::frame::{Frame, between};
use crate::model::{Crs, Value};

/// For a region, the length of its outline.
pub fn length(crs: Crs, value: &Value) -> Option<f64> {
    let edges = pieces_in(value, value.bounds()?).flat_map(|(_, piece)| edges(piece));
    Some(edges.map(|edge| between(crs, edge.start, edge.end)).sum())
}

pub fn area(crs: Crs, value: &Value) -> Option<f64> {
    value.geometry().map(|geometry| area_of(crs, &geometry))
}

fn area_of(crs: Crs, geometry: &Geometry) -> f64 {
    let of_polygon = |polygon: &Polygon| match crs {
        Crs::Local => polygon.unsigned_area(),
        Crs::Wgs84 => polygon.orient(Direction::Default).geodesic_area_signed().abs(),
    };
    match geometry {
        Geometry::Polygon(polygon) => of_polygon(polygon),
        Geometry::MultiPolygon(polygons) => polygons.iter().map(of_polygon).sum(),
        Geometry::GeometryCollection(parts) => parts.iter().map(|part| area_of(crs, part)).sum(),
        _ => 0.0,
    }
}

/// The region within `metres` of a geometry; a negative distance shrinks it. `None` if nothing is left.
pub fn buffer(crs: Crs, value: &Value, metres: f64) -> Option<Value> {
    /// Radians between the vertices of an arc: a circle then loses 0.07% of its area.
    const ARC_STEP: f64 = std::f64::consts::PI / 48.0;
    /// More than once round the Earth. Far beyond it the offsetting arithmetic overflows.
    const MAX_METRES: f64 = 1e8;
    use geo::buffer::{BufferStyle, LineCap, LineJoin};

    let bounds = value.bounds().filter(|_| metres.abs() <= MAX_METRES)?;
    let frame = Frame::at(crs, (bounds.min + bounds.max) / 2.0);
    let style =
        BufferStyle::new(metres).line_join(LineJoin::Round(ARC_STEP)).line_cap(LineCap::Round(ARC_STEP));
    let flat = value.geometry()?.map_coords(|vertex| frame.project(vertex));
    let mut region = flat.buffer_with_style(style).map_coords(|vertex| frame.unproject(vertex));
    Value::from_geometry(if region.0.len() == 1 { region.0.remove(0).into() } else { region.into() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spatial::shape;

    #[test]
    fn a_buffer_is_round_in_metres_at_any_latitude() {
        for place in ["POINT(0 0)", "POINT(18.9 69.6)"] {
            let disc = buffer(Crs::Wgs84, &shape(place), 100.0).unwrap();
            assert!((area(Crs::Wgs84, &disc).unwrap() / 31_415.9 - 1.0).abs() < 0.002);
            assert!((length(Crs::Wgs84, &disc).unwrap() / 628.3 - 1.0).abs() < 0.002);
        }
    }

    #[test]
    fn area_ignores_the_winding_of_rings() {
        let clockwise = shape(
            "POLYGON((0 0, 0 0.002, 0.002 0.002, 0.002 0, 0 0), (0 0, 0 0.001, 0.001 0.001, 0.001 0, 0 0))",
        );
        assert!((area(Crs::Wgs84, &clockwise).unwrap() / (3.0 * 111.319 * 110.574) - 1.0).abs() < 1e-4);
    }
}
