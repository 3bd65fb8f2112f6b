//! The evaluator's way to the items of timed heads: which to work out, which to keep, and when they settle.

use std::sync::Arc;

use itertools::Itertools;

use super::item_window::ItemWindow;
use super::items::Items;
use super::timeline::Settled;
use crate::diagnostic::Result;
use crate::eval::window::WindowRead;
use crate::eval::{Evaluator, Guard, Rows, blame};
use crate::model::{Duration, Interval, Time, Value};
use crate::plan::{Reads, RelationId, Summary};

impl Evaluator<'_> {
    /// To be called before the first item is asked for, with how far answers know beyond their instant.
    pub fn start_timeline(&mut self, delay: Duration) {
        self.cache.timeline.start(delay);
    }

    /// The first instant at which a recorded fact starts.
    pub fn first_recorded(&self) -> Option<Time> {
        self.context.snapshot.extent.map(|extent| extent.start)
    }

    /// Works out the items in `reads`, each head once for all its readers.
    pub fn work_out(&mut self, reads: &Reads, known: Time) -> Result<()> {
        let mut wanted =
            self.plan.timed.iter().filter_map(|id| Some((*id, reads.streams.get(id)?.with_carried())));
        wanted.try_for_each(|(id, ends)| self.items(id, ends, known).map(drop))
    }

    /// Works out the items that answers at `nows` read, and drops those that no later answer does.
    pub(in crate::eval) fn advance_to(&mut self, nows: Interval, known: Time, delay: Duration) -> Result<()> {
        if self.plan.timed.is_empty() {
            return Ok(());
        }
        let timeline = &mut self.cache.timeline;
        timeline.start(delay);
        timeline.forget_all_but(&timeline.reads(self.plan, Interval::new(nows.start, Time::MAX), delay));
        let reads = timeline.reads(self.plan, nows, delay);
        self.work_out(&reads, known)
    }

    /// The goal's items that end in `ends` and start in `starts`, as rows that begin with their start and end.
    pub fn goal_items(
        &mut self,
        ends: Interval,
        starts: Interval,
        known: Time,
        delay: Duration,
    ) -> Result<Rows> {
        if ends.is_empty() {
            return Ok(Rows::new(self.plan.columns.len()));
        }
        self.advance_to(ends, known, delay)?;
        let mut rows = self.listed(self.plan.goal, ends, known)?;
        rows.retain(|row| row[0].instant().is_some_and(|start| starts.contains(start)));
        Ok(rows)
    }

    /// A head's items that end in `ends`, as rows that begin with their start and end.
    pub fn listed(&mut self, id: RelationId, ends: Interval, known: Time) -> Result<Rows> {
        let (items, mut rows) = (self.items(id, ends, known)?, Rows::new(self.plan.relation(id).arity + 2));
        for index in items.touching(ends).filter(|&index| items.times[index].end <= ends.end) {
            let Interval { start, end } = items.times[index];
            rows.push(
                [start, end]
                    .map(Value::Instant)
                    .into_iter()
                    .chain(items.arguments.row(index).iter().cloned()),
            );
        }
        Ok(rows)
    }

    /// A window on a timed head, in a rule that is answered at one instant.
    pub(in crate::eval) fn timed_window(&mut self, id: RelationId, read: &WindowRead) -> Result<Rows> {
        read.window.sampling().map_or(Ok(()), |period| Guard::check_pulses(read.span, period))?;
        let ends = self.plan.stream_read(id, read.window, read.span).with_carried();
        let items = self.items(id, ends, read.moment.known)?;
        let rows = ItemWindow { items: &items, are_pulses: false, context: &self.context }.all_rows(read)?;
        Ok(if read.window.summary == Summary::Items && !read.has_time() { rows.distinct() } else { rows })
    }

    /// At least the items that end in `ends`, given the facts up to `known`.
    pub(super) fn items(&mut self, id: RelationId, ends: Interval, known: Time) -> Result<Arc<Items>> {
        let covers = |(covered, _): &&(Interval, Arc<Items>)| covered.hull(ends) == *covered;
        if let Some((_, items)) = self.cache.timeline.as_known.get(&(id, known)).filter(covers) {
            return Ok(items.clone());
        }
        let frontier = self.frontier(id, known, known)?;
        let settled = self.settle(id, ends, frontier, known)?;
        let reached = self.cache.timeline.settled.get(&id).map(|settled| settled.ends.end);
        if ends.end <= frontier {
            return Ok(settled);
        }
        // Whole runs go on from where the settled ones stop, even if that is before the first that is wanted.
        let first =
            reached.filter(|_| !self.plan.prerequisites(id, ends).start.is_finite()).unwrap_or(Time::MAX);
        let tail = Interval::new(
            (frontier + Duration::MICROSECOND).max(ends.start.min(first + Duration::MICROSECOND)),
            ends.end,
        );
        let mut items = settled.ending_in(Interval::new(ends.start, frontier));
        items.append(self.compute(id, tail, known)?.0);
        let items = Arc::new(items);
        self.cache.timeline.as_known.insert((id, known), (ends, items.clone()));
        Ok(items)
    }

    /// Adds the items that end in `ends` by `frontier` to the settled ones, and gives all those.
    fn settle(&mut self, id: RelationId, ends: Interval, frontier: Time, known: Time) -> Result<Arc<Items>> {
        let relation = self.plan.relation(id);
        let missing = self.cache.timeline.missing(self.plan, id, ends);
        if let Some(missing) = missing.and_then(|missing| missing.overlap(Interval::new(Time::MIN, frontier)))
        {
            let goes_on = |settled: &Settled| settled.ends.end + Duration::MICROSECOND == missing.start;
            if !self.cache.timeline.settled.get(&id).is_some_and(goes_on) {
                self.cache.timeline.settled.remove(&id);
            }
            let (items, unfinished) = self.compute(id, missing, known)?;
            let nothing = || Settled {
                ends: missing,
                items: Arc::new(Items::new(relation.arity)),
                unfinished: Items::default(),
            };
            let settled = self.cache.timeline.settled.entry(id).or_insert_with(nothing);
            (settled.ends.end, settled.unfinished) = (missing.end, unfinished);
            if items.len() > 0 {
                Arc::make_mut(&mut settled.items).append(items);
            }
            let size = settled.items.len();
            self.context.guard.check(size).map_err(|cause| blame(cause, relation, relation.place()))?;
        }
        let settled = self.cache.timeline.settled.get(&id).map(|settled| settled.items.clone());
        Ok(settled.unwrap_or_else(|| Arc::new(Items::new(relation.arity))))
    }

    /// The items that end in `ends`, and the whole runs that go on after that.
    fn compute(&mut self, id: RelationId, ends: Interval, known: Time) -> Result<(Items, Items)> {
        let (relation, reads) =
            (self.plan.relation(id), self.plan.item_reads(id, ends, self.cache.timeline.matching()));
        let Some(runs) = &relation.runs else {
            let join_gap = self.cache.timeline.join_gaps.get(&id).copied();
            return Ok((self.step(&reads, known)?.rule_items(id, ends, join_gap)?, Items::default()));
        };
        let mut earlier = Items::new(relation.arity);
        if let Some(settled) = self.cache.timeline.settled.get(&id) {
            earlier = settled.items.ending_in(Interval::new(ends.start, Time::MAX));
            earlier.append(settled.unfinished.clone());
        }
        let step = self.step(&reads, known)?;
        step.run_items(id, runs, ends, &earlier).map_err(|cause| blame(cause, relation, relation.place()))
    }

    /// Every item that ends by this instant has settled once the facts up to `time` are in.
    pub fn frontier(&mut self, id: RelationId, time: Time, known: Time) -> Result<Time> {
        let relation = self.plan.relation(id);
        let before =
            |time: Time, offset: Time| if offset.is_finite() { time - (offset - Time(0)) } else { Time::MIN };
        if !time.is_finite() {
            return Ok(time);
        } else if !relation.reach.waits_for_runs {
            return Ok(time - relation.reach.ahead);
        }
        let mut frontier = time - relation.own_reads.facts_ahead();
        for (&used, read) in &relation.own_reads.streams {
            let below = self.frontier(used, time, known)?;
            let limit = match read.ends.end.is_finite() {
                true => before(below, read.ends.end),
                false => before(self.first_unsettled_start(used, below, known)?, read.last),
            };
            frontier = frontier.min(limit);
        }
        Ok(frontier)
    }

    /// No item that ends after `frontier` starts by this instant.
    fn first_unsettled_start(&mut self, id: RelationId, frontier: Time, known: Time) -> Result<Time> {
        let Some(sources) = self.plan.run_sources(id) else { return Ok(Time::MIN) };
        let later = Interval::new(frontier + Duration::MICROSECOND, Time::MAX);
        let runs: Vec<_> =
            sources.into_iter().map(|source| self.items(source, later, known)).try_collect()?;
        let starts = runs.iter().flat_map(|runs| runs.touching(later).map(|index| runs.times[index].start));
        Ok(starts.map(|start| start - Duration::MICROSECOND).fold(frontier, Time::min))
    }
}
