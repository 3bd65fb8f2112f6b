//! The recordings of a data set, whose clocks may each start at 0.

use itertools::Itertools;

use super::reports::Report;
use crate::model::{Duration, HashMap, Interval, Time};

/// Earlier times count from the start of a recording, and not from 1970.
const RELATIVE: Time = Time(100_000_000 * Duration::SECOND.0);
const MINUTE: Duration = Duration::of_seconds(60);

#[derive(Default)]
pub struct Recordings {
    /// The number of each, from 1, and how much later than stated its times are.
    known: HashMap<String, (usize, Duration)>,
    /// The time that each takes up, by its number less 1.
    spans: Vec<Interval>,
    latest: Option<Time>,
}

impl Recordings {
    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    /// Lays a recording after those before it if its clock starts anew, or road users of different days would meet.
    /// Recordings that are `of_one_site` cannot share a time, whatever their clocks say.
    /// Returns its number, and whether it is new and was moved.
    pub fn place(&mut self, key: &str, of_one_site: bool, rows: &mut [Report]) -> (usize, bool) {
        let count = self.known.len();
        let Some((first, last)) = rows.iter().map(|row| row.time).minmax().into_option() else {
            return (0, false);
        };
        let clashes = |latest: &Time| {
            first < RELATIVE && first <= *latest + MINUTE
                || of_one_site
                    && self.spans.iter().any(|span| span.overlap(Interval::new(first, last)).is_some())
        };
        let shift = || {
            self.latest
                .filter(clashes)
                .map_or(Duration::ZERO, |latest| (latest + MINUTE).ceil(MINUTE) - first.floor(MINUTE))
        };
        let (number, shift) = *self.known.entry(key.into()).or_insert_with(|| (count + 1, shift()));
        rows.iter_mut().for_each(|row| row.time = row.time + shift);
        self.spans.resize(self.known.len(), Interval::instant(first + shift));
        let span = &mut self.spans[number - 1];
        *span = Interval::new(span.start.min(first + shift), span.end.max(last + shift));
        self.latest = self.latest.max(Some(span.end));
        (number, number > count && shift > Duration::ZERO)
    }
}
