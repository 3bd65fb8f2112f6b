//! `wayside report`, and the patterns that it is made of.

mod conflicts;
mod controller;
mod files;
mod gates;
mod movements;

use crate::common::Folder;
use crate::scene::Scene;

/// Runs a study of these flags into the folder `out`.
fn study(folder: &Folder, flags: &str) {
    folder.run(&format!("report --out out {flags}")).succeeded();
}

fn text(folder: &Folder, file: &str) -> String {
    std::fs::read_to_string(folder.path().join(file)).unwrap()
}

/// The rows of one of the study's tables, with these columns. Numbers are rounded to a tenth.
fn table(folder: &Folder, name: &str, columns: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_path(folder.path().join(format!("out/{name}.csv"))).unwrap();
    let titles = reader.headers().unwrap().clone();
    let places: Vec<usize> =
        columns.split(' ').map(|title| titles.iter().position(|own| own == title).expect(title)).collect();
    let cell = |text: &str| {
        text.parse::<f64>().map_or(text.into(), |number| ((number * 10.0).round() / 10.0).to_string())
    };
    let row = |record: csv::StringRecord| {
        places.iter().map(|place| cell(&record[*place])).collect::<Vec<_>>().join(" ")
    };
    reader.records().map(|record| row(record.unwrap())).collect()
}

/// A gates file with each of these lines.
fn gates(lines: &[(&str, [[f64; 2]; 2])]) -> String {
    let feature = |(name, line): &(&str, _)| serde_json::json!({"type": "Feature", "properties": {"name": name}, "geometry": {"type": "LineString", "coordinates": line}});
    serde_json::json!({"type": "FeatureCollection", "features": lines.iter().map(feature).collect::<Vec<_>>()}).to_string()
}

/// A crossroads without a map. From each arm, one car turns left, two go straight on and three turn right.
fn busy_crossroads() -> Scene {
    let mut scene = Scene::without_map();
    let from_west = [
        [(-60.0, -2.0), (2.0, -2.0), (2.0, 60.0)],
        [(-60.0, -2.0), (0.0, -2.0), (60.0, -2.0)],
        [(-60.0, -2.0), (-2.0, -2.0), (-2.0, -60.0)],
    ];
    for quarter in 0..4 {
        for (number, way) in (0..).zip([0, 1, 1, 2, 2, 2]) {
            let (start, name) = (f64::from(15 * (6 * quarter + number)), format!("c{quarter}{number}"));
            let turned = |point: (f64, f64)| (0..quarter).fold(point, |(x, y), _| (-y, x));
            let path = [0, 1, 2].map(|leg| {
                (start + 6.0 * leg as f64, turned(from_west[way][leg]).0, turned(from_west[way][leg]).1)
            });
            scene = scene.car(&name, &path);
        }
    }
    scene
}
