//! How far each timed head reads back and ahead, and so when its items settle.

use super::{Edge, Extent, Matching, Plan, Reads, RelationId, Source};
use crate::model::{Duration, Interval, Time};
use crate::snapshot::Part;

/// The facts that an item depends on, measured from its end. `Duration::FOREVER` is no limit.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    pub back: Duration,
    pub ahead: Duration,
    /// Whether an item also waits for runs that may touch its windows to end.
    pub waits_for_runs: bool,
}

const ORIGIN: Interval = Interval::instant(Time(0));

/// The time from `ORIGIN` to `time`, in either direction.
fn distance(time: Time) -> Duration {
    if time.is_finite() { Duration(time.0.abs()) } else { Duration::FOREVER }
}

impl Plan {
    pub fn is_timed(&self, id: RelationId) -> bool {
        self.timed.contains(&id)
    }

    /// Orders the timed heads so that each comes after all that it reads, and works out what follows in that order.
    pub(super) fn derive_reaches(&mut self) {
        let mut seen = vec![false; self.relations.len()];
        (0..self.relations.len()).for_each(|index| self.add_timed(RelationId(index), &mut seen));
        for id in self.timed.clone() {
            let relation = self.relation(id);
            let by_rules = relation
                .rules
                .iter()
                .filter_map(|(rule, _)| Some(self.longest_item_of(rule, rule.timing.as_ref()?)));
            let by_runs =
                relation.runs.iter().filter(|runs| runs.edge == Edge::Whole).map(|_| Duration::FOREVER);
            self.relations[id.0].longest_item = by_rules.chain(by_runs).max().unwrap_or_default();
            let reads = self.item_reads(id, ORIGIN, Matching::LIVE);
            self.relations[id.0].reach = self.reach_of(&reads);
            self.relations[id.0].own_reads = reads;
        }
    }

    fn add_timed(&mut self, id: RelationId, seen: &mut [bool]) {
        if std::mem::replace(&mut seen[id.0], true) {
            return;
        }
        let relation = self.relation(id);
        let is_timed =
            relation.runs.is_some() || relation.rules.iter().any(|(rule, _)| rule.timing.is_some());
        let used: Vec<RelationId> = relation.atoms().filter_map(|atom| atom.source.relation()).collect();
        used.into_iter().for_each(|used| self.add_timed(used, seen));
        self.timed.extend(is_timed.then_some(id));
    }

    fn reach_of(&self, reads: &Reads) -> Reach {
        let mut reach =
            Reach { back: self.facts_back(reads), ahead: reads.facts_ahead(), waits_for_runs: false };
        for (id, read) in &reads.streams {
            let (below, ends) = (self.relation(*id).reach, read.ends);
            let is_open_ended = !ends.end.is_finite() && read.last.is_finite();
            let last = if is_open_ended { read.last } else { ends.end };
            let back =
                if ends.start.is_finite() { below.back + (Time(0) - ends.start) } else { Duration::FOREVER };
            let ahead = if last.is_finite() { below.ahead + (last - Time(0)) } else { Duration::FOREVER };
            reach.back = reach.back.max(if below.back == Duration::FOREVER { below.back } else { back });
            reach.ahead = reach.ahead.max(if below.ahead == Duration::FOREVER { below.ahead } else { ahead });
            reach.waits_for_runs |= below.waits_for_runs || is_open_ended;
        }
        reach
    }

    /// The map is read from the first fact on, but it is no stream that grows.
    fn facts_back(&self, reads: &Reads) -> Duration {
        let streams = reads.needs.iter().filter(|need| self.stream_tables.contains(&need.predicate));
        let starts = streams.filter_map(|need| match need.part {
            Part::Instants(span) => Some(span.start),
            // Without a limit, `hold` keeps one item a subject, however old.
            Part::LastIn(_, span) => Some(span.start).filter(|start| start.is_finite()),
            _ => None,
        });
        starts.fold(Duration::ZERO, |back, start| back.max(distance(start.min(Time(0)))))
    }

    /// The streams of whole runs that the starts of this head's items come from. `None` if they can start anywhere.
    pub fn run_sources(&self, id: RelationId) -> Option<Vec<RelationId>> {
        let relation = self.relation(id);
        if relation.runs.is_some() {
            return Some(vec![id]);
        }
        let of_rule = |(rule, _): &(super::Rule, _)| match (rule.timing.as_ref()?, &rule.driver()?.1.source) {
            (timing, _) if self.longest_item_of(rule, timing) == Duration::ZERO => Some(Vec::new()),
            (timing, Source::Timed(driver)) if matches!(timing.extent, Extent::Point) => {
                self.run_sources(*driver)
            }
            _ => None,
        };
        Some(relation.rules.iter().map(of_rule).collect::<Option<Vec<_>>>()?.concat())
    }

    /// A timed head that a live process has to keep ever more for, if there is one.
    pub fn unbounded_head(&self) -> Option<RelationId> {
        let goal = self.goal_reads(ORIGIN, Duration::ZERO);
        let kept_whole =
            goal.streams.iter().find(|(_, read)| !read.ends.start.is_finite()).map(|(id, _)| *id);
        let used = self.reads(ORIGIN, Duration::ZERO, &|_, _| Some(ORIGIN)).streams;
        let is_unbounded = |id: &RelationId| {
            let Reach { back, ahead, .. } = self.relation(*id).reach;
            used.contains_key(id) && back.max(ahead) == Duration::FOREVER
        };
        self.timed.iter().copied().find(is_unbounded).or(kept_whole)
    }
}

impl Reads {
    /// How far beyond instant zero facts are read.
    pub fn facts_ahead(&self) -> Duration {
        let ends = self.needs.iter().filter_map(|need| match need.part {
            Part::Instants(span) | Part::Intervals(span) => Some(span.end),
            _ => None,
        });
        distance(ends.fold(Time(0), Time::max))
    }
}
