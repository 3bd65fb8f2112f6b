//! Workbooks. Times are the clock times of a zone, since a spreadsheet knows none, and text is never a formula.

use std::io::{self, Write};

use jiff::tz::TimeZone;
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use super::columns::{Field, typed};
use crate::model::{Time, Value};
use crate::query::Answer;

/// The rows of a sheet below its header. A longer table goes on in further sheets.
const SHEET_ROWS: usize = 1_048_575;
/// The number that spreadsheets give 1 January 1970.
const EPOCH_DAY: f64 = 25_569.0;

pub struct Sheet {
    pub name: &'static str,
    pub titles: Vec<String>,
    pub rows: Vec<Vec<Field>>,
}

pub fn write(answer: &Answer, zone: &TimeZone, out: &mut impl Write) -> io::Result<()> {
    let (columns, rows) = typed(answer);
    let sheet = Sheet {
        name: "answer",
        titles: columns.into_iter().map(|(title, _)| title).collect(),
        rows: rows.collect(),
    };
    out.write_all(&workbook([sheet], zone)?)
}

pub fn workbook(sheets: impl IntoIterator<Item = Sheet>, zone: &TimeZone) -> io::Result<Vec<u8>> {
    let mut workbook = Workbook::new();
    let outcome = sheets.into_iter().try_for_each(|Sheet { name, titles, rows }| {
        for part in 0..rows.len().div_ceil(SHEET_ROWS).max(1) {
            let name = if part == 0 { name.into() } else { format!("{name} {}", part + 1) };
            let own = rows.chunks(SHEET_ROWS).nth(part).unwrap_or_default();
            fill(workbook.add_worksheet().set_name(name)?, &titles, own, zone)?;
        }
        Ok(())
    });
    outcome
        .and_then(|()| workbook.save_to_buffer())
        .map_err(|error| io::Error::other(format!("the workbook cannot be made: {error}")))
}

fn fill(
    sheet: &mut Worksheet,
    titles: &[String],
    rows: &[Vec<Field>],
    zone: &TimeZone,
) -> Result<(), XlsxError> {
    let [seconds, tenths, decimals] = ["yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd hh:mm:ss.0", "0.00"]
        .map(|format| Format::new().set_num_format(format));
    let day = |time: Time| {
        let offset = zone.to_offset(jiff::Timestamp::from_microsecond(time.0).unwrap_or_default());
        EPOCH_DAY + (time.seconds() + f64::from(offset.seconds())) / 86_400.0
    };
    for (column, title) in (0..).zip(titles) {
        sheet.write_string_with_format(0, column, title, &Format::new().set_bold())?;
        let fields = || rows.iter().map(|row| &row[usize::from(column)]);
        let widths = fields().take(100).map(|field| match field {
            Field::Text(text) => text.chars().count(),
            Field::Null | Field::Value(Value::Number(_) | Value::Bool(_)) => 8,
            Field::Value(_) => 20,
        });
        sheet.set_column_width(column, widths.fold(title.len() + 2, usize::max).min(100) as f64 + 2.0)?;
        let has_fractions = fields().any(
            |field| matches!(field, Field::Value(Value::Instant(time)) if time.seconds().fract() != 0.0),
        );
        for (row, field) in (1..).zip(fields()) {
            match field {
                Field::Null => continue,
                Field::Text(text) => sheet.write_string(row, column, text),
                Field::Value(Value::Number(number)) if number.fract() == 0.0 => {
                    sheet.write_number(row, column, *number)
                }
                Field::Value(Value::Number(number)) => {
                    sheet.write_number_with_format(row, column, *number, &decimals)
                }
                Field::Value(Value::Bool(flag)) => sheet.write_boolean(row, column, *flag),
                Field::Value(Value::Instant(time)) => sheet.write_number_with_format(
                    row,
                    column,
                    day(*time),
                    if has_fractions { &tenths } else { &seconds },
                ),
                Field::Value(shape) => sheet.write_string(row, column, shape.wkt().unwrap_or_default()),
            }?;
        }
    }
    sheet.set_freeze_panes(1, 0)?.autofilter(0, 0, rows.len() as u32, titles.len() as u16 - 1).map(drop)
}
