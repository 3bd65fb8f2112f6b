//! Turns, changes of lane and speed, and driving against the rules.

use super::{finds, lists};
use crate::scene::Scene;

#[test]
fn a_car_that_halts_while_it_is_passed_is_still_overtaken() {
    let slow = [(0.0, -142.0, -6.0), (5.0, -122.0, -6.0), (10.0, -122.0, -6.0), (20.0, -82.0, -6.0)];
    let fast = [
        (0.0, -160.0, -6.0),
        (4.0, -140.0, -6.0),
        (6.0, -130.0, -2.0),
        (8.0, -120.0, -2.0),
        (9.6, -112.0, -6.0),
        (20.0, -60.0, -6.0),
    ];
    finds(&Scene::crossroads().car("slow", &slow).car("fast", &fast).folder(), "overtake", 2, &["fast slow"]);
}

#[test]
fn overtaking_is_two_lane_changes_and_driving_past_is_none() {
    let overtaking = [
        (0.0, -190.0, -6.0),
        (3.0, -154.0, -6.0),
        (5.0, -130.0, -2.0),
        (9.0, -82.0, -2.0),
        (11.0, -58.0, -6.0),
        (14.0, -22.0, -6.0),
    ];
    let scene =
        Scene::crossroads().car("slow", &[(0.0, -142.0, -6.0), (20.0, -62.0, -6.0)]).car("fast", &overtaking);
    let folder = scene.car("beside", &[(6.0, -190.0, -2.0), (20.0, -22.0, -2.0)]).folder();
    finds(&folder, "overtake", 2, &["fast slow"]);
    lists(&folder, "overtake", &["7 7 fast slow 43.2 14.4 4"]);
    finds(&folder, "lane-change", 4, &["fast Left west1 west2", "fast Right west2 west1"]);
    lists(&folder, "lane-change", &["4 4 fast Left west1 west2", "10 10 fast Right west2 west1"]);
}

#[test]
fn speed_and_direction_are_held_against_the_lane() {
    let scene = Scene::crossroads()
        .with("speedLimit(east, 30)")
        .car("ghost", &[(0.0, -20.0, -6.0), (10.0, -120.0, -6.0)]);
    let folder =
        scene.car("backing", &[(0.0, -150.0, -2.0), (8.0, -158.0, -2.0)]).straight("steady", 0.0).folder();
    finds(&folder, "wrong-way", 2, &["ghost west1"]);
    finds(&folder, "speeding", 2, &["steady 30"]);
    lists(&folder, "wrong-way", &["3 9 ghost west1 36"]);
    lists(&folder, "speeding", &["8 19.8 steady ahead 30 36"]);
}

#[test]
fn a_junction_without_lanes_still_shows_turns() {
    let outline =
        Scene::without_map().with("Intersection(x)\nhasGeo(x, POLYGON((-9 -9, 9 -9, 9 9, -9 9, -9 -9)))");
    finds(
        &outline.straight("a", 0.0).turning_left("b", 3.0).folder(),
        "turn",
        3,
        &["a Straight x", "b Left x"],
    );
}

#[test]
fn manoeuvres_that_need_no_map() {
    let round = [(0.0, 0.0, 0.0), (6.0, 36.0, 0.0), (7.0, 41.0, 3.0), (8.0, 36.0, 6.0), (18.0, -24.0, 6.0)];
    let block = [(0.0, 0.0, 500.0), (5.0, 50.0, 500.0), (9.0, 50.0, 540.0), (18.0, 41.0, 540.0)];
    let folder = Scene::without_map().car("round", &round).car("block", &block).folder();
    finds(&folder, "u-turn", 1, &["round"]);
    finds(&folder, "speed-change", 2, &["block SlowDown"]);
    lists(&folder, "u-turn", &["9 9 round POINT(30 6)"]);
    lists(&folder, "speed-change", &["6 11.8 block SlowDown 36 3.6"]);
    finds(&Scene::without_map().car("block", &block[..3]).folder(), "turn", 2, &["block Left"]);
}

