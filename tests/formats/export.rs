//! `wayside export`.

use serde_json::json;

use crate::common::{Database, Folder};
use crate::facts;

const ALL: &str = r#"crs local
Bus(b) @ since 2
Car("=1+1")
Closed(l) @ [5, 9]
hasGeo(l, POLYGON((0 0,1 0,1 0.30000000000000004,0 0)))
hasState(s, Go) @ 12 issued 8
note(b, "a \"b\"\u000d\nc") @ 3
note(b, "12") @ 4
note(b, true) @ 5
pos(b, POINT(1 2)) @ 2
pos(b, POINT(3 4)) @ 6.000001
"#;

#[test]
fn facts_read_back_the_same_from_files_and_from_the_database() {
    let (folder, database) = (Folder::new().with("d.facts", ALL), Database::new());
    folder.run(&format!("ingest --db {} d.facts", database.url)).succeeded();
    for source in ["--data d.facts".into(), format!("--db {}", database.url)] {
        let written = folder.run(&format!("export {source}")).succeeded().stdout;
        let [mut written, mut given] = [&written, ALL].map(|text| text.lines().collect::<Vec<_>>());
        written.sort_unstable();
        given.sort_unstable();
        assert_eq!(written, given);
    }
}

#[test]
fn a_selection_is_by_vocabulary_time_or_query() {
    let folder = Folder::new().with("d.facts", ALL).with("q.cq", "q(x) : Closed(x)[all]");
    assert_eq!(facts(&folder, "--data d.facts --only Vehicle"), ["Bus(b) @ since 2", "Car(\"=1+1\")"]);
    assert_eq!(facts(&folder, "--data d.facts --only pos,note --from 5 --to 6"), ["note(b, true) @ 5"]);
    assert_eq!(
        facts(&folder, "--data d.facts --only Closed,Vehicle -e q(x):Closed(x)[all]"),
        ["Closed(l) @ [5, 9]"]
    );
    folder.run("export --data d.facts --only Vehicel").fails_with(&["Vehicle"]);
}

#[test]
fn the_other_formats_can_be_read_again() {
    let folder = Folder::new().with("d.facts", ALL);
    for format in ["csv", "geojson", "turtle"] {
        folder.write(
            "out",
            folder
                .run(&format!("export --data d.facts --only Bus,hasGeo --format {format}"))
                .succeeded()
                .stdout,
        );
        let rows = folder.query("q(b, l, g) : Bus(b), hasGeo(l, g)", "--data out --crs local").rows();
        assert_eq!(rows, json!([["b", "l", "POLYGON((0 0,1 0,1 0.30000000000000004,0 0))"]]), "{format}");
    }
}

#[test]
fn intervals_and_forecasts_stay_so_in_csv() {
    let (folder, only) = (Folder::new().with("d.facts", ALL), "--only Closed,hasState");
    folder.write("out", folder.run(&format!("export --data d.facts {only} --format csv")).succeeded().stdout);
    assert_eq!(facts(&folder, "--data out"), ["Closed(l) @ [5, 9]", "hasState(s, Go) @ 12 issued 8"]);
}

#[test]
fn a_name_is_no_formula_in_csv() {
    let written = Folder::new()
        .with("d.facts", ALL)
        .run("export --data d.facts --only Car --format csv")
        .succeeded()
        .stdout;
    assert_eq!(written, "time,subject,property,value,end,issued\n,'=1+1,type,Car,,\n");
}
