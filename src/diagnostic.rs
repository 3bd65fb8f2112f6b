//! Errors and warnings: a cause, the place it points at, and how to mend it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, NamedSource, Severity};

pub(crate) type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// An error or a warning. `Display` gives the place, the cause and the hint on one line.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic(Box<Details>);

/// What a [`Diagnostic`] is about.
///
/// ```
/// use wayside::{DiagnosticKind, Engine, Sources};
///
/// let error = Engine::open(&Sources::new().data("missing.csv")).err().unwrap();
/// assert_eq!(error.kind(), DiagnosticKind::Data);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiagnosticKind {
    /// A query, its parameters, or the time that it is asked for.
    Query,
    /// A file, a frame, or an option for reading one.
    Data,
    /// PostgreSQL cannot be reached, or refuses.
    Database,
    /// The work has passed its limit of time, rows or memory.
    Limit,
    /// The work was cancelled.
    Cancelled,
    /// Anything else, such as a file that cannot be written.
    Other,
}

/// The place in a query or a file that a [`Diagnostic`] points at.
///
/// ```
/// # use wayside::{Engine, Question, Sources};
/// let error = Engine::open(&Sources::new())?.ask(&Question::new("q(x) : Vehicel(x)")).unwrap_err();
/// let location = error.location().unwrap();
/// assert_eq!((location.line, location.column), (1, Some(8)));
/// # Ok::<(), wayside::Diagnostic>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The name of the file or the pattern, or `query` for a query's text.
    pub source: String,
    /// Counted from 1.
    pub line: u64,
    /// In characters, counted from 1. Only places in queries have one.
    pub column: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
struct Details {
    kind: Option<DiagnosticKind>,
    /// The file and the line of data, which the message begins with.
    line: Option<(String, u64)>,
    message: String,
    hint: Option<String>,
    place: Option<Place>,
    /// Nothing is wrong: it only reports.
    is_note: bool,
    /// It may end by itself: a server comes back, or the data brings a name.
    is_transient: bool,
}

/// A query text and the name that messages give it.
#[derive(Debug, PartialEq)]
pub(crate) struct SourceText {
    pub name: String,
    pub text: String,
}

/// A stretch of a query text, in bytes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    pub source: Arc<SourceText>,
    pub range: Range<usize>,
}

impl Diagnostic {
    /// What it is about.
    pub fn kind(&self) -> DiagnosticKind {
        self.0.kind.unwrap_or(DiagnosticKind::Other)
    }

    /// The place that it points at, if it has one.
    pub fn location(&self) -> Option<Location> {
        let Some(Place { source, range }) = &self.0.place else {
            return self.0.line.clone().map(|(source, line)| Location { source, line, column: None });
        };
        let column = source.text[..range.start].chars().rev().take_while(|&c| c != '\n').count() as u64 + 1;
        Some(Location {
            source: source.name.clone(),
            line: line_at(&source.text, range.start),
            column: Some(column),
        })
    }

    /// Gives it a kind, unless it has one.
    pub(crate) fn of_kind(mut self, kind: DiagnosticKind) -> Self {
        self.0.kind.get_or_insert(kind);
        self
    }

    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            message: without_passwords(message.into()),
            kind: None,
            line: None,
            hint: None,
            place: None,
            is_note: false,
            is_transient: false,
        }))
    }

    pub(crate) fn note(message: impl Into<String>) -> Self {
        let mut note = Self::new(message);
        note.0.is_note = true;
        note
    }

    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    pub(crate) fn at(mut self, place: &Place) -> Self {
        self.0.place.get_or_insert_with(|| place.clone());
        self
    }

    pub(crate) fn transient(mut self) -> Self {
        self.0.is_transient = true;
        self
    }

    pub(crate) fn is_transient(&self) -> bool {
        self.0.is_transient
    }

    pub(crate) fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// Puts a file name, or whatever else was being read, before the cause.
    pub(crate) fn within(mut self, context: impl fmt::Display) -> Self {
        self.0.message = without_passwords(format!("{context}: {}", self.0.message));
        self
    }

    pub(crate) fn on_line(mut self, file: &str, line: u64) -> Self {
        self.0.line.get_or_insert_with(|| (file.into(), line));
        self.within(format_args!("{file}:{line}"))
    }

    /// The text for a terminal, with the query quoted and the place underlined.
    pub(crate) fn render(&self, severity: Severity, colour: bool) -> String {
        let Details { message, hint, place, is_note, .. } = &*self.0;
        if *is_note {
            return message.clone();
        }
        let mut theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
        theme.characters.error = "error:".into();
        theme.characters.warning = "warning:".into();
        let mut report = miette::MietteDiagnostic::new(message).with_severity(severity);
        report.help.clone_from(hint);
        let report = match place {
            Some(Place { source, range }) => {
                miette::Report::new(report.with_label(LabeledSpan::underline(range.clone())))
                    .with_source_code(NamedSource::new(&source.name, source.text.clone()))
            }
            None => miette::Report::new(report),
        };
        let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).with_context_lines(1);
        let mut text = String::new();
        match handler.render_report(&mut text, report.as_ref()) {
            Ok(()) => text.trim().to_owned(),
            Err(fmt::Error) => self.to_string(),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Location { source, line, column: Some(column) }) = self.location() {
            write!(f, "{source}:{line}:{column}: ")?;
        }
        f.write_str(&self.0.message)?;
        self.0.hint.iter().try_for_each(|hint| write!(f, " ({hint})"))
    }
}

impl std::error::Error for Diagnostic {}

impl From<std::io::Error> for Diagnostic {
    fn from(error: std::io::Error) -> Self {
        Self::new(error.to_string())
    }
}

impl Place {
    /// The text at this place, on one line.
    pub fn quote(&self) -> String {
        self.source.text[self.range.clone()].split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self)
    }
}

/// The line, counted from 1, that holds the byte at `offset`.
pub(crate) fn line_at(text: &str, offset: usize) -> u64 {
    text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count() as u64 + 1
}

/// The candidate that a mistyped word most likely meant.
pub(crate) fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&word, &candidate.to_lowercase()), candidate))
        .filter(|(similarity, _)| *similarity > 0.78)
        .max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)))
        .map(|(_, candidate)| candidate)
}

/// A user's text, cut short enough to stand in a message.
pub(crate) fn excerpt(text: &str) -> String {
    let mut shown: String = text.chars().take(60).map(|c| if c.is_control() { '·' } else { c }).collect();
    if text.chars().nth(60).is_some() {
        shown.push('…');
    }
    shown
}

/// The text with its control characters escaped, since they would act on a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// "1 row", "2 rows".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    match (count, noun) {
        (1, _) => format!("1 {noun}"),
        (_, "class") => format!("{count} classes"),
        (_, "clash") => format!("{count} clashes"),
        _ => match noun.strip_suffix('y') {
            Some(stem) => format!("{count} {stem}ies"),
            None => format!("{count} {noun}s"),
        },
    }
}

/// Hides the password of each URL in a text, even of one that is mistyped.
pub(crate) fn without_passwords(text: String) -> String {
    let hidden = |word: &str| {
        let (scheme, rest) = word.split_once(":/")?;
        let (credentials, place) = rest.rsplit_once('@')?;
        Some(format!("{scheme}:/{}:***@{place}", credentials.split_once(':')?.0))
    };
    if !text.contains('@') {
        return text;
    }
    text.split_inclusive(char::is_whitespace)
        .map(|word| hidden(word).unwrap_or_else(|| word.into()))
        .collect()
}
