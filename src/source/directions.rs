//! The direction of a lane that a map gives only as an outline, from the tracks on it.

use geo::Contains;
use geo_types::{Coord, Geometry, LineString, Polygon};
use itertools::Itertools;

use crate::model::{Batch, Bounds, Crs, Finding, HashMap, HashSet, Kind, Name, Value};
use crate::spatial::{Course, SpatialIndex, centre_line};

/// The share of a lane's tracks that must go one way.
const MAJORITY: f64 = 0.8;
/// Metres along a lane from which a track tells its direction.
const DRIVEN: f64 = 5.0;
/// With any of these, the map itself tells a lane's direction.
const DIRECTING: [&str; 3] = ["centreLine", "stopLine", "connect"];

#[derive(Default)]
pub struct LaneDirections {
    lanes: Vec<Lane>,
    /// The names that some fact gives a direction.
    directed: HashSet<String>,
    index: Option<SpatialIndex>,
}

struct Lane {
    name: String,
    outline: Polygon,
    middle: Option<Course>,
    /// The metres along `middle` at which each track was first and last seen on it.
    tracks: HashMap<String, [f64; 2]>,
}

impl LaneDirections {
    pub fn is_learning(&self) -> bool {
        !self.lanes.is_empty()
    }

    /// Notes the lanes of a map that nothing gives a direction.
    pub fn note_lanes(&mut self, batch: &Batch) {
        let word = |name: Name| batch.names.local(name);
        let members = |classes: &[&str]| -> HashSet<Name> {
            let own = batch.facts.iter().filter(|fact| {
                fact.predicate.kind == Kind::Class && classes.contains(&word(fact.predicate.name))
            });
            own.map(|fact| fact.subject).collect()
        };
        let lanes = members(&["Lane", "BusLane", "LaneIn", "LaneOut"]);
        if lanes.is_empty() && self.lanes.is_empty() {
            return;
        }
        let (at_junctions, junctions) = (members(&["LaneIn", "LaneOut"]), members(&["Intersection"]));
        for fact in &batch.facts {
            let meets_junction = word(fact.predicate.name) == "isPartOf"
                && at_junctions.contains(&fact.subject)
                && fact.value.name().is_some_and(|whole| junctions.contains(&whole));
            if meets_junction || DIRECTING.contains(&word(fact.predicate.name)) {
                self.directed.extend(
                    [Some(fact.subject), fact.value.name()]
                        .into_iter()
                        .flatten()
                        .map(|name| word(name).into()),
                );
            }
        }
        for fact in batch
            .facts
            .iter()
            .filter(|fact| word(fact.predicate.name) == "hasGeo" && lanes.contains(&fact.subject))
        {
            let is_open = !batch.names.is_iri(fact.subject) && !self.directed.contains(word(fact.subject));
            if let Some(Geometry::Polygon(outline)) = is_open.then(|| fact.value.geometry()).flatten() {
                self.lanes.push(Lane {
                    name: word(fact.subject).into(),
                    outline,
                    middle: None,
                    tracks: HashMap::default(),
                });
            }
        }
        self.lanes.retain(|lane| !self.directed.contains(&lane.name));
        self.index = None;
    }

    pub fn follow_tracks(&mut self, batch: &Batch, crs: Crs) {
        if self.lanes.is_empty() {
            return;
        }
        let is_position = |name: Name| batch.names.local(name) == "pos";
        let streamed = batch
            .streams
            .iter()
            .filter(|(predicate, _)| is_position(predicate.name))
            .flat_map(|(_, samples)| samples.iter());
        let single = batch
            .facts
            .iter()
            .filter(|fact| is_position(fact.predicate.name))
            .map(|fact| (fact.subject, fact.validity.span().start, fact.value.clone()));
        let boxes = self
            .lanes
            .iter()
            .map(|lane| lane.outline.exterior().0.iter().copied().map(Bounds::at).reduce(Bounds::join));
        let index = self.index.get_or_insert_with(|| SpatialIndex::new(boxes.flatten().enumerate()));
        for (subject, _, position) in streamed.chain(single).sorted_by_key(|(_, time, _)| *time) {
            let Value::Point(point) = position else { continue };
            index.search(Bounds::at(point), |lane| {
                self.lanes[lane].note(batch.names.text(subject), point, crs)
            });
        }
    }

    /// A `centreLine` for each lane whose tracks agree.
    pub fn finish(self) -> Batch {
        let mut batch = Batch::new("the lanes");
        for Lane { name, middle, tracks, .. } in self.lanes {
            let driven = tracks
                .values()
                .map(|[first, last]| last - first)
                .filter(|metres| metres.abs() >= DRIVEN)
                .collect_vec();
            let forward = driven.iter().filter(|metres| **metres > 0.0).count() as f64 / driven.len() as f64;
            let Some(middle) = middle.filter(|_| forward.max(1.0 - forward) >= MAJORITY) else { continue };
            let directed = if forward > 0.5 { middle } else { middle.reversed() };
            batch.geometry("centreLine", &name, LineString(directed.vertices().to_vec()).into());
            batch.findings.add(
                Finding::note("took the direction of {} from the tracks, since the map gives none")
                    .counting(1, "lane")
                    .example(&name),
            );
        }
        batch
    }
}

impl Lane {
    fn note(&mut self, track: &str, point: Coord, crs: Crs) {
        if !self.outline.contains(&point) {
            return;
        }
        self.middle = self.middle.take().or_else(|| centre_line(crs, &self.outline.exterior().0, |_, _| 0.0));
        let Some(along) = self.middle.as_ref().map(|middle| middle.locate(point).along) else { return };
        match self.tracks.get_mut(track) {
            Some([_, last]) => *last = along,
            None => _ = self.tracks.insert(track.into(), [along; 2]),
        }
    }
}
