//! The library's front: load, ask, replay.

mod answer;
mod ask;
mod clashes;
mod describe;
mod export;
mod graph;
mod ingest;
mod inputs;
mod inspect;
mod knowledge;
pub(crate) mod library;
mod load;
mod query;
mod repair;
mod replay;
mod resolve;

use indicatif::ProgressBar;

pub(crate) use self::answer::Arrangement;
pub use self::answer::{Answer, Cell};
pub use self::ask::Question;
pub(crate) use self::ask::Settings;
pub(crate) use self::export::{Export, Selection};
pub(crate) use self::graph::Drawing;
pub(crate) use self::ingest::ingest;
use self::inputs::Inputs;
pub use self::inputs::Sources;
pub(crate) use self::inspect::{Contents, inspect};
use self::knowledge::Knowledge;
pub(crate) use self::query::Query;
pub(crate) use self::replay::{Change, Ticks};
use crate::diagnostic::{Diagnostic, Result};
use crate::snapshot::Need;
use crate::source::Recording;
use crate::store::{Cache, Database};

/// Fetched items from which a database's cache starts afresh: about a gigabyte.
const MAX_CACHED_ITEMS: usize = 50_000_000;

/// A loaded ontology and its facts, in memory or in PostGIS.
pub struct Engine {
    knowledge: Knowledge,
    remote: Option<Remote>,
    warnings: Vec<Diagnostic>,
    #[cfg_attr(not(feature = "video"), allow(dead_code))]
    pub(crate) recordings: Vec<Recording>,
}

struct Remote {
    database: Database,
    cache: Cache,
    /// Files laid over the database, kept for when it changes.
    inputs: Inputs,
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
            return Ok(Self { knowledge, remote: None, warnings, recordings });
        };
        let mut database = Database::connect(url)?;
        let catalog = database.reading(stored_catalog)?;
        let mut inputs = Inputs::read(sources, Some(&catalog), progress, &mut warnings)?;
        let recordings = std::mem::take(&mut inputs.recordings);
        let (knowledge, cache) = Knowledge::over_database(inputs.clone(), &catalog, &mut warnings)?;
        Ok(Self { knowledge, remote: Some(Remote { database, cache, inputs }), warnings, recordings })
    }

    /// The warnings of loading and asking since the last call.
    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings)
    }

    /// Brings a database's state up to date, lets `prepare` say what it needs, and fetches that,
    /// all at one commit.
    fn provide<T>(
        &mut self,
        interrupt: &dyn Fn() -> Result<()>,
        prepare: impl FnOnce(&mut Knowledge) -> Result<(T, Vec<Need>)>,
    ) -> Result<T> {
        let knowledge = &mut self.knowledge;
        let Some(Remote { database, cache, inputs }) = &mut self.remote else {
            return Ok(prepare(knowledge)?.0);
        };
        database.reading(|database| {
            if database.last_commit()? != cache.commit || cache.items > MAX_CACHED_ITEMS {
                (*knowledge, *cache) =
                    Knowledge::over_database(inputs.clone(), &stored_catalog(database)?, &mut Vec::new())?;
            }
            let (prepared, needs) = prepare(knowledge)?;
            cache.fill(
                &mut knowledge.store,
                database,
                &needs,
                (&knowledge.ontology.vocabulary, &mut knowledge.names),
                interrupt,
            )?;
            Ok(prepared)
        })
    }
}

fn stored_catalog(database: &mut Database) -> Result<crate::store::Catalog> {
    database.catalog()?.ok_or_else(|| {
        Diagnostic::new(format!("the database {} holds no Wayside data", database.name()))
            .hint("write some with `wayside ingest --db URL --data FILE`")
    })
}
