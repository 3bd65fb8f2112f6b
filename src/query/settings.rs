//! How a query is answered, and the limits that it runs under.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use indicatif::ProgressBar;
use jiff::tz::TimeZone;

use super::memory;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::model::{Duration, Interval, Time};

#[derive(Clone)]
pub struct Settings {
    pub at: Option<Time>,
    /// The instants at which the listed items of a timed head may start.
    pub starts: Interval,
    /// How far beyond `now` facts are known; `Duration::FOREVER` is hindsight.
    pub delay: Duration,
    /// Whether to leave out the facts that contradict the ontology.
    pub repair: bool,
    /// A retention that overrides the database's own; `Duration::FOREVER` for none.
    pub retain: Option<Duration>,
    pub max_rows: usize,
    /// The bytes that the process may take. `None` for a share of the machine's.
    pub max_memory: Option<u64>,
    /// The time limit for one answer.
    pub timeout: Duration,
    /// Whether `timeout` applies to all ticks together, and not to each.
    pub is_timed_whole: bool,
    /// Whether explanations give clock times, and not seconds.
    pub shows_clock_times: bool,
    pub cancelled: Arc<AtomicBool>,
    /// Shows how many slices of a recording timed rules have been through.
    pub progress: ProgressBar,
}

/// The clock and the cancel flag, which evaluation itself never reads.
pub struct Watchdog<'s> {
    pub settings: &'s Settings,
    started: Mutex<Instant>,
    is_abandoned: AtomicBool,
    /// The bytes that were resident at the start.
    resident: u64,
}

impl Settings {
    pub const MAX_ROWS: usize = 10_000_000;
    pub const TIMEOUT: Duration = Duration::of_seconds(120);

    /// Whether answers have hindsight, and no fact is hidden from them.
    pub fn sees_all_facts(&self) -> bool {
        self.delay == Duration::FOREVER && !self.repair && self.retain.is_none()
    }

    /// An instant as explanations give it. Without a zone, a clock time is in UTC.
    pub fn time_text(&self, time: Time, zone: Option<&TimeZone>) -> String {
        if self.shows_clock_times { time.clock(zone.unwrap_or(&TimeZone::UTC)) } else { time.to_string() }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            at: None,
            starts: Interval::ALL,
            progress: ProgressBar::hidden(),
            delay: Duration::FOREVER,
            repair: false,
            retain: None,
            max_rows: Self::MAX_ROWS,
            max_memory: None,
            timeout: Self::TIMEOUT,
            is_timed_whole: false,
            shows_clock_times: false,
            cancelled: Arc::default(),
        }
    }
}

impl<'s> Watchdog<'s> {
    pub fn new(settings: &'s Settings) -> Self {
        Self {
            settings,
            started: Mutex::new(Instant::now()),
            is_abandoned: AtomicBool::new(false),
            resident: memory::resident(),
        }
    }

    pub fn restart(&self) {
        self.restart_for(1);
    }

    /// Restarts the clock for a tick that does the work of `ticks` ticks, and so gets that many time limits.
    pub fn restart_for(&self, ticks: u64) {
        let spare = self.settings.timeout.seconds() * ticks.saturating_sub(1) as f64;
        if let (Ok(mut started), false) = (self.started.lock(), self.settings.is_timed_whole) {
            *started = Instant::now() + std::time::Duration::from_secs_f64(spare.clamp(0.0, 1e9));
        }
    }

    /// Cancels the stretch of ticks that this watchdog guards, and no other.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Ordering::Relaxed);
    }

    /// Zero while another thread looks.
    pub fn elapsed(&self) -> std::time::Duration {
        self.started.try_lock().map_or_else(|_| Default::default(), |started| started.elapsed())
    }

    pub fn check(&self) -> Result<()> {
        let timeout = self.settings.timeout;
        if self.settings.cancelled.load(Ordering::Relaxed) || self.is_abandoned.load(Ordering::Relaxed) {
            Err(Diagnostic::new("the query was cancelled").of_kind(DiagnosticKind::Cancelled))
        } else if self.elapsed().as_secs_f64() > timeout.seconds() {
            Err(Diagnostic::new(format!("the answer takes more than {timeout}"))
                .hint("narrow the query, or raise --timeout")
                .of_kind(DiagnosticKind::Limit))
        } else {
            memory::check(self.resident, self.settings.max_memory.unwrap_or_else(|| *memory::DEFAULT_LIMIT))
        }
    }
}

impl Drop for Watchdog<'_> {
    /// Memory that one query has freed must not count against the next.
    fn drop(&mut self) {
        const MUCH: u64 = 100_000_000;
        if memory::resident() > self.resident + MUCH {
            memory::release();
        }
    }
}
