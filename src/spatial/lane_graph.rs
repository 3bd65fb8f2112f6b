//! Lanes with their centre lines, and the ways from one to the next.

use std::sync::OnceLock;

use geo::Centroid;
use geo_types::{Coord, Geometry, Polygon};
use itertools::Itertools;
use smallvec::SmallVec;

use super::centre_line::centre_line;
use super::contact::region;
use super::course::{Course, Location};
use super::frame::{Frame, between, widen};
use super::{SpatialIndex, area, distance};
use crate::model::{Bounds, Crs, HashMap, Name, Value};

/// Metres, for a lane without a polygon.
const DEFAULT_WIDTH: f64 = 3.5;
/// Metres beside a lane within which a position may belong to it.
const SEARCH_MARGIN: f64 = 3.5;
/// Metres by which a map's lanes may miss each other's ends. A route goes straight over such a gap, without a jog.
const LOOSE_JOINT: f64 = 0.5;
/// Metres of lanes that a track may skip between two samples.
const MAX_SKIPPED: f64 = 100.0;

/// What the facts say of a lane.
pub struct LaneFacts {
    pub name: Name,
    pub shape: Option<Value>,
    pub centre: Option<Value>,
    pub stop_line: Option<Value>,
    /// The shape of its junction, and whether it leads into that.
    pub junction: Option<(Value, bool)>,
    pub is_connector: bool,
    /// Indices of the lanes that follow it.
    pub next: Vec<usize>,
}

pub struct Lane {
    pub name: Name,
    pub centre: Course,
    pub width: f64,
    pub is_connector: bool,
    /// False where nothing tells which way traffic runs on a polygon.
    pub has_direction: bool,
    next: Vec<usize>,
    reach: OnceLock<Vec<Reach>>,
}

/// A lane that can be reached, by the shortest way.
#[derive(Clone, Copy)]
pub struct Reach {
    pub lane: usize,
    /// From the end of the first lane to the start of this one.
    pub metres: f64,
    previous: usize,
}

/// The lanes that a point may be on, in order, each with its nearest place.
pub type Near = SmallVec<[(usize, Location); 8]>;

pub struct LaneGraph {
    pub crs: Crs,
    pub lanes: Vec<Lane>,
    by_name: HashMap<Name, usize>,
    /// A lane and an edge of its centre line, for each box in `index`.
    edges: Vec<(usize, usize)>,
    index: SpatialIndex,
}

impl LaneGraph {
    /// Lanes without a geometry or a length are left out, and their neighbours joined. Ties go to the earlier
    /// lane, so `facts` must be in an order that does not depend on loading.
    pub fn new(crs: Crs, facts: &[LaneFacts]) -> Self {
        let is_placed = |index: &usize| {
            let LaneFacts { centre, shape, .. } = &facts[*index];
            centre.as_ref().or(shape.as_ref()).is_some_and(|drawn| !drawn.vertices().iter().all_equal())
        };
        let onward = |index: usize| {
            facts[index].next.iter().flat_map(|next| {
                if is_placed(next) { std::slice::from_ref(next) } else { &facts[*next].next[..] }
            })
        };
        let next = (0..facts.len())
            .map(|index| onward(index).copied().filter(is_placed).sorted().dedup().collect_vec())
            .collect_vec();
        let previous = next
            .iter()
            .enumerate()
            .flat_map(|(from, next)| next.iter().map(move |&to| (to, from)))
            .into_group_map();
        let outlines = |indices: &[usize]| {
            indices
                .iter()
                .filter_map(|&index| facts[index].shape.as_ref().or(facts[index].centre.as_ref()))
                .collect_vec()
        };
        let shaped = |index: usize| {
            Lane::new(
                crs,
                &facts[index],
                &outlines(previous.get(&index).map_or(&[], Vec::as_slice)),
                &outlines(&next[index]),
            )
        };
        let (kept, mut lanes): (Vec<usize>, Vec<Lane>) =
            (0..facts.len()).filter_map(|index| Some((index, shaped(index)?))).unzip();
        for (lane, index) in lanes.iter_mut().zip(&kept) {
            lane.next = next[*index].iter().filter_map(|next| kept.binary_search(next).ok()).collect();
        }
        let edges = lanes
            .iter()
            .enumerate()
            .flat_map(|(index, lane)| (0..lane.centre.vertices().len() - 1).map(move |edge| (index, edge)))
            .collect_vec();
        let boxes = edges.iter().map(|&(lane, edge)| {
            let vertices = lanes[lane].centre.vertices();
            widen(
                crs,
                Bounds::between(vertices[edge], vertices[edge + 1]),
                lanes[lane].width / 2.0 + SEARCH_MARGIN,
            )
        });
        let by_name = lanes.iter().enumerate().map(|(index, lane)| (lane.name, index)).collect();
        Self { crs, index: SpatialIndex::new(boxes.enumerate()), by_name, edges, lanes }
    }

