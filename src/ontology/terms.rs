//! The IRIs that RDF and OWL reserve.

use std::borrow::Cow;

pub const OWL_THING: &str = "http://www.w3.org/2002/07/owl#Thing";
pub const RDF_TYPE: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type";
/// The one annotation whose statements are facts.
pub const LABEL: &str = "http://www.w3.org/2000/01/rdf-schema#label";
/// Besides `rdfs:label`, the one reserved property whose statements are facts.
pub const RDF_VALUE: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#value";
/// The value of a variable that SPARQL leaves unbound. Answers show it as `None`.
pub const UNBOUND: &str = "urn:wayside:sparql#None";
pub const XSD: &str = "http://www.w3.org/2001/XMLSchema#";
pub const GEO: &str = "http://www.opengis.net/ont/geosparql#";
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

pub fn is_reserved(iri: &str) -> bool {
    RESERVED.iter().any(|(_, namespace)| iri.starts_with(namespace))
}

/// The name that an IRI has as an individual, and whether that is an IRI. The data's own words lose their namespace again.
pub fn name_of_iri(iri: &str) -> (Cow<'_, str>, bool) {
    match (iri.strip_prefix(DATA_NAMESPACE), shorten(iri)) {
        (Some(word), _) => (percent_encoding::percent_decode_str(word).decode_utf8_lossy(), false),
        (_, Some(short)) if ![LABEL, RDF_VALUE, RDF_TYPE].contains(&iri) => (short.into(), false),
        _ => (iri.into(), true),
    }
}

/// The reverse of `name_of_iri`.
pub fn iri_of_word(word: &str) -> String {
    let reserved =
        RESERVED.iter().find_map(|(prefix, namespace)| Some((*namespace, word.strip_prefix(prefix)?)));
    let (namespace, local) = reserved.unwrap_or((DATA_NAMESPACE, word));
    format!("{namespace}{}", percent_escaped(local, |c| c.is_alphanumeric() || "-_.:".contains(c)))
}

pub fn percent_escaped(text: &str, is_plain: impl Fn(char) -> bool) -> String {
    let percent = |c: char| c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
    text.chars().map(|c| if is_plain(c) { c.to_string() } else { percent(c) }).collect()
}
