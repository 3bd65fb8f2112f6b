//! Answers of rules that later instants can use again.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::pace::{Pace, map_is_timeless};
use super::{Moment, Rows};
use crate::model::{Duration, HashSet, Time};
use crate::plan::{Plan, RelationId, Source};
use crate::snapshot::Snapshot;

/// Values kept for rules that no window reads, in case two rules share them at one instant.
const RECENT_VALUES: usize = 2_000_000;

/// `now`, and until when facts are known.
type Key = (Time, Time);

pub struct Memo {
    shelves: Vec<Shelf>,
    map_is_timeless: bool,
    recent: VecDeque<(RelationId, Key)>,
    recent_values: usize,
}

struct Shelf {
    pace: Pace,
    /// How long before `now` a window may ask for it; `None` if none does.
    lookback: Option<Duration>,
    answers: BTreeMap<Key, Arc<Rows>>,
}

impl Memo {
    pub fn new(plan: &Plan, snapshot: &Snapshot) -> Self {
        let atoms =
            plan.relations.iter().flat_map(|relation| &relation.rules).flat_map(|(rule, _)| rule.all_atoms());
        let windowed: HashSet<RelationId> = atoms
            .filter_map(|atom| match atom.source {
                Source::Derived(used) if atom.window.is_some() => Some(used),
                _ => None,
            })
            .collect();
        let shelf = |(index, (pace, lookback))| Shelf {
            pace,
            lookback: windowed.contains(&RelationId(index)).then_some(lookback),
            answers: BTreeMap::new(),
        };
        Self {
            shelves: Pace::all(plan, snapshot)
                .into_iter()
                .zip(plan.lookbacks())
                .enumerate()
                .map(shelf)
                .collect(),
            map_is_timeless: map_is_timeless(plan, snapshot),
            recent: VecDeque::new(),
            recent_values: 0,
        }
    }

    pub fn map_is_timeless(&self) -> bool {
        self.map_is_timeless
    }

    pub fn get(&self, id: RelationId, moment: Moment) -> Option<Arc<Rows>> {
        let shelf = &self.shelves[id.0];
        shelf.answers.get(&shelf.key(moment)).cloned()
    }

    pub fn insert(&mut self, id: RelationId, moment: Moment, rows: Arc<Rows>) {
        let size = |rows: &Rows| rows.len() * rows.width() + 16;
        let shelf = &mut self.shelves[id.0];
        let (key, added) = (shelf.key(moment), size(&rows));
        if shelf.answers.insert(key, rows).is_some() || shelf.pace.is_timeless() || shelf.lookback.is_some() {
            return;
        }
        while self.recent_values > RECENT_VALUES
            && let Some((old, old_key)) = self.recent.pop_front()
        {
            self.recent_values -= self.shelves[old.0].answers.remove(&old_key).map_or(0, |rows| size(&rows));
        }
        self.recent.push_back((id, key));
        self.recent_values += added;
    }

    /// Drops the pulses that no window reaches from `now` on.
    pub fn forget_before(&mut self, now: Time) {
        for shelf in self.shelves.iter_mut().filter(|shelf| !shelf.pace.is_timeless()) {
            if let Some(lookback) = shelf.lookback {
                let (oldest, _) = shelf.key(Moment::new(now - lookback, Duration::ZERO));
                shelf.answers = shelf.answers.split_off(&(oldest, Time::MIN));
            }
        }
    }
}

impl Shelf {
    fn key(&self, moment: Moment) -> Key {
        let Moment { now, known, .. } = self.pace.representative(moment);
        (now, known)
    }
}
