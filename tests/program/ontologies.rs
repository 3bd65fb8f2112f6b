//! Ontology files, imports and names.

use serde_json::json;

use crate::common::{Folder, PREFIXES};

const TURTLE: &str = ":Car rdfs:subClassOf :Vehicle . :c1 a :Car ; :mass 1200 .";
const N_TRIPLES: &str = r#"<http://example.org/t#Car> <http://www.w3.org/2000/01/rdf-schema#subClassOf> <http://example.org/t#Vehicle> .
<http://example.org/t#c1> <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <http://example.org/t#Car> .
<http://example.org/t#c1> <http://example.org/t#mass> "1200"^^<http://www.w3.org/2001/XMLSchema#integer> .
"#;
const RDF_XML: &str = r#"<?xml version="1.0"?>
<!DOCTYPE rdf:RDF [ <!ENTITY t "http://example.org/t#"> ]>
<rdf:RDF xmlns="http://example.org/t#" xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#">
  <rdf:Description rdf:about="&t;Car"><rdfs:subClassOf rdf:resource="&t;Vehicle"/></rdf:Description>
  <Car rdf:about="&t;c1"><mass rdf:datatype="http://www.w3.org/2001/XMLSchema#integer">1200</mass></Car>
</rdf:RDF>
"#;
const JSON_LD: &str = r#"{"@context": {"@vocab": "http://example.org/t#", "t": "http://example.org/t#"}, "@graph": [
  {"@id": "t:Car", "http://www.w3.org/2000/01/rdf-schema#subClassOf": {"@id": "t:Vehicle"}},
  {"@id": "t:c1", "@type": "Car", "mass": 1200}]}"#;

fn turtle(body: &str) -> String {
    format!("{PREFIXES}{body}")
}

#[test]
fn every_syntax_gives_the_same_answer_as_ontology_and_as_data() {
    for text in [&turtle(TURTLE), N_TRIPLES, RDF_XML, JSON_LD] {
        let folder = Folder::new().with("file", text).with("none.ttl", "");
        for flags in ["--ontology file", "--ontology none.ttl --data file"] {
            assert_eq!(
                folder.query("q(x, m) : Vehicle(x), mass(x, m)", flags).rows(),
                json!([["c1", 1200]]),
                "{text}"
            );
        }
    }
}

#[test]
fn broken_rdf_names_its_line() {
    let fails = |text: &str, parts| Folder::new().with("o", text).run("check --ontology o").fails_with(parts);
    fails(&turtle(":a :b :c .\n:a :b ; ; ) ."), &["o:6: invalid Turtle"]);
    fails(&turtle(":a :speed \"NaN\"^^xsd:double ."), &["o:5: `NaN` is not a finite number"]);
    fails(&RDF_XML.replace("</mass>", "</mess>"), &["o:5: invalid XML"]);
    fails(&RDF_XML.replace("</rdf:RDF>\n", ""), &["o:5: the file is truncated"]);
    fails(&JSON_LD[..JSON_LD.len() - 3], &["o:3: invalid JSON"]);
    fails("<?xml version=\"1.0\"?>\n<Ontology>\n</Ontologie>", &["o:3: invalid XML"]);
}

