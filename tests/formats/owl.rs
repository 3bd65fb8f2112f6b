//! OWL/XML.

use serde_json::json;

use crate::common::Folder;
use crate::samples::OWL_XML;

#[test]
fn owl_xml_is_told_by_its_content_and_gives_axioms_and_facts() {
    let query = "q(v, n) : drives(p, v), Person(p), seats(v, n)";
    assert_eq!(
        Folder::new().with("o.rdf", OWL_XML).query(query, "--ontology o.rdf").rows(),
        json!([["v", 3]])
    );
}

#[test]
fn functional_and_manchester_syntax_say_how_to_convert_them() {
    for text in
        ["Prefix(:=<http://example.org/t#>)\nOntology()", "Prefix: : <http://example.org/t#>\nClass: Van"]
    {
        Folder::new()
            .with("o.owl", text)
            .query("q(v) : Van(v)", "--ontology o.owl")
            .fails_with(&["Manchester", "robot convert"]);
    }
}
