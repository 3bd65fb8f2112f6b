//! The caches that let an answer reuse the work of earlier ones.

use std::sync::Arc;

use super::contacts::Contacts;
use super::map_context::MapContext;
use super::memo::Memo;
use super::window::SharedWindows;
use super::{Context, Moment, Timeline};
use crate::diagnostic::Diagnostic;
use crate::model::{HashMap, HoldsNames, Interval, Name, Predicate, Time};
use crate::plan::{Plan, RowCounts, Uses};
use crate::snapshot::Snapshot;

/// What one plan's answers at different instants share.
pub struct PlanCache {
    pub(super) memo: Memo,
    pub timeline: Timeline,
    /// The moment that the timeline has last been made ready for.
    pub(super) advanced_to: Option<Moment>,
    /// The contacts of tracks in each hypertree node; `None` for a plan that is answered once.
    pub(super) contacts: Option<HashMap<usize, Contacts>>,
    pub counts: RowCounts,
    warnings: Vec<Diagnostic>,
}

/// What all plans over one store share.
pub struct SharedCache {
    /// The map as it was last asked for.
    pub(super) map_context: Option<Arc<MapContext>>,
    /// Where the map changes over time, its latest state, which timed rules match tracks to.
    pub(super) latest_map: Option<Arc<MapContext>>,
    pub(super) windows: SharedWindows,
    moment: Option<Moment>,
}

impl PlanCache {
    pub fn new(plan: &Plan, snapshot: &Snapshot, is_repeated: bool) -> Self {
        let contacts = is_repeated.then(HashMap::default);
        let (timeline, counts, warnings) = Default::default();
        Self { memo: Memo::new(plan, snapshot), timeline, advanced_to: None, contacts, counts, warnings }
    }

    /// Drops what depends on facts from `since` on.
    pub fn revise(&mut self, since: Time, has_late_items: bool) {
        self.memo.forget_knowing(since);
        self.timeline.revise();
        self.advanced_to = None;
        if has_late_items {
            self.forget_contacts();
        }
    }

    /// Makes the next spatial joins test their tracks whole.
    pub fn forget_contacts(&mut self) {
        self.contacts.iter_mut().for_each(HashMap::clear);
    }

    /// Takes over from the cache of a query's earlier plan, so that it keeps its settled items and gives no warning twice.
    pub fn inherit(&mut self, earlier: &mut Self) {
        self.warnings.append(&mut earlier.warnings);
        self.timeline = std::mem::take(&mut earlier.timeline);
        self.timeline.revise();
    }

    pub(super) fn reads_only_tails(&self) -> bool {
        self.contacts.iter().flat_map(HashMap::values).any(Contacts::reads_only_tails)
    }

    pub(super) fn take_contacts(&mut self, node: usize) -> Option<Contacts> {
        self.contacts.as_mut().map(|by_node| by_node.remove(&node).unwrap_or_default())
    }

    pub(super) fn keep_contacts(&mut self, node: usize, contacts: Option<Contacts>) {
        if let Some((by_node, contacts)) = self.contacts.as_mut().zip(contacts) {
            by_node.insert(node, contacts);
        }
    }

    pub(super) fn unheard(&mut self, mut warnings: Vec<Diagnostic>) -> Vec<Diagnostic> {
        warnings.retain(|warning| !self.warnings.contains(warning));
        self.warnings.extend_from_slice(&warnings);
        warnings
    }
}

impl SharedCache {
    pub fn new<'p>(plans: impl IntoIterator<Item = &'p Plan>) -> Self {
        Self { map_context: None, latest_map: None, windows: SharedWindows::new(plans), moment: None }
    }

    /// Drops what new facts may have changed. `late` are the subjects of late items.
    pub fn revise(&mut self, has_changed: impl Fn(Predicate) -> bool, late: &[(Predicate, Name)]) {
        self.windows.clear();
        for context in [&mut self.map_context, &mut self.latest_map] {
            context.take_if(|known| {
                let map = [Uses::Geometries, Uses::Lanes].into_iter().flat_map(|uses| known.sources.of(uses));
                map.flat_map(|members| &*members.tables).any(|(predicate, _)| has_changed(*predicate))
            });
        }
        if let Some(known) = &self.map_context {
            let is_matched = |predicate| {
                [&known.sources.pos, &known.sources.heading]
                    .into_iter()
                    .flat_map(|members| &*members.tables)
                    .any(|table| table.0 == predicate)
            };
            known.trellises.restart(
                late.iter().filter(|(predicate, _)| is_matched(*predicate)).map(|(_, subject)| *subject),
            );
        }
    }

    /// Drops the map matching before `first`, where no window will start any more.
    pub fn forget_matching_before(&mut self, first: Time) {
        self.map_context.iter().for_each(|known| known.trellises.forget_before(first));
    }

    /// Drops the matched lanes before `first`, which no timed rule will read any more.
    pub fn forget_lanes_before(&mut self, first: Time) {
        self.map_context.iter().chain(&self.latest_map).for_each(|known| known.matched.forget_before(first));
    }

    /// Matches tracks up to `known` from where the next minute's windows will start, which spares one tick all of it.
    pub fn match_ahead(&mut self, known: Time, context: &Context) {
        self.map_context
            .iter()
            .for_each(|map_context| map_context.trellises.prepare(map_context, known, context));
    }

    /// Matches what has come for the next tick already, so that its answers need not wait for that.
    pub fn match_early(&mut self, unanswered: Interval, context: &Context) {
        self.map_context.iter().for_each(|known| known.trellises.anticipate(known, unanswered, context));
    }

    pub(super) fn move_to(&mut self, moment: Moment) {
        if self.moment.replace(moment) != Some(moment) {
            self.windows.clear();
        }
    }
}

impl HoldsNames for PlanCache {
    fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        let Self { memo, timeline, contacts, advanced_to: _, counts: _, warnings: _ } = self;
        memo.each_name(visit);
        timeline.each_name(visit);
        contacts.iter().flat_map(HashMap::values).for_each(|contacts| contacts.each_name(visit));
    }
}

impl HoldsNames for SharedCache {
    fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        let Self { map_context, latest_map, windows, moment: _ } = self;
        map_context.iter().chain(latest_map).for_each(|known| known.each_name(visit));
        windows.each_name(visit);
    }
}
