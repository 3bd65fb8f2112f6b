//! The PostGIS store.

use serde_json::json;
use wayside::{Engine, Question, Sources};

use crate::common::{Database, Folder, Outcome, PREFIXES};

struct Store {
    database: Database,
    folder: Folder,
}

impl Store {
    fn new() -> Self {
        Self { database: Database::new(), folder: Folder::new() }
    }

    fn ingest(&self, flags: &str, file: &str, content: &str) -> Outcome {
        self.folder.write(file, content);
        self.folder.run(&format!("ingest --db {} {flags} {file}", self.database.url)).succeeded()
    }

    fn query(&self, query: &str, flags: &str) -> Outcome {
        self.folder.query(query, &format!("--db {} {flags}", self.database.url))
    }
}

const EVERY_KIND: &str = r#"Car("x'); DROP TABLE wayside.fact; --")
hasGeo(lane, POLYGON((0.1 0.2, 1e-30 1, 1 1, 0.1 0.2)))
Closed(lane) @ [5, 9]
Busy(lane) @ 3
hasState(s, Go) @ 12 issued 8
pos(c, POINT(16.123456789012345 48.1)) @ -0.5
note(c, 0.30000000000000004) @ 86400
note(c, true) @ 86400
note(c, "text") @ 86400
note(c, LINESTRING(0 0, 1 1)) @ 86400
"#;

#[test]
fn every_kind_of_fact_comes_back_exactly_and_only_once() {
    let store = Store::new();
    store.ingest("", "d.facts", EVERY_KIND).says(&["10 new facts"]);
    store
        .ingest("", "again.facts", EVERY_KIND)
        .says(&["0 new facts and 0 new ontologies", "10 there already"]);
    assert_eq!(store.database.column("SELECT commit FROM wayside.state"), ["1"]);
    let all = "q(x, x) : Car(x)\nq(x, g) : hasGeo(x, g)\nq(x, i) : Closed(x)[all] @ i\nq(x, t) : Busy(x)[all] @ t\nq(x, p) : pos(x, p)[all]
               q(x, n) : note(x, n)[1s]\nq(x, s) : hasState(x, s)[-5s, at 9]";
    for (query, flags, count) in [(all, "", 9), ("q(x, s) : hasState(x, s)[-5s]", "--at 9", 1)] {
        let stored = store.query(query, flags).rows();
        assert_eq!(stored, store.folder.query(query, &format!("--data d.facts {flags}")).rows());
        assert_eq!(stored.as_array().unwrap().len(), count);
    }
}

#[test]
fn views_are_typed_geometry_with_a_unique_key() {
    let store = Store::new();
    store.ingest("", "d.facts", EVERY_KIND);
    let column = |sql| store.database.column(sql);
    assert_eq!(
        column("SELECT (type, srid) FROM geometry_columns WHERE f_table_name = 'positions'"),
        ["(POINT,4326)"]
    );
    assert_eq!(
        column("SELECT (subject, extract(epoch FROM time), ST_Y(geom)) FROM wayside.positions"),
        ["(c,-0.500000,48.1)"]
    );
    assert_eq!(column("SELECT (subject, GeometryType(geom)) FROM wayside.geometries"), ["(lane,POLYGON)"]);
    assert_eq!(column("SELECT (count(*), count(DISTINCT key)) FROM wayside.samples"), ["(6,6)"]);
    assert_eq!(column("SELECT count(*) FROM pg_inherits WHERE inhparent = 'wayside.block'::regclass"), ["3"]);
}

#[test]
fn a_changed_ontology_replaces_its_earlier_version() {
    let store = Store::new();
    let version = |body: &str| format!("{PREFIXES}:Car a owl:Class . :Vehicle a owl:Class . {body}");
    store.ingest("", "o.ttl", &version(":Car rdfs:subClassOf :Vehicle . :old a :Car ."));
    store.ingest("", "d.facts", "Car(c1)");
    assert_eq!(store.query("q(x) : Vehicle(x)", "").rows(), json!([["c1"], ["old"]]));
    store
        .ingest("--ontology", "o.ttl", &version(":new a :Vehicle ."))
        .says(&["Replaced the earlier version of o.ttl"]);
    assert_eq!(store.query("q(x) : Vehicle(x)", "").rows(), json!([["new"]]));
    assert_eq!(store.database.column("SELECT subject FROM wayside.facts ORDER BY 1"), ["c1", "new"]);
    store.ingest("--ontology", "o.ttl", &version("").replace("/t#", "/moved#"));
    assert_eq!(store.query("q(x) : <http://example.org/t#Car>(x)", "").rows(), json!([["c1"]]));
    assert_eq!(store.query("q(x) : <http://example.org/moved#Car>(x)", "").rows(), json!([]));
}

