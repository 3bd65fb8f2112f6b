//! Standing queries that have proved slow. Each has its ticks on a thread of its own, and so delays no other.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Instant;

use super::detached::DetachedTick;
use super::tick::Report;
use super::{Standing, Watcher};
use crate::diagnostic::{Diagnostic, Result};
use crate::eval::Rows;
use crate::kb::KnowledgeBase;
use crate::kb::recorded::Recorded;
use crate::model::{Duration, Time};

type Answered = (DetachedTick, Result<Arc<Rows>>);

/// A tick that takes longer shows that its query is slow.
pub const PATIENCE: std::time::Duration = std::time::Duration::from_millis(500);
/// How far a query that can never catch up may fall behind. Memory holds all that it has yet to read.
const MAX_LAG: Duration = Duration::of_seconds(60);

#[derive(Default)]
pub struct Slow {
    running: Option<(Instant, JoinHandle<Answered>)>,
    /// Whether its last tick took longer than its period.
    is_losing: bool,
}

impl Watcher {
    /// Reports the slow queries' ticks that have ended, and starts their next ones up to `last`. Gives what is to be recorded.
    pub fn tick_slow(&mut self, kb: &mut KnowledgeBase, last: Time, report: Report) -> Result<Vec<Recorded>> {
        // Starting may fail and be tried again, which must not lose what has ended.
        for place in 0..self.standing.len() {
            self.start_slow(place, kb, last)?;
        }
        let mut recorded = Vec::new();
        for place in 0..self.standing.len() {
            let Standing { slow: Some(slow), spec, .. } = &mut self.standing[place] else { continue };
            let Some((started, thread)) = slow.running.take_if(|(_, thread)| thread.is_finished()) else {
                continue;
            };
            slow.is_losing = started.elapsed().as_secs_f64() > spec.every.seconds();
            let (tick, rows) = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            let (time, knowledge) = (tick.time, &mut kb.knowledge);
            let rows = self.take_back(knowledge, tick, rows);
            let standing = &mut self.standing[place];
            standing.next = standing.next.max(Some(time + standing.spec.every));
            // The last items of a timed head are reported as those of any other.
            standing.slow.take_if(|_| standing.next > Some(standing.spec.to));
            match rows.and_then(|rows| standing.advance(rows, time, knowledge, &self.arrangement)) {
                Ok(changed) => {
                    recorded.extend(standing.record(&changed, time, &knowledge.names));
                    let changed = standing.streamed(changed);
                    if changed.iter().any(|side| !side.indices.is_empty()) {
                        report(
                            standing.change(&changed, time, knowledge, &self.arrangement)?,
                            Vec::new(),
                            &knowledge.names,
                        )?;
                    }
                }
                Err(cause) => kb.warnings.push(cause.within(format_args!("the tick at {time} is left out"))),
            }
        }
        Ok(recorded)
    }

    fn start_slow(&mut self, place: usize, kb: &mut KnowledgeBase, last: Time) -> Result<()> {
        let Standing {
            id,
            spec,
            next: Some(next),
            slow: Some(Slow { running: None, is_losing }),
            planned: Ok(_),
            ..
        } = &mut self.standing[place]
        else {
            return Ok(());
        };
        let newest = last.min(spec.to).floor(spec.every);
        if *is_losing && *next + MAX_LAG < newest {
            let cause = format!(
                "`{}` takes longer than its period, so its ticks from {next} until {newest} are left out",
                spec.name
            );
            kb.warnings
                .push(Diagnostic::new(cause).hint("give it a longer --every, in a process of its own"));
            *next = newest;
        }
        if let (id, time, true) = (*id, *next, *next <= newest) {
            let (mut tick, settings) = (self.begin_detached(kb, id, time)?, self.settings.clone());
            let thread = std::thread::spawn(move || {
                let rows = tick.answer(&settings);
                (tick, rows)
            });
            self.standing[place].slow.get_or_insert_default().running = Some((Instant::now(), thread));
        }
        Ok(())
    }

    /// The earliest tick that a slow query has yet to finish.
    pub(super) fn slowest_tick(&self) -> Option<Time> {
        self.standing
            .iter()
            .filter(|standing| standing.slow.is_some())
            .filter_map(|standing| standing.next)
            .min()
    }
}