    pub fn index_of(&self, name: Name) -> Option<usize> {
        self.by_name.get(&name).copied()
    }

    pub fn lane(&self, name: Name) -> Option<&Lane> {
        self.index_of(name).map(|index| &self.lanes[index])
    }

    pub fn lanes_near(&self, point: Coord, frame: &Frame) -> Near {
        let mut found: SmallVec<[(usize, usize, Location); 8]> = SmallVec::new();
        self.index.search(Bounds::at(point), |entry| {
            let (lane, edge) = self.edges[entry];
            let location = self.lanes[lane].centre.locate_on_edge(edge, frame);
            if location.distance <= self.lanes[lane].width / 2.0 + SEARCH_MARGIN {
                found.push((lane, edge, location));
            }
        });
        found.sort_unstable_by(|a, b| {
            a.0.cmp(&b.0).then(a.2.distance.total_cmp(&b.2.distance)).then(a.1.cmp(&b.1))
        });
        found.into_iter().dedup_by(|a, b| a.0 == b.0).map(|(lane, _, location)| (lane, location)).collect()
    }

    /// How `to` is reached from `from`, if it is close enough downstream.
    pub fn reach(&self, from: usize, to: usize) -> Option<Reach> {
        let all = self.lanes[from].reach.get_or_init(|| self.explore(from));
        all.binary_search_by_key(&to, |reach| reach.lane).ok().map(|index| all[index])
    }

    /// The lanes after `from`, up to and including `to`.
    pub fn way(&self, from: usize, to: usize) -> Vec<Reach> {
        let back = |reach: &Reach| self.reach(from, reach.previous).filter(|_| reach.previous != from);
        let mut way = std::iter::successors(self.reach(from, to), back).collect_vec();
        way.reverse();
        way
    }

    fn gap(&self, from: usize, to: usize) -> f64 {
        between(self.crs, self.lanes[from].centre.ends()[1], self.lanes[to].centre.ends()[0])
    }

    /// Dijkstra's search, over so few lanes that a list serves as its queue.
    fn explore(&self, from: usize) -> Vec<Reach> {
        let steps = |lane: usize, metres: f64| {
            self.lanes[lane].next.iter().map(move |&next| Reach {
                lane: next,
                metres: metres + self.gap(lane, next),
                previous: lane,
            })
        };
        let (mut settled, mut open) = (Vec::<Reach>::new(), steps(from, 0.0).collect_vec());
        while let Some(nearest) =
            open.iter().position_min_by(|a, b| a.metres.total_cmp(&b.metres)).map(|index| open.remove(index))
        {
            if nearest.metres <= MAX_SKIPPED
                && nearest.lane != from
                && settled.iter().all(|known| known.lane != nearest.lane)
            {
                settled.push(nearest);
                open.extend(steps(nearest.lane, nearest.metres + self.lanes[nearest.lane].centre.length()));
            }
        }
        settled.sort_by_key(|reach| reach.lane);
        settled
    }

