//! The recordings of a data set, whose clocks may each start at 0.

use super::reports::Report;
use crate::model::{Duration, HashMap, Time};

/// Earlier times count from the start of a recording, and not from 1970.
const RELATIVE: Time = Time(100_000_000 * Duration::SECOND.0);
const MINUTE: Duration = Duration::of_seconds(60);

#[derive(Default)]
pub struct Recordings {
    /// The number of each, from 1, and how much later than stated its times are.
    known: HashMap<String, (usize, Duration)>,
    latest: Option<Time>,
}

impl Recordings {
    /// Lays a recording whose clock starts anew after those before it, or road users of different days would meet.
    /// Returns its number, and whether it is new and was moved.
    pub fn place(&mut self, key: &str, rows: &mut [Report]) -> (usize, bool) {
        let (count, first) = (self.known.len(), rows.iter().map(|row| row.time).min());
        let overlap = first
            .zip(self.latest)
            .filter(|(first, latest)| *first < RELATIVE && first <= &(*latest + MINUTE));
        let shift = overlap
            .map_or(Duration::ZERO, |(first, latest)| (latest + MINUTE).ceil(MINUTE) - first.floor(MINUTE));
        let (number, shift) = *self.known.entry(key.into()).or_insert((count + 1, shift));
        rows.iter_mut().for_each(|row| row.time = row.time + shift);
        self.latest = self.latest.max(rows.iter().map(|row| row.time).max());
        (number, number > count && shift > Duration::ZERO)
    }
}
