//! Names in data resolve once, on their way into a store.

use serde::{Deserialize, Serialize};

use super::knowledge::Knowledge;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{
    Batch, Column, Fact, HashMap, Kind, Name, Names, Predicate, Revision, Segment, Value, number_text,
};
use crate::ontology::{Usage, Vocabulary};
use crate::store::MemoryStore;

/// A batch's facts, with their names resolved to those of the knowledge base.
#[derive(Default, Serialize, Deserialize)]
pub struct Resolved {
    pub facts: Vec<Fact>,
    pub parts: Vec<(Predicate, Segment)>,
    pub revisions: Vec<Revision>,
}

impl Resolved {
    pub fn joined(several: Vec<Self>) -> Self {
        let mut all = Self::default();
        for Self { mut facts, mut parts, revisions } in several {
            let shifted = |Revision { owner, rank, facts }| Revision {
                owner,
                rank,
                facts: all.facts.len() + facts.start..all.facts.len() + facts.end,
            };
            all.revisions.extend(revisions.into_iter().map(shifted));
            all.facts.append(&mut facts);
            all.parts.append(&mut parts);
        }
        all
    }
}

impl Knowledge {
    /// Gives the batch's names their meanings, and stores its facts.
    pub fn add(&mut self, batch: Batch) -> Result<()> {
        self.stage(batch)?;
        self.store.settle(&self.names);
        Ok(())
    }

    /// Adds a batch like `add`, but its latest samples become visible only once the store is settled.
    pub fn stage(&mut self, batch: Batch) -> Result<()> {
        self.resolve(batch).map(|resolved| self.keep(resolved))
    }

    pub fn resolve(&mut self, batch: Batch) -> Result<Resolved> {
        let Batch { origin, names: local, mut facts, mut streams, words_are_text, mut revisions, .. } = batch;
        let mut resolver = Resolver {
            vocabulary: &self.ontology.vocabulary,
            names: &mut self.names,
            individuals: vec![None; local.len()],
            local,
            words_are_text,
            predicates: HashMap::default(),
        };
        let in_file = |cause: Diagnostic| cause.within(&origin);
        for fact in &mut facts {
            fact.predicate = resolver.predicate(fact.predicate).map_err(in_file)?;
            fact.subject = resolver.individual(fact.subject).map_err(in_file)?;
            resolver.value(fact.predicate, &mut fact.value).map_err(in_file)?;
        }
        for revision in &mut revisions {
            revision.owner = resolver.individual(revision.owner).map_err(in_file)?;
        }
        streams.retain(|(_, samples)| samples.len() > 0);
        for (predicate, samples) in &mut streams {
            *predicate = resolver.predicate(*predicate).map_err(in_file)?;
            resolver.individuals(&mut samples.subjects).map_err(in_file)?;
            resolver.column(*predicate, &mut samples.values).map_err(in_file)?;
        }
        let streams: Vec<_> = streams.iter().map(|(predicate, samples)| (*predicate, samples)).collect();
        Ok(Resolved { facts, parts: MemoryStore::parts_of(&streams, &self.names), revisions })
    }

    pub fn keep(&mut self, Resolved { facts, parts, revisions }: Resolved) {
        for Revision { owner, rank, facts: range } in revisions {
            self.owners.extend(facts[range].iter().map(|fact| (fact.clone(), (owner, rank))));
        }
        self.store.add_facts(facts, &self.names);
        let reached = parts.iter().map(|(_, part)| part.span().start).min();
        self.store.stage_parts(parts);
        reached.into_iter().for_each(|reached| self.store.settle_before(reached, &self.names));
    }
}

/// Maps one batch's names to those of the knowledge base.
struct Resolver<'r> {
    vocabulary: &'r Vocabulary,
    names: &'r mut Names,
    local: Names,
    words_are_text: bool,
    individuals: Vec<Option<Name>>,
    predicates: HashMap<Predicate, Predicate>,
}

impl Resolver<'_> {
    fn name(&mut self, name: Name, usage: Usage) -> Result<Name> {
        let text = self.local.text(name);
        if self.local.is_iri(name) {
            return Ok(self.names.iri(text));
        }
        self.vocabulary
            .resolve(text, usage, self.names)
            .or_else(|cause| if self.words_are_text { Ok(self.names.word(text)) } else { Err(cause) })
    }

    fn predicate(&mut self, local: Predicate) -> Result<Predicate> {
        if let Some(known) = self.predicates.get(&local) {
            return Ok(*known);
        }
        let predicate = Predicate { name: self.name(local.name, local.kind.into())?, ..local };
        self.predicates.insert(local, predicate);
        Ok(predicate)
    }

    #[inline]
    fn individual(&mut self, local: Name) -> Result<Name> {
        if let Some(known) = self.individuals[local.index()] {
            return Ok(known);
        }
        let name = self.name(local, Usage::Individual)?;
        Ok(*self.individuals[local.index()].insert(name))
    }

    fn individuals(&mut self, names: &mut [Name]) -> Result<()> {
        names.iter_mut().try_for_each(|name| self.individual(*name).map(|resolved| *name = resolved))
    }

    fn takes_names(&self, predicate: Predicate) -> bool {
        predicate.kind == Kind::Property && self.vocabulary.notes_on(predicate.name).takes_names
    }

    /// The value of an object property is a name even if it looks like a number.
    fn value(&mut self, predicate: Predicate, value: &mut Value) -> Result<()> {
        match *value {
            Value::Name(name) => *value = Value::Name(self.individual(name)?),
            Value::Number(number) if self.takes_names(predicate) => {
                *value = Value::Name(self.vocabulary.resolve(
                    &number_text(number),
                    Usage::Individual,
                    self.names,
                )?)
            }
            _ => {}
        }
        Ok(())
    }

    fn column(&mut self, predicate: Predicate, column: &mut Column) -> Result<()> {
        match column {
            Column::Names(names) => self.individuals(names),
            Column::Points(_) => Ok(()),
            Column::Numbers(_) if !self.takes_names(predicate) => Ok(()),
            _ => {
                let values = (0..column.len()).map(|index| {
                    let mut value = column.get(index);
                    self.value(predicate, &mut value).map(|()| value)
                });
                *column = values.collect::<Result<_>>()?;
                Ok(())
            }
        }
    }
}
