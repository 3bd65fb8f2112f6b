//! `wayside watch`: standing queries over a recording, live sources or a database that others write to.

use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use clap::Args;
use clap::error::ErrorKind;
use itertools::Itertools;
use jiff::Timestamp;

use super::args::{Shared, TickRange, period};
use super::cluster::ClusterOptions;
use super::console::{OUTLIVES_READER, warn};
use super::live::{Feeds, LiveOptions, endpoint, hub, tell};
use super::sinks::Sinks;
use super::{note_if_no_data, wrong_usage};
use crate::cluster::{Dataflow, Peers, require_equal_query};
use crate::diagnostic::{Diagnostic, Result};
use crate::kb::{StreamWriter, WriteBatch};
use crate::live::{Endpoint, Hub, Process, Publisher, Session, SharedProcess};
use crate::model::{Duration, Time};
use crate::output::{Format, Printer};
use crate::query::{Arrangement, Query, Settings, Ticks};
use crate::standing::QuerySpec;
use crate::syntax::parse_duration;

/// Of a recording's ticks, in one commit.
const TICKS_A_COMMIT: usize = 256;

#[derive(Args)]
pub struct Watch {
    /// .cq files, or names from `wayside patterns`
    #[arg(required_unless_present = "text")]
    files: Vec<PathBuf>,
    /// A query itself; repeats
    #[arg(short = 'e', value_name = "TEXT")]
    text: Vec<String>,
    /// The head to answer [default: that of the last rule]
    #[arg(long, value_name = "HEAD")]
    name: Option<String>,
    /// Answer at each multiple of this period [default for RSP-QL: the STEP of its windows]
    #[arg(long, value_name = "PERIOD", value_parser = period, conflicts_with = "at")]
    every: Option<Duration>,
    #[command(flatten)]
    range: TickRange,
    /// Let each tick know this much of what follows it
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "0s")]
    delay: Duration,
    /// Follow the database even with --data, --from or --to
    #[arg(long)]
    follow: bool,
    /// Also send each change as JSON to TOPIC/QUERY
    #[arg(long, value_name = "mqtt://HOST/TOPIC")]
    publish: Option<PathBuf>,
    /// Also write the answers to the database as interval facts, and go on where that ended
    #[arg(long)]
    record: bool,
    #[command(flatten)]
    live: LiveOptions,
}

impl Watch {
    pub fn run(&self, shared: &Shared, cluster: &ClusterOptions) -> Result<()> {
        let mut feeds = Feeds::with_cameras(shared.sources())?;
        let queries = self.queries(shared, &feeds)?;
        if self.every.is_none() && queries.iter().any(|(_, query)| query.step().is_none()) {
            wrong_usage(ErrorKind::MissingRequiredArgument, "watch needs --every <PERIOD>");
        } else if cluster.is_given()? && queries.iter().any(|(_, query)| query.is_sparql()) {
            return Err(Diagnostic::new("SPARQL does not run on a cluster")
                .hint("`explain` shows its rules, which do"));
        }
        cluster.run("watch", |peers| {
            if let Some(peers) = peers {
                self.compare(&queries, shared, peers)?;
                feeds.join(peers)?;
            }
            self.answer(queries, shared, feeds)
        })
    }

    fn compare(&self, queries: &[(String, Query)], shared: &Shared, peers: &Peers) -> Result<()> {
        queries
            .iter()
            .try_for_each(|(name, query)| require_equal_query((name, queries.len()), query, peers))?;
        let own: [(&str, &dyn Debug); _] = [
            ("--every", &self.every),
            ("--from", &self.range.from),
            ("--to", &self.range.to),
            ("--delay", &self.delay),
            ("--lateness", &self.live.lateness),
            ("--record", &self.record),
            ("--follow", &self.follow),
        ];
        let mut terms =
            own.map(|(flag, value)| (flag, format!("{value:?}"))).into_iter().chain(shared.terms());
        terms.try_for_each(|(flag, value)| peers.require_equal(flag, value))
    }

