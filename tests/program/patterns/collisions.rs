//! Accidents, near misses and hidden road users.

use serde_json::json;

use super::{finds, lists, standing};
use crate::scene::{SCENE, Scene};

#[test]
fn braking_only_as_they_meet_is_an_accident_and_braking_before_is_not() {
    let brakes_at = |x: f64| {
        let braking =
            (0..=10).map(|step| f64::from(step) / 5.0).map(|t| (4.0 + t, x + 10.0 * t - 2.5 * t * t, 0.0));
        let track: Vec<_> =
            [(0.0, x - 40.0, 0.0)].into_iter().chain(braking).chain([(16.0, x + 10.0, 0.0)]).collect();
        let scene = Scene::without_map()
            .car("a", &track)
            .car("b", &[(0.0, 0.0, -12.0), (2.0, 0.0, -2.0), (16.0, 0.0, -2.0)]);
        (0..16).fold(scene, |scene, time| scene.with(&format!("heading(b, 0) @ {time}"))).folder()
    };
    finds(&brakes_at(1.0), "accident", 2, &["a b", "b a"]);
    lists(&brakes_at(1.0), "accident", &["3.8 3.8 a b 36 0"]);
    finds(&brakes_at(-12.0), "accident", 2, &[]);
}

#[test]
fn a_sudden_halt_from_a_walking_pace_is_an_accident_only_in_contact() {
    let halts_at = |x: f64| {
        let scene = Scene::crossroads().car("ahead", &standing(100.0, -2.0, 12.0));
        scene.car("creeper", &[(0.0, x - 8.0, -2.0), (5.0, x, -2.0), (12.0, x, -2.0)]).folder()
    };
    finds(&halts_at(95.6), "accident", 2, &["ahead creeper", "creeper ahead"]);
    finds(&halts_at(94.0), "accident", 2, &[]);
}

#[test]
fn braking_between_two_sparse_samples_is_no_accident() {
    let joining = [(-7.0, -17.3, 32), (-2.5, -9.5, 32), (-0.5, -6.0, 16)].into_iter();
    let scene = Scene::without_map().sparse(0.0, "a", 30, joining.chain([(-0.5, -6.0, 0); 6]));
    let scene = scene.sparse(0.0, "b", 0, [(0.0, 0.0, 0); 9]);
    finds(&scene.folder(), "accident", 2, &[]);
}

#[test]
fn hitting_is_an_accident_and_stopping_just_short_a_near_miss() {
    let short = [
        (0.0, -150.0, -6.0),
        (4.0, -110.0, -6.0),
        (4.4, -107.0, -6.0),
        (4.8, -105.0, -6.0),
        (5.2, -104.0, -6.0),
        (12.0, -104.0, -6.0),
    ];
    let scene = Scene::crossroads()
        .car("hit", &standing(100.0, -2.0, 12.0))
        .car("hitter", &[(0.0, 45.6, -2.0), (5.0, 95.6, -2.0), (12.0, 95.6, -2.0)]);
    let scene = scene.car("spared", &standing(-97.5, -6.0, 12.0)).car("braker", &short);
    let folder = scene.car("beside", &[(0.0, -150.0, -2.0), (12.0, -30.0, -2.0)]).folder();
    finds(&folder, "accident", 2, &["hit hitter", "hitter hit"]);
    finds(
        &folder,
        "near-miss",
        3,
        &["braker spared TTC", "spared braker TTC", "hit hitter TTC", "hitter hit TTC"],
    );
    lists(&folder, "accident", &["5 5 hitter hit 36 0"]);
    lists(&folder, "near-miss", &["3.5 4.5 braker spared TTC 0.9", "3.5 4.5 hitter hit TTC 0.5"]);
}

