//! The questions to the right side of a spatial join. Where road users report at instants of their own, reading all of
//! them at each instant would take quadratic time, so only those that were near in that second are asked about.

use itertools::Itertools;

use super::batch::{Batch, now_of};
use crate::diagnostic::Result;
use crate::eval::Rows;
use crate::eval::bindings::Bindings;
use crate::eval::scan::tables;
use crate::model::{Bounds, Duration, Interval, Name, Side, Value};
use crate::plan::{
    Aggregate, Condition, Operation, Pipeline, Range, Rule, Source, Summary, Variable, Variables,
};
use crate::snapshot::Table;
use crate::spatial::{SpatialIndex, widen};

/// The search pays if there are so many times fewer rows than pairs of an instant and a subject.
const GAIN: usize = 16;

/// An atom that gives each subject a geometry that it has reported lately.
struct Reported<'a> {
    subject: Variable,
    tables: Vec<&'a Table>,
    lookback: Duration,
}

impl Batch<'_, '_> {
    /// The instants of `left`, each with at least the subjects that `right` can pair with there, or else alone.
    pub fn candidates(
        &self,
        rule: &Rule,
        left: &Bindings,
        right: &Pipeline,
        condition: &Condition,
    ) -> Result<Bindings> {
        let instants = left.ordered(&Variables::from([rule.now()])).distinct();
        let (a, b, limit) =
            condition.distance_limit().expect("the planner joins spatially only by proximity");
        let (near, far) = if left.column(a).is_some() { (a, b) } else { (b, a) };
        let pays = |found: &Reported| {
            let most = |table: &&Table| {
                table.segments_in(self.driven).iter().map(|segment| segment.runs().count()).max().unwrap_or(0)
            };
            left.rows.len() * GAIN < instants.len() * found.tables.iter().map(most).sum::<usize>()
        };
        let (Some(reported), Some(near)) = (self.reported(rule, right, far).filter(pays), left.column(near))
        else {
            return Ok(Bindings { variables: vec![rule.now()], rows: instants });
        };
        let (mut scope, mut rows) = (self.scope(&left.variables), Rows::new(2));
        let seconds = left.rows.iter().into_group_map_by(|row| now_of(row).floor(Duration::SECOND));
        for (second, own) in seconds.into_iter().sorted_unstable_by_key(|(second, _)| *second) {
            let Some(boxes) =
                reported.boxes(Interval::new(second - reported.lookback, second + Duration::SECOND))
            else {
                return Ok(Bindings { variables: vec![rule.now()], rows: instants });
            };
            let index = SpatialIndex::new(boxes.iter().map(|(_, area)| *area).enumerate());
            for row in own {
                self.enter(&mut scope, now_of(row));
                let metres = limit.map_or(Some(0.0), |limit| scope.value(limit, row)?.number());
                if let Some((area, metres)) = scope.geometry(&row[near]).and_then(Value::bounds).zip(metres) {
                    index.search(widen(self.step.context.crs(), area, metres), |found| {
                        rows.put([row[0].clone(), Value::Name(boxes[found].0)])
                    });
                }
            }
            self.step.context.guard.check(rows.len())?;
        }
        Ok(Bindings { variables: vec![rule.now(), reported.subject], rows: rows.distinct() })
    }

    /// If `right` starts with such an atom for `geometry`, and only facts at instants can give its items.
    fn reported<'r>(&'r self, rule: &'r Rule, right: &Pipeline, geometry: Variable) -> Option<Reported<'r>> {
        let Operation::Lookup(literal) = right.operations.first()? else { return None };
        let atom = rule
            .atom_of(*literal)
            .filter(|atom| atom.arguments.get(1).and_then(|term| term.variable()) == Some(geometry))?;
        let window =
            atom.window.as_ref().filter(|window| window.anchor.is_none() && window.force().is_none())?;
        let (Source::Role(_, members), Range::Between(start, Duration(..=0))) = (&atom.source, window.range)
        else {
            return None;
        };
        let is_an_item =
            matches!(window.summary, Summary::Items | Summary::Aggregate(Aggregate::First | Aggregate::Last));
        let own = tables(&members.tables, self.step.context.snapshot);
        let is_plain = own.clone().all(|(table, side)| side == Side::Subject && table.lasting.is_empty());
        let subject =
            atom.arguments[0].variable().filter(|_| is_an_item && is_plain && members.loops.is_empty())?;
        Some(Reported { subject, tables: own.map(|(table, _)| table).collect(), lookback: -start })
    }
}

impl Reported<'_> {
    /// Boxes around what each subject has reported within `span`. `None` if some of that is no geometry.
    fn boxes(&self, span: Interval) -> Option<Vec<(Name, Bounds)>> {
        let segments = self.tables.iter().flat_map(|table| table.segments_in(span));
        let runs = segments.flat_map(|segment| segment.runs()).filter_map(|run| run.within(span));
        runs.map(|run| {
            let area = (0..run.offsets().len())
                .try_fold(Bounds::NOWHERE, |area, index| Some(area.join(run.value(index).bounds()?)))?;
            Some((run.subject, area))
        })
        .collect()
    }
}
