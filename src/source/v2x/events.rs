//! DENMs as interval facts. An event lasts from its first detection until its last update runs out or ends it.

use std::collections::{BTreeMap, BTreeSet};

use geo_types::Point;
use itertools::Itertools;

use super::clock::is_credible;
use super::message::Event;
use crate::model::{Batch, Duration, Interval, Time, Validity, Value};

/// By cause code. Any other is just a `Condition`.
const CLASSES: [(&[u8], &str); 4] = [
    (&[1, 27], "TrafficJam"),
    (&[2], "Accident"),
    (&[3], "Roadworks"),
    (&[6, 7, 17, 18, 19], "AdverseWeather"),
];

/// No event is valid for longer.
const MAX_VALIDITY: Duration = Duration::of_seconds(86_400);

#[derive(Default)]
pub struct Events {
    /// By the originating station and its number for the event, then by reference time.
    updates: BTreeMap<(u32, u16), BTreeMap<Time, Event>>,
    unwritten: BTreeSet<(u32, u16)>,
}

impl Event {
    pub fn is_credible(&self, received: Time) -> bool {
        is_credible(self.detected, received)
            || is_credible(self.reference, received) && self.detected <= self.reference
    }
}

impl Events {
    /// `received` replaces the times of a station whose clock is wrong.
    pub fn add(&mut self, event: Event, received: Option<Time>) {
        let updates = self.updates.entry((event.station, event.number)).or_default();
        let key = event.reference;
        let event = match received {
            Some(received) => Event { detected: received, reference: received, ..event },
            None => event,
        };
        // Of a message that is repeated, the first reception counts.
        if updates.get(&key).is_none_or(|known| {
            (!event.is_terminated, event.detected) < (!known.is_terminated, known.detected)
        }) {
            self.unwritten.insert((event.station, event.number));
            updates.insert(key, event);
        }
    }

    /// Those that have changed since the last call.
    pub fn write(&mut self, batch: &mut Batch) {
        for (station, number) in std::mem::take(&mut self.unwritten) {
            let (name, updates) = (format!("event{station}_{number}"), &self.updates[&(station, number)]);
            let rank = updates.keys().next_back().map_or(0, |last| last.0);
            batch.revise(&name, rank, |batch| write(&name, &updates.values().collect_vec(), batch));
        }
    }

    /// Forgets those that have surely ended by `now`.
    pub fn forget_ended(&mut self, now: Time) {
        self.updates
            .retain(|_, updates| updates.values().any(|update| update.reference + MAX_VALIDITY >= now));
    }
}

fn write(name: &str, updates: &[&Event], batch: &mut Batch) {
    // Some stations keep the first detection time in updates, which then count from their reference time.
    let start = |index: usize| {
        let Event { detected, reference, .. } = *updates[index];
        let is_repeated =
            index > 0 && detected <= updates[index - 1].detected || index == 0 && updates[0].is_terminated;
        if is_repeated { reference.max(detected) } else { detected }
    };
    let mut periods = Vec::new();
    for (index, &update) in updates.iter().enumerate() {
        if update.is_terminated {
            batch.property(
                "terminated",
                name,
                Value::Bool(true),
                Validity::During(Interval::instant(start(index))),
            );
            continue;
        }
        let expiry = start(index) + Duration::of_seconds(update.validity_seconds.into());
        let end = (index + 1..updates.len()).map(start).fold(expiry, Time::min);
        periods.extend((start(index) <= end).then_some((Interval::new(start(index), end), update)));
    }
    let class =
        |cause: u8| CLASSES.iter().find(|(causes, _)| causes.contains(&cause)).map(|(_, class)| *class);
    for (during, class) in
        runs(&periods, |update| Some(update.cause.and_then(|(cause, _)| class(cause)).unwrap_or("Condition")))
    {
        batch.member(class, name, Validity::During(during));
    }
    for (during, (cause, subcause)) in runs(&periods, |update| update.cause) {
        batch.property("causeCode", name, Value::Number(cause.into()), Validity::During(during));
        batch.property("subCauseCode", name, Value::Number(subcause.into()), Validity::During(during));
    }
    for (during, position) in runs(&periods, |update| update.position) {
        batch.property("eventPosition", name, Value::Point(position), Validity::During(during));
    }
    updates
        .iter()
        .rev()
        .find_map(|update| update.position)
        .into_iter()
        .for_each(|last| batch.geometry("hasGeo", name, Point(last).into()));
}

/// The longest intervals over which the updates say the same.
fn runs<T: PartialEq>(
    periods: &[(Interval, &Event)],
    said: impl Fn(&Event) -> Option<T>,
) -> Vec<(Interval, T)> {
    let all = periods.iter().filter_map(|(during, update)| Some((*during, said(update)?)));
    all.coalesce(
        |a, b| if a.1 == b.1 && b.0.start <= a.0.end { Ok((a.0.hull(b.0), a.1)) } else { Err((a, b)) },
    )
    .collect()
}
