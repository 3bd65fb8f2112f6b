//! From a body's bindings to the rows of its head.

use itertools::Itertools;

use super::bindings::Bindings;
use super::groups::Groups;
use super::statistics::{deviation, percentile};
use super::{Context, Rows};
use crate::model::{Sum, Value};
use crate::plan::{HeadAggregate, Output, Rule, Term, Variable};

pub const SKIPPED_VALUES: &str = "this aggregate skipped values of another kind";

/// With `leading`, each row begins with that variable, and aggregates group by it too.
pub fn rows(rule: &Rule, leading: Option<Variable>, bindings: Bindings, context: &Context) -> Rows {
    let leading = leading.map(|variable| Output { term: Term::Variable(variable), aggregate: None });
    let outputs = leading.iter().chain(&rule.head).collect_vec();
    let columns = outputs
        .iter()
        .map(|output| output.term.variable().and_then(|variable| bindings.column(variable)))
        .collect_vec();
    let cell = |index: usize, row: &[Value]| match (&outputs[index].term, columns[index]) {
        (Term::Constant(value), _) => value.clone(),
        (_, column) => row[column.expect("a body binds every variable of its head")].clone(),
    };
    let mut rows = Rows::new(columns.len());
    if !rule.is_aggregating() {
        if columns.iter().copied().eq((0..bindings.variables.len()).map(Some)) {
            return bindings.rows;
        }
        if let Some(columns) = columns.iter().copied().collect::<Option<Vec<usize>>>() {
            return bindings.rows.select(&columns);
        }
        bindings.rows.iter().for_each(|row| rows.push((0..columns.len()).map(|index| cell(index, row))));
        return rows;
    }
    let key = outputs
        .iter()
        .zip(&columns)
        .filter(|(output, _)| output.aggregate.is_none())
        .filter_map(|(_, column)| *column)
        .collect_vec();
    let groups = Groups::new(&bindings.rows, &key);
    let mut add = |group: Option<usize>| {
        let members = || group.into_iter().flat_map(|group| groups.rows(group));
        let row = outputs.iter().enumerate().map(|(index, output)| match output.aggregate {
            Some(HeadAggregate::CountBindings) => {
                Some(Value::Number(group.map_or(0, |group| groups.size(group)) as f64))
            }
            None => Some(cell(index, members().next().unwrap_or_default())),
            Some(aggregate) => {
                summarise(aggregate, &members().map(|row| cell(index, row)).collect_vec(), rule, context)
            }
        });
        row.collect::<Option<Vec<Value>>>().into_iter().for_each(|row| rows.push(row));
    };
    (0..groups.len()).for_each(|group| add(Some(group)));
    if key.is_empty() && groups.len() == 0 {
        add(None);
    }
    rows
}

fn summarise(aggregate: HeadAggregate, values: &[Value], rule: &Rule, context: &Context) -> Option<Value> {
    let order = |a: &&Value, b: &&Value| a.total_order(b, context.names);
    match aggregate {
        HeadAggregate::Count => return Some(Value::Number(values.iter().unique().count() as f64)),
        HeadAggregate::Lowest => return values.iter().min_by(order).cloned(),
        HeadAggregate::Highest => return values.iter().max_by(order).cloned(),
        _ => {}
    }
    let mut numbers = values.iter().filter_map(Value::number).collect_vec();
    if numbers.len() < values.len() {
        context.warn(&rule.place, SKIPPED_VALUES);
    }
    // Sorted, so that the order of loading cannot show in the last bit of a sum.
    numbers.sort_unstable_by(f64::total_cmp);
    // The least or greatest value keeps its kind, so that of instants is an instant.
    let is = |number: f64| move |value: &&Value| value.number() == Some(number);
    Value::finite(match aggregate {
        HeadAggregate::Min | HeadAggregate::Lowest | HeadAggregate::Count | HeadAggregate::CountBindings => {
            return values.iter().find(is(*numbers.first()?)).cloned();
        }
        HeadAggregate::Max | HeadAggregate::Highest => {
            return values.iter().rfind(is(*numbers.last()?)).cloned();
        }
        HeadAggregate::Sum => Sum::of(&numbers).total()?,
        HeadAggregate::Average => Sum::of(&numbers).mean()?,
        HeadAggregate::Deviation => deviation(&numbers)?,
        HeadAggregate::Percentile(rank) => percentile(&mut numbers, rank)?,
    })
}
