//! A TCP connection as Timely uses it, which counts bytes and reports a lost process where Timely would panic.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use timely::communication::allocator::zero_copy::stream::Stream;

use super::dataflow::News;
use crate::diagnostic::{Diagnostic, Result};

/// The period of keepalive probes. A machine that is cut off closes no connection, so it is given up after `SILENCE`.
const PROBE: Duration = Duration::from_secs(5);
const SILENCE: Duration = Duration::from_secs(30);

/// The state that all connections of a process share.
#[derive(Clone, Default)]
pub struct Traffic {
    sent: Arc<AtomicU64>,
    /// Whether this process is closing. Until then, a connection that another process closes counts as a loss.
    pub(super) is_closing: Arc<AtomicBool>,
}

pub struct Line {
    socket: TcpStream,
    peer: String,
    traffic: Traffic,
    news: mpsc::Sender<News>,
}

impl Traffic {
    pub fn bytes_sent(&self) -> u64 {
        self.sent.load(Ordering::Relaxed)
    }
}

impl Line {
    pub fn new(socket: TcpStream, peer: String, traffic: Traffic, news: mpsc::Sender<News>) -> Result<Self> {
        socket.set_nodelay(true)?;
        let probes = (SILENCE.as_secs() / PROBE.as_secs()) as u32;
        let options = SockRef::from(&socket);
        options.set_tcp_keepalive(
            &TcpKeepalive::new().with_time(PROBE).with_interval(PROBE).with_retries(probes),
        )?;
        #[cfg(target_os = "linux")]
        options.set_tcp_user_timeout(Some(SILENCE))?;
        Ok(Self { socket, peer, traffic, news })
    }

    /// Reports the peer as lost, and parks the calling thread until the process ends.
    fn give_up(&self, cause: &dyn std::fmt::Display) -> ! {
        let lost = Diagnostic::new(format!("{} is lost: {cause}", self.peer))
            .hint("start all processes again; with --record they go on after the last recorded tick");
        let _ = self.news.send(News::Lost(lost));
        loop {
            std::thread::park();
        }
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
        match self.surviving(|mut socket| socket.read(buffer)) {
            0 if !self.traffic.is_closing.load(Ordering::SeqCst) => {
                self.give_up(&"its connection has closed")
            }
            count => Ok(count),
        }
    }
}

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.surviving(|mut socket| socket.write(bytes));
        self.traffic.sent.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush()
    }
}

impl Stream for Line {
    fn try_clone(&self) -> io::Result<Self> {
        let (peer, traffic, news) = (self.peer.clone(), self.traffic.clone(), self.news.clone());
        Ok(Self { socket: self.socket.try_clone()?, peer, traffic, news })
    }

    fn set_nonblocking(&self, is_nonblocking: bool) -> io::Result<()> {
        self.socket.set_nonblocking(is_nonblocking)
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.surviving(|socket| socket.shutdown(how));
        Ok(())
    }
}
