//! The knowledge base's database, and how the facts in memory are kept in step with it.

use std::sync::Arc;

use super::KnowledgeBase;
use super::inputs::Inputs;
use super::knowledge::Knowledge;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Duration, Predicate, Time, Validity};
use crate::snapshot::Need;
use crate::store::{Cache, Catalog, Database, Kept, OwnCommits};

/// With more items than this in memory (about a gigabyte), the cache starts afresh, unless queries are standing.
const MAX_CACHED_ITEMS: usize = 50_000_000;

pub struct Remote {
    pub database: Database,
    pub cache: Cache,
    /// The files laid over the database, kept so that they can be loaded again when the cache starts afresh.
    pub inputs: Inputs,
    pub own: OwnCommits,
    /// Whether later commits are fetched from the database.
    pub follows: bool,
    /// Whether the cache must start afresh, since `inputs` has changed.
    pub is_stale: bool,
}

impl Remote {
    pub fn new(database: Database, cache: Cache, inputs: Inputs) -> Self {
        Self { database, cache, inputs, own: OwnCommits::default(), follows: true, is_stale: false }
    }
}

pub fn stored_catalog(database: &mut Database) -> Result<Catalog> {
    database.catalog()?.ok_or_else(|| {
        Diagnostic::new(format!("the database {} holds no Wayside data", database.name()))
            .hint("write some with `wayside ingest --db URL --data FILE`")
    })
}

impl KnowledgeBase {
    /// Brings a database's state up to date, lets `prepare` say what it needs, and fetches that, all at one
    /// commit. `prepare` also gets the database's retention.
    pub fn provide<T>(
        &mut self,
        interrupt: &dyn Fn() -> Result<()>,
        prepare: impl FnOnce(&mut Knowledge, Option<Duration>) -> Result<(T, Vec<Need>)>,
    ) -> Result<T> {
        let (knowledge, is_watched) = (&mut self.knowledge, self.is_watched);
        knowledge.settle();
        let Some(Remote { database, cache, inputs, own, follows, is_stale }) = &mut self.remote else {
            if !is_watched {
                knowledge.store.rewind();
            }
            let (prepared, needs) = prepare(knowledge, None)?;
            return knowledge.store.swap_in(&needs, &knowledge.names).map(|()| prepared);
        };
        database.reading(|database| {
            let (state, Knowledge { store, ontology, names, .. }) = (database.state()?, &mut *knowledge);
            let known_commit = cache.state.commit;
            let is_full = !is_watched
                && store.snapshot().tables.values().map(|table| table.len()).sum::<usize>()
                    > MAX_CACHED_ITEMS;
            let mut catch_up = || {
                cache.catch_up(
                    store,
                    (database, state),
                    own,
                    (&mut Arc::make_mut(ontology).vocabulary, names),
                )
            };
            if is_full || *is_stale || *follows && state.commit != known_commit && !catch_up()? {
                let (mut fresh, fresh_cache) =
                    Knowledge::over_database(inputs.clone(), &stored_catalog(database)?, &mut Vec::new())?;
                own.distrust();
                if is_watched {
                    let (old, log) = (std::mem::take(knowledge), &mut fresh.store.log);
                    (log.answered, log.late) = (old.store.log.answered, old.store.log.late);
                    fresh.replaced_names = old.replaced_names.or(Some(old.names));
                }
                (*knowledge, *cache, *is_stale) = (fresh, fresh_cache, false);
            }
            knowledge.settle();
            let (prepared, needs) = prepare(knowledge, cache.state.retention)?;
            // History that is fetched now must not be logged as late facts.
            let Knowledge { store, ontology, names, .. } = knowledge;
            let answered = store.log.answered.take();
            let outcome = cache.fill(store, database, &needs, (&ontology.vocabulary, names), interrupt);
            store.log.answered = answered;
            outcome.map(|()| prepared)
        })
    }

    /// Fetches what has been committed since the last look, and gives event time in the database.
    pub fn follow(&mut self) -> Result<Option<Time>> {
        self.provide(&|| Ok(()), |_, _| Ok(((), Vec::new())))?;
        Ok(self.remote.as_ref().and_then(|remote| remote.cache.state.reached))
    }

    /// Whether some facts are in memory only once `provide` has been asked for them.
    pub fn is_partial(&self) -> bool {
        self.remote.is_some() || self.knowledge.store.is_swapped()
    }

    /// Whether a database has all that `evict` drops. Files that are laid over it could not be read again.
    pub fn can_fetch_again(&self) -> bool {
        let is_static = |batch: &Batch| {
            batch.streams.is_empty() && batch.facts.iter().all(|fact| fact.validity == Validity::Always)
        };
        self.remote.as_ref().is_some_and(|remote| remote.inputs.batches.iter().all(is_static))
    }

    /// Drops from memory the part of each table's past that is not `kept`.
    pub fn evict(&mut self, kept: impl Fn(Predicate) -> Kept) {
        self.knowledge.store.evict(&kept);
        self.remote.iter_mut().for_each(|remote| remote.cache.release(&kept));
        self.knowledge.owners.retain(|fact, _| fact.validity.span().end >= kept(fact.predicate).intervals);
    }

    pub fn own_commits(&self) -> Option<OwnCommits> {
        self.remote.as_ref().filter(|remote| remote.follows).map(|remote| remote.own.clone())
    }
}
