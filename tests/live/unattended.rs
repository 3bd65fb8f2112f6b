//! What one query, one reader or one line does wrong must not stop the rest.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::json;

use crate::common::{Database, Folder, Outcome};
use crate::running::{Running, eventually};
use crate::served::Server;
use crate::servers::Mosquitto;
use crate::stream::{FAST, folder, traffic};

const HUNGRY: &str = "q(v, w, b) : pos(v, p)[all], pos(w, o)[all], b = buffer(segment(p, o), 5)";

#[test]
fn a_query_that_passes_the_memory_limit_is_refused_and_the_server_lives() {
    let server = Server::start("--data demo --max-memory 300MB --max-rows 4000000000");
    for _ in 0..2 {
        server.refuses(
            "/api/query",
            &HUNGRY.replace("pos(w, o)[all]", "pos(w, o)[last, all]"),
            400,
            "more than 300 MB of memory",
        );
        assert_eq!(server.post("/api/query?at=30", FAST).1["rows"], json!([["runner"]]));
    }
    Folder::new().query(HUNGRY, "--data demo --max-memory 200MB").fails_with(&["200 MB", "--max-memory"]);
    assert_eq!(Folder::new().query(FAST, "--max-memory lots").status, Some(2));
}

#[test]
fn blocked_requests_hold_up_no_live_work_and_leaving_cancels_their_statements() {
    let database = Database::new();
    Folder::new()
        .with("old.facts", "heading(car0, 90) @ 0\nBus(b1)\n")
        .run(&format!("ingest old.facts --db {}", database.url))
        .succeeded();
    let server = Server::start(&format!("--db {} --lateness 0s --idle 1h", database.url));
    server.report(1, 10);
    let mut events =
        BufReader::new(server.request("POST", "/api/watch").send_string(FAST).unwrap().into_reader()).lines();
    server.report(2, 10);
    events.find(|line| line.as_ref().unwrap().starts_with("data:"));
    let waiting = || {
        database.column("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()")
    };
    // The view stalls the statements that read the bus's name, and no others.
    let slow = "ALTER TABLE wayside.name RENAME TO names;
        CREATE VIEW wayside.name AS SELECT * FROM wayside.names
        WHERE CASE WHEN text = 'b1' AND current_query() LIKE 'SELECT id, text%' THEN pg_sleep(600) IS NOT NULL ELSE true END";
    database.client().batch_execute(slow).unwrap();
    let ask = |_| {
        let mut client = TcpStream::connect(server.base.trim_start_matches("http://")).unwrap();
        write!(
            client,
            "POST /api/query HTTP/1.1\r\nHost: localhost\r\nContent-Length: 13\r\n\r\nq(v) : Bus(v)"
        )
        .unwrap();
        client
    };
    let clients: Vec<_> = (0..10).map(ask).collect();
    eventually(|| format!("{:?} statements", waiting()), || waiting() == ["8"]);
    (3..6).for_each(|second| server.report(second, 70));
    assert!(events.any(|line| line.unwrap().contains("car0")));
    drop(clients);
    eventually(|| format!("{:?} statements", waiting()), || waiting() == ["0"]);
}

#[test]
fn a_slow_standing_query_delays_no_other() {
    let numbers: String = (0..3000).map(|number| format!("weight(n{number}, {number})\n")).collect();
    let endless = "slow(v) : speed(v, s)[last, 1s], weight(_, a), weight(_, b), weight(_, c), a * s + b * s + c * s < 0";
    let (broker, folder) = (Mosquitto::start(), folder().with("slow.cq", endless).with("n.facts", numbers));
    let watch = Running::start(
        &folder,
        &format!(
            "watch slow.cq fast.cq --every 1s --max-rows 4000000000 --timeout 1h --data n.facts --data {}",
            broker.url("t")
        ),
    );
    watch.awaits("listening");
    broker.publish("t", [traffic(0..12).into_bytes()]);
    watch.awaits("`slow` is slow").awaits("00:00:09  + fast(v=c3)");
    watch.signal("TERM").succeeded();
}

#[test]
fn a_query_that_is_answered_apart_gives_the_same_items() {
    let numbers: String = (0..900).map(|number| format!("weight(n{number}, {number})\n")).collect();
    let heavy = "heavy(v) @ t : speed(v, s) @ t, s > 50, t < 4, weight(_, a), weight(_, b), a * s + b < 1
                 heavy(v) @ t : speed(v, s) @ t, s > 50, t >= 4";
    let (broker, folder) = (
        Mosquitto::start(),
        folder().with("heavy.cq", heavy).with("n.facts", numbers).with("d.facts", traffic(0..14)),
    );
    let command = "watch heavy.cq fast.cq --every 1s --to 10 --data n.facts --data";
    let watch = Running::start(&folder, &format!("{command} {}", broker.url("t")));
    watch.awaits("listening");
    broker.publish("t", [traffic(0..14).into_bytes()]);
    let sorted = |outcome: Outcome| {
        itertools::sorted(outcome.succeeded().stdout.lines().map(String::from)).collect::<Vec<_>>()
    };
    assert_eq!(sorted(watch.end()), sorted(folder.run(&format!("{command} d.facts"))));
}

#[test]
fn recording_goes_on_when_nobody_reads_the_output() {
    let (folder, database) = (folder().with("d.facts", traffic(0..600)), Database::new());
    let arguments = format!("watch fast.cq --every 1s --record --data d.facts --db {}", database.url);
    let mut child = folder.command(&arguments.split(' ').collect::<Vec<_>>()).spawn().unwrap();
    drop(child.stdout.take());
    Outcome::from(child.wait_with_output().unwrap()).succeeded().says(&["All else goes on"]);
    assert_eq!(database.column("SELECT tick_us / 1000000 FROM wayside.recording"), ["599"]);
}

#[test]
fn a_line_that_is_too_long_is_set_aside() {
    let input = format!("{}{}\n{}", traffic(0..3), "x".repeat(20 << 20), traffic(3..6));
    let outcome = folder().feed(&["watch", "fast.cq", "--every", "1s", "--data", "-"], &input).succeeded();
    assert!(outcome.says(&["line 19", "larger than 16 MiB"]).stdout.contains("00:00:05  + fast(v=c5)"));
}

#[test]
fn the_repl_fails_if_its_answers_cannot_be_written() {
    let (folder, full) = (Folder::new(), std::fs::File::create("/dev/full").unwrap());
    let entries = std::fs::File::open(folder.write("entries", "q(v) : Bus(v)\n")).unwrap();
    Outcome::of(folder.command(&["repl", "--data", "demo"]).stdin(entries).stdout(Stdio::from(full)))
        .fails_with(&["cannot be written"]);
}

#[test]
fn ten_years_of_days_are_ingested_and_expire() {
    let days: String =
        (0..3650).map(|day| format!("speed(c{}, {day}) @ {}\n", day / 100, (day - 50) * 86_400)).collect();
    let (folder, database) =
        (Folder::new().with("d.facts", days).with("more.facts", "speed(c1, 0) @ 200000001"), Database::new());
    let count = || database.column("SELECT count(*) FROM wayside.samples");
    folder.run(&format!("ingest d.facts --db {}", database.url)).succeeded();
    folder.run(&format!("ingest more.facts --db {}", database.url)).succeeded();
    assert_eq!(
        folder.query("q(count(*)) : speed(v, s)[all]", &format!("--db {}", database.url)).rows(),
        json!([[3651]])
    );
    folder.run(&format!("ingest --retain 49d --db {}", database.url)).succeeded();
    assert_eq!(count(), ["50"]);
}
