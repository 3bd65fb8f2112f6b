//! Random cases. Each family is small and dense, so that joins meet and edges are hit.

mod arithmetic;
mod body;
mod clashes;
mod conjunctive;
mod dice;
mod directions;
mod lanes;
mod ontology;
mod paths;
mod predictions;
mod programs;
mod regions;
mod roads;
mod space;
mod streams;
mod stretch;
mod timed;
mod timed_tracks;

pub use arithmetic::arithmetic;
pub use clashes::clashes;
pub use conjunctive::certain_answers;
pub use dice::Dice;
pub use directions::{diagonals, directions};
pub use lanes::{LANE_PRECISION, matched_lanes, routes};
pub use paths::{outlines, turns};
pub use predictions::regressions;
pub use programs::{allen, held_rules, rules, windows};
pub use regions::regions;
pub use space::{spatial_joins, visits};
pub use stretch::STRETCH;
pub use timed::{timed_programs, timed_rules, windows_on_items};
pub use timed_tracks::{encounters, open_visits};

use crate::model::Case;

pub type Generator = fn(&mut Dice) -> Case;

const QUERIES_PER_SCENE: usize = 12;
