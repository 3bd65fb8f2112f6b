//! SPARQL's `ORDER BY`, `OFFSET` and `LIMIT`.

use std::cmp::Ordering;

use itertools::Itertools;

use super::Rows;
use crate::model::{Names, Value};
use crate::ontology::UNBOUND;
use crate::plan::{Solutions, TermKind};

/// The selected columns of the rows that are kept, in their order. Ties go by the whole row, so that a limit does not
/// depend on the order of loading.
pub fn arranged(rows: &Rows, solutions: &Solutions, names: &Names) -> Rows {
    let compare = |a: &[Value], b: &[Value]| {
        let by_key = |&(column, is_descending): &(usize, bool)| {
            let order = order(&a[column], &b[column], solutions.kinds[column], names);
            Some(if is_descending { order.reverse() } else { order }).filter(|order| order.is_ne())
        };
        solutions.order.iter().find_map(by_key).unwrap_or_else(|| Value::row_order(a, b, names))
    };
    let (width, sorted) = (solutions.variables.len(), rows.iter().sorted_unstable_by(|a, b| compare(a, b)));
    let mut kept = Rows::new(width);
    let selected = sorted.map(|row| &row[..width]).unique().skip(solutions.offset);
    selected.take(solutions.limit.unwrap_or(usize::MAX)).for_each(|row| kept.push(row.iter().cloned()));
    kept
}

/// Unbound comes first, then blank nodes, IRIs by their whole text, and literals.
fn order(a: &Value, b: &Value, kind: Option<TermKind>, names: &Names) -> Ordering {
    let rank = |value: &Value| match value.name().map(|name| (names.text(name), names.is_iri(name))) {
        Some((UNBOUND, true)) => (0, ""),
        Some((label, false)) if label.starts_with("_:") => (1, label),
        Some((iri, true)) if kind != Some(TermKind::Literal) => (2, iri),
        _ => (3, ""),
    };
    rank(a).cmp(&rank(b)).then_with(|| a.total_order(b, names))
}
