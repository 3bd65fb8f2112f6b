//! Runs each question on an engine of its own, off the threads that serve.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::Semaphore;

use crate::diagnostic::{Diagnostic, Result};
use crate::engine::{Engine, Query, Settings, Sources};
use crate::live::SharedEngine;

/// Questions at once, on memory and on a database. Further ones wait their turn.
const FORKS: usize = 64;
const CONNECTIONS: usize = 8;

#[derive(Clone)]
pub struct Pulls(Arc<Shared>);

struct Shared {
    engine: SharedEngine,
    sources: Sources,
    /// With the values of `--set`.
    empty: Query,
    settings: Settings,
    /// Engines on the database, whose windows are warm.
    idle: Mutex<Vec<Engine>>,
    turns: Arc<Semaphore>,
    /// Those answered, and those that failed.
    outcomes: [AtomicUsize; 2],
}

/// A client that goes away drops its request, and with it this.
struct Canceller(Arc<AtomicBool>);

impl Drop for Canceller {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Pulls {
    pub fn new(engine: SharedEngine, sources: Sources, empty: Query, settings: Settings) -> Self {
        let turns = Arc::new(Semaphore::new(if sources.database.is_some() { CONNECTIONS } else { FORKS }));
        Self(Arc::new(Shared {
            engine,
            sources,
            empty,
            settings,
            idle: Mutex::default(),
            turns,
            outcomes: Default::default(),
        }))
    }

    pub fn empty_query(&self) -> &Query {
        &self.0.empty
    }

    pub fn outcomes(&self) -> [usize; 2] {
        self.0.outcomes.each_ref().map(|count| count.load(Ordering::Relaxed))
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Engine, Settings) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (shared, canceller) = (self.0.clone(), Canceller(Arc::default()));
        let settings = Settings { cancelled: canceller.0.clone(), ..shared.settings.clone() };
        let turn = shared.turns.clone().acquire_owned().await;
        let task = tokio::task::spawn_blocking(move || {
            let (_turn, idle) = (turn, || shared.idle.lock().unwrap_or_else(PoisonError::into_inner));
            if shared.sources.database.is_none() {
                let mut fork = shared.engine.lock().fork();
                return work(&mut fork, settings);
            }
            let warm = idle().pop();
            let mut engine = warm.map_or_else(|| Engine::open(&shared.sources), Ok)?;
            engine.take_warnings();
            let outcome = work(&mut engine, settings);
            idle().push(engine);
            outcome
        });
        let outcome =
            task.await.unwrap_or_else(|_| Err(Diagnostic::new("answering has failed, which is a bug")));
        self.0.outcomes[usize::from(outcome.is_err())].fetch_add(1, Ordering::Relaxed);
        outcome
    }
}
