//! The plans of standing queries as one distributed plan: stages of ordinary rules, with exchanges between them. It
//! follows from the plans and from which tables are timed, and so is the same on all processes.

mod explain;
mod fragments;
mod keys;

use itertools::Itertools;

pub use self::explain::describe_exchanges;
use self::fragments::Splitter;
use self::keys::Keys;
use crate::model::{HashMap, HashSet, Predicate};
use crate::plan::{Node, Plan, RelationId, Rule, Source, Variable};
use crate::snapshot::Snapshot;

#[derive(Default)]
pub struct DistributedPlan {
    pub steps: Vec<Step>,
    /// By query: for each relation that the evaluator answers on demand, the column by which it is partitioned.
    pub keys: HashMap<usize, Vec<Option<usize>>>,
    /// The timed tables that every process must hold whole.
    pub replicated: HashSet<Predicate>,
    pub has_timed_rules: bool,
    /// Whether a query with timed rules has work in more than one stage.
    pub spreads_timed_rules: bool,
}

pub enum Step {
    /// The operations between two exchanges, each with its query's place among all.
    Stage(Vec<(usize, Operation)>),
    /// Steps that are repeated until the relations of a recursion stop growing.
    Loop(Recursion, Vec<Step>),
}

pub struct Recursion {
    pub query: usize,
    /// For each relation: itself, the rows that a round has found for it, and those of them that are new.
    pub members: Vec<[RelationId; 3]>,
}

pub enum Operation {
    Evaluate(Box<Fragment>),
    /// Tells all processes where the rows of a spatial join lie, so that they cut the map into the same tiles.
    Sample([JoinSide; 2]),
    /// Sends those rows to the processes of the tiles that they meet.
    Scatter([JoinSide; 2]),
    /// Gives the query's rows the number `ANSWER`.
    Answer(Route),
}

pub const ANSWER: RelationId = RelationId(usize::MAX);

/// A part of a rule that each process answers alone, with the evaluator of one machine.
pub struct Fragment {
    /// The relation that it is a part of, and the index of the rule there.
    pub origin: (RelationId, usize),
    pub rule: Rule,
    pub tree: Node,
    /// The variable for whose own values a process answers.
    pub key: Option<Variable>,
    /// Whether only the first process answers it.
    pub is_central: bool,
    /// The relation that gets its rows. Numbers beyond the plan's relations stand for intermediate results.
    pub output: RelationId,
    pub route: Route,
}

/// Where rows go.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Stay,
    /// To the process that the value in this column belongs to.
    By(usize),
    All,
    First,
}

/// One side of a spatial join between moving things.
#[derive(Clone, Copy)]
pub struct JoinSide {
    pub rows: RelationId,
    /// The column of their geometries.
    pub column: usize,
    pub margin: Margin,
    /// The rows as the tiles get them.
    pub tiled: RelationId,
}

/// The metres by which the box of a row is widened. One side of a join has its distance for a margin.
#[derive(Clone, Copy)]
pub enum Margin {
    Fixed(f64),
    Column(usize),
}

impl Operation {
    pub fn inputs(&self, plan_goal: RelationId) -> Vec<RelationId> {
        match self {
            Self::Evaluate(fragment) => {
                fragment.rule.all_atoms().filter_map(|atom| atom.source.relation()).collect()
            }
            Self::Sample(sides) | Self::Scatter(sides) => sides.iter().map(|side| side.rows).collect(),
            Self::Answer(_) => vec![plan_goal],
        }
    }
}

/// Puts one query's operations into the earliest stages that have their inputs.
struct Schedule<'s> {
    steps: &'s mut Vec<Step>,
    query: usize,
    /// For each relation, the first step at which all its rows have arrived.
    ready: HashMap<RelationId, usize>,
}

