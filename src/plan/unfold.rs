//! Hierarchies as unions inside one atom, which keeps a rewriting as small as its query.

use std::sync::Arc;

use itertools::Itertools;

use super::{RelationId, Source};
use crate::model::{Kind, Names, Predicate, Side};
use crate::ontology::{Concept, Ontology, Role, Usage};

/// The tables whose facts entail an atom.
#[derive(Clone, Default)]
pub struct Members {
    /// Each with the side that gives the atom's first argument.
    pub tables: Arc<[(Predicate, Side)]>,
    /// For a reflexive role, the tables that give every individual.
    pub loops: Arc<[(Predicate, Side)]>,
}

impl Source {
    pub fn concepts(concepts: Vec<Concept>, ontology: &Ontology) -> Self {
        let members = Members::of_concepts(&concepts, ontology);
        Self::Concepts(concepts, members)
    }

    /// The rules that it reads, timed or not.
    pub fn relation(&self) -> Option<RelationId> {
        if let Self::Derived(id) | Self::Timed(id) = self { Some(*id) } else { None }
    }

    pub fn members(&self) -> Option<&Members> {
        match self {
            Self::Concepts(_, members)
            | Self::Role(_, members)
            | Self::Passes(members)
            | Self::OnLane(members) => Some(members),
            Self::Derived(_) | Self::Timed(_) | Self::Constant(_) | Self::Operator(_) => None,
        }
    }
}

impl Members {
    pub fn of_concepts(concepts: &[Concept], ontology: &Ontology) -> Self {
        let below = ontology.tbox.concepts_below(concepts.iter().copied());
        let tables = below.iter().filter_map(|concept| match *concept {
            Concept::Class(class) => Some((Predicate::class(class), Side::Subject)),
            Concept::Some(role) => Some((Predicate::property(role.property), role.side)),
            Concept::Thing | Concept::Has(_) | Concept::Filler(_) => None,
        });
        let tables = if below.contains(&Concept::Thing) { individuals(ontology) } else { tables.collect() };
        Self { tables, ..Self::default() }
    }

    pub fn of_role(role: Role, ontology: &Ontology) -> Self {
        let tables = ontology
            .tbox
            .roles_below(role)
            .into_iter()
            .map(|sub| (Predicate::property(sub.property), sub.side));
        let loops = if ontology.tbox.is_reflexive(role) { individuals(ontology) } else { Arc::default() };
        Self { tables: tables.collect(), loops }
    }

    /// The members of every property with that local name, for built-ins that work with any ontology.
    pub fn of_word(word: &str, ontology: &Ontology, names: &Names) -> Self {
        let properties = ontology.vocabulary.meanings(word, Usage::Property, names);
        let tables = properties
            .into_iter()
            .flat_map(|name| Self::of_role(Role::forward(name), ontology).tables.to_vec());
        Self { tables: tables.unique().collect(), ..Self::default() }
    }
}

fn individuals(ontology: &Ontology) -> Arc<[(Predicate, Side)]> {
    let vocabulary = &ontology.vocabulary;
    let with_objects = |predicate: &Predicate| {
        predicate.kind == Kind::Property && !vocabulary.notes_on(predicate.name).takes_literals
    };
    let objects = vocabulary.predicates().filter(with_objects).map(|predicate| (predicate, Side::Object));
    // Classes and properties have labels too.
    let subjects =
        vocabulary.predicates().filter(|predicate| !vocabulary.notes_on(predicate.name).is_annotation);
    subjects.map(|predicate| (predicate, Side::Subject)).chain(objects).collect()
}
