//! The turning diagram of a junction: an arrow for each movement, as wide as its count.

use geo_types::Coord;
use itertools::Itertools;
use minijinja::context;

use super::junctions::Arm;
use super::page::render;
use crate::diagnostic::Result;
use crate::spatial::direction_of;

/// In the picture's units: from its middle to where arrows start, and between the arrows of one arm.
const RADIUS: f64 = 150.0;
const SPACING: f64 = 30.0;
const WIDEST: f64 = 13.0;

/// `counts` has the index of the arm that a movement comes from, that of the arm that it goes to, and its count.
pub fn draw(arms: &[Arm], counts: &[(usize, usize, f64)], drives_left: bool) -> Result<String> {
    let most = counts.iter().map(|(.., count)| *count).fold(1.0, f64::max);
    // `side` is positive on the side of the traffic that comes in. On the screen y runs down.
    let at = |arm: usize, out: f64, side: f64| {
        let outward = direction_of(arms[arm].bearing);
        let point =
            outward * out + Coord { x: -outward.y, y: outward.x } * if drives_left { -side } else { side };
        [point.x.round(), -point.y.round()]
    };
    // From the middle of the road outward, so that arrows do not cross at their ends.
    let turn = |from: usize, to: usize| {
        (if drives_left { from + arms.len() - to } else { to + arms.len() - from }) % arms.len()
    };
    let slot = |own: usize, others: Vec<usize>| {
        SPACING * (0.7 + others.iter().filter(|other| **other < own).count() as f64)
    };
    let arrow = |&(from, to, count): &(usize, usize, f64)| {
        let start = slot(
            turn(from, to),
            counts.iter().filter(|other| other.0 == from).map(|other| turn(from, other.1)).collect(),
        );
        let end = -0.6
            * slot(
                turn(from, to),
                counts.iter().filter(|other| other.1 == to).map(|other| turn(other.0, to)).collect(),
            );
        // 1 for a turn to the near side, and -1 for one across the traffic. Each is about a quarter of an ellipse.
        let near =
            (arms[from].bearing - arms[to].bearing).to_radians().sin() * if drives_left { -1.0 } else { 1.0 };
        let bend = |other_side: f64| {
            if from == to { 0.75 * RADIUS } else { 0.45 * RADIUS + 0.55 * near * other_side.abs() }
        };
        let width = 1.5 + (WIDEST - 1.5) * count / most;
        let head = [
            at(to, RADIUS + 8.0, end),
            at(to, RADIUS - 6.0, end + width / 2.0 + 4.0),
            at(to, RADIUS - 6.0, end - width / 2.0 - 4.0),
        ];
        let course = [
            at(from, RADIUS, start),
            at(from, bend(end), start),
            at(to, bend(start), end),
            at(to, RADIUS - 5.0, end),
        ];
        context! { arm => from % 6, count => count as u64, width => width.round(), course, head, label => at(from, RADIUS + 20.0, start) }
    };
    let arm = |(index, arm): (usize, &Arm)| {
        let sum = |side: fn(&(usize, usize, f64)) -> usize| {
            counts
                .iter()
                .filter(|movement| side(movement) == index)
                .map(|(.., count)| *count as u64)
                .sum::<u64>()
        };
        let label = at(index, RADIUS + 72.0, 0.0);
        let anchor = if label[0].abs() < 150.0 {
            "middle"
        } else if label[0] > 0.0 {
            "start"
        } else {
            "end"
        };
        context! { name => &arm.name, into => sum(|movement| movement.0), out => sum(|movement| movement.1), label, anchor, road => [at(index, 0.0, 0.0), at(index, RADIUS + 40.0, 0.0)] }
    };
    let arrows = counts.iter().sorted_by(|a, b| b.2.total_cmp(&a.2)).map(arrow).collect_vec();
    render(
        "turning-diagram.html",
        context! { arrows, arms => arms.iter().enumerate().map(arm).collect_vec() },
    )
}
