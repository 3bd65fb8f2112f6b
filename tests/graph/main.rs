//! The aggregated graph finds what the graphs of all single frames do.
#![allow(dead_code, reason = "the engine and the benchmark use the rest")]

mod frames;
#[path = "../../src/graph/mod.rs"]
mod graph;
mod traffic;

use std::convert::Infallible;

use itertools::Itertools;

use crate::frames::FrameGraphs;
use crate::graph::{Frames, Graph, Operator};

#[test]
fn the_aggregated_graph_equals_the_graphs_of_all_frames() {
    let mut found = [0; 3];
    for seed in 0..60_u8 {
        // Windows start and end anywhere in a word.
        let (start, period) = (usize::from(seed) * 7 % 130, [0.1, 0.04, 0.25][usize::from(seed) % 3]);
        let frames = Frames { range: start..start + 20 + usize::from(seed) * 13 % 200, period };
        let paths = traffic::paths(seed, 12, 120.0, &frames);
        let (each, all) = (FrameGraphs::new(&paths, &frames, true), built(&paths, &frames, &Operator::ALL));
        for (operator, found) in Operator::ALL.into_iter().zip(&mut found) {
            let expected = each.search(operator, |_| true).into_iter().sorted().collect_vec();
            for graph in [&all, &built(&paths, &frames, &[operator])] {
                assert_eq!(
                    graph.search(operator, |_| true).into_iter().sorted().collect_vec(),
                    expected,
                    "{operator:?}, seed {seed}"
                );
            }
            let of_some = expected.iter().copied().filter(|event| event.nodes[0] % 3 == 0);
            assert!(all.search(operator, |node| node % 3 == 0).into_iter().sorted().eq(of_some));
            *found += expected.len();
        }
    }
    assert!(found.iter().all(|count| *count >= 40), "too few events to compare: {found:?}");
}

fn built(paths: &[graph::Path], frames: &Frames, operators: &[Operator]) -> Graph {
    let Ok(graph) = Graph::new(paths, frames.clone(), operators, |_| Ok::<_, Infallible>(()));
    graph
}
