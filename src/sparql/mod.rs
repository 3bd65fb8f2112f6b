//! SPARQL, GeoSPARQL and RSP-QL, as rules of the query language. Nothing here evaluates anything.

mod branch;
mod expression;
mod geo;
mod group;
mod lowering;
mod path;
mod pattern;
mod select;
mod text;
mod triple;

use std::sync::Arc;

use jiff::tz::TimeZone;
use spargebra::SparqlParser;
use spargebra::algebra::GraphPattern;

use self::lowering::Lowering;
use self::text::{Scanned, Window};
pub use self::text::{is_incomplete, is_sparql};
use crate::diagnostic::{Diagnostic, Result, SourceText};
use crate::model::{Duration, Names};
use crate::ontology::Ontology;
use crate::plan::{Solutions, StreamOperator};
use crate::syntax::Prefixes;

/// What relative IRIs are resolved against, unless the query has a file or a `BASE`.
const BASE: &str = "urn:wayside:query/";

/// A query that has been parsed. Its rules depend on the vocabulary, and are made when it is planned.
pub struct Sparql {
    pub source: Arc<SourceText>,
    /// The head of its last rule: the name that it is registered under, or else `select` or `ask`.
    pub goal: String,
    pattern: GraphPattern,
    is_ask: bool,
    /// Each after its IRI.
    windows: Vec<(String, Window)>,
    operator: Option<StreamOperator>,
    warnings: Vec<Diagnostic>,
}

/// The rules that a query has become.
pub struct Lowered {
    pub rules: SourceText,
    pub solutions: Solutions,
    pub warnings: Vec<Diagnostic>,
}

impl Sparql {
    pub fn parse(source: SourceText, prefixes: &Prefixes, base: Option<&str>) -> Result<Self> {
        if source.text.trim().is_empty() {
            return Err(Diagnostic::new("the query is empty").within(&source.name));
        }
        let source = Arc::new(source);
        let Scanned { plain, windows, operator, name } = text::scan(&source)?;
        let parser = SparqlParser::new().with_base_iri(base.unwrap_or(BASE)).unwrap_or_default();
        let parser = prefixes
            .all()
            .fold(parser, |known, (prefix, iri)| known.clone().with_prefix(prefix, iri).unwrap_or(known));
        let in_query = |cause: Diagnostic| cause.within(&source.name);
        let (pattern, dataset, is_ask) =
            match parser.parse_query(&plain).map_err(|error| text::mistake(&error.to_string(), &source))? {
                spargebra::Query::Select { pattern, dataset, .. } => (pattern, dataset, false),
                spargebra::Query::Ask { pattern, dataset, .. } => (pattern, dataset, true),
                _ => return Err(in_query(unsupported("a query that gives a graph"))),
            };
        let (default, named) =
            dataset.map(|own| (own.default, own.named.unwrap_or_default())).unwrap_or_default();
        if named.len() > windows.len() || windows.is_empty() && !default.is_empty() {
            return Err(in_query(
                unsupported("FROM").hint("all data is one graph: give its files with --data"),
            ));
        }
        let mut warnings = Vec::new();
        warnings.extend(default.iter().map(|graph| {
            Diagnostic::new(format!("FROM {graph} loads nothing")).hint("give its file with --data")
        }));
        if windows.iter().any(|window| window.stream != windows[0].stream) {
            let cause = Diagnostic::new(
                "streams are not told apart, so each window has the timed facts of all sources",
            );
            warnings.push(cause.hint("tell their facts apart in the patterns, such as by their sensors"));
        }
        let goal = name.unwrap_or_else(|| if is_ask { "ask" } else { "select" }.into());
        let windows = named.into_iter().map(|name| name.into_string()).zip(windows).collect();
        Ok(Self { source, goal, pattern, is_ask, windows, operator, warnings })
    }

    /// The longest period that has a tick at each step of each window.
    pub fn step(&self) -> Option<Duration> {
        fn common(a: i64, b: i64) -> i64 {
            if b == 0 { a } else { common(b, a % b) }
        }
        self.windows.iter().filter_map(|(_, window)| Some(window.step?.0)).reduce(common).map(Duration)
    }

    /// `zone` is that of times that name none.
    pub fn lower(&self, ontology: &Ontology, names: &Names, zone: Option<&TimeZone>) -> Result<Lowered> {
        let in_query = |cause: Diagnostic| cause.within(&self.source.name);
        let mut lowering = Lowering::new(self, ontology, names, zone);
        let solutions = lowering.select().map_err(in_query)?;
        let (text, own) = lowering.finish();
        Ok(Lowered {
            rules: SourceText { name: format!("the rules of {}", self.source.name), text },
            solutions,
            warnings: self.warnings.iter().cloned().chain(own).map(in_query).collect(),
        })
    }
}

fn unsupported(what: &str) -> Diagnostic {
    Diagnostic::new(format!("{what} is not supported"))
}
