//! An ontology's text to triples: RDF through `sophia`, and OWL/XML.

use std::cell::Cell;
use std::io::{BufReader, Read};
use std::path::PathBuf;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use sophia::api::prelude::{Quad, QuadParser, QuadSource, Triple as _, TripleParser, TripleSource};
use sophia::api::term::{Term as SophiaTerm, TermKind};
use sophia::iri::Iri;
use sophia::iri::resolve::BaseIriRef;
use sophia::jsonld::{JsonLdOptions, JsonLdParser};
use sophia::turtle::parser::nq::NQuadsParser;
use sophia::turtle::parser::trig::TriGParser;
use sophia::xml::parser::RdfXmlParser;

use super::limits::check_xml;
use super::owl_xml;
use super::terms::shorten;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// With the named graphs of TriG. N-Triples is a subset.
    Turtle,
    RdfXml,
    JsonLd,
    OwlXml,
    NQuads,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Iri(Arc<str>),
    /// An IRI of RDF, RDFS, OWL, SWRL or XSD, in its short form.
    Reserved(Arc<str>),
    /// Labelled by the document's content and the order of appearance, so the same on every load.
    Blank(Arc<str>),
    Literal {
        text: Arc<str>,
        datatype: Arc<str>,
        /// Where its statement ends; 0 if the parser does not tell.
        line: u64,
    },
}

pub type Triple = [Term; 3];

/// One RDF file.
#[derive(Clone)]
pub struct Document {
    /// The file, as messages name it.
    pub origin: String,
    /// The IRI that relative ones are resolved against: the file's URL.
    pub base: String,
    pub syntax: Syntax,
    pub text: String,
    /// The zone of its times that name none.
    pub zone: Option<jiff::tz::TimeZone>,
    pub(super) triples: Vec<Triple>,
    /// The named graph of each triple that is in one, by the triple's index.
    pub(super) graphs: HashMap<usize, Term>,
}

impl Syntax {
    pub const NAMED: [(&str, Self); 5] = [
        ("turtle", Self::Turtle),
        ("rdf/xml", Self::RdfXml),
        ("json-ld", Self::JsonLd),
        ("owl/xml", Self::OwlXml),
        ("n-quads", Self::NQuads),
    ];

    /// N-Quads if one of these lines is a statement with a graph, and else Turtle.
    pub fn of_lines(text: &str) -> Self {
        let mut has_graph = false;
        // The first fault ends the search: Turtle has one at once, and the start of a file where it is cut off.
        let _ = NQuadsParser::new()
            .parse_str(&with_line_feeds(text))
            .for_each_quad(|quad| has_graph |= quad.g().is_some());
        if has_graph { Self::NQuads } else { Self::Turtle }
    }
}

impl Document {
    pub fn parse(origin: &str, base: &str, syntax: Syntax, text: String) -> Result<Self> {
        let digest = Sha256::digest(&text);
        let mut reader = TripleReader {
            stamp: digest[..5].iter().map(|byte| format!("{byte:02x}")).collect(),
            ..TripleReader::default()
        };
        let base_iri = Iri::new(base.to_owned()).ok();
        let at_line = |cause: String, line| Diagnostic::new(cause).on_line(origin, line);
        let line = reader.line.clone();
        let fed = with_line_feeds(&text);
        let lines = || BufReader::new(LineByLine { rest: fed.as_bytes(), line: &line });
        let invalid = |name: &str, cause: &dyn std::fmt::Display, before: usize| {
            at_line(format!("invalid {name}: {cause}"), (before + 1).min(fed.lines().count()) as u64)
        };
        match syntax {
            Syntax::Turtle => TriGParser::new()
                .with_base(BaseIriRef::new(base.into()).ok())
                .parse(lines())
                .for_each_quad(|quad| reader.add_quad(quad))
                .map_err(|error| invalid("Turtle", &error.kind(), error.position().0))?,
            Syntax::NQuads => NQuadsParser::new()
                .parse(lines())
                .for_each_quad(|quad| reader.add_quad(quad))
                .map_err(|error| invalid("N-Quads", &error.kind(), error.position().0))?,
            Syntax::OwlXml => {
                check_xml(&text, origin).and_then(|()| owl_xml::read(&text, origin, base, &mut reader))?
            }
            Syntax::RdfXml => {
                check_xml(&text, origin)?;
                let parsed = RdfXmlParser { base: base_iri }
                    .parse(lines())
                    .for_each_triple(|triple| reader.add(triple.to_spo()));
                parsed.map_err(|error| at_line(format!("invalid RDF/XML: {error}"), line.get()))?;
            }
            Syntax::JsonLd => {
                // The JSON-LD parser names no line, and this one also bounds the nesting.
                serde_json::from_str::<serde_json::Value>(&text)
                    .map_err(|error| at_line(format!("invalid JSON: {error}"), error.line() as u64))?;
                let options = base_iri.into_iter().fold(JsonLdOptions::new(), |options, base| {
                    options.with_base(base.map_unchecked(Arc::from))
                });
                let parsed = JsonLdParser::new_with_options(options)
                    .parse_str(&text)
                    .for_each_quad(|quad| reader.add_quad(quad));
                parsed.map_err(|error| {
                    Diagnostic::new(format!("invalid JSON-LD: {error}"))
                        .hint("a context must stand in the file: none is fetched")
                        .within(origin)
                })?;
            }
        }
        Ok(Self {
            origin: origin.into(),
            base: base.into(),
            syntax,
            text,
            zone: None,
            triples: reader.triples,
            graphs: reader.graphs,
        })
    }

    pub fn path(&self) -> Option<PathBuf> {
        url::Url::parse(&self.base).ok()?.to_file_path().ok()
    }

