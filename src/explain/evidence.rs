//! The stored facts and the axioms behind one atom or test.

use itertools::Itertools;

use super::Reason;
use super::explainer::Explainer;
use crate::diagnostic::counted;
use crate::eval::Moment;
use crate::kb::write_fact_with;
use crate::model::{Fact, Interval, Kind, Name, Predicate, Side, Time, Value};
use crate::ontology::{Concept, Role};
use crate::plan::{
    Atom, MATCH_LOOKAHEAD, Members, POSE_MEMORY, Range, Source, Summary, Uses, matching_start, with_lead_in,
};
use crate::snapshot::Table;

/// A fact, and the side on which it has the atom's first argument.
type Found = (Fact, Side);

impl<'a> Explainer<'a> {
    /// Adds the facts and axioms behind an atom on anything but a rule.
    pub fn add_evidence(&mut self, reason: &mut Reason, atom: &Atom, arguments: &[Value], moment: Moment) {
        let (sources, subjects) =
            (&self.words.plan.sources, arguments.iter().filter_map(Value::name).collect_vec());
        let (Some(window), Some(span)) = (&atom.window, self.span(atom, moment)) else {
            return self.add_certain(reason, atom, arguments, moment);
        };
        let known = |span: Interval| Interval::new(span.start, span.end.min(moment.known));
        let mut found = Vec::new();
        match &atom.source {
            Source::Concepts(_, members) | Source::Role(_, members) | Source::Passes(members) => {
                let is_pooled = atom.subject().is_none();
                let subject = subjects.first().copied().filter(|_| !is_pooled);
                found = self.evaluator.facts_in_window(atom, members, subject, span, moment);
                if let (Source::Role(..), Summary::Items) = (&atom.source, window.summary) {
                    found.retain(|(fact, side)| {
                        fact.seen_from(*side).is_some_and(|(_, value)| value == arguments[1])
                    });
                }
                reason.text += &format!(
                    ", from {} in {}",
                    counted(found.len(), "fact"),
                    self.text(&Value::Interval(span))
                );
                reason.axioms = found
                    .iter()
                    .map(|(fact, side)| (fact.predicate, *side))
                    .unique()
                    .filter_map(|table| self.chain(table, &atom.source))
                    .collect();
            }
            Source::Operator(_) => {
                let tracks = sources.tracks();
                for &subject in &subjects {
                    found.extend(
                        tracks.iter().flat_map(|members| {
                            self.about(members, Some(subject), known(with_lead_in(span)))
                        }),
                    );
                    found.extend(self.about(
                        &sources.seen_by,
                        Some(subject),
                        Interval::new(Time::MIN, span.end),
                    ));
                }
            }
            _ => {}
        }
        if atom.is_matched() {
            let matched = known(Interval::new(matching_start(span.start), span.end + MATCH_LOOKAHEAD));
            found.extend(
                [&sources.pos, &sources.heading]
                    .iter()
                    .flat_map(|members| self.about(members, subjects.first().copied(), matched)),
            );
        }
        reason.facts = self.lines(found);
        let uses = |uses| match uses {
            Uses::Geometries => matches!(atom.source, Source::Passes(_)),
            Uses::Lanes => atom.is_matched(),
            Uses::Poses => false,
        };
        self.add_map_context(reason, &uses, arguments.get(1..).unwrap_or_default(), moment);
        if window.range == Range::All {
            self.add_start(reason);
        }
    }

    /// Adds the evidence for an atom without a window. One fact is enough, and the nearest subclass is tried first.
    fn add_certain(&self, reason: &mut Reason, atom: &Atom, arguments: &[Value], moment: Moment) {
        let Some((members, subject)) = atom.source.members().zip(arguments.first().and_then(Value::name))
        else {
            return;
        };
        let past = Interval::new(Time::MIN, moment.past());
        let first = |tables: &[(Predicate, Side)], object: Option<&Value>| {
            let fits = |(fact, side): &Found| {
                object.is_none_or(|object| fact.seen_from(*side).is_some_and(|(_, value)| value == *object))
            };
            tables.iter().find_map(|table| self.in_table(*table, Some(subject), past).find(fits))
        };
        if let Some((fact, side)) = first(&members.tables, arguments.get(1)) {
            reason.axioms.extend(self.chain((fact.predicate, side), &atom.source));
            reason.facts = self.lines(vec![(fact, side)]);
        } else if let Some(found) = first(&members.loops, None) {
            reason.axioms.push(format!("{} is reflexive", self.words.source(&atom.source)));
            reason.facts = self.lines(vec![found]);
        } else if let Some((table, seen)) = members.tables.iter().find_map(|&(predicate, side)| {
            Some(((predicate, side), self.snapshot.table(predicate)?.seen(side).get(&subject)?))
                .filter(|(_, seen)| seen.start <= past.end)
        }) {
            // A database says when a name was first seen, and that fact itself is not fetched.
            reason.axioms.extend(self.chain(table, &atom.source));
            reason.text += &format!(
                ", from its first fact of {} at {}",
                self.words.predicate(table.0),
                self.time(seen.start)
            );
        }
    }

