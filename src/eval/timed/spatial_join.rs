//! Pairs the rows of one instant whose geometries are close.

use itertools::Itertools;

use super::batch::{Batch, now_of};
use crate::diagnostic::Result;
use crate::eval::Rows;
use crate::eval::bindings::Bindings;
use crate::eval::groups::Groups;
use crate::eval::join::Pairing;
use crate::model::{Bounds, Value};
use crate::plan::Condition;
use crate::spatial::{SpatialIndex, widen};

/// Up to so many rows at an instant, looking at every box is quicker than building an index.
const FEW: usize = 8;

impl Batch<'_, '_> {
    /// Both sides begin with `now`. They also agree in any other variable that they share.
    pub fn spatial_join(&self, left: &Bindings, right: &Bindings, condition: &Condition) -> Result<Bindings> {
        let pairing = Pairing::new(left, right);
        let (mut rows, guard, crs) =
            (Rows::new(pairing.variables.len()), &self.step.context.guard, self.step.context.crs());
        let (a, b, limit) =
            condition.distance_limit().expect("the planner joins spatially only by proximity");
        let (Some(near), Some(far)) =
            (left.column(a).or(left.column(b)), right.column(a).or(right.column(b)))
        else {
            // The right side has run out of rows before it had its geometry.
            return Ok(Bindings { variables: pairing.variables, rows });
        };
        let (left_key, right_key) = left.common_columns(right);
        let (probes, partners) = (Groups::new(&left.rows, &left_key), Groups::new(&right.rows, &right_key));
        let (mut own, mut joined) = (self.scope(&left.variables), self.scope(&pairing.variables));
        let fixed_limit = limit.map_or(Some(0.0), |limit| limit.number());
        for group in 0..probes.len() {
            let Some(found) = partners.find(probes.first(group), &left_key) else { continue };
            guard.check(rows.len())?;
            [&mut own, &mut joined]
                .into_iter()
                .for_each(|scope| self.enter(scope, now_of(probes.first(group))));
            let bounds = |value: &Value| own.geometry(value).and_then(Value::bounds);
            let others = partners.rows(found).map(|row| (row, bounds(&row[far]))).collect_vec();
            let boxes =
                || others.iter().enumerate().filter_map(|(number, (_, area))| Some((number, (*area)?)));
            let is_few = probes.rows(group).nth(FEW).is_none() || others.len() <= FEW;
            let index = (!is_few).then(|| SpatialIndex::new(boxes()));
            for row in probes.rows(group) {
                let mut pair = |number: usize| {
                    pairing.emit(row, others[number].0, |both| joined.accepts(condition, both), &mut rows)
                };
                let metres = fixed_limit.or_else(|| own.value(limit?, row)?.number());
                match (bounds(&row[near]).zip(metres).map(|(area, metres)| widen(crs, area, metres)), &index)
                {
                    (Some(area), Some(index)) => index.search(area, pair),
                    (Some(area), None) => boxes()
                        .filter(|(_, other): &(_, Bounds)| other.meets(&area))
                        .for_each(|(number, _)| pair(number)),
                    // Times have no box, but `contains`, `overlaps` and `equals` relate them too.
                    (None, _) if row[near].interval().is_some() => (0..others.len()).for_each(pair),
                    (None, _) => {}
                }
            }
        }
        Ok(Bindings { variables: pairing.variables, rows })
    }
}
