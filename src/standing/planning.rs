//! Keeps the plans and caches of standing queries true to the facts that come in.

use std::sync::Arc;

use super::eviction::Eviction;
use super::{QuerySpec, Standing, Watcher};
use crate::diagnostic::{Diagnostic, Result};
use crate::eval::{PlanCache, SharedCache};
use crate::kb::{Knowledge, KnowledgeBase, retention};
use crate::model::{Duration, HashSet, Interval, Name, Predicate, Time};
use crate::plan::{Plan, Reads};
use crate::snapshot::Need;

/// How many tables there are, how many are timed or have instants, how many have lasting facts or intervals, and when the
/// first fact starts. A plan depends on no more of a store.
pub type StoreSignature = ([usize; 4], Option<Time>);

pub(super) struct Planned {
    pub plan: Arc<Plan>,
    pub cache: PlanCache,
    /// A detached query's stand-in for the cache that the others share.
    pub own_shared: Option<SharedCache>,
    /// The predicates whose facts the plan reads.
    pub reads: HashSet<Predicate>,
    /// The predicates through which the plan can tell of a subject that has long gone.
    pub remembered: HashSet<Predicate>,
}

/// What has happened in one process of a cluster that the others must follow.
#[derive(Default)]
pub struct PendingSync {
    pub has_planned: bool,
    /// Whether tracks, or their names, have changed in a way that makes copies of them wrong.
    pub has_changed_tracks: bool,
    /// Road users that have expired.
    pub departed: Vec<Name>,
}

impl Planned {
    pub fn new(spec: &QuerySpec, knowledge: &mut Knowledge, retention: Option<Duration>) -> Result<Self> {
        let plan = spec.query.plan(knowledge, retention)?;
        knowledge.check_retention(&plan, retention)?;
        let (snapshot, needs) =
            (knowledge.store.snapshot(), plan.needs(Interval::instant(Time(0)), Duration::ZERO));
        Ok(Self {
            cache: PlanCache::new(&plan, snapshot, true),
            own_shared: None,
            reads: needs.into_iter().map(|need| need.predicate).collect(),
            remembered: plan.remembered(snapshot),
            plan: Arc::new(plan),
        })
    }

    /// A warning if a timed rule makes the process keep ever more.
    pub fn growth_warning(&self) -> Option<Diagnostic> {
        let relation = self.plan.relation(self.plan.unbounded_head()?);
        let cause = format!(
            "nothing limits how far `{}` reads or is read, so memory grows as the feed goes on",
            relation.written_name()
        );
        Some(relation.place().error(cause).hint("give its windows and its `hold` a length, or set --retain"))
    }
}

impl Watcher {
    pub(super) fn planned(&self) -> impl Iterator<Item = (&Standing, &Planned)> {
        self.standing.iter().filter_map(|standing| Some((standing, standing.planned.as_ref().ok()?)))
    }

    /// The plan of each standing query that has one, with the query's place among all.
    pub fn plans(&self) -> impl Iterator<Item = (usize, &Plan)> {
        let all = self.standing.iter().enumerate();
        all.filter_map(|(place, standing)| Some((place, &*standing.planned.as_ref().ok()?.plan)))
    }

    /// What each of the standing queries that `counts` reads at the ticks in `nows`, and has not worked out yet.
    pub(super) fn reads_at(&self, nows: Interval, counts: impl Fn(&Standing) -> bool) -> Vec<Reads> {
        let reads = |(standing, Planned { plan, cache, .. }): (&Standing, &Planned)| {
            let delay = if standing.spec.is_detached { Duration::ZERO } else { self.settings.delay };
            let (asked, delay) =
                standing.listing.map_or((nows, delay), |listing| listing.asked(plan, nows, delay));
            cache.timeline.reads(plan, asked, delay)
        };
        self.planned().filter(|(standing, _)| counts(standing)).map(reads).collect()
    }

    /// As `KnowledgeBase::provide`. The plans and the retention are up to date when `prepare` runs.
    pub(super) fn provide<T>(
        &mut self,
        kb: &mut KnowledgeBase,
        prepare: impl FnOnce(&Self, &mut Knowledge) -> (T, Vec<Need>),
    ) -> Result<T> {
        kb.provide(&|| Ok(()), |knowledge, stored| {
            self.retention = retention::in_force(self.settings.retain, stored);
            self.plan(knowledge);
            Ok(prepare(self, knowledge))
        })
    }

