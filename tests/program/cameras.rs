//! A camera above a road: calibration, and the patterns that join it with V2X.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::common::Folder;

/// A camera 10 m above the origin that looks north, level, with its horizon in row 100.
fn pixel(x: f64, y: f64, z: f64) -> (f64, f64) {
    (640.0 + 1000.0 * x / y, 100.0 + 1000.0 * (10.0 - z) / y)
}

/// Cars that drive south, each given by its lane's `x`, where its front starts, and its metres a second.
fn filmed(cars: &[(f64, f64, f64)]) -> Folder {
    let row = |(frame, (id, &(x, start, speed))): (i32, (usize, &(f64, f64, f64)))| {
        let front = start - speed * f64::from(frame - 1) / 20.0;
        let corners = [x - 0.9, x + 0.9]
            .into_iter()
            .cartesian_product([front, front + 4.5])
            .cartesian_product([0.0, 1.5]);
        let (columns, rows): (Vec<f64>, Vec<f64>) = corners.map(|((x, y), z)| pixel(x, y, z)).unzip();
        let [(left, right), (top, bottom)] =
            [columns, rows].map(|all| all.into_iter().minmax().into_option().unwrap());
        format!("{frame},{},{left},{top},{},{},1,-1,-1,-1\n", id + 1, right - left, bottom - top)
    };
    let tracks: String = (1..=141).cartesian_product(cars.iter().enumerate()).map(row).collect();
    let points = |place: fn(f64, f64) -> String| {
        let marks = [(-5.0, 25.0), (5.0, 25.0), (5.0, 90.0), (-5.0, 90.0), (0.0, 50.0)].into_iter();
        marks
            .map(|(x, y)| format!("{},{},{}\n", pixel(x, y, 0.0).0, pixel(x, y, 0.0).1, place(x, y)))
            .join("")
    };
    Folder::new()
        .with("cam.txt", tracks)
        .with("metres.csv", format!("u,v,x,y\n{}", points(|x, y| format!("{x},{y}"))))
        .with(
            "degrees.csv",
            format!(
                "u,v,lon,lat\n{}",
                points(|x, y| format!("{},{}", 16.0 + x / 74_625.0, 48.0 + y / 111_190.0))
            ),
        )
}

const CAMERA: &str = "--data cam.txt --fps 20 --calibration metres.csv";

fn found(folder: &Folder, pattern: &str, flags: &str) -> Value {
    folder.run(&format!("query {pattern} {flags} --format json")).rows()
}

#[test]
fn calibration_gives_the_front_bumper_speed_and_heading() {
    let folder = filmed(&[(3.0, 130.0, 15.0), (-6.0, 60.0, 0.0)]);
    let query = |front: &str| {
        format!(
            "q(v, kmh, h) : pos(v, p)[at 4], near(p, POINT({front}), 0.3), speed(v, s)[at 4], heading(v, d)[at 4], kmh = round(s), h = round(d)"
        )
    };
    assert_eq!(folder.query(&query("3 70"), CAMERA).rows(), json!([["cam_1", 54, 180]]));
    let on_the_globe = folder
        .query(&query("16.0000402 48.0006296"), "--data cam.txt --fps 20 --calibration cam=degrees.csv");
    assert_eq!(on_the_globe.rows(), json!([["cam_1", 54, 180]]));
    assert_eq!(found(&folder, "stop", CAMERA), json!([["cam_2", "Stop"]]));
}

#[test]
fn a_track_is_paired_with_its_station_and_its_neighbour_is_unequipped() {
    let folder = filmed(&[(0.0, 130.0, 15.0), (3.2, 130.0, 15.0), (0.0, 110.0, 12.0)]);
    // Once a second, out of step with the frames, and over a metre off.
    let sent = (0..7).map(|second| f64::from(second) + 0.37).flat_map(|t| {
        [("a", 1.1, 131.0, 15.0), ("b", -0.8, 109.0, 12.0)]
            .map(|(id, x, y, speed)| format!("{t},{id},{x},{},{},180", y - speed * t, speed * 3.6))
    });
    folder.write("v2x.csv", format!("time,id,x,y,speed,heading\n{}", sent.format("\n")));
    let both = format!("{CAMERA} --data v2x.csv --at 5");
    assert_eq!(found(&folder, "same-vehicle", &both), json!([["cam_1", "a"], ["cam_3", "b"]]));
    assert_eq!(found(&folder, "unequipped", &both), json!([["cam_2", "cam"]]));
    assert_eq!(found(&folder, "unequipped", CAMERA).as_array().unwrap().len(), 3);
    let events =
        |pattern: &str| folder.run(&format!("events {pattern} {CAMERA} --data v2x.csv --format json")).rows();
    assert_eq!(events("same-vehicle"), json!([[2, 7, "cam_1", "a"], [2, 7, "cam_3", "b"]]));
    assert_eq!(events("unequipped"), json!([[3, 7, "cam_2", "cam"]]));
}

