//! Frames and their times, from a clip, a stream or a device.

use std::time::Instant;

use opencv::core::{self, LogLevel, Mat, Vector, set_log_level};
use opencv::prelude::*;
use opencv::videoio::{self, VideoCapture};

use super::opencv_failed;
use crate::camera::Feed;
use crate::diagnostic::{Diagnostic, Result, counted};
use crate::model::Time;

/// Milliseconds of silence after which a stream counts as dropped.
const TIMEOUT: i32 = 10_000;
/// For a source that states no usable rate.
const USUAL_RATE: f64 = 25.0;
/// Containers count some frames that are never shown.
const COUNT_TOLERANCE: f64 = 0.98;

pub struct Capture {
    video: VideoCapture,
    feed: Feed,
    pub rate: f64,
    has_given_rate: bool,
    /// OpenCV's code for the turn that sets a frame upright.
    turn: Option<i32>,
    /// Frames that a clip says it has.
    announced: f64,
    pub frames_read: usize,
    /// Of the last frame.
    seconds: f64,
    first: Option<FirstFrame>,
}

#[derive(Clone, Copy)]
struct FirstFrame {
    stamp: f64,
    arrival: Instant,
    clock: Time,
}

impl Capture {
    /// `rate` replaces the source's own times.
    pub fn open(feed: &Feed, rate: Option<f64>) -> Result<Self> {
        set_log_level(LogLevel::LOG_LEVEL_SILENT).map_err(opencv_failed)?;
        let timeouts = Vector::from_slice(&[
            videoio::CAP_PROP_OPEN_TIMEOUT_MSEC,
            TIMEOUT,
            videoio::CAP_PROP_READ_TIMEOUT_MSEC,
            TIMEOUT,
        ]);
        let (video, cause, hint) = match feed {
            // An absolute path, so that FFmpeg takes no part of it for a protocol.
            Feed::Clip(path) => (
                VideoCapture::from_file(path.canonicalize()?, videoio::CAP_FFMPEG),
                "this video cannot be decoded",
                "it may be truncated: most MP4 files keep their index at the end",
            ),
            Feed::Stream(url) => (
                VideoCapture::from_file_with_params(url.as_str(), videoio::CAP_FFMPEG, &timeouts),
                "this stream cannot be opened",
                "check its address, user and password",
            ),
            Feed::Device(path) => (
                VideoCapture::from_file(path, videoio::CAP_V4L2),
                "this camera cannot be opened",
                "is it plugged in, not in use, and are you in the group `video`?",
            ),
        };
        let mut video = video
            .ok()
            .filter(|video| video.is_opened().unwrap_or(false))
            .ok_or_else(|| Diagnostic::new(cause).hint(hint))?;
        // Whether OpenCV turns frames by itself depends on its version, and 4.6 gives the angle the other way round.
        video.set(videoio::CAP_PROP_ORIENTATION_AUTO, 0.0).map_err(opencv_failed)?;
        let sign = if (core::get_version_major(), core::get_version_minor()) == (4, 6) { -1 } else { 1 };
        let stated = |property| video.get(property).map_err(opencv_failed);
        let own_rate = Some(stated(videoio::CAP_PROP_FPS)?).filter(|rate| (0.01..=1000.0).contains(rate));
        Ok(Self {
            rate: rate.or(own_rate).unwrap_or(USUAL_RATE),
            has_given_rate: rate.is_some(),
            turn: match (sign * stated(videoio::CAP_PROP_ORIENTATION_META)? as i32).rem_euclid(360) {
                90 => Some(core::ROTATE_90_CLOCKWISE),
                180 => Some(core::ROTATE_180),
                270 => Some(core::ROTATE_90_COUNTERCLOCKWISE),
                _ => None,
            },
            announced: stated(videoio::CAP_PROP_FRAME_COUNT)?,
            video,
            feed: feed.clone(),
            frames_read: 0,
            seconds: 0.0,
            first: None,
        })
    }

    /// Puts the next frame into `image`, as BGR, and gives its seconds since the first. `None` at the end.
    pub fn read(&mut self, image: &mut Mat) -> opencv::Result<Option<f64>> {
        if !self.video.read(image)? || image.empty() {
            return Ok(None);
        }
        if let Some(turn) = self.turn {
            core::rotate(&std::mem::take(image), image, turn)?;
        }
        let stamp = self.video.get(videoio::CAP_PROP_POS_MSEC)? / 1000.0;
        let first = *self.first.get_or_insert_with(|| FirstFrame {
            stamp,
            arrival: Instant::now(),
            clock: Time::now(),
        });
        let own = if matches!(self.feed, Feed::Device(_)) {
            first.arrival.elapsed().as_secs_f64()
        } else {
            stamp - first.stamp
        };
        // The last frames of a clip can come with the time 0.
        let is_sound = !self.has_given_rate && own > self.seconds + 1e-4 && own < self.seconds + 86_400.0;
        if self.frames_read > 0 {
            self.seconds = if is_sound { own } else { self.seconds + 1.0 / self.rate };
        }
        self.frames_read += 1;
        Ok(Some(self.seconds))
    }

    /// Reads past the frames that have queued up while the stream was opened, so that the next one is live. Gives their
    /// width and height.
    pub fn skip_buffered(&mut self) -> Option<[f64; 2]> {
        const LONGEST: f64 = 10.0;
        let mut image = Mat::default();
        loop {
            let asked = Instant::now();
            let seconds = self.read(&mut image).ok()??;
            if seconds > LONGEST || self.frames_read > 1 && asked.elapsed().as_secs_f64() > 0.5 / self.rate {
                (self.frames_read, self.seconds, self.first) = (0, 0.0, None);
                return Some([image.cols(), image.rows()].map(f64::from));
            }
        }
    }

    pub fn is_live(&self) -> bool {
        !matches!(self.feed, Feed::Clip(_))
    }

    /// When a live camera's first frame came.
    pub fn began(&self) -> Option<Time> {
        self.first.filter(|_| self.is_live()).map(|first| first.clock)
    }

    /// About how many of a clip's bytes one frame takes.
    pub fn bytes_a_frame(&self) -> u64 {
        let Feed::Clip(path) = &self.feed else { return 0 };
        path.metadata().map_or(0, |file| file.len() / self.announced.max(1.0) as u64)
    }

    /// What is wrong, if `read` should not have ended yet.
    pub fn early_end(&self) -> Option<Diagnostic> {
        let read = format!("{} ({:.1} s)", counted(self.frames_read, "frame"), self.seconds);
        // Some containers only estimate the count from their length, so the time must fall short too.
        let reached = (self.frames_read as f64).max(self.seconds * self.rate) + 2.0;
        let cause = if self.is_live() {
            format!("the camera stopped sending after {read}")
        } else if reached < COUNT_TOLERANCE * self.announced {
            format!("the video is truncated or damaged: it ends after {read} of {}", self.announced)
        } else {
            return None;
        };
        Some(Diagnostic::new(cause).hint("the facts up to there are kept"))
    }
}
