//! What an OpenStreetMap file has for traffic.

use geo_types::{Geometry, MultiLineString, Point, Polygon};
use itertools::Itertools;

use super::limits::Limit;
use super::{Map, Thing, lanes};
use crate::model::{Batch, Crs};

const ROADS: [&str; 11] = [
    "motorway",
    "trunk",
    "primary",
    "secondary",
    "tertiary",
    "unclassified",
    "residential",
    "living_street",
    "service",
    "busway",
    "road",
];

pub fn write(map: &Map, crs: Crs, drives_left: bool, batch: &mut Batch) {
    let mut roads = Vec::new();
    for (&id, way) in map.ways.iter().filter(|(_, way)| !way.tags.is_empty()) {
        let (class, mut lines) = (class_of_way(way), map.lines(id).collect_vec());
        if lines.is_empty() {
            batch.skip("ways whose nodes are not in the file");
            continue;
        }
        let name = format!("{}_{id}", if class == Some("Road") { "road" } else { "way" });
        let is_area = way.tag("area") == "yes"
            || way.tag("area") != "no"
                && ["highway", "barrier", "railway"].iter().all(|key| way.tag(key).is_empty());
        let geometry = match &lines[..] {
            [ring] if is_area && ring.is_closed() && ring.0.len() > 3 => {
                Polygon::new(lines.remove(0), Vec::new()).into()
            }
            [_] => lines.remove(0).into(),
            _ => MultiLineString(lines).into(),
        };
        describe(&name, class, way, geometry, batch);
        Limit::of_way(way, None).into_iter().for_each(|limit| limit.write(&name, batch));
        roads.extend((class == Some("Road") && !is_area).then_some(id));
    }
    for (id, node) in map.nodes.iter().filter(|(_, node)| !node.tags.is_empty()) {
        let class = match node.tag("highway") {
            "traffic_signals" => Some("TrafficLight"),
            "crossing" => Some("Crossing"),
            "stop" | "give_way" => Some("TrafficSign"),
            _ => None,
        };
        node.position
            .into_iter()
            .for_each(|position| describe(&format!("node_{id}"), class, node, Point(position).into(), batch));
    }
    for (id, relation) in &map.relations {
        match map.outer_ring(relation).filter(|_| !relation.tag("building").is_empty()) {
            Some(outline) => describe(&format!("relation_{id}"), Some("Building"), relation, outline, batch),
            None => batch.skip("relations other than buildings, turn restrictions among them"),
        }
    }
    // A country's boundary has the tag, and a road only if it is an exception.
    let is_left_country = map.relations.values().any(|relation| relation.tag("driving_side") == "left");
    lanes::write(map, &roads, crs, drives_left || is_left_country, batch);
}

fn class_of_way(way: &Thing) -> Option<&'static str> {
    Some(match way.tag("highway").trim_end_matches("_link") {
        kind if ROADS.contains(&kind) => "Road",
        _ if ["footway", "cycleway", "path"].iter().any(|key| way.tag(key) == "crossing") => "Crossing",
        "footway" | "pedestrian" | "path" | "steps" => "Sidewalk",
        "cycleway" => "BikeLane",
        _ if way.tag("railway") == "tram" => "TramTrack",
        _ if !["", "no"].contains(&way.tag("building")) => "Building",
        _ => return None,
    })
}

fn describe(name: &str, class: Option<&str>, thing: &Thing, geometry: Geometry, batch: &mut Batch) {
    class.into_iter().for_each(|class| batch.class(class, name));
    batch.geometry("hasGeo", name, geometry);
    thing.write_tags(name, batch);
}
