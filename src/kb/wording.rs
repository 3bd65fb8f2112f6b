//! Names, values and facts as users write them.

use std::io::{self, Write};

use super::Knowledge;
use crate::model::{Fact, Interval, Kind, Name, Predicate, Time, Validity, Value, number_text};
use crate::ontology::Usage;
use crate::syntax::spelt;

/// A name's text, and whether that is an IRI.
type Label<'l, 'n> = &'l dyn Fn(Name, Usage) -> (&'n str, bool);

impl Knowledge {
    pub fn label(&self, predicate: Predicate) -> &str {
        self.ontology.vocabulary.label(predicate.name, predicate.kind.into(), &self.names)
    }

    /// Formats a value for messages, in the style of a `.facts` file. A long geometry is cut short.
    pub fn written(&self, value: &Value) -> String {
        match value {
            Value::Name(name) => {
                let label = self.ontology.vocabulary.label(*name, Usage::Individual, &self.names);
                let is_plain = label.starts_with(char::is_alphabetic)
                    && label.chars().all(|c| c.is_alphanumeric() || c == '_');
                if is_plain { label.into() } else { format!("{label:?}") }
            }
            Value::Bool(flag) => flag.to_string(),
            other => other
                .number()
                .map(number_text)
                .or_else(|| other.wkt().map(|wkt| crate::diagnostic::excerpt(&wkt)))
                .unwrap_or_default(),
        }
    }

    pub fn fact_text(&self, fact: &Fact) -> String {
        let value = if fact.predicate.kind == Kind::Class {
            String::new()
        } else {
            format!(", {}", self.written(&fact.value))
        };
        let time = match fact.validity {
            Validity::Always => String::new(),
            Validity::Since(start) => format!(" from {start} on"),
            Validity::At(time) => format!(" @ {time}"),
            Validity::During(Interval { start, end }) => format!(" @ [{start}, {end}]"),
            Validity::Forecast { issued, at } => format!(" @ {at} issued {issued}"),
        };
        format!("{}({}{value}){time}", self.label(fact.predicate), self.written(&Value::Name(fact.subject)))
    }

    /// How a name is written, and whether that is an IRI. The local name is used where it resolves back to the name.
    pub fn spelling(&self, name: Name, usage: Usage) -> (&str, bool) {
        let label = self.ontology.vocabulary.label(name, usage, &self.names);
        (label, self.names.is_iri(name) && label != self.names.local(name))
    }
}

/// Writes one line of a `.facts` file.
pub fn write_fact(fact: &Fact, label: Label, out: &mut impl Write) -> io::Result<()> {
    write_fact_with(fact, label, |time| time, out)
}

/// As `write_fact`, with each time as `shown` gives it.
pub fn write_fact_with<T: std::fmt::Display>(
    fact: &Fact,
    label: Label,
    shown: impl Fn(Time) -> T,
    out: &mut impl Write,
) -> io::Result<()> {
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
        Validity::Since(start) => writeln!(out, ") @ since {}", shown(start)),
        Validity::At(time) => writeln!(out, ") @ {}", shown(time)),
        Validity::During(Interval { start, end }) => writeln!(out, ") @ [{}, {}]", shown(start), shown(end)),
        Validity::Forecast { issued, at } => writeln!(out, ") @ {} issued {}", shown(at), shown(issued)),
    }
}
