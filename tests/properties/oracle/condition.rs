//! Comparisons and Allen's relations.

use std::cmp::Ordering::{Equal, Greater, Less};

use crate::model::{Name, Value};

pub fn compare(a: &Value, operator: Name, b: &Value) -> bool {
    let is_ordered =
        matches!((a, b), (Value::Number(_), Value::Number(_)) | (Value::Name(_), Value::Name(_)));
    match operator {
        "=" => a == b,
        "!=" => a != b,
        "<" => is_ordered && a < b,
        "<=" => is_ordered && a <= b,
        ">" => is_ordered && a > b,
        ">=" => is_ordered && a >= b,
        _ => unreachable!("{operator} is not generated"),
    }
}

/// The one relation that holds.
pub fn allen(a: &Value, b: &Value) -> Option<Name> {
    let ((a_start, a_end), (b_start, b_end)) = (a.as_interval()?, b.as_interval()?);
    Some(match (a_start.cmp(&b_start), a_end.cmp(&b_end)) {
        (Equal, Equal) => "equals",
        (Equal, Less) => "starts",
        (Equal, Greater) => "startedBy",
        (Greater, Equal) => "finishes",
        (Less, Equal) => "finishedBy",
        (Greater, Less) => "during",
        (Less, Greater) => "contains",
        (Less, Less) if a_end < b_start => "before",
        (Less, Less) if a_end == b_start => "meets",
        (Less, Less) => "overlaps",
        (Greater, Greater) if a_start > b_end => "after",
        (Greater, Greater) if a_start == b_end => "metBy",
        (Greater, Greater) => "overlappedBy",
    })
}
