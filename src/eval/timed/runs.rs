//! The runs of an open atom, slice by slice. A slice sees a run cut to its own window, and the run gets its true
//! start from the slice before.

use itertools::Itertools;

use super::batch::Batch;
use super::items::Items;
use super::step::Step;
use crate::diagnostic::Result;
use crate::eval::Rows;
use crate::model::{Interval, Time, Value};
use crate::plan::{Edge, Runs, Term};

impl Step<'_, '_> {
    /// The items that end in `ends`, and the whole runs that go on after that. `earlier` has the runs that were seen
    /// to last into `ends`.
    pub fn run_items(&self, runs: &Runs, ends: Interval, earlier: &Items) -> Result<(Items, Items)> {
        let (atom, arity) = (&runs.atom, runs.atom.arguments.len());
        // The margins hold the items that tell a true start or end from a cut.
        let span = self
            .recording()
            .and_then(|recording| recording.overlap(ends.widened(runs.slack(), runs.slack())));
        let Some(span) = span else { return Ok((earlier.ending_in(ends), earlier.ending_in(after(ends)))) };
        let mut batch = Batch::new(self, ends);
        let places =
            runs.places.map(|places| batch.places(places, span.end)).transpose()?.unwrap_or_default();
        let pieces = batch.read_all(atom, runs.window(), span, &places, runs.is_pulsed)?;
        let by_arguments = earlier.index(&(0..arity).collect_vec());
        let (mut arguments, mut times) = (Rows::new(arity), Vec::new());
        for (row, piece) in pieces.iter().filter_map(|row| Some((&row[..arity], row[arity].interval()?))) {
            let fits =
                |(term, value): (&Term, &Value)| !matches!(term, Term::Constant(wanted) if wanted != value);
            let begun = by_arguments
                .find(earlier, row.iter())
                .map(|group| by_arguments.within(earlier, group, piece, false));
            let begun = begun.into_iter().flatten().map(|&index| earlier.times[index as usize]);
            let start = begun
                .filter(|run| run.end >= piece.start)
                .fold(piece.start, |start, run| start.min(run.start));
            if atom.arguments.iter().zip(row).all(fits) {
                arguments.push_after(row, []);
                times.push(runs.edge.of(Interval::new(start, piece.end)));
            }
        }
        let all = Items::of(arguments, times);
        Ok((
            all.ending_in(ends),
            if runs.edge == Edge::Whole { all.ending_in(after(ends)) } else { Items::new(arity) },
        ))
    }
}

fn after(ends: Interval) -> Interval {
    Interval::new(Time(ends.end.0 + 1), Time::MAX)
}
