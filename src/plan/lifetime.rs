//! How long what a plan reads has to be kept.

use itertools::Itertools;

use super::{Atom, ConditionKind, Expr, Function, Plan, Range, Rule, Source, Term, Uses, Variables};
use crate::diagnostic::Result;
use crate::model::{Duration, HashSet, Name, Predicate, Side, Time};
use crate::snapshot::Snapshot;

impl Plan {
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.relations.iter().flat_map(|relation| &relation.rules).map(|(rule, _)| rule)
    }

    /// Each windowed atom, with how long before `now` its window starts at most.
    fn windows(&self) -> impl Iterator<Item = (&Atom, Duration)> {
        self.relations.iter().zip(self.lookbacks()).flat_map(|(relation, lookback)| {
            relation.atoms().filter(|atom| !atom.is_open()).filter_map(move |atom| {
                let start = atom.window.as_ref()?.span(Time(0) - lookback, Some(Time::MIN)).start;
                Some((atom, Time(0) - start))
            })
        })
    }

    /// Refuses a window that is longer than the retention, unless it reads only what `never_expires`.
    pub fn check_retention(
        &self,
        retention: Duration,
        never_expires: impl Fn(Predicate) -> bool,
    ) -> Result<()> {
        let expires = |atom: &Atom| {
            atom.source
                .members()
                .is_none_or(|members| members.tables.iter().any(|(predicate, _)| !never_expires(*predicate)))
        };
        // A rule's own windows are checked with its pulses counted in.
        let Some((atom, _)) = self.windows().find(|(atom, length)| *length > retention && expires(atom))
        else {
            return Ok(());
        };
        let cause =
            atom.place.error(format!("this window reaches further back than the retention of {retention}"));
        Err(cause.hint("shorten it, lengthen --retain, or keep its answers with `watch --record`"))
    }

    /// How long before `now` map matching is read at most; `None` if it is not.
    pub fn matching_lookback(&self) -> Option<Duration> {
        let matched = self.windows().filter(|(atom, _)| atom.is_matched());
        matched.map(|(atom, length)| if atom.anchor().is_some() { Duration::FOREVER } else { length }).max()
    }

    /// The predicates through which it can tell of a subject that has long gone. Others it reads only
    /// for subjects that a window finds.
    pub fn remembered(&self, snapshot: &Snapshot) -> HashSet<Predicate> {
        let mut recent: Vec<Vec<bool>> =
            self.relations.iter().map(|relation| vec![false; relation.arity]).collect();
        loop {
            let is_recent = |rule: &Rule, column: usize| {
                rule.head[column]
                    .term
                    .variable()
                    .is_some_and(|variable| recent_variables(rule, &recent, snapshot).contains(&variable))
            };
            let relations = self.relations.iter();
            let grown = relations
                .map(|own| {
                    (0..own.arity)
                        .map(|column| match &own.runs {
                            Some(runs) => is_recent_argument(&runs.atom, column, &recent, snapshot),
                            None => own.rules.iter().all(|(rule, _)| is_recent(rule, column)),
                        })
                        .collect_vec()
                })
                .collect_vec();
            if grown == recent {
                break;
            }
            recent = grown;
        }
        let map = [Uses::Geometries, Uses::Lanes].into_iter().flat_map(|uses| self.sources.of(uses));
        let mut remembered: HashSet<Predicate> =
            map.flat_map(|members| &*members.tables).map(|(predicate, _)| *predicate).collect();
        let held = self.relations.iter().filter_map(|relation| relation.runs.as_ref()).map(|runs| &runs.atom);
        let held = held.filter(|atom| !finds_recent(atom, snapshot)).filter_map(|atom| atom.source.members());
        remembered.extend(held.flat_map(|members| &*members.tables).map(|(predicate, _)| *predicate));
        for rule in self.rules() {
            let guarded = recent_variables(rule, &recent, snapshot);
            for (atom, members) in rule.all_atoms().filter_map(|atom| Some((atom, atom.source.members()?))) {
                let is_guarded =
                    atom.arguments[0].variable().is_some_and(|subject| guarded.contains(&subject));
                let reads_past =
                    !is_bounded(atom) && (atom.window.is_some() || matches!(atom.source, Source::Role(..)));
                let shows = |&&(predicate, side): &&(Predicate, Side)| {
                    let has_instants = snapshot.table(predicate).is_some_and(|table| table.has_instants);
                    !finds_recent(atom, snapshot)
                        && (!is_guarded || side == Side::Object || reads_past && has_instants)
                };
                remembered.extend(
                    members
                        .tables
                        .iter()
                        .filter(shows)
                        .chain(&*members.loops)
                        .map(|(predicate, _)| *predicate),
                );
            }
        }
        remembered
    }

    /// Visits the names among its constants.
    pub fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        for rule in self.rules() {
            let terms =
                rule.all_atoms().flat_map(Atom::terms).chain(rule.head.iter().map(|output| &output.term));
            terms.filter_map(name_in).for_each(&mut *visit);
            let sources = rule.atoms.iter().filter_map(|atom| {
                if let Source::Constant(value) = &atom.source { value.name() } else { None }
            });
            sources.for_each(&mut *visit);
            rule.conditions
                .iter()
                .flat_map(|condition| condition.expressions())
                .for_each(|expression| each_name(expression, visit));
        }
    }
}

fn name_in(term: &Term) -> Option<Name> {
    if let Term::Constant(value) = term { value.name() } else { None }
}

fn each_name(expression: &Expr, visit: &mut dyn FnMut(Name)) {
    match expression {
        Expr::Term(term) => name_in(term).into_iter().for_each(&mut *visit),
        Expr::Call(Function::Manoeuvre(kinds), _) => kinds.iter().copied().for_each(&mut *visit),
        _ => {}
    }
    expression.parts().iter().for_each(|part| each_name(part, visit));
}

fn is_bounded(atom: &Atom) -> bool {
    atom.window.as_ref().is_some_and(|window| {
        window.range != Range::All && window.anchor.is_none() && window.hold != Some(Duration::FOREVER)
    })
}

/// Whether its subjects all have an item shortly before `now`.
fn finds_recent(atom: &Atom, snapshot: &Snapshot) -> bool {
    let mut tables = atom.source.members().into_iter().flat_map(|members| &*members.tables);
    is_bounded(atom)
        && atom.source.relation().is_none()
        && tables.all(|(predicate, side)| {
            snapshot.table(*predicate).is_none_or(|table| *side == Side::Subject && table.lasting.is_empty())
        })
}

/// `recent` says it for each column of each relation.
fn recent_variables(rule: &Rule, recent: &[Vec<bool>], snapshot: &Snapshot) -> Variables {
    let lookups =
        rule.conditions.iter().filter(|condition| matches!(condition.kind, ConditionKind::Lookup(_)));
    let positive = rule.atoms.iter().chain(lookups.filter_map(|condition| condition.atom()));
    let terms = positive.flat_map(|atom| {
        atom.arguments
            .iter()
            .enumerate()
            .filter(move |(column, _)| is_recent_argument(atom, *column, recent, snapshot))
    });
    terms.filter_map(|(_, term)| term.variable()).collect()
}

fn is_recent_argument(atom: &Atom, column: usize, recent: &[Vec<bool>], snapshot: &Snapshot) -> bool {
    match atom.source {
        Source::Derived(id) | Source::Timed(id) => {
            recent[id.0][column] && (atom.window.is_none() || is_bounded(atom))
        }
        Source::Operator(_) => is_bounded(atom),
        _ => column == 0 && finds_recent(atom, snapshot),
    }
}
