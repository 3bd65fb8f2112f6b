//! The library's front: load, ask, replay.

mod answer;
mod ask;
mod clashes;
mod consistency;
mod deal;
mod describe;
mod exchanges;
mod export;
mod feeder;
mod graph;
mod ingest;
mod inputs;
mod inspect;
mod knowledge;
pub(crate) mod library;
mod load;
mod member;
mod parameters;
mod query;
mod receive;
mod remote;
mod replay;
mod resolve;
mod retention;
mod runs;
mod standing;
mod view;
mod why;

use indicatif::ProgressBar;

pub(crate) use self::answer::Arrangement;
pub use self::answer::{Answer, Cell};
pub use self::ask::Question;
pub(crate) use self::ask::Settings;
pub(crate) use self::export::{Export, Selection};
pub(crate) use self::feeder::{Feeder, Parcel};
pub(crate) use self::graph::Drawing;
pub(crate) use self::ingest::ingest;
use self::inputs::Inputs;
pub use self::inputs::Sources;
pub(crate) use self::inspect::{Contents, inspect};
use self::knowledge::Knowledge;
pub(crate) use self::member::compare_ontologies;
pub(crate) use self::query::Query;
use self::remote::{Remote, stored_catalog};
pub(crate) use self::replay::Ticks;
pub(crate) use self::standing::{Change, Leads, Order, Recorded, Watcher};
pub(crate) use self::why::{Explanation, Reason, RowPattern};
use crate::diagnostic::{Diagnostic, Result};
use crate::peers::Peers;
use crate::source::Recording;
use crate::store::Database;

/// A loaded ontology and its facts, in memory or in PostGIS.
pub struct Engine {
    knowledge: Knowledge,
    remote: Option<Remote>,
    pub(crate) watcher: Watcher,
    warnings: Vec<Diagnostic>,
    #[cfg_attr(not(feature = "video"), allow(dead_code))]
    pub(crate) recordings: Vec<Recording>,
    /// Where it is one process of a cluster, and answers only standing queries.
    pub(crate) peers: Option<Peers>,
}

impl Engine {
    /// Reads the files, and connects to the database if there is one.
    pub fn open(sources: &Sources) -> Result<Self, Diagnostic> {
        Self::open_showing(sources, &ProgressBar::hidden())
    }

    pub(crate) fn open_showing(sources: &Sources, progress: &ProgressBar) -> Result<Self> {
        let mut warnings = Vec::new();
        let Some(url) = &sources.database else {
            let (knowledge, recordings) = load::load(sources, progress, &mut warnings)?;
            return Ok(Self {
                knowledge,
                remote: None,
                watcher: Watcher::default(),
                warnings,
                recordings,
                peers: None,
            });
        };
        let mut database = Database::connect(url)?;
        let catalog = database.reading(stored_catalog)?;
        let mut inputs = Inputs::read(sources, Some(&catalog), progress, &mut warnings)?;
        let recordings = std::mem::take(&mut inputs.recordings);
        let (knowledge, cache) = Knowledge::over_database(inputs.clone(), &catalog, &mut warnings)?;
        let remote = Some(Remote::new(database, cache, inputs));
        Ok(Self { knowledge, remote, watcher: Watcher::default(), warnings, recordings, peers: None })
    }

    /// What it has in memory now. They share all facts, and neither sees what the other gets later.
    pub(crate) fn fork(&mut self) -> Self {
        let (watcher, warnings, recordings) = Default::default();
        Self { knowledge: self.knowledge.fork(), remote: None, watcher, warnings, recordings, peers: None }
    }

    /// The warnings of loading and asking since the last call.
    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings)
    }
}
