//! Answering at each tick of a recording.

use indicatif::ProgressBar;
use itertools::Itertools;

use super::answer::column_named;
use super::ask::{Prepared, Tick, Watchdog};
use super::{Answer, Engine, Query, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::eval::Rows;
use crate::model::{Duration, HashMap, Interval, Time, Value};
use crate::plan::Plan;

/// Four months at one a second.
const MAX_TICKS: u64 = 10_000_000;

/// The multiples of `every`, by default over the whole recording.
pub struct Ticks {
    pub every: Duration,
    pub from: Option<Time>,
    pub to: Option<Time>,
    pub progress: ProgressBar,
}

impl Ticks {
    /// Empty where there is no recording to go by.
    pub fn range(&self, extent: Option<Interval>) -> Interval {
        match (self.from.or(extent.map(|all| all.start)), self.to.or(extent.map(|all| all.end))) {
            (Some(from), Some(to)) => Interval::new(from, to),
            _ => Interval::new(Time(0) + Duration::TICK, Time(0)),
        }
    }

    /// A warning if there is no tick in `range`, and an error if there are too many.
    pub fn check(&self, range: Interval) -> Result<Option<Diagnostic>> {
        let count = range.pulse_count(self.every);
        if count > MAX_TICKS {
            let cause = format!(
                "from {} to {} there are {count} ticks, and the limit is {MAX_TICKS}",
                range.start, range.end
            );
            return Err(
                Diagnostic::new(cause).hint("lengthen --every, or narrow the time with --from and --to")
            );
        }
        self.progress.set_length(count);
        let none =
            || format!("no multiple of {} lies in the recording, or between --from and --to", self.every);
        Ok((count == 0).then(|| Diagnostic::new(none())))
    }
}

impl Engine {
    /// Every tick's rows, with the tick in a first column.
    pub(crate) fn series(&mut self, query: &Query, settings: &Settings, ticks: &Ticks) -> Result<Answer> {
        let prepared = self.prepare_ticks(query, settings, ticks)?;
        let mut all = Rows::new(prepared.plan.columns.len() + 1);
        self.replay(&prepared, settings, ticks, |Tick { time, rows, .. }| {
            rows?
                .iter()
                .for_each(|row| all.push([Value::Instant(time)].into_iter().chain(row.iter().cloned())));
            check_size(all.len(), &prepared.plan, settings)
        })?;
        Ok(self.headed(&prepared, &["time"], all))
    }

    /// One row for each run of ticks with the same `key` columns: from its first tick to the first
    /// without it, else to the last. Other columns are as at its first tick.
    pub(crate) fn events(
        &mut self,
        query: &Query,
        settings: &Settings,
        ticks: &Ticks,
        key: &[String],
    ) -> Result<Answer> {
        let prepared = self.prepare_ticks(query, settings, ticks)?;
        let columns = &prepared.plan.columns;
        let named: Vec<usize> = key
            .iter()
            .map(|name| column_named(columns, name))
            .try_collect()
            .map_err(|cause: Diagnostic| cause.within("--key"))?;
        let key = if key.is_empty() { (0..columns.len()).collect() } else { named };
        let (mut open, mut ended) =
            (HashMap::<Vec<Value>, (Time, Vec<Value>)>::default(), Rows::new(columns.len() + 2));
        let close = |ended: &mut Rows, (start, row): (Time, Vec<Value>), end| {
            ended.push([start, end].map(Value::Instant).into_iter().chain(row))
        };
        self.replay(&prepared, settings, ticks, |Tick { time, rows, knowledge, .. }| {
            let rows = rows?;
            let mut current: HashMap<Vec<Value>, (Time, Vec<Value>)> = HashMap::default();
            for (identity, members) in rows
                .iter()
                .into_group_map_by(|row| key.iter().map(|&column| row[column].clone()).collect_vec())
            {
                let order = |a: &&[Value], b: &&[Value]| {
                    a.iter()
                        .zip(*b)
                        .map(|(a, b)| a.total_order(b, &knowledge.names))
                        .find(|order| order.is_ne())
                };
                let first = || {
                    members
                        .iter()
                        .copied()
                        .min_by(|a, b| order(a, b).unwrap_or(std::cmp::Ordering::Equal))
                        .unwrap_or_default()
                        .to_vec()
                };
                let run = open.remove(&identity).unwrap_or_else(|| (time, first()));
                current.insert(identity, run);
            }
            std::mem::replace(&mut open, current).into_values().for_each(|run| close(&mut ended, run, time));
            check_size(ended.len(), &prepared.plan, settings)
        })?;
        open.into_values().for_each(|run| close(&mut ended, run, prepared.nows.end.floor(ticks.every)));
        Ok(self.headed(&prepared, &["start", "end"], ended))
    }

    fn prepare_ticks(&mut self, query: &Query, settings: &Settings, ticks: &Ticks) -> Result<Prepared> {
        let prepared = self.prepare(query, &Watchdog::new(settings), |extent| ticks.range(extent))?;
        self.warnings.extend(ticks.check(prepared.nows)?);
        Ok(prepared)
    }

    fn replay(
        &mut self,
        prepared: &Prepared,
        settings: &Settings,
        ticks: &Ticks,
        visit: impl FnMut(Tick) -> Result<()>,
    ) -> Result<()> {
        let times = prepared.nows.pulses(ticks.every).inspect(|_| ticks.progress.inc(1));
        self.each_tick(&prepared.plan, times, &Watchdog::new(settings), visit)
    }

    fn headed(&self, Prepared { plan, nows }: &Prepared, first: &[&str], rows: Rows) -> Answer {
        let columns = first.iter().map(ToString::to_string).chain(plan.columns.iter().cloned()).collect();
        self.knowledge.answer(plan, nows.end, columns, rows)
    }
}

fn check_size(rows: usize, plan: &Plan, settings: &Settings) -> Result<()> {
    if rows <= settings.max_rows {
        return Ok(());
    }
    let cause = format!(
        "the rule `{}` was stopped: over all ticks it has more than {} rows",
        plan.relation(plan.goal).name,
        settings.max_rows
    );
    Err(Diagnostic::new(cause).hint("use --events or `watch`, or raise --max-rows"))
}
