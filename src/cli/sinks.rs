//! Where the changes of standing queries go. On a cluster each process may format its own rows, and the first
//! only interleaves them.

use std::sync::mpsc::sync_channel;

use itertools::Itertools;

use super::console::{print, warn};
use crate::cluster::MergeKeys;
use crate::diagnostic::{Diagnostic, Result};
use crate::live::{Publisher, Report, Update};
use crate::model::{Names, Texts};
use crate::output::{Format, Printer};
use crate::peers::{Peers, Plain};
use crate::query::Answer;

/// Changes that may wait to be written.
const QUEUE: usize = 4;

pub struct Sinks {
    printer: Printer,
    is_first: bool,
    publisher: Option<Publisher>,
    peers: Option<Peers>,
    /// This process's shares, until `flush`: each with its heading, and its removed and added rows.
    held: Vec<(Answer, [(MergeKeys, Texts); 2])>,
}

impl Sinks {
    pub fn new(printer: Printer, publisher: Option<Publisher>, peers: Option<Peers>) -> Self {
        Self { printer, is_first: true, publisher, peers, held: Vec::new() }
    }

    pub fn finish(self) -> Result<()> {
        self.publisher.map_or(Ok(()), Publisher::finish)
    }

    pub fn send(&mut self, update: Update) -> Result<()> {
        self.take(update).and_then(|()| self.flush())
    }

    /// Sends what so many calls of `tick` report. Outside a cluster, a change is written while the next is worked out.
    pub fn send_ticks(&mut self, count: usize, mut tick: impl FnMut(Report) -> Result<()>) -> Result<()> {
        if self.peers.is_some() {
            return (0..count)
                .try_for_each(|_| tick(&mut |update| self.take(update)).and_then(|()| self.flush()));
        }
        let (queue, waiting) = sync_channel(QUEUE);
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| waiting.into_iter().try_for_each(|update| self.take(update)));
            let mut report =
                move |update| queue.send(update).map_err(|_| Diagnostic::new("the output has failed"));
            let ticked = (0..count).try_for_each(move |_| tick(&mut report));
            writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(ticked)
        })
    }

    /// A process's share waits for `flush`, so that several take one round.
    fn take(&mut self, Update { change, merge_keys, warnings }: Update) -> Result<()> {
        warn(warnings);
        if let Some([removed, added]) = merge_keys {
            let [went, came] = self.printer.changed_rows(&change)?;
            self.held.push((change.added, [(removed, went), (added, came)]));
            return Ok(());
        }
        print(|out| self.printer.change(&change, std::mem::take(&mut self.is_first), out))?;
        let Some(publisher) = &mut self.publisher else { return Ok(()) };
        let mut json = Vec::new();
        Printer { format: Format::Json, ..self.printer.clone() }.change(&change, false, &mut json)?;
        json.pop();
        publisher.send(Some(&change.added.query), json)
    }

    fn flush(&mut self) -> Result<()> {
        let Some(peers) = self.peers.as_ref().filter(|_| !self.held.is_empty()) else { return Ok(()) };
        let (headings, own): (Vec<_>, Vec<_>) = self.held.drain(..).unzip();
        let all = peers.gather(Plain(own), &mut Names::default())?;
        for (place, heading) in headings.iter().enumerate() {
            let sides = [0, 1].map(|side| {
                let shares = all.iter().map(|Plain(shares)| &shares[place][side]).collect_vec();
                let order = MergeKeys::interleave(shares.iter().map(|(keys, _)| keys));
                order.map(|(process, row)| shares[process].1.get(row)).collect_vec()
            });
            if sides.iter().any(|rows| !rows.is_empty()) {
                let is_first = std::mem::take(&mut self.is_first);
                print(|out| self.printer.frame_change(heading, sides, is_first, out))?;
            }
        }
        Ok(())
    }
}
