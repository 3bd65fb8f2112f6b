//! `wayside watch`: standing queries over a recording, live sources or a database that others write to.

use std::fmt::Debug;
use std::path::PathBuf;

use clap::Args;
use clap::error::ErrorKind;
use itertools::Itertools;
use jiff::Timestamp;

use super::args::{Shared, TickRange, period};
use super::cluster::ClusterOptions;
use super::console::warn;
use super::live::{Feeds, LiveOptions, endpoint, hub, tell};
use super::sinks::Sinks;
use super::{note_if_no_data, wrong_usage};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::{Arrangement, Engine, Feeder, Order, Parcel, Query, Settings, Ticks};
use crate::live::{Endpoint, Hub, Publisher, Session, SharedEngine};
use crate::model::{Duration, Time};
use crate::output::{Format, Printer};
use crate::peers::Peers;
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
    /// Answer at each multiple of this period
    #[arg(long, value_name = "PERIOD", value_parser = period, conflicts_with = "at")]
    every: Duration,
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
        let mut feeds = Feeds::of(shared.sources())?;
        let queries = self.queries(shared, &feeds)?;
        cluster.run(|peers| {
            if let Some(peers) = peers {
                self.compare(&queries, shared, peers)?;
                feeds.join(peers)?;
            }
            self.answer(queries, shared, feeds)
        })
    }

    fn compare(&self, queries: &[(String, Query)], shared: &Shared, peers: &Peers) -> Result<()> {
        peers.insist(
            "queries or parameters",
            queries.iter().map(|(name, query)| format!("{name} {:?}", query.texts())).collect_vec(),
        )?;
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
        terms.try_for_each(|(flag, value)| peers.insist(flag, value))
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
        let mut engine = self.open(&feeds, shared, is_live)?;
        engine.watcher.reports_shares = self.can_format_apart(shared, &feeds)?;
        let outcome = if is_live {
            let session = self.session("watch", &SharedEngine::new(engine), queries, &feeds, hub()?)?;
            session.run(&mut |change| sinks.send(change)).map(drop)
        } else {
            self.run_through(engine, queries, &feeds, &mut sinks)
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
        Ok(peers.poll((needs_rows, style))?.iter().all_equal() && !needs_rows)
    }

    fn writes(&self, feeds: &Feeds) -> bool {
        self.record && feeds.is_first() || !feeds.live.is_empty()
    }

    pub fn open(&self, feeds: &Feeds, shared: &Shared, is_live: bool) -> Result<Engine> {
        let has_live = feeds.anywhere(!feeds.live.is_empty())?;
        if is_live && !has_live {
            feeds.await_database()?;
        }
        let mut engine = feeds.open(self.record || has_live)?;
        engine.watcher.settings = Settings { delay: self.delay, ..shared.settings() };
        (engine.watcher.arrangement, engine.watcher.is_live) = (shared.arrangement(), is_live);
        Ok(engine)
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
        Ok(Sinks::new(shared.printer(), publisher, feeds.peers.clone()))
    }

    fn order(
        &self,
        engine: &mut Engine,
        queries: Vec<(String, Query)>,
        from: Option<Time>,
        to: Time,
    ) -> Result<()> {
        let mut orders = queries.into_iter().map(|(name, query)| Order {
            name,
            query,
            every: self.every,
            from,
            to,
            records: self.record,
        });
        let outcome = orders.try_for_each(|order| engine.watch(order).map(drop));
        warn(engine.take_warnings());
        outcome
    }

    pub fn session(
        &self,
        command: &str,
        engine: &SharedEngine,
        queries: Vec<(String, Query)>,
        feeds: &Feeds,
        hub: Hub,
    ) -> Result<Session> {
        let role = format!("{command} {}", queries.iter().map(|(name, _)| name).join(" "));
        self.order(&mut engine.lock(), queries, self.range.from, self.range.to.unwrap_or(Time::MAX))?;
        feeds.session(&role, Some(engine), self.writes(feeds), &self.live, hub)
    }

    fn run_through(
        &self,
        mut engine: Engine,
        queries: Vec<(String, Query)>,
        feeds: &Feeds,
        sinks: &mut Sinks,
    ) -> Result<()> {
        let ticks = Ticks {
            every: self.every,
            from: self.range.from,
            to: self.range.to,
            progress: indicatif::ProgressBar::hidden(),
        };
        let range = ticks.range(engine.extent());
        self.order(&mut engine, queries, Some(range.start), range.end)?;
        warn(Vec::from_iter(ticks.check(range)?));
        let mut feeder = feeds
            .stored
            .database
            .as_ref()
            .filter(|_| self.writes(feeds))
            .map(|url| Feeder::open(url, None))
            .transpose()?;
        while engine.next_tick().is_some() {
            let mut parcel = Parcel { crs: engine.crs(), ..Parcel::default() };
            let outcome = sinks.send_ticks(TICKS_A_COMMIT, |report| {
                engine.tick(report).map(|recorded| parcel.absorb(Parcel { recorded, ..Parcel::default() }))
            });
            warn(engine.take_warnings());
            feeder.iter_mut().try_for_each(|feeder| feeder.write(&parcel).map(drop)).and(outcome)?;
        }
        Ok(())
    }
}
