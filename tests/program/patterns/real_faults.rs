//! What real trackers and real maps get wrong must raise no event.

use serde_json::{Value, json};

use crate::common::Folder;
use crate::scene::{SCENE, Scene};

/// The first column of each event.
fn named(folder: &Folder, arguments: &str) -> Vec<Value> {
    let rows = folder.run(&format!("events {arguments} --format json")).rows();
    rows.as_array().unwrap().iter().map(|row| row[2].clone()).collect()
}

/// Two lanes go on from `a` to `b` at x = 0, where the map shifts them by `jog` metres to the right.
fn node(jog: f64) -> Scene {
    let lane = |index: i32| {
        let (y, z) = (f64::from(3 * index), f64::from(3 * index) - jog);
        format!(
            "LaneIn(a{index})\ncentreLine(a{index}, LINESTRING(-200 {y}, -2 {y}))\nisPartOf(a{index}, n)\nisPartOf(a{index}, a)
             Connector(c{index})\ncentreLine(c{index}, LINESTRING(-2 {y}, 2 {z}))\nconnect(a{index}, c{index})\nconnect(c{index}, b{index})
             LaneOut(b{index})\ncentreLine(b{index}, LINESTRING(2 {z}, 200 {z}))\nisPartOf(b{index}, b)"
        )
    };
    Scene::without_map().with("Intersection(n)\nRoad(a)\nRoad(b)").with(&lane(0)).with(&lane(1))
}

#[test]
fn a_node_without_a_choice_is_no_junction() {
    let folder = node(0.0).car("v", &[(0.0, -100.0, 0.0), (20.0, 100.0, 0.0)]).folder();
    assert!(named(&folder, &format!("turn {SCENE}")).is_empty());
    assert_eq!(named(&folder, &format!("lane-flow {SCENE}")), ["a0", "c0"]);
}

#[test]
fn lanes_that_jog_are_no_lane_change() {
    let steers = [(30.0, 10.0, 0.0), (35.0, 60.0, 0.0), (38.0, 90.0, -3.0), (45.0, 160.0, -3.0)];
    let folder =
        node(3.0).car("straight", &[(0.0, -100.0, 0.0), (20.0, 100.0, 0.0)]).car("steers", &steers).folder();
    assert_eq!(named(&folder, &format!("lane-change {SCENE}")), ["steers"]);
}

#[test]
fn a_cyclist_who_leaves_by_no_lane_still_turns() {
    let ride = [(0.0, -40.0, 8.0), (6.0, -8.0, 8.0), (12.0, -8.0, 40.0)];
    let folder = Scene::crossroads().user("Bicycle", "b", &ride).folder();
    let rows = folder.run(&format!("events turn {SCENE} --format json")).rows();
    assert_eq!(rows[0].as_array().unwrap()[2..5], [json!("b"), json!("Left"), json!("x")]);
}

#[test]
fn two_tracks_of_one_lorry_are_no_near_miss() {
    let pair = |lead: f64| {
        let front = [(0.0, lead, 0.0), (10.0, lead + 100.0, 0.0)];
        let rear = [(0.0, 0.0, 0.0), (3.0, 34.0, 0.0), (10.0, 104.0, 0.0)];
        named(
            &Scene::without_map().car("front", &front).car("rear", &rear).folder(),
            &format!("near-miss {SCENE}"),
        )
    };
    assert!(pair(7.0).is_empty());
    assert_eq!(pair(8.8), ["rear"]);
}

#[test]
fn a_filter_that_starts_at_rest_is_no_speed_change() {
    let track = |id: &str, kmh: fn(f64) -> f64| {
        (0..50)
            .map(|step| f64::from(step) / 10.0)
            .map(|t| format!("speed({id}, {}) @ {t}\n", kmh(t)))
            .collect::<String>()
    };
    let facts = track("filter", |t| 1.0 + 44.0 * (1.0 - (-t).exp())) + &track("driver", |t| 1.0 + 7.0 * t);
    assert_eq!(named(&Folder::new().with("d.facts", facts), &format!("speed-change {SCENE}")), ["driver"]);
}

#[test]
fn a_slanting_lane_change_in_a_queue_is_no_accident() {
    let waits = [(0.0, -60.0, 0.0), (12.0, 0.0, 0.0), (45.0, 0.0, 0.0)];
    let pulls_out =
        [(3.0, -66.0, 0.0), (15.0, -6.0, 0.0), (20.0, -6.0, 0.0), (24.0, -1.5, 2.4), (45.0, -1.5, 2.4)];
    // Each leg starts and ends at rest.
    let rows = |id: &str, legs: &[(f64, f64, f64)]| -> String {
        let leg = |leg: &[(f64, f64, f64)]| {
            let [(start, x0, y0), (end, x1, y1)] = [leg[0], leg[1]];
            let row = move |t: f64| {
                let part = (1.0 - (std::f64::consts::PI * (t - start) / (end - start)).cos()) / 2.0;
                format!("{t},{id},car,{},{}\n", x0 + (x1 - x0) * part, y0 + (y1 - y0) * part)
            };
            (start as i32 * 10..end as i32 * 10)
                .map(move |step| row(f64::from(step) / 10.0))
                .collect::<String>()
        };
        legs.windows(2).map(leg).collect()
    };
    let folder = Folder::new()
        .with("t.csv", format!("time,id,type,x,y\n{}{}", rows("a", &waits), rows("b", &pulls_out)));
    let overlap = folder.query("q() : ttc(\"a\", \"b\") = 0", "--data t.csv --at 23").rows();
    assert_eq!((overlap, named(&folder, "accident --data t.csv")), (json!([[]]), Vec::new()));
}

#[test]
fn events_leave_out_early_warnings_unless_asked() {
    let stops = [(0.0, -110.0, -2.0), (7.0, -26.0, -2.0), (9.0, -14.0, -2.0), (20.0, -14.0, -2.0)];
    let folder = Scene::crossroads().with("hasState(main, Stop) @ 1").car("v", &stops).folder();
    assert!(named(&folder, &format!("red-light-risk {SCENE}")).is_empty());
    assert_eq!(named(&folder, &format!("red-light-risk {SCENE} --set early=true")), ["v"]);
}