    /// Plans again if the data has brought something that a plan depends on.
    pub fn plan(&mut self, knowledge: &mut Knowledge) {
        knowledge.settle();
        self.translate_rows(knowledge);
        let snapshot = knowledge.store.snapshot();
        let timed = snapshot
            .tables
            .values()
            .map(|table| usize::from(table.is_timed) + usize::from(table.has_instants));
        let with_rows = snapshot.tables.values().filter(|table| !table.lasting.is_empty()).count();
        let with_intervals =
            snapshot.tables.values().filter(|table| table.has_instants && table.may_have_intervals()).count();
        let signature = (
            [snapshot.tables.len(), timed.sum(), with_rows, with_intervals],
            snapshot.extent.map(|extent| extent.start),
        );
        let current = (signature, knowledge.ontology.vocabulary.size());
        let earlier = self.planned_for.replace(current);
        if earlier == Some(current) {
            return;
        }
        for standing in &mut self.standing {
            let mut fresh = Planned::new(&standing.spec, knowledge, self.retention);
            if let (Ok(fresh), Ok(old)) = (&mut fresh, &mut standing.planned) {
                fresh.cache.inherit(&mut old.cache);
            }
            standing.planned = fresh;
        }
        if earlier.is_none_or(|(known, _)| known != signature) {
            self.shared = Some(SharedCache::new(self.plans().map(|(_, plan)| plan)));
        }
        (self.provided, self.view) = (None, None);
        self.pending_sync.iter_mut().for_each(|pending| pending.has_planned = true);
        self.generation += 1;
    }

    /// Plans again whatever the data, as all processes of a cluster do together.
    pub fn plan_afresh(&mut self, knowledge: &mut Knowledge) {
        self.planned_for = None;
        self.plan(knowledge);
        self.pending_sync.iter_mut().for_each(|pending| pending.has_planned = false);
    }

    /// Plans again if the knowledge base has been read afresh from its database, and so has other names.
    pub(super) fn follow_reload(&mut self, knowledge: &mut Knowledge) {
        if knowledge.replaced_names.is_some() {
            self.plan(knowledge);
        }
    }

    fn translate_rows(&mut self, knowledge: &mut Knowledge) {
        let Some(old) = knowledge.replaced_names.take() else { return };
        for standing in &mut self.standing {
            knowledge.translate(Arc::make_mut(&mut standing.previous).values_mut(), &old);
            standing.presented = None;
            if let Ok(planned) = &mut standing.planned {
                planned.cache.timeline.change_values(|values| knowledge.translate(values, &old));
            }
        }
        (self.planned_for, self.eviction) = (None, Eviction::default());
    }

    /// Drops the cached answers that late facts have made wrong.
    pub(super) fn take_changes(&mut self, knowledge: &mut Knowledge) {
        let changes = std::mem::take(&mut knowledge.store.log.changes);
        let has_changed =
            |predicate| changes.since.contains_key(&predicate) || changes.forgotten.contains(&predicate);
        for standing in &mut self.standing {
            let Ok(Planned { cache, own_shared, reads, remembered, .. }) = &mut standing.planned else {
                continue;
            };
            let since = changes
                .since
                .iter()
                .filter(|(predicate, _)| reads.contains(predicate))
                .map(|(_, since)| *since);
            let forgetting = (!changes.forgotten.is_disjoint(remembered)).then_some(Time::MIN);
            if let Some(since) = since.chain(forgetting).min() {
                let has_late_items = changes.late.iter().any(|(predicate, _)| reads.contains(predicate));
                cache.revise(since, has_late_items);
                self.generation += 1;
            }
            own_shared.iter_mut().for_each(|shared| shared.revise(has_changed, &changes.late));
        }
        self.shared.iter_mut().for_each(|shared| shared.revise(has_changed, &changes.late));
        if !changes.late.is_empty() {
            self.note_changed_tracks();
        }
    }

    pub(super) fn note_changed_tracks(&mut self) {
        self.pending_sync.iter_mut().for_each(|pending| pending.has_changed_tracks = true);
    }

    /// Makes the spatial joins of the next tick test their tracks whole.
    pub fn forget_contacts(&mut self) {
        let planned = self.standing.iter_mut().filter_map(|standing| standing.planned.as_mut().ok());
        planned.for_each(|planned| planned.cache.forget_contacts());
    }
}
