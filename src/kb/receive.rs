//! Live facts into an engine's memory.

use itertools::Itertools;

use super::KnowledgeBase;
use super::knowledge::Knowledge;
use super::resolve::Resolved;
use crate::diagnostic::Result;
use crate::model::{Batch, Crs, Duration, HashMap, Interval, Name, SEGMENT_LENGTH, Time};

impl KnowledgeBase {
    pub fn receive(&mut self, batches: Vec<Batch>) -> Result<()> {
        batches.iter().for_each(|batch| self.knowledge.declare_iris(batch));
        let parts = batches.into_iter().map(|batch| self.knowledge.resolve(batch)).collect::<Result<_>>()?;
        self.receive_resolved(parts);
        Ok(())
    }

    pub fn receive_resolved(&mut self, parts: Vec<Resolved>) {
        let knowledge = &mut self.knowledge;
        let facts = Resolved::joined(parts);
        let has_revisions = !facts.revisions.is_empty();
        knowledge.keep(facts);
        if has_revisions {
            knowledge.supersede();
        }
    }

    pub fn set_crs(&mut self, crs: Crs) {
        self.knowledge.set_crs(Some(crs));
    }

    /// From now on it reads its database only for the past, since all new facts come to it directly.
    pub fn stop_following(&mut self) {
        self.remote.iter_mut().for_each(|remote| remote.follows = false);
    }

    /// `None` while nothing has declared or needed one.
    pub fn crs(&self) -> Option<Crs> {
        self.knowledge.crs
    }

    /// If the items in memory stop for longer than `longest` after `time`, the rest of that gap.
    pub fn gap_after(&self, time: Time, longest: Duration) -> Option<Interval> {
        let snapshot = self.knowledge.store.snapshot();
        let later = Interval::new(time + SEGMENT_LENGTH, snapshot.extent?.end);
        let starts =
            snapshot.tables.values().filter_map(|table| table.segments_in(later.overlap(later)?).first());
        let next = starts.map(|segment| segment.span().start).min()?;
        Interval::new(time + longest, next).overlap(Interval::ALL)
    }

    /// From the first to the last instant at which a recorded fact starts.
    pub fn extent(&mut self) -> Option<Interval> {
        self.knowledge.settle();
        self.knowledge.store.snapshot().extent
    }
}

impl Knowledge {
    /// A revision restates all of its junction or event that still holds, so the facts of older ones go.
    fn supersede(&mut self) {
        let newest: HashMap<Name, i64> =
            self.owners.values().copied().into_grouping_map().max().into_iter().collect();
        let outdated = self.owners.extract_if(|_, (owner, rank)| *rank < newest[owner]).map(|(fact, _)| fact);
        for (predicate, facts) in outdated.into_group_map_by(|fact| fact.predicate) {
            self.store.remove_rows(predicate, |fact| facts.contains(fact));
        }
    }
}
