//! One camera, from its frames to its tracks. What is detected depends on the pixels alone, so a clip
//! gives the same facts however the threads run.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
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
/// Key frames that may wait for the detector.
const QUEUE: usize = 4;

/// The first frame of a micro-batch, and the times of the members that came before it.
struct Step<T> {
    bridged: Vec<f64>,
    /// `None` after the last frame.
    first: Option<(f64, T)>,
}

/// `None` for a still frame.
type Picture = Option<(Mat, Histogram)>;

pub fn run(
    mut capture: Capture,
    detector: Detector,
    options: &CameraOptions,
    progress: &ProgressBar,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Filmed> {
    let (started, device, waiting) = (Instant::now(), detector.device, AtomicUsize::new(0));
    let ((pictures_in, pictures_out), (detections_in, detections_out)) = (sync_channel(QUEUE), channel());
    let mut tracker = Tracker::default();
    let (decoded, detected) = std::thread::scope(|scope| {
        let decoding = scope
            .spawn(|| decode(&mut capture, options, progress, &waiting, pictures_in).map_err(opencv_failed));
        let detecting = scope.spawn(|| detect(detector, options, pictures_out, &waiting, detections_in));
        for Step { bridged, first } in detections_out {
            bridged.into_iter().for_each(|seconds| tracker.skip(seconds));
            first
                .into_iter()
                .for_each(|(seconds, detections): (f64, Vec<Detection>)| tracker.step(seconds, &detections));
        }
        (joined(decoding), joined(detecting))
    });
    let footage = tracker.finish(1);
    let (sides, trouble) = match (detected, decoded) {
        (Ok(sides), Ok(trouble)) => (sides, trouble),
        (Err(cause), _) | (_, Err(cause)) if footage.frames.is_empty() => return Err(cause),
        (Err(cause), _) | (_, Err(cause)) => {
            (BTreeMap::new(), vec![cause.hint("the facts up to there are kept")])
        }
    };
    if footage.frames.is_empty() {
        return Err(
            Diagnostic::new("not one frame can be decoded").hint("it may be truncated, or hold only sound")
        );
    }
    warnings.extend(trouble);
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
    out: SyncSender<Step<Picture>>,
) -> opencv::Result<Vec<Diagnostic>> {
    let mut windows = Windows::new(options.latency.map(Duration::seconds), !options.detect_still);
    let (mut image, mut bridged, mut trouble, mut late) = (Mat::default(), Vec::new(), Vec::new(), 0);
    let bytes_a_frame = capture.bytes_a_frame();
    while capture.frames_read == 0 || !options.stop.load(Ordering::Relaxed) {
        let Some(seconds) = capture.read(&mut image)? else {
            trouble.extend(capture.early_end());
            break;
        };
        if options.duration.is_some_and(|duration| seconds > duration.seconds()) {
            break;
        }
        progress.inc(bytes_a_frame);
        // A live camera does not wait, so a detector that is behind gets longer batches.
        let is_behind = capture.is_live() && waiting.load(Ordering::Relaxed) >= QUEUE;
        late += usize::from(is_behind);
        let picture = match if is_behind { Role::Member } else { windows.place(&image, seconds)? } {
            Role::Member => {
                bridged.push(seconds);
                continue;
            }
            Role::Still => None,
            Role::Key(histogram) => Some((std::mem::take(&mut image), histogram)),
        };
        waiting.fetch_add(1, Ordering::Relaxed);
        if out.send(Step { bridged: std::mem::take(&mut bridged), first: Some((seconds, picture)) }).is_err()
        {
            break;
        }
    }
    // If nobody listens, the detector has failed, and says why.
    let _ = out.send(Step { bridged, first: None });
    if late * 4 > capture.frames_read {
        let cause =
            Diagnostic::new(format!("the detector was behind for {late} of {} frames", capture.frames_read));
        trouble.push(cause.hint("use a smaller model or --detect-width"));
    }
    Ok(trouble)
}

/// Gives how many frames were detected at each side.
fn detect(
    mut detector: Detector,
    options: &CameraOptions,
    pictures: Receiver<Step<Picture>>,
    waiting: &AtomicUsize,
    out: Sender<Step<Vec<Detection>>>,
) -> Result<BTreeMap<i32, usize>> {
    let mut pyramid = match detector.fixed_size {
        Some(size) => Pyramid::new(size.width.max(size.height), 1.0),
        None => Pyramid::new(
            options.detect_width.unwrap_or(FULL_SIDE).into(),
            options.accuracy.unwrap_or(ACCURACY),
        ),
    };
    let (mut detections, mut sides) = (Vec::new(), BTreeMap::new());
    for Step { bridged, first } in pictures {
        let time = first.as_ref().map(|(seconds, _)| *seconds);
        if let Some((seconds, Some((image, histogram)))) = first {
            let side;
            (detections, side) = pyramid.detect(seconds, histogram, |side| detector.detect(&image, side))?;
            detections
                .iter_mut()
                .try_for_each(|detection| appearance::describe(&image, detection))
                .map_err(opencv_failed)?;
            *sides.entry(side).or_default() += 1;
        }
        waiting.fetch_sub(usize::from(time.is_some()), Ordering::Relaxed);
        // The tracker listens until this thread ends.
        let _ = out.send(Step { bridged, first: time.map(|seconds| (seconds, detections.clone())) });
    }
    Ok(sides)
}
