//! Frees the names of road users that have gone, so that a live process does not grow without end.

use fixedbitset::FixedBitSet;

use super::planning::Planned;
use super::{Standing, Watcher};
use crate::kb::Knowledge;
use crate::model::{HoldsNames, Name};

impl Watcher {
    /// Frees the names that nothing holds, once there may be many. Gives those that are still held.
    pub(super) fn recycle_names(&mut self, knowledge: &mut Knowledge) -> Option<FixedBitSet> {
        let pinned = *self.eviction.pinned.get_or_insert(knowledge.names.len());
        if knowledge.names.count() < self.eviction.names + self.eviction.names / 8 {
            return None;
        }
        let mut held = FixedBitSet::with_capacity(knowledge.names.len());
        held.insert_range(..pinned);
        let mut hold = |name: Name| held.insert(name.index());
        knowledge.each_name(&mut hold);
        self.each_name(&mut hold);
        knowledge.names.retain(|name| held.contains(name.index()));
        self.eviction.names = knowledge.names.count();
        self.generation += 1;
        self.note_changed_tracks();
        Some(held)
    }
}

impl HoldsNames for Watcher {
    fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        let Self {
            standing,
            shared,
            view,
            pending_sync,
            settings: _,
            arrangement: _,
            is_live: _,
            has_pulls: _,
            isolates_slow: _,
            next_id: _,
            planned_for: _,
            generation: _,
            retention: _,
            provided: _,
            eviction: _,
        } = self;
        standing.iter().for_each(|standing| standing.each_name(visit));
        shared.each_name(visit);
        view.iter().for_each(|(view, ..)| view.each_name(visit));
        pending_sync.iter().flat_map(|pending| &pending.departed).copied().for_each(visit);
    }
}

impl HoldsNames for Standing {
    fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        // A recorder keeps its rows as text, and a slow tick has names of its own.
        let Self { planned, previous, presented, recorder: _, listing: _, slow: _, id: _, spec: _, next: _ } =
            self;
        previous.each_name(visit);
        presented.iter().for_each(|(rows, _)| rows.each_name(visit));
        if let Ok(Planned { plan, cache, own_shared, reads: _, remembered: _ }) = planned {
            plan.each_name(visit);
            cache.each_name(visit);
            own_shared.each_name(visit);
        }
    }
}
