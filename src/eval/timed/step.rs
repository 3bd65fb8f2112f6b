//! All that one stretch of a timed head's items reads. It is gathered first, and then shared by the threads.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::items::Items;
use super::matched::LaneReader;
use crate::diagnostic::Result;
use crate::eval::map_context::MapContext;
use crate::eval::scan::tables;
use crate::eval::{Context, Evaluator, Moment, Rows};
use crate::model::{Duration, HashMap, Interval, Time};
use crate::plan::{Matching, Plan, Reads, RelationId, Uses};

pub struct Step<'s, 'a> {
    pub context: &'s Context<'a>,
    pub plan: &'s Plan,
    /// Facts that are recorded later are hidden.
    pub known: Time,
    pub streams: HashMap<RelationId, Arc<Items>>,
    /// The rows of the rules that read only static facts.
    pub timeless: HashMap<RelationId, Arc<Rows>>,
    /// The map as far as it is known. Tracks are matched to it.
    pub map: Arc<MapContext>,
    /// Where the map changes, each of its earlier states with the instant from which it holds.
    earlier_maps: Vec<(Time, OnceLock<MapContext>)>,
    /// The instant from which `map` holds.
    map_since: Time,
    matching: Matching,
    matched_from: Time,
}

impl<'a> Evaluator<'a> {
    /// Works out what `reads` asks of other rules.
    pub(super) fn step(&mut self, reads: &Reads, known: Time) -> Result<Step<'_, 'a>> {
        let mut streams = HashMap::default();
        for (&id, read) in &reads.streams {
            streams.insert(id, self.items(id, read.with_carried(), known)?);
        }
        let mut timeless = HashMap::default();
        for id in reads.asked.iter().map(|(id, _)| *id).sorted_unstable().dedup() {
            if self.cache.memo.is_timeless(id) {
                timeless.insert(id, self.relation(id, Moment::new(Time(0), Duration::FOREVER))?);
            }
        }
        let mut changes = self.map_changes(known);
        let map_since = changes.pop().unwrap_or(Time::MIN);
        let map = self.latest_map(map_since);
        Ok(Step {
            context: &self.context,
            plan: self.plan,
            known,
            streams,
            timeless,
            map,
            earlier_maps: changes.into_iter().map(|since| (since, OnceLock::new())).collect(),
            map_since,
            matching: self.cache.timeline.matching(),
            matched_from: reads.matched_from.unwrap_or(Time::MAX),
        })
    }

    /// The start of time, and each known instant at which a fact of the map starts.
    fn map_changes(&self, known: Time) -> Vec<Time> {
        let sources = [Uses::Geometries, Uses::Lanes].into_iter().flat_map(|uses| self.plan.sources.of(uses));
        let timed = sources
            .flat_map(|members| tables(&members.tables, self.context.snapshot))
            .filter(|(table, _)| table.is_timed);
        let mut changes = vec![Time::MIN];
        for (table, side) in timed {
            changes.extend(table.lasting.iter().map(|fact| fact.validity.span().start));
            changes.extend(table.seen(side).values().map(|seen| seen.start));
            changes
                .extend(table.segments.iter().flat_map(|segment| segment.items()).map(|(_, time, _)| time));
        }
        changes.into_iter().filter(|change| *change <= known).sorted_unstable().dedup().collect()
    }
}

impl Step<'_, '_> {
    pub fn moment(&self, now: Time) -> Moment {
        Moment::new(self.known, Duration::ZERO).of_item(now)
    }

    /// The first recorded instant.
    pub fn first(&self) -> Option<Time> {
        self.context.snapshot.extent.map(|extent| extent.start)
    }

    /// The instants that an open atom reads.
    pub fn recording(&self) -> Option<Interval> {
        self.context.recording(self.known)
    }

    #[inline]
    pub fn map_at(&self, now: Time) -> &MapContext {
        if now >= self.map_since {
            return &self.map;
        }
        let (since, map) =
            &self.earlier_maps[self.earlier_maps.partition_point(|(since, _)| *since <= now) - 1];
        map.get_or_init(|| MapContext::new(self.plan, *since))
    }

    pub fn lanes(&self) -> LaneReader<'_> {
        let Self { context, matching, known, .. } = *self;
        LaneReader { map: &self.map, context, matching, known, first: self.matched_from }
    }
}