#[test]
fn crossing_paths_can_be_hidden_and_close_in_time() {
    let crossing = |late: f64| {
        let scene = Scene::without_map()
            .with("Building(house)\nhasGeo(house, POLYGON((-8 -8, -40 -8, -40 -40, -8 -40, -8 -8)))");
        scene
            .car("first", &[(0.0, 0.0, -60.0), (12.0, 0.0, 60.0)])
            .car("second", &[(late, -60.0, 0.0), (late + 12.0, 60.0, 0.0)])
            .folder()
    };
    finds(&crossing(1.2), "obstructed-view", 3, &["first second house", "second first house"]);
    finds(&crossing(1.2), "near-miss", 3, &["second first PET"]);
    lists(&crossing(1.2), "near-miss", &["7.1 8 second first PET 0.6"]);
    lists(
        &crossing(1.2),
        "obstructed-view",
        &["4 4 first second house 36 37.7", "4 4 second first house 36 37.7"],
    );
    finds(&crossing(2.2), "near-miss", 3, &[]);
    finds(&crossing(5.0), "obstructed-view", 3, &[]);
}

#[test]
fn a_sparse_track_that_stops_short_of_another_at_an_angle_has_not_hit_it() {
    let ends_at = |x: f64| {
        let approach = [(x - 10.0, -2.0, 18), (x - 5.0, -2.0, 18), (x, -2.0, 18)].into_iter();
        let scene = Scene::without_map().sparse(0.0, "a", 90, approach.chain([(x, -2.0, 0); 9]));
        scene.sparse(0.0, "b", 0, [(0.0, 0.0, 0); 12]).folder()
    };
    finds(&ends_at(-1.0), "accident", 2, &["a b", "b a"]);
    finds(&ends_at(-2.2), "accident", 2, &[]);
}

#[test]
fn sparse_samples_show_an_accident_only_where_no_brakes_could_have_helped() {
    let from = |x: f64| {
        let approach = [(x - 24.0, 0.0, 43), (x - 12.0, 0.0, 43), (x, 0.0, 43), (x + 7.0, 0.0, 7)];
        let scene =
            Scene::without_map().sparse(0.0, "a", 90, approach.into_iter().chain([(x + 8.0, 0.0, 0); 10]));
        let shoved = [(0.0, 0.0, 0); 3].into_iter().chain([(3.0, 0.0, 15)]).chain([(6.0, 0.0, 0); 10]);
        scene.sparse(0.0, "b", 90, shoved).folder()
    };
    finds(&from(-6.0), "accident", 2, &["a b", "b a"]);
    finds(&from(-16.0), "accident", 2, &[]);
}

#[test]
fn an_accident_is_over_once_one_of_them_drives_on() {
    let hitter = [(0.0, 45.6, -2.0), (5.0, 95.6, -2.0), (40.0, 95.6, -2.0)];
    let hit = [
        (0.0, 96.0, -2.0),
        (2.0, 100.0, -2.0),
        (24.0, 100.0, -2.0),
        (30.0, 140.0, -2.0),
        (40.0, 140.0, -2.0),
    ];
    let folder = Scene::crossroads().car("hit", &hit).car("hitter", &hitter).folder();
    let at = |time: i32| folder.run(&format!("query accident {SCENE} --at {time} --format json")).rows();
    assert_eq!(at(23), json!([["hit", "hitter"], ["hitter", "hit"]]));
    assert_eq!(at(38), json!([]));
}

#[test]
fn cutting_in_is_a_near_miss_and_driving_past_is_none() {
    let slow_to = |y: f64| {
        let slow = [(0.0, -150.0, -2.0), (5.0, -110.0, -2.0), (6.6, -97.2, y), (12.0, -54.0, y)];
        let fast = [(0.0, -192.0, -6.0), (5.6, -113.6, -6.0), (12.0, -62.4, -6.0)];
        Scene::crossroads().car("slow", &slow).car("fast", &fast).folder()
    };
    finds(&slow_to(-6.0), "near-miss", 3, &["fast slow TTC", "slow fast TTC"]);
    finds(&slow_to(-2.0), "near-miss", 3, &[]);
}

