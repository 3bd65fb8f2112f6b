//! A message that has waited at a broker cannot take the rest of its time from its arrival.

use super::clock::Stamp;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Duration, Time};

/// A message that has waited no longer is as good as live.
const SHORT_WAIT: Duration = Duration::of_seconds(20);
/// How far a backlog's messages may be out of order, by their stations' clocks.
const TOLERANCE: Duration = Duration::of_seconds(10);
/// Messages that keep the pace of this machine's clock for so long, to within a quarter, are no backlog.
const STEADY: Duration = Duration::of_seconds(2);

pub struct Backlog {
    /// When the broker last had nothing waiting.
    pub drained: Time,
    /// The latest time of a message so far.
    pub reached: Time,
    /// Since times have been ambiguous: the first arrival, and the first and the last time on one scale.
    pace: Option<[Time; 3]>,
}

impl Default for Backlog {
    fn default() -> Self {
        Self { drained: Time::MAX, reached: Time::MIN, pace: None }
    }
}

impl Backlog {
    /// The instant that stands in for a message's reception. Messages come in the order in which they were sent.
    pub fn reception(&mut self, stamp: Stamp, arrival: Time) -> Result<Time> {
        let since = self.reached.max(self.drained);
        let reception = match stamp {
            _ if arrival <= since + SHORT_WAIT => Some(arrival),
            Stamp::Full(_) | Stamp::InMinute(Some(_), ..61_000) => Some(arrival),
            _ => self
                .in_backlog(stamp, since, arrival)
                .or_else(|| self.keeps_pace(stamp, arrival).then_some(arrival)),
        };
        let reception = reception.ok_or_else(|| {
            Diagnostic::new("this message may have waited at the broker for over a minute, and does not say in which minute it was sent")
        })?;
        (self.reached, self.pace) = (self.reached.max(stamp.resolve(reception).min(arrival)), None);
        Ok(reception)
    }

    /// The only time that fits, or the one that goes on from the messages before.
    fn in_backlog(&self, stamp: Stamp, since: Time, arrival: Time) -> Option<Time> {
        let period = stamp.period().filter(|_| since.is_finite())?;
        let first = stamp.resolve(since - TOLERANCE + Duration(period.0 / 2));
        let goes_on = self.drained <= self.reached + TOLERANCE && first <= self.reached + TOLERANCE;
        (goes_on || first + period > arrival + TOLERANCE)
            .then(|| if first > arrival + TOLERANCE { arrival } else { first })
    }

    fn keeps_pace(&mut self, stamp: Stamp, arrival: Time) -> bool {
        let own = stamp.resolve(arrival);
        let [start, first, last] = self.pace.get_or_insert([arrival, own, own]);
        *last = stamp.resolve(*last);
        let (waited, advanced) = (arrival - *start, *last - *first);
        self.pace.take_if(|_| waited >= STEADY).is_some() && (waited.0 - advanced.0).abs() < STEADY.0 / 4
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: f64) -> Time {
        Time(1_800_000_000_000_000 + (seconds * 1e6) as i64)
    }

    /// The seconds at which a message that was sent and has arrived at these is placed.
    fn placed(backlog: &mut Backlog, sent: f64, arrival: f64) -> Option<f64> {
        let stamp = Stamp::InMinute(None, (at(sent).0 / 1000 % 60_000) as u16);
        Some((stamp.resolve(backlog.reception(stamp, at(arrival)).ok()?) - at(0.0)).seconds())
    }

    #[test]
    fn a_backlog_goes_on_from_the_stream_however_long_it_has_waited() {
        let mut backlog = Backlog { drained: at(-1.0), reached: at(0.0), pace: None };
        for sent in (-2..1000).map(f64::from) {
            assert_eq!(placed(&mut backlog, sent, 999.5), Some(sent));
        }
    }

    #[test]
    fn after_a_silence_a_time_must_be_the_only_one_that_fits() {
        let after_silence = || Backlog { drained: at(0.0), reached: at(-500.0), pace: None };
        assert_eq!(placed(&mut after_silence(), 2.0, 42.0), Some(2.0));
        assert_eq!(placed(&mut after_silence(), 2.0, 100.0), None);
    }

    #[test]
    fn a_stream_that_keeps_pace_is_live_again() {
        let mut backlog = Backlog { drained: Time::MIN, reached: Time::MIN, pace: None };
        assert!(
            (0..300).all(|sent| placed(&mut backlog, sent.into(), 300.0 + f64::from(sent) / 100.0).is_none())
        );
        let live: Vec<_> = (303..310).map(|sent| placed(&mut backlog, sent.into(), sent.into())).collect();
        assert_eq!((live[0], &live[5..]), (None, &[Some(308.0), Some(309.0)][..]));
    }
}
