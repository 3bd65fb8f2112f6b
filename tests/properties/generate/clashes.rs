//! Timed scenes that contradict their ontologies, and queries that ask for a repair.

use super::Dice;
use super::body::{Body, Predicate};
use super::programs::{rules, showing_variables};
use crate::model::{Axiom, CLASSES, Case, MEASURES, Name, ROLES, Role, SECOND};

pub fn clashes(dice: &mut Dice) -> Case {
    let mut case = rules(dice);
    let (axioms, constrained): (Vec<_>, Vec<_>) = dice.several(2..=4, constraint).into_iter().unzip();
    case.scene.axioms.extend(axioms);
    // A coarser clock makes more facts hold at one instant.
    case.round_times(dice.pick(&[1, 4, 4, 8]) * SECOND);
    let last = case.scene.extent().map(|(_, last)| last);
    for query in &mut case.queries {
        query.repair = true;
        query.at = if dice.percent(40) { last } else { query.at };
        // Single atoms show best which facts are left.
        if dice.percent(80) {
            let (mut body, predicate) = (Body::default(), Predicate::named(dice.pick(&constrained)));
            if dice.percent(50) {
                body.add_plain(dice, &predicate);
            } else {
                body.add_windowed(dice, &predicate);
            }
            query.rules = vec![showing_variables(dice, body)];
        }
    }
    case
}

/// With a class or property that it constrains.
fn constraint(dice: &mut Dice) -> (Axiom, Name) {
    let (mut classes, measure, role) = (CLASSES, dice.pick(&MEASURES), dice.pick(&ROLES));
    dice.shuffle(&mut classes);
    match dice.roll(1..=10) {
        1..=3 => (Axiom::Disjoint(classes[0], classes[1]), classes[0]),
        4..=6 => (Axiom::Functional(Role::named(measure)), measure),
        7..=8 => (Axiom::Functional(Role { name: role, is_inverse: dice.percent(50) }), role),
        9 => (Axiom::Irreflexive(role), role),
        _ => (Axiom::Asymmetric(role), role),
    }
}
