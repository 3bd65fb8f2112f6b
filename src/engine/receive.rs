//! Live facts into an engine's memory.

use itertools::Itertools;

use super::Engine;
use super::knowledge::Knowledge;
use crate::diagnostic::Result;
use crate::model::{Batch, Crs, Duration, HashMap, Interval, Name, SEGMENT_LENGTH, Time};

impl Engine {
    pub(crate) fn receive(&mut self, batch: Batch) -> Result<()> {
        let (knowledge, has_revisions) = (&mut self.knowledge, !batch.revisions.is_empty());
        if let Some((crs, _)) = batch.crs {
            knowledge.set_crs(Some(crs));
        }
        knowledge.declare_iris(&batch);
        knowledge.stage(batch)?;
        if has_revisions {
            knowledge.supersede();
        }
        Ok(())
    }

    /// `None` while nothing has declared or needed one.
    pub(crate) fn crs(&self) -> Option<Crs> {
        self.knowledge.crs
    }

    /// If the items in memory stop for longer than `longest` after `time`, the rest of that gap.
    pub(crate) fn gap_after(&self, time: Time, longest: Duration) -> Option<Interval> {
        let snapshot = self.knowledge.store.snapshot();
        let later = Interval::new(time + SEGMENT_LENGTH, snapshot.extent?.end);
        let starts =
            snapshot.tables.values().filter_map(|table| table.segments_in(later.overlap(later)?).first());
        let next = starts.map(|segment| segment.span().start).min()?;
        Interval::new(time + longest, next).overlap(Interval::ALL)
    }

    /// From the first to the last instant at which a recorded fact starts.
    pub(crate) fn extent(&mut self) -> Option<Interval> {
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
