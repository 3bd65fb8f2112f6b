//! One tick of the standing queries.

use std::sync::Arc;

use itertools::Itertools;

use super::planning::Planned;
use super::slow::{PATIENCE, Slow};
use super::{Change, Watcher};
use crate::diagnostic::{Diagnostic, Result};
use crate::eval::{Context, Evaluator, Guard, Moment, NameAccess, SharedCache, Timeline};
use crate::kb::recorded::Recorded;
use crate::kb::{Findings, Knowledge, KnowledgeBase, View};
use crate::model::{Duration, Interval, Names, Time};
use crate::peers::Peers;
use crate::query::Watchdog;
use crate::snapshot::Need;

/// How far ahead a database is read at once, while ticks go through what it has stored.
const READ_AHEAD: Duration = Duration::of_seconds(60);

/// Takes a change, the warnings that came before it, and the names that its rows had.
pub(super) type Report<'r> = &'r mut dyn FnMut(Change, Vec<Diagnostic>, &Names) -> Result<()>;

impl Watcher {
    /// Brings facts, plans and caches up to date for the tick at `time`.
    pub fn prepare_tick(&mut self, kb: &mut KnowledgeBase, time: Time) -> Result<()> {
        self.fetch(kb, time)?;
        self.evict(kb, time);
        self.plan(&mut kb.knowledge);
        self.take_changes(&mut kb.knowledge);
        Ok(())
    }

    /// Answers the standing queries that are due at `time`, and gives what is to be recorded of that.
    pub fn tick(&mut self, kb: &mut KnowledgeBase, time: Time, report: Report) -> Result<Vec<Recorded>> {
        let moment = Moment::new(time, self.settings.delay);
        self.choose_view(kb, moment)?;
        let lookback = self.plans().filter_map(|(_, plan)| plan.matching_lookback()).max();

        let may_delay_others = self.isolates_slow && (self.has_pulls || self.standing.len() > 1);
        let KnowledgeBase { knowledge, warnings, .. } = kb;
        let Self { standing, settings, arrangement, shared, view, is_live, reports_shares, peers, .. } = self;
        let (shared, peers) = (shared.get_or_insert_with(|| SharedCache::new([])), peers.as_ref());
        lookback.into_iter().for_each(|lookback| shared.forget_matching_before(time - lookback));
        let mut recorded = Vec::new();
        for standing in standing.iter_mut().filter(|standing| standing.due() == Some(time)) {
            standing.next = Some(time + standing.spec.every);
            let Ok(Planned { plan, cache, .. }) = &mut standing.planned else { continue };
            let watchdog = Watchdog::new(settings);
            let is_last = standing.listing.is_some_and(|listing| listing.is_ending);
            let is_slow = || may_delay_others && !is_last && watchdog.elapsed() > PATIENCE;
            let interrupt =
                || if is_slow() { Err(Diagnostic::new("the query is slow")) } else { watchdog.check() };
            let guard = Guard { max_rows: settings.max_rows, interrupt: &interrupt };
            let snapshot = view.as_ref().map_or(knowledge.store.snapshot(), |(.., snapshot)| snapshot);
            let context = Context::with_access(snapshot, NameAccess::Own(&mut knowledge.names), guard);
            let mut evaluator = Evaluator::new(plan, context, cache, shared).among(peers);
            let rows = match &mut standing.listing {
                Some(listing) => listing.next_items(&mut evaluator, plan, time, settings.delay).map(Arc::new),
                None => evaluator.answer(moment),
            };
            warnings.extend(evaluator.into_warnings());
            if rows.is_err() && is_slow() {
                (standing.next, standing.slow) = (Some(time), Some(Slow::default()));
                warnings.push(Diagnostic::note(format!(
                    "`{}` is slow, so it is answered apart from the others, and may fall behind",
                    standing.spec.name
                )));
                continue;
            }
            let mut outcome = rows.and_then(|rows| {
                // A tick that may be left out counts only once it has succeeded on all.
                peers
                    .filter(|_| *reports_shares && *is_live)
                    .map(|peers| peers.all_gather_plain(()))
                    .transpose()?;
                standing.advance(rows, time, knowledge, arrangement, peers.filter(|_| !*reports_shares))
            });
            if let Some(peers) = peers {
                outcome = peers.share_failure(outcome);
            }
            match outcome {
                Ok(changed) => {
                    recorded.extend(standing.record(&changed, time, &knowledge.names));
                    let changed = standing.streamed(changed);
                    if *reports_shares || changed.iter().any(|side| !side.indices.is_empty()) {
                        let change = standing.change(&changed, time, knowledge, arrangement)?;
                        report(change, std::mem::take(warnings), &knowledge.names)?;
                    }
                }
                Err(cause) if *is_live && !peers.is_some_and(Peers::is_broken) => {
                    // The processes have come unequally far, and must not keep what only some have.
                    let planned = standing.planned.iter_mut().filter(|_| peers.is_some());
                    planned.for_each(|planned| planned.cache.revise(Time::MIN, true));
                    warnings.push(cause.within(format_args!("the tick at {time} is left out")))
                }
                Err(cause) => return Err(cause),
            }
        }
        knowledge.store.log.note_answered(moment.known);
        Ok(recorded)
    }

