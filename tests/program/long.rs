//! Timed rules over recordings that take many slices and batches.

use std::fmt::Write;

use serde_json::json;

use crate::common::{Database, Folder, Outcome};

/// Ten vehicles at 10 Hz. Each is slow for the first `n + 1` seconds of every 100, where `n` is its number.
fn table(seconds: u32, extra_columns: usize) -> String {
    let titles: String = (0..extra_columns).map(|column| format!(",extra{column}")).collect();
    let (mut text, extra) = (format!("id,time,x,y,speed{titles}\n"), ",1".repeat(extra_columns));
    for (step, n) in (0..seconds * 10).flat_map(|step| (0..10).map(move |n| (step, n))) {
        let speed = if step % 1000 < 10 * (n + 1) { 1 } else { 36 };
        writeln!(text, "v{n},{}.{},{step},{n},{speed}{extra}", step / 10, step % 10).unwrap();
    }
    text
}

const SLOW: &str = "slow(v) @ t : speed(v, kmh) @ t, kmh < 2.";

#[test]
fn runs_are_whole_across_slices_and_cut_at_a_windows_ends() {
    let folder = Folder::new().with("tracks.csv", table(1500, 0));
    let ask = |rule: &str, flags: &str| {
        folder.query(&format!("{SLOW} {rule}"), &format!("--data tracks.csv {flags}")).rows()
    };
    let whole = "q(count(*), min(d), max(d)) : slow(\"v9\")[spans, gap 150ms] @ i, d = duration(i)";
    assert_eq!(ask(whole, ""), json!([[15, 9.9, 9.9]]));
    assert_eq!(ask(whole, "--at 1204.55"), json!([[13, 4.5, 9.9]]));
    let late = "q(i) : slow(\"v9\")[spans, 2s, gap 150ms] @ i";
    assert_eq!(ask(late, "--at 1204.55"), json!([[[1202.6, 1204.5]]]));
    let joined = "q(v) @ i : slow(v)[spans, gap 90.15s] @ i, duration(i) > 100";
    assert_eq!(ask(joined, ""), json!([[0, 1409.9, "v9"]]));
}

#[test]
fn a_database_keeps_the_facts_of_a_run_that_outlasts_many_slices() {
    let (folder, database) = (Folder::new().with("tracks.csv", table(900, 0)), Database::new());
    folder.run(&format!("ingest --db {} tracks.csv", database.url)).succeeded();
    let rules = format!(
        "{SLOW} spell(v) @ i : slow(v)[spans, gap 90.15s] @ i.
        q(v, n, p) @ i : spell(v) @ i, duration(i) > 8.95, speed(v, n)[count, in i], t = start(i), pos(v, p)[at t]"
    );
    assert_eq!(
        folder.query(&rules, &format!("--db {}", database.url)).rows(),
        json!([[0, 809.9, "v9", 8100, "POINT(0 9)"]])
    );
}

#[test]
fn a_sliding_extreme_is_that_of_each_samples_own_window() {
    let folder = Folder::new().with("tracks.csv", table(700, 0));
    let count = |window: &str, test: &str| {
        let rule =
            format!("h(v) @ t : speed(v, s) @ t, speed(v, m)[{window}], {test}. q(count(*)) : h(\"v4\") @ t");
        folder.query(&rule, "--data tracks.csv").rows()
    };
    // Six of the seven slow spells have fast samples before them, and all have some after them.
    assert_eq!(count("max, 3s", "m - s > 30"), json!([[6 * 30]]));
    assert_eq!(count("max, -1s", "d = m - s, not d <= 30"), json!([[7 * 10]]));
    assert_eq!(count("min, 2s, 1s", "m < s"), json!([[7 * 20]]));
    assert_eq!(count("min, 1s", "s / (m - 1) >= 0"), json!([[7000 - 7 * 60]]));
}

#[test]
fn a_partial_period_knows_how_much_of_it_was_recorded() {
    let folder = Folder::new().with("tracks.csv", table(250, 0));
    let rules = "n(count(*)) @ period(t, 100s) : speed(\"v0\", _) @ t. q(n, d) @ i : n(n) @ i, d = duration(recorded(i))";
    let periods = json!([[0, 100, 1000, 100], [100, 200, 1000, 100], [200, 300, 500, 49.9]]);
    assert_eq!(folder.query(rules, "--data tracks.csv").rows(), periods);
}

#[test]
fn one_wrong_timestamp_costs_no_time() {
    let facts = "crs local\nspeed(a, 1) @ 0\nspeed(a, 1) @ 1700000000\n";
    let folder = Folder::new().with("a.facts", facts);
    assert_eq!(
        folder.query(&format!("{SLOW} q(count(*)) : slow(v) @ t"), "--data a.facts").rows(),
        json!([[2]])
    );
    let sampled = "seen(v) : speed(v, _)[1s]. q(v) @ t : seen(v)[every 1s] @ t";
    folder.query(sampled, "--data a.facts").fails_with(&["1700000001 pulses", "--from"]);
    assert_eq!(folder.query(sampled, "--data a.facts --from 1600000000 --to 1600000100").rows(), json!([]));
}

#[test]
fn a_long_file_waits_on_disk_and_gives_the_same_events() {
    let folder = Folder::new().with("tracks.csv", table(3600, 12));
    let rules = format!(
        "{SLOW} q(v, x, top) @ i : slow(v)[spans, gap 1s] @ i, extra3(v, x)[0s, hold], speed(v, top)[max, 150s]"
    );
    let command = |verb| folder.command(&[verb, "-e", &rules, "--data", "tracks.csv", "--format", "csv"]);
    let in_memory = Outcome::of(&mut command("query")).succeeded().stdout;
    assert_eq!(in_memory.lines().count(), 1 + 36 * 10);
    assert_eq!(Outcome::of(&mut command("events")).succeeded().stdout, in_memory);
    Outcome::of(command("events").env("TMPDIR", "missing"))
        .fails_with(&["temporary file in missing", "TMPDIR"]);
}

#[test]
fn each_part_of_a_study_finds_the_whole_of_a_long_file_again() {
    let gates = r#"{"type": "Feature", "properties": {"name": "g"}, "geometry": {"type": "LineString", "coordinates": [[100.5, 20], [100.5, -9]]}}"#;
    let folder = Folder::new().with("tracks.csv", table(3600, 12)).with("gates.geojson", gates);
    // With --patterns every column is read, which makes the file long enough.
    let study =
        "report --data tracks.csv --crs local --gates gates.geojson --patterns . --out study --timeout 10min";
    folder.run(study).succeeded();
    let speeds = std::fs::read_to_string(folder.path().join("study/speeds.csv")).unwrap();
    assert_eq!(speeds.lines().skip(1).collect::<Vec<_>>(), ["g,Forward,10,36,36"]);
}
