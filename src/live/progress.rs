//! A session's progress after a round. The processes of a cluster all-gather their progress, and so
//! fire the same ticks.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Interval, Time};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Progress {
    /// The stream's event time, from which the watermark is derived.
    pub time: Option<Time>,
    /// Whether no input is arriving, so that other processes need not wait for this one's time.
    pub is_quiet: bool,
    /// The earliest event time that a station has reported.
    pub earliest: Option<Time>,
    /// The time from which ticks start, when event time comes from a database.
    pub start: Option<Time>,
    /// The time of the last fact, once the sources have ended.
    pub end: Option<Time>,
    /// A gap in the stream whose ticks are skipped.
    pub gap: Option<Interval>,
    /// Whether coordinates are local, once that is known.
    pub is_local: Option<bool>,
    pub is_stopping: bool,
    pub has_ended: bool,
    pub is_last: bool,
}

impl Progress {
    /// Combines the progress of all processes. The time is that of the slowest process that is not quiet.
    pub fn of_all(all: &[Self]) -> Result<Self> {
        let busy = || all.iter().filter(|progress| !progress.is_quiet);
        let Ok(is_local) = all.iter().filter_map(|progress| progress.is_local).dedup().at_most_one() else {
            return Err(Diagnostic::new(
                "mixed coordinate systems: one process has local coordinates, and another wgs84",
            ));
        };
        Ok(Self {
            time: busy()
                .map(|progress| progress.time)
                .min()
                .unwrap_or_else(|| all.iter().filter_map(|progress| progress.time).max()),
            is_quiet: busy().next().is_none(),
            earliest: all.iter().filter_map(|progress| progress.earliest).min(),
            start: all.iter().filter_map(|progress| progress.start).min(),
            end: all.iter().filter_map(|progress| progress.end).max(),
            gap: all
                .iter()
                .filter(|progress| !progress.is_quiet || progress.gap.is_some())
                .map(|progress| progress.gap)
                .reduce(|a, b| a?.overlap(b?))
                .flatten(),
            is_local,
            is_stopping: all.iter().any(|progress| progress.is_stopping),
            has_ended: all.iter().all(|progress| progress.has_ended),
            is_last: all.iter().all(|progress| progress.is_last),
        })
    }
}
