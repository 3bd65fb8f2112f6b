//! Periods that start at the round times of a time zone's clock.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Duration, Interval, Time};

/// A change of the clock makes a period at most this much longer.
const CLOCK_CHANGE: Duration = Duration::of_seconds(2 * 3600);

/// The period of this length that holds `time`. A period starts whenever the clock shows a multiple of the
/// length, or is put forward past one.
pub fn period_of(time: Time, length: Duration, zone: &TimeZone) -> Interval {
    let stamp = |time: Time| Timestamp::from_microsecond(time.0).unwrap_or_default();
    let clock = |time: Time| time + Duration::of_seconds(zone.to_offset(stamp(time)).seconds().into());
    let starts_at = |change: Time| {
        let multiple = clock(change).floor(length);
        multiple == clock(change) || multiple > clock(change - Duration::MICROSECOND)
    };
    let (mut start, mut end) = (time, time);
    loop {
        let steady = start - (clock(start) - clock(start).floor(length));
        let change = zone.preceding(stamp(start + Duration::MICROSECOND)).next();
        match change.map(|change| Time(change.timestamp().as_microsecond())).filter(|change| *change > steady)
        {
            Some(change) if !starts_at(change) => start = change - Duration::MICROSECOND,
            change => break start = change.unwrap_or(steady),
        }
    }
    loop {
        let steady = end + (clock(end).floor(length) + length - clock(end));
        let change = zone.following(stamp(end)).next();
        match change
            .map(|change| Time(change.timestamp().as_microsecond()))
            .filter(|change| *change <= steady)
        {
            Some(change) if !starts_at(change) => end = change,
            change => break end = change.unwrap_or(steady),
        }
    }
    Interval::new(start, end)
}

/// How long a period of this length can last in that zone.
pub fn longest_period(length: Duration, zone: &TimeZone) -> Duration {
    let divides_changes = Duration::of_seconds(900).0 % length.0 == 0;
    if divides_changes || zone.to_fixed_offset().is_ok() { length } else { length + CLOCK_CHANGE }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_follow_the_clock_through_its_changes() {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let time = |text: &str| Time::parse(text).unwrap();
        for (inside, seconds, start, end) in [
            ("2026-03-29T12:00:00+02:00", 86_400, "2026-03-29T00:00:00+01:00", "2026-03-30T00:00:00+02:00"),
            ("2026-10-25T01:00:00+02:00", 86_400, "2026-10-25T00:00:00+02:00", "2026-10-26T00:00:00+01:00"),
            ("2026-10-25T02:50:00+02:00", 900, "2026-10-25T02:45:00+02:00", "2026-10-25T02:00:00+01:00"),
            ("2026-10-25T02:00:00+01:00", 3600, "2026-10-25T02:00:00+01:00", "2026-10-25T03:00:00+01:00"),
            ("2026-03-29T03:30:00+02:00", 7200, "2026-03-29T03:00:00+02:00", "2026-03-29T04:00:00+02:00"),
        ] {
            let found = period_of(time(inside), Duration::of_seconds(seconds), &zone);
            assert_eq!(found, Interval::new(time(start), time(end)), "{inside}");
        }
    }
}
