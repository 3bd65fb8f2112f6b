//! Aggregates straight from what the segments have summed up: one segment after another, for many subjects at once.

use smallvec::SmallVec;

use crate::eval::Rows;
use crate::model::{Column, Interval, Name, Run, Segment, Sum, Value};
use crate::plan::Aggregate;

/// Whether `rows` can answer. The segments must be those of one stream.
pub fn applies(aggregate: Aggregate, segments: &[&Segment]) -> bool {
    let has_numbers = || segments.iter().all(|segment| matches!(segment.values(), Column::Numbers(_)));
    matches!(aggregate, Aggregate::Count | Aggregate::First | Aggregate::Last)
        || aggregate.is_summarised() && has_numbers()
}

/// Adds each subject that has items, with their aggregate.
pub fn rows(
    aggregate: Aggregate,
    segments: &[&Segment],
    window: Interval,
    subjects: &[Name],
    out: &mut Rows,
) {
    let (mut batch, forwards) = (Batch { window, subjects, out }, segments.iter().copied());
    let widen = |known: &mut Option<(f64, f64)>, run: Run| {
        *known = known.iter().copied().chain(run.extremes()).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    };
    match aggregate {
        Aggregate::Count => batch.fold(
            forwards,
            |count: &mut usize, run| *count += run.len(),
            |count| (count > 0).then_some(Value::Number(count as f64)),
        ),
        Aggregate::Sum => batch.sum(forwards, Sum::total),
        Aggregate::Average => batch.sum(forwards, Sum::mean),
        Aggregate::Min => batch.fold(forwards, widen, |both| Value::finite(both?.0)),
        Aggregate::Max => batch.fold(forwards, widen, |both| Value::finite(both?.1)),
        Aggregate::First => batch.find(forwards, |run| run.value(0)),
        _ => batch.find(forwards.rev(), |run| run.value(run.len() - 1)),
    }
}

struct Batch<'b> {
    window: Interval,
    subjects: &'b [Name],
    out: &'b mut Rows,
}

impl Batch<'_> {
    fn sum<'s>(&mut self, segments: impl Iterator<Item = &'s Segment>, finish: impl Fn(Sum) -> Option<f64>) {
        let mut sums = vec![Sum::default(); self.subjects.len()];
        segments.for_each(|segment| segment.add_sums(self.subjects, self.window, &mut sums));
        self.emit(sums.into_iter().map(|sum| Value::finite(finish(sum)?)));
    }

    fn fold<'s, T: Clone + Default>(
        &mut self,
        segments: impl Iterator<Item = &'s Segment>,
        add: impl Fn(&mut T, Run),
        finish: impl Fn(T) -> Option<Value>,
    ) {
        let (mut states, mut runs) = (vec![T::default(); self.subjects.len()], SmallVec::new());
        for segment in segments {
            segment.runs_within(self.subjects, self.window, &mut runs);
            runs.iter().for_each(|&(place, run)| add(&mut states[place], run));
        }
        self.emit(states.into_iter().map(finish));
    }

    /// A value from the first run of each subject that these segments have.
    fn find<'s>(&mut self, segments: impl Iterator<Item = &'s Segment>, pick: impl Fn(&Run) -> Value) {
        let (mut found, mut runs) = (vec![None; self.subjects.len()], SmallVec::new());
        for segment in segments {
            segment.runs_within(self.subjects, self.window, &mut runs);
            runs.iter().for_each(|(place, run)| _ = found[*place].get_or_insert_with(|| pick(run)));
            if found.iter().all(Option::is_some) {
                break;
            }
        }
        self.emit(found.into_iter());
    }

    #[inline]
    fn emit(&mut self, results: impl Iterator<Item = Option<Value>>) {
        for (&subject, result) in self.subjects.iter().zip(results) {
            if let Some(result) = result {
                self.out.put([Value::Name(subject), result]);
            }
        }
    }
}
