//! Event time: what most stations say, so that no single one decides it.

use std::collections::VecDeque;
use std::time::Instant;

use itertools::Itertools;

use crate::model::{Duration, Time};

/// How many of the most recent claims vote on event time.
const VOTES: usize = 64;
/// How much two sound clocks may differ, besides the lateness.
const TOLERANCE: Duration = Duration::of_seconds(2);
/// How far the event time of a quiet stream stays behind where its data would be, so that the data is not late when it comes.
const QUIET_MARGIN: Duration = Duration::SECOND;

#[derive(Clone, Copy)]
pub struct Timing {
    pub lateness: Duration,
    /// How long the stream may be silent before its time goes on by this machine's clock.
    pub idle: Duration,
    /// How far a fact may be ahead of event time.
    pub max_ahead: Duration,
    /// How far other sources may get ahead of one that is down, before time goes on without it.
    pub max_outage: Duration,
}

/// What time it is by one station's clock.
#[derive(Clone, Copy)]
pub struct Claim {
    pub station: u64,
    pub time: Time,
    pub heard: Instant,
}

pub struct StreamClock {
    pub timing: Timing,
    recent: VecDeque<Claim>,
    /// The time that the data has surely reached.
    agreed: Option<Time>,
    /// The latest time that no station contradicts, and when it last advanced by this machine's clock.
    front: Option<(Time, Instant)>,
    /// The latest time among all claims that have had a vote.
    latest: Option<Time>,
    pub earliest: Option<Time>,
}

pub fn elapsed(since: Instant, now: Instant) -> Duration {
    Duration(now.saturating_duration_since(since).as_micros() as i64)
}

impl StreamClock {
    pub fn new(timing: Timing) -> Self {
        Self { timing, recent: VecDeque::new(), agreed: None, front: None, latest: None, earliest: None }
    }

    pub fn agreed(&self) -> Option<Time> {
        self.agreed
    }

    /// Whether a fact at this time is admitted, as not far ahead. No fact is admitted before the stream has a time.
    pub fn admits(&self, time: Time, now: Instant) -> bool {
        let by_now = self.front.map(|(front, since)| front + elapsed(since, now));
        by_now
            .max(self.latest)
            .is_some_and(|reference| time <= reference + self.timing.lateness + self.timing.max_ahead)
    }

    pub fn observe(&mut self, claim: Claim) {
        // A station that is far behind must not hold the others back.
        if self.agreed.is_none_or(|agreed| claim.time >= agreed - self.timing.lateness - TOLERANCE) {
            if self.recent.len() == VOTES {
                self.recent.pop_front();
            }
            self.recent.push_back(claim);
            self.latest = self.latest.max(Some(claim.time));
            self.earliest = Some(self.earliest.map_or(claim.time, |earliest| earliest.min(claim.time)));
        }
    }

    /// Notes that the stream has reached this time, according to a database or to enough stations.
    pub fn reach(&mut self, time: Time, now: Instant) {
        (self.agreed, self.latest) = (self.agreed.max(Some(time)), self.latest.max(Some(time)));
        self.advance_front(time, now);
    }

    /// Restarts the idle timer after an outage: nothing could be heard, so the stream does not count as quiet.
    pub fn resume(&mut self, now: Instant) {
        self.front.iter_mut().for_each(|(_, since)| *since = now);
    }

    pub fn stations(&self) -> impl Iterator<Item = u64> {
        self.recent.iter().map(|claim| claim.station).unique()
    }

