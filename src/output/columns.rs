//! An answer as a table whose columns each have one type, for the formats that need that.

use itertools::Itertools;

use crate::model::Value;
use crate::query::Answer;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Number,
    Flag,
    Instant,
    Geometry,
}

/// A cell is a value of its column's kind, or text in a column of text.
pub enum Field {
    Null,
    Value(Value),
    Text(String),
}

/// The kind of each column, or `None` for intervals. A column of mixed kinds is text. The name `None` stands for a
/// missing value, and so leaves the kind as it is.
pub fn kinds(answer: &Answer) -> Vec<Option<Kind>> {
    let kind = |value: &Value| match value {
        Value::Number(_) => Some(Kind::Number),
        Value::Bool(_) => Some(Kind::Flag),
        Value::Instant(_) => Some(Kind::Instant),
        Value::Interval(_) => None,
        other => Some(if other.is_geometry() { Kind::Geometry } else { Kind::Text }),
    };
    let of_column = |(column, title): (usize, &String)| {
        let values = answer.values().map(|row| &row[column]).filter(|value| !is_missing(value, answer));
        // The times of a series are instants even where it has no rows.
        let is_time = answer.is_series && matches!((column, &**title), (0, "time" | "start") | (1, "end"));
        let known = is_time.then_some(Some(Kind::Instant));
        values.map(kind).chain(known).all_equal_value().unwrap_or(Some(Kind::Text))
    };
    answer.columns().iter().enumerate().map(of_column).collect()
}

fn is_missing(value: &Value, answer: &Answer) -> bool {
    value.name().is_some_and(|name| answer.label(name) == "None")
}

/// The titles and the rows. An interval takes two columns, `NAME_start` and `NAME_end`.
pub fn typed(answer: &Answer) -> (Vec<(String, Kind)>, impl Iterator<Item = Vec<Field>>) {
    let kinds = kinds(answer);
    let titled = |(title, kind): (&String, &Option<Kind>)| {
        kind.map_or_else(
            || ["start", "end"].map(|end| (format!("{title}_{end}"), Kind::Instant)).into(),
            |kind| vec![(title.clone(), kind)],
        )
    };
    let mut columns = answer.columns().iter().zip(&kinds).flat_map(titled).collect_vec();
    // Readers refuse a title that comes twice, and a table without columns.
    for column in 1..columns.len() {
        while columns[..column].iter().any(|(title, _)| *title == columns[column].0) {
            columns[column].0.push('_');
        }
    }
    columns.extend(kinds.is_empty().then(|| ("holds".into(), Kind::Flag)));
    let rows = answer.values().map(move |row| {
        let mut fields = Vec::with_capacity(row.len());
        for (value, kind) in row.iter().zip(&kinds) {
            match (value, kind) {
                _ if is_missing(value, answer) => {
                    fields.extend((0..2 - usize::from(kind.is_some())).map(|_| Field::Null))
                }
                (_, Some(Kind::Text)) => {
                    fields.push(Field::Text(super::csv::plain_field(answer.cell(value))))
                }
                (Value::Interval(interval), _) => {
                    fields
                        .extend([interval.start, interval.end].map(|end| Field::Value(Value::Instant(end))));
                }
                _ => fields.push(Field::Value(value.clone())),
            }
        }
        fields.extend(row.is_empty().then_some(Field::Value(Value::Bool(true))));
        fields
    });
    (columns, rows)
}

pub fn wkb(shape: &Value) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    wkb::writer::write_geometry(&mut bytes, &shape.geometry()?, &Default::default()).ok().map(|()| bytes)
}
