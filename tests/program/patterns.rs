//! Each pattern, on a scene with the event and with something that nearly is one.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::common::{Database, Folder};
use crate::scene::{SCENE, Scene};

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

#[test]
fn only_the_car_that_turns_on_the_red_arrow_is_accused() {
    let waits = [(0.0, -60.0, -2.0), (5.0, -11.0, -2.0), (8.0, -9.5, -2.0), (30.0, -9.5, -2.0)];
    let folder = Scene::crossroads()
        .straight("green", 0.0)
        .turning_left("runner", 3.0)
        .car("creeper", &waits)
        .folder();
    finds(&folder, "red-light-violation", 3, &["runner west2 12.8"]);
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
    finds(&folder, "lane-change", 4, &["fast Left west1 west2", "fast Right west2 west1"]);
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
    finds(&Scene::without_map().car("block", &block[..3]).folder(), "turn", 2, &["block Left"]);
}

fn standing(x: f64, y: f64, seconds: f64) -> [(f64, f64, f64); 3] {
    [(0.0, x - 4.0, y), (2.0, x, y), (seconds, x, y)]
}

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
    let samples = joining.chain([(-0.5, -6.0, 0); 6]).enumerate();
    let scene = samples.fold(Scene::without_map().with("Car(a)\nCar(b)"), |scene, (t, (x, y, kmh))| {
        scene
            .with(&format!("pos(a, POINT({x} {y})) @ {t}\nspeed(a, {kmh}) @ {t}\nheading(a, 30) @ {t}"))
            .with(&format!("pos(b, POINT(0 0)) @ {t}\nspeed(b, 0) @ {t}\nheading(b, 0) @ {t}"))
    });
    finds(&scene.folder(), "accident", 2, &[]);
}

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
    finds(&crossing(2.2), "near-miss", 3, &[]);
    finds(&crossing(5.0), "obstructed-view", 3, &[]);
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
fn the_slides_queries_find_what_they_ask_for() {
    let round_a_block = [(0.0, 0.0, 0.0), (17.4, 174.0, 0.0), (22.4, 174.0, 50.0), (31.0, 88.0, 50.0)];
    finds(
        &Scene::without_map().car("c", &round_a_block).straight("s", 0.0).folder(),
        "papers/slides-q4 --from 30 --to 30",
        1,
        &["c"],
    );
    let demo = |name: &str| {
        Folder::new().run(&format!("query papers/{name} --data demo --at 60 --format json")).rows()
    };
    let onward =
        Scene::crossroads().with("Intersection(y)\nhasGeo(y, POLYGON((50 -9, 60 -9, 60 9, 50 9, 50 -9)))");
    let onward = onward.straight("a", 0.0).straight("b", 4.0).turning_left("c", 2.0).folder();
    let counts =
        onward.run(&format!("query papers/slides-q2 {SCENE} --set first=x --set second=y --format json"));
    assert_eq!(counts.rows(), json!([[2, 0]]));
    assert!(demo("slides-q3")[0].as_array().unwrap()[1..].iter().all(|mean| mean.as_f64().unwrap() > 0.0));
    assert_ne!(demo("slides-q1"), json!([]));
}

#[test]
fn every_listed_pattern_answers_alike_from_both_stores() {
    let (folder, database) = (Folder::new(), Database::new());
    folder.run(&format!("ingest --db {} demo", database.url)).succeeded();
    let listing = folder.run("patterns").succeeded().stdout;
    assert!(listing.lines().count() > 30);
    for name in listing.lines().filter_map(|line| line.split(' ').next()) {
        let answer =
            |source: &str| folder.run(&format!("query {name} {source} --at 33 --format json")).succeeded();
        let (stored, read) = (answer(&format!("--db {}", database.url)), answer("--data demo"));
        assert_eq!(stored.stdout, read.stdout, "{name}");
        let is_empty = stored.stdout.contains("\"rows\": []");
        let notes: Vec<bool> = stored.stderr.lines().map(|line| line.starts_with("No rows at 33:")).collect();
        assert_eq!(notes, if is_empty { vec![true] } else { Vec::new() }, "{name}: {}", stored.stderr);
    }
}
