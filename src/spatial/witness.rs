//! Contacts of tracks, with how long each is sure to last as their windows slide on.

use geo_types::Coord;

use super::contact::{chain_crossing, crossing, intersects, piece_inside};
use crate::model::{Bounds, Piece, Shape, Time, Value};

/// If they intersect: for each, an instant of its track. They do so while both tracks start by then.
pub fn contact_until(a: &Value, b: &Value) -> Option<[Time; 2]> {
    let (Value::Shape(a), Value::Shape(b)) = (a, b) else {
        return intersects(a, b).then_some([Time::MIN; 2]);
    };
    piece_inside(a, b)
        .map(|piece| [time_at(a, (piece, 0)), Time::MAX])
        .or_else(|| piece_inside(b, a).map(|piece| [Time::MAX, time_at(b, (piece, 0))]))
        .or_else(|| crossing(a, b).map(|[a_edge, b_edge]| [time_at(a, a_edge), time_at(b, b_edge)]))
}

/// The instant for `shape`, if the newest vertices of a track meet its outline.
pub fn tail_contact_until(tail: &[Coord], bounds: Bounds, shape: &Shape) -> Option<Time> {
    chain_crossing(tail, bounds, shape).map(|edge| time_at(shape, edge))
}

fn time_at(shape: &Shape, (piece, edge): (&Piece, usize)) -> Time {
    shape.track().map_or(Time::MAX, |track| track.time_at(piece, edge))
}
