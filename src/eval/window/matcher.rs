//! Each track's forward pass of map matching, kept so that a later tick only extends it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use itertools::Itertools;

use crate::eval::scan::series;
use crate::eval::surroundings::Surroundings;
use crate::eval::{Context, parallel};
use crate::model::{Duration, HashMap, Interval, Name, Time, Value};
use crate::plan::{MATCH_WARM_UP, matching_start};
use crate::spatial::{LaneGraph, MAX_GAP, Trellis};

/// Windows of different lengths start their matching at different instants.
const KEPT_STARTS: usize = 5;
const GRAIN: usize = 256;

#[derive(Default)]
pub struct Trellises(Mutex<Passes>);

#[derive(Default)]
struct Passes {
    /// By the instant that they start at, the latest used last.
    by_start: Vec<(Time, HashMap<Name, Mutex<Trellis>>)>,
    /// No window will start earlier.
    first: Option<Time>,
}

pub struct Matcher<'m> {
    surroundings: &'m Surroundings,
    context: &'m Context<'m>,
    pub graph: &'m LaneGraph,
    /// The last entry is this matcher's.
    passes: MutexGuard<'m, Passes>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Trellises {
    pub fn restart(&self, subjects: impl Iterator<Item = Name>) {
        let mut passes = lock(&self.0);
        subjects.for_each(|subject| passes.by_start.iter_mut().for_each(|(_, all)| _ = all.remove(&subject)));
    }

    pub fn forget_before(&self, first: Time) {
        let mut passes = lock(&self.0);
        passes.first = Some(first);
        passes.by_start.retain(|(start, _)| *start >= matching_start(first));
    }

    /// Extends the passes that later windows will need, for the tracks that are matched now.
    pub fn prepare(&self, surroundings: &Surroundings, known: Time, context: &Context) {
        let passes = lock(&self.0);
        let Some(oldest) = passes.by_start.iter().map(|(start, _)| *start).min() else { return };
        let is_current =
            |trellis: &Mutex<Trellis>| lock(trellis).last_time().is_some_and(|last| last + MAX_GAP >= known);
        let tracks =
            passes.by_start.iter().flat_map(|(_, all)| all).filter(|(_, trellis)| is_current(trellis));
        let subjects = tracks.map(|(subject, _)| *subject).sorted_unstable().dedup().collect_vec();
        drop(passes);
        for start in
            Interval::new(oldest.max(known - MATCH_WARM_UP - MATCH_WARM_UP), known).pulses(MATCH_WARM_UP)
        {
            let matcher =
                Matcher::new(surroundings, context, start + MATCH_WARM_UP, subjects.iter().copied());
            parallel::map(subjects.len(), GRAIN, |index| drop(matcher.extended(subjects[index], known)));
        }
    }
}

impl<'m> Matcher<'m> {
    /// For the tracks of `subjects` in a window that starts at `first`.
    pub fn new(
        surroundings: &'m Surroundings,
        context: &'m Context<'m>,
        first: Time,
        subjects: impl Iterator<Item = Name>,
    ) -> Self {
        let (graph, start, mut passes) =
            (surroundings.lanes(context), matching_start(first), lock(&surroundings.trellises.0));
        let known = passes.by_start.iter().position(|(known, _)| *known == start);
        let mut entry =
            known.map_or_else(|| (start, HashMap::default()), |index| passes.by_start.remove(index));
        subjects.for_each(|subject| _ = entry.1.entry(subject).or_default());
        if passes.by_start.len() == KEPT_STARTS {
            passes.by_start.remove(0);
        }
        passes.by_start.push(entry);
        Self { surroundings, context, graph, passes }
    }

    fn extended(&self, subject: Name, until: Time) -> MutexGuard<'_, Trellis> {
        let (context, sources) = (self.context, &self.surroundings.sources);
        let (start, trellises) = &self.passes.by_start[self.passes.by_start.len() - 1];
        let mut trellis = lock(&trellises[&subject]);
        let unread = Interval::new(trellis.last_time().map_or(*start, |last| last + Duration::TICK), until);
        let headings = series(&sources.heading, context, subject, unread);
        for (time, position) in series(&sources.pos, context, subject, unread) {
            let heading = headings
                .get(headings.partition_point(|(then, _)| *then < time))
                .filter(|(then, _)| *then == time);
            if let Value::Point(point) = position {
                trellis.push(self.graph, time, point, heading.and_then(|(_, heading)| heading.number()));
            }
        }
        // The warm-up is never decoded, but for the item that is carried into a window.
        trellis.forget_before(self.passes.first.unwrap_or(Time::MIN).max(*start + MATCH_WARM_UP) - MAX_GAP);
        trellis
    }

    /// The instants, lanes and metres along them in `span`, knowing the track up to `until`.
    pub fn decode(&self, subject: Name, span: Interval, until: Time) -> Vec<(Time, usize, f64)> {
        self.extended(subject, until).decode(self.graph, span, until)
    }
}
