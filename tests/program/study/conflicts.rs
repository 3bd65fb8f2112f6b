//! Conflicts, and what only looks like one.

use super::{study, table};
use crate::scene::{SCENE, Scene};

fn conflicts(scene: Scene, name: &str, columns: &str) -> Vec<String> {
    let folder = scene.folder();
    study(&folder, SCENE);
    table(&folder, name, columns)
}

#[test]
fn a_late_braker_is_one_rear_end_conflict_with_its_least_time() {
    // At 10 m/s until 8 m behind the other's rear, less one step.
    let scene = Scene::without_map()
        .with("vehicleLength(ahead, 4)")
        .car("ahead", &[(0.0, -10.0, 0.0), (2.0, 0.0, 0.0), (20.0, 0.0, 0.0)]);
    let scene =
        scene.car("behind", &[(0.0, -112.0, 0.0), (10.0, -12.0, 0.0), (14.0, -8.0, 0.0), (20.0, -8.0, 0.0)]);
    assert_eq!(
        conflicts(scene, "conflicts", "user other kind min_ttc class kmh other_kmh"),
        ["behind ahead RearEnd 0.9 Car 36 0"]
    );
}

#[test]
fn a_right_turn_just_behind_a_cyclist_is_a_turning_conflict() {
    let scene = Scene::without_map().user("Bicycle", "bike", &[(0.0, -40.0, -8.0), (16.0, 40.0, -8.0)]);
    let scene = scene.car("car", &[(0.0, -40.0, 0.0), (8.0, 0.0, 0.0), (16.0, 0.0, -40.0)]);
    assert_eq!(
        conflicts(scene, "turning_conflicts", "user other kind turn other_class"),
        ["car bike Crossing Right Bicycle"]
    );
}

#[test]
fn a_turn_that_points_at_a_waiting_car_for_a_moment_is_none() {
    let bend = |step: i32| (f64::from(step) * std::f64::consts::FRAC_PI_2 / 10.0).sin_cos();
    let arc = (0..=10)
        .map(|step| (6.0 + 0.2 * f64::from(step), 8.0 * bend(step).0 - 8.0, 8.0 * bend(step).1 - 8.0));
    let path: Vec<_> = [(0.0, -45.0, 0.0)].into_iter().chain(arc).chain([(14.0, 0.0, -45.0)]).collect();
    let waiting = |x: f64| {
        Scene::without_map()
            .car("turning", &path)
            .car("waiting", &[(0.0, x, -18.0), (2.0, x, -8.0), (14.0, x, -8.0)])
    };
    assert_eq!(conflicts(waiting(3.3), "conflicts", "user"), [""; 0]);
    assert_eq!(conflicts(waiting(0.5), "conflicts", "user"), ["turning"]);
}
