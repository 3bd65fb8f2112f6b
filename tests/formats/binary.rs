//! Parquet, GeoParquet, OSM PBF, and KML with its zipped form.

use std::io::{Cursor, Write};

use serde_json::json;

use crate::common::Folder;
use crate::facts;

const TRACKS: &str =
    "time,id,type,lon,lat,note\n1700000000,007,car,10,50,=1+1\n1700000001.5,007,car,10.0002,50,12\n";
const KML: &str = r#"<?xml version="1.0"?><kml xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2"><Document><Folder>
<Placemark><name>North</name><ExtendedData><Data name="lanes"><value>2</value></Data></ExtendedData>
<LineString><coordinates>10,50,0 10.001,50,0</coordinates></LineString></Placemark>
<Placemark id="ride"><gx:Track><when>2025-05-06T08:00:00Z</when><when>2025-05-06T08:00:01Z</when>
<gx:coord>10 50 0</gx:coord><gx:coord>10.0001 50 0</gx:coord></gx:Track></Placemark></Folder></Document></kml>"#;

fn save(folder: &Folder, name: &str, arguments: &[&str]) -> Vec<u8> {
    let output = folder.command(&[arguments, &["--format", "parquet"]].concat()).output().unwrap();
    assert!(
        output.status.success() && output.stdout.starts_with(b"PAR1"),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    folder.write(name, &output.stdout);
    output.stdout
}

#[test]
fn an_export_reads_back_from_parquet() {
    let lasting = "hasGeo(\"-1_0\", LINESTRING(10 50, 11 50))\nClosed(\"-1_0\") @ [5, 9]\nhasState(s, Go) @ 12 issued 8\nlabel(s, \"12\")\nlit(s, true)\n";
    let folder = Folder::new().with("t.csv", TRACKS).with("m.facts", lasting);
    save(&folder, "all.parquet", &["export", "--data", "t.csv", "--data", "m.facts"]);
    assert_eq!(facts(&folder, "--data all.parquet"), facts(&folder, "--data t.csv --data m.facts"));
}

#[test]
fn answers_read_back_as_tracks_and_as_a_map() {
    let folder = Folder::new().with("t.csv", TRACKS);
    save(
        &folder,
        "tracks.parquet",
        &["query", "-e", "q(time, id, geometry) : pos(id, geometry)[all] @ time", "--data", "t.csv"],
    );
    assert_eq!(
        facts(&folder, "--data tracks.parquet"),
        facts(&folder, "--data t.csv --only pos,speed,heading")
    );
    save(
        &folder,
        "map.parquet",
        &["query", "-e", "q(id, path, Road) : pos(id, path)[line, all]", "--data", "t.csv"],
    );
    assert_eq!(
        facts(&folder, "--data map.parquet --only hasGeo"),
        ["hasGeo(\"007\", LINESTRING(10 50,10.0002 50))"]
    );
}

#[test]
fn damaged_parquet_is_refused_without_a_crash() {
    let folder = Folder::new().with("t.csv", TRACKS);
    let whole = save(&folder, "all.parquet", &["export", "--data", "t.csv"]);
    folder.write("cut.parquet", &whole[..whole.len() / 2]);
    folder.run("check --data cut.parquet").fails_with(&["cut.parquet", "Parquet"]);
    for place in (4..whole.len()).step_by(whole.len() / 40) {
        folder.write("bent.parquet", [&whole[..place], &[whole[place] ^ 0x5a], &whole[place + 1..]].concat());
        let outcome = folder.run("inspect bent.parquet");
        assert!(
            matches!(outcome.status, Some(0 | 1)) && !outcome.stderr.contains("panicked"),
            "{place}: {outcome:?}"
        );
    }
}

#[test]
fn kml_and_kmz_give_features_tracks_and_gates() {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("doc.kml", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(KML.as_bytes()).unwrap();
    let folder = Folder::new().with("site.kml", KML).with("site.kmz", archive.finish().unwrap().into_inner());
    for file in ["site.kml", "site.kmz"] {
        let query =
            "q(f, n, lanes, count(t)) : name(f, n), lanes(f, lanes), hasGeo(f, _), pos(\"ride\", _)[all] @ t";
        assert_eq!(folder.query(query, &format!("--data {file}")).rows(), json!([["site_1", "North", 2, 2]]));
        assert_eq!(folder.query("q(g) : Gate(g)", &format!("--gates {file}")).rows(), json!([["North"]]));
    }
}

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number > 127 {
        bytes.push(number as u8 | 128);
        number >>= 7;
    }
    [bytes, vec![number as u8]].concat()
}

/// A field of a protocol buffer.
fn field(tag: u8, content: &[u8]) -> Vec<u8> {
    [&[tag << 3 | 2], &varint(content.len() as u64)[..], content].concat()
}

#[test]
fn pbf_gives_what_xml_gives() {
    let deltas = |tag, numbers: [u64; 2]| field(tag, &numbers.map(|number| varint(2 * number)).concat());
    let nodes = field(
        2,
        &[deltas(1, [1, 1]), deltas(8, [500_000_000, 0]), deltas(9, [100_000_000, 10_000])].concat(),
    );
    let way = field(3, &[vec![8, 5], field(2, &[1]), field(3, &[2]), deltas(8, [1, 1])].concat());
    let words = ["", "highway", "primary"].map(|word| field(1, word.as_bytes())).concat();
    let blob = |kind: &str, block: Vec<u8>| {
        let body = field(1, &block);
        let header = [field(1, kind.as_bytes()), vec![24], varint(body.len() as u64)].concat();
        [(header.len() as u32).to_be_bytes().to_vec(), header, body].concat()
    };
    let pbf = [
        blob("OSMHeader", field(4, b"DenseNodes")),
        blob("OSMData", [field(1, &words), field(2, &nodes), field(2, &way)].concat()),
    ]
    .concat();
    let xml = r#"<osm><node id="1" lat="50" lon="10"/><node id="2" lat="50" lon="10.001"/><way id="5"><nd ref="1"/><nd ref="2"/><tag k="highway" v="primary"/></way></osm>"#;
    let folder = Folder::new().with("m.pbf", &pbf).with("m.osm", xml).with("cut.pbf", &pbf[..pbf.len() - 9]);
    assert_eq!(facts(&folder, "--data m.pbf"), facts(&folder, "--data m.osm"));
    folder.run("check --data cut.pbf").fails_with(&["cut.pbf", "PBF"]);
}
