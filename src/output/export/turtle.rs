//! Turtle. A fact with a time is a SOSA observation, and any other a plain triple.

use std::io::{self, Write};

use crate::engine::Export;
use crate::model::{Kind, Name, Time, Validity, Value, number_text};
use crate::ontology::{BUNDLED_IRI, Usage};

const PREFIXES: [(&str, &str); 5] = [
    ("geo", "http://www.opengis.net/ont/geosparql#"),
    ("rdf", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"),
    ("sosa", "http://www.w3.org/ns/sosa/"),
    ("time", "http://www.w3.org/2006/time#"),
    ("xsd", "http://www.w3.org/2001/XMLSchema#"),
];
/// For names that the data gives without an IRI.
const DATA: &str = "urn:wayside:data#";

pub fn write(export: &Export, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "@prefix : <{BUNDLED_IRI}#> .")?;
    PREFIXES.iter().try_for_each(|(prefix, iri)| writeln!(out, "@prefix {prefix}: <{iri}> ."))?;
    let resource = |name: Name| match export.iri(name) {
        Some(iri)
            if let Some(local) = iri.strip_prefix(BUNDLED_IRI).and_then(|rest| rest.strip_prefix('#'))
                && local.chars().all(|c| c.is_ascii_alphanumeric()) =>
        {
            format!(":{local}")
        }
        Some(iri) => format!("<{}>", escaped(iri, |c| c > ' ' && !"<>\"{}|^`\\".contains(c))),
        None => format!(
            "<{DATA}{}>",
            escaped(export.label(name, Usage::Individual).0, |c| c.is_alphanumeric() || "-_.:".contains(c))
        ),
    };
    for fact in export.facts() {
        let (subject, predicate) = (resource(fact.subject), resource(fact.predicate.name));
        let (predicate, object) = match &fact.value {
            _ if fact.predicate.kind == Kind::Class => ("rdf:type".into(), predicate),
            Value::Name(name) if export.iri(*name).is_some() || export.takes_names(fact.predicate.name) => {
                (predicate, resource(*name))
            }
            // JSON's escapes are Turtle's too.
            Value::Name(name) => {
                (predicate, serde_json::Value::from(export.label(*name, Usage::Individual).0).to_string())
            }
            Value::Bool(flag) => (predicate, flag.to_string()),
            Value::Instant(time) => (predicate, date_time(*time)),
            other => (
                predicate,
                other.number().map_or_else(
                    || format!("\"{}\"^^geo:wktLiteral", other.wkt().unwrap_or_default()),
                    number_text,
                ),
            ),
        };
        let instant = |time| format!("[ time:inXSDDateTimeStamp {} ]", date_time(time));
        let when = match fact.validity {
            Validity::Always | Validity::Since(_) => {
                writeln!(out, "{subject} {predicate} {object} .")?;
                continue;
            }
            Validity::At(time) => format!("sosa:resultTime {}", date_time(time)),
            Validity::During(during) => format!(
                "sosa:phenomenonTime [ time:hasBeginning {} ; time:hasEnd {} ]",
                instant(during.start),
                instant(during.end)
            ),
            Validity::Forecast { issued, at } => {
                format!("sosa:resultTime {} ; sosa:phenomenonTime {}", date_time(issued), instant(at))
            }
        };
        let result = if fact.value.name().is_some() && !object.starts_with('"')
            || fact.predicate.kind == Kind::Class
        {
            "hasResult"
        } else {
            "hasSimpleResult"
        };
        writeln!(
            out,
            "[] a sosa:Observation ; sosa:hasFeatureOfInterest {subject} ; sosa:observedProperty {predicate} ; sosa:{result} {object} ; {when} ."
        )?;
    }
    Ok(())
}

fn escaped(text: &str, is_plain: impl Fn(char) -> bool) -> String {
    let percent = |c: char| c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
    text.chars().map(|c| if is_plain(c) { c.to_string() } else { percent(c) }).collect()
}

fn date_time(time: Time) -> String {
    format!("\"{}\"^^xsd:dateTime", jiff::Timestamp::from_microsecond(time.0).unwrap_or_default())
}
