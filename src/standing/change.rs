//! Works out how a tick's answer differs from that of the tick before.

use std::sync::Arc;

use super::{Change, Standing};
use crate::diagnostic::Result;
use crate::eval::{RowSubset, Rows, difference};
use crate::kb::Knowledge;
use crate::kb::recorded::Recorded;
use crate::model::{Names, Time};
use crate::plan::StreamOperator;
use crate::query::{Answer, Arrangement};

impl Standing {
    /// Gives the rows that were added, and those that were removed.
    pub(super) fn advance(
        &mut self,
        mut rows: Arc<Rows>,
        time: Time,
        knowledge: &Knowledge,
        arrangement: &Arrangement,
    ) -> Result<[RowSubset; 2]> {
        let width = rows.width();
        if arrangement.limit.is_some() {
            rows = Arc::new(self.arranged((*rows).clone(), time, knowledge, arrangement)?.kept_of(&rows));
        }
        // Each tick of a timed head has new items only, and none goes.
        let earlier = if self.listing.is_some() { Arc::new(Rows::new(width)) } else { self.previous.clone() };
        let changed = difference(rows.clone(), earlier);
        self.previous = rows;
        Ok(changed)
    }

    /// What a tick reports of its added and removed rows, under the stream operator of RSP-QL.
    pub(super) fn streamed(&self, [added, removed]: [RowSubset; 2]) -> [RowSubset; 2] {
        let nothing = || RowSubset::whole(Rows::new(self.previous.width()));
        match self.planned.as_ref().ok().and_then(|planned| planned.plan.solutions.as_ref()?.operator) {
            None => [added, removed],
            Some(StreamOperator::Whole) => [RowSubset::whole((*self.previous).clone()), nothing()],
            Some(StreamOperator::Added) => [added, nothing()],
            Some(StreamOperator::Removed) => [nothing(), removed],
        }
    }

    /// What `--record` stores of a tick, if the query is recorded.
    pub(super) fn record(
        &mut self,
        [added, removed]: &[RowSubset; 2],
        time: Time,
        names: &Names,
    ) -> Option<Recorded> {
        Some(self.recorder.as_mut()?.record(time, [&added.rows(), &removed.rows()], names))
    }

    pub(super) fn change(
        &mut self,
        [added, removed]: &[RowSubset; 2],
        time: Time,
        knowledge: &Knowledge,
        arrangement: &Arrangement,
    ) -> Result<Change> {
        let earlier = self.presented.take().filter(|(rows, _)| Arc::ptr_eq(rows, &removed.of));
        if 2 * added.indices.len() > added.of.len() {
            self.presented =
                Some((added.of.clone(), self.arranged((*added.of).clone(), time, knowledge, arrangement)?));
        }
        let side = |part: &RowSubset, whole: &Option<(Arc<Rows>, Answer)>| match whole {
            Some((_, answer)) => Ok(answer.only(&part.indices, time)),
            None => self.arranged(part.rows(), time, knowledge, arrangement),
        };
        Ok(Change { added: side(added, &self.presented)?, removed: side(removed, &earlier)? })
    }

    fn arranged(
        &self,
        rows: Rows,
        time: Time,
        knowledge: &Knowledge,
        arrangement: &Arrangement,
    ) -> Result<Answer> {
        let plan = &self.planned.as_ref().map_err(Clone::clone)?.plan;
        let mut answer = Answer::new(knowledge, plan, time, plan.columns.clone(), rows);
        answer.query.clone_from(&self.spec.name);
        answer.arrange(arrangement).map(|()| answer)
    }
}
