//! The command line's grammar.

use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand};
use jiff::tz::TimeZone;

use super::ask::QueryCommand;
use super::cluster::ClusterOptions;
use super::live::LiveOptions;
use super::report::Report;
use super::serve::{self, Serve};
use super::watch::Watch;
use crate::camera::CameraOptions;
use crate::diagnostic::{Diagnostic, Result};
use crate::kb::Sources;
use crate::model::{Crs, Duration, Interval, Time};
use crate::output::{Format, Printer};
use crate::plan::FRAME_PERIOD;
use crate::query::{Arrangement, Query, Settings};
use crate::source::{ColumnChoice, Placement, ReadOptions, Reference, parse_system, parse_zone};
use crate::syntax::parse_duration;

/// Answers questions about traffic that mix an ontology, time windows and geometry.
#[derive(Parser)]
#[command(name = "wayside", version, after_help = "Start with `wayside demo`.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a few queries on a generated scene; nothing to set up
    Demo {
        /// Show it on the map, in a browser
        #[arg(long)]
        serve: bool,
        /// The address and port for that
        #[arg(long, value_name = "ADDRESS", default_value = serve::ADDRESS, requires = "serve")]
        listen: String,
    },
    /// Answer a query once, or at each tick of a recording
    Query(QueryCommand),
    /// List every event of a recording: the items of a query's last timed head
    Events {
        #[command(flatten)]
        query: QueryText,
        #[command(flatten)]
        range: TickRange,
        #[command(flatten)]
        cluster: ClusterOptions,
    },
    /// Write a traffic study: counts, turning movements, queues, conflicts, violations and signal performance
    Report(Report),
    /// Answer interactively, or entry by entry from a pipe
    Repl {
        #[command(flatten)]
        live: LiveOptions,
    },
    /// Show a query's rewriting, its hypertree and its plan
    Explain {
        #[command(flatten)]
        query: QueryText,
        #[command(flatten)]
        cluster: ClusterOptions,
    },
    /// Prove one row of an answer: its axioms, facts, windows and tests
    Why(Inquiry),
    /// Name the condition that keeps a row out of an answer
    WhyNot(Inquiry),
    /// Report what the ontologies lose under OWL 2 QL, what the data holds, and its clashes
    Check,
    /// Write ontologies and facts to PostGIS, from files or live
    Ingest {
        /// Ontologies, data files or folders, told apart by their content; or live sources
        files: Vec<PathBuf>,
        #[command(flatten)]
        live: LiveOptions,
    },
    /// Answer at each tick of a live feed or a recording, and print each change
    Watch {
        #[command(flatten)]
        watch: Watch,
        #[command(flatten)]
        cluster: ClusterOptions,
    },
    /// Serve the HTTP API and the map, with the sources and flags of `watch`
    Serve(Serve),
    /// Feed a recording to a live source
    Replay {
        /// Data files or folders, or `demo`
        files: Vec<PathBuf>,
        /// mqtt://host/topic, udp://host:port, or - for standard output
        #[arg(long, value_name = "URL")]
        to: PathBuf,
        /// How many times as fast as it was recorded, or `max`
        #[arg(long, value_name = "N", value_parser = speed, default_value = "1")]
        speed: f64,
    },
    /// Say what each file holds, and what was skipped in it
    Inspect {
        /// Data files, folders or ontologies [default: those of --data]
        files: Vec<PathBuf>,
    },
    /// Write facts as .facts, or with --format as csv, geojson, turtle or parquet
    Export {
        /// Only these classes and properties, and those below them
        #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
        only: Vec<String>,
        /// Only facts about the individuals in this query's answer
        #[arg(short = 'e', long = "select", value_name = "TEXT")]
        select: Option<String>,
        /// Only what holds at or after this instant
        #[arg(long, value_name = "TIME", value_parser = Time::parse, allow_negative_numbers = true)]
        from: Option<Time>,
        /// Only what holds at or before this instant
        #[arg(long, value_name = "TIME", value_parser = Time::parse, allow_negative_numbers = true)]
        to: Option<Time>,
    },
    /// Turn MOTChallenge detections, or a video, into MOTChallenge tracks
    Track {
        /// Rows of frame,id,left,top,width,height,confidence; or a clip
        detections: PathBuf,
    },
    /// Print the event graph of a window, as DOT or with `--format json`
    Graph {
        /// How far back from `now` it reaches
        #[arg(long, value_name = "TIME", value_parser = period, default_value = "10s")]
        window: Duration,
        /// The time between its frames
        #[arg(long, value_name = "PERIOD", value_parser = period, default_value_t = FRAME_PERIOD)]
        every: Duration,
    },
    /// List the bundled queries, or print one
    Patterns {
        /// The one to print
        name: Option<String>,
    },
}

#[derive(Args)]
pub struct QueryText {
    /// A .cq file, or a name from `wayside patterns`
    #[arg(required_unless_present = "text", conflicts_with = "text")]
    file: Option<PathBuf>,
    /// The query itself
    #[arg(short = 'e', value_name = "TEXT")]
    text: Option<String>,
    /// The head to answer [default: that of the last rule]
    #[arg(long, value_name = "HEAD")]
    name: Option<String>,
}

