//! Where the changes of standing queries go. On a cluster each process may format its own rows, and the first
//! only interleaves them.

use itertools::Itertools;

use super::console::print;
use crate::diagnostic::Result;
use crate::engine::{Answer, Change, Leads};
use crate::live::Publisher;
use crate::model::{Names, Texts};
use crate::output::{Format, Printer};
use crate::peers::{Peers, Plain};

pub struct Sinks {
    printer: Printer,
    is_first: bool,
    publisher: Option<Publisher>,
    peers: Option<Peers>,
    /// This process's shares, until `flush`: each with its heading, and its removed and added rows.
    held: Vec<(Answer, [(Leads, Texts); 2])>,
}

impl Sinks {
    pub fn new(printer: Printer, publisher: Option<Publisher>, peers: Option<Peers>) -> Self {
        Self { printer, is_first: true, publisher, peers, held: Vec::new() }
    }

    pub fn finish(self) -> Result<()> {
        self.publisher.map_or(Ok(()), Publisher::finish)
    }

    pub fn send(&mut self, change: Change) -> Result<()> {
        self.take(change).and_then(|()| self.flush())
    }

    /// A process's share waits for `flush`, so that several take one round.
    pub fn take(&mut self, mut change: Change) -> Result<()> {
        if let Some([removed, added]) = change.leads.take() {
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

    pub fn flush(&mut self) -> Result<()> {
        let Some(peers) = self.peers.as_ref().filter(|_| !self.held.is_empty()) else { return Ok(()) };
        let (headings, own): (Vec<_>, Vec<_>) = self.held.drain(..).unzip();
        let all = peers.gather(Plain(own), &mut Names::default())?;
        for (place, heading) in headings.iter().enumerate() {
            let sides = [0, 1].map(|side| {
                let shares = all.iter().map(|Plain(shares)| &shares[place][side]).collect_vec();
                let order = Leads::interleave(shares.iter().map(|(leads, _)| leads));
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
