//! A DL-Lite TBox as a graph of inclusions.

use std::hash::Hash;
use std::sync::Arc;

use crate::model::{HashMap, HashSet, Name, Side};

/// A property, read from its subject or, as its inverse, from its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Role {
    pub property: Name,
    pub side: Side,
}

/// One existential on the right of an axiom. Each individual that it applies to has an implied
/// successor of its own, which is how qualified existentials need no further rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Generator(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Concept {
    Thing,
    Class(Name),
    /// Whatever has a value for the role.
    Some(Role),
    /// Whatever the generator applies to.
    Has(Generator),
    /// The successors that the generator implies.
    Filler(Generator),
}

/// What no consistent data does. Constraints never add an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    Disjoint(Concept, Concept),
    DisjointRoles(Role, Role),
    Functional(Role),
    Irreflexive(Role),
}

#[derive(Clone, Default)]
pub struct TBox {
    concepts: Hierarchy<Concept>,
    roles: Hierarchy<Role>,
    generator_roles: Vec<Role>,
    reflexive: HashSet<Name>,
    /// Each with the text of its axiom.
    constraints: Vec<(Constraint, Arc<str>)>,
}

#[derive(Clone)]
struct Hierarchy<T> {
    below: HashMap<T, Vec<T>>,
    above: HashMap<T, Vec<T>>,
}

impl Role {
    pub fn forward(property: Name) -> Self {
        Self { property, side: Side::Subject }
    }

    pub fn inverse(self) -> Self {
        Self { side: self.side.opposite(), ..self }
    }
}

impl TBox {
    pub(super) fn include(&mut self, sub: Concept, sup: Concept) {
        self.concepts.add(sub, sup);
    }

    pub(super) fn include_role(&mut self, sub: Role, sup: Role) {
        for (sub, sup) in [(sub, sup), (sub.inverse(), sup.inverse())] {
            self.roles.add(sub, sup);
            self.include(Concept::Some(sub), Concept::Some(sup));
        }
    }

    pub(super) fn generate(&mut self, concept: Concept, role: Role, implies_literal: bool) -> Generator {
        let generator = Generator(self.generator_roles.len() as u32);
        self.generator_roles.push(role);
        self.include(concept, Concept::Has(generator));
        self.include(Concept::Has(generator), Concept::Some(role));
        self.include(Concept::Filler(generator), Concept::Some(role.inverse()));
        if !implies_literal {
            self.include(Concept::Filler(generator), Concept::Thing);
        }
        generator
    }

    pub(super) fn make_reflexive(&mut self, role: Role) {
        self.reflexive.insert(role.property);
        self.include(Concept::Thing, Concept::Some(role));
        self.include(Concept::Thing, Concept::Some(role.inverse()));
    }

    pub(super) fn constrain(&mut self, constraint: Constraint, axiom: &str) {
        let shared = self.constraints.last().map(|(_, text)| text.clone()).filter(|text| **text == *axiom);
        self.constraints.push((constraint, shared.unwrap_or_else(|| axiom.into())));
    }

    /// These concepts and all that they include. If `Thing` is among them, so is every
    /// individual, though not every class is listed.
    pub fn concepts_below(&self, tops: impl IntoIterator<Item = Concept>) -> Vec<Concept> {
        reach(&self.concepts.below, tops)
    }

    pub fn concepts_above(&self, bottoms: impl IntoIterator<Item = Concept>) -> Vec<Concept> {
        reach(&self.concepts.above, bottoms)
    }

    pub fn roles_below(&self, top: Role) -> Vec<Role> {
        reach(&self.roles.below, [top])
    }

    pub fn roles_above(&self, bottom: Role) -> Vec<Role> {
        reach(&self.roles.above, [bottom])
    }

    /// The shortest chain of inclusions from `bottom` to one of `tops`, with both ends.
    pub fn concept_chain(&self, bottom: Concept, tops: &[Concept]) -> Vec<Concept> {
        self.concepts.chain(bottom, tops)
    }

