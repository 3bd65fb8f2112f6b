//! What a reader hands over.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;

use geo_types::Geometry;

use super::{Crs, Fact, Findings, Name, Names, Predicate, Samples, Time, Validity, Value};
use crate::diagnostic::Diagnostic;

/// The facts of one file. Its names are its own, and are not yet matched with any ontology.
#[derive(Clone, Default)]
pub struct Batch {
    /// The file, as messages name it.
    pub origin: String,
    pub names: Names,
    pub facts: Vec<Fact>,
    /// More facts at instants, for readers that give many.
    pub streams: Vec<(Predicate, Samples)>,
    /// The coordinate system that the file declares, and the line that does.
    pub crs: Option<(Crs, u64)>,
    pub has_geometry: bool,
    /// The error to raise if coordinates turn out to be degrees, which other files may decide.
    pub off_globe: Option<Diagnostic>,
    /// Words are literals: one that fits two IRIs stays text, where a name would be an error.
    pub words_are_text: bool,
    /// Its local coordinates are no metres, so they cannot be put on the globe.
    pub is_in_pixels: bool,
    pub findings: Findings,
    pub revisions: Vec<Revision>,
    /// How many of each thing were left out, by a plural that says why.
    pub skipped: BTreeMap<String, usize>,
}

/// All that is said of a junction or an event at one time. It takes the place of those of a lower rank.
#[derive(Clone, Serialize, Deserialize)]
pub struct Revision {
    pub owner: Name,
    pub rank: i64,
    /// Indices into the batch's facts.
    pub facts: Range<usize>,
}

impl Batch {
    pub fn new(origin: &str) -> Self {
        Self { origin: origin.into(), ..Self::default() }
    }

    /// To be called with each value that may be a geometry.
    #[inline]
    pub fn note_geometry(&mut self, value: &Value, line: impl FnOnce() -> u64) {
        self.has_geometry |= !value.vertices().is_empty();
        if self.off_globe.is_none() {
            self.off_globe = Crs::Wgs84.check(value).err().map(|cause| cause.on_line(&self.origin, line()));
        }
    }

    pub fn member(&mut self, class: &str, subject: &str, validity: Validity) {
        let (predicate, subject) = (Predicate::class(self.names.word(class)), self.names.word(subject));
        self.facts.push(Fact { predicate, subject, value: Value::MEMBER, validity });
    }

    pub fn property(&mut self, property: &str, subject: &str, value: Value, validity: Validity) {
        let (predicate, subject) = (Predicate::property(self.names.word(property)), self.names.word(subject));
        self.facts.push(Fact { predicate, subject, value, validity });
    }

    /// A static class assertion.
    pub fn class(&mut self, class: &str, subject: &str) {
        self.member(class, subject, Validity::Always);
    }

    /// A static property between two names.
    pub fn link(&mut self, property: &str, subject: &str, object: &str) {
        let object = Value::Name(self.names.word(object));
        self.property(property, subject, object, Validity::Always);
    }

    /// A static geometry. An empty one gives no fact.
    pub fn geometry(&mut self, property: &str, subject: &str, geometry: Geometry) {
        Value::from_geometry(geometry)
            .into_iter()
            .for_each(|value| self.property(property, subject, value, Validity::Always));
    }

    /// The index in `streams` of this property, which is added if it is new.
    pub fn stream(&mut self, property: &str) -> usize {
        let predicate = Predicate::property(self.names.word(property));
        self.stream_of(predicate)
    }

    fn stream_of(&mut self, predicate: Predicate) -> usize {
        self.streams.iter().position(|(known, _)| *known == predicate).unwrap_or_else(|| {
            self.streams.push((predicate, Samples::default()));
            self.streams.len() - 1
        })
    }

    pub fn sample(&mut self, property: &str, subject: Name, time: Time, value: Value) {
        let stream = self.stream(property);
        self.streams[stream].1.push(subject, time, value);
    }

