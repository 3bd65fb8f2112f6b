//! The Video Event Knowledge Graph: a graph for every frame, which a search walks one after the other.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::graph::operator::Event;
use crate::graph::{Frames, Operator, Path, Reading, Relation, readings};

pub struct FrameGraphs {
    frames: Frames,
    node_count: usize,
    graphs: Vec<FrameGraph>,
}

struct FrameGraph {
    nodes: Vec<u32>,
    edges: Vec<([u32; 2], [Reading; 4])>,
}

/// What a search remembers of an ordered pair.
#[derive(Clone, Copy, Default)]
struct Memory {
    next_frame: usize,
    values: [Option<bool>; 4],
    following: Option<([usize; 2], usize)>,
    has_strayed: bool,
}

impl FrameGraphs {
    /// The paper's graphs are complete. Without `is_complete` they lose the edges that say nothing.
    pub fn new(paths: &[Path], frames: &Frames, is_complete: bool) -> Self {
        let graph = |frame: usize| {
            let edge = |(a, b): (usize, usize)| {
                let found = readings(&paths[a], &paths[b], frame, frames);
                let is_kept = found != [Reading::DontCare; 4]
                    || is_complete && paths[a].is_seen(frame) && paths[b].is_seen(frame);
                (a != b && is_kept).then_some(([a as u32, b as u32], found))
            };
            FrameGraph {
                nodes: paths.iter().positions(|path| path.is_seen(frame)).map(|node| node as u32).collect(),
                edges: (0..paths.len()).cartesian_product(0..paths.len()).filter_map(edge).collect(),
            }
        };
        Self {
            frames: frames.clone(),
            node_count: paths.len(),
            graphs: frames.range.clone().map(graph).collect(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.graphs
            .iter()
            .map(|graph| size_of_val(graph) + size_of_val(&*graph.nodes) + size_of_val(&*graph.edges))
            .sum()
    }

    pub fn search(&self, operator: Operator, is_wanted: impl Fn(u32) -> bool) -> Vec<Event> {
        let (mut memories, mut events) = (vec![Memory::default(); self.node_count.pow(2)], Vec::new());
        let mut followers = BTreeMap::new();
        for (frame, graph) in self.frames.range.clone().zip(&self.graphs) {
            for &(nodes, found) in graph.edges.iter().filter(|(nodes, _)| is_wanted(nodes[0])) {
                let place = nodes[0] as usize * self.node_count + nodes[1] as usize;
                let memory = &mut memories[place];
                let before = if memory.next_frame == frame { memory.values } else { [None; 4] };
                let now = Relation::ALL.map(|relation| match found[relation as usize] {
                    Reading::Is(truth) => Some(truth),
                    Reading::AsBefore => before[relation as usize],
                    Reading::DontCare => None,
                });
                (memory.next_frame, memory.values) = (frame + 1, now);
                let ([was_behind, was_left, was_right, _], [behind, left, right, swerves]) = (before, now);
                let differs = |a: Option<bool>, b: Option<bool>| a.zip(b).is_some_and(|(a, b)| a != b);
                let happens = match operator {
                    Operator::PassBy => was_behind == Some(true) && behind == Some(false),
                    Operator::LaneChange => {
                        swerves == Some(true) && (differs(was_left, left) || differs(was_right, right))
                    }
                    Operator::Follows => {
                        if memory.note_following(frame, [behind, left, right]) {
                            followers.insert(place, nodes);
                        }
                        false
                    }
                };
                events.extend(happens.then_some(Event { nodes, frames: [frame; 2] }));
            }
        }
        for (place, nodes) in followers {
            let Memory { following, has_strayed, .. } = memories[place];
            let long_enough =
                following.filter(|(_, count)| !has_strayed && *count >= self.frames.least_following());
            events.extend(long_enough.map(|(frames, _)| Event { nodes, frames }));
        }
        events
    }
}

impl Memory {
    /// True the first time that it follows.
    fn note_following(&mut self, frame: usize, behind_left_right: [Option<bool>; 3]) -> bool {
        match behind_left_right {
            [Some(true), Some(false), Some(false)] => {
                let ([first, _], count) = self.following.unwrap_or(([frame; 2], 0));
                return self.following.replace(([first, frame], count + 1)).is_none();
            }
            [Some(false), ..] | [Some(true), Some(true), _] | [Some(true), _, Some(true)] => {
                self.has_strayed = true
            }
            _ => {}
        }
        false
    }
}
