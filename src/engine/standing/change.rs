//! From a tick's answer to how it differs from the one before.

use std::sync::Arc;

use super::{Change, Leads, Recorded, Recorder, Standing};
use crate::diagnostic::Result;
use crate::engine::knowledge::Knowledge;
use crate::engine::{Answer, Arrangement};
use crate::eval::{Part, Rows, difference};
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
    ) -> Result<[Part; 2]> {
        let width = rows.width();
        if arrangement.limit.is_some() {
            if let Some(peers) = peers {
                rows = Arc::new(Rows::concatenate(
                    width,
                    peers.gather(Arc::unwrap_or_clone(rows), &mut knowledge.names)?,
                ));
            }
            rows = Arc::new(self.arranged((*rows).clone(), time, knowledge, arrangement)?.kept_of(&rows));
        }
        let mut changed = difference(rows.clone(), self.previous.clone());
        if let Some(peers) = peers {
            let own = <(Rows, Rows)>::from(changed.map(|part| part.rows()));
            let (added, removed) = peers.gather(own, &mut knowledge.names)?.into_iter().unzip();
            changed = [added, removed].map(|parts| Part::whole(Rows::concatenate(width, parts)));
        }
        self.previous = rows;
        Ok(changed)
    }

    pub(super) fn share(
        &self,
        [added, removed]: &[Part; 2],
        time: Time,
        knowledge: &Knowledge,
    ) -> Result<Change> {
        let side = |part: &Part| {
            let rows = &part.rows();
            let answer = self.arranged(rows.clone(), time, knowledge, &Arrangement::default());
            answer.map(|answer| (Leads::of(answer.originals(rows), &knowledge.names), answer))
        };
        let ((went, removed), (came, added)) = (side(removed)?, side(added)?);
        Ok(Change { added, removed, leads: Some([went, came]) })
    }

    pub(super) fn change(
        &mut self,
        [added, removed]: &[Part; 2],
        time: Time,
        knowledge: &Knowledge,
        arrangement: &Arrangement,
        recorded: &mut Vec<Recorded>,
    ) -> Result<Option<Change>> {
        let record = |recorder: &mut Recorder| {
            recorder.record(time, [&added.rows(), &removed.rows()], &knowledge.names)
        };
        recorded.extend(self.recorder.as_mut().map(record));
        let earlier = self.presented.take().filter(|(rows, _)| Arc::ptr_eq(rows, &removed.of));
        if added.indices.is_empty() && removed.indices.is_empty() {
            return Ok(None);
        }
        if 2 * added.indices.len() > added.of.len() {
            self.presented =
                Some((added.of.clone(), self.arranged((*added.of).clone(), time, knowledge, arrangement)?));
        }
        let side = |part: &Part, whole: &Option<(Arc<Rows>, Answer)>| match whole {
            Some((_, answer)) => Ok(answer.only(&part.indices, time)),
            None => self.arranged(part.rows(), time, knowledge, arrangement),
        };
        Ok(Some(Change {
            added: side(added, &self.presented)?,
            removed: side(removed, &earlier)?,
            leads: None,
        }))
    }

    fn arranged(
        &self,
        rows: Rows,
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