impl Schedule<'_> {
    /// Gives the index of the operation's step.
    fn add(&mut self, operation: Operation, goal: RelationId) -> usize {
        let inputs = operation.inputs(goal);
        let earliest = inputs.iter().filter_map(|id| self.ready.get(id)).max().copied().unwrap_or(0);
        let is_free = |index: &usize| matches!(self.steps.get(*index), None | Some(Step::Stage(_)));
        let index = (earliest..=self.steps.len()).find(is_free).unwrap_or(self.steps.len());
        let outputs = match &operation {
            Operation::Evaluate(own) => vec![(own.output, index + usize::from(own.route != Route::Stay))],
            // Scattering waits for the samples.
            Operation::Sample(_) => inputs.into_iter().map(|id| (id, index + 1)).collect(),
            Operation::Scatter(sides) => sides.iter().map(|side| (side.tiled, index + 1)).collect(),
            Operation::Answer(_) => Vec::new(),
        };
        for (id, step) in outputs {
            self.ready.entry(id).and_modify(|known| *known = step.max(*known)).or_insert(step);
        }
        match self.steps.get_mut(index) {
            Some(Step::Stage(operations)) => operations.push((self.query, operation)),
            _ => self.steps.push(Step::Stage(vec![(self.query, operation)])),
        }
        index
    }

    /// Adds the rules of a relation, after those of the relations that it reads.
    fn add_relation(&mut self, id: RelationId, splitter: &mut Splitter) {
        let plan = splitter.keys.plan;
        if !splitter.is_exchanged(id) || self.ready.contains_key(&id) {
            return;
        }
        let cycle = &plan.relation(id).cycle;
        let atoms = cycle.iter().chain([&id]).flat_map(|member| plan.relation(*member).atoms());
        let used = atoms.filter_map(|atom| atom.source.relation()).filter(|used| !cycle.contains(used));
        used.for_each(|used| self.add_relation(used, splitter));
        if !cycle.is_empty() {
            return self.add_recursion(cycle, splitter);
        }
        for (number, (rule, _)) in plan.relation(id).rules.iter().enumerate() {
            self.add_all(splitter.split((id, number), rule.clone(), id, true), plan);
        }
    }

    fn add_all(&mut self, operations: Vec<Operation>, plan: &Plan) {
        operations.into_iter().for_each(|operation| _ = self.add(operation, plan.goal));
    }

    /// Semi-naive: the rules that read no member run before the loop. In it, one recursive atom at a time reads only new rows.
    fn add_recursion(&mut self, cycle: &[RelationId], splitter: &mut Splitter) {
        let (plan, mut steps) = (splitter.keys.plan, Vec::new());
        let members =
            cycle.iter().map(|id| [*id, splitter.new_relation(), splitter.new_relation()]).collect_vec();
        let mut inner = Schedule { steps: &mut steps, query: self.query, ready: HashMap::default() };
        for &[id, found, _] in &members {
            for (number, (rule, _)) in plan.relation(id).rules.iter().enumerate() {
                let recursive = rule.atoms.iter().enumerate().filter_map(|(index, atom)| {
                    Some((index, members.iter().find(|member| atom.source.relation() == Some(member[0]))?[2]))
                });
                if recursive.clone().next().is_none() {
                    self.add_all(splitter.split((id, number), rule.clone(), found, true), plan);
                }
                for (index, news) in recursive {
                    let mut variant = rule.clone();
                    variant.atoms[index].source = Source::Derived(news);
                    // The copies of tracks in tiles rely on one order of exchanges, which overlapping loops lack.
                    inner.add_all(splitter.split((id, number), variant, found, false), plan);
                }
            }
        }
        self.steps.push(Step::Loop(Recursion { query: self.query, members }, steps));
        self.ready.extend(cycle.iter().map(|id| (*id, self.steps.len())));
    }
}

impl DistributedPlan {
    /// With `gathers`, the rows of each answer end up on the first process, and else by their first column.
    pub fn new<'p>(
        plans: impl Iterator<Item = (usize, &'p Plan)>,
        snapshot: &Snapshot,
        gathers: bool,
    ) -> Self {
        let mut all = Self::default();
        for (query, plan) in plans {
            let mut splitter = Splitter::new(Keys::new(plan, snapshot));
            let mut schedule = Schedule { steps: &mut all.steps, query, ready: HashMap::default() };
            schedule.add_relation(plan.goal, &mut splitter);
            let route = match splitter.is_exchanged(plan.goal) {
                _ if gathers || plan.columns.is_empty() => Route::First,
                true => Route::Stay,
                false => Route::By(0),
            };
            let last = schedule.add(Operation::Answer(route), plan.goal);
            if !splitter.is_exchanged(plan.goal) {
                splitter.keys.require_goal();
            }
            let has_timed = plan.reachable_from([plan.goal]).into_iter().any(|id| plan.is_timed(id));
            all.has_timed_rules |= has_timed;
            all.spreads_timed_rules |= has_timed && last > 0;
            all.keys.insert(query, splitter.keys.columns());
            all.replicated.extend(splitter.keys.replicated);
        }
        all
    }
}
