//! The default store. It also holds what has been fetched from a database.

mod expiry;
mod log;
mod swap;

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

pub use self::expiry::Kept;
use self::log::Log;
use self::swap::SwapFile;
use super::Share;
use crate::model::{
    Crs, Fact, HashMap, HashSet, Interval, Name, Names, Predicate, SEGMENT_LENGTH, Samples, Segment, Side,
    Time, Validity, Value,
};
use crate::snapshot::{Snapshot, Table};

/// Samples that one thread sorts before a second is worth waking.
const GRAIN: usize = 10_000;

/// Adding a fact twice changes nothing, and neither does the order of adding.
#[derive(Default)]
pub struct MemoryStore {
    current: Snapshot,
    /// Parts of segments that are in no snapshot yet, by their start.
    staged: BTreeMap<(Time, Predicate), Vec<Segment>>,
    swap: Option<SwapFile>,
    pub log: Log,
    /// On a cluster. `add_facts` drops the facts of others; whoever adds samples must.
    pub share: Option<Share>,
}

impl MemoryStore {
    pub fn of(current: Snapshot) -> Self {
        Self { current, ..Self::default() }
    }

    pub fn into_snapshot(self) -> Snapshot {
        self.current
    }

    pub fn set_crs(&mut self, crs: Crs) {
        self.current.crs = crs;
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.current
    }

    pub fn add_facts(&mut self, mut facts: Vec<Fact>, names: &Names) {
        self.share.iter().for_each(|share| facts.retain(|fact| share.holds(fact, names)));
        for (predicate, mut facts) in facts.into_iter().into_group_map_by(|fact| fact.predicate) {
            if self.log.answered.is_some() {
                self.keep_news(predicate, &mut facts);
            }
            if facts.is_empty() {
                continue;
            }
            let mut samples = Samples::default();
            let starts = facts.iter().filter_map(|fact| fact.validity.recorded_start());
            self.widen_extent(starts.map(Interval::instant).reduce(Interval::hull));
            let table = self.table(predicate);
            for fact in facts {
                table.is_timed |= fact.validity != Validity::Always;
                match fact.validity {
                    Validity::At(time) => samples.push(fact.subject, time, fact.value),
                    Validity::Forecast { .. } => table.forecasts.push(fact),
                    _ => table.lasting.push(fact),
                }
            }
            table.forecasts.sort_by(|a, b| {
                (a.subject, a.validity)
                    .cmp(&(b.subject, b.validity))
                    .then_with(|| a.value.total_order(&b.value, names))
            });
            table.forecasts.dedup();
            table.lasting.sort_by(|a, b| {
                a.subject
                    .cmp(&b.subject)
                    .then_with(|| a.value.total_order(&b.value, names))
                    .then(a.validity.cmp(&b.validity))
            });
            table.lasting.dedup_by(|later, earlier| {
                let both_since =
                    matches!((later.validity, earlier.validity), (Validity::Since(_), Validity::Since(_)));
                (later.subject, &later.value) == (earlier.subject, &earlier.value)
                    && (both_since || later.validity == earlier.validity)
            });
            self.add_samples(predicate, &samples, names);
        }
    }

    /// Live sources say the same rows over and over, and those must not count as changes.
    fn keep_news(&mut self, predicate: Predicate, facts: &mut Vec<Fact>) {
        let known = self.current.table(predicate).map_or(&[][..], |table| &table.lasting);
        facts.retain(|fact| {
            let own = &known[known.partition_point(|other| other.subject < fact.subject)..];
            let mut same = own
                .iter()
                .take_while(|other| other.subject == fact.subject)
                .filter(|other| other.value == fact.value);
            !same.any(|other| match (other.validity, fact.validity) {
                (Validity::Since(known), Validity::Since(new)) => known <= new,
                (known, new) => known == new,
            })
        });
        for fact in facts.iter().filter(|fact| !matches!(fact.validity, Validity::At(_))) {
            self.log.note(predicate, fact.validity.issued().unwrap_or(fact.validity.span().start));
        }
    }

    pub fn share_of(&self, predicate: Predicate, samples: Samples, names: &Names) -> Samples {
        match &self.share {
            Some(share) => share.of(predicate, samples, names),
            None => samples,
        }
    }

    pub fn add_samples(&mut self, predicate: Predicate, samples: &Samples, names: &Names) {
        self.stage(&[(predicate, samples)], names);
        self.settle_where(names, |_, staged| staged == predicate);
    }

    /// Sorts samples into parts of segments. They show once they are settled, so that a file that comes in
    /// many parts need not rebuild a segment for each.
    pub fn stage(&mut self, streams: &[(Predicate, &Samples)], names: &Names) {
        self.stage_parts(Self::parts_of(streams, names));
    }

    pub fn parts_of(streams: &[(Predicate, &Samples)], names: &Names) -> Vec<(Predicate, Segment)> {
        streams
            .par_iter()
            .with_min_len(if streams.iter().any(|(_, samples)| samples.len() > GRAIN) {
                1
            } else {
                usize::MAX
            })
            .flat_map(|&(predicate, samples)| {
                let part =
                    move |(start, indices): (Time, Vec<u32>)| Segment::new(start, samples, &indices, names);
                by_segment(&samples.times).into_par_iter().map(part).map(move |part| (predicate, part))
            })
            .collect()
    }

    pub fn stage_parts(&mut self, parts: Vec<(Predicate, Segment)>) {
        for (predicate, part) in parts {
            self.log.note_items(predicate, &part, self.current.table(predicate));
            self.staged.entry((part.span().start, predicate)).or_default().push(part);
        }
    }

    pub fn settle(&mut self, names: &Names) {
        self.settle_where(names, |_, _| true);
    }

