//! OWL's class expressions, read from triples and written in Manchester syntax.

use std::fmt;

use itertools::Itertools;

use super::graph::Graph;
use super::rdf::Term;
use crate::model::{Kind, Side, local_name};

/// Blank nodes may share parts or refer to themselves, so an expression's size is bounded.
const MAX_PARTS: usize = 10_000;
const MAX_DEPTH: usize = 32;

#[derive(Clone, PartialEq)]
pub enum Expression<'a> {
    Class(&'a str),
    Thing,
    Nothing,
    Datatype(&'a Term),
    And(Vec<Self>),
    Or(Vec<Self>),
    Not(Box<Self>),
    OneOf(Vec<&'a Term>),
    /// An unqualified restriction has the filler `Thing`.
    Restriction(Property<'a>, Quantifier, Box<Self>),
    HasValue(Property<'a>, &'a Term),
    HasSelf(Property<'a>),
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Property<'a> {
    pub term: &'a Term,
    /// `Object` for an inverse.
    pub side: Side,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quantifier {
    Some,
    Only,
    Min(u64),
    Max(u64),
    Exactly(u64),
}

impl<'a> Property<'a> {
    pub fn read(graph: &Graph<'a>, term: &'a Term) -> Self {
        match graph.object(term, "owl:inverseOf") {
            Some(inverse) if matches!(term, Term::Blank(_)) => Self { term: inverse, side: Side::Object },
            _ => Self { term, side: Side::Subject },
        }
    }

    pub fn each_name(self, visit: &mut dyn FnMut(&'a str, Kind)) {
        self.term.iri().into_iter().for_each(|iri| visit(iri, Kind::Property));
    }

    pub fn inverse(self) -> Self {
        Self { side: self.side.opposite(), ..self }
    }
}

impl<'a> Expression<'a> {
    pub fn read(graph: &Graph<'a>, term: &'a Term) -> Self {
        Reader { graph, parts: 0 }.read(term, 0)
    }

    /// What a blank node stands for, or a named class that carries such triples itself.
    pub fn read_definition(graph: &Graph<'a>, term: &'a Term) -> Self {
        Reader { graph, parts: 0 }.compound(term, 0).unwrap_or(Self::Unknown)
    }

    /// Visits each class and property that it mentions.
    pub fn each_name(&self, visit: &mut dyn FnMut(&'a str, Kind)) {
        match self {
            Self::Class(class) => visit(class, Kind::Class),
            Self::And(parts) | Self::Or(parts) => parts.iter().for_each(|part| part.each_name(visit)),
            Self::Not(inner) => inner.each_name(visit),
            Self::Restriction(property, _, filler) => {
                property.each_name(visit);
                filler.each_name(visit);
            }
            Self::HasValue(property, _) | Self::HasSelf(property) => property.each_name(visit),
            Self::Thing | Self::Nothing | Self::Datatype(_) | Self::OneOf(_) | Self::Unknown => {}
        }
    }
}

struct Reader<'g, 'a> {
    graph: &'g Graph<'a>,
    parts: usize,
}

impl<'a> Reader<'_, 'a> {
    fn read(&mut self, term: &'a Term, depth: usize) -> Expression<'a> {
        self.parts += 1;
        match term {
            _ if term.is("owl:Thing") || term.is("rdfs:Resource") || term.is("rdfs:Literal") => {
                Expression::Thing
            }
            _ if term.is("owl:Nothing") => Expression::Nothing,
            _ if self.graph.is_datatype(term) => Expression::Datatype(term),
            Term::Iri(class) => Expression::Class(class),
            Term::Blank(_) if depth < MAX_DEPTH && self.parts < MAX_PARTS => {
                self.compound(term, depth + 1).unwrap_or(Expression::Unknown)
            }
            _ => Expression::Unknown,
        }
    }

    fn compound(&mut self, term: &'a Term, depth: usize) -> Option<Expression<'a>> {
        let graph = self.graph;
        let property = graph.object(term, "owl:onProperty").map(|property| Property::read(graph, property));
        let qualifier = graph.object(term, "owl:onClass").or(graph.object(term, "owl:onDataRange"));
        graph.about(term).iter().find_map(|[_, predicate, object]| {
            let count = || object.literal()?.trim().parse().ok();
            let (quantifier, filler) = match predicate.keyword() {
                "owl:intersectionOf" => return Some(Expression::And(self.list(object, depth))),
                "owl:unionOf" | "owl:disjointUnionOf" => {
                    return Some(Expression::Or(self.list(object, depth)));
                }
                "owl:complementOf" => return Some(Expression::Not(Box::new(self.read(object, depth)))),
                "owl:oneOf" => return Some(Expression::OneOf(graph.list(object))),
                "owl:hasValue" => return Some(Expression::HasValue(property?, object)),
                "owl:hasSelf" => return Some(Expression::HasSelf(property?)),
                "owl:someValuesFrom" => (Quantifier::Some, Some(object)),
                "owl:allValuesFrom" => (Quantifier::Only, Some(object)),
                "owl:minCardinality" | "owl:minQualifiedCardinality" => {
                    (Quantifier::Min(count()?), qualifier)
                }
                "owl:maxCardinality" | "owl:maxQualifiedCardinality" => {
                    (Quantifier::Max(count()?), qualifier)
                }
                "owl:cardinality" | "owl:qualifiedCardinality" => (Quantifier::Exactly(count()?), qualifier),
                _ => return None,
            };
            let filler = filler.map_or(Expression::Thing, |filler| self.read(filler, depth));
            Some(Expression::Restriction(property?, quantifier, Box::new(filler)))
        })
    }

    fn list(&mut self, head: &'a Term, depth: usize) -> Vec<Expression<'a>> {
        self.graph.list(head).into_iter().map(|member| self.read(member, depth)).collect()
    }
}

impl fmt::Display for Expression<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Class(class) => f.write_str(local_name(class)),
            Self::Thing => f.write_str("Thing"),
            Self::Nothing => f.write_str("Nothing"),
            Self::Datatype(Term::Blank(_)) => f.write_str("a data range"),
            Self::Datatype(datatype) => datatype.fmt(f),
            Self::And(parts) => write!(f, "({})", parts.iter().join(" and ")),
            Self::Or(parts) => write!(f, "({})", parts.iter().join(" or ")),
            Self::Not(inner) => write!(f, "(not {inner})"),
            Self::OneOf(members) => write!(f, "{{{}}}", members.iter().join(", ")),
            Self::Restriction(property, quantifier, filler) => match quantifier {
                Quantifier::Some => write!(f, "({property} some {filler})"),
                Quantifier::Only => write!(f, "({property} only {filler})"),
                Quantifier::Min(count) => write!(f, "({property} min {count} {filler})"),
                Quantifier::Max(count) => write!(f, "({property} max {count} {filler})"),
                Quantifier::Exactly(count) => write!(f, "({property} exactly {count} {filler})"),
            },
            Self::HasValue(property, value) => write!(f, "({property} value {value})"),
            Self::HasSelf(property) => write!(f, "({property} Self)"),
            Self::Unknown => f.write_str("(an unreadable expression)"),
        }
    }
}

impl fmt::Display for Property<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.side == Side::Object { "inverse " } else { "" }, self.term)
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Iri(iri) => f.write_str(local_name(iri)),
            Self::Reserved(label) | Self::Blank(label) => f.write_str(label),
            Self::Literal { text, .. } => write!(f, "{text:?}"),
        }
    }
}
