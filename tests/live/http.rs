//! `wayside serve`, as a client sees it.

use std::io::{BufRead, BufReader};

use serde_json::{Value as Json, json};

use crate::common::Database;
use crate::running::eventually;
use crate::served::{Server, outcome};

const FAST: &str = "fast(v) : speed(v, kmh)[last, 2s], kmh > 50";

#[test]
fn a_query_gets_what_the_command_line_prints() {
    let server = Server::start("--data demo");
    for (parameters, flags) in
        [("at=30", "--at 30"), ("every=1s&events&limit=1", "--every 1s --events --limit 1")]
    {
        let reply = outcome(server.request("POST", &format!("/api/query?{parameters}")).send_string(FAST));
        assert_eq!(reply, (200, server.folder.query(FAST, &format!("--data demo {flags}")).stdout));
    }
    let empty = server.request("POST", "/api/query?at=999").send_string(FAST).unwrap();
    assert!(empty.header("wayside-note").unwrap().contains("outside the data"));
    assert_eq!(
        server.post("/api/query?at=32&pattern=red-light-violation&set=grace=1s", "").1["rows"][0][0],
        "runner"
    );
    assert!(server.post("/api/why?at=30&row=runner", FAST).1["reason"]["steps"][0]["facts"][0].is_string());
    assert!(server.post("/api/why-not?at=30&row=car1", FAST).1.to_string().contains("not > 50"));
    assert_eq!(server.post("/api/query", "# é\nq(x) : Vehicel(x)").1["range"], json!([11, 21]));
    server.refuses("/api/query?att=3", FAST, 400, "`att` is no parameter");
    server.refuses("/api/query?set=x=3", FAST, 400, "no parameter `x`");
    server.running.signal("TERM").succeeded();
}

#[test]
fn a_client_that_is_still_sending_learns_why_it_is_refused() {
    let (server, body) = (Server::start("--data demo --read-only"), " ".repeat(32 << 20));
    server.refuses("/api/facts", &body, 403, "read-only");
    server.refuses("/api/query", &body, 413, "256 KiB");
}

#[test]
fn every_described_route_answers() {
    let server = Server::start("--data demo");
    let description: Json = serde_json::from_str(&server.get("/openapi.json").1).unwrap();
    for (path, methods) in description["paths"].as_object().unwrap() {
        // The browser tests send files.
        for method in methods.as_object().unwrap().keys().filter(|_| !path.starts_with("/api/datasets")) {
            let query = match path.as_str() {
                "/api/facts" => "Car(new)",
                "/api/events" => "q(v) @ t : Bus(v) @ t",
                "/sparql" => "ASK {}",
                _ => "q(v) : Bus(v)",
            };
            let request = server.request(&method.to_uppercase(), path);
            let reply = if method == "get" {
                request.query("query", query).call()
            } else {
                request.send_string(query)
            };
            assert!(reply.is_ok(), "{method} {path}: {reply:?}");
        }
    }
    assert!(server.get("/metrics").1.contains("\nwayside_facts_total 1\n"));
    assert_eq!(server.get("/../Cargo.toml").0, 404);
}

#[test]
fn posted_facts_reach_queries_and_subscribers_in_both_stores() {
    let database = Database::new();
    for store in [String::new(), format!("--db {}", database.url)] {
        let server = Server::start(&format!("--crs local --lateness 0s --idle 1h {store}"));
        let stream = server.request("POST", "/api/watch").send_string(FAST).unwrap().into_reader();
        let lines = BufReader::new(stream).lines().map(Result::unwrap);
        let mut changes =
            lines.filter_map(|line| serde_json::from_str::<Json>(line.strip_prefix("data: ")?).ok());
        (10..13).for_each(|second| server.report(second, 60));
        assert_eq!(server.post("/api/query", FAST).1["rows"], json!([["car0"]]));
        assert!(changes.any(|change| change["added"] == json!([["car0"]])));
        (13..16).for_each(|second| server.report(second, 20));
        assert_eq!(changes.next().unwrap()["removed"], json!([["car0"]]));

        server.refuses("/api/facts", "Bus(b)\nspeed(b,", 400, "line 2");
        assert_eq!(server.post("/api/query", "q(v) : Bus(v)").1["rows"], json!([]));
        drop(changes);
        (16..19).for_each(|second| server.report(second, 60));
        eventually(
            || "the subscriber to go".into(),
            || server.get("/metrics").1.contains("\nwayside_subscribers 0\n"),
        );
    }
}

#[test]
fn items_are_listed_and_reach_a_subscriber_once() {
    let server = Server::start("--crs local --lateness 0s --idle 1h");
    let spell = "fast(v) @ t : speed(v, kmh) @ t, kmh > 50 . spell(v) @ i : fast(v)[spans, gap 1s] @ i";
    let stream = server.request("POST", "/api/watch").send_string(spell).unwrap().into_reader();
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    let changes = lines.filter_map(|line| serde_json::from_str::<Json>(line.strip_prefix("data: ")?).ok());
    (10..25).for_each(|second| server.report(second, if matches!(second, 11..=13 | 18) { 60 } else { 20 }));
    let (first, second) = (json!([11, 13, "car0"]), json!([18, 18, "car0"]));
    // One change may cover several ticks.
    let changes = changes.inspect(|change| assert_eq!(change["removed"], json!([])));
    let added: Json =
        changes.flat_map(|change| change["added"].as_array().unwrap().clone()).take(2).collect();
    assert_eq!(added, json!([first, second]));

    let lately = format!("{spell} . lately(v) : spell(v)[2s]");
    let rows = |path, body: &str| server.post(path, body).1["rows"].take();
    assert_eq!(rows("/api/query", spell), json!([first, second]));
    assert_eq!(rows("/api/events", &lately), json!([first, second]));
    assert_eq!(rows("/api/events?from=12", &lately), json!([second]));
    assert_eq!(rows("/api/events?name=fast&to=11", &lately), json!([[11, 11, "car0"]]));
    server.refuses("/api/events", FAST, 400, "no timed head");
}

