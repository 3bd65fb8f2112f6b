//! All documents as one graph: a file may use what another declares.

use super::rdf::{Document, Term, Triple};
use crate::model::{HashMap, HashSet};

pub struct Graph<'a> {
    by_subject: HashMap<&'a Term, Vec<&'a Triple>>,
}

impl<'a> Graph<'a> {
    pub fn new(documents: &[&'a Document]) -> Self {
        let mut by_subject: HashMap<&Term, Vec<&Triple>> = HashMap::default();
        for triple in documents.iter().flat_map(|document| &document.triples) {
            by_subject.entry(&triple[0]).or_default().push(triple);
        }
        Self { by_subject }
    }

    pub fn about(&self, subject: &Term) -> &[&'a Triple] {
        self.by_subject.get(subject).map_or(&[], Vec::as_slice)
    }

    pub fn objects(&self, subject: &Term, keyword: &'static str) -> impl Iterator<Item = &'a Term> {
        self.about(subject).iter().filter(move |[_, p, _]| p.is(keyword)).map(|triple| &triple[2])
    }

    pub fn object(&self, subject: &Term, keyword: &'static str) -> Option<&'a Term> {
        self.objects(subject, keyword).next()
    }

    pub fn is_a(&self, subject: &Term, keyword: &str) -> bool {
        self.objects(subject, "rdf:type").any(|class| class.is(keyword))
    }

    /// The members of an RDF list. One that runs in a circle ends where it meets itself.
    pub fn list(&self, head: &'a Term) -> Vec<&'a Term> {
        let mut seen = HashSet::default();
        std::iter::successors(Some(head), |cell| self.object(cell, "rdf:rest"))
            .take_while(|cell| seen.insert(*cell))
            .filter_map(|cell| self.object(cell, "rdf:first"))
            .collect()
    }

    pub fn is_data_property(&self, property: &Term) -> bool {
        self.is_a(property, "owl:DatatypeProperty")
            || self.objects(property, "rdfs:range").any(|range| self.is_datatype(range))
    }

    pub fn is_datatype(&self, term: &Term) -> bool {
        let keyword = term.keyword();
        keyword.starts_with("xsd:")
            || keyword.ends_with("Literal")
            || ["rdf:langString", "owl:real", "owl:rational"].contains(&keyword)
            || self.is_a(term, "rdfs:Datatype")
            || self.is_a(term, "owl:DataRange")
    }

    pub fn is_annotation_property(&self, property: &Term) -> bool {
        property.iri() == Some(super::terms::PULSE)
            || self.is_a(property, "owl:AnnotationProperty") && !self.is_declared_property(property)
    }

    pub fn is_declared_property(&self, property: &Term) -> bool {
        self.is_a(property, "owl:ObjectProperty") || self.is_a(property, "owl:DatatypeProperty")
    }

    /// Whether this is a class, a property, an ontology or a part of an axiom.
    pub fn is_schema(&self, subject: &Term) -> bool {
        const STRUCTURE: [&str; 6] = [
            "rdfs:subClassOf",
            "rdfs:subPropertyOf",
            "rdfs:domain",
            "rdfs:range",
            "owl:onProperty",
            "rdf:first",
        ];
        self.about(subject).iter().any(|[_, predicate, object]| match predicate.keyword() {
            "rdf:type" => {
                !["", "owl:NamedIndividual", "owl:Thing", "rdfs:Resource"].contains(&object.keyword())
            }
            other => STRUCTURE.contains(&other),
        })
    }
}
