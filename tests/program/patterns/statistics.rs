//! Counts, queues and delays.

use serde_json::{Value, json};

use super::{finds, lists, standing};
use crate::scene::{SCENE, Scene};

#[test]
fn a_queue_spills_back_across_an_empty_junction_only_from_a_full_lane() {
    let queues = |tail: i32| {
        let fronts = (tail..200).rev().step_by(15).chain([-11, -18]);
        fronts
            .fold(Scene::crossroads(), |scene, x| scene.car(&format!("c{x}"), &standing(x.into(), -2.0, 6.0)))
            .folder()
    };
    finds(&queues(15), "congestion", 2, &["east east", "west2 east"]);
    finds(&queues(60), "congestion", 2, &[]);
    lists(&queues(15), "congestion", &["2 5 east east", "2 5 west2 east"]);
    lists(&queues(60), "congestion", &[]);
    lists(&queues(60), "queue-length", &["0 300 east 136 10", "0 300 west2 8 2"]);
    assert_eq!(
        queues(60).run(&format!("query queue-length {SCENE} --format json")).rows(),
        json!([["east", 136, 10], ["west2", 8, 2]])
    );
}

#[test]
fn statistics_of_three_cars() {
    let folder = Scene::crossroads().straight("a", 0.0).straight("b", 4.0).turning_left("c", 10.0).folder();
    let rows = |pattern: &str, at: i32| {
        folder.run(&format!("query {pattern} {SCENE} --at {at} --format json")).rows()
    };
    assert_eq!(rows("object-stats", 2), json!([["a", 36, 36, 0, 20]]));
    let near = |value: &Value, expected: f64| (value.as_f64().unwrap() - expected).abs() < 0.3;
    assert!(near(&rows("lane-density", 5)[0][2], 2.0 / 0.19));
    assert_eq!(rows("lane-speed", 10), json!([["west2", 36, 36]]));
    assert_eq!(rows("lane-flow", 50), json!([["ahead", 2, 24], ["left", 1, 12], ["west2", 3, 36]]));
    assert_eq!(rows("turn-counts", 50), json!([["x", "west2", "Left", 1], ["x", "west2", "Straight", 2]]));
    lists(&folder, "turn-counts", &["0 900 x west2 Left 1", "0 900 x west2 Straight 2"]);
    assert_eq!(rows("arrivals-on-green", 50), json!([["x", "west2", 1, 3]]));
    assert_eq!(rows("origin-destination", 50), json!([["west2", "east", 2], ["west2", "north", 1]]));
    assert_eq!(rows("travel-times", 50)[1], json!(["west2", "north", 19.8, 19.8, 19.8, 1]));
    assert!(near(&rows("lane-headway", 50)[1][2], 4.9), "{}", rows("lane-headway", 50));
    // 100 m at 36 km/h instead of 50.
    assert!(near(&rows("junction-delay", 50)[0][1], 2.8), "{}", rows("junction-delay", 50));
}

#[test]
fn each_period_has_a_row_and_the_last_is_for_the_time_recorded() {
    let folder = Scene::crossroads().straight("a", 0.5).straight("b", 4.5).turning_left("c", 10.5).folder();
    let periods = |pattern: &str, rows: &[&str]| lists(&folder, &format!("{pattern} --set period=20s"), rows);
    // The recording stops 10.4 s into the second period.
    periods(
        "lane-flow",
        &["0 20 ahead 2 360", "0 20 west2 2 360", "20 40 left 1 346.2", "20 40 west2 1 346.2"],
    );
    periods("lane-headway", &["0 20 ahead 4 4 4 1", "0 20 west2 4 4 4 1", "20 40 west2 5.8 5.8 5.8 1"]);
    periods(
        "lane-speed",
        &["0 20 west2 36 36 2", "20 40 east 36 36 2", "20 40 north 36 36 1", "20 40 west2 36 36 1"],
    );
    lists(
        &folder,
        "lane-density --set summary_period=20s",
        &[
            "0 20 east 0.4 2.1",
            "0 20 west2 1.4 7.4",
            "20 40 east 0.7 3.5",
            "20 40 north 0.7 3.5",
            "20 40 west2 0.2 0.9",
        ],
    );
    periods("arrivals-on-green", &["0 20 x west2 1 2", "20 40 x west2 1 1"]);
    periods("junction-delay", &["0 20 x 3.9 2", "20 40 x 0.6 1"]);
    periods(
        "object-stats",
        &[
            "0 20 a 36 36 0 194",
            "0 20 b 36 36 0 154",
            "0 20 c 36 36 0 94",
            "20 40 a 36 36 0 4",
            "20 40 b 36 36 0 44",
            "20 40 c 36 36 0 103.4",
        ],
    );
}

