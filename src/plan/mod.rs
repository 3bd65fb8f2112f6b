//! From a syntax tree to a plan, one pass a file: resolve, check, stratify, rewrite, simplify,
//! decompose. A plan depends on no instant, so it is made once and run at many.

mod builtin;
mod decompose;
mod explain;
mod lifetime;
mod needs;
mod program;
mod resolve;
mod rewrite;
mod safety;
mod simplify;
mod sources;
mod stratify;
mod tree_witness;
mod unfold;
mod window;
mod wording;

use std::sync::Arc;

pub use builtin::{Allen, Function, HeadAggregate, builtin_names};
pub use decompose::{Node, NodeSource, Step, decompose};
pub use explain::{RowCounts, explain};
pub use program::*;
pub use resolve::Request;
pub use sources::{
    BuiltinSources, FRAME_PERIOD, MAP_WORDS, MATCH_LOOKAHEAD, MATCH_WARM_UP, POSE_MEMORY, Uses,
    matching_start, with_lead_in,
};
pub use unfold::Members;
pub use window::{Aggregate, Model, Range, Summary, Window};
pub use wording::Wording;

use crate::diagnostic::{Diagnostic, Result};
use crate::graph::Operator;
use crate::model::Names;
use crate::ontology::Ontology;

pub struct Plan {
    pub relations: Vec<Relation>,
    pub goal: RelationId,
    pub columns: Vec<String>,
    pub sources: Arc<BuiltinSources>,
    pub warnings: Vec<Diagnostic>,
}

/// A rule head: the union of its rules.
pub struct Relation {
    pub name: String,
    pub arity: usize,
    /// Each with its hypertree.
    pub rules: Vec<(Rule, Node)>,
    /// The relations that are computed together with this one; empty unless it is recursive.
    pub cycle: Vec<RelationId>,
}

pub fn plan(request: &Request, ontology: &Ontology, names: &mut Names) -> Result<Plan> {
    let mut program = resolve::resolve(request, ontology, names)?;
    program.definitions.iter().flat_map(|definition| &definition.rules).try_for_each(safety::check)?;
    let cycles = stratify::cycles(&program.definitions)?;
    rewrite::rewrite(&mut program.definitions, ontology)?;
    let mut next_node = 0;
    let mut planned = |mut rule| {
        simplify::simplify(&mut rule);
        let tree = decompose::decompose(&rule, &mut next_node);
        (rule, tree)
    };
    let relations =
        program.definitions.into_iter().enumerate().map(|(index, Definition { name, arity, rules })| {
            Relation {
                name,
                arity,
                rules: rules.into_iter().map(&mut planned).collect(),
                cycle: cycles.get(index).cloned().unwrap_or_default(),
            }
        });
    Ok(Plan {
        relations: relations.collect(),
        goal: RelationId(0),
        columns: program.columns,
        sources: Arc::new(BuiltinSources::new(ontology, names)),
        warnings: program.warnings,
    })
}

impl Plan {
    pub fn relation(&self, id: RelationId) -> &Relation {
        &self.relations[id.0]
    }

    /// With repeats.
    pub fn operators(&self) -> Vec<Operator> {
        let atoms = self.rules().flat_map(Rule::all_atoms);
        atoms
            .filter_map(
                |atom| if let Source::Operator(operator) = atom.source { Some(operator) } else { None },
            )
            .collect()
    }
}
