//! Partitions the relations that the evaluator answers on demand: timed heads, rules under windows, and all that those
//! read. They are asked at instants that the data decides, so they cannot wait for an exchange. Each is partitioned by
//! the column that its readers need, and the facts that it reads about other subjects are replicated.

use crate::eval::timeless_relations;
use crate::model::{HashSet, Predicate, Side, Time};
use crate::plan::{Atom, Output, Plan, RelationId, Rule, Source, Term, Uses, Variable};
use crate::snapshot::Snapshot;

pub struct Keys<'p> {
    pub plan: &'p Plan,
    snapshot: &'p Snapshot,
    timeless: Vec<bool>,
    /// For each relation that something reads: the column by which it is partitioned, or `None` if it is needed whole.
    columns: Vec<Option<Option<usize>>>,
    pub replicated: HashSet<Predicate>,
}

/// The variable of a head's column that is no aggregate.
pub fn plain(output: &Output) -> Option<Variable> {
    output.term.variable().filter(|_| output.aggregate.is_none())
}

/// The variable whose process has all that an atom reads about it.
pub fn subject(atom: &Atom) -> Option<Variable> {
    // A forecast gives way to its subject's later items, which the process of its value lacks.
    let looks_ahead =
        atom.window.as_ref().is_some_and(|own| own.anchor.is_some() || own.span(Time(0), None).end > Time(0));
    let tables = atom.source.members().into_iter().flat_map(|members| &*members.tables);
    let reads_inverse_forecasts = looks_ahead && tables.into_iter().any(|(_, side)| *side == Side::Object);
    atom.subject()?
        .variable()
        .filter(|_| !reads_inverse_forecasts && !matches!(atom.source, Source::Operator(_)))
}

impl<'p> Keys<'p> {
    pub fn new(plan: &'p Plan, snapshot: &'p Snapshot) -> Self {
        let (timeless, columns) = (timeless_relations(plan, snapshot), vec![None; plan.relations.len()]);
        Self { plan, snapshot, timeless, columns, replicated: HashSet::default() }
    }

    pub fn columns(&self) -> Vec<Option<usize>> {
        self.columns.iter().map(|column| column.flatten()).collect()
    }

    /// Whether a relation reads only static facts, which every process has.
    pub fn is_timeless(&self, id: RelationId) -> bool {
        self.timeless[id.0] && !self.plan.is_timed(id)
    }

    /// The timed tables that an atom reads itself.
    pub fn timed_tables(&self, atom: &Atom) -> Vec<Predicate> {
        let (sources, mut read) = (&self.plan.sources, Vec::from_iter(atom.source.members()));
        if atom.is_matched() {
            read.extend([&sources.pos, &sources.heading]);
        } else if matches!(atom.source, Source::Operator(_)) {
            read.extend(sources.tracks().into_iter().chain([&sources.seen_by]));
        }
        self.timed_among(read.into_iter().flat_map(|members| members.tables.iter().chain(&*members.loops)))
    }

    fn timed_among<'t>(&self, tables: impl Iterator<Item = &'t (Predicate, Side)>) -> Vec<Predicate> {
        let is_timed =
            |predicate: &Predicate| self.snapshot.table(*predicate).is_some_and(|table| table.is_timed);
        tables.map(|(predicate, _)| *predicate).filter(is_timed).collect()
    }

    /// A timed goal is partitioned by the subject of its first open atom, and any other by its first column.
    pub fn require_goal(&mut self) {
        let goal = self.plan.relation(self.plan.goal);
        let by_driver = goal.rules.first().and_then(|(rule, _)| {
            let driver = subject(rule.driver()?.1)?;
            rule.head.iter().position(|output| plain(output) == Some(driver))
        });
        // An item that waits for runs is reported at a tick that the runs of all subjects decide.
        let column = by_driver.or(Some(0)).filter(|_| goal.arity > 0 && !goal.reach.waits_for_runs);
        self.require(self.plan.goal, column);
    }

    /// Makes each process have the rows with its own values in `column`, or without one all rows.
    fn require(&mut self, id: RelationId, column: Option<usize>) {
        let (relation, known) = (self.plan.relation(id), self.columns[id.0]);
        let column = column.filter(|&column| {
            known.is_none_or(|known| known == Some(column))
                && !self.is_timeless(id)
                && relation.rules.iter().all(|(rule, _)| plain(&rule.head[column]).is_some())
                && relation.runs.iter().all(|runs| column == 0 && subject(&runs.atom).is_some())
        });
        if self.columns[id.0].replace(column) == Some(column) {
            return;
        }
        for (rule, _) in &relation.rules {
            let key = column.and_then(|column| plain(&rule.head[column]));
            rule.all_atoms().for_each(|atom| self.require_atom(atom, key));
            self.require_poses(rule, key);
        }
        if let Some(runs) = &relation.runs {
            self.require_atom(&runs.atom, column.and(subject(&runs.atom)));
            runs.places.into_iter().for_each(|places| self.require(places, None));
        }
    }

    /// Makes each process have the rows of an atom for its own values of `key`.
    pub fn require_atom(&mut self, atom: &Atom, key: Option<Variable>) {
        let column = key.and_then(|key| match (&atom.source, &atom.window) {
            (Source::Derived(_), None) => atom.arguments.iter().position(|term| *term == Term::Variable(key)),
            _ => (subject(atom) == Some(key)).then_some(0),
        });
        match atom.source.relation() {
            Some(id) => self.require(id, column),
            None if column.is_none() => self.replicated.extend(self.timed_tables(atom)),
            None => {}
        }
    }

    /// Replicates what poses are made from, if a rule may read that of any road user but `key`.
    pub fn require_poses(&mut self, rule: &Rule, key: Option<Variable>) {
        let mut posed = rule.conditions.iter().flat_map(|condition| condition.posed());
        if posed.any(|term| key.is_none() || term.variable() != key) {
            let sources = self.plan.sources.of(Uses::Poses);
            self.replicated
                .extend(self.timed_among(sources.into_iter().flat_map(|members| &*members.tables)));
        }
    }
}
