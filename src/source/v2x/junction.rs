//! The newest map of each junction, as lanes, connectors and signal groups.

use std::collections::{BTreeMap, BTreeSet};

use geo::MapCoords;
use geo_types::{Coord, Geometry, LineString};
use itertools::Itertools;

use super::message::{Course, JunctionId, JunctionMap, MapLane, Node, place};
use crate::model::{Batch, Crs, Time, Validity, Value};
use crate::spatial::{Frame, bearing_of, convex_hull, strip};

/// Metres, for a map that states no width or one that no lane has.
const USUAL_WIDTH: f64 = 3.25;

#[derive(Default)]
pub struct Junctions {
    /// Each with when that revision was last received.
    newest: BTreeMap<JunctionId, (Option<Time>, JunctionMap)>,
    unwritten: BTreeSet<JunctionId>,
}

impl Junctions {
    pub fn add(&mut self, map: JunctionMap, received: Option<Time>) {
        match self.newest.get_mut(&map.junction) {
            // A large map comes in several parts.
            Some((last, known)) if known.revision == map.revision => {
                let lacking = map
                    .lanes
                    .into_iter()
                    .filter(|lane| known.lanes.iter().all(|known| known.id != lane.id))
                    .collect_vec();
                self.unwritten.extend((!lacking.is_empty()).then_some(map.junction));
                known.lanes.extend(lacking);
                *last = received.max(*last);
            }
            // Revisions count modulo 128, so the time of reception tells more.
            Some((last, known))
                if (*last, known.revision.wrapping_sub(map.revision) % 128 < 64) > (received, false) => {}
            _ => {
                self.unwritten.insert(map.junction);
                self.newest.insert(map.junction, (received, map));
            }
        }
    }

    /// Those that have changed since the last call.
    pub fn write(&mut self, batch: &mut Batch) {
        for (received, map) in
            std::mem::take(&mut self.unwritten).iter().map(|junction| &self.newest[junction])
        {
            let rank = received.map_or(map.revision.into(), |received| received.0);
            batch.revise(&map.junction.name("junction"), rank, |batch| {
                Writer { map, plane: Frame::at(Crs::Wgs84, map.origin), batch }.write()
            });
        }
    }
}

struct Writer<'w> {
    map: &'w JunctionMap,
    plane: Frame,
    batch: &'w mut Batch,
}

impl MapLane {
    fn is_for_cars(&self) -> bool {
        matches!(self.class, Some("Lane" | "BusLane"))
    }

    /// One that is marked as both, or as neither, comes in if it leads somewhere.
    fn comes_in(&self) -> bool {
        if self.is_ingress == self.is_egress { !self.connections.is_empty() } else { self.is_ingress }
    }
}

/// 0 for a left turn from the end of one line to the start of another, and 1 for a right turn.
fn side_of_turn(from: &[Coord], to: &[Coord]) -> Option<usize> {
    let ([.., a, b], [c, d, ..]) = (from, to) else { return None };
    let clockwise = (bearing_of(*d - *c) - bearing_of(*b - *a)).rem_euclid(360.0);
    [210.0..330.0, 30.0..150.0].iter().position(|degrees| degrees.contains(&clockwise))
}

