//! Writes a live stream into PostGIS, commit after commit.

use indicatif::ProgressBar;

use super::inputs::Inputs;
use super::knowledge::{Assembly, Knowledge};
use super::recorded::Recorded;
use super::remote::stored_catalog;
use super::retention;
use crate::diagnostic::Result;
use crate::model::{Batch, Crs, Duration, Time};
use crate::store::{
    Aside, Database, Delivery, Ingested, Ingestion, OwnCommits, State, StoredFeed, WriterCache,
};

/// The longest time between two removals of expired facts. Otherwise they are removed ten times per retention.
const EXPIRY_PERIOD: Duration = Duration::of_seconds(600);
/// How many names the writer may gather, at least, before it starts afresh to free them.
const NAMES: usize = 20_000;

/// What one commit writes.
#[derive(Default)]
pub struct WriteBatch {
    pub batches: Vec<Batch>,
    pub aside: Vec<Aside>,
    /// The recorded answers, with at most one entry for each query.
    pub recorded: Vec<Recorded>,
    pub reached: Option<Time>,
    pub crs: Option<Crs>,
    /// Each live source's name and state.
    pub feeds: Vec<(String, String)>,
}

pub struct StreamWriter {
    database: Database,
    /// The database's state when the writer last started afresh.
    pub state: State,
    knowledge: Knowledge,
    known: WriterCache,
    own: Option<OwnCommits>,
    /// The most subjects that one commit has had.
    subjects: usize,
    expired: Option<Time>,
}

impl WriteBatch {
    pub fn absorb(&mut self, mut later: Self) {
        self.batches.append(&mut later.batches);
        self.aside.append(&mut later.aside);
        for recorded in later.recorded {
            match self.recorded.iter_mut().find(|known| known.progress.query == recorded.progress.query) {
                Some(known) => known.absorb(recorded),
                None => self.recorded.push(recorded),
            }
        }
        if !later.feeds.is_empty() {
            self.feeds = later.feeds;
        }
        (self.reached, self.crs) = (later.reached.max(self.reached), later.crs.or(self.crs));
    }
}

impl StreamWriter {
    /// Connects to the database, which must have been set up already.
    pub fn open(url: &str, own: Option<OwnCommits>) -> Result<Self> {
        let (state, knowledge, known, subjects, expired) = Default::default();
        let mut stream_writer =
            Self { database: Database::connect(url)?, state, knowledge, known, own, subjects, expired };
        stream_writer.start_afresh().map(|()| stream_writer)
    }

    pub fn database_name(&self) -> String {
        self.database.name()
    }

    pub fn feeds(&mut self) -> Result<Vec<StoredFeed>> {
        self.database.reading(Database::feeds)
    }

    fn start_afresh(&mut self) -> Result<()> {
        let catalog = self.database.reading(stored_catalog)?;
        self.knowledge = Assembly::without_crs(Inputs::default(), &catalog)?.knowledge;
        (self.state, self.known) = (catalog.state, WriterCache::default());
        Ok(())
    }

    /// Writes the batch in one commit. After an error, the call can be repeated with the same batch.
    pub fn write(&mut self, write_batch: &WriteBatch) -> Result<Ingested> {
        if self.knowledge.names.count()
            > self.knowledge.ontology.vocabulary.size() + NAMES.max(3 * self.subjects)
        {
            self.start_afresh()?;
        }
        if let Some((reached, retention)) = write_batch.reached.zip(self.state.retention) {
            let period = Duration(retention.0 / 10).clamp(Duration::SECOND, EXPIRY_PERIOD);
            if self.expired.is_none_or(|last| last + period <= reached) {
                self.expire()?;
                self.expired = Some(reached);
            }
        }
        let knowledge = &mut self.knowledge;
        (knowledge.store, knowledge.owners) = Default::default();
        for batch in &write_batch.batches {
            knowledge.declare_iris(batch);
            knowledge.stage(batch.clone())?;
        }
        write_batch.recorded.iter().try_for_each(|recorded| knowledge.add_recorded(recorded.facts()))?;
        knowledge.store.settle(&knowledge.names);
        let Knowledge { store, owners, ontology, names, .. } = knowledge;
        self.subjects = store
            .snapshot()
            .tables
            .values()
            .map(|table| table.seen_subjects.len())
            .fold(self.subjects, usize::max);

        let mut ingestion = Ingestion::new(&mut self.database, &mut self.known);
        write_batch.recorded.iter().try_for_each(|recorded| ingestion.note_progress(&recorded.progress))?;
        ingestion.write(store.snapshot(), owners, (&ontology.vocabulary, names), &ProgressBar::hidden())?;
        if !write_batch.aside.is_empty() {
            ingestion.set_aside(&write_batch.aside)?;
        }
        let delivery = Delivery {
            crs: write_batch.crs,
            reached: write_batch.reached,
            own: self.own.as_ref(),
            feeds: &write_batch.feeds,
            ..Delivery::default()
        };
        // A commit that seems to have failed may still have happened, or its number may go to another writer.
        ingestion.finish(delivery).inspect_err(|_| self.own.iter().for_each(OwnCommits::clear))
    }

    pub fn expire(&mut self) -> Result<()> {
        expire(&mut self.database)
    }
}

impl Knowledge {
    fn add_recorded(&mut self, batch: Batch) -> Result<()> {
        for predicate in batch.predicates() {
            let name = self.names.word(batch.names.text(predicate.name));
            if !self.ontology.vocabulary.notes_on(name).is_recorded {
                std::sync::Arc::make_mut(&mut self.ontology).vocabulary.notes(name).is_recorded = true;
            }
        }
        self.stage(batch)
    }
}

/// Removes what has expired under the database's retention, if it has one.
pub(super) fn expire(database: &mut Database) -> Result<()> {
    let State { retention: Some(retention), reached: Some(now), .. } = database.reading(Database::state)?
    else {
        return Ok(());
    };
    let catalog = database.reading(stored_catalog)?;
    let (knowledge, cache) = Knowledge::over_database(Inputs::default(), &catalog, &mut Vec::new())?;
    let (moving, mut known) = (knowledge.road_user_predicates(), WriterCache::default());
    let mut ingestion = Ingestion::new(database, &mut known);
    ingestion.expire(retention::cut(now, retention), &cache.ids(|predicate| moving.contains(&predicate)))?;
    ingestion.finish(Delivery::default()).map(drop)
}