    /// Adds the facts that built-ins read about the individuals among `values`.
    pub fn add_map_context(
        &mut self,
        reason: &mut Reason,
        uses: &dyn Fn(Uses) -> bool,
        values: &[Value],
        moment: Moment,
    ) {
        let (sources, past) = (&self.words.plan.sources, Interval::new(Time::MIN, moment.past()));
        let all_about = |uses: Uses, name: Option<Name>, span| {
            sources.of(uses).into_iter().flat_map(|members| self.about(members, name, span)).collect_vec()
        };
        let mut found = Vec::new();
        for name in values.iter().filter_map(Value::name).unique() {
            if uses(Uses::Geometries) {
                let own = all_about(Uses::Geometries, Some(name), past);
                let linked = own.iter().filter_map(|(fact, _)| fact.value.name());
                found.extend(
                    linked
                        .flat_map(|node| self.about(&sources.as_wkt, Some(node), past))
                        .collect_vec()
                        .into_iter()
                        .chain(own),
                );
            }
            if uses(Uses::Poses) {
                found.extend(all_about(
                    Uses::Poses,
                    Some(name),
                    Interval::new(moment.now - POSE_MEMORY, past.end),
                ));
            }
        }
        reason.facts.extend(self.lines(found));
        if uses(Uses::Lanes) && !self.has_map {
            let whole = Interval::new(Time::MIN, moment.known);
            let facts = self.lines(
                [Uses::Lanes, Uses::Geometries]
                    .into_iter()
                    .flat_map(|uses| all_about(uses, None, whole))
                    .collect(),
            );
            reason.steps.push(Reason { facts, ..Reason::new("on the lane map") });
            self.has_map = true;
        }
    }

    /// Adds the recording's first fact, which fixes where an `[all]` window starts.
    pub fn add_start(&self, reason: &mut Reason) {
        let Some(start) = self.snapshot.extent.map(|extent| extent.start) else { return };
        let tables = self.snapshot.tables.keys().sorted_by_key(|predicate| self.words.predicate(**predicate));
        let mut first = tables
            .flat_map(|&predicate| self.in_table((predicate, Side::Subject), None, Interval::instant(start)));
        let facts =
            self.lines(Vec::from_iter(first.find(|(fact, _)| fact.validity.recorded_start() == Some(start))));
        reason
            .steps
            .push(Reason { facts, ..Reason::new(format!("the recording starts at {}", self.time(start))) });
    }

    pub fn tables<'t>(
        &'t self,
        members: &'t [(Predicate, Side)],
    ) -> impl Iterator<Item = (Predicate, Side, &'t Table)> {
        members
            .iter()
            .filter_map(|&(predicate, side)| Some((predicate, side, self.snapshot.table(predicate)?)))
    }

    /// The recorded facts that hold in `span`, of one name or of all.
    fn about(&self, members: &Members, subject: Option<Name>, span: Interval) -> Vec<Found> {
        members.tables.iter().flat_map(|table| self.in_table(*table, subject, span)).collect()
    }

    fn in_table(
        &self,
        (predicate, side): (Predicate, Side),
        subject: Option<Name>,
        span: Interval,
    ) -> impl Iterator<Item = Found> + use<'a> {
        let table = self.snapshot.table(predicate).filter(|_| span.start <= span.end);
        table.into_iter().flat_map(move |table| {
            let lasting = table.lasting.iter().filter(move |fact| {
                is_about(fact, side, subject) && fact.validity.span().overlap(span).is_some()
            });
            let names = subject
                .map_or_else(|| table.seen(side).keys().copied().sorted().collect(), |subject| vec![subject]);
            let instants = names.into_iter().flat_map(move |name| {
                table
                    .items_of(side, name, span)
                    .filter_map(move |item| at_instant(predicate, side, name, item))
            });
            lasting.map(move |fact| (fact.clone(), side)).chain(instants)
        })
    }

    /// The axioms that lead from a table to an atom, as in `Bus ⊑ Vehicle`. `None` where the table is the atom's own.
    fn chain(&self, (predicate, side): (Predicate, Side), source: &Source) -> Option<String> {
        let (tbox, role) = (&self.words.ontology.tbox, Role { property: predicate.name, side });
        let links = match source {
            Source::Role(top, _) => {
                tbox.role_chain(role, *top).into_iter().map(|role| self.words.role(role)).collect_vec()
            }
            Source::Concepts(tops, _) => {
                let bottom = if predicate.kind == Kind::Class {
                    Concept::Class(predicate.name)
                } else {
                    Concept::Some(role)
                };
                let own = Some(tbox.concept_chain(bottom, tops)).filter(|chain| !chain.is_empty());
                let chain =
                    own.unwrap_or_else(|| [vec![bottom], tbox.concept_chain(Concept::Thing, tops)].concat());
                chain.into_iter().map(|concept| self.words.concept(concept)).collect()
            }
            _ => Vec::new(),
        };
        (links.len() > 1).then(|| links.join(" ⊑ "))
    }

    /// The facts as lines of `.facts`, in time order.
    fn lines(&self, found: Vec<Found>) -> Vec<String> {
        let label = |name, usage| self.knowledge.spelling(name, usage);
        let line = |(fact, _): Found| {
            let mut text = Vec::new();
            // Writing to memory cannot fail.
            let _ = write_fact_with(&fact, &label, |time| self.time(time), &mut text);
            (fact.validity.span().start, String::from_utf8_lossy(&text).trim_end().to_owned())
        };
        found.into_iter().map(line).sorted().dedup().map(|(_, line)| line).collect()
    }
}

fn is_about(fact: &Fact, side: Side, subject: Option<Name>) -> bool {
    fact.name_on(side).is_some_and(|name| subject.is_none_or(|subject| subject == name))
}

fn at_instant(predicate: Predicate, side: Side, name: Name, item: (Time, Value)) -> Option<Found> {
    Some((Fact::of_item(predicate, side, name, item)?, side))
}
