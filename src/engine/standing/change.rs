//! From a tick's answer to how it differs from the one before.

use std::sync::Arc;

use super::{Change, Leads, Recorded, Standing};
use crate::diagnostic::Result;
use crate::engine::knowledge::Knowledge;
use crate::engine::{Answer, Arrangement};
use crate::eval::Rows;
use crate::model::Time;
use crate::peers::Peers;

impl Standing {
    /// Gives the rows that were added, and those that were removed. With `peers` the first process gets all.
    pub(super) fn advance(
        &mut self,
        mut rows: Arc<Rows>,
        time: Time,
        knowledge: &mut Knowledge,
        arrangement: &Arrangement,
        peers: Option<&Peers>,
    ) -> Result<[Rows; 2]> {
        let width = rows.width();
        if arrangement.limit.is_some() {
            if let Some(peers) = peers {
                rows = Arc::new(Rows::concatenate(
                    width,
                    peers.gather(Arc::unwrap_or_clone(rows), &mut knowledge.names)?,
                ));
            }
            rows = Arc::new(self.arranged(&rows, time, knowledge, arrangement)?.kept_of(&rows));
        }
        let mut changed = rows.changes_since(&self.previous);
        if let Some(peers) = peers {
            let (added, removed) =
                peers.gather(<(Rows, Rows)>::from(changed), &mut knowledge.names)?.into_iter().unzip();
            changed = [added, removed].map(|parts| Rows::concatenate(width, parts));
        }
        self.previous = rows;
        Ok(changed)
    }

    pub(super) fn share(
        &self,
        [added, removed]: &[Rows; 2],
        time: Time,
        knowledge: &Knowledge,
    ) -> Result<Change> {
        let side = |rows| {
            let answer = self.arranged(rows, time, knowledge, &Arrangement::default());
            answer.map(|answer| (Leads::of(answer.originals(rows), &knowledge.names), answer))
        };
        let ((went, removed), (came, added)) = (side(removed)?, side(added)?);
        Ok(Change { added, removed, leads: Some([went, came]) })
    }

    pub(super) fn change(
        &mut self,
        [added, removed]: &[Rows; 2],
        time: Time,
        knowledge: &Knowledge,
        arrangement: &Arrangement,
        recorded: &mut Vec<Recorded>,
    ) -> Result<Option<Change>> {
        recorded.extend(
            self.recorder.as_mut().map(|recorder| recorder.record(time, [added, removed], &knowledge.names)),
        );
        if added.is_empty() && removed.is_empty() {
            return Ok(None);
        }
        let arranged = |rows| self.arranged(rows, time, knowledge, arrangement);
        Ok(Some(Change { added: arranged(added)?, removed: arranged(removed)?, leads: None }))
    }

    fn arranged(
        &self,
        rows: &Rows,
        time: Time,
        knowledge: &Knowledge,
        arrangement: &Arrangement,
    ) -> Result<Answer> {
        let plan = &self.planned.as_ref().map_err(Clone::clone)?.plan;
        let mut answer = knowledge.answer(plan, time, plan.columns.clone(), rows);
        answer.query.clone_from(&self.order.name);
        answer.arrange(arrangement).map(|()| answer)
    }
}
