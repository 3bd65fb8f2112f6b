//! Runs of consecutive ticks that have a row with the same key.

use smallvec::SmallVec;

use crate::eval::Rows;
use crate::model::{HashMap, Names, Time, Value};

type Values = SmallVec<[Value; 4]>;

/// The runs within one stretch of ticks.
#[derive(Default)]
pub struct Runs {
    first_tick: Option<Time>,
    /// The runs that are still open, by key.
    open: HashMap<Values, Run>,
    /// The runs that have ended, each with the first tick at which its key was absent.
    ended: Vec<(Run, Time)>,
}

struct Run {
    start: Time,
    last_seen: Time,
    /// The least of the rows with the run's key at the run's first tick.
    row: Values,
}

fn key_of(row: &[Value], key: &[usize]) -> Values {
    key.iter().map(|&column| row[column].clone()).collect()
}

impl Runs {
    /// Adds the rows of one tick, and returns how many runs end at that tick.
    pub fn add_tick(&mut self, time: Time, rows: &Rows, key: &[usize], names: &Names) -> usize {
        self.first_tick.get_or_insert(time);
        for row in rows.iter() {
            let started = || Run { start: time, last_seen: time, row: row.iter().cloned().collect() };
            let run = self.open.entry(key_of(row, key)).or_insert_with(started);
            run.last_seen = time;
            if run.start == time && Value::row_order(row, &run.row, names).is_lt() {
                *run = started();
            }
        }
        let before = self.ended.len();
        self.ended.extend(self.open.extract_if(|_, run| run.last_seen < time).map(|(_, run)| (run, time)));
        self.ended.len() - before
    }

    /// Joins the runs that go on from this stretch's last tick into the first of `later`.
    pub fn followed_by(mut self, mut later: Self, key: &[usize]) -> Self {
        let Some(seam) = later.first_tick else { return self };
        let runs = later.ended.iter_mut().map(|(run, _)| run).chain(later.open.values_mut());
        for run in runs.filter(|run| run.start == seam) {
            if let Some(earlier) = self.open.remove(&key_of(&run.row, key)) {
                *run = Run { last_seen: run.last_seen, ..earlier };
            }
        }
        self.ended.extend(self.open.into_values().map(|run| (run, seam)).chain(later.ended));
        Self { open: later.open, ..self }
    }

    pub fn ended(&self) -> usize {
        self.ended.len()
    }

    /// One row for each run: its start, its end, then its `columns` values. A run still open ends at the last tick.
    pub fn into_rows(self, columns: usize) -> Rows {
        let mut rows = Rows::new(columns + 2);
        let open = self.open.into_values().map(|run| (run.start, run.last_seen, run.row));
        for (start, end, row) in
            self.ended.into_iter().map(|(run, end)| (run.start, end, run.row)).chain(open)
        {
            rows.push([start, end].map(Value::Instant).into_iter().chain(row));
        }
        rows
    }
}
