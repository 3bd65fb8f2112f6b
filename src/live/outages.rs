//! Holds event time while facts are known to be missing, so that the ticks see them once they have come.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::Tell;
use super::clock::StreamClock;
use super::link::{Condition, Link, PROBE_PERIOD};
use crate::diagnostic::Diagnostic;
use crate::model::{Duration, HashMap, Time};
use crate::store::StoredFeed;

/// How often a writer tells the database of its feeds.
pub const HEARTBEAT: std::time::Duration = std::time::Duration::from_millis(500);
/// A feed whose writer has not told of it for so long is down.
const STALE: Duration = Duration::of_seconds(3);

/// A source with a connection, as this process or the database's writer sees it. It is stored as JSON, with its times
/// in microseconds.
#[derive(Clone, Serialize, Deserialize)]
pub struct FeedState {
    pub source: String,
    pub condition: Condition,
    /// Whether what it misses comes later, as from a broker and unlike from a camera.
    pub has_backlog: bool,
    /// The time after which some of its facts are still to come.
    pub complete: Option<Time>,
    /// How long the stream is known to have been silent with this source up.
    pub silence: Duration,
    /// Event time, however it is held.
    pub reached: Option<Time>,
    /// When its broker last had nothing waiting for the session of this name.
    pub drained: Time,
    pub session: Option<String>,
}

/// How far event time may go.
#[derive(Clone, Copy)]
pub struct Hold {
    pub time: Time,
    pub silence: Duration,
}

pub struct Outages {
    /// How far other sources may get ahead of one that is down. Zero never holds.
    longest: Duration,
    /// The last warning about each source that is not up.
    told: HashMap<String, String>,
    /// For each source that was down before it had a time, the stream's time when that was first seen.
    first_missed: HashMap<String, Time>,
    tell: Tell,
}

impl FeedState {
    pub fn new(source: String, has_backlog: bool) -> Self {
        let (condition, session) = (Condition::Down, None);
        Self {
            source,
            condition,
            has_backlog,
            complete: None,
            silence: Duration::ZERO,
            reached: None,
            drained: Time::MIN,
            session,
        }
    }

    /// `None` if a user's SQL has damaged it.
    pub fn of_stored(stored: StoredFeed) -> Option<Self> {
        let mut feed: Self = serde_json::from_str(&stored.state).ok()?;
        if stored.age > STALE {
            feed.stop();
        }
        Some(feed)
    }

    pub fn stop(&mut self) {
        self.condition = Condition::Down;
        self.complete = self.complete.or(self.reached).filter(|_| self.has_backlog);
    }

    /// `shown` is event time as the ticks have last had it, and `emptied` is when the session's queue was last empty.
    pub fn update(
        &mut self,
        link: &Link,
        clock: &StreamClock,
        shown: Option<Time>,
        emptied: Option<Instant>,
    ) {
        let link = link.lock();
        (self.condition, self.reached, self.drained) =
            (link.condition(), clock.agreed().or(self.reached), link.drained.1);
        let heard = link.drained.0.map(|drained| drained + PROBE_PERIOD);
        self.silence = heard.min(emptied).map_or(Duration::ZERO, |until| clock.silence(until));
        self.complete = match self.condition {
            Condition::Up => self.complete.filter(|_| !self.has_backlog),
            _ => self.complete.or(shown).or(self.reached).filter(|_| self.has_backlog),
        };
    }
}

impl Hold {
    pub const NONE: Self = Self { time: Time::MAX, silence: Duration::FOREVER };
}

impl Outages {
    pub fn new(longest: Duration, tell: Tell) -> Self {
        Self { longest, told: HashMap::default(), first_missed: HashMap::default(), tell }
    }

    pub fn hold(&mut self, feeds: &[FeedState], reached: Option<Time>) -> Hold {
        let mut hold = Hold::NONE;
        for feed in feeds.iter().filter(|_| self.longest > Duration::ZERO) {
            let missed = reached.filter(|_| feed.has_backlog && feed.condition != Condition::Up);
            let complete = feed
                .complete
                .or_else(|| missed.map(|time| *self.first_missed.entry(feed.source.clone()).or_insert(time)));
            let is_awaited = complete.is_none_or(|complete| reached <= Some(complete + self.longest));
            if is_awaited {
                hold.time = hold.time.min(complete.unwrap_or(Time::MAX));
                hold.silence =
                    hold.silence.min(if feed.has_backlog { feed.silence } else { Duration::FOREVER });
            }
            let text = match (feed.condition, complete) {
                (Condition::Down, Some(time)) if is_awaited => {
                    format!("is down, so the stream's time is held at {time}")
                }
                (Condition::Down, Some(_)) => format!(
                    "is down, and the other sources are over {} ahead, so ticks go on without it",
                    self.longest
                ),
                (Condition::Up, _) if self.told.remove(&feed.source).is_some() => {
                    (self.tell)(Diagnostic::note(format!("{} has caught up", feed.source)));
                    continue;
                }
                _ => continue,
            };
            if self.told.insert(feed.source.clone(), text.clone()).as_ref() != Some(&text) {
                (self.tell)(
                    Diagnostic::new(format!("{} {text}", feed.source))
                        .hint("--max-outage says how long to wait, and 0s never does"),
                );
            }
        }
        hold
    }
}