    pub fn role_chain(&self, bottom: Role, top: Role) -> Vec<Role> {
        self.roles.chain(bottom, &[top])
    }

    /// Whether the role links every individual to itself.
    pub fn is_reflexive(&self, role: Role) -> bool {
        !self.reflexive.is_empty()
            && self.roles_below(role).iter().any(|sub| self.reflexive.contains(&sub.property))
    }

    /// The generators whose implied successor is reached by `role`.
    pub fn generators_along(&self, role: Role) -> HashSet<Generator> {
        let roles: HashSet<Role> = self.roles_below(role).into_iter().collect();
        (0..)
            .zip(&self.generator_roles)
            .filter(|(_, role)| roles.contains(role))
            .map(|(index, _)| Generator(index))
            .collect()
    }

    /// The generators whose implied successor belongs to one of these concepts.
    pub fn generators_into(&self, concepts: impl IntoIterator<Item = Concept>) -> HashSet<Generator> {
        let filler = |concept| if let Concept::Filler(generator) = concept { Some(generator) } else { None };
        self.concepts_below(concepts).into_iter().filter_map(filler).collect()
    }

    /// The concepts whose members need an implied successor, at any depth, that breaks the constraint.
    pub fn implying_a_breach_of(&self, constraint: Constraint) -> Vec<Concept> {
        let mut breaching = match constraint {
            Constraint::Disjoint(a, b) => &self.generators_into([a]) & &self.generators_into([b]),
            Constraint::DisjointRoles(a, b) => {
                let both = |a, b| &self.generators_along(a) & &self.generators_along(b);
                &both(a, b) | &both(a.inverse(), b.inverse())
            }
            Constraint::Functional(_) | Constraint::Irreflexive(_) => HashSet::default(),
        };
        self.add_ancestors(&mut breaching);
        breaching.into_iter().map(Concept::Has).collect()
    }

    /// The generators whose successors one of these applies to.
    pub fn parents_of(&self, generators: &HashSet<Generator>) -> HashSet<Generator> {
        self.generators_into(generators.iter().copied().map(Concept::Has))
    }

    pub fn add_ancestors(&self, generators: &mut HashSet<Generator>) {
        let mut count = 0;
        while generators.len() > std::mem::replace(&mut count, generators.len()) {
            generators.extend(self.parents_of(generators));
        }
    }

    pub fn generator_role(&self, generator: Generator) -> Role {
        self.generator_roles[generator.0 as usize]
    }

    pub fn constraints(&self) -> &[(Constraint, Arc<str>)] {
        &self.constraints
    }
}

impl<T> Default for Hierarchy<T> {
    fn default() -> Self {
        Self { below: HashMap::default(), above: HashMap::default() }
    }
}

impl<T: Copy + Eq + Hash> Hierarchy<T> {
    fn add(&mut self, sub: T, sup: T) {
        self.below.entry(sup).or_default().push(sub);
        self.above.entry(sub).or_default().push(sup);
    }

    fn chain(&self, bottom: T, tops: &[T]) -> Vec<T> {
        let reached = reach(&self.above, [bottom]);
        let leads_to = |node: &T, next: &T| self.above.get(node).is_some_and(|above| above.contains(next));
        let top = reached.iter().find(|node| tops.contains(node));
        let down = std::iter::successors(top, |next| {
            reached.iter().find(|node| **next != bottom && leads_to(node, next))
        });
        let mut chain: Vec<T> = down.copied().collect();
        chain.reverse();
        chain
    }
}

/// Nearest first.
fn reach<T: Copy + Eq + Hash>(edges: &HashMap<T, Vec<T>>, starts: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::default();
    let mut found: Vec<T> = starts.into_iter().filter(|start| seen.insert(*start)).collect();
    let mut next = 0;
    while let Some(node) = found.get(next) {
        found.extend(edges.get(node).into_iter().flatten().filter(|node| seen.insert(**node)));
        next += 1;
    }
    found
}
