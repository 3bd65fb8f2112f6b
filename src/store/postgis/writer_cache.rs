//! What a writer remembers of the database from one write to the next, so that it need not ask again.

use super::State;
use crate::model::{Fact, HashMap, Name, Predicate, Time, Validity};

/// The most static rows that the cache remembers.
const MAX_ROWS: usize = 500_000;

/// The cache is valid for one name table only, and is void once a transaction has failed.
#[derive(Default)]
pub struct WriterCache {
    /// The last commit that the writer knows of.
    pub(super) commit: Option<i64>,
    pub(super) name_ids: HashMap<Name, i32>,
    /// Each predicate's id, with whether it is stored as timed, and as having instants.
    pub(super) predicate_ids: HashMap<Predicate, (i32, bool, bool)>,
    /// The static facts without an owner that have been written, each with the time from which it holds.
    statics: HashMap<Fact, Time>,
    /// The time after which no other writer has stored an item.
    others_last: Option<Time>,
    /// The time of the last item that this writer has stored, by predicate and subject.
    pub(super) own_last: HashMap<(Predicate, Name), Time>,
}

impl WriterCache {
    /// Updates the cache for what other writers have done since the last commit that it knows of.
    pub(super) fn catch_up(&mut self, state: &State) {
        if self.commit < Some(state.pruned) {
            *self = Self::default();
        }
        if self.commit.replace(state.commit) != Some(state.commit) {
            self.others_last = state.extent.map(|extent| extent.end);
        }
    }

    /// The time after which an item of this predicate and subject is surely not stored yet.
    pub(super) fn last_stored(&self, predicate: Predicate, subject: Name) -> Option<Time> {
        self.own_last.get(&(predicate, subject)).copied().max(self.others_last)
    }

    /// Whether a row without an owner has to be written. After this call the row counts as written.
    pub(super) fn is_news(&mut self, fact: &Fact) -> bool {
        let (validity, start) = match fact.validity {
            Validity::Always => (Validity::Always, Time::MIN),
            Validity::Since(start) => (Validity::Since(Time::MIN), start),
            _ => return true,
        };
        let key = Fact { validity, ..fact.clone() };
        let is_news = self.statics.get(&key).is_none_or(|known| start < *known);
        if is_news && self.statics.len() < MAX_ROWS {
            self.statics.insert(key, start);
        }
        is_news
    }
}
