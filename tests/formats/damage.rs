//! No damage to a file makes a reader panic, and what is past a limit is refused.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use wayside::{Engine, Sources};

use crate::common::{Folder, PREFIXES};
use crate::messages::*;
use crate::samples::*;

/// What parsers and arithmetic tend to trip over.
const TOKENS: [&str; 16] = [
    "0",
    "-1",
    "9999999999999999999",
    "1e308",
    "NaN",
    "\"",
    "\n",
    ",",
    "<",
    ">",
    "&",
    "[",
    "{",
    "é",
    "\0",
    " ",
];

fn files() -> Vec<Vec<u8>> {
    let etsi = [
        cam(1, 0, PLACE, 9, 9),
        cam(2, 0, PLACE, 9, 9),
        denm(0, false),
        denm(9, true),
        spatem(1, 6, 120),
        mapem(1, 5),
    ];
    let packets =
        etsi.iter().map(|message| geonetworking(message, true)).chain([wsmp(&bsm(1)), wsmp(&spat(1, 3, 90))]);
    let on_air: Vec<_> = packets.map(|packet| (0, radiotap(&packet))).collect();
    let hex_lines = etsi.iter().map(|message| hex::encode(message) + "\n").collect::<String>();
    let table = "Title\ndate;time;id;type;lon;lat;speed (m/s)\n01.01.1970;01:00:00Z;1;Car;10,5;52;3\n01.01.1970;01:00:01Z;1;Car;10,6;52;3\n";
    let facts = "crs local\nBus(b) @ since 2\nhasState(s, \"G\\u006f\") @ 12 issued 8\nhasGeo(l, POLYGON((0 0,1 0,1 1,0 0))) @ [1, 2]\n";
    let texts = [
        VANETZA, ORANGE, ODE, PERCEPTION, GEOJSON, STREETS, LANELETS, LOOPS, GPX, VISSIM, LONG_TABLE,
        OWL_XML, table, facts, &hex_lines,
    ];
    texts
        .into_iter()
        .map(Vec::from)
        .chain([pcapng(127, &on_air), capture(&etsi.map(|message| (0, message)))])
        .collect()
}

#[test]
fn every_reader_survives_mutation_and_truncation() {
    let folder = Folder::new().with("empty.ttl", PREFIXES);
    let open = |bytes: &[u8]| {
        Engine::open(&Sources::new().ontology(folder.path().join("empty.ttl")).data(folder.write("f", bytes)))
            .map(drop)
    };
    let edits = prop::collection::vec((any::<Index>(), 0..5, any::<u8>()), 1..4);
    for (seed, file) in files().into_iter().enumerate() {
        open(&file).unwrap();
        // The seeds of `fuzz/`.
        if let Some(corpus) = std::env::var_os("WAYSIDE_CORPUS") {
            std::fs::write(std::path::Path::new(&corpus).join(seed.to_string()), &file).unwrap();
        }
        let config = Config {
            cases: 120,
            rng_seed: RngSeed::Fixed(seed as u64),
            failure_persistence: None,
            ..Config::default()
        };
        let outcome = TestRunner::new(config).run(&edits, |edits| {
            let mut bytes = file.clone();
            for (place, kind, byte) in edits {
                let at = place.index(bytes.len());
                match kind {
                    0 => bytes.truncate(at + 1),
                    1 => bytes[at] = byte,
                    2 => bytes[at] ^= 1 << (byte % 8),
                    _ => drop(bytes.splice(
                        at..at + (kind - 3) as usize,
                        TOKENS[usize::from(byte) % TOKENS.len()].bytes(),
                    )),
                }
            }
            if let Err(refusal) = open(&bytes) {
                prop_assert!(refusal.to_string().contains("/f"), "it does not name the file: {refusal}");
            }
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("file {seed}: {failure}"));
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let laughs: String = (1..9)
        .map(|level| format!("<!ENTITY e{level} \"{}\">", format!("&e{};", level - 1).repeat(10)))
        .collect();
    let bomb = |root: &str| {
        format!("<?xml version=\"1.0\"?><!DOCTYPE a [<!ENTITY e0 \"ha\">{laughs}]><{root} a=\"&e8;\"/>")
    };
    let cases = [
        (format!("time,id,note\n0,a,{}", "a".repeat(65 << 20)), "64 MiB"),
        (format!("<gpx>{}", "<a>".repeat(100_000)), "128 deep"),
        (format!("<Ontology>{}", "<a>".repeat(100_000)), "128 deep"),
        (format!("{{\"type\": \"Point\", \"coordinates\": {}", "[".repeat(100_000)), "recursion limit"),
        (format!("{{\"@id\": \"a\", \"p\": {}", "[".repeat(100_000)), "limit"),
        (bomb("Ontology"), "64 MiB"),
        (bomb("RDF"), "64 MiB"),
        (format!("Lane(a)\nhasGeo(a, LINESTRING({}0 0))", "0 0,1 1,".repeat(500_000)), "vertices"),
    ];
    for (text, limit) in cases {
        Folder::new().with("f", text).run("inspect f").fails_with(&[limit]);
    }
}
