//! Map matching, routes, directions and the functions that go with them.

use serde_json::json;

use crate::scene::{SCENE, Scene};

const VISITS: &str = "q(t, lane) : onLane(\"c\", lane)[spans, all, hold] @ i, t = round(start(i))";

#[test]
fn a_track_is_matched_to_the_connector_that_it_really_took() {
    let folder = Scene::crossroads().turning_left("c", 0.0).folder();
    assert_eq!(folder.query(VISITS, SCENE).rows(), json!([[0, "west2"], [10, "left"], [12, "north"]]));
    assert_eq!(
        folder.query("q(lane) : onLane(_, lane)", &format!("{SCENE} --at 10.4")).rows(),
        json!([["left"]])
    );
}

#[test]
fn a_drift_into_the_next_polygon_is_no_change_of_lane() {
    let folder = Scene::crossroads()
        .car("c", &[(0.0, -190.0, -2.0), (8.0, -110.0, -4.3), (16.0, -30.0, -2.0)])
        .folder();
    assert_eq!(
        folder.query("q(l) : pos(_, p)[all], Lane(l), inside(p, l)", SCENE).rows(),
        json!([["west1"], ["west2"]])
    );
    assert_eq!(folder.query(VISITS, SCENE).rows(), json!([[0, "west2"]]));
}

#[test]
fn a_track_that_jitters_by_more_than_half_a_lane_stays_in_its_own() {
    let error = |step: i32, stride: i32| f64::from(step * stride % 11 - 5) / 2.0;
    let track = (0..120).map(|step| {
        (f64::from(step) / 5.0, f64::from(-190 + 2 * step.min(70)) + error(step, 3), error(step, 7) - 2.0)
    });
    let folder = Scene::crossroads().car("c", &Vec::from_iter(track)).folder();
    // The first samples come before its jitter is known.
    let lanes = folder.query("q(lane) : onLane(_, lane)[all] @ t, t >= 1", SCENE);
    assert_eq!(lanes.rows(), json!([["west2"]]));
}

#[test]
fn a_change_of_lane_shows_as_the_track_steers_over_the_marking() {
    let track = [(0.0, -100.0, -6.0), (6.0, -70.0, -6.0), (10.0, -50.0, -2.0), (11.0, -45.0, -2.0)];
    let folder = Scene::crossroads().car("c", &track).folder();
    assert_eq!(folder.query(VISITS, SCENE).rows(), json!([[0, "west1"], [8, "west2"]]));
}

#[test]
fn a_teleport_or_a_gap_breaks_the_track_and_off_the_map_there_is_no_lane() {
    for resumes in [2.0, 9.0] {
        let scene = Scene::crossroads().car("c", &[(0.0, -40.0, -2.0), (2.0, -20.0, -2.0)]);
        let (near, far) = (resumes + 2.0, if resumes > 5.0 { 15.0 } else { 60.0 });
        let folder = scene
            .car(
                "c",
                &[
                    (resumes, far, -2.0),
                    (near, far + 20.0, -2.0),
                    (near + 1.0, far + 20.0, -60.0),
                    (near + 4.0, far, -60.0),
                ],
            )
            .folder();
        assert_eq!(folder.query(VISITS, SCENE).rows(), json!([[0, "west2"], [resumes as i32, "east"]]));
        assert_eq!(folder.query("q(lane) : onLane(_, lane)", SCENE).rows(), json!([]));
    }
}

#[test]
fn a_route_has_a_row_for_each_way_and_is_straight_off_the_map() {
    let folder =
        Scene::crossroads().straight("c", 0.0).car("off", &[(0.0, 0.0, -90.0), (9.0, 90.0, -90.0)]).folder();
    let query =
        "q(v, way, metres) : pos(v, path)[route, -6s], match(path, way), metres = round(length(path))";
    let ways = json!([["c", "Left", 60], ["c", "Straight", 60], ["off", "Straight", 60]]);
    assert_eq!(folder.query(query, &format!("{SCENE} --at 8")).rows(), ways);
}

