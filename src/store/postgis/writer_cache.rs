//! What a writer remembers of the database from one write to the next, so that it need not ask again.

use super::State;
use crate::model::{Fact, HashMap, Name, Predicate, Time, Validity};

/// Rows that are remembered at most.
const MAX_ROWS: usize = 500_000;

/// It belongs to one set of names, and is void once a transaction has failed.
#[derive(Default)]
pub struct WriterCache {
    /// The last one that it knows of.
    pub(super) commit: Option<i64>,
    pub(super) name_ids: HashMap<Name, i32>,
    /// With whether they are stored as timed, and as having instants.
    pub(super) predicate_ids: HashMap<Predicate, (i32, bool, bool)>,
    /// Static facts without an owner, by when they hold from.
    statics: HashMap<Fact, Time>,
    /// No other writer has stored a later item.
    others_last: Option<Time>,
    /// The last item that this writer has stored.
    pub(super) own_last: HashMap<(Predicate, Name), Time>,
}

impl WriterCache {
    /// Takes in what others have done since.
    pub(super) fn meet(&mut self, state: &State) {
        if self.commit < Some(state.pruned) {
            *self = Self::default();
        }
        if self.commit.replace(state.commit) != Some(state.commit) {
            self.others_last = state.extent.map(|extent| extent.end);
        }
    }

    /// An item after this is surely new.
    pub(super) fn last_stored(&self, predicate: Predicate, subject: Name) -> Option<Time> {
        self.own_last.get(&(predicate, subject)).copied().max(self.others_last)
    }

    /// Whether a row without an owner has to be written. From then on it counts as written.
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