    /// Does in idle time the map matching that a later tick would have to do all at once. With `next`, it does
    /// that of this very tick.
    pub fn work_ahead(&mut self, knowledge: &mut Knowledge, next: Option<Time>) {
        knowledge.settle();
        self.follow_reload(knowledge);
        self.take_changes(knowledge);
        if let (Some(shared), Some(known), None) =
            (&mut self.shared, knowledge.store.log.answered, &self.view)
        {
            let guard = Guard { max_rows: usize::MAX, interrupt: &|| Ok(()) };
            let context = Context::new(knowledge.store.snapshot(), &knowledge.names, guard);
            match next.map(|tick| Interval::new(known + Duration::MICROSECOND, tick + self.settings.delay)) {
                Some(unanswered) => shared.match_early(unanswered, &context),
                None => shared.match_ahead(known, &context),
            }
        }
    }

    /// Fetches from a database what the ticks from `time` on read.
    fn fetch(&mut self, kb: &mut KnowledgeBase, time: Time) -> Result<()> {
        self.plan(&mut kb.knowledge);
        let Some(remote) = &kb.remote else { return Ok(()) };
        if self.provided.is_some_and(|(last, edition)| time <= last && edition == remote.cache.edition) {
            return Ok(());
        }
        // From the end of what is stored on, following the commits keeps memory complete.
        let is_behind = remote.cache.state.extent.is_some_and(|stored| time + READ_AHEAD < stored.end);
        let last = if is_behind { time + READ_AHEAD } else { Time::MAX };
        self.provide(kb, |watcher, knowledge| {
            let reads = watcher.reads_at(Interval::new(time, last), |standing| !standing.spec.is_detached);
            let own = reads.into_iter().flat_map(|own| own.needs);
            ((), own.chain(watcher.view_needs(knowledge)).collect())
        })?;
        self.plan(&mut kb.knowledge);
        self.provided = kb.remote.as_ref().map(|remote| (last, remote.cache.edition));
        Ok(())
    }

    /// What `--repair` and the retention read.
    pub(super) fn view_needs(&self, knowledge: &Knowledge) -> Vec<Need> {
        let clashes = self.settings.repair.then(|| knowledge.constrained_facts());
        clashes.into_iter().chain(self.retention.map(|_| knowledge.presence_needs())).flatten().collect()
    }

    /// Picks the facts that a tick sees. A live store applies its retention itself, but its clashes are found again at each tick.
    fn choose_view(&mut self, kb: &mut KnowledgeBase, moment: Moment) -> Result<()> {
        let (changes, repairs) = (self.is_live || kb.remote.is_some(), self.settings.repair);
        let (retention, knowledge) = (self.retention.filter(|_| !changes), &mut kb.knowledge);
        let stage_of = |view: &View| view.stage(moment.now, moment.known);
        if !repairs && retention.is_none()
            || !changes && self.view.as_ref().is_some_and(|(view, stage, _)| stage_of(view) == *stage)
        {
            return Ok(());
        }
        let is_first = self.view.is_none();
        let view = match self.view.take() {
            Some((view, ..)) if !changes => view,
            _ => {
                let own = View::findings(knowledge, repairs, retention);
                View::of(all_findings(own, self.peers.as_ref(), &mut knowledge.names)?, knowledge, retention)
            }
        };
        kb.warnings.extend(view.warning().filter(|_| is_first));
        for planned in self.standing.iter_mut().filter_map(|standing| standing.planned.as_mut().ok()) {
            planned.cache.revise(Time::MIN, true);
            // A recording that is in memory can give its items again, as a single query would see them.
            if !changes {
                planned.cache.timeline = Timeline::default();
            }
        }
        self.shared = Some(SharedCache::new(self.plans().map(|(_, plan)| plan)));
        let (stage, snapshot) = (stage_of(&view), view.snapshot(stage_of(&view), knowledge));
        self.view = Some((view, stage, snapshot));
        Ok(())
    }
}

/// Each process of a cluster finds the clashes and departures of its own names.
fn all_findings(own: Findings, peers: Option<&Peers>, names: &mut Names) -> Result<Findings> {
    let Some(peers) = peers else { return Ok(own) };
    let (clashes, departures): (Vec<_>, Vec<_>) = peers.all_gather(own, names)?.into_iter().unzip();
    Ok((clashes.concat(), departures.into_iter().flatten().sorted_unstable().collect()))
}
