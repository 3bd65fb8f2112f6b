//! One line of JSON an answer.

use std::io::{self, Write};

use super::texts_of;
use crate::model::{Texts, Value, with_number_text};
use crate::query::Answer;

pub fn write(answer: &Answer, out: &mut impl Write) -> io::Result<()> {
    write_heading(answer, out)?;
    out.write_all(b", \"rows\": ")?;
    write_list(answer.values(), out, row_writer(answer))?;
    out.write_all(b"}\n")
}

pub fn write_change(
    heading: &Answer,
    added: &[&[u8]],
    removed: &[&[u8]],
    out: &mut impl Write,
) -> io::Result<()> {
    write_heading(heading, out)?;
    for (key, rows) in [("added", added), ("removed", removed)] {
        write!(out, ", \"{key}\": ")?;
        write_list(rows, out, |row, out| out.write_all(row))?;
    }
    out.write_all(b"}\n")
}

pub fn row_texts(answer: &Answer) -> io::Result<Texts> {
    texts_of(answer.values(), row_writer(answer))
}

/// As [`row_texts`], but a row that came at the tick before is not worded again when it goes.
pub fn changed_rows(answer: &Answer) -> Vec<&[u8]> {
    let write = row_writer(answer);
    answer.json_texts(move |row, out| write(row, out).expect("memory takes any text")).collect()
}

/// Each on its own.
pub fn rows(answer: &Answer) -> io::Result<Vec<String>> {
    Ok(row_texts(answer)?.iter().map(|row| String::from_utf8_lossy(row).into()).collect())
}

pub fn write_error(message: &str, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{{\"error\": {}}}", serde_json::Value::from(message))?;
    out.flush()
}

fn write_heading(head: &Answer, out: &mut impl Write) -> io::Result<()> {
    write!(
        out,
        "{{\"query\": {}, \"at\": {}, \"columns\": ",
        serde_json::Value::from(head.query.as_str()),
        head.at
    )?;
    write_list(head.columns(), out, |column, out| Ok(serde_json::to_writer(out, column)?))
}

fn row_writer<W: Write>(answer: &Answer) -> impl Fn(&[Value], &mut W) -> io::Result<()> {
    let needs_escapes = answer.all_labels().bytes().any(|byte| matches!(byte, ..0x20 | b'"' | b'\\'));
    move |row, out| {
        write_list(row, out, |value, out| match value {
            Value::Name(name) if !needs_escapes => {
                out.write_all(b"\"")?;
                out.write_all(answer.label(*name).as_bytes())?;
                out.write_all(b"\"")
            }
            _ => write_value(value, answer, out),
        })
    }
}

#[inline]
pub fn write_list<T, W: Write>(
    items: impl IntoIterator<Item = T>,
    out: &mut W,
    write_item: impl Fn(T, &mut W) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(b"[")?;
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.write_all(b", ")?;
        }
        write_item(item, out)?;
    }
    out.write_all(b"]")
}

pub fn write_value(value: &Value, answer: &Answer, out: &mut impl Write) -> io::Result<()> {
    match value {
        Value::Name(name) => Ok(serde_json::to_writer(out, answer.label(*name))?),
        Value::Number(number) => with_number_text(*number, |text| out.write_all(text.as_bytes())),
        Value::Bool(flag) => write!(out, "{flag}"),
        Value::Instant(time) => write!(out, "{time}"),
        Value::Interval(interval) => write!(out, "[{}, {}]", interval.start, interval.end),
        Value::Point(_) | Value::Shape(_) => Ok(serde_json::to_writer(out, &value.wkt())?),
    }
}
