//! Answers of rules that later instants can use again.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::{Moment, Rows};
use crate::model::{Duration, HashMap, Time};
use crate::plan::{Function, Members, Plan, RelationId, Rule, Source, Uses};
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
    /// Whether its answer is the same at every instant.
    is_timeless: bool,
    /// How long before `now` a window may ask for it; `None` if none does.
    lookback: Option<Duration>,
    answers: BTreeMap<Key, Arc<Rows>>,
}

impl Memo {
    pub fn new(plan: &Plan, snapshot: &Snapshot) -> Self {
        let is_static = |members: &Members| {
            members
                .tables
                .iter()
                .chain(&*members.loops)
                .all(|(predicate, _)| snapshot.table(*predicate).is_none_or(|table| !table.is_timed))
        };
        let map_is_timeless =
            [Uses::Geometries, Uses::Lanes].into_iter().flat_map(|uses| plan.sources.of(uses)).all(is_static);
        let reads_time = |rule: &Rule| {
            rule.all_atoms().any(|atom| {
                atom.window.is_some() || atom.source.members().is_some_and(|members| !is_static(members))
            }) || rule
                .conditions
                .iter()
                .any(|condition| condition.calls(&|function| function == Function::Now))
                || rule.uses(Uses::Poses)
                || rule.uses(Uses::Geometries) && !map_is_timeless
        };
        let mut timeless: Vec<bool> = plan
            .relations
            .iter()
            .map(|relation| !relation.rules.iter().any(|(rule, _)| reads_time(rule)))
            .collect();
        let mut uses = Vec::new();
        let mut windowed: HashMap<RelationId, Duration> = HashMap::default();
        let lookbacks = plan.lookbacks();
        for (user, relation) in plan.relations.iter().enumerate() {
            for atom in relation.rules.iter().flat_map(|(rule, _)| rule.all_atoms()) {
                let Source::Derived(used) = atom.source else { continue };
                uses.push((user, used.0));
                windowed.extend(atom.window.as_ref().map(|_| (used, lookbacks[used.0])));
            }
        }
        while let Some(&(user, _)) = uses.iter().find(|&&(user, used)| timeless[user] && !timeless[used]) {
            timeless[user] = false;
        }
        let shelf = |(index, is_timeless)| Shelf {
            is_timeless,
            lookback: windowed.get(&RelationId(index)).copied(),
            answers: BTreeMap::new(),
        };
        Self {
            shelves: timeless.into_iter().enumerate().map(shelf).collect(),
            map_is_timeless,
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
        if shelf.answers.insert(key, rows).is_some() || shelf.is_timeless || shelf.lookback.is_some() {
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
        for shelf in self.shelves.iter_mut().filter(|shelf| !shelf.is_timeless) {
            if let Some(lookback) = shelf.lookback {
                shelf.answers = shelf.answers.split_off(&(now - lookback, Time::MIN));
            }
        }
    }
}

impl Shelf {
    fn key(&self, moment: Moment) -> Key {
        if self.is_timeless { (Time::MIN, Time::MIN) } else { (moment.now, moment.known) }
    }
}
