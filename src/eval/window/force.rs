//! The second validity semantics: an item stays in force until its subject's next one.

use itertools::Itertools;

use super::{Item, WindowRead};
use crate::model::{Duration, Interval, Time, Validity, Value};
use crate::plan::{Summary, Window};

/// How a window looks at what is in force.
#[derive(Clone, Copy)]
pub enum HoldMode {
    /// Each item once; the one in force at the start is carried in.
    Carried,
    /// At each multiple of the period.
    Sampled(Duration),
    /// With the exact time from one change to the next.
    Exact,
}

impl HoldMode {
    pub fn of(window: &Window) -> Self {
        match window.sampling() {
            Some(period) => Self::Sampled(period),
            None if window.summary == Summary::Spans => Self::Exact,
            None => Self::Carried,
        }
    }
}

/// Visits what one subject has in force in `span`, with the time, and in the exact view with how
/// long. `sequence` is in time order, and starts with what was in force before `span`.
pub fn in_force<T>(
    sequence: &[(Time, T)],
    limit: Duration,
    span: Interval,
    view: HoldMode,
    mut visit: impl FnMut(Time, Option<Interval>, &T),
) {
    let mut instants = sequence.chunk_by(|a, b| a.0 == b.0).peekable();
    while let Some(together) = instants.next() {
        let (time, next) = (together[0].0, instants.peek().map_or(Time::MAX, |next| next[0].0));
        let Some(held) = Interval::new(time, (time + limit).min(next - Duration::MICROSECOND)).overlap(span)
        else {
            continue;
        };
        let items = together.iter().map(|(_, item)| item);
        match view {
            HoldMode::Carried => items.for_each(|item| visit(held.start, None, item)),
            HoldMode::Sampled(period) => held
                .pulses(period)
                .cartesian_product(items)
                .for_each(|(pulse, item)| visit(pulse, None, item)),
            HoldMode::Exact => {
                let until_change = Interval::new(held.start, (time + limit).min(next).min(span.end));
                items.for_each(|item| visit(held.start, Some(until_change), item));
            }
        }
    }
}

/// One subject's items in a window, from its facts at instants in time order, and its static and interval facts.
pub fn items_in_force(
    read: &WindowRead,
    sequence: &[(Time, Value)],
    lasting: &[(Validity, Value)],
) -> Vec<Item> {
    let (WindowRead { span, window, .. }, view) = (*read, HoldMode::of(read.window));
    let mut items = Vec::with_capacity(sequence.len());
    in_force(sequence, window.force().unwrap_or_default(), span, view, |time, during, value| {
        items.push(Item { time, value: value.clone(), during })
    });
    // Static and interval facts hold for their own time, whatever else the subject reports.
    for (validity, value) in lasting {
        let Some(held) = validity.span().overlap(span) else { continue };
        let item = |time, during| Item { time, value: value.clone(), during };
        match (view, validity) {
            (HoldMode::Sampled(period), _) => {
                items.extend(held.pulses(period).map(|pulse| item(pulse, None)))
            }
            (HoldMode::Exact, _) => items.push(item(held.start, Some(held))),
            (HoldMode::Carried, Validity::During(whole)) => items.push(item(held.start, Some(*whole))),
            (HoldMode::Carried, _) => items.push(item(held.start, None)),
        }
    }
    items
}
