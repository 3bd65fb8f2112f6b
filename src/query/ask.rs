//! Answering a query at one instant.

use std::sync::Arc;

use itertools::Itertools;

use super::{Answer, Query, Settings, Watchdog};
use crate::diagnostic::{Diagnostic, Result};
use crate::eval::{Context, Evaluator, Guard, Moment, PlanCache, Rows, SharedCache};
use crate::kb::{Knowledge, KnowledgeBase, View, retention};
use crate::model::{Duration, Interval, Time};
use crate::plan::{self, Plan, RowCounts};
use crate::snapshot::Need;

/// A plan whose facts are in memory.
pub struct Prepared {
    pub plan: Plan,
    pub nows: Interval,
}

pub struct Tick<'t> {
    pub time: Time,
    pub rows: Result<Arc<Rows>>,
    pub counts: &'t RowCounts,
    /// Those that no tick before has given.
    pub warnings: Vec<Diagnostic>,
}

impl Prepared {
    fn needs(&self, knowledge: &Knowledge, settings: &Settings) -> Vec<Need> {
        let delay = Some(settings.delay).filter(|delay| *delay != Duration::FOREVER).unwrap_or_default();
        let mut needs = self.plan.needs(self.nows, delay);
        needs.extend(settings.repair.then(|| knowledge.constrained_facts()).into_iter().flatten());
        needs.extend(settings.retain.map(|_| knowledge.presence_needs()).into_iter().flatten());
        needs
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
            for moment in moments {
                let guard = Guard { max_rows: settings.max_rows, interrupt: &|| watchdog.check() };
                let context = Context::new(&snapshot, &knowledge.names, guard);
                let (rows, warnings) = Evaluator::new(plan, context, &mut cache, &mut shared).answer(moment);
                visit(Tick { time: moment.now, rows, counts: &cache.counts, warnings })?;
                watchdog.restart();
            }
        }
        Ok(())
    }
}

pub fn answer(kb: &mut KnowledgeBase, query: &Query, settings: &Settings) -> Result<Answer> {
    let watchdog = Watchdog::new(settings);
    let prepared @ Prepared { plan, nows } = &prepare_once(kb, query, &watchdog)?;
    let (view, mut found) = (view(kb, settings), Arc::default());
    prepared.each_tick((&kb.knowledge, &view), [nows.start].into_iter(), &watchdog, |tick| {
        kb.warnings.extend(tick.warnings);
        tick.rows.map(|rows| found = rows)
    })?;
    Ok(Answer::new(&kb.knowledge, plan, nows.start, plan.columns.clone(), Arc::unwrap_or_clone(found)))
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

/// Plans a query for the one instant that the settings name, and fetches its facts.
pub fn prepare_once(kb: &mut KnowledgeBase, query: &Query, watchdog: &Watchdog) -> Result<Prepared> {
    prepare(kb, query, watchdog, |extent| {
        Interval::instant(watchdog.settings.at.or(extent.map(|extent| extent.end)).unwrap_or_default())
    })
}

/// `choose` gets the extent of the recording, and gives the instants that will be answered.
pub(super) fn prepare(
    kb: &mut KnowledgeBase,
    query: &Query,
    watchdog: &Watchdog,
    choose: impl FnOnce(Option<Interval>) -> Interval,
) -> Result<Prepared> {
    let (settings, has_database) = (watchdog.settings, kb.remote.is_some());
    let mut prepared = kb.provide(&|| watchdog.check(), |knowledge, stored| {
        let prepared =
            Prepared { plan: query.plan(knowledge)?, nows: choose(knowledge.store.snapshot().extent) };
        knowledge.check_retention(&prepared.plan, retention::in_force(settings.retain, stored))?;
        let needs = if has_database { prepared.needs(knowledge, settings) } else { Vec::new() };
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