    fn answer(&self, queries: Vec<(String, Query)>, shared: &Shared, mut feeds: Feeds) -> Result<()> {
        let mut sinks = self.sinks(shared, &feeds)?;
        let (has_files, has_live) =
            (feeds.anywhere(!feeds.stored.data.is_empty())?, feeds.anywhere(!feeds.live.is_empty())?);
        let is_alone = !has_files && self.range.from.or(self.range.to).is_none();
        let follows =
            feeds.stored.database.is_some() && (is_alone || self.follow || self.live.lateness.is_some());
        let is_live = follows || has_live;
        if feeds.peers.is_none() || !has_files && !has_live {
            note_if_no_data(&shared.sources());
        }
        // Each process would read all that the others write, and has had it from them already.
        feeds.ignores_commits = feeds.peers.is_some() && has_live && !self.follow;
        let mut process = self.open(&feeds, shared, is_live)?;
        let printer = self.can_format_apart(shared, &feeds)?.then(|| shared.printer());
        let start = |peers| Dataflow::new(peers, printer, &mut process.kb, &mut process.watcher);
        let mut cluster = feeds.peers.as_ref().map(start).transpose()?;
        let outcome = if is_live {
            let session = self.session("watch", &SharedProcess::new(process), queries, &feeds, hub()?)?;
            session.run(cluster.as_mut(), &mut |update| sinks.send(update)).map(drop)
        } else {
            self.run_through(process, cluster.as_mut(), queries, &feeds, &mut sinks)
        };
        outcome.and(sinks.finish())
    }

    /// Whether the processes of a cluster print alike, and the first needs no more of a row than its text.
    fn can_format_apart(&self, shared: &Shared, feeds: &Feeds) -> Result<bool> {
        let Some(peers) = &feeds.peers else { return Ok(false) };
        let (Printer { format, zone }, Arrangement { sort, limit }) =
            (shared.printer(), shared.arrangement());
        let needs_rows = self.record || self.publish.is_some() || !sort.is_empty() || limit.is_some();
        let style = (
            format as u8,
            zone.iana_name().map(str::to_owned),
            zone.to_offset(Timestamp::UNIX_EPOCH).seconds(),
        );
        Ok(peers.all_gather_plain((needs_rows, style))?.iter().all_equal() && !needs_rows)
    }

    fn period_of(&self, query: &Query) -> Duration {
        self.every.or(query.step()).unwrap_or(Duration::SECOND)
    }

    fn writes(&self, feeds: &Feeds) -> bool {
        self.record && feeds.is_first() || !feeds.live.is_empty()
    }

    pub fn open(&self, feeds: &Feeds, shared: &Shared, is_live: bool) -> Result<Process> {
        let has_live = feeds.anywhere(!feeds.live.is_empty())?;
        if is_live && !has_live {
            feeds.await_database()?;
        }
        let mut process = feeds.open(self.record || has_live)?;
        process.watcher.settings = Settings { delay: self.delay, ..shared.settings() };
        (process.watcher.arrangement, process.watcher.is_live) = (shared.arrangement(), is_live);
        Ok(process)
    }

    /// Each with its head for a name. Where heads are the same, files go by their own.
    pub fn queries(&self, shared: &Shared, feeds: &Feeds) -> Result<Vec<(String, Query)>> {
        if feeds.stored.database.is_none() && (self.record || self.follow) {
            wrong_usage(
                ErrorKind::MissingRequiredArgument,
                "--record and --follow need --db URL, or the variable WAYSIDE_DB",
            );
        }
        if self.files.len() + self.text.len() > 1 && shared.printer().format == Format::Csv {
            wrong_usage(
                ErrorKind::InvalidValue,
                "several queries have different columns, so the formats are table, json and geojson",
            );
        }
        let empty = shared.empty_query()?;
        let from_files = self.files.iter().map(|file| {
            Ok((file.file_stem().map(|stem| stem.to_string_lossy().into_owned()), empty.with_file(file)?))
        });
        let mut all: Vec<(Option<String>, Query)> = from_files
            .chain(self.text.iter().map(|text| Ok((None, empty.with_text(text)?))))
            .collect::<Result<_>>()?;
        all.iter_mut().for_each(|(_, query)| query.goal = self.name.clone().or(query.goal.take()));
        if !all.is_empty() {
            Query::check_overrides(&all.iter().map(|(_, query)| query).collect_vec())?;
        }
        let heads = all.iter().map(|(_, query)| query.goal.clone()).counts();
        let name = |stem: Option<String>, query: &Query| {
            stem.filter(|_| heads[&query.goal] > 1).or(query.goal.clone()).unwrap_or_default()
        };
        let named = all.into_iter().map(|(stem, query)| (name(stem, &query), query)).collect_vec();
        match named.iter().map(|(name, _)| name).duplicates().next() {
            Some(name) => Err(Diagnostic::new(format!("two queries are called `{name}`"))
                .hint("give their heads different names")),
            None => Ok(named),
        }
    }

