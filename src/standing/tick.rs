//! One tick of the standing queries.

use std::sync::Arc;

use super::listing::Listing;
use super::planning::Planned;
use super::slow::{PATIENCE, Slow};
use super::{Change, Watcher};
use crate::diagnostic::{Diagnostic, Result};
use crate::eval::{Context, Evaluator, Guard, Moment, Partitioning, Rows, SharedCache, Timeline};
use crate::kb::recorded::Recorded;
use crate::kb::{Findings, Knowledge, KnowledgeBase, View};
use crate::model::{Duration, Interval, Names, SEGMENT_LENGTH, Time};
use crate::plan::Plan;
use crate::query::Watchdog;
use crate::snapshot::Need;

/// How far ahead a database is read at once, while ticks go through what it has stored.
const READ_AHEAD: Duration = Duration::of_seconds(60);

/// Takes a change, the warnings that came before it, and the names that its rows had.
pub type Report<'r> = &'r mut dyn FnMut(Change, Vec<Diagnostic>, &Names) -> Result<()>;

/// Turns the clashes and departures that one process has found into those of all.
type Complete<'c> = &'c mut dyn FnMut(Findings, &mut Names) -> Result<Findings>;

impl Watcher {
    /// Brings facts, plans and caches up to date for the tick at `time`.
    pub fn prepare_tick(&mut self, kb: &mut KnowledgeBase, time: Time) -> Result<()> {
        self.fetch(kb, time)?;
        self.evict(kb, time);
        self.plan(&mut kb.knowledge);
        self.take_changes(&mut kb.knowledge);
        Ok(())
    }

    /// The last instant up to which ticks need no other preparation than that for the tick at `time`.
    pub fn prepared_until(&self, kb: &KnowledgeBase, time: Time) -> Time {
        match () {
            () if self.settings.repair || self.retention.is_some() => time,
            () if !self.is_live && kb.remote.is_none() => Time::MAX,
            () => {
                let next_eviction = time.floor(SEGMENT_LENGTH) + SEGMENT_LENGTH - Duration::MICROSECOND;
                self.provided.map_or(next_eviction, |(fetched, _)| fetched.min(next_eviction))
            }
        }
    }

    /// Answers the standing queries that are due at `time`, and gives what is to be recorded of that.
    pub fn tick(&mut self, kb: &mut KnowledgeBase, time: Time, report: Report) -> Result<Vec<Recorded>> {
        self.choose_view(kb, time, &mut |own, _| Ok(own))?;
        self.forget_matching(time);
        let may_delay_others = self.isolates_slow && (self.has_pulls || self.standing.len() > 1);
        let mut recorded = Vec::new();
        for place in 0..self.standing.len() {
            if !self.take_turn(place, time) {
                continue;
            }
            let is_last = self.standing[place].listing.is_some_and(|listing| listing.is_ending);
            let started = std::time::Instant::now();
            let is_slow = || may_delay_others && !is_last && started.elapsed() > PATIENCE;
            let rows = self.run(kb, place, None, &is_slow, answer_at(time, self.settings.delay));
            if rows.is_err() && is_slow() {
                let standing = &mut self.standing[place];
                (standing.next, standing.slow) = (Some(time), Some(Slow::default()));
                kb.warnings.push(Diagnostic::note(format!(
                    "`{}` is slow, so it is answered apart from the others, and may fall behind",
                    standing.spec.name
                )));
                continue;
            }
            recorded.extend(self.conclude(kb, place, time, rows, false, report)?);
        }
        kb.knowledge.store.log.note_answered(Moment::new(time, self.settings.delay).known);
        Ok(recorded)
    }

    /// The places of the standing queries that are to be answered at `time`. Their next ticks are due from then on.
    pub fn take_turns(&mut self, time: Time) -> Vec<usize> {
        (0..self.standing.len()).filter(|place| self.take_turn(*place, time)).collect()
    }

    fn take_turn(&mut self, place: usize, time: Time) -> bool {
        let standing = &mut self.standing[place];
        let is_due = standing.due() == Some(time);
        if is_due {
            standing.next = Some(time + standing.spec.every);
        }
        is_due && standing.planned.is_ok()
    }

    /// Drops the map matching that no tick from `time` on reads.
    pub fn forget_matching(&mut self, time: Time) {
        let lookback = self.plans().filter_map(|(_, plan)| plan.matching_lookback()).max();
        if let Some((shared, lookback)) = self.shared.as_mut().zip(lookback) {
            shared.forget_matching_before(time - lookback);
        }
    }

    /// One partition's rows of a standing query at a tick.
    pub fn answer(
        &mut self,
        kb: &mut KnowledgeBase,
        place: usize,
        time: Time,
        own: Partitioning,
    ) -> Result<Arc<Rows>> {
        self.run(kb, place, Some(own), &|| false, answer_at(time, self.settings.delay))
    }

