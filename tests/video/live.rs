//! A camera as a live source.

use std::time::Duration;

use opencv::core::Rect;
use serde_json::json;

use crate::clips::{self, RED};
use crate::common::{Database, Folder};
use crate::running::{Running, eventually};
use crate::servers;

const SECONDS: i32 = 16;

/// A car crosses the picture at 100 pixels a second, every 8 s. The camera hangs up on each viewer after 16 s.
fn camera(viewers: usize) -> (Folder, String) {
    let folder = clips::folder("clip.ts", 25 * SECONDS, |frame| {
        vec![(Rect::new(4 * (frame % 200) - 80, 240, 80, 40), RED)]
    });
    folder.write("points.csv", "u,v,x,y\n0,0,0,36\n640,0,64,36\n640,360,64,0\n0,360,0,0");
    let stream = std::fs::read(folder.path().join("clip.ts")).unwrap();
    let pause = Duration::from_secs(SECONDS as u64) / stream.len().div_ceil(7 * 188) as u32;
    let port = servers::camera(stream, &vec![1; viewers], pause);
    (
        folder,
        format!(
            "--data rtsp://viewer:secret@127.0.0.1:{port}/gate --model yolox.onnx --calibration points.csv"
        ),
    )
}

#[test]
fn alerts_come_while_the_camera_runs_and_again_after_it_was_lost() {
    let (folder, flags) = camera(2);
    folder.write("q.cq", "crossed(v, kmh) @ start(i) : Car(v), passes(v, LINESTRING(45 0, 45 36)) @ i, speed(v, s)[avg, 1s], kmh = round(s / 4) * 4");
    let watch = Running::start(&folder, &format!("watch q.cq --every 200ms {flags}"));
    let before = watch.awaits("stopped sending").stdout();
    assert!(before.contains("kmh=36"), "{before}");
    watch.awaits("is back");
    eventually(
        || watch.stderr(),
        || watch.stdout().matches("kmh=36").count() > before.matches("kmh=36").count(),
    );
    let outcome = watch.signal("TERM").succeeded();
    assert!(
        !outcome.stderr.contains("secret") && !outcome.stderr.contains("late fact"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn facts_reach_the_database_while_the_camera_runs() {
    let ((folder, flags), database) = (camera(1), Database::new());
    let ingest = Running::start(&folder, &format!("ingest --db {} {flags}", database.url));
    ingest.awaits("listening on rtsp");
    let cars = || {
        folder
            .query(
                "q(camera) : Car(v), seenBy(v, camera), speed(v, _)[all]",
                &format!("--db {}", database.url),
            )
            .stdout
    };
    eventually(|| ingest.stderr(), || cars().contains(&json!("127_0_0_1_gate").to_string()));
    ingest.signal("TERM").succeeded();
}

#[test]
fn a_detector_that_falls_behind_drops_frames_and_says_so() {
    let (folder, flags) = camera(3);
    let costly = "--detect-width 4096 --accuracy 1 --latency 0 --detect-still";
    Running::start(&folder, &format!("watch -e q(v):Car(v) --every 1s {flags} {costly}"))
        .awaits("the detector is behind, and has dropped");
}

#[test]
fn a_query_s_geometry_is_in_pixels_without_a_calibration() {
    let (folder, flags) = camera(1);
    folder.write("q.cq", "crossed(v) @ start(i) : Car(v), passes(v, LINESTRING(300 0, 300 -360)) @ i");
    let flags = flags.replace(" --calibration points.csv", "");
    let watch = Running::start(&folder, &format!("watch q.cq --every 200ms {flags}"));
    eventually(|| watch.stderr(), || watch.stdout().contains("v="));
    watch.signal("TERM").succeeded();
}
