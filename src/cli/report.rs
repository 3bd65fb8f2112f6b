//! `wayside report`: a traffic study of a recording.

use std::path::PathBuf;

use clap::Args;

use super::args::{Shared, period};
use super::cluster::{self, ClusterOptions, Recording};
use super::console::{self, note, warned};
use crate::cluster::Peers;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Duration;
use crate::study::{Request, Study, Target};

#[derive(Args)]
pub struct Report {
    /// A page for X.html, a workbook for X.xlsx, and else a folder of CSV files; repeats
    #[arg(long, value_name = "X", required = true)]
    out: Vec<PathBuf>,
    /// The length of the periods that are counted, which start at the round times of --tz
    #[arg(long, value_name = "TIME", value_parser = period, default_value = "15min")]
    period: Duration,
    /// The heading of the study
    #[arg(long, value_name = "TEXT", default_value = Request::TITLE)]
    title: String,
    /// A folder with changed patterns, which take the place of the bundled ones of their names
    #[arg(long, value_name = "FOLDER")]
    patterns: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClusterOptions,
}

impl Report {
    pub fn run(&self, shared: &Shared) -> Result<()> {
        self.cluster.run("report", |peers| self.write(shared, peers))
    }

    fn write(&self, shared: &Shared, peers: Option<&Peers>) -> Result<()> {
        let mut sources = shared.sources();
        (sources.may_swap, sources.options.skips_other_columns) = (true, self.patterns.is_none());
        if let Some(folder) = self.patterns.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Diagnostic::new("there is no such folder").within(folder.display()));
        }
        let files = [&sources.data[..], &sources.options.gates, &sources.ontologies].concat();
        let out = self.out.iter().filter(|_| peers.is_none_or(|peers| peers.partition.is_first()));
        let targets = out.map(|path| Target::new(path, &files)).collect::<Result<Vec<_>>>()?;
        let request = Request {
            settings: shared.settings(),
            period: self.period,
            patterns: self.patterns.clone(),
            title: self.title.clone(),
            progress: console::progress("Studying", "{pos} of {len} parts"),
            ..Request::new(shared.empty_query()?, &sources)
        };
        let Recording { mut kb, mut archive } = Recording::open(&sources, shared, peers)?;
        let mut answer =
            |kb: &mut _, query: &_, settings: &_| cluster::answer(&mut archive, kb, query, settings);
        let study = warned(&mut kb, |kb| Study::compile_with(kb, request, &mut answer))?;
        for (target, path) in targets.iter().zip(&self.out) {
            let gates = target.write(&study)?;
            note(format_args!("Wrote {}.", path.display()));
            gates.into_iter().for_each(|gates| note(format_args!("The arms were found from the tracks. To move or rename them, edit {0} and add --gates {0}.", gates.display())));
        }
        Ok(())
    }
}
