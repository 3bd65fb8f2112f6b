//! The items that have been worked out, and how far they reach. Settled items are kept, and never worked out again.

use std::sync::Arc;

use itertools::Itertools;

use super::item_window::subject_length;
use super::items::Items;
use crate::model::{Duration, HashMap, HoldsNames, Interval, Name, Time, Value};
use crate::plan::{Matching, Plan, Reads, RelationId, StreamRead};

#[derive(Clone, Default)]
pub struct Timeline {
    /// Whether it has answered with hindsight from the start. It then matches tracks so too.
    has_hindsight: Option<bool>,
    /// The heads whose items are joined into runs as they are made, with the longest gap in a run.
    pub(super) join_gaps: HashMap<RelationId, Duration>,
    pub(super) settled: HashMap<RelationId, Settled>,
    /// By head and by what is known: the ends that they cover, and the items there, settled or not.
    pub(super) as_known: HashMap<(RelationId, Time), (Interval, Arc<Items>)>,
}

#[derive(Clone)]
pub(super) struct Settled {
    /// It has every item that ends in these instants.
    pub ends: Interval,
    pub items: Arc<Items>,
    /// For a stream of whole runs, those that go on after `ends`, as far as they had come.
    pub unfinished: Items,
}

impl Timeline {
    /// To be called before the first item is asked for, with how far answers know beyond their instant.
    pub fn start(&mut self, delay: Duration) {
        self.has_hindsight.get_or_insert(delay == Duration::FOREVER);
    }

    /// A timeline with hindsight that only answers at `nows` read. So it need not keep the items that those cannot tell apart.
    pub fn for_answers(plan: &Plan, nows: Interval) -> Self {
        let fresh = Self { has_hindsight: Some(true), ..Self::default() };
        let join_gaps = fresh.missing_streams(plan, &plan.goal_reads(nows, Duration::FOREVER)).filter_map(
            |(id, ends)| Some((id, plan.join_gap(id, nows.start == nows.end && ends.end <= nows.end)?)),
        );
        Self { join_gaps: join_gaps.collect(), ..fresh }
    }

    pub(super) fn matching(&self) -> Matching {
        if self.has_hindsight == Some(false) { Matching::LIVE } else { Matching::HINDSIGHT }
    }

    /// What has to be worked out for the items that end in `ends`, which may start earlier than those.
    pub(super) fn missing(&self, plan: &Plan, id: RelationId, ends: Interval) -> Option<Interval> {
        let from_scratch = plan.prerequisites(id, ends);
        let missing = match self.settled.get(&id).map(|settled| settled.ends) {
            Some(known)
                if known.start <= ends.start && from_scratch.start <= known.end + Duration::MICROSECOND =>
            {
                Interval::new(known.end + Duration::MICROSECOND, ends.end)
            }
            _ => from_scratch,
        };
        missing.overlap(Interval::ALL)
    }

    /// As `Plan::reads`, without what has been worked out.
    pub fn reads(&self, plan: &Plan, nows: Interval, delay: Duration) -> Reads {
        self.reads_below(plan, plan.goal_reads(nows, delay), delay, Time::MIN)
    }

    /// All that it still takes to give what is `asked` with hindsight, once all items up to `done` have been worked out.
    /// A run can be of any length, but those that have yet to end are known by then.
    pub fn reads_after(&self, plan: &Plan, asked: &Reads, done: Time) -> Reads {
        self.reads_below(plan, asked.clone(), Duration::FOREVER, self.runs_from(plan, done))
    }

    /// Has a head's items kept as they are made, and not joined into runs.
    pub fn keep_apart(&mut self, id: RelationId) {
        self.join_gaps.remove(&id);
    }

    /// Takes `items` for all of a head's items that end by `last`, and no run for unfinished then.
    pub fn assume(&mut self, id: RelationId, items: Arc<Items>, last: Time) {
        let unfinished = Items::new(items.arguments.width());
        self.settled.insert(id, Settled { ends: Interval::new(Time::MIN, last), items, unfinished });
    }

    /// A head's settled items that end in `ends`, and its whole runs that go on after all settled ones.
    pub fn settled_in(&self, id: RelationId, ends: Interval) -> Option<[Items; 2]> {
        self.settled.get(&id).map(|settled| [settled.items.ending_in(ends), settled.unfinished.clone()])
    }

