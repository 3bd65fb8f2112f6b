//! Roughly the work of reading an atom, in rows.

use super::domains::Domains;
use super::{Moment, scan};
use crate::model::Time;
use crate::plan::{Aggregate, Atom, Source, Summary};
use crate::snapshot::Snapshot;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// For all subjects.
    whole: f64,
    /// How many those are at most; 0 where fewer subjects are no less work.
    subjects: f64,
}

impl Cost {
    pub fn fixed(rows: usize) -> Self {
        Self { whole: rows as f64, subjects: 0.0 }
    }

    pub fn of(atom: &Atom, snapshot: &Snapshot, moment: Moment) -> Self {
        let Some(members) = atom.source.members() else {
            return Self::fixed(if atom.window.is_some() { usize::MAX } else { 0 });
        };
        let mut cost = Self::default();
        for (table, side) in scan::tables(&members.tables, snapshot) {
            let (streamed, subjects) = match (&atom.window, &atom.source) {
                (None, Source::Concepts(..)) => (table.seen(side).len(), table.seen(side).len()),
                (None, _) => (table.len(), table.seen(side).len()),
                (Some(window), _) => {
                    let segments = table.segments_in(window.span(moment.now, Some(Time::MIN))).iter();
                    let runs = segments.clone().map(|segment| segment.subjects().len());
                    let items: usize = segments.map(|segment| segment.len()).sum();
                    let read = match window.summary {
                        Summary::Aggregate(Aggregate::First | Aggregate::Last | Aggregate::Count) => 0,
                        Summary::Aggregate(aggregate) if aggregate.is_summarised() => items / 8,
                        _ => items,
                    };
                    (2 * runs.clone().sum::<usize>() + read, runs.max().unwrap_or(0))
                }
            };
            cost.whole += (table.lasting.len() + streamed) as f64;
            cost.subjects += (table.lasting.len() + subjects) as f64;
        }
        cost
    }

    /// For the names that are still in play.
    pub fn within(self, atom: &Atom, domains: &Domains) -> f64 {
        let share =
            |term| domains.of(term).map_or(1.0, |domain| (domain.size as f64 / self.subjects).min(1.0));
        // A value only filters, so all subjects are still looked at.
        let value = atom
            .arguments
            .get(1)
            .filter(|_| atom.window.is_none())
            .map_or(1.0, |term| share(term).max(0.125));
        self.whole * atom.subject().map_or(1.0, share) * value
    }
}
