//! The other processes of a cluster. All run the same code, and meet in rounds: in each, every process sends
//! one message to every other. So what decides whether a round takes place must be the same on all.

mod portable;

use std::panic::Location;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::portable::{Plain, Portable};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Names, Partition};

pub trait Transport: Send {
    /// Sends one message to each process, and returns the message from each, by rank. This process's own message is
    /// empty, as is that of a process that has left.
    fn round(&mut self, messages: Vec<Vec<u8>>, end: End) -> Result<Vec<Vec<u8>>>;

    /// Waits until the other processes have received all that was sent.
    fn close(&mut self);
}

/// When a round is over.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    /// The round ends once this process has all its messages. The last process to arrive then waits for nothing.
    Here,
    /// The round ends once every process has all its messages.
    Everywhere,
}

#[derive(Clone)]
pub struct Peers {
    pub partition: Partition,
    /// This process's host, as the others know it.
    pub host: String,
    link: Arc<Mutex<Link>>,
}

#[derive(Default)]
struct Link {
    /// The transport, or `None` for a process that is alone.
    transport: Option<Box<dyn Transport>>,
    /// Whether the last round brought another process's failure, which all processes then know of.
    has_heard_failure: bool,
    /// Whether the next round is to end everywhere.
    is_closing_tick: bool,
    /// Why there can be no more rounds.
    breach: Option<Diagnostic>,
}

#[derive(Serialize, Deserialize)]
enum Frame<'m, T> {
    Body {
        /// The source line that sent the frame, which shows when processes are out of step.
        line: u32,
        #[serde(borrow)]
        texts: Vec<(&'m str, bool)>,
        body: T,
    },
    /// The sender has failed to compute one answer, with this error.
    Failure(String),
    /// The sender ends with this error.
    Farewell(String),
}

impl Peers {
    pub fn new(partition: Partition, host: String, transport: Box<dyn Transport>) -> Self {
        Self {
            partition,
            host,
            link: Arc::new(Mutex::new(Link { transport: Some(transport), ..Link::default() })),
        }
    }

    pub fn alone() -> Self {
        Self {
            partition: Partition { rank: 0, count: 1, is_replicated: false },
            host: String::new(),
            link: Arc::default(),
        }
    }

    fn link(&self) -> MutexGuard<'_, Link> {
        self.link.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes the next round end only once none of its messages, or of an earlier round's, is in transit anywhere.
    pub fn close_tick(&self) {
        self.link().is_closing_tick = true;
    }

    /// Sends each process its part, and gives what each has sent here.
    #[track_caller]
    pub fn all_to_all<T: Portable>(&self, parts: Vec<T>, names: &mut Names) -> Result<Vec<T>> {
        let (line, mut own, mut messages) = (Location::caller().line(), None, Vec::new());
        for (process, part) in parts.into_iter().enumerate() {
            if process == self.partition.rank {
                own = Some(part);
                messages.push(Vec::new());
            } else {
                messages.push(pack(part, line, names)?);
            }
        }
        self.round(messages, own, line, names)
    }

    /// Sends `own` to every process, and returns the value of each, by rank.
    #[track_caller]
    pub fn all_gather<T: Portable + Clone>(&self, own: T, names: &mut Names) -> Result<Vec<T>> {
        let line = Location::caller().line();
        let message = if self.partition.count > 1 { pack(own.clone(), line, names)? } else { Vec::new() };
        self.round(self.to_all(&message), Some(own), line, names)
    }

    /// Collects the value of each process on the first process, by rank. The other processes get an empty list.
    #[track_caller]
    pub fn gather<T: Portable>(&self, own: T, names: &mut Names) -> Result<Vec<T>> {
        let mut parts: Vec<Vec<T>> = (0..self.partition.count).map(|_| Vec::new()).collect();
        parts[0].push(own);
        Ok(self.all_to_all(parts, names)?.into_iter().flatten().collect())
    }

    /// An all-gather for values that hold no names.
    #[track_caller]
    pub fn all_gather_plain<T: Serialize + DeserializeOwned + Clone>(&self, own: T) -> Result<Vec<T>> {
        Ok(self
            .all_gather(Plain(own), &mut Names::default())?
            .into_iter()
            .map(|Plain(answer)| answer)
            .collect())
    }

