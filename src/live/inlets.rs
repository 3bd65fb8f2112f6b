//! Feeds the hub from datagrams, standard input, a database's commits, and signals.

use std::io::Read;
use std::net::UdpSocket;
use std::time::Duration;

use tokio::runtime::Handle;

use super::hub::{Event, Inlet};
use crate::diagnostic::{Diagnostic, Result};
use crate::source::MAX_PAYLOAD;
use crate::store::Database;

const MAX_DATAGRAM: usize = 65_536;
/// The size of the UDP receive buffer, which holds datagrams while a tick runs. Linux grants
/// `net.core.rmem_max` at most.
const SOCKET_BUFFER: usize = 16 << 20;
/// A database is looked at this often even if it announces nothing, as after a gap.
const POLL: Duration = Duration::from_secs(1);

pub fn receive_datagrams(address: &str, source: usize, inlet: Inlet, runtime: &Handle) -> Result<()> {
    let _context = runtime.enter();
    let bind = || {
        let socket = UdpSocket::bind(address)?;
        socket2::SockRef::from(&socket).set_recv_buffer_size(SOCKET_BUFFER)?;
        socket.set_nonblocking(true)?;
        tokio::net::UdpSocket::from_std(socket)
    };
    let socket =
        bind().map_err(|error| Diagnostic::new(format!("cannot listen on udp://{address}: {error}")))?;
    (inlet.tell)(Diagnostic::note(format!("listening on udp://{}", socket.local_addr()?)));
    runtime.spawn(async move {
        let mut buffer = vec![0; MAX_DATAGRAM];
        loop {
            // An error is about one datagram, or about an earlier one that came back.
            let Ok(length) = socket.recv(&mut buffer).await else { continue };
            if !inlet.deliver(source, buffer[..length].to_vec(), None).await {
                return;
            }
        }
    });
    Ok(())
}

pub fn read_input(source: usize, inlet: Inlet, runtime: Handle) {
    let read_lines = move |inlet: &Inlet| {
        let (mut input, mut buffer, mut text) = (std::io::stdin().lock(), vec![0; 1 << 16], Vec::new());
        loop {
            let count = input.read(&mut buffer)?;
            let mut new = &buffer[..count];
            // Of a line that is too long, no more is kept than shows that.
            if text.len() > MAX_PAYLOAD {
                new = &new[memchr::memchr(b'\n', new).unwrap_or(count)..];
            }
            text.extend_from_slice(new);
            let last_break = memchr::memrchr(b'\n', new).map(|at| text.len() - new.len() + at + 1);
            if let Some(end) = last_break.or((count == 0 && !text.is_empty()).then_some(text.len())) {
                let rest = text.split_off(end);
                if !runtime.block_on(inlet.deliver(source, std::mem::replace(&mut text, rest), None)) {
                    return Ok(());
                }
            }
            if count == 0 {
                return Ok::<_, Diagnostic>(());
            }
        }
    };
    std::thread::spawn(move || {
        inlet.send(
            read_lines(&inlet)
                .map_or_else(|cause| Event::Failed(cause.within("standard input")), |()| Event::Ended),
        )
    });
}

/// Tells the hub of each commit to the database. An outage is not reported here, since the code that follows the
/// database finds it out.
pub fn listen(url: String, inlet: Inlet) {
    std::thread::spawn(move || {
        let pass_on = || -> Result<()> {
            let mut database = Database::connect(&url)?;
            database.listen()?;
            while inlet.send(Event::Stored) {
                database.await_commit(POLL)?;
            }
            Ok(())
        };
        while pass_on().is_err() && inlet.send(Event::Stored) {
            std::thread::sleep(POLL / 4);
        }
    });
}

/// Stops the hub at the first signal. A second signal ends the program at once.
pub fn await_signals(inlet: Inlet, interrupts: bool) -> Result<()> {
    let stop = move || {
        if inlet.stop() {
            std::process::exit(130);
        }
    };
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        for kind in [SignalKind::terminate()].into_iter().chain(interrupts.then(SignalKind::interrupt)) {
            let (mut signals, stop) = (signal(kind)?, stop.clone());
            tokio::spawn(async move {
                while signals.recv().await.is_some() {
                    stop();
                }
            });
        }
    }
    #[cfg(not(unix))]
    tokio::spawn(async move {
        while interrupts && tokio::signal::ctrl_c().await.is_ok() {
            stop();
        }
    });
    Ok(())
}
