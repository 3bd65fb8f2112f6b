//! SPARQL, GeoSPARQL and RSP-QL, and the RDF that they are asked of.

use serde_json::{Value as Json, json};

use crate::common::{Database, Folder, Outcome, PREFIXES};

const FLEET: &str = r#"
:Taxi rdfs:subClassOf :Car . :Car rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :owner ; owl:someValuesFrom owl:Thing ] .
:owner a owl:ObjectProperty .
:Electric owl:equivalentClass [ a owl:Restriction ; owl:onProperty :fuel ; owl:hasValue :Battery ] .
:a a :Taxi ; :seats 4 ; :fuel :Battery ; :tows :b ; rdfs:label "Cab one"@en ; :built "2020-03-01"^^xsd:date .
:b a :Car ; :seats 4 ; :owner :ann ; :tows :c .
:c a :Car, :Electric ; :seats 2 .
"#;
const PLACES: &str = r#"@prefix geo: <http://www.opengis.net/ont/geosparql#> .
:park geo:hasDefaultGeometry [ geo:asWKT "POLYGON((0 0, 0.002 0, 0.002 0.002, 0 0.002, 0 0))"^^geo:wktLiteral ] ;
      geo:hasGeometry [ geo:asWKT "POINT(1 1)"^^geo:wktLiteral ] .
:well geo:hasGeometry [ geo:asWKT "POINT(0.001 0.001)"^^geo:wktLiteral ] .
:void geo:hasGeometry [ geo:asWKT "POINT EMPTY"^^geo:wktLiteral ] .
:mast geo:hasGeometry [ geo:asWKT "POINT(1 1)"^^geo:wktLiteral ] .
"#;
const GRAPHS: &str = r#"@prefix prov: <http://www.w3.org/ns/prov#> . @prefix w: <urn:wayside:cits#> .
:g1 { :car w:speed 10 } :g1 prov:generatedAtTime "1970-01-01T00:00:02Z"^^xsd:dateTime .
:g2 { :car w:speed 20 } :g2 prov:generatedAtTime "1970-01-01T00:00:03Z"^^xsd:dateTime .
:g3 { :car w:speed 60 } :g3 prov:generatedAtTime "1970-01-01T00:00:06Z"^^xsd:dateTime .
"#;

fn folder(data: &str) -> Folder {
    Folder::new().with("d.ttl", format!("{PREFIXES}{data}"))
}

fn ask(folder: &Folder, query: &str) -> Outcome {
    folder.query(&format!("PREFIX : <http://example.org/t#> {query}"), "--data d.ttl")
}

#[test]
fn each_operator_gives_the_certain_answers() {
    let folder = folder(FLEET);
    let cases = [
        ("SELECT ?c { ?c a :Car }", json!([["a"], ["b"], ["c"]])),
        ("SELECT ?c { ?c :owner [] }", json!([["a"], ["b"], ["c"]])),
        (
            "SELECT ?c ?o { ?c a :Car OPTIONAL { ?c :owner ?o } }",
            json!([["a", "None"], ["b", "ann"], ["c", "None"]]),
        ),
        ("SELECT ?c { { ?c a :Taxi } UNION { ?c :seats 2 } }", json!([["a"], ["c"]])),
        ("SELECT ?c { ?c a :Car MINUS { ?c :seats 4 } }", json!([["c"]])),
        ("SELECT ?c { ?c a :Taxi MINUS { ?d :seats 4 } }", json!([["a"]])),
        ("SELECT ?c { ?c a :Car FILTER NOT EXISTS { ?c :tows ?d } }", json!([["c"]])),
        (
            "SELECT ?c ?n { VALUES ?c { :b :c } ?c :seats ?s BIND(?s * 2 AS ?n) FILTER(?n < 5 || ?c = :z) }",
            json!([["c", 4]]),
        ),
        ("SELECT ?d { :a :tows+ ?d }", json!([["b"], ["c"]])),
        ("SELECT ?d { :c ^:tows* ?d }", json!([["a"], ["b"], ["c"]])),
        ("SELECT (SUM(?s) AS ?all) (COUNT(DISTINCT ?s) AS ?kinds) { [] :seats ?s }", json!([[10, 2]])),
        ("SELECT ?s (COUNT(*) AS ?n) { ?c :seats ?s } GROUP BY ?s HAVING(COUNT(*) > 1)", json!([[4, 2]])),
        ("SELECT ?c { ?c :seats ?s } ORDER BY ?s DESC(?c) LIMIT 2", json!([["c"], ["b"]])),
        ("SELECT ?c { ?c rdfs:label ?l FILTER(REGEX(?l, '^cab', 'i')) }", json!([["a"]])),
        ("SELECT ?c { ?c :built ?d FILTER(?d < '2020-03-02T00:00:00Z'^^xsd:dateTime) }", json!([["a"]])),
        ("SELECT (COUNT(*) AS ?n) { ?c :unknown ?s } GROUP BY ?c", json!([])),
        ("ASK { :a a :Car }", json!([[true]])),
        ("ASK { :b a :Taxi }", json!([[false]])),
        ("SELECT ?c { ?c a :Electric }", json!([["a"], ["c"]])),
        ("SELECT ?c { ?c :fuel :Battery }", json!([["a"], ["c"]])),
    ];
    for (query, rows) in cases {
        assert_eq!(ask(&folder, query).rows(), rows, "{query}");
    }
}