#[derive(Args)]
pub struct Inquiry {
    #[command(flatten)]
    pub query: QueryText,
    /// The row's values in order, with _ for any; or COLUMN=VALUE,…; or a row of --format json
    #[arg(
        long,
        value_name = "VALUE,…",
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    pub row: String,
    /// The row is one that `wayside events` lists
    #[arg(long)]
    pub events: bool,
}

#[derive(Args)]
pub struct TickRange {
    /// The first tick, or the earliest start of an item [default: the start of the recording]
    #[arg(long, value_name = "TIME", value_parser = Time::parse, allow_negative_numbers = true)]
    pub from: Option<Time>,
    /// The last tick, or the latest start of an item [default: the end of the recording]
    #[arg(long, value_name = "TIME", value_parser = Time::parse, allow_negative_numbers = true)]
    pub to: Option<Time>,
}

#[derive(Args)]
pub struct Shared {
    /// An RDF file, or `builtin`; repeats [default: builtin]
    #[arg(long, global = true, value_name = "FILE", help_heading = "Sources")]
    ontology: Vec<PathBuf>,
    /// A data file, a folder of them, a camera, `demo`, or live: mqtt://host/topic, udp://host:port, -; repeats
    #[arg(long, global = true, value_name = "FILE", help_heading = "Sources")]
    data: Vec<PathBuf>,
    /// A PostGIS database: postgres://user@host/name
    #[arg(
        long,
        global = true,
        value_name = "URL",
        env = "WAYSIDE_DB",
        hide_env_values = true,
        help_heading = "Sources"
    )]
    db: Option<String>,
    /// The coordinate system, where no file declares it; EPSG:n puts that system's x and y on the globe [default: wgs84]
    #[arg(long, global = true, value_name = "wgs84|local|EPSG:n", value_parser = parse_system, help_heading = "Sources")]
    crs: Option<(Crs, Option<Placement>)>,
    /// Put metres east and north of this point on the globe
    #[arg(long, global = true, value_name = "LON,LAT", value_parser = Placement::parse_origin, allow_hyphen_values = true, conflicts_with = "crs", help_heading = "Sources")]
    origin: Option<Placement>,
    /// What a table's columns mean, such as time=Zeit:ms,speed=v:m/s; repeats
    #[arg(long, global = true, value_name = "MEANING=TITLE[:UNIT],…", value_delimiter = ',', value_parser = ColumnChoice::parse, help_heading = "Sources")]
    columns: Vec<ColumnChoice>,
    /// The point of a road user that a table's positions give [default: as its layout has it, or else front]
    #[arg(long, global = true, value_enum, value_name = "POINT", help_heading = "Sources")]
    position: Option<Reference>,
    /// The side that traffic keeps to, where an OpenStreetMap file does not say [default: right]
    #[arg(long, global = true, value_name = "SIDE", value_parser = ["left", "right"], help_heading = "Sources")]
    driving_side: Option<String>,
    /// A GeoJSON or KML file whose lines are gates to count at, and whose polygons are zones; repeats
    #[arg(long, global = true, value_name = "FILE", help_heading = "Sources")]
    gates: Vec<PathBuf>,
    /// Stop at a damaged packet instead of skipping it
    #[arg(long, global = true, help_heading = "Sources")]
    strict: bool,
    /// `now`, in seconds or RFC 3339 [default: the end of the recording]
    #[arg(long, global = true, value_name = "TIME", value_parser = Time::parse, allow_negative_numbers = true, help_heading = "Answering")]
    at: Option<Time>,
    /// Hide whatever was recorded after `now`
    #[arg(long, global = true, help_heading = "Answering")]
    as_known: bool,
    /// Leave out the facts that are in a clash with the ontology
    #[arg(long, global = true, help_heading = "Answering")]
    repair: bool,
    /// Forget what is older than this, such as 7d; a database remembers it until `forever`
    #[arg(long, global = true, value_name = "TIME", value_parser = retention, help_heading = "Answering")]
    retain: Option<Duration>,
    /// Give a query's parameter another value; repeats
    #[arg(long, global = true, value_name = "NAME=VALUE", value_parser = assignment, help_heading = "Answering")]
    set: Vec<(String, String)>,
    /// Stop a rule that needs more rows than this
    #[arg(long, global = true, value_name = "N", default_value_t = Settings::MAX_ROWS as u32, help_heading = "Answering")]
    max_rows: u32,
    /// Stop a query that takes the process past this much memory, such as 1GB [default: 60% of the machine's or the container's]
    #[arg(long, global = true, value_name = "SIZE", value_parser = crate::query::memory::parse_size, help_heading = "Answering")]
    max_memory: Option<u64>,
    /// Stop an answer that takes longer than this
    #[arg(long, global = true, value_name = "TIME", value_parser = period, default_value_t = Settings::TIMEOUT, help_heading = "Answering")]
    timeout: Duration,
    /// How answers are printed
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true, help_heading = "Output")]
    format: Format,
    /// Sort by this column, descending after a `-`; repeats
    #[arg(
        long,
        global = true,
        value_name = "[-]COLUMN",
        allow_hyphen_values = true,
        help_heading = "Output"
    )]
    sort: Vec<String>,
    /// Print at most this many rows
    #[arg(long, global = true, value_name = "N", help_heading = "Output")]
    limit: Option<usize>,
    /// The zone of clock times in tables and of periods [default: UTC], and in data that names none; such as Europe/Rome or +01:00
    #[arg(long, global = true, value_name = "ZONE", value_parser = parse_zone, allow_hyphen_values = true, help_heading = "Output")]
    tz: Option<TimeZone>,
    #[command(flatten)]
    cameras: CameraOptions,
}

