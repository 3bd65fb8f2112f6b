//! A table of a study, whose cells keep their kinds until they are written.

use std::cmp::Ordering;

use itertools::Itertools;
use jiff::tz::TimeZone;

use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Interval, Time, Value, number_text};
use crate::query::Answer;

#[derive(Clone, PartialEq)]
pub enum Field {
    /// A pattern's `None`.
    Empty,
    Text(String),
    Number(f64),
    Time(Time),
    Shape(Value),
}

#[derive(Clone)]
pub struct Table {
    /// Of its file and its sheet.
    pub name: &'static str,
    pub caption: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Field>>,
    /// On the page, a heading over each run of columns, with their number.
    pub groups: Vec<(String, usize)>,
    /// Whether its last row sums up the others.
    pub has_total: bool,
}

impl Field {
    pub fn text(&self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Text(text) => text.clone(),
            Self::Number(number) => number_text(*number),
            Self::Time(time) => time.to_string(),
            Self::Shape(shape) => shape.wkt().unwrap_or_default(),
        }
    }

    /// 0 for other kinds than numbers.
    pub fn number(&self) -> f64 {
        if let Self::Number(number) = self { *number } else { 0.0 }
    }

    pub fn time(&self) -> Time {
        if let Self::Time(time) = self { *time } else { Time::MIN }
    }

    pub fn vertices(&self) -> &[geo_types::Coord] {
        if let Self::Shape(shape) = self { shape.vertices() } else { &[] }
    }

    fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.total_cmp(b),
            (Self::Time(a), Self::Time(b)) => a.cmp(b),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            _ => self.text().cmp(&other.text()),
        }
    }
}

impl From<&str> for Field {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

/// A time on the clock of a zone, in the notation of `strftime`.
pub fn clock(time: Time, zone: &TimeZone, format: &str) -> String {
    jiff::Timestamp::from_microsecond(time.0)
        .unwrap_or_default()
        .to_zoned_datetime(zone.clone())
        .strftime(format)
        .to_string()
}

pub fn is_one_day(span: Interval, zone: &TimeZone) -> bool {
    clock(span.start, zone, "%F") == clock(span.end, zone, "%F")
}

impl Table {
    pub fn new(name: &'static str, columns: &[&str]) -> Self {
        Self {
            name,
            caption: String::new(),
            columns: columns.iter().map(|title| (*title).into()).collect(),
            rows: Vec::new(),
            groups: Vec::new(),
            has_total: false,
        }
    }

    pub fn of_answer(name: &'static str, answer: &Answer) -> Self {
        let field = |value: &Value| match value {
            Value::Name(name) if answer.label(*name) == "None" => Field::Empty,
            Value::Name(name) => answer.label(*name).into(),
            Value::Number(number) => Field::Number(*number),
            Value::Bool(flag) => Field::Text(flag.to_string()),
            Value::Instant(time) => Field::Time(*time),
            Value::Interval(interval) => Field::Time(interval.start),
            shape => Field::Shape(shape.clone()),
        };
        Self {
            columns: answer.columns().into(),
            rows: answer.values().map(|row| row.iter().map(field).collect()).collect(),
            ..Self::new(name, &[])
        }
    }

    pub fn called(self, name: &'static str, caption: &str) -> Self {
        Self { name, caption: caption.into(), ..self }
    }

    /// For the items of a head that counts by period: `start` becomes `period`, and `end` goes.
    pub fn by_period(mut self) -> Self {
        self.columns.splice(..2, ["period".into()]);
        self.rows.iter_mut().for_each(|row| _ = row.remove(1));
        self
    }

