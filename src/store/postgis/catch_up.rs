//! Brings what has been fetched up to a later commit, by fetching only what is new.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use itertools::Itertools;

use super::read::{Reader, second_of};
use super::{Cache, Database, State};
use crate::diagnostic::Result;
use crate::model::{HashSet, Interval, Name, Names, Predicate, Time};
use crate::ontology::Vocabulary;
use crate::store::{Kept, MemoryStore};

/// Bytes of subjects, four an item, from which starting afresh is less work.
const MAX_NEWS: i64 = 40_000_000;

/// The commits of this process, whose items its memory has already.
#[derive(Clone, Default)]
pub struct OwnCommits(Arc<Mutex<(Vec<i64>, u8)>>);

impl OwnCommits {
    fn lock(&self) -> MutexGuard<'_, (Vec<i64>, u8)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn add(&self, commit: i64) {
        match &mut *self.lock() {
            (commits, 0) => commits.push(commit),
            (_, distrusted) => *distrusted -= 1,
        }
    }

    pub fn clear(&self) {
        self.lock().0.clear();
    }

    /// The memory has started afresh. It lacks what is being written, and what waits to be.
    pub fn distrust(&self) {
        *self.lock() = (Vec::new(), 2);
    }

    fn after(&self, commit: i64) -> Vec<i64> {
        let commits = &mut self.lock().0;
        commits.retain(|own| *own > commit);
        commits.clone()
    }
}

impl Cache {
    /// To be called while `database` is reading at `state`. False, with nothing done, if it has to start afresh.
    pub fn catch_up(
        &mut self,
        store: &mut MemoryStore,
        (database, state): (&mut Database, State),
        own: &OwnCommits,
        (vocabulary, names): (&mut Vocabulary, &mut Names),
    ) -> Result<bool> {
        const SIZE: &str =
            "SELECT coalesce(sum(pg_column_size(subjects)), 0) FROM wayside.block WHERE commit > $1";
        let since = self.state.commit;
        let own = own.after(since);
        // What this process has written, it knows the names of.
        if !(since + 1..=state.redefined).all(|commit| own.contains(&commit))
            || state.commit < since
            || database.client.query_one(SIZE, &[&since])?.get::<_, i64>(0) > MAX_NEWS
        {
            return Ok(false);
        }
        let predicates = database.predicates()?;
        self.declare(&predicates, vocabulary, names, store);
        for predicate in predicates
            .iter()
            .filter(|stored| stored.revised > since)
            .map(|stored| self.predicates[&stored.id])
        {
            let held = self.tables.entry(predicate).or_default();
            if held.statics {
                let from_files: HashSet<_> =
                    self.overlay.table(predicate).into_iter().flat_map(|table| table.rows()).collect();
                store.remove_rows(predicate, |fact| !from_files.contains(fact));
                (held.statics, held.intervals, held.forecasts) = (false, None, None);
                self.edition += 1;
            }
        }
        let client = &mut database.client;
        let mut reader =
            Reader { client, dictionary: &mut self.dictionary, vocabulary, names, interrupt: &|| Ok(()) };
        for (&predicate, held) in
            self.tables.iter().filter(|(_, held)| held.presence || !held.seconds.is_empty())
        {
            let samples =
                store.share_of(predicate, reader.samples_after(&held.ids, since, &own)?, reader.names);
            store.stage(&[(predicate, &samples)], reader.names);
        }
        store.settle(reader.names);
        // A road user that was forgotten here and is back has its classes in an old commit.
        let returned = reader.dictionary.take_relearnt();
        let ids =
            self.tables.values().filter(|held| held.statics).flat_map(|held| held.ids.clone()).collect_vec();
        let filter = "predicate = ANY($1) AND (commit > $2 OR validity = 'since' AND subject = ANY($3))";
        let facts = reader.facts(filter, &[&ids, &since, &returned], |id| self.predicates[&id])?;
        store.add_facts(facts, reader.names);
        store.widen_extent(state.extent);
        self.state = state;
        Ok(true)
    }

    /// To be called with what the store has evicted.
    pub fn release(&mut self, kept: impl Fn(Predicate) -> Kept) {
        for (&predicate, held) in &mut self.tables {
            let Kept { instants, intervals, forecasts, .. } = kept(predicate);
            let first = second_of(instants);
            held.seconds = held
                .seconds
                .iter()
                .map(|range| first.max(*range.start())..=*range.end())
                .filter(|rest| !rest.is_empty())
                .collect();
            for (span, start) in [(&mut held.intervals, intervals), (&mut held.forecasts, forecasts)] {
                *span = span.and_then(|span| span.overlap(Interval::new(start, Time::MAX)));
            }
        }
    }

    pub fn forget_names(&mut self, goes: impl Fn(Name) -> bool) {
        self.dictionary.forget(goes);
    }
}
