//! Counts, queues and delays.

use serde_json::{Value, json};

use super::{finds, standing};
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
    assert_eq!(rows("arrivals-on-green", 50), json!([["x", "west2", 1, 3]]));
    assert_eq!(rows("origin-destination", 50), json!([["west2", "east", 2], ["west2", "north", 1]]));
    assert_eq!(rows("travel-times", 50)[1], json!(["west2", "north", 19.8, 19.8, 19.8, 1]));
    assert!(near(&rows("lane-headway", 50)[1][2], 4.9), "{}", rows("lane-headway", 50));
    // 100 m at 36 km/h instead of 50.
    assert!(near(&rows("junction-delay", 50)[0][1], 2.8), "{}", rows("junction-delay", 50));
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
    assert_eq!(rows[1], json!(["west2", 4, 720]));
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
