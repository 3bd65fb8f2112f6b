//! Captures, hex lines and gateways' JSON.

use serde_json::json;

use crate::common::{Database, Folder};
use crate::messages::*;
use crate::{facts, samples};

const CAR: [&str; 8] = [
    "Car(station7) @ since 1704067200",
    "vehicleLength(station7, 4.5) @ since 1704067200",
    "vehicleWidth(station7, 1.8) @ since 1704067200",
    "acceleration(station7, -1.2) @ 1704067200",
    "heading(station7, 90.5) @ 1704067200",
    "lights(station7, LeftTurn) @ 1704067200",
    "pos(station7, POINT(10.5 52.25)) @ 1704067200",
    "speed(station7, 36) @ 1704067200",
];

fn of(content: impl AsRef<[u8]>, flags: &str) -> Vec<String> {
    facts(&Folder::new().with("file", content), &format!("--data file {flags}"))
}

#[test]
fn a_cam_gives_the_same_facts_in_every_wrapping_however_often_and_late_it_is_received() {
    for (version, is_signed) in [(1, false), (2, false), (2, true)] {
        let packet = geonetworking(&cam(version, 0, PLACE, 1000, 905), is_signed);
        for (link, frame) in [(1, ethernet(&packet)), (127, radiotap(&packet))] {
            let frames = [-19, 0, 19].map(|received| (received, frame.clone()));
            assert_eq!(of(pcap(link, &frames), ""), CAR);
            assert_eq!(of(pcapng(link, &frames), ""), CAR);
        }
    }
}

#[test]
fn gateways_json_gives_what_the_capture_gives() {
    for record in [samples::VANETZA, samples::ORANGE] {
        assert_eq!(of(record, ""), CAR, "{record}");
    }
}

#[test]
fn hex_lines_say_that_they_have_no_date() {
    let message = cam(2, 0, PLACE, 1000, 905);
    for bytes in
        [ethernet(&geonetworking(&message, true)), geonetworking(&message, false)[2..].to_vec(), message]
    {
        let outcome = Folder::new()
            .with("f", hex::encode_upper(bytes) + "\r\n")
            .query("q(v, s) : Car(v), speed(v, s)", "--data f");
        assert_eq!(outcome.says(&["date is unknown"]).rows(), json!([["station7", 36]]));
    }
}

#[test]
fn an_unavailable_code_is_no_value() {
    assert_eq!(of(capture(&[(0, cam(2, 0, NOWHERE, 16_383, 3601))]), "--only pos,speed,heading"), [""; 0]);
}

#[test]
fn a_capture_needs_no_flag_to_give_tracks_as_geojson() {
    let file =
        capture(&[(0, cam(2, 0, PLACE, 1000, 0)), (1, cam(2, 1, [PLACE[0], PLACE[1] + 900], 1000, 0))]);
    let arguments =
        ["query", "-e", "q(x, p) : Vehicle(x), pos(x, p)[line, all]", "--data", "f", "--format", "geojson"];
    let answer = Folder::new().with("f", file).feed(&arguments, "").lines();
    assert_eq!(answer[0]["features"][0]["geometry"]["coordinates"], json!([[10.5, 52.25], [10.5, 52.25009]]));
}

#[test]
fn signal_timing_is_a_forecast_unless_it_is_unknown() {
    let file = capture(&[(1, spatem(1, 6, 120)), (13, spatem(13, 8, 36_001)), (14, spatem(14, 1, 200))]);
    let folder = Folder::new().with("f", file);
    let ask = |window: &str, at: i64| {
        folder
            .query(&format!("q(g, s) : hasState(g, s){window}"), &format!("--data f --at {}", NEW_YEAR + at))
            .rows()
    };
    assert_eq!(ask("[last, 5s]", 2), json!([["signal_9_2", "Go"]]));
    assert_eq!(ask("[last, -11.5s]", 2), json!([["signal_9_2", "Caution"]]));
    assert_eq!(ask("[last, 5s]", 14), json!([["signal_9_2", "Dark"]]));
    assert_eq!(ask("[last, -1ms, -2h]", 14), json!([]));
}

