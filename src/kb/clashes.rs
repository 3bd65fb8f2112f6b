//! Finds facts that cannot all be true under the ontology. Two facts clash only if they hold at the same instant.

use std::sync::Arc;

use itertools::Itertools;

use super::knowledge::Knowledge;
use crate::model::{Fact, HashMap, HashSet, Interval, Name, Predicate, Side, Time, Value};
use crate::ontology::{Concept, Constraint, Ontology, Role};
use crate::plan::Members;
use crate::snapshot::{Need, Part, Snapshot};

/// The facts about one individual that break one axiom.
pub struct Clash {
    pub axiom: Arc<str>,
    /// Two facts that clash with each other, or one that breaks the axiom on its own.
    pub example: Vec<Fact>,
    /// Every fact involved, each with the instant from which its clash is known.
    pub facts: HashMap<Fact, Time>,
}

/// Which pairs of one individual's facts are forbidden, by their other arguments.
#[derive(Clone, Copy)]
enum Forbidden {
    Any,
    Equal,
    Different,
    /// A single fact is forbidden if its other argument is the individual itself.
    Loop,
}

struct Check {
    axiom: Arc<str>,
    sides: [Members; 2],
    forbidden: Forbidden,
}

/// A fact as seen from the individual that is checked.
struct Claim {
    fact: Fact,
    other: Value,
    span: Interval,
    /// Which of the check's sides it supports.
    side: usize,
}

impl Knowledge {
    /// The data that `clashes` reads, which must be fetched first.
    pub fn constrained_facts(&self) -> Vec<Need> {
        let checks = checks(&self.ontology);
        let predicates = checks
            .iter()
            .flat_map(|check| &check.sides)
            .flat_map(|members| members.tables.iter().map(|(predicate, _)| *predicate))
            .unique();
        predicates
            .flat_map(|predicate| {
                [Part::Instants(Interval::ALL), Part::Intervals(Interval::ALL)]
                    .map(|part| Need { predicate, part })
            })
            .collect()
    }

    /// Finds one clash for each check and individual that fails it. The clashes of two individuals can have the same
    /// example, but differ in their other facts.
    pub fn clashes(&self) -> Vec<Clash> {
        let snapshot = self.store.snapshot();
        let mut clashes = Vec::new();
        for check in checks(&self.ontology) {
            let [left, right] = check.sides.each_ref().map(|members| {
                members
                    .tables
                    .iter()
                    .copied()
                    .filter(|(predicate, _)| snapshot.table(*predicate).is_some())
                    .collect_vec()
            });
            if left.is_empty() || right.is_empty() {
                continue;
            }
            let lasting = [&left, &right].map(|tables| lasting_by_name(tables, snapshot));
            let named = |side: usize, tables: &[(Predicate, Side)]| -> HashSet<Name> {
                tables
                    .iter()
                    .flat_map(|(predicate, side)| snapshot.tables[predicate].seen(*side).keys())
                    .chain(lasting[side].keys())
                    .copied()
                    .collect()
            };
            for &name in
                named(0, &left).intersection(&named(1, &right)).sorted_by(|a, b| self.names.compare(**a, **b))
            {
                let mut claims = Vec::new();
                // Functionality compares a property with itself, so one side says it all.
                for (side, tables) in [&left, &right]
                    .into_iter()
                    .enumerate()
                    .take(if matches!(check.forbidden, Forbidden::Different) { 1 } else { 2 })
                {
                    let facts = lasting[side]
                        .get(&name)
                        .into_iter()
                        .flatten()
                        .cloned()
                        .chain(instants(tables, name, snapshot));
                    claims.extend(facts.map(|(fact, other)| Claim {
                        span: fact.validity.span(),
                        fact,
                        other,
                        side,
                    }));
                }
                claims.sort_by(|a, b| {
                    a.span
                        .cmp(&b.span)
                        .then_with(|| self.names.compare(a.fact.predicate.name, b.fact.predicate.name))
                        .then_with(|| a.other.total_order(&b.other, &self.names))
                });
                clashes.extend(check.sweep(name, &claims));
            }
        }
        clashes
    }
}

impl Check {
    /// Finds the clash among one individual's claims, which must be sorted by their start.
    fn sweep(&self, name: Name, claims: &[Claim]) -> Option<Clash> {
        let (mut clash, mut active) = (None::<Clash>, Vec::<&Claim>::new());
        for claim in claims {
            active.retain(|earlier| earlier.span.end >= claim.span.start);
            let is_forbidden = |earlier: &&&Claim| match self.forbidden {
                Forbidden::Any => earlier.side != claim.side,
                Forbidden::Equal => earlier.side != claim.side && earlier.other == claim.other,
                Forbidden::Different => earlier.other != claim.other,
                Forbidden::Loop => earlier.fact == claim.fact && claim.other == Value::Name(name),
            };
            for earlier in active.iter().filter(is_forbidden) {
                let example = || [&earlier.fact, &claim.fact].into_iter().dedup().cloned().collect();
                let found = clash.get_or_insert_with(|| Clash {
                    axiom: self.axiom.clone(),
                    example: example(),
                    facts: HashMap::default(),
                });
                [earlier, claim]
                    .into_iter()
                    .for_each(|party| _ = found.facts.entry(party.fact.clone()).or_insert(claim.span.start));
            }
            active.push(claim);
        }
        clash
    }
}

fn lasting_by_name(
    tables: &[(Predicate, Side)],
    snapshot: &Snapshot,
) -> std::collections::HashMap<Name, Vec<(Fact, Value)>> {
    let facts = tables.iter().flat_map(|(predicate, side)| {
        snapshot.tables[predicate].lasting.iter().map(move |fact| (fact, *side))
    });
    facts
        .filter_map(|(fact, side)| fact.seen_from(side).map(|(name, other)| (name, (fact.clone(), other))))
        .into_group_map()
}

fn instants<'s>(
    tables: &'s [(Predicate, Side)],
    name: Name,
    snapshot: &'s Snapshot,
) -> impl Iterator<Item = (Fact, Value)> + 's {
    tables.iter().flat_map(move |&(predicate, side)| {
        snapshot.tables[&predicate].items_of(side, name, Interval::ALL).filter_map(move |(time, other)| {
            Some((Fact::of_item(predicate, side, name, (time, other.clone()))?, other))
        })
    })
}

fn checks(ontology: &Ontology) -> Vec<Check> {
    let concept = |concept: &Concept| Members::of_concepts(&[*concept], ontology);
    let role = |role: &Role| Members::of_role(*role, ontology);
    let mut checks = Vec::new();
    for (constraint, axiom) in ontology.tbox.constraints() {
        let (sides, forbidden) = match constraint {
            Constraint::Disjoint(a, b) => ([a, b].map(concept), Forbidden::Any),
            Constraint::DisjointRoles(a, b) => ([a, b].map(role), Forbidden::Equal),
            Constraint::Functional(one) => ([one, one].map(role), Forbidden::Different),
            Constraint::Irreflexive(one) => ([one, one].map(role), Forbidden::Loop),
        };
        checks.push(Check { axiom: axiom.clone(), sides, forbidden });
        let impossible = ontology.tbox.implying_a_breach_of(*constraint);
        if !impossible.is_empty() {
            let members = Members::of_concepts(&impossible, ontology);
            checks.push(Check {
                axiom: format!("{axiom}, for an individual that the ontology implies").into(),
                sides: [members.clone(), members],
                forbidden: Forbidden::Any,
            });
        }
    }
    checks
}
