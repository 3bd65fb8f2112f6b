//! Pairs the rows of one instant whose geometries are close.

use itertools::Itertools;

use super::batch::{Batch, now_of};
use crate::diagnostic::Result;
use crate::eval::Rows;
use crate::eval::bindings::Bindings;
use crate::model::{HashMap, Time, Value};
use crate::plan::{Condition, ConditionKind, Test, Variables};
use crate::spatial::{Grid, SpatialIndex, widen};
use crate::syntax::Comparison;

/// Up to so many boxes at an instant go into a grid. More get an R-tree, which does not mind if they are uneven.
const FEW: usize = 400;

/// The rows of each instant, in the order in which the instants first occur.
fn by_instant(rows: &Rows) -> (HashMap<Time, usize>, Vec<Vec<&[Value]>>) {
    let (mut places, mut groups) = (HashMap::default(), Vec::new());
    for row in rows.iter() {
        let place = *places.entry(now_of(row)).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Vec::new());
        }
        groups[place].push(row);
    }
    (places, groups)
}

/// Whether a test says that the two sides differ in one column, so that no row of a self-join pairs with itself.
fn tells_apart(test: &Condition, left: &Bindings, right: &Bindings) -> bool {
    let ConditionKind::Test { test: Test::Compare(Comparison::NotEqual), operands, negated: false } =
        &test.kind
    else {
        return false;
    };
    let column = |side: &Bindings, operand: usize| side.column(operands[operand].term()?.variable()?);
    [[0, 1], [1, 0]]
        .into_iter()
        .any(|[a, b]| column(left, a).is_some_and(|own| Some(own) == column(right, b)))
}

impl Batch<'_, '_> {
    /// The `kept` variables of the pairs that meet `condition` and `tests`, and agree in the variables that both sides
    /// have. In a self-join, the right side has the rows of the left under its own variables.
    pub fn spatial_join<'r>(
        &self,
        [left, right]: [&'r Bindings; 2],
        is_self_join: bool,
        condition: &Condition,
        tests: &[&Condition],
        kept: &Variables,
    ) -> Result<Bindings> {
        let (guard, crs) = (&self.step.context.guard, self.step.context.crs());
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
        let (probes, own_partners) =
            (by_instant(&left.rows), (!is_self_join).then(|| by_instant(&right.rows)));
        let ((places, partners), mut grid, mut boxes) =
            (own_partners.as_ref().unwrap_or(&probes), Grid::default(), Vec::new());
        let (mut own, mut joined) = (self.scope(&left.variables), self.scope(&all));
        let (fixed_limit, mut both) = (limit.map_or(Some(0.0), |limit| limit.number()), Vec::<&Value>::new());
        // Among the same rows at a fixed distance, each pair is looked for only once.
        let mutual_limit = fixed_limit.filter(|_| is_self_join && near == far);
        let skips_self = tests.iter().any(|test| tells_apart(test, left, right));
        let mut pairs = Vec::new();
        for group in probes.1.iter().sorted_by_key(|group| now_of(group[0])) {
            let now = now_of(group[0]);
            let Some(others) = places.get(&now).map(|place| &partners[*place]) else { continue };
            guard.check(rows.len())?;
            [&mut own, &mut joined].into_iter().for_each(|scope| self.enter(scope, now));
            let bounds = |value: &Value| own.geometry(value).and_then(Value::bounds);
            boxes.clear();
            boxes.extend(
                others.iter().enumerate().filter_map(|(number, row)| Some((number, bounds(&row[far])?))),
            );
            let tree = (boxes.len() > FEW).then(|| SpatialIndex::new(boxes.drain(..)));
            grid.fill(&boxes);
            let mut pair = |row: &'r [Value], number: usize| {
                let other = others[number];
                both.clear();
                both.extend(row);
                both.extend(other);
                if tests.iter().all(|test| joined.accepts(test, &both))
                    && joined.accepts(condition, &both)
                    && common.iter().all(|(own, theirs)| row[*own] == other[*theirs])
                {
                    rows.push(columns.iter().map(|&column| both[column].clone()));
                }
            };
            if let Some(metres) = mutual_limit.filter(|_| boxes.len() == group.len()) {
                pairs.clear();
                grid.add_pairs(|own| widen(crs, own, metres), &mut pairs);
                pairs.extend((0..group.len() as u32).take_while(|_| !skips_self).map(|number| [number; 2]));
                pairs.sort_unstable_by_key(|&[a, b]| u64::from(a) << 32 | u64::from(b));
                pairs.iter().for_each(|&[a, b]| pair(group[a as usize], b as usize));
                continue;
            }
            for &row in group {
                let metres = fixed_limit.or_else(|| own.value(limit?, row)?.number());
                let pair = |number: usize| pair(row, number);
                match bounds(&row[near]).zip(metres).map(|(area, metres)| widen(crs, area, metres)) {
                    Some(area) if let Some(tree) = &tree => tree.search(area, pair),
                    Some(area) => grid.search(area, pair),
                    // Times have no box, but `contains`, `overlaps` and `equals` relate them too.
                    None if row[near].interval().is_some() => (0..others.len()).for_each(pair),
                    None => {}
                }
            }
        }
        Ok(Bindings { variables, rows })
    }
}