    /// The facts that `write` adds are a revision of `owner`.
    pub fn revise(&mut self, owner: &str, rank: i64, write: impl FnOnce(&mut Self)) {
        let (owner, first) = (self.names.word(owner), self.facts.len());
        write(self);
        self.revisions.push(Revision { owner, rank, facts: first..self.facts.len() });
    }

    pub fn skip(&mut self, what: &str) {
        *self.skipped.entry(what.into()).or_default() += 1;
    }

    pub fn len(&self) -> usize {
        self.facts.len() + self.streams.iter().map(|(_, samples)| samples.len()).sum::<usize>()
    }

    /// Its facts so far. Its names and the indices of its streams stay valid.
    pub fn take_facts(&mut self) -> Self {
        let (facts, revisions) = (std::mem::take(&mut self.facts), std::mem::take(&mut self.revisions));
        let streams = self
            .streams
            .iter_mut()
            .map(|(predicate, samples)| (*predicate, std::mem::take(samples)))
            .collect();
        let findings = std::mem::take(&mut self.findings);
        Self { facts, streams, revisions, findings, ..self.clone() }
    }

    /// Moves the streams' items to `facts`.
    pub fn unpack_streams(&mut self) {
        for (predicate, samples) in &mut self.streams {
            let fact = |(subject, time, value)| Fact {
                predicate: *predicate,
                subject,
                value,
                validity: Validity::At(time),
            };
            self.facts.extend(std::mem::take(samples).iter().map(fact));
        }
    }

    /// A fact of another batch, in this one's names. `new` gives each of that one's names its place here.
    pub fn adopt(&mut self, fact: &Fact, mut new: impl FnMut(Name, &mut Names) -> Name) -> Fact {
        let mut new = |name| new(name, &mut self.names);
        let mut value = fact.value.clone();
        value.rename(&mut new);
        Fact {
            predicate: Predicate { name: new(fact.predicate.name), ..fact.predicate },
            subject: new(fact.subject),
            value,
            validity: fact.validity,
        }
    }

    /// To its stream, if it is at an instant.
    pub fn push(&mut self, fact: Fact) {
        let Validity::At(time) = fact.validity else { return self.facts.push(fact) };
        let stream = self.stream_of(fact.predicate);
        self.streams[stream].1.push(fact.subject, time, fact.value);
    }

    /// Keeps the facts of the subjects whose local names are wanted, and revisions by their owners.
    pub fn keep_subjects(&mut self, is_wanted: &dyn Fn(&str) -> bool) {
        let (mut facts, mut next) = (std::mem::take(&mut self.facts).into_iter(), 0);
        let wanted: Vec<bool> =
            (0..self.names.len() as u32).map(|name| is_wanted(self.names.local(Name(name)))).collect();
        let is_own = |name: Name| wanted[name.index()];
        for Revision { owner, rank, facts: range } in std::mem::take(&mut self.revisions) {
            self.facts.extend(facts.by_ref().take(range.start - next).filter(|fact| is_own(fact.subject)));
            let first = self.facts.len();
            self.facts.extend(facts.by_ref().take(range.len()).filter(|_| is_own(owner)));
            self.revisions.extend(is_own(owner).then_some(Revision {
                owner,
                rank,
                facts: first..self.facts.len(),
            }));
            next = range.end;
        }
        self.facts.extend(facts.filter(|fact| is_own(fact.subject)));
        for (_, samples) in &mut self.streams {
            samples
                .filtered(|index| is_own(samples.subjects[index]))
                .into_iter()
                .for_each(|own| *samples = own);
        }
    }

    /// Only what it says of coordinates.
    pub fn crs_claim(&self) -> Self {
        Self {
            crs: self.crs,
            has_geometry: self.has_geometry,
            off_globe: self.off_globe.clone(),
            ..Self::new(&self.origin)
        }
    }

    pub fn predicates(&self) -> impl Iterator<Item = Predicate> {
        let streams = self.streams.iter().filter(|(_, samples)| samples.len() > 0);
        self.facts.iter().map(|fact| fact.predicate).chain(streams.map(|(predicate, _)| *predicate))
    }
}
