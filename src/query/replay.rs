//! Answers a query at each tick of a recording.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use indicatif::ProgressBar;
use itertools::Itertools;

use super::ask::{self, Prepared};
use super::runs::Runs;
use super::{Answer, Query, Settings, Watchdog, column_named};
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::eval::{Rows, parallel};
use crate::kb::KnowledgeBase;
use crate::model::{Duration, Interval, Names, Time, Value};
use crate::plan::Plan;

/// The most ticks in one run: four months at one a second.
pub(super) const MAX_TICKS: u64 = 10_000_000;
/// A stretch of ticks lasts at least this long, since map matching reads up to two minutes before it.
const SHORTEST_STRETCH: Duration = Duration::of_seconds(300);
const FEWEST_TICKS: u64 = 20;
/// Each thread gets several stretches, since traffic is uneven.
const STRETCHES_A_THREAD: u64 = 4;

/// The ticks to answer at: the multiples of `every`, by default over the whole recording.
pub struct Ticks {
    pub every: Duration,
    pub from: Option<Time>,
    pub to: Option<Time>,
    pub progress: ProgressBar,
}

impl Ticks {
    /// The instants that the ticks lie in. It is empty where there is no recording to go by.
    pub fn range(&self, extent: Option<Interval>) -> Interval {
        match (self.from.or(extent.map(|all| all.start)), self.to.or(extent.map(|all| all.end))) {
            (Some(from), Some(to)) => Interval::new(from, to),
            _ => Interval::new(Time(0) + Duration::MICROSECOND, Time(0)),
        }
    }

    /// A warning if the recording goes on after the last tick in `range`, by more than a tenth of a period and a second.
    fn tail(&self, range: Interval) -> Option<Diagnostic> {
        let (last, least) = (range.end.floor(self.every), Duration(self.every.0 / 10).max(Duration::SECOND));
        let cause =
            format!("the last tick is at {last}, so no answer covers the {} after it", range.end - last);
        let hint = "`wayside events` lists every event, and gives a row for a last, partial period";
        (self.to.is_none() && range.end - last > least).then(|| Diagnostic::new(cause).hint(hint))
    }

    /// A warning if there is no tick in `range`, and an error if there are too many.
    pub fn check(&self, range: Interval) -> Result<Option<Diagnostic>> {
        let count = range.pulse_count(self.every);
        if count > MAX_TICKS {
            let cause = format!(
                "from {} to {} there are {count} ticks, and the limit is {MAX_TICKS}",
                range.start, range.end
            );
            return Err(
                Diagnostic::new(cause).hint("lengthen --every, or narrow the time with --from and --to")
            );
        }
        self.progress.set_length(count);
        let none =
            || format!("no multiple of {} lies in the recording, or between --from and --to", self.every);
        Ok((count == 0).then(|| Diagnostic::new(none())))
    }
}

/// Every tick's rows, with the tick in a first column.
pub fn series(kb: &mut KnowledgeBase, query: &Query, settings: &Settings, ticks: &Ticks) -> Result<Answer> {
    let prepared = prepare_ticks(kb, query, settings, ticks)?;
    let width = prepared.plan.columns.len() + 1;
    let parts = replay(kb, &prepared, settings, ticks, |all: &mut Vec<Rows>, time, rows, _| {
        let mut timed = Rows::with_capacity(width, rows.len());
        rows.iter().for_each(|row| timed.push([Value::Instant(time)].into_iter().chain(row.iter().cloned())));
        all.extend((!timed.is_empty()).then_some(timed));
        rows.len()
    })?;
    Ok(headed(kb, &prepared, &["time"], Rows::concatenate(width, parts.into_iter().flatten().collect())))
}

/// One row for each run of ticks with the same `key` columns: from its first tick to the first
/// without it, else to the last. Other columns are as at its first tick.
pub fn runs(
    kb: &mut KnowledgeBase,
    query: &Query,
    settings: &Settings,
    ticks: &Ticks,
    key: &[String],
) -> Result<Answer> {
    let prepared = prepare_ticks(kb, query, settings, ticks)?;
    let columns = &prepared.plan.columns;
    let named: Vec<usize> = key
        .iter()
        .map(|name| column_named(columns, name))
        .try_collect()
        .map_err(|cause: Diagnostic| cause.within("--key"))?;
    let key = if key.is_empty() { (0..columns.len()).collect() } else { named };
    let parts = replay(kb, &prepared, settings, ticks, |runs: &mut Runs, time, rows, names| {
        runs.add_tick(time, rows, &key, names)
    })?;
    let runs =
        parts.into_iter().reduce(|earlier, later| earlier.followed_by(later, &key)).unwrap_or_default();
    check_size(runs.ended(), &prepared.plan, settings)?;
    Ok(headed(kb, &prepared, &["start", "end"], runs.into_rows(columns.len())))
}

