//! `--hosts` and `--process`: `watch` as one of several processes.

use std::path::PathBuf;

use clap::Args;

use super::console::note;
use super::live::tell;
use crate::cluster::{self, Hosts};
use crate::diagnostic::Result;
use crate::model::Partition;
use crate::peers::Peers;

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterOptions {
    /// A cluster's processes, one host:port a line
    #[arg(long, value_name = "FILE")]
    hosts: Option<PathBuf>,
    /// Which of them this is, from 0; process 0 prints the answers
    #[arg(long, value_name = "N", requires = "hosts")]
    process: Option<usize>,
}

impl ClusterOptions {
    /// Whether a cluster is asked for. Its file is checked.
    pub fn is_given(&self) -> Result<bool> {
        Ok(self.hosts.as_deref().map(Hosts::read).transpose()?.is_some())
    }

    /// Runs `work`, with the other processes if there is a cluster.
    pub fn run(&self, work: impl FnOnce(Option<&Peers>) -> Result<()>) -> Result<()> {
        let Some(hosts) = &self.hosts else { return work(None) };
        let Some(process) = self.process else {
            super::wrong_usage(
                clap::error::ErrorKind::MissingRequiredArgument,
                "--hosts needs --process N, the line of this process from 0",
            )
        };
        let (peers, traffic) = cluster::join(&Hosts::read(hosts)?, process, tell)?;
        // Machines that hash a name differently would disagree on whose it is.
        let build = (env!("CARGO_PKG_VERSION").to_owned(), Partition::hash_probe());
        peers.leave(peers.require_equal("builds of Wayside", build).and_then(|()| work(Some(&peers))))?;
        note(format_args!("Process {process} has sent {} bytes to the others.", traffic.bytes_sent()));
        Ok(())
    }
}
