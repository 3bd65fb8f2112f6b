//! A row as users name it: by some of its values, as they are printed.

use itertools::Itertools;
use serde_json::Value as Json;

use super::explainer::Explainer;
use crate::diagnostic::{Diagnostic, Result, closest, counted};
use crate::model::{Name, Time, Value, number_text, parse_wkt};
use crate::ontology::Usage;
use crate::query::{Answer, column_named};

/// Each value with its column, if that is named. `None` stands for any value.
pub struct RowPattern(Vec<(Option<String>, Option<String>)>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Exact,
    Rounded,
}

impl RowPattern {
    pub fn parse(text: &str) -> Result<Self> {
        let unquoted = |cell: Json| match cell {
            Json::Null => None,
            Json::String(text) => Some(text),
            other => Some(other.to_string()),
        };
        if let Ok(Json::Array(cells)) = serde_json::from_str(text) {
            return Ok(Self(cells.into_iter().map(|cell| (None, unquoted(cell))).collect()));
        }
        let cell = |text: &str| {
            let (column, value) = match split(text, '=')?[..] {
                [column, value] => (Some(column.to_owned()), value),
                _ => (None, text),
            };
            let value = serde_json::from_str(value).unwrap_or_else(|_| value.to_owned());
            Ok((column, Some(value).filter(|value| value != "_" && !value.is_empty())))
        };
        split(text, ',')?
            .into_iter()
            .filter(|_| !text.trim().is_empty())
            .map(cell)
            .collect::<Result<_>>()
            .map(Self)
    }

    /// The pattern for the answer's row with this number, counted from 1.
    pub fn of(answer: &Answer, number: usize) -> Result<Self> {
        let missing =
            || Diagnostic::new(format!("the last answer has {}", counted(answer.values().len(), "row")));
        let row = number.checked_sub(1).and_then(|index| answer.values().nth(index)).ok_or_else(missing)?;
        let text =
            |value: &Value| value.name().map_or_else(|| exact_text(value), |name| answer.label(name).into());
        Ok(Self(row.iter().map(|value| (None, Some(text(value)))).collect()))
    }

    pub(super) fn by_column(&self, columns: &[String]) -> Result<Vec<Option<String>>> {
        let mut texts = vec![None; columns.len()];
        for (position, (column, text)) in self.0.iter().enumerate() {
            let index = column.as_ref().map_or(Ok(position), |name| column_named(columns, name))?;
            let too_long = || {
                let cause = Diagnostic::new(format!("the row has {}", counted(self.0.len(), "value")));
                cause.hint(format!("the answer's columns are {}", columns.join(", ")))
            };
            texts.get_mut(index).ok_or_else(too_long)?.clone_from(text);
        }
        Ok(texts)
    }

    /// For each column, the individual that it names; or a sentence on a name that is unknown.
    /// Numbers and geometries are left open, since typed ones are seldom exact. An item's start and end are kept.
    pub(super) fn names(&self, explainer: &Explainer) -> Result<Result<Vec<Option<Value>>, String>> {
        let (vocabulary, names) = (&explainer.words.ontology.vocabulary, explainer.words.names);
        let name = |text: Option<String>| {
            let Some(text) = text else { return Ok(None) };
            let iri = names.find(text.trim_start_matches('<').trim_end_matches('>'), true);
            let found = iri
                .or(vocabulary.iris(&text, Usage::Individual).first().copied())
                .or(names.find(&text, false));
            let is_value = Time::parse(&text).is_ok()
                || text.parse::<f64>().is_ok()
                || text.parse::<bool>().is_ok()
                || text.contains(['(', '[', ':']);
            if found.is_some() || is_value {
                return Ok(found.map(Value::Name));
            }
            let likely = closest(&text, (0..names.len() as u32).map(|name| names.local(Name(name))));
            let hint = likely.map(|likely| format!("; did you mean `{likely}`?")).unwrap_or_default();
            Err(format!("`{text}` is in none of the facts that this query reads{hint}"))
        };
        let plan = explainer.words.plan;
        let value = |(column, text): (usize, Option<String>)| match text.as_deref().map(Time::parse) {
            Some(Ok(time)) if column < 2 && plan.is_timed(plan.goal) => Ok(Some(Value::Instant(time))),
            _ => name(text),
        };
        Ok(self.by_column(&plan.columns)?.into_iter().enumerate().map(value).collect())
    }
}

/// Splits the text at each `separator` that is outside quotes and brackets.
fn split(text: &str, separator: char) -> Result<Vec<&str>> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    let parts = text.split(|c: char| {
        match c {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' if is_quoted => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            '(' | '[' | '<' if !is_quoted => depth += 1,
            ')' | ']' | '>' if !is_quoted => depth -= 1,
            _ => return c == separator && depth == 0 && !is_quoted,
        }
        false
    });
    let parts = parts.map(str::trim).collect_vec();
    if is_quoted || depth != 0 {
        let cause = Diagnostic::new("a quote or a bracket in the row has no partner");
        return Err(cause.hint("put a name with such characters in double quotes"));
    }
    Ok(parts)
}

fn exact_text(value: &Value) -> String {
    match value {
        Value::Bool(flag) => flag.to_string(),
        Value::Instant(time) => time.to_string(),
        Value::Interval(interval) => format!("[{},{}]", interval.start, interval.end),
        other => other.number().map(number_text).or_else(|| other.wkt()).unwrap_or_default(),
    }
}

/// How well typed text matches a value, if at all. A number may be rounded to the typed digits, as tables print it.
pub(super) fn fits(text: &str, value: &Value, explainer: &Explainer) -> Option<Fit> {
    let (vocabulary, names) = (&explainer.words.ontology.vocabulary, explainer.words.names);
    let is_exact = match value {
        &Value::Name(name) => {
            vocabulary.label(name, Usage::Individual, names) == text
                || names.text(name) == text.trim_start_matches('<').trim_end_matches('>')
        }
        Value::Interval(interval) => {
            serde_json::from_str(text).ok() == Some([interval.start.seconds(), interval.end.seconds()])
        }
        Value::Instant(time) if Time::parse(text).is_ok_and(|typed| typed == *time) => true,
        Value::Point(_) | Value::Shape(_) => parse_wkt(text).is_ok_and(|typed| typed.wkt() == value.wkt()),
        _ => text == exact_text(value),
    };
    if is_exact {
        return Some(Fit::Exact);
    }
    let (typed, number) = (text.parse::<f64>().ok()?, value.number()?);
    let decimals = text.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    match typed == number {
        true => Some(Fit::Exact),
        false => (format!("{number:.decimals$}").parse() == Ok(typed)).then_some(Fit::Rounded),
    }
}
