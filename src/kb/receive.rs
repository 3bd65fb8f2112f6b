//! Adds live facts to the knowledge base's memory.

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

    /// Stops fetching new commits, for when all new facts arrive directly. The database is still read for the past.
    pub fn stop_following(&mut self) {
        self.remote.iter_mut().for_each(|remote| remote.follows = false);
    }

    /// The coordinate system, or `None` while nothing has declared or needed one.
    pub fn crs(&self) -> Option<Crs> {
        self.knowledge.crs
    }

    /// Where the items in memory pause for longer than `longest` after `time`, returns the part of
    /// that gap from `time + longest` on.
    pub fn gap_after(&self, time: Time, longest: Duration) -> Option<Interval> {
        let snapshot = self.knowledge.store.snapshot();
        let later = Interval::new(time + SEGMENT_LENGTH, snapshot.extent?.end);
        let starts = snapshot
            .tables
            .values()
            .filter_map(|table| table.segments_in(Some(later).filter(|later| !later.is_empty())?).first());
        let next = starts.map(|segment| segment.span().start).min()?;
        Interval::new(time + longest, next).overlap(Interval::ALL)
    }

    /// The span from the first to the last instant at which a recorded fact starts.
    pub fn extent(&mut self) -> Option<Interval> {
        self.knowledge.settle();
        self.knowledge.store.snapshot().extent
    }
}

impl Knowledge {
    /// Drops the facts of outdated revisions. The newest revision restates all that still holds of
    /// its junction or event.
    fn supersede(&mut self) {
        let newest: HashMap<Name, i64> =
            self.owners.values().copied().into_grouping_map().max().into_iter().collect();
        let outdated = self.owners.extract_if(|_, (owner, rank)| *rank < newest[owner]).map(|(fact, _)| fact);
        for (predicate, facts) in outdated.into_group_map_by(|fact| fact.predicate) {
            self.store.remove_rows(predicate, |fact| facts.contains(fact));
        }
    }
}
