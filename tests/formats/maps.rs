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

fn street(tags: &[(&str, &str)]) -> Folder {
    let tags: String = tags.iter().map(|(key, value)| format!(r#"<tag k="{key}" v="{value}"/>"#)).collect();
    let nodes = r#"<node id="1" lat="50" lon="10"/><node id="2" lat="50" lon="10.01"/>"#;
    Folder::new().with("m.osm", format!(r#"<osm>{nodes}<way id="5"><nd ref="1"/><nd ref="2"/><tag k="highway" v="primary"/>{tags}</way></osm>"#))
}

#[test]
fn a_limit_is_50_only_where_the_map_says_nothing() {
    let cases = [
        (("ref", "B1"), json!([[50]])),
        (("maxspeed", "DE:rural"), json!([[100]])),
        (("maxspeed", "DE:zone30"), json!([[30]])),
        (("source:maxspeed", "FR:rural"), json!([[80]])),
        (("maxspeed", "50;70"), json!([[70]])),
        (("maxspeed", "signals"), json!([])),
        (("maxspeed", "XX:rural"), json!([])),
        (("maxspeed", "DE:motorway"), json!([])),
    ];
    for (tag, expected) in cases {
        assert_eq!(
            street(&[tag]).query("use \"lib/map.cq\" q(kmh) : limit(_, kmh)", "--data m.osm").rows(),
            expected,
            "{tag:?}"
        );
    }
}

#[test]
fn wrong_way_heeds_the_driving_side_and_exceptions() {
    let westward = |class: &str, north: f64| {
        (0..12)
            .map(|t| {
                format!(
                    "{t},{class},{class},{},{}\n",
                    10.005 - 0.0001 * f64::from(t),
                    50.0 + north / 111_200.0
                )
            })
            .collect::<String>()
    };
    let accused = |tags: &[(&str, &str)], north: f64, flags: &str| {
        let folder = street(tags).with(
            "t.csv",
            format!("time,id,type,lon,lat\n{}{}", westward("bike", north), westward("car", north)),
        );
        folder
            .query(
                "use \"wrong-way.cq\" q(v) : wrongWay(v, _)",
                &format!("--data m.osm --data t.csv {flags}"),
            )
            .rows()
    };
    assert_eq!(accused(&[], -1.6, ""), json!([["bike"], ["car"]]));
    assert_eq!(accused(&[], -1.6, "--driving-side left"), json!([]));
    assert_eq!(accused(&[("oneway", "yes"), ("oneway:bicycle", "no")], 0.0, ""), json!([["car"]]));
}

#[test]
fn a_lane_without_a_direction_takes_that_of_its_tracks() {
    let tracks: String = (0..9).map(|t| format!("{t},a,{},1\n", 90 - 10 * t)).collect();
    let folder = Folder::new()
        .with("m.facts", "crs local\nLane(l)\nhasGeo(l, POLYGON((0 0, 100 0, 100 3, 0 3, 0 0)))\n")
        .with("t.csv", format!("time,id,x,y\n{tracks}"));
    assert_eq!(
        folder.query("q(b) : Lane(l), b = bearing(l, 0)", "--data m.facts --data t.csv").rows(),
        json!([[270]])
    );
}

#[test]
fn lanelets_that_fork_make_a_junction_without_a_traffic_light() {
    let places = [
        (0, 3),
        (0, 0),
        (20, 3),
        (20, 0),
        (40, 3),
        (40, 0),
        (30, 13),
        (33, 13),
        (60, 3),
        (60, 0),
        (30, 33),
        (33, 33),
    ];
    let nodes: String = (1..)
        .zip(places)
        .map(|(id, (x, y))| {
            format!(
                r#"<node id="{id}" lat="" lon=""><tag k="local_x" v="{x}"/><tag k="local_y" v="{y}"/></node>"#
            )
        })
        .collect();
    let lanelet = |(id, (from, to)): (i32, (i32, i32))| {
        let way = |side: i32| {
            format!(r#"<way id="{id}{side}"><nd ref="{}"/><nd ref="{}"/></way>"#, from + side, to + side)
        };
        let members = format!(
            r#"<member type="way" ref="{id}0" role="left"/><member type="way" ref="{id}1" role="right"/>"#
        );
        format!(r#"{}{}<relation id="{id}">{members}<tag k="type" v="lanelet"/></relation>"#, way(0), way(1))
    };
    let lanelets: String = (1..).zip([(1, 3), (3, 5), (3, 7), (5, 9), (7, 11)]).map(lanelet).collect();
    let folder = Folder::new().with("m.osm", format!("<osm>{nodes}{lanelets}</osm>"));
    let rows =
        folder.query("use \"lib/map.cq\" q(j, a, b) : way(a, b), junctionOf(a, j)", "--data m.osm").rows();
    assert_eq!(
        rows,
        json!([["junction_2", "lanelet_1", "lanelet_4"], ["junction_2", "lanelet_1", "lanelet_5"]])
    );
}
