//! Standing queries as a Timely dataflow. Several ticks are under way at once, as long as no facts come in between them.

mod formatted;
mod graph;
mod message;
mod operators;
mod replicas;
mod sync;
mod tiles;
mod tiling;

use std::cell::RefCell;
use std::rc::Rc;

use itertools::Itertools;

pub use self::formatted::Formatted;
use self::message::{Answering, Message, Tick};
use self::operators::Operators;
use super::Peers;
use super::network::Source;
use crate::diagnostic::{Diagnostic, Result};
use crate::eval::Moment;
use crate::kb::recorded::Recorded;
use crate::kb::{Findings, KnowledgeBase};
use crate::model::{Names, Time};
use crate::output::Printer;
use crate::standing::{Change, PendingSync, Watcher};

/// The most ticks that are under way at once. Each holds its intermediate rows.
const OVERLAP: usize = 4;
/// The most ticks between two looks at new facts and at signals.
const TICKS_AT_ONCE: usize = 256;

/// Takes a change, its rows as text if the processes have formatted them, and the warnings that came before it.
type Report<'r> = &'r mut dyn FnMut(Change, Option<Formatted>, Vec<Diagnostic>) -> Result<()>;

/// All processes call each method together.
pub struct Dataflow {
    pub peers: Peers,
    operators: Rc<RefCell<Operators>>,
    /// The input of the dataflow of the current plans, and the number of ticks that may be under way in it.
    input: Option<(Source<Message>, usize)>,
}

impl Dataflow {
    /// With a `printer`, each process formats its own changes. Otherwise the first one gets the rows of every answer.
    pub fn new(
        peers: &Peers,
        printer: Option<Printer>,
        kb: &mut KnowledgeBase,
        watcher: &mut Watcher,
    ) -> Result<Self> {
        let (idle_kb, idle_watcher, keys, tiles, finished) = Default::default();
        let operators = Operators {
            partition: peers.partition,
            printer,
            kb: idle_kb,
            watcher: idle_watcher,
            keys,
            tiles,
            finished,
        };
        watcher.pending_sync = Some(PendingSync::default());
        let mut dataflow = Self { peers: peers.clone(), operators: Rc::new(operators.into()), input: None };
        dataflow.catch_up(kb, watcher).map(|()| dataflow)
    }

    /// Answers the next ticks up to `last`, as far as one preparation serves them, and gives their number.
    pub fn tick(
        &mut self,
        (kb, watcher): (&mut KnowledgeBase, &mut Watcher),
        last: Time,
        report: Report,
        recorded: &mut Vec<Recorded>,
    ) -> Result<usize> {
        let Some(first) = watcher.next_tick() else { return Ok(0) };
        let prepared_until = loop {
            watcher.prepare_tick(kb, first)?;
            let until = watcher.prepared_until(kb, first);
            if let Some(until) = self.synchronise(kb, watcher, until)? {
                break until;
            }
        };
        if watcher.choose_view(kb, first, &mut |own, names| all_findings(own, &self.peers, names))? {
            self.operators.borrow_mut().tiles.clear();
        }
        self.swap(kb, watcher);
        let outcome = self.drive(last.min(prepared_until).max(first), report, recorded);
        self.swap(kb, watcher);
        outcome
    }

    /// Lends the operators the process's state, or takes it back.
    fn swap(&self, kb: &mut KnowledgeBase, watcher: &mut Watcher) {
        let own = &mut *self.operators.borrow_mut();
        std::mem::swap(kb, &mut own.kb);
        std::mem::swap(watcher, &mut own.watcher);
    }

    fn drive(&mut self, last: Time, report: Report, recorded: &mut Vec<Recorded>) -> Result<usize> {
        let Some((input, overlap)) = &mut self.input else { return Ok(0) };
        let (mut started, mut finished) = (0, 0);
        loop {
            {
                let Operators { kb, watcher, finished: ticks, printer, partition, .. } =
                    &mut *self.operators.borrow_mut();
                while let Some(mut tick) = ticks.pop_front() {
                    for Answering { failure, change, shares, .. } in
                        std::mem::take(&mut tick.queries).into_values()
                    {
                        failure.map_or(Ok(()), Err)?;
                        if let Some(change) = change.filter(|_| partition.is_first()) {
                            report(change, printer.as_ref().map(|_| Formatted(shares)), kb.take_warnings())?;
                        }
                    }
                    recorded.append(&mut tick.recorded);
                    kb.knowledge
                        .store
                        .log
                        .note_answered(Moment::new(tick.time, watcher.settings.delay).known);
                    finished += 1;
                }
                match watcher.next_tick().filter(|time| *time <= last && started < TICKS_AT_ONCE) {
                    Some(time) if started < finished + *overlap => {
                        let queries = watcher
                            .take_turns(time)
                            .into_iter()
                            .map(|query| (query, Answering::default()))
                            .collect();
                        input.send([(
                            partition.rank,
                            Message::Tick(Box::new(Tick { time, queries, ..Tick::default() })),
                        )]);
                        started += 1;
                    }
                    None if started == finished => return Ok(finished),
                    _ => {}
                }
            }
            self.peers.step()?;
        }
    }
}

/// Each process finds the clashes and departures of its own names.
fn all_findings(own: Findings, peers: &Peers, names: &mut Names) -> Result<Findings> {
    let (clashes, departures): (Vec<_>, Vec<_>) = peers.all_gather(own, names)?.into_iter().unzip();
    Ok((clashes.concat(), departures.into_iter().flatten().sorted_unstable().collect()))
}
