//! `--hosts` and `--process`: a command as one of several processes.

use std::path::PathBuf;

use clap::Args;

use super::args::Shared;
use super::console::{self, note};
use super::live::tell;
use crate::cluster::{self, Archive, Hosts, Peers};
use crate::diagnostic::{Diagnostic, Result};
use crate::kb::{KnowledgeBase, Sources};
use crate::live::Endpoint;
use crate::model::Partition;
use crate::query::{self, Answer, Query, Settings};

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterOptions {
    /// A cluster's processes, one host:port a line
    #[arg(long, value_name = "FILE")]
    hosts: Option<PathBuf>,
    /// Which of them this is, from 0; process 0 prints the answers, or writes the study
    #[arg(long, value_name = "N", requires = "hosts")]
    process: Option<usize>,
}

impl ClusterOptions {
    /// Whether a cluster is asked for. Its file is checked.
    pub fn is_given(&self) -> Result<bool> {
        Ok(self.hosts.as_deref().map(Hosts::read).transpose()?.is_some())
    }

    /// Runs `work`, with the other processes if there is a cluster.
    pub fn run(&self, command: &str, work: impl FnOnce(Option<&Peers>) -> Result<()>) -> Result<()> {
        let Some(hosts) = &self.hosts else { return work(None) };
        let Some(process) = self.process else {
            super::wrong_usage(
                clap::error::ErrorKind::MissingRequiredArgument,
                "--hosts needs --process N, the line of this process from 0",
            )
        };
        let sent = cluster::run(&Hosts::read(hosts)?, process, tell, |peers| {
            // Machines that hash a name differently would disagree on whose it is.
            peers.require_equal("builds of Wayside", (env!("CARGO_PKG_VERSION"), Partition::hash_probe()))?;
            peers.require_equal("commands", command)?;
            work(Some(peers))
        })?;
        note(format_args!("Process {process} has sent {sent} bytes to the others."));
        Ok(())
    }
}

/// The recording that `events` or `report` goes through, alone or with other processes.
pub struct Recording {
    pub kb: KnowledgeBase,
    pub archive: Option<Archive>,
}

impl Recording {
    pub fn open(sources: &Sources, shared: &Shared, peers: Option<&Peers>) -> Result<Self> {
        let Some(peers) = peers else {
            return Ok(Self { kb: super::open_with_facts(sources)?, archive: None });
        };
        shared.terms().into_iter().try_for_each(|(flag, value)| peers.require_equal(flag, value))?;
        if sources.data.iter().any(|path| Endpoint::parse(path).is_some()) {
            let cause = Diagnostic::new("a cluster cannot divide standard input or a live source by time");
            return Err(cause.hint("save it as files or `ingest` it first, or follow it with `watch`"));
        }
        super::note_if_no_data(sources);
        let (archive, mut kb) =
            Archive::open(sources, &shared.settings(), peers, &console::reading_progress())?;
        console::after_loading(&mut kb);
        Ok(Self { kb, archive: Some(archive) })
    }
}

/// Answers a query on one machine, or with the other processes of an `archive`.
pub fn answer(
    archive: &mut Option<Archive>,
    kb: &mut KnowledgeBase,
    query: &Query,
    settings: &Settings,
) -> Result<Answer> {
    match archive {
        Some(archive) => archive.answer(kb, query, settings),
        None => query::answer(kb, query, settings),
    }
}
