//! Answers a query at one instant.

use std::sync::Arc;

use itertools::Itertools;

use super::{Answer, Query, Settings, Watchdog, slices};
use crate::diagnostic::{Diagnostic, Result};
use crate::eval::{Context, Evaluator, Guard, Moment, PlanCache, Rows, SharedCache, Timeline};
use crate::kb::{Knowledge, KnowledgeBase, View, retention};
use crate::model::{Duration, Interval, Time};
use crate::plan::{self, Plan, RowCounts};
use crate::snapshot::Need;
use crate::syntax::Rule;

/// A plan whose facts are in memory.
pub struct Prepared {
    pub plan: Plan,
    pub nows: Interval,
    /// The items of timed heads that have been worked out for the plan.
    pub timeline: Timeline,
}

pub struct Tick<'t> {
    pub time: Time,
    pub rows: Result<Arc<Rows>>,
    pub counts: &'t RowCounts,
    /// The warnings that no earlier tick has given.
    pub warnings: Vec<Diagnostic>,
}

impl Prepared {
    /// The instants at which the items that a timed goal lists may start.
    pub fn starts(&self, settings: &Settings) -> Interval {
        settings.starts.clipped(Interval::new(Time::MIN, self.nows.end))
    }

    /// The instants that are answered; for a timed goal, those at which its items end.
    pub fn asked(&self, settings: &Settings) -> Interval {
        let longest = self.plan.relation(self.plan.goal).longest_item;
        if self.plan.is_timed(self.plan.goal) {
            self.starts(settings).widened(Duration::ZERO, longest)
        } else {
            self.nows
        }
    }

    pub fn needs(&self, knowledge: &Knowledge, settings: &Settings) -> Vec<Need> {
        let mut needs = self.plan.needs(self.asked(settings), settings.delay);
        needs.extend(settings.repair.then(|| knowledge.constrained_facts()).into_iter().flatten());
        needs.extend(settings.retain.map(|_| knowledge.presence_needs()).into_iter().flatten());
        needs
    }

    /// The rows of the goal at a moment. For a timed goal those are its items.
    pub fn rows(&self, evaluator: &mut Evaluator, moment: Moment, settings: &Settings) -> Result<Arc<Rows>> {
        if !self.plan.is_timed(self.plan.goal) {
            return evaluator.answer(moment);
        }
        evaluator
            .goal_items(self.asked(settings), self.starts(settings), moment.known, moment.delay)
            .map(Arc::new)
    }

    /// Answers at each of `times`, which ascend.
    pub fn each_tick(
        &self,
        (knowledge, view): (&Knowledge, &View),
        times: impl Iterator<Item = Time>,
        watchdog: &Watchdog,
        mut visit: impl FnMut(Tick) -> Result<()>,
    ) -> Result<()> {
        let (plan, settings) = (&self.plan, watchdog.settings);
        let is_repeated = times.size_hint().1 != Some(1);
        let moments = times.map(|time| Moment::new(time, settings.delay));
        for (stage, moments) in &moments.chunk_by(|moment| view.stage(moment.now, moment.known)) {
            let snapshot = view.snapshot(stage, knowledge);
            let (mut cache, mut shared) =
                (PlanCache::new(plan, &snapshot, is_repeated), SharedCache::new([plan]));
            cache.timeline = self.timeline.clone();
            for moment in moments {
                let guard = Guard { max_rows: settings.max_rows, interrupt: &|| watchdog.check() };
                let context = Context::new(&snapshot, &knowledge.names, guard);
                let mut evaluator = Evaluator::new(plan, context, &mut cache, &mut shared);
                let (rows, warnings) =
                    (self.rows(&mut evaluator, moment, settings), evaluator.into_warnings());
                if !plan.timed.is_empty() && is_repeated {
                    let later = cache.timeline.reads(plan, Interval::instant(moment.now), moment.delay);
                    shared.forget_lanes_before(later.matched_from.unwrap_or(moment.now));
                }
                visit(Tick { time: moment.now, rows, counts: &cache.counts, warnings })?;
                watchdog.restart();
            }
        }
        Ok(())
    }
}

/// The rows of the goal at one instant; for a timed goal, its items that have started by then.
pub fn answer(kb: &mut KnowledgeBase, query: &Query, settings: &Settings) -> Result<Answer> {
    let watchdog = Watchdog::new(settings);
    let prepared = prepare(kb, query, &watchdog, true, one_instant(settings))?;
    answer_prepared(kb, &prepared, &watchdog)
}

/// As `answer`, where all that the plan reads has been fetched or worked out.
pub fn answer_prepared(kb: &mut KnowledgeBase, prepared: &Prepared, watchdog: &Watchdog) -> Result<Answer> {
    let (Prepared { plan, nows, .. }, settings) = (prepared, watchdog.settings);
    let (view, mut found) = (view(kb, settings), Arc::default());
    prepared.each_tick((&kb.knowledge, &view), [nows.start].into_iter(), watchdog, |tick| {
        kb.warnings.extend(tick.warnings);
        tick.rows.map(|rows| found = rows)
    })?;
    let mut answer =
        Answer::new(&kb.knowledge, plan, nows.start, plan.columns.clone(), Arc::unwrap_or_clone(found));
    answer.is_series = plan.is_timed(plan.goal);
    Ok(answer)
}

