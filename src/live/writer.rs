//! Commits live facts on a thread of its own, and acknowledges their messages only after the commit.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::backoff::Backoff;
use super::hub::{Event, Inlet, Receipt};
use crate::diagnostic::{Diagnostic, Result};
use crate::kb::{StreamWriter, WriteBatch};
use crate::store::Ingested;

/// The most facts that may wait for a commit. Beyond that `send` blocks, and with it the sources.
const MAX_WAITING: usize = 500_000;
/// How many facts each write batch, recorded answer or set-aside input counts as in the queue's size.
const OVERHEAD: usize = 8;
/// A commit costs much the same however little it holds, so the next one waits this many times as long as it took.
const REST: u32 = 4;
const LONGEST_REST: Duration = Duration::from_secs(1);
/// How long the writer keeps trying to reach the database once the process is stopping.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Writer {
    shared: Arc<(Mutex<Queue>, Condvar)>,
    thread: JoinHandle<Result<Ingested>>,
}

#[derive(Default)]
struct Queue {
    write_batch: WriteBatch,
    receipts: Vec<Receipt>,
    size: usize,
    is_closed: bool,
}

fn lock(queue: &Mutex<Queue>) -> MutexGuard<'_, Queue> {
    queue.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Writer {
    pub fn start(stream_writer: StreamWriter, inlet: Inlet) -> Self {
        let shared = Arc::new((Mutex::new(Queue::default()), Condvar::new()));
        let own = shared.clone();
        let thread = std::thread::spawn(move || {
            let outcome = write_all(stream_writer, &own, &inlet);
            lock(&own.0).is_closed = true;
            own.1.notify_all();
            outcome.inspect_err(|cause| _ = inlet.send(Event::Failed(cause.clone())))
        });
        Self { shared, thread }
    }

    pub(super) fn send(&self, write_batch: WriteBatch, mut receipts: Vec<Receipt>) {
        let (queue, changed) = &*self.shared;
        let waited = changed.wait_while(lock(queue), |queue| queue.size >= MAX_WAITING && !queue.is_closed);
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner);
        let things = 1 + write_batch.aside.len() + write_batch.recorded.len();
        queue.size += write_batch.batches.iter().map(|batch| batch.len()).sum::<usize>()
            + OVERHEAD * things
            + receipts.len();
        queue.write_batch.absorb(write_batch);
        queue.receipts.append(&mut receipts);
        changed.notify_all();
    }

    /// Waits for the last commit.
    pub(super) fn finish(self) -> Result<Ingested> {
        lock(&self.shared.0).is_closed = true;
        self.shared.1.notify_all();
        self.thread.join().unwrap_or_else(|_| Err(Diagnostic::new("writing has stopped")))
    }
}

fn write_all(
    mut stream_writer: StreamWriter,
    (queue, changed): &(Mutex<Queue>, Condvar),
    inlet: &Inlet,
) -> Result<Ingested> {
    let (mut total, mut backoff, mut rest) = (Ingested::default(), Backoff::new(inlet.tell), Duration::ZERO);
    loop {
        let is_resting = |queue: &mut Queue| queue.size < MAX_WAITING / 2 && !queue.is_closed;
        let (rested, _) =
            changed.wait_timeout_while(lock(queue), rest, is_resting).unwrap_or_else(PoisonError::into_inner);
        let mut waiting = changed
            .wait_while(rested, |queue| queue.size == 0 && !queue.is_closed)
            .unwrap_or_else(PoisonError::into_inner);
        if std::mem::take(&mut waiting.size) == 0 {
            return stream_writer.expire().map(|()| total);
        }
        let (write_batch, receipts) =
            (std::mem::take(&mut waiting.write_batch), std::mem::take(&mut waiting.receipts));
        drop(waiting);
        changed.notify_all();
        let mut stopping_since = None;
        let (counts, took) = loop {
            let started = Instant::now();
            match stream_writer.write(&write_batch) {
                Ok(counts) => break (counts, started.elapsed()),
                Err(cause)
                    if inlet.is_stopping() && stopping_since.get_or_insert(started).elapsed() > PATIENCE =>
                {
                    return Err(cause.within("the last facts are not written"));
                }
                Err(cause) if cause.is_transient() => std::thread::sleep(backoff.failed(cause)),
                Err(cause) => return Err(cause),
            }
        };
        backoff.succeeded("PostgreSQL");
        // A broker sends only so many messages before it has their acknowledgements, so resting gathers no more.
        rest =
            if (1..100).contains(&receipts.len()) { Duration::ZERO } else { (took * REST).min(LONGEST_REST) };
        receipts.into_iter().for_each(|receipt| receipt());
        total.new_facts += counts.new_facts;
        total.known_facts += counts.known_facts;
    }
}