impl Writer<'_> {
    fn write(&mut self) {
        let (map, junction) = (self.map, self.map.junction.name("junction"));
        self.batch.class("Intersection", &junction);
        let mouths = map
            .lanes
            .iter()
            .filter(|lane| lane.is_for_cars())
            .flat_map(|lane| strip::across_start(&self.outward(lane), self.width(lane)));
        let outline = convex_hull(mouths.flatten().collect()).and_then(|hull| hull.geometry());
        self.geometry("hasGeo", &junction, outline.unwrap_or(geo_types::Point(Coord::zero()).into()));
        for lane in &map.lanes {
            match lane.class {
                Some(class) => self.lane(lane, class, &junction),
                None => self.batch.skip("medians, markings and parking lanes"),
            }
        }
    }

    fn lane(&mut self, lane: &MapLane, class: &str, junction: &str) {
        let (name, mut centre) = (self.map.junction.part("lane", lane.id), self.outward(lane));
        let mouth = strip::across_start(&centre, self.width(lane));
        if lane.comes_in() {
            centre.reverse();
        }
        self.strip(class, &name, &centre, lane, junction);
        if lane.is_for_cars() {
            self.batch.class(if lane.comes_in() { "LaneIn" } else { "LaneOut" }, &name);
            mouth
                .filter(|_| lane.comes_in())
                .into_iter()
                .for_each(|line| self.geometry("stopLine", &name, LineString(line.into()).into()));
        }
        for connection in &lane.connections {
            let other = connection.junction.unwrap_or(self.map.junction);
            let (next, mut managed) = (other.part("lane", connection.lane), vec![name.clone()]);
            match self.map.lanes.iter().find(|next| other == self.map.junction && next.id == connection.lane)
            {
                Some(target) if lane.is_for_cars() && target.is_for_cars() && lane.comes_in() => {
                    let connector = format!("{}_{}", self.map.junction.part("connector", lane.id), target.id);
                    let onward = self.outward(target);
                    self.strip(
                        "Connector",
                        &connector,
                        &strip::bend_between(&centre, &onward),
                        lane,
                        junction,
                    );
                    if connection.may_turn_on_red
                        || side_of_turn(&centre, &onward).is_some_and(|side| lane.turns_on_red[side])
                    {
                        self.batch.class("TurnOnRed", &connector);
                    }
                    self.batch.link("connect", &name, &connector);
                    self.batch.link("connect", &connector, &next);
                    managed.push(connector);
                }
                None if lane.is_for_cars() && other != self.map.junction => {
                    self.batch.link("connect", &name, &next)
                }
                _ => {}
            }
            // 0 is unknown, and 255 is a permanent green.
            if let Some(group @ 1..=254) = connection.signal_group {
                let signal = self.map.junction.part("signal", group);
                self.batch.class("SignalGroup", &signal);
                self.batch.link("isPartOf", &signal, junction);
                managed.iter().for_each(|managed| self.batch.link("isManaged", managed, &signal));
            }
        }
    }

    fn strip(&mut self, class: &str, name: &str, centre: &[Coord], like: &MapLane, junction: &str) {
        self.batch.class(class, name);
        self.batch.link("isPartOf", name, junction);
        let limit = like.speed_limit.or(self.map.speed_limit).filter(|_| like.is_for_cars());
        limit.into_iter().for_each(|limit| {
            self.batch.property("speedLimit", name, Value::Number(limit), Validity::Always)
        });
        if !centre.is_empty() {
            self.geometry("hasGeo", name, strip::outline(centre, self.width(like)));
        }
        // Whatever has a centre line is a lane to match tracks to.
        if like.is_for_cars() && centre.len() > 1 {
            self.geometry("centreLine", name, LineString(centre.into()).into());
        }
    }

    fn width(&self, lane: &MapLane) -> f64 {
        (self.map.lane_width.filter(|width| *width >= 1.0).unwrap_or(USUAL_WIDTH) + lane.extra_width).max(0.5)
    }

    /// Its middle in metres, from the junction outward, without repeats.
    fn outward(&self, lane: &MapLane) -> Vec<Coord> {
        let follow = |nodes: &[Node]| {
            let step = |last: &mut Coord, node: &Node| {
                *last = match node {
                    Node::Step(step) => *last + *step,
                    Node::Place(place) => self.plane.project(*place),
                };
                Some(*last)
            };
            nodes.iter().scan(Coord::zero(), step).dedup().collect_vec()
        };
        match &lane.course {
            Course::Nodes(nodes) => follow(nodes),
            Course::Computed { reference, offset, degrees, scale } => {
                let model =
                    self.map.lanes.iter().find(|other| other.id == *reference).map(|other| &other.course);
                let Some(Course::Nodes(nodes)) = model else { return Vec::new() };
                let (model, (sin, cos)) = (follow(nodes), degrees.to_radians().sin_cos());
                let moved = |node: &Coord| {
                    let (x, y) = ((node.x - model[0].x) * scale.x, (node.y - model[0].y) * scale.y);
                    model[0] + *offset + Coord { x: x * cos + y * sin, y: y * cos - x * sin }
                };
                model.iter().map(moved).dedup().collect()
            }
        }
    }

    fn geometry(&mut self, property: &str, subject: &str, metres: Geometry) {
        let degrees = |vertex: Coord| {
            let at = self.plane.unproject_rounded(vertex);
            place(at.x, at.y).ok_or(())
        };
        match metres.try_map_coords(degrees) {
            Ok(geometry) => self.batch.geometry(property, subject, geometry),
            Err(()) => self.batch.skip("geometries that leave the globe"),
        }
    }
}