#[test]
fn directions_and_footprints_follow_the_heading() {
    let places = "pos(ego, POINT(0 0)) @ 1\nheading(ego, 90) @ 1\nspeed(ego, 36) @ 1\nvehicleLength(ego, 10)\nvehicleWidth(ego, 2)
        pos(n, POINT(1 5)) @ 1\npos(e, POINT(24.5 0.5)) @ 1\nheading(e, 90) @ 1\npos(s, POINT(0 -5)) @ 1\nheading(s, 0) @ 1
        hasGeo(w, POLYGON((-9 -1, -7 -1, -7 1, -9 1, -9 -1)))\nRoadUser(w)";
    let folder = Scene::without_map().with(places).folder();
    for (relation, name) in [("leftOf", "n"), ("frontOf", "e"), ("rightOf", "s"), ("behind", "w")] {
        assert_eq!(
            folder.query(&format!("q(a) : RoadUser(a), {relation}(a, \"ego\")"), SCENE).rows(),
            json!([[name]])
        );
    }
    let query = "q(g, ahead, left) : g = footprint(\"ego\"), ahead = forward(\"n\", \"ego\"), left = sideways(\"n\", \"ego\")";
    assert_eq!(folder.query(query, SCENE).rows(), json!([["POLYGON((0 1,-10 1,-10 -1,0 -1,0 1))", 1, 5]]));
    assert_eq!(
        folder.query("q(v, t) : RoadUser(v), t = ttc(\"ego\", v)", SCENE).rows(),
        json!([["e", 2], ["ego", 0]])
    );
}

#[test]
fn diagonals_count_as_front_and_behind_at_every_heading() {
    let diagonals = "q(1) : frontOf(POINT(0 5), \"nw\"), behind(POINT(5 0), \"nw\")
        q(2) : frontOf(POINT(-5 0), \"nw\"), behind(POINT(0 -5), \"nw\")
        q(3) : frontOf(POINT(5 -5), \"s\"), frontOf(POINT(-5 -5), \"s\")";
    let cars = "pos(nw, POINT(0 0)) @ 1\nheading(nw, 315) @ 1\npos(s, POINT(0 0)) @ 1\nheading(s, 180) @ 1";
    assert_eq!(
        Scene::without_map().with(cars).folder().query(diagonals, SCENE).rows(),
        json!([[1], [2], [3]])
    );
}

#[test]
fn functions_of_lanes_lines_and_angles() {
    let folder = Scene::crossroads().folder();
    for (expression, expected) in [
        ("along(\"west2\", POINT(-50 -1))", json!(150)),
        ("offset(\"west2\", POINT(-50 -1))", json!(1)),
        ("bearing(\"north\", 5)", json!(0)),
        ("length(centre(\"left\"))", json!(24)),
        ("laneEnd(\"east\")", json!("LINESTRING(200 0,200 -4)")),
        ("segment(\"x\", POINT(3 4))", json!("LINESTRING(0 0,3 4)")),
        ("intersection(LINESTRING(-20 1, 0 1, 0 20), \"x\")", json!("LINESTRING(-10 1,0 1,0 10)")),
        ("intersection(LINESTRING(0 0, 2 2), LINESTRING(0 2, 2 0))", json!("POINT(1 1)")),
        ("area(intersection(\"ahead\", \"left\"))", json!(56)),
        ("area(footprint(POINT(5 5), 0, 4, 2))", json!(8)),
        ("angleDiff(350, 10)", json!(20)),
        ("turnAngle(350, 10)", json!(-20)),
        ("least(3, greatest(1, 2))", json!(2)),
    ] {
        assert_eq!(
            folder.query(&format!("q(x) : x = {expression}"), SCENE).rows(),
            json!([[expected]]),
            "{expression}"
        );
    }
}

#[test]
fn a_standing_car_makes_no_manoeuvre() {
    let scene = Scene::without_map().car("parked", &[(0.0, 5.0, 5.0), (3.0, 5.0, 5.0)]);
    let folder = scene.straight("ahead", 0.0).turning_left("left", 0.0).folder();
    let not_making = |manoeuvre| {
        folder.query(&format!("q(v) : pos(v, path)[line, all], not match(path, {manoeuvre})"), SCENE).rows()
    };
    assert_eq!(not_making("Left"), json!([["ahead"], ["parked"]]));
    assert_eq!(not_making("_"), json!([["parked"]]));
}

#[test]
fn a_property_with_facts_wins_over_a_direction_built_in() {
    let folder = Scene::without_map().with("leftOf(a, b)").folder();
    assert_eq!(folder.query("q(x) : leftOf(x, _)", SCENE).rows(), json!([["a"]]));
}

#[test]
fn matching_that_grows_tick_by_tick_equals_matching_afresh() {
    let folder =
        crate::common::Folder::new().with("q.cq", "q(v, lane, i) : onLane(v, lane)[spans, 8s, hold] @ i");
    let ticks = folder.run("query q.cq --data demo --as-known --every 1s --format json").rows();
    for second in [9, 33, 67, 68, 101] {
        let at_tick = ticks
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row[0] == second)
            .map(|row| json!(row.as_array().unwrap()[1..]));
        let afresh =
            folder.run(&format!("query q.cq --data demo --as-known --at {second} --format json")).rows();
        assert_ne!(afresh, json!([]));
        assert_eq!(at_tick.collect::<serde_json::Value>(), afresh);
    }
}
