//! RDF to a normalised DL-Lite TBox, its assertions, and a report of what OWL 2 QL cannot keep.

mod assertions;
mod axioms;
mod expression;
mod graph;
mod limits;
mod literal;
mod normalise;
mod owl_xml;
mod rdf;
mod tbox;
mod terms;
mod vocabulary;

pub use limits::{MAX_DEPTH, check_xml, too_deep};
pub use rdf::{Document, Syntax};
pub use tbox::{Concept, Constraint, Generator, Role, TBox};
pub use terms::{DATA_NAMESPACE, OWL_THING};
pub use vocabulary::{Usage, Vocabulary};

use crate::diagnostic::Result;
use crate::model::{Batch, Names};

/// The C-ITS ontology that is loaded when no other is named.
pub const BUNDLED: &str = include_str!("../../ontology/cits.ttl");
pub const BUNDLED_IRI: &str = "urn:wayside:cits";

#[derive(Clone, Default)]
pub struct Ontology {
    pub tbox: TBox,
    pub vocabulary: Vocabulary,
    pub profiles: Vec<Profile>,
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
}

impl Ontology {
    /// The documents read together, and the assertions of each.
    pub fn build(documents: &[&Document], names: &mut Names) -> Result<(Self, Vec<Batch>)> {
        let graph = graph::Graph::new(documents);
        let (mut ontology, mut batches) = (Self::default(), Vec::new());
        for document in documents {
            let mut batch = assertions::read(document, &graph)?;
            let profile = axioms::read(document, &graph, &mut ontology, names, &mut batch);
            ontology.profiles.push(profile);
            batches.push(batch);
        }
        Ok((ontology, batches))
    }
}