#[test]
fn events_are_the_same_with_and_without_calibration() {
    let folder = filmed(&[
        (0.0, 100.0, 10.0),
        (3.2, 125.0, 15.0),
        (0.0, 120.0, 10.0),
        (-4.0, 60.0, 0.0),
        (6.4, 25.0, -12.0),
    ]);
    for flags in [CAMERA, "--data cam.txt --fps 20"] {
        let pairs = |operator: &str| folder.query(&format!("q(a, b) : {operator}(a, b)[all]"), flags).rows();
        assert_eq!(pairs("passBy"), json!([["cam_2", "cam_1"], ["cam_2", "cam_3"]]), "{flags}");
        assert_eq!(pairs("follows"), json!([["cam_3", "cam_1"]]), "{flags}");
        assert_eq!(pairs("laneChange"), json!([]), "{flags}");
        let busy =
            |threshold: f64| found(&folder, "high-volume", &format!("{flags} --set threshold={threshold}"));
        assert_eq!((busy(3.9), busy(4.0)), (json!([["cam", 4]]), json!([])), "{flags}");
    }
}

#[test]
fn lanes_that_converge_in_pixels_are_parallel_in_rough_metres() {
    let folder = filmed(&[(0.0, 130.0, 15.0), (6.4, 130.0, 15.0)]);
    let apart = |stream: &str, second: u8| {
        let query = format!(
            "q(d) : {stream}(\"cam_1\", a)[at {second}], {stream}(\"cam_2\", b)[at {second}], d = distance(a, b)"
        );
        folder.query(&query, "--data cam.txt --fps 20").rows()[0][0].as_f64().unwrap()
    };
    assert!(apart("pos", 6) > 2.0 * apart("pos", 1));
    let [far, near] = [1, 6].map(|second| apart("roughPos", second));
    assert!((near / far - 1.0).abs() < 0.1 && (4.5..8.5).contains(&near), "{far} {near}");
}

#[test]
fn a_growing_box_has_no_position_once_the_border_holds_it() {
    // The lower edge goes three times as fast as the upper, and reaches the border after frame 29.
    let row = |frame: i32| {
        let (top, bottom) = (100 + 4 * frame, (140 + 12 * frame).min(490));
        format!("{frame},1,300,{top},200,{},1,-1,-1,-1\n", bottom - top)
    };
    let folder = Folder::new().with("cam.txt", (1..=33).map(row).join(""));
    let query = "q(max(n)) : pos(_, _)[all] @ t, frame(_, n)[at t]";
    let last = folder.query(query, "--data cam.txt --fps 20").rows()[0][0].as_u64().unwrap();
    assert!((20..=29).contains(&last), "{last}");
}

#[test]
fn a_bad_calibration_names_its_cause() {
    let with = |points: &str| {
        filmed(&[(0.0, 100.0, 10.0)]).with("metres.csv", points).run(&format!("check {CAMERA}"))
    };
    with("0,0,0,9\n9,0,9,9\n9,9,9,0\n0,9,0,0").fails_with(&["metres.csv", "no header", "u,v,x,y"]);
    with("u,v,x,y\n0,0,0,9\n9,0,9,9\n9,9,9,0").fails_with(&["four point pairs", "has 3"]);
    with("u,v,x,y\n0,0,0,9\n9,0,9,9\n4,0,4,9\n0,9,0,0").fails_with(&["no three lie on one line"]);
    with("u,v,x,y\n0,0,0,9\n9,0,9,9\n9,9,0,0\n0,9,9,0").fails_with(&["swapped"]);
    with("u,v,x,y\n0,0,0,9\n9,0,9,9 m\n9,9,9,0\n0,9,0,0").fails_with(&["metres.csv:3", "`9 m`"]);
    with("u,v,lon,lat\n0,0,0,99\n").fails_with(&["metres.csv:2"]);
    with("u,v,x,y\n0,0,0,0\n9,0,9,0\n9,9,9,9\n0,9,0,9").succeeded().says(&["mirrors"]);
    with("u,v,x,y\n0,0,0,90\n90,0,90,90\n90,90,90,0\n0,90,0,0\n45,45,55,45\n45,0,45,90")
        .succeeded()
        .says(&["metres.csv:6", "m from where"]);
    filmed(&[])
        .with("cam.txt", "1,1,5,5,5,5")
        .run("check --data cam.txt --fps 20 --calibration other=metres.csv")
        .fails_with(&["`other`", "the cameras are cam"]);
}

#[test]
fn the_camera_vocabulary_gives_way_to_a_users_own() {
    let own = format!(
        "{}:colour a owl:ObjectProperty . :paint rdfs:subPropertyOf :colour . :likes rdfs:subPropertyOf :follows . :follows a owl:ObjectProperty .",
        crate::common::PREFIXES
    );
    let folder = Folder::new().with("own.ttl", own).with("d.facts", "paint(a, Teal)\nlikes(a, b)");
    let rows = folder
        .query(
            "q(c, b) : colour(a, c), follows(a, b)",
            "--ontology builtin --ontology own.ttl --data d.facts",
        )
        .rows();
    assert_eq!(rows, json!([["Teal", "b"]]));
}
