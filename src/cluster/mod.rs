//! Runs standing queries on several processes: it joins them, shuffles facts among them, keeps their plans in
//! step, and carries their rounds over Timely Dataflow.

mod dataflow;
mod exchanges;
mod hosts;
mod joining;
mod line;
mod load;
mod merge_keys;
mod plan_sync;
mod shuffle;

use std::sync::mpsc;

pub use self::exchanges::describe_exchanges;
pub use self::hosts::Hosts;
use self::line::Line;
pub use self::line::Traffic;
pub use self::load::{compare_ontologies, load};
pub use self::merge_keys::MergeKeys;
pub use self::plan_sync::synchronise;
pub use self::shuffle::{InputState, shuffle};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Partition;
use crate::peers::Peers;

/// Joins the cluster, waiting for all other processes. `tell` gets a note if that takes a while.
pub fn join(hosts: &Hosts, rank: usize, tell: fn(Diagnostic)) -> Result<(Peers, Traffic)> {
    let (partition, traffic, (news, inbox)) = (hosts.partition(rank)?, Traffic::default(), mpsc::channel());
    let sockets = joining::connect(hosts, partition, tell)?;
    let lines = sockets.into_iter().enumerate().map(|(process, socket)| {
        socket.map(|socket| Line::new(socket, hosts.name(process), traffic.clone(), news.clone())).transpose()
    });
    let lines = lines.collect::<Result<_>>()?;
    let transport = dataflow::Dataflow::start(partition, lines, traffic.clone(), (news, inbox))?;
    Ok((Peers::new(partition, hosts.host(rank).into(), Box::new(transport)), traffic))
}

impl Hosts {
    fn partition(&self, rank: usize) -> Result<Partition> {
        let count = self.addresses.len();
        if rank < count {
            return Ok(Partition { rank, count, is_replicated: false });
        }
        let cause = format!("there is no process {rank} in {}", self.origin);
        Err(Diagnostic::new(cause).hint(format!("its processes are numbered from 0 to {}", count - 1)))
    }
}
