//! GeoJSON, OpenStreetMap, Lanelet2 and induction loops.

use serde_json::json;

use crate::common::Folder;
use crate::facts;
use crate::samples::{GEOJSON, LANELETS, LOOPS, STREETS};

#[test]
fn features_are_individuals_however_the_file_is_saved() {
    let one_a_line = GEOJSON.split_once('\n').unwrap().1.trim_end_matches("]}").replace("}},\n  {", "}}\n{");
    for text in [GEOJSON.into(), format!("\u{feff}{}", GEOJSON.replace('\n', "\r\n")), one_a_line] {
        assert_eq!(
            facts(&Folder::new().with("map.json", text), "--data map.json"),
            [
                "Lane(l1)",
                "class(l1, Lane)",
                "connect(l1, l2)",
                "connect(l1, l3)",
                "hasGeo(l1, POLYGON((10 52,10.5 52,10.5 52.5,10 52)))",
                "hasGeo(map_2, POINT(10 52))",
                "owner_name(map_2, City)",
                "speedLimit(l1, 50)",
            ]
        );
    }
}

#[test]
fn a_broken_feature_is_named() {
    let folder =
        Folder::new().with("open", GEOJSON.replace(", [10, 52]]]", "]]")).with("cut", &GEOJSON[..200]);
    folder.run("export --data open").fails_with(&["open: feature 1", "ring"]);
    folder.run("export --data cut").fails_with(&["cut:3", "invalid JSON"]);
}

#[test]
fn streets_get_lanes_that_meet_at_junctions() {
    let folder = Folder::new().with("m", STREETS);
    let ask = |query: &str| folder.query(query, "--data m").rows();
    assert_eq!(ask("q(r, n) : Road(r), name(r, n)"), json!([["road_9", "Ash & Elm"]]));
    assert_eq!(
        ask("q(count(l), v) : Lane(l), isPartOf(l, \"road_8\"), speedLimit(l, s), v = round(s)"),
        json!([[2, 48]])
    );
    assert_eq!(
        ask("q(count(l), j) : LaneIn(l), isPartOf(l, j), Intersection(j)"),
        json!([[4, "junction_1"]])
    );
    // Traffic keeps to the right, so it is the eastbound lane that lies south of the middle.
    let eastbound = "q(r) : hasGeo(a, g), Lane(a), contains(g, POINT(9.9995 51.99999)), connect(a, b), isPartOf(b, r), Road(r),
                     hasGeo(b, h), contains(h, POINT(10.0005 51.99999))";
    assert_eq!(ask(eastbound), json!([["road_9"]]));
    assert_eq!(ask("q(a) : connect(a, b), isPartOf(b, \"road_8\")"), json!([]));
}

#[test]
fn lanelets_follow_each_other_and_have_their_lights() {
    let query = "q(a, b, g, stop) : connect(a, b), isManaged(a, g), SignalGroup(g), stopLine(a, stop), hasGeo(a, shape), contains(shape, POINT(10.00001 52.0005))";
    assert_eq!(
        Folder::new().with("m", LANELETS).query(query, "--data m").rows(),
        json!([["lanelet_21", "lanelet_22", "signal_23", "LINESTRING(10 52.001,10.00005 52.001)"]])
    );
}

#[test]
fn a_loop_without_vehicles_has_no_speed() {
    assert_eq!(
        facts(&Folder::new().with("l", LOOPS), "--data l --only meanSpeed,vehicleCount"),
        [
            "meanSpeed(loop_d, 36) @ [0, 60]",
            "vehicleCount(loop_d, 2) @ [0, 60]",
            "vehicleCount(loop_d, 0) @ [60, 120]"
        ]
    );
}