    /// The IRI that the ontology gives itself.
    pub fn iri(&self) -> Option<&str> {
        let headers = self.triples.iter().filter(|[_, p, o]| p.is("rdf:type") && o.is("owl:Ontology"));
        headers
            .filter_map(|[subject, ..]| subject.iri())
            .find(|iri| self.imports().all(|import| import != *iri))
    }

    /// Whether an import of `iri` means this document.
    pub fn answers_to(&self, iri: &str) -> bool {
        let plain = |iri: &'_ str| iri.trim_end_matches(['#', '/']).to_owned();
        let mut own =
            self.iri().into_iter().chain(self.objects("owl:versionIRI")).chain([self.base.as_str()]);
        own.any(|own| plain(own) == plain(iri))
    }

    pub fn imports(&self) -> impl Iterator<Item = &str> {
        self.objects("owl:imports")
    }

    /// Whether it says anything about classes and properties, and not only about individuals.
    pub fn has_schema(&self) -> bool {
        let is_plain = |term: &Term| {
            [
                "rdf:type",
                "rdfs:label",
                "rdfs:comment",
                "owl:NamedIndividual",
                "owl:Thing",
                "owl:Ontology",
                "owl:imports",
            ]
            .iter()
            .any(|plain| term.is(plain))
        };
        self.triples.iter().flatten().any(|term| matches!(term, Term::Reserved(_)) && !is_plain(term))
    }

    /// Whether both describe one of the same things.
    pub fn shares_subject_with(&self, other: &Self) -> bool {
        let subjects: crate::model::HashSet<&str> =
            self.triples.iter().filter_map(|[subject, ..]| subject.iri()).collect();
        other
            .triples
            .iter()
            .filter_map(|[subject, ..]| subject.iri())
            .any(|subject| subjects.contains(subject))
    }

    fn objects(&self, predicate: &'static str) -> impl Iterator<Item = &str> {
        self.triples.iter().filter(move |[_, p, _]| p.is(predicate)).filter_map(|[.., object]| object.iri())
    }
}

impl Term {
    pub fn iri(&self) -> Option<&str> {
        if let Self::Iri(iri) = self { Some(iri) } else { None }
    }

    /// The short form of a reserved IRI; empty for any other term.
    pub fn keyword(&self) -> &str {
        if let Self::Reserved(keyword) = self { keyword } else { "" }
    }

    pub fn is(&self, keyword: &str) -> bool {
        self.keyword() == keyword
    }

    pub fn literal(&self) -> Option<&str> {
        if let Self::Literal { text, .. } = self { Some(text) } else { None }
    }
}

#[derive(Default)]
pub(super) struct TripleReader {
    stamp: String,
    iris: HashMap<String, Term>,
    blanks: HashMap<String, Term>,
    pub triples: Vec<Triple>,
    graphs: HashMap<usize, Term>,
    /// How many lines the parser has taken.
    line: std::rc::Rc<Cell<u64>>,
}

impl TripleReader {
    /// Statements about statements say nothing that DL-Lite could use.
    fn add<T: SophiaTerm>(&mut self, [subject, predicate, object]: [T; 3]) {
        if let [Some(subject), Some(predicate), Some(object)] =
            [subject, predicate, object].map(|term| self.term(&term))
        {
            self.triples.push([subject, predicate, object]);
        }
    }

    fn add_quad(&mut self, quad: impl Quad) {
        let ((triple, graph), index) = (quad.to_spog(), self.triples.len());
        self.add(triple);
        let graph = graph.filter(|_| self.triples.len() > index).and_then(|graph| self.term(&graph));
        self.graphs.extend(graph.map(|graph| (index, graph)));
    }

    pub fn iri(&mut self, iri: &str) -> Term {
        let new = |iri: &String| {
            shorten(iri).map_or_else(|| Term::Iri(iri.as_str().into()), |short| Term::Reserved(short.into()))
        };
        self.iris.entry(iri.into()).or_insert_with_key(new).clone()
    }

    /// The node with this label in the document, or a new one.
    pub fn blank(&mut self, label: Option<&str>) -> Term {
        let count = self.blanks.len();
        let new = || Term::Blank(format!("_:{}-{count}", self.stamp).into());
        self.blanks.entry(label.map_or_else(|| format!(" {count}"), Into::into)).or_insert_with(new).clone()
    }

    fn term(&mut self, term: &impl SophiaTerm) -> Option<Term> {
        Some(match term.kind() {
            TermKind::Iri => self.iri(term.iri()?.as_str()),
            TermKind::BlankNode => self.blank(Some(term.bnode_id()?.as_str())),
            _ => Term::Literal {
                text: (*term.lexical_form()?).into(),
                datatype: term.datatype()?.as_str().into(),
                line: self.line.get(),
            },
        })
    }
}

/// The parsers would skip all that follows a comment or a quad, where lines end with a carriage return alone.
fn with_line_feeds(text: &str) -> std::borrow::Cow<'_, str> {
    if text.contains('\n') { text.into() } else { text.replace('\r', "\n").into() }
}

/// Feeds a parser one line at a time, to learn where it stopped.
struct LineByLine<'a> {
    rest: &'a [u8],
    line: &'a Cell<u64>,
}

impl Read for LineByLine<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let room = &self.rest[..self.rest.len().min(buffer.len())];
        let length = room.iter().position(|&byte| byte == b'\n').map_or(room.len(), |end| end + 1);
        let ends_line = room[..length].ends_with(b"\n") || length > 0 && length == self.rest.len();
        self.line.set(self.line.get() + u64::from(ends_line));
        self.rest.read(&mut buffer[..length])
    }
}
