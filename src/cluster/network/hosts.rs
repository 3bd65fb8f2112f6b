//! The file that says where a cluster's processes listen.

use std::path::Path;

use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::model::Partition;
use crate::source::read_text;

/// The limit on a cluster's size, since each process holds a connection and two threads for every other.
const MAX_PROCESSES: usize = 256;

pub struct Hosts {
    origin: String,
    /// The `host:port` of each process, by rank.
    pub(super) addresses: Vec<String>,
}

impl Hosts {
    pub fn read(path: &Path) -> Result<Self> {
        let (origin, text) = (path.display().to_string(), read_text(path)?.replace("\r\n", "\n"));
        let mut addresses: Vec<String> = Vec::new();
        for (line, number) in text.split(['\n', '\r']).zip(1..) {
            let written = line.split('#').next().unwrap_or_default().trim();
            if written.is_empty() {
                continue;
            }
            let address = address(written).map_err(|cause| cause.on_line(&origin, number))?;
            let fault = match addresses.iter().position(|known| *known == address) {
                Some(process) => {
                    Diagnostic::new(format!("process {process} has the address {address} already"))
                        .hint("processes on one machine need a port each")
                }
                None if addresses.len() == MAX_PROCESSES => {
                    Diagnostic::new(format!("a cluster has at most {MAX_PROCESSES} processes"))
                }
                None => {
                    addresses.push(address);
                    continue;
                }
            };
            return Err(fault.on_line(&origin, number));
        }
        if addresses.is_empty() {
            return Err(Diagnostic::new("it names no process")
                .hint("write one host:port a line")
                .within(origin));
        }
        Ok(Self { origin, addresses })
    }

    pub(super) fn partition(&self, rank: usize) -> Result<Partition> {
        let count = self.addresses.len();
        if rank < count {
            return Ok(Partition { rank, count });
        }
        let cause = format!("there is no process {rank} in {}", self.origin);
        Err(Diagnostic::new(cause).hint(format!("its processes are numbered from 0 to {}", count - 1)))
    }

    pub(super) fn host(&self, process: usize) -> &str {
        self.addresses[process].rsplit_once(':').unwrap_or_default().0
    }

    /// Names a process for messages, by its rank and address.
    pub(super) fn name(&self, process: usize) -> String {
        format!("process {process} at {}", self.addresses[process])
    }
}

fn address(written: &str) -> Result<String> {
    let parsed = written.rsplit_once(':').and_then(|(host, port)| {
        Some(format!(
            "{}:{}",
            url::Host::parse(host.trim()).ok()?,
            port.trim().parse::<std::num::NonZeroU16>().ok()?
        ))
    });
    parsed.ok_or_else(|| {
        Diagnostic::new(format!("`{}` is no address", excerpt(written)))
            .hint("write one host:port a line, such as 10.0.0.1:2101 or [fd00::1]:2101")
    })
}
