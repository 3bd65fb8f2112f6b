//! Exact tests that settle the common cases without building a topology graph.

use geo::coordinate_position::CoordPos;
use geo::{CoordinatePosition, Intersects};
use geo_types::{Coord, Geometry, Line};

use crate::model::{Bounds, Value};

/// The pieces of a geometry whose boxes meet `area`, each with its vertices.
pub fn pieces_in(value: &Value, area: Bounds) -> impl Iterator<Item = (Bounds, &[Coord])> + Clone {
    let (point, shape) = match value {
        Value::Shape(shape) => (None, Some(shape)),
        other => (other.bounds().map(|bounds| (bounds, other.vertices())), None),
    };
    let pieces = shape.into_iter().flat_map(move |shape| {
        shape
            .pieces()
            .iter()
            .filter(move |piece| piece.bounds.meets(&area))
            .map(|piece| (piece.bounds, shape.vertices_of(piece)))
    });
    point.filter(|(bounds, _)| bounds.meets(&area)).into_iter().chain(pieces)
}

/// The edges of a piece. A lone point is an edge of no length.
pub fn edges(vertices: &[Coord]) -> impl Iterator<Item = Line> + Clone {
    let last = vertices.len() - 1;
    (0..last.max(1)).map(move |index| Line::new(vertices[index], vertices[last.min(index + 1)]))
}

pub fn intersects(a: &Value, b: &Value) -> bool {
    outlines_meet(a, b) || has_vertex_in(a, b) || has_vertex_in(b, a)
}

/// Whether a point, line or ring of `a` meets one of `b`.
fn outlines_meet(a: &Value, b: &Value) -> bool {
    let Some(b_bounds) = b.bounds() else { return false };
    pieces_in(a, b_bounds).any(|(a_box, a_piece)| {
        pieces_in(b, a_box).any(|(b_box, b_piece)| {
            edges(a_piece).any(|a_edge| {
                let edge_box = Bounds::between(a_edge.start, a_edge.end);
                edge_box.meets(&b_box)
                    && edges(b_piece).any(|b_edge| {
                        edge_box.meets(&Bounds::between(b_edge.start, b_edge.end))
                            && a_edge.intersects(&b_edge)
                    })
            })
        })
    })
}

/// Where the outlines do not meet, one vertex of each piece tells on which side the piece lies.
fn has_vertex_in(a: &Value, b: &Value) -> bool {
    let Value::Shape(shape) = b else { return false };
    let Some(region) = shape.structure() else { return false };
    pieces_in(a, shape.bounds())
        .any(|(bounds, piece)| shape.bounds().covers(&bounds) && region.intersects(&piece[0]))
}

/// The polygon or polygons of `value`, if that is all it is.
pub fn region(value: &Value) -> Option<&Geometry> {
    let Value::Shape(shape) = value else { return None };
    shape.structure().filter(|geometry| matches!(geometry, Geometry::Polygon(_) | Geometry::MultiPolygon(_)))
}

/// `Some(true)` if `a` lies in the interior of the region `b`, `Some(false)` if some of it lies
/// outside `b`, and `None` if it takes the full matrix to tell.
pub fn clearly_inside(a: &Value, b: &Value) -> Option<bool> {
    if !b.bounds()?.covers(&a.bounds()?) {
        return Some(false);
    }
    let area = region(b)?;
    let is_outside = |vertex: &Coord| area.coordinate_position(vertex) == CoordPos::Outside;
    let is_one_chain = !matches!(a, Value::Shape(shape) if shape.structure().is_some());
    if is_one_chain && !outlines_meet(a, b) {
        return Some(!is_outside(&a.vertices()[0]));
    }
    a.vertices().iter().any(is_outside).then_some(false)
}
