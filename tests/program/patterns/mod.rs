//! Each pattern, on a scene with the event and with something that nearly is one.

mod collisions;
mod library;
mod manoeuvres;
mod real_faults;
mod red_lights;
mod statistics;
mod stops;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::common::Folder;
use crate::scene::SCENE;

/// The first `columns` of whatever the pattern ever answers, which must be the same live as with hindsight.
#[track_caller]
fn finds(folder: &Folder, pattern: &str, columns: usize, expected: &[&str]) {
    let text = |row: &[Value]| {
        row[..columns].iter().map(|cell| cell.to_string().replace('"', "")).collect::<Vec<_>>().join(" ")
    };
    let rows = |rows: &Value, skipped: usize| {
        rows.as_array()
            .unwrap()
            .iter()
            .map(|row| text(&row.as_array().unwrap()[skipped..]))
            .collect::<Vec<_>>()
    };
    let expected: BTreeSet<String> = expected.iter().map(ToString::to_string).collect();
    let replayed = folder.run(&format!("query {pattern} {SCENE} --every 1s --format json")).rows();
    assert_eq!(BTreeSet::from_iter(rows(&replayed, 1)), expected, "{pattern} with hindsight");
    let watched = folder.run(&format!("watch {pattern} {SCENE} --every 1s --format json")).lines();
    assert_eq!(
        watched.iter().flat_map(|line| rows(&line["added"], 0)).collect::<BTreeSet<_>>(),
        expected,
        "{pattern} under watch"
    );
    folder.agrees_on_clusters(&format!("watch {pattern} {SCENE} --every 1s --format json"), &[2, 4]);
}

/// The rows of `events`, with numbers rounded to one decimal. `watch` on that head must print the same items.
#[track_caller]
fn lists(folder: &Folder, pattern: &str, expected: &[&str]) {
    let cell = |cell: &Value| match cell.as_f64() {
        Some(number) => ((number * 10.0).round() / 10.0 + 0.0).to_string(),
        None => cell.to_string().replace('"', ""),
    };
    let texts = |rows: &Value| -> Vec<String> {
        let row = |row: &Value| row.as_array().unwrap().iter().map(cell).collect::<Vec<_>>().join(" ");
        rows.as_array().unwrap().iter().map(row).collect()
    };
    let listed = folder.run(&format!("events {pattern} {SCENE} --format json")).lines().remove(0);
    assert_eq!(texts(&listed["rows"]), expected, "the events of {pattern}");
    let head = listed["query"].as_str().unwrap();
    let watched =
        folder.run(&format!("watch {pattern} --name {head} {SCENE} --every 1s --format json")).lines();
    let mut added: Vec<String> = watched.iter().flat_map(|line| texts(&line["added"])).collect();
    added.sort_by_key(|row| expected.iter().position(|other| other == row));
    assert_eq!(added, expected, "the events of {pattern} under watch");
}

fn standing(x: f64, y: f64, seconds: f64) -> [(f64, f64, f64); 3] {
    [(0.0, x - 4.0, y), (2.0, x, y), (seconds, x, y)]
}
