//! What a bare name means.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::terms::{LABEL, RDF_VALUE, UNBOUND};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{HashMap, HashSet, Kind, Name, Names, Predicate};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Usage {
    Class,
    Property,
    Individual,
}

/// Every loaded IRI, and every plain word that the data uses as a class or property.
#[derive(Clone, Default)]
pub struct Vocabulary {
    usages: HashSet<(Name, Usage)>,
    iris_by_local: HashMap<Box<str>, Vec<Name>>,
    notes: HashMap<Name, Notes>,
    no_notes: Notes,
}

/// What is known of a name, besides axioms.
#[derive(Clone, Default)]
pub struct Notes {
    pub comment: Option<String>,
    /// Seconds between the items of a stream property, as written.
    pub pulse: Option<String>,
    /// Whether any other IRI with its local name is meant instead, so that new vocabulary breaks no old query.
    pub yields: bool,
    pub is_annotation: bool,
    pub takes_names: bool,
    pub takes_literals: bool,
    /// Whether an RDF file gives it text for a value, and whether one gives it an individual.
    pub has_text: bool,
    pub has_individuals: bool,
    /// Whether its facts at instants repeat the static triples of observations.
    pub is_of_observations: bool,
    pub has_facts: bool,
    pub has_instants: bool,
    /// Whether its facts are the answers of a standing query.
    pub is_recorded: bool,
}

impl From<Kind> for Usage {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Class => Self::Class,
            Kind::Property => Self::Property,
        }
    }
}

impl Vocabulary {
    pub fn declare(&mut self, name: Name, usage: Usage, names: &Names) {
        if names.text(name) == LABEL {
            (self.notes(name).is_annotation, self.notes(name).takes_literals) = (true, true);
        }
        // `rdfs:label` and `rdf:value` take no bare name from a table's column or from another property.
        if self.usages.insert((name, usage))
            && names.is_iri(name)
            && ![LABEL, RDF_VALUE].contains(&names.text(name))
        {
            let namesakes = self.iris_by_local.entry(names.local(name).into()).or_default();
            if !namesakes.contains(&name) {
                namesakes.push(name);
            }
        }
    }

    pub fn notes(&mut self, name: Name) -> &mut Notes {
        self.notes.entry(name).or_default()
    }

    pub fn notes_on(&self, name: Name) -> &Notes {
        self.notes.get(&name).unwrap_or(&self.no_notes)
    }

    pub fn is(&self, name: Name, usage: Usage) -> bool {
        self.usages.contains(&(name, usage))
    }

    pub fn all(&self, usage: Usage) -> impl Iterator<Item = Name> {
        self.usages.iter().filter(move |entry| entry.1 == usage).map(|entry| entry.0)
    }

    /// Grows with each declaration.
    pub fn size(&self) -> usize {
        self.usages.len()
    }

    pub fn predicates(&self) -> impl Iterator<Item = Predicate> {
        self.all(Usage::Class).map(Predicate::class).chain(self.all(Usage::Property).map(Predicate::property))
    }

    /// The IRIs that `word` may mean. A class or property can stand as a value too, where it
    /// is the only IRI of that name.
    pub fn iris(&self, word: &str, usage: Usage) -> Vec<Name> {
        let namesakes = self.iris_by_local.get(word).map_or(&[][..], Vec::as_slice);
        let first_choice =
            |all: &mut dyn Iterator<Item = Name>| all.min_set_by_key(|&name| self.notes_on(name).yields);
        match first_choice(&mut namesakes.iter().copied())[..] {
            [only] if usage == Usage::Individual => vec![only],
            _ => first_choice(&mut namesakes.iter().copied().filter(|&name| self.is(name, usage))),
        }
    }

    /// The classes or properties that `word` may mean: IRIs, or else the word itself if the data uses it.
    pub fn meanings(&self, word: &str, usage: Usage, names: &Names) -> Vec<Name> {
        let iris = self.iris(word, usage);
        if iris.is_empty() {
            Vec::from_iter(names.find(word, false).filter(|&name| self.is(name, usage)))
        } else {
            iris
        }
    }

    /// The IRI with that local name, or else the word itself.
    pub fn resolve(&self, word: &str, usage: Usage, names: &mut Names) -> Result<Name> {
        match self.iris(word, usage)[..] {
            [] => Ok(names.word(word)),
            [only] => Ok(only),
            ref several => {
                let listed =
                    several.iter().map(|&name| format!("<{}>", names.text(name))).sorted().join(" or ");
                Err(Diagnostic::new(format!("`{word}` is ambiguous: it may be {listed}"))
                    .hint("write the IRI, or use a prefix"))
            }
        }
    }

    /// A stored word means the IRI of that name, if one has been loaded since, so that the order of ingesting does not
    /// matter. A stored IRI never changes, but for a bundled class that yields to a later one of its name.
    pub fn stored_meaning(&self, text: &str, is_iri: bool, usage: Usage, names: &mut Names) -> Name {
        if !is_iri {
            return self.resolve(text, usage, names).unwrap_or_else(|_| names.word(text));
        }
        let stored = names.iri(text);
        match self.iris(names.local(stored), usage)[..] {
            [only] if usage == Usage::Class && self.notes_on(stored).yields => only,
            _ => stored,
        }
    }

    /// The local name where that resolves back to `name`, else the IRI.
    pub fn label<'n>(&self, name: Name, usage: Usage, names: &'n Names) -> &'n str {
        let local = names.local(name);
        if !names.is_iri(name) || self.iris(local, usage) == [name] || names.text(name) == UNBOUND {
            local
        } else {
            names.text(name)
        }
    }
}
