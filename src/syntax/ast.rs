//! The syntax tree. No name in it has been looked up yet.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Place, Result, SourceText};
use crate::model::Value;

/// A stretch of text, counted back from the text's end, which is all that a `nom` parser knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub(super) left_at_start: usize,
    pub(super) left_at_end: usize,
}

#[derive(Debug, Default)]
pub struct Program {
    /// The files named by `use`.
    pub imports: Vec<(String, Place)>,
    pub parameters: Vec<Parameter>,
    pub rules: Vec<Rule>,
    /// Those in force at the end of the text.
    pub prefixes: Prefixes,
}

/// `param name = default`
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub value: Expr,
    pub scope: Scope,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    pub head: Vec<Expr>,
    /// What follows `@` in a timed head.
    pub time: Option<Expr>,
    pub head_span: Span,
    pub body: Vec<Literal>,
    /// What follows `says`.
    pub sentence: Option<(String, Span)>,
    pub scope: Scope,
    /// The bundled file that the rule comes from, if it does.
    pub bundled_in: Option<Arc<str>>,
    /// Whether its head is that file's own, so that no other rule of that name joins it or is changed by it.
    pub is_scoped: bool,
    /// Whether it was made from SPARQL, so that no advice about its form is of use.
    pub is_generated: bool,
}

/// The text that a statement stands in, and the prefixes in force there.
#[derive(Clone, Debug)]
pub struct Scope {
    pub source: Arc<SourceText>,
    pub prefixes: Prefixes,
}

#[derive(Clone, Debug, Default)]
pub struct Prefixes(Arc<BTreeMap<String, String>>);

/// An atom, which is an [`ExprKind::Call`], or a comparison.
#[derive(Clone, Debug)]
pub struct Literal {
    pub negated: bool,
    pub content: Expr,
    pub window: Option<(Vec<WindowOption>, Span)>,
    /// What follows `@`.
    pub time: Option<Expr>,
    pub span: Span,
}

