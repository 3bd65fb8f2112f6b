//! Video through the real OpenCV and ONNX Runtime.

mod clips;
#[path = "../common/mod.rs"]
mod common;
mod live;
#[path = "../live/running.rs"]
mod running;
mod servers;

use std::io::{BufRead, BufReader};

use opencv::core::{Rect, Scalar};
use serde_json::{Value, json};

use crate::clips::{RED, crossing};
use crate::common::{Database, Folder, Outcome};

const CLIP: &str = "--data clip.mp4 --model yolox.onnx";
const FRAMES: &str = "q(n) : frame(_, n)[count, all]";

/// How often the detector ran at each size, from the summary.
fn detector_runs(outcome: &Outcome) -> Vec<(u32, u32)> {
    let listed = outcome.stderr.split("the detector saw ").nth(1).unwrap().split(" on ").next().unwrap();
    let pair = |words: Vec<&str>| (words[2].parse().unwrap(), words[0].parse().unwrap());
    listed.split(", ").map(|entry| pair(entry.split(' ').collect())).collect()
}

#[test]
fn every_layout_finds_the_same_road_users_in_the_same_places() {
    let folder = clips::folder("clip.mp4", 50, crossing);
    let query = "kind(v, 1) : Car(v), pos(v, p)[at 1], near(p, POINT(180 -280), 4)
        kind(v, 2) : Pedestrian(v), pos(v, p)[at 1], near(p, POINT(512 -125), 4)
        q(kind, c, camera, n) : kind(v, kind), colour(v, c), seenBy(v, camera), box(v, n)[count, all]";
    for model in ["yolox", "yolov5", "yolov8", "yolov10", "detr", "rt-detr"] {
        let rows = folder.query(query, &format!("--data clip.mp4 --model {model}.onnx")).rows();
        assert_eq!(rows, json!([[1, "Red", "clip", 50], [2, "Blue", "clip", 50]]), "{model}");
    }
    let renamed =
        folder.query("q(count(v)) : Bus(v)", "--data clip.mp4 --model yolov8.onnx --labels bus,dog");
    assert_eq!(renamed.rows(), json!([[1]]));
}

#[test]
fn a_calibrated_clip_goes_through_postgis_to_a_speed() {
    let (folder, database) = (clips::folder("clip.mp4", 75, crossing), Database::new());
    folder.write("points.csv", "u,v,x,y\n0,0,0,36\n640,0,64,36\n640,360,64,0\n0,360,0,0");
    let ingest = || {
        folder
            .run(&format!("ingest --db {} {CLIP} --calibration points.csv --start 100", database.url))
            .succeeded()
    };
    ingest().says(&["75 frames and 2 tracks"]);
    ingest().says(&["Ingested 0 new facts"]);
    let stored = format!("--db {}", database.url);
    let query = "q(v, kmh, h) : Car(v), speed(v, s)[median, all], kmh = round(s), heading(v, d)[median, all], h = round(d)";
    assert_eq!(folder.query(query, &stored).rows(), json!([["clip_100_1", 36, 90]]));
    let with_a_car =
        folder.run(&format!("query papers/video-q2 {stored} --at 102 --set window=1s --format json"));
    assert_eq!(with_a_car.rows(), json!([["clip", 26]]));
}

#[test]
fn batches_end_at_the_latency_bound_and_at_a_change_of_scene() {
    let flash = |frame| {
        if (11..13).contains(&frame) {
            vec![(Rect::new(0, 0, 640, 200), Scalar::all(0.0))]
        } else {
            Vec::new()
        }
    };
    let folder = clips::folder("clip.mp4", 50, |frame| [crossing(frame), flash(frame)].concat());
    let runs = |flags: &str| {
        detector_runs(&folder.query(FRAMES, &format!("{CLIP} --accuracy 1 {flags}")).succeeded())
    };
    assert_eq!(runs("--latency 0 --detect-still"), [(640, 50)]);
    // Frames 0, 11, 13 and 38.
    assert_eq!(runs("--latency 1s"), [(640, 4)]);
}

