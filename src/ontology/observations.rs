//! The times in an RDF stream: those of its named graphs, and those of its observations.

use super::assertions::add_triple;
use super::graph::Graph;
use super::literal::instant_of;
use super::rdf::{Document, Term};
use crate::diagnostic::Result;
use crate::model::{Batch, Finding, HashMap, Interval, Time, Validity, Value, local_name};

const GENERATED: &str = "http://www.w3.org/ns/prov#generatedAtTime";
/// SOSA, and its forerunners SSN and O&M-OWL. Their terms go by local names below.
const VOCABULARIES: [&str; 3] = [
    "http://www.w3.org/ns/sosa/",
    "http://purl.oclc.org/NET/ssnx/ssn#",
    "http://knoesis.wright.edu/ssw/ont/sensor-observation.owl#",
];
const OBSERVED_AT: [&str; 3] = ["phenomenonTime", "observationSamplingTime", "samplingTime"];
const REPORTED_AT: [&str; 2] = ["resultTime", "observationResultTime"];
/// What is observed or, failing that, the sensor.
const SUBJECTS: [&str; 5] =
    ["hasFeatureOfInterest", "featureOfInterest", "madeBySensor", "observedBy", "procedure"];
const RESULTS: [&str; 4] = ["hasSimpleResult", "hasResult", "observationResult", "result"];
/// Of a result that is a node, in any vocabulary.
const AMOUNTS: [&str; 5] = ["numericValue", "hasNumericalValue", "floatValue", "hasValue", "value"];
const UNITS: [&str; 4] = ["unit", "hasUnit", "uom", "hasMeasurementUnit"];
/// QUDT's units that the bundled properties can be in, each with its factor.
const FACTORS: [(&str, f64); 6] = [
    ("KiloM-PER-HR", 1.0),
    ("M-PER-SEC", 3.6),
    ("MI-PER-HR", 1.609_344),
    ("M", 1.0),
    ("DEG", 1.0),
    ("M-PER-SEC2", 1.0),
];

pub struct Observations<'a> {
    document: &'a Document,
    graph: &'a Graph<'a>,
    graph_times: HashMap<&'a Term, Option<Time>>,
    /// For each observation, and each node that is the result of some.
    times: HashMap<&'a Term, Vec<Validity>>,
}

/// The local name of a term of the vocabularies of observations.
pub fn term_of_observations(iri: &str) -> Option<&str> {
    VOCABULARIES.iter().find_map(|namespace| iri.strip_prefix(namespace))
}

impl<'a> Observations<'a> {
    /// Adds what each observation says of its feature of interest to `batch`.
    pub fn find(document: &'a Document, graph: &'a Graph<'a>, batch: &mut Batch) -> Result<Self> {
        let mut all = Self { document, graph, graph_times: HashMap::default(), times: HashMap::default() };
        for name in document.graphs.values() {
            if !all.graph_times.contains_key(name) {
                let stamp =
                    graph.about(name).iter().find(|[_, predicate, _]| predicate.iri() == Some(GENERATED));
                all.graph_times.insert(name, stamp.and_then(|[.., stamp]| all.instant(stamp, batch)));
            }
        }
        for [subject, predicate, _] in &document.triples {
            let is_time = predicate
                .iri()
                .and_then(term_of_observations)
                .is_some_and(|name| OBSERVED_AT.contains(&name) || REPORTED_AT.contains(&name));
            if is_time && !all.times.contains_key(subject) {
                let validity = all.validity(subject, batch);
                all.times.insert(subject, Vec::from_iter(validity));
                validity.into_iter().try_for_each(|validity| all.add(subject, validity, batch))?;
            }
        }
        Ok(all)
    }

    pub fn time_of_graph(&self, triple: usize) -> Option<Validity> {
        self.graph_times[self.document.graphs.get(&triple)?].map(Validity::At)
    }

    pub fn times_of(&self, node: &Term) -> &[Validity] {
        self.times.get(node).map_or(&[], Vec::as_slice)
    }

