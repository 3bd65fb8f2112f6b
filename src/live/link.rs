//! The state of a source's connection, which tells a silent road from a broken feed.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::model::Time;

/// How often a broker is asked for a sign of life.
pub const PROBE_PERIOD: Duration = Duration::from_millis(500);
/// A broker that leaves a probe unanswered for so long is down.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// Publishers lose a broker too, and back off for about as long as it was away. So catching up takes as long as the
/// outage did, within these bounds.
const CATCHING_UP: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(60)];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Up,
    CatchingUp,
    Down,
}

/// Shared between a source's task and the session.
#[derive(Clone, Default)]
pub struct Link(Arc<Mutex<LinkState>>);

pub struct LinkState {
    is_connected: bool,
    /// When the connection was lost, or began to hang. `None` before the first one too.
    lost: Option<Instant>,
    caught_up: Instant,
    /// When the open probe was sent, and whether the broker could have sent a message since and has not.
    probe: Option<(Instant, bool)>,
    /// The messages that are not acknowledged, and the most that the broker has allowed.
    in_flight: [usize; 2],
    /// When the broker last had nothing waiting, by the monotonic clock and by the wall clock.
    pub drained: (Option<Instant>, Time),
}

impl Default for LinkState {
    fn default() -> Self {
        let (is_connected, lost, probe, in_flight) = Default::default();
        Self { is_connected, lost, probe, in_flight, caught_up: Instant::now(), drained: (None, Time::MIN) }
    }
}

impl Link {
    pub fn lock(&self) -> MutexGuard<'_, LinkState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl LinkState {
    pub fn condition(&self) -> Condition {
        match self.probe {
            _ if !self.is_connected => Condition::Down,
            Some((sent, _)) if sent.elapsed() > PROBE_TIMEOUT => Condition::Down,
            _ if Instant::now() < self.caught_up => Condition::CatchingUp,
            _ => Condition::Up,
        }
    }

    /// For a source that keeps nothing while it is away.
    #[cfg(feature = "video")]
    pub fn set_connected(&mut self, is_connected: bool) {
        self.is_connected = is_connected;
    }

    /// `has_backlog` if the broker has kept a session.
    pub fn connect(&mut self, has_backlog: bool) {
        if let Some(lost) = self.lost.take().or(has_backlog.then(Instant::now)) {
            self.catch_up(lost);
        }
        (self.is_connected, self.in_flight) = (true, [0; 2]);
        if !has_backlog {
            self.drained = (Some(Instant::now()), Time::now());
        }
    }

    pub fn disconnect(&mut self) {
        if std::mem::take(&mut self.is_connected) {
            self.lost = Some(self.probe.take().map_or_else(Instant::now, |(sent, _)| sent));
        }
    }

    pub fn send_probe(&mut self) {
        let [open, most] = self.in_flight;
        self.probe.get_or_insert((Instant::now(), open < most.max(1)));
    }

    pub fn answer_probe(&mut self) {
        if let Some((sent, true)) = self.end_probe() {
            self.drained =
                (Some(sent), Time::now() - crate::model::Duration(sent.elapsed().as_micros() as i64));
        }
    }

    pub fn receive(&mut self, needs_acknowledgement: bool) {
        self.end_probe();
        let [open, most] = &mut self.in_flight;
        *open += usize::from(needs_acknowledgement);
        *most = *open.max(most);
    }

    pub fn acknowledge(&mut self) {
        self.in_flight[0] = self.in_flight[0].saturating_sub(1);
    }

    fn end_probe(&mut self) -> Option<(Instant, bool)> {
        let (sent, is_drained) = self.probe.take()?;
        if sent.elapsed() > PROBE_TIMEOUT {
            self.catch_up(sent);
        }
        Some((sent, is_drained))
    }

    fn catch_up(&mut self, lost: Instant) {
        self.caught_up = Instant::now() + lost.elapsed().clamp(CATCHING_UP[0], CATCHING_UP[1]);
    }
}
