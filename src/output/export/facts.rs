//! A `.facts` file that reads back as the same facts.

use std::io::{self, Write};

use crate::engine::Export;
use crate::model::{Batch, Fact, Interval, Kind, Name, Validity, Value, number_text};
use crate::ontology::Usage;
use crate::syntax::spelt;

/// A name's text, and whether that is an IRI.
type Label<'l, 'n> = &'l dyn Fn(Name, Usage) -> (&'n str, bool);

pub fn write(export: &Export, out: &mut impl Write) -> io::Result<()> {
    if export.has_geometry() {
        writeln!(out, "crs {}", export.crs)?;
    }
    export.facts().try_for_each(|fact| write_fact(&fact, &|name, usage| export.label(name, usage), out))
}

pub fn batch_text(mut batch: Batch) -> String {
    batch.unpack_streams();
    let (label, mut text) = (|name, _| (batch.names.text(name), batch.names.is_iri(name)), Vec::new());
    // Writing to memory cannot fail.
    let _ = batch.facts.iter().try_for_each(|fact| write_fact(fact, &label, &mut text));
    String::from_utf8_lossy(&text).into()
}

pub fn write_fact(fact: &Fact, label: Label, out: &mut impl Write) -> io::Result<()> {
    let name = |name: Name, usage| match label(name, usage) {
        (iri, true) => format!("<{iri}>"),
        (word, false) => spelt(word),
    };
    write!(
        out,
        "{}({}",
        name(fact.predicate.name, fact.predicate.kind.into()),
        name(fact.subject, Usage::Individual)
    )?;
    match &fact.value {
        _ if fact.predicate.kind == Kind::Class => {}
        Value::Name(object) => write!(out, ", {}", name(*object, Usage::Individual))?,
        Value::Bool(flag) => write!(out, ", {flag}")?,
        other => {
            write!(out, ", {}", other.number().map(number_text).or_else(|| other.wkt()).unwrap_or_default())?
        }
    }
    match fact.validity {
        Validity::Always => writeln!(out, ")"),
        Validity::Since(start) => writeln!(out, ") @ since {start}"),
        Validity::At(time) => writeln!(out, ") @ {time}"),
        Validity::During(Interval { start, end }) => writeln!(out, ") @ [{start}, {end}]"),
        Validity::Forecast { issued, at } => writeln!(out, ") @ {at} issued {issued}"),
    }
}
