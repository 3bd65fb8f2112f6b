//! What a document says about individuals.

use super::graph::Graph;
use super::literal::{is_inexact, value_of};
use super::observations::Observations;
use super::rdf::{Document, Term, Triple};
use super::terms::{LABEL, OWL_THING, RDF_VALUE, XSD, name_of_iri};
use crate::diagnostic::{Result, line_at};
use crate::model::{Batch, Fact, Finding, HashSet, Name, Predicate, Validity, Value};

/// The assertions of named classes and of properties. Those of a graph with a time are at that time. Those of an
/// observation are at its time and, unless the document is a message of a feed, static too.
pub fn read(document: &Document, graph: &Graph, is_message: bool) -> Result<Batch> {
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
    let observations = Observations::find(document, graph, &mut batch)?;
    for (index, triple @ [subject, predicate, _]) in document.triples.iter().enumerate() {
        let is_left_out = predicate.iri().is_some() && is_annotation(subject, predicate);
        if is_left_out || annotation_values.contains(subject) || graph.is_a(subject, "owl:Ontology") {
            continue;
        }
        let Some(fact) = fact_of(document, &mut batch, triple)? else { continue };
        let (in_graph, observed) = (observations.time_of_graph(index), observations.times_of(subject));
        let is_static = in_graph.is_none() && (!is_message || observed.is_empty());
        let validities = in_graph
            .iter()
            .chain(observed.iter().filter(|_| in_graph.is_none()))
            .chain(is_static.then_some(&Validity::Always));
        batch.facts.extend(validities.map(|&validity| Fact { validity, ..fact.clone() }));
    }
    Ok(batch)
}

/// The static fact that a triple states, if it states one.
fn fact_of(
    document: &Document,
    batch: &mut Batch,
    [subject, predicate, object]: &Triple,
) -> Result<Option<Fact>> {
    let reserved =
        predicate.is("rdfs:label").then_some(LABEL).or(predicate.is("rdf:value").then_some(RDF_VALUE));
    let (predicate, value) = match (predicate.iri().or(reserved), object) {
        (Some(property), _) => {
            let value = value(document, batch, object)?;
            (Predicate::property(named(batch, property)), value)
        }
        (None, Term::Iri(class)) if predicate.is("rdf:type") => {
            (Predicate::class(named(batch, class)), Some(Value::MEMBER))
        }
        (None, _)
            if predicate.is("rdf:type") && (object.is("owl:NamedIndividual") || object.is("owl:Thing")) =>
        {
            (Predicate::class(batch.names.iri(OWL_THING)), Some(Value::MEMBER))
        }
        _ => return Ok(None),
    };
    Ok(individual(batch, subject).zip(value).map(|(subject, value)| Fact {
        predicate,
        subject,
        value,
        validity: Validity::Always,
    }))
}

pub fn add_member(batch: &mut Batch, class: Name, member: &Term) {
    let (predicate, subject) = (Predicate::class(class), individual(batch, member));
    batch.facts.extend(subject.map(|subject| Fact {
        predicate,
        subject,
        value: Value::MEMBER,
        validity: Validity::Always,
    }));
}

pub fn add_triple(
    document: &Document,
    batch: &mut Batch,
    triple: [&Term; 3],
    validity: Validity,
) -> Result<()> {
    let fact = fact_of(document, batch, &triple.map(Term::clone))?;
    batch.facts.extend(fact.map(|fact| Fact { validity, ..fact }));
    Ok(())
}

/// `None` for an empty geometry.
pub fn value(document: &Document, batch: &mut Batch, object: &Term) -> Result<Option<Value>> {
    let Term::Literal { text, datatype, line } = object else {
        return Ok(individual(batch, object).map(Value::Name));
    };
    let line = || if *line > 0 { *line } else { line_of(document, text) };
    let found = value_of(text, datatype, document.zone.as_ref(), &mut batch.names)
        .map_err(|cause| cause.on_line(&document.origin, line()))?;
    let Some((value, crs)) = found else {
        batch.findings.add(Finding::warning("skipped {}").counting(1, "empty geometry").on_line(line()));
        return Ok(None);
    };
    batch.crs = batch.crs.or_else(|| crs.map(|crs| (crs, line())));
    batch.note_geometry(&value, line);
    if value.name().is_some() && datatype.strip_prefix(XSD) == Some("dateTime") {
        let finding =
            Finding::warning("read {} without a zone as text, which cannot be compared with instants");
        batch.findings.add(
            finding
                .counting(1, "time")
                .example(text)
                .hint("give the zone with --tz, or end each with Z or an offset"),
        );
    } else if is_inexact(text, datatype) {
        let finding =
            Finding::warning("rounded {} with more than 15 digits, so different ones may have become equal");
        batch.findings.add(finding.counting(1, "integer").example(text).hint("write an id as text"));
    }
    Ok(Some(value))
}

fn individual(batch: &mut Batch, term: &Term) -> Option<Name> {
    match term {
        Term::Iri(iri) => Some(named(batch, iri)),
        Term::Blank(label) | Term::Reserved(label) => Some(batch.names.word(label)),
        Term::Literal { .. } => None,
    }
}

fn named(batch: &mut Batch, iri: &str) -> Name {
    let (text, is_iri) = name_of_iri(iri);
    batch.names.intern(&text, is_iri)
}

/// Where the parser tells no line, the literal is looked up in the text, without its escaped `<…>`.
fn line_of(document: &Document, literal: &str) -> u64 {
    let plain = literal.rsplit('>').next().and_then(|rest| rest.trim().lines().next()).unwrap_or("\"\"");
    line_at(&document.text, document.text.find(plain).unwrap_or(0))
}
