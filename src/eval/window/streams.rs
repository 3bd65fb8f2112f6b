//! Each subject's items in a window, from all the tables that entail an atom.

use std::sync::Arc;

use itertools::Itertools;
use smallvec::SmallVec;

use super::bag::{Bag, Item};
use super::force::items_in_force;
use super::{WindowRead, facts, summarised};
use crate::diagnostic::Result;
use crate::eval::context::Stride;
use crate::eval::scan::subjects_of;
use crate::eval::{Context, Rows};
use crate::model::{HashMap, Interval, Name, Names, Run, Segment, Side, Stream, Time, Validity, Value};
use crate::plan::{Aggregate, Members, Summary};

/// Runs that one thread aggregates before a second is worth waking, and items that count as much as a run.
const GRAIN_RUNS: usize = 12_000;
const ITEMS_A_RUN: usize = 32;
/// Subjects whose runs are looked up together, so that their cache misses overlap.
const BATCH: usize = 32;

pub struct Streams<'a> {
    reading: &'a WindowRead<'a>,
    /// A class's items have the member for their value.
    is_class: bool,
    /// The window's instants that are known.
    visible: Interval,
    segments: Vec<&'a Segment>,
    /// Whether each subject's runs are already in the order of items.
    runs_are_ordered: bool,
    /// Where a path is asked for, the stream that holds the runs.
    stream: Option<Stream>,
    reads_only_tails: bool,
    others: HashMap<Name, Others>,
    /// Sorted. Some may have no item.
    pub subjects: Vec<Name>,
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
        reading: &'a WindowRead<'a>,
        members: &'a Members,
        is_class: bool,
        context: &Context<'a>,
    ) -> Self {
        let snapshot = context.snapshot;
        let (wanted, visible) = (reading.wanted, reading.visible());
        let (segments, stream, others, subjects) = Default::default();
        let mut streams = Self {
            reading,
            is_class,
            visible,
            segments,
            runs_are_ordered: !is_class,
            stream,
            reads_only_tails: context.reads_only_tails,
            others,
            subjects,
        };
        for &(predicate, side) in &*members.tables {
            let Some(table) = snapshot.table(predicate) else { continue };
            let segments = if visible.start <= visible.end { table.segments_in(visible) } else { &[] };
            if !segments.is_empty() {
                streams.runs_are_ordered &= streams.segments.is_empty() && side == Side::Subject;
                streams.segments.extend(segments.iter().map(|segment| segment.by(side)));
                streams.stream =
                    matches!(reading.window.summary, Summary::Aggregate(Aggregate::Line | Aggregate::Angle))
                        .then(|| Stream { predicate, segments: segments.to_vec() });
            }
            for fact in facts::lasting(reading, table, side) {
                if let Some((name, value)) = fact.seen_from(side) {
                    streams.others.entry(name).or_default().lasting.push((fact.validity, value));
                }
            }
            for run in facts::carried_in(reading, table, side) {
                streams.others.entry(run.subject).or_default().instants.extend(run.items());
            }
        }
        for (fact, side) in facts::forecasts(reading, members, context) {
            if let Some((name, value)) = fact.seen_from(side) {
                streams.others.entry(name).or_default().instants.push((fact.validity.span().start, value));
            }
        }
        let is_wanted = |name: &Name| wanted.is_none_or(|wanted| wanted.binary_search(name).is_ok());
        let with_others = streams.others.keys().copied().filter(is_wanted).sorted_unstable();
        streams.subjects = subjects_of(&streams.segments, wanted);
        if with_others.len() > 0 {
            streams.subjects = streams.subjects.into_iter().merge(with_others).dedup().collect();
        }
        streams
    }

    /// The rows that `work` gives for each subject that has an item. `effort` is its cost beside an average's.
    pub fn produce(
        &self,
        context: &Context,
        effort: usize,
        work: impl Fn(Name, &Bag, &mut Rows) + Sync,
    ) -> Result<Rows> {
        self.in_batches(context, effort, |subjects, out| {
            self.each_bag(subjects, context.names, |subject, bag| work(subject, bag, out))
        })
    }

    /// Each subject with its aggregate, if that can be had without making bags.
    pub fn summarised(&self, context: &Context) -> Option<Result<Rows>> {
        let Summary::Aggregate(aggregate) = self.reading.window.summary else { return None };
        let is_plain = self.is_plain() && self.others.is_empty() && !self.reading.has_time();
        (is_plain && summarised::applies(aggregate, &self.segments)).then(|| {
            self.in_batches(context, 1, |subjects, out| {
                summarised::rows(aggregate, &self.segments, self.visible, subjects, out)
            })
        })
    }

    /// Whether a subject's runs are its items, if it has nothing else.
    fn is_plain(&self) -> bool {
        self.runs_are_ordered && self.reading.window.force().is_none()
    }

    fn in_batches(
        &self,
        context: &Context,
        effort: usize,
        work: impl Fn(&[Name], &mut Rows) + Sync,
    ) -> Result<Rows> {
        let (runs, items) = self
            .segments
            .iter()
            .fold((0, 0), |(runs, items), segment| (runs + segment.subjects().len(), items + segment.len()));
        let subjects = self
            .segments
            .iter()
            .map(|segment| segment.subjects().len())
            .fold(self.subjects.len(), usize::max);
        let grain =
            GRAIN_RUNS * subjects / (effort * (runs + items / ITEMS_A_RUN + self.others.len())).max(1);
        let batches = self.subjects.chunks(BATCH).collect_vec();
        let interval = if effort == 1 { 32 } else { 2 };
        let stride = Stride { grain: grain / BATCH, interval, rows_each: BATCH };
        context
            .guard
            .produce_in(self.reading.width(), batches.len(), stride, |batch, out| work(batches[batch], out))
    }

    /// Visits each of `subjects` that has an item.
    pub fn each_bag(&self, subjects: &[Name], names: &Names, mut visit: impl FnMut(Name, &Bag)) {
        let mut runs: Vec<SmallVec<[Run; 6]>> = subjects.iter().map(|_| SmallVec::new()).collect();
        let mut found = SmallVec::new();
        for segment in &self.segments {
            segment.runs_within(subjects, self.visible, &mut found);
            for &(place, run) in &found {
                match (&self.stream, self.reads_only_tails) {
                    (Some(_), false) => run.prefetch_pieces(),
                    (Some(_), true) => run.prefetch_ends(),
                    (None, _) => {}
                }
                runs[place].push(run);
            }
        }
        for own in &runs {
            own.first().into_iter().for_each(|run| run.prefetch_time(0));
            own.last().into_iter().for_each(|run| run.prefetch_time(run.len() - 1));
        }
        // A copy for each batch, so that threads do not fight over one reference count.
        let stream = self.stream.clone().map(Arc::new);
        for (&subject, runs) in subjects.iter().zip(&runs) {
            let others = self.others.get(&subject);
            if self.is_plain() && others.is_none() {
                if !runs.is_empty() {
                    visit(subject, &Bag::Runs(runs, stream.as_ref()));
                }
                continue;
            }
            let mut items = self.items(runs, others.unwrap_or(&Others::default()));
            if self.is_class {
                items.iter_mut().for_each(|item| item.value = Value::Name(subject));
            }
            Item::sort(&mut items, names);
            if !items.is_empty() {
                visit(subject, &Bag::Items(&items));
            }
        }
    }

    fn items(&self, runs: &[Run], others: &Others) -> Vec<Item> {
        let mut sequence =
            others.instants.iter().cloned().chain(runs.iter().flat_map(|run| run.items())).collect_vec();
        sequence.sort_by_key(|(time, _)| *time);
        items_in_force(self.reading, &sequence, &others.lasting)
    }
}
