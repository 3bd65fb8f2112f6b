//! `wayside query` and `wayside events`.

use std::path::PathBuf;

use clap::Args;
use clap::error::ErrorKind;

use super::args::{QueryText, Shared, TickRange, period};
use super::cluster::{self, ClusterOptions, Recording};
use super::console::{self, note, warned};
use super::{camera, open_with_facts, show, wrong_usage};
use crate::diagnostic::{Result, counted};
use crate::explain;
use crate::kb::{KnowledgeBase, Sources};
use crate::model::Duration;
use crate::query::{self, Query, Settings, Ticks};

/// What looking for a query's events may cost, since nobody asked for them.
const UNASKED_TIME: Duration = Duration::of_seconds(2);

#[derive(Args)]
pub struct QueryCommand {
    #[command(flatten)]
    query: QueryText,
    /// Answer at each multiple of this period, and add a column `time`
    #[arg(long, value_name = "PERIOD", value_parser = period, conflicts_with = "at")]
    every: Option<Duration>,
    #[command(flatten)]
    range: TickRange,
    /// Give one row for each run of ticks, with `start` and `end`
    #[arg(long, requires = "every")]
    events: bool,
    /// The columns that identify a run [default: all]
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',', requires = "events")]
    key: Vec<String>,
    /// Write the clip in --data again, with boxes, tracks and the answers drawn on it
    #[arg(long, value_name = "OUT.mp4")]
    annotate: Option<PathBuf>,
}

impl QueryCommand {
    pub fn run(&self, shared: &Shared) -> Result<()> {
        let (Self { every, range, annotate, .. }, query) = (self, self.query.read(shared)?);
        if every.is_none() && !query.is_timed() && range.from.or(range.to).is_some() {
            wrong_usage(
                ErrorKind::MissingRequiredArgument,
                "--from and --to need --every <PERIOD>, or a timed head",
            );
        }
        annotate.iter().try_for_each(|target| camera::check_annotation(target, shared))?;
        let (mut kb, settings) = (open_with_facts(&shared.sources())?, settings(range, shared));
        let answer = warned(&mut kb, |kb| match every.map(|every| ticks(every, range)) {
            None => query::answer(kb, &query, &settings),
            Some(ticks) if self.events => query::runs(kb, &query, &settings, &ticks, &self.key),
            Some(ticks) => query::series(kb, &query, &settings, &ticks),
        })?;
        let last_asked = every.map_or(answer.at, |every| answer.at.floor(every));
        let is_explained = answer.values().len() == 0 && range.from.is_none_or(|from| from <= last_asked);
        show(answer, shared)?;
        if is_explained {
            let lead = if every.is_some() { "No tick has a row. " } else { "" };
            note(format_args!("{lead}{}", explain::why_empty(&mut kb, &query, &settings, last_asked)));
            self.point_to_events(&mut kb, query.clone(), shared);
        }
        #[cfg(feature = "video")]
        if let Some(target) = annotate {
            camera::annotate(&mut kb, &query, *every, shared, target)?;
        }
        Ok(())
    }

    /// Says so if a query that has no rows at its instant has events at others.
    fn point_to_events(&self, kb: &mut KnowledgeBase, mut query: Query, shared: &Shared) {
        if query.is_timed() || query.aim_at_events().is_err() {
            return;
        }
        let usual = shared.settings();
        let settings =
            Settings { at: None, timeout: usual.timeout.min(UNASKED_TIME), is_timed_whole: true, ..usual };
        let command = format!(
            "wayside events {}",
            self.query.file().map_or("-e …".into(), |file| file.display().to_string())
        );
        match query::answer(kb, &query, &settings).map(|events| events.values().len()) {
            Ok(0) => {}
            Ok(count) => note(format_args!(
                "The whole recording has {}: `{command}` lists them all.",
                counted(count, "event")
            )),
            Err(_) => note(format_args!("`{command}` looks through the whole recording.")),
        }
        kb.take_warnings();
    }
}

pub fn events(text: &QueryText, range: &TickRange, shared: &Shared, cluster: &ClusterOptions) -> Result<()> {
    let (query, settings) = (text.read_events(shared)?, settings(range, shared));
    cluster.run("events", |peers| {
        let Recording { mut kb, mut archive } =
            Recording::open(&Sources { may_swap: true, ..shared.sources() }, shared, peers)?;
        let answer = warned(&mut kb, |kb| cluster::answer(&mut archive, kb, &query, &settings))?;
        let (at, is_empty) = (answer.at, answer.values().len() == 0);
        if peers.is_none_or(|peers| peers.partition.is_first()) {
            show(answer, shared)?;
        }
        // No one process of a cluster has the facts to say why.
        if is_empty && peers.is_none() {
            note(explain::why_empty(&mut kb, &query, &settings, at));
        }
        Ok(())
    })
}

fn settings(range: &TickRange, shared: &Shared) -> Settings {
    let progress = console::progress("Answering", "{percent}% of the recording");
    Settings { starts: range.interval(), progress, ..shared.settings() }
}

fn ticks(every: Duration, range: &TickRange) -> Ticks {
    Ticks {
        every,
        from: range.from,
        to: range.to,
        progress: console::progress("Answering", "{human_pos} of {human_len} ticks"),
    }
}
