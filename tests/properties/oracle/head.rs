//! From the bindings of a body to the rows of its head.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::aggregate::{aggregate, percentile};
use super::body::Binding;
use crate::model::{Column, Name, Row, Value};

/// Whether an aggregate runs over the bindings of all named variables, not over one variable's values.
pub fn runs_over_bindings(head: &[Column]) -> bool {
    head.iter().any(|column| !matches!(column, Column::Term(_) | Column::Aggregate("count", _)))
}

pub fn rows(head: &[Column], bindings: &BTreeSet<Binding>) -> Vec<Row> {
    let grouping =
        head.iter().filter(|column| matches!(column, Column::Term(_))).filter_map(Column::variable);
    let grouping = grouping.collect_vec();
    let mut groups: BTreeMap<Row, Vec<&Binding>> = BTreeMap::new();
    if grouping.is_empty() && head.iter().any(|column| !matches!(column, Column::Term(_))) {
        // `count` of nothing is 0.
        groups.insert(Row::new(), Vec::new());
    }
    for binding in bindings {
        groups
            .entry(grouping.iter().map(|name| binding.values[name].clone()).collect())
            .or_default()
            .push(binding);
    }
    groups.values().filter_map(|group| row(head, group)).collect()
}

fn row(head: &[Column], group: &[&Binding]) -> Option<Row> {
    let values = |variable: Name| group.iter().map(|binding| binding.values[variable].clone()).collect_vec();
    let cell = |column: &Column| match column {
        Column::Term(term) => group.first().copied().unwrap_or(&Binding::default()).value(term),
        Column::Aggregate("count", variable) => aggregate("count_distinct", &values(variable)),
        Column::Aggregate(function, variable) => aggregate(function, &values(variable)),
        Column::Percentile(variable, percent) => percentile(&values(variable), f64::from(*percent)),
        Column::CountBindings => Some(Value::number(group.len() as f64)),
    };
    head.iter().map(cell).collect()
}
