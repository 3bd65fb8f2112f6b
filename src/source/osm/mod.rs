//! OpenStreetMap's XML, which Lanelet2 maps use too.

mod lanelets;
mod lanes;
mod streets;

use std::collections::BTreeMap;

use geo_types::{Coord, Geometry, LineString, Polygon};

use super::file::SourceFile;
use super::xml::{self, Element, Node, finite};
use crate::diagnostic::Result;
use crate::model::{Batch, Crs, Validity, Value};

/// By id. Editors give new things negative ones.
#[derive(Default)]
struct Map {
    nodes: BTreeMap<i64, Thing>,
    ways: BTreeMap<i64, Thing>,
    relations: BTreeMap<i64, Thing>,
}

#[derive(Default)]
struct Thing {
    position: Option<Coord>,
    tags: BTreeMap<String, String>,
    /// A way's nodes or a relation's members, each with its role.
    parts: Vec<(i64, String)>,
}

pub fn read(file: SourceFile) -> Result<Batch> {
    let mut batch = Batch { has_geometry: true, ..Batch::new(&file.name) };
    let mut map = Map::read(file)?;
    // Autoware's maps leave the latitude empty, and give metres in tags.
    let is_local = !map.nodes.is_empty() && map.nodes.values().all(|node| node.position.is_none());
    for node in map.nodes.values_mut().filter(|_| is_local) {
        let metres = |key| finite(node.tag(key)).ok().filter(|metres| metres.abs() < 1e9);
        node.position = metres("local_x").zip(metres("local_y")).map(Coord::from);
    }
    let crs = if is_local { Crs::Local } else { Crs::Wgs84 };
    batch.crs = Some((crs, 1));
    if map.relations.values().any(|relation| relation.tag("type") == "lanelet") {
        lanelets::write(&map, crs, &mut batch);
    } else {
        streets::write(&map, crs, &mut batch);
    }
    batch
        .facts
        .iter()
        .try_for_each(|fact| crs.check(&fact.value))
        .map_err(|cause| cause.within(&batch.origin))?;
    Ok(batch)
}

impl Map {
    fn read(file: SourceFile) -> Result<Self> {
        let (mut map, mut open) = (Self::default(), None::<(i64, Thing)>);
        xml::each_node(file, |node| {
            match (node, &mut open) {
                (Node::Start(element @ Element { name: "node" | "way" | "relation", .. }), _) => {
                    let is_gone =
                        element.text("action") == Some("delete") || element.text("visible") == Some("false");
                    let thing = Thing { position: position(element)?, ..Thing::default() };
                    open = (!is_gone).then_some((element.whole("id")?, thing));
                }
                (Node::Start(tag @ Element { name: "tag", .. }), Some((_, thing))) => {
                    _ = thing.tags.insert(tag.required("k")?.into(), tag.required("v")?.into())
                }
                (Node::Start(part @ Element { name: "nd" | "member", .. }), Some((_, thing)))
                    if part.text("ref").is_some() =>
                {
                    thing.parts.push((part.whole("ref")?, part.text("role").unwrap_or_default().into()))
                }
                (Node::End { name: "node", .. }, _) => map.nodes.extend(open.take()),
                (Node::End { name: "way", .. }, _) => map.ways.extend(open.take()),
                (Node::End { name: "relation", .. }, _) => map.relations.extend(open.take()),
                _ => {}
            }
            Ok(())
        })?;
        Ok(map)
    }

    /// A way's nodes with their places. A cut-out map lacks some.
    fn course(&self, way: i64) -> Vec<(i64, Coord)> {
        let nodes = self.ways.get(&way).into_iter().flat_map(|way| &way.parts);
        let mut course: Vec<_> =
            nodes.filter_map(|(id, _)| Some((*id, self.nodes.get(id)?.position?))).collect();
        course.dedup_by_key(|(_, position)| *position);
        course
    }

    fn line(&self, way: i64) -> Vec<Coord> {
        self.course(way).into_iter().map(|(_, position)| position).collect()
    }

    /// The first ring that a multipolygon's outer ways close.
    fn outer_ring(&self, relation: &Thing) -> Option<Geometry> {
        let mut ways: Vec<Vec<Coord>> =
            relation.members("outer").map(|way| self.line(way)).filter(|line| line.len() > 1).collect();
        let mut ring = ways.pop()?;
        while ring.first() != ring.last() {
            let mut next = ways
                .swap_remove(ways.iter().position(|way| [way.first(), way.last()].contains(&ring.last()))?);
            if next.first() != ring.last() {
                next.reverse();
            }
            ring.extend(&next[1..]);
        }
        (ring.len() > 3).then(|| Polygon::new(LineString(ring), Vec::new()).into())
    }
}

impl Thing {
    /// Empty if it has none.
    fn tag(&self, key: &str) -> &str {
        self.tags.get(key).map_or("", String::as_str)
    }

    fn members(&self, wanted: &str) -> impl Iterator<Item = i64> {
        self.parts.iter().filter(move |(_, role)| role == wanted).map(|(id, _)| *id)
    }

    /// Each tag as a property, with `_` for `:`.
    fn write_tags(&self, name: &str, batch: &mut Batch) {
        for (key, text) in &self.tags {
            let number = finite(text).ok().filter(|number| crate::model::number_text(*number) == *text);
            let value = number.map_or_else(|| Value::Name(batch.names.word(text)), Value::Number);
            batch.property(&key.replace(':', "_"), name, value, Validity::Always);
        }
    }
}

fn position(element: &Element) -> Result<Option<Coord>> {
    let degrees = |key| {
        element.text(key).filter(|text| !text.is_empty()).map(|_| element.required_number(key)).transpose()
    };
    let position = degrees("lon")?.zip(degrees("lat")?).map(Coord::from);
    position.iter().try_for_each(|position| Crs::Wgs84.check(&Value::Point(*position))).map(|()| position)
}

/// A speed such as `50`, `30 mph` or `50 km/h`, in km/h. Words such as `walk` give none.
fn write_limit(name: &str, text: &str, batch: &mut Batch) {
    let digits = text.trim_end_matches(|c: char| !c.is_ascii_digit());
    let factor = match text[digits.len()..].trim() {
        "" | "km/h" | "kmh" | "kph" => 1.0,
        "mph" => 1.609_344,
        "m/s" | "mps" => 3.6,
        _ => return,
    };
    let limit = finite(digits).ok().and_then(|limit| Value::finite(limit * factor));
    limit.into_iter().for_each(|limit| batch.property("speedLimit", name, limit, Validity::Always));
}