    /// The value of the first of these properties that the node has.
    fn object(&self, node: &Term, names: &[&str], is_of_any_vocabulary: bool) -> Option<&'a Term> {
        let name_of = |predicate: &'a Term| match predicate.iri() {
            Some(iri) if !is_of_any_vocabulary => term_of_observations(iri),
            iri => iri
                .map(local_name)
                .or(predicate.keyword().strip_prefix("rdf:"))
                .filter(|_| is_of_any_vocabulary),
        };
        let with = |name: &&str| {
            self.graph.about(node).iter().find(|[_, predicate, _]| name_of(predicate) == Some(name))
        };
        names.iter().find_map(with).map(|triple| &triple[2])
    }

    /// A literal, or an instant of OWL-Time.
    fn instant(&self, term: &Term, batch: &mut Batch) -> Option<Time> {
        let stamp =
            self.object(term, &["inXSDDateTimeStamp", "inXSDDateTime", "inXSDDate"], true).unwrap_or(term);
        let time = stamp.literal().and_then(|text| instant_of(text, self.document.zone.as_ref()));
        if time.is_none() {
            let finding = Finding::warning(
                "found {} of an observation or a graph that is no instant, so its facts are only static",
            );
            batch.findings.add(
                finding
                    .counting(1, "time")
                    .example(stamp.to_string().trim_matches('"'))
                    .hint("if it lacks a zone, give that with --tz"),
            );
        }
        time
    }

    fn validity(&self, observation: &Term, batch: &mut Batch) -> Option<Validity> {
        let [observed, reported] =
            [&OBSERVED_AT[..], &REPORTED_AT].map(|names| self.object(observation, names, false));
        let ends = observed.and_then(|time| {
            self.object(time, &["hasBeginning"], true).zip(self.object(time, &["hasEnd"], true))
        });
        if let Some((start, end)) = ends {
            return Interval::new(self.instant(start, batch)?, self.instant(end, batch)?)
                .overlap(Interval::ALL)
                .map(Validity::During);
        }
        let at = self.instant(observed.or(reported)?, batch)?;
        let issued = reported
            .filter(|_| observed.is_some())
            .and_then(|time| self.instant(time, batch))
            .filter(|issued| *issued < at);
        Some(issued.map_or(Validity::At(at), |issued| Validity::Forecast { issued, at }))
    }

    fn add(&mut self, observation: &'a Term, validity: Validity, batch: &mut Batch) -> Result<()> {
        let Some(result) = self.object(observation, &RESULTS, false) else { return Ok(()) };
        let amount = self.object(result, &AMOUNTS, true);
        // A result without an amount, such as a signal's state, is an individual that outlasts the observation.
        if amount.is_some() {
            self.times.entry(result).or_default().push(validity);
        }
        let [subject, property] =
            [&SUBJECTS[..], &["observedProperty"]].map(|names| self.object(observation, names, false));
        let Some((subject, property)) = subject.zip(property) else { return Ok(()) };
        let is_bundled = property.iri().is_some_and(|iri| iri.starts_with(super::BUNDLED_IRI));
        let unit = self.object(result, &UNITS, true).filter(|_| is_bundled).map(Term::to_string);
        let Some(factor) =
            unit.as_ref().map_or(Some(1.0), |unit| Some(FACTORS.iter().find(|(name, _)| name == unit)?.1))
        else {
            let finding = Finding::warning("took no timed fact from {} in a unit that is not known");
            batch.findings.add(finding.counting(1, "observation").example(&unit.unwrap_or_default()));
            return Ok(());
        };
        let known = batch.facts.len();
        add_triple(self.document, batch, [subject, property, amount.unwrap_or(result)], validity)?;
        for fact in &mut batch.facts[known..] {
            if let Value::Number(number) = &mut fact.value {
                *number *= factor;
            }
        }
        Ok(())
    }
}
