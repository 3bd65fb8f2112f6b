//! Gathers what all live sources bring into one queue of bounded size.

use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::task::JoinHandle;

use super::link::Link;
use super::{Endpoint, Tell, inlets, mqtt};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Time};
use crate::source::Payload;

/// The most bytes that may wait in the queue. While it is full, sources are not read.
const BUDGET: usize = 8 << 20;
/// The bytes that a message takes from the budget besides its payload.
const OVERHEAD: usize = 128;
const FAREWELL: Duration = Duration::from_secs(2);

/// A callback that acknowledges a message, to be called once the message's facts are safe.
pub type Receipt = Box<dyn FnOnce() + Send>;

pub enum Event {
    Message {
        source: usize,
        payload: Payload,
        receipt: Option<Receipt>,
        _share: OwnedSemaphorePermit,
    },
    /// What a camera has seen up to an instant, and how many frames it has dropped since the last such event.
    #[cfg_attr(not(feature = "video"), expect(dead_code))]
    Seen {
        source: usize,
        batch: Box<Batch>,
        until: Time,
        dropped: usize,
        _share: OwnedSemaphorePermit,
    },
    Ended,
    Failed(Diagnostic),
    /// The database may have a new commit.
    Stored,
    Stop,
}

pub struct Hub {
    pub(super) runtime: Runtime,
    pub(super) events: mpsc::Receiver<Event>,
    pub(super) sources: Vec<Endpoint>,
    /// For each source that has a connection, with its index.
    pub(super) links: Vec<(usize, Link)>,
    pub inlet: Inlet,
    closing: watch::Sender<bool>,
    /// The tasks that have acknowledgements to send.
    subscribers: Vec<JoinHandle<()>>,
}

/// A handle through which sources send events to a hub.
#[derive(Clone)]
pub struct Inlet {
    events: mpsc::Sender<Event>,
    budget: Arc<Semaphore>,
    stopped: Arc<OnceLock<Instant>>,
    pub tell: Tell,
}

impl Hub {
    pub fn new(tell: Tell) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (sender, events) = mpsc::channel();
        let inlet =
            Inlet { events: sender, budget: Arc::new(Semaphore::new(BUDGET)), stopped: Arc::default(), tell };
        Ok(Self {
            runtime,
            events,
            sources: Vec::new(),
            links: Vec::new(),
            inlet,
            closing: watch::Sender::new(false),
            subscribers: Vec::new(),
        })
    }

    /// Starts reading from a source. Given a `session`, a broker keeps messages while this process is away. It last had
    /// none waiting at `drained`.
    pub fn add(&mut self, endpoint: Endpoint, session: Option<&str>, drained: Time) -> Result<()> {
        let (source, inlet, link) = (self.sources.len(), self.inlet.clone(), Link::default());
        match &endpoint {
            Endpoint::Mqtt(broker) => {
                link.lock().drained.1 = drained;
                self.links.push((source, link.clone()));
                let subscription = mqtt::Subscription::new(broker, session, link)?;
                self.subscribers.push(self.runtime.spawn(subscription.run(
                    source,
                    inlet,
                    self.closing.subscribe(),
                )));
            }
            #[cfg(feature = "video")]
            Endpoint::Camera(camera) => {
                self.links.push((source, link.clone()));
                super::camera::follow(camera, source, inlet, link, self.runtime.handle().clone())?;
            }
            Endpoint::Udp(address) => {
                inlets::receive_datagrams(address, source, inlet, self.runtime.handle())?
            }
            Endpoint::Posted => {}
            Endpoint::Standard => inlets::read_input(source, inlet, self.runtime.handle().clone()),
        }
        self.sources.push(endpoint);
        Ok(())
    }

    pub fn follow(&self, url: &str) {
        inlets::listen(url.into(), self.inlet.clone());
    }

    /// Stops the hub on SIGTERM, and also on Ctrl-C if `interrupts` is set.
    pub fn stop_on_signals(&self, interrupts: bool) -> Result<()> {
        let _context = self.runtime.enter();
        inlets::await_signals(self.inlet.clone(), interrupts)
    }

    /// Shuts the hub down, after giving the last acknowledgements time to go out.
    pub(super) fn close(self) {
        self.inlet.stop();
        self.closing.send_replace(true);
        for subscriber in self.subscribers {
            let _ = self.runtime.block_on(async { tokio::time::timeout(FAREWELL, subscriber).await });
        }
        self.runtime.shutdown_background();
    }
}

impl Inlet {
    /// Queues a message, waiting for room if need be. Returns false once the hub takes no more messages.
    pub async fn deliver(&self, source: usize, bytes: Vec<u8>, receipt: Option<Receipt>) -> bool {
        self.deliver_queued(source, bytes, receipt, Time::MAX).await
    }

    /// As `deliver`, for a message that may have waited elsewhere since `drained`.
    pub(super) async fn deliver_queued(
        &self,
        source: usize,
        bytes: Vec<u8>,
        receipt: Option<Receipt>,
        drained: Time,
    ) -> bool {
        let arrival = Time::now();
        let Some(_share) = self.await_room(bytes.len()).await else { return false };
        let payload = Payload { bytes, arrival, drained: drained.min(arrival) };
        self.send(Event::Message { source, payload, receipt, _share })
    }

    pub(super) async fn await_room(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        self.budget.clone().acquire_many_owned((bytes + OVERHEAD).min(BUDGET) as u32).await.ok()
    }

    pub fn send(&self, event: Event) -> bool {
        self.events.send(event).is_ok()
    }

    /// Stops taking messages; those in the queue are still processed. Returns whether the hub was stopping already.
    pub fn stop(&self) -> bool {
        self.stop_taking();
        let was_stopping = self.stopped.set(Instant::now()).is_err();
        self.send(Event::Stop);
        was_stopping
    }

    pub fn is_stopping(&self) -> bool {
        self.stopped.get().is_some()
    }

    /// Whether the hub has been stopping for so long that overdue ticks are left to the next run.
    pub(super) fn has_outstayed(&self) -> bool {
        self.stopped.get().is_some_and(|since| since.elapsed() > FAREWELL)
    }

    pub(super) fn stop_taking(&self) {
        self.budget.close();
    }
}
