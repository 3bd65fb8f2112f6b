//! What a reader hands over.

use geo_types::Geometry;

use super::{Crs, Fact, Names, Predicate, Samples, Validity, Value};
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
        self.streams.iter().position(|(known, _)| *known == predicate).unwrap_or_else(|| {
            self.streams.push((predicate, Samples::default()));
            self.streams.len() - 1
        })
    }

    pub fn predicates(&self) -> impl Iterator<Item = Predicate> {
        let streams = self.streams.iter().filter(|(_, samples)| samples.len() > 0);
        self.facts.iter().map(|fact| fact.predicate).chain(streams.map(|(predicate, _)| *predicate))
    }
}
