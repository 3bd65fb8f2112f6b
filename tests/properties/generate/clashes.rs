//! Timed scenes that contradict their ontologies, and queries that ask for a repair.

use super::body::{Body, Predicate};
use super::programs::{rules, showing_variables};
use super::{Dice, streams};
use crate::model::{Axiom, CLASSES, Case, Fact, MEASURES, Name, ROLES, Role, Row, SECOND, Time, Value, When};

struct Constraint {
    axiom: Axiom,
    /// Assertions that break it if both hold at one instant.
    breach: [(Name, Row); 2],
}

pub fn clashes(dice: &mut Dice) -> Case {
    let mut case = rules(dice);
    // A coarser clock makes more facts hold at one instant.
    case.round_times(dice.pick(&[1, 1, 4]) * SECOND);
    let first = case.scene.extent().map_or(0, |(first, _)| first);
    let mut constrained = Vec::new();
    for Constraint { axiom, breach } in dice.several(2..=4, constraint) {
        constrained.push(breach[0].0);
        case.scene.axioms.push(axiom);
        case.scene.facts.extend(late_clash(dice, breach, first));
    }
    for query in &mut case.queries {
        query.repair = true;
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

/// A lasting fact and a later one, which chance seldom gives: until then the first belongs in answers.
fn late_clash(dice: &mut Dice, [lasting, later]: [(Name, Row); 2], start: Time) -> [Fact; 2] {
    let end = start + 10 * SECOND + streams::length(dice);
    let validity = if dice.percent(25) { When::Static } else { When::During(start, end) };
    let time = end + dice.pick(&[-5 * SECOND, -SECOND, 0, 1]);
    [(lasting, validity), (later, When::At(time))].map(|((predicate, arguments), when)| Fact {
        predicate,
        arguments,
        when,
    })
}

/// Its breach is about individuals that the scene has no other facts on.
fn constraint(dice: &mut Dice) -> Constraint {
    let (mut classes, measure, role) = (CLASSES, dice.pick(&MEASURES), dice.pick(&ROLES));
    dice.shuffle(&mut classes);
    let link = |from, to| (role, vec![Value::Name(from), Value::Name(to)]);
    let member = |class| (class, vec![Value::Name("I4")]);
    let report = |number: i32| (measure, vec![Value::Name("I4"), Value::number(number)]);
    let (axiom, breach) = match dice.roll(1..=10) {
        1..=3 => (Axiom::Disjoint(classes[0], classes[1]), [member(classes[0]), member(classes[1])]),
        4..=6 => (Axiom::Functional(Role::named(measure)), [report(1), report(2)]),
        7 => (Axiom::Functional(Role::named(role)), [link("I4", "I5"), link("I4", "I4")]),
        8 => (Axiom::Functional(Role::named(role).inverse()), [link("I4", "I5"), link("I5", "I5")]),
        9 => (Axiom::Irreflexive(role), [link("I4", "I5"), link("I4", "I4")]),
        _ => (Axiom::Asymmetric(role), [link("I4", "I5"), link("I5", "I4")]),
    };
    Constraint { axiom, breach }
}
