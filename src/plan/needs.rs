//! What a plan reads, so that a store need fetch nothing else, and timed rules need work out nothing else.

use std::collections::BTreeMap;

use super::bounds::Bounds;
use super::{
    Atom, BuiltinSources, Edge, MATCH_LOOKAHEAD, Matching, Members, POSE_MEMORY, Plan, Range, RelationId,
    Rule, Source, Uses, Window, matching_start, with_lead_in,
};
use crate::model::{Duration, HashSet, Interval, Predicate, Side, Time};
use crate::snapshot::{Need, Part};

/// What some part of a plan reads directly, or through rules without a time.
#[derive(Clone, Default)]
pub struct Reads {
    pub needs: Vec<Need>,
    pub streams: BTreeMap<RelationId, StreamRead>,
    /// The first instant at which a matched lane is read, if one is.
    pub matched_from: Option<Time>,
    /// Each rule without a time, and instants at which it is answered.
    pub asked: HashSet<(RelationId, Interval)>,
}

/// Which items of a timed head are read.
#[derive(Clone, Copy)]
pub struct StreamRead {
    /// The instants at which those items end.
    pub ends: Interval,
    /// The last instant that a window on them covers. Items that start later do not matter.
    pub last: Time,
    /// Whether each subject's last item before `ends` is read too, as `hold` does.
    pub carries: bool,
}

/// For a timed head and the ends of the items that are read, those that have yet to be worked out.
pub type Missing<'m> = &'m dyn Fn(RelationId, Interval) -> Option<Interval>;

impl StreamRead {
    /// The ends of all items that it takes to know those that are read.
    pub fn with_carried(self) -> Interval {
        if self.carries { Interval::new(Time::MIN, self.ends.end) } else { self.ends }
    }
}

impl Plan {
    /// All facts that answering at each instant of `nows` reads, if it may know `delay` more than that and no
    /// item has been worked out yet.
    pub fn needs(&self, nows: Interval, delay: Duration) -> Vec<Need> {
        self.reads(nows, delay, &|id, ends| Some(self.prerequisites(id, ends))).needs
    }

    /// The items to work out for those that end in `ends`. A whole run is known only from the first fact on.
    pub fn prerequisites(&self, id: RelationId, ends: Interval) -> Interval {
        if self.relation(id).has_whole_runs() { Interval::new(Time::MIN, ends.end) } else { ends }
    }

    /// All that answering at each instant of `nows` reads, through timed rules too. For a timed goal, `nows` are
    /// the ends of its items.
    pub fn reads(&self, nows: Interval, delay: Duration, missing: Missing) -> Reads {
        self.reads_below(self.goal_reads(nows, delay), delay, Time::MIN, missing)
    }

    /// As `reads`, but it stops at timed heads.
    pub fn goal_reads(&self, nows: Interval, delay: Duration) -> Reads {
        let mut collector = Collector::new(self, delay, None);
        match self.is_timed(self.goal) {
            true => collector.stream(self.goal, StreamRead { ends: nows, last: nows.end, carries: false }),
            false => collector.relation(self.goal, nows),
        }
        collector.reads
    }

    /// Adds what it takes to work out the missing items of the streams in `reads`. The runs among them start
    /// at `runs_from` or later.
    pub fn reads_below(&self, reads: Reads, delay: Duration, runs_from: Time, missing: Missing) -> Reads {
        let mut collector =
            Collector { reads, runs_from, ..Collector::new(self, delay, Some(Matching::of(delay))) };
        // Readers come before what they read, so each stream is visited once, for all its readers.
        for &id in self.timed.iter().rev() {
            let wanted = collector.reads.streams.get(&id).and_then(|read| missing(id, read.with_carried()));
            wanted.into_iter().for_each(|ends| collector.items(id, ends));
        }
        let mut seen = HashSet::default();
        collector.reads.needs.retain(|need| seen.insert(*need));
        collector.reads
    }

    /// What the items of one timed head that end in `ends` read. It stops at other timed heads.
    pub fn item_reads(&self, id: RelationId, ends: Interval, matching: Matching) -> Reads {
        let mut collector = Collector::new(self, Duration::ZERO, Some(matching));
        collector.items(id, ends);
        collector.reads
    }

    /// What one rule reads at `nows`, which need not be a rule of the plan.
    pub fn rule_reads(&self, rule: &Rule, nows: Interval, matching: Matching) -> Reads {
        let mut collector = Collector::new(self, Duration::ZERO, Some(matching));
        collector.rule(rule, nows);
        collector.reads
    }

    /// What a rule without a time reads at `nows` when a timed rule asks it.
    pub fn relation_reads(&self, id: RelationId, nows: Interval, matching: Matching) -> Reads {
        let mut collector = Collector::new(self, Duration::ZERO, Some(matching));
        collector.relation(id, nows);
        collector.reads
    }

    /// The rules without a time that the goal answers at other instants than `now`, with repeats.
    pub fn pulsed(&self) -> impl Iterator<Item = RelationId> {
        let now = Interval::instant(Time(0));
        self.goal_reads(now, Duration::ZERO)
            .asked
            .into_iter()
            .filter(move |(_, nows)| *nows != now)
            .map(|(id, _)| id)
    }