    /// No run that ends after `done` starts before this instant.
    fn runs_from(&self, plan: &Plan, done: Time) -> Time {
        // Items that have been assumed may outlast the runs that they come from.
        let is_long = |id: &&RelationId| {
            plan.relation(**id).has_whole_runs()
                || plan.relation(**id).longest_item == Duration::FOREVER
                    && self.settled.get(id).is_some_and(|settled| settled.ends.end == Time::MAX)
        };
        let whole = plan.timed.iter().filter(is_long);
        let earliest = |id: &RelationId| {
            let Some(Settled { ends, items, unfinished }) = self.settled.get(id) else { return Time::MIN };
            let later = items.touching(Interval::new(done, Time::MAX)).map(|index| items.times[index]);
            later
                .chain(unfinished.times.iter().copied())
                .map(|run| run.start)
                .fold(done.min(ends.end), Time::min)
        };
        whole.map(earliest).min().unwrap_or(Time::MIN)
    }

    fn reads_below(&self, plan: &Plan, reads: Reads, delay: Duration, runs_from: Time) -> Reads {
        // Without hindsight, a pulse of the past works out again the items that had not settled by then.
        let reads_items = |id: RelationId| {
            plan.relation(id)
                .atoms()
                .any(|atom| atom.source.relation().is_some_and(|used| plan.is_timed(used)))
        };
        let looks_back = delay != Duration::FOREVER && plan.pulsed().any(reads_items);
        plan.reads_below(reads, delay, runs_from, &|id, ends| match self.missing(plan, id, ends) {
            missing if looks_back => Some(missing.map_or(ends, |missing| missing.hull(ends))),
            missing => missing,
        })
    }

    /// What it takes to work out the missing items that are `asked` with hindsight, from `done` up to `until`.
    pub fn reads_until(&self, plan: &Plan, asked: &Reads, done: Time, until: Time) -> Reads {
        let streams = self.missing_streams(plan, asked).filter_map(|(id, ends)| {
            let ends = ends.overlap(Interval::new(Time::MIN, until))?;
            Some((id, StreamRead { ends, last: ends.end, carries: false }))
        });
        self.reads_below(
            plan,
            Reads { streams: streams.collect(), ..Reads::default() },
            Duration::FOREVER,
            self.runs_from(plan, done),
        )
    }

    /// For each head that what is `asked` with hindsight leads to, the ends of the items that it lacks.
    pub fn missing_streams<'t>(
        &'t self,
        plan: &'t Plan,
        asked: &Reads,
    ) -> impl Iterator<Item = (RelationId, Interval)> + use<'t> {
        let streams = self.reads_after(plan, asked, Time::MIN).streams.into_iter();
        streams.filter_map(move |(id, read)| Some((id, self.missing(plan, id, read.with_carried())?)))
    }

    /// Drops the items that `later`, which has all that will still be read, does not read.
    pub fn forget_all_but(&mut self, later: &Reads) {
        self.as_known.clear();
        for (id, settled) in &mut self.settled {
            let after = settled.ends.end + Duration::MICROSECOND;
            let (cut, carries) = later
                .streams
                .get(id)
                .map_or((after, false), |read| (read.ends.start.min(after), read.carries));
            let items = &*settled.items;
            if cut <= settled.ends.start
                || 4 * items.touching(Interval::new(Time::MIN, cut - Duration::MICROSECOND)).count()
                    <= items.len()
            {
                continue;
            }
            let mut kept =
                items.touching(Interval::new(cut, Time::MAX)).map(|index| index as u32).collect_vec();
            if carries {
                let index = items.index(&(0..subject_length(items.arguments.width())).collect_vec());
                let last = (0..index.len())
                    .flat_map(|group| index.within(items, group, Interval::instant(cut), true));
                kept =
                    last.copied().filter(|&last| items.times[last as usize].end < cut).chain(kept).collect();
            } else {
                settled.ends.start = cut;
            }
            settled.items = Arc::new(items.pick(&kept));
        }
    }

    /// Drops the items that have not settled, since facts have come that they may depend on.
    pub fn revise(&mut self) {
        self.as_known.clear();
    }

    /// Lets `change` replace values in every item, as it must when names get other numbers.
    pub fn change_values(&mut self, mut change: impl FnMut(&mut [Value])) {
        self.as_known.clear();
        for Settled { items, unfinished, .. } in self.settled.values_mut() {
            for items in [Arc::make_mut(items), unfinished] {
                change(items.arguments.values_mut());
                items.note_change(0);
            }
        }
    }
}

impl HoldsNames for Timeline {
    fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        let Self { settled, as_known, has_hindsight: _, join_gaps: _ } = self;
        let settled =
            settled.values().flat_map(|Settled { items, unfinished, ends: _ }| [&**items, unfinished]);
        settled
            .chain(as_known.values().map(|(_, items)| &**items))
            .for_each(|items| items.arguments.each_name(visit));
    }
}
