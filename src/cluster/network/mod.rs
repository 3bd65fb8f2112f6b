//! One process's Timely worker, from joining the cluster to leaving it.

mod collective;
mod hosts;
mod joining;
mod line;
mod portable;
mod stage;

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{Allocator, Hooks};
use timely::dataflow::Scope;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::Operator;
use timely::worker::{Config, ProgressMode, Worker};

pub use self::hosts::Hosts;
use self::line::{Line, Lines};
pub use self::portable::{Packed, Plain, Portable};
pub use self::stage::{Envelope, Source, stage};
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::model::{HashMap, Partition};

/// How long a process that has failed waits for the others to hear of it.
const PATIENCE: Duration = Duration::from_secs(15);
/// How long a process stays after another is lost, so that the rest hear which one that was.
const LINGER: Duration = Duration::from_millis(300);

/// This process, and its way to the others.
#[derive(Clone)]
pub struct Peers {
    pub partition: Partition,
    /// This process's host, as the others know it.
    pub host: String,
    worker: Rc<RefCell<Worker>>,
    /// The dataflow of the collective operations on each type.
    channels: Rc<RefCell<HashMap<TypeId, Box<dyn Any>>>>,
    /// By process: that it has ended, with its error if it has one.
    farewells: Rc<RefCell<BTreeMap<usize, Option<String>>>>,
    lines: Arc<Lines>,
}

/// Joins the cluster as the process `rank`, does `work`, and leaves. If the work fails on one process, it does on all.
/// `tell` gets a note if joining takes a while. Gives the number of bytes that were sent.
pub fn run(
    hosts: &Hosts,
    rank: usize,
    tell: fn(Diagnostic),
    work: impl FnOnce(&Peers) -> Result<()>,
) -> Result<u64> {
    let (partition, lines, hooks) = (hosts.partition(rank)?, Arc::new(Lines::new()), Hooks::default());
    let sockets = joining::connect(hosts, partition, tell)?.into_iter().enumerate();
    let sockets = sockets.map(|(process, socket)| {
        socket.map(|socket| Line::new(socket, (process, hosts.name(process)), lines.clone())).transpose()
    });
    let local = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
    let (mut builders, threads) =
        initialize_networking_from_sockets(local, sockets.collect::<Result<_>>()?, rank, 1, hooks)?;
    // The thread of a connection that has broken stays parked, and so cannot be joined.
    std::mem::forget(threads);
    // Timely's queues have spin locks. If cores are short, a spinning worker can lose its core while it holds one.
    let config = Config::default().idle_spin(Duration::ZERO).progress_mode(ProgressMode::Eager);
    // Without a clock, a worker never parks.
    let worker = Worker::new(config, Allocator::Tcp(builders.remove(0).build()), Some(Instant::now()));
    let (worker, (channels, farewells)) = (Rc::new(worker.into()), Default::default());
    let peers =
        Peers { partition, host: hosts.host(rank).into(), worker, channels, farewells, lines: lines.clone() };
    let farewells = peers.farewells.clone();
    let goodbye = peers.dataflow(|scope| {
        let (source, stream) = Source::<Option<String>>::new(scope);
        // One operator, so that one step takes in all that has arrived.
        let by_receiver = Exchange::new(|envelope: &Envelope<_>| envelope.to as u64);
        stream.sink(by_receiver, "Farewell", move |(input, _)| {
            input.for_each(|_, all| {
                farewells.borrow_mut().extend(all.drain(..).map(|own| (own.from, own.message)))
            });
        });
        source
    });
    let outcome = peers.leave(work(&peers), goodbye);
    let is_orderly = peers.farewells.borrow().len() == partition.count;
    drop(peers);
    lines.await_closing(partition.count - 1, if is_orderly { PATIENCE } else { LINGER });
    outcome.map(|()| lines.bytes_sent())
}

impl Peers {
    /// Adds a dataflow. All processes must add the same ones in the same order.
    pub(super) fn dataflow<T>(&self, build: impl FnOnce(Scope<u64>) -> T) -> T {
        self.worker.borrow_mut().dataflow(build)
    }

    /// Runs the operators that have work, or else waits for a message. It fails once another process has.
    pub(super) fn step(&self) -> Result<()> {
        self.check()?;
        self.worker.borrow_mut().step_or_park(None);
        Ok(())
    }

    /// A flag that is set once a connection has closed, for work that does not step the worker.
    pub fn has_lost_one(&self) -> Arc<AtomicBool> {
        self.lines.has_closed.clone()
    }

    fn check(&self) -> Result<()> {
        let lost = self.lines.lost();
        if !lost.is_empty() {
            // A process that has lost another says which, and then ends abruptly itself.
            self.worker.borrow_mut().step();
        }
        let farewells = self.farewells.borrow();
        let failure = farewells.values().flatten().next().map(Diagnostic::new);
        let loss =
            || lost.into_iter().find(|(process, _)| !farewells.contains_key(process)).map(|(_, cause)| cause);
        failure.or_else(loss).map_or(Ok(()), Err)
    }

    /// Tells the others how the work has ended here, and waits to hear the same of them.
    fn leave(&self, outcome: Result<()>, mut goodbye: Source<Option<String>>) -> Result<()> {
        if outcome.is_err() {
            // The operators of the ticks that are under way have given back their state. The first dataflow is that of the farewells.
            let worker = &mut *self.worker.borrow_mut();
            worker
                .installed_dataflows()
                .into_iter()
                .filter(|id| *id > 0)
                .for_each(|id| worker.drop_dataflow(id));
            worker.step();
        }
        let (Partition { rank, count }, foreign) = (self.partition, self.check().err());
        let outcome = outcome.map_err(|own| {
            foreign.clone().filter(|_| own.kind() == DiagnosticKind::Cancelled).unwrap_or(own)
        });
        let text = outcome.as_ref().err().map(|cause| match foreign {
            Some(foreign) => foreign.to_string(),
            None => format!("process {rank} has stopped: {cause}"),
        });
        goodbye.send((0..count).map(|to| (to, text.clone())));
        let started = Instant::now();
        loop {
            self.worker.borrow_mut().step_or_park(Some(LINGER));
            let (lost, has_left) =
                (self.lines.lost(), |process| self.farewells.borrow().contains_key(&process));
            let is_gone = |process| has_left(process) || lost.iter().any(|(other, _)| *other == process);
            if (0..count).all(is_gone) || text.is_some() && started.elapsed() > PATIENCE {
                return outcome.and_then(|()| self.check());
            }
        }
    }
}
