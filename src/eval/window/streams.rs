//! Each subject's items in a window, from all the tables that entail an atom.

use std::ops::Range;

use itertools::{EitherOrBoth, Itertools};

use super::Reading;
use super::bag::{Bag, Item};
use super::force::{View, in_force};
use crate::eval::scan::tables;
use crate::model::{Duration, HashMap, Interval, Name, Names, Side, Time, Validity, Value};
use crate::plan::Members;
use crate::snapshot::{Run, Snapshot, Table};

/// Items that one thread aggregates before a second is worth waking.
const GRAIN_ITEMS: usize = 30_000;

pub struct Streams<'a> {
    reading: &'a Reading<'a>,
    /// A class's items have the member for their value.
    is_class: bool,
    /// The window's instants that are known.
    visible: Interval,
    /// By subject. They are cut to the window only when a thread takes the subject.
    runs: Vec<Run<'a>>,
    /// Whether each subject's runs are already in the order of items.
    runs_are_ordered: bool,
    others: HashMap<Name, Others>,
    subjects: Vec<(Name, Range<usize>)>,
}

/// What a subject has besides runs in the window.
#[derive(Default)]
struct Others {
    /// Forecasts, and what was in force before the window.
    instants: Vec<(Time, Value)>,
    lasting: Vec<(Validity, Value)>,
}

impl<'a> Streams<'a> {
    pub fn gather(
        reading: &'a Reading<'a>,
        members: &'a Members,
        is_class: bool,
        snapshot: &'a Snapshot,
    ) -> Self {
        let Reading { span, moment, wanted, .. } = *reading;
        let visible = Interval::new(span.start, span.end.min(moment.known));
        let (runs, others, subjects) = Default::default();
        let mut streams =
            Self { reading, is_class, visible, runs, runs_are_ordered: !is_class, others, subjects };
        for (table, side) in tables(&members.tables, snapshot) {
            let before = streams.runs.len();
            if visible.start <= visible.end {
                table
                    .segments_in(visible)
                    .iter()
                    .for_each(|segment| segment.by(side).collect_runs(wanted, &mut streams.runs));
            }
            streams.runs_are_ordered &= streams.runs.len() == before || before == 0 && side == Side::Subject;
            for (name, value, validity) in table.lasting_for(side, wanted) {
                if validity.span().overlap(span).is_some() && validity.span().start <= moment.known {
                    streams.others.entry(name).or_default().lasting.push((validity, value));
                }
            }
            streams.carry_in(table, side);
        }
        if span.end > moment.now {
            streams.add_forecasts(members, snapshot);
        }
        streams.list_subjects();
        streams
    }

    fn carry_in(&mut self, table: &Table, side: Side) {
        let Reading { span, moment, wanted, window, .. } = *self.reading;
        let Some(force) = window.force() else { return };
        let before = Interval::new(span.start - force, (span.start - Duration::TICK).min(moment.known));
        let everyone = || {
            table
                .seen(side)
                .iter()
                .filter(|(_, seen)| seen.overlap(before).is_some())
                .map(|(name, _)| *name)
                .collect_vec()
        };
        for name in wanted.map_or_else(everyone, <[Name]>::to_vec) {
            if let Some(last) = table.last_in(side, name, before) {
                self.others.entry(name).or_default().instants.extend(last.items());
            }
        }
    }

    /// A subject's newest forecast over all member tables, beyond `now` and its last recorded item.
    fn add_forecasts(&mut self, members: &Members, snapshot: &Snapshot) {
        let Reading { span, moment, .. } = *self.reading;
        let tables = tables(&members.tables, snapshot);
        let announced = tables
            .clone()
            .flat_map(|(table, side)| table.newest_forecasts(moment.past()).map(move |fact| (fact, side)));
        let ahead = Interval::new(moment.now, moment.known);
        for ((subject, side), facts) in announced.into_group_map_by(|(fact, side)| (fact.subject, *side)) {
            let same_side = tables.clone().filter(|(_, other)| *other == side);
            let recorded = same_side
                .filter_map(|(table, _)| table.last_instant(subject, ahead))
                .fold(moment.now, Time::max);
            for (fact, _) in facts.iter().max_set_by_key(|(fact, _)| fact.validity.issued()) {
                let at = fact.validity.span().start;
                if let Some((name, value)) = fact.seen_from(side).filter(|_| recorded < at && at <= span.end)
                {
                    self.others.entry(name).or_default().instants.push((at, value));
                }
            }
        }
    }

