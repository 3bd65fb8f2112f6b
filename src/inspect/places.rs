//! Where the rows of an answer are, for a map.

use itertools::Itertools;

use crate::diagnostic::Result;
use crate::kb::KnowledgeBase;
use crate::model::{HashMap, Interval, Time, Value};
use crate::query::{self, Answer, Query, Settings, Watchdog};

const FIXED: &str = "place(x, shape) : hasGeo(x, shape)";
const MOVING: &str = "moved(x, position(x)) : pos(x, _)[2s]
    place(x, p) : moved(x, p)
    place(x, p) : pos(x, p)[last, 30s], not moved(x, _)";

/// For each row without a geometry, the place of the first thing that it names: its own geometry, or its position at the
/// row's first time.
pub fn places(kb: &mut KnowledgeBase, answer: &Answer, settings: &Settings) -> Result<Vec<Option<Value>>> {
    let watchdog = Watchdog::new(settings);
    let mut ask = |text: &str, at: Time| {
        watchdog.check()?;
        let settings = Settings { at: Some(at), starts: Interval::ALL, ..settings.clone() };
        match query::answer(kb, &Query::default().with_text(text)?, &settings) {
            // The ontology lacks the word.
            Err(cause) if cause.place().is_some() => Ok(HashMap::default()),
            outcome => outcome.map(|found| {
                let entry = |row: &[Value]| Some((found.label(row[0].name()?).to_owned(), row[1].clone()));
                found.values().filter_map(entry).collect()
            }),
        }
    };
    let instant = |value: &Value| if let Value::Instant(time) = value { Some(*time) } else { None };
    let time = |row: &[Value]| row.iter().find_map(instant).unwrap_or(answer.at);
    let (fixed, mut places) = (ask(FIXED, answer.at)?, vec![None; answer.values().len()]);
    let unplaced = answer.values().enumerate().filter(|(_, row)| !row.iter().any(Value::is_geometry));
    for (at, rows) in unplaced.into_group_map_by(|(_, row)| time(row)) {
        let moving = ask(MOVING, at)?;
        for (index, row) in rows {
            let mut labels = row.iter().filter_map(Value::name).map(|name| answer.label(name));
            places[index] = labels.find_map(|label| moving.get(label).or(fixed.get(label))).cloned();
        }
    }
    Ok(places)
}
