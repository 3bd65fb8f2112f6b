//! Sets up live operation for `ingest`, `watch` and the REPL, and runs `replay`.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use clap::Args;
use miette::Severity;

use super::args::{Shared, period};
use super::console::{self, note, open, warn};
use crate::cluster::{self, Peers};
use crate::diagnostic::{Diagnostic, Result, counted};
use crate::inspect::{self, Selection};
use crate::kb::{self, Sources, StreamWriter};
use crate::live::{
    self, Endpoint, FeedState, Hub, IngestMetrics, Process, Session, SharedProcess, Timing, Writer,
};
use crate::model::{Duration, Interval};
use crate::store::Database;
use crate::syntax::parse_duration;

const LATENESS: Duration = Duration::SECOND;
const DATABASE_POLL: std::time::Duration = std::time::Duration::from_millis(200);

#[derive(Args)]
#[command(next_help_heading = "Live")]
pub struct LiveOptions {
    /// How long a tick waits for facts that are out of order [default: 1s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub lateness: Option<Duration>,
    /// After how long a silence ticks go on by this machine's clock
    #[arg(long, value_name = "TIME", value_parser = period, default_value = "3s")]
    idle: Duration,
    /// Set aside facts that are this far ahead of the stream's time
    #[arg(long, value_name = "TIME", value_parser = period, default_value = "5min")]
    max_ahead: Duration,
    /// How far other sources may get ahead of one that is down, before ticks go on without it; 0s never waits
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "5min")]
    max_outage: Duration,
    /// Append what is far ahead or cannot be read to this file
    #[arg(long, value_name = "FILE")]
    set_aside: Option<PathBuf>,
}

/// Sources, with the live ones apart.
pub struct Feeds {
    pub stored: Sources,
    pub live: Vec<Endpoint>,
    /// The other processes, on a cluster.
    pub peers: Option<Peers>,
    /// Whether the database is read only for the past.
    pub ignores_commits: bool,
}

pub fn tell(warning: Diagnostic) {
    console::report(&warning, Severity::Warning);
}

impl Feeds {
    pub fn of(mut stored: Sources) -> Result<Self> {
        let live = stored.data.iter().filter_map(|path| Endpoint::parse(path)).collect::<Result<Vec<_>>>()?;
        stored.data.retain(|path| Endpoint::parse(path).is_none());
        if live.iter().filter(|endpoint| matches!(endpoint, Endpoint::Standard)).count() > 1 {
            return Err(Diagnostic::new("standard input can be given only once"));
        }
        Ok(Self { stored, live, peers: None, ignores_commits: false })
    }

    /// As `of`, with live cameras among the live sources. Elsewhere they are recorded first.
    pub fn with_cameras(stored: Sources) -> Result<Self> {
        #[cfg_attr(not(feature = "video"), expect(unused_mut))]
        let mut feeds = Self::of(stored)?;
        #[cfg(feature = "video")]
        {
            let (Sources { data, options, .. }, mut warnings) = (&mut feeds.stored, Vec::new());
            let cameras = crate::source::take_live_cameras(data, options, &mut warnings);
            warn(warnings);
            feeds.live.extend(cameras?.into_iter().map(|camera| Endpoint::Camera(camera.into())));
        }
        Ok(feeds)
    }

    /// Of the processes that name one MQTT topic, only the first reads it. Its session at the broker then has
    /// all that was missed, however many processes there are at the next start.
    pub fn join(&mut self, peers: &Peers) -> Result<()> {
        let identity = |endpoint: &Endpoint| match endpoint {
            Endpoint::Mqtt(broker) if !broker.is_shared() => {
                let is_own = is_loopback(&broker.host) && !is_loopback(&peers.host);
                Some((broker.to_string(), is_own.then(|| peers.host.clone())))
            }
            _ => None,
        };
        let all = peers.all_gather_plain(self.live.iter().filter_map(identity).collect::<Vec<_>>())?;
        self.live.retain(|endpoint| {
            let reader =
                identity(endpoint).and_then(|own| all.iter().position(|theirs| theirs.contains(&own)));
            let other = reader.filter(|reader| *reader != peers.partition.rank);
            other.inspect(|other| note(format_args!("process {other} reads {endpoint} for all"))).is_none()
        });
        for endpoint in &mut self.live {
            if let Endpoint::Mqtt(broker) = endpoint
                && broker.is_shared()
            {
                broker.rank = peers.partition.rank;
            }
        }
        self.peers = Some(peers.clone());
        Ok(())
    }

    /// Whether this process prints and records.
    pub fn is_first(&self) -> bool {
        self.peers.as_ref().is_none_or(|peers| peers.partition.is_first())
    }

    pub fn anywhere(&self, holds_here: bool) -> Result<bool> {
        self.peers.as_ref().map_or(Ok(holds_here), |peers| peers.any(holds_here))
    }

