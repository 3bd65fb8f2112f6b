//! Vectorised execution of a pipeline's first operations. While a scan has only numbers, each subject's samples stay
//! unboxed in columns, and only those that pass every comparison become rows.

use std::borrow::Cow;

use itertools::{Itertools, izip};

use super::number_scan::{Extremes, Formula, NumberScan, NumberStep};
use crate::eval::Rows;
use crate::model::{Column, Duration, Interval, Name, Side, Time, Value};
use crate::snapshot::Table;

/// One subject's samples. The buffers serve one subject after another.
#[derive(Default)]
pub struct Columns {
    times: Vec<Time>,
    /// The scanned numbers, and then one column for each step that adds one. NaN stands for no value.
    numbers: Vec<Vec<f64>>,
    is_kept: Vec<bool>,
    /// The times and the numbers under the windows of `max` or `min`.
    windowed: (Vec<Time>, Vec<f64>),
}

fn read_numbers(table: &Table, subject: Name, span: Interval, times: &mut Vec<Time>, numbers: &mut Vec<f64>) {
    times.clear();
    numbers.clear();
    for run in table.runs_of(Side::Subject, subject, span) {
        let ((Column::Numbers(all), own), start) = (run.column(), run.segment.span().start) else { continue };
        numbers.extend_from_slice(&all[own]);
        times.extend(run.offsets().iter().map(|offset| Time(start.0 + i64::from(*offset))));
    }
}

impl Columns {
    /// Reads a subject's samples, and runs the scan's steps on them.
    pub fn fill(&mut self, scan: &NumberScan, subject: Name) {
        self.numbers.resize_with(1, Vec::new);
        read_numbers(scan.table, subject, scan.span, &mut self.times, &mut self.numbers[0]);
        self.is_kept.clear();
        self.is_kept.resize(self.times.len(), true);
        for step in &scan.steps {
            let column = match step {
                NumberStep::Extremes(extremes) => self.extremes(extremes, subject, scan.known),
                NumberStep::Bind(formula) => values(formula, &self.numbers).into_owned(),
                &NumberStep::Compare(ref sides, [less, equal, greater]) => {
                    let [a, b] = sides.each_ref().map(|side| values(side, &self.numbers));
                    for (kept, a, b) in izip!(&mut self.is_kept, &*a, &*b) {
                        *kept &= (less & (a < b)) | (equal & (a == b)) | (greater & (a > b));
                    }
                    continue;
                }
            };
            self.is_kept.iter_mut().zip(&column).for_each(|(kept, number)| *kept &= !number.is_nan());
            self.numbers.push(column);
        }
    }

    /// Adds a row for each sample that is left: its instant, the subject, its time and its numbers.
    pub fn add_rows(&self, subject: Name, rows: &mut Rows) {
        for index in self.is_kept.iter().positions(|kept| *kept) {
            let time = self.times[index];
            let numbers = self.numbers.iter().map(|column| Value::Number(column[index]));
            rows.put_with([Value::Instant(time), Value::Name(subject), Value::Instant(time)], numbers);
        }
    }

    /// Adds a row for each run of those samples: its end, the subject and its interval.
    pub fn add_runs(&self, subject: Name, gap: Duration, rows: &mut Rows) {
        let times = self.times.iter().zip(&self.is_kept).filter(|(_, kept)| **kept);
        let join = |a: Interval, b: Interval| {
            if b.start.0 - a.end.0 <= gap.0 { Ok(Interval::new(a.start, b.end)) } else { Err((a, b)) }
        };
        let runs = times.map(|(time, _)| Interval::instant(*time)).coalesce(join);
        runs.for_each(|run| rows.put([Value::Instant(run.end), Value::Name(subject), Value::Interval(run)]));
    }

    fn extremes(&mut self, extremes: &Extremes, subject: Name, known: Time) -> Vec<f64> {
        let (&Extremes { table, sign, start, end }, (times, numbers)) = (extremes, &mut self.windowed);
        let mut column = Vec::with_capacity(self.times.len());
        let Some((&first, &last)) = self.times.first().zip(self.times.last()) else { return column };
        read_numbers(table, subject, extremes.read_by(Interval::new(first, last), known), times, numbers);
        numbers.iter_mut().for_each(|number| *number *= sign);
        let windows = self.times.iter().map(|now| Interval::new(Time(now.0 + start.0), Time(now.0 + end.0)));
        sliding_maxima(times, numbers, windows, |best| column.push(sign * best));
        column
    }
}

fn values<'c>(formula: &Formula, columns: &'c [Vec<f64>]) -> Cow<'c, [f64]> {
    match formula {
        Formula::Number(number) => vec![*number; columns[0].len()].into(),
        Formula::Column(index) => Cow::Borrowed(&columns[*index]),
        Formula::Arithmetic(operator, operands) => {
            let [a, b] = operands.each_ref().map(|operand| values(operand, columns));
            let results = a.iter().zip(&*b).map(|(a, b)| operator.apply(*a, *b));
            results.map(|result| if result.is_finite() { result } else { f64::NAN }).collect()
        }
    }
}

/// Gives the greatest number in each of the ascending `windows`, or NaN for an empty one. It is the two-stack method: the
/// older part of a window holds the maxima of its suffixes in place, and the newer part has one running maximum.
fn sliding_maxima(
    times: &[Time],
    numbers: &mut [f64],
    windows: impl Iterator<Item = Interval>,
    mut give: impl FnMut(f64),
) {
    let greater = |a: f64, b: f64| if a > b { a } else { b };
    let (mut first, mut middle, mut end, mut newer) = (0, 0, 0, f64::NEG_INFINITY);
    for window in windows {
        while end < times.len() && times[end] <= window.end {
            (newer, end) = (greater(newer, numbers[end]), end + 1);
        }
        while first < end && times[first] < window.start {
            first += 1;
        }
        if first >= middle {
            let mut suffix = f64::NEG_INFINITY;
            for number in numbers[first..end].iter_mut().rev() {
                suffix = greater(suffix, *number);
                *number = suffix;
            }
            (middle, newer) = (end, f64::NEG_INFINITY);
        }
        give(if first < end { greater(numbers[first], newer) } else { f64::NAN });
    }
}
