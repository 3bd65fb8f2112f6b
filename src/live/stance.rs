//! Where a session stands after a round. The processes of a cluster pool theirs, and so fire the same ticks.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Interval, Time};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Stance {
    /// The stream's.
    pub time: Option<Time>,
    /// Whether nothing comes, so that its time need not be waited for.
    pub is_quiet: bool,
    /// Of the first fact that came.
    pub earliest: Option<Time>,
    /// The first tick, where a database gives the time.
    pub start: Option<Time>,
    /// Of the last fact, once the sources have ended.
    pub end: Option<Time>,
    /// Whose ticks are left out.
    pub gap: Option<Interval>,
    /// Whether coordinates are local, once that is known.
    pub is_local: Option<bool>,
    pub is_stopping: bool,
    pub has_ended: bool,
    pub is_last: bool,
}

impl Stance {
    /// The time is that of the slowest process that is not quiet.
    pub fn of_all(all: &[Self]) -> Result<Self> {
        let busy = || all.iter().filter(|stance| !stance.is_quiet);
        let Ok(is_local) = all.iter().filter_map(|stance| stance.is_local).dedup().at_most_one() else {
            return Err(Diagnostic::new(
                "mixed coordinate systems: one process has local coordinates, and another wgs84",
            ));
        };
        Ok(Self {
            time: busy()
                .map(|stance| stance.time)
                .min()
                .unwrap_or_else(|| all.iter().filter_map(|stance| stance.time).max()),
            is_quiet: busy().next().is_none(),
            earliest: all.iter().filter_map(|stance| stance.earliest).min(),
            start: all.iter().filter_map(|stance| stance.start).min(),
            end: all.iter().filter_map(|stance| stance.end).max(),
            gap: all
                .iter()
                .filter(|stance| !stance.is_quiet || stance.gap.is_some())
                .map(|stance| stance.gap)
                .reduce(|a, b| a?.overlap(b?))
                .flatten(),
            is_local,
            is_stopping: all.iter().any(|stance| stance.is_stopping),
            has_ended: all.iter().all(|stance| stance.has_ended),
            is_last: all.iter().all(|stance| stance.is_last),
        })
    }
}
