//! Each track's forward pass of map matching, kept so that a later tick only extends it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use itertools::Itertools;

use crate::eval::map_context::MapContext;
use crate::eval::scan::{self, series};
use crate::eval::{Context, parallel};
use crate::model::{Duration, HashMap, HoldsNames, Interval, Name, Time, Value};
use crate::plan::{MATCH_WARM_UP, matching_start};
use crate::spatial::{BestPath, LaneGraph, MAX_GAP, Mark, Trellis};

/// Windows of different lengths start their matching at different instants.
const KEPT_STARTS: usize = 5;
const GRAIN: usize = 256;

#[derive(Default)]
pub struct Trellises(Mutex<Passes>);

#[derive(Default)]
struct Passes {
    /// By the instant that they start at, the latest used last.
    by_start: Vec<(Time, HashMap<Name, Mutex<Pass>>)>,
    /// No window will start earlier.
    first: Option<Time>,
    /// Freeing a minute's passes takes long, so it waits until the tick is over.
    spent: Vec<(Time, HashMap<Name, Mutex<Pass>>)>,
}

#[derive(Default)]
struct Pass {
    trellis: Trellis,
    early: Option<Early>,
}

/// Samples that were matched before their tick, while others could still come in between.
struct Early {
    mark: Mark,
    span: Interval,
    /// The positions and headings in it then.
    items: usize,
}

pub struct Matcher<'m> {
    map_context: &'m MapContext,
    context: &'m Context<'m>,
    pub graph: &'m LaneGraph,
    /// The last entry is this matcher's.
    passes: MutexGuard<'m, Passes>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Adds a subject's samples in `unread` to its forward pass. Gives the count of positions and headings in it.
pub fn extend_trellis(
    trellis: &mut Trellis,
    subject: Name,
    unread: Interval,
    map: &MapContext,
    context: &Context,
) -> usize {
    let (sources, graph) = (&map.sources, map.lanes(context));
    let positions = series(&sources.pos, context, subject, unread);
    let headings = series(&sources.heading, context, subject, unread);
    for (time, position) in &positions {
        let heading =
            headings.get(headings.partition_point(|(then, _)| then < time)).filter(|(then, _)| then == time);
        if let Value::Point(point) = position {
            trellis.push(graph, *time, *point, heading.and_then(|(_, heading)| heading.number()));
        }
    }
    positions.len() + headings.len()
}

impl Trellises {
    pub fn restart(&self, subjects: impl Iterator<Item = Name>) {
        let mut passes = lock(&self.0);
        subjects.for_each(|subject| passes.by_start.iter_mut().for_each(|(_, all)| _ = all.remove(&subject)));
    }

    pub fn forget_before(&self, first: Time) {
        let mut passes = lock(&self.0);
        passes.first = Some(first);
        passes.spent = passes.by_start.extract_if(.., |(start, _)| *start < matching_start(first)).collect();
    }

    /// Extends the passes that later windows will need, for the tracks that are matched now.
    pub fn prepare(&self, map_context: &MapContext, known: Time, context: &Context) {
        lock(&self.0).spent.clear();
        let Some(oldest) = lock(&self.0).by_start.iter().map(|(start, _)| *start).min() else { return };
        let subjects = self.current(known, |_| true);
        for start in
            Interval::new(oldest.max(known - MATCH_WARM_UP - MATCH_WARM_UP), known).pulses(MATCH_WARM_UP)
        {
            let matcher = Matcher::new(map_context, context, start + MATCH_WARM_UP, subjects.iter().copied());
            parallel::map(subjects.len(), GRAIN, |index| drop(matcher.extended(subjects[index], known)));
        }
    }

    /// Extends the passes that the next tick will need by what has come in `unanswered`, which ends with it.
    pub fn anticipate(&self, map_context: &MapContext, unanswered: Interval, context: &Context) {
        let starts = lock(&self.0).by_start.iter().map(|(start, _)| *start).collect_vec();
        for start in starts.into_iter().filter(|start| *start + MATCH_WARM_UP <= unanswered.end) {
            let subjects = self.current(unanswered.start, |own| own == start);
            let matcher = Matcher::new(map_context, context, start + MATCH_WARM_UP, std::iter::empty());
            parallel::map(subjects.len(), GRAIN, |index| matcher.extend_early(subjects[index], unanswered));
        }
    }

