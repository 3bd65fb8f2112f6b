//! What a document says about individuals.

use super::graph::Graph;
use super::literal::{lacks_zone, value_of};
use super::rdf::{Document, Term};
use super::terms::{DATA_NAMESPACE, OWL_THING};
use crate::diagnostic::{Result, line_at};
use crate::model::{Batch, Fact, Finding, HashSet, Name, Predicate, Validity, Value};

/// The assertions of named classes and of properties, as static facts.
pub fn read(document: &Document, graph: &Graph) -> Result<Batch> {
    let mut batch = Batch { words_are_text: true, ..Batch::new(&document.origin) };
    let is_annotation = |subject: &Term, predicate: &Term| {
        graph.is_annotation_property(predicate)
            || !graph.is_declared_property(predicate) && graph.is_schema(subject)
    };
    // Such as the description of an ontology's author.
    let annotation_values: HashSet<&Term> = document
        .triples
        .iter()
        .filter(|[subject, predicate, object]| {
            matches!(object, Term::Blank(_)) && predicate.iri().is_some() && is_annotation(subject, predicate)
        })
        .map(|[.., object]| object)
        .collect();
    for [subject, predicate, object] in &document.triples {
        if annotation_values.contains(subject) || graph.is_a(subject, "owl:Ontology") {
            continue;
        }
        match (predicate.iri(), object) {
            (Some(property), _) if !is_annotation(subject, predicate) => {
                add_property(document, &mut batch, subject, property, object)?
            }
            (None, Term::Iri(class)) if predicate.is("rdf:type") => {
                let class = named(&mut batch, class);
                add_member(&mut batch, class, subject);
            }
            (None, _)
                if predicate.is("rdf:type")
                    && (object.is("owl:NamedIndividual") || object.is("owl:Thing")) =>
            {
                let thing = batch.names.iri(OWL_THING);
                add_member(&mut batch, thing, subject);
            }
            _ => {}
        }
    }
    Ok(batch)
}

pub fn add_member(batch: &mut Batch, class: Name, member: &Term) {
    add(batch, Predicate::class(class), member, Value::MEMBER);
}

pub fn add_property(
    document: &Document,
    batch: &mut Batch,
    subject: &Term,
    property: &str,
    object: &Term,
) -> Result<()> {
    let value = if let Term::Literal { text, datatype } = object {
        let line = || line_of(document, text);
        let (value, crs) = value_of(text, datatype, &mut batch.names)
            .map_err(|cause| cause.on_line(&document.origin, line()))?;
        batch.crs = batch.crs.or_else(|| crs.map(|crs| (crs, line())));
        batch.note_geometry(&value, line);
        if lacks_zone(text, datatype) {
            let finding = Finding::warning(
                "read {} without a time and a zone as text, which cannot be compared with instants",
            );
            batch.findings.add(
                finding
                    .counting(1, "date")
                    .example(text)
                    .hint("write an xsd:dateTime that ends with Z or an offset"),
            );
        }
        Some(value)
    } else {
        individual(batch, object).map(Value::Name)
    };
    let predicate = Predicate::property(named(batch, property));
    value.into_iter().for_each(|value| add(batch, predicate, subject, value));
    Ok(())
}

fn add(batch: &mut Batch, predicate: Predicate, subject: &Term, value: Value) {
    if let Some(subject) = individual(batch, subject) {
        batch.facts.push(Fact { predicate, subject, value, validity: Validity::Always });
    }
}

fn individual(batch: &mut Batch, term: &Term) -> Option<Name> {
    match term {
        Term::Iri(iri) => Some(named(batch, iri)),
        Term::Blank(label) | Term::Reserved(label) => Some(batch.names.word(label)),
        Term::Literal { .. } => None,
    }
}

/// An export gives the data's own words a namespace, which they lose again here.
fn named(batch: &mut Batch, iri: &str) -> Name {
    match iri.strip_prefix(DATA_NAMESPACE) {
        Some(word) => batch.names.word(&percent_encoding::percent_decode_str(word).decode_utf8_lossy()),
        None => batch.names.iri(iri),
    }
}

/// Triples carry no line, so the literal is looked up in the text, without its escaped `<…>`.
fn line_of(document: &Document, literal: &str) -> u64 {
    let plain = literal.rsplit('>').next().and_then(|rest| rest.trim().lines().next()).unwrap_or_default();
    line_at(&document.text, document.text.find(plain).unwrap_or(0))
}
