//! Messages carry only part of their time. The rest comes from when they were received.

use jiff::civil::date;
use jiff::tz::Offset;

use crate::model::{Duration, Time};

/// 2004-01-01, from which ITS time counts every second, leap seconds too.
const ITS_EPOCH: i64 = 1_072_915_200;
/// The first second after each leap second since then.
const LEAPS: [i64; 5] = [1_136_073_600, 1_230_768_000, 1_341_100_800, 1_435_708_800, 1_483_228_800];
const MILLISECOND: i64 = 1000;
const MINUTE: i64 = 60_000 * MILLISECOND;
const HOUR: i64 = 60 * MINUTE;
/// A message whose own time is further from its reception comes from a station without a clock.
const MAX_SKEW: Duration = Duration::of_seconds(86_400);

#[derive(Clone, Copy, Default)]
pub enum Stamp {
    #[default]
    None,
    /// Milliseconds of ITS time, modulo 65,536.
    Delta(u16),
    /// Milliseconds in the UTC minute, which may be given as the minute of the year.
    InMinute(Option<u32>, u16),
    Full(Time),
}

impl Stamp {
    /// How far apart the instants are that fit, if there are many.
    pub fn period(self) -> Option<Duration> {
        match self {
            Self::Delta(_) => Some(Duration(65_536 * MILLISECOND)),
            Self::InMinute(None, ..61_000) => Some(Duration(MINUTE)),
            _ => None,
        }
    }

    /// The instant nearest to `near` that fits.
    pub fn resolve(self, near: Time) -> Time {
        match self {
            Self::Delta(delta) => {
                let its = near.0.div_euclid(MILLISECOND) + 1000 * (leaps_by(near) - ITS_EPOCH);
                Time(
                    (near.0.div_euclid(MILLISECOND) + i64::from(delta.wrapping_sub(its as u16) as i16))
                        * MILLISECOND,
                )
            }
            // Values from 61,000 on are reserved or unavailable.
            Self::InMinute(Some(minute @ ..527_040), milliseconds @ ..61_000) => {
                let year = jiff::Timestamp::from_microsecond(near.0)
                    .map_or(1970, |near| Offset::UTC.to_datetime(near).year());
                let in_year =
                    |year: i16| Offset::UTC.to_timestamp(date(year.clamp(1970, 9000), 1, 1).into()).ok();
                let starts = [year - 1, year, year.saturating_add(1)].into_iter().filter_map(in_year);
                let times = starts.map(|start| {
                    Time(
                        start.as_microsecond()
                            + i64::from(minute) * MINUTE
                            + i64::from(milliseconds) * MILLISECOND,
                    )
                });
                times.min_by_key(|time| (*time - near).0.abs()).unwrap_or(near)
            }
            Self::InMinute(_, milliseconds @ ..61_000) => {
                let ahead = (i64::from(milliseconds) * MILLISECOND - near.0 + MINUTE / 2).rem_euclid(MINUTE)
                    - MINUTE / 2;
                Time(near.0 + ahead)
            }
            Self::Full(time) => time,
            Self::InMinute(..) | Self::None => near,
        }
    }
}

pub fn is_credible(own: Time, received: Time) -> bool {
    (own - received).0.abs() <= MAX_SKEW.0
}

pub fn from_its(milliseconds: u64) -> Time {
    let counted = Time((ITS_EPOCH * 1000 + milliseconds.min(1 << 42) as i64) * MILLISECOND);
    counted - Duration::of_seconds(leaps_by(counted - Duration::of_seconds(leaps_by(counted))))
}

/// A `TimeMark` is tenths of a second in this UTC hour or the next. From 36,000 on it names no time.
pub fn time_mark(mark: u16, now: Time) -> Option<Time> {
    // An end that is just past has been reached, and is not an hour away.
    let ahead = (i64::from(mark) * 100 * MILLISECOND - now.0 + MINUTE).rem_euclid(HOUR) - MINUTE;
    (mark < 36_000).then_some(Time(now.0 + ahead))
}

pub fn leaps_by(time: Time) -> i64 {
    LEAPS.iter().filter(|leap| **leap <= time.0.div_euclid(Duration::SECOND.0)).count() as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Time {
        Time::parse(text).unwrap()
    }

    #[test]
    fn its_time_counts_leap_seconds() {
        // The example in ETSI TS 102 894-2.
        assert_eq!(from_its(94_694_401_000), at("2007-01-01T00:00:00Z"));
        let sent = from_its(503_606_262_580);
        assert_eq!(sent, at("2019-12-16T18:37:37.58Z"));
        for skew in [-30, 0, 19, 30] {
            assert_eq!(
                Stamp::Delta(503_606_262_580_u64 as u16).resolve(sent + Duration::of_seconds(skew)),
                sent
            );
        }
    }

    #[test]
    fn minutes_hours_and_years_roll_over() {
        let new_year = at("2021-01-01T00:00:01Z");
        assert_eq!(Stamp::InMinute(Some(527_039), 59_500).resolve(new_year), at("2020-12-31T23:59:59.5Z"));
        assert_eq!(Stamp::InMinute(None, 59_500).resolve(new_year), at("2020-12-31T23:59:59.5Z"));
        assert_eq!(Stamp::InMinute(Some(3), 65_535).resolve(new_year), new_year);
        assert_eq!(time_mark(50, at("2020-12-31T23:59:50Z")), Some(at("2021-01-01T00:00:05Z")));
        assert_eq!(time_mark(35_995, new_year), Some(at("2020-12-31T23:59:59.5Z")));
        assert_eq!([36_000, 36_001, 40_000].map(|mark| time_mark(mark, new_year)), [None; 3]);
    }
}
