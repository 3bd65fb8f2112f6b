//! What every operator may read, and the limits that it works under.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::Rows;
use crate::diagnostic::{Diagnostic, Place, Result};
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
}

pub struct Guard<'a> {
    /// In any one relation.
    pub max_rows: usize,
    /// Gives an error once the work is to stop.
    pub interrupt: &'a (dyn Fn() -> Result<()> + Sync),
}

pub struct Context<'a> {
    pub snapshot: &'a Snapshot,
    pub names: &'a Names,
    pub guard: Guard<'a>,
    /// With how many of them have been taken.
    warnings: Mutex<(Vec<Diagnostic>, usize)>,
}

impl Moment {
    /// Knowing `delay` beyond `now`; `Duration::FOREVER` is hindsight.
    pub fn new(now: Time, delay: Duration) -> Self {
        Self { now, known: now + delay, delay }
    }

    pub(super) fn pulse(self, now: Time) -> Self {
        Self { now, known: self.known.min(now + self.delay), ..self }
    }

    /// Up to here, what is recorded has both happened and become known.
    pub(super) fn past(self) -> Time {
        self.now.min(self.known)
    }
}

impl Guard<'_> {
    pub(super) fn check(&self, rows: usize) -> Result<()> {
        if rows > self.max_rows {
            let cause = Diagnostic::new(format!("it needs more than {} rows", self.max_rows));
            return Err(cause.hint("look for atoms that share no variable, or raise --max-rows"));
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
        let total = AtomicUsize::new(0);
        let stretch = |indices: std::ops::Range<usize>| {
            let (mut rows, mut reported) = (Rows::new(width), 0);
            for index in indices {
                work(index, &mut rows);
                if index % CHECK_EVERY == 0 || rows.len() - reported > CHECK_EVERY * CHECK_EVERY {
                    let more = rows.len() - std::mem::replace(&mut reported, rows.len());
                    self.check(total.fetch_add(more, Ordering::Relaxed) + more)?;
                }
            }
            Ok(rows)
        };
        let rows = if count <= grain {
            stretch(0..count)?
        } else {
            let size = count.div_ceil(8 * rayon::current_num_threads()).max(grain / 2 + 1);
            let parts = (0..count.div_ceil(size))
                .into_par_iter()
                .map(|part| stretch(part * size..count.min((part + 1) * size)));
            Rows::concatenate(width, parts.collect::<Result<_>>()?)
        };
        self.check(rows.len()).map(|()| rows)
    }
}

impl<'a> Context<'a> {
    pub fn new(snapshot: &'a Snapshot, names: &'a Names, guard: Guard<'a>) -> Self {
        Self { snapshot, names, guard, warnings: Mutex::default() }
    }

    pub(super) fn crs(&self) -> Crs {
        self.snapshot.crs
    }

    /// Each warning is given once, however often it arises.
    pub(super) fn warn(&self, place: &Place, message: &str) {
        let warning = place.error(message);
        if let Ok(mut warnings) = self.warnings.lock()
            && !warnings.0.contains(&warning)
        {
            warnings.0.push(warning);
        }
    }

    pub(super) fn take_warnings(&mut self) -> Vec<Diagnostic> {
        let Ok((all, taken)) = self.warnings.get_mut() else { return Vec::new() };
        all[std::mem::replace(taken, all.len())..].to_vec()
    }
}
