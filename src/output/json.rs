//! One line of JSON an answer.

use std::io::{self, Write};

use crate::engine::{Answer, Change};
use crate::model::{Value, with_number_text};

pub fn write(answer: &Answer, out: &mut impl Write) -> io::Result<()> {
    write_line(answer, &[("rows", answer)], out)
}

pub fn write_change(change: &Change, out: &mut impl Write) -> io::Result<()> {
    write_line(&change.added, &[("added", &change.added), ("removed", &change.removed)], out)
}

/// Each on its own.
pub fn rows(answer: &Answer) -> io::Result<Vec<String>> {
    let text = |row: &[Value]| {
        let mut text = Vec::new();
        write_list(row, &mut text, |value, out| write_value(value, answer, out))?;
        Ok(String::from_utf8_lossy(&text).into())
    };
    answer.values().map(text).collect()
}

pub fn write_error(message: &str, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{{\"error\": {}}}", serde_json::Value::from(message))?;
    out.flush()
}

fn write_line<W: Write>(head: &Answer, lists: &[(&str, &Answer)], out: &mut W) -> io::Result<()> {
    write!(
        out,
        "{{\"query\": {}, \"at\": {}, \"columns\": ",
        serde_json::Value::from(head.query.as_str()),
        head.at
    )?;
    write_list(head.columns(), out, |column, out| Ok(serde_json::to_writer(out, column)?))?;
    for (key, answer) in lists {
        write!(out, ", \"{key}\": ")?;
        write_rows(answer, out)?;
    }
    out.write_all(b"}\n")
}

fn write_rows(answer: &Answer, out: &mut impl Write) -> io::Result<()> {
    let needs_escapes = answer.all_labels().bytes().any(|byte| matches!(byte, ..0x20 | b'"' | b'\\'));
    write_list(answer.values(), out, |row, out| {
        write_list(row, out, |value, out| match value {
            Value::Name(name) if !needs_escapes => {
                out.write_all(b"\"")?;
                out.write_all(answer.label(*name).as_bytes())?;
                out.write_all(b"\"")
            }
            _ => write_value(value, answer, out),
        })
    })
}

#[inline]
fn write_list<T, W: Write>(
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
