//! Clips of coloured blobs on grey, which the detectors in `models/` find.

use std::path::Path;

use opencv::core::{CV_8UC3, Mat, Rect, Scalar, Size, Vec3b};
use opencv::imgproc;
use opencv::prelude::*;
use opencv::videoio::{CAP_FFMPEG, VideoCapture, VideoWriter};

use crate::common::Folder;

pub const RED: Scalar = Scalar::new(20.0, 20.0, 240.0, 0.0);
pub const BLUE: Scalar = Scalar::new(240.0, 40.0, 20.0, 0.0);

/// 640 by 360 at 25 frames a second. `blobs` gets the frame's index.
pub fn write(path: &Path, frames: i32, blobs: impl Fn(i32) -> Vec<(Rect, Scalar)>) {
    let size = Size::new(640, 360);
    let mut writer =
        VideoWriter::new_with_backend(path, CAP_FFMPEG, i32::from_le_bytes(*b"mp4v"), 25.0, size, true)
            .unwrap();
    assert!(writer.is_opened().unwrap());
    for frame in 0..frames {
        let mut image = Mat::new_size_with_default(size, CV_8UC3, Scalar::all(100.0)).unwrap();
        for (place, colour) in blobs(frame) {
            imgproc::rectangle(&mut image, place, colour, imgproc::FILLED, imgproc::LINE_8, 0).unwrap();
        }
        writer.write(&image).unwrap();
    }
}

/// A car drives right at 100 pixels a second, and a person walks down at 25.
pub fn crossing(frame: i32) -> Vec<(Rect, Scalar)> {
    vec![(Rect::new(40 + 4 * frame, 240, 80, 40), RED), (Rect::new(500, 40 + frame, 24, 60), BLUE)]
}

/// With `name` of `frames` frames, and all the models.
pub fn folder(name: &str, frames: i32, blobs: impl Fn(i32) -> Vec<(Rect, Scalar)>) -> Folder {
    let folder = Folder::new();
    write(&folder.path().join(name), frames, blobs);
    for model in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/video/models").read_dir().unwrap() {
        let path = model.unwrap().path();
        std::fs::copy(&path, folder.path().join(path.file_name().unwrap())).unwrap();
    }
    folder
}

/// In each frame, whether there is a yellow pixel in this part.
pub fn has_yellow(path: &Path, part: impl Fn(i32) -> Rect) -> Vec<bool> {
    let (mut video, mut image, mut found) =
        (VideoCapture::from_file(path, CAP_FFMPEG).unwrap(), Mat::default(), Vec::new());
    while video.read(&mut image).unwrap() {
        let pixels = image.roi(part(found.len() as i32)).unwrap().clone_pointee();
        found.push(
            pixels
                .data_typed::<Vec3b>()
                .unwrap()
                .iter()
                .any(|pixel| pixel[0] < 80 && pixel[1] > 170 && pixel[2] > 200),
        );
    }
    found
}
