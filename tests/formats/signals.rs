//! Signal states from tables, and the table that links them to a map.

use serde_json::json;

use crate::common::Folder;
use crate::facts;

fn states(table: &str) -> Vec<String> {
    facts(&Folder::new().with("s.csv", table), "--data s.csv --only hasState")
}

#[test]
fn states_come_by_number_by_name_or_in_a_column_for_each_light() {
    let expected =
        ["hasState(signal_1, Stop) @ 0", "hasState(signal_1, Go) @ 1", "hasState(signal_1, Caution) @ 2"];
    for table in [
        "timestamp,id,state\n0,1,3\n1,1,5\n2,1,7\n",
        "time,signal_group,state\n0,1,stop-And-Remain\n1,1,PROTECTED_MOVEMENT_ALLOWED\n2,1,amber\n",
        "RawFrameID,timestamp(ms),Traffic light 1\n0,0,0\n30,1000,1\n60,2000,3\n",
    ] {
        assert_eq!(states(table), expected, "{table}");
    }
    assert_eq!(
        states("time,signal,state\n0,north,dark\n1,north,0\n"),
        ["hasState(north, Dark) @ 0", "hasState(north, Dark) @ 1"]
    );
}

#[test]
fn the_states_of_other_devices_are_no_signals() {
    assert!(states("time,id,state\n0,door,1\n1,door,0\n").is_empty());
    Folder::new()
        .with("s.csv", "time,signal,state\n0,1,3\n1,1,purple\n")
        .run("check --data s.csv")
        .fails_with(&["s.csv:3", "`purple` is no signal state"]);
}

#[test]
fn a_link_table_replaces_the_signals_of_the_lanes_that_it_names() {
    let map = "LaneIn(a)\nConnector(left)\nConnector(ahead)\nLaneOut(n)\nLaneOut(e)\nconnect(a, left)\nconnect(left, n)\nconnect(a, ahead)\nconnect(ahead, e)\nisManaged(a, old)\nisManaged(left, old)\n";
    let folder =
        Folder::new().with("m.facts", map).with("l.csv", "signal,from,to\n1,a,n\n2,a,e\n3,a,nowhere\n");
    let outcome = folder.query("q(lane, signal) : isManaged(lane, signal)", "--data m.facts --data l.csv");
    let rows = outcome.says(&["no lane or way", "a to nowhere"]).rows();
    assert_eq!(
        rows,
        json!([["a", "signal_1"], ["a", "signal_2"], ["ahead", "signal_2"], ["left", "signal_1"]])
    );
}
