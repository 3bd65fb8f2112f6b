//! Violations and risks.

use serde_json::json;

use super::{finds, lists};
use crate::scene::{SCENE, Scene};

#[test]
fn only_the_car_that_turns_on_the_red_arrow_is_accused() {
    let waits = [(0.0, -60.0, -2.0), (5.0, -11.0, -2.0), (8.0, -9.5, -2.0), (30.0, -9.5, -2.0)];
    let folder = Scene::crossroads()
        .straight("green", 0.0)
        .turning_left("runner", 3.0)
        .car("creeper", &waits)
        .folder();
    finds(&folder, "red-light-violation", 3, &["runner west2 12.8"]);
    lists(&folder, "red-light-violation", &["12.8 12.8 runner west2 36 12.8"]);
    lists(&folder, "turn", &["12 12 green Straight west2 east 0", "15.2 15.2 runner Left west2 north 90"]);
    finds(&folder, "turn", 2, &["green Straight", "runner Left"]);
    let events =
        folder.run(&format!("query red-light-violation {SCENE} --every 1s --events --format json")).rows();
    assert_eq!(events.as_array().unwrap().len(), 1);
}

#[test]
fn an_announced_red_puts_the_car_at_risk_that_will_not_be_through() {
    let scene = Scene::crossroads().with("hasState(main, Stop) @ 12 issued 1\nhasState(main, Stop) @ 12");
    let folder = scene.straight("through", 0.0).straight("late", 3.0).folder();
    finds(&folder, "red-light-risk --set early=false", 3, &["late west2 Likely"]);
    finds(&folder, "red-light-risk", 3, &["late west2 Likely", "late west2 Possible"]);
    lists(
        &folder,
        "red-light-risk --set early=true",
        &["9 11.8 late west2 Possible 36 40", "12 12.8 late west2 Likely 36 10"],
    );
    assert_eq!(
        folder.run(&format!("query red-light-risk {SCENE} --at 10 --as-known --format json")).rows(),
        json!([["late", "west2", "Possible"]])
    );
}

#[test]
fn a_car_that_waits_over_the_line_may_go_on_only_if_it_came_in_time() {
    let waits = [
        (0.0, -49.0, -2.0),
        (4.0, -11.0, -2.0),
        (5.0, -9.5, -2.0),
        (30.0, -9.5, -2.0),
        (32.0, -3.5, -2.0),
        (36.0, 30.0, -2.0),
    ];
    let red_from = |time: i32| {
        Scene::crossroads().with(&format!("hasState(main, Stop) @ {time}")).car("c", &waits).folder()
    };
    finds(&red_from(1), "red-light-violation", 2, &["c west2"]);
    finds(&red_from(1), "red-light-risk --set early=false", 3, &["c west2 Possible"]);
    finds(&red_from(10), "red-light-violation", 2, &[]);
    finds(&red_from(10), "red-light-risk --set early=false", 3, &[]);
}

#[test]
fn a_car_that_overruns_the_line_on_red_is_accused_only_if_it_goes_on_before_the_green() {
    let goes_on = |time: f64, green: i32| {
        let halts = [(0.0, -49.0, -2.0), (4.0, -11.0, -2.0), (5.0, -8.0, -2.0), (time, -8.0, -2.0)];
        let scene =
            Scene::crossroads().with(&format!("hasState(main, Stop) @ 1\nhasState(main, Go) @ {green}"));
        scene.car("c", &[&halts[..], &[(time + 10.0, 42.0, -2.0)]].concat()).folder()
    };
    finds(&goes_on(8.0, 60), "red-light-violation", 3, &["c west2 8"]);
    finds(&goes_on(50.0, 60), "red-light-violation", 3, &["c west2 50"]);
    lists(&goes_on(50.0, 60), "red-light-violation", &["50 50 c west2 18 49"]);
    finds(&goes_on(50.0, 49), "red-light-violation", 3, &[]);
}

#[test]
fn a_car_that_creeps_over_the_line_and_then_drives_off_is_accused_once() {
    let track = [(0.0, -10.5, -2.0), (5.0, -10.5, -2.0), (7.0, -9.5, -2.0), (17.0, 40.5, -2.0)];
    let folder = Scene::crossroads().with("hasState(main, Stop) @ 1").car("c", &track).folder();
    finds(&folder, "red-light-violation", 3, &["c west2 7"]);
    lists(&folder, "red-light-violation", &["7 7 c west2 18 6"]);
}

#[test]
fn a_car_that_starts_just_before_the_line_is_accused_of_the_crossing_alone() {
    let track = [(0.0, -11.0, -2.0), (5.0, -11.0, -2.0), (25.0, 29.0, -2.0)];
    let folder = Scene::crossroads().with("hasState(main, Stop) @ 1").car("c", &track).folder();
    finds(&folder, "red-light-violation", 3, &["c west2 5.5"]);
}

