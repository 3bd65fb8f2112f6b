//! Finds the arms of a junction from the paths of its traffic, and draws a gate across each. All is in metres on a plane.

use std::cmp::Ordering;

use geo::Intersects;
use geo_types::{Coord, Line};
use itertools::Itertools;
use nalgebra::{Matrix2, Vector2};

use crate::spatial::{bearing_of, cross, direction_of, dot, norm};

/// Metres of a path's end that give its direction, and between the ends of a path that counts.
const END: f64 = 5.0;
const SHORTEST: f64 = 12.0;
/// Degrees within which ends belong to one arm, and within which there is no second arm.
const SAME_ARM: f64 = 15.0;
const APART: f64 = 35.0;
/// The share of all ends that an arm needs.
const LEAST_SHARE: f64 = 0.01;
/// Metres. Traffic that spreads wider is on several roads.
const WIDEST: f64 = 60.0;
/// Metres by which a gate clears its arm's traffic on both sides, and lies short of where the tracks end.
const CLEARANCE: f64 = 3.0;
/// Metres from the edge of a crossing road to a gate, so that those who cut the corner pass it too.
const CORNER: f64 = 14.0;
/// Metres by which a gate is drawn out to meet its neighbour, and so to take in a cycle path.
const VERGE: f64 = 30.0;
/// The share of the crossings of gates that may be more than so many degrees off their arm's direction.
const ASKEW_SHARE: f64 = 0.1;
const ASKEW: f64 = 45.0;

pub struct Arm {
    /// Degrees clockwise from north, away from the junction.
    pub bearing: f64,
    /// Its left is the junction's side.
    pub gate: [Coord; 2],
}

/// Where a path starts or ends, and the direction that leads away from its middle there.
#[derive(Clone, Copy)]
struct End {
    place: Coord,
    outward: Coord,
}

/// The direction of an arm, with its ends.
type Cluster = (Coord, Vec<End>);

/// Clockwise from north. None unless the paths show one place with two arms or more.
pub fn find(paths: &[&[Coord]]) -> Vec<Arm> {
    let paths = paths
        .iter()
        .filter(|path| path.first().zip(path.last()).is_some_and(|(a, b)| norm(*a - *b) >= SHORTEST))
        .collect_vec();
    let ends = paths
        .iter()
        .flat_map(|path| [end_of(path.iter()), end_of(path.iter().rev())])
        .flatten()
        .collect_vec();
    let mut clusters = clusters(ends);
    let Some(rough) = middle(&clusters) else { return Vec::new() };
    // Tracks that begin in the midst of a turn agree on a direction too, but do not lie out along it.
    clusters.retain(|(outward, ends)| {
        percentile(ends.iter().map(|end| dot(end.place - rough, *outward)), 0.5) > END
    });
    let Some(middle) = middle(&clusters).filter(|_| clusters.len() > 1) else { return Vec::new() };
    let sides = clusters.iter().map(|cluster| sides(cluster, middle, &paths)).collect_vec();
    if sides.iter().any(|[right, left]| left - right > WIDEST) {
        return Vec::new();
    }
    let arm = |((outward, ends), [right, left]): (&Cluster, &[f64; 2])| {
        let crossing =
            clusters.iter().zip(&sides).filter(|((other, _), _)| cross(*outward, *other).abs() > 0.5);
        let edges =
            crossing.flat_map(|((other, _), sides)| sides.map(|side| side / -cross(*outward, *other)));
        let reached = percentile(ends.iter().map(|end| dot(end.place - middle, *outward)), 0.3) - CLEARANCE;
        let distance = (edges.fold(END, f64::max) + CORNER).min(reached).max(CLEARANCE);
        let at = |side: f64| middle + *outward * distance + Coord { x: -outward.y, y: outward.x } * side;
        Arm { bearing: bearing_of(*outward), gate: [at(right - CLEARANCE), at(left + CLEARANCE)] }
    };
    let mut arms =
        clusters.iter().zip(&sides).map(arm).sorted_by(|a, b| clockwise(a.bearing, b.bearing)).collect_vec();
    for (own, next) in (0..arms.len()).circular_tuple_windows() {
        if let Some(corner) = corner(arms[own].gate, arms[next].gate) {
            (arms[own].gate[0], arms[next].gate[1]) = (corner, corner);
        }
    }
    if are_crossed_squarely(&arms, &paths) { arms } else { Vec::new() }
}

/// Where only the inside of a junction was seen, the gates cut through its traffic, and their counts would be wrong.
fn are_crossed_squarely(arms: &[Arm], paths: &[&&[Coord]]) -> bool {
    let steps =
        paths.iter().flat_map(|path| path.iter().tuple_windows().map(|(from, to)| Line::new(*from, *to)));
    let crossings = steps
        .cartesian_product(arms)
        .filter(|(step, arm)| step.intersects(&Line::new(arm.gate[0], arm.gate[1])));
    let cosines =
        crossings.map(|(step, arm)| dot(step.delta(), direction_of(arm.bearing)).abs() / norm(step.delta()));
    percentile(cosines, ASKEW_SHARE) >= ASKEW.to_radians().cos()
}

