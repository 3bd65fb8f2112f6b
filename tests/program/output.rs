//! Formats, sorting, and answers over many instants.

use serde_json::json;

use crate::common::Folder;

fn run(query: &str, flags: &str) -> crate::common::Outcome {
    let facts = "speed(a, 10) @ 0\nspeed(a, 40.12345) @ 1\nspeed(a, 50) @ 2\nspeed(a, 10) @ 3\nspeed(a, 60) @ 4\n\
                 speed(\"=1+1\", -5) @ 4\npos(a, POINT(16 48)) @ 4";
    let (command, flags) = flags.strip_prefix("watch ").map_or(("query", flags), |rest| ("watch", rest));
    let arguments = [command, "-e", query, "--data", "d.facts"].into_iter().chain(flags.split_whitespace());
    Folder::new().with("d.facts", facts).feed(&arguments.collect::<Vec<_>>(), "")
}

const LAST: &str = "q(v, s) : speed(v, s)[0s]";
const FAST: &str = "fast(v, s) : speed(v, s)[0s], s > 30";

#[test]
fn json_is_one_line_in_the_documented_form() {
    assert_eq!(run(LAST, "--format json --at 1").stdout, "{\"query\": \"q\", \"at\": 1, \"columns\": [\"v\", \"s\"], \"rows\": [[\"a\", 40.12345]]}\n");
}

#[test]
fn csv_keeps_text_from_becoming_a_formula() {
    assert_eq!(run(LAST, "--format csv").stdout, "v,s\n'=1+1,-5\na,60\n");
}

#[test]
fn geojson_takes_the_first_geometry() {
    let feature = &run("q(v, p, t) : pos(v, p)[1s] @ t", "--format geojson").lines()[0]["features"][0];
    assert_eq!(feature["geometry"], json!({"type": "Point", "coordinates": [16.0, 48.0]}));
    assert_eq!(feature["properties"], json!({"v": "a", "t": 4}));
}

#[test]
fn tables_round_numbers_and_show_clock_times_in_the_zone() {
    let table = run("q(s, t, u) : speed(_, s)[0s] @ t, u = t + 1782900000.5", "--at 1 --tz Europe/Rome").says(&["1 row at 1"]).stdout;
    assert!(table.contains("40.123 ┆ 01:00:01 ┆ 2026-07-01 12:00:01.5"), "{table}");
}

#[test]
fn rows_are_sorted_before_they_are_limited() {
    assert_eq!(run(LAST, "--format json --sort -s --limit 1").rows(), json!([["a", 60]]));
    run(LAST, "--sort kmh").fails_with(&["no column `kmh`", "v, s"]);
}

#[test]
fn every_adds_the_time_and_events_give_runs() {
    assert_eq!(run(FAST, "--format json --every 2s --from 1").rows(), json!([[2, "a", 50], [4, "a", 60]]));
    assert_eq!(run(FAST, "--format json --every 1s --events --to 3").rows(), json!([[1, 2, "a", 40.12345], [2, 3, "a", 50]]));
    assert_eq!(run(FAST, "--format json --every 1s --events --key v").rows(), json!([[1, 3, "a", 40.12345], [4, 4, "a", 60]]));
}

#[test]
fn watch_prints_changes_and_knows_only_its_delay_ahead() {
    let soon = "soon(v) : speed(v, s)[-1s], s > 55";
    assert_eq!(run(soon, "watch --every 1s --format csv").stdout, "time,change,v\n4,added,a\n");
    assert_eq!(run(soon, "watch --every 1s --delay 1s").stdout, "00:00:03  + soon(v=a)\n");
    let change = json!({"query": "fast", "at": 2, "columns": ["v", "s"], "added": [["a", 50]], "removed": [["a", 40.12345]]});
    assert_eq!(run(FAST, "watch --every 1s --format json").lines()[1], change);
}
