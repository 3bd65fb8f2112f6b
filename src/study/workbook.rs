//! A study as a workbook, with a sheet for each table.

use jiff::tz::TimeZone;
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use super::Study;
use super::table::{Field, Table};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Time;

/// The rows of a sheet below its header. A longer table goes on in further sheets.
const SHEET_ROWS: usize = 1_048_575;
/// The number that spreadsheets give 1 January 1970.
const EPOCH_DAY: f64 = 25_569.0;

pub fn write(study: &Study) -> Result<Vec<u8>> {
    let mut workbook = Workbook::new();
    let outcome = [&about(study)].into_iter().chain(study.tables()).try_for_each(|table| {
        for part in 0..table.rows.len().div_ceil(SHEET_ROWS).max(1) {
            let sheet = workbook.add_worksheet().set_name(if part == 0 {
                table.name.into()
            } else {
                format!("{} {}", table.name, part + 1)
            })?;
            fill(sheet, table, table.rows.chunks(SHEET_ROWS).nth(part).unwrap_or_default(), &study.zone)?;
        }
        Ok(())
    });
    outcome
        .and_then(|()| workbook.save_to_buffer())
        .map_err(|error| Diagnostic::new(format!("the workbook cannot be made: {error}")))
}

fn about(study: &Study) -> Table {
    let mut rows = vec![
        ("title", study.title.as_str().into()),
        ("start", Field::Time(study.span.start)),
        ("end", Field::Time(study.span.end)),
        ("time zone", Field::Text(study.zone_name())),
        ("period", Field::Text(super::page::length_in_words(study.period))),
    ];
    rows.extend(study.sources.iter().map(|source| ("source", source.as_str().into())));
    rows.extend(study.audit.iter().map(|finding| ("audit", finding.as_str().into())));
    rows.extend(study.sections.iter().filter_map(|section| {
        Some(("not covered", Field::Text(format!("{} would need {}", section.title, section.needs?))))
    }));
    for definition in &study.definitions {
        let parameters: Vec<_> =
            definition.parameters.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        rows.extend(
            [definition.text.join(". "), parameters.join(", ")]
                .map(|text| (definition.name, Field::Text(text))),
        );
    }
    Table {
        rows: rows.into_iter().map(|(item, value)| vec![item.into(), value]).collect(),
        ..Table::new("about", &["item", "value"])
    }
}

fn fill(sheet: &mut Worksheet, table: &Table, rows: &[Vec<Field>], zone: &TimeZone) -> Result<(), XlsxError> {
    let [minutes, tenths, decimals] = ["yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd hh:mm:ss.0", "0.00"]
        .map(|format| Format::new().set_num_format(format));
    let day = |time: Time| {
        EPOCH_DAY
            + (time.seconds()
                + f64::from(
                    zone.to_offset(jiff::Timestamp::from_microsecond(time.0).unwrap_or_default()).seconds(),
                ))
                / 86_400.0
    };
    for (column, title) in (0..).zip(&table.columns) {
        sheet.write_string_with_format(0, column, title, &Format::new().set_bold())?;
        let widths = rows.iter().take(100).map(|row| match &row[usize::from(column)] {
            Field::Time(_) => 20,
            Field::Number(_) => 8,
            other => other.text().chars().count(),
        });
        sheet.set_column_width(column, widths.fold(title.len() + 2, usize::max).min(100) as f64 + 2.0)?;
    }
    for (row, fields) in (1..).zip(rows) {
        for (column, field) in (0..).zip(fields) {
            match field {
                Field::Empty => continue,
                Field::Number(number) if number.fract() == 0.0 => sheet.write_number(row, column, *number),
                Field::Number(number) => sheet.write_number_with_format(row, column, *number, &decimals),
                Field::Time(time) => sheet.write_number_with_format(
                    row,
                    column,
                    day(*time),
                    if table.columns[usize::from(column)] == "period" { &minutes } else { &tenths },
                ),
                text => sheet.write_string(row, column, text.text()),
            }?;
        }
    }
    sheet
        .set_freeze_panes(1, 0)?
        .autofilter(0, 0, rows.len() as u32, table.columns.len() as u16 - 1)
        .map(drop)
}
