//! Joins the processes of a cluster, and carries their rounds over Timely Dataflow.

mod dataflow;
mod hosts;
mod joining;
mod line;

use std::sync::mpsc;

pub use self::hosts::Hosts;
use self::line::Line;
pub use self::line::Traffic;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Seat;
use crate::peers::Peers;

/// Waits for all the others. `tell` gets a note if that takes a while.
pub fn join(hosts: &Hosts, index: usize, tell: fn(Diagnostic)) -> Result<(Peers, Traffic)> {
    let (seat, traffic, (news, inbox)) = (hosts.seat(index)?, Traffic::default(), mpsc::channel());
    let sockets = joining::connect(hosts, seat, tell)?;
    let lines = sockets.into_iter().enumerate().map(|(process, socket)| {
        socket.map(|socket| Line::new(socket, hosts.name(process), traffic.clone(), news.clone())).transpose()
    });
    let lines = lines.collect::<Result<_>>()?;
    let transport = dataflow::Dataflow::start(seat, lines, traffic.clone(), (news, inbox))?;
    Ok((Peers::new(seat, hosts.host(index).into(), Box::new(transport)), traffic))
}

impl Hosts {
    fn seat(&self, index: usize) -> Result<Seat> {
        let count = self.addresses.len();
        if index < count {
            return Ok(Seat { index, count });
        }
        let cause = format!("there is no process {index} in {}", self.origin);
        Err(Diagnostic::new(cause).hint(format!("its processes are numbered from 0 to {}", count - 1)))
    }
}
