//! One process's knowledge base together with its standing queries, alone or in a cluster.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::cluster::{self, Dataflow, Formatted, InputState, Peers};
use crate::diagnostic::{Diagnostic, Result};
use crate::kb::KnowledgeBase;
use crate::kb::recorded::Recorded;
use crate::model::{Batch, Time};
use crate::standing::{Change, QuerySpec, Watcher};

pub struct Process {
    pub kb: KnowledgeBase,
    pub watcher: Watcher,
}

/// A process that several threads use in turn.
#[derive(Clone)]
pub struct SharedProcess(Arc<Mutex<Process>>);

/// What a tick has to say of one standing query.
pub struct Update {
    pub change: Change,
    /// Where the processes of a cluster have formatted the rows. `change` then has only those of the first.
    pub formatted: Option<Formatted>,
    /// The warnings that came before the change.
    pub warnings: Vec<Diagnostic>,
}

pub type Report<'r> = &'r mut dyn FnMut(Update) -> Result<()>;

impl Process {
    pub fn new(kb: KnowledgeBase) -> Self {
        Self { kb, watcher: Watcher::default() }
    }

    pub fn watch(&mut self, spec: QuerySpec) -> Result<usize> {
        self.watcher.watch(&mut self.kb, spec)
    }

    pub fn unwatch(&mut self, goes: impl Fn(usize, &str) -> bool) -> usize {
        self.watcher.unwatch(&mut self.kb, goes)
    }

    /// On a cluster all processes call it together, also those that have no facts.
    pub fn receive(&mut self, batches: Vec<Batch>, peers: Option<&Peers>) -> Result<()> {
        let Some(peers) = peers else { return self.kb.receive(batches) };
        let shuffled = cluster::shuffle(&mut self.kb.knowledge, batches, InputState::GoesOn, peers)?;
        self.kb.receive_resolved(shuffled.facts);
        Ok(())
    }

    /// Answers the standing queries whose tick is next, and gives what is to be recorded of that.
    pub fn tick(&mut self, report: Report) -> Result<Vec<Recorded>> {
        let Self { kb, watcher } = self;
        let Some(time) = watcher.next_tick() else { return Ok(Vec::new()) };
        watcher.prepare_tick(kb, time)?;
        watcher
            .tick(kb, time, &mut |change, warnings, _| report(Update { change, formatted: None, warnings }))
    }

    /// As `tick`, but a cluster may go on with more ticks up to `last`. Gives their number.
    pub fn tick_on(
        &mut self,
        cluster: Option<&mut Dataflow>,
        last: Time,
        report: Report,
        recorded: &mut Vec<Recorded>,
    ) -> Result<usize> {
        let Some(dataflow) = cluster else {
            return self.tick(report).map(|more| recorded.extend(more)).map(|()| 1);
        };
        let mut report = |change, formatted, warnings| report(Update { change, formatted, warnings });
        dataflow.tick((&mut self.kb, &mut self.watcher), last, &mut report, recorded)
    }

    /// Takes the answers of the slow queries that have one, and starts their next ticks, up to `last`.
    pub fn tick_slow(&mut self, last: Time, report: Report) -> Result<Vec<Recorded>> {
        self.watcher.tick_slow(&mut self.kb, last, &mut |change, warnings, _| {
            report(Update { change, formatted: None, warnings })
        })
    }

    /// Returns once all processes of a cluster know the same of the data.
    pub fn catch_up(&mut self, cluster: Option<&mut Dataflow>) -> Result<()> {
        cluster.map_or(Ok(()), |dataflow| dataflow.catch_up(&mut self.kb, &mut self.watcher))
    }
}

impl SharedProcess {
    pub fn new(process: Process) -> Self {
        Self(Arc::new(Mutex::new(process)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Process> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
