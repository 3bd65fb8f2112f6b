//! A standing query's answers as the interval facts that `--record` stores.

use itertools::Itertools;
use sha2::{Digest, Sha256};

use crate::model::{
    Batch, Fact, Interval, Name, Names, Predicate, Time, Validity, Value, number_text, parse_wkt,
};
use crate::store::{Checkpoint, recording_owner};

/// What one tick or several add to a recording.
pub struct Recorded {
    pub progress: Checkpoint,
    pub columns: Vec<String>,
    /// The rows that have ended, as `encode` writes them, each with the interval in which it held.
    pub closed: Vec<(String, Interval)>,
    /// Whether the rows are the items of a timed head. One of no length is then a fact at an instant.
    pub are_items: bool,
}

impl Recorded {
    /// Merges in a later tick of the same query.
    pub fn absorb(&mut self, mut later: Self) {
        self.closed.append(&mut later.closed);
        self.progress = later.progress;
    }

    /// The facts to store. A row that is still open holds until the last tick, in facts that the next write replaces.
    pub fn facts(&self) -> Batch {
        let Checkpoint { query, tick, open } = &self.progress;
        let mut batch = Batch { words_are_text: true, ..Batch::new(query) };
        self.closed.iter().for_each(|(row, during)| self.add(row, *during, &mut batch));
        batch.revise(&recording_owner(query), tick.0, |batch| {
            open.iter().for_each(|(row, start)| self.add(row, Interval::new(*start, *tick), batch));
        });
        batch
    }

    /// Adds one row's facts. A row of one name becomes a member of the class named after the query, and a name with a
    /// value becomes a property. Any other row becomes an individual of that class, with a property for each column.
    fn add(&self, row: &str, during: Interval, batch: &mut Batch) {
        let values = decode(row, &mut |text, is_iri| batch.names.intern(text, is_iri)).unwrap_or_default();
        let (query, is_instant) = (&self.progress.query, self.are_items && during.start == during.end);
        let validity = if is_instant { Validity::At(during.start) } else { Validity::During(during) };
        let name = batch.names.word(query);
        match &values[..] {
            &[Value::Name(subject)] => batch.facts.push(Fact {
                predicate: Predicate::class(name),
                subject,
                value: Value::MEMBER,
                validity,
            }),
            [Value::Name(subject), value] if !matches!(value, Value::Interval(_)) => {
                batch.facts.push(Fact {
                    predicate: Predicate::property(name),
                    subject: *subject,
                    value: value.clone(),
                    validity,
                });
            }
            _ => {
                // Two items can share their start and their row.
                let end = if self.are_items { during.end.to_string() } else { String::new() };
                let event = format!(
                    "{query}_{}",
                    hex::encode(&Sha256::digest(format!("{}{row}{end}", during.start))[..8])
                );
                batch.member(query, &event, validity);
                for (column, value) in self.columns.iter().map(|column| property(query, column)).zip(values) {
                    match value {
                        Value::Interval(Interval { start, end }) => {
                            batch.property(
                                &format!("{column}_start"),
                                &event,
                                Value::Instant(start),
                                validity,
                            );
                            batch.property(&format!("{column}_end"), &event, Value::Instant(end), validity);
                        }
                        _ => batch.property(&column, &event, value, validity),
                    }
                }
            }
        }
    }
}

/// The name of the property that records a column: `count(v)` of the query `load` gives `load_count_v`.
pub fn property(query: &str, column: &str) -> String {
    [query]
        .into_iter()
        .chain(column.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|part| !part.is_empty()))
        .join("_")
}

/// Encodes a row as a JSON array of texts, each of which starts with a letter for its kind. This
/// encoding is part of the stored format.
pub fn encode(row: &[Value], names: &Names) -> String {
    let cell = |value: &Value| match value {
        Value::Name(name) => format!("{}{}", if names.is_iri(*name) { 'i' } else { 'w' }, names.text(*name)),
        Value::Number(number) => format!("n{}", number_text(*number)),
        Value::Bool(flag) => format!("b{flag}"),
        Value::Instant(time) => format!("t{}", time.0),
        Value::Interval(interval) => format!("d{} {}", interval.start.0, interval.end.0),
        Value::Point(_) | Value::Shape(_) => format!("g{}", value.wkt().unwrap_or_default()),
    };
    serde_json::Value::from_iter(row.iter().map(cell)).to_string()
}

pub fn decode(row: &str, name: &mut dyn FnMut(&str, bool) -> Name) -> Option<Vec<Value>> {
    let time = |text: &str| text.parse().ok().map(Time);
    let mut value = |cell: String| match cell.split_at_checked(1)? {
        (kind @ ("i" | "w"), text) => Some(Value::Name(name(text, kind == "i"))),
        ("n", text) => text.parse().ok().map(Value::Number),
        ("b", text) => text.parse().ok().map(Value::Bool),
        ("t", text) => time(text).map(Value::Instant),
        ("d", text) => text
            .split_once(' ')
            .and_then(|(start, end)| Some(Value::Interval(Interval::new(time(start)?, time(end)?)))),
        (_, text) => parse_wkt(text).ok(),
    };
    serde_json::from_str::<Vec<String>>(row).ok()?.into_iter().map(&mut value).collect()
}
