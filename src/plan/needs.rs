//! What a plan reads, so that a store need fetch nothing else.

use itertools::Itertools;

use super::{Atom, Members, Plan, RelationId, Source, Window};
use crate::model::{Duration, HashSet, Interval, Predicate, Side, Time};
use crate::snapshot::{Need, Part};

impl Plan {
    /// All that answering at each instant of `nows` reads, if it may know `delay` more than that.
    pub fn needs(&self, nows: Interval, delay: Duration) -> Vec<Need> {
        self.collect(nows, delay).needs.into_iter().unique().collect()
    }

    /// For each relation, how long before `now` it is asked at most.
    pub fn lookbacks(&self) -> Vec<Duration> {
        let mut lookbacks = vec![Duration::ZERO; self.relations.len()];
        for (id, nows) in self.collect(Interval::instant(Time(0)), Duration::ZERO).visited {
            lookbacks[id.0] = lookbacks[id.0].max(Time(0) - nows.start);
        }
        lookbacks
    }

    fn collect(&self, nows: Interval, delay: Duration) -> Collector<'_> {
        let mut collector = Collector { plan: self, delay, visited: HashSet::default(), needs: Vec::new() };
        collector.relation(self.goal, nows);
        collector
    }
}

struct Collector<'a> {
    plan: &'a Plan,
    delay: Duration,
    visited: HashSet<(RelationId, Interval)>,
    needs: Vec<Need>,
}

impl Collector<'_> {
    fn relation(&mut self, id: RelationId, nows: Interval) {
        if !self.visited.insert((id, nows)) {
            return;
        }
        let plan = self.plan;
        for (rule, _) in &plan.relation(id).rules {
            rule.all_atoms().for_each(|atom| self.atom(atom, nows));
            if rule.uses_geometry() {
                plan.map.all().for_each(|members| self.history(members, nows));
            }
        }
    }

    fn atom(&mut self, atom: &Atom, nows: Interval) {
        match (&atom.source, &atom.window) {
            (Source::Constant(_), _) => {}
            (Source::Derived(id), None) => self.relation(*id, nows),
            (Source::Derived(id), Some(window)) => {
                let span = reach(window, nows);
                // A pulse ahead of now may still know only what is known now.
                self.relation(
                    *id,
                    Interval::new(span.start.min(nows.start) - window.hold.unwrap_or_default(), span.end),
                );
            }
            (Source::Concepts(_, members), None) => self.presence(&members.tables, nows),
            (Source::Role(_, members) | Source::Passes(members), None) => self.history(members, nows),
            (
                Source::Concepts(_, members) | Source::Role(_, members) | Source::Passes(members),
                Some(window),
            ) => {
                members
                    .tables
                    .iter()
                    .for_each(|&(predicate, side)| self.window(predicate, side, window, nows));
            }
        }
    }

    fn presence(&mut self, tables: &[(Predicate, Side)], nows: Interval) {
        let past = Interval::new(Time::MIN, nows.end);
        tables
            .iter()
            .for_each(|&(predicate, _)| self.add(predicate, [Part::Presence, Part::Intervals(past)]));
    }

    fn history(&mut self, members: &Members, nows: Interval) {
        let past = Interval::new(Time::MIN, nows.end);
        members
            .tables
            .iter()
            .for_each(|&(predicate, _)| self.add(predicate, [Part::Instants(past), Part::Intervals(past)]));
        self.presence(&members.loops, nows);
    }

    fn window(&mut self, predicate: Predicate, side: Side, window: &Window, nows: Interval) {
        let mut span = reach(window, nows);
        self.add(predicate, [Part::Intervals(span)]);
        let looks_ahead = window.anchor.is_some() || window.span(nows.start, None).end > nows.start;
        if looks_ahead {
            self.add(predicate, [Part::Forecasts(nows)]);
            // A forecast counts only beyond the last item that is known.
            span.end = span.end.max(nows.end + self.delay);
        }
        if let Some(force) = window.force() {
            let earliest = span.start - force;
            span.start = span.start.min(nows.start).max(earliest);
            self.add(predicate, [Part::LastIn(side, Interval::new(earliest, span.start))]);
        }
        self.add(predicate, [Part::Instants(span)]);
    }

    fn add<const N: usize>(&mut self, predicate: Predicate, parts: [Part; N]) {
        self.needs.extend(parts.map(|part| Need { predicate, part }));
    }
}

/// The instants that a window covers at any of `nows`.
fn reach(window: &Window, nows: Interval) -> Interval {
    let origins = match &window.anchor {
        None => nows,
        Some(super::Term::Constant(instant)) => instant.instant().map_or(nows, Interval::instant),
        Some(_) => return Interval::ALL,
    };
    window.span(origins.start, Some(Time::MIN)).hull(window.span(origins.end, Some(Time::MIN)))
}
