//! One camera, from its frames to its tracks. What is detected depends on the pixels alone, so a clip
//! gives the same facts however the threads run.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Instant;

use indicatif::ProgressBar;
use itertools::Itertools;
use opencv::core::Mat;

use super::capture::Capture;
use super::detector::Detector;
use super::resolution::Pyramid;
use super::windows::{Histogram, Role, Windows};
use super::{appearance, joined, opencv_failed};
use crate::camera::{CameraOptions, Filmed};
use crate::camera::{Detection, Tracker};
use crate::diagnostic::{Diagnostic, Result, counted};
use crate::model::Duration;

const FULL_SIDE: u16 = 640;
const ACCURACY: f64 = 0.95;
/// Key frames that may wait for the detector, and those that a live camera lets wait, since each adds to its delay.
const QUEUE: usize = 4;
const LIVE_QUEUE: usize = 2;

/// The first frame of a micro-batch, and the times of the members that came before it.
pub struct Look<T> {
    pub skipped: Vec<f64>,
    /// How many of those the detector had no time for.
    pub dropped: usize,
    /// `None` after the last frame.
    pub seen: Option<(f64, T)>,
}

/// Takes each look, and gives whether to go on.
type Take<'t> = &'t mut dyn FnMut(Look<Vec<Detection>>) -> bool;

/// `None` for a still frame.
type Picture = Option<(Mat, Histogram)>;

/// Hands each look to `take`. Gives whether the camera has stopped sending.
pub fn watch(
    capture: &mut Capture,
    detector: &mut Detector,
    options: &CameraOptions,
    take: Take,
) -> Result<bool> {
    let (decoded, detected) = drive(capture, detector, options, &ProgressBar::hidden(), take);
    detected.map(|_| !matches!(decoded, Ok(None)))
}

/// Gives what has ended the source early, and how many frames were detected at each side.
fn drive(
    capture: &mut Capture,
    detector: &mut Detector,
    options: &CameraOptions,
    progress: &ProgressBar,
    take: Take,
) -> (Result<Option<Diagnostic>>, Result<BTreeMap<i32, usize>>) {
    let ((pictures_in, pictures_out), (detections_in, detections_out)) =
        (sync_channel(QUEUE), sync_channel(QUEUE));
    let waiting = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        let decoding =
            scope.spawn(|| decode(capture, options, progress, &waiting, pictures_in).map_err(opencv_failed));
        let detecting = scope.spawn(|| detect(detector, options, pictures_out, &waiting, detections_in));
        detections_out.into_iter().all(take);
        (joined(decoding), joined(detecting))
    })
}

