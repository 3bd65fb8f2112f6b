//! Dates and clock times, as spreadsheets write them.

use jiff::civil;
use jiff::tz::TimeZone;

use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::model::Time;

pub struct Clock {
    zone: Option<TimeZone>,
    /// In dates with slashes; `None` until it is stated or a day above 12 shows it.
    is_day_first: Option<bool>,
}

impl Clock {
    /// The dates in `sample` may show their order.
    pub fn new(zone: Option<TimeZone>, stated_order: Option<&str>, sample: &[Vec<String>]) -> Self {
        let words =
            sample.iter().flatten().flat_map(|cell| cell.split(|c: char| !c.is_ascii_digit() && c != '/'));
        let mut dates = words.filter_map(parts);
        let shown = dates
            .find(|[a, b, year]| *year > 31 && *a.max(b) <= 31 && (*a > 12) != (*b > 12))
            .map(|[a, ..]| a > 12);
        Self {
            zone,
            is_day_first: stated_order
                .and_then(|order| ["mdy", "dmy"].iter().position(|known| *known == order))
                .map(|index| index == 1)
                .or(shown),
        }
    }

    /// `date` is the cell of a date column, for a time that has no date of its own.
    pub fn read(&self, text: &str, date: &str) -> Result<Time> {
        let complaint = match Time::parse(text) {
            Ok(time) => return Ok(time),
            Err(_) if text.is_empty() => return Err(Diagnostic::new("this row has no time")),
            Err(cause) => cause,
        };
        let (date, clock) = match text.split_once([' ', 'T']).filter(|(first, _)| !first.contains(':')) {
            Some((own, clock)) => (own.trim_end_matches(','), clock),
            None if text.contains(':') => (date, text),
            None => (text, "00:00"),
        };
        let is_utc = clock.ends_with('Z') || clock.ends_with("UTC");
        let Some(clock) = time_of_day(clock.trim_end_matches('Z').trim_end_matches("UTC").trim()) else {
            return Err(complaint);
        };
        // With no date it is the epoch's first day, as in a simulation.
        let (day, zone) = if date.is_empty() {
            (civil::date(1970, 1, 1), None)
        } else {
            (self.date(date)?.ok_or(complaint)?, Some(&self.zone))
        };
        instant(
            day.to_datetime(clock),
            zone.filter(|_| !is_utc).map_or(Some(&TimeZone::UTC), Option::as_ref),
            || text.into(),
        )
    }

    /// A date and a clock time that are counted as if they were UTC.
    pub fn in_zone(&self, clock: Time) -> Result<Time> {
        let civil =
            jiff::Timestamp::from_microsecond(clock.0).map(|stamp| jiff::tz::Offset::UTC.to_datetime(stamp));
        let civil =
            civil.map_err(|_| Diagnostic::new("this is not a time between the years -5000 and 9000"))?;
        instant(civil, self.zone.as_ref(), || civil.to_string())
    }

    /// A time of day in seconds, on a date. `None` without a zone, or if the date is none.
    pub fn on_date(&self, seconds: Time, date: &str) -> Result<Option<Time>> {
        let Some(day) = self.zone.as_ref().map(|_| self.date(date)).transpose()?.flatten() else {
            return Ok(None);
        };
        let midnight = day.duration_since(civil::date(1970, 1, 1)).as_micros() as i64;
        self.in_zone(Time(midnight + seconds.0)).map(Some)
    }

    fn date(&self, text: &str) -> Result<Option<civil::Date>> {
        let [year, month, day] = match (parts(text), self.is_day_first) {
            (Some(iso @ [1000..=9999, ..]), _) => iso,
            (Some([day, month, year @ 1000..=9999]), _) if text.contains('.') || day == month => {
                [year, month, day]
            }
            (Some([day, month, year @ 1000..=9999]), Some(true))
            | (Some([month, day, year @ 1000..=9999]), Some(false)) => [year, month, day],
            (Some([.., 1000..=9999]), None) => {
                let cause = Diagnostic::new(format!(
                    "`{}` is ambiguous: the day may come first, or the month",
                    excerpt(text)
                ));
                return Err(cause.hint("add --columns time=TITLE:dmy, or :mdy"));
            }
            _ => return Ok(None),
        };
        Ok(i8::try_from(month)
            .ok()
            .zip(i8::try_from(day).ok())
            .and_then(|(month, day)| civil::Date::new(year, month, day).ok()))
    }
}

fn instant(civil: civil::DateTime, zone: Option<&TimeZone>, text: impl Fn() -> String) -> Result<Time> {
    let zone = zone.ok_or_else(|| {
        Diagnostic::new(format!("`{}` has no time zone", excerpt(&text())))
            .hint("give it with --tz, such as --tz Europe/Rome, or end it with Z or an offset")
    })?;
    let twice = |_| {
        Diagnostic::new(format!("`{}` comes twice or never, as the clocks change", excerpt(&text())))
            .hint("give --tz as an offset, such as +01:00")
    };
    Ok(Time(zone.to_ambiguous_timestamp(civil).unambiguous().map_err(twice)?.as_microsecond()))
}

/// `hhmmss` as one number, such as 85959.5.
pub fn without_colons(number: f64) -> String {
    format!("{}:{:02}:{:09.6}", (number / 1e4).trunc(), (number / 100.0).trunc() % 100.0, number % 100.0)
}

fn parts(date: &str) -> Option<[i16; 3]> {
    date.split(['/', '.', '-']).map(|part| part.parse().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// `8:30`, `08:30:00,5` or `8:30:00 PM`. `30:00.5`, which is minutes and seconds, is none.
fn time_of_day(text: &str) -> Option<civil::Time> {
    let text = text.replace(',', ".");
    ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"]
        .into_iter()
        .find_map(|form| civil::Time::strptime(form, &text).ok())
}
