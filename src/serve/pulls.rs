//! Runs each question on a knowledge base of its own, off the threads that serve.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use indicatif::ProgressBar;
use tokio::sync::Semaphore;

use super::datasets::Dataset;
use super::lock;
use crate::diagnostic::{Diagnostic, Result};
use crate::kb::{KnowledgeBase, Sources};
use crate::live::SharedProcess;
use crate::query::{Query, Settings};
use crate::source::ReadOptions;

/// Questions at once, on memory and on a database. Further ones wait their turn.
const FORKS: usize = 64;
const CONNECTIONS: usize = 8;

#[derive(Clone)]
pub struct Pulls(Arc<Shared>);

struct Shared {
    process: SharedProcess,
    sources: Sources,
    /// With the values of `--set`.
    empty: Query,
    settings: Settings,
    /// Knowledge bases on the database, whose windows are warm.
    idle: Mutex<Vec<KnowledgeBase>>,
    turns: Arc<Semaphore>,
    /// Those answered, and those that failed.
    outcomes: [AtomicUsize; 2],
}

/// The data that a question is about. By default that is the server's own.
#[derive(Clone, Default)]
pub struct Scope {
    pub dataset: Option<Arc<Dataset>>,
    /// GeoJSON of gates and zones, which only this question sees.
    pub gates: Option<String>,
}

/// A client that goes away drops its request, and with it this.
struct Canceller(Arc<AtomicBool>);

impl Drop for Canceller {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Pulls {
    pub fn new(process: SharedProcess, sources: Sources, empty: Query, settings: Settings) -> Self {
        let turns = Arc::new(Semaphore::new(if sources.database.is_some() { CONNECTIONS } else { FORKS }));
        Self(Arc::new(Shared {
            process,
            sources,
            empty,
            settings,
            idle: Mutex::default(),
            turns,
            outcomes: Default::default(),
        }))
    }

    pub fn empty_query(&self, scope: &Scope) -> Query {
        let mut query = self.0.empty.clone();
        query.zone.clone_from(&self.sources(scope).options.zone);
        query
    }

    pub fn sources<'s>(&'s self, scope: &'s Scope) -> &'s Sources {
        scope.dataset.as_ref().map_or(&self.0.sources, |dataset| &dataset.sources)
    }

    pub fn outcomes(&self) -> [usize; 2] {
        self.0.outcomes.each_ref().map(|count| count.load(Ordering::Relaxed))
    }

    pub fn process(&self) -> &SharedProcess {
        &self.0.process
    }

    /// Runs `work` on a knowledge base that nothing else uses meanwhile.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut KnowledgeBase, Settings) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run_in(Scope::default(), work).await
    }

    /// As `run`, on the data of a scope.
    pub async fn run_in<T: Send + 'static>(
        &self,
        Scope { dataset, gates }: Scope,
        work: impl FnOnce(&mut KnowledgeBase, Settings) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.0.clone();
        self.in_turn(move |mut settings| {
            // A dataset is a recording of its own, to which the server's `--at` and `--retain` do not apply.
            if dataset.is_some() {
                (settings.at, settings.retain) = (None, None);
            }
            let mut kb = match dataset {
                Some(dataset) => lock(&dataset.kb).fork(),
                None if shared.sources.database.is_none() => shared.process.lock().kb.fork(),
                None => {
                    let warm = gates.is_none().then(|| lock(&shared.idle).pop()).flatten();
                    warm.map_or_else(|| KnowledgeBase::open(&shared.sources, &ProgressBar::hidden()), Ok)?
                }
            };
            kb.take_warnings();
            if let Some(text) = gates {
                let mut options = ReadOptions::default();
                options.gates.push(options.memory.add("gates", text.into()));
                kb.read_over(&[], &options)?;
            }
            let outcome = work(&mut kb, settings);
            if kb.remote.is_some() && !kb.has_overlay {
                lock(&shared.idle).push(kb);
            }
            outcome
        })
        .await
    }

    /// Runs `work` on a thread of its own once it has a turn. Dropping the future cancels it.
    pub async fn in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce(Settings) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let canceller = Canceller(Arc::default());
        let settings = Settings { cancelled: canceller.0.clone(), ..self.0.settings.clone() };
        let turn = self.0.turns.clone().acquire_owned().await;
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work(settings)
        });
        let outcome =
            task.await.unwrap_or_else(|_| Err(Diagnostic::new("answering has failed, which is a bug")));
        self.0.outcomes[usize::from(outcome.is_err())].fetch_add(1, Ordering::Relaxed);
        outcome
    }
}
