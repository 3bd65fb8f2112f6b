//! Keeps memory bounded: it holds what the standing queries need, and forgets the rest.

use super::Watcher;
use crate::kb::{Knowledge, KnowledgeBase, retention};
use crate::model::{Duration, HashMap, HashSet, Interval, Name, Predicate, SEGMENT_LENGTH, Time};
use crate::plan::Reads;
use crate::store::Kept;

/// Without retention, a subject is forgotten this long after its last fact, if no standing query can tell.
const GONE_AFTER: Duration = Duration::of_seconds(600);
/// How much recent history stays in memory for one-off queries, where a database has the rest.
const WARM: Duration = Duration::of_seconds(300);

#[derive(Default)]
pub struct Eviction {
    /// The start of the segment in which facts were last evicted.
    evicted: Option<Time>,
    cut: Option<Time>,
    /// Names with a lower number than this were loaded before the feed began, and are never freed.
    pub pinned: Option<usize>,
    /// The number of names in use after the last sweep.
    pub names: usize,
}

impl Watcher {
    /// Drops the facts that no tick from `now` on will read. `now` is the watermark.
    pub fn evict(&mut self, kb: &mut KnowledgeBase, now: Time) {
        let now = self.next_tick().into_iter().chain(self.slowest_tick()).fold(now, Time::min);
        self.follow_reload(&mut kb.knowledge);
        if !self.is_live && kb.remote.is_none() {
            return;
        }
        let retention = retention::in_force(
            self.settings.retain,
            kb.remote.as_ref().and_then(|remote| remote.cache.state.retention),
        );
        let cut = retention.map(|retention| retention::cut(now, retention));
        let mut gone = HashSet::default();
        if let Some(cut) = cut.filter(|cut| self.eviction.cut.replace(*cut) != Some(*cut)) {
            kb.knowledge.settle();
            gone.extend(kb.knowledge.departures(cut).into_iter().map(|(_, subject)| subject));
            kb.knowledge.forget(&gone, true, |_| true);
            self.pending_sync.iter_mut().for_each(|pending| pending.departed.extend(&gone));
        }
        let is_due =
            self.eviction.evicted.replace(now.floor(SEGMENT_LENGTH)) != Some(now.floor(SEGMENT_LENGTH));
        if is_due {
            kb.knowledge.settle();
            // The items at `now` may have been worked out already, and then only later ones read any facts.
            let reads = self.reads_at(Interval::new(now, Time::MAX), |_| true);
            let (kept, others) =
                self.kept(&reads, now, cut.unwrap_or(Time::MIN), kb.can_fetch_again(), &kb.knowledge);
            kb.evict(|predicate| kept.get(&predicate).copied().unwrap_or(others));
            let first_lane = reads.iter().filter_map(|own| own.matched_from).min().unwrap_or(now);
            self.shared.iter_mut().for_each(|shared| shared.forget_lanes_before(first_lane));
            if cut.is_none() && !self.has_pulls && !self.settings.repair {
                gone = self.forget_unneeded(now, &kept, &reads, &mut kb.knowledge);
            }
        }
        if let Some(remote) = kb.remote.as_mut().filter(|_| !gone.is_empty()) {
            remote.cache.forget_names(|name| gone.contains(&name));
        }
        if is_due && let Some(held) = self.recycle_names(&mut kb.knowledge) {
            kb.remote
                .iter_mut()
                .for_each(|remote| remote.cache.forget_names(|name| !held.contains(name.index())));
        }
    }

    /// Which facts to keep: of each predicate that a standing query reads, and of all other predicates.
    fn kept(
        &self,
        reads: &[Reads],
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
        let others = Kept { instants: from, intervals: from, forecasts: from, carries };
        (knowledge.kept_for(reads.iter().flat_map(|own| own.needs.iter().copied()), others, cut), others)
    }

    /// Forgets the subjects that have long gone, as far as no answer can show it, and gives them.
    fn forget_unneeded(
        &self,
        now: Time,
        kept: &HashMap<Predicate, Kept>,
        reads: &[Reads],
        knowledge: &mut Knowledge,
    ) -> HashSet<Name> {
        let starts = kept.values().flat_map(|kept| [kept.instants, kept.intervals, kept.forecasts]);
        let items = reads.iter().flat_map(|own| own.streams.values()).map(|read| read.ends.start);
        let limit = starts.chain(items).filter(|start| start.is_finite()).fold(now - GONE_AFTER, Time::min);
        let last = knowledge.store.last_seen(|_| true).into_iter();
        let gone = last.filter(|(_, time)| *time < limit).map(|(subject, _)| subject).collect();
        knowledge.forget(&gone, false, |predicate| {
            self.planned().all(|(_, planned)| !planned.remembered.contains(&predicate))
        });
        gone
    }
}