#[test]
fn imports_come_from_the_catalog_or_alongside_and_a_missing_one_is_named() {
    let folder = Folder::new()
        .with("top.ttl", turtle("<urn:top> a owl:Ontology ; owl:imports <urn:listed>, <urn:beside>, <urn:lost> . :c1 a :Taxi ."))
        .with("catalog-v001.xml", r#"<catalog><uri name="urn:listed" uri="far%20away/a.ttl"/></catalog>"#)
        .with("far away/a.ttl", turtle("<urn:listed> a owl:Ontology ; owl:imports <urn:top> . :Taxi rdfs:subClassOf :Car ."))
        .with("any-name.ttl", turtle("<urn:beside> a owl:Ontology . :Car rdfs:subClassOf :Vehicle ."));
    let outcome = folder
        .query("q(x) : Vehicle(x)", "--ontology top.ttl")
        .says(&["the import <urn:lost> was not found"]);
    assert_eq!(outcome.stderr.matches("warning").count(), 1);
    assert_eq!(outcome.rows(), json!([["c1"]]));
}

#[test]
fn what_the_profile_allows_of_an_axiom_is_kept_and_the_rest_listed() {
    let axioms = ":Taxi owl:equivalentClass [ owl:intersectionOf ( :Car
            [ owl:onProperty :driver ; owl:someValuesFrom [ owl:intersectionOf ( :Person :Licensed ) ] ] ) ] .
        :Heavy owl:equivalentClass [ owl:unionOf ( :Bus :Truck ) ] .
        :Bus rdfs:subClassOf [ owl:onProperty :door ; owl:minCardinality 2 ] .
        :follows a owl:TransitiveProperty .
        :t a :Taxi . :b a :Bus . :w a [ owl:onProperty :driver ; owl:someValuesFrom :Licensed ] .";
    let folder = Folder::new().with("o.ttl", turtle(axioms));
    let rows = |query| folder.query(query, "--ontology o.ttl").rows();
    assert_eq!(rows("q(x) : Car(x), driver(x, d), Person(d), Licensed(d)"), json!([["t"]]));
    assert_eq!(rows("q(x) : driver(x, d), Licensed(d)"), json!([["t"], ["w"]]));
    assert_eq!(rows("q(x) : Heavy(x), door(x, _)"), json!([["b"]]));
    let report = folder.run("check --ontology o.ttl").succeeded().stdout;
    for line in [
        "5 axioms, 4 outside OWL 2 QL",
        "partly left out: Taxi EquivalentTo (Car and (driver some (Person and Licensed)))",
        "partly left out: Heavy EquivalentTo (Bus or Truck)",
        "  left out: follows Characteristics: Transitive",
    ] {
        assert!(report.contains(line), "{report}");
    }
}

#[test]
fn the_bundled_ontology_is_within_the_profile() {
    assert!(Folder::new().run("check").succeeded().stdout.contains("axioms, all kept"));
}

#[test]
fn a_name_with_two_meanings_is_an_error_that_lists_both() {
    let folder = Folder::new()
        .with("o.ttl", turtle(":a a :Car . <urn:other#a> a :Car . :b a :Car ."))
        .with("d.facts", "Car(c)");
    let both = ["<http://example.org/t#Car>", "<urn:wayside:cits#Car>"];
    folder.query("q(x) : Car(x)", "--ontology o.ttl --ontology builtin").fails_with(&both);
    folder
        .query("q(x) : Bus(x)", "--ontology o.ttl --ontology builtin --data d.facts")
        .says(&["d.facts"])
        .fails_with(&both);
    let names = json!([["http://example.org/t#a"], ["urn:other#a"], ["b"]]);
    assert_eq!(folder.query("q(x) : Car(x)", "--ontology o.ttl").rows(), names);
}

#[test]
fn a_bare_name_finds_its_iri_in_whichever_file_comes_later() {
    let folder = Folder::new()
        .with("a.facts", "Car(c1)")
        .with("z.facts", "prefix p: <urn:p#>\nvehicleMaker(p:c1, \"Fiat\")");
    assert_eq!(
        folder.query("q(x) : Car(x), vehicleMaker(x, Fiat)", "--data a.facts --data z.facts").rows(),
        json!([["c1"]])
    );
}

#[test]
fn geosparql_features_stand_for_their_geometry() {
    let features = r#"@prefix geo: <http://www.opengis.net/ont/geosparql#> .
        :park a :Zone ; geo:hasGeometry [ geo:asWKT "POLYGON((16 48, 17 48, 17 49, 16 48))"^^geo:wktLiteral ] .
        :tree a :Spot ; geo:hasGeometry [ geo:asWKT "<http://www.opengis.net/def/crs/EPSG/0/4326> POINT(48.1 16.9)"^^geo:wktLiteral ] ."#;
    let folder = Folder::new().with("map.ttl", turtle(features));
    assert_eq!(
        folder.query("q(s, z) : Spot(s), Zone(z), inside(s, z)", "--data map.ttl").rows(),
        json!([["tree", "park"]])
    );
}
