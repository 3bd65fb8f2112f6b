//! Ticks that are answered on another thread, so that a slow standing query holds up nothing else.

use std::sync::Arc;

use super::listing::Listing;
use super::planning::Planned;
use super::{Change, Standing, Watcher};
use crate::diagnostic::{Diagnostic, Result};
use crate::eval::{Context, Evaluator, Guard, Moment, PlanCache, Rows, SharedCache};
use crate::kb::{Knowledge, KnowledgeBase, View};
use crate::model::{Duration, Interval, Time};
use crate::plan::Plan;
use crate::query::{Arrangement, Settings, Watchdog};

/// One tick of one standing query. It has borrowed that query's caches, and has a fork of the facts.
pub struct DetachedTick {
    id: usize,
    pub(super) time: Time,
    delay: Duration,
    /// The watcher's generation when the tick began.
    generation: usize,
    knowledge: Knowledge,
    plan: Arc<Plan>,
    cache: PlanCache,
    shared: SharedCache,
    listing: Option<Listing>,
}

impl DetachedTick {
    /// The rows at this tick, which `Watcher::finish_detached` takes.
    pub fn answer(&mut self, settings: &Settings) -> Result<Arc<Rows>> {
        let Self { knowledge, plan, cache, shared, time, delay, listing, .. } = self;
        let repaired = settings.repair.then(|| {
            // Clashes are found again at each tick, so nothing that is cached holds.
            cache.revise(Time::MIN, true);
            *shared = SharedCache::new([&**plan]);
            let view = View::new(knowledge, true, None);
            view.snapshot(view.stage(*time, *time), knowledge)
        });
        plan.matching_lookback()
            .into_iter()
            .for_each(|lookback| shared.forget_matching_before(*time - lookback));
        let watchdog = Watchdog::new(settings);
        let guard = Guard { max_rows: settings.max_rows, interrupt: &|| watchdog.check() };
        let context =
            Context::new(repaired.as_ref().unwrap_or(knowledge.store.snapshot()), &knowledge.names, guard);
        let mut evaluator = Evaluator::new(plan, context, cache, shared);
        match listing {
            Some(listing) => listing.next_items(&mut evaluator, plan, *time, *delay).map(Arc::new),
            None => evaluator.answer(Moment::new(*time, *delay)),
        }
    }
}

impl Watcher {
    /// Prepares the tick at `time` of the detached query with this id.
    pub fn begin_detached(&mut self, kb: &mut KnowledgeBase, id: usize, time: Time) -> Result<DetachedTick> {
        let mut first_lane = time;
        self.provide(kb, |watcher, knowledge| {
            let reads = watcher.reads_at(Interval::instant(time), |standing| standing.id == id);
            first_lane = reads.iter().filter_map(|own| own.matched_from).min().unwrap_or(time);
            let needs = reads.into_iter().flat_map(|own| own.needs);
            ((), needs.chain(watcher.view_needs(knowledge)).collect())
        })?;
        let knowledge = &mut kb.knowledge;
        self.plan(knowledge);
        self.take_changes(knowledge);
        let delay = if self.find(id)?.spec.is_detached { Duration::ZERO } else { self.settings.delay };
        knowledge.store.log.note_answered(time + delay);
        let (generation, listing) = (self.generation, self.find(id)?.listing);
        let Planned { plan, cache, own_shared, .. } =
            self.find(id)?.planned.as_mut().map_err(|cause| cause.clone())?;
        own_shared.iter_mut().for_each(|shared| shared.forget_lanes_before(first_lane));
        Ok(DetachedTick {
            listing,
            id,
            time,
            delay,
            generation,
            cache: std::mem::replace(cache, PlanCache::new(plan, knowledge.store.snapshot(), true)),
            shared: own_shared.take().unwrap_or_else(|| SharedCache::new([&**plan])),
            plan: plan.clone(),
            knowledge: knowledge.fork(),
        })
    }

    /// Takes back the caches of `tick`, and gives how its `rows` differ from the last.
    pub fn finish_detached(
        &mut self,
        knowledge: &mut Knowledge,
        tick: DetachedTick,
        rows: Arc<Rows>,
    ) -> Result<Change> {
        let (id, time) = (tick.id, tick.time);
        let rows = self.take_back(knowledge, tick, Ok(rows))?;
        let (standing, unsorted) = (self.find(id)?, Arrangement::default());
        let changed = standing.advance(rows, time, knowledge, &unsorted)?;
        let changed = standing.streamed(changed);
        standing.change(&changed, time, knowledge, &unsorted)
    }

    /// Gives the rows with the names of `knowledge`. Of caches that have gone stale only the settled items are kept, whose
    /// facts may be gone.
    pub(super) fn take_back(
        &mut self,
        knowledge: &mut Knowledge,
        mut tick: DetachedTick,
        mut rows: Result<Arc<Rows>>,
    ) -> Result<Arc<Rows>> {
        self.follow_reload(knowledge);
        let is_current = self.generation == tick.generation;
        let standing = self.find(tick.id)?;
        standing.listing = tick.listing;
        match &mut standing.planned {
            Ok(planned) if is_current => {
                (planned.cache, planned.own_shared) = (tick.cache, Some(tick.shared))
            }
            planned => {
                let old = &tick.knowledge.names;
                rows.iter_mut().for_each(|rows| knowledge.translate(Arc::make_mut(rows).values_mut(), old));
                tick.cache.timeline.change_values(|values| knowledge.translate(values, old));
                planned.iter_mut().for_each(|planned| planned.cache.inherit(&mut tick.cache));
            }
        }
        rows
    }

    /// Makes the next tick of a detached query on a timed head its last, with the items that have not settled. False if it
    /// is no such query, or has had that tick.
    pub fn end_detached(&mut self, id: usize) -> bool {
        let listing = self.find(id).ok().and_then(|standing| standing.listing.as_mut());
        listing.is_some_and(|listing| !std::mem::replace(&mut listing.is_ending, true))
    }

    fn find(&mut self, id: usize) -> Result<&mut Standing> {
        let found = self.standing.iter_mut().find(|standing| standing.id == id);
        found.ok_or_else(|| Diagnostic::new("the standing query has ended"))
    }
}
