//! The facts that contradict the constraints, by trying each alone and each pair.

use itertools::Itertools;

use super::Model;
use crate::model::{Axiom, FOREVER, Fact, Role, Row, Scene, Time, Value, When};

/// For each fact, the earliest time at which it is known to be in a clash. In DL-Lite no clash needs
/// more than two facts.
pub fn known_since(scene: &Scene, consequences: &[Model]) -> Vec<Option<Time>> {
    let facts = scene.facts.iter().zip(consequences).map(|(fact, model)| Some((lifetime(fact)?, model)));
    let facts = facts.collect_vec();
    let since = |fact: &Option<((Time, Time), &Model)>| {
        let ((start, end), model) = (*fact)?;
        let clashing = facts.iter().flatten().filter(|((other_start, other_end), other)| {
            start <= *other_end
                && *other_start <= end
                && scene.axioms.iter().any(|axiom| breaks(axiom, model, other) || breaks(axiom, other, model))
        });
        clashing.map(|((other_start, _), _)| start.max(*other_start)).min()
    };
    facts.iter().map(since).collect()
}

/// Forecasts never clash.
fn lifetime(fact: &Fact) -> Option<(Time, Time)> {
    match fact.when {
        When::Static => Some((-FOREVER, FOREVER)),
        When::At(time) => Some((time, time)),
        When::During(start, end) => Some((start, end)),
        When::Forecast { .. } => None,
    }
}

/// Whether a consequence of one fact and one of the other, which may be the same fact, break the axiom.
fn breaks(axiom: &Axiom, one: &Model, other: &Model) -> bool {
    let is_same_fact = std::ptr::eq(one, other);
    let is_known = |row: &Row| row.iter().all(Value::is_known);
    // Each model numbers its implied individuals afresh, so two can only meet in known ones.
    let pairs = |left, right| {
        let pairs = one.rows(left).cartesian_product(other.rows(right).collect_vec());
        pairs.filter(|(a, b)| is_same_fact || is_known(a) && is_known(b))
    };
    match *axiom {
        Axiom::Disjoint(left, right) => pairs(left, right).any(|(a, b)| a == b),
        Axiom::Irreflexive(role) => is_same_fact && one.rows(role).any(|row| row[0] == row[1]),
        Axiom::Asymmetric(role) => pairs(role, role).any(|(a, b)| a[0] == b[1] && a[1] == b[0]),
        // An implied value may well be the known one.
        Axiom::Functional(Role { name, is_inverse }) => pairs(name, name).any(|(a, b)| {
            let subject = usize::from(is_inverse);
            is_known(a) && is_known(b) && a[subject] == b[subject] && a != b
        }),
        _ => false,
    }
}
