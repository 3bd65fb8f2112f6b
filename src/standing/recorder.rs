//! A standing query's answers as interval facts: each row holds from its first tick to the first without it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Standing;
use crate::diagnostic::{Diagnostic, Result};
use crate::eval::Rows;
use crate::kb::Knowledge;
use crate::kb::recorded::{Recorded, decode, encode, property};
use crate::model::{Interval, Names, Time, Value};
use crate::ontology::Usage;
use crate::store::Checkpoint;

pub struct Recorder {
    query: String,
    columns: Vec<String>,
    /// Whether the rows are the items of a timed head, and so begin with their start and end.
    are_items: bool,
    /// The rows that still hold, each with its first tick. They are kept as text, which outlives any name table.
    open: BTreeMap<String, Time>,
}

impl Standing {
    /// Starts recording the query, resuming after the last tick that was recorded under the query's name.
    pub(super) fn resume(&mut self, progress: Option<Checkpoint>, knowledge: &mut Knowledge) -> Result<()> {
        let (query, are_items) = (self.spec.name.clone(), self.listing.is_some());
        let columns = self.spec.query.columns().split_off(if are_items { 2 } else { 0 });
        let vocabulary = &knowledge.ontology.vocabulary;
        for word in columns.iter().map(|column| property(&query, column)).chain([query.clone()]) {
            let mut namesakes = [Usage::Class, Usage::Property]
                .into_iter()
                .flat_map(|usage| vocabulary.meanings(&word, usage, &knowledge.names));
            if namesakes.any(|name| !vocabulary.notes_on(name).is_recorded) {
                let cause = Diagnostic::new(format!(
                    "--record would add answers to `{word}`, which the ontology or the data has"
                ));
                return Err(cause.hint("rename the rule's head"));
            }
        }
        let (mut open, mut rows) = (BTreeMap::new(), Rows::new(columns.len()));
        if let Some(progress) = progress {
            for (row, start) in progress.open {
                let values =
                    decode(&row, &mut |text, is_iri| knowledge.meaning(text, is_iri, Usage::Individual));
                let Some(values) = values.filter(|values| values.len() == columns.len()) else {
                    let cause = Diagnostic::new(format!("`{query}` has been recorded with other columns"));
                    return Err(cause.hint("rename the rule's head"));
                };
                rows.push(values);
                open.insert(row, start);
            }
            self.next = Some(progress.tick.floor(self.spec.every) + self.spec.every);
        }
        (self.previous, self.recorder) = (Arc::new(rows), Some(Recorder { query, columns, open, are_items }));
        Ok(())
    }
}

impl Recorder {
    pub fn record(&mut self, tick: Time, [added, removed]: [&Rows; 2], names: &Names) -> Recorded {
        let ended = removed.iter().filter_map(|row| self.open.remove_entry(&encode(row, names)));
        let mut closed: Vec<_> = ended.map(|(row, start)| (row, Interval::new(start, tick))).collect();
        let item = |row: &[Value]| {
            Some((encode(&row[2..], names), Interval::new(row[0].instant()?, row[1].instant()?)))
        };
        if self.are_items {
            closed.extend(added.iter().filter_map(item));
        } else {
            self.open.extend(added.iter().map(|row| (encode(row, names), tick)));
        }
        let open = self.open.iter().map(|(row, start)| (row.clone(), *start)).collect();
        Recorded {
            progress: Checkpoint { query: self.query.clone(), tick, open },
            columns: self.columns.clone(),
            closed,
            are_items: self.are_items,
        }
    }
}
