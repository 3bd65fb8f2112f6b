//! What is loaded, in words.

use itertools::Itertools;

use super::knowledge::Knowledge;
use super::{Engine, Settings};
use crate::diagnostic::{Diagnostic, Result, closest, counted};
use crate::model::{Interval, Kind, Name, Predicate, Validity, Value, number_text};
use crate::ontology::{Concept, Role, Usage};
use crate::snapshot::{Need, Part};

/// Names listed before "and N more".
const LISTED: usize = 12;

impl Engine {
    /// The classes, properties and individuals that are in memory, for completion.
    pub(crate) fn words(&self) -> Vec<String> {
        let names = &self.knowledge.names;
        (0..names.len() as u32).map(|index| names.local(Name(index)).to_owned()).collect()
    }

    /// The classes and the properties, each with whether it has facts of its own.
    pub(crate) fn vocabulary(&mut self) -> Result<[std::collections::BTreeMap<String, bool>; 2]> {
        self.follow()?;
        let (knowledge, vocabulary) = (&self.knowledge, &self.knowledge.ontology.vocabulary);
        Ok([Kind::Class, Kind::Property].map(|kind| {
            let own = vocabulary.predicates().filter(|predicate| predicate.kind == kind);
            own.map(|predicate| {
                (knowledge.label(predicate).to_string(), vocabulary.notes_on(predicate.name).has_facts)
            })
            .collect()
        }))
    }

    /// The coordinate system, the time span, and the classes and properties that have facts.
    pub(crate) fn overview(&self) -> Vec<String> {
        let (knowledge, snapshot) = (&self.knowledge, self.knowledge.store.snapshot());
        let span = snapshot.extent.map_or("nothing recorded".into(), |extent| {
            format!("recorded from {} to {}", extent.start, extent.end)
        });
        let with_facts = |kind| {
            let labels = snapshot
                .tables
                .keys()
                .filter(|predicate| predicate.kind == kind)
                .map(|predicate| knowledge.label(*predicate));
            Some(labels.sorted().join(", ")).filter(|list| !list.is_empty()).unwrap_or("none".into())
        };
        vec![
            format!("Data: {} coordinates, {span}", snapshot.crs),
            format!("  classes: {}", with_facts(Kind::Class)),
            format!("  properties: {}", with_facts(Kind::Property)),
        ]
    }

    /// For each ontology, the axioms that OWL 2 QL cannot keep whole.
    pub(crate) fn profile(&self) -> Vec<String> {
        let describe = |profile: &crate::ontology::Profile| {
            let verdict = if profile.left_out.is_empty() {
                "all kept".into()
            } else {
                format!("{} outside OWL 2 QL", profile.left_out.len())
            };
            let lost = profile.left_out.iter().map(|lost| {
                format!(
                    "  {}: {}",
                    if lost.is_partly_kept { "partly left out" } else { "left out" },
                    lost.axiom
                )
            });
            [format!("Ontology {}: {}, {verdict}", profile.origin, counted(profile.axioms, "axiom"))]
                .into_iter()
                .chain(lost)
                .collect_vec()
        };
        self.knowledge.ontology.profiles.iter().flat_map(describe).collect()
    }

    /// Every class, property and individual of that name or IRI.
    pub(crate) fn describe(&mut self, word: &str, settings: &Settings) -> Result<Vec<String>> {
        let watchdog = super::ask::Watchdog::new(settings);
        self.provide(&|| watchdog.check(), |knowledge| {
            Ok((
                (),
                knowledge
                    .store
                    .snapshot()
                    .tables
                    .keys()
                    .map(|&predicate| Need { predicate, part: Part::Presence })
                    .collect(),
            ))
        })?;
        let knowledge = &self.knowledge;
        let (vocabulary, names) = (&knowledge.ontology.vocabulary, &knowledge.names);
        let word = word.trim_matches(['"', '<', '>']);
        let meanings = |usage| {
            vocabulary
                .meanings(word, usage, names)
                .into_iter()
                .chain(names.find(word, true))
                .filter(move |&name| vocabulary.is(name, usage))
        };
        let classes = meanings(Usage::Class).flat_map(|name| knowledge.class(name));
        let properties = meanings(Usage::Property).flat_map(|name| knowledge.property(name));
        let individuals = meanings(Usage::Individual)
            .chain(names.find(word, false))
            .flat_map(|name| knowledge.individual(name));
        let lines = classes.chain(properties).chain(individuals).collect_vec();
        if lines.is_empty() {
            let unknown = Diagnostic::new(format!("nothing is called `{word}`"));
            let likely = closest(word, vocabulary.predicates().map(|predicate| names.local(predicate.name)));
            return Err(likely
                .into_iter()
                .fold(unknown, |unknown, likely| unknown.hint(format!("did you mean `{likely}`?"))));
        }
        Ok(lines)
    }
}

impl Knowledge {
    pub fn label(&self, predicate: Predicate) -> &str {
        self.ontology.vocabulary.label(predicate.name, predicate.kind.into(), &self.names)
    }

