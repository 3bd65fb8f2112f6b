//! What the command line does for cameras: `track`, `--annotate`, and ending a live one.

use std::path::Path;
use std::sync::atomic::Ordering;

use super::args::Shared;
use super::console::{self, note, print, warn};
use super::interrupt;
use crate::camera::Feed;
use crate::diagnostic::Result;
use crate::kb::Sources;
use crate::source;

#[cfg(feature = "video")]
pub use super::annotation::{annotate, check_annotation};

#[cfg(not(feature = "video"))]
pub fn check_annotation(_: &Path, _: &Shared) -> Result<()> {
    Err(source::no_video().within("--annotate"))
}

pub fn track(detections: &Path, shared: &Shared) -> Result<()> {
    let (sources, mut warnings) = (Sources { data: vec![detections.into()], ..shared.sources() }, Vec::new());
    let footage = while_reading(&sources, || {
        source::track(detections, &sources.options.cameras, &console::reading_progress(), &mut warnings)
    });
    warn(warnings);
    let footage = footage?;
    print(|out| source::write_mot(&footage, out))
}

/// A first Ctrl-C ends the live cameras and keeps what they saw.
pub fn while_reading<T>(sources: &Sources, read: impl FnOnce() -> Result<T>) -> Result<T> {
    if sources.data.iter().all(|path| Feed::live(path).is_none()) {
        return read();
    }
    let stop = sources.options.cameras.stop.clone();
    interrupt::handle(move || {
        if stop.swap(true, Ordering::Relaxed) {
            interrupt::exit()
        }
    })?;
    if sources.options.cameras.duration.is_none() {
        note("Reading a live camera. Ctrl-C ends that, and keeps what it saw.");
    }
    let outcome = read();
    interrupt::handle(|| interrupt::exit())?;
    outcome
}
