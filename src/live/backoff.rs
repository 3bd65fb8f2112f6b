//! Waiting for a server that is away.

use std::time::Duration;

use super::Tell;
use crate::diagnostic::Diagnostic;

const FIRST: Duration = Duration::from_millis(50);
const LONGEST: Duration = Duration::from_secs(2);

/// Growing pauses between retries. The start and the end of an outage are reported, and nothing in between.
pub struct Backoff {
    pause: Option<Duration>,
    tell: Tell,
}

impl Backoff {
    pub fn new(tell: Tell) -> Self {
        Self { pause: None, tell }
    }

    /// Notes a failure, and returns how long to wait before the next try.
    pub fn failed(&mut self, cause: Diagnostic) -> Duration {
        if self.pause.is_none() {
            // The hint must not contain "is back", since scripts wait for those words.
            (self.tell)(cause.hint("trying again until it answers"));
        }
        *self.pause.insert(self.pause.map_or(FIRST, |pause| LONGEST.min(2 * pause)))
    }

    pub fn succeeded(&mut self, server: impl std::fmt::Display) {
        if self.pause.take().is_some() {
            (self.tell)(Diagnostic::note(format!("{server} is back")));
        }
    }

    pub fn is_failing(&self) -> bool {
        self.pause.is_some()
    }
}