#[test]
fn words_ingested_before_their_ontology_find_it_later() {
    let store = Store::new();
    store.ingest("", "d.facts", "Van(v1)\nload(v1, 3) @ 1");
    store.ingest(
        "--ontology",
        "o.ttl",
        &format!(
            "{PREFIXES}:Van rdfs:subClassOf :Carrier . :load a owl:DatatypeProperty . :v1 :owner :acme ."
        ),
    );
    store.ingest("", "e.facts", "load(v1, 3) @ 1\nload(v1, 4) @ 2").says(&["1 new fact"]);
    assert_eq!(
        store.query("q(x, o, n) : Carrier(x), owner(x, o), load(x, n)[sum, all]", "").rows(),
        json!([["v1", "acme", 7]])
    );
}

#[test]
fn a_query_reads_only_its_own_properties_and_windows() {
    let store = Store::new();
    let history: String = (0..1000).map(|t| format!("speed(c, {t}) @ {t}\nheading(c, 1) @ {t}\n")).collect();
    store.ingest(
        "",
        "d.facts",
        &format!("{history}hasState(s, Stop) @ 3\nhasState(s, Go) @ 400\nhasState(s, Stop) @ 900"),
    );
    // Any block that is not needed now fails as soon as it is read.
    let poison = "UPDATE wayside.block b SET subjects = '{-1}' FROM wayside.predicate p, wayside.name n
        WHERE p.id = b.predicate AND n.id = p.name
          AND NOT (n.local = 'speed' AND second BETWEEN 490 AND 500 OR n.local = 'hasState' AND second = 400)";
    store.database.client().batch_execute(poison).unwrap();
    let query = "q(x, n, s) : RoadUser(x), speed(x, n)[count, 10s], hasState(_, s)[0s, hold]";
    assert_eq!(store.query(query, "--at 500").rows(), json!([["c", 11, "Go"]]));
    store.query(query, "--at 501").fails_with(&["the database is damaged"]);
}

#[test]
fn an_open_engine_sees_later_ingests_under_its_own_files_and_survives_a_lost_connection() {
    let store = Store::new();
    store.ingest("", "d.facts", "speed(a, 1) @ 1");
    let mut engine = Engine::open(
        &Sources::new()
            .database(&store.database.url)
            .data(store.folder.write("own.facts", "speed(b, 1) @ 1")),
    )
    .unwrap();
    let mut count = || engine.ask(&Question::new("q(x) : speed(x, _)[all]")).unwrap().rows().len();
    assert_eq!(count(), 2);
    store.ingest("", "e.facts", "speed(c, 1) @ 1");
    assert_eq!(count(), 3);
    let cut = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'wayside' AND datname = current_database()";
    assert_eq!(store.database.column(cut), ["true"]);
    assert_eq!(count(), 3);
}

#[test]
fn writers_that_start_together_store_each_fact_once() {
    let store = Store::new();
    store.folder.write("d.facts", EVERY_KIND);
    let writers: Vec<_> = (0..3)
        .map(|_| store.folder.command(&["ingest", "--db", &store.database.url, "d.facts"]).spawn().unwrap())
        .collect();
    for writer in writers {
        let output = writer.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert_eq!(
        store
            .database
            .column("SELECT count(*) FROM wayside.samples UNION ALL SELECT count(*) FROM wayside.ontology"),
        ["6", "1"]
    );
}

#[test]
fn a_server_that_is_not_ready_gets_advice() {
    let store = Store::new();
    store.query("q(x) : Car(x)", "").fails_with(&["holds no Wayside data", "wayside ingest"]);
    store
        .folder
        .run(&format!("ingest --db {}_absent", store.database.url))
        .fails_with(&["createdb wayside_test"]);

    let closed_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let refused = store.folder.run(&format!("check --db postgres://me:secret@{closed_port}/traffic"));
    assert!(!refused.stderr.contains("secret"));
    refused.fails_with(&["cannot connect to PostgreSQL at 127.0.0.1", "start PostgreSQL"]);

    let role = format!("visitor_{}", std::process::id());
    store.database.client().batch_execute(&format!("CREATE ROLE {role} LOGIN")).unwrap();
    let outcome = store.folder.run(&format!("ingest --db {}?user={role}", store.database.url));
    store.database.client().batch_execute(&format!("DROP ROLE {role}")).unwrap();
    outcome.fails_with(&["the PostGIS extension is missing", "CREATE EXTENSION postgis"]);

    store.ingest("", "d.facts", "Car(c)");
    store.database.client().batch_execute("UPDATE wayside.migration SET version = version + 1000").unwrap();
    store.query("q(x) : Car(x)", "").fails_with(&["upgrade Wayside"]);
}
