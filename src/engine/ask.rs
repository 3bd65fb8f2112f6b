//! Answering a query at one instant.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use itertools::Itertools;

use super::knowledge::Knowledge;
use super::view::View;
use super::{Answer, Engine, Query, retention};
use crate::diagnostic::{Diagnostic, Result};
use crate::eval::{Commons, Context, Evaluator, Guard, Moment, Reuse, Rows};
use crate::model::{Duration, Interval, Time};
use crate::plan::{self, Plan, RowCounts};
use crate::snapshot::Need;

/// The text of a query, and the instant to answer it at.
#[derive(Clone, Debug)]
pub struct Question {
    text: String,
    at: Option<f64>,
    as_known: bool,
}

impl Question {
    /// Asked at the latest instant at which a recorded fact starts, with hindsight.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), at: None, as_known: false }
    }

    /// Sets `now`, in seconds since the Unix epoch.
    pub fn at(self, seconds: f64) -> Self {
        Self { at: Some(seconds), ..self }
    }

    /// Hides whatever was recorded after `now`.
    pub fn as_known(self) -> Self {
        Self { as_known: true, ..self }
    }
}

#[derive(Clone)]
pub struct Settings {
    pub at: Option<Time>,
    /// How far beyond `now` facts are known; `Duration::FOREVER` is hindsight.
    pub delay: Duration,
    /// Whether to leave out the facts that are in a clash.
    pub repair: bool,
    /// In place of a database's own; `Duration::FOREVER` for none.
    pub retain: Option<Duration>,
    pub max_rows: usize,
    /// For one answer.
    pub timeout: Duration,
    /// Whether that is for all ticks together.
    pub is_timed_whole: bool,
    pub cancelled: Arc<AtomicBool>,
}

/// The clock and the cancel flag, which evaluation itself never reads.
pub(super) struct Watchdog<'s> {
    settings: &'s Settings,
    started: Mutex<Instant>,
    is_abandoned: AtomicBool,
}

/// A plan whose facts are in memory.
pub(super) struct Prepared {
    pub plan: Plan,
    pub nows: Interval,
}

pub(super) struct Tick<'t> {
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
        for (stage, moments) in &moments.chunk_by(|moment| view.stage(*moment)) {
            let snapshot = view.snapshot(stage, knowledge);
            let (mut reuse, mut commons) = (Reuse::new(plan, &snapshot, is_repeated), Commons::new([plan]));
            for moment in moments {
                let guard = Guard { max_rows: settings.max_rows, interrupt: &|| watchdog.check() };
                let context = Context::new(&snapshot, &knowledge.names, guard);
                let (rows, warnings) = Evaluator::new(plan, context, &mut reuse, &mut commons).answer(moment);
                visit(Tick { time: moment.now, rows, counts: &reuse.counts, warnings })?;
                watchdog.restart();
            }
        }
        Ok(())
    }
}

impl Settings {
    pub const MAX_ROWS: usize = 10_000_000;
    pub const TIMEOUT: Duration = Duration::of_seconds(120);
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            at: None,
            delay: Duration::FOREVER,
            repair: false,
            retain: None,
            max_rows: Self::MAX_ROWS,
            timeout: Self::TIMEOUT,
            is_timed_whole: false,
            cancelled: Arc::default(),
        }
    }
}

impl<'s> Watchdog<'s> {
    pub fn new(settings: &'s Settings) -> Self {
        Self { settings, started: Mutex::new(Instant::now()), is_abandoned: AtomicBool::new(false) }
    }

    pub fn restart(&self) {
        self.restart_for(1);
    }

    /// For a tick that does the work of so many.
    pub fn restart_for(&self, ticks: u64) {
        let spare = self.settings.timeout.seconds() * ticks.saturating_sub(1) as f64;
        if let (Ok(mut started), false) = (self.started.lock(), self.settings.is_timed_whole) {
            *started = Instant::now() + std::time::Duration::from_secs_f64(spare.clamp(0.0, 1e9));
        }
    }

    /// Cancels this part of a query alone.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Ordering::Relaxed);
    }

    pub fn check(&self) -> Result<()> {
        let timeout = self.settings.timeout;
        if self.settings.cancelled.load(Ordering::Relaxed) || self.is_abandoned.load(Ordering::Relaxed) {
            Err(Diagnostic::new("the query was cancelled"))
        } else if self
            .started
            .try_lock()
            .is_ok_and(|started| started.elapsed().as_secs_f64() > timeout.seconds())
        {
            Err(Diagnostic::new(format!("the answer takes more than {timeout}"))
                .hint("narrow the query, or raise --timeout"))
        } else {
            Ok(())
        }
    }
}

