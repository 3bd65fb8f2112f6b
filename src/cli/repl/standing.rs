//! `:watch`, and the live sources that go on behind the prompt.

use std::thread::JoinHandle;

use miette::Severity;

use super::Repl;
use crate::cli::console::{self, note, print, warn};
use crate::cli::live::{Feeds, tell};
use crate::diagnostic::{Diagnostic, Result};
use crate::live::{Hub, Inlet, Update};
use crate::model::Duration;
use crate::query::{Query, Settings, Ticks};
use crate::standing::QuerySpec;

pub struct Background {
    inlet: Inlet,
    thread: JoinHandle<Result<()>>,
}

impl Repl<'_> {
    /// Takes in the live sources, or follows the database, from now on.
    pub(super) fn go_live(&mut self) -> Result<()> {
        let (hub, printer) = (Hub::new(tell)?, self.shared.printer());
        hub.stop_on_signals(false)?;
        let inlet = hub.inlet.clone();
        let mut process = self.process.lock();
        (process.watcher.is_live, process.watcher.has_pulls) = (true, true);
        process.watcher.settings = Settings { delay: Duration::ZERO, ..self.shared.settings() };
        drop(process);
        let session =
            self.feeds.session("repl", Some(&self.process), !self.feeds.live.is_empty(), self.live, hub)?;
        let is_leaving = self.is_leaving.clone();
        let thread = std::thread::spawn(move || {
            let outcome = session
                .run(None, &mut |update| print(|out| printer.change(&update.change, false, out)))
                .map(drop);
            // A signal or a failure has ended it, while the prompt waits for a key.
            if !is_leaving.load(std::sync::atomic::Ordering::Relaxed) {
                outcome.as_ref().err().iter().for_each(|cause| console::report(cause, Severity::Error));
                std::process::exit(i32::from(outcome.is_err()));
            }
            outcome
        });
        self.background = Some(Background { inlet, thread });
        Ok(())
    }

    /// Writes what has been taken in.
    pub(super) fn leave(&mut self) -> Result<()> {
        let Some(Background { inlet, thread }) = self.background.take() else { return Ok(()) };
        self.is_leaving.store(true, std::sync::atomic::Ordering::Relaxed);
        inlet.stop();
        thread.join().unwrap_or(Ok(()))
    }

    pub(super) fn watch(&mut self, every: Duration, query: Query) -> Result<()> {
        let name = query.goal.clone().unwrap_or_default();
        let Feeds { stored, live, .. } = &self.feeds;
        if live.is_empty() && (stored.database.is_none() || !stored.data.is_empty()) {
            return self.watch_recording(QuerySpec::new(query, every));
        }
        if self.background.is_none() {
            self.go_live()?;
        }
        let mut process = self.process.lock();
        let id = process.watch(QuerySpec::new(query.clone(), every));
        warn(process.kb.take_warnings());
        let id = id?;
        process.unwatch(|other, known| other != id && known == name);
        self.query = query;
        if self.is_interactive {
            note(format_args!("Watching {name} every {every}. `:unwatch {name}` ends that."));
        }
        Ok(())
    }

    fn watch_recording(&mut self, spec: QuerySpec) -> Result<()> {
        let (mut process, printer, mut is_first) = (self.process.lock(), self.shared.printer(), true);
        let ticks =
            Ticks { every: spec.every, from: None, to: None, progress: indicatif::ProgressBar::hidden() };
        let (range, query) = (ticks.range(process.kb.extent()), spec.query.clone());
        warn(Vec::from_iter(ticks.check(range)?));
        (process.watcher.settings, process.watcher.has_pulls) =
            (Settings { delay: Duration::ZERO, ..self.settings.clone() }, true);
        let mut outcome =
            process.watch(QuerySpec { from: Some(range.start), to: range.end, ..spec }).map(drop);
        while outcome.is_ok()
            && (process.watcher.next_tick().is_some() || process.watcher.end_recording(range.end))
        {
            let ticked = process.tick(&mut |Update { change, warnings, .. }| {
                warn(warnings);
                print(|out| printer.change(&change, std::mem::take(&mut is_first), out))
            });
            outcome = ticked.map(drop);
        }
        process.unwatch(|_, _| true);
        warn(process.kb.take_warnings());
        outcome.map(|()| self.query = query)
    }

    /// All of them, without a name.
    pub(super) fn unwatch(&mut self, name: &str) -> Result<()> {
        match self.process.lock().unwatch(|_, known| name.is_empty() || known == name) {
            0 if !name.is_empty() => Err(Diagnostic::new(format!("no standing query is called `{name}`"))),
            _ => Ok(()),
        }
    }
}
