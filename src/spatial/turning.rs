//! How much a path turns.

use geo_types::Coord;
use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::frame::{Frame, cross, dot, nearest_fraction, norm};
use crate::model::{Bounds, Crs, Shape, Value};

/// Metres. Wobble below this is not a turn.
const TOLERANCE: f64 = 1.0;
/// What a box's distance is multiplied by, so that rounding never hides a vertex in it.
const SLACK: f64 = 1.0 + 1e-6;

/// A piece, and a vertex of it.
type Position = (usize, usize);

struct Path<'s> {
    shape: &'s Shape,
    frame: Frame,
}

/// The sum of the turns along a path in degrees, left positive. `None` if it never moves.
pub fn turn_angle(crs: Crs, path: &Value) -> Option<f64> {
    let Value::Shape(shape) = path else { return None };
    if shape.bounds().min == shape.bounds().max {
        return None;
    }
    let path = Path { shape, frame: Frame::at(crs, shape.vertices_of(&shape.pieces()[0])[0]) };
    let legs = path.simplify().into_iter().dedup().tuple_windows().map(|(from, to)| to - from);
    // Adding zero makes an exact reversal +180, whichever way the path ran.
    let turns = legs.tuple_windows().map(|(a, b): (Coord, Coord)| (cross(a, b) + 0.0).atan2(dot(a, b)));
    Some(turns.sum::<f64>().to_degrees())
}

impl Path<'_> {
    fn vertices(&self, piece: usize) -> &[Coord] {
        self.shape.vertices_of(&self.shape.pieces()[piece])
    }

    fn metres(&self, (piece, vertex): Position) -> Coord {
        self.frame.project(self.vertices(piece)[vertex])
    }

    /// Douglas-Peucker.
    fn simplify(&self) -> SmallVec<[Coord; 8]> {
        let last = self.shape.pieces().len() - 1;
        let mut pending: SmallVec<[Position; 8]> = smallvec![(last, self.vertices(last).len() - 1)];
        let (mut kept, mut from) = (smallvec![self.metres((0, 0))], (0, 0));
        while let Some(&to) = pending.last() {
            if let Some(farthest) = self.farthest(from, to) {
                pending.push(farthest);
            } else {
                SmallVec::push(&mut kept, self.metres(to));
                from = to;
                pending.pop();
            }
        }
        kept
    }

    /// The vertex between these that is farthest from their chord, if that is beyond the tolerance. Of equally
    /// distant ones it takes the first, as GEOS does and `geo` does not.
    fn farthest(&self, from: Position, to: Position) -> Option<Position> {
        let (start, end) = (self.metres(from), self.metres(to));
        let squared_distance = |vertex: Coord| {
            let vertex = self.frame.project(vertex);
            let offset = vertex - (start + (end - start) * nearest_fraction(vertex, start, end));
            dot(offset, offset)
        };
        let (length, scale) = (norm(end - start), self.frame.metres_per_unit);
        let ahead = if length > 0.0 { (end - start) / length } else { Coord { x: 1.0, y: 0.0 } };
        // From how far a box reaches beside the chord, and beyond its ends.
        let at_most = |Bounds { min, max }: Bounds| {
            let half = Coord { x: (max.x - min.x) * scale.x, y: (max.y - min.y) * scale.y } / 2.0;
            let centre = self.frame.project(min) + half - start;
            let beside = cross(ahead, centre).abs() + ahead.y.abs() * half.x + ahead.x.abs() * half.y;
            let along =
                (dot(ahead, centre) - length / 2.0).abs() + ahead.x.abs() * half.x + ahead.y.abs() * half.y;
            let beyond = if along > length / 2.0 { along - length / 2.0 } else { 0.0 };
            let may_wrap = max.x - min.x > 180.0;
            if may_wrap { f64::INFINITY } else { (beside * beside + beyond * beyond) * SLACK }
        };
        let mut pieces: SmallVec<[(f64, usize); 32]> = (from.0..=to.0)
            .map(|piece| (at_most(self.shape.pieces()[piece].bounds), piece))
            .filter(|(bound, _)| *bound > TOLERANCE * TOLERANCE)
            .collect();
        pieces.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let (mut greatest, mut found) = (TOLERANCE * TOLERANCE, None);
        for (bound, piece) in pieces {
            if bound < greatest {
                break;
            }
            let first = if piece == from.0 { from.1 + 1 } else { 0 };
            let end = if piece == to.0 { to.1 } else { usize::MAX };
            for (vertex, &point) in self.vertices(piece).iter().enumerate().take(end).skip(first) {
                let distance = squared_distance(point);
                if distance > greatest || distance == greatest && Some((piece, vertex)) < found {
                    (greatest, found) = (distance, Some((piece, vertex)));
                }
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spatial::shape;

    #[test]
    fn wobble_is_no_turn_and_a_reversal_is_left() {
        let angle = |wkt| turn_angle(Crs::Local, &shape(wkt));
        assert_eq!(angle("LINESTRING(0 0, 10 0.9, 20 -0.9, 30 0)"), Some(0.0));
        assert_eq!(angle("LINESTRING(0 0, 10 0, 10 -10)"), Some(-90.0));
        assert_eq!(angle("LINESTRING(10 0, 0 0, 10 0)"), Some(180.0));
        assert_eq!(angle("POINT(1 1)"), None);
    }

    #[test]
    fn skipping_pieces_keeps_the_vertices_that_geo_keeps() {
        use geo::Simplify;
        for seed in 1..200 {
            let step = |at: &mut Coord, index: i32| {
                let angle =
                    (f64::from(index * seed) / 977.0).sin() * 3.0 + (f64::from(index * index) * 1.7).sin();
                *at = *at + Coord { x: angle.cos(), y: angle.sin() };
                Some(*at)
            };
            let walk: Vec<Coord> = (0..seed + 2).scan(Coord::zero(), step).collect();
            let Some(Value::Shape(shape)) = Value::path(walk.clone()) else { panic!("it moves") };
            let kept = Path { shape: &shape, frame: Frame::at(Crs::Local, Coord::zero()) }.simplify();
            assert_eq!(kept[..], geo_types::LineString(walk).simplify(TOLERANCE).0);
        }
    }
}