impl Engine {
    /// Answers the last rule of the question.
    pub fn ask(&mut self, question: &Question) -> Result<Answer, Diagnostic> {
        let at = question.at.map(|seconds| Time::parse(&seconds.to_string())).transpose()?;
        let delay = if question.as_known { Duration::ZERO } else { Duration::FOREVER };
        self.answer(
            &Query::default().with_text(&question.text)?,
            &Settings { at, delay, ..Settings::default() },
        )
    }

    pub(crate) fn answer(&mut self, query: &Query, settings: &Settings) -> Result<Answer> {
        let watchdog = Watchdog::new(settings);
        let prepared @ Prepared { plan, nows } = &self.prepare_once(query, &watchdog)?;
        let (view, mut found) = (self.view(settings), Arc::default());
        prepared.each_tick((&self.knowledge, &view), [nows.start].into_iter(), &watchdog, |tick| {
            self.warnings.extend(tick.warnings);
            tick.rows.map(|rows| found = rows)
        })?;
        Ok(self.knowledge.answer(plan, nows.start, plan.columns.clone(), Arc::unwrap_or_clone(found)))
    }

    /// Finds the mistakes that no later fact can mend.
    pub(crate) fn check_standing(&mut self, query: &Query) -> Result<()> {
        let Knowledge { names, ontology, store, .. } = &mut self.knowledge;
        let outcome = plan::plan(&query.request(store.snapshot().crs)?, ontology, names);
        outcome.err().filter(|cause| !cause.is_passing()).map_or(Ok(()), Err)
    }

    /// Runs the query too, to count the rows in each bag.
    pub(crate) fn explain(&mut self, query: &Query, settings: &Settings, on_cluster: bool) -> Result<String> {
        let watchdog = Watchdog::new(settings);
        let prepared @ Prepared { plan, nows } = &self.prepare_once(query, &watchdog)?;
        let (view, mut text) = (self.view(settings), String::new());
        let (knowledge, needs) = (&self.knowledge, prepared.needs(&self.knowledge, settings));
        prepared.each_tick((knowledge, &view), [nows.start].into_iter(), &watchdog, |tick| {
            // The plan of a query that was stopped is what its author needs most.
            self.warnings.extend(tick.warnings.into_iter().chain(tick.rows.err()));
            text = plan::explain(plan, &needs, tick.counts, &knowledge.ontology, &knowledge.names);
            Ok(())
        })?;
        Ok(if on_cluster { text + &super::exchanges::describe(plan, &self.knowledge)? } else { text })
    }

    pub(super) fn prepare_once(&mut self, query: &Query, watchdog: &Watchdog) -> Result<Prepared> {
        self.prepare(query, watchdog, |extent| {
            Interval::instant(watchdog.settings.at.or(extent.map(|extent| extent.end)).unwrap_or_default())
        })
    }

    /// `choose` gets the extent of the recording, and gives the instants that will be answered.
    pub(super) fn prepare(
        &mut self,
        query: &Query,
        watchdog: &Watchdog,
        choose: impl FnOnce(Option<Interval>) -> Interval,
    ) -> Result<Prepared> {
        let (settings, has_database) = (watchdog.settings, self.remote.is_some());
        let mut prepared = self.provide_for(&|| watchdog.check(), |knowledge, _, stored| {
            let Knowledge { names, ontology, store, .. } = knowledge;
            let plan = plan::plan(&query.request(store.snapshot().crs)?, ontology, names)?;
            let prepared = Prepared { plan, nows: choose(store.snapshot().extent) };
            knowledge.check_retention(&prepared.plan, retention::in_force(settings.retain, stored))?;
            let needs = if has_database { prepared.needs(knowledge, settings) } else { Vec::new() };
            Ok((prepared, needs))
        })?;
        self.warnings.append(&mut prepared.plan.warnings);
        Ok(prepared)
    }

    /// With its warning given.
    pub(super) fn view(&mut self, settings: &Settings) -> View {
        let view = View::new(&self.knowledge, settings.repair, retention::in_force(settings.retain, None));
        self.warnings.extend(view.warning());
        view
    }
}
