//! Facts at instants, as blocks.

use std::collections::BTreeMap;

use itertools::Itertools;
use postgres::Client;
use postgres::binary_copy::BinaryCopyInWriter;
use postgres::types::Type;

use super::ingest::Writing;
use super::presence::Presence;
use super::read::{Reader, second_of};
use crate::diagnostic::Result;
use crate::model::{Duration, HashSet, Name, Predicate, Segment, Time, Value};
use crate::snapshot::Snapshot;

/// A view's key has 20 bits for the place in the block.
const MAX_ITEMS: usize = 500_000;
/// Items that are checked and written in one round trip.
const BATCH_ITEMS: usize = 500_000;
const SECONDS_A_DAY: i64 = 86_400;
const COPY: &str = "COPY wayside.block (commit, predicate, second, subjects, micros, objects, numbers, xs, ys, flags, wkts) FROM STDIN (FORMAT binary)";
const TYPES: [Type; 11] = [
    Type::INT8,
    Type::INT4,
    Type::INT8,
    Type::INT4_ARRAY,
    Type::INT4_ARRAY,
    Type::INT4_ARRAY,
    Type::FLOAT8_ARRAY,
    Type::FLOAT8_ARRAY,
    Type::FLOAT8_ARRAY,
    Type::BOOL_ARRAY,
    Type::TEXT_ARRAY,
];

#[derive(Default)]
struct Block {
    subjects: Vec<i32>,
    micros: Vec<i32>,
    objects: Vec<i32>,
    numbers: Vec<f64>,
    xs: Vec<f64>,
    ys: Vec<f64>,
    flags: Vec<bool>,
    wkts: Vec<String>,
}

/// Gives how many facts were new.
pub fn write(
    reader: &mut Reader<Client>,
    facts: &Snapshot,
    writing: &Writing,
    presence: &mut Presence,
) -> Result<usize> {
    let segments = facts.tables.values().flat_map(|table| &table.segments);
    let days = segments
        .map(|segment| second_of(segment.span().start).div_euclid(SECONDS_A_DAY))
        .unique()
        .collect_vec();
    reader.client.execute("SELECT wayside.add_partition(day) FROM unnest($1::bigint[]) day", &[&days])?;
    let mut added = 0;
    for (&predicate, table) in facts.tables.iter().filter(|(_, table)| table.has_instants) {
        let ids = stored_ids(reader, predicate, writing)?;
        let mut rest = &table.segments[..];
        while !rest.is_empty() {
            let mut items = 0;
            let count = rest.iter().take_while_inclusive(|segment| {
                items += segment.len();
                items < BATCH_ITEMS
            });
            let (batch, later) = rest.split_at(count.count());
            added += write_batch(reader, batch, &ids, writing)?;
            writing.progress.inc(items as u64);
            rest = later;
        }
        presence.widen(ids[0], table, writing);
    }
    Ok(added)
}

/// The predicate's id, then that of the plain word that meant it before its IRI was loaded.
fn stored_ids(reader: &mut Reader<Client>, predicate: Predicate, writing: &Writing) -> Result<Vec<i32>> {
    const AS_WORD: &str = "SELECT p.id FROM wayside.predicate p JOIN wayside.name n ON n.id = p.name JOIN wayside.predicate own ON own.id = $2
                           WHERE n.text = $1 AND NOT n.is_iri AND p.is_class = own.is_class AND p.id <> own.id";
    let (own, label) = (
        writing.predicate_ids[&predicate],
        reader.vocabulary.label(predicate.name, predicate.kind.into(), reader.names),
    );
    Ok([own]
        .into_iter()
        .chain(reader.client.query(AS_WORD, &[&label, &own])?.iter().map(|row| row.get(0)))
        .collect())
}

fn write_batch(
    reader: &mut Reader<Client>,
    segments: &[std::sync::Arc<Segment>],
    ids: &[i32],
    writing: &Writing,
) -> Result<usize> {
    let seconds = segments
        .iter()
        .filter_map(|segment| segment.runs().map(|run| run.span()).reduce(crate::model::Interval::hull));
    let seconds = seconds.map(|span| second_of(span.start)..=second_of(span.end)).collect_vec();
    let known: HashSet<(Name, Time, Value)> = reader.samples(ids, &seconds)?.iter().collect();
    let mut copy = BinaryCopyInWriter::new(reader.client.copy_in(COPY)?, &TYPES);
    let mut added = 0;
    for segment in segments {
        let mut blocks: BTreeMap<(i64, u8), Block> = BTreeMap::new();
        let mut flush = |second: i64, block: Block| {
            fn filled<T>(values: Vec<T>) -> Option<Vec<T>> {
                (!values.is_empty()).then_some(values)
            }
            added += block.subjects.len();
            let Block { subjects, micros, objects, numbers, xs, ys, flags, wkts } = block;
            let (objects, numbers, xs, ys, flags, wkts) =
                (filled(objects), filled(numbers), filled(xs), filled(ys), filled(flags), filled(wkts));
            copy.write(&[
                &writing.commit,
                &ids[0],
                &second,
                &subjects,
                &micros,
                &objects,
                &numbers,
                &xs,
                &ys,
                &flags,
                &wkts,
            ])
        };
        for (subject, time, value) in segment.items().filter(|item| known.is_empty() || !known.contains(item))
        {
            let block = blocks.entry((second_of(time), kind_of(&value))).or_default();
            block.push(subject, time, &value, writing);
            if block.subjects.len() == MAX_ITEMS {
                flush(second_of(time), std::mem::take(block))?;
            }
        }
        blocks
            .into_iter()
            .filter(|(_, block)| !block.subjects.is_empty())
            .try_for_each(|((second, _), block)| flush(second, block))?;
    }
    copy.finish()?;
    Ok(added)
}

fn kind_of(value: &Value) -> u8 {
    match value {
        Value::Name(_) => 0,
        Value::Point(_) => 1,
        Value::Bool(_) => 2,
        Value::Shape(_) => 3,
        Value::Number(_) | Value::Instant(_) | Value::Interval(_) => 4,
    }
}

impl Block {
    fn push(&mut self, subject: Name, time: Time, value: &Value, writing: &Writing) {
        self.subjects.push(writing.name_ids[&subject]);
        self.micros.push(time.0.rem_euclid(Duration::SECOND.0) as i32);
        match value {
            Value::Name(name) => self.objects.push(writing.name_ids[name]),
            Value::Point(point) => {
                self.xs.push(point.x);
                self.ys.push(point.y);
            }
            Value::Bool(flag) => self.flags.push(*flag),
            Value::Shape(_) => self.wkts.extend(value.wkt()),
            _ => self.numbers.push(value.number().expect("no reader gives an interval as a value")),
        }
    }
}
