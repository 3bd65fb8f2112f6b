//! The physical plan of a rule that is answered at many instants at once.
//!
//! Each row carries its instant, `now`, as a column. A timed rule gets those rows from an open atom, and a rule
//! without a time gets them from its caller, with the arguments that the caller knows. Every other atom is then
//! looked up for each row, so only the road users and instants that are still in play are ever read.

use std::borrow::Cow;

use itertools::Itertools;

use super::{
    Atom, Condition, ConditionKind, Plan, RelationId, Rule, Source, Term, Test, Variable, Variables,
};
use crate::model::HashMap;

#[derive(Clone, Default)]
pub struct Pipeline {
    pub operations: Vec<Operation>,
}

#[derive(Clone)]
pub enum Operation {
    /// Reads the items of the open atom with this index, and gives each its `now`.
    Scan(usize),
    /// Joins each row with what an atom gives at that row's instant.
    Lookup(Literal),
    /// Keeps the rows for which the negated atom of this condition gives nothing.
    AntiJoin(usize),
    /// Tests a condition, or binds its variable.
    Compute(usize),
    /// Runs `right` at the rows' instants, and pairs the rows of one instant that meet the spatial condition. Only the `kept`
    /// variables are read later.
    SpatialJoin { right: Pipeline, condition: usize, kept: Variables },
    /// Keeps the distinct rows of these variables.
    Project(Variables),
    /// Marks where rows must agree in a variable, or with `None` in their instant. It moves none, since a cluster replicates what is read next.
    Exchange(Option<Variable>),
}

/// An index into a rule's atoms, or into its conditions.
#[derive(Clone, Copy, PartialEq)]
pub enum Literal {
    Atom(usize),
    Condition(usize),
}

/// A rule without a time, and the columns of its head whose values the caller gives.
pub type Call = (RelationId, Vec<usize>);

impl Rule {
    /// The column that holds each row's instant. No part of the rule names it.
    pub fn now(&self) -> Variable {
        Variable(self.variables.len())
    }

    pub fn atom_of(&self, literal: Literal) -> Option<&Atom> {
        match literal {
            Literal::Atom(index) => Some(&self.atoms[index]),
            Literal::Condition(index) => self.conditions[index].atom(),
        }
    }

    fn condition_of(&self, literal: Literal) -> Option<&Condition> {
        if let Literal::Condition(index) = literal { Some(&self.conditions[index]) } else { None }
    }

    fn variables_of(&self, literal: Literal) -> Variables {
        match literal {
            Literal::Atom(index) => self.atoms[index].variables(),
            Literal::Condition(index) => self.conditions[index].variables(),
        }
    }
}

impl Plan {
    /// How an atom on a rule without a time calls it. Only subjects are handed in, since they narrow what is read.
    /// A recursion gets none, since it needs the rows of others too.
    pub fn call(&self, id: RelationId, atom: &Atom, is_bound: impl Fn(&Term) -> bool) -> Call {
        let relation = self.relation(id);
        let selecting = match &atom.window {
            Some(window) if window.hold.is_some() => usize::from(atom.subject().is_some()),
            Some(window) if window.has_result() => relation.arity - 1,
            _ => relation.arity,
        };
        let is_subject = |column: usize| {
            let heads = relation.rules.iter().map(|(rule, _)| (rule, &rule.head[column]));
            heads.clone().all(|(_, output)| output.aggregate.is_none())
                && heads.clone().any(|(rule, output)| {
                    output.term.variable().is_some()
                        && rule.all_atoms().any(|atom| match atom.source {
                            Source::Derived(_) | Source::Timed(_) => {
                                atom.arguments.iter().take(2).contains(&output.term)
                            }
                            _ => atom.subject() == Some(&output.term),
                        })
                })
        };
        let given = (0..selecting).filter(|column| is_bound(&atom.arguments[*column]) && is_subject(*column));
        (id, given.filter(|_| relation.cycle.is_empty()).collect())
    }

