//! A feature for each row. The row's first geometry is the feature's; the rest are properties.

use std::io::{self, Write};

use itertools::Itertools;

use super::json::write_value;
use crate::engine::{Answer, Change};

pub fn write(answer: &Answer, out: &mut impl Write) -> io::Result<()> {
    write_collection(&[("", answer)], out)
}

/// Each feature has a member `change`.
pub fn write_change(change: &Change, out: &mut impl Write) -> io::Result<()> {
    write_collection(&change.sides(), out)
}

fn write_collection(parts: &[(&str, &Answer)], out: &mut impl Write) -> io::Result<()> {
    write!(out, "{{\"type\": \"FeatureCollection\", \"at\": {}, \"features\": [", parts[0].1.at)?;
    let rows =
        parts.iter().flat_map(|(change, answer)| answer.values().map(move |row| (change, answer, row)));
    for (number, (change, answer, row)) in rows.enumerate() {
        write!(out, "{}{{\"type\": \"Feature\", ", if number > 0 { ", " } else { "" })?;
        if !change.is_empty() {
            write!(out, "\"change\": \"{change}\", ")?;
        }
        let shape = row.iter().enumerate().find_map(|(column, value)| Some((column, value.geometry()?)));
        out.write_all(b"\"geometry\": ")?;
        serde_json::to_writer(
            &mut *out,
            &shape.as_ref().map(|(_, geometry)| geojson::Geometry::from(geometry)),
        )?;
        out.write_all(b", \"properties\": {")?;
        let others = answer
            .columns()
            .iter()
            .zip(row)
            .enumerate()
            .filter(|(column, _)| shape.as_ref().is_none_or(|(used, _)| used != column));
        for (index, (title, value)) in others.map(|(_, cell)| cell).unique_by(|(title, _)| *title).enumerate()
        {
            write!(
                out,
                "{}{}: ",
                if index > 0 { ", " } else { "" },
                serde_json::Value::from(title.as_str())
            )?;
            write_value(value, answer, out)?;
        }
        out.write_all(b"}}")?;
    }
    out.write_all(b"]}\n")
}
