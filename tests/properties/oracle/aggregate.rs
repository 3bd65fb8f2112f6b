//! Aggregates, by their textbook formulas.

use itertools::Itertools;

use super::figure;
use crate::model::{Name, Shape, Value};

/// `values` are in the order of their items.
pub fn aggregate(function: Name, values: &[Value]) -> Option<Value> {
    let numbers = sorted_numbers(values);
    let count = numbers.len() as f64;
    let sum: f64 = numbers.iter().sum();
    let positions = values.iter().filter_map(Value::as_position).collect_vec();
    match function {
        "count" => Some(Value::number(values.len() as f64)),
        "count_distinct" => Some(Value::number(values.iter().sorted().dedup().count() as f64)),
        "first" => values.first().cloned(),
        "last" => values.last().cloned(),
        "line" => Shape::path(positions).map(Value::Shape),
        "area" | "hull" => figure::hull(&positions).map(Value::Shape),
        "tree" => figure::spanning_tree(&positions).map(Value::Shape),
        "angle" | "line_angle" => figure::angle(&Shape::path(positions)?).map(Value::number),
        _ if numbers.is_empty() => None,
        "min" => numbers.first().copied().map(Value::number),
        "max" => numbers.last().copied().map(Value::number),
        "sum" => Some(Value::number(sum)),
        "avg" => Some(Value::number(sum / count)),
        "median" => percentile(values, 50.0),
        "sd" => {
            let squares: f64 = numbers.iter().map(|number| (number - sum / count).powi(2)).sum();
            (numbers.len() > 1).then(|| Value::number((squares / (count - 1.0)).sqrt()))
        }
        _ => unreachable!("{function} is not generated"),
    }
}

pub fn percentile(values: &[Value], percent: f64) -> Option<Value> {
    let numbers = sorted_numbers(values);
    let rank = numbers.len().checked_sub(1)? as f64 * percent / 100.0;
    let (below, above) = (numbers[rank.floor() as usize], numbers[rank.ceil() as usize]);
    Some(Value::number(below + (above - below) * rank.fract()))
}

fn sorted_numbers(values: &[Value]) -> Vec<f64> {
    values.iter().filter_map(Value::as_number).sorted_by(f64::total_cmp).collect()
}
