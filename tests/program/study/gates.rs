//! Counts, spot speeds and travel times at gates.

use super::{gates, study, table};
use crate::scene::{SCENE, Scene};

const ACROSS: [(&str, [[f64; 2]; 2]); 2] =
    [("first", [[0.0, 9.0], [0.0, -9.0]]), ("second", [[50.0, 9.0], [50.0, -9.0]])];

#[test]
fn crossings_are_counted_by_direction_and_class_with_one_speed_each() {
    let scene = Scene::without_map()
        .car("slow", &[(0.0, -21.0, -2.0), (20.0, 79.0, -2.0)])
        .car("fast", &[(30.0, -21.0, -2.0), (40.0, 79.0, -2.0)])
        .user("Bicycle", "back", &[(50.0, 79.0, 2.0), (70.0, -21.0, 2.0)])
        .user("Pedestrian", "past", &[(0.0, -9.0, 12.0), (15.0, 9.0, 12.0)]);
    let folder = scene.folder().with("g.geojson", gates(&ACROSS));
    study(&folder, &format!("{SCENE} --gates g.geojson --period 1min"));
    assert_eq!(
        table(&folder, "gates", "period gate direction class count"),
        [
            "0 first Forward Car 2",
            "0 second Backward Bicycle 1",
            "0 second Forward Car 2",
            "60 first Backward Bicycle 1"
        ]
    );
    assert_eq!(
        table(&folder, "speeds", "gate direction count mean_kmh"),
        ["first Forward 2 27", "second Forward 2 27"]
    );
    assert_eq!(
        table(&folder, "travel_times", "from to class count mean_s"),
        ["first second Car 2 7.5", "second first Bicycle 1 10"]
    );
    assert_eq!(table(&folder, "coverage", "period seconds"), ["0 60", "60 9.8"]);
}

#[test]
fn wavering_at_a_gate_counts_once_and_turning_back_not_at_all() {
    let wavering = |last: f64| {
        [
            (0.0, -20.0, 0.0),
            (4.0, 0.5, 0.0),
            (5.0, -0.4, 0.0),
            (6.0, 0.5, 0.0),
            (7.0, -0.4, 0.0),
            (12.0, last, 0.0),
        ]
    };
    for (last, counts) in [(20.0, vec!["Forward 1"]), (-20.0, vec![])] {
        let folder =
            Scene::without_map().car("c", &wavering(last)).folder().with("g.geojson", gates(&ACROSS[..1]));
        study(&folder, &format!("{SCENE} --gates g.geojson"));
        assert_eq!(table(&folder, "gates", "direction count"), counts);
    }
}
