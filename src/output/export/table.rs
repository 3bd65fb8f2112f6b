//! A long table, with a row for each fact.

use std::io::{self, Write};

use crate::inspect::Export;
use crate::model::{Fact, Kind, Time, Validity, Value, number_text};
use crate::ontology::Usage;
use crate::output::csv::{as_text, write_records};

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
        let seconds = |time: Option<Time>| time.map(|time| time.to_string()).unwrap_or_default();
        let start = (fact.validity != Validity::Always).then(|| fact.validity.span().start);
        let end = matches!(fact.validity, Validity::During(_)).then(|| fact.validity.span().end);
        vec![
            seconds(start),
            text(fact.subject, Usage::Individual),
            property,
            value,
            seconds(end),
            seconds(fact.validity.issued()),
        ]
    };
    let header = ["time", "subject", "property", "value", "end", "issued"].map(String::from).into();
    write_records([header].into_iter().chain(export.facts().map(record)), out)
}
