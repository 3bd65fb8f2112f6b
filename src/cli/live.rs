//! Sets up live operation for `ingest`, `watch` and the REPL, and runs `replay`.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use clap::Args;
use miette::Severity;

use super::args::{Shared, period};
use super::console::{self, note, open, warn};
use crate::diagnostic::{Diagnostic, Result, counted};
use crate::engine::{self, Engine, Feeder, Selection, Sources};
use crate::live::{self, Endpoint, Hub, Ledger, Session, SharedEngine, Timing, Writer};
use crate::model::{Duration, Interval};
use crate::peers::Peers;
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
    /// Append those, and what cannot be read, to this file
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
        let all = peers.poll(self.live.iter().filter_map(identity).collect::<Vec<_>>())?;
        self.live.retain(|endpoint| {
            let reader =
                identity(endpoint).and_then(|own| all.iter().position(|theirs| theirs.contains(&own)));
            let other = reader.filter(|reader| *reader != peers.seat.index);
            other.inspect(|other| note(format_args!("process {other} reads {endpoint} for all"))).is_none()
        });
        for endpoint in &mut self.live {
            if let Endpoint::Mqtt(broker) = endpoint
                && broker.is_shared()
            {
                broker.member = peers.seat.index;
            }
        }
        self.peers = Some(peers.clone());
        Ok(())
    }

    /// Whether this process prints and records.
    pub fn is_first(&self) -> bool {
        self.peers.as_ref().is_none_or(|peers| peers.seat.is_first())
    }

    pub fn anywhere(&self, holds_here: bool) -> Result<bool> {
        self.peers.as_ref().map_or(Ok(holds_here), |peers| peers.any(holds_here))
    }

    /// An engine on the files and the database. If it `writes` there, that first gets the ontologies.
    pub fn open(&self, writes: bool) -> Result<Engine> {
        if let Some(peers) = self.peers.as_ref().filter(|_| writes) {
            // Before the first writes its own.
            engine::compare_ontologies(&self.stored, peers)?;
        }
        match &self.stored.database {
            Some(url) if writes && self.is_first() => {
                let (ontologies, mut warnings) =
                    (Sources { data: Vec::new(), ..self.stored.clone() }, Vec::new());
                let hidden = [indicatif::ProgressBar::hidden(), indicatif::ProgressBar::hidden()];
                let outcome = engine::ingest(url, &ontologies, &hidden, &mut warnings);
                warn(warnings);
                outcome?;
            }
            _ => {}
        }
        let Some(peers) = &self.peers else { return open(&self.stored) };
        let mut engine = Engine::join(&self.stored, peers, &console::reading_progress())?;
        console::after_loading(&mut engine);
        if self.ignores_commits {
            engine.stop_following();
        }
        Ok(engine)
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
        engine: Option<&SharedEngine>,
        writes: bool,
        options: &LiveOptions,
        hub: Hub,
    ) -> Result<Session> {
        let (mut hub, url) = (hub, self.stored.database.as_deref());
        let own = engine.and_then(|engine| engine.lock().own_commits());
        let feeder = url.filter(|_| writes).map(|url| Feeder::open(url, own)).transpose()?;
        let lasting = feeder.as_ref().map(|feeder| format!("{role} {}", feeder.database_name()));
        self.live.iter().try_for_each(|endpoint| hub.add(endpoint.clone(), lasting.as_deref()))?;
        url.filter(|_| engine.is_some() && !self.ignores_commits).into_iter().for_each(|url| hub.follow(url));
        let crs = engine
            .and_then(|engine| engine.lock().crs())
            .or(feeder.as_ref().and_then(|feeder| feeder.state.crs));
        let timing = Timing {
            lateness: options.lateness.unwrap_or(LATENESS),
            idle: options.idle,
            max_ahead: options.max_ahead,
        };
        let ledger = Ledger::new(options.set_aside.as_deref(), feeder.is_some(), tell)?;
        let writer = feeder.map(|feeder| Writer::start(feeder, hub.inlet.clone()));
        let mut session = Session::new(hub, timing, &self.stored.options, crs, ledger)?;
        (session.engine, session.writer) = (engine.cloned(), writer);
        match &self.peers {
            Some(peers) => session.among(peers),
            None => Ok(session),
        }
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
    let mut engine = open(&sources)?;
    let export = engine.export(
        &Selection { span: Interval::ALL, predicates: Vec::new(), query: None },
        &shared.settings(),
    )?;
    let (facts, messages) = live::replay(&export, &to, speed, tell)?;
    note(format_args!("Sent {} in {}.", counted(facts, "fact"), counted(messages, "message")));
    Ok(())
}
