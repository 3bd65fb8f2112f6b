//! Hulls, spanning trees, turns and measures, by the slowest textbook methods.

use itertools::Itertools;

use crate::model::{Name, Position, Shape};

const SMOOTHING_METRES: f64 = 1.0;

pub fn length(shape: &Shape) -> f64 {
    shape.edges().into_iter().map(|(from, to)| (to - from).length()).sum()
}

pub fn area(shape: &Shape) -> f64 {
    let Shape::Region(rings) = shape else { return 0.0 };
    let enclosed = |ring: &Vec<Position>| {
        ring.iter().tuple_windows().map(|(from, to)| from.cross(*to)).sum::<f64>().abs() / 2.0
    };
    enclosed(&rings[0]) - rings[1..].iter().map(enclosed).sum::<f64>()
}

/// Gift wrapping.
pub fn hull(positions: &[Position]) -> Option<Shape> {
    let mut corners = vec![*positions.iter().min()?];
    loop {
        let from = corners[corners.len() - 1];
        let is_edge = |to: &Position| {
            positions.iter().all(|other| {
                let (edge, step) = (*to - from, *other - from);
                edge.cross(step) > 0.0 || edge.cross(step) == 0.0 && step.length() <= edge.length()
            })
        };
        let next = positions.iter().copied().find(is_edge).expect("a hull goes on from each corner");
        if next == corners[0] {
            return if corners.len() > 2 { Some(Shape::region([corners])) } else { Shape::path(corners) };
        }
        corners.push(next);
    }
}

/// Kruskal's method. Equal edges allow several trees, but all have one length and pass every position.
pub fn spanning_tree(positions: &[Position]) -> Option<Shape> {
    let nodes = positions.iter().copied().sorted().dedup().collect_vec();
    if nodes.len() < 2 {
        return Shape::path(nodes);
    }
    let length = |&(a, b): &(usize, usize)| (nodes[a] - nodes[b]).length();
    let pairs = (0..nodes.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    let (mut components, mut edges) = ((0..nodes.len()).collect_vec(), Vec::new());
    for (a, b) in pairs.sorted_by(|one, other| length(one).total_cmp(&length(other))) {
        let (kept, merged) = (components[a], components[b]);
        if kept != merged {
            components.iter_mut().filter(|component| **component == merged).for_each(|it| *it = kept);
            edges.push(vec![nodes[a], nodes[b]]);
        }
    }
    Some(Shape::Tree(edges))
}

/// The sum of the turns in degrees, left positive.
pub fn angle(path: &Shape) -> Option<f64> {
    let Shape::Line(positions) = path else { return None };
    let steps = douglas_peucker(positions).into_iter().tuple_windows().map(|(from, to)| to - from);
    Some(steps.tuple_windows().map(|(a, b)| a.cross(b).atan2(a.dot(b)).to_degrees()).sum())
}

pub fn manoeuvre(path: &Shape) -> Option<Name> {
    Some(match angle(path)? {
        angle if angle.abs() < 30.0 => "Straight",
        angle if angle.abs() >= 150.0 => "UTurn",
        angle if angle > 0.0 => "Left",
        _ => "Right",
    })
}

fn douglas_peucker(path: &[Position]) -> Vec<Position> {
    let (first, last) = (path[0], path[path.len() - 1]);
    let distances = path.iter().map(|position| position.distance_to_segment(first, last)).enumerate();
    match distances.max_by(|a, b| a.1.total_cmp(&b.1)) {
        Some((farthest, distance)) if distance > SMOOTHING_METRES => {
            [&douglas_peucker(&path[..=farthest])[..], &douglas_peucker(&path[farthest..])[1..]].concat()
        }
        _ => vec![first, last],
    }
}