impl TickRange {
    pub fn interval(&self) -> Interval {
        Interval::new(self.from.unwrap_or(Time::MIN), self.to.unwrap_or(Time::MAX))
    }
}

impl Shared {
    pub fn sources(&self) -> Sources {
        Sources {
            may_swap: false,
            ontologies: self.ontology.clone(),
            data: self.data.clone(),
            database: self.db.clone().filter(|url| !url.is_empty()),
            retention: self.retain,
            options: ReadOptions {
                crs: self.crs.as_ref().map(|(crs, _)| *crs).or(self.origin.as_ref().map(|_| Crs::Wgs84)),
                placement: self.origin.clone().or_else(|| self.crs.clone()?.1),
                columns: self.columns.clone(),
                zone: self.tz.clone(),
                reference: self.position,
                drives_left: self.driving_side.as_deref() == Some("left"),
                gates: self.gates.clone(),
                strict: self.strict,
                cameras: self.cameras.clone(),
                ..ReadOptions::default()
            },
        }
    }

    pub fn settings(&self) -> Settings {
        let delay = if self.as_known { Duration::ZERO } else { Duration::FOREVER };
        Settings {
            at: self.at,
            delay,
            repair: self.repair,
            retain: self.retain,
            max_rows: self.max_rows as usize,
            max_memory: self.max_memory,
            timeout: self.timeout,
            ..Settings::default()
        }
    }

    /// What the processes of a cluster must have in common, besides their queries.
    pub fn terms(&self) -> [(&'static str, String); 6] {
        [
            ("--repair", self.repair.to_string()),
            ("--retain", format!("{:?}", self.retain)),
            ("--sort", self.sort.join(",")),
            ("--limit", format!("{:?}", self.limit)),
            ("--db", self.sources().database.is_some().to_string()),
            ("--crs", format!("{:?}", self.crs.as_ref().map(|(crs, _)| crs))),
        ]
    }

    pub fn arrangement(&self) -> Arrangement {
        Arrangement { sort: self.sort.clone(), limit: self.limit }
    }

    pub fn printer(&self) -> Printer {
        Printer { format: self.format, zone: self.tz.clone().unwrap_or(TimeZone::UTC) }
    }

    /// No rules yet, and the values of `--set`.
    pub fn empty_query(&self) -> Result<Query> {
        let mut query = Query::default();
        query.zone.clone_from(&self.tz);
        self.set.iter().try_for_each(|(name, value)| query.set(name, value))?;
        Ok(query)
    }
}

impl QueryText {
    /// The query, with its last timed head for the goal unless `--name` picks one.
    pub fn read_events(&self, shared: &Shared) -> Result<Query> {
        let mut query = self.read(shared)?;
        query.choose_goal(self.name.as_deref(), true).map(|()| query)
    }

    /// The file or pattern as it was given, if one was.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    pub fn read(&self, shared: &Shared) -> Result<Query> {
        let empty = shared.empty_query()?;
        let mut query = match &self.file {
            Some(file) => empty.with_file(file),
            None => empty.with_text(self.text.as_deref().unwrap_or_default()),
        }?;
        query.goal = self.name.clone().or(query.goal);
        Query::check_overrides(&[&query]).map(|()| query)
    }
}

pub fn period(text: &str) -> Result<Duration> {
    Some(parse_duration(text)?)
        .filter(|period| *period > Duration::ZERO)
        .ok_or_else(|| Diagnostic::new("it must be above zero"))
}

fn retention(text: &str) -> Result<Duration> {
    if text == "forever" { Ok(Duration::FOREVER) } else { period(text) }
}

fn speed(text: &str) -> Result<f64> {
    let factor = if matches!(text, "max" | "0") {
        Some(f64::INFINITY)
    } else {
        text.trim_end_matches('x').parse().ok()
    };
    factor
        .filter(|factor| *factor > 0.0)
        .ok_or_else(|| Diagnostic::new("it must be a number above zero, or `max`"))
}

fn assignment(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').ok_or_else(|| Diagnostic::new("write it as name=value"))?;
    Ok((name.trim().trim_start_matches('$').into(), value.into()))
}