#[test]
fn strangers_files_and_oversized_requests_are_refused() {
    let server = Server::start("--data demo --read-only --host traffic.example");
    let with = |name, value| outcome(server.request("GET", "/api/status").set(name, value).call()).0;
    assert_eq!(
        [with("Host", "evil.example"), with("Origin", "http://evil.example"), with("Origin", "null")],
        [403; 3]
    );
    assert_eq!(
        [with("Host", "localhost:1"), with("Host", "traffic.example"), with("Origin", &server.base)],
        [200; 3]
    );
    let secret = server.folder.path().join("secret.cq");
    for file in ["secret.cq", secret.to_str().unwrap()] {
        server.refuses("/api/query", &format!("use \"{file}\"\nq(x) : secret(x)"), 400, "no such query file");
    }
    server.refuses("/api/query", &" ".repeat(257 << 10), 413, "256 KiB");
    server.refuses("/api/facts", "Car(new)", 403, "read-only");
    server.folder.run("serve --listen 0.0.0.0:0").fails_with(&["needs a token"]);

    let guarded = Server::start("--token sesame");
    let status = |token| outcome(guarded.request("GET", "/api/status").set("Authorization", token).call()).0;
    assert_eq!(
        [
            status("Bearer sesame"),
            status("Bearer sesam"),
            guarded.get("/metrics").0,
            guarded.get("/health").0
        ],
        [200, 401, 401, 200]
    );
}

#[test]
fn a_slow_query_is_stopped_and_holds_up_no_other() {
    let server = Server::start("--data demo --timeout 6s");
    std::thread::scope(|scope| {
        let slow = scope.spawn(|| {
            server.refuses(
                "/api/query?every=0.1ms",
                "q(v, p) : pos(v, p)[line, 60s], length(p) < 0",
                400,
                "takes more than 6s",
            )
        });
        for _ in 0..10 {
            assert_eq!(server.post("/api/query?at=30", FAST).1["rows"], json!([["runner"]]));
        }
        assert!(!slow.is_finished());
    });
}

#[test]
fn rdf_messages_are_timed_facts_and_sparql_reads_them() {
    let broker = crate::servers::Mosquitto::start();
    let server = Server::start(&format!("--idle 100ms --data {}", broker.url("t")));
    server.running.awaits("listening on mqtt");
    let graph = |kmh: u32| {
        format!(
            "<urn:g> {{ <urn:t#car> <urn:wayside:cits#speed> {kmh} }}\n<urn:g> <http://www.w3.org/ns/prov#generatedAtTime> \
             \"1970-01-01T00:00:{kmh}Z\"^^<http://www.w3.org/2001/XMLSchema#dateTime> ."
        )
    };
    assert_eq!(server.post("/api/facts", &graph(10)).0, 200);
    broker.publish("t", [graph(12).into_bytes()]);
    server.refuses("/api/facts", "<urn:g> { <urn:a> }", 400, "nothing was added");
    let query = "SELECT (SUM(?s) AS ?sum) FROM NAMED WINDOW <w> ON <s> [RANGE PT5S] { WINDOW <w> { ?v wayside:speed ?s } }";
    let ask = || {
        outcome(
            server.request("POST", "/sparql?at=12").set("Accept", "text/csv").send_form(&[("query", query)]),
        )
    };
    eventually(|| format!("{:?}", ask()), || ask() == (200, "sum\r\n22\r\n".into()));
    assert_eq!(
        outcome(server.request("POST", "/sparql").set("Accept", "image/png").send_string(query)).0,
        406
    );
    server.refuses("/sparql", "use \"secret.cq\"", 400, "invalid SPARQL");
}

#[test]
fn an_answer_comes_in_each_format_and_about_gates_of_its_own() {
    let server = Server::start("--data demo");
    let csv = outcome(server.request("POST", "/api/query?at=30&format=csv").send_string(FAST));
    assert_eq!(csv, (200, "v\nrunner\n".into()));
    assert_eq!(
        server.post("/api/query?at=30&format=geojson", FAST).1["features"][0]["geometry"]["type"],
        "Point"
    );
    server.refuses("/api/query?format=pdf", FAST, 400, "the formats are json, csv");
    server.refuses("/api/query?dataset=0", FAST, 410, "open them again");
    let zone = json!({"type": "FeatureCollection", "features": [{"type": "Feature", "properties": {"name": "middle"},
        "geometry": {"type": "Polygon", "coordinates": [[[-9, -9], [9, -9], [9, 9], [-9, 9], [-9, -9]]]}}]});
    let counts = server
        .request("POST", "/api/events?pattern=zone-counts&format=csv")
        .query("gates", &zone.to_string());
    assert!(outcome(counts.send_string("")).1.contains(",middle,Bus,1,"));
    assert_eq!(server.post("/api/query", "q(z) : Zone(z)").1["rows"], json!([]));
}