    /// The pipeline of each rule of a call. A timed head is a call without columns.
    pub fn pipelines_of(&self, call @ (id, given): &Call) -> Cow<'_, [Pipeline]> {
        let planned = |(rule, _): &(Rule, _)| {
            Pipeline::new(
                rule,
                given.iter().filter_map(|column| rule.head[*column].term.variable()).collect(),
            )
        };
        self.pipelines
            .get(call)
            .map_or_else(|| self.relation(*id).rules.iter().map(planned).collect(), |known| known.into())
    }

    /// Plans the timed rules, and each call that they lead to.
    pub(super) fn plan_pipelines(&mut self) {
        let (mut planned, mut waiting) =
            (HashMap::default(), self.timed.iter().map(|id| (*id, Vec::new())).collect_vec());
        while let Some(call) = waiting.pop() {
            if planned.contains_key(&call) {
                continue;
            }
            let pipelines = self.pipelines_of(&call).into_owned();
            for ((rule, _), pipeline) in self.relation(call.0).rules.iter().zip(&pipelines) {
                let given = call.1.iter().filter_map(|column| rule.head[*column].term.variable()).collect();
                self.add_calls(rule, pipeline, given, &mut waiting);
            }
            planned.insert(call, pipelines);
        }
        self.pipelines = planned;
    }

    fn add_calls(
        &self,
        rule: &Rule,
        pipeline: &Pipeline,
        mut bound: Variables,
        calls: &mut Vec<Call>,
    ) -> Variables {
        for operation in &pipeline.operations {
            let literal = match operation {
                Operation::Scan(index) => Literal::Atom(*index),
                Operation::Lookup(literal) => *literal,
                Operation::AntiJoin(index) | Operation::Compute(index) => Literal::Condition(*index),
                Operation::SpatialJoin { right, .. } => {
                    bound.extend(self.add_calls(rule, right, Variables::new(), calls));
                    continue;
                }
                Operation::Project(_) | Operation::Exchange(_) => continue,
            };
            if let Some(atom @ Atom { source: Source::Derived(id), .. }) = rule.atom_of(literal) {
                calls.push(self.call(*id, atom, |term| !atom.is_open() && is_bound(term, &bound)));
            }
            bound.extend(rule.variables_of(literal));
        }
        bound
    }
}

fn is_bound(term: &Term, bound: &Variables) -> bool {
    matches!(term, Term::Constant(_)) || term.variable().is_some_and(|variable| bound.contains(&variable))
}

impl Condition {
    /// Whether it is a comparison or a binding that calls no function.
    pub fn is_arithmetic(&self) -> bool {
        matches!(self.kind, ConditionKind::Bind(..) | ConditionKind::Test { test: Test::Compare(_), .. })
            && !self.calls(&|_| true)
    }
}

/// How soon a literal is taken. Among equals the order is as written, so an author can put the cheap ones first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Arithmetic,
    /// Any other condition, or an atom that is a cheap filter.
    Computed,
    BySubject,
    ByOtherArgument,
    Unconnected,
}

struct Builder<'r> {
    rule: &'r Rule,
    /// In the order of writing.
    waiting: Vec<Literal>,
    bound: Variables,
    operations: Vec<Operation>,
    /// The variable by which the rows are partitioned; `None` for their instant.
    partitioned_by: Option<Variable>,
    /// Whether dropping variables may make rows equal.
    may_repeat: bool,
}