    /// Advances the agreed time to the median of the stations' clocks, or to a later time that has
    /// stood uncontradicted for `timing.idle`.
    pub fn update(&mut self, now: Instant) {
        let clocks = self.recent.iter().map(|claim| (claim.station, claim.time)).into_grouping_map().max();
        let Some(&median) = clocks.values().sorted_unstable().nth(clocks.len().saturating_sub(1) / 2) else {
            return;
        };
        let tolerance = Duration(self.timing.lateness.0 + TOLERANCE.0);
        let is_contradicted = |&(index, claim): &(usize, &Claim)| {
            let mut later = self.recent.range(index + 1..).filter(|other| other.station != claim.station);
            claim.time > median + tolerance && later.any(|other| other.time < claim.time - tolerance)
        };
        let suspects = self
            .recent
            .iter()
            .enumerate()
            .filter(is_contradicted)
            .map(|(_, claim)| claim.station)
            .collect_vec();
        let sound = self.recent.iter().filter(|claim| !suspects.contains(&claim.station));
        let has_stood = |claim: &&Claim| elapsed(claim.heard, now) >= self.timing.idle;
        let stood = sound.clone().filter(has_stood).map(|claim| claim.time).fold(median, Time::max);
        let front = sound.map(|claim| claim.time).fold(median, Time::max);
        self.agreed = self.agreed.max(Some(stood));
        // A front that turns out to be one station's alone is taken back.
        self.front.take_if(|(known, _)| !suspects.is_empty() && *known > front + tolerance);
        self.advance_front(front, now);
    }

    /// Event time. If the stream is quiet, this includes the time that has passed since it last advanced.
    pub fn time(&self, now: Instant) -> Option<Time> {
        self.time_after(self.silence(now))
    }

    /// How long event time has stood still.
    pub fn silence(&self, now: Instant) -> Duration {
        self.front.map_or(Duration::ZERO, |(_, since)| elapsed(since, now))
    }

    pub fn time_after(&self, silence: Duration) -> Option<Time> {
        let quiet = self.front.filter(|_| silence > self.timing.idle);
        self.agreed.max(quiet.map(|(front, _)| front + silence - QUIET_MARGIN.min(self.timing.idle)))
    }

    /// Whether event time has stood still for longer than `timing.idle`, counted from `opened` if it has none.
    pub fn is_quiet(&self, opened: Instant, now: Instant) -> bool {
        elapsed(self.front.map_or(opened, |(_, since)| since), now) > self.timing.idle
    }

    fn advance_front(&mut self, time: Time, now: Instant) {
        if self.front.is_none_or(|(front, _)| time > front) {
            self.front = Some((time, now));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Event time in seconds after each claim: a station, its clock, and this machine's, in seconds.
    fn times(claims: impl Iterator<Item = (u64, i64, u64)>) -> Vec<i64> {
        let seconds = Duration::of_seconds;
        let mut clock = StreamClock::new(Timing {
            lateness: Duration::ZERO,
            idle: seconds(3),
            max_ahead: seconds(300),
            max_outage: seconds(300),
        });
        let start = Instant::now();
        let after = |(station, time, heard)| {
            let heard = start + std::time::Duration::from_secs(heard);
            clock.observe(Claim { station, time: Time(0) + seconds(time), heard });
            clock.update(heard);
            clock.time(heard).unwrap().seconds() as i64
        };
        claims.map(after).collect()
    }

    #[test]
    fn one_fast_or_slow_clock_moves_nothing() {
        for offset in [100, -100] {
            let claims = (0..20).flat_map(|second| {
                [(1, second, second as u64), (2, second, second as u64), (9, second + offset, second as u64)]
            });
            assert_eq!(times(claims).into_iter().skip(2).step_by(3).collect_vec(), (0..20).collect_vec());
        }
    }

    #[test]
    fn the_last_station_carries_time_on_when_the_others_have_left() {
        let claims =
            [(1, 0, 0), (2, 0, 0)].into_iter().chain((1..=10).map(|second| (3, second, second as u64)));
        assert_eq!(times(claims).last(), Some(&7));
    }

    #[test]
    fn a_quiet_stream_goes_on_by_this_machines_clock() {
        assert_eq!(times([(1, 50, 0), (1, 50, 2), (1, 50, 10)].into_iter()), [50, 50, 59]);
    }
}