#[test]
fn a_still_scene_is_seldom_detected_and_keeps_its_tracks() {
    let folder = clips::folder("clip.mp4", 100, |_| crossing(0));
    let outcome = folder.query("q(v, n) : Car(v), pos(v, n)[count, all]", &format!("{CLIP} --accuracy 1"));
    assert_eq!(detector_runs(&outcome), [(640, 4)]);
    assert_eq!(outcome.rows(), json!([["clip_1", 100]]));
}

#[test]
fn the_resolution_falls_as_far_as_it_keeps_the_accuracy_and_rises_with_a_new_scene() {
    // A stripe this thin falls between the pixels of a small image.
    let thin = |frame: i32| {
        vec![
            (Rect::new(0, 0, 640, 360), Scalar::all(30.0)),
            (Rect::new(109 + 2 * frame, 100, 2, 60), Scalar::all(255.0)),
        ]
    };
    let folder = clips::folder("clip.mp4", 100, crossing);
    clips::write(&folder.path().join("cut.mp4"), 200, |frame| {
        if frame < 100 { crossing(frame) } else { thin(frame) }
    });
    let runs = |clip: &str| {
        detector_runs(&folder.query(FRAMES, &format!("--data {clip} --model yolox.onnx")).succeeded())
    };
    let (steady, cut) = (runs("clip.mp4"), runs("cut.mp4"));
    assert!(matches!(steady[..], [(640, ..=6), (256, 14..)]), "{steady:?}");
    assert!(matches!(cut[..], [(640, _), (480, 10..), lowest] if lowest == steady[1]), "{cut:?}");
}

#[test]
fn the_annotated_clip_marks_the_answers_while_they_hold() {
    let folder = clips::folder("clip.mp4", 50, crossing);
    folder
        .query("q(v) : Car(v), now() >= 1", &format!("{CLIP} --annotate out.mp4"))
        .succeeded()
        .says(&["Wrote out.mp4"]);
    let out = folder.path().join("out.mp4");
    assert_eq!(
        clips::has_yellow(&out, |frame| Rect::new(36 + 4 * frame, 250, 10, 10)),
        [[false; 25], [true; 25]].concat()
    );
    assert!(!clips::has_yellow(&out, |_| Rect::new(480, 30, 60, 130)).contains(&true));
    folder.query(FRAMES, &format!("{CLIP} --annotate ./clip.mp4")).fails_with(&["would overwrite"]);
}

#[test]
fn a_truncated_clip_keeps_its_frames_or_says_why_not() {
    for name in ["clip.mkv", "clip.avi", "clip.mp4"] {
        let folder = clips::folder(name, 100, crossing);
        let whole = std::fs::read(folder.path().join(name)).unwrap();
        let flags = format!("--data {name} --model yolox.onnx");
        assert!(!folder.query(FRAMES, &flags).succeeded().stderr.contains("warning"));
        folder.write(name, &whole[..whole.len() / 2]);
        let outcome = folder.query("q(n) : Car(v), pos(v, n)[count, all]", &flags);
        if name == "clip.mp4" {
            outcome.fails_with(&["clip.mp4", "cannot be decoded", "truncated"]);
        } else {
            let kept = outcome.says(&[name, "truncated", "are kept"]).rows()[0][0].as_u64().unwrap();
            assert!((20..80).contains(&kept), "{kept}");
        }
    }
}

#[test]
fn a_clip_that_is_tagged_as_turned_is_read_upright() {
    let folder = clips::folder("clip.mp4", 25, |_| vec![(Rect::new(40, 60, 80, 40), RED)]);
    let mut bytes = std::fs::read(folder.path().join("clip.mp4")).unwrap();
    let matrix = bytes.windows(4).position(|name| name == b"tkhd").unwrap() + 44;
    // Quarter turns clockwise, as phones write them, each with the middle of the car's lower edge.
    for ([cos, sin], foot) in [([0, 1], "280 -120"), ([-1, 0], "560 -300"), ([0, -1], "80 -600")] {
        let entries = [cos, sin, 0, -sin, cos].map(|entry: i32| (entry << 16).to_be_bytes());
        bytes[matrix..matrix + 20].copy_from_slice(&entries.concat());
        folder.write("clip.mp4", &bytes);
        let query = format!("q(v) : Car(v), pos(v, p)[last, 1s], near(p, POINT({foot}), 5)");
        assert_eq!(folder.query(&query, CLIP).rows(), json!([["clip_1"]]), "{foot}");
    }
}