/// Where a gate meets the next one clockwise, if that is near the ends of both.
fn corner([near, far]: [Coord; 2], [other_far, other_near]: [Coord; 2]) -> Option<Coord> {
    let (own, other) = (near - far, other_near - other_far);
    let corner = far + own * (cross(other_far - far, other) / cross(own, other));
    [near, other_near].iter().all(|end| norm(corner - *end) <= VERGE).then_some(corner)
}

fn end_of<'p>(mut path: impl Iterator<Item = &'p Coord>) -> Option<End> {
    let place = *path.next()?;
    let step = path.map(|inner| place - *inner).find(|step| norm(*step) >= END)?;
    Some(End { place, outward: step / norm(step) })
}

/// The direction that most ends share, then that of most others, and so on.
fn clusters(mut ends: Vec<End>) -> Vec<Cluster> {
    let (fewest, mut found) =
        ((ends.len() as f64 * LEAST_SHARE).max(1.0 + f64::from(ends.len() > 20)), Vec::new());
    let is_within =
        |end: &End, direction: Coord, degrees: f64| dot(end.outward, direction) >= degrees.to_radians().cos();
    loop {
        let support = |degrees: &u32| {
            ends.iter().filter(|end| is_within(end, direction_of((*degrees).into()), SAME_ARM)).count()
        };
        let Some(best) =
            (0..360).step_by(3).max_by_key(support).filter(|best| support(best) as f64 >= fewest)
        else {
            return found;
        };
        let own = ends
            .iter()
            .copied()
            .filter(|end| is_within(end, direction_of(best.into()), SAME_ARM))
            .collect_vec();
        let sum = own.iter().fold(Coord::zero(), |sum, end| sum + end.outward);
        ends.retain(|end| !is_within(end, sum / norm(sum), APART));
        found.push((sum / norm(sum), own));
    }
}

/// The point nearest to the axes of all arms. Along a plain road, it is the one halfway between their ends.
fn middle(clusters: &[Cluster]) -> Option<Coord> {
    let (mut weights, mut sum) = (Matrix2::zeros(), Vector2::zeros());
    for (outward, ends) in clusters {
        let (left, along) = (
            Coord { x: -outward.y, y: outward.x },
            percentile(ends.iter().map(|end| dot(end.place, *outward)), 0.5),
        );
        let side = [0.05, 0.95]
            .map(|share| percentile(ends.iter().map(|end| dot(end.place, left)), share))
            .iter()
            .sum::<f64>()
            / 2.0;
        let (across, point) = (Vector2::new(left.x, left.y), *outward * along + left * side);
        let weight = (across * across.transpose() + Matrix2::identity() * 0.01) * (ends.len() as f64).sqrt();
        (weights, sum) = (weights + weight, sum + weight * Vector2::new(point.x, point.y));
    }
    weights.try_inverse().map(|inverse| inverse * sum).map(|point| Coord { x: point.x, y: point.y })
}

/// How far to the left of an arm's axis its traffic lies, at least and at most, on the inner half of the arm.
fn sides((outward, ends): &Cluster, middle: Coord, paths: &[&&[Coord]]) -> [f64; 2] {
    let reach = percentile(ends.iter().map(|end| dot(end.place - middle, *outward)), 0.3);
    let along = (0.7 * reach).min(35.0);
    let crossing = |(a, b): (&Coord, &Coord)| {
        let (from, step) = (*a - middle, *b - *a);
        let share = (along - dot(from, *outward)) / dot(step, *outward);
        ((0.0..1.0).contains(&share) && dot(step, *outward).abs() > 0.8 * norm(step))
            .then(|| cross(*outward, from + step * share))
    };
    let passing = paths.iter().flat_map(|path| path.iter().tuple_windows().filter_map(crossing));
    let sides =
        passing.chain(ends.iter().take(1).map(|end| cross(*outward, end.place - middle))).collect_vec();
    [0.005, 0.995].map(|share| percentile(sides.iter().copied(), share))
}

/// 0 for no numbers.
fn percentile(numbers: impl Iterator<Item = f64>, share: f64) -> f64 {
    let sorted = numbers.sorted_by(f64::total_cmp).collect_vec();
    sorted.get((sorted.len().saturating_sub(1) as f64 * share).round() as usize).copied().unwrap_or(0.0)
}

/// The order of a junction's arms, by their bearings: clockwise from the north-west.
pub fn clockwise(a: f64, b: f64) -> Ordering {
    (a + 45.0).rem_euclid(360.0).total_cmp(&(b + 45.0).rem_euclid(360.0))
}

/// The points of the compass for the arms of one junction: four if they tell the arms apart, else eight, else with degrees.
pub fn compass_names(bearings: &[f64]) -> Vec<String> {
    const POINTS: [&str; 8] =
        ["North", "Northeast", "East", "Southeast", "South", "Southwest", "West", "Northwest"];
    let point = |bearing: f64, step: usize| {
        POINTS[(bearing.rem_euclid(360.0) / (45 * step) as f64).round() as usize * step % 8]
    };
    let named = [2, 1]
        .into_iter()
        .map(|step| bearings.iter().map(|bearing| point(*bearing, step).to_owned()).collect_vec());
    named.into_iter().find(|names| names.iter().all_unique()).unwrap_or_else(|| {
        bearings
            .iter()
            .map(|bearing| format!("{} {:.0}°", point(*bearing, 1), bearing.rem_euclid(360.0)))
            .collect()
    })
}
