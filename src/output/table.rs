//! Tables for people: numbers rounded, geometries cut short, instants as clock times.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use jiff::tz::TimeZone;

use super::{Side, texts_of};
use crate::diagnostic::excerpt;
use crate::diagnostic::printable;
use crate::model::{Texts, Value, rounded};
use crate::query::Answer;

pub fn write(answer: &Answer, zone: &TimeZone, out: &mut impl Write) -> io::Result<()> {
    if answer.columns().is_empty() {
        return writeln!(out, "{}", answer.values().len() > 0);
    }
    let mut table = Table::new();
    table
        .load_style(presets::UTF8_FULL_CONDENSED)
        .set_header(answer.columns().iter().map(|column| printable(column)));
    table.add_rows(answer.values().map(|row| row.iter().map(|value| cell(value, answer, zone))));
    for (index, column) in table.column_iter_mut().enumerate() {
        if answer.values().all(|row| matches!(row[index], Value::Number(_))) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    writeln!(out, "{table}")
}

/// A line for each row, since later ticks cannot be aligned with this one.
pub(super) fn changed_rows(side: Side, answer: &Answer, zone: &TimeZone) -> io::Result<Texts> {
    let (time, sign) = (answer.at.clock(zone), if side == Side::Removed { '-' } else { '+' });
    texts_of(answer.values(), |row, out| writeln!(out, "{time}  {sign} {}", line(answer, row, zone)))
}

/// `row` may lack the answer's first columns.
pub fn line(answer: &Answer, row: &[Value], zone: &TimeZone) -> String {
    let columns = &answer.columns()[answer.columns().len() - row.len()..];
    let cells = columns
        .iter()
        .zip(row)
        .map(|(column, value)| format!("{}={}", printable(column), cell(value, answer, zone)));
    format!("{}({})", answer.query, cells.format(", "))
}

fn cell(value: &Value, answer: &Answer, zone: &TimeZone) -> String {
    match value {
        Value::Name(name) => printable(answer.label(*name)),
        Value::Number(number) => rounded(*number),
        Value::Bool(flag) => flag.to_string(),
        Value::Instant(time) => time.clock(zone),
        Value::Interval(interval) => {
            format!("{} to {}", interval.start.clock(zone), interval.end.clock(zone))
        }
        Value::Point(_) | Value::Shape(_) => excerpt(&value.wkt().unwrap_or_default()),
    }
}
