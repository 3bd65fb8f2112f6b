//! Aggregates, by their textbook formulas.

use itertools::Itertools;

use crate::model::{Name, Shape, Value};

/// `values` are in the order of their items.
pub fn aggregate(function: Name, values: &[Value]) -> Option<Value> {
    let numbers = sorted_numbers(values);
    let count = numbers.len() as f64;
    let sum: f64 = numbers.iter().sum();
    match function {
        "count" => Some(Value::number(values.len() as f64)),
        "count_distinct" => Some(Value::number(values.iter().sorted().dedup().count() as f64)),
        "first" => values.first().cloned(),
        "last" => values.last().cloned(),
        "line" => line(values),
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

/// The least-squares line through these points, which needs two different `x`.
pub fn fitted_line(points: &[(f64, f64)]) -> Option<impl Fn(f64) -> f64 + use<>> {
    if points.iter().map(|(x, _)| x).all_equal() {
        return None;
    }
    let mean = |term: &dyn Fn(&(f64, f64)) -> f64| points.iter().map(term).sum::<f64>() / points.len() as f64;
    let (mean_x, mean_y) = (mean(&|(x, _)| *x), mean(&|(_, y)| *y));
    let slope = mean(&|(x, y)| (x - mean_x) * (y - mean_y)) / mean(&|(x, _)| (x - mean_x).powi(2));
    Some(move |x| mean_y + slope * (x - mean_x))
}

fn sorted_numbers(values: &[Value]) -> Vec<f64> {
    values.iter().filter_map(Value::as_number).sorted_by(f64::total_cmp).collect()
}

fn line(values: &[Value]) -> Option<Value> {
    let position = |value: &Value| if let Value::Shape(Shape::Point(at)) = value { Some(*at) } else { None };
    let path = values.iter().filter_map(position).dedup().collect_vec();
    match path[..] {
        [] => None,
        [only] => Some(Value::Shape(Shape::Point(only))),
        _ => Some(Value::Shape(Shape::Line(path))),
    }
}
