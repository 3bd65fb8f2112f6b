//! How often the answer of a rule can change, and so which instants share one.

use super::Moment;
use crate::model::{Duration, Time};
use crate::plan::{Atom, Function, Members, Plan, Range, Rule, Source, Summary, Uses};
use crate::snapshot::Snapshot;

#[derive(Clone, PartialEq)]
pub enum ChangeRate {
    /// The answer changes only when a pulse enters or leaves a window. With no edges, it never changes.
    Steps(Vec<Edge>),
    Continuous,
}

/// An end of a window on a rule. It meets a pulse whenever `now + offset` is a multiple of `period`.
#[derive(Clone, Copy, PartialEq)]
pub struct Edge {
    offset: Duration,
    period: Duration,
}

impl ChangeRate {
    /// The change rate of each relation of the plan.
    pub fn all(plan: &Plan, snapshot: &Snapshot) -> Vec<Self> {
        let map_is_timeless = map_is_timeless(plan, snapshot);
        let mut rates = vec![Self::Steps(Vec::new()); plan.relations.len()];
        loop {
            let before = rates.clone();
            for (change_rate, relation) in rates.iter_mut().zip(&plan.relations) {
                for (rule, _) in &relation.rules {
                    if reads_clock(rule) || rule.uses(Uses::Geometries) && !map_is_timeless {
                        *change_rate = Self::Continuous;
                    }
                    rule.all_atoms()
                        .for_each(|atom| change_rate.include(Self::of_atom(atom, &before, snapshot)));
                }
            }
            if rates == before {
                return rates;
            }
        }
    }

    /// The earliest moment that has the same answer.
    pub fn representative(&self, moment: Moment) -> Moment {
        match self {
            Self::Steps(edges) if edges.is_empty() => Moment::new(Time::MIN, Duration::ZERO),
            // A moment that knows less, a pulse ahead of the outer `now`, hands that on to its own pulses.
            Self::Steps(edges) if moment.known == moment.now + moment.delay => {
                let met =
                    edges.iter().map(|edge| (moment.now + edge.offset).floor(edge.period) - edge.offset);
                Moment::new(met.max().unwrap_or(moment.now), moment.delay)
            }
            _ => moment,
        }
    }

    pub fn is_timeless(&self) -> bool {
        matches!(self, Self::Steps(edges) if edges.is_empty())
    }

    fn of_atom(atom: &Atom, rates: &[Self], snapshot: &Snapshot) -> Self {
        match (&atom.source, &atom.window) {
            (Source::Derived(used), None) => rates[used.0].clone(),
            (source, None) if source.members().is_none_or(|members| is_static(members, snapshot)) => {
                Self::Steps(Vec::new())
            }
            (Source::Derived(_), Some(window))
                if let Range::Between(start, end @ Duration(..=0)) = window.range
                    && window.anchor.is_none()
                    && window.hold.is_none()
                    && !matches!(window.summary, Summary::Predict { .. }) =>
            {
                // The start is part of the window, so a pulse leaves one tick after it was there.
                let offsets = [Duration(start.0 - Duration::MICROSECOND.0), end];
                Self::Steps(offsets.map(|offset| Edge { offset, period: window.rule_pulse() }).into())
            }
            _ => Self::Continuous,
        }
    }

    fn include(&mut self, other: Self) {
        match (&mut *self, other) {
            (Self::Steps(edges), Self::Steps(more)) => {
                for edge in more {
                    if !edges.contains(&edge) {
                        edges.push(edge);
                    }
                }
            }
            _ => *self = Self::Continuous,
        }
    }
}

/// For each relation of the plan, whether it has the same rows at every instant.
pub fn timeless_relations(plan: &Plan, snapshot: &Snapshot) -> Vec<bool> {
    ChangeRate::all(plan, snapshot).iter().map(ChangeRate::is_timeless).collect()
}

pub fn map_is_timeless(plan: &Plan, snapshot: &Snapshot) -> bool {
    let mut sources = [Uses::Geometries, Uses::Lanes].into_iter().flat_map(|uses| plan.sources.of(uses));
    sources.all(|members| is_static(members, snapshot))
}

fn is_static(members: &Members, snapshot: &Snapshot) -> bool {
    let mut tables = members.tables.iter().chain(&*members.loops);
    tables.all(|(predicate, _)| snapshot.table(*predicate).is_none_or(|table| !table.is_timed))
}

fn reads_clock(rule: &Rule) -> bool {
    rule.uses(Uses::Poses) || rule.conditions.iter().any(|condition| condition.calls(&Function::reads_clock))
}
