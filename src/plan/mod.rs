//! From a syntax tree to a plan, one pass a file: resolve, check, stratify, extract runs, rewrite,
//! simplify, imply proximities, decompose, derive reaches, plan pipelines. A plan depends on no instant, so it is made once and run at many.

mod bounds;
mod builtin;
mod decompose;
mod explain;
mod explain_timed;
mod has_value;
mod lifetime;
mod needs;
mod pipeline;
mod program;
mod proximity;
mod reach;
mod resolve;
mod rewrite;
mod runs;
mod safety;
mod simplify;
mod solutions;
mod sources;
mod stratify;
mod timing;
mod tree_witness;
mod unfold;
mod window;
mod wording;

use std::sync::Arc;

use jiff::tz::TimeZone;

pub use builtin::{Allen, Function, HeadAggregate, builtin_names};
pub use decompose::{Node, NodeSource, Step, decompose};
pub use explain::{RowCounts, explain};
pub use needs::{Reads, StreamRead};
pub use pipeline::{Call, Literal, Operation, Pipeline};
pub use program::*;
pub use reach::Reach;
pub use resolve::Request;
pub use runs::Runs;
pub use solutions::{Solutions, StreamOperator, TermKind};
pub use sources::{
    BuiltinSources, FRAME_PERIOD, MAP_WORDS, MATCH_LOOKAHEAD, MATCH_WARM_UP, Matching, POSE_MEMORY, Uses,
    matching_start, with_lead_in,
};
pub use timing::{Edge, Extent, Timing};
pub use unfold::Members;
pub use window::{Aggregate, Model, Range, Summary, Window};
pub use wording::Wording;

use crate::diagnostic::{Diagnostic, Place, Result};
use crate::graph::Operator;
use crate::model::{Duration, HashMap, HashSet, Names, Predicate};
use crate::ontology::Ontology;

pub struct Plan {
    pub relations: Vec<Relation>,
    pub goal: RelationId,
    pub columns: Vec<String>,
    /// Where the query is SPARQL.
    pub solutions: Option<Arc<Solutions>>,
    pub sources: Arc<BuiltinSources>,
    pub warnings: Vec<Diagnostic>,
    /// The timed heads, each after all that it reads.
    pub timed: Vec<RelationId>,
    /// The physical plans of the timed rules, and of the rules without a time as those call them.
    pub pipelines: HashMap<Call, Vec<Pipeline>>,
    /// The zone by whose clock periods start.
    pub zone: TimeZone,
    /// The classes and properties that may have facts over intervals.
    interval_tables: HashSet<Predicate>,
    /// The classes and properties that have facts at instants, or are declared to.
    stream_tables: HashSet<Predicate>,
}

/// A rule head: the union of its rules.
pub struct Relation {
    pub name: String,
    pub arity: usize,
    /// Each with its hypertree.
    pub rules: Vec<(Rule, Node)>,
    /// The relations that are computed together with this one; empty unless it is recursive.
    pub cycle: Vec<RelationId>,
    /// Where it stands for the runs of an open atom, and so has no rules.
    pub runs: Option<Runs>,
    /// For a timed head, how long an item can be.
    pub longest_item: Duration,
    /// For a timed head, the facts that an item depends on, through other timed heads too.
    pub reach: Reach,
    /// For a timed head, what an item that ends at instant zero reads directly, in live use.
    pub own_reads: Reads,
}

impl Relation {
    /// The head that it is, or that it is a helper of.
    pub fn written_name(&self) -> &str {
        self.name.split('·').next().unwrap_or_default()
    }

    /// Whether its items are runs from their start to their end, which may be of any length.
    pub fn has_whole_runs(&self) -> bool {
        self.runs.as_ref().is_some_and(|runs| runs.edge == Edge::Whole)
    }

    /// The head of its first rule, or the atom whose runs it has.
    pub fn place(&self) -> &Place {
        self.runs.as_ref().map_or_else(|| &self.rules[0].0.place, |runs| &runs.atom.place)
    }

    /// The atoms of all its rules, or the one whose runs it has.
    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.rules
            .iter()
            .flat_map(|(rule, _)| rule.all_atoms())
            .chain(self.runs.iter().map(|runs| &runs.atom))
    }
}

pub fn plan(request: &Request, ontology: &Ontology, names: &mut Names) -> Result<Plan> {
    let mut program = resolve::resolve(request, ontology, names)?;
    program.definitions.iter().flat_map(|definition| &definition.rules).try_for_each(safety::check)?;
    has_value::expand(&mut program.definitions, ontology, names, &mut program.warnings)?;
    let cycles = stratify::cycles(&program.definitions)?;
    runs::extract(&mut program.definitions)?;
    rewrite::rewrite(&mut program.definitions, ontology)?;
    let mut next_node = 0;
    let mut planned = |mut rule| {
        simplify::simplify(&mut rule);
        proximity::imply(&mut rule);
        let tree = decompose::decompose(&rule, &mut next_node);
        (rule, tree)
    };
    let relations = program.definitions.into_iter().enumerate().map(
        |(index, Definition { name, arity, rules, runs })| Relation {
            name,
            arity,
            rules: rules.into_iter().map(&mut planned).collect(),
            cycle: cycles.get(index).cloned().unwrap_or_default(),
            runs,
            longest_item: Duration::ZERO,
            reach: Reach::default(),
            own_reads: Reads::default(),
        },
    );
    let is_stream = |predicate: &Predicate| {
        let notes = ontology.vocabulary.notes_on(predicate.name);
        notes.has_instants || notes.pulse.is_some()
    };
    let mut plan = Plan {
        relations: relations.collect(),
        goal: RelationId(0),
        columns: program.columns,
        solutions: None,
        sources: Arc::new(BuiltinSources::new(ontology, names)),
        warnings: program.warnings,
        timed: Vec::new(),
        pipelines: HashMap::default(),
        zone: request.zone.clone(),
        interval_tables: request.interval_tables.clone(),
        stream_tables: ontology.vocabulary.predicates().filter(is_stream).collect(),
    };
    plan.derive_reaches();
    plan.plan_pipelines();
    Ok(plan)
}

impl Plan {
    pub fn relation(&self, id: RelationId) -> &Relation {
        &self.relations[id.0]
    }

    /// These relations, and all that they read, directly or not.
    pub fn reachable_from(&self, roots: impl IntoIterator<Item = RelationId>) -> HashSet<RelationId> {
        let (mut reached, mut waiting) = (HashSet::default(), Vec::from_iter(roots));
        while let Some(id) = waiting.pop() {
            if reached.insert(id) {
                waiting.extend(self.relation(id).atoms().filter_map(|atom| atom.source.relation()));
                waiting.extend(self.relation(id).runs.as_ref().and_then(|runs| runs.places));
            }
        }
        reached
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
