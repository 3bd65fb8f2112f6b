//! A `.facts` file that reads back as the same facts.

use std::io::{self, Write};

use crate::engine::Export;
use crate::model::{Interval, Kind, Name, Validity, Value, number_text};
use crate::ontology::Usage;
use crate::syntax::spelt;

pub fn write(export: &Export, out: &mut impl Write) -> io::Result<()> {
    let name = |name: Name, usage| match export.label(name, usage) {
        (iri, true) => format!("<{iri}>"),
        (word, false) => spelt(word),
    };
    if export.facts().any(|fact| fact.value.bounds().is_some()) {
        writeln!(out, "crs {}", export.crs)?;
    }
    for fact in export.facts() {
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
            other => write!(
                out,
                ", {}",
                other.number().map(number_text).or_else(|| other.wkt()).unwrap_or_default()
            )?,
        }
        match fact.validity {
            Validity::Always => writeln!(out, ")"),
            Validity::Since(start) => writeln!(out, ") @ since {start}"),
            Validity::At(time) => writeln!(out, ") @ {time}"),
            Validity::During(Interval { start, end }) => writeln!(out, ") @ [{start}, {end}]"),
            Validity::Forecast { issued, at } => writeln!(out, ") @ {at} issued {issued}"),
        }?;
    }
    Ok(())
}
