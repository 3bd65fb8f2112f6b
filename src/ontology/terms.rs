//! The IRIs that RDF and OWL reserve.

pub const OWL_THING: &str = "http://www.w3.org/2002/07/owl#Thing";
pub const XSD: &str = "http://www.w3.org/2001/XMLSchema#";
/// The annotation that marks a stream property, with the seconds between its items.
pub const PULSE: &str = "urn:wayside:cits#pulse";
/// The annotation on bundled terms that give way to any other of the same name.
pub const YIELDS: &str = "urn:wayside:cits#yields";

const RESERVED: [(&str, &str); 5] = [
    ("rdf:", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"),
    ("rdfs:", "http://www.w3.org/2000/01/rdf-schema#"),
    ("owl:", "http://www.w3.org/2002/07/owl#"),
    ("swrl:", "http://www.w3.org/2003/11/swrl#"),
    ("xsd:", XSD),
];

/// A reserved IRI in its usual short form, such as `rdf:type`.
pub fn shorten(iri: &str) -> Option<String> {
    RESERVED.iter().find_map(|(prefix, namespace)| Some(format!("{prefix}{}", iri.strip_prefix(namespace)?)))
}

/// The namespace that an export gives to names without an IRI.
pub const DATA_NAMESPACE: &str = "urn:wayside:data#";
