//! One line of JSON an answer.

use std::io::{self, Write};

use crate::engine::{Answer, Change};
use crate::model::{Value, with_number_text};

pub fn write(answer: &Answer, out: &mut impl Write) -> io::Result<()> {
    write_head(answer, "rows", out)?;
    write_rows(answer, out)?;
    out.write_all(b"}\n")
}

pub fn write_change(Change { added, removed }: &Change, out: &mut impl Write) -> io::Result<()> {
    let text = |answer| {
        let mut text = Vec::new();
        write_rows(answer, &mut text).map(|()| text)
    };
    let texts = if added.values().len().min(removed.values().len()) < Change::SHARED_ROWS {
        (text(added), text(removed))
    } else {
        rayon::join(|| text(added), || text(removed))
    };
    write_head(added, "added", out)?;
    [&texts.0?[..], b", \"removed\": ", &texts.1?, b"}\n"]
        .into_iter()
        .try_for_each(|part| out.write_all(part))
}

pub fn write_error(message: &str, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{{\"error\": {}}}", serde_json::Value::from(message))?;
    out.flush()
}

/// Up to the first list of rows, whose `key` it ends with.
fn write_head(head: &Answer, key: &str, out: &mut impl Write) -> io::Result<()> {
    write!(
        out,
        "{{\"query\": {}, \"at\": {}, \"columns\": ",
        serde_json::Value::from(head.query.as_str()),
        head.at
    )?;
    write_list(head.columns(), out, |column, out| Ok(serde_json::to_writer(out, column)?))?;
    write!(out, ", \"{key}\": ")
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
