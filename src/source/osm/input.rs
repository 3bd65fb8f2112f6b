//! The nodes, ways and relations of a file in XML or PBF.

use std::collections::BTreeMap;

use geo_types::Coord;
use osmpbf::{Element as Record, ElementReader};

use super::{Map, Thing};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Crs, Value};
use crate::source::file::SourceFile;
use crate::source::xml::{self, Element, Node};

pub fn is_pbf(start: &[u8]) -> bool {
    start.get(4..15) == Some(b"\x0a\x09OSMHeader")
}

pub fn read(file: SourceFile) -> Result<Map> {
    if is_pbf(file.start_bytes()) { read_pbf(file) } else { read_xml(file) }
}

fn read_xml(file: SourceFile) -> Result<Map> {
    let (mut map, mut open) = (Map::default(), None::<(i64, Thing)>);
    // For Overpass's nodes without an id. The same place is the same node, so that ways meet.
    let mut unnamed: BTreeMap<[u64; 2], i64> = BTreeMap::new();
    xml::each_node(file, |node| {
        match (node, &mut open) {
            (Node::Start(element @ Element { name: "node" | "way" | "relation", .. }), _) => {
                let is_gone =
                    element.text("action") == Some("delete") || element.text("visible") == Some("false");
                open = (!is_gone).then_some((
                    element.whole("id")?,
                    Thing { position: position(element)?, ..Thing::default() },
                ));
            }
            (Node::Start(tag @ Element { name: "tag", .. }), Some((_, thing))) => {
                _ = thing.tags.insert(tag.required("k")?.into(), tag.required("v")?.into())
            }
            (Node::Start(part @ Element { name: "member", .. }), Some((_, thing)))
                if part.text("ref").is_some() =>
            {
                thing.parts.push((part.whole("ref")?, part.text("role").unwrap_or_default().into()))
            }
            // Overpass's `out geom` puts the place on the `nd`, also within a relation's members.
            (Node::Start(part @ Element { name: "nd", .. }), Some((_, thing))) => {
                let (position, next) = (position(part)?, i64::MIN + unnamed.len() as i64);
                let own = part.text("ref").map(|_| part.whole("ref")).transpose()?;
                let Some(id) = own.or_else(|| {
                    position.map(|at| *unnamed.entry([at.x.to_bits(), at.y.to_bits()]).or_insert(next))
                }) else {
                    return Ok(());
                };
                position.into_iter().for_each(|at| {
                    merge(&mut map.nodes, Some((id, Thing { position: Some(at), ..Thing::default() })))
                });
                match thing.parts.last().filter(|(_, role)| !role.is_empty()) {
                    Some((member, _)) => map.ways.entry(*member).or_default().inline_parts.push(id),
                    None => thing.parts.push((id, String::new())),
                }
            }
            (Node::End { name: "node", .. }, _) => merge(&mut map.nodes, open.take()),
            (Node::End { name: "way", .. }, _) => merge(&mut map.ways, open.take()),
            (Node::End { name: "relation", .. }, _) => merge(&mut map.relations, open.take()),
            _ => {}
        }
        Ok(())
    })?;
    for way in map.ways.values_mut().filter(|way| way.parts.is_empty()) {
        way.parts = way.inline_parts.drain(..).map(|id| (id, String::new())).collect();
    }
    Ok(map)
}

/// Overpass prints a thing again, with only its tags or only its place.
fn merge(things: &mut BTreeMap<i64, Thing>, new: Option<(i64, Thing)>) {
    let Some((id, mut new)) = new else { return };
    let known = things.entry(id).or_default();
    known.position = new.position.or(known.position);
    known.tags.append(&mut new.tags);
    if !new.parts.is_empty() {
        known.parts = new.parts;
    }
}

fn position(element: &Element) -> Result<Option<Coord>> {
    let degrees = |key| {
        element.text(key).filter(|text| !text.is_empty()).map(|_| element.required_number(key)).transpose()
    };
    let position = degrees("lon")?.zip(degrees("lat")?).map(Coord::from);
    position.iter().try_for_each(|position| Crs::Wgs84.check(&Value::Point(*position))).map(|()| position)
}

fn read_pbf(file: SourceFile) -> Result<Map> {
    fn thing<'t>(
        tags: impl Iterator<Item = (&'t str, &'t str)>,
        nanodegrees: Option<[i64; 2]>,
        parts: Vec<(i64, String)>,
    ) -> Thing {
        let position = nanodegrees.map(|both| Coord::from(both.map(|count| count as f64 / 1e9)));
        Thing {
            position,
            tags: tags.map(|(key, value)| (key.into(), value.into())).collect(),
            parts,
            ..Thing::default()
        }
    }
    let (origin, mut map, mut bytes) = (file.name.clone(), Map::default(), Vec::new());
    let damaged = |cause: &dyn std::fmt::Display| {
        Diagnostic::new(format!("this PBF file cannot be read: {cause}"))
            .hint("is it truncated?")
            .within(&origin)
    };
    std::io::Read::read_to_end(&mut file.into_bytes()?, &mut bytes).map_err(|error| damaged(&error))?;
    let add = |record: Record| match record {
        Record::Node(node) => {
            _ = map
                .nodes
                .insert(node.id(), thing(node.tags(), Some([node.nano_lon(), node.nano_lat()]), Vec::new()))
        }
        Record::DenseNode(node) => {
            _ = map
                .nodes
                .insert(node.id(), thing(node.tags(), Some([node.nano_lon(), node.nano_lat()]), Vec::new()))
        }
        Record::Way(way) => {
            _ = map
                .ways
                .insert(way.id(), thing(way.tags(), None, way.refs().map(|id| (id, String::new())).collect()))
        }
        Record::Relation(relation) => {
            let members = relation
                .members()
                .map(|member| (member.member_id, member.role().unwrap_or_default().into()))
                .collect();
            map.relations.insert(relation.id(), thing(relation.tags(), None, members));
        }
    };
    ElementReader::new(&bytes[..]).for_each(add).map_err(|error| damaged(&error))?;
    Ok(map)
}
