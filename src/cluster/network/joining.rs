//! Opens a connection between each two processes. Timely's own set-up would print among the answers, wait
//! for ever, and take anything that connects for a process.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::Hosts;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Partition;

const PATIENCE: Duration = Duration::from_secs(120);
const TELL_AFTER: Duration = Duration::from_secs(2);
/// The time limit for one attempt to connect, and for a greeting.
const TIMEOUT: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(10);
/// The start of a greeting. Its last byte is the version of the messages. The sender's rank and the number of processes
/// follow.
const MAGIC: &[u8; 8] = b"wayside2";

/// Returns a socket for each process by rank, with `None` for this one. Each process calls those of lower rank.
pub fn connect(hosts: &Hosts, partition: Partition, tell: fn(Diagnostic)) -> Result<Vec<Option<TcpStream>>> {
    let listener = TcpListener::bind(&hosts.addresses[partition.rank]).map_err(|error| {
        Diagnostic::new(format!("{} cannot listen there: {error}", hosts.name(partition.rank)))
            .hint("its line must name this machine, and a port that is free")
    })?;
    listener.set_nonblocking(true)?;
    let mut sockets: Vec<Option<TcpStream>> = (0..partition.count).map(|_| None).collect();
    let (started, mut has_told) = (Instant::now(), false);
    loop {
        let missing =
            sockets.iter().positions(Option::is_none).filter(|other| *other != partition.rank).collect_vec();
        let names = || missing.iter().map(|other| hosts.name(*other)).join(", ");
        if missing.is_empty() {
            return Ok(sockets);
        } else if started.elapsed() > PATIENCE {
            let cause = Diagnostic::new(format!("{} has not joined in {} s", names(), PATIENCE.as_secs()));
            return Err(cause.hint("start one process for each line, all with the same file"));
        } else if started.elapsed() > TELL_AFTER && !std::mem::replace(&mut has_told, true) {
            tell(Diagnostic::note(format!("waiting for {}", names())));
        }
        // A caller waits only briefly for its greeting, so this process finishes its own calls before it accepts any.
        let found = match missing.first().filter(|other| **other < partition.rank) {
            Some(other) => call(&hosts.addresses[*other]),
            None => listener.accept().ok().map(|(socket, _)| socket),
        };
        let greeted = found.and_then(|mut socket| Some((greet(&mut socket, partition).ok()?, socket)));
        match greeted.map(|(other, socket)| other.map(|other| (other, socket))).transpose()? {
            Some((other, socket)) if other.count == partition.count && missing.contains(&other.rank) => {
                sockets[other.rank] = Some(socket);
            }
            Some((other, _)) if other.count != partition.count => {
                let cause = format!(
                    "process {} counts {} processes, and this one {}",
                    other.rank, other.count, partition.count
                );
                return Err(Diagnostic::new(cause).hint("give all the same --hosts"));
            }
            Some((other, _)) => {
                return Err(Diagnostic::new(format!("two processes have the number {}", other.rank)));
            }
            None => std::thread::sleep(PAUSE),
        }
    }
}

fn call(address: &str) -> Option<TcpStream> {
    address.to_socket_addrs().ok()?.find_map(|address| TcpStream::connect_timeout(&address, TIMEOUT).ok())
}

/// Exchanges greetings, and returns the other process's partition. The outer error is for a peer that is not Wayside.
fn greet(socket: &mut TcpStream, partition: Partition) -> io::Result<Result<Partition>> {
    socket.set_nonblocking(false)?;
    socket.set_read_timeout(Some(TIMEOUT))?;
    let mut magic = [0; MAGIC.len()];
    let mut numbers = [partition.rank, partition.count].map(|number| (number as u16).to_be_bytes());
    socket.write_all(&[MAGIC, numbers.as_flattened()].concat())?;
    socket.read_exact(&mut magic)?;
    socket.read_exact(numbers.as_flattened_mut())?;
    socket.set_read_timeout(None)?;
    let [rank, count] = numbers.map(|bytes| usize::from(u16::from_be_bytes(bytes)));
    match magic {
        _ if magic == *MAGIC => Ok(Ok(Partition { rank, count })),
        [start @ .., _] if MAGIC.starts_with(&start) => {
            Ok(Err(Diagnostic::new(format!("process {rank} and this one have different builds of Wayside"))))
        }
        _ => Err(io::ErrorKind::InvalidData.into()),
    }
}