    /// Gives `work` the evaluator of one partition of a standing query, and the moment of the tick.
    pub fn evaluate<T>(
        &mut self,
        kb: &mut KnowledgeBase,
        (place, time): (usize, Time),
        own: Partitioning,
        work: impl FnOnce(&mut Evaluator, Moment) -> Result<T>,
    ) -> Result<T> {
        let moment = Moment::new(time, self.settings.delay);
        self.run(kb, place, Some(own), &|| false, |evaluator, _, _| {
            evaluator.move_to(moment).and_then(|()| work(evaluator, moment))
        })
    }

    fn run<T>(
        &mut self,
        KnowledgeBase { knowledge, warnings, .. }: &mut KnowledgeBase,
        place: usize,
        partitioning: Option<Partitioning>,
        is_slow: &(dyn Fn() -> bool + Sync),
        work: impl FnOnce(&mut Evaluator, &Plan, Option<&mut Listing>) -> Result<T>,
    ) -> Result<T> {
        let (standing, watchdog) = (&mut self.standing[place], Watchdog::new(&self.settings));
        let Planned { plan, cache, .. } = standing.planned.as_mut().map_err(|cause| cause.clone())?;
        let interrupt =
            || if is_slow() { Err(Diagnostic::new("the query is slow")) } else { watchdog.check() };
        let guard = Guard { max_rows: self.settings.max_rows, interrupt: &interrupt };
        let snapshot = self.view.as_ref().map_or(knowledge.store.snapshot(), |(.., snapshot)| snapshot);
        let mut context = Context::new(snapshot, &knowledge.names, guard);
        context.partitioning = partitioning;
        let shared = self.shared.get_or_insert_with(|| SharedCache::new([]));
        let mut evaluator = Evaluator::new(plan, context, cache, shared);
        let outcome = work(&mut evaluator, plan, standing.listing.as_mut());
        warnings.extend(evaluator.into_warnings());
        outcome
    }

    /// Reports how a standing query's `rows` differ from those of its last tick, and gives what is to be recorded of
    /// that. With `reports_empty` it reports even if they do not differ.
    pub fn conclude(
        &mut self,
        KnowledgeBase { knowledge, warnings, .. }: &mut KnowledgeBase,
        place: usize,
        time: Time,
        rows: Result<Arc<Rows>>,
        reports_empty: bool,
        report: Report,
    ) -> Result<Option<Recorded>> {
        let (standing, arrangement) = (&mut self.standing[place], &self.arrangement);
        match rows.and_then(|rows| standing.advance(rows, time, knowledge, arrangement)) {
            Ok(changed) => {
                let recorded = standing.record(&changed, time, &knowledge.names);
                let changed = standing.streamed(changed);
                if reports_empty || changed.iter().any(|side| !side.indices.is_empty()) {
                    let change = standing.change(&changed, time, knowledge, arrangement)?;
                    report(change, std::mem::take(warnings), &knowledge.names)?;
                }
                Ok(recorded)
            }
            Err(cause) if self.is_live => {
                standing.listing.iter_mut().for_each(Listing::take_back);
                warnings.push(cause.within(format_args!("the tick at {time} is left out")));
                Ok(None)
            }
            Err(cause) => Err(cause),
        }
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
    /// Gives whether they are another choice than at the tick before.
    pub fn choose_view(&mut self, kb: &mut KnowledgeBase, time: Time, complete: Complete) -> Result<bool> {
        let moment = Moment::new(time, self.settings.delay);
        let (changes, repairs) = (self.is_live || kb.remote.is_some(), self.settings.repair);
        let (retention, knowledge) = (self.retention.filter(|_| !changes), &mut kb.knowledge);
        let stage_of = |view: &View| view.stage(moment.now, moment.known);
        if !repairs && retention.is_none()
            || !changes && self.view.as_ref().is_some_and(|(view, stage, _)| stage_of(view) == *stage)
        {
            return Ok(false);
        }
        let is_first = self.view.is_none();
        let view = match self.view.take() {
            Some((view, ..)) if !changes => view,
            _ => {
                let own = View::findings(knowledge, repairs, retention);
                View::of(complete(own, &mut knowledge.names)?, knowledge, retention)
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
        Ok(true)
    }
}

/// The work that gives a tick's rows: for a timed head, the items that have settled since the tick before.
fn answer_at(
    time: Time,
    delay: Duration,
) -> impl FnOnce(&mut Evaluator, &Plan, Option<&mut Listing>) -> Result<Arc<Rows>> {
    move |evaluator, plan, listing| match listing {
        Some(listing) => listing.next_items(evaluator, plan, time, delay).map(Arc::new),
        None => evaluator.answer(Moment::new(time, delay)),
    }
}