/// The plan, and its text for `explain`. The query is run too, to count the rows in each node.
pub fn describe_plan(kb: &mut KnowledgeBase, query: &Query, settings: &Settings) -> Result<(Plan, String)> {
    let watchdog = Watchdog::new(settings);
    let prepared = prepare_once(kb, query, &watchdog)?;
    let (view, mut text) = (view(kb, settings), String::new());
    let (knowledge, needs) = (&kb.knowledge, prepared.needs(&kb.knowledge, settings));
    prepared.each_tick((knowledge, &view), [prepared.nows.start].into_iter(), &watchdog, |tick| {
        // The plan of a query that was stopped is what its author needs most.
        kb.warnings.extend(tick.warnings.into_iter().chain(tick.rows.err()));
        text = plan::explain(&prepared.plan, &needs, tick.counts, &knowledge.ontology, &knowledge.names);
        Ok(())
    })?;
    Ok((prepared.plan, text))
}

/// Plans a query for the one instant that the settings name, and fetches all its facts.
pub fn prepare_once(kb: &mut KnowledgeBase, query: &Query, watchdog: &Watchdog) -> Result<Prepared> {
    prepare(kb, query, watchdog, false, one_instant(watchdog.settings))
}

fn one_instant(settings: &Settings) -> impl FnOnce(Option<Interval>) -> Interval {
    |extent| Interval::instant(settings.at.or(extent.map(|extent| extent.end)).unwrap_or_default())
}

/// Fetches from a database the facts that decide how a query is planned.
pub fn fetch_assumptions(kb: &mut KnowledgeBase, query: &Query) -> Result<()> {
    if kb.remote.is_none() || !query.rules().iter().any(Rule::may_bound_times) {
        return Ok(());
    }
    let assumptions = |knowledge: &mut Knowledge| query.plan(knowledge, None).map(|plan| plan.assumptions());
    kb.provide(&|| Ok(()), |knowledge, _| Ok(((), assumptions(knowledge).unwrap_or_default())))
}

/// `choose` gets the extent of the recording, and gives the instants that will be answered. With `in_slices`, the
/// items of timed rules are worked out too, where that needs no more of their facts at once than a slice has.
pub(super) fn prepare(
    kb: &mut KnowledgeBase,
    query: &Query,
    watchdog: &Watchdog,
    in_slices: bool,
    choose: impl FnOnce(Option<Interval>) -> Interval,
) -> Result<Prepared> {
    let settings = watchdog.settings;
    let is_sliced = |plan: &Plan| in_slices && settings.sees_all_facts() && !plan.timed.is_empty();
    let mut prepared = plan_and_fetch(kb, query, watchdog, &|plan| !is_sliced(plan), choose)?;
    if is_sliced(&prepared.plan) {
        let (plan, nows) = (&prepared.plan, prepared.asked(settings));
        let (asked, empty) = (plan.goal_reads(nows, Duration::FOREVER), Timeline::for_answers(plan, nows));
        prepared.timeline = slices::work_out(kb, plan, &asked, (empty, Time::MIN), watchdog)?;
    }
    Ok(prepared)
}

/// Plans a query for the one instant that the settings name, and fetches no facts for it.
pub fn plan_once(kb: &mut KnowledgeBase, query: &Query, watchdog: &Watchdog) -> Result<Prepared> {
    plan_and_fetch(kb, query, watchdog, &|_| false, one_instant(watchdog.settings))
}

fn plan_and_fetch(
    kb: &mut KnowledgeBase,
    query: &Query,
    watchdog: &Watchdog,
    fetches: &dyn Fn(&Plan) -> bool,
    choose: impl FnOnce(Option<Interval>) -> Interval,
) -> Result<Prepared> {
    let (settings, is_partial) = (watchdog.settings, kb.is_partial());
    fetch_assumptions(kb, query)?;
    let mut prepared = kb.provide(&|| watchdog.check(), |knowledge, stored| {
        let retention = retention::in_force(settings.retain, stored);
        let (plan, nows) = (query.plan(knowledge, retention)?, choose(knowledge.store.snapshot().extent));
        knowledge.check_retention(&plan, retention)?;
        let prepared = Prepared { plan, nows, timeline: Timeline::default() };
        let needs = if is_partial && fetches(&prepared.plan) {
            prepared.needs(knowledge, settings)
        } else {
            Vec::new()
        };
        Ok((prepared, needs))
    })?;
    kb.warnings.append(&mut prepared.plan.warnings);
    Ok(prepared)
}

/// The view that the settings ask for. Its warning goes to the knowledge base.
pub(super) fn view(kb: &mut KnowledgeBase, settings: &Settings) -> View {
    let view = View::new(&kb.knowledge, settings.repair, retention::in_force(settings.retain, None));
    kb.warnings.extend(view.warning());
    view
}
