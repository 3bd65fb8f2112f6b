//! A selection of the facts, for writing out.

use std::sync::Arc;

use itertools::Itertools;

use crate::diagnostic::{Diagnostic, Result, closest};
use crate::kb::{Knowledge, KnowledgeBase};
use crate::model::{Crs, Fact, HashSet, Interval, Kind, Name, Predicate, Validity, Value};
use crate::ontology::{BUNDLED_IRI, Concept, Role, Usage};
use crate::plan::Members;
use crate::query::{self, Query, Settings, Watchdog};
use crate::snapshot::{Need, Part, Table};

pub struct Selection {
    pub span: Interval,
    /// The classes and properties to export, each with those below it. An empty list selects all.
    pub predicates: Vec<String>,
    /// A query whose answer names the subjects to export.
    pub query: Option<Query>,
}

pub struct Export<'k> {
    pub crs: Crs,
    knowledge: &'k Knowledge,
    /// The selected tables: classes before properties, each sorted by name.
    tables: Vec<(Predicate, &'k Table)>,
    span: Interval,
    subjects: Option<HashSet<Name>>,
}

pub fn export<'k>(
    kb: &'k mut KnowledgeBase,
    selection: &Selection,
    settings: &Settings,
) -> Result<Export<'k>> {
    let (watchdog, span) = (Watchdog::new(settings), selection.span);
    let answer = selection.query.as_ref().map(|query| query::answer(kb, query, settings)).transpose()?;
    let predicates = kb.provide(&|| watchdog.check(), |knowledge, _| {
        let predicates = selected(knowledge, &selection.predicates)?;
        let parts = [Part::Instants(span), Part::Intervals(span), Part::Forecasts(span)];
        let needs = predicates
            .iter()
            .cartesian_product(parts)
            .map(|(&predicate, part)| Need { predicate, part })
            .collect();
        Ok((predicates, needs))
    })?;
    let knowledge = &kb.knowledge;
    let subjects = answer.map(|answer| {
        let labels: HashSet<&str> =
            answer.values().flatten().filter_map(Value::name).map(|name| answer.label(name)).collect();
        let all = (0..knowledge.names.len() as u32).map(Name);
        all.filter(|name| {
            labels.contains(knowledge.ontology.vocabulary.label(*name, Usage::Individual, &knowledge.names))
        })
        .collect()
    });
    let snapshot = knowledge.store.snapshot();
    let tables = predicates.into_iter().filter_map(|predicate| Some((predicate, snapshot.table(predicate)?)));
    let tables =
        tables.sorted_by_key(|(predicate, _)| (predicate.kind, knowledge.label(*predicate))).collect();
    Ok(Export { crs: snapshot.crs, knowledge, tables, span, subjects })
}

/// The classes and properties that `words` name, with those below them.
fn selected(knowledge: &Knowledge, words: &[String]) -> Result<Vec<Predicate>> {
    let vocabulary = &knowledge.ontology.vocabulary;
    if words.is_empty() {
        return Ok(knowledge.store.snapshot().tables.keys().copied().collect());
    }
    let below = |word: &String| {
        let classes = vocabulary.meanings(word, Usage::Class, &knowledge.names).into_iter().map(|class| {
            let members = Members::of_concepts(&[Concept::Class(class)], &knowledge.ontology);
            members
                .tables
                .iter()
                .map(|(predicate, _)| *predicate)
                .filter(|predicate| predicate.kind == Kind::Class)
                .collect_vec()
        });
        let properties =
            vocabulary.meanings(word, Usage::Property, &knowledge.names).into_iter().map(|property| {
                Members::of_role(Role::forward(property), &knowledge.ontology)
                    .tables
                    .iter()
                    .map(|(predicate, _)| *predicate)
                    .collect_vec()
            });
        classes.chain(properties).reduce(|a, b| [a, b].concat()).ok_or_else(|| {
            let likely =
                closest(word, vocabulary.predicates().map(|predicate| knowledge.names.local(predicate.name)));
            let hint = likely.map_or("`wayside inspect` lists what a file holds".into(), |likely| {
                format!("did you mean `{likely}`?")
            });
            Diagnostic::new(format!("--only: `{word}` is no class or property")).hint(hint)
        })
    };
    Ok(words.iter().map(below).flatten_ok().collect::<Result<Vec<_>>>()?.into_iter().unique().collect())
}

impl Export<'_> {
    /// The selected facts: first the lasting facts and forecasts, then the streams in time order.
    /// Subjects are in alphabetical order.
    pub fn facts(&self) -> impl Iterator<Item = Fact> {
        let names = &self.knowledge.names;
        let is_wanted = move |fact: &Fact| {
            let is_built_in = names.is_iri(fact.subject)
                && names.text(fact.subject).starts_with(BUNDLED_IRI)
                && fact.validity == Validity::Always;
            let when = fact.validity.issued().map_or(fact.validity.span(), Interval::instant);
            !is_built_in
                && when.overlap(self.span).is_some()
                && self.subjects.as_ref().is_none_or(|subjects| subjects.contains(&fact.subject))
        };
        let rows = self.tables.iter().flat_map(move |(_, table)| {
            table
                .lasting
                .iter()
                .chain(&table.forecasts)
                .sorted_by(move |a, b| names.compare(a.subject, b.subject).then(a.validity.cmp(&b.validity)))
                .cloned()
        });
        let streams =
            self.tables.iter().map(move |&(predicate, table)| {
                let in_order = move |segment: &Arc<crate::model::Segment>| {
                    segment.items().sorted_by(|a, b| a.1.cmp(&b.1).then_with(|| names.compare(a.0, b.0)))
                };
                table.segments_in(self.span).iter().flat_map(in_order).map(move |(subject, time, value)| {
                    Fact { predicate, subject, value, validity: Validity::At(time) }
                })
            });
        let streams = streams.enumerate().map(|(rank, facts)| facts.map(move |fact| (rank, fact)));
        rows.chain(
            streams
                .kmerge_by(|a: &(usize, Fact), b: &(usize, Fact)| (a.1.validity, a.0) < (b.1.validity, b.0))
                .map(|(_, fact)| fact),
        )
        .filter(is_wanted)
    }

    pub fn has_geometry(&self) -> bool {
        self.facts().any(|fact| fact.value.is_geometry())
    }

    pub fn label(&self, name: Name, usage: Usage) -> (&str, bool) {
        self.knowledge.spelling(name, usage)
    }

    pub fn iri(&self, name: Name) -> Option<&str> {
        self.knowledge.names.is_iri(name).then(|| self.knowledge.names.text(name))
    }

    /// Whether a word as this property's value is an individual, and not text.
    pub fn takes_names(&self, property: Name) -> bool {
        self.knowledge.ontology.vocabulary.notes_on(property).takes_names
    }
}
