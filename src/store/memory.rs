//! The default store. It also holds what has been fetched from a database.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use crate::model::{
    Crs, Fact, HashMap, HashSet, Interval, Name, Names, Predicate, Samples, Side, Time, Validity, Value,
};
use crate::snapshot::{SEGMENT_LENGTH, Segment, Snapshot, Table};

/// Adding a fact twice changes nothing, and neither does the order of adding.
#[derive(Default)]
pub struct MemoryStore {
    current: Snapshot,
}

impl MemoryStore {
    pub fn new(crs: Crs) -> Self {
        Self { current: Snapshot { crs, ..Snapshot::default() } }
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.current
    }

    pub fn add_facts(&mut self, facts: Vec<Fact>, names: &Names) {
        for (predicate, facts) in facts.into_iter().into_group_map_by(|fact| fact.predicate) {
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

    pub fn add_samples(&mut self, predicate: Predicate, samples: &Samples, names: &Names) {
        let mut by_segment: BTreeMap<Time, Vec<u32>> = BTreeMap::new();
        for (start, indices) in
            &(0..samples.len()).chunk_by(|&index| samples.times[index].floor(SEGMENT_LENGTH))
        {
            by_segment.entry(start).or_default().extend(indices.map(|index| index as u32));
        }
        let table = self.table(predicate);
        let built: Vec<Segment> =
            by_segment
                .into_par_iter()
                .map(|(start, indices)| {
                    let indices = indices.into_iter().map(|index| index as usize);
                    let Some(earlier) = table.segments_in(Interval::instant(start)).first() else {
                        return Segment::new(start, samples, indices, names);
                    };
                    let mut both = Samples::default();
                    both.extend(earlier.items());
                    both.extend(indices.map(|index| {
                        (samples.subjects[index], samples.times[index], samples.values.get(index))
                    }));
                    Segment::new(start, &both, 0..both.len(), names)
                })
                .collect();
        let extent = built.iter().flat_map(Segment::runs).map(|run| run.span()).reduce(Interval::hull);
        for segment in built {
            (table.is_timed, table.has_instants) = (true, true);
            segment.runs().for_each(|run| widen(&mut table.seen_subjects, run.subject, run.span()));
            if segment.has_objects() {
                for (_, time, value) in segment.items() {
                    value
                        .name()
                        .into_iter()
                        .for_each(|object| widen(&mut table.seen_objects, object, Interval::instant(time)));
                }
            }
            match table.segments.binary_search_by_key(&segment.span(), |known| known.span()) {
                Ok(index) => table.segments[index] = Arc::new(segment),
                Err(index) => table.segments.insert(index, Arc::new(segment)),
            }
        }
        self.widen_extent(extent);
    }

    /// A copy of `snapshot` that lacks these facts. It must hold the whole of their tables.
    pub fn without(snapshot: &Snapshot, facts: &HashSet<Fact>, names: &Names) -> Snapshot {
        let mut store = Self { current: snapshot.clone() };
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