pub fn run(
    mut capture: Capture,
    mut detector: Detector,
    options: &CameraOptions,
    progress: &ProgressBar,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Filmed> {
    let (started, device, mut tracker, mut late) = (Instant::now(), detector.device, Tracker::default(), 0);
    let (decoded, detected) =
        drive(&mut capture, &mut detector, options, progress, &mut |Look { skipped, dropped, seen }| {
            skipped.into_iter().for_each(|seconds| tracker.skip(seconds));
            seen.into_iter().for_each(|(seconds, detections)| tracker.step(seconds, &detections));
            late += dropped;
            true
        });
    let footage = tracker.finish(1);
    let (sides, trouble) = match (detected, decoded) {
        (Ok(sides), Ok(trouble)) => (sides, trouble),
        (Err(cause), _) | (_, Err(cause)) if footage.frames.is_empty() => return Err(cause),
        (Err(cause), _) | (_, Err(cause)) => {
            (BTreeMap::new(), Some(cause.hint("the facts up to there are kept")))
        }
    };
    if footage.frames.is_empty() {
        return Err(
            Diagnostic::new("not one frame can be decoded").hint("it may be truncated, or hold only sound")
        );
    }
    warnings.extend(trouble);
    if late * 4 > capture.frames_read {
        let cause =
            Diagnostic::new(format!("the detector was behind for {late} of {} frames", capture.frames_read));
        warnings.push(cause.hint("use a smaller model or --detect-width"));
    }
    warnings.push(Diagnostic::note(format!(
        "{} and {}, at {:.0} frames a second; the detector saw {} on {device}",
        counted(footage.frames.len(), "frame"),
        counted(footage.tracks.len(), "track"),
        footage.frames.len() as f64 / started.elapsed().as_secs_f64(),
        sides.iter().rev().map(|(side, count)| format!("{count} at {side} pixels")).join(", "),
    )));
    Ok((footage, capture.began()))
}

/// Gives what went wrong with the source.
fn decode(
    capture: &mut Capture,
    options: &CameraOptions,
    progress: &ProgressBar,
    waiting: &AtomicUsize,
    out: SyncSender<Look<Picture>>,
) -> opencv::Result<Option<Diagnostic>> {
    let mut windows = Windows::new(options.latency.map(Duration::seconds), !options.detect_still);
    let (mut image, mut skipped, mut trouble, mut dropped) = (Mat::default(), Vec::new(), None, 0);
    let bytes_a_frame = capture.bytes_a_frame();
    while capture.frames_read == 0 || !options.stop.load(Ordering::Relaxed) {
        let Some(seconds) = capture.read(&mut image)? else {
            trouble = capture.early_end();
            break;
        };
        if options.duration.is_some_and(|duration| seconds > duration.seconds()) {
            break;
        }
        progress.inc(bytes_a_frame);
        // A live camera does not wait, so a detector that is behind gets longer batches.
        let is_behind = capture.is_live() && waiting.load(Ordering::Relaxed) >= LIVE_QUEUE;
        dropped += usize::from(is_behind);
        let picture = match if is_behind { Role::Member } else { windows.place(&image, seconds)? } {
            Role::Member => {
                skipped.push(seconds);
                continue;
            }
            Role::Still => None,
            Role::Key(histogram) => Some((std::mem::take(&mut image), histogram)),
        };
        waiting.fetch_add(1, Ordering::Relaxed);
        if out
            .send(Look {
                skipped: std::mem::take(&mut skipped),
                dropped: std::mem::take(&mut dropped),
                seen: Some((seconds, picture)),
            })
            .is_err()
        {
            break;
        }
    }
    // If nobody listens, the detector has failed, and says why.
    let _ = out.send(Look { skipped, dropped, seen: None });
    Ok(trouble)
}

/// Gives how many frames were detected at each side.
fn detect(
    detector: &mut Detector,
    options: &CameraOptions,
    pictures: Receiver<Look<Picture>>,
    waiting: &AtomicUsize,
    out: SyncSender<Look<Vec<Detection>>>,
) -> Result<BTreeMap<i32, usize>> {
    let mut pyramid = match detector.fixed_size {
        Some(size) => Pyramid::new(size.width.max(size.height), 1.0),
        None => Pyramid::new(
            options.detect_width.unwrap_or(FULL_SIDE).into(),
            options.accuracy.unwrap_or(ACCURACY),
        ),
    };
    let (mut detections, mut sides) = (Vec::new(), BTreeMap::new());
    for Look { skipped, dropped, seen } in pictures {
        let time = seen.as_ref().map(|(seconds, _)| *seconds);
        if let Some((seconds, Some((image, histogram)))) = seen {
            let side;
            (detections, side) = pyramid.detect(seconds, histogram, |side| detector.detect(&image, side))?;
            detections
                .iter_mut()
                .try_for_each(|detection| appearance::describe(&image, detection))
                .map_err(opencv_failed)?;
            *sides.entry(side).or_default() += 1;
        }
        waiting.fetch_sub(usize::from(time.is_some()), Ordering::Relaxed);
        if out
            .send(Look { skipped, dropped, seen: time.map(|seconds| (seconds, detections.clone())) })
            .is_err()
        {
            break;
        }
    }
    Ok(sides)
}
