//! Rounds as the epochs of one Timely dataflow: messages go through its exchange, and a tick starts once the
//! frontier has passed all rounds before it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use serde_bytes::ByteBuf;
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{AllocatorBuilder, Hooks};
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::{Input, Operator, Probe};
use timely::dataflow::{InputHandle, ProbeHandle};
use timely::worker::{Config as WorkerConfig, ProgressMode, Worker};

use super::line::{Line, Traffic};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Partition;
use crate::peers::{End, Transport};

/// How long a process that ends waits for the others to end too.
const FAREWELL: Duration = Duration::from_secs(15);
/// How long a process stays after another is lost, so that the rest hear of that loss before they see this one end.
const LINGER: Duration = Duration::from_millis(300);

/// One message for each process, by rank.
type Messages = Vec<Vec<u8>>;
/// The round, the receiver, the sender, and the message.
type Letter = (u64, u64, usize, ByteBuf);

pub enum News {
    Round(Messages),
    Lost(Diagnostic),
    Closed,
}

pub struct Dataflow {
    /// The channel to the Timely worker, or `None` once the dataflow is closed or broken.
    outbox: Option<mpsc::Sender<(Messages, End)>>,
    inbox: mpsc::Receiver<News>,
    traffic: Traffic,
}

impl Dataflow {
    pub fn start(
        partition: Partition,
        lines: Vec<Option<Line>>,
        traffic: Traffic,
        (news, inbox): (mpsc::Sender<News>, mpsc::Receiver<News>),
    ) -> Result<Self> {
        let hooks = Hooks::default();
        let local = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
        let (builders, network) = initialize_networking_from_sockets(local, lines, partition.rank, 1, hooks)?;
        let builders = builders.into_iter().map(AllocatorBuilder::Tcp).collect();
        let (outbox, rounds) = mpsc::channel();
        let (rounds, results) = (Mutex::new(rounds), news.clone());
        let work = move |worker: &mut Worker| {
            rounds.lock().iter().for_each(|rounds| carry(worker, rounds, &results));
        };
        // Timely's queues have spin locks. If cores are short, a spinning worker can lose its core while it holds one.
        let config = WorkerConfig::default().idle_spin(Duration::ZERO).progress_mode(ProgressMode::Eager);
        let threads =
            timely::execute::execute_from(builders, Box::new(()), config, work).map_err(Diagnostic::new)?;
        std::thread::spawn(move || {
            threads.join();
            drop(network);
            let _ = news.send(News::Closed);
        });
        Ok(Self { outbox: Some(outbox), inbox, traffic })
    }
}

fn carry(worker: &mut Worker, rounds: &mpsc::Receiver<(Messages, End)>, news: &mpsc::Sender<News>) {
    let (index, count) = (worker.index(), worker.peers());
    // A process that is ahead may have sent its next round already.
    let arrived = Rc::new(RefCell::new(BTreeMap::<u64, Messages>::new()));
    let (mut input, frontier) = (InputHandle::new(), ProbeHandle::new());
    worker.dataflow::<u64, _, _>(|scope| {
        let (arrived, by_receiver) = (arrived.clone(), Exchange::new(|letter: &Letter| letter.1));
        let letters = scope.input_from(&mut input).container::<Vec<Letter>>();
        let received = letters.unary::<timely::container::CapacityContainerBuilder<Vec<()>>, _, _, _>(
            by_receiver,
            "Receive",
            |_, _| {
                move |input, _| {
                    input.for_each(|_, letters| {
                        for (round, _, sender, message) in letters.drain(..) {
                            arrived.borrow_mut().entry(round).or_insert_with(|| vec![Vec::new(); count])
                                [sender] = message.into_vec();
                        }
                    });
                }
            },
        );
        received.probe_with(&frontier);
    });
    for (round, (messages, end)) in (0..).zip(rounds) {
        for (receiver, message) in (0..).zip(messages).filter(|(_, message)| !message.is_empty()) {
            input.send((round, receiver, index, ByteBuf::from(message)));
        }
        input.advance_to(round + 1);
        // This step sends the letters, even if those of the other processes have arrived already.
        worker.step();
        let has_all = |own: &Messages| own.iter().filter(|message| message.is_empty()).count() == 1;
        let ends_early = || end == End::Here && arrived.borrow().get(&round).is_some_and(has_all);
        worker.step_or_park_while(None, || frontier.less_equal(&round) && !ends_early());
        let messages = arrived.borrow_mut().remove(&round).unwrap_or_else(|| vec![Vec::new(); count]);
        let _ = news.send(News::Round(messages));
    }
}

impl Transport for Dataflow {
    fn round(&mut self, messages: Messages, end: End) -> Result<Messages> {
        let sent = self.outbox.as_ref().and_then(|outbox| outbox.send((messages, end)).ok());
        let cause = match sent.and_then(|()| self.inbox.recv().ok()) {
            Some(News::Round(messages)) => return Ok(messages),
            Some(News::Lost(cause)) => cause,
            Some(News::Closed) | None => Diagnostic::new("the cluster's network has stopped"),
        };
        // Closing the outbox would tell the others that this process has left, and hide which one is lost.
        std::mem::forget(self.outbox.take());
        std::thread::sleep(LINGER);
        Err(cause)
    }

    fn close(&mut self) {
        self.traffic.is_closing.store(self.outbox.is_some(), Ordering::SeqCst);
        if self.outbox.take().is_some() {
            let _ = self.inbox.recv_timeout(FAREWELL);
        }
    }
}
