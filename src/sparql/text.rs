//! Tells SPARQL from rules, and takes out the clauses of RSP-QL, which the parser does not know.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use regex::Regex;

use super::unsupported;
use crate::diagnostic::{Diagnostic, Place, Result, SourceText};
use crate::model::{Duration, local_name};
use crate::plan::StreamOperator;

/// The parser recurses, on nested brackets and on chains of operators.
const MAX_DEPTH: usize = 32;
const MAX_TOKENS: usize = 20_000;
const FORMS: [&str; 3] = ["SELECT", "ASK", "REGISTER"];
const OTHER_FORMS: [&str; 12] = [
    "CONSTRUCT",
    "DESCRIBE",
    "INSERT",
    "DELETE",
    "LOAD",
    "CLEAR",
    "DROP",
    "CREATE",
    "COPY",
    "MOVE",
    "ADD",
    "WITH",
];
const OPERATORS: [(&str, StreamOperator); 3] = [
    ("RSTREAM", StreamOperator::Whole),
    ("ISTREAM", StreamOperator::Added),
    ("DSTREAM", StreamOperator::Removed),
];
const WINDOW_FORM: &str = "write FROM NAMED WINDOW <w> ON <stream> [RANGE PT10S STEP PT1S]";

/// A comment, a string, an IRI, a word or a sign.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let strings =
        r#"(?s:"""(?:\\.|[^\\])*?"""|\x27{3}(?:\\.|[^\\])*?\x27{3})|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#;
    Regex::new(&format!(r#"#[^\r\n]*|{strings}|<[^<>"{{}}|^`\s]*>|[\w?$:](?:[\w:%.-]|\\.)*|\S"#))
        .expect("the pattern is valid")
});

pub struct Window {
    /// As it is written.
    pub stream: String,
    pub range: Duration,
    pub step: Option<Duration>,
}

pub struct Scanned {
    /// SPARQL, with each character in its place. A window is a named graph in it.
    pub plain: String,
    pub windows: Vec<Window>,
    pub operator: Option<StreamOperator>,
    pub name: Option<String>,
}

/// Each in upper case, with its place.
fn tokens(text: &str) -> impl Iterator<Item = (String, Range<usize>)> {
    let all = TOKEN.find_iter(text).filter(|token| !token.as_str().starts_with('#'));
    all.map(|token| (token.as_str().to_uppercase(), token.range()))
}

/// The keyword that follows the prologue, if it is one of SPARQL's.
fn form(text: &str) -> Option<(String, Range<usize>)> {
    let is_prologue = |word: &str| ["PREFIX", "BASE"].contains(&word) || word.ends_with([':', '>']);
    let first = tokens(text).find(|(word, _)| !is_prologue(word));
    first.filter(|(word, _)| FORMS.iter().chain(&OTHER_FORMS).contains(&&**word))
}

/// A rule may be called `select` or `ask` too.
pub fn is_sparql(text: &str) -> bool {
    form(text).is_some_and(|(word, place)| {
        let is_head = text[place.end..].trim_start().starts_with(['(', ':', '@']);
        let is_rule = || {
            crate::syntax::parse_program(
                SourceText { name: String::new(), text: text.into() },
                Default::default(),
            )
            .is_ok()
        };
        !is_head || text[place] == word && !is_rule() || tokens(text).any(|(sign, _)| sign == "{")
    })
}

/// Whether more lines belong to a query that is being typed. One of several lines ends with an empty line, since
/// `ORDER BY` may follow its last brace.
pub fn is_incomplete(text: &str) -> bool {
    let count = |sign: &str| tokens(text).filter(|(word, _)| word == sign).count();
    let query = &text[form(text).map_or(0, |(_, place)| place.start)..];
    let has_ended = !query.trim_end().contains('\n') || query.replace([' ', '\r'], "").ends_with("\n\n");
    count("{") == 0 || count("{") > count("}") || !has_ended
}