    /// For each relation, how long before `now` it is asked at most. Items are worked out as their facts come, so
    /// a window on them asks nothing of the past.
    pub fn lookbacks(&self) -> Vec<Duration> {
        let (mut lookbacks, now) = (vec![Duration::ZERO; self.relations.len()], Interval::instant(Time(0)));
        for (id, nows) in self.reads(now, Duration::ZERO, &|_, _| Some(now)).asked {
            lookbacks[id.0] = lookbacks[id.0].max(Time(0) - nows.start);
        }
        lookbacks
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
    /// How timed rules match tracks; `None` outside them.
    matching: Option<Matching>,
    runs_from: Time,
    visited: HashSet<(RelationId, Interval)>,
    reads: Reads,
}

impl<'a> Collector<'a> {
    fn new(plan: &'a Plan, delay: Duration, matching: Option<Matching>) -> Self {
        let delay = if delay == Duration::FOREVER { Duration::ZERO } else { delay };
        Self {
            plan,
            delay,
            matching,
            runs_from: Time::MIN,
            visited: HashSet::default(),
            reads: Reads::default(),
        }
    }

    fn relation(&mut self, id: RelationId, nows: Interval) {
        if self.visited.insert((id, nows)) {
            self.reads.asked.insert((id, nows));
            self.plan.relation(id).rules.iter().for_each(|(rule, _)| self.rule(rule, nows));
        }
    }

    fn items(&mut self, id: RelationId, ends: Interval) {
        let relation = self.plan.relation(id);
        relation.rules.iter().for_each(|(rule, _)| self.rule(rule, ends));
        if let Some(runs) = &relation.runs {
            let span = ends.widened(runs.slack(), runs.slack());
            let last = Interval::instant(span.end);
            self.windowed(&runs.atom, runs.window(), span, last);
            runs.places.into_iter().for_each(|places| self.relation(places, last));
            self.map(last, |uses| runs.atom.uses(uses));
        }
    }

    fn rule(&mut self, rule: &Rule, nows: Interval) {
        let plan = self.plan;
        for atom in rule.all_atoms() {
            match (&atom.source, &atom.window) {
                (Source::Constant(_), _) => {}
                (Source::Derived(id), None) => self.relation(*id, nows),
                (Source::Concepts(_, members), None) => self.presence(&members.tables, nows),
                (source, None) => {
                    source.members().into_iter().for_each(|members| self.history(members, nows))
                }
                (source, Some(window)) => {
                    let mut bounds = Bounds::new(plan, rule, nows);
                    bounds.runs_from = self.runs_from;
                    let span = bounds.of_window(atom);
                    let is_at_ends = atom.is_open()
                        && rule.timing.as_ref().is_some_and(|timing| timing.edge != Edge::Start);
                    match source {
                        _ if span.is_empty() => {}
                        Source::Timed(id) if is_at_ends && window.force().is_none() => {
                            self.stream(*id, StreamRead { ends: span, last: span.end, carries: false })
                        }
                        _ if atom.is_open() => self.windowed(atom, window, span, Interval::instant(span.end)),
                        _ => self.windowed(atom, window, span, nows),
                    }
                }
            }
        }
        self.map(nows, |uses| rule.uses(uses));
        if rule.uses(Uses::Poses) {
            let recent = Interval::new(nows.start - POSE_MEMORY, nows.end);
            plan.sources.of(Uses::Poses).into_iter().for_each(|members| self.tracks(members, recent));
            plan.sources.sized_classes.iter().for_each(|(class, _)| self.presence(&class.tables, nows));
        }
    }

    fn map(&mut self, nows: Interval, is_used: impl Fn(Uses) -> bool) {
        for uses in [Uses::Geometries, Uses::Lanes].into_iter().filter(|uses| is_used(*uses)) {
            self.plan.sources.of(uses).into_iter().for_each(|members| self.history(members, nows));
        }
    }

    /// An atom whose window covers `span`.
    fn windowed(&mut self, atom: &Atom, window: &Window, span: Interval, nows: Interval) {
        let sources = &self.plan.sources;
        match &atom.source {
            Source::Derived(id) => {
                // A pulse ahead of now may still know only what is known now.
                let first = if window.range == Range::Open { span.start } else { span.start.min(nows.start) };
                let (_, _, hold) = window.rule_pulses(span, None);
                self.relation(*id, Interval::new(first - hold.unwrap_or_default(), span.end));
            }
            Source::Timed(id) => self.stream(*id, self.plan.stream_read(*id, window, span)),
            Source::Operator(_) => self.reads.needs.extend(sources.graph_needs(span)),
            source => {
                if atom.is_matched() {
                    let first = span.start.min(nows.start);
                    let ahead = self.matching.map_or(MATCH_LOOKAHEAD, Matching::reach);
                    let matched = Interval::new(matching_start(first).max(Time::MIN), span.end + ahead);
                    [&sources.pos, &sources.heading]
                        .into_iter()
                        .for_each(|members| self.tracks(members, matched));
                    self.reads.matched_from =
                        Some(self.reads.matched_from.map_or(first, |known| known.min(first)));
                }
                let members = source.members().filter(|_| !matches!(source, Source::OnLane(_)));
                for &(predicate, side) in members.into_iter().flat_map(|members| &*members.tables) {
                    self.window(predicate, side, window, span, nows);
                }
            }
        }
    }

    fn stream(&mut self, id: RelationId, read: StreamRead) {
        let known = self.reads.streams.entry(id).or_insert(read);
        *known = StreamRead {
            ends: known.ends.hull(read.ends),
            last: known.last.max(read.last),
            carries: known.carries || read.carries,
        };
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
        self.reads.needs.extend(parts.map(|part| Need { predicate, part }));
    }
}

impl Plan {
    /// The items of a timed head that a window over `span` reads.
    pub fn stream_read(&self, id: RelationId, window: &Window, span: Interval) -> StreamRead {
        let (force, longest) = (window.force().unwrap_or_default(), self.relation(id).longest_item);
        let carries = force == Duration::FOREVER;
        StreamRead {
            ends: span.widened(if carries { Duration::ZERO } else { force }, longest),
            last: span.end,
            carries,
        }
    }
}