#[test]
fn what_is_not_supported_is_refused_by_name_and_what_differs_draws_a_warning() {
    let folder = folder(FLEET);
    let refusals = [
        ("CONSTRUCT { ?s ?p ?o } WHERE { ?s ?p ?o }", "CONSTRUCT is not supported"),
        ("SELECT * { GRAPH ?g { ?s ?p ?o } }", "GRAPH is not supported"),
        ("SELECT * { SERVICE <urn:x> { ?s ?p ?o } }", "SERVICE is not supported"),
        ("SELECT (CONCAT('a', 'b') AS ?t) {}", "CONCAT is not supported"),
        ("SELECT ?c { ?c rdfs:subClassOf :Car }", "subClassOf> is not supported"),
        ("SELECT ?c { ?c a car:Car }", "invalid SPARQL: Prefix not found"),
        ("SELECT ?c { ?c a }", "invalid SPARQL"),
    ];
    refusals.into_iter().for_each(|(query, cause)| ask(&folder, query).fails_with(&[cause]));
    ask(&folder, &format!("ASK {}{}", "{".repeat(5000), "}".repeat(5000))).fails_with(&["nested 32 deep"]);
    ask(&folder, "SELECT ?s { ?c :seats ?s }").says(&["answers are sets"]);
    ask(&folder, "SELECT ?c { ?c :owner 'ann' }").says(&["text is a name"]);
    assert!(!ask(&folder, "SELECT DISTINCT ?s { ?c :seats ?s }").stderr.contains("warning"));
    assert_eq!(folder.query("select(c) : seats(c, 2)", "--data d.ttl").rows(), json!([["c"]]));
}

#[test]
fn a_file_is_answered_explained_and_typed_at_the_prompt() {
    let query = "PREFIX : <http://example.org/t#>\nSELECT ?c ?s\nWHERE { ?c a :Taxi ; :seats ?s }\n";
    let folder = folder(FLEET).with("q.rq", query);
    let standard = folder.run("query q.rq --data d.ttl --format sparql-json").lines();
    let binding = &standard[0]["results"]["bindings"][0];
    assert_eq!(binding["c"], json!({"type": "uri", "value": "http://example.org/t#a"}));
    assert_eq!(binding["s"]["datatype"], "http://www.w3.org/2001/XMLSchema#integer");
    assert!(folder.run("explain q.rq --data d.ttl").succeeded().stdout.contains("select(?c, ?s) : "));
    let typed = folder
        .feed(&["repl", "--data", "d.ttl", "--format", "json"], &format!("{query}\nq(n) : seats(_, n)\n"));
    let rows: Vec<Json> = typed.lines().iter().map(|line| line["rows"].clone()).collect();
    assert_eq!(rows, [json!([["a", 4]]), json!([[2], [4]])]);
    let database = Database::new();
    folder.run(&format!("ingest d.ttl --db {}", database.url)).succeeded();
    assert_eq!(
        folder.run(&format!("query q.rq --format json --db {}", database.url)).rows(),
        json!([["a", 4]])
    );
}

#[test]
fn features_relate_by_their_default_geometry_and_an_empty_one_is_skipped_at_its_line() {
    let folder = folder(PLACES);
    let inside = "SELECT DISTINCT ?f { ?f geo:sfWithin :park ; geo:hasGeometry ?g FILTER(?f != :park) }";
    assert_eq!(ask(&folder, inside).says(&["d.ttl:9: skipped 1 empty geometry"]).rows(), json!([["well"]]));
    let apart = "SELECT (ROUND(geof:distance(?a, ?b, uom:kilometre)) AS ?km) \
                 { :well geo:hasGeometry/geo:asWKT ?a . :mast geo:hasGeometry/geo:asWKT ?b }";
    assert_eq!(ask(&folder, apart).rows(), json!([[157]]));
    let shapes = "q(area(union(a, b)), area(difference(a, b)), area(symDifference(a, b)), area(envelope(union(a, b))), \
                  area(hull(union(a, b))), length(boundary(a)), x(centroid(b)), y(centroid(a))) : \
                  a = POLYGON((0 0, 2 0, 2 2, 0 2, 0 0)), b = POLYGON((1 1, 3 1, 3 3, 1 3, 1 1))";
    assert_eq!(folder.query(shapes, "--crs local").rows(), json!([[7, 3, 6, 9, 8, 8, 2, 1]]));
}

