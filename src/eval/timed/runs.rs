//! The runs of an open atom, slice by slice. A slice sees a run cut to its own window, and the run gets its true
//! start from the slice before.

use itertools::Itertools;

use super::batch::Batch;
use super::items::Items;
use super::step::Step;
use crate::diagnostic::Result;
use crate::eval::Rows;
use crate::model::{Interval, Time, Value};
use crate::plan::{Edge, RelationId, Runs, Term};

impl Step<'_, '_> {
    /// The items that end in `ends`, and the whole runs that go on after that. `earlier` has the runs that were seen
    /// to last into `ends`.
    pub fn run_items(
        &self,
        id: RelationId,
        runs: &Runs,
        ends: Interval,
        earlier: &Items,
    ) -> Result<(Items, Items)> {
        let (atom, arity) = (&runs.atom, runs.atom.arguments.len());
        // The margins hold the items that tell a true start or end from a cut.
        let span = self
            .recording()
            .and_then(|recording| recording.overlap(ends.widened(runs.slack(), runs.slack())));
        let Some(span) = span else { return Ok((earlier.ending_in(ends), earlier.ending_in(after(ends)))) };
        let mut batch = Batch::new(self, ends);
        let places =
            runs.places.map(|places| batch.places(places, span.end)).transpose()?.unwrap_or_default();
        let mut pieces = batch.read_all(atom, runs.window(), span, &places, runs.is_pulsed)?;
        self.context.keep_own_rows(self.context.key_column(id), &mut pieces);
        let true_start = earlier.start_of_run();
        let (mut arguments, mut times) = (Rows::new(arity), Vec::new());
        for (row, piece) in pieces.iter().filter_map(|row| Some((&row[..arity], row[arity].interval()?))) {
            let fits =
                |(term, value): (&Term, &Value)| !matches!(term, Term::Constant(wanted) if wanted != value);
            if atom.arguments.iter().zip(row).all(fits) {
                arguments.push_after(row, []);
                times.push(runs.edge.of(Interval::new(true_start(row, piece), piece.end)));
            }
        }
        let all = Items::of(arguments, times);
        Ok((
            all.ending_in(ends),
            if runs.edge == Edge::Whole { all.ending_in(after(ends)) } else { Items::new(arity) },
        ))
    }
}

impl Items {
    /// For runs that were seen to last into a slice: where a piece of a run in that slice truly starts.
    fn start_of_run(&self) -> impl Fn(&[Value], Interval) -> Time {
        let by_arguments = self.index(&(0..self.arguments.width()).collect_vec());
        move |row, piece| {
            let begun = by_arguments
                .find(self, row.iter())
                .map(|group| by_arguments.within(self, group, piece, false));
            let begun = begun.into_iter().flatten().map(|&index| self.times[index as usize]);
            begun.filter(|run| run.end >= piece.start).fold(piece.start, |start, run| start.min(run.start))
        }
    }

    /// These runs of one slice, with the starts of those in `earlier` that they go on from.
    pub fn continuing(self, earlier: &Self) -> Self {
        let true_start = earlier.start_of_run();
        let times =
            self.iter().map(|(row, piece)| Interval::new(true_start(row, piece), piece.end)).collect();
        Self::of(self.arguments, times)
    }
}

fn after(ends: Interval) -> Interval {
    Interval::new(Time(ends.end.0 + 1), Time::MAX)
}
