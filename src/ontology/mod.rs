//! RDF to a normalised DL-Lite TBox, its assertions, and a report of what OWL 2 QL cannot keep.

mod assertions;
mod axioms;
mod expression;
mod gml;
mod graph;
mod limits;
mod literal;
mod normalise;
mod observations;
mod owl_xml;
mod rdf;
mod tbox;
mod terms;
mod vocabulary;

pub use limits::{MAX_DEPTH, check_xml, too_deep};
pub use literal::{lexical_form, value_of};
pub use rdf::{Document, Syntax};
pub use tbox::{Concept, Constraint, Generator, Role, TBox};
pub use terms::{
    DATA_NAMESPACE, GEO, LABEL, OWL_THING, RDF_TYPE, RDF_VALUE, UNBOUND, XSD, iri_of_word, is_reserved,
    name_of_iri, percent_escaped,
};
pub use vocabulary::{Usage, Vocabulary};

use self::rdf::Term;
use crate::diagnostic::Result;
use crate::model::{Batch, Finding, HashSet, Kind, Name, Names, Validity, Value};

/// The C-ITS ontology that is loaded when no other is named.
pub const BUNDLED: &str = include_str!("../../ontology/cits.ttl");
pub const BUNDLED_IRI: &str = "urn:wayside:cits";

#[derive(Clone, Default)]
pub struct Ontology {
    pub tbox: TBox,
    pub vocabulary: Vocabulary,
    pub value_rules: Vec<ValueRule>,
    pub profiles: Vec<Profile>,
}

/// What an axiom with `owl:hasValue` says: whatever has all of the conditions has the consequence too.
#[derive(Clone)]
pub struct ValueRule {
    pub conditions: Vec<Trait>,
    pub consequence: Trait,
}

#[derive(Clone)]
pub enum Trait {
    Member(Concept),
    Value(Role, Value),
}

/// How much of one document is used.
#[derive(Clone)]
pub struct Profile {
    pub origin: String,
    pub axioms: usize,
    pub left_out: Vec<LeftOut>,
}

#[derive(Clone)]
pub struct LeftOut {
    /// In Manchester syntax.
    pub axiom: String,
    pub is_partly_kept: bool,
    /// The classes and properties in it.
    pub names: Vec<Name>,
}

impl Ontology {
    /// The documents read together, and the assertions of each.
    pub fn build(documents: &[&Document], names: &mut Names) -> Result<(Self, Vec<Batch>)> {
        let graph = graph::Graph::new(documents);
        let (mut ontology, mut batches) = (Self::default(), Vec::new());
        for document in documents {
            let mut batch = assertions::read(document, &graph, false)?;
            let profile = axioms::read(document, &graph, &mut ontology, names, &mut batch);
            ontology.profiles.push(profile);
            batches.push(batch);
        }
        for (document, batch) in documents.iter().zip(&mut batches) {
            ontology.note_values(document, names);
            ontology.note_streams(batch, names);
        }
        Ok((ontology, batches))
    }

    fn note_values(&mut self, document: &Document, names: &mut Names) {
        for [_, predicate, object] in &document.triples {
            let Some(notes) = predicate.iri().map(|iri| self.vocabulary.notes(names.iri(iri))) else {
                continue;
            };
            let is_literal = matches!(object, Term::Literal { .. });
            (notes.has_text, notes.has_individuals) =
                (notes.has_text || is_literal, notes.has_individuals || !is_literal);
        }
    }

    /// An observed property that no ontology declares must not take a bare name from one that does.
    fn note_streams(&mut self, batch: &mut Batch, names: &mut Names) {
        let predicates = |is_static: bool| -> HashSet<_> {
            let facts = batch.facts.iter().filter(|fact| (fact.validity == Validity::Always) == is_static);
            facts.map(|fact| fact.predicate).filter(|predicate| batch.names.is_iri(predicate.name)).collect()
        };
        let (lasting, timed) = (predicates(true), predicates(false));
        for predicate in timed.into_iter().filter(|predicate| predicate.kind == Kind::Property) {
            let name = names.iri(batch.names.text(predicate.name));
            let namesakes = self.vocabulary.iris(names.local(name), Usage::Property);
            if lasting.contains(&predicate) {
                self.vocabulary.notes(name).is_of_observations = true;
            } else if !namesakes.is_empty() && !self.vocabulary.is(name, Usage::Property) {
                self.vocabulary.notes(name).yields = true;
                let (own, other) = (names.text(name), names.text(namesakes[0]));
                let finding = Finding::warning(format!(
                    "the stream <{own}> needs its IRI or a prefix in queries, since its bare name means <{other}>"
                ));
                batch
                    .findings
                    .add(finding.hint("if both mean the same, use the IRI of the second in the data"));
            }
        }
    }
}

impl Document {
    /// Its facts, without its axioms. A message of a feed keeps no observation as static facts.
    pub fn assertions(&self, is_message: bool) -> Result<Batch> {
        assertions::read(self, &graph::Graph::new(&[self]), is_message)
    }
}
