//! Pairs the rows of one instant whose geometries are close.

use itertools::Itertools;

use super::batch::{Batch, now_of};
use crate::diagnostic::Result;
use crate::eval::Rows;
use crate::eval::bindings::Bindings;
use crate::eval::groups::Groups;
use crate::model::{Bounds, Value};
use crate::plan::{Condition, Variables};
use crate::spatial::{SpatialIndex, widen};

/// Up to so many boxes at an instant, sorting them is quicker than building an R-tree.
const FEW: usize = 400;

/// The boxes of one instant, each with its number.
enum Boxes {
    /// From west to east, with the width of the widest.
    Sorted(Vec<(usize, Bounds)>, f64),
    Indexed(SpatialIndex),
}

impl Boxes {
    fn new(mut boxes: Vec<(usize, Bounds)>) -> Self {
        if boxes.len() > FEW {
            return Self::Indexed(SpatialIndex::new(boxes.into_iter()));
        }
        boxes.sort_unstable_by(|a, b| a.1.min.x.total_cmp(&b.1.min.x));
        let widest = boxes.iter().map(|(_, own)| own.max.x - own.min.x).fold(0.0, f64::max);
        Self::Sorted(boxes, widest)
    }

    #[inline]
    fn search(&self, area: Bounds, mut visit: impl FnMut(usize)) {
        match self {
            Self::Indexed(index) => index.search(area, visit),
            Self::Sorted(boxes, widest) => {
                // Twice the width, so that rounding loses no box that just touches.
                let first = boxes.partition_point(|(_, own)| own.min.x < area.min.x - 2.0 * widest);
                let candidates = boxes[first..].iter().take_while(|(_, own)| own.min.x <= area.max.x);
                candidates.filter(|(_, own)| own.meets(&area)).for_each(|(number, _)| visit(*number));
            }
        }
    }
}

impl Batch<'_, '_> {
    /// The `kept` variables of the pairs that meet `condition` and `tests`, and agree in the variables that both sides have.
    pub fn spatial_join(
        &self,
        [left, right]: [&Bindings; 2],
        condition: &Condition,
        tests: &[&Condition],
        kept: &Variables,
    ) -> Result<Bindings> {
        let (guard, crs, width) = (&self.step.context.guard, self.step.context.crs(), left.variables.len());
        let all = left.variables.iter().chain(&right.variables).copied().collect_vec();
        let columns = all.iter().enumerate().unique_by(|(_, variable)| **variable);
        let (columns, variables): (Vec<usize>, Vec<_>) = columns
            .filter(|(column, variable)| *column == 0 || kept.contains(variable))
            .map(|(column, own)| (column, *own))
            .unzip();
        let mut rows = Rows::with_capacity(variables.len(), left.rows.len());
        let (a, b, limit) =
            condition.distance_limit().expect("the planner joins spatially only by proximity");
        let (Some(near), Some(far)) =
            (left.column(a).or(left.column(b)), right.column(a).or(right.column(b)))
        else {
            // The right side has run out of rows before it had its geometry.
            return Ok(Bindings { variables, rows });
        };
        let (left_common, right_common) = left.common_columns(right);
        let common = left_common.into_iter().zip(right_common).skip(1).collect_vec();
        let (probes, partners) = (Groups::new(&left.rows, &[0]), Groups::new(&right.rows, &[0]));
        let (mut own, mut joined) = (self.scope(&left.variables), self.scope(&all));
        let (fixed_limit, mut both) = (limit.map_or(Some(0.0), |limit| limit.number()), Vec::<&Value>::new());
        for group in 0..probes.len() {
            let Some(found) = partners.find(probes.first(group), &[0]) else { continue };
            guard.check(rows.len())?;
            [&mut own, &mut joined]
                .into_iter()
                .for_each(|scope| self.enter(scope, now_of(probes.first(group))));
            let bounds = |value: &Value| own.geometry(value).and_then(Value::bounds);
            let others = partners.rows(found).collect_vec();
            let boxes =
                others.iter().enumerate().filter_map(|(number, row)| Some((number, bounds(&row[far])?)));
            let boxes = Boxes::new(boxes.collect());
            for row in probes.rows(group) {
                both.clear();
                both.extend(row);
                let pair = |number: usize| {
                    let other = others[number];
                    both.truncate(width);
                    both.extend(other);
                    if tests.iter().chain([&condition]).all(|test| joined.accepts(test, &both))
                        && common.iter().all(|(own, theirs)| row[*own] == other[*theirs])
                    {
                        rows.push(columns.iter().map(|&column| both[column].clone()));
                    }
                };
                let metres = fixed_limit.or_else(|| own.value(limit?, row)?.number());
                match bounds(&row[near]).zip(metres) {
                    Some((area, metres)) => boxes.search(widen(crs, area, metres), pair),
                    // Times have no box, but `contains`, `overlaps` and `equals` relate them too.
                    None if row[near].interval().is_some() => (0..others.len()).for_each(pair),
                    None => {}
                }
            }
        }
        Ok(Bindings { variables, rows })
    }
}
