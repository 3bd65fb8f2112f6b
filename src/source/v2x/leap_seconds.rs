//! Recognises stations whose ITS time leaves out the leap seconds, which makes all their messages seem late.

use super::clock::leaps_by;
use crate::model::{Duration, HashMap, Time};

/// How much longer than the leap seconds a message may seem to have taken, at least and at most.
const DELAY: (Duration, Duration) = (Duration(-200_000), Duration(800_000));
/// A feed's stations change their ids, so the verdicts are forgotten when there are this many.
const MAX_STATIONS: usize = 100_000;

/// Whether each station leaves them out. Its first message decides, so that its track has no jump.
#[derive(Default)]
pub struct LeapSeconds(HashMap<String, bool>);

impl LeapSeconds {
    /// What to add to a station's own time. `received` must come from the record itself.
    pub fn missing(&mut self, station: &str, own: Time, received: Time) -> Duration {
        let leaps = Duration::of_seconds(leaps_by(received));
        if self.0.len() > MAX_STATIONS {
            self.0.clear();
        }
        let is_late = leaps > Duration::SECOND && (DELAY.0..=DELAY.1).contains(&(received - leaps - own));
        if *self.0.entry(station.into()).or_insert(is_late) { leaps } else { Duration::ZERO }
    }
}