    /// Each way of `metres` from `start`, which is `along` metres into `lane`. A way ends early
    /// where the map does. `None` if that takes more than `max_lanes` lanes in all.
    pub fn routes(
        &self,
        start: Coord,
        lane: usize,
        along: f64,
        metres: f64,
        max_lanes: usize,
    ) -> Option<Vec<Vec<Coord>>> {
        let (mut routes, mut open) = (Vec::new(), vec![(vec![start], lane, along, metres)]);
        for _ in 0..=max_lanes {
            let Some((mut path, index, from, left)) = open.pop() else { return Some(routes) };
            let Lane { centre, next, .. } = &self.lanes[index];
            path.extend(centre.stretch(from, centre.length().min(from + left)));
            let left = left - (centre.length() - from);
            if left <= 0.0 || next.is_empty() {
                routes.push(path);
                continue;
            }
            for &onward in next {
                let (gap, end) = (self.gap(index, onward), centre.ends()[1]);
                if gap < left {
                    // A position just past the end of its lane is already that far into the next.
                    let into = (from - centre.length() - gap).max(0.0);
                    let entry =
                        (into == 0.0 && gap > LOOSE_JOINT).then(|| self.lanes[onward].centre.ends()[0]);
                    open.push((path.iter().copied().chain(entry).collect(), onward, into, left - gap - into));
                } else {
                    routes.push(
                        [&path[..], &[end + (self.lanes[onward].centre.ends()[0] - end) * (left / gap)]]
                            .concat(),
                    );
                }
            }
        }
        None
    }
}

impl Lane {
    fn new(crs: Crs, facts: &LaneFacts, previous: &[&Value], next: &[&Value]) -> Option<Self> {
        let next = next.iter().copied().chain(&facts.stop_line).collect_vec();
        let away = |point: Coord, shapes: &[&Value]| {
            shapes
                .iter()
                .map(|shape| distance(crs, &Value::Point(point), shape))
                .reduce(f64::min)
                .unwrap_or(0.0)
        };
        let misfit = |start: Coord, end: Coord| away(start, previous) + away(end, &next);
        let outline = facts.shape.as_ref().filter(|shape| region(shape).is_some());
        let (centre, has_direction) = match (&facts.centre, outline.and_then(region)) {
            (Some(given), _) => (Course::new(crs, given.vertices().iter().copied())?, true),
            (None, polygons) => {
                let middle = |polygon: &Polygon| {
                    centre_line(crs, &polygon.exterior().0, |a, b| misfit(a, b).min(misfit(b, a)))
                };
                let centre = match polygons {
                    Some(Geometry::Polygon(polygon)) => middle(polygon),
                    Some(Geometry::MultiPolygon(parts)) => middle(parts.0.first()?),
                    _ => Course::new(crs, facts.shape.as_ref()?.vertices().iter().copied()),
                }?;
                let [start, end] = centre.ends();
                let (mut forward, mut backward) = (misfit(start, end), misfit(end, start));
                // A junction's outline may cover its lanes, so its middle tells more.
                if let Some((junction, leads_in)) =
                    facts.junction.as_ref().filter(|_| forward == backward && polygons.is_some())
                    && let Some(middle) = junction.geometry().and_then(|outline| outline.centroid())
                {
                    let (inner, outer) = if *leads_in { (end, start) } else { (start, end) };
                    (forward, backward) = (between(crs, inner, middle.0), between(crs, outer, middle.0));
                }
                (
                    if backward < forward { centre.reversed() } else { centre },
                    polygons.is_none() || forward != backward,
                )
            }
        };
        let width = outline
            .and_then(|shape| area(crs, shape))
            .map_or(DEFAULT_WIDTH, |area| (area / centre.length()).clamp(1.0, 30.0));
        Some(Self {
            name: facts.name,
            centre,
            width,
            is_connector: facts.is_connector,
            has_direction,
            next: Vec::new(),
            reach: OnceLock::new(),
        })
    }

    /// The line across its end, from left to right.
    pub fn end_line(&self, crs: Crs) -> Option<Value> {
        let (frame, ahead) =
            (Frame::at(crs, self.centre.ends()[1]), self.centre.direction_at(self.centre.length()));
        let left = Coord { x: -ahead.y, y: ahead.x } * (self.width / 2.0);
        Value::path(vec![frame.unproject(left), frame.unproject(-left)]).filter(|_| self.has_direction)
    }
}
