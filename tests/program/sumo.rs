//! SUMO's files.

use serde_json::json;

use crate::common::Folder;
use crate::readers::gzipped;

/// One junction on the central meridian of UTM zone 32, at the equator. The left turn has two parts.
pub const NETWORK: &str = r#"<net>
<location netOffset="-500000,0" convBoundary="-100,-100,100,100" projParameter="+proj=utm +zone=32 +ellps=WGS84 +datum=WGS84 +units=m +no_defs"/>
<edge id=":1_0" function="internal"><lane id=":1_0_0" index="0" speed="10" shape="-5,0 5,0"/></edge>
<edge id=":1_1" function="internal"><lane id=":1_1_0" index="0" speed="5" shape="-5,0 0,0"/></edge>
<edge id=":1_2" function="internal"><lane id=":1_2_0" index="0" speed="5" shape="0,0 0,5"/></edge>
<edge id="-1#0" from="0" to="1"><lane id="-1#0_0" index="0" speed="13.89" width="4" shape="-100,0 -5,0"/></edge>
<edge id="e" from="1" to="2"><lane id="e_0" index="0" speed="13.89" shape="5,0 100,0"/></edge>
<edge id="n" from="1" to="3"><lane id="n_0" index="0" speed="13.89" allow="bus" shape="0,5 0,100"/></edge>
<junction id="1" type="traffic_light" x="0" y="0" shape="-5,-5 5,-5 5,5 -5,5"/>
<connection from="-1#0" to="e" fromLane="0" toLane="0" via=":1_0_0" tl="1" linkIndex="0"/>
<connection from="-1#0" to="n" fromLane="0" toLane="0" via=":1_1_0" tl="1" linkIndex="1"/>
<connection from=":1_0" to="e" fromLane="0" toLane="0"/>
<connection from=":1_1" to="n" fromLane="0" toLane="0" via=":1_2_0"/>
<connection from=":1_2" to="n" fromLane="0" toLane="0"/>
</net>"#;
pub const TRACKS: &str = r#"<fcd-export>
<timestep time="0.00"><vehicle id="1" x="-50" y="0" angle="90" type="long" speed="10" lane="-1#0_0"/></timestep>
<timestep time="00:00:05"><vehicle id="1" x="0" y="2" angle="0" type="long" speed="1.83" lane=":1_2_0"/>
<person id="rider" x="0" y="2" speed="1.83"/><person id="1" x="9" y="9" speed="1"/></timestep>
</fcd-export>"#;

fn recording() -> Folder {
    Folder::new()
        .with("run/a.xml.gz", gzipped(TRACKS))
        .with("run/b.xml", r#"<tlsStates><tlsState time="0.00" id="1" state="Gr"/><tlsState time="4" id="1" state="yu"/></tlsStates>"#)
        .with("run/c.xml", NETWORK)
        .with("run/d.xml", r#"<routes><vType id="long" vClass="bus" length="18"/></routes>"#)
        .with("run/trips.xml", "<tripinfos/>")
        .with("run/log.txt", "Loading net-file from 'c.xml' ... done (1ms).")
}

#[test]
fn a_network_gives_lanes_connectors_and_signal_groups() {
    let rows = |query| recording().query(query, "--data run --crs local").rows();
    let ways = "q(a, c, b, g, metres) : LaneIn(a), connect(a, c), Connector(c), connect(c, b), LaneOut(b), isManaged(c, g), isManaged(a, g),
        isPartOf(c, \"junction_1\"), centreLine(c, line), metres = length(line)";
    assert_eq!(rows(ways), json!([["-1#0_0", ":1_0_0", "e_0", "signal_1_0", 10], ["-1#0_0", ":1_1_0", "n_0", "signal_1_1", 10]]));
    let lane = "q(size, line, limit) : LaneIn(l), size = area(l), stopLine(l, line), speedLimit(l, limit)";
    assert_eq!(rows(lane), json!([[380, "LINESTRING(-5 2,-5 -2)", 50.004]]));
    assert_eq!(rows("q(l) : BusLane(l)"), json!([["n_0"]]));
}

#[test]
fn tracks_get_their_class_size_and_units() {
    let rows = |query| recording().query(query, "--data run").says(&["skipped 1 entry of no known kind: log.txt"]).rows();
    let bus = "q(v, long, wide, s, l) : Bus(v), vehicleLength(v, long), vehicleWidth(v, wide), speed(v, s)[0s], reportedLane(v, l)[0s]";
    assert_eq!(rows(bus), json!([["1", 18, 2.5, 6.588, ":1_1_0"]]));
    assert_eq!(rows("q(p) : Pedestrian(p)"), json!([["person_1"]]));
    assert_eq!(rows("q(g, s) : hasState(g, s)[0s, hold]"), json!([["signal_1_0", "Caution"], ["signal_1_1", "Stop"]]));
}

#[test]
fn the_projection_places_network_and_tracks_on_the_globe() {
    // 50 m west of 9° E, at the zone's scale of 0.9996.
    let query = "q(p, l) : pos(\"1\", p)[first, all], Lane(l), inside(p, l)";
    let expected = json!([["POINT(8.999550663 0)", "-1#0_0"]]);
    assert_eq!(recording().query(query, "--data run").rows(), expected);
    let in_degrees = r#"<fcd-export><timestep time="0"><vehicle id="1" x="8.999550663" y="0"/></timestep></fcd-export>"#;
    assert_eq!(recording().with("geo.xml", in_degrees).query(query, "--data geo.xml --data run/c.xml").rows(), expected);
    let declared = format!("<!-- <fcd-output.geo value=\"true\"/> -->{in_degrees}");
    recording().with("geo.xml", declared).query(query, "--data geo.xml --crs local").fails_with(&["mixed coordinate systems"]);
}

#[test]
fn tracks_without_their_types_are_vehicles_with_a_warning() {
    let outcome = recording().query("q(v) : Vehicle(v), not Bus(v)", "--data run/a.xml.gz");
    assert_eq!(outcome.says(&["no vType is loaded for long"]).rows(), json!([["1"]]));
}
