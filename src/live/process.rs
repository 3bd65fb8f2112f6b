//! One process's knowledge base together with its standing queries, alone or in a cluster.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::cluster::{self, InputState, MergeKeys};
use crate::diagnostic::{Diagnostic, Result};
use crate::kb::KnowledgeBase;
use crate::kb::recorded::Recorded;
use crate::model::{Batch, Time};
use crate::peers::Peers;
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
    /// Where the change is one process's share: the keys of its removed rows, and of its added ones.
    pub merge_keys: Option<[MergeKeys; 2]>,
    /// The warnings that came before the change.
    pub warnings: Vec<Diagnostic>,
}

pub type Report<'r> = &'r mut dyn FnMut(Update) -> Result<()>;

impl Process {
    /// With `peers`, all processes call it together.
    pub fn new(kb: KnowledgeBase, peers: Option<Peers>) -> Result<Self> {
        let mut process = Self { kb, watcher: Watcher::default() };
        process.watcher.peers = peers;
        process.catch_up_with_peers().map(|()| process)
    }

    pub fn watch(&mut self, spec: QuerySpec) -> Result<usize> {
        self.watcher.watch(&mut self.kb, spec)
    }

    pub fn unwatch(&mut self, goes: impl Fn(usize, &str) -> bool) -> usize {
        self.watcher.unwatch(&mut self.kb, goes)
    }

    /// On a cluster all processes call it together, also those that have no facts.
    pub fn receive(&mut self, batches: Vec<Batch>) -> Result<()> {
        let Some(peers) = &self.watcher.peers else { return self.kb.receive(batches) };
        let shuffled = cluster::shuffle(&mut self.kb.knowledge, batches, InputState::GoesOn, peers)?;
        self.kb.receive_resolved(shuffled.facts);
        Ok(())
    }

    /// Answers the standing queries whose tick is next, and gives what is to be recorded of that.
    pub fn tick(&mut self, report: Report) -> Result<Vec<Recorded>> {
        let Self { kb, watcher } = self;
        let Some(time) = watcher.next_tick() else { return Ok(Vec::new()) };
        watcher.peers.iter().for_each(Peers::close_tick);
        watcher.prepare_tick(kb, time)?;
        while cluster::synchronise(kb, watcher)? {
            watcher.prepare_tick(kb, time)?;
        }
        let is_share = watcher.reports_shares;
        watcher.tick(kb, time, &mut |change, warnings, names| {
            let merge_keys =
                is_share.then(|| [&change.removed, &change.added].map(|side| MergeKeys::of(side, names)));
            report(Update { change, merge_keys, warnings })
        })
    }

    /// Takes the answers of the slow queries that have one, and starts their next ticks, up to `last`.
    pub fn tick_slow(&mut self, last: Time, report: Report) -> Result<Vec<Recorded>> {
        self.watcher.tick_slow(&mut self.kb, last, &mut |change, warnings, _| {
            report(Update { change, merge_keys: None, warnings })
        })
    }

    /// Returns once all processes know the same of the data.
    pub fn catch_up_with_peers(&mut self) -> Result<()> {
        loop {
            self.watcher.plan(&mut self.kb.knowledge);
            if !cluster::synchronise(&mut self.kb, &mut self.watcher)? {
                return Ok(());
            }
        }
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
