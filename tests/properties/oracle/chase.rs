//! The canonical model of a DL-Lite knowledge base, as deep as a query can look.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Axiom, Concept, Fact, Name, ROLES, Role, Row, Value};

#[derive(Default)]
pub struct Model {
    rows: BTreeMap<Name, BTreeSet<Row>>,
    by_argument: BTreeMap<(Name, usize, Value), Vec<Row>>,
}

struct Chase<'a> {
    axioms: &'a [Axiom],
    depth: usize,
    model: Model,
    unprocessed: Vec<(Name, Row)>,
    /// For each implied individual, how many generations may still follow it.
    generations: Vec<usize>,
    satisfied: BTreeSet<(Value, Concept)>,
    used_restrictions: BTreeSet<Concept>,
}

impl Model {
    /// Complete for queries that chain at most `reach` roles. Reflexive roles hold of the individuals
    /// in these facts and of those they imply, not of names that only a query has.
    pub fn of(axioms: &[Axiom], facts: &[&Fact], reach: usize) -> Self {
        let mut chase = Chase {
            axioms,
            // An individual can get classes from its children, so it takes one more generation.
            depth: reach + 1,
            model: Self::default(),
            unprocessed: Vec::new(),
            generations: Vec::new(),
            satisfied: BTreeSet::new(),
            used_restrictions: BTreeSet::new(),
        };
        for fact in facts {
            let individuals = if ROLES.contains(&fact.predicate) { 2 } else { 1 };
            fact.arguments.iter().take(individuals).for_each(|individual| chase.introduce(individual));
            chase.assert(fact.predicate, fact.arguments.clone());
        }
        while let Some((predicate, row)) = chase.unprocessed.pop() {
            axioms.iter().for_each(|axiom| chase.apply(axiom, predicate, &row));
        }
        chase.model
    }

    pub fn size(&self) -> usize {
        self.rows.values().map(BTreeSet::len).sum()
    }

    pub fn rows(&self, predicate: Name) -> impl Iterator<Item = &Row> {
        self.rows.get(predicate).into_iter().flatten()
    }

    pub fn rows_with(&self, predicate: Name, position: usize, value: Value) -> impl Iterator<Item = &Row> {
        self.by_argument.get(&(predicate, position, value)).into_iter().flatten()
    }
}

impl Chase<'_> {
    fn assert(&mut self, predicate: Name, row: Row) {
        if self.model.rows.entry(predicate).or_default().insert(row.clone()) {
            for (position, value) in row.iter().enumerate() {
                self.model
                    .by_argument
                    .entry((predicate, position, value.clone()))
                    .or_default()
                    .push(row.clone());
            }
            self.unprocessed.push((predicate, row));
        }
    }

    fn relate(&mut self, role: Role, from: &Value, to: &Value) {
        let (from, to) = if role.is_inverse { (to, from) } else { (from, to) };
        self.assert(role.name, vec![from.clone(), to.clone()]);
    }

    fn introduce(&mut self, individual: &Value) {
        for axiom in self.axioms {
            if let Axiom::Reflexive(role) = axiom {
                self.relate(Role::named(role), individual, individual);
            }
        }
    }

    /// No DL-Lite axiom has more than one premise, so each assertion is looked at alone.
    fn apply(&mut self, axiom: &Axiom, predicate: Name, row: &Row) {
        let mut include = |narrow: Role, wide: Role| {
            if narrow.name == predicate {
                self.relate(if narrow.is_inverse { wide.inverse() } else { wide }, &row[0], &row[1]);
            }
        };
        match *axiom {
            Axiom::SubProperty(narrow, wide) => include(narrow, wide),
            Axiom::Symmetric(role) => include(Role::named(role), Role::named(role).inverse()),
            Axiom::Inverses(left, right) => {
                include(Role::named(left), Role::named(right).inverse());
                include(Role::named(right), Role::named(left).inverse());
            }
            Axiom::EquivalentClasses(left, right) if predicate == left || predicate == right => {
                self.assert(left, row.clone());
                self.assert(right, row.clone());
            }
            Axiom::SubClass(name, ref concept) | Axiom::Domain(name, ref concept) if name == predicate => {
                self.satisfy(&row[0], concept);
            }
            Axiom::Range(name, ref concept) if name == predicate => self.satisfy(&row[1], concept),
            Axiom::Having(role, ref concept) if role.name == predicate => {
                self.satisfy(&row[usize::from(role.is_inverse)], concept);
            }
            _ => {}
        }
    }

    fn satisfy(&mut self, individual: &Value, concept: &Concept) {
        match concept {
            Concept::Thing => {}
            Concept::Class(class) => self.assert(class, vec![individual.clone()]),
            Concept::Both(left, right) => {
                self.satisfy(individual, left);
                self.satisfy(individual, right);
            }
            Concept::Exists(role, filler) => {
                let left =
                    if let Value::Implied(id) = individual { self.generations[*id] } else { self.depth };
                if left == 0 || !self.satisfied.insert((individual.clone(), concept.clone())) {
                    return;
                }
                // A query with no known value can match anywhere. What hangs below an implied individual
                // depends only on the restriction that made it, so one full tree for each is enough.
                let is_first = self.used_restrictions.insert(concept.clone());
                let child = Value::Implied(self.generations.len());
                self.generations.push(if is_first { self.depth } else { left - 1 });
                self.introduce(&child);
                self.relate(*role, individual, &child);
                self.satisfy(&child, filler);
            }
        }
    }
}