impl Pipeline {
    /// For a rule whose caller binds `given`.
    pub fn new(rule: &Rule, given: Variables) -> Self {
        let literals = (0..rule.atoms.len())
            .map(Literal::Atom)
            .chain((0..rule.conditions.len()).map(Literal::Condition));
        let start = |literal: &Literal| match literal {
            Literal::Atom(index) => rule.atoms[*index].place.range.start,
            Literal::Condition(index) => rule.conditions[*index].place.range.start,
        };
        let mut builder = Builder::new(rule, literals.sorted_by_key(start).collect(), given);
        if let Some((index, driver)) = rule.driver() {
            builder.waiting.retain(|literal| *literal != Literal::Atom(index));
            builder.operations.push(Operation::Scan(index));
            (builder.bound, builder.partitioned_by) =
                (driver.variables(), driver.subject().and_then(Term::variable));
        }
        while builder.step() {}
        if rule.is_aggregating() {
            let first = rule
                .head
                .iter()
                .filter(|output| output.aggregate.is_none())
                .find_map(|output| output.term.variable());
            builder.exchange(first);
        }
        Self { operations: builder.operations }
    }
}

impl<'r> Builder<'r> {
    fn new(rule: &'r Rule, waiting: Vec<Literal>, bound: Variables) -> Self {
        let partitioned_by = bound.first().copied();
        Self { rule, waiting, bound, operations: Vec::new(), partitioned_by, may_repeat: false }
    }

    /// A rule that is called with arguments is no cheap filter, since it may read any number of windows for each row.
    fn is_cheap_filter(&self, atom: &Atom) -> bool {
        let variables = atom.variables();
        atom.window.is_none()
            && variables.is_subset(&self.bound)
            && (atom.source.relation().is_none() || variables.is_empty())
    }

    /// `None` while the literal waits for a variable.
    fn urgency(&self, literal: Literal) -> Option<Urgency> {
        if self.rule.condition_of(literal).is_some_and(|condition| !condition.inputs().is_subset(&self.bound))
        {
            return None;
        }
        Some(match self.rule.atom_of(literal) {
            None if self.rule.condition_of(literal).is_some_and(Condition::is_arithmetic) => {
                Urgency::Arithmetic
            }
            None | Some(Atom { source: Source::Constant(_), .. }) => Urgency::Computed,
            Some(atom) if self.is_cheap_filter(atom) => Urgency::Computed,
            Some(atom) if atom.subject().is_none_or(|subject| is_bound(subject, &self.bound)) => {
                Urgency::BySubject
            }
            Some(atom) if atom.variables().is_subset(&self.bound) => Urgency::BySubject,
            Some(atom)
                if atom.arguments.iter().filter_map(Term::variable).any(|own| self.bound.contains(&own)) =>
            {
                Urgency::ByOtherArgument
            }
            Some(_) => Urgency::Unconnected,
        })
    }

    fn next(&self) -> Option<(Urgency, usize)> {
        self.waiting
            .iter()
            .enumerate()
            .filter_map(|(place, literal)| Some((self.urgency(*literal)?, place)))
            .min()
    }

    /// Plans one more literal, or one spatial join. False if none is left.
    fn step(&mut self) -> bool {
        let Some((urgency, place)) = self.next() else { return false };
        if urgency != Urgency::Unconnected || !self.join_spatially() {
            self.take(place);
        }
        true
    }

    fn take(&mut self, place: usize) {
        let (rule, literal, is_first) = (self.rule, self.waiting[place], self.operations.is_empty());
        if let Some(atom) = rule.atom_of(literal).filter(|atom| !matches!(atom.source, Source::Constant(_))) {
            self.project();
            if atom.window.is_some() {
                self.exchange(
                    atom.subject().and_then(Term::variable).filter(|subject| self.bound.contains(subject)),
                );
            }
            let has_one_row = atom.window.as_ref().is_some_and(|window| window.has_result())
                && atom.arguments[..atom.arguments.len() - 1].iter().all(|term| is_bound(term, &self.bound));
            self.may_repeat |= !has_one_row && !atom.variables().is_subset(&self.bound);
        }
        self.operations.push(match (literal, rule.condition_of(literal).map(|condition| &condition.kind)) {
            (Literal::Atom(index), _) if is_first && rule.atoms[index].is_open() => Operation::Scan(index),
            (Literal::Condition(index), Some(ConditionKind::Absent(_))) => Operation::AntiJoin(index),
            (Literal::Condition(index), Some(ConditionKind::Test { .. } | ConditionKind::Bind(..))) => {
                Operation::Compute(index)
            }
            _ => Operation::Lookup(literal),
        });
        self.bound.extend(rule.variables_of(self.waiting.remove(place)));
    }