#[test]
fn a_heading_that_flips_at_the_end_of_a_straight_track_is_no_u_turn() {
    let scene = Scene::without_map().car("c", &[(0.0, 0.0, 0.0), (10.0, 50.0, 0.0)]);
    let scene = (0..50).fold(scene, |scene, step| {
        scene.with(&format!("heading(c, {}) @ {}", if step < 45 { 90 } else { 270 }, f64::from(step) / 5.0))
    });
    finds(&scene.folder(), "u-turn", 1, &[]);
}

#[test]
fn a_turn_that_the_map_does_not_draw_is_counted_from_the_lane_that_it_came_by() {
    let scene = Scene::crossroads().with(
        "LaneIn(south)\nhasGeo(south, POLYGON((4 -200, 8 -200, 8 -10, 4 -10, 4 -200)))
        Connector(up)\nhasGeo(up, POLYGON((4 -10, 8 -10, 8 10, 4 10, 4 -10)))
        LaneOut(outer)\nhasGeo(outer, POLYGON((4 10, 8 10, 8 200, 4 200, 4 10)))
        connect(south, up)\nconnect(up, outer)",
    );
    let folder = scene.car("wide", &[(0.0, -60.0, -2.0), (11.0, 6.0, -2.0), (21.0, 6.0, 58.0)]).folder();
    finds(&folder, "turn", 3, &["wide Left west2"]);
}

#[test]
fn passing_may_take_long_and_a_cyclist_needs_no_change_of_lane() {
    let slow = [(0.0, -180.0, -6.0), (40.0, -60.0, -6.0)];
    let creeping = [(0.0, -196.0, -6.0), (4.0, -184.0, -6.0), (6.0, -177.0, -2.0), (40.0, -52.0, -2.0)];
    let folder = Scene::crossroads().car("slow", &slow).car("creeper", &creeping).folder();
    finds(&folder, "overtake", 2, &["creeper slow"]);
    finds(&folder, "overtake --set longest=21s", 2, &[]);

    let passing = |class: &str| {
        let scene = Scene::crossroads().user(class, "rider", &[(0.0, 60.0, -3.0), (14.0, 116.0, -3.0)]);
        scene.car("c", &[(0.0, 15.0, -2.0), (14.0, 155.0, -2.0)]).folder()
    };
    finds(&passing("Bicycle"), "overtake", 2, &["c rider"]);
    finds(&passing("Car"), "overtake", 2, &[]);
}

#[test]
fn a_crawl_against_the_lane_is_the_wrong_way_once_it_goes_on() {
    let folder = Scene::crossroads().car("slow", &[(0.0, 150.0, -2.0), (20.0, 120.0, -2.0)]).folder();
    finds(&folder, "wrong-way", 2, &["slow east"]);
}

#[test]
fn on_a_motorway_an_overtaker_pulls_out_far_behind() {
    let fast = [(0.0, -170.0, 0.0), (4.0, -38.0, 0.0), (6.0, 28.0, 3.5), (20.0, 490.0, 3.5)];
    let scene = Scene::without_map().car("lorry", &[(0.0, 0.0, 0.0), (20.0, 440.0, 0.0)]);
    finds(&scene.car("fast", &fast).folder(), "overtake", 2, &["fast lorry"]);
}

#[test]
fn an_id_that_starts_again_elsewhere_makes_no_manoeuvre() {
    let scene = Scene::crossroads().car("id", &[(0.0, -80.0, -6.0), (6.0, -20.0, -6.0)]);
    let folder = scene.car("id", &[(6.0, -190.0, -2.0), (16.0, -90.0, -2.0)]).folder();
    for pattern in ["wrong-way", "lane-change", "u-turn"] {
        finds(&folder, pattern, 1, &[]);
    }
}

#[test]
fn a_change_of_speed_is_found_between_samples_that_miss_the_ticks() {
    let samples = [(0.0, 0.0, 20), (6.0, 0.0, 26), (14.0, 0.0, 32), (24.0, 0.0, 38), (34.0, 0.0, 38)];
    finds(&Scene::without_map().sparse(0.4, "c", 90, samples).folder(), "speed-change", 2, &["c SpeedUp"]);
}
