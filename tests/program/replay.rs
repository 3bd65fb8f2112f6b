//! Long recordings, which threads go through in stretches.

use serde_json::json;

use crate::common::{Folder, Outcome};
use crate::scene::{SCENE, Scene};

/// 2,400 ticks, so that two threads start stretches at every 300 s and three at every 400 s.
const TICKS: &str = "--every 1s --from 0 --to 2399 --format json";

fn on_threads(folder: &Folder, threads: &str, flags: &str) -> Outcome {
    let line = format!("query q.cq {SCENE} {flags}");
    Outcome::of(folder.command(&Vec::from_iter(line.split_whitespace())).env("RAYON_NUM_THREADS", threads))
}

#[test]
fn runs_that_meet_a_seam_are_neither_cut_nor_joined() {
    let spans = [("across", 250, 1250), ("ends", 10, 299), ("starts", 300, 310), ("pauses", 590, 599)];
    let spans = spans.into_iter().chain([("pauses", 601, 610), ("lasts", 1199, 2399)]);
    let facts = spans.flat_map(|(name, from, to)| {
        (from..=to).map(move |time| format!("level({name}, {time}) @ {time}\n"))
    });
    let folder =
        Folder::new().with("d.facts", String::from_iter(facts)).with("q.cq", "q(v, n) : level(v, n)[0s]");
    let expected = json!([
        [10, 300, "ends", 10],
        [250, 1251, "across", 250],
        [300, 311, "starts", 300],
        [590, 600, "pauses", 590],
        [601, 611, "pauses", 601],
        [1199, 2399, "lasts", 1199]
    ]);
    for threads in ["1", "2", "3"] {
        assert_eq!(on_threads(&folder, threads, &format!("{TICKS} --events --key v")).rows(), expected);
    }
}

#[test]
fn stretches_give_the_rows_of_one_pass() {
    let cars = (0..8).fold(Scene::crossroads(), |scene, index| {
        scene.turning_left(&format!("c{index}"), f64::from(280 * index + 10 * (index % 3)))
    });
    let query = "seen(v, lane) : onLane(v, lane)\nq(v, lane, n) : seen(v, lane)[5s], seen(v, n)[count, 40s]";
    let folder = cars.folder().with("q.cq", query);
    let whole = on_threads(&folder, "1", TICKS).rows();
    assert!(whole.as_array().unwrap().iter().any(|row| row[0] == 300));
    assert_eq!(on_threads(&folder, "2", TICKS).rows(), whole);
}

#[test]
fn the_row_limit_is_for_all_stretches_together() {
    let folder = Folder::new().with("d.facts", "Car(a)").with("q.cq", "q(v) : Car(v)");
    let rows = on_threads(&folder, "2", &format!("{TICKS} --max-rows 2400")).rows();
    assert_eq!(rows.as_array().unwrap().len(), 2400);
    on_threads(&folder, "2", &format!("{TICKS} --max-rows 2399")).fails_with(&["`q`", "over all ticks"]);
}

#[test]
fn the_earliest_error_is_the_one_reported() {
    let burst =
        |class: &'static str, time: i32| (0..9).map(move |index| format!("{class}(v{index}) @ {time}\n"));
    let query = "early(a, b) : A(a)[0s], A(b)[0s]\nlate(a, b) : B(a)[0s], B(b)[0s]\nq() : early(_, _)\nq() : late(_, _)";
    let folder = Folder::new()
        .with("d.facts", String::from_iter(burst("A", 299).chain(burst("B", 300))))
        .with("q.cq", query);
    on_threads(&folder, "2", &format!("{TICKS} --max-rows 50")).fails_with(&["`early`"]);
}
