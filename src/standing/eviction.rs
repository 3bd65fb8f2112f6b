//! Keeps memory bounded: it holds what the standing queries need, and forgets the rest.

use super::Watcher;
use crate::kb::{Knowledge, KnowledgeBase, retention};
use crate::model::{Duration, HashMap, HashSet, Interval, Name, Predicate, SEGMENT_LENGTH, Time};
use crate::snapshot::{Need, Part};
use crate::store::Kept;

/// Without retention, a subject is forgotten this long after its last fact, if no standing query can tell.
const GONE_AFTER: Duration = Duration::of_seconds(600);
/// What stays in memory for other queries, where a database has the rest.
const WARM: Duration = Duration::of_seconds(300);

#[derive(Default)]
pub struct Eviction {
    /// The start of the segment in which it last evicted.
    evicted: Option<Time>,
    cut: Option<Time>,
    /// The names below it were there at first, and stay.
    pub pinned: Option<usize>,
    /// In use after the last sweep.
    pub names: usize,
}

impl Watcher {
    /// To be called with the stream's time, which no tick lies before.
    pub fn evict(&mut self, kb: &mut KnowledgeBase, now: Time) {
        let now = self.next_tick().map_or(now, |tick| tick.min(now));
        let KnowledgeBase { knowledge, remote, .. } = kb;
        self.follow_reload(knowledge);
        if !self.is_live && remote.is_none() {
            return;
        }
        let retention = retention::in_force(
            self.settings.retain,
            remote.as_ref().and_then(|remote| remote.cache.state.retention),
        );
        let cut = retention.map(|retention| retention::cut(now, retention));
        let mut gone = HashSet::default();
        if let Some(cut) = cut.filter(|cut| self.eviction.cut.replace(*cut) != Some(*cut)) {
            knowledge.settle();
            gone.extend(knowledge.departures(cut).into_iter().map(|(_, subject)| subject));
            knowledge.forget(&gone, true, |_| true);
            self.pending_sync.departed.extend(gone.iter().filter(|_| self.peers.is_some()));
        }
        let is_due =
            self.eviction.evicted.replace(now.floor(SEGMENT_LENGTH)) != Some(now.floor(SEGMENT_LENGTH));
        if is_due {
            knowledge.settle();
            let can_fetch_again = remote
                .as_ref()
                .is_some_and(|remote| remote.inputs.batches.iter().all(|batch| batch.streams.is_empty()));
            let (kept, others) = self.kept(now, cut.unwrap_or(Time::MIN), can_fetch_again, knowledge);
            let kept_of = |predicate| kept.get(&predicate).copied().unwrap_or(others);
            knowledge.store.evict(kept_of);
            remote.iter_mut().for_each(|remote| remote.cache.release(kept_of));
            let Knowledge { owners, .. } = knowledge;
            owners.retain(|fact, _| fact.validity.span().end >= kept_of(fact.predicate).intervals);
            if cut.is_none() && !self.has_pulls && !self.settings.repair {
                gone = self.forget_unneeded(now, &kept, knowledge);
            }
        }
        if let Some(remote) = remote.as_mut().filter(|_| !gone.is_empty()) {
            remote.cache.forget_names(|name| gone.contains(&name));
        }
        if is_due && let Some(held) = self.recycle_names(knowledge) {
            remote
                .iter_mut()
                .for_each(|remote| remote.cache.forget_names(|name| !held.contains(name.index())));
        }
    }

    /// For each predicate that a standing query reads, and for all others.
    fn kept(
        &self,
        now: Time,
        cut: Time,
        can_fetch_again: bool,
        knowledge: &Knowledge,
    ) -> (HashMap<Predicate, Kept>, Kept) {
        let is_waiting = self.standing.iter().any(|standing| standing.planned.is_err());
        let (from, carries) = match self.has_pulls || self.settings.repair {
            true if !can_fetch_again || self.settings.repair => (cut, true),
            _ if self.has_pulls || is_waiting => ((now - WARM).max(cut), true),
            _ => (now, false),
        };
        let (others, mut kept) =
            (Kept { instants: from, intervals: from, forecasts: from, carries }, HashMap::default());
        let needs = self
            .planned()
            .flat_map(|(_, planned)| planned.plan.needs(Interval::instant(now), self.settings.delay));
        for Need { predicate, part } in needs {
            let own = kept.entry(predicate).or_insert(others);
            let start = |span: Interval| {
                if span.start > Time::MIN || knowledge.is_recorded(predicate) { span.start } else { cut }
            };
            match part {
                Part::Presence => {}
                Part::Instants(span) => {
                    (own.instants, own.carries) =
                        (own.instants.min(start(span)), own.carries || span.start == Time::MIN)
                }
                Part::Intervals(span) => own.intervals = own.intervals.min(start(span)),
                Part::Forecasts(nows) => own.forecasts = own.forecasts.min(start(nows)),
                Part::LastIn(_, span) if span.start == Time::MIN => own.carries = true,
                Part::LastIn(_, span) => own.instants = own.instants.min(span.start),
            }
        }
        (kept, others)
    }

    /// Forgets the subjects that have long gone, as far as no answer can show it, and gives them.
    fn forget_unneeded(
        &self,
        now: Time,
        kept: &HashMap<Predicate, Kept>,
        knowledge: &mut Knowledge,
    ) -> HashSet<Name> {
        let starts = kept.values().flat_map(|kept| [kept.instants, kept.intervals, kept.forecasts]);
        let limit = starts.filter(|start| *start > Time::MIN).fold(now - GONE_AFTER, Time::min);
        let last = knowledge.store.last_seen(|_| true).into_iter();
        let gone = last.filter(|(_, time)| *time < limit).map(|(subject, _)| subject).collect();
        knowledge.forget(&gone, false, |predicate| {
            self.planned().all(|(_, planned)| !planned.remembered.contains(&predicate))
        });
        gone
    }
}
