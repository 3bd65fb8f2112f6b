//! A standing query on a timed head. It reports each item once, when that has settled, and removes none.

use super::QuerySpec;
use crate::diagnostic::Result;
use crate::eval::{Evaluator, Rows};
use crate::model::{Duration, Interval, Time};
use crate::plan::Plan;

#[derive(Clone, Copy)]
pub struct Listing {
    /// Every item that ends by this instant has been reported. `None` before the first tick.
    reported: Option<Time>,
    /// What `reported` was before the last tick.
    reported_before: Option<Time>,
    /// The instants at which reported items may start.
    starts: Interval,
    every: Duration,
    /// Over a recording the items are those that hindsight gives, and only the time of their report is a live one.
    has_hindsight: bool,
    /// Whether the next tick is the last, which reports the items that have not settled too.
    pub is_ending: bool,
}

impl Listing {
    pub fn new(spec: &QuerySpec, has_hindsight: bool) -> Self {
        Self {
            reported: None,
            reported_before: None,
            starts: spec.starts,
            every: spec.every,
            has_hindsight,
            is_ending: false,
        }
    }

    /// The ends of the items that the ticks at `nows` may report, and how far those ticks know beyond them.
    pub fn asked(&self, plan: &Plan, nows: Interval, delay: Duration) -> (Interval, Duration) {
        let reach = plan.relation(plan.goal).reach;
        let ahead = if reach.waits_for_runs { Duration::FOREVER } else { reach.ahead };
        let first = self.reported.unwrap_or(nows.start - self.every - ahead) + Duration::MICROSECOND;
        let last = if self.is_ending { Time::MAX } else { nows.end + delay };
        (Interval::new(first, last), if self.has_hindsight { Duration::FOREVER } else { delay })
    }

    /// Lets the next tick report the items of the last one too, which has been left out.
    pub fn take_back(&mut self) {
        self.reported = self.reported_before;
    }

    /// The items that have settled since the last tick, each after its start and end.
    pub fn next_items(
        &mut self,
        evaluator: &mut Evaluator,
        plan: &Plan,
        tick: Time,
        delay: Duration,
    ) -> Result<Rows> {
        self.reported_before = self.reported;
        let known = if self.has_hindsight || self.is_ending { Time::MAX } else { tick + delay };
        let (_, knows_ahead) = self.asked(plan, Interval::instant(tick), delay);
        evaluator.start_timeline(knows_ahead);
        let is_first =
            tick - self.every < self.starts.start.max(evaluator.first_recorded().unwrap_or(Time::MAX));
        let mut frontier = |tick: Time| evaluator.frontier(plan.goal, tick + delay, known);
        let reported = match self.reported {
            Some(reported) => reported,
            None if is_first => self.starts.start - Duration::MICROSECOND,
            // A query that joins a stream, or resumes, goes on as if the tick before had been its own.
            None => frontier(tick - self.every)?,
        };
        let settled = if self.is_ending { Time::MAX } else { frontier(tick)?.max(reported) };
        let ends = Interval::new(reported + Duration::MICROSECOND, settled);
        // As in `events`, an item that starts after the recording's end is left out.
        let starts =
            self.starts.clipped(Interval::new(Time::MIN, if self.is_ending { tick } else { Time::MAX }));
        let rows = evaluator.goal_items(ends, starts, known, knows_ahead)?;
        self.reported = Some(settled);
        Ok(rows)
    }
}
