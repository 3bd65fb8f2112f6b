//! A cell of a table, as text or with the type that its file gives it.

use std::borrow::Cow;

use crate::model::{Time, number_text};

#[derive(Clone, Copy, PartialEq)]
pub enum Cell<'c> {
    Empty,
    /// Trimmed, and not empty.
    Text(&'c str),
    Number(f64),
    /// Apart from `Number`, since an id may have more digits than a float keeps.
    Whole(i64),
    Flag(bool),
    Instant(Time),
    /// A date and a clock time without a zone, counted as if it were UTC.
    Clock(Time),
    /// Days since 1970.
    Date(i32),
    /// A geometry in WKB.
    Binary(&'c [u8]),
}

pub type Cells<'c> = smallvec::SmallVec<[Cell<'c>; 32]>;

impl<'c> Cell<'c> {
    #[inline]
    pub fn of_text(text: &'c str) -> Self {
        let ends = text.as_bytes().first().zip(text.as_bytes().last());
        let is_trimmed =
            ends.is_some_and(|(first, last)| first.is_ascii_graphic() && last.is_ascii_graphic());
        match if is_trimmed { text } else { text.trim() } {
            "" => Self::Empty,
            text => Self::Text(text),
        }
    }

    /// NaN is how frames and Parquet files write a missing number.
    #[inline]
    pub fn of_number(number: f64) -> Self {
        if number.is_finite() { Self::Number(number) } else { Self::Empty }
    }

    /// Bytes of no stated kind. WKB starts with 0 or 1, which no text does.
    #[inline]
    pub fn of_bytes(bytes: &'c [u8]) -> Self {
        str::from_utf8(bytes)
            .ok()
            .filter(|_| !matches!(bytes, [0 | 1, ..]))
            .map_or(Self::Binary(bytes), Self::of_text)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        matches!(self, Self::Empty)
    }

    /// As a CSV file would have it.
    #[inline]
    pub fn text(self) -> Cow<'c, str> {
        let civil = |time: Time| {
            jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::from_microsecond(time.0).unwrap_or_default())
        };
        match self {
            Self::Empty => "".into(),
            Self::Text(text) => text.into(),
            Self::Number(number) => number_text(number).into(),
            Self::Whole(number) => number.to_string().into(),
            Self::Flag(flag) => flag.to_string().into(),
            Self::Instant(time) => format!("{}Z", civil(time)).into(),
            Self::Clock(time) => civil(time).to_string().into(),
            Self::Date(days) => {
                civil(Time(i64::from(days).saturating_mul(86_400_000_000))).date().to_string().into()
            }
            Self::Binary(bytes) => hex::encode(bytes).into(),
        }
    }
}

/// A count of so many `steps` in a second.
#[inline]
pub fn micros(count: i64, steps: i64) -> Time {
    Time(if steps > 1_000_000 { count.div_euclid(1000) } else { count.saturating_mul(1_000_000 / steps) })
}

/// By its shortest digits, or 0.1 would become 0.10000000149.
pub fn widened(number: f32) -> f64 {
    fast_float2::parse(zmij::Buffer::new().format(number)).unwrap_or(f64::NAN)
}