#[test]
fn a_green_just_after_the_crossing_excuses_unless_the_red_was_heard_in_between() {
    let last_red = |time: f64| {
        let states =
            format!("hasState(main, Stop) @ 1\nhasState(main, Stop) @ {time}\nhasState(main, Go) @ 10.6");
        Scene::crossroads().with(&states).straight("c", 0.0).folder()
    };
    finds(&last_red(9.6), "red-light-violation", 2, &[]);
    finds(&last_red(10.4), "red-light-violation", 2, &["c west2"]);
}

#[test]
fn a_car_that_slows_to_a_crawl_is_at_risk_only_if_it_picks_up_speed_at_the_line() {
    let then = |end: [(f64, f64, f64); 2]| {
        let crawl = [(0.0, -20.0, -2.0), (4.6, -11.4, -2.0)];
        Scene::crossroads().with("hasState(main, Stop) @ 1").car("c", &[&crawl[..], &end].concat()).folder()
    };
    let pattern = "red-light-risk --set early=false";
    finds(&then([(5.0, -10.4, -2.0), (9.0, 1.6, -2.0)]), pattern, 3, &["c west2 Possible"]);
    finds(&then([(5.4, -10.4, -2.0), (9.0, -10.4, -2.0)]), pattern, 3, &[]);
}

#[test]
fn the_first_moment_of_hard_braking_ends_a_warning() {
    let at_five = |braked: f64| {
        let track = [(0.0, -93.0, -2.0), (5.0, -23.0, -2.0), (6.0, -9.0 - braked, -2.0)];
        let folder = Scene::crossroads().with("hasState(main, Stop) @ 1").car("c", &track).folder();
        folder.run(&format!("query red-light-risk {SCENE} --at 5 --as-known --format json")).rows()
    };
    assert_eq!(at_five(0.0), json!([["c", "west2", "Likely"]]));
    assert_eq!(at_five(1.2), json!([]));
}

#[test]
fn a_car_that_runs_the_arrow_is_accused_however_long_it_waits_in_the_junction() {
    let then_to = |x: f64, y: f64| {
        let waits =
            [(0.0, -60.0, -2.0), (5.6, -4.0, -2.0), (30.0, -4.0, -2.0), (31.0, 2.0, -2.0), (40.0, x, y)];
        Scene::crossroads().car("c", &waits).folder()
    };
    finds(&then_to(2.0, 70.0), "red-light-violation", 3, &["c west2 5"]);
    lists(&then_to(2.0, 70.0), "red-light-violation", &["5 5 c west2 36 5"]);
    finds(&then_to(74.0, -2.0), "red-light-violation", 3, &[]);
}

#[test]
fn a_signal_that_has_long_been_silent_accuses_nobody() {
    let left_at = |start: f64| Scene::crossroads().turning_left("c", start).folder();
    let found = |start: f64| {
        let flags = format!("{SCENE} --every 1s --events --from {start} --format json");
        left_at(start).run(&format!("query red-light-violation {flags}")).rows().as_array().unwrap().len()
    };
    assert_eq!((found(500.0), found(700.0)), (1, 0));
}

#[test]
fn riding_sideways_over_a_stop_line_is_no_violation() {
    let across = [(0.0, -10.4, -12.0), (6.0, -9.8, 0.0), (9.0, -9.5, 6.0)];
    let folder = Scene::crossroads().with("hasState(main, Stop) @ 1").user("Bicycle", "c", &across).folder();
    finds(&folder, "red-light-violation", 2, &[]);
}

#[test]
fn a_violation_in_a_gap_of_the_track_is_one_event() {
    let scene = Scene::crossroads().with("hasState(main, Stop) @ 1");
    let scene = scene.car("c", &[(0.0, -99.6, -2.0), (7.6, -23.6, -2.0)]);
    let folder = scene.car("c", &[(10.6, 6.4, -2.0), (20.0, 100.4, -2.0)]).folder();
    let events =
        folder.run(&format!("query red-light-violation {SCENE} --every 1s --events --format json")).rows();
    assert_eq!(events.as_array().unwrap().len(), 1, "{events}");
}

#[test]
fn one_sample_a_second_is_enough_for_a_warning_though_it_misses_the_ticks() {
    let under = |state: &str| {
        let samples = (0..9).map(|second| (f64::from(second) * 12.0 - 100.0, -2.0, 43));
        Scene::crossroads()
            .with(&format!("hasState(main, {state}) @ 1"))
            .sparse(0.4, "c", 90, samples)
            .folder()
    };
    finds(&under("Stop"), "red-light-risk", 2, &["c west2"]);
    finds(&under("Go"), "red-light-risk", 2, &[]);
}
