//! The new facts that concern instants which have been answered.

use crate::model::{HashMap, HashSet, Interval, Name, Predicate, Segment, Side, Time};
use crate::snapshot::Table;

#[derive(Default)]
pub struct Log {
    /// Until when facts were known at the last tick. Without it, nothing is noted.
    pub answered: Option<Time>,
    pub changes: Changes,
    /// Facts that came after their tick, in all.
    pub late: usize,
}

#[derive(Default)]
pub struct Changes {
    /// For each predicate, from when its facts have changed; `Time::MIN` for a static fact or a removal.
    pub since: HashMap<Predicate, Time>,
    /// The predicates from which retention has taken road users.
    pub forgotten: HashSet<Predicate>,
    /// The subjects of late items.
    pub late: Vec<(Predicate, Name)>,
}

impl Log {
    /// Notes a tick that knew the facts up to `known`.
    pub fn note_answered(&mut self, known: Time) {
        self.answered = self.answered.max(Some(known));
    }

    pub(super) fn note_revision(&mut self, predicate: Predicate) {
        self.note(predicate, Time::MIN);
    }

    pub(super) fn note(&mut self, predicate: Predicate, start: Time) {
        if self.answered >= Some(start) {
            self.changes
                .since
                .entry(predicate)
                .and_modify(|since| *since = start.min(*since))
                .or_insert(start);
        }
    }

    /// An item that is `known` has only been delivered again.
    pub(super) fn note_items(&mut self, predicate: Predicate, part: &Segment, known: Option<&Table>) {
        let Some(answered) = self.answered.filter(|answered| part.span().start <= *answered) else { return };
        for run in part.runs().filter_map(|run| run.within(Interval::new(Time::MIN, answered))) {
            let (subject, span) = (run.subject, run.span());
            let own = known.into_iter().flat_map(|table| table.items_of(Side::Subject, subject, span));
            let own: HashSet<_> = own.collect();
            let mut news = run.items().filter(|item| !own.contains(item));
            let Some((first, _)) = news.next() else { continue };
            self.note(predicate, first);
            self.changes.late.push((predicate, subject));
            self.late += 1 + news.count();
        }
    }
}