#[test]
fn sae_messages_are_read_from_wsmp_with_fields_that_etsi_lacks() {
    let file = pcap(1, &[(1, ethernet(&wsmp(&spat(1, 3, 36_111)))), (2, ethernet(&wsmp(&bsm(2))))]);
    assert_eq!(
        of(file, "--strict --only hasState,pos,speed,heading,acceleration"),
        [
            "hasState(signal_10_2, Stop) @ 1704067201",
            "hasState(signal_9_2, Stop) @ 1704067201",
            "heading(station000000AB, 90) @ 1704067202",
            "pos(station000000AB, POINT(10.500032945 52.25)) @ 1704067202",
            "speed(station000000AB, 36) @ 1704067202",
        ]
    );
    let from_ode = of(samples::ODE, "--only pos,speed,heading,acceleration");
    assert_eq!(
        from_ode,
        of(pcap(1, &[(2, ethernet(&wsmp(&bsm(2))))]), "--only pos,speed,heading,acceleration")
    );
}

#[test]
fn a_map_gives_lanes_that_run_in_the_direction_of_travel() {
    let folder = Folder::new().with("f", capture(&[(0, mapem(1, 5))]));
    let query = "q(a, g, b, limit, metres, size) : LaneIn(a), isManaged(a, g), connect(a, c), connect(c, b), LaneOut(b), speedLimit(a, limit),
                 hasGeo(a, shape), centreLine(a, line), metres = round(along(line, POINT(10.5 52.24991))), size = round(area(shape))";
    assert_eq!(
        folder.query(query, "--data f").rows(),
        json!([["lane_9_1", "signal_9_2", "lane_9_5", 36, 50, 150]])
    );
}

#[test]
fn revisions_and_cancellations_replace_what_was_there_in_files_and_in_the_database() {
    let folder = Folder::new()
        .with("old", capture(&[(0, mapem(127, 5)), (0, denm(0, false))]))
        .with("new", capture(&[(100, mapem(0, 6)), (100, denm(100, true))]));
    let query = "q(x, n) : LaneOut(x), n = 0\nq(x, n) : Roadworks(x)[all] @ i, n = end(i) - start(i)";
    let ask = |flags: &str| folder.query(query, &format!("{flags} --at {}", NEW_YEAR + 900)).rows();
    assert_eq!(ask("--data old"), json!([["event7_1", 600], ["lane_9_5", 0]]));
    let revised = json!([["event7_1", 100], ["lane_9_6", 0]]);
    assert_eq!(ask("--data new --data old"), revised);
    for order in [["old", "new"], ["new", "old"]] {
        let database = Database::new();
        for file in order {
            folder.run(&format!("ingest --db {} {file}", database.url)).succeeded();
        }
        assert_eq!(ask(&format!("--db {}", database.url)), revised, "{order:?}");
    }
}

#[test]
fn perceived_objects_are_placed_in_the_world() {
    let query = "q(o, by, east, north, s) : seenBy(o, by), pos(o, p), speed(o, s), east = round(distance(p, LINESTRING(10.5 52, 10.5 53))),
                 north = round(distance(p, LINESTRING(10.499 52.25, 10.501 52.25))), inside(p, POLYGON((10 52.25, 10.5 52.25, 10.5 53, 10 52.25)))";
    let rows = Folder::new().with("f", samples::PERCEPTION).query(query, "--data f").rows();
    assert_eq!(rows, json!([["station7_object3", "station7", 10, 20, 18]]));
}

#[test]
fn a_damaged_packet_is_counted_and_skipped_unless_strict() {
    let whole = cam(2, 0, PLACE, 1000, 905);
    let folder = Folder::new().with("f", capture(&[(0, whole[..20].to_vec()), (0, whole)]));
    assert_eq!(facts(&folder, "--data f"), CAR);
    folder.run("export --data f").says(&["damaged packets: 1", "packet 1: its CAM"]);
    folder.run("export --data f --strict").fails_with(&["f: packet 1 is damaged"]);
    let summary = folder.run("inspect f").succeeded().stdout;
    for part in
        ["V2X capture (pcap)", "2024-01-01 00:00:00", "10.5 52.25", "Car 1", "speed 1", "damaged packets 1"]
    {
        assert!(summary.contains(part), "{summary}");
    }
}