pub fn scan(source: &Arc<SourceText>) -> Result<Scanned> {
    let (text, at) = (&source.text, |range: Range<usize>| Place { source: source.clone(), range });
    let all = tokens(text).take(MAX_TOKENS + 1).collect_vec();
    let words = all.iter().map(|(word, _)| word.as_str()).collect_vec();
    let mut scanned = Scanned { plain: text.clone(), windows: Vec::new(), operator: None, name: None };
    let operator =
        |word: &str| OPERATORS.iter().find(|(name, _)| *name == word).map(|(_, operator)| *operator);
    let (mut depth, mut edits) = (0_usize, Vec::new());
    for (index, (word, place)) in all.iter().enumerate() {
        let written = |offset: usize| &text[all[index + offset].1.clone()];
        let stretch = |first: usize, last: usize| all[index + first].1.start..all[index + last].1.end;
        depth = (depth + usize::from(["{", "(", "["].contains(&&**word)))
            .saturating_sub(["}", ")", "]"].contains(&&**word).into());
        if depth > MAX_DEPTH || index == MAX_TOKENS {
            return Err(at(place.clone())
                .error(format!("a query may have {MAX_TOKENS} words and signs, nested {MAX_DEPTH} deep")));
        }
        match words[index..] {
            [other, ..] if OTHER_FORMS.contains(&other) => {
                return Err(unsupported(other).hint("the forms are SELECT and ASK").at(&at(place.clone())));
            }
            ["REGISTER", kind, _, "AS", ..] if operator(kind).is_some() => {
                let name =
                    local_name(written(2).trim_matches(['<', '>'])).rsplit(':').next().unwrap_or_default();
                let name: String = name.chars().map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
                scanned.name = Some(name).filter(|name| name.starts_with(char::is_lowercase));
                scanned.operator = operator(kind);
                edits.push((stretch(0, 3), ""));
            }
            ["REGISTER", ..] => {
                return Err(
                    at(place.clone()).error("write REGISTER RSTREAM <name> AS, or ISTREAM or DSTREAM")
                );
            }
            ["SELECT", kind, ..] if operator(kind).is_some() => {
                scanned.operator = operator(kind);
                edits.push((stretch(1, 1), ""));
            }
            ["FROM", "NAMED", "WINDOW", _, "ON", _, "[", "RANGE", _, ref rest @ ..] => {
                let length = |offset| {
                    duration(written(offset)).map_err(|cause| cause.at(&at(stretch(offset, offset))))
                };
                let (step, last) = match rest {
                    ["]", ..] => (None, 9),
                    ["STEP" | "SLIDE", _, "]", ..] => (Some(length(10)?), 11),
                    _ => return Err(at(stretch(0, 8)).error("this window cannot be read").hint(WINDOW_FORM)),
                };
                scanned.windows.push(Window { stream: written(5).into(), range: length(8)?, step });
                edits.extend([(stretch(2, 2), ""), (stretch(4, last), "")]);
            }
            ["FROM", "NAMED", "WINDOW", ..] => {
                return Err(unsupported("a window without RANGE").hint(WINDOW_FORM).at(&at(stretch(0, 2))));
            }
            ["GRAPH", ..] => {
                return Err(unsupported("GRAPH").hint("all data is one graph").at(&at(place.clone())));
            }
            ["WINDOW", ..] if depth > 0 => edits.push((place.clone(), "GRAPH")),
            _ => {}
        }
    }
    for (range, word) in edits.into_iter().rev() {
        let blanks = text[range.clone()].chars().skip(word.len()).map(|c| if c == '\n' { c } else { ' ' });
        scanned.plain.replace_range(range, &word.chars().chain(blanks).collect::<String>());
    }
    Ok(scanned)
}

/// In ISO 8601, such as `PT10S` or `P1D`.
fn duration(text: &str) -> Result<Duration> {
    let days_of_24_hours = jiff::SpanRelativeTo::days_are_24_hours();
    let length = text.parse::<jiff::Span>().and_then(|span| span.to_duration(days_of_24_hours)).ok();
    let found = length
        .and_then(|length| Duration::from_seconds(length.as_secs_f64()))
        .filter(|length| *length > Duration::ZERO);
    found.ok_or_else(|| {
        Diagnostic::new("this is no length of time above zero").hint("write it as in PT10S, PT5M or P1D")
    })
}

/// The parser's message, at the line and the column that it names.
pub fn mistake(message: &str, source: &Arc<SourceText>) -> Diagnostic {
    let placed = || {
        let (place, expected) = message.strip_prefix("error at ")?.split_once(": ")?;
        let (line, column) = place.split_once(':')?;
        let start: usize =
            source.text.split_inclusive('\n').take(line.parse::<usize>().ok()? - 1).map(str::len).sum();
        let mut characters =
            source.text[start..].char_indices().map(|(offset, character)| (start + offset, character));
        let (offset, character) = characters
            .nth(column.parse::<usize>().ok()? - 1)
            .or_else(|| source.text.trim_end().char_indices().last())?;
        // Among the signs that the parser expects may be a sentence, which is the real cause.
        let parts = || expected.trim_start_matches("expected ").trim_start_matches("one of ").split(", ");
        let sentence = parts().find(|part| {
            part.starts_with(char::is_uppercase) && part.contains(char::is_lowercase) && part.contains(' ')
        });
        let signs = parts().filter(|part| !part.starts_with('[')).join(", ");
        let expected = sentence.map_or(
            if signs.is_empty() { "this is not expected".into() } else { format!("expected {signs}") },
            String::from,
        );
        let cause = format!("invalid SPARQL: {}", expected.chars().take(200).collect::<String>());
        Some(Place { source: source.clone(), range: offset..offset + character.len_utf8() }.error(cause))
    };
    placed().unwrap_or_else(|| Diagnostic::new(format!("invalid SPARQL: {message}")).within(&source.name))
}
