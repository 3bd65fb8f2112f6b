//! Bad input gets the file, the line and the cause, and changes no database.

use crate::common::{Database, Folder};
use crate::readers::gzipped;
use crate::sumo::{NETWORK, TRACKS};

fn cases() -> Vec<(&'static str, Vec<u8>, &'static str)> {
    let table = |row: &str| format!("time,id,lon,lat,speed\n0,a,16,48,1\n{row}\n").into_bytes();
    let facts = |line: &str| format!("Car(a)\n{line}\n").into_bytes();
    let long = gzipped(&"Car(a)\n".repeat(100_000));
    vec![
        ("d.facts", facts("speed(a 3)"), "d.facts:2: expected `,` or `)`, but found `3`"),
        ("d.facts", facts("speed(a, NaN) @ 1"), "d.facts:2: `NaN` is not a finite number"),
        ("d.facts", facts("speed(a, 1e999) @ 1"), "d.facts:2: the number 1e999 is too large"),
        ("d.facts", facts("speed(a, 1) @ yesterday"), "d.facts:2: `yesterday` is not a time"),
        ("d.facts", facts("speed(a, 1) @ 1777624200000"), "divide milliseconds by 1000"),
        ("d.facts", facts("speed(a, 1) @ 2026-05-01T08:30:00"), "has no time zone"),
        ("d.facts", facts("Car(a) @ [4, 3]"), "d.facts:2: the interval ends before it starts"),
        ("d.facts", facts("hasGeo(a, POINT(1))"), "d.facts:2: invalid WKT"),
        ("d.facts", facts("hasGeo(a, POLYGON((0 0, 1 0, 1 1, 0 1)))"), "ends where it starts"),
        ("d.facts", facts("hasGeo(a, LINESTRING(0 0, 1"), "d.facts:2: invalid WKT"),
        ("d.facts", facts("hasGeo(a, POINT(16 95))"), "d.facts:2: latitude 95 is not between -90 and 90"),
        ("d.facts", b"Car(a)\nCar(M\xfcller)\n".into(), "d.facts:2: the text is not UTF-8"),
        ("d.gz", long[..long.len() / 2].into(), "the file is truncated"),
        ("t.csv", table("1,a,16,95,1"), "t.csv:3: latitude 95"),
        ("t.csv", table("1,a,16,48,1e999"), "t.csv:3: column `speed`: `1e999` is not a finite number"),
        ("t.csv", table("1,a,16,,1"), "t.csv:3: column `lat`: the cell is empty"),
        ("t.csv", table("1,,16,48,1"), "t.csv:3: this row has no id"),
        ("t.csv", table("1,a,16"), "t.csv:3: the header has 5 columns, but this row has 3"),
        ("t.csv", b"time;id;mass\n0,5;a;1.200\n".into(), "t.csv:2: column `mass`: `1.200` is ambiguous"),
        ("t.csv", b"when,id,x,y\n0,a,1,1\n".into(), "the table has no `time` column"),
        (
            "t.csv",
            b"time,id,x,y\n0,a,1,1\n".into(),
            "mixed coordinate systems: t.csv:1 has local coordinates",
        ),
        ("fcd.xml", TRACKS[..150].into(), "fcd.xml:3: the file is truncated"),
        (
            "fcd.xml",
            TRACKS.replace("-50", "nan").into(),
            "fcd.xml:2: attribute `x`: `nan` is not a finite number",
        ),
        (
            "net.xml",
            NETWORK.replace("to=\"e\"", "to=\"w\"").into(),
            "net.xml:10: this connection names lane 0 of edge `w`",
        ),
        ("x.bin", vec![0, 1, 2], "x.bin: this is not a text file"),
    ]
}

#[test]
fn each_is_refused_with_its_place_and_leaves_the_database_as_it_was() {
    let (database, folder) = (
        Database::new(),
        Folder::new().with("good.csv", "time,id,lon,lat\n0,a,16,48\n").with("more.facts", "Bus(b) @ 9"),
    );
    let ingest = |files: &str| folder.run(&format!("ingest --db {} {files}", database.url));
    ingest("more.facts missing.facts").fails_with(&["missing.facts: there is no such file"]);
    assert_eq!(database.column("SELECT count(*) FROM pg_namespace WHERE nspname = 'wayside'"), ["0"]);
    ingest("good.csv").succeeded();
    let state = || {
        database.column("SELECT (s, (SELECT count(*) FROM wayside.name), (SELECT count(*) FROM wayside.samples)) FROM wayside.state s")
    };
    let before = state();
    for (name, content, message) in cases() {
        folder.write(name, content);
        folder.query("q(x) : Car(x)", &format!("--data good.csv --data {name}")).fails_with(&[message]);
        ingest(&format!("more.facts {name}")).fails_with(&[message]);
        assert_eq!(state(), before, "{message}");
    }
}

#[test]
fn no_truncation_of_a_file_makes_a_reader_panic() {
    let facts = "prefix p: <urn:p#>\nhasGeo(p:a, POLYGON((0 0, 1 0, 1 1, 0 0))) @ [1, 2]\nhasState(\"é\", Go) @ 2 issued 1\n";
    let (folder, mut refused) = (Folder::new(), 0);
    for text in [facts, "time,id,x,y\n0.5,\"é\",1e1,2\n", TRACKS, NETWORK] {
        for length in (0..text.len()).step_by(1 + text.len() / 150) {
            let file = folder.write("cut", &text.as_bytes()[..length]);
            refused += usize::from(wayside::Engine::open(&wayside::Sources::new().data(file)).is_err());
        }
    }
    assert!(refused > 300, "{refused}");
}

#[test]
fn wrong_usage_has_status_two() {
    for arguments in [
        "",
        "query",
        "query -e x --at noon",
        "query -e x --format xml",
        "ingest",
        "watch x --every 0s",
        "query x --events",
    ] {
        assert_eq!(Folder::new().run(arguments).status, Some(2), "{arguments}");
    }
}
