//! The Event Aggregated Graph of Yadav and Curry: one node a track and one edge a pair, which holds
//! a series of true, false and don't-care for each relation. Operators search it a word at a time.
//!
//! It uses nothing else of the crate, so that its property test and its benchmark can include it.

mod neighbours;
pub mod operator;
mod path;
mod relation;
mod series;
mod witnesses;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

pub use self::operator::Operator;
pub use self::path::{Path, Sample};
pub use self::relation::{Reading, Relation, readings};
pub use self::series::Series;
use self::series::{BITS, Word};
pub use self::witnesses::hear_witnesses;

/// Seconds before a window that tracks are read from, for the paths that others follow.
pub const LEAD_IN: f64 = relation::HEADWAY + 1.0;

/// A window, cut into frames at an even period.
#[derive(Clone)]
pub struct Frames {
    /// Frame 0 is where the lead-in starts.
    pub range: Range<usize>,
    /// In seconds.
    pub period: f64,
}

pub struct Graph {
    pub frames: Frames,
    pub relations: Vec<Relation>,
    /// Sorted by their nodes.
    pub edges: Vec<Edge>,
}

pub struct Edge {
    /// Indices of paths, the lower first.
    pub nodes: [u32; 2],
    first_word: u32,
    /// One series after the other: each relation of the first node to the second, then the other way.
    pub words: Box<[Word]>,
}

impl Frames {
    /// The frames in so many seconds, and at least one.
    pub fn count(&self, seconds: f64) -> usize {
        ((seconds / self.period).round() as usize).max(1)
    }
}

impl Graph {
    /// `check` gets the number of edges so far, now and then, and can stop the work.
    pub fn new<E: Send>(
        paths: &[Path],
        frames: Frames,
        operators: &[Operator],
        check: impl Fn(usize) -> Result<(), E> + Sync,
    ) -> Result<Self, E> {
        let is_needed =
            |relation: &Relation| operators.iter().any(|operator| operator.relations().contains(relation));
        let relations: Vec<Relation> = Relation::ALL.into_iter().filter(is_needed).collect();
        let index = neighbours::Index::new(paths, &frames);
        let count = AtomicUsize::new(0);
        let edges_of = |node: usize| {
            let edge = |(other, during)| Edge::new(paths, [node, other], during, &frames, &relations);
            let edges: Vec<Edge> =
                index.meetings(node, |other| other > node).into_iter().filter_map(edge).collect();
            check(count.fetch_add(edges.len(), Ordering::Relaxed)).map(|()| edges)
        };
        let by_node: Vec<Vec<Edge>> =
            (0..paths.len()).into_par_iter().map(edges_of).collect::<Result<_, E>>()?;
        Ok(Self { frames, relations, edges: by_node.into_iter().flatten().collect() })
    }

    /// The relation of `edge.nodes[subject]` to the other node. It must be one of the graph's.
    #[inline]
    pub fn series<'g>(&self, edge: &'g Edge, subject: usize, relation: Relation) -> Series<'g> {
        let place = self
            .relations
            .iter()
            .position(|own| *own == relation)
            .expect("the graph was built for this operator");
        let length = edge.words.len() / (2 * self.relations.len());
        let words = &edge.words[(subject * self.relations.len() + place) * length..][..length];
        Series { first_word: edge.first_word as usize, words }
    }
}

impl Edge {
    /// `None` if nothing is ever known of the pair.
    fn new(
        paths: &[Path],
        nodes: [usize; 2],
        during: Range<usize>,
        frames: &Frames,
        relations: &[Relation],
    ) -> Option<Self> {
        let first_word = during.start / BITS;
        let length = during.end.div_ceil(BITS) - first_word;
        let mut words = vec![Word::default(); 2 * relations.len() * length];
        for (subject, all_series) in words.chunks_mut(relations.len() * length).enumerate() {
            let mut held = [None; Relation::ALL.len()];
            for frame in during.clone() {
                let found = readings(&paths[nodes[subject]], &paths[nodes[1 - subject]], frame, frames);
                for ((relation, series), held) in
                    relations.iter().zip(all_series.chunks_mut(length)).zip(&mut held)
                {
                    *held = match found[*relation as usize] {
                        Reading::Is(truth) => Some(truth),
                        Reading::AsBefore => *held,
                        Reading::DontCare => None,
                    };
                    series[frame / BITS - first_word].set(frame % BITS, *held);
                }
            }
        }
        words.iter().any(|word| word.known != 0).then(|| Self {
            nodes: nodes.map(|node| node as u32),
            first_word: first_word as u32,
            words: words.into(),
        })
    }
}