    /// Joins through a condition that keeps a geometry that is yet to be read near one that is known, if there is one.
    fn join_spatially(&mut self) -> bool {
        let rule = self.rule;
        for &literal in &self.waiting {
            let (Literal::Condition(condition), Some((a, b, limit))) =
                (literal, rule.condition_of(literal).and_then(Condition::distance_limit))
            else {
                continue;
            };
            let far = if self.bound.contains(&a) { b } else { a };
            if self.bound.contains(&a) == self.bound.contains(&b)
                || limit.is_some_and(|limit| !limit.variables().is_subset(&self.bound))
            {
                continue;
            }
            let Some(mut right) = self.side_for(far) else { continue };
            self.project();
            self.exchange(None);
            right.exchange(None);
            self.waiting.retain(|other| *other != literal && !right.has_taken(*other));
            self.bound.extend(right.bound);
            self.bound = self.still_read();
            let (right, kept) = (Pipeline { operations: right.operations }, self.bound.clone());
            self.operations.push(Operation::SpatialJoin { right, condition, kept });
            self.may_repeat = true;
            return true;
        }
        false
    }

    /// Plans the literals that lead to `wanted` without any variable that is known here, but for the time.
    fn side_for(&self, wanted: Variable) -> Option<Self> {
        let rule = self.rule;
        let time = rule.timing.as_ref().map(|timing| timing.variable);
        let own = |literal: Literal| {
            let is_open =
                rule.atom_of(literal).is_some_and(Atom::is_open) && matches!(literal, Literal::Atom(_));
            rule.variables_of(literal)
                .into_iter()
                .filter(|variable| !is_open || Some(*variable) != time)
                .collect::<Variables>()
        };
        let mut free = self
            .waiting
            .iter()
            .copied()
            .filter(|literal| own(*literal).is_disjoint(&self.bound))
            .collect_vec();
        let (mut reached, mut connected) = (Variables::from([wanted]), Vec::new());
        while let Some(place) = free.iter().position(|literal| !own(*literal).is_disjoint(&reached)) {
            reached.extend(own(free[place]));
            connected.push(free.remove(place));
        }
        let waiting = self.waiting.iter().copied().filter(|literal| connected.contains(literal)).collect();
        let mut side = Self::new(rule, waiting, Variables::new());
        while let Some((urgency, place)) = side.next() {
            if side.bound.contains(&wanted) && urgency > Urgency::Computed {
                break;
            }
            // Which variables are needed later is not known on this side, so none is dropped.
            side.may_repeat = false;
            side.take(place);
        }
        side.bound.contains(&wanted).then_some(side)
    }

    fn has_taken(&self, literal: Literal) -> bool {
        self.operations.iter().any(|operation| match operation {
            Operation::Scan(index) => Literal::Atom(*index) == literal,
            Operation::Lookup(own) => *own == literal,
            Operation::AntiJoin(index) | Operation::Compute(index) => Literal::Condition(*index) == literal,
            _ => false,
        })
    }

    /// The bound variables that a waiting literal or the head reads.
    fn still_read(&self) -> Variables {
        let later = self.waiting.iter().flat_map(|literal| self.rule.variables_of(*literal));
        &self.bound & &later.chain(self.rule.outputs()).collect()
    }

    /// Drops the variables that nothing reads any more, where that may leave fewer rows.
    fn project(&mut self) {
        let kept = self.still_read();
        if self.may_repeat && kept != self.bound {
            self.operations.push(Operation::Project(kept.clone()));
            (self.bound, self.may_repeat) = (kept, false);
        }
    }

    fn exchange(&mut self, by: Option<Variable>) {
        if std::mem::replace(&mut self.partitioned_by, by) != by {
            self.operations.push(Operation::Exchange(by));
        }
    }
}
