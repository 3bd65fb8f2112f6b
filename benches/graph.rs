//! The space and the search time of the aggregated graph, against a graph for every frame.
#![allow(dead_code, reason = "the engine uses the rest")]

#[path = "../tests/graph/frames.rs"]
mod frames;
#[path = "../src/graph/mod.rs"]
mod graph;
#[path = "../tests/graph/traffic.rs"]
mod traffic;

use std::convert::Infallible;
use std::hint::black_box;
use std::time::Instant;

use crate::frames::FrameGraphs;
use crate::graph::operator::Event;
use crate::graph::{Frames, Graph, Operator};

const QUERIES: usize = 100;
const ROUNDS: usize = 21;
/// A node's name, and the frames that it starts and ends at.
const NODE_BYTES: usize = 12;

fn main() {
    println!(
        "| tracks | frames a second | aggregated | complete graphs | saved | slower | pruned graphs | saved | slower |"
    );
    println!("|{}", " --- |".repeat(9));
    for (count, rate) in [(15, 25), (60, 25), (60, 10)] {
        let frames = Frames { range: 6 * rate..16 * rate + 1, period: 1.0 / rate as f64 };
        let paths = traffic::paths(1, count, 10.0 * count as f64, &frames);
        let Ok(graph) = Graph::new(&paths, frames.clone(), &Operator::ALL, |_| Ok::<_, Infallible>(()));
        let bytes =
            graph.edges.iter().map(|edge| size_of_val(edge) + size_of_val(&*edge.words)).sum::<usize>()
                + count * NODE_BYTES;
        let (events, milliseconds) = timed(|operator| graph.search(operator, |_| true));
        print!("| {count} | {rate} | {:.1} kB, {milliseconds:.3} ms |", bytes as f64 / 1e3);
        for is_complete in [true, false] {
            let each = FrameGraphs::new(&paths, &frames, is_complete);
            let (same_events, slow) = timed(|operator| each.search(operator, |_| true));
            assert_eq!(events, same_events);
            let saved = 100.0 * (1.0 - bytes as f64 / each.bytes() as f64);
            print!(
                " {:.0} kB, {slow:.1} ms | {saved:.1}% | {:.0}× |",
                each.bytes() as f64 / 1e3,
                slow / milliseconds
            );
        }
        println!();
    }
}

/// The events that all queries find, and their median time in milliseconds. They take the operators in turn.
fn timed(search: impl Fn(Operator) -> Vec<Event>) -> (usize, f64) {
    let round = |_| {
        let (started, operators) = (Instant::now(), Operator::ALL.into_iter().cycle().take(QUERIES));
        (
            operators.map(|operator| search(black_box(operator)).len()).sum(),
            started.elapsed().as_secs_f64() * 1e3,
        )
    };
    let mut rounds: Vec<(usize, f64)> = (0..ROUNDS).map(round).collect();
    rounds.sort_by(|a, b| a.1.total_cmp(&b.1));
    rounds[ROUNDS / 2]
}
