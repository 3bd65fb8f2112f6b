//! Describes the loaded ontologies and data in words.

use itertools::Itertools;

use crate::diagnostic::{Diagnostic, Result, closest, counted};
use crate::kb::{Knowledge, KnowledgeBase};
use crate::model::{Interval, Kind, Name, Predicate};
use crate::ontology::{Concept, Role, Usage};
use crate::query::{Settings, Watchdog};
use crate::snapshot::{Need, Part};

/// The most names that are listed before "and N more".
const LISTED: usize = 12;

/// The classes, properties and individuals that are in memory, for completion.
pub fn words(knowledge: &Knowledge) -> Vec<String> {
    let names = &knowledge.names;
    (0..names.len() as u32).map(|index| names.local(Name(index)).to_owned()).collect()
}

/// The classes and the properties, each with whether it has facts of its own.
pub fn vocabulary(kb: &mut KnowledgeBase) -> Result<[std::collections::BTreeMap<String, bool>; 2]> {
    kb.follow()?;
    let (knowledge, vocabulary) = (&kb.knowledge, &kb.knowledge.ontology.vocabulary);
    Ok([Kind::Class, Kind::Property].map(|kind| {
        let own = vocabulary.predicates().filter(|predicate| predicate.kind == kind);
        own.map(|predicate| {
            (knowledge.label(predicate).to_string(), vocabulary.notes_on(predicate.name).has_facts)
        })
        .collect()
    }))
}

/// The coordinate system, the time span, and the classes and properties that have facts.
pub fn overview(knowledge: &Knowledge) -> Vec<String> {
    let snapshot = knowledge.store.snapshot();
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
    [
        format!("Data: {} coordinates, {span}", snapshot.crs),
        format!("  classes: {}", with_facts(Kind::Class)),
        format!("  properties: {}", with_facts(Kind::Property)),
    ]
    .into_iter()
    .chain(
        knowledge
            .findings
            .iter()
            .map(|finding| format!("  audit: {}", crate::diagnostic::printable(&finding.to_string()))),
    )
    .collect()
}

/// Lists, for each ontology, the axioms that OWL 2 QL cannot keep whole.
pub fn profile(knowledge: &Knowledge) -> Vec<String> {
    let describe = |profile: &crate::ontology::Profile| {
        let verdict = if profile.left_out.is_empty() {
            "all kept".into()
        } else {
            format!("{} outside OWL 2 QL", profile.left_out.len())
        };
        let lost = profile.left_out.iter().map(|lost| {
            format!("  {}: {}", if lost.is_partly_kept { "partly left out" } else { "left out" }, lost.axiom)
        });
        [format!("Ontology {}: {}, {verdict}", profile.origin, counted(profile.axioms, "axiom"))]
            .into_iter()
            .chain(lost)
            .collect_vec()
    };
    knowledge.ontology.profiles.iter().flat_map(describe).collect()
}

/// Describes every class, property and individual that has `word` as its name or IRI.
pub fn describe(kb: &mut KnowledgeBase, word: &str, settings: &Settings) -> Result<Vec<String>> {
    let watchdog = Watchdog::new(settings);
    kb.provide(&|| watchdog.check(), |knowledge, _| {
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
    let knowledge = &kb.knowledge;
    let (vocabulary, names) = (&knowledge.ontology.vocabulary, &knowledge.names);
    let word = word.trim_matches(['"', '<', '>']);
    let meanings = |usage| {
        vocabulary
            .meanings(word, usage, names)
            .into_iter()
            .chain(names.find(word, true))
            .filter(move |&name| vocabulary.is(name, usage))
    };
    let classes = meanings(Usage::Class).flat_map(|name| Describer(knowledge).class(name));
    let properties = meanings(Usage::Property).flat_map(|name| Describer(knowledge).property(name));
    let individuals = meanings(Usage::Individual)
        .chain(names.find(word, false))
        .flat_map(|name| Describer(knowledge).individual(name));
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

/// Describes the names of one knowledge base.
struct Describer<'k>(&'k Knowledge);

impl Describer<'_> {
    fn heading(&self, name: Name, what: &str) -> Vec<String> {
        let iri = if self.0.names.is_iri(name) {
            format!(" <{}>", self.0.names.text(name))
        } else {
            ", known from the data alone".into()
        };
        let comment =
            self.0.ontology.vocabulary.notes_on(name).comment.iter().map(|comment| format!("  {comment}"));
        [format!("{}: {what}{iri}", self.0.names.local(name))].into_iter().chain(comment).collect()
    }

    fn classes(&self, title: &str, concepts: Vec<Concept>) -> Option<String> {
        let class = |concept| {
            if let Concept::Class(name) = concept {
                Some(self.0.label(Predicate::class(name)).to_owned())
            } else {
                None
            }
        };
        listing(title, concepts.into_iter().skip(1).filter_map(class).collect())
    }

    fn class(&self, name: Name) -> Vec<String> {
        let (tbox, concept) = (&self.0.ontology.tbox, [Concept::Class(name)]);
        let mut lines = self.heading(name, "class");
        lines.extend(self.classes("is within", tbox.concepts_above(concept)));
        lines.extend(self.classes("includes", tbox.concepts_below(concept)));
        lines
    }

    fn property(&self, name: Name) -> Vec<String> {
        let (tbox, role, notes) =
            (&self.0.ontology.tbox, Role::forward(name), self.0.ontology.vocabulary.notes_on(name));
        let roles = |roles: Vec<Role>| {
            let text = |other: &Role| {
                format!(
                    "{}{}",
                    if other.side == role.side { "" } else { "the inverse of " },
                    self.0.label(Predicate::property(other.property))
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
        if let Some(table) = self.0.store.snapshot().table(Predicate::property(name)) {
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
                    .map(|fact| self.0.fact_text(fact))
                    .min()
                    .map(|example| format!("  for example: {example}")),
            );
        }
        lines
    }

    fn individual(&self, name: Name) -> Vec<String> {
        let about = self.0.store.snapshot().tables.iter().flat_map(|(predicate, table)| {
            let facts = table
                .lasting
                .iter()
                .filter(|fact| fact.subject == name)
                .take(LISTED)
                .map(|fact| format!("  {}", self.0.fact_text(fact)));
            facts.chain(table.seen_subjects.get(&name).map(|seen| {
                format!("  {}: recorded from {} to {}", self.0.label(*predicate), seen.start, seen.end)
            }))
        });
        let facts = about.sorted().collect_vec();
        if facts.is_empty() && !self.0.names.is_iri(name) {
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
