//! The backward pass of map matching. It stops where it meets the path that it found last time.

use itertools::Itertools;

use super::{Placement, Step};
use crate::model::{Duration, Interval, Time};
use crate::spatial::lane_graph::{LaneGraph, Reach};

/// An instant, a lane, and the metres along it.
pub type Placed = (Time, usize, f64);

#[derive(Default)]
pub(super) struct BestPath {
    /// Every step from here to the last choice has one.
    start: Time,
    /// The state taken at each step, by the step's time.
    choices: Vec<(Time, u16)>,
    /// Each with the time of the step that it leads to.
    items: Vec<(Time, Placed)>,
}

impl BestPath {
    pub fn forget_before(&mut self, time: Time) {
        self.choices.drain(..self.choices.partition_point(|(then, _)| *then < time));
        self.items.drain(..self.items.partition_point(|(then, _)| *then < time));
    }

    /// What the best path through all of `steps` holds in `span`.
    pub fn within(&mut self, steps: &[Step], graph: &LaneGraph, span: Interval) -> Vec<Placed> {
        if span.start < self.start || self.choices.is_empty() {
            *self = Self { start: span.start, ..Self::default() };
        }
        let (mut choices, mut items, mut chosen) = (Vec::new(), Vec::new(), None);
        let mut kept = 0;
        for (index, step) in steps.iter().enumerate().rev().take_while(|(_, step)| step.time >= self.start) {
            let best =
                || step.states.iter().position_min_by(|a, b| a.cost.total_cmp(&b.cost)).unwrap_or_default();
            let choice = chosen.unwrap_or_else(|| best() as u16);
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
        self.items.truncate(self.items.partition_point(|(time, _)| Some(*time) <= last_kept));
        self.choices.extend(choices.into_iter().rev());
        self.items.extend(items.into_iter().rev());

        let later = &self.items[self.items.partition_point(|(time, _)| *time < span.start)..];
        let mut found = later.iter().map(|(_, placed)| *placed).collect_vec();
        found.retain(|(time, ..)| span.start <= *time && *time <= span.end);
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
        earliest =
            (start + Duration(((end - start).0 as f64 * fraction) as i64)).max(earliest + Duration::TICK);
        (earliest, reach.lane, 0.0)
    };
    let mut entries = way.into_iter().map(entry).collect_vec();
    // Each needs an instant of its own, before the sample.
    let mut latest = end;
    for (time, ..) in entries.iter_mut().rev() {
        latest = (*time).min(latest - Duration::TICK);
        *time = latest;
    }
    entries
}
