//! Joins two sides by geometry, through an R-tree.

use super::bindings::Bindings;
use super::expression::Scope;
use super::join::Pairing;
use super::rows::Groups;
use crate::diagnostic::Result;
use crate::model::Value;
use crate::plan::Condition;
use crate::spatial::{SpatialIndex, widen};

const GRAIN: usize = 256;

/// The pairs of rows that meet `condition` and then `keep`. The condition is tested once for each
/// pair of different geometries whose boxes are close enough.
pub fn spatial_join(
    [left, right]: [&Bindings; 2],
    pairing: &Pairing,
    condition: &Condition,
    keep: impl Fn(&[Value]) -> bool + Sync,
    scope: &Scope,
) -> Result<Bindings> {
    let (a, b, metres) = condition.proximity().expect("the planner joins spatially only by proximity");
    let (left_variable, right_variable) = if left.column(a).is_some() { (a, b) } else { (b, a) };
    let (left_key, right_key) =
        (Vec::from_iter(left.column(left_variable)), Vec::from_iter(right.column(right_variable)));
    let (left_groups, right_groups) =
        (Groups::new(&left.rows, &left_key), Groups::new(&right.rows, &right_key));
    let left_value = |group| &left_groups.first(group)[left_key[0]];
    let right_value = |group| &right_groups.first(group)[right_key[0]];
    let bounds = |value| scope.geometry(value).and_then(Value::bounds);

    let test = scope.with_columns(&[left_variable, right_variable]);
    let emit = |left_group, right_group, out: &mut _| {
        if test.accepts(condition, &[left_value(left_group), right_value(right_group)][..]) {
            for left_row in left_groups.rows(left_group) {
                right_groups
                    .rows(right_group)
                    .for_each(|right_row| pairing.emit(left_row, right_row, &keep, out));
            }
        }
    };
    // Building costs more than probing, so the smaller side is indexed.
    let indexes_left = left_groups.len() < right_groups.len();
    let value = |is_left, group| if is_left { left_value(group) } else { right_value(group) };
    let (indexed, probing) =
        (left_groups.len().min(right_groups.len()), left_groups.len().max(right_groups.len()));
    let boxes = (0..indexed).filter_map(|group| {
        Some((group, widen(scope.context.crs(), bounds(value(indexes_left, group))?, metres)))
    });
    let index = SpatialIndex::new(boxes);
    // Instants and intervals have no box, but `contains`, `overlaps` and `equals` relate them too.
    let times: Vec<usize> =
        (0..indexed).filter(|&group| value(indexes_left, group).interval().is_some()).collect();
    let rows = scope.context.guard.produce(pairing.variables.len(), probing, GRAIN, |probe, out| {
        let meet = |found| if indexes_left { emit(found, probe, out) } else { emit(probe, found, out) };
        match bounds(value(!indexes_left, probe)) {
            Some(area) => index.search(area, meet),
            None => times.iter().copied().for_each(meet),
        }
    })?;
    Ok(Bindings { variables: pairing.variables.clone(), rows })
}
