//! CSV with a header, in which no text can become a spreadsheet formula.

use std::io::{self, Write};
use std::iter::once;

use super::{Side, texts_of};
use crate::model::{Texts, number_text};
use crate::query::{Answer, Cell};

pub fn write(answer: &Answer, out: &mut impl Write) -> io::Result<()> {
    let header = answer.columns().iter().map(|column| as_text(column)).collect();
    write_records(
        [header].into_iter().chain(answer.rows().map(|row| row.into_iter().map(field).collect())),
        out,
    )
}

pub fn write_change_header(heading: &Answer, out: &mut impl Write) -> io::Result<()> {
    let titles = ["time", "change"].into_iter().chain(heading.columns().iter().map(String::as_str));
    write_records(once(titles.map(as_text).collect()), out)
}

pub(super) fn changed_rows(side: Side, answer: &Answer) -> io::Result<Texts> {
    texts_of(answer.rows(), |row, out| {
        let fields =
            [answer.at.to_string(), side.word().into()].into_iter().chain(row.into_iter().map(field));
        write_records(once(fields.collect()), out)
    })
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
    if let Cell::Name(text) = &cell { as_text(text) } else { plain_field(cell) }
}

pub fn plain_field(cell: Cell) -> String {
    match cell {
        Cell::Name(text) => text,
        Cell::Number(number) | Cell::Instant(number) => number_text(number),
        Cell::Bool(flag) => flag.to_string(),
        Cell::Interval(start, end) => format!("[{}, {}]", number_text(start), number_text(end)),
        Cell::Geometry(wkt) => wkt,
    }
}

pub fn as_text(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r'])
        || text.trim_start_matches('\'').trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{text}", if is_formula { "'" } else { "" })
}
