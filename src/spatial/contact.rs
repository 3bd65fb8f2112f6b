//! Exact tests that settle the common cases without building a topology graph.

use geo::coordinate_position::CoordPos;
use geo::{CoordinatePosition, Intersects};
use geo_types::{Coord, Geometry, Line};
use smallvec::SmallVec;

use crate::model::{Bounds, Piece, Shape, Value};

/// The vertices that `chain_crossing` takes at most: it has a bit for each edge.
pub const MAX_CHAIN: usize = 65;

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
    match (a, b) {
        (Value::Shape(a), Value::Shape(b)) => {
            piece_inside(a, b).is_some() || piece_inside(b, a).is_some() || crossing(a, b).is_some()
        }
        (Value::Point(point), Value::Shape(shape)) | (Value::Shape(shape), Value::Point(point)) => {
            shape.bounds().meets(&Bounds::at(*point))
                && (shape.structure().is_some_and(|region| region.intersects(point))
                    || chain_crossing(&[*point], Bounds::at(*point), shape).is_some())
        }
        _ => a.is_geometry() && a == b,
    }
}

/// Whether a point, line or ring of `a` meets one of `b`.
fn outlines_meet(a: &Value, b: &Shape) -> bool {
    match a {
        Value::Shape(a) => crossing(a, b).is_some(),
        _ => a.bounds().is_some_and(|bounds| chain_crossing(a.vertices(), bounds, b).is_some()),
    }
}

/// An edge of each that meet, as their pieces and their indices in those. Later edges are tried first.
pub(super) fn crossing<'s>(a: &'s Shape, b: &'s Shape) -> Option<[(&'s Piece, usize); 2]> {
    let (a_bounds, b_bounds) = (a.bounds(), b.bounds());
    let own = a.pieces().iter().rev().filter(|piece| piece.bounds.meets(&b_bounds));
    own.clone().next()?;
    let near: SmallVec<[&Piece; 32]> =
        b.pieces().iter().rev().filter(|piece| piece.bounds.meets(&a_bounds)).collect();
    for a_piece in own {
        for &b_piece in near.iter().filter(|piece| piece.bounds.meets(&a_piece.bounds)) {
            let chains = [(a.vertices_of(a_piece), a_piece.bounds), (b.vertices_of(b_piece), b_piece.bounds)];
            if let Some([a_edge, b_edge]) = crossing_edges(chains) {
                return Some([(a_piece, a_edge), (b_piece, b_edge)]);
            }
        }
    }
    None
}

/// As `crossing`, for a few vertices and their box. It gives the edge of `shape`.
pub(super) fn chain_crossing<'s>(
    chain: &[Coord],
    bounds: Bounds,
    shape: &'s Shape,
) -> Option<(&'s Piece, usize)> {
    shape.pieces().iter().rev().filter(|piece| piece.bounds.meets(&bounds)).find_map(|piece| {
        let [_, edge] = crossing_edges([(chain, bounds), (shape.vertices_of(piece), piece.bounds)])?;
        Some((piece, edge))
    })
}

/// The shorter chain is read first. Where none of its edges is near the other's box, that one is never read.
fn crossing_edges(chains: [(&[Coord], Bounds); 2]) -> Option<[usize; 2]> {
    let is_swapped = chains[1].0.len() < chains[0].0.len();
    let [(short, _), (long, long_bounds)] = if is_swapped { [chains[1], chains[0]] } else { chains };
    let edge =
        |chain: &[Coord], index: usize| Line::new(chain[index], chain[(index + 1).min(chain.len() - 1)]);
    let edges_in = |chain: &[Coord], area: Bounds| {
        let boxes = chain.windows(2).map(|ends| Bounds::between(ends[0], ends[1]));
        let met = boxes.rev().fold(0u64, |met, bounds| met << 1 | u64::from(bounds.meets(&area)));
        let mut met = met | u64::from(chain.len() == 1);
        std::iter::from_fn(move || {
            met.checked_ilog2().inspect(|last| met ^= 1 << last).map(|last| last as usize)
        })
    };
    edges_in(short, long_bounds).find_map(|first| {
        let line = edge(short, first);
        let mut near = edges_in(long, Bounds::between(line.start, line.end));
        let second = near.find(|&second| line.intersects(&edge(long, second)))?;
        Some(if is_swapped { [second, first] } else { [first, second] })
    })
}

/// A late piece of `a` that starts in the region `b`. Where their outlines do not meet, any contact has one.
pub(super) fn piece_inside<'s>(a: &'s Shape, b: &Shape) -> Option<&'s Piece> {
    let (region, bounds) = (b.structure()?, b.bounds());
    // A single line is then inside with all its pieces or with none.
    let enough = if a.structure().is_none() { 1 } else { usize::MAX };
    let covered = a.pieces().iter().rev().filter(|piece| bounds.covers(&piece.bounds));
    covered.take(enough).find(|piece| region.intersects(&a.vertices_of(piece)[0]))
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
    let (Some(area), Value::Shape(outline)) = (region(b), b) else { return None };
    let is_outside = |vertex: &Coord| area.coordinate_position(vertex) == CoordPos::Outside;
    // Most paths that are near a region but not in it start or end outside.
    if a.as_track().is_some_and(|track| track.ends.iter().any(is_outside)) {
        return Some(false);
    }
    let is_one_chain = !matches!(a, Value::Shape(shape) if shape.structure().is_some());
    let mut vertices = pieces_in(a, outline.bounds()).flat_map(|(_, piece)| piece);
    if is_one_chain && !outlines_meet(a, outline) {
        return vertices.next().map(|vertex| !is_outside(vertex));
    }
    vertices.any(is_outside).then_some(false)
}
