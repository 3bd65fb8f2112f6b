//! Facts at instants, as blocks.

use std::sync::Arc;

use itertools::Itertools;
use postgres::Client;
use postgres::binary_copy::BinaryCopyInWriter;
use postgres::types::Type;

use super::WriterCache;
use super::arrays::Array;
use super::ingest::Writing;
use super::presence::Presence;
use super::read::{Reader, second_of};
use crate::diagnostic::Result;
use crate::model::{Duration, HashSet, Interval, Name, Predicate, SEGMENT_LENGTH, Segment, Time, Value};
use crate::snapshot::Snapshot;

/// A view's key has 20 bits for the place in the block.
const MAX_ITEMS: usize = 500_000;
/// Items that are checked and written in one round trip.
const BATCH_ITEMS: usize = 500_000;
const SECONDS_A_DAY: i64 = 86_400;
const KINDS: usize = 5;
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
    (known, presence): (&mut WriterCache, &mut Presence),
) -> Result<usize> {
    let segments = facts.tables.values().flat_map(|table| &table.segments);
    let days = segments
        .map(|segment| second_of(segment.span().start).div_euclid(SECONDS_A_DAY))
        .unique()
        .collect_vec();
    reader.client.execute("SELECT wayside.add_partitions($1)", &[&days])?;
    let mut added = 0;
    for (&predicate, table) in facts.tables.iter().filter(|(_, table)| table.has_instants) {
        let mut rest = &table.segments[..];
        while !rest.is_empty() {
            let mut items = 0;
            let count = rest.iter().take_while_inclusive(|segment| {
                items += segment.len();
                items < BATCH_ITEMS
            });
            let (batch, later) = rest.split_at(count.count());
            let stored = stored_items(reader, predicate, batch, known)?;
            added += write_batch(reader.client, predicate, batch, &stored, (writing, known))?;
            writing.progress.inc(items as u64);
            rest = later;
        }
        presence.widen(known.predicate_ids[&predicate].0, table, &known.name_ids);
        for (&subject, seen) in &table.seen_subjects {
            known
                .own_last
                .entry((predicate, subject))
                .and_modify(|last| *last = seen.end.max(*last))
                .or_insert(seen.end);
        }
    }
    Ok(added)
}

/// At least those items of the segments that are stored already. Most tracks only grow, and need no look.
fn stored_items(
    reader: &mut Reader<Client>,
    predicate: Predicate,
    segments: &[Arc<Segment>],
    known: &WriterCache,
) -> Result<HashSet<(Name, Time, Value)>> {
    let (mut subjects, mut seconds) = (HashSet::default(), std::collections::BTreeSet::new());
    for run in segments.iter().flat_map(|segment| segment.runs()) {
        let past = known.last_stored(predicate, run.subject).map(|last| Interval::new(Time::MIN, last));
        if let Some(span) = past.and_then(|past| run.within(past)).map(|doubtful| doubtful.span()) {
            subjects.insert(run.subject);
            seconds.extend(second_of(span.start)..=second_of(span.end));
        }
    }
    if subjects.is_empty() {
        return Ok(HashSet::default());
    }
    let ids = stored_ids(reader, predicate, known.predicate_ids[&predicate].0)?;
    let samples = reader.samples(&ids, &seconds.into_iter().map(|second| second..=second).collect_vec())?;
    Ok(samples.iter().filter(|(subject, ..)| subjects.contains(subject)).collect())
}

/// The predicate's id, then that of the plain word that means it.
fn stored_ids(reader: &mut Reader<Client>, predicate: Predicate, own: i32) -> Result<Vec<i32>> {
    const AS_WORD: &str = "SELECT p.id FROM wayside.predicate p JOIN wayside.name n ON n.id = p.name JOIN wayside.predicate own ON own.id = $2
                           WHERE n.text = $1 AND NOT n.is_iri AND p.is_class = own.is_class AND p.id <> own.id";
    let label = reader.vocabulary.label(predicate.name, predicate.kind.into(), reader.names);
    Ok([own]
        .into_iter()
        .chain(reader.client.query(AS_WORD, &[&label, &own])?.iter().map(|row| row.get(0)))
        .collect())
}

fn write_batch(
    client: &mut Client,
    predicate: Predicate,
    segments: &[Arc<Segment>],
    stored: &HashSet<(Name, Time, Value)>,
    (writing, known): (&Writing, &WriterCache),
) -> Result<usize> {
    let (mut copy, mut added) = (BinaryCopyInWriter::new(client.copy_in(COPY)?, &TYPES), 0);
    let mut flush = |second: i64, block: Block| {
        added += block.subjects.len();
        let (flags, wkts) =
            (Some(block.flags).filter(|all| !all.is_empty()), Some(block.wkts).filter(|all| !all.is_empty()));
        let [subjects, micros, objects] = [block.subjects, block.micros, block.objects].map(Array::or_null);
        let [numbers, xs, ys] = [block.numbers, block.xs, block.ys].map(Array::or_null);
        let id = &known.predicate_ids[&predicate].0;
        copy.write(&[
            &writing.commit,
            id,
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
    for segment in segments {
        let first_second = second_of(segment.span().start);
        let mut blocks: [[Block; KINDS]; (SEGMENT_LENGTH.0 / Duration::SECOND.0) as usize] =
            Default::default();
        for run in segment.runs() {
            let subject = known.name_ids[&run.subject];
            for (index, offset) in run.offsets().iter().enumerate() {
                let (value, second) = (run.value(index), offset / Duration::SECOND.0 as u32);
                if stored.is_empty() || !stored.contains(&(run.subject, run.time(index), value.clone())) {
                    let block = &mut blocks[second as usize][kind_of(&value)];
                    block.push(subject, (offset % Duration::SECOND.0 as u32) as i32, &value, known);
                    if block.subjects.len() == MAX_ITEMS {
                        flush(first_second + i64::from(second), std::mem::take(block))?;
                    }
                }
            }
        }
        for (second, kinds) in (first_second..).zip(blocks) {
            kinds
                .into_iter()
                .filter(|block| !block.subjects.is_empty())
                .try_for_each(|block| flush(second, block))?;
        }
    }
    copy.finish()?;
    Ok(added)
}

fn kind_of(value: &Value) -> usize {
    match value {
        Value::Name(_) => 0,
        Value::Point(_) => 1,
        Value::Bool(_) => 2,
        Value::Shape(_) => 3,
        Value::Number(_) | Value::Instant(_) | Value::Interval(_) => 4,
    }
}

impl Block {
    #[inline]
    fn push(&mut self, subject: i32, micro: i32, value: &Value, known: &WriterCache) {
        self.subjects.push(subject);
        self.micros.push(micro);
        match value {
            Value::Name(name) => self.objects.push(known.name_ids[name]),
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