    /// The subjects whose tracks go on at `time`, in the passes with these starts.
    fn current(&self, time: Time, has_start: impl Fn(Time) -> bool) -> Vec<Name> {
        let goes_on =
            |pass| lock::<Pass>(pass).trellis.last_time().is_some_and(|last| last + MAX_GAP >= time);
        let passes = lock(&self.0);
        let all = passes.by_start.iter().filter(|(start, _)| has_start(*start)).flat_map(|(_, all)| all);
        all.filter(|(_, pass)| goes_on(pass)).map(|(subject, _)| *subject).sorted_unstable().dedup().collect()
    }
}

impl<'m> Matcher<'m> {
    /// For the tracks of `subjects` in a window that starts at `first`.
    pub fn new(
        map_context: &'m MapContext,
        context: &'m Context<'m>,
        first: Time,
        subjects: impl Iterator<Item = Name>,
    ) -> Self {
        let (graph, start, mut passes) =
            (map_context.lanes(context), matching_start(first), lock(&map_context.trellises.0));
        let known = passes.by_start.iter().position(|(known, _)| *known == start);
        let mut entry =
            known.map_or_else(|| (start, HashMap::default()), |index| passes.by_start.remove(index));
        subjects.for_each(|subject| _ = entry.1.entry(subject).or_default());
        if passes.by_start.len() == KEPT_STARTS {
            passes.by_start.remove(0);
        }
        passes.by_start.push(entry);
        Self { map_context, context, graph, passes }
    }

    /// With the instant that it starts at. What has been matched early is taken back if more has come since.
    fn pass(&self, subject: Name) -> (MutexGuard<'_, Pass>, Time) {
        let (sources, snapshot) = (&self.map_context.sources, self.context.snapshot);
        let (start, passes) = &self.passes.by_start[self.passes.by_start.len() - 1];
        let mut pass = lock(&passes[&subject]);
        let count = |span| {
            let tables =
                [&sources.pos, &sources.heading].map(|members| scan::tables(&members.tables, snapshot));
            let runs =
                tables.into_iter().flatten().flat_map(|(table, side)| table.runs_of(side, subject, span));
            runs.map(|run| run.len()).sum::<usize>()
        };
        if let Some(early) = pass.early.take_if(|early| count(early.span) != early.items) {
            pass.trellis.rewind(early.mark);
        }
        (pass, *start)
    }

    /// Gives the span that it has read, and the count of positions and headings in it.
    fn extend(&self, trellis: &mut Trellis, subject: Name, whole: Interval) -> (Interval, usize) {
        let unread = Interval::new(
            trellis.last_time().map_or(whole.start, |last| last + Duration::MICROSECOND),
            whole.end,
        );
        (unread, extend_trellis(trellis, subject, unread, self.map_context, self.context))
    }

    fn extend_early(&self, subject: Name, unanswered: Interval) {
        let (mut pass, start) = self.pass(subject);
        // An item that comes after its tick restarts the track.
        pass.early.take_if(|early| early.span.end < unanswered.start);
        if pass.early.is_none() {
            self.forget(&mut pass.trellis, start);
            let mark = pass.trellis.mark();
            let (span, items) = self.extend(&mut pass.trellis, subject, Interval::new(start, unanswered.end));
            pass.early = Some(Early { mark, span, items });
        }
    }

    fn extended(&self, subject: Name, until: Time) -> MutexGuard<'_, Pass> {
        let (mut pass, start) = self.pass(subject);
        if pass.early.as_ref().is_none_or(|early| early.span.end < until) {
            self.extend(&mut pass.trellis, subject, Interval::new(start, until));
            self.forget(&mut pass.trellis, start);
        }
        pass
    }

    /// The warm-up is never decoded, but for the item that is carried into a window.
    fn forget(&self, trellis: &mut Trellis, start: Time) {
        trellis.forget_before(self.passes.first.unwrap_or(Time::MIN).max(start + MATCH_WARM_UP) - MAX_GAP);
    }

    /// Reads the best path from `start` on, knowing the track up to `until`.
    pub fn decode<T>(&self, subject: Name, start: Time, until: Time, read: impl FnOnce(&BestPath) -> T) -> T {
        read(self.extended(subject, until).trellis.decode(self.graph, start, until))
    }
}

impl HoldsNames for Trellises {
    fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        let Passes { by_start, first: _, spent: _ } = &*lock(&self.0);
        by_start.iter().flat_map(|(_, passes)| passes.keys().copied()).for_each(visit);
    }
}
