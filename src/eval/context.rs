//! What every operator may read, and the limits that it works under.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::parallel::in_stretches;
use super::{Partitioning, Rows};
use crate::diagnostic::{Diagnostic, DiagnosticKind, Place, Result};
use crate::model::{Crs, Duration, Interval, Names, Time};
use crate::snapshot::Snapshot;

/// Pulses in one window. A day at one a second is 86,400.
const MAX_PULSES: u64 = 500_000;
/// Items of work between two looks at the limits.
const CHECK_EVERY: usize = 64;

/// The instant that is answered, and what is known then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Moment {
    pub now: Time,
    /// Facts recorded later are hidden.
    pub known: Time,
    /// How far beyond its own instant a pulse may know.
    pub delay: Duration,
    /// Whether it is the instant of a timed rule's item. Lanes are then read as timed rules match them.
    pub is_in_timed_rule: bool,
}

pub struct Guard<'a> {
    /// In any one relation.
    pub max_rows: usize,
    /// Gives an error once the work is to stop.
    pub interrupt: &'a (dyn Fn() -> Result<()> + Sync),
}

/// How indices are worked through.
#[derive(Clone, Copy)]
pub(super) struct Stride {
    /// Above so many, threads share them.
    pub grain: usize,
    /// Between two looks at the limits; a power of two.
    pub interval: usize,
    /// The rows that room is made for.
    pub rows_each: usize,
}

pub struct Context<'a> {
    pub snapshot: &'a Snapshot,
    pub names: &'a Names,
    pub guard: Guard<'a>,
    /// Whether the tick before suggests that most of a path will not be read.
    pub(super) reads_only_tails: bool,
    /// `None` outside a cluster.
    pub partitioning: Option<Partitioning<'a>>,
    warnings: Mutex<Vec<Diagnostic>>,
}

impl Moment {
    /// Knowing `delay` beyond `now`; `Duration::FOREVER` is hindsight.
    pub fn new(now: Time, delay: Duration) -> Self {
        Self {
            now,
            known: if delay == Duration::FOREVER { Time::MAX } else { now + delay },
            delay,
            is_in_timed_rule: false,
        }
    }

    /// The moment at which a timed rule is answered for an item with this end. It knows what this one does.
    pub fn of_item(self, end: Time) -> Self {
        Self { now: end, known: self.known, delay: Duration::FOREVER, is_in_timed_rule: true }
    }

    pub fn pulse(self, now: Time) -> Self {
        Self { now, known: self.known.min(now + self.delay), ..self }
    }

    /// Up to here, what is recorded has both happened and become known.
    pub fn past(self) -> Time {
        self.now.min(self.known)
    }
}

impl Guard<'_> {
    pub(super) fn check(&self, rows: usize) -> Result<()> {
        if rows > self.max_rows {
            let cause = Diagnostic::new(format!("it needs more than {} rows", self.max_rows));
            return Err(cause
                .hint("look for atoms that share no variable, or raise --max-rows")
                .of_kind(DiagnosticKind::Limit));
        }
        (self.interrupt)()
    }

    pub(super) fn check_pulses(window: Interval, period: Duration) -> Result<()> {
        match window.pulse_count(period) {
            ..=MAX_PULSES => Ok(()),
            count => {
                Err(Diagnostic::new(format!("a window has {count} pulses, and the limit is {MAX_PULSES}"))
                    .hint("shorten the window, or lengthen its `every`"))
            }
        }
    }

    /// The rows that `work` gives for each index, in order. Above `grain` indices, threads share them.
    pub(super) fn produce(
        &self,
        width: usize,
        count: usize,
        grain: usize,
        work: impl Fn(usize, &mut Rows) + Sync,
    ) -> Result<Rows> {
        self.produce_in(width, count, Stride { grain, interval: CHECK_EVERY, rows_each: 1 }, work)
    }

    pub(super) fn produce_in(
        &self,
        width: usize,
        count: usize,
        Stride { grain, interval, rows_each }: Stride,
        work: impl Fn(usize, &mut Rows) + Sync,
    ) -> Result<Rows> {
        let total = AtomicUsize::new(0);
        let stretch = |indices: std::ops::Range<usize>| {
            self.check(total.load(Ordering::Relaxed))?;
            let (mut rows, mut reported) = (Rows::with_capacity(width, indices.len() * rows_each), 0);
            for index in indices {
                work(index, &mut rows);
                if index & (interval - 1) == 0 || rows.len() - reported > CHECK_EVERY * CHECK_EVERY {
                    let more = rows.len() - std::mem::replace(&mut reported, rows.len());
                    self.check(total.fetch_add(more, Ordering::Relaxed) + more)?;
                }
            }
            Ok(rows)
        };
        let parts = in_stretches(count, grain, &stretch).into_iter().collect::<Result<_>>()?;
        let rows = Rows::concatenate(width, parts);
        self.check(rows.len()).map(|()| rows)
    }
}

impl<'a> Context<'a> {
    pub fn new(snapshot: &'a Snapshot, names: &'a Names, guard: Guard<'a>) -> Self {
        Self {
            snapshot,
            names,
            guard,
            reads_only_tails: false,
            partitioning: None,
            warnings: Mutex::default(),
        }
    }

    /// From the first recorded fact to the last; without hindsight, to the instant up to which facts are `known`.
    pub fn recording(&self, known: Time) -> Option<Interval> {
        let extent = self.snapshot.extent?;
        Interval::new(extent.start, if known.is_finite() { known } else { extent.end }).overlap(Interval::ALL)
    }

    pub(super) fn crs(&self) -> Crs {
        self.snapshot.crs
    }

    /// Each warning is given once, however often it arises.
    pub(super) fn warn(&self, place: &Place, message: &str) {
        let warning = place.error(message);
        if let Ok(mut warnings) = self.warnings.lock()
            && !warnings.contains(&warning)
        {
            warnings.push(warning);
        }
    }

    pub(super) fn take_warnings(&mut self) -> Vec<Diagnostic> {
        self.warnings.get_mut().map(std::mem::take).unwrap_or_default()
    }
}
