//! Turtle. A fact with a time is a SOSA observation, and any other a plain triple.

use std::convert::Infallible;
use std::io::{self, Write};

use sophia::api::prefix::Prefix;
use sophia::api::serializer::TripleSerializer;
use sophia::api::source::StreamError;
use sophia::api::term::{BnodeId, IriRef, SimpleTerm};
use sophia::iri::Iri;
use sophia::turtle::serializer::turtle::{TurtleConfig, TurtleSerializer};

use crate::inspect::Export;
use crate::model::{Fact, Kind, Name, Time, Validity, Value};
use crate::ontology::{BUNDLED_IRI, GEO, Usage, XSD, iri_of_word, lexical_form, percent_escaped};

const RDF: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
const SOSA: &str = "http://www.w3.org/ns/sosa/";
const TIME: &str = "http://www.w3.org/2006/time#";

type Term = SimpleTerm<'static>;

/// The triples are streamed, so an export of any size takes no more memory.
pub fn write(export: &Export, out: &mut impl Write) -> io::Result<()> {
    let bundled = format!("{BUNDLED_IRI}#");
    let prefixes =
        [("", &*bundled), ("geo", GEO), ("rdf", RDF), ("sosa", SOSA), ("time", TIME), ("xsd", XSD)].map(
            |(prefix, namespace)| {
                (Prefix::new_unchecked(prefix.into()), Iri::new_unchecked(namespace.into()))
            },
        );
    let all = export.facts().enumerate().flat_map(|(number, fact)| triples(&fact, number, export));
    TurtleSerializer::new_with_config(out, TurtleConfig::new().with_own_prefix_map(prefixes.into()))
        .serialize_triples(all.map(Ok::<_, Infallible>))
        .map(drop)
        .map_err(StreamError::unwrap_sink_error)
}

/// `number` keeps the blank nodes of different facts apart.
fn triples(fact: &Fact, number: usize, export: &Export) -> Vec<[Term; 3]> {
    let (subject, predicate) = (resource(fact.subject, export), resource(fact.predicate.name, export));
    let (predicate, object) = match fact.predicate.kind {
        Kind::Class => (iri(RDF, "type"), predicate),
        Kind::Property => (predicate, object(fact, export)),
    };
    if matches!(fact.validity, Validity::Always | Validity::Since(_)) {
        return vec![[subject, predicate, object]];
    }
    let blank = |role: &str| Term::BlankNode(BnodeId::new_unchecked(format!("{role}{number}").into()));
    let says = |property: &str, value: Term| [blank("observation"), iri(SOSA, property), value];
    let instant = |role: &str, time: Time| [blank(role), iri(TIME, "inXSDDateTimeStamp"), date_time(time)];
    let mut all = vec![
        [blank("observation"), iri(RDF, "type"), iri(SOSA, "Observation")],
        says("hasFeatureOfInterest", subject),
        says("observedProperty", predicate),
        says(if matches!(object, Term::Iri(_)) { "hasResult" } else { "hasSimpleResult" }, object),
    ];
    match fact.validity {
        Validity::During(during) => all.extend([
            says("phenomenonTime", blank("interval")),
            [blank("interval"), iri(TIME, "hasBeginning"), blank("start")],
            [blank("interval"), iri(TIME, "hasEnd"), blank("end")],
            instant("start", during.start),
            instant("end", during.end),
        ]),
        Validity::Forecast { issued, at } => all.extend([
            says("resultTime", date_time(issued)),
            says("phenomenonTime", blank("instant")),
            instant("instant", at),
        ]),
        other => all.push(says("resultTime", date_time(other.span().start))),
    }
    all
}

fn object(fact: &Fact, export: &Export) -> Term {
    match &fact.value {
        &Value::Name(name) if export.iri(name).is_some() || export.takes_names(fact.predicate.name) => {
            resource(name, export)
        }
        Value::Name(name) => literal(export.label(*name, Usage::Individual).0.into(), XSD, "string"),
        other => {
            let (text, datatype) = lexical_form(other);
            literal(text, "", &datatype)
        }
    }
}

fn resource(name: Name, export: &Export) -> Term {
    match export.iri(name) {
        Some(whole) => iri("", &percent_escaped(whole, |c| c > ' ' && !"<>\"{}|^`\\".contains(c))),
        None => iri("", &iri_of_word(export.label(name, Usage::Individual).0)),
    }
}

fn iri(namespace: &str, local: &str) -> Term {
    Term::Iri(IriRef::new_unchecked(format!("{namespace}{local}").into()))
}

fn literal(text: String, namespace: &str, datatype: &str) -> Term {
    Term::LiteralDatatype(text.into(), IriRef::new_unchecked(format!("{namespace}{datatype}").into()))
}

fn date_time(time: Time) -> Term {
    let (text, datatype) = lexical_form(&Value::Instant(time));
    literal(text, "", &datatype)
}
