//! CSV with a header, in which no text can become a spreadsheet formula.

use std::io::{self, Write};

use crate::engine::{Answer, Cell, Change};
use crate::model::number_text;

pub fn write(answer: &Answer, out: &mut impl Write) -> io::Result<()> {
    let header = answer.columns().iter().map(|column| as_text(column)).collect();
    write_records(
        [header].into_iter().chain(answer.rows().map(|row| row.into_iter().map(field).collect())),
        out,
    )
}

pub fn write_change(change: &Change, is_first: bool, out: &mut impl Write) -> io::Result<()> {
    let titles = ["time", "change"].into_iter().chain(change.added.columns().iter().map(String::as_str));
    let records = change.sides().into_iter().flat_map(|(side, answer)| {
        answer.rows().map(move |row| {
            [answer.at.to_string(), side.into()].into_iter().chain(row.into_iter().map(field)).collect()
        })
    });
    write_records(is_first.then(|| titles.map(as_text).collect()).into_iter().chain(records), out)
}

pub fn write_records(records: impl Iterator<Item = Vec<String>>, out: &mut impl Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    for record in records {
        // The conversion that `?` makes would hide a closed pipe.
        writer.write_record(record).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })?;
    }
    writer.flush()
}

fn field(cell: Cell) -> String {
    match cell {
        Cell::Name(text) => as_text(&text),
        Cell::Number(number) | Cell::Instant(number) => number_text(number),
        Cell::Bool(flag) => flag.to_string(),
        Cell::Interval(start, end) => format!("[{}, {}]", number_text(start), number_text(end)),
        Cell::Geometry(wkt) => wkt,
    }
}

pub fn as_text(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{text}", if is_formula { "'" } else { "" })
}
