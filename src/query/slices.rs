//! Takes timed rules through a recording slice by slice. Each slice fetches only what its items read, and then
//! drops what no later slice does, so memory does not grow with the recording's length.

use itertools::Itertools;

use super::Watchdog;
use super::replay::MAX_TICKS;
use crate::diagnostic::Result;
use crate::eval::{Context, Evaluator, Guard, PlanCache, SharedCache, Timeline};
use crate::kb::KnowledgeBase;
use crate::model::{Duration, Interval, Time};
use crate::plan::{Plan, Reads, Source};
use crate::store::Kept;

/// From a database or a swap file a slice is short, since its facts are what fills memory.
const STORED_SLICE: Duration = Duration::of_seconds(120);
const LOADED_SLICE: Duration = Duration::of_seconds(600);
/// A sparse recording, such as a controller's log, has slices of about this many items, up to the longest.
const SLICE_ITEMS: f64 = 100_000.0;
const LONGEST_SLICE: Duration = Duration::of_seconds(6 * 3600);
/// A recording of years has longer slices instead.
const MAX_SLICES: i64 = 10_000;

/// Adds to `timeline` all items that are `asked` with hindsight, and fetches the facts that are asked besides. The
/// whole runs in it must reach up to `done`, which is `Time::MIN` for an empty timeline.
pub fn work_out(
    kb: &mut KnowledgeBase,
    plan: &Plan,
    asked: &Reads,
    (timeline, done): (Timeline, Time),
    watchdog: &Watchdog,
) -> Result<Timeline> {
    // The plan and the items have the names of this state of the knowledge base, so it must not be read afresh.
    let was_watched = std::mem::replace(&mut kb.is_watched, true);
    let followed = kb.remote.as_mut().map(|remote| std::mem::replace(&mut remote.follows, false));
    let may_evict = !was_watched && (kb.knowledge.store.is_swapped() || kb.can_fetch_again());
    let outcome = go_through(kb, plan, asked, (timeline, done), watchdog, may_evict);
    kb.is_watched = was_watched;
    kb.remote.iter_mut().zip(followed).for_each(|(remote, follows)| remote.follows = follows);
    watchdog.settings.progress.finish_and_clear();
    outcome
}

fn go_through(
    kb: &mut KnowledgeBase,
    plan: &Plan,
    asked: &Reads,
    (timeline, done): (Timeline, Time),
    watchdog: &Watchdog,
    may_evict: bool,
) -> Result<Timeline> {
    let (snapshot, settings) = (kb.knowledge.store.snapshot(), watchdog.settings);
    let (mut cache, mut shared) = (PlanCache::new(plan, snapshot, false), SharedCache::new([]));
    cache.timeline = timeline;
    let wanted = cache.timeline.missing_streams(plan, asked).map(|(_, ends)| ends).reduce(Interval::hull);
    let length = slice_length(kb);
    let filled = wanted.zip(snapshot.extent).map(|(wanted, extent)| wanted.clipped(extent));
    filled.into_iter().try_for_each(|filled| check_pulses(plan, filled))?;
    let ends = slice_ends(filled, length);
    if ends.len() > 1 {
        settings.progress.set_length(ends.len() as u64);
    }
    for (done, until) in [done].into_iter().chain(ends.into_iter().filter(|end| *end > done)).tuple_windows()
    {
        let reads = cache.timeline.reads_until(plan, asked, done, until);
        kb.provide(&|| watchdog.check(), |_, _| Ok(((), reads.needs.clone())))?;
        let guard = Guard { max_rows: settings.max_rows, interrupt: &|| watchdog.check() };
        let context = Context::new(kb.knowledge.store.snapshot(), &kb.knowledge.names, guard);
        let mut evaluator = Evaluator::new(plan, context, &mut cache, &mut shared);
        let outcome = evaluator.work_out(&reads, Time::MAX);
        kb.warnings.extend(evaluator.into_warnings());
        outcome?;
        if until < Time::MAX {
            cache.timeline.forget_all_but(&cache.timeline.reads_after(plan, asked, Time::MIN));
            let later = cache.timeline.reads_after(plan, asked, until);
            shared.forget_lanes_before(later.matched_from.unwrap_or(Time::MAX));
            if may_evict {
                let nothing = Kept { instants: until, intervals: until, forecasts: until, carries: false };
                let kept = kb.knowledge.kept_for(later.needs, nothing, Time::MIN);
                kb.evict(|predicate| kept.get(&predicate).copied().unwrap_or(nothing));
            }
            settings.progress.inc(1);
            watchdog.restart();
        }
    }
    let rest = cache.timeline.reads_after(plan, asked, Time::MIN).needs;
    kb.provide(&|| watchdog.check(), |_, _| Ok((cache.timeline, rest)))
}

fn slice_length(kb: &KnowledgeBase) -> Duration {
    let (store, shortest) = (&kb.knowledge.store, if kb.is_partial() { STORED_SLICE } else { LOADED_SLICE });
    let Some(extent) = store.snapshot().extent.filter(|_| kb.remote.is_none()) else { return shortest };
    let enough = (extent.end - extent.start).seconds() * SLICE_ITEMS / store.item_count().max(1) as f64;
    Duration(shortest.0 * (enough.min(LONGEST_SLICE.seconds()) / shortest.seconds()).max(1.0) as i64)
}

/// An open atom on a rule without a time answers that rule at every pulse, even where nothing was recorded. So one
/// wrong timestamp could make it run for days.
fn check_pulses(plan: &Plan, filled: Interval) -> Result<()> {
    let atoms = plan.timed.iter().flat_map(|id| plan.relation(*id).atoms());
    for atom in atoms.filter(|atom| atom.is_open() && matches!(atom.source, Source::Derived(_))) {
        let count = atom.window.as_ref().map_or(0, |window| filled.pulse_count(window.rule_pulse()));
        if count > MAX_TICKS {
            let Interval { start, end } = filled;
            let cause =
                format!("from {start} to {end} this atom has {count} pulses, and the limit is {MAX_TICKS}");
            return Err(atom.place.error(cause).hint("narrow the time with --from and --to"));
        }
    }
    Ok(())
}

/// The last instant of each slice of `filled`. The last slice has all that comes later too.
fn slice_ends(filled: Option<Interval>, shortest: Duration) -> Vec<Time> {
    let inner = filled.filter(|filled| !filled.is_empty()).into_iter().flat_map(|filled| {
        let length = Duration(shortest.0 * ((filled.end - filled.start).0 / shortest.0 / MAX_SLICES + 1));
        filled.widened(-Duration(length.0 / 2), -Duration(length.0 / 2)).pulses(length)
    });
    inner.map(|start| start - Duration::MICROSECOND).chain([Time::MAX]).collect()
}
