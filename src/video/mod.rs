//! Video to tracks. Decoding, detection and tracking each have a thread.

mod annotate;
mod appearance;
mod capture;
mod detector;
mod hub;
mod labels;
mod layout;
mod pipeline;
mod resolution;
mod runtime;
mod windows;

use indicatif::ProgressBar;
use itertools::Itertools;

pub use self::annotate::{Caption, annotate};
pub use self::capture::Capture;
pub use self::detector::Detector;
pub use self::pipeline::{Look, watch};
use crate::camera::{CameraOptions, Feed, Filmed};
use crate::diagnostic::{Diagnostic, Result};

/// Clips are read in turn, and live cameras at once, so that they cover the same time.
pub fn film(
    feeds: &[Feed],
    options: &CameraOptions,
    progress: &ProgressBar,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Filmed>> {
    let film_one = |feed: &Feed| {
        let open = || Capture::open(feed, options.fps).map_err(|cause| cause.within(feed.origin()));
        // A bad clip is refused before a download, and a live camera does not queue up during one.
        let clip = matches!(feed, Feed::Clip(_)).then(open).transpose()?;
        let detector = Detector::load(options)?;
        let (capture, mut warnings) = (clip.map_or_else(open, Ok)?, Vec::new());
        let filmed = pipeline::run(capture, detector, options, progress, &mut warnings);
        let in_feed = |cause: Diagnostic| cause.within(feed.origin());
        Ok((filmed.map_err(in_feed)?, warnings.into_iter().map(in_feed).collect_vec()))
    };
    let outcomes: Vec<Result<_>> = std::thread::scope(|scope| {
        let live = feeds
            .iter()
            .map(|feed| (!matches!(feed, Feed::Clip(_))).then(|| scope.spawn(|| film_one(feed))))
            .collect_vec();
        feeds.iter().zip(live).map(|(feed, live)| live.map_or_else(|| film_one(feed), joined)).collect()
    });
    let keep_warnings = |(filmed, more)| {
        warnings.extend(more);
        filmed
    };
    outcomes.into_iter().map_ok(keep_warnings).collect()
}

fn joined<T>(thread: std::thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Not a `From`, which would make OpenCV's version part of the public API.
fn opencv_failed(error: opencv::Error) -> Diagnostic {
    Diagnostic::new(format!("OpenCV failed: {}", error.message.trim()))
}
