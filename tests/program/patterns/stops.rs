//! Stop, Unload and Park.

use serde_json::json;

use super::{finds, lists, standing};
use crate::scene::{SCENE, Scene};

#[test]
fn a_stop_is_unloading_or_parking_only_where_nothing_holds_it_up() {
    let scene = Scene::crossroads()
        .car("first", &standing(-11.0, -2.0, 130.0))
        .car("second", &standing(-18.0, -2.0, 130.0));
    let folder =
        scene.car("van", &standing(-100.0, -6.0, 40.0)).car("parker", &standing(100.0, -2.0, 130.0)).folder();
    finds(
        &folder,
        "stop",
        2,
        &[
            "first Stop",
            "second Stop",
            "van Stop",
            "van Unload",
            "parker Stop",
            "parker Unload",
            "parker Park",
        ],
    );
    lists(
        &folder,
        "stop",
        &[
            "2 39.8 van Unload 37.8",
            "2 129.8 first Stop 127.8",
            "2 129.8 parker Park 127.8",
            "2 129.8 second Stop 127.8",
        ],
    );
}

#[test]
fn a_van_goes_on_unloading_when_another_car_stops_beside_it() {
    let other = [(16.0, -135.0, -2.0), (20.0, -95.0, -2.0), (40.0, -95.0, -2.0)];
    let folder = Scene::crossroads().car("van", &standing(-100.0, -6.0, 40.0)).car("other", &other).folder();
    assert_eq!(
        folder.run(&format!("query stop {SCENE} --at 28 --format json")).rows(),
        json!([["other", "Stop"], ["van", "Unload"]])
    );
}

#[test]
fn a_row_behind_a_parked_car_is_parked() {
    let scene = Scene::crossroads().car("front", &standing(100.0, -2.0, 130.0));
    let folder = scene.car("back", &standing(94.0, -2.0, 130.0)).folder();
    let at = |time: i32| folder.run(&format!("query stop {SCENE} --at {time} --format json")).rows();
    assert_eq!(at(50), json!([["back", "Stop"], ["front", "Unload"]]));
    assert_eq!(at(128), json!([["back", "Park"], ["front", "Park"]]));
}

#[test]
fn a_pedestrian_in_the_way_holds_a_car_up_and_one_on_the_pavement_does_not() {
    let walker_at = |y: f64| {
        let scene = Scene::crossroads().car("c", &standing(-100.0, -6.0, 30.0));
        scene.user("Pedestrian", "walker", &[(0.0, -97.0, y), (30.0, -97.0, y - 1.0)]).folder()
    };
    finds(&walker_at(-5.5), "stop", 2, &["c Stop"]);
    finds(&walker_at(-9.0), "stop", 2, &["c Stop", "c Unload"]);
}