    /// The places of these columns. A pattern that a user has changed may lack one.
    pub fn places<const N: usize>(&self, titles: [&str; N]) -> Result<[usize; N]> {
        let lacks = |title: &str| {
            Diagnostic::new(format!(
                "the study needs the column `{title}` of `{}`, which has {}",
                self.name,
                self.columns.join(", ")
            ))
        };
        titles.iter().try_for_each(|title| {
            if self.columns.iter().any(|own| own == title) { Ok(()) } else { Err(lacks(title)) }
        })?;
        Ok(titles.map(|title| self.columns.iter().position(|own| own == title).unwrap_or_default()))
    }

    /// Only these columns, in this order.
    pub fn select<const N: usize>(&self, titles: [&str; N]) -> Result<Self> {
        let places = self.places(titles)?;
        let rows = self.rows.iter().map(|row| places.map(|place| row[place].clone()).into()).collect();
        Ok(Self { rows, caption: self.caption.clone(), ..Self::new(self.name, &titles) })
    }

    pub fn without_empty_columns(&self) -> Self {
        let is_kept =
            |column: &usize| self.rows.is_empty() || self.rows.iter().any(|row| row[*column] != Field::Empty);
        let kept = (0..self.columns.len()).filter(is_kept).collect_vec();
        let rows =
            self.rows.iter().map(|row| kept.iter().map(|column| row[*column].clone()).collect()).collect();
        Self {
            rows,
            columns: kept.iter().map(|column| self.columns[*column].clone()).collect(),
            ..self.clone()
        }
    }

    /// One row for each value of the first `keys` columns, with the sums of the others, in order.
    pub fn summed(mut self, keys: usize) -> Self {
        self.rows.sort_by(|a, b| {
            a[..keys]
                .iter()
                .zip(b)
                .map(|(a, b)| a.order(b))
                .find(|order| order.is_ne())
                .unwrap_or(Ordering::Equal)
        });
        let add = |mut sums: Vec<Field>, row: Vec<Field>| {
            if sums[..keys] != row[..keys] {
                return Err((sums, row));
            }
            sums.iter_mut()
                .zip(&row)
                .skip(keys)
                .for_each(|(sum, more)| *sum = Field::Number(sum.number() + more.number()));
            Ok(sums)
        };
        Self { rows: self.rows.into_iter().coalesce(add).collect(), ..self }
    }

    /// Turns the values of the last but one column into columns, which hold the sums of the last, and adds totals.
    pub fn pivoted(self) -> Self {
        let keys = self.columns.len() - 2;
        let long = self.summed(keys + 1);
        let heads = long
            .rows
            .iter()
            .map(|row| &row[keys])
            .sorted_by(|a, b| a.order(b))
            .dedup()
            .cloned()
            .collect_vec();
        let spread = |group: &[Vec<Field>]| {
            let cells = heads
                .iter()
                .map(|head| {
                    group
                        .iter()
                        .filter(|row| row[keys] == *head)
                        .fold(0.0, |sum, row| sum + row[keys + 1].number())
                })
                .collect_vec();
            group[0][..keys]
                .iter()
                .cloned()
                .chain(cells.iter().copied().chain([cells.iter().sum()]).map(Field::Number))
                .collect()
        };
        let rows = long.rows.chunk_by(|a, b| a[..keys] == b[..keys]).map(spread).collect();
        let columns = long.columns[..keys]
            .iter()
            .cloned()
            .chain(heads.iter().map(Field::text))
            .chain(["total".into()])
            .collect();
        Self { rows, columns, ..long }.with_total(keys)
    }

    /// Adds a row with the sum of each column after the first `keys`.
    pub fn with_total(mut self, keys: usize) -> Self {
        let sums = (keys..self.columns.len()).map(|column| Field::Number(self.total(column)));
        let row = ["Total".into()].into_iter().chain(vec![Field::Empty; keys - 1]).chain(sums).collect();
        self.has_total = self.rows.len() > 1;
        self.rows.extend(self.has_total.then_some(row));
        self
    }

    pub fn total(&self, column: usize) -> f64 {
        self.rows.iter().fold(0.0, |sum, row| sum + row[column].number())
    }
}
