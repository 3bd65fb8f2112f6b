//! Where the changes of standing queries go.

use std::sync::mpsc::sync_channel;

use super::console::{print, warn};
use crate::diagnostic::{Diagnostic, Result};
use crate::live::{Publisher, Report, Update};
use crate::output::{Format, Printer};

/// Changes that may wait to be written.
const QUEUE: usize = 4;

pub struct Sinks {
    printer: Printer,
    is_first: bool,
    publisher: Option<Publisher>,
}

impl Sinks {
    pub fn new(printer: Printer, publisher: Option<Publisher>) -> Self {
        Self { printer, is_first: true, publisher }
    }

    pub fn finish(self) -> Result<()> {
        self.publisher.map_or(Ok(()), Publisher::finish)
    }

    /// Sends what so many calls of `tick` report. A change is written while the next is worked out.
    pub fn send_ticks(&mut self, count: usize, mut tick: impl FnMut(Report) -> Result<()>) -> Result<()> {
        let (queue, waiting) = sync_channel(QUEUE);
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| waiting.into_iter().try_for_each(|update| self.send(update)));
            let mut report =
                move |update| queue.send(update).map_err(|_| Diagnostic::new("the output has failed"));
            let ticked = (0..count).try_for_each(move |_| tick(&mut report));
            writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(ticked)
        })
    }

    pub fn send(&mut self, Update { change, formatted, warnings }: Update) -> Result<()> {
        warn(warnings);
        if let Some(rows) = formatted.as_ref().map(|formatted| formatted.rows()) {
            if rows.iter().all(Vec::is_empty) {
                return Ok(());
            }
            return print(|out| {
                self.printer.frame_change(&change.added, rows, std::mem::take(&mut self.is_first), out)
            });
        }
        print(|out| self.printer.change(&change, std::mem::take(&mut self.is_first), out))?;
        let Some(publisher) = &mut self.publisher else { return Ok(()) };
        let mut json = Vec::new();
        Printer { format: Format::Json, ..self.printer.clone() }.change(&change, false, &mut json)?;
        json.pop();
        publisher.send(Some(&change.added.query), json)
    }
}
