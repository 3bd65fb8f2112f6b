//! Standing queries, whose ticks the caller takes one by one.

use std::sync::Arc;

use super::{Canceller, Engine, Question, about_query};
use crate::diagnostic::Diagnostic;
use crate::model::{Duration, Interval, Time};
use crate::query::{Answer, Settings};
use crate::standing::{self, QuerySpec};

/// A standing query of one [`Engine`]. It ends when it is dropped.
pub struct Watch {
    id: usize,
    presence: Arc<()>,
    every: Duration,
    /// The instants at which it has ticks.
    range: Interval,
    lateness: Option<Duration>,
    last: Option<Time>,
}

/// How the answer at one tick differs from that at the tick before. [`Answer::at`] of either side is the tick.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// The rows that are new. For events, those that have settled.
    pub added: Answer,
    /// The rows that are gone. An event never goes.
    pub removed: Answer,
}

/// Seconds that must be above zero.
pub(super) fn period(seconds: f64) -> Result<Duration, Diagnostic> {
    let found = Duration::from_seconds(seconds).filter(|period| *period > Duration::ZERO);
    found.ok_or_else(|| Diagnostic::new(format!("a period must be above zero, and {seconds} s is not")))
}

impl Engine {
    /// Starts a standing query with a tick at each multiple of `every` seconds, from the start of the recording on.
    ///
    /// Without a `lateness` the data is a finished recording. With one, more is expected from [`add`](Self::add) or from
    /// the database, and a tick is due once the data has passed it by that many seconds.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// # let mut engine = Engine::open(&Sources::new().data("demo"))?;
    /// let mut watch = engine.watch(&Question::named("speeding"), 1.0, None)?;
    /// let mut ticks = Vec::new();
    /// while let Some(change) = engine.next_change(&mut watch, &Default::default())? {
    ///     ticks.push((change.added.rows().len(), change.removed.rows().len()));
    /// }
    /// assert_eq!(ticks, [(1, 0), (0, 1)]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn watch(
        &mut self,
        question: &Question,
        every: f64,
        lateness: Option<f64>,
    ) -> Result<Watch, Diagnostic> {
        self.start_watch(question, every, lateness).map_err(about_query)
    }

    fn start_watch(
        &mut self,
        question: &Question,
        every: f64,
        lateness: Option<f64>,
    ) -> Result<Watch, Diagnostic> {
        self.end_dropped_watches();
        let wait = |seconds| if seconds == 0.0 { Ok(Duration::ZERO) } else { period(seconds) };
        let (every, lateness) = (period(every)?, lateness.map(wait).transpose()?);
        let (query, Settings { starts, .. }) = question.read(self.empty_query(), &self.settings)?;
        self.watcher.is_live = lateness.is_some();
        let id = self
            .watcher
            .watch(&mut self.kb, QuerySpec { is_detached: true, starts, ..QuerySpec::new(query, every) })?;
        let presence = Arc::new(());
        self.watches.push((id, Arc::downgrade(&presence)));
        Ok(Watch { id, presence, every, range: starts, lateness, last: None })
    }

    /// The change at the next tick that has one, or `None` once no tick is due. A tick that fails is tried again by the
    /// next call.
    pub fn next_change(
        &mut self,
        watch: &mut Watch,
        canceller: &Canceller,
    ) -> Result<Option<Change>, Diagnostic> {
        let settings = Settings { cancelled: canceller.0.clone(), ..self.settings.clone() };
        self.advance(watch, &settings).map_err(about_query)
    }

    fn advance(&mut self, watch: &mut Watch, settings: &Settings) -> Result<Option<Change>, Diagnostic> {
        if !self.watches.iter().any(|(_, presence)| presence.as_ptr() == Arc::as_ptr(&watch.presence)) {
            return Err(Diagnostic::new("this standing query is another engine's"));
        }
        self.kb.follow()?;
        let Some(extent) = self.kb.extent() else { return Ok(None) };
        let reached =
            watch.lateness.map_or(extent.end, |lateness| extent.end - lateness - Duration::MICROSECOND);
        let is_over = watch.lateness.is_none() || reached >= watch.range.end;
        let (first, end) = (extent.start.max(watch.range.start), reached.min(watch.range.end));
        loop {
            crate::query::Watchdog::new(settings).check()?;
            let time = match watch
                .last
                .map_or(first.ceil(watch.every), |last| last.floor(watch.every) + watch.every)
            {
                next if next <= end => next,
                _ if is_over && self.watcher.end_detached(watch.id) => end,
                _ => return Ok(None),
            };
            let mut tick = self.watcher.begin_detached(&mut self.kb, watch.id, time)?;
            let rows = tick.answer(settings)?;
            let standing::Change { added, removed } =
                self.watcher.finish_detached(&mut self.kb.knowledge, tick, rows)?;
            watch.last = Some(time);
            if added.rows().len() + removed.rows().len() > 0 {
                return Ok(Some(Change { added, removed }));
            }
        }
    }

    pub(super) fn end_dropped_watches(&mut self) {
        for (dropped, _) in self.watches.extract_if(.., |(_, presence)| presence.strong_count() == 0) {
            self.watcher.unwatch(&mut self.kb, |id, _| id == dropped);
        }
    }
}