fn prepare_ticks(
    kb: &mut KnowledgeBase,
    query: &Query,
    settings: &Settings,
    ticks: &Ticks,
) -> Result<Prepared> {
    if query.is_timed() {
        let cause = Diagnostic::new("a timed head has times of its own, and is not answered at ticks");
        return Err(cause.hint("leave out --every to list its items, or follow them with `watch`"));
    }
    let prepared = ask::prepare(kb, query, &Watchdog::new(settings), true, |extent| ticks.range(extent))?;
    kb.warnings.extend(ticks.check(prepared.nows)?.or_else(|| ticks.tail(prepared.nows)));
    Ok(prepared)
}

/// What `add` makes of each stretch of the ticks, in order. It gives how many rows it has added to the final answer.
fn replay<T: Default + Send + Sync>(
    kb: &mut KnowledgeBase,
    prepared: &Prepared,
    settings: &Settings,
    ticks: &Ticks,
    add: impl Fn(&mut T, Time, &Rows, &Names) -> usize + Sync,
) -> Result<Vec<T>> {
    let lookback = prepared.plan.lookbacks().into_iter().max().unwrap_or_default();
    let stretches = stretches(prepared.nows, ticks.every, lookback, parallel::threads());
    let watchdogs = stretches.iter().map(|_| Watchdog::new(settings)).collect_vec();
    let (view, knowledge) = (ask::view(kb, settings), &kb.knowledge);
    let size = AtomicUsize::new(0);
    let outcomes = parallel::map(stretches.len(), 1, |index| {
        let (mut made, mut warnings) = (T::default(), Vec::new());
        if index > 0 {
            watchdogs[index].restart_for(Interval::new(Time(0), Time(0) + lookback).pulse_count(ticks.every));
        }
        let times = stretches[index].pulses(ticks.every);
        let outcome = prepared.each_tick((knowledge, &view), times, &watchdogs[index], |tick| {
            warnings.extend(tick.warnings);
            ticks.progress.inc(1);
            let added = add(&mut made, tick.time, &*tick.rows?, &knowledge.names);
            check_size(size.fetch_add(added, Relaxed) + added, &prepared.plan, settings)
        });
        if outcome.is_err() {
            // Only the earliest error is reported.
            watchdogs[index + 1..].iter().for_each(Watchdog::abandon);
        }
        (outcome.map(|()| made), warnings)
    });
    let finish = |(outcome, warnings): (Result<T>, Vec<Diagnostic>)| {
        let unheard = warnings.into_iter().filter(|warning| !kb.warnings.contains(warning)).collect_vec();
        kb.warnings.extend(unheard);
        outcome
    };
    outcomes.into_iter().map(finish).collect()
}

fn headed(kb: &KnowledgeBase, Prepared { plan, nows, .. }: &Prepared, first: &[&str], rows: Rows) -> Answer {
    let columns = first.iter().map(ToString::to_string).chain(plan.columns.iter().cloned()).collect();
    Answer::new(&kb.knowledge, plan, nows.end, columns, rows)
}

/// Consecutive parts of `all` that threads answer side by side, equally many for each. Every part works out its
/// `lookback` anew, so a short recording stays whole, and threads share the work of each tick instead.
fn stretches(all: Interval, every: Duration, lookback: Duration, threads: usize) -> Vec<Interval> {
    let (count, first) = (all.pulse_count(every), all.start.ceil(every));
    let least_seconds = SHORTEST_STRETCH.seconds().max(2.0 * lookback.seconds());
    let least_ticks = ((least_seconds / every.seconds()) as u64).max(FEWEST_TICKS);
    let parts = (count / least_ticks / threads as u64).min(STRETCHES_A_THREAD) * threads as u64;
    if parts == 0 || threads == 1 {
        return vec![all];
    }
    let start = |part: u64| first + Duration(every.0 * (count * part / parts) as i64);
    (0..parts).map(|part| Interval::new(start(part), start(part + 1) - every)).collect()
}

fn check_size(rows: usize, plan: &Plan, settings: &Settings) -> Result<()> {
    if rows <= settings.max_rows {
        return Ok(());
    }
    let cause = format!(
        "the rule `{}` was stopped: over all ticks it has more than {} rows",
        plan.relation(plan.goal).name,
        settings.max_rows
    );
    Err(Diagnostic::new(cause)
        .hint("use --events or `watch`, or raise --max-rows")
        .of_kind(DiagnosticKind::Limit))
}
