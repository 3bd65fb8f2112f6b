//! A long table, with a row for each fact.

use std::io::{self, Write};

use crate::inspect::Export;
use crate::model::{Fact, Kind, Time, Validity, Value, number_text};
use crate::ontology::Usage;
use crate::output::columns::{self, Field};
use crate::output::csv::{as_text, write_records};
use crate::output::parquet::write_table;

pub fn write(export: &Export, out: &mut impl Write) -> io::Result<()> {
    let text = |name, usage| as_text(export.label(name, usage).0);
    let record = |fact: Fact| {
        let predicate = text(fact.predicate.name, fact.predicate.kind.into());
        let (property, value) = match &fact.value {
            _ if fact.predicate.kind == Kind::Class => ("type".into(), predicate),
            Value::Name(name) => (predicate, text(*name, Usage::Individual)),
            Value::Bool(flag) => (predicate, flag.to_string()),
            other => (predicate, other.number().map(number_text).or_else(|| other.wkt()).unwrap_or_default()),
        };
        let [start, end, issued] =
            times_of(fact.validity).map(|time| time.map(|time| time.to_string()).unwrap_or_default());
        vec![start, text(fact.subject, Usage::Individual), property, value, end, issued]
    };
    let header = ["time", "subject", "property", "value", "end", "issued"].map(String::from).into();
    write_records([header].into_iter().chain(export.facts().map(record)), out)
}

/// A column has one type, so a value stands in `value` if it is text, and else in `number` or `geometry`.
pub fn write_parquet(export: &Export, out: &mut impl Write) -> io::Result<()> {
    use columns::Kind::{Geometry, Instant, Number, Text};
    let text = |name, usage| Field::Text(export.label(name, usage).0.into());
    let record = |fact: Fact| {
        let (predicate, mut values) =
            (text(fact.predicate.name, fact.predicate.kind.into()), [const { Field::Null }; 3]);
        let (property, (place, value)) = match fact.value {
            _ if fact.predicate.kind == Kind::Class => (Field::Text("type".into()), (0, predicate)),
            Value::Name(name) => (predicate, (0, text(name, Usage::Individual))),
            Value::Bool(flag) => (predicate, (0, Field::Text(flag.to_string()))),
            other => (predicate, (if other.is_geometry() { 2 } else { 1 }, Field::Value(other))),
        };
        values[place] = value;
        let [start, end, issued] = times_of(fact.validity)
            .map(|time| time.map_or(Field::Null, |time| Field::Value(Value::Instant(time))));
        [start, text(fact.subject, Usage::Individual), property]
            .into_iter()
            .chain(values)
            .chain([end, issued])
            .collect()
    };
    let columns = [
        ("time", Instant),
        ("subject", Text),
        ("property", Text),
        ("value", Text),
        ("number", Number),
        ("geometry", Geometry),
        ("end", Instant),
        ("issued", Instant),
    ];
    write_table(
        columns.map(|(title, kind)| (title.into(), kind)).into(),
        export.facts().map(record),
        export.crs,
        out,
    )
}

/// The start, the end, and when it was issued.
fn times_of(validity: Validity) -> [Option<Time>; 3] {
    let span = validity.span();
    [
        (validity != Validity::Always).then_some(span.start),
        matches!(validity, Validity::During(_)).then_some(span.end),
        validity.issued(),
    ]
}
