//! Following a database, plain SQL, and recorded answers.

use itertools::Itertools;
use serde_json::json;

use crate::common::{Database, Folder, Outcome, PREFIXES};
use crate::running::{Running, eventually};
use crate::stream::{FAST, folder, traffic};

pub fn ingest(folder: &Folder, database: &Database, flags: &str, facts: &str) -> Outcome {
    folder.write("more.facts", facts);
    folder.run(&format!("ingest more.facts --db {} {flags}", database.url)).succeeded()
}

#[test]
fn watch_follows_other_writers_through_a_lost_connection_and_a_new_ontology() {
    let (folder, database) = (folder(), Database::new());
    let watch = Running::start(
        &folder,
        &format!("watch fast.cq --every 1s --format json --idle 1h --db {}", database.url),
    );
    watch.awaits("waiting for the first ingest");
    ingest(&folder, &database, "", &traffic(0..5));
    watch.awaits(r#""at": 2"#);
    database.column("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()");
    ingest(&folder, &database, "", &traffic(5..25));
    watch.awaits(r#""at": 22"#);
    folder.write("more.ttl", format!("{PREFIXES}:Van a owl:Class . :c4 a :Van ."));
    ingest(&folder, &database, "--ontology more.ttl", &traffic(25..30));
    watch.awaits(r#""at": 27"#);
    let sql = "INSERT INTO wayside.inbox (predicate, subject, time, number)
               SELECT 'speed', 'c' || car, to_timestamp(second), CASE WHEN second % 6 = car THEN 60 ELSE 30 END
               FROM generate_series(28, 35) second, generate_series(0, 5) car";
    database.client().batch_execute(sql).unwrap();
    watch.awaits(r#""at": 33"#);
    folder.write("all.facts", traffic(0..36));
    let expected = folder.run("watch fast.cq --every 1s --format json --data all.facts --to 33").lines();
    assert_eq!(watch.signal("TERM").lines(), expected);
    assert_eq!(database.column("SELECT count(DISTINCT (subject, time)) FROM wayside.samples"), ["216"]);
}

#[test]
fn plain_sql_adds_every_kind_of_fact_once_and_refuses_what_is_none() {
    let (folder, database) = (Folder::new(), Database::new());
    ingest(&folder, &database, "--crs local", "");
    let insert = |values: &str| {
        let columns = "predicate, subject, time, until, object, number, flag, geom";
        database.client().batch_execute(&format!("INSERT INTO wayside.inbox ({columns}) VALUES {values}"))
    };
    let all = "('Car', 'o''neil; --', NULL, NULL, NULL, NULL, NULL, NULL),
               ('hasGeo', 'l1', NULL, NULL, NULL, NULL, NULL, 'LINESTRING(0 0, 0.1 9)'),
               ('Closed', 'l1', to_timestamp(1), to_timestamp(4.5), NULL, NULL, NULL, NULL),
               ('pos', 'c1', to_timestamp(-0.25), NULL, NULL, NULL, NULL, 'POINT(1 2)'),
               ('hasState', 's1', to_timestamp(2), NULL, 'Stop', NULL, NULL, NULL),
               ('note', 'c1', to_timestamp(2), NULL, NULL, 0.1, NULL, NULL),
               ('note', 'c1', to_timestamp(2), NULL, NULL, NULL, false, NULL),
               ('note', 'c1', now() + interval '1 day', NULL, NULL, 5, NULL, NULL)";
    [all, all].into_iter().for_each(|values| insert(values).unwrap());
    let same = "crs local\nCar(\"o'neil; --\")\nhasGeo(l1, LINESTRING(0 0, 0.1 9))\nClosed(l1) @ [1, 4.5]\npos(c1, POINT(1 2)) @ -0.25\n\
                hasState(s1, Stop) @ 2\nnote(c1, 0.1) @ 2\nnote(c1, false) @ 2\n";
    folder.write("same.facts", same);
    let facts = |source: &str| folder.run(&format!("export {source}")).succeeded().stdout;
    assert_eq!(facts(&format!("--db {}", database.url)), facts("--data same.facts"));
    let counts = ["samples", "fact", "inbox", "set_aside"]
        .map(|table| database.column(&format!("SELECT count(*) FROM wayside.{table}")).remove(0));
    assert_eq!(counts, ["4", "3", "0", "2"]);
    for bad in [
        "NULL, NULL, 'a', 1, NULL, NULL",
        "NULL, NULL, NULL, 'NaN', NULL, NULL",
        "NULL, now(), NULL, 1, NULL, NULL",
        "NULL, NULL, NULL, NULL, NULL, 'SRID=4326;POINT(1 2)'",
        "NULL, NULL, NULL, NULL, NULL, 'POINT(NaN 2)'",
        "NULL, NULL, NULL, NULL, NULL, 'POINT EMPTY'",
    ] {
        assert!(insert(&format!("('p', 's', {bad})")).is_err(), "{bad}");
    }
}

#[test]
fn a_killed_recording_goes_on_without_a_gap_or_a_repeat() {
    let (folder, database) =
        (folder().with("top.cq", "top(v, s, 1) : speed(v, s)[max, 3s], s > 50"), Database::new());
    let db = format!("--db {}", database.url);
    let mut printed = Vec::new();
    for (seconds, signal) in [(0..9, "KILL"), (9..20, "TERM"), (20..95, "KILL"), (95..100, "TERM")] {
        ingest(&folder, &database, "", &traffic(seconds.clone()));
        let watch = Running::start(
            &folder,
            &format!("watch fast.cq top.cq --every 1s --record --idle 1h --format json {db}"),
        );
        let last = ((seconds.end - 3) * 1_000_000).to_string();
        eventually(
            || watch.stderr(),
            || database.column("SELECT tick_us FROM wayside.recording") == [&*last, &*last],
        );
        printed.push(watch.signal(signal).stdout);
    }
    folder.write("all.facts", traffic(0..100));
    let uninterrupted = folder.run("watch fast.cq top.cq --every 1s --format json --data all.facts --to 97");
    assert_eq!(printed.concat(), uninterrupted.stdout);

    // The answers outlast the speeds that they came from.
    ingest(&folder, &database, "--retain 10s", &traffic(900..901).replace("(c", "(d"));
    assert_eq!(database.column("SELECT count(*) FROM wayside.samples"), ["6"]);
    let events = |query: &str| folder.query(query, "--data all.facts --every 1s --events --to 97").rows();
    let stored = |query: &str| folder.query(query, &db).rows();
    assert_eq!(stored("q(a, b, v) : fast(v)[all] @ i, a = start(i), b = end(i)"), events(FAST));
    let top = "q(a, b, v, s) : top(e)[all] @ i, top_v(e, v), top_s(e, s), a = start(i), b = end(i)";
    assert_eq!(stored(top), events("top(v, s) : speed(v, s)[max, 3s], s > 50"));
}

#[test]
fn a_recording_never_adds_to_the_ontologys_own_words() {
    let (folder, database) =
        (Folder::new().with("q.cq", "heading(v, s) : speed(v, s)[last, 1s]"), Database::new());
    folder
        .run(&format!("watch q.cq --every 1s --data demo --record --db {}", database.url))
        .fails_with(&["`heading`", "rename"]);
}

#[test]
fn live_writers_that_start_together_store_each_fact_once() {
    let (folder, database) = (Folder::new(), Database::new());
    let mut writers = [0, 1, 2].map(|_| Running::start(&folder, &format!("ingest - --db {}", database.url)));
    for second in 0..30 {
        writers.iter_mut().for_each(|writer| {
            writer.write(&format!("Car(c{})\n{}", second % 6, traffic(second..second + 1)))
        });
        std::thread::sleep(std::time::Duration::from_millis(60));
    }
    let new = writers.map(|writer| {
        writer.close_input().succeeded().stderr.split(' ').nth(1).unwrap().parse::<usize>().unwrap()
    });
    assert_eq!(new.iter().sum::<usize>(), 186);
    assert_eq!(database.column("SELECT count(*) FROM wayside.samples"), ["180"]);
}

/// A database with the tables of these migrations, and the rows that a binary of that time stored in them.
fn restore(migrations: &[&str], dump: &str) -> Database {
    let database = Database::new();
    let sql = format!("CREATE SCHEMA wayside; {}; {dump}", migrations.join(";\n"));
    database.client().batch_execute(&sql).unwrap();
    database
}

fn exported(folder: &Folder, source: &str) -> Vec<String> {
    folder.run(&format!("export {source}")).succeeded().stdout.lines().map(String::from).sorted().collect()
}

/// A reader finds `all.facts` in the database. A writer migrates it, and of two facts adds only the new one.
#[track_caller]
fn assert_is_read_and_then_migrated(folder: &Folder, database: &Database, known_fact: &str, new_fact: &str) {
    let db = format!("--db {}", database.url);
    let version = || database.column("SELECT max(version) FROM wayside.migration");
    let old_version = version();
    assert_eq!(exported(folder, &db), exported(folder, "--data all.facts"));
    assert_eq!(version(), old_version);

    let facts = format!("{known_fact}\n{new_fact}\n");
    folder.feed(&["ingest", "-", "--db", &database.url], &facts).succeeded().says(&["1 new fact"]);
    let migrations = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations")).unwrap();
    assert_eq!(version(), [migrations.count().to_string()]);
    folder.write("more.facts", new_fact);
    assert_eq!(exported(folder, &db), exported(folder, "--data all.facts --data more.facts"));
    assert_eq!(folder.query("q(v) : Vehicle(v)", &db).rows(), json!([["b1"], ["c1"]]));
}

const MIGRATIONS: [&str; 2] =
    [include_str!("../../migrations/0001_store.sql"), include_str!("../../migrations/0002_live.sql")];

#[test]
fn a_database_of_the_first_schema_is_read_as_it_is_and_migrated_by_a_writer() {
    let folder = Folder::new().with("all.facts", include_str!("schema-1/all.facts"));
    let database = restore(&MIGRATIONS[..1], include_str!("schema-1/dump.sql"));
    assert_is_read_and_then_migrated(&folder, &database, "speed(c1, 30) @ 1", "speed(c1, 5) @ 9");
}

#[test]
fn a_database_of_the_second_schema_keeps_its_facts_recordings_and_retention() {
    let folder = folder()
        .with("top.cq", "top(v, s, 1) : speed(v, s)[max, 2s], s > 50")
        .with("all.facts", include_str!("schema-2/all.facts"));
    let database = restore(&MIGRATIONS, include_str!("schema-2/dump.sql"));
    assert_is_read_and_then_migrated(&folder, &database, "speed(c1, 60) @ 103", "speed(c1, 5) @ 106");
    assert_eq!(database.column("SELECT source FROM wayside.set_aside"), ["wayside.inbox"]);

    // Both recordings go on after their last tick, so the rows of c1 are removed without being added again.
    let db = format!("--db {}", database.url);
    let watch = format!("watch fast.cq top.cq --every 1s --record --from 100 --to 108 --format json {db}");
    let changes = folder.run(&watch).lines();
    let changes = changes.iter().map(|change| json!([change["at"], change["added"], change["removed"]]));
    assert_eq!(changes.collect_vec(), [json!([106, [], [["c1"]]]), json!([107, [], [["c1", 60, 1]]])]);

    // The stored retention removes the old speeds, and spares the recorded answers.
    ingest(&folder, &database, "", "speed(c2, 10) @ 900");
    assert_eq!(database.column("SELECT subject FROM wayside.samples WHERE predicate = 'speed'"), ["c2"]);
    folder.query("q(v) : speed(v, _)[all]", &db).fails_with(&["retention of 60s"]);
    let fast = "q(v, a, b) : fast(v)[all] @ i, a = start(i), b = end(i)";
    assert_eq!(folder.query(fast, &db).rows(), json!([["b1", 100, 101], ["c1", 102, 106]]));
    let top = "q(v, s, a, b) : top(e)[all] @ i, top_v(e, v), top_s(e, s), a = start(i), b = end(i)";
    assert_eq!(folder.query(top, &db).rows(), json!([["b1", 55, 100, 103], ["c1", 60, 102, 107]]));
}