    #[track_caller]
    pub fn any(&self, holds_here: bool) -> Result<bool> {
        Ok(self.all_gather_plain(holds_here)?.contains(&true))
    }

    /// Fails on all processes unless they all pass the same value.
    #[track_caller]
    pub fn require_equal<T: Serialize + DeserializeOwned + Clone + PartialEq>(
        &self,
        what: &str,
        own: T,
    ) -> Result<()> {
        let all = self.all_gather_plain(own)?;
        let Some(other) = all.iter().position(|theirs| *theirs != all[0]) else { return Ok(()) };
        let cause = Diagnostic::new(format!("processes 0 and {other} have different {what}"));
        Err(cause.hint("start all from one build, with the same queries, ontologies and flags"))
    }

    /// Turns a failure here into a failure of all processes, which hear of it in their next round.
    pub fn share_failure<T>(&self, outcome: Result<T>) -> Result<T> {
        if let Err(cause) = &outcome
            && !std::mem::take(&mut self.link().has_heard_failure)
        {
            self.tell(&Frame::Failure(cause.to_string()))?;
        }
        outcome
    }

    /// Whether the last round has brought an error.
    pub fn has_failed(&self) -> bool {
        self.is_broken() || self.link().has_heard_failure
    }

    /// Whether a process has gone, so that nothing can be answered any more.
    pub fn is_broken(&self) -> bool {
        self.link().breach.is_some()
    }

    /// Leaves the cluster. If `outcome` is an error, the other processes end too.
    pub fn leave<T>(&self, outcome: Result<T>) -> Result<T> {
        if let Err(cause) = &outcome {
            // A failure to send is ignored, since the original error says more.
            let _ = self.tell(&Frame::Farewell(cause.to_string()));
        }
        self.link().transport.iter_mut().for_each(|transport| transport.close());
        outcome
    }

    fn to_all(&self, message: &[u8]) -> Vec<Vec<u8>> {
        let copy = |process| if process == self.partition.rank { Vec::new() } else { message.to_vec() };
        (0..self.partition.count).map(copy).collect()
    }

    fn tell(&self, frame: &Frame<()>) -> Result<()> {
        self.link().send(self.to_all(&encode(frame)?)).map(drop)
    }

    fn round<T: Portable>(
        &self,
        messages: Vec<Vec<u8>>,
        mut own: Option<T>,
        line: u32,
        names: &mut Names,
    ) -> Result<Vec<T>> {
        let (mut link, mut bodies, mut failure) = (self.link(), Vec::new(), None);
        for (process, message) in link.send(messages)?.iter().enumerate() {
            if process == self.partition.rank {
                bodies.extend(own.take());
                continue;
            }
            let breach = match postcard::from_bytes::<Frame<T>>(message) {
                Ok(Frame::Body { line: theirs, texts, mut body }) if theirs == line => {
                    portable::attach(&mut body, &texts, names);
                    bodies.push(body);
                    continue;
                }
                Ok(Frame::Failure(cause)) => {
                    failure.get_or_insert(Diagnostic::new(format!("on process {process}: {cause}")));
                    continue;
                }
                Ok(Frame::Farewell(cause)) => format!("process {process} has stopped: {cause}"),
                _ if message.is_empty() => format!("process {process} has left the cluster"),
                _ => format!("process {process} is out of step with this one, which is a fault of Wayside"),
            };
            return Err(link.breach.insert(Diagnostic::new(breach)).clone());
        }
        link.has_heard_failure = failure.is_some();
        failure.map_or(Ok(bodies), Err)
    }
}

impl Link {
    fn send(&mut self, messages: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        self.breach.clone().map_or(Ok(()), Err)?;
        let Some(transport) = &mut self.transport else { return Ok(messages) };
        let end = if std::mem::take(&mut self.is_closing_tick) { End::Everywhere } else { End::Here };
        transport.round(messages, end).inspect_err(|cause| self.breach = Some(cause.clone()))
    }
}

fn pack(mut body: impl Portable, line: u32, names: &Names) -> Result<Vec<u8>> {
    let texts = portable::detach(&mut body, names);
    encode(&Frame::Body { line, texts, body })
}

fn encode<T: Serialize>(frame: &Frame<T>) -> Result<Vec<u8>> {
    postcard::to_stdvec(frame).map_err(|error| Diagnostic::new(format!("a message cannot be sent: {error}")))
}