    fn list_subjects(&mut self) {
        // Each segment gave a sorted stretch, so this is a merge, and it keeps time order.
        self.runs.sort_by_key(|run| run.subject);
        let mut end = 0;
        let with_runs = self.runs.chunk_by(|a, b| a.subject == b.subject).map(|runs| {
            end += runs.len();
            (runs[0].subject, end - runs.len()..end)
        });
        let is_wanted =
            |name: &Name| self.reading.wanted.is_none_or(|wanted| wanted.binary_search(name).is_ok());
        let with_others = self.others.keys().copied().filter(is_wanted).sorted_unstable();
        let merged = with_runs.merge_join_by(with_others, |(a, _), b| a.cmp(b));
        self.subjects = merged
            .map(|subject| match subject {
                EitherOrBoth::Left(found) | EitherOrBoth::Both(found, _) => found,
                EitherOrBoth::Right(name) => (name, 0..0),
            })
            .collect();
    }

    pub fn len(&self) -> usize {
        self.subjects.len()
    }

    pub fn subjects(&self) -> impl Iterator<Item = Name> {
        self.subjects.iter().map(|(subject, _)| *subject)
    }

    /// How many subjects are worth a thread.
    pub fn grain(&self) -> usize {
        GRAIN_ITEMS * self.len() / self.runs.iter().map(Run::len).sum::<usize>().max(1)
    }

    /// Calls `use_bag` with the subject at `index`, unless it has no item.
    pub fn with_bag(&self, index: usize, names: &Names, use_bag: impl FnOnce(Name, &Bag)) {
        let (subject, range) = self.subjects[index].clone();
        let runs = self.runs[range].iter().filter_map(|run| run.within(self.visible)).collect_vec();
        let others = self.others.get(&subject);
        if self.runs_are_ordered && others.is_none() && self.reading.window.force().is_none() {
            if !runs.is_empty() {
                use_bag(subject, &Bag::Runs(&runs));
            }
            return;
        }
        let mut items = self.items(&runs, others.unwrap_or(&Others::default()));
        if self.is_class {
            items.iter_mut().for_each(|item| item.value = Value::Name(subject));
        }
        Item::sort(&mut items, names);
        if !items.is_empty() {
            use_bag(subject, &Bag::Items(&items));
        }
    }

    fn items(&self, runs: &[Run], others: &Others) -> Vec<Item> {
        let Reading { span, window, .. } = *self.reading;
        let view = View::of(window);
        let mut sequence =
            others.instants.iter().cloned().chain(runs.iter().flat_map(|run| run.items())).collect_vec();
        sequence.sort_by_key(|(time, _)| *time);
        let mut items = Vec::with_capacity(sequence.len());
        in_force(&sequence, window.force().unwrap_or_default(), span, view, |time, during, value| {
            items.push(Item { time, value: value.clone(), during })
        });
        // Static and interval facts hold for their own time, whatever else the subject reports.
        for (validity, value) in &others.lasting {
            let Some(held) = validity.span().overlap(span) else { continue };
            let item = |time, during| Item { time, value: value.clone(), during };
            match (view, validity) {
                (View::Sampled(period), _) => {
                    items.extend(held.pulses(period).map(|pulse| item(pulse, None)))
                }
                (View::Exact, _) => items.push(item(held.start, Some(held))),
                (View::Carried, Validity::During(whole)) => items.push(item(held.start, Some(*whole))),
                (View::Carried, _) => items.push(item(held.start, None)),
            }
        }
        items
    }
}
