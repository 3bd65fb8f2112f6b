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
