//! Answers of rules that later instants can use again.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::change_rate::{ChangeRate, map_is_timeless};
use super::{Moment, Rows};
use crate::model::{Duration, HashSet, HoldsNames, Name, Time, Value};
use crate::plan::{Plan, RelationId, Source};
use crate::snapshot::Snapshot;

/// Values kept for rules that no window reads, in case two rules share them at one instant.
const RECENT_VALUES: usize = 2_000_000;

/// `now`, and until when facts are known.
type Key = (Time, Time);

pub struct Memo {
    shelves: Vec<Shelf>,
    map_is_timeless: bool,
    /// Each with its size.
    recent: VecDeque<(RelationId, Key, usize)>,
    recent_values: usize,
}

struct Shelf {
    change_rate: ChangeRate,
    /// How long before `now` it may be asked for.
    reach: Duration,
    is_windowed: bool,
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
        let shelf = |(index, (change_rate, reach))| Shelf {
            change_rate,
            reach,
            is_windowed: windowed.contains(&RelationId(index)),
            answers: BTreeMap::new(),
        };
        Self {
            shelves: ChangeRate::all(plan, snapshot)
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

    /// Whether a relation has the same rows at every instant.
    pub fn is_timeless(&self, id: RelationId) -> bool {
        self.shelves[id.0].change_rate.is_timeless()
    }

    pub fn get(&self, id: RelationId, moment: Moment) -> Option<Arc<Rows>> {
        let shelf = &self.shelves[id.0];
        shelf.answers.get(&shelf.key(moment)).cloned()
    }

    pub fn insert(&mut self, id: RelationId, moment: Moment, mut rows: Arc<Rows>) {
        let shelf = &mut self.shelves[id.0];
        // A track would keep its segments, as they were then, for as long as a window reaches this pulse.
        if shelf.reach > Duration::ZERO && rows.values().iter().any(|value| value.as_track().is_some()) {
            Arc::make_mut(&mut rows).values_mut().iter_mut().for_each(Value::detach);
        }
        let (key, added) = (shelf.key(moment), rows.values().len() + 16);
        if shelf.answers.insert(key, rows).is_some() || shelf.change_rate.is_timeless() || shelf.is_windowed {
            return;
        }
        while self.recent_values > RECENT_VALUES
            && let Some((old, old_key, size)) = self.recent.pop_front()
        {
            self.shelves[old.0].answers.remove(&old_key);
            self.recent_values -= size;
        }
        self.recent.push_back((id, key, added));
        self.recent_values += added;
    }

    /// Drops the answers that knew of `time`.
    pub fn forget_knowing(&mut self, time: Time) {
        self.shelves.iter_mut().for_each(|shelf| shelf.answers.retain(|(_, known), _| *known < time));
    }

    /// Drops the answers that nothing asks for from `now` on.
    pub fn forget_before(&mut self, now: Time) {
        for shelf in self.shelves.iter_mut().filter(|shelf| !shelf.change_rate.is_timeless()) {
            let (oldest, _) = shelf.key(Moment::new(now - shelf.reach, Duration::ZERO));
            shelf.answers = shelf.answers.split_off(&(oldest, Time::MIN));
        }
        while let Some((.., size)) =
            self.recent.pop_front_if(|(id, key, _)| !self.shelves[id.0].answers.contains_key(key))
        {
            self.recent_values -= size;
        }
    }
}

impl Shelf {
    fn key(&self, moment: Moment) -> Key {
        let Moment { now, known, .. } = self.change_rate.representative(moment);
        (now, known)
    }
}

impl HoldsNames for Memo {
    fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        let Self { shelves, map_is_timeless: _, recent: _, recent_values: _ } = self;
        for Shelf { answers, change_rate: _, reach: _, is_windowed: _ } in shelves {
            answers.values().for_each(|rows| rows.each_name(visit));
        }
    }
}
