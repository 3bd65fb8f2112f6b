//! Random DL-Lite axioms. None is negative, so all facts are consistent with them.

use super::Dice;
use crate::model::{Axiom, CLASSES, Concept, MEASURES, ROLES, Role};

/// Hierarchies, inverses, domains and ranges.
pub fn hierarchy_axiom(dice: &mut Dice) -> Axiom {
    match dice.roll(1..=14) {
        1..=2 => Axiom::SubClass(dice.pick(&CLASSES), class(dice)),
        3 => Axiom::EquivalentClasses(dice.pick(&CLASSES), dice.pick(&CLASSES)),
        4 => Axiom::Having(role(dice), class(dice)),
        5 => Axiom::Domain(dice.pick(&ROLES), class(dice)),
        6..=7 => Axiom::Range(dice.pick(&ROLES), class(dice)),
        8..=10 => Axiom::SubProperty(role(dice), role(dice)),
        11 => Axiom::Inverses(dice.pick(&ROLES), dice.pick(&ROLES)),
        12 => Axiom::Symmetric(dice.pick(&ROLES)),
        13 => Axiom::Domain(dice.pick(&MEASURES), class(dice)),
        _ => Axiom::SubProperty(Role::named("gpsSpeed"), Role::named("speed")),
    }
}

/// The vocabulary is so small that these often form cycles.
pub fn existential_axiom(dice: &mut Dice) -> Axiom {
    let implied = restriction(dice);
    match dice.roll(1..=10) {
        1..=6 => Axiom::SubClass(dice.pick(&CLASSES), implied),
        7 => Axiom::SubClass(dice.pick(&CLASSES), Concept::Both(class(dice).into(), implied.into())),
        8 => Axiom::Having(role(dice), implied),
        9 => Axiom::Domain(dice.pick(&ROLES), implied),
        _ => Axiom::Range(dice.pick(&ROLES), implied),
    }
}

fn restriction(dice: &mut Dice) -> Concept {
    let filler = match dice.roll(1..=10) {
        1..=3 => Concept::Thing,
        4..=8 => class(dice),
        9 => restriction(dice),
        _ => Concept::Both(class(dice).into(), restriction(dice).into()),
    };
    Concept::Exists(role(dice), filler.into())
}

fn class(dice: &mut Dice) -> Concept {
    Concept::Class(dice.pick(&CLASSES))
}

fn role(dice: &mut Dice) -> Role {
    Role { name: dice.pick(&ROLES), is_inverse: dice.percent(35) }
}
