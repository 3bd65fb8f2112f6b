//! Where rows are. It follows from the plan and from which tables are timed, and so is the same on all processes.

use itertools::Itertools;

use crate::eval::bindings::Bindings;
use crate::eval::change_rate::is_static;
use crate::plan::{
    Atom, Condition, ConditionKind, Plan, RelationId, Rule, Source, Term, Variable, Variables,
};
use crate::snapshot::Snapshot;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement {
    /// Each process has all.
    Everywhere,
    /// Each row is on the process that this variable's value belongs to.
    By(Variable),
    /// Each row is on some process, or on several.
    Apart,
}

pub struct Placed {
    pub bindings: Bindings,
    pub at: Placement,
}

/// For each relation, whether every process works out all of it alone.
pub struct Layout(Vec<bool>);

impl Placement {
    /// Whether the process that has a row also has the road users whose poses this condition reads in it.
    pub fn has_poses_for(self, condition: &Condition) -> bool {
        condition.posed().iter().all(|term| term.variable().map(Self::By) == Some(self))
    }
}

impl Placed {
    pub fn new(bindings: Bindings, at: Placement) -> Self {
        let is_lost = matches!(at, Placement::By(variable) if bindings.column(variable).is_none());
        Self { bindings, at: if is_lost { Placement::Apart } else { at } }
    }

    pub fn variables(&self) -> Variables {
        self.bindings.variables.iter().copied().collect()
    }

    pub fn project(&self, kept: &Variables) -> Self {
        Self::new(self.bindings.project(kept).into_owned(), self.at)
    }

    pub fn into_projection(self, kept: &Variables) -> Self {
        Self::new(self.bindings.into_projection(kept), self.at)
    }

    /// Of its join with `other`, once the rows that match are together.
    pub fn joined_at(&self, other: &Self) -> Placement {
        match (self.at, other.at) {
            (Placement::Everywhere, at) | (Placement::Apart, at @ Placement::By(_)) | (at, _) => at,
        }
    }
}

impl Layout {
    pub fn new(plan: &Plan, snapshot: &Snapshot) -> Self {
        let mut layout = Self(vec![true; plan.relations.len()]);
        loop {
            let is_whole =
                |(rule, _): &(Rule, _)| layout.of_rule(rule, snapshot) == Some(Placement::Everywhere);
            let fewer =
                plan.relations.iter().map(|relation| relation.rules.iter().all(is_whole)).collect_vec();
            if fewer == layout.0 {
                return layout;
            }
            layout.0 = fewer;
        }
    }

    pub fn is_whole(&self, id: RelationId) -> bool {
        self.0[id.0]
    }

    pub fn of_atom(&self, atom: &Atom, snapshot: &Snapshot) -> Placement {
        let is_whole = match &atom.source {
            Source::Derived(id) => self.is_whole(*id),
            Source::Operator(_) => return Placement::Apart,
            Source::OnLane(_) | Source::Timed(_) => false,
            source => {
                !atom.is_matched() && source.members().is_none_or(|members| is_static(members, snapshot))
            }
        };
        match atom.subject().and_then(Term::variable) {
            _ if is_whole => Placement::Everywhere,
            Some(subject) => Placement::By(subject),
            None => Placement::Apart,
        }
    }

    /// Whether the first process reads it, from what all send there.
    pub fn is_gathered(&self, atom: &Atom, snapshot: &Snapshot) -> bool {
        let is_pooled = atom.subject().is_none() && !atom.arguments.is_empty();
        self.of_atom(atom, snapshot) == Placement::Apart
            && (is_pooled || matches!(atom.source, Source::Operator(_)))
    }

    /// Where a body's rows are if it needs no exchange: all that is not static in it is about one subject.
    pub fn of_rule(&self, rule: &Rule, snapshot: &Snapshot) -> Option<Placement> {
        let lookups =
            rule.conditions.iter().filter(|condition| matches!(condition.kind, ConditionKind::Lookup(_)));
        let mut positive = rule
            .atoms
            .iter()
            .chain(lookups.filter_map(Condition::atom))
            .map(|atom| self.of_atom(atom, snapshot));
        let home = positive.find(|at| *at != Placement::Everywhere).unwrap_or(Placement::Everywhere);
        let is_at_home = |atom: &Atom| match self.of_atom(atom, snapshot) {
            Placement::Everywhere => true,
            at => at == home && at != Placement::Apart && pulsed_by_rows(atom).is_none(),
        };
        let has_poses = rule.conditions.iter().all(|condition| home.has_poses_for(condition));
        (has_poses && rule.all_atoms().all(is_at_home)).then_some(home)
    }
}

/// The rule under an `[at t]` atom, and its `t`.
pub fn pulsed_by_rows(atom: &Atom) -> Option<(RelationId, Variable)> {
    if let Source::Derived(id) = atom.source { Some((id, atom.anchor()?.variable()?)) } else { None }
}