#[test]
fn a_wrong_model_or_runtime_is_named() {
    let folder = clips::folder("clip.mp4", 3, crossing).with("notes.mp4", "no film");
    let with = |model: &str| folder.query(FRAMES, &format!("--data clip.mp4 --model {model}"));
    with("classifier.onnx").fails_with(&["classifier.onnx", "does not give boxes", "YOLOX"]);
    with("make.py").fails_with(&["make.py", "no ONNX model"]);
    with("missing.onnx").fails_with(&["missing.onnx", "no such model file"]);
    with("yolox.onnx --labels car,bus").fails_with(&["80 classes, but 2 labels"]);
    with("yolov8.onnx --labels cat,dog").fails_with(&["none of its classes is a road user"]);
    folder.query(FRAMES, "--data notes.mp4").fails_with(&["notes.mp4", "not a video"]);
    let mut command = folder.command(&["track", "clip.mp4", "--model", "yolox.onnx"]);
    Outcome::of(command.env("ORT_DYLIB_PATH", "nowhere.so"))
        .fails_with(&["nowhere.so", "scripts/setup-video"]);
}

#[test]
fn a_model_is_downloaded_by_name_once() {
    let folder = clips::folder("clip.mp4", 25, crossing);
    let hub = servers::hub(std::fs::read(folder.path().join("yolox.onnx")).unwrap());
    let with = |model: &str| {
        let mut command = folder.command(&["track", "clip.mp4", "--model", model]);
        for proxy in
            ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "HF_TOKEN"]
        {
            command.env_remove(proxy);
        }
        Outcome::of(command.env("HF_ENDPOINT", &hub).env("HF_HOME", folder.path().join("cache")))
    };
    with("makers/other").fails_with(&["makers/other cannot be downloaded", "404"]);
    let expected = with("yolox.onnx").succeeded().stdout;
    assert_eq!(expected.lines().count(), 50);
    for _ in 0..2 {
        assert_eq!(with("makers/blobs").succeeded().stdout, expected);
    }
}

fn live(rounds: usize) -> (Folder, String) {
    let folder = clips::folder("clip.ts", 200, |frame| vec![(Rect::new(40 + 2 * frame, 240, 80, 40), RED)]);
    let port = servers::camera(
        std::fs::read(folder.path().join("clip.ts")).unwrap(),
        &[rounds],
        std::time::Duration::from_millis(20),
    );
    (folder, format!("rtsp://viewer:secret@127.0.0.1:{port}/gate"))
}

#[test]
fn a_dropped_stream_keeps_what_it_showed_and_hides_its_password() {
    let (folder, url) = live(1);
    let query = "q(camera, n) : Car(v), seenBy(v, camera), pos(v, n)[count, all], now() > 1700000000";
    let outcome = folder
        .query(query, &format!("--data {url} --model yolox.onnx"))
        .says(&["stopped sending", "are kept"]);
    assert!(!outcome.stderr.contains("secret"));
    let rows = outcome.rows();
    assert!(rows[0][0] == "127_0_0_1_gate" && rows[0][1].as_u64().unwrap() > 100, "{rows}");
    folder
        .query(FRAMES, &format!("--data {url} --model yolox.onnx"))
        .fails_with(&["/gate", "cannot be opened"]);
}

#[test]
fn a_live_camera_ends_after_its_duration_or_at_ctrl_c() {
    let (folder, url) = live(100);
    let frames = folder.query(FRAMES, &format!("--data {url} --model yolox.onnx --duration 2s")).rows();
    assert!((40..=52).contains(&frames[0][0].as_u64().unwrap()), "{frames}");

    let (folder, url) = live(100);
    let mut child = folder
        .command(&["query", "-e", FRAMES, "--format=json", "--data", &url, "--model=yolox.onnx"])
        .spawn()
        .unwrap();
    let mut messages = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(messages.next().unwrap().unwrap().contains("Ctrl-C"));
    assert!(
        std::process::Command::new("kill")
            .args(["-INT", &child.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{:?}", messages.collect::<Vec<_>>());
    assert!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["rows"][0][0].as_u64() >= Some(1));
}