/// `avg`, `10s` or `hold 30s`: a word, an amount, or both.
#[derive(Clone, Debug)]
pub struct WindowOption {
    pub word: Option<String>,
    pub amount: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Variable(String),
    Wildcard,
    /// The argument of `count(*)`.
    Star,
    Parameter(String),
    Constant(Constant<'static>),
    Call(Symbol<'static>, Vec<Expr>),
    Negate(Box<Expr>),
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    Compare(Comparison, Box<[Expr; 2]>),
}

#[derive(Clone, Debug)]
pub enum Constant<'a> {
    Symbol(Symbol<'a>),
    /// Already converted to metres, seconds, km/h or degrees.
    Number(f64, Option<Dimension>),
    Bool(bool),
    Geometry(Value),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Symbol<'a> {
    Bare(Cow<'a, str>),
    Quoted(Cow<'a, str>),
    Prefixed(Cow<'a, str>, Cow<'a, str>),
    Iri(Cow<'a, str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Time,
    Length,
    Speed,
    Angle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// A name with its prefix expanded.
pub enum Spelling<'a> {
    Word(&'a str),
    Iri(Cow<'a, str>),
}

impl Span {
    pub(super) fn between(start: &str, rest: &str) -> Self {
        Self { left_at_start: start.len(), left_at_end: rest.len() }
    }

    pub(super) fn to(self, last: Self) -> Self {
        Self { left_at_end: last.left_at_end, ..self }
    }

    pub(super) fn range_in(self, text: &str) -> std::ops::Range<usize> {
        text.len() - self.left_at_start..text.len() - self.left_at_end
    }
}

impl Rule {
    /// The head's arguments as they are written, after `start` and `end` if it is timed.
    pub fn columns(&self) -> Vec<String> {
        let times = self.time.iter().flat_map(|_| ["start", "end"]).map(String::from);
        let written = |column: &Expr| self.scope.place(column.span).quote().trim_start_matches('?').into();
        times.chain(self.head.iter().map(written)).collect()
    }

    /// Whether what it reads can depend on a time that its body binds: it is timed, or has `[at t]` or `[in i]`.
    pub fn may_bound_times(&self) -> bool {
        let mut options =
            self.body.iter().filter_map(|literal| literal.window.as_ref()).flat_map(|(options, _)| options);
        self.time.is_some() || options.any(|option| matches!(option.word.as_deref(), Some("at" | "in")))
    }

    /// All that stands in its head and its body.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let body = self.body.iter().flat_map(|literal| {
            let options =
                literal.window.iter().flat_map(|(options, _)| options).flat_map(|option| &option.amount);
            options.chain(&literal.time).chain([&literal.content])
        });
        self.head.iter().chain(&self.time).chain(body)
    }

    /// The file and the name that tell its head from all others.
    pub fn key(&self) -> (&str, &str) {
        (self.bundled_in.as_deref().filter(|_| self.is_scoped).unwrap_or_default(), &self.name)
    }

    /// The rule as it was written, on one line.
    pub fn quote(&self) -> String {
        self.scope.place(self.body.iter().fold(self.head_span, |span, literal| span.to(literal.span))).quote()
    }
}

impl Expr {
    /// It, and every expression within it.
    pub fn with_parts(&self) -> Vec<&Self> {
        let parts = match &self.kind {
            ExprKind::Call(_, arguments) => &arguments[..],
            ExprKind::Negate(operand) => std::slice::from_ref(&**operand),
            ExprKind::Arithmetic(_, operands) | ExprKind::Compare(_, operands) => &operands[..],
            _ => &[],
        };
        [self].into_iter().chain(parts.iter().flat_map(Self::with_parts)).collect()
    }
}

impl Parameter {
    /// A value from outside any query. `source` is what messages quote for it.
    pub fn of_constant(
        name: &str,
        constant: Constant<'static>,
        source: Arc<SourceText>,
        prefixes: Prefixes,
    ) -> Self {
        let value = Expr { kind: ExprKind::Constant(constant), span: Span::between(&source.text, "") };
        Self { name: name.into(), value, scope: Scope { source, prefixes } }
    }
}

impl Scope {
    pub fn place(&self, span: Span) -> Place {
        Place { source: self.source.clone(), range: span.range_in(&self.source.text) }
    }
}

impl Prefixes {
    const STANDARD: [(&str, &str); 10] = [
        ("data", "urn:wayside:data#"),
        ("geof", "http://www.opengis.net/def/function/geosparql/"),
        ("rdf", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"),
        ("rdfs", "http://www.w3.org/2000/01/rdf-schema#"),
        ("uom", "http://www.opengis.net/def/uom/OGC/1.0/"),
        ("xsd", "http://www.w3.org/2001/XMLSchema#"),
        ("geo", "http://www.opengis.net/ont/geosparql#"),
        ("owl", "http://www.w3.org/2002/07/owl#"),
        ("sosa", "http://www.w3.org/ns/sosa/"),
        ("wayside", "urn:wayside:cits#"),
    ];

    /// Of two with one name, the later counts.
    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        Self::STANDARD.into_iter().chain(self.0.iter().map(|(prefix, iri)| (prefix.as_str(), iri.as_str())))
    }

    pub fn declare(&mut self, prefix: &str, iri: &str) {
        Arc::make_mut(&mut self.0).insert(prefix.into(), iri.into());
    }

    pub fn expand<'a>(&self, symbol: &'a Symbol) -> Result<Spelling<'a>> {
        match symbol {
            Symbol::Bare(word) | Symbol::Quoted(word) => Ok(Spelling::Word(word)),
            Symbol::Iri(iri) => Ok(Spelling::Iri(Cow::Borrowed(iri))),
            Symbol::Prefixed(prefix, local) => {
                let standard = || Self::STANDARD.iter().find(|(name, _)| name == prefix).map(|(_, iri)| *iri);
                let namespace =
                    self.0.get(&**prefix).map(String::as_str).or_else(standard).ok_or_else(|| {
                        Diagnostic::new(format!("the prefix `{prefix}:` is not declared"))
                            .hint(format!("add a line `prefix {prefix}: <…>`, or put the name in quotes"))
                    })?;
                Ok(Spelling::Iri(format!("{namespace}{local}").into()))
            }
        }
    }
}

impl Symbol<'_> {
    pub(super) fn into_owned(self) -> Symbol<'static> {
        let own = |text: Cow<str>| Cow::Owned(text.into_owned());
        match self {
            Self::Bare(word) => Symbol::Bare(own(word)),
            Self::Quoted(text) => Symbol::Quoted(own(text)),
            Self::Prefixed(prefix, local) => Symbol::Prefixed(own(prefix), own(local)),
            Self::Iri(iri) => Symbol::Iri(own(iri)),
        }
    }
}

impl Constant<'_> {
    pub(super) fn into_owned(self) -> Constant<'static> {
        match self {
            Self::Symbol(symbol) => Constant::Symbol(symbol.into_owned()),
            Self::Number(number, dimension) => Constant::Number(number, dimension),
            Self::Bool(flag) => Constant::Bool(flag),
            Self::Geometry(geometry) => Constant::Geometry(geometry),
        }
    }
}

impl fmt::Display for Symbol<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bare(word) | Self::Quoted(word) => f.write_str(word),
            Self::Prefixed(prefix, local) => write!(f, "{prefix}:{local}"),
            Self::Iri(iri) => write!(f, "<{iri}>"),
        }
    }
}

impl Arithmetic {
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
        }
    }
}