#[test]
fn graphs_with_a_time_and_observations_are_streams() {
    const SPEEDS: &str = "q(v, s, t) : speed(v, s)[all] @ t";
    let stamp = "<http://www.w3.org/ns/prov#generatedAtTime>";
    let time = "\"1970-01-01T00:00:02Z\"^^<http://www.w3.org/2001/XMLSchema#dateTime>";
    let quads = format!(
        "<urn:t#car> <urn:wayside:cits#speed> \"36\"^^<http://www.w3.org/2001/XMLSchema#integer> <urn:g> .\n<urn:g> {stamp} {time} .\n"
    );
    let linked = json!({"@id": "urn:g", stamp.trim_matches(['<', '>']): {"@value": "1970-01-01T00:00:02Z", "@type": "http://www.w3.org/2001/XMLSchema#dateTime"},
        "@context": {}, "@graph": [{"@id": "urn:t#car", "urn:wayside:cits#speed": 36}]});
    let observed = "@prefix sosa: <http://www.w3.org/ns/sosa/> . @prefix qudt: <http://qudt.org/schema/qudt/> .
        :o a sosa:Observation ; sosa:hasFeatureOfInterest :car ; sosa:observedProperty <urn:wayside:cits#speed> ;
           sosa:hasResult [ qudt:numericValue 10 ; qudt:unit <http://qudt.org/vocab/unit/M-PER-SEC> ] ;
           sosa:resultTime \"1970-01-01T01:00:02\"^^xsd:dateTime .";
    let folder = folder(observed)
        .with("cr.nq", quads.replace('\n', "\r"))
        .with("d.nq", quads)
        .with("d.jsonld", linked.to_string());
    for file in ["d.nq", "cr.nq", "d.jsonld", "d.ttl"] {
        assert_eq!(
            folder.query(SPEEDS, &format!("--data {file} --tz Europe/Berlin")).rows(),
            json!([["car", 36, 2]]),
            "{file}"
        );
    }
    folder.query("q(o) : sosa:Observation(o)", "--data d.ttl").says(&["--tz"]).succeeded();
    let export = folder.run("export --data demo --from 30 --to 31 --format turtle").succeeded().stdout;
    folder.write("export.ttl", export);
    let window = "q(v, s, p, t) : Bus(v), speed(v, s)[1s] @ t, pos(v, p)[1s] @ t";
    let [original, again] = ["demo", "export.ttl"]
        .map(|data| folder.query(window, &format!("--data {data} --crs local --at 31")).rows());
    assert!(original.as_array().unwrap().len() > 3);
    assert_eq!(again, original);
}

#[test]
fn windows_are_half_open_and_each_stream_operator_reports_its_part() {
    let folder = Folder::new().with("d.trig", format!("{PREFIXES}{GRAPHS}"));
    let reported = |operator: &str, window: &str| {
        let query = format!(
            "REGISTER {operator} <q> AS SELECT ?s FROM NAMED WINDOW <w> ON <s> [{window}] {{ WINDOW <w> {{ ?v wayside:speed ?s }} }}"
        );
        let lines = folder.feed(&["watch", "-e", &query, "--data", "d.trig", "--format", "json"], "").lines();
        json!(
            lines
                .iter()
                .map(|line| json!([
                    line["at"],
                    line[if operator == "DSTREAM" { "removed" } else { "added" }]
                ]))
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(reported("RSTREAM", "RANGE PT2S STEP PT2S"), json!([[2, [[10]]], [4, [[20]]], [6, [[60]]]]));
    assert_eq!(
        reported("RSTREAM", "RANGE PT3S STEP PT2S"),
        json!([[2, [[10]]], [4, [[10], [20]]], [6, [[60]]]])
    );
    assert_eq!(reported("ISTREAM", "RANGE PT3S STEP PT2S"), json!([[2, [[10]]], [4, [[20]]], [6, [[60]]]]));
    assert_eq!(reported("DSTREAM", "RANGE PT3S STEP PT2S"), json!([[6, [[10], [20]]]]));
    let count = |window: &str| {
        folder.query(&format!("q(n) : speed(_, n)[count, {window}]"), "--data d.trig --at 4").rows()
    };
    assert_eq!([count("2s"), count("2s, half_open")], [json!([[2]]), json!([[1]])]);
    assert_eq!(
        folder.query("q(v, s) : speed(avg, 4s)(v, s)", "--data d.trig --at 4").rows(),
        json!([["car", 15]])
    );
}

#[test]
fn an_inexact_integer_draws_a_warning_and_an_empty_answer_names_the_axiom_that_is_left_out() {
    let data = ":a :serial 9007199254740993 ; :likes :b . :b a :Car .
        [ a owl:Restriction ; owl:onProperty :likes ; owl:someValuesFrom :Car ] rdfs:subClassOf :Fan .";
    folder(data)
        .query("q(x) : Fan(x)", "--data d.ttl")
        .says(&["9007199254740993", "likes some Car"])
        .succeeded();
}
