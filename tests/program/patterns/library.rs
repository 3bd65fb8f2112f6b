//! The bundled queries as a whole.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;

use super::finds;
use crate::common::{Database, Folder};
use crate::scene::{SCENE, Scene};

#[test]
fn the_slides_queries_find_what_they_ask_for() {
    let round_a_block = [(0.0, 0.0, 0.0), (17.4, 174.0, 0.0), (22.4, 174.0, 50.0), (31.0, 88.0, 50.0)];
    finds(
        &Scene::without_map().car("c", &round_a_block).straight("s", 0.0).folder(),
        "papers/slides-q4 --from 30 --to 30",
        1,
        &["c"],
    );
    let demo = |name: &str| {
        Folder::new().run(&format!("query papers/{name} --data demo --at 60 --format json")).rows()
    };
    let onward =
        Scene::crossroads().with("Intersection(y)\nhasGeo(y, POLYGON((50 -9, 60 -9, 60 9, 50 9, 50 -9)))");
    let onward = onward.straight("a", 0.0).straight("b", 4.0).turning_left("c", 2.0).folder();
    let counts =
        onward.run(&format!("query papers/slides-q2 {SCENE} --set first=x --set second=y --format json"));
    assert_eq!(counts.rows(), json!([[2, 0]]));
    assert!(demo("slides-q3")[0].as_array().unwrap()[1..].iter().all(|mean| mean.as_f64().unwrap() > 0.0));
    assert_ne!(demo("slides-q1"), json!([]));
}

#[test]
fn every_listed_pattern_answers_alike_from_both_stores() {
    let (folder, database) = (Folder::new(), Database::new());
    folder.run(&format!("ingest --db {} demo", database.url)).succeeded();
    let listing = folder.run("patterns").succeeded().stdout;
    assert!(listing.lines().count() > 30);
    for name in listing.lines().filter_map(|line| line.split(' ').next()) {
        let answer =
            |source: &str| folder.run(&format!("query {name} {source} --at 33 --format json")).succeeded();
        let (stored, read) = (answer(&format!("--db {}", database.url)), answer("--data demo"));
        assert_eq!(stored.stdout, read.stdout, "{name}");
        let is_empty = stored.stdout.contains("\"rows\": []");
        let notes = stored.stderr.lines().filter(|line| !line.contains("`wayside events "));
        let notes: Vec<bool> = notes.map(|line| line.starts_with("No rows at 33:")).collect();
        assert_eq!(notes, if is_empty { vec![true] } else { Vec::new() }, "{name}: {}", stored.stderr);
        if !name.starts_with("papers/") {
            let events = |source: &str| folder.run(&format!("events {name} {source} --format json")).rows();
            assert_eq!(events(&format!("--db {}", database.url)), events("--data demo"), "{name}");
        }
    }
}

#[test]
fn no_pattern_changes_the_rules_of_another_that_is_used_with_it() {
    let queries = Path::new(env!("CARGO_MANIFEST_DIR")).join("queries");
    let files = [queries.join("lib"), queries].map(|folder| folder.read_dir().unwrap()).into_iter().flatten();
    let mut owners = BTreeMap::new();
    for file in files.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
        let text = std::fs::read_to_string(&file).unwrap();
        let heads = text.lines().filter_map(|line| Some(line.split_once('(')?.0));
        for head in heads.filter(|head| head.chars().all(char::is_alphanumeric)) {
            assert_eq!(owners.entry(head.to_owned()).or_insert(file.clone()), &file, "{head}");
        }
    }
    assert!(owners.contains_key("violation") && owners.contains_key("moved"));
}

#[test]
fn a_pattern_is_silent_about_data_with_the_name_of_one_of_its_rules() {
    let folder = Scene::crossroads().straight("c", 0.0).with("present(c, 1)").folder();
    assert_eq!(
        folder.run(&format!("query lane-density {SCENE} --at 5 --format json")).succeeded().stderr,
        ""
    );
    assert_eq!(
        folder.query("use \"lane-density.cq\"\nq(v, n) : present(v, n)", SCENE).rows(),
        json!([["c", 1]])
    );
}