    pub fn sinks(&self, shared: &Shared, feeds: &Feeds) -> Result<Sinks> {
        let publisher = match self
            .publish
            .as_ref()
            .filter(|_| feeds.is_first())
            .map(|url| endpoint(url, "--publish"))
            .transpose()?
        {
            Some(Endpoint::Mqtt(broker)) => Some(Publisher::start(&broker, tell)?),
            Some(_) => return Err(Diagnostic::new("--publish takes only mqtt:// and mqtts://")),
            None => None,
        };
        let keeps_facts = feeds.stored.database.is_some() && self.writes(feeds);
        let is_serving = feeds.live.iter().any(|source| matches!(source, Endpoint::Posted));
        OUTLIVES_READER.store(keeps_facts || is_serving || publisher.is_some(), Ordering::Relaxed);
        Ok(Sinks::new(shared.printer(), publisher))
    }

    fn register(
        &self,
        process: &mut Process,
        queries: Vec<(String, Query)>,
        from: Option<Time>,
        to: Time,
    ) -> Result<()> {
        let mut specs = queries.into_iter().map(|(name, query)| QuerySpec {
            name,
            from,
            to,
            starts: self.range.interval(),
            records: self.record,
            ..QuerySpec::new(query.clone(), self.period_of(&query))
        });
        let outcome = specs.try_for_each(|spec| process.watch(spec).map(drop));
        warn(process.kb.take_warnings());
        outcome
    }

    pub fn session(
        &self,
        command: &str,
        process: &SharedProcess,
        queries: Vec<(String, Query)>,
        feeds: &Feeds,
        hub: Hub,
    ) -> Result<Session> {
        let role = format!("{command} {}", queries.iter().map(|(name, _)| name).join(" "));
        // A pipe has no clock to keep up with, and a cluster's processes tick together.
        process.lock().watcher.isolates_slow =
            feeds.peers.is_none() && !feeds.live.iter().any(Endpoint::can_end);
        self.register(&mut process.lock(), queries, self.range.from, self.range.to.unwrap_or(Time::MAX))?;
        feeds.session(&role, Some(process), self.writes(feeds), &self.live, hub)
    }

    fn run_through(
        &self,
        mut process: Process,
        mut cluster: Option<&mut Dataflow>,
        queries: Vec<(String, Query)>,
        feeds: &Feeds,
        sinks: &mut Sinks,
    ) -> Result<()> {
        let ticks = Ticks {
            every: queries.iter().map(|(_, query)| self.period_of(query)).min().unwrap_or(Duration::SECOND),
            from: self.range.from,
            to: self.range.to,
            progress: indicatif::ProgressBar::hidden(),
        };
        let (range, has_items) =
            (ticks.range(process.kb.extent()), queries.iter().all(|(_, query)| query.is_timed()));
        self.register(&mut process, queries, Some(range.start), range.end)?;
        process.catch_up(cluster.as_deref_mut())?;
        warn(Vec::from_iter(ticks.check(range)?.filter(|_| !has_items)));
        let mut stream_writer = feeds
            .stored
            .database
            .as_ref()
            .filter(|_| self.writes(feeds))
            .map(|url| StreamWriter::open(url, None))
            .transpose()?;
        while process.watcher.next_tick().is_some() || process.watcher.end_recording(range.end) {
            let mut write_batch = WriteBatch { crs: process.kb.crs(), ..WriteBatch::default() };
            // A cluster takes many ticks at each call.
            let outcome = sinks.send_ticks(if cluster.is_some() { 1 } else { TICKS_A_COMMIT }, |report| {
                let mut recorded = Vec::new();
                let outcome = process.tick_on(cluster.as_deref_mut(), Time::MAX, report, &mut recorded);
                write_batch.absorb(WriteBatch { recorded, ..WriteBatch::default() });
                outcome.map(drop)
            });
            warn(process.kb.take_warnings());
            stream_writer
                .iter_mut()
                .try_for_each(|stream_writer| stream_writer.write(&write_batch).map(drop))
                .and(outcome)?;
        }
        Ok(())
    }
}