    /// A process on the files and the database. If it `writes` there, that first gets the ontologies.
    pub fn open(&self, writes: bool) -> Result<Process> {
        if let Some(peers) = self.peers.as_ref().filter(|_| writes) {
            // Before the first writes its own.
            cluster::compare_ontologies(&self.stored, peers)?;
        }
        match &self.stored.database {
            Some(url) if writes && self.is_first() => {
                let (ontologies, mut warnings) =
                    (Sources { data: Vec::new(), ..self.stored.clone() }, Vec::new());
                let hidden = [indicatif::ProgressBar::hidden(), indicatif::ProgressBar::hidden()];
                let outcome = kb::ingest(url, &ontologies, &hidden, &mut warnings);
                warn(warnings);
                outcome?;
            }
            _ => {}
        }
        let mut kb = match &self.peers {
            None => open(&self.stored)?,
            Some(peers) => {
                let mut kb = cluster::load(&self.stored, peers, &console::reading_progress())?;
                console::after_loading(&mut kb);
                kb
            }
        };
        if self.ignores_commits {
            kb.stop_following();
        }
        // A query's geometries are checked before a camera's first frame says what they are in.
        #[cfg(feature = "video")]
        for endpoint in &self.live {
            if let (Endpoint::Camera(camera), None) = (endpoint, kb.crs()) {
                kb.set_crs(camera.crs(self.stored.options.placement.as_ref()));
            }
        }
        Ok(Process::new(kb))
    }

    /// Whoever follows a database may be there before its first writer.
    pub fn await_database(&self) -> Result<()> {
        let Some(url) = &self.stored.database else { return Ok(()) };
        let (mut database, mut has_told) = (Database::connect(url)?, false);
        while database.reading(Database::catalog)?.is_none_or(|catalog| catalog.state.commit == 0) {
            if !std::mem::replace(&mut has_told, true) {
                tell(Diagnostic::note(format!("waiting for the first ingest into {}", database.name())));
            }
            std::thread::sleep(DATABASE_POLL);
        }
        Ok(())
    }

    /// `role` tells this subscriber from others on the same topic and database.
    pub fn session(
        &self,
        role: &str,
        process: Option<&SharedProcess>,
        writes: bool,
        options: &LiveOptions,
        hub: Hub,
    ) -> Result<Session> {
        let url = self.stored.database.as_deref();
        let own = process.and_then(|process| process.lock().kb.own_commits());
        let mut stream_writer = url.filter(|_| writes).map(|url| StreamWriter::open(url, own)).transpose()?;
        let lasting =
            stream_writer.as_ref().map(|stream_writer| format!("{role} {}", stream_writer.database_name()));
        let stored = stream_writer.as_mut().map(StreamWriter::feeds).transpose()?.into_iter().flatten();
        let stored: Vec<_> = stored.filter_map(FeedState::of_stored).collect();
        url.filter(|_| process.is_some() && !self.ignores_commits)
            .into_iter()
            .for_each(|url| hub.follow(url));
        let crs = process
            .and_then(|process| process.lock().kb.crs())
            .or(stream_writer.as_ref().and_then(|stream_writer| stream_writer.state.crs));
        let timing = Timing {
            lateness: options.lateness.unwrap_or(LATENESS),
            idle: options.idle,
            max_ahead: options.max_ahead,
            max_outage: options.max_outage,
        };
        let metrics = IngestMetrics::new(options.set_aside.as_deref(), stream_writer.is_some(), tell)?;
        let writer = stream_writer.map(|stream_writer| Writer::start(stream_writer, hub.inlet.clone()));
        let mut session = Session::new(hub, timing, &self.stored.options, crs, metrics);
        session.connect(&self.live, &self.stored.options, lasting.as_deref(), &stored)?;
        (session.process, session.writer) = (process.cloned(), writer);
        Ok(session)
    }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// One that Ctrl-C and SIGTERM stop.
pub fn hub() -> Result<Hub> {
    let hub = Hub::new(tell)?;
    hub.stop_on_signals(true).map(|()| hub)
}

pub fn endpoint(text: &Path, flag: &str) -> Result<Endpoint> {
    let unknown =
        || Diagnostic::new("this is no live source").hint("write mqtt://host/topic, udp://host:port or -");
    Endpoint::parse(text).unwrap_or_else(|| Err(unknown())).map_err(|cause| cause.within(flag))
}

pub fn replay(files: Vec<PathBuf>, to: &Path, speed: f64, shared: &Shared) -> Result<()> {
    let (to, mut sources) = (endpoint(to, "--to")?, shared.sources());
    // WAYSIDE_DB is often set for the receiving side, and must not be replayed along with files.
    sources.database.take_if(|_| !files.is_empty());
    sources.data.extend(files);
    if sources.data.is_empty() && sources.database.is_none() {
        super::wrong_usage(
            clap::error::ErrorKind::MissingRequiredArgument,
            "replay needs a file, or --db URL",
        );
    }
    let mut kb = open(&sources)?;
    let export = inspect::export(
        &mut kb,
        &Selection { span: Interval::ALL, predicates: Vec::new(), query: None },
        &shared.settings(),
    )?;
    let (facts, messages) = live::replay(&export, &to, speed, tell)?;
    note(format_args!("Sent {} in {}.", counted(facts, "fact"), counted(messages, "message")));
    Ok(())
}
