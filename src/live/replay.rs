//! Feeds a recording to a live source, as `.facts` lines at the pace of their times.

use std::io::Write;
use std::net::{ToSocketAddrs, UdpSocket};
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::{Endpoint, Publisher, Tell};
use crate::diagnostic::{Diagnostic, Result};
use crate::inspect::Export;
use crate::kb::write_fact;
use crate::model::{Fact, Time, Validity};

/// A message takes no more facts once it is this long, so that most fit into one Ethernet frame.
const MESSAGE_BYTES: usize = 1200;
/// A message takes no fact that is due more than this much later than its first fact.
const GATHERING: Duration = Duration::from_millis(5);
/// The least average time between two datagrams, since nothing tells a sender that the receiver is behind.
const DATAGRAM_SPACING: Duration = Duration::from_micros(100);

enum Target {
    Broker(Publisher),
    Socket(UdpSocket, std::net::SocketAddr, Instant),
    Output,
}

/// Sends the facts at `speed` times real time, which may be infinite. Returns how many facts and messages were sent.
pub fn replay(export: &Export, to: &Endpoint, speed: f64, tell: Tell) -> Result<(usize, usize)> {
    let mut target = Target::open(to, tell)?;
    let header = if export.has_geometry() { format!("crs {}\n", export.crs) } else { String::new() };
    let mut facts = export.facts().peekable();
    let rows = facts
        .peeking_take_while(|fact| !matches!(fact.validity, Validity::At(_)))
        .sorted_by_key(sent_at)
        .collect_vec();
    let (mut message, mut due, mut counts) = (Vec::new(), Duration::ZERO, (0, 0));
    let (started, mut first) = (Instant::now(), None);
    let mut send = |message: &mut Vec<u8>, due: Duration| {
        std::thread::sleep(due.saturating_sub(started.elapsed()));
        counts.1 += 1;
        // Each message repeats the header, for listeners that start later. A pipe has only one listener.
        let header = if counts.1 > 1 && matches!(target, Target::Output) { "" } else { &header };
        target.send([header.as_bytes(), &std::mem::take(message)].concat())
    };
    for fact in rows.into_iter().merge_by(facts, |a, b| sent_at(a) <= sent_at(b)) {
        let seconds =
            sent_at(&fact).map_or(0.0, |time| (time - *first.get_or_insert(time)).seconds() / speed);
        let own = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        if !message.is_empty() && (message.len() >= MESSAGE_BYTES || own > due.saturating_add(GATHERING)) {
            send(&mut message, due)?;
        }
        due = if message.is_empty() { own } else { due };
        write_fact(&fact, &|name, usage| export.label(name, usage), &mut message)?;
        counts.0 += 1;
    }
    if !message.is_empty() {
        send(&mut message, due)?;
    }
    if let Target::Broker(publisher) = target {
        publisher.finish()?;
    }
    Ok(counts)
}

/// The event time at which a fact is sent. Static facts have none, and so come first.
fn sent_at(fact: &Fact) -> Option<Time> {
    fact.validity.recorded_start().or(fact.validity.issued())
}

impl Target {
    fn open(endpoint: &Endpoint, tell: Tell) -> Result<Self> {
        Ok(match endpoint {
            Endpoint::Mqtt(broker) => Self::Broker(Publisher::start(broker, tell)?),
            Endpoint::Udp(address) => {
                let unknown = || Diagnostic::new(format!("the host of {endpoint} is unknown"));
                let place = address
                    .to_socket_addrs()
                    .ok()
                    .and_then(|mut places| places.next())
                    .ok_or_else(unknown)?;
                Self::Socket(
                    UdpSocket::bind(if place.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" })?,
                    place,
                    Instant::now(),
                )
            }
            _ => Self::Output,
        })
    }

    fn send(&mut self, message: Vec<u8>) -> Result<()> {
        match self {
            Self::Broker(publisher) => publisher.send(None, message),
            Self::Socket(socket, place, free) => {
                std::thread::sleep(free.saturating_duration_since(Instant::now()));
                *free = (*free).max(Instant::now() - 10 * DATAGRAM_SPACING) + DATAGRAM_SPACING;
                let sent = socket.send_to(&message, *place);
                sent.map(drop).map_err(|error| {
                    Diagnostic::from(error)
                        .within(format_args!("{} bytes cannot be sent to udp://{place}", message.len()))
                })
            }
            Self::Output => match std::io::stdout().write_all(&message) {
                Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => std::process::exit(0),
                outcome => Ok(outcome?),
            },
        }
    }
}
