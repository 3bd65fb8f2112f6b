//! Feeds the hub from a live camera, and connects to it again whenever it is lost.

use std::time::{Duration, Instant};

use tokio::runtime::Handle;

use super::backoff::Backoff;
use super::hub::{Event, Inlet};
use super::link::Link;
use crate::camera::{ForCamera, LiveTracker};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Time};
use crate::source::CameraSource;
use crate::video::{Capture, Detector, Look, watch};

/// About what a fact takes in the hub's queue, in bytes.
const FACT_SIZE: usize = 64;
/// Dropped frames draw a warning if they are over a quarter in such a period.
const DROP_PERIOD: Duration = Duration::from_secs(10);
const WARNING_PERIOD: Duration = Duration::from_secs(600);

struct Follower {
    camera: CameraSource,
    source: usize,
    inlet: Inlet,
    link: Link,
    runtime: Handle,
    /// When the first frame of all came.
    began: Option<Time>,
    /// Frames that were dropped, and that the hub has yet to be told of.
    dropped: usize,
    /// Since an instant: all frames, and the dropped ones.
    period: (Instant, usize, usize),
    warned: Option<Instant>,
}

pub fn follow(camera: &CameraSource, source: usize, inlet: Inlet, link: Link, runtime: Handle) -> Result<()> {
    let (detector, period) = (Detector::load(&camera.options)?, (Instant::now(), 0, 0));
    let mut follower = Follower {
        camera: camera.clone(),
        source,
        inlet,
        link,
        runtime,
        began: None,
        dropped: 0,
        period,
        warned: None,
    };
    std::thread::spawn(move || {
        let outcome = follower.run(detector).map_err(|cause| cause.within(follower.camera.feed.origin()));
        follower.inlet.send(outcome.map_or_else(Event::Failed, |()| Event::Ended));
    });
    Ok(())
}

impl Follower {
    fn run(&mut self, mut detector: Detector) -> Result<()> {
        let (origin, opened, mut backoff) =
            (self.camera.feed.origin(), Time::now(), Backoff::new(self.inlet.tell));
        let duration = self.camera.options.duration;
        while !self.inlet.is_stopping() {
            let cause = match Capture::open(&self.camera.feed, self.camera.options.fps) {
                Ok(capture) => {
                    if !self.watch(capture, &mut detector, &mut backoff)? {
                        break;
                    }
                    Diagnostic::new("the camera stopped sending")
                }
                Err(cause) => cause,
            };
            self.link.lock().set_connected(false);
            if duration.is_some_and(|duration| Time::now() > self.began.unwrap_or(opened) + duration) {
                return self.began.map(drop).ok_or(cause);
            }
            std::thread::sleep(backoff.failed(cause.within(&origin)));
        }
        Ok(())
    }

    /// Follows one connection, and gives whether that was lost.
    fn watch(
        &mut self,
        mut capture: Capture,
        detector: &mut Detector,
        backoff: &mut Backoff,
    ) -> Result<bool> {
        let CameraSource { feed, name, calibration, mut options } = self.camera.clone();
        let Some(size) = capture.skip_buffered() else { return Ok(true) };
        let (now, is_first) = (Time::now(), self.began.is_none());
        let began = *self.began.get_or_insert(now);
        let start = ForCamera::pick(&options.start, &name).map_or(now, |start| *start + (now - began));
        options.duration = options.duration.map(|duration| began + duration - now);
        let (mut tracker, connected) = (LiveTracker::new(name, start, calibration, size), Instant::now());
        self.link.lock().set_connected(true);
        backoff.succeeded(feed.origin());
        is_first.then(|| (self.inlet.tell)(Diagnostic::note(format!("listening on {}", feed.origin()))));
        let is_lost = watch(&mut capture, detector, &options, &mut |Look { skipped, dropped, seen }| {
            self.count(skipped.len() + usize::from(seen.is_some()), dropped);
            tracker.step(&skipped, seen, connected.elapsed().as_secs_f64());
            tracker.release(false).is_none_or(|released| self.deliver(released))
        })?;
        tracker.release(true).into_iter().for_each(|released| _ = self.deliver(released));
        Ok(is_lost)
    }

    /// False once the hub takes no more.
    fn deliver(&mut self, (batch, until): (Batch, Time)) -> bool {
        let Some(_share) = self.runtime.block_on(self.inlet.await_room(batch.len() * FACT_SIZE)) else {
            return false;
        };
        let dropped = std::mem::take(&mut self.dropped);
        self.inlet.send(Event::Seen { source: self.source, batch: batch.into(), until, dropped, _share })
    }

    fn count(&mut self, frames: usize, dropped: usize) {
        let (since, all, lost) = &mut self.period;
        (self.dropped, *all, *lost) = (self.dropped + dropped, *all + frames, *lost + dropped);
        if since.elapsed() < DROP_PERIOD {
            return;
        }
        if *lost * 4 > *all && self.warned.is_none_or(|last| last.elapsed() > WARNING_PERIOD) {
            let cause = Diagnostic::new(format!(
                "the detector is behind, and has dropped {lost} of the last {all} frames"
            ));
            (self.inlet.tell)(
                cause.hint("use a smaller model or --detect-width").within(self.camera.feed.origin()),
            );
            self.warned = Some(Instant::now());
        }
        self.period = (Instant::now(), 0, 0);
    }
}
