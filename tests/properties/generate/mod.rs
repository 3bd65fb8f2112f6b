//! Random cases. Each family is small and dense, so that joins meet and edges are hit.

mod body;
mod conjunctive;
mod dice;
mod ontology;
mod programs;
mod space;
mod streams;

pub use conjunctive::certain_answers;
pub use dice::Dice;
pub use programs::{allen, rules, windows};
pub use space::{spatial_joins, visits};

use crate::model::Case;

pub type Generator = fn(&mut Dice) -> Case;

const QUERIES_PER_SCENE: usize = 12;