#[test]
fn a_vehicle_that_is_under_way_when_the_recording_stops_has_made_no_trip() {
    let folder = Scene::crossroads().straight("a", 0.0).straight("b", 4.0).turning_left("c", 10.0).folder();
    lists(&folder, "origin-destination", &["0 900 west2 east 2"]);
    lists(&folder, "travel-times", &["0 900 west2 east 19.8 19.8 19.8 2"]);
    let journeys = "use \"lib/journeys.cq\"\nq(v, from, to) @ i : journey(v, from, to, _) @ i";
    assert_eq!(
        folder.query(journeys, SCENE).rows(),
        json!([[0, 19.8, "a", "west2", "east"], [4, 23.8, "b", "west2", "east"]])
    );
}

#[test]
fn a_place_is_busy_for_as_long_as_it_has_too_many_that_are_not_parked() {
    let parked = Scene::without_map().car("parked", &[(0.0, 0.0, 9.0), (40.0, 0.0, 9.0)]);
    let folder = parked.straight("a", 0.0).straight("b", 4.0).folder();
    lists(&folder, "high-volume --set threshold=1.5", &["9 24 Everywhere 2"]);
    lists(&folder, "high-volume --set threshold=2", &[]);
}

#[test]
fn a_queue_goes_on_behind_a_long_vehicle() {
    let length = |metres: i32| {
        let scene = Scene::crossroads().with(&format!("vehicleLength(first, {metres})"));
        let scene = scene.car("first", &standing(-11.0, -2.0, 6.0)).car("next", &standing(-33.0, -2.0, 6.0));
        scene.folder().run(&format!("query queue-length {SCENE} --format json")).rows()
    };
    assert_eq!(length(19), json!([["west2", 23, 2]]));
    assert_eq!(length(5), json!([["west2", 1, 1]]));
}

#[test]
fn a_connector_of_no_length_joins_its_lanes() {
    let joined = || {
        Scene::without_map().with(
            "LaneIn(a)\ncentreLine(a, LINESTRING(-100 0, 0 0))\nLaneOut(b)\ncentreLine(b, LINESTRING(0 0, 30 0))
            Connector(joint)\ncentreLine(joint, POINT(0 0))\nconnect(a, joint)\nconnect(joint, b)",
        )
    };
    let queue = [29, 22, 15, 8, -1, -8].into_iter();
    let queued = queue.fold(joined(), |scene, x| scene.car(&format!("c{x}"), &standing(x.into(), 0.0, 6.0)));
    finds(&queued.folder(), "congestion", 2, &["a b", "b b"]);

    let folder = joined().car("c", &[(0.0, -50.0, 0.0), (7.0, 20.0, 0.0)]).folder();
    assert_eq!(
        folder.run(&format!("query lane-flow {SCENE} --at 10 --format json")).rows(),
        json!([["a", 1, 12]])
    );
    let route = "q(metres) : pos(_, path)[route, -9s], metres = length(path)";
    assert_eq!(folder.query(route, &format!("{SCENE} --at 3")).rows(), json!([[50]]));
}

#[test]
fn a_rate_is_for_the_time_that_was_counted() {
    let scene =
        (0..10).fold(Scene::crossroads(), |scene, n| scene.straight(&format!("c{n}"), f64::from(n) * 5.0));
    let rows =
        scene.folder().run(&format!("query lane-flow {SCENE} --set period=15s --at 40 --format json")).rows();
    assert_eq!(rows[1], json!(["west2", 3, 720]));
}

#[test]
fn a_vehicle_that_comes_round_again_is_counted_again() {
    let folder = Scene::crossroads().straight("bus", 0.0).straight("bus", 80.0).folder();
    let rows = |pattern: &str| folder.run(&format!("query {pattern} {SCENE} --at 130 --format json")).rows();
    assert_eq!(rows("lane-flow")[1], json!(["west2", 2, 24]));
    assert_eq!(rows("turn-counts"), json!([["x", "west2", "Straight", 2]]));
    assert_eq!(rows("arrivals-on-green"), json!([["x", "west2", 1, 2]]));
    assert_eq!(rows("origin-destination"), json!([["west2", "east", 2]]));
    assert_eq!(rows("travel-times")[0][5], 2);
}
