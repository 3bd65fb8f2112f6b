//! A TCP connection as Timely uses it, which counts bytes and reports a lost process where Timely would panic.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::Thread;
use std::time::{Duration, Instant};

use socket2::{SockRef, TcpKeepalive};
use timely::communication::allocator::zero_copy::stream::Stream;

use crate::diagnostic::{Diagnostic, Result};

/// The period of keepalive probes. A machine that is cut off closes no connection, so it is given up after `SILENCE`.
const PROBE: Duration = Duration::from_secs(5);
const SILENCE: Duration = Duration::from_secs(30);
/// Timely ends a connection with a message header of so many zeros.
const CLOSING_BYTES: usize = 48;

/// The state that all connections of a process share.
pub struct Lines {
    sent: AtomicU64,
    /// Each process that is lost, with the error that says so.
    lost: Mutex<Vec<(usize, Diagnostic)>>,
    /// Whether any connection has ended, in good order or not.
    pub has_closed: Arc<AtomicBool>,
    /// The number of connections that have ended in good order, each direction counted apart.
    ended: AtomicUsize,
    /// The thread that waits for those.
    worker: Thread,
}

pub struct Line {
    socket: TcpStream,
    /// The other process's rank, and its name for messages.
    peer: (usize, String),
    all: Arc<Lines>,
    /// Whether the last bytes that were read are those that end a connection.
    is_closing: bool,
}

impl Lines {
    pub fn new() -> Self {
        let (sent, lost, has_closed, ended) = Default::default();
        Self { sent, lost, has_closed, ended, worker: std::thread::current() }
    }

    pub fn bytes_sent(&self) -> u64 {
        self.sent.load(Ordering::Relaxed)
    }

    pub fn lost(&self) -> Vec<(usize, Diagnostic)> {
        self.lost.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Waits until `count` connections have closed in both directions. Ending earlier could lose the last messages.
    pub fn await_closing(&self, count: usize, patience: Duration) {
        let started = Instant::now();
        while self.ended.load(Ordering::SeqCst) < 2 * count
            && let Some(left) = patience.checked_sub(started.elapsed())
        {
            std::thread::park_timeout(left);
        }
    }
}

impl Line {
    pub fn new(socket: TcpStream, peer: (usize, String), all: Arc<Lines>) -> Result<Self> {
        socket.set_nodelay(true)?;
        let probes = (SILENCE.as_secs() / PROBE.as_secs()) as u32;
        let options = SockRef::from(&socket);
        options.set_tcp_keepalive(
            &TcpKeepalive::new().with_time(PROBE).with_interval(PROBE).with_retries(probes),
        )?;
        #[cfg(target_os = "linux")]
        options.set_tcp_user_timeout(Some(SILENCE))?;
        Ok(Self { socket, peer, all, is_closing: false })
    }

    /// Reports the peer as lost, and parks the calling thread until the process ends.
    fn give_up(&self, cause: &dyn std::fmt::Display) -> ! {
        let lost = Diagnostic::new(format!("{} is lost: {cause}", self.peer.1))
            .hint("start all processes again; with --record, `watch` goes on after the last recorded tick");
        self.all.lost.lock().unwrap_or_else(PoisonError::into_inner).push((self.peer.0, lost));
        self.all.has_closed.store(true, Ordering::Relaxed);
        self.all.worker.unpark();
        loop {
            std::thread::park();
        }
    }

    fn note_end(&self) {
        self.all.ended.fetch_add(1, Ordering::SeqCst);
        self.all.has_closed.store(true, Ordering::Relaxed);
        self.all.worker.unpark();
    }

    fn surviving<T>(&self, mut attempt: impl FnMut(&TcpStream) -> io::Result<T>) -> T {
        loop {
            match attempt(&self.socket) {
                Ok(outcome) => return outcome,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.give_up(&error),
            }
        }
    }
}

impl Read for Line {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.surviving(|mut socket| socket.read(buffer));
        match count {
            0 if !self.is_closing => self.give_up(&"its connection has closed"),
            0 => self.note_end(),
            _ => self.is_closing = buffer[..count].iter().rev().take(CLOSING_BYTES).all(|byte| *byte == 0),
        }
        Ok(count)
    }
}

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.surviving(|mut socket| socket.write(bytes));
        self.all.sent.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush()
    }
}

impl Stream for Line {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(Self { socket: self.socket.try_clone()?, peer: self.peer.clone(), all: self.all.clone(), ..*self })
    }

    fn set_nonblocking(&self, is_nonblocking: bool) -> io::Result<()> {
        self.socket.set_nonblocking(is_nonblocking)
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.surviving(|socket| socket.shutdown(how));
        self.note_end();
        Ok(())
    }
}
