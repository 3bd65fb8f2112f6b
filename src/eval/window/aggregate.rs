//! The numeric, order and spatial aggregates.

use itertools::Itertools;

use super::WindowRead;
use super::bag::Bag;
use crate::eval::Context;
use crate::eval::head::SKIPPED_VALUES;
use crate::eval::statistics::{deviation, percentile};
use crate::model::{Sum, Value};
use crate::plan::Aggregate;
use crate::spatial::{convex_hull, spanning_tree, turn_angle};

pub fn apply(aggregate: Aggregate, bag: &Bag, reading: &WindowRead, context: &Context) -> Option<Value> {
    let note = |skipped: bool| {
        if skipped {
            context.warn(&reading.atom.place, SKIPPED_VALUES);
        }
    };
    let sum = || {
        let mut sum = Sum::default();
        note(bag.each_numbers(|numbers| sum.add(numbers)));
        sum
    };
    let numbers = || {
        let mut all = Vec::with_capacity(bag.len());
        note(bag.each_numbers(|numbers| all.extend_from_slice(numbers)));
        all
    };
    let vertices = || {
        let (vertices, skipped) = bag.vertices();
        note(skipped);
        vertices
    };
    let path = || bag.stored_path().or_else(|| Value::path(vertices()));
    match aggregate {
        Aggregate::Count => Value::finite(bag.len() as f64).filter(|_| bag.len() > 0),
        Aggregate::CountDistinct => Value::finite(bag.items().map(|item| item.value).unique().count() as f64)
            .filter(|_| bag.len() > 0),
        Aggregate::Min => Value::finite(numbers().into_iter().reduce(f64::min)?),
        Aggregate::Max => Value::finite(numbers().into_iter().reduce(f64::max)?),
        Aggregate::Sum => Value::finite(sum().total()?),
        Aggregate::Average => Value::finite(sum().mean()?),
        Aggregate::Median => Value::finite(percentile(&mut numbers(), 50.0)?),
        Aggregate::Deviation => Value::finite(deviation(&numbers())?),
        Aggregate::First => bag.first(),
        Aggregate::Last => bag.last(),
        // Its boxes are read now, while they are in the cache.
        Aggregate::Line => path().inspect(|path| _ = (!context.reads_only_tails).then(|| path.bounds())),
        Aggregate::Hull => convex_hull(vertices()),
        // The next look at the limits gives the error.
        Aggregate::Tree => spanning_tree(context.crs(), vertices(), || context.guard.check(0).is_err()),
        Aggregate::Angle => Value::finite(turn_angle(context.crs(), &path()?)?),
    }
}
