//! Keeps the processes in step between ticks: the same plans, the same dataflow, and the facts that it needs.

use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::{Dataflow, OVERLAP, graph};
use crate::cluster::network::Plain;
use crate::cluster::plan::DistributedPlan;
use crate::cluster::tables::{Detail, copy_tables};
use crate::diagnostic::Result;
use crate::kb::KnowledgeBase;
use crate::model::{HashSet, Name, Predicate, Time};
use crate::plan::Wording;
use crate::standing::{PendingSync, Watcher};

impl Dataflow {
    /// Returns once all processes know the same of the data, and have the dataflow of their standing queries.
    pub fn catch_up(&mut self, kb: &mut KnowledgeBase, watcher: &mut Watcher) -> Result<()> {
        if !self.peers.partition.is_first() {
            watcher.stop_recording();
        }
        loop {
            watcher.plan(&mut kb.knowledge);
            if self.synchronise(kb, watcher, Time::MAX)?.is_some() {
                return Ok(());
            }
        }
    }

    /// Tells the other processes what has changed here, and applies what has changed there. Gives the least `until` of
    /// all processes, or `None` if there were changes, which may lead to more.
    pub(super) fn synchronise(
        &mut self,
        kb: &mut KnowledgeBase,
        watcher: &mut Watcher,
        until: Time,
    ) -> Result<Option<Time>> {
        let PendingSync { has_planned, has_changed_tracks, departed } =
            watcher.pending_sync.replace(PendingSync::default()).unwrap_or_default();
        let own =
            (departed, Plain((has_planned, has_changed_tracks, kb.knowledge.store.snapshot().extent, until)));
        let (mut departed, mut must_plan, mut has_new_tracks, mut until) =
            (HashSet::<Name>::default(), false, false, until);
        for (gone, Plain((has_planned, has_changed_tracks, extent, theirs))) in
            self.peers.all_gather(own, &mut kb.knowledge.names)?
        {
            departed.extend(gone);
            kb.knowledge.store.widen_extent(extent);
            (must_plan, has_new_tracks, until) =
                (must_plan || has_planned, has_new_tracks || has_changed_tracks, until.min(theirs));
        }
        kb.knowledge.forget(&departed, true, |_| true);
        if let Some(remote) = kb.remote.as_mut().filter(|_| !departed.is_empty()) {
            remote.cache.forget_names(|name| departed.contains(&name));
        }
        if has_new_tracks || must_plan {
            self.operators.borrow_mut().tiles.clear();
            watcher.forget_contacts();
        }
        if must_plan {
            self.rebuild(kb, watcher)?;
        }
        Ok((!must_plan && departed.is_empty()).then_some(until))
    }

    fn rebuild(&mut self, kb: &mut KnowledgeBase, watcher: &mut Watcher) -> Result<()> {
        copy_tables(&mut kb.knowledge, &self.peers, |_, _| Detail::Schema)?;
        watcher.plan_afresh(&mut kb.knowledge);
        let (knowledge, mut digest) = (&kb.knowledge, Sha256::new());
        for (place, plan) in watcher.plans() {
            digest.update(place.to_be_bytes());
            let words = Wording { plan, ontology: &knowledge.ontology, names: &knowledge.names };
            plan.rules().for_each(|rule| digest.update(words.body(rule)));
        }
        self.peers.require_equal("plans", digest.finalize())?;
        self.peers.require_equal("ticks to go on from", watcher.next_ticks())?;
        let gathers = self.operators.borrow().printer.is_none();
        let plan = DistributedPlan::new(watcher.plans(), knowledge.store.snapshot(), gathers);
        self.replicate(kb, &plan.replicated)?;
        // A timeline cannot go back to an earlier tick, which a later stage or a tick that is left out would ask of it.
        let overlap =
            if plan.spreads_timed_rules || plan.has_timed_rules && watcher.is_live { 1 } else { OVERLAP };
        self.operators.borrow_mut().keys = plan.keys;
        self.input =
            Some((self.peers.dataflow(|scope| graph::build(scope, plan.steps, &self.operators)), overlap));
        Ok(())
    }

    /// Has every process hold these tables whole, from now on.
    fn replicate(
        &self,
        KnowledgeBase { knowledge, remote, .. }: &mut KnowledgeBase,
        tables: &HashSet<Predicate>,
    ) -> Result<()> {
        let Some(share) = &mut knowledge.store.share else { return Ok(()) };
        let words = tables.iter().map(|predicate| knowledge.names.local(predicate.name).to_owned());
        let new = words.filter(|word| share.replicated.insert(word.clone())).collect_vec();
        if let Some(remote) = remote.as_mut().filter(|_| !new.is_empty()) {
            remote.inputs.share = Some(share.clone());
            // The processes may have followed the database unequally far, so each must read it again itself.
            remote.is_stale = remote.follows;
        }
        if new.is_empty() || remote.as_ref().is_some_and(|remote| remote.is_stale) {
            return Ok(());
        }
        copy_tables(knowledge, &self.peers, |predicate, names| {
            if new.iter().any(|word| word == names.local(predicate.name)) {
                Detail::Whole
            } else {
                Detail::Schema
            }
        })
    }
}
