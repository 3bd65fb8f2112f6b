//! What a plan reads, so that a store need fetch nothing else.

use super::{
    Atom, BuiltinSources, ConditionKind, Expr, Function, MATCH_LOOKAHEAD, Members, POSE_MEMORY, Plan,
    RelationId, Rule, Source, Term, Test, Uses, Window, matching_start, with_lead_in,
};
use crate::model::{Duration, HashSet, Interval, Predicate, Side, Time};
use crate::snapshot::{Need, Part};
use crate::syntax::{Arithmetic, Comparison};

impl Plan {
    /// All that answering at each instant of `nows` reads, if it may know `delay` more than that.
    pub fn needs(&self, nows: Interval, delay: Duration) -> Vec<Need> {
        let (mut needs, mut seen) = (self.collect(nows, delay).needs, HashSet::default());
        needs.retain(|need| seen.insert(*need));
        needs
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

impl BuiltinSources {
    /// What the event graphs of windows within `span` read.
    pub fn graph_needs(&self, span: Interval) -> Vec<Need> {
        let (recent, past) = (with_lead_in(span), Interval::new(Time::MIN, span.end));
        let tracks = self.tracks().map(|members| (members, Part::Instants(recent)));
        let cameras = [Part::Instants(past), Part::Intervals(past)].map(|part| (&self.seen_by, part));
        let all = tracks.into_iter().chain(cameras);
        all.flat_map(|(members, part)| {
            members.tables.iter().map(move |&(predicate, _)| Need { predicate, part })
        })
        .collect()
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
            rule.all_atoms().for_each(|atom| self.atom(atom, rule, nows));
            for uses in [Uses::Geometries, Uses::Lanes].into_iter().filter(|uses| rule.uses(*uses)) {
                plan.sources.of(uses).into_iter().for_each(|members| self.history(members, nows));
            }
            if rule.uses(Uses::Poses) {
                let recent = Interval::new(nows.start - POSE_MEMORY, nows.end);
                plan.sources.of(Uses::Poses).into_iter().for_each(|members| self.tracks(members, recent));
                plan.sources.sized_classes.iter().for_each(|(class, _)| self.presence(&class.tables, nows));
            }
        }
    }

    fn atom(&mut self, atom: &Atom, rule: &Rule, nows: Interval) {
        match (&atom.source, &atom.window) {
            (Source::Constant(_), _) => {}
            (Source::Derived(id), None) => self.relation(*id, nows),
            (Source::Concepts(_, members), None) => self.presence(&members.tables, nows),
            (source, None) => source.members().into_iter().for_each(|members| self.history(members, nows)),
            (Source::Derived(id), Some(window)) => {
                let span = reach(window, rule, nows);
                // A pulse ahead of now may still know only what is known now.
                self.relation(
                    *id,
                    Interval::new(span.start.min(nows.start) - window.hold.unwrap_or_default(), span.end),
                );
            }
            (Source::Operator(_), Some(window)) => {
                self.needs.extend(self.plan.sources.graph_needs(reach(window, rule, nows)))
            }
            (source, Some(window)) => {
                let (span, sources) = (reach(window, rule, nows), &self.plan.sources);
                if atom.is_matched() {
                    let matched =
                        Interval::new(matching_start(span.start.min(nows.start)), span.end + MATCH_LOOKAHEAD);
                    [&sources.pos, &sources.heading]
                        .into_iter()
                        .for_each(|members| self.tracks(members, matched));
                }
                let tables = source
                    .members()
                    .filter(|_| !matches!(source, Source::OnLane(_)))
                    .into_iter()
                    .flat_map(|members| &*members.tables);
                tables.for_each(|&(predicate, side)| self.window(predicate, side, window, span, nows));
            }
        }
    }

    fn tracks(&mut self, members: &Members, span: Interval) {
        members
            .tables
            .iter()
            .for_each(|&(predicate, _)| self.add(predicate, [Part::Instants(span), Part::Intervals(span)]));
    }

    fn presence(&mut self, tables: &[(Predicate, Side)], nows: Interval) {
        let past = Interval::new(Time::MIN, nows.end);
        tables
            .iter()
            .for_each(|&(predicate, _)| self.add(predicate, [Part::Presence, Part::Intervals(past)]));
    }

    fn history(&mut self, members: &Members, nows: Interval) {
        self.tracks(members, Interval::new(Time::MIN, nows.end));
        self.presence(&members.loops, nows);
    }

    fn window(
        &mut self,
        predicate: Predicate,
        side: Side,
        window: &Window,
        mut span: Interval,
        nows: Interval,
    ) {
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
fn reach(window: &Window, rule: &Rule, nows: Interval) -> Interval {
    let origins = match &window.anchor {
        None => nows,
        Some(Term::Constant(instant)) => instant.instant().map_or(nows, Interval::instant),
        Some(anchor) => bounds_on(anchor, rule, nows),
    };
    let span = window.span(origins.start, Some(Time::MIN)).hull(window.span(origins.end, Some(Time::MIN)));
    if origins.start == Time::MIN { Interval::new(Time::MIN, span.end) } else { span }
}

/// What comparisons such as `t >= now() - 30s` leave of all time for an anchor.
fn bounds_on(anchor: &Term, rule: &Rule, nows: Interval) -> Interval {
    let mut bounds = Interval::ALL;
    for condition in &rule.conditions {
        let ConditionKind::Test { test: Test::Compare(comparison), operands, negated: false } =
            &condition.kind
        else {
            continue;
        };
        match (comparison, offset_from_now(&operands[1]).filter(|_| operands[0].term() == Some(anchor))) {
            (Comparison::Greater | Comparison::GreaterOrEqual, Some(offset)) => {
                bounds.start = bounds.start.max(nows.start + offset)
            }
            (Comparison::Less | Comparison::LessOrEqual, Some(offset)) => {
                bounds.end = bounds.end.min(nows.end + offset)
            }
            _ => {}
        }
    }
    bounds
}

fn offset_from_now(expression: &Expr) -> Option<Duration> {
    match expression {
        Expr::Call(Function::Now, _) => Some(Duration::ZERO),
        Expr::Arithmetic(operator @ (Arithmetic::Add | Arithmetic::Subtract), operands) => {
            Duration::from_seconds(
                operator.apply(offset_from_now(&operands[0])?.seconds(), operands[1].number()?),
            )
        }
        _ => None,
    }
}
