//! What built-ins read besides their arguments: the map, and where road users are. Each part is
//! read when it is first asked for.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use jiff::tz::TimeZone;

use super::geometries::Geometries;
use super::timed::MatchedTracks;
use super::window::Trellises;
use super::{Context, Evaluator, Moment, scan};
use crate::model::{Duration, HashMap, HoldsNames, Name, Time, Value};
use crate::plan::{BuiltinSources, Members, Plan};
use crate::spatial::{LaneFacts, LaneGraph};

/// The map as it is known up to an instant. Where it is static, one serves a whole run.
pub struct MapContext {
    pub sources: Arc<BuiltinSources>,
    pub geometries: Geometries,
    /// The zone by whose clock periods start.
    pub zone: TimeZone,
    /// The forward passes of windows that are answered at one instant.
    pub trellises: Trellises,
    /// The lanes that timed rules read.
    pub matched: MatchedTracks,
    until: Time,
    lanes: OnceLock<LaneGraph>,
}

impl Evaluator<'_> {
    pub(super) fn map_context(&mut self, moment: Moment) -> Arc<MapContext> {
        let until = if self.cache.memo.map_is_timeless() { Time::MAX } else { moment.past() };
        self.shared.map_context.take_if(|known| known.until != until);
        self.shared.map_context.get_or_insert_with(|| Arc::new(MapContext::new(self.plan, until))).clone()
    }

    /// The map that holds from its last change on, which was at `since`.
    pub(super) fn latest_map(&mut self, since: Time) -> Arc<MapContext> {
        if self.cache.memo.map_is_timeless() {
            return self.map_context(Moment::new(Time(0), Duration::FOREVER));
        }
        self.shared.latest_map.take_if(|known| known.until != since);
        self.shared.latest_map.get_or_insert_with(|| Arc::new(MapContext::new(self.plan, since))).clone()
    }
}

impl MapContext {
    pub fn new(plan: &Plan, until: Time) -> Self {
        Self {
            sources: plan.sources.clone(),
            zone: plan.zone.clone(),
            geometries: Geometries::new(plan.sources.clone(), until),
            trellises: Trellises::default(),
            matched: MatchedTracks::default(),
            until,
            lanes: OnceLock::new(),
        }
    }

    /// The graph of every `Lane`, and of whatever else has a `connect` or a `centreLine`.
    pub fn lanes(&self, context: &Context) -> &LaneGraph {
        self.lanes.get_or_init(|| {
            let pairs = |members| scan::pairs(members, context.snapshot, self.until, None);
            let members = |class: &Members| scan::names(&class.tables, context.snapshot, self.until, None);
            let geometry_of = |members| -> HashMap<Name, Value> {
                let shapes = pairs(members).filter(|(_, value)| value.bounds().is_some());
                shapes.sorted_by(|a, b| a.1.total_order(&b.1, context.names)).collect()
            };
            let (centres, stop_lines, connectors) = (
                geometry_of(&self.sources.centre_line),
                geometry_of(&self.sources.stop_line),
                members(&self.sources.connector),
            );
            let links = pairs(&self.sources.connect)
                .filter_map(|(from, to)| Some((from, to.name()?)))
                .into_group_map();
            let all = members(&self.sources.lane)
                .into_iter()
                .chain(links.keys().chain(links.values().flatten()).chain(centres.keys()).copied());
            let names = all.sorted_by(|a, b| context.names.compare(*a, *b)).dedup().collect_vec();
            let index: HashMap<Name, usize> = names.iter().copied().zip(0..).collect();
            let shape_of =
                |name: Name| self.geometries.all(context).get(&name).map(|placed| placed.parts[0].clone());
            let [incoming, outgoing, junctions] =
                [&self.sources.lane_in, &self.sources.lane_out, &self.sources.intersection].map(members);
            let wholes = pairs(&self.sources.is_part_of)
                .filter_map(|(lane, whole)| {
                    Some((lane, whole.name().filter(|whole| junctions.binary_search(whole).is_ok())?))
                })
                .into_group_map();
            let junction_of = |lane: Name| {
                let (comes_in, leads_out) =
                    (incoming.binary_search(&lane).is_ok(), outgoing.binary_search(&lane).is_ok());
                let only =
                    wholes.get(&lane)?.iter().all_equal_value().ok().filter(|_| comes_in || leads_out)?;
                Some((shape_of(*only)?, comes_in))
            };
            let facts = names.iter().map(|&name| LaneFacts {
                name,
                shape: shape_of(name),
                junction: junction_of(name),
                centre: centres.get(&name).cloned(),
                stop_line: stop_lines.get(&name).cloned(),
                is_connector: connectors.binary_search(&name).is_ok(),
                next: links.get(&name).into_iter().flatten().map(|next| index[next]).collect(),
            });
            LaneGraph::new(context.crs(), &facts.collect_vec())
        })
    }
}

impl HoldsNames for MapContext {
    fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        // The map's own names are in the store, and a change to the map drops this context.
        let Self { trellises, matched, sources: _, zone: _, geometries: _, lanes: _, until: _ } = self;
        trellises.each_name(visit);
        matched.each_name(visit);
    }
}
