//! Rows of one id that share a time stamp: either the stamps are rounded, or the id is several road users'.

use std::ops::Range;

use itertools::Itertools;

use super::reports::Report;
use crate::model::{Crs, Duration};
use crate::spatial::between;

/// Metres by which jitter may lengthen the way through the rows of one stamp.
const JITTER: f64 = 6.0;
/// No clock is rounded more coarsely.
const COARSEST: Duration = Duration::of_seconds(60);

#[derive(Default)]
pub struct Shared {
    /// The rows that were moved within their stamp.
    pub spread: usize,
    /// The rows that keep the stamp of another with another position, since no other stamp tells the resolution.
    pub stuck: usize,
    /// Whether the rows of a stamp go back and forth, as those of several road users do.
    pub has_several_users: bool,
}

/// Spreads the rows of each rounded stamp evenly over it, in their order. `rows` are sorted by time.
pub fn spread(rows: &mut [Report], crs: Crs) -> Shared {
    let mut shared = Shared::default();
    if rows.windows(2).all(|pair| pair[0].time != pair[1].time) {
        return shared;
    }
    let ends = rows
        .chunk_by(|a, b| a.time == b.time)
        .scan(0, |end, group| Some(*end..*end + group.len()).inspect(|range| *end = range.end));
    let groups: Vec<Range<usize>> = ends.collect();
    let stamps = groups.iter().map(|group| rows[group.start].time).collect_vec();
    // A row that repeats the one before is a duplicate.
    let places = groups
        .iter()
        .map(|group| rows[group.clone()].iter().filter_map(Report::position).dedup().collect_vec())
        .collect_vec();
    let goes_back_and_forth = |(own, next): (&Vec<_>, &Vec<_>)| {
        let Some((&first, &last)) = own.first().zip(next.first()).filter(|_| own.len() > 1) else {
            return false;
        };
        let way: f64 = own.iter().chain([&last]).tuple_windows().map(|(a, b)| between(crs, *a, *b)).sum();
        way > 2.0 * between(crs, first, last) + JITTER
    };
    let crowded = places.iter().rev().skip(1).filter(|own| own.len() > 1).count();
    shared.has_several_users =
        2 * places.iter().tuple_windows().filter(|pair| goes_back_and_forth(*pair)).count() > crowded;
    if shared.has_several_users {
        return shared;
    }
    let resolution =
        stamps.iter().tuple_windows().map(|(a, b)| *b - *a).min().filter(|least| *least <= COARSEST);
    for (index, group) in groups.iter().enumerate() {
        let count = places[index].len();
        let Some(resolution) = resolution else {
            shared.stuck += count.saturating_sub(1);
            continue;
        };
        // A track starts and ends within a stamp, so its neighbour tells how many rows a whole one has.
        let neighbour = if index == 0 {
            1
        } else if index + 1 == groups.len() {
            index - 1
        } else {
            index
        };
        let slots = count.max(places[neighbour].len()).max(1) as i64;
        let (mut slot, mut last) = (if index == 0 && count > 0 { slots - count as i64 } else { 0 }, None);
        for row in &mut rows[group.clone()] {
            slot += i64::from(last.is_some() && row.position().is_some() && row.position() != last);
            last = row.position().or(last);
            row.time = row.time + Duration(resolution.0 * slot / slots);
            shared.spread += usize::from(slot > 0);
        }
    }
    shared
}
