//! Drops what is too old to matter.

use std::sync::Arc;

use itertools::Itertools;

use super::MemoryStore;
use crate::model::{Fact, HashMap, HashSet, Interval, Name, Predicate, Run, Segment, Side, Time, Validity};
use crate::snapshot::Table;

/// What stays of one table's past.
#[derive(Clone, Copy)]
pub struct Kept {
    /// Facts at instants stay from here on, to the segment.
    pub instants: Time,
    /// Interval facts stay that last until here.
    pub intervals: Time,
    /// Forecasts stay from the newest at this instant on.
    pub forecasts: Time,
    /// Whether each name's last item before that stays too, for `hold`.
    pub carries: bool,
}

impl MemoryStore {
    /// When each subject last has a timed fact, in the tables that `counts`.
    pub fn last_seen(&self, counts: impl Fn(Predicate) -> bool) -> HashMap<Name, Time> {
        let mut last = HashMap::default();
        for (_, table) in
            self.current.tables.iter().filter(|(predicate, table)| table.is_timed && counts(**predicate))
        {
            let rows = table.rows().filter_map(|fact| match fact.validity {
                Validity::Always => None,
                Validity::Since(start) => Some((fact.subject, start)),
                other => Some((fact.subject, other.span().end)),
            });
            for (subject, time) in
                table.seen_subjects.iter().map(|(name, seen)| (*name, seen.end)).chain(rows)
            {
                last.entry(subject).and_modify(|known| *known = time.max(*known)).or_insert(time);
            }
        }
        last
    }

    /// Drops these subjects from the tables that `applies` to: that they were seen, their timed rows, and with
    /// `wholly` their static facts. Their items go with their segments.
    pub fn forget(&mut self, subjects: &HashSet<Name>, wholly: bool, applies: impl Fn(Predicate) -> bool) {
        let goes =
            |fact: &Fact| (wholly || fact.validity != Validity::Always) && subjects.contains(&fact.subject);
        for (&predicate, table) in
            self.current.tables.iter_mut().filter(|(predicate, _)| applies(**predicate))
        {
            let is_seen =
                |name| table.seen_subjects.contains_key(name) || table.seen_objects.contains_key(name);
            if !table.rows().any(goes) && !subjects.iter().any(is_seen) {
                continue;
            }
            let table = Arc::make_mut(table);
            table.lasting.retain(|fact| !goes(fact));
            table.forecasts.retain(|fact| !goes(fact));
            table.seen_subjects.retain(|name, _| !subjects.contains(name));
            table.seen_objects.retain(|name, _| !subjects.contains(name));
            self.log.changes.forgotten.insert(predicate);
        }
    }

    pub fn evict(&mut self, kept: impl Fn(Predicate) -> Kept) {
        for (&predicate, table) in self.current.tables.iter_mut().filter(|(_, table)| table.is_timed) {
            let (Kept { instants, intervals, forecasts, carries }, table) =
                (kept(predicate), Arc::make_mut(table));
            table.lasting.retain(|fact| fact.validity.span().end >= intervals);
            let newest: HashMap<Name, Option<Time>> = table
                .newest_forecasts(forecasts)
                .map(|fact| (fact.subject, fact.validity.issued()))
                .collect();
            table.forecasts.retain(|fact| {
                newest.get(&fact.subject).is_none_or(|issued| fact.validity.issued() >= *issued)
            });
            let count = table.segments.partition_point(|segment| segment.span().end < instants);
            let carried = if carries { last_items(table, count) } else { Vec::new() };
            table.segments.splice(..count, carried);
        }
    }

    /// Drops the rows of this table that `goes`.
    pub fn remove_rows(&mut self, predicate: Predicate, goes: impl Fn(&Fact) -> bool) {
        let table = self.table(predicate);
        table.lasting.retain(|fact| !goes(fact));
        table.forecasts.retain(|fact| !goes(fact));
        self.log.note_revision(predicate);
    }

    /// Visits each name that it holds, with repeats. It must be settled.
    pub fn each_name(&self, mut visit: impl FnMut(Name)) {
        for (predicate, table) in &self.current.tables {
            let rows = table.rows();
            let in_rows = rows.flat_map(|fact| fact.value.name().into_iter().chain([fact.subject]));
            let seen = table.seen_subjects.keys().chain(table.seen_objects.keys()).copied();
            in_rows.chain(seen).chain([predicate.name]).for_each(&mut visit);
            for segment in &table.segments {
                segment.subjects().iter().copied().for_each(&mut visit);
                if segment.has_objects() {
                    segment.items().filter_map(|(.., value)| value.name()).for_each(&mut visit);
                }
            }
        }
    }
}

/// The table's first `count` segments, cut down to the last instant of each name that it still knows.
fn last_items(table: &Table, count: usize) -> Vec<Arc<Segment>> {
    let mut covered: HashSet<(Side, Name)> = HashSet::default();
    let mut slim = |segment: &Arc<Segment>| {
        let mut instants = Vec::new();
        for side in [Side::Subject, Side::Object] {
            let runs = segment.by(side).runs().filter(|run| table.seen(side).contains_key(&run.subject));
            for run in runs.filter(|run| covered.insert((side, run.subject))) {
                let last = Interval::instant(run.span().end);
                match side {
                    Side::Subject => instants.push((run.subject, last)),
                    Side::Object => {
                        let subjects = run
                            .within(last)
                            .into_iter()
                            .flat_map(Run::items)
                            .filter_map(|(_, value)| value.name());
                        instants.extend(subjects.map(|subject| (subject, last)));
                    }
                }
            }
        }
        let instants = instants.into_iter().sorted_unstable().dedup();
        let runs =
            instants.filter_map(|(subject, instant)| segment.run_of(subject)?.within(instant)).collect_vec();
        (!runs.is_empty()).then(|| Arc::new(Segment::of_runs(segment.span().start, &runs)))
    };
    let mut carried = table.segments[..count].iter().rev().filter_map(&mut slim).collect_vec();
    carried.reverse();
    carried
}
