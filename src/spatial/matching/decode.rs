//! The backward pass of map matching. It stops where it meets the path that it found last time.

use itertools::Itertools;

use super::costs::Placement;
use super::{Step, cheapest};
use crate::model::{Duration, Interval, Time};
use crate::spatial::lane_graph::{LaneGraph, Reach};

/// An instant, a lane, and the metres along it.
pub type Placed = (Time, usize, f64);

/// Items on one lane that follow each other within this are one stay.
pub const STEADY: Duration = Duration::SECOND;

#[derive(Default)]
pub struct BestPath {
    /// Every step from here to the last choice has one.
    start: Time,
    /// The state taken at each step, by the step's time.
    choices: Vec<(Time, u16)>,
    items: Vec<Item>,
}

#[derive(Clone, Copy)]
struct Item {
    /// Of the step that it leads to.
    step: Time,
    placed: Placed,
    /// The items before it in its stay, of which some may be forgotten.
    stayed: usize,
}

impl BestPath {
    pub(super) fn forget_before(&mut self, time: Time) {
        self.choices.drain(..self.choices.partition_point(|(then, _)| *then < time));
        self.items.drain(..self.items.partition_point(|item| item.step < time));
    }

    /// Becomes the best path through all of `steps`, from `start` on at least.
    pub(super) fn update(&mut self, steps: &[Step], graph: &LaneGraph, start: Time) {
        if start < self.start || self.choices.is_empty() {
            *self = Self { start, ..Self::default() };
        }
        let (mut choices, mut items, mut chosen) = (Vec::new(), Vec::new(), None);
        let mut kept = 0;
        for (index, step) in steps.iter().enumerate().rev().take_while(|(_, step)| step.time >= self.start) {
            let choice = chosen.unwrap_or_else(|| cheapest(&step.states) as u16);
            while self.choices.pop_if(|known| known.0 >= step.time && *known != (step.time, choice)).is_some()
            {
            }
            if self.choices.last() == Some(&(step.time, choice)) {
                kept = self.choices.len();
                break;
            }
            choices.push((step.time, choice));
            let state = step.states[usize::from(choice)];
            chosen = state.back;
            let Some(to) = state.place else { continue };
            items.push((step.time, (step.time, to.lane, to.location.along)));
            let before = steps[..index].last().zip(state.back).filter(|_| state.is_onward);
            let from =
                before.and_then(|(step, back)| Some((step.time, step.states[usize::from(back)].place?)));
            let entered = from.into_iter().flat_map(|from| entries(graph, from, (step.time, to)));
            items.extend(entered.rev().map(|entry| (step.time, entry)));
        }
        self.choices.truncate(kept);
        let last_kept = self.choices.last().map(|(time, _)| *time);
        while self.items.pop_if(|item| Some(item.step) > last_kept).is_some() {}
        self.choices.extend(choices.into_iter().rev());
        for (step, placed @ (time, lane, _)) in items.into_iter().rev() {
            let goes_on = |last: &&Item| last.placed.1 == lane && time - last.placed.0 <= STEADY;
            let stayed = self.items.last().filter(goes_on).map_or(0, |last| last.stayed + 1);
            self.items.push(Item { step, placed, stayed });
        }
    }

    pub fn within(&self, span: Interval) -> Vec<Placed> {
        let later =
            self.items.iter().rev().take_while(|item| item.step >= span.start).map(|item| item.placed);
        let mut found = later.filter(|(time, ..)| span.start <= *time && *time <= span.end).collect_vec();
        found.reverse();
        found
    }

    /// The stays that meet `span`, each from its first item in it to its last, with its lane. It skips the other items.
    pub fn stays(&self, span: Interval) -> Vec<(Interval, usize)> {
        let (mut found, mut rest) = (Vec::new(), &self.items[..]);
        while let Some(&Item { placed: (end, lane, _), stayed, .. }) =
            rest.last().filter(|last| last.step >= span.start)
        {
            let first = rest.len().saturating_sub(stayed + 1);
            let inside = rest[first..].partition_point(|item| item.placed.0 < span.start);
            let stay =
                rest.get(first + inside).and_then(|item| Interval::new(item.placed.0, end).overlap(span));
            found.extend(stay.map(|during| (during, lane)));
            rest = &rest[..first];
        }
        found.reverse();
        found
    }
}

/// When each lane between two samples was entered, at an even speed.
fn entries(graph: &LaneGraph, (start, from): (Time, Placement), (end, to): (Time, Placement)) -> Vec<Placed> {
    let (way, rest) =
        (graph.way(from.lane, to.lane), graph.lanes[from.lane].centre.length() - from.location.along);
    let total = rest + way.last().map_or(0.0, |last| last.metres) + to.location.along;
    let mut earliest = start;
    let entry = |reach: Reach| {
        let fraction = if total > 0.0 { ((rest + reach.metres) / total).clamp(0.0, 1.0) } else { 1.0 };
        earliest = (start + Duration(((end - start).0 as f64 * fraction) as i64))
            .max(earliest + Duration::MICROSECOND);
        (earliest, reach.lane, 0.0)
    };
    let mut entries = way.into_iter().map(entry).collect_vec();
    // Each needs an instant of its own, before the sample.
    let mut latest = end;
    for (time, ..) in entries.iter_mut().rev() {
        latest = (*time).min(latest - Duration::MICROSECOND);
        *time = latest;
    }
    entries
}
