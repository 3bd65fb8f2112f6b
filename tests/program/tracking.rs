//! `wayside track`, and MOTChallenge files as data.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::json;

use crate::common::Folder;

/// Two boxes of 60 by 40 that cross, 100 frames long. `keep` gets the object and the frame, and gives its score.
fn crossing(keep: impl Fn(usize, i32) -> Option<f64>) -> String {
    let row = |(frame, object): (i32, usize)| {
        let (left, jitter) =
            ([100 + 5 * frame, 600 - 5 * frame][object], (frame * 7 + object as i32) % 3 - 1);
        Some(format!(
            "{frame},-1,{},{},60,40,{},-1,-1,-1\n",
            left + jitter,
            [200, 210][object] - jitter,
            keep(object, frame)?
        ))
    };
    (1..=100).cartesian_product(0..2).filter_map(row).collect()
}

/// Each track's left edges by frame.
fn tracked(detections: &str) -> Vec<BTreeMap<i32, f64>> {
    let output = Folder::new().with("det.txt", detections).run("track det.txt --fps 25").succeeded().stdout;
    let rows =
        output.lines().map(|line| line.split(',').map(|cell| cell.parse::<f64>().unwrap()).collect_vec());
    let by_id = rows.inspect(|row| assert_eq!(row.len(), 10)).into_group_map_by(|row| row[1] as u32);
    by_id
        .into_iter()
        .sorted_by_key(|(id, _)| *id)
        .map(|(_, rows)| rows.iter().map(|row| (row[0] as i32, row[2])).collect())
        .collect()
}

#[track_caller]
fn assert_both_cross(detections: &str) {
    let tracks = tracked(detections);
    assert_eq!(tracks.iter().map(BTreeMap::len).collect_vec(), [100, 100]);
    for frame in 1..=100 {
        let (a, b) = (f64::from(100 + 5 * frame), f64::from(600 - 5 * frame));
        assert!((tracks[0][&frame] - a).abs() < 2.0 && (tracks[1][&frame] - b).abs() < 2.0, "frame {frame}");
    }
}

#[test]
fn tracks_keep_their_ids_through_a_crossing_and_an_occlusion() {
    assert_both_cross(&crossing(|_, _| Some(0.9)));
    assert_both_cross(&crossing(|object, frame| (object == 1 || !(40..62).contains(&frame)).then_some(0.9)));
}

#[test]
fn doubtful_boxes_carry_a_track_on_but_start_none() {
    assert_both_cross(&crossing(|_, frame| Some(if (20..80).contains(&frame) { 0.2 } else { 0.9 })));
    assert_eq!(tracked(&crossing(|object, _| Some([0.9, 0.2][object]))).len(), 1);
    assert_both_cross(
        &(crossing(|_, _| Some(0.9)) + "7,-1,900,500,50,50,0.95,-1,-1,-1\n8,-1,900,500,50,50,0.95,-1,-1,-1"),
    );
}

#[test]
fn the_order_and_spelling_of_rows_do_not_matter() {
    let clean = crossing(|_, _| Some(0.9));
    let header = "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n";
    let spreadsheet = format!("\u{feff}Detections\r\n{header}{clean}").replace(',', ";").replace('.', ",");
    for variant in [
        clean.lines().rev().join("\r\n"),
        clean.replace(',', " "),
        clean.replace(",-1,-1,-1", ""),
        spreadsheet,
    ] {
        assert_eq!(tracked(&variant), tracked(&clean));
        let rows = Folder::new()
            .with("det.txt", variant)
            .query("q(v) : RoadUser(v)", "--data det.txt --fps 25")
            .rows();
        assert_eq!(rows, json!([["det_1"], ["det_2"]]));
    }
}

#[test]
fn tracks_are_data_in_pixels_with_the_row_negated() {
    let folder = Folder::new()
        .with("MOT17-02/gt/gt.txt", "1,7,10,20,30,40,1,3,1.0\n11,7,12,20,30,40,1,3,0.5\n1,8,0,0,5,5,0,9,1")
        .with("MOT17-02/seqinfo.ini", "[Sequence]\nframeRate=20\n");
    let query = "q(v, t, n, p, b, c) : Car(v), seenBy(v, camera), pos(v, p)[all] @ t, box(v, b)[at t], frame(camera, n)[at t], confidence(v, c)[at t], t > 0";
    let outcome = folder.query(query, "--data MOT17-02/gt/gt.txt").says(&["skipped 1 row"]);
    assert_eq!(
        outcome.rows(),
        json!([["MOT17-02_7", 0.5, 11, "POINT(27 -60)", "POLYGON((12 -60,42 -60,42 -20,12 -20,12 -60))", 1]])
    );
}

#[test]
fn bad_rows_are_refused_with_their_line() {
    let with = |rest: &str| {
        Folder::new()
            .with("t.txt", format!("1,1,10,10,5,5,1,-1,-1,-1\n{rest}"))
            .run("check --data t.txt --fps 25")
    };
    with("2,1,10,10").fails_with(&["t.txt:2", "4 columns"]);
    with("2,1,10,ten,5,5").fails_with(&["t.txt:2", "`ten`"]);
    with("2,1,10,nan,5,5").fails_with(&["t.txt:2", "`nan`"]);
    with("2.5,1,10,10,5,5").fails_with(&["t.txt:2", "whole numbers"]);
    with("1,1,20,10,5,5").fails_with(&["t.txt:2", "on line 1 already"]);
    with("2,-1,20,10,5,5").fails_with(&["t.txt:2", "has no id"]);
    with("99999999999,1,20,10,5,5").fails_with(&["t.txt:2", "too far on"]);
    with(&(0..2001).map(|id| format!("2,{id},1,1,5,5\n")).join("")).fails_with(&["the limit is 2000"]);
    Folder::new().with("t.txt", "1,1,10,10,5,5").run("track t.txt").fails_with(&["t.txt", "--fps 25"]);
}

#[cfg(not(feature = "video"))]
#[test]
fn a_build_without_video_says_how_to_get_it() {
    let folder = Folder::new().with("clip.mp4", b"\0\0\0\x18ftypisom\0\0\0\0");
    folder.run("check --data clip.mp4").fails_with(&["clip.mp4", "scripts/setup-video", "--features video"]);
}
