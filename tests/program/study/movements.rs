//! Turning movements and approaches.

use super::{busy_crossroads, study, table, text};
use crate::common::{Database, Folder};
use crate::scene::{SCENE, Scene};

#[test]
fn arms_are_found_from_the_tracks_and_can_be_renamed() {
    let folder = busy_crossroads().car("lost", &[(400.0, -60.0, -2.0), (405.0, -8.0, -2.0)]).folder();
    study(&folder, SCENE);
    let found = table(&folder, "movements", "from to turn class count");
    assert_eq!(found.len(), 12);
    assert_eq!(found[9..], ["West East Straight Car 2", "West North Left Car 1", "West South Right Car 3"]);
    assert_eq!(table(&folder, "uncounted", "reason tracks"), ["The track ended before leaving by an arm 1"]);

    folder.write("edited.geojson", text(&folder, "out/gates.geojson").replace("West", "Wharf Road"));
    study(&folder, &format!("{SCENE} --gates edited.geojson"));
    let renamed: Vec<String> = found.iter().map(|row| row.replace("West", "Wharf Road")).collect();
    assert_eq!(table(&folder, "movements", "from to turn class count"), renamed);
}

#[test]
fn a_track_that_starts_inside_counts_if_its_arm_can_be_told() {
    let folder = busy_crossroads().user("Bus", "late", &[(400.0, -7.0, -2.0), (407.0, 60.0, -2.0)]).folder();
    study(&folder, SCENE);
    assert!(table(&folder, "movements", "from to class count").contains(&"West East Bus 1".into()));
}

#[test]
fn no_arms_are_made_up_where_traffic_runs_all_ways() {
    let across = |scene: Scene, n: i32| {
        let (start, (x, y)) = (f64::from(10 * n), f64::from(n * 7).to_radians().sin_cos());
        let aside = f64::from(n % 5 - 2) * 5.0;
        scene.car(
            &format!("c{n}"),
            &[
                (start, aside * y - 9.0 * x, -aside * x - 9.0 * y),
                (start + 3.0, aside * y + 9.0 * x, 9.0 * y - aside * x),
            ],
        )
    };
    let folder = (0..50).fold(Scene::without_map(), across).folder();
    study(&folder, &format!("{SCENE} --out page.html"));
    assert!(text(&folder, "page.html").contains("<b>Turning movements</b> would need"));
}

#[test]
fn the_peak_hour_is_of_whole_periods() {
    let starts = [0, 1000, 1100, 1900, 2800, 2900, 3000, 3700, 3800, 4500, 4530, 4560, 4590, 4620];
    let scene = starts
        .iter()
        .fold(Scene::crossroads(), |scene, start| scene.straight(&format!("c{start}"), f64::from(*start)));
    let folder = scene.folder();
    study(&folder, &format!("{SCENE} --out page.html"));
    assert_eq!(table(&folder, "peak_hours", "junction start end count factor"), ["x 900 4500 8 0.7"]);
    assert_eq!(table(&folder, "movements", "period count").last().unwrap(), "4500 5");
    assert!(text(&folder, "page.html").contains("<td>01:15 *</td>"));
}

#[test]
fn an_approach_has_its_queue_delay_and_stops() {
    let waits = |x: f64| [(0.0, x - 80.0, -2.0), (8.0, x, -2.0), (28.0, x, -2.0), (40.0, x + 120.0, -2.0)];
    let scene =
        Scene::crossroads().with("speedLimit(west2, 36)").car("a", &waits(-11.0)).car("b", &waits(-18.0));
    let folder = scene.car("c", &waits(-25.0)).straight("free", 50.0).folder();
    study(&folder, SCENE);
    assert_eq!(table(&folder, "queues", "arm max_metres max_vehicles"), ["West 15 3"]);
    assert_eq!(table(&folder, "approaches", "arm count delay_s stops p85_kmh"), ["West 4 15 0.8 36"]);
}

#[test]
fn a_database_gives_the_study_of_its_files() {
    for (folder, data) in [(Folder::new(), "--data demo"), (busy_crossroads().folder(), SCENE)] {
        let database = Database::new();
        folder.run(&format!("ingest --db {} {data}", database.url)).succeeded();
        folder.run(&format!("report --db {} --out stored", database.url)).succeeded();
        study(&folder, data);
        assert!(table(&folder, "movements", "count").len() > 5);
        for file in folder.path().join("out").read_dir().unwrap().map(|entry| entry.unwrap().file_name()) {
            let [read, stored] =
                ["out", "stored"].map(|study| text(&folder, &format!("{study}/{}", file.display())));
            assert_eq!(read, stored, "{}", file.display());
        }
    }
}