    /// As a `.facts` file writes it.
    pub fn written(&self, value: &Value) -> String {
        match value {
            Value::Name(name) => {
                let label = self.ontology.vocabulary.label(*name, Usage::Individual, &self.names);
                let is_plain = label.starts_with(char::is_alphabetic)
                    && label.chars().all(|c| c.is_alphanumeric() || c == '_');
                if is_plain { label.into() } else { format!("{label:?}") }
            }
            Value::Bool(flag) => flag.to_string(),
            other => other
                .number()
                .map(number_text)
                .or_else(|| other.wkt().map(|wkt| crate::diagnostic::excerpt(&wkt)))
                .unwrap_or_default(),
        }
    }

    pub fn fact_text(&self, fact: &crate::model::Fact) -> String {
        let value = if fact.predicate.kind == Kind::Class {
            String::new()
        } else {
            format!(", {}", self.written(&fact.value))
        };
        let time = match fact.validity {
            Validity::Always => String::new(),
            Validity::Since(start) => format!(" from {start} on"),
            Validity::At(time) => format!(" @ {time}"),
            Validity::During(Interval { start, end }) => format!(" @ [{start}, {end}]"),
            Validity::Forecast { issued, at } => format!(" @ {at} issued {issued}"),
        };
        format!("{}({}{value}){time}", self.label(fact.predicate), self.written(&Value::Name(fact.subject)))
    }

    fn heading(&self, name: Name, what: &str) -> Vec<String> {
        let iri = if self.names.is_iri(name) {
            format!(" <{}>", self.names.text(name))
        } else {
            ", known from the data alone".into()
        };
        let comment =
            self.ontology.vocabulary.notes_on(name).comment.iter().map(|comment| format!("  {comment}"));
        [format!("{}: {what}{iri}", self.names.local(name))].into_iter().chain(comment).collect()
    }

    fn classes(&self, title: &str, concepts: Vec<Concept>) -> Option<String> {
        let class = |concept| {
            if let Concept::Class(name) = concept {
                Some(self.label(Predicate::class(name)).to_owned())
            } else {
                None
            }
        };
        listing(title, concepts.into_iter().skip(1).filter_map(class).collect())
    }

    fn class(&self, name: Name) -> Vec<String> {
        let (tbox, concept) = (&self.ontology.tbox, [Concept::Class(name)]);
        let mut lines = self.heading(name, "class");
        lines.extend(self.classes("is within", tbox.concepts_above(concept)));
        lines.extend(self.classes("includes", tbox.concepts_below(concept)));
        lines
    }

    fn property(&self, name: Name) -> Vec<String> {
        let (tbox, role, notes) =
            (&self.ontology.tbox, Role::forward(name), self.ontology.vocabulary.notes_on(name));
        let roles = |roles: Vec<Role>| {
            let text = |other: &Role| {
                format!(
                    "{}{}",
                    if other.side == role.side { "" } else { "the inverse of " },
                    self.label(Predicate::property(other.property))
                )
            };
            roles.iter().skip(1).map(text).collect()
        };
        let mut lines = self.heading(
            name,
            if notes.has_instants || notes.pulse.is_some() { "stream property" } else { "property" },
        );
        lines.extend(notes.pulse.iter().map(|pulse| format!("  pulse: {pulse} s")));
        lines.extend(self.classes("subjects are", tbox.concepts_above([Concept::Some(role)])));
        lines.extend(self.classes("values are", tbox.concepts_above([Concept::Some(role.inverse())])));
        lines.extend(listing("is within", roles(tbox.roles_above(role))));
        lines.extend(listing("includes", roles(tbox.roles_below(role))));
        if let Some(table) = self.store.snapshot().table(Predicate::property(name)) {
            let span = table.seen_subjects.values().copied().reduce(Interval::hull);
            lines.extend(span.map(|span| {
                format!(
                    "  recorded for {}, from {} to {}",
                    counted(table.seen_subjects.len(), "subject"),
                    span.start,
                    span.end
                )
            }));
            lines.extend(
                table
                    .lasting
                    .iter()
                    .map(|fact| self.fact_text(fact))
                    .min()
                    .map(|example| format!("  for example: {example}")),
            );
        }
        lines
    }

    fn individual(&self, name: Name) -> Vec<String> {
        let about = self.store.snapshot().tables.iter().flat_map(|(predicate, table)| {
            let facts = table
                .lasting
                .iter()
                .filter(|fact| fact.subject == name)
                .take(LISTED)
                .map(|fact| format!("  {}", self.fact_text(fact)));
            facts.chain(table.seen_subjects.get(&name).map(|seen| {
                format!("  {}: recorded from {} to {}", self.label(*predicate), seen.start, seen.end)
            }))
        });
        let facts = about.sorted().collect_vec();
        if facts.is_empty() && !self.names.is_iri(name) {
            facts
        } else {
            [self.heading(name, "individual"), facts].concat()
        }
    }
}

fn listing(title: &str, mut entries: Vec<String>) -> Option<String> {
    if entries.len() > LISTED {
        let more = entries.split_off(LISTED).len();
        entries.push(format!("and {more} more"));
    }
    (!entries.is_empty()).then(|| format!("  {title}: {}", entries.join(", ")))
}
