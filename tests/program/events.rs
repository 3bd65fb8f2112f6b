//! `passBy`, `follows` and `laneChange` on tracks in metres, and the graph behind them.

use serde_json::json;

use crate::common::{Database, Folder};
use crate::scene::{SCENE, Scene};

/// `fast` follows `slow`, pulls out from 6 s to 9 s, and is level with it at 12 s.
fn overtaking() -> Folder {
    Scene::without_map()
        .car("slow", &[(0.0, 60.0, 0.0), (20.0, 260.0, 0.0)])
        .car("fast", &[(0.0, 30.0, 0.0), (6.0, 90.0, 0.0), (9.0, 135.0, 3.2), (20.0, 300.0, 3.2)])
        .car("oncoming", &[(0.0, 250.0, 6.4), (20.0, 0.0, 6.4)])
        .car("parked", &[(0.0, 150.0, -3.0), (20.0, 150.0, -3.0)])
        .folder()
}

#[test]
fn each_operator_finds_its_event_and_nothing_else() {
    let folder = overtaking();
    let rows = |body: &str| folder.query(&format!("q(a, b, t) : {body}"), SCENE).rows();
    assert_eq!(rows("passBy(a, b)[all] @ at, t = floor(at)"), json!([["fast", "slow", 12]]));
    assert_eq!(rows("laneChange(a, b)[all] @ at, t = floor(at)"), json!([["fast", "slow", 7]]));
    assert_eq!(rows("follows(a, b)[2s, at 5] @ t"), json!([["fast", "slow", [3, 5]]]));
    assert_eq!(rows("follows(a, b)[all] @ t"), json!([]));
    assert_eq!(rows("passBy(a, b)[5s] @ t"), json!([]));
    assert_eq!(
        rows("Car(a), b = 0, t = 0, not passBy(a, _)[all], not passBy(_, a)[all]"),
        json!([["oncoming", 0, 0], ["parked", 0, 0]])
    );
}

#[test]
fn a_cluster_gathers_the_tracks_for_its_operators() {
    let query = "q(a, b) : passBy(a, b)[3s]\nq(a, b) : laneChange(a, b)[3s]\n\
                 q(a, b) : pos(a, _)[last, 1s] @ i, t = end(i), follows(a, b)[2s, at t]";
    let printed =
        overtaking().with("q.cq", query).agrees_on_clusters(&format!("watch q.cq {SCENE} --every 1s"), &[3]);
    assert_eq!(printed.matches("+ q(a=fast, b=slow)").count(), 2, "{printed}");
}

#[test]
fn the_leader_that_leaves_is_the_one_that_changed_lanes() {
    let folder = Scene::without_map()
        .car("leader", &[(0.0, 0.0, 20.0), (6.0, 0.0, 80.0), (9.0, 3.2, 110.0), (20.0, 3.2, 220.0)])
        .car("follower", &[(0.0, 0.0, 0.0), (20.0, 0.0, 200.0)])
        .folder();
    let rows = folder.query("q(a, b, t) : laneChange(a, b)[all] @ at, t = floor(at)", SCENE).rows();
    assert_eq!(rows, json!([["leader", "follower", 7]]));
}

#[test]
fn where_the_road_shifts_the_one_that_keeps_straight_changes_lanes() {
    let with_the_road = |scene: Scene, (name, late): (&str, f64)| {
        let way = [(0.0, 0.0, 0.0), (8.0, 80.0, 0.0), (12.0, 120.0, 3.2), (20.0, 200.0, 3.2)];
        scene.car(name, &way.map(|(time, x, y)| (time + late, x, y)))
    };
    let folder = [("a", 0.0), ("b", 1.0), ("c", 3.0), ("d", 4.0)]
        .into_iter()
        .fold(Scene::without_map(), with_the_road)
        .car("straight", &[(2.0, 0.0, 0.0), (22.0, 200.0, 0.0)])
        .folder();
    assert_eq!(folder.query("q(a) : laneChange(a, _)[all]", SCENE).rows(), json!([["straight"]]));
}

#[test]
fn turning_off_is_no_lane_change() {
    let folder = Scene::without_map().straight("ahead", 0.0).turning_left("turning", 2.0).folder();
    assert_eq!(folder.query("q(a) : laneChange(a, _)[all]", SCENE).rows(), json!([]));
    assert_eq!(folder.query("q(a, b) : follows(a, b)[all]", SCENE).rows(), json!([["turning", "ahead"]]));
}

#[test]
fn watching_and_postgis_give_the_same_events() {
    let (folder, database) = (overtaking(), Database::new());
    folder.write(
        "q.cq",
        "q(a, 1) : passBy(a, _)[4s]\nq(a, 2) : laneChange(a, _)[4s]\nq(a, 3) : follows(a, _)[4s]",
    );
    folder.run(&format!("ingest --db {} {SCENE}", database.url)).succeeded();
    let changes =
        |source: &str| folder.run(&format!("watch q.cq {source} --from 4 --every 1s --format json")).lines();
    let added: Vec<_> =
        changes(SCENE).iter().flat_map(|line| line["added"].as_array().unwrap().clone()).collect();
    assert_eq!(added, [json!(["fast", 3]), json!(["fast", 2]), json!(["fast", 1])]);
    assert_eq!(changes(&format!("--db {}", database.url)), changes(SCENE));
}

#[test]
fn the_graph_is_exported_with_one_edge_for_the_pair_that_matters() {
    let folder = overtaking().with("odd.facts", "pos(\"a\\\"];b\", POINT(0 99)) @ 12");
    let graph = folder
        .run(&format!("graph {SCENE} --at 14 --window 4s --every 500ms --format json"))
        .lines()
        .remove(0);
    assert_eq!(
        (&graph["start"], &graph["frames"], graph["nodes"].as_array().unwrap().len()),
        (&json!(10.0), &json!(9), 4)
    );
    let [edge] = &graph["edges"].as_array().unwrap()[..] else { panic!("{graph}") };
    assert_eq!(
        [&edge["source"], &edge["forward"]["behind"], &edge["forward"]["left"]],
        ["fast", "11111000X", "11111111X"]
    );
    assert_eq!(
        graph["events"],
        json!([{"operator": "passBy", "subject": "fast", "object": "slow", "start": 12.5, "end": 12.5}])
    );
    let dot = folder.run(&format!("graph {SCENE} --data odd.facts --at 14")).succeeded().stdout;
    assert!(
        dot.contains(r#"n0 [label="a\"];b"];"#)
            && dot.contains("n1 -- n4 [color=red, label=\"passBy(fast, slow) @ 12."),
        "{dot}"
    );
}

#[test]
fn an_operator_needs_a_plain_window() {
    for atom in ["passBy(a, b)", "follows(a, b)[count, 5s]", "laneChange(a, b)[5s, hold]"] {
        overtaking().query(&format!("q(a) : {atom}"), SCENE).fails_with(&["needs a window", "[10s]"]);
    }
}
