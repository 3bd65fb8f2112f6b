//! Runs each question on a knowledge base of its own, off the threads that serve.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use indicatif::ProgressBar;
use tokio::sync::Semaphore;

use super::datasets::Dataset;
use super::lock;
use crate::diagnostic::{Diagnostic, Result};
use crate::kb::{KnowledgeBase, Sources};
use crate::live::SharedProcess;
use crate::query::{Query, Settings};
use crate::source::ReadOptions;
use crate::store;

/// Questions at once, on memory and on a database. Further ones wait their turn.
const FORKS: usize = 64;
const CONNECTIONS: usize = 8;
/// Work starts on a core of its own, since more threads would only take more memory. After so long it lets other work start.
const HEAD_START: std::time::Duration = std::time::Duration::from_millis(100);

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
    /// The cores, once for questions and once for subscriptions.
    cores: [Semaphore; 2],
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
            cores: [(); 2].map(|()| Semaphore::new(rayon::current_num_threads())),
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
            let (outcome, was_stopped) = match kb.remote.as_ref().map(|remote| remote.database.canceller()) {
                Some(statements) => {
                    with_cancelling(&statements, &settings, || work(&mut kb, settings.clone()))
                }
                None => (work(&mut kb, settings), false),
            };
            // A request to cancel may still be on its way to the server.
            if kb.remote.is_some() && !kb.has_overlay && !was_stopped {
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
        let turn = self.0.turns.clone().acquire_owned().await;
        self.on_a_core(&self.0.cores[0], move |settings| (work(settings), turn).0).await
    }

    /// As `in_turn`, for a subscription's tick, which waits for no question.
    pub async fn tick<T: Send + 'static>(
        &self,
        work: impl FnOnce(Settings) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.on_a_core(&self.0.cores[1], work).await
    }

    async fn on_a_core<T: Send + 'static>(
        &self,
        cores: &Semaphore,
        work: impl FnOnce(Settings) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let core = cores.acquire().await;
        let mut working = std::pin::pin!(self.at_once(work));
        let early = tokio::time::timeout(HEAD_START, &mut working).await;
        drop(core);
        match early {
            Ok(outcome) => outcome,
            Err(_) => working.await,
        }
    }

    /// As `in_turn`, for work that must not wait at all.
    pub async fn at_once<T: Send + 'static>(
        &self,
        work: impl FnOnce(Settings) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let canceller = Canceller(Arc::default());
        let settings = Settings { cancelled: canceller.0.clone(), ..self.0.settings.clone() };
        let task = tokio::task::spawn_blocking(move || work(settings));
        let outcome =
            task.await.unwrap_or_else(|_| Err(Diagnostic::new("answering has failed, which is a bug")));
        self.0.outcomes[usize::from(outcome.is_err())].fetch_add(1, Ordering::Relaxed);
        outcome
    }
}

/// Runs `work`, and cancels its statements on the database once its client has left. Also gives whether it has.
fn with_cancelling<T>(
    statements: &store::Canceller,
    settings: &Settings,
    work: impl FnOnce() -> T,
) -> (T, bool) {
    const POLL: std::time::Duration = std::time::Duration::from_millis(100);
    let (working, ended) = mpsc::channel::<()>();
    let has_left = || settings.cancelled.load(Ordering::Relaxed);
    let outcome = std::thread::scope(|scope| {
        scope.spawn(move || {
            // One request may fall between two statements.
            while ended.recv_timeout(POLL) == Err(mpsc::RecvTimeoutError::Timeout) {
                has_left().then(|| statements.cancel());
            }
        });
        (work(), working).0
    });
    (outcome, has_left())
}
