//! The rows that one bag gives.

use itertools::Itertools;

use super::bag::{Bag, Item};
use super::{WindowRead, aggregate, predict};
use crate::eval::{Context, Rows};
use crate::model::{Interval, Value};
use crate::plan::Summary;

/// Adds distinct rows: the key, then the value or result if the atom has a place for it, then the time if asked.
pub fn emit(reading: &WindowRead, key: &[Value], bag: &Bag, context: &Context, out: &mut Rows) {
    let (has_value, has_time) = (key.len() < reading.atom.arguments.len(), reading.has_time());
    let mut row = |value: Value, time: Option<Value>| out.push_after(key, [has_value.then_some(value), time]);
    let whole = || has_time.then(|| bag.span()).flatten().map(Value::Interval);
    let period = reading.window.rule_pulse();
    match reading.window.summary {
        Summary::Items if has_time => bag.items().for_each(|item| {
            row(item.value, Some(item.during.map_or(Value::Instant(item.time), Value::Interval)))
        }),
        Summary::Items => {
            bag.items().map(|item| item.value).dedup().unique().for_each(|value| row(value, None))
        }
        Summary::Aggregate(wanted) => aggregate::apply(wanted, bag, reading, context)
            .into_iter()
            .for_each(|result| row(result, whole())),
        Summary::Predict { model, ahead, then } => {
            predict::apply(model, ahead, then, bag, reading, context)
                .into_iter()
                .for_each(|result| row(result, whole()));
        }
        Summary::Always => {
            for (value, spans) in
                by_value(bag).filter(|(_, spans)| spans.len() as u64 == reading.span.pulse_count(period))
            {
                row(value, has_time.then(|| Value::Interval(spans[0].hull(spans[spans.len() - 1]))));
            }
        }
        Summary::Spans => {
            let (gap, window) = (reading.window.gap, reading.span);
            let is_exact = gap.is_some() || bag.items().next().is_some_and(|item| item.during.is_some());
            // A pulse reaches to the next one, at which the run goes on or fails.
            let reach = |span: Interval| {
                if is_exact {
                    span.clipped(window)
                } else {
                    Interval::new(span.start, (span.end + period).min(reading.span.end.floor(period)))
                }
            };
            let join = |a: Interval, b: Interval| {
                if b.start <= a.end + gap.unwrap_or_default() { Ok(a.hull(b)) } else { Err((a, b)) }
            };
            for (value, spans) in by_value(bag) {
                let runs = spans.into_iter().map(reach).coalesce(join);
                runs.take(if has_time { usize::MAX } else { 1 })
                    .for_each(|run| row(value.clone(), has_time.then_some(Value::Interval(run))));
            }
        }
    }
}

/// Each value with the times of its items, in order.
fn by_value(bag: &Bag) -> impl Iterator<Item = (Value, Vec<Interval>)> {
    let mut groups: crate::model::HashMap<Value, Vec<Interval>> = Default::default();
    bag.items().for_each(|item: Item| {
        let span = item.span();
        groups.entry(item.value).or_default().push(span);
    });
    groups.into_iter()
}
