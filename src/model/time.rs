//! Instants, durations and intervals, in microseconds.

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::{Add, Neg, Sub};

use super::number_text;
use crate::diagnostic::{Diagnostic, Result, excerpt};

const MICROS: f64 = 1e6;
/// Close to the year 9999, where calendars end. Epoch milliseconds lie beyond it.
const MAX_SECONDS: f64 = 2.5e11;

/// Microseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(pub i64);

/// A signed length of time in microseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Duration(pub i64);

/// The instants from `start` to `end`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Interval {
    pub start: Time,
    pub end: Time,
}

impl Time {
    /// By this machine's clock.
    pub fn now() -> Self {
        Self(jiff::Timestamp::now().as_microsecond())
    }

    pub const MIN: Self = Self(i64::MIN / 2);
    pub const MAX: Self = Self(i64::MAX / 2);

    pub fn from_seconds(seconds: f64) -> Option<Self> {
        Duration::from_seconds(seconds).map(|since_epoch| Self(since_epoch.0))
    }

    /// Reads seconds since the epoch, or RFC 3339.
    pub fn parse(text: &str) -> Result<Self> {
        let problem = |cause: &str| Diagnostic::new(format!("`{}` {cause}", excerpt(text)));
        if let Ok(seconds) = fast_float2::parse::<f64, _>(text) {
            return Self::from_seconds(seconds).ok_or_else(|| {
                problem("is not a time between the years -5000 and 9000")
                    .hint("times are seconds; divide milliseconds by 1000")
            });
        }
        match text.parse::<jiff::Timestamp>() {
            Ok(stamp) => Ok(Self(stamp.as_microsecond())),
            Err(_) if text.parse::<jiff::civil::DateTime>().is_ok() => {
                Err(problem("has no time zone").hint("end it with Z, or an offset such as +01:00"))
            }
            Err(_) => {
                Err(problem("is not a time").hint("write seconds (12.5) or RFC 3339 (2026-05-01T08:30:00Z)"))
            }
        }
    }

    #[inline]
    pub fn seconds(self) -> f64 {
        self.0 as f64 / MICROS
    }

    /// As the clocks of a zone show it. Simulations start at the epoch, so its first day has no date.
    pub fn clock(self, zone: &TimeZone) -> String {
        let Ok(stamp) = jiff::Timestamp::from_microsecond(self.0) else { return self.to_string() };
        let is_first_day = self.floor(Duration::of_seconds(86_400)) == Self(0);
        zone.to_datetime(stamp)
            .strftime(if is_first_day { "%H:%M:%S%.f" } else { "%Y-%m-%d %H:%M:%S%.f" })
            .to_string()
    }

    /// False for the ends of time, also once they have been shifted.
    pub fn is_finite(self) -> bool {
        self.0.abs() < Self::MAX.0 / 2
    }

    /// The last multiple of `period` at or before this instant.
    #[inline]
    pub fn floor(self, period: Duration) -> Self {
        Self(self.0 - self.0.rem_euclid(period.0))
    }

    /// The first multiple of `period` at or after this instant.
    pub fn ceil(self, period: Duration) -> Self {
        Self(self.0 + (-self.0).rem_euclid(period.0))
    }
}

impl Duration {
    pub const ZERO: Self = Self(0);
    /// The smallest step of time.
    pub const MICROSECOND: Self = Self(1);
    pub const SECOND: Self = Self(1_000_000);
    pub const FOREVER: Self = Self(i64::MAX);

    pub const fn of_seconds(seconds: i64) -> Self {
        Self(seconds * Self::SECOND.0)
    }

    #[inline]
    pub fn from_seconds(seconds: f64) -> Option<Self> {
        (seconds.abs() <= MAX_SECONDS).then(|| Self((seconds * MICROS).round() as i64))
    }

    pub fn seconds(self) -> f64 {
        self.0 as f64 / MICROS
    }
}

impl Interval {
    pub const ALL: Self = Self::new(Time::MIN, Time::MAX);

    pub const fn new(start: Time, end: Time) -> Self {
        Self { start, end }
    }

    pub const fn instant(time: Time) -> Self {
        Self::new(time, time)
    }

    pub fn is_empty(self) -> bool {
        self.start > self.end
    }

    #[inline]
    pub fn contains(self, time: Time) -> bool {
        self.start <= time && time <= self.end
    }

    /// This interval, starting `before` earlier and ending `after` later. An end of time stays one.
    pub fn widened(self, before: Duration, after: Duration) -> Self {
        let shift = |time: Time, by: Duration| if time.is_finite() { time + by } else { time };
        Self::new(shift(self.start, -before), shift(self.end, after))
    }

    /// The instants in both. The result may be empty.
    #[inline]
    pub fn clipped(self, other: Self) -> Self {
        Self::new(self.start.max(other.start), self.end.min(other.end))
    }

    /// The instants in both, if there are any.
    #[inline]
    pub fn overlap(self, other: Self) -> Option<Self> {
        Some(self.clipped(other)).filter(|common| !common.is_empty())
    }

    #[inline]
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }

    /// The multiples of `period` in this interval.
    pub fn pulses(self, period: Duration) -> impl Iterator<Item = Time> + Clone {
        let first = self.start.ceil(period);
        (0..self.pulse_count(period) as i64).map(move |index| Time(first.0 + index * period.0))
    }

    pub fn pulse_count(self, period: Duration) -> u64 {
        let length = self.end.floor(period).0.saturating_sub(self.start.ceil(period).0);
        u64::try_from(length).map_or(0, |length| length / period.0 as u64 + 1)
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    /// Stops at the ends of time, so that `FOREVER` needs no special case.
    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.0)).clamp(Self::MIN, Self::MAX)
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    #[inline]
    fn sub(self, duration: Duration) -> Self {
        self + -duration
    }
}

impl Sub for Time {
    type Output = Duration;

    #[inline]
    fn sub(self, earlier: Self) -> Duration {
        Duration(self.0.saturating_sub(earlier.0))
    }
}

impl Add for Duration {
    type Output = Self;

    /// Saturates, so that `FOREVER` stays so.
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Neg for Duration {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self(self.0.saturating_neg())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&number_text(self.seconds()))
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}s", number_text(self.seconds()))
    }
}

/// Its IANA name, or else its offset, as in `+01:00`.
pub fn zone_name(zone: &TimeZone) -> String {
    let offset = || jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(zone.clone()).strftime("%:z").to_string();
    zone.iana_name().map_or_else(offset, String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_keep_microseconds() {
        let expected = Time(1_777_624_200_123_456);
        assert_eq!(Time::parse("1777624200.123456"), Ok(expected));
        assert_eq!(Time::parse("2026-05-01T10:30:00.123456+02:00"), Ok(expected));
    }

    #[test]
    fn pulses_are_multiples_before_the_epoch_too() {
        let window = Interval::new(Time(-2_500_000), Time(1_000_000));
        let seconds: Vec<f64> = window.pulses(Duration::SECOND).map(Time::seconds).collect();
        assert_eq!(seconds, [-2.0, -1.0, 0.0, 1.0]);
        assert_eq!(Interval::new(Time(1), Time(2)).pulse_count(Duration::SECOND), 0);
    }
}