#[test]
fn a_lorry_hides_oncoming_traffic_from_the_car_that_turns_across_it() {
    let at_ten = |scene: Scene| {
        let waiting = [(0.0, 13.0, 2.0), (2.0, 7.0, 2.0), (20.0, 7.0, 2.0)];
        let scene = scene.user("Truck", "lorry", &waiting).with("vehicleLength(lorry, 12)");
        let folder = scene.car("oncoming", &[(0.0, 170.0, 6.0), (14.0, -26.0, 6.0)]).folder();
        folder.run(&format!("query obstructed-view {SCENE} --at 10 --format json")).rows()
    };
    assert_eq!(
        at_ten(Scene::crossroads().turning_left("c", 0.0)),
        json!([["c", "oncoming", "lorry"], ["oncoming", "c", "lorry"]])
    );
    assert_eq!(at_ten(Scene::crossroads().straight("c", -0.2)), json!([]));
}

#[test]
fn a_crash_is_found_between_samples_that_miss_the_ticks() {
    let approach = [(-34.5, 0.0, 43), (-22.5, 0.0, 43), (-10.5, 0.0, 43)].into_iter();
    let scene = Scene::without_map().sparse(0.4, "a", 90, approach.chain([(-4.5, 0.0, 0); 8]));
    finds(&scene.sparse(0.0, "b", 90, [(0.0, 0.0, 0); 11]).folder(), "accident", 2, &["a b", "b a"]);
}

#[test]
fn nobody_nearly_hits_a_track_that_has_ended() {
    let until = |end: f64| {
        let scene = Scene::without_map().car("ahead", &standing(60.0, 0.0, end));
        scene.car("follower", &[(0.0, 0.0, 0.0), (12.0, 120.0, 0.0)]).folder()
    };
    finds(&until(5.4), "near-miss", 2, &["ahead follower", "follower ahead"]);
    finds(&until(4.0), "near-miss", 2, &[]);
    lists(&until(4.4), "near-miss", &[]);
}

#[test]
fn two_runners_make_no_near_miss() {
    let scene = Scene::without_map().user("Pedestrian", "a", &[(0.0, -20.0, 0.0), (10.0, 20.0, 0.0)]);
    let folder = scene.user("Pedestrian", "b", &[(0.0, 20.0, 0.2), (10.0, -20.0, 0.2)]).folder();
    finds(&folder, "near-miss", 2, &[]);
}

#[test]
fn a_head_on_course_is_one_encounter() {
    let scene = Scene::without_map().car("a", &[(0.0, -30.0, 0.0), (10.0, 20.0, 0.0)]);
    let folder = scene.car("b", &[(0.0, 32.0, 1.4), (10.0, -18.0, 1.4)]).folder();
    lists(&folder, "near-miss", &["5 6 a b TTC 0.2"]);
}

#[test]
fn the_heading_of_a_car_that_never_moved_does_not_put_it_in_the_way() {
    let slowing =
        [(0.0, -2.0, -18.0), (3.0, -2.0, -3.0), (4.0, -2.0, -0.5), (5.0, -2.0, 1.2), (6.0, -2.0, 2.0)];
    let track: Vec<_> = slowing.into_iter().chain([(16.0, -2.0, 2.0)]).collect();
    let scene = Scene::without_map().car("arriving", &track).sparse(0.0, "turned", 90, [(0.0, 0.0, 0); 16]);
    finds(&scene.folder(), "accident", 2, &[]);
}

#[test]
fn cyclists_are_narrow_enough_to_pass_where_cars_would_collide() {
    let meeting = |class: &str| {
        let scene = Scene::without_map().user(class, "a", &[(0.0, -30.0, 0.0), (10.0, 30.0, 0.0)]);
        scene.user(class, "b", &[(0.0, 30.0, 1.4), (10.0, -30.0, 1.4)]).folder()
    };
    finds(&meeting("Bicycle"), "near-miss", 2, &[]);
    finds(&meeting("Car"), "near-miss", 2, &["a b", "b a"]);
}
