//! The middle of a lane that is given only as a polygon.

use geo_types::Coord;
use itertools::Itertools;

use super::course::Course;
use super::frame::{Frame, cross, dot, norm};
use crate::model::Crs;

/// Degrees by which the outline turns at the two corners of a lane's end, at least.
const END_TURN: f64 = 135.0;
/// Degrees. A vertex that turns less is no corner.
const STRAIGHT: f64 = 0.5;

/// From the middle of one end of `ring` to that of the other, in either direction.
///
/// The ends are the edges round which the outline turns back, the short ones first. `misfit` may
/// rate the middles of two ends, by metres from the lane's neighbours, and so overrule that for a
/// lane that is wider than long.
pub fn centre_line(crs: Crs, ring: &[Coord], misfit: impl Fn(Coord, Coord) -> f64) -> Option<Course> {
    let frame = Frame::at(crs, *ring.first()?);
    let turn = |a: Coord, b: Coord, c: Coord| {
        let (arriving, leaving) = (frame.project(b) - frame.project(a), frame.project(c) - frame.project(b));
        cross(arriving, leaving).atan2(dot(arriving, leaving)).to_degrees()
    };
    let vertices = ring.iter().copied().dedup().skip(1).collect_vec();
    let corners = vertices.into_iter().circular_tuple_windows().map(|(a, b, c)| (b, turn(a, b, c)));
    let (corners, turns): (Vec<Coord>, Vec<f64>) = corners.filter(|(_, turn)| turn.abs() > STRAIGHT).unzip();
    let (count, winding) = (corners.len(), turns.iter().sum::<f64>().signum());
    let next = |index: usize| (index + 1) % count;
    let middle = |edge: usize| (corners[edge] + corners[next(edge)]) / 2.0;
    let length = |edge: usize| norm(frame.project(corners[next(edge)]) - frame.project(corners[edge]));
    let ends = (0..count).filter(|&edge| winding * (turns[edge] + turns[next(edge)]) >= END_TURN);
    let rating = |&[a, b]: &[usize; 2]| (length(a) + length(b)) / 100.0 + misfit(middle(a), middle(b));
    let Some([first, second]) = ends
        .array_combinations()
        .filter(|&[a, b]| next(a) != b && next(b) != a)
        .min_by(|a, b| rating(a).total_cmp(&rating(b)))
    else {
        return longest_chord(crs, &corners, &frame);
    };
    let side = |from: usize, to: usize| {
        (0..=(to + count - from) % count).map(|step| corners[(from + step) % count]).collect_vec()
    };
    let (one, other) = (
        Course::new(crs, side(next(first), second))?,
        Course::new(crs, side(next(second), first))?.reversed(),
    );
    let (detailed, opposite) =
        if one.vertices().len() < other.vertices().len() { (&other, &one) } else { (&one, &other) };
    let inner = &detailed.vertices()[1..detailed.vertices().len() - 1];
    // Sides with as many corners were offset from one line, so their corners pair up.
    let across = |index: usize, vertex| {
        if one.vertices().len() == other.vertices().len() {
            opposite.vertices()[index + 1]
        } else {
            opposite.point_at(opposite.locate(vertex).along)
        }
    };
    let inner = inner.iter().enumerate().map(|(index, &vertex)| (vertex + across(index, vertex)) / 2.0);
    Course::new(crs, [middle(first)].into_iter().chain(inner).chain([middle(second)]))
}

/// For an outline without square ends. Found in two sweeps, as for a tree.
fn longest_chord(crs: Crs, corners: &[Coord], frame: &Frame) -> Option<Course> {
    let farthest = |from: Coord| {
        corners.iter().copied().max_by(|a, b| {
            norm(frame.project(*a) - frame.project(from))
                .total_cmp(&norm(frame.project(*b) - frame.project(from)))
        })
    };
    let one = farthest(*corners.first()?)?;
    Course::new(crs, [one, farthest(one)?])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spatial::shape;

    #[test]
    fn a_bent_lane_gets_its_middle_whichever_way_the_ring_runs() {
        let mut ring = shape("POLYGON((0 0, 25 0, 50 0, 50 30, 46 30, 46 4, 0 4, 0 0))").vertices().to_vec();
        for _ in 0..2 {
            let centre = centre_line(Crs::Local, &ring, |_, _| 0.0).unwrap();
            let mut ends = centre.ends().map(|end| (end.x, end.y));
            ends.sort_by(|a, b| a.0.total_cmp(&b.0));
            assert_eq!(ends, [(0.0, 2.0), (48.0, 30.0)]);
            assert!(centre.locate((48.0, 2.0).into()).distance < 0.1);
            ring.reverse();
        }
    }
}
