//! Tables and `.facts` files, as people save them.

use std::io::Write;

use serde_json::json;

use crate::common::Folder;

const TABLE: &str =
    "time,id,type,x,y,speed,colour\n0.5,v1,Car,1.5,2,30.5,red\n1,v1,Car,3,2,,red\n2,v2,Bus,9,9,10,\n";
const ALL: &str = "q(v, p, s, t) : Vehicle(v), pos(v, p)[line, all], speed(v, s)[all] @ t";

pub fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn ordinary_variations_of_a_table_give_the_clean_answer() {
    let utf16 = [0xfeff]
        .into_iter()
        .chain(TABLE.replace(',', "\t").encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect();
    let variants: [Vec<u8>; 9] = [
        TABLE.into(),
        gzipped(TABLE),
        utf16,
        format!("\u{feff}{}", TABLE.replace('\n', "\r\n")).into(),
        TABLE.replace('\n', "\r").into(),
        TABLE.replace(',', ";").replace('.', ",").into(),
        format!("Survey of May,,\n\n{}\n,,,,,,\n", TABLE.replace(',', " , ")).into(),
        TABLE
            .replace("time,id,type,x,y,speed", "Time,ID,Type,X,Y,Speed")
            .replace("0.5,v1", "1970-01-01T01:00:00.5+01:00,v1")
            .into(),
        TABLE.repeat(2).into(),
    ];
    for content in variants {
        let rows = Folder::new().with("tracks", &content).query(ALL, "--data tracks").rows();
        assert_eq!(
            rows,
            json!([["v1", "LINESTRING(1.5 2,3 2)", 30.5, 0.5], ["v2", "POINT(9 9)", 10, 2]]),
            "{}",
            String::from_utf8_lossy(&content)
        );
    }
}

#[test]
fn a_class_holds_from_the_first_sample_and_other_columns_are_properties() {
    let folder = Folder::new().with("t.csv", TABLE);
    assert_eq!(folder.query("q(v) : Vehicle(v)", "--data t.csv --at 1.9").rows(), json!([["v1"]]));
    assert_eq!(folder.query("q(v) : Vehicle(v)[0s]", "--data t.csv --at 99").rows(), json!([["v1"], ["v2"]]));
    assert_eq!(folder.query("q(v, n) : colour(v, n)[count, all]", "--data t.csv").rows(), json!([["v1", 2]]));
}

#[test]
fn a_type_in_the_wrong_case_draws_a_warning_unless_data_sets_use_it() {
    let folder = Folder::new().with("t.csv", TABLE.replace("Car", "lanein").replace("Bus", "bus"));
    assert_eq!(
        folder
            .query("q(v) : Vehicle(v)", "--data t.csv")
            .says(&["`lanein`, which is not the ontology's `LaneIn`"])
            .rows(),
        json!([["v2"]])
    );
}

#[test]
fn a_table_settles_the_coordinates_of_facts_in_either_order() {
    let folder = Folder::new().with("t.csv", TABLE).with("m.facts", "hasGeo(far, POINT(309 409))");
    for flags in ["--data t.csv --data m.facts", "--data m.facts --data t.csv", "--data ."] {
        assert_eq!(
            folder.query("q(d) : pos(\"v2\", p)[0s], d = distance(p, \"far\")", flags).rows(),
            json!([[500]])
        );
    }
}

#[test]
fn facts_take_comments_quotes_units_and_both_kinds_of_time() {
    let facts = "# a comment\r\nspeed(\"veh#1\", 10m/s) @ 1970-01-01T00:00:02Z # why\r\n\r\nspeed( night-bus , −5 )@3.\r\n";
    let rows = Folder::new().with("d", facts).query("q(v, s, t) : speed(v, s)[all] @ t", "--data d").rows();
    assert_eq!(rows, json!([["night-bus", -5, 3], ["veh#1", 36, 2]]));
}

#[test]
fn data_can_come_from_a_pipe() {
    let arguments = ["query", "-e", "q(v) : Bus(v)", "--data", "/dev/stdin", "--format", "json"];
    assert_eq!(Folder::new().feed(&arguments, TABLE).rows(), json!([["v2"]]));
}

#[test]
fn a_header_of_fifty_thousand_columns_is_read_whole() {
    let (titles, cells): (String, String) = (0..50_000).map(|column| (format!("c{column},"), ",")).unzip();
    let folder = Folder::new().with("wide.csv", format!("{titles}id,time,x,y\n{cells}a,1,2,3\n"));
    assert_eq!(
        folder.query("q(v, p) : pos(v, p)[1s]", "--data wide.csv --crs local").rows(),
        json!([["a", "POINT(2 3)"]])
    );
}

#[test]
fn a_gateways_time_of_reception_may_be_in_seconds_or_in_milliseconds() {
    let record =
        include_str!("../formats/field/cases/orange-v2-low-frequency/cam.jsonl").lines().next().unwrap();
    for stamp in ["1704067200040", "1704067200", "1704067200.04"] {
        let folder = Folder::new().with("cam.jsonl", record.replace("1704067200040", stamp));
        assert_eq!(
            folder.query("q(t) : pos(_, _)[all] @ t", "--data cam.jsonl").rows(),
            json!([[1_704_067_200]]),
            "{stamp}"
        );
    }
}
