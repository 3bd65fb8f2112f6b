//! Joins two sides by geometry, through an R-tree.

use itertools::Itertools;

use super::bindings::Bindings;
use super::contacts::Contacts;
use super::context::Stride;
use super::expression::Scope;
use super::groups::Groups;
use super::join::Pairing;
use super::{Rows, parallel};
use crate::diagnostic::Result;
use crate::model::Value;
use crate::plan::{Condition, ConditionKind, Radius, Test};
use crate::spatial::{SpatialIndex, Topology, widen};

const GRAIN: usize = 256;
const PAIRS: Stride = Stride { grain: 8192, interval: 1024, rows_each: 1 };

/// The pairs of rows that meet `condition` and then `keep`. The condition is tested once for each
/// pair of geometries whose boxes are close enough, however many rows share them.
/// `contacts` is what the tick before has left.
pub fn spatial_join(
    sides: [&Bindings; 2],
    pairing: &Pairing,
    condition: &Condition,
    keep: impl Fn(&[Value]) -> bool + Sync,
    scope: &Scope,
    contacts: Option<&mut Contacts>,
) -> Result<Bindings> {
    let (a, b, radius) = condition.proximity().expect("the planner joins spatially only by proximity");
    let mut variables = if sides[0].column(a).is_some() { vec![a, b] } else { vec![b, a] };
    let mut keys = [0, 1]
        .map(|side| vec![sides[side].column(variables[side]).expect("each side has one of the geometries")]);
    // The side that has the radius, and its column there.
    let varying = if let Radius::Variable(own) = radius {
        variables.push(own);
        [0, 1].into_iter().find_map(|side| Some((side, sides[side].column(own)?)))
    } else {
        None
    };
    varying.into_iter().for_each(|(side, column)| keys[side].push(column));
    let groups = [0, 1].map(|side| Groups::by_address(&sides[side].rows, &keys[side]));
    let values = [0, 1].map(|side| {
        (0..groups[side].len()).map(|group| &groups[side].first(group)[keys[side][0]]).collect_vec()
    });
    let bounds = |value| scope.geometry(value).and_then(Value::bounds);
    let emit = |[left, right]: [usize; 2], out: &mut Rows| {
        for left_row in groups[0].rows(left) {
            groups[1].rows(right).for_each(|right_row| pairing.emit(left_row, right_row, &keep, out));
        }
    };
    let (guard, width) = (&scope.context.guard, pairing.variables.len());
    let has_tracks = |side: usize| values[side].iter().any(|value| value.as_track().is_some());
    let is_intersection = matches!(
        condition.kind,
        ConditionKind::Test { test: Test::Relate(Some(Topology::Intersects), None), .. }
    );
    if let Some(contacts) = contacts.filter(|_| is_intersection && (has_tracks(0) || has_tracks(1))) {
        let geometries =
            values.each_ref().map(|own| own.iter().map(|value| scope.geometry(value)).collect_vec());
        let pairs = contacts.update([&geometries[0], &geometries[1]], guard)?;
        let rows =
            guard.produce_in(width, pairs.len(), PAIRS, |pair, out| emit(pairs[pair].members(), out))?;
        return Ok(Bindings { variables: pairing.variables.clone(), rows });
    }

    // Building costs more than probing, so the smaller side is indexed.
    let indexed = usize::from(values[0].len() >= values[1].len());
    let widened = |side: usize, group: usize| {
        let metres = match (radius, varying) {
            (Radius::Fixed(metres), _) if side == indexed => metres,
            (_, Some((own, column))) if side == own => groups[side].first(group)[column].number()?,
            _ => 0.0,
        };
        Some(widen(scope.context.crs(), bounds(values[side][group])?, metres))
    };
    let index_of = |side: usize| {
        let grain = if has_tracks(side) { GRAIN } else { usize::MAX };
        let boxes = parallel::map(values[side].len(), grain, |group| widened(side, group)).into_iter();
        SpatialIndex::new(boxes.enumerate().filter_map(|(group, area)| Some((group, area?))))
    };
    let (index, probes) = (index_of(indexed), &values[1 - indexed]);
    // Instants and intervals have no box, but `contains`, `overlaps` and `equals` relate them too.
    let times = |side: usize| values[side].iter().positions(|value| value.interval().is_some());
    let indexed_times = times(indexed).collect_vec();
    // Tracks are too large for the cache, unless neighbours probe one after another.
    let order = if has_tracks(indexed) && values[indexed].len() > GRAIN {
        index_of(1 - indexed).in_curve_order().iter().copied().chain(times(1 - indexed)).collect_vec()
    } else {
        (0..probes.len()).collect()
    };
    let test = scope.with_columns(&variables);
    let rows = guard.produce(width, order.len(), GRAIN, |place, out| {
        let meet = |found| {
            let pair = if indexed == 0 { [found, order[place]] } else { [order[place], found] };
            let [left, right] = [values[0][pair[0]], values[1][pair[1]]];
            let row =
                [left, right, varying.map_or(left, |(side, column)| &groups[side].first(pair[side])[column])];
            if test.accepts(condition, &row[..variables.len()]) {
                emit(pair, out);
            }
        };
        match widened(1 - indexed, order[place]) {
            Some(area) => index.search(area, meet),
            None => indexed_times.iter().copied().for_each(meet),
        }
    })?;
    Ok(Bindings { variables: pairing.variables.clone(), rows })
}
