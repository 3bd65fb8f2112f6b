//! Finds the axioms among a document's triples, and the names that they declare.

use itertools::Itertools;

use super::expression::{Expression, Property, Quantifier};
use super::graph::Graph;
use super::normalise::Normaliser;
use super::rdf::{Document, Term, Triple};
use super::terms::{PULSE, YIELDS};
use super::vocabulary::Usage;
use super::{LeftOut, Ontology, Profile};
use crate::model::{Batch, Kind, Names};

pub enum Axiom<'a> {
    SubClass(Expression<'a>, Expression<'a>),
    Equivalent(Expression<'a>, Expression<'a>),
    Disjoint(Vec<Expression<'a>>),
    Domain(Property<'a>, Expression<'a>),
    SubProperty(Property<'a>, Property<'a>),
    SameProperty(Property<'a>, Property<'a>),
    DisjointProperties(Vec<Property<'a>>),
    Functional(Property<'a>),
    Reflexive(Property<'a>),
    Irreflexive(Property<'a>),
    Member(&'a Term, Expression<'a>),
    Unsupported,
}

pub fn read<'a>(
    document: &'a Document,
    graph: &Graph<'a>,
    ontology: &mut Ontology,
    names: &mut Names,
    batch: &mut Batch,
) -> Profile {
    let mut profile = Profile { origin: document.origin.clone(), axioms: 0, left_out: Vec::new() };
    for triple in &document.triples {
        declare(triple, graph, ontology, names);
        for (axiom, text) in axioms_of(triple, graph) {
            let mut own = Vec::from_iter(triple[0].iri().map(|iri| names.iri(iri)));
            axiom.each_name(&mut |iri, kind| {
                let name = names.iri(iri);
                own.push(name);
                ontology.vocabulary.declare(name, kind.into(), names);
            });
            let mut normaliser = Normaliser::new(document, graph, ontology, names, batch, &text);
            normaliser.add(&axiom);
            let (kept, lost) = normaliser.outcome();
            profile.axioms += 1;
            if lost {
                profile.left_out.push(LeftOut { axiom: text, is_partly_kept: kept, names: own });
            }
        }
    }
    profile
}

fn declare([subject, predicate, object]: &Triple, graph: &Graph, ontology: &mut Ontology, names: &mut Names) {
    let Some(iri) = subject.iri() else { return };
    let vocabulary = &mut ontology.vocabulary;
    match (predicate.keyword(), object.keyword(), object.literal()) {
        ("rdf:type", "owl:Class" | "rdfs:Class", _) => {
            vocabulary.declare(names.iri(iri), Usage::Class, names)
        }
        ("rdf:type", kind, _) if kind.ends_with("Property") && !graph.is_annotation_property(subject) => {
            let property = names.iri(iri);
            vocabulary.declare(property, Usage::Property, names);
            vocabulary.notes(property).takes_names |= kind == "owl:ObjectProperty";
            vocabulary.notes(property).takes_literals |= kind == "owl:DatatypeProperty";
        }
        ("rdfs:comment", _, Some(comment)) => {
            vocabulary
                .notes(names.iri(iri))
                .comment
                .get_or_insert_with(|| comment.split_whitespace().join(" "));
        }
        _ if predicate.iri() == Some(YIELDS) => vocabulary.notes(names.iri(iri)).yields = true,
        (_, _, Some(seconds)) if predicate.iri() == Some(PULSE) => {
            vocabulary.notes(names.iri(iri)).pulse = Some(seconds.into())
        }
        _ => {}
    }
}

/// Each axiom that a triple states, with its text.
fn axioms_of<'a>([subject, predicate, object]: &'a Triple, graph: &Graph<'a>) -> Vec<(Axiom<'a>, String)> {
    let class = |term| Expression::read(graph, term);
    let property = |term| Property::read(graph, term);
    let classes =
        |label: &str, make: fn(Expression<'a>, Expression<'a>) -> Axiom<'a>, other: Expression<'a>| {
            let text = format!("{} {label} {other}", class(subject));
            (make(class(subject), other), text)
        };
    let properties =
        |label: &str, axiom| (axiom, format!("{} {label} {}", property(subject), property(object)));
    let all_disjoint = |list| {
        let members = graph.list(list).into_iter().map(class).collect_vec();
        let text = format!("DisjointClasses: {}", members.iter().join(", "));
        (Axiom::Disjoint(members), text)
    };
    let is_named = subject.iri().is_some();
    if graph.is_annotation_property(subject) {
        return Vec::new();
    }
    vec![match predicate.keyword() {
        "rdfs:subClassOf" => classes("SubClassOf", Axiom::SubClass, class(object)),
        "owl:equivalentClass" => classes("EquivalentTo", Axiom::Equivalent, class(object)),
        "owl:disjointWith" => classes("DisjointWith", |a, b| Axiom::Disjoint(vec![a, b]), class(object)),
        "owl:intersectionOf" | "owl:unionOf" | "owl:complementOf" | "owl:oneOf" | "owl:disjointUnionOf"
            if is_named =>
        {
            let definition =
                classes("EquivalentTo", Axiom::Equivalent, Expression::read_definition(graph, subject));
            return [definition]
                .into_iter()
                .chain(predicate.is("owl:disjointUnionOf").then(|| all_disjoint(object)))
                .collect();
        }
        "owl:members" if graph.is_a(subject, "owl:AllDisjointClasses") => all_disjoint(object),
        "owl:members" if graph.is_a(subject, "owl:AllDisjointProperties") => {
            let members = graph.list(object).into_iter().map(property).collect_vec();
            let text = format!("DisjointProperties: {}", members.iter().join(", "));
            (Axiom::DisjointProperties(members), text)
        }
        "rdfs:domain" => (
            Axiom::Domain(property(subject), class(object)),
            format!("{} Domain {}", property(subject), class(object)),
        ),
        "rdfs:range" => (
            Axiom::Domain(property(subject).inverse(), class(object)),
            format!("{} Range {}", property(subject), class(object)),
        ),
        "rdfs:subPropertyOf" if !object.keyword().is_empty() => return Vec::new(),
        "rdfs:subPropertyOf" => {
            properties("SubPropertyOf", Axiom::SubProperty(property(subject), property(object)))
        }
        "owl:equivalentProperty" => {
            properties("EquivalentTo", Axiom::SameProperty(property(subject), property(object)))
        }
        "owl:inverseOf" if is_named => {
            properties("InverseOf", Axiom::SameProperty(property(subject), property(object).inverse()))
        }
        "owl:propertyDisjointWith" => {
            properties("DisjointWith", Axiom::DisjointProperties(vec![property(subject), property(object)]))
        }
        "owl:propertyChainAxiom" => (
            Axiom::Unsupported,
            format!(
                "{subject} SubPropertyChain {}",
                graph.list(object).into_iter().map(property).join(" o ")
            ),
        ),
        "owl:hasKey" => {
            (Axiom::Unsupported, format!("{subject} HasKey {}", graph.list(object).iter().join(", ")))
        }
        "owl:sameAs" => (Axiom::Unsupported, format!("{subject} SameAs {object}")),
        "rdf:type" if matches!(object, Term::Blank(_)) => {
            (Axiom::Member(subject, class(object)), format!("{subject} Type {}", class(object)))
        }
        "rdf:type" => return Vec::from_iter(characteristic(property(subject), object.keyword(), graph)),
        _ => return Vec::new(),
    }]
}

fn characteristic<'a>(
    property: Property<'a>,
    keyword: &str,
    graph: &Graph<'a>,
) -> Option<(Axiom<'a>, String)> {
    let axiom = match keyword {
        "owl:FunctionalProperty" => Axiom::Functional(property),
        "owl:InverseFunctionalProperty" => Axiom::Functional(property.inverse()),
        "owl:SymmetricProperty" => Axiom::SubProperty(property, property.inverse()),
        "owl:AsymmetricProperty" => Axiom::DisjointProperties(vec![property, property.inverse()]),
        "owl:ReflexiveProperty" => Axiom::Reflexive(property),
        "owl:IrreflexiveProperty" => Axiom::Irreflexive(property),
        "owl:TransitiveProperty" => Axiom::Unsupported,
        "owl:NegativePropertyAssertion" => {
            return Some((Axiom::Unsupported, "a negative property assertion".into()));
        }
        "swrl:Imp" => {
            let label = graph.object(property.term, "rdfs:label").map(|label| format!(" {label}"));
            return Some((Axiom::Unsupported, format!("a SWRL rule{}", label.unwrap_or_default())));
        }
        _ => return None,
    };
    let label = keyword.trim_start_matches("owl:").trim_end_matches("Property");
    Some((axiom, format!("{property} Characteristics: {label}")))
}

impl<'a> Axiom<'a> {
    fn each_name(&self, visit: &mut dyn FnMut(&'a str, Kind)) {
        match self {
            Self::SubClass(a, b) | Self::Equivalent(a, b) => {
                [a, b].iter().for_each(|class| class.each_name(visit))
            }
            Self::Disjoint(classes) => classes.iter().for_each(|class| class.each_name(visit)),
            Self::Domain(property, class) => {
                Expression::Restriction(*property, Quantifier::Some, Box::new(class.clone())).each_name(visit)
            }
            Self::SubProperty(a, b) | Self::SameProperty(a, b) => {
                [a, b].iter().for_each(|property| property.each_name(visit))
            }
            Self::DisjointProperties(properties) => {
                properties.iter().for_each(|property| property.each_name(visit))
            }
            Self::Functional(property) | Self::Reflexive(property) | Self::Irreflexive(property) => {
                property.each_name(visit)
            }
            Self::Member(_, class) => class.each_name(visit),
            Self::Unsupported => {}
        }
    }
}