    /// Settles the new segments that end before `time`. Later parts of them wait for `settle`.
    pub fn settle_before(&mut self, time: Time, names: &Names) {
        let is_new = |(start, predicate): &(Time, Predicate)| {
            self.current
                .table(*predicate)
                .is_none_or(|table| table.segments_in(Interval::instant(*start)).is_empty())
        };
        let due = self.staged.keys().take_while(|(start, _)| *start + SEGMENT_LENGTH <= time);
        let due: HashSet<(Time, Predicate)> = due.copied().filter(is_new).collect();
        self.settle_where(names, |start, predicate| due.contains(&(start, predicate)));
    }

    fn settle_where(&mut self, names: &Names, is_due: impl Fn(Time, Predicate) -> bool) {
        let due = self.staged.extract_if(.., |&(start, predicate), _| is_due(start, predicate)).collect_vec();
        if due.is_empty() {
            return;
        }
        let merge = |((start, predicate), mut parts): ((Time, Predicate), Vec<Segment>)| {
            let table = self.current.table(predicate);
            let earlier = table.and_then(|table| table.segments_in(Interval::instant(start)).first());
            // A part from another process has its subjects in that one's order.
            if earlier.is_none() && parts.len() == 1 && parts[0].subjects().is_sorted() {
                return (predicate, parts.remove(0));
            }
            (
                predicate,
                Segment::merged(
                    &earlier.map(|known| &**known).into_iter().chain(&parts).collect_vec(),
                    names,
                ),
            )
        };
        let merged: Vec<(Predicate, Segment)> = due.into_par_iter().map(merge).collect();
        merged.into_iter().for_each(|(predicate, segment)| self.put(predicate, segment));
    }

    /// In place of the one with the same start.
    fn put(&mut self, predicate: Predicate, mut segment: Segment) {
        let span = segment.span();
        let mut simultaneous = self.current.tables.values().flat_map(|table| table.segments_in(span));
        simultaneous.any(|other| segment.share_layout(other));
        self.widen_extent(segment.runs().map(|run| run.span()).reduce(Interval::hull));
        let table = self.table(predicate);
        (table.is_timed, table.has_instants) = (true, true);
        segment.runs().for_each(|run| widen(&mut table.seen_subjects, run.subject, run.span()));
        if segment.has_objects() {
            for (object, time) in segment.items().filter_map(|(_, time, value)| Some((value.name()?, time))) {
                widen(&mut table.seen_objects, object, Interval::instant(time));
            }
        }
        match table.segments.binary_search_by_key(&span, |known| known.span()) {
            Ok(index) => table.segments[index] = Arc::new(segment),
            Err(index) => table.segments.insert(index, Arc::new(segment)),
        }
    }

    /// Does now what the first query over each segment would have to.
    pub fn summarise(&self) {
        let segments = self.current.tables.values().flat_map(|table| &table.segments).collect_vec();
        segments.into_par_iter().for_each(|segment| segment.summarise());
    }

    /// A copy of `snapshot` that lacks these facts. It must hold the whole of their tables.
    pub fn without(snapshot: &Snapshot, facts: &HashSet<Fact>, names: &Names) -> Snapshot {
        let mut store = Self::of(snapshot.clone());
        for (predicate, gone) in facts.iter().into_group_map_by(|fact| fact.predicate) {
            let table = store.table(predicate);
            table.lasting.retain(|fact| !facts.contains(fact));
            if gone.iter().any(|fact| matches!(fact.validity, Validity::At(_))) {
                let is_kept = |&(subject, time, ref value): &(Name, Time, Value)| {
                    !facts.contains(&Fact {
                        predicate,
                        subject,
                        value: value.clone(),
                        validity: Validity::At(time),
                    })
                };
                let mut kept = Samples::default();
                std::mem::take(&mut table.segments)
                    .iter()
                    .for_each(|segment| kept.extend(segment.items().filter(is_kept)));
                (table.seen_subjects, table.seen_objects) = Default::default();
                store.add_samples(predicate, &kept, names);
            }
        }
        store.current
    }

    /// Records when a name was seen, for facts that stay in a database.
    pub fn add_presence(&mut self, predicate: Predicate, side: Side, name: Name, seen: Interval) {
        let table = self.table(predicate);
        let presence = match side {
            Side::Subject => &mut table.seen_subjects,
            Side::Object => &mut table.seen_objects,
        };
        widen(presence, name, seen);
    }

    /// Makes a predicate known before any of its facts are fetched.
    pub fn declare(&mut self, predicate: Predicate, is_timed: bool, has_instants: bool) {
        let table = self.table(predicate);
        table.is_timed |= is_timed;
        table.has_instants |= has_instants;
    }

    pub fn widen_extent(&mut self, more: Option<Interval>) {
        self.current.extent = self.current.extent.into_iter().chain(more).reduce(Interval::hull);
    }

    fn table(&mut self, predicate: Predicate) -> &mut Table {
        Arc::make_mut(self.current.tables.entry(predicate).or_default())
    }
}

fn widen(presence: &mut HashMap<Name, Interval>, name: Name, seen: Interval) {
    presence.entry(name).and_modify(|known| *known = known.hull(seen)).or_insert(seen);
}

/// The indices of the times in each segment, by its start.
fn by_segment(times: &[Time]) -> BTreeMap<Time, Vec<u32>> {
    let (mut indices, mut first) = (BTreeMap::<Time, Vec<u32>>::new(), 0);
    while let Some(start) = times.get(first).map(|time| time.floor(SEGMENT_LENGTH)) {
        let span = start..start + SEGMENT_LENGTH;
        let end = first + times[first..].iter().take_while(|time| span.contains(time)).count().max(1);
        indices.entry(start).or_default().extend(first as u32..end as u32);
        first = end;
    }
    indices
}
