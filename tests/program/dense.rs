//! Long tracks at 10 Hz, which take the short cuts that small scenes never reach: sums and boxes by block,
//! paths that are not copied, contacts carried from tick to tick, and tables that are read in chunks.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::city::City;
use crate::common::Folder;

const DATA: &str = "--data . --crs local --format json";

fn city(vehicles: usize, seconds: u32) -> Folder {
    let folder = Folder::new();
    City::new(vehicles, 7).record(seconds, folder.path());
    folder
}

/// The rows of each entry.
fn ask(folder: &Folder, flags: &str, entries: impl Iterator<Item = (f64, String)>) -> Vec<Value> {
    let input = entries.map(|(at, query)| format!(":at {at}\n{query}\n")).join("");
    let command = format!("repl {DATA} {flags}");
    let lines = folder.feed(&command.split_whitespace().collect_vec(), &input).lines();
    lines.into_iter().map(|line| line.get("rows").unwrap_or_else(|| panic!("{line}")).clone()).collect()
}

/// `hold 0s` changes no answer, but makes a window go through its items one by one.
#[test]
fn summaries_give_what_the_items_give() {
    let folder = city(40, 32);
    let numbers = ["count", "min", "max", "sum", "avg", "first", "last"]
        .map(|aggregate| format!("speed(v, a)[{aggregate}, RANGE]"));
    let paths = [
        "pos(v, a)[line, RANGE]",
        "pos(v, a)[angle, RANGE]",
        "pos(v, p)[line, RANGE], a = length(p), match(p, _)",
        "pos(v, p)[line, RANGE], inside(p, g), hasGeo(a, g)",
        "pos(v, p)[line, RANGE], near(p, g, 3m), hasGeo(a, g)",
        "pos(v, p)[line, RANGE], pos(a, r)[line, RANGE], intersects(p, r)",
    ];
    let windows = [
        (30.0, "30s"),
        (21.37, "13.2s"),
        (20.0, "3.2s"),
        (11.61, "1.6s"),
        (9.99, "200ms"),
        (25.05, "17s, 4.9s"),
    ];
    let bodies = numbers.iter().map(String::as_str).chain(paths).cartesian_product(windows).collect_vec();
    let [fast, slow] = ["", ", hold 0s"].map(|option| {
        let entry = |(body, (at, range)): &(&str, (f64, &str))| {
            // Pieces are cut elsewhere in a copy, which may show in the last bit of a length.
            let body = body.replace("a = length(p)", "a = round(length(p) * 1000)");
            (*at, format!("q(v, a) : {}", body.replace("RANGE", &format!("{range}{option}"))))
        };
        ask(&folder, "", bodies.iter().map(entry))
    });
    for ((body, fast), slow) in bodies.iter().zip_eq(&fast).zip_eq(&slow) {
        assert_eq!(fast, slow, "{body:?}");
    }
    assert!(fast.iter().filter(|rows| **rows == json!([])).count() < bodies.len() / 10);
}

#[test]
fn paths_intersect_where_the_full_matrix_says_so() {
    let folder = city(25, 12);
    let other = ["hasGeo(a, g)", "pos(a, g)[line, 6s], a != v"];
    let query =
        |test: &str| other.map(|other| (11.0, format!("q(v, a) : pos(v, p)[line, 9s], {other}, {test}")));
    let fast = ask(&folder, "", query("intersects(p, g)").into_iter());
    assert_eq!(fast, ask(&folder, "", query("relate(p, g, \"T********\")").into_iter()));
    assert!(fast.iter().all(|rows| rows.as_array().unwrap().len() > 3));
}

#[test]
fn ticks_that_carry_contacts_over_answer_as_afresh() {
    let folder = city(50, 24);
    let queries = [
        "q(v, w) : pos(v, p)[line, 6s], pos(w, r)[line, 2.5s], Car(w), intersects(p, r), v != w",
        "q(v, a, b) : pos(v, p)[line, 12s], intersects(p, g), hasGeo(a, g), intersects(p, b), LaneIn(b), a != b",
        "q(v, a) : speed(v, s)[last, 1s], s > 30, pos(v, p)[line, 1s], intersects(g, p), hasGeo(a, g), isManaged(a, z), hasState(z, Stop)[last, 1s]",
        "on(v, a) : pos(v, p)[line, 3s], intersects(p, a), Lane(a) . q(v, a) : on(v, a)[always, 2s]",
    ];
    for (query, tenths) in queries.into_iter().zip([2, 7, 3, 9]) {
        let ticks = (1..240 / tenths).map(|tick| f64::from(tick * tenths) / 10.0).collect_vec();
        let afresh = ask(&folder, "--as-known", ticks.iter().map(|tick| (*tick, query.to_owned())));
        let command = format!("watch {DATA} --every {}ms", tenths * 100);
        let changes = folder.feed(&command.split(' ').chain(["-e", query]).collect_vec(), "").lines();
        assert!(changes.len() > 10, "{query}");
        let rows =
            |rows: &Value| rows.as_array().unwrap().iter().map(Value::to_string).collect::<BTreeSet<_>>();
        let mut running = BTreeSet::new();
        for (tick, expected) in ticks.iter().zip_eq(&afresh) {
            if let Some(change) = changes.iter().find(|change| change["at"].as_f64() == Some(*tick)) {
                running = &(&running - &rows(&change["removed"])) | &rows(&change["added"]);
            }
            assert_eq!(running, rows(expected), "{query} at {tick}");
        }
    }
}

/// Some 5 MB, which is several chunks and more than one part.
fn large_table() -> Vec<String> {
    let (mut city, mut rows) = (City::new(400, 3), Vec::new());
    (0..300).for_each(|_| city.step(|report| rows.push(report.row())));
    rows
}

#[test]
fn a_large_table_reads_alike_in_any_order_and_with_any_quoting() {
    let rows = large_table();
    let query = "q(v, n, s, h, p) : Car(v), pos(v, n)[count, all], speed(v, s)[sum, all], heading(v, h)[sum, all], pos(v, p)[last, all]";
    let answer = |table: String| Folder::new().with("t.csv", table).query(query, "--data t.csv").rows();
    let plain = answer(format!("time,id,type,x,y,speed\n{}", rows.join("\n")));
    assert_eq!((plain.as_array().unwrap().len(), &plain[0][1]), (280, &json!(300)));
    let backwards = rows.iter().rev().map(|row| format!("{row},\"a\r\n\"\"b\"\",\"\r\n"));
    assert_eq!(answer(format!("time,id,type,x,y,speed,note\r\n{}", backwards.collect::<String>())), plain);
}

#[test]
fn an_error_deep_in_a_large_table_names_its_line() {
    let mut rows = large_table();
    for line in [110_000, 118_000] {
        rows[line - 2] = "1,v1,Car,1,one,1".into();
    }
    for ending in ["\n", "\r\n"] {
        let folder =
            Folder::new().with("t.csv", format!("time,id,type,x,y,speed{ending}{}", rows.join(ending)));
        folder.query("q(v) : Car(v)", "--data t.csv").fails_with(&["t.csv:110000", "`one`"]);
    }
}
