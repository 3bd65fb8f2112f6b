//! OpenStreetMap's files, whose format Lanelet2 maps use too.

mod input;
mod lanelet_junctions;
mod lanelets;
mod lanes;
mod limits;
mod streets;

use std::collections::BTreeMap;

use geo_types::{Coord, Geometry, LineString, Polygon};

pub use self::input::is_pbf;
use super::ReadOptions;
use super::file::SourceFile;
use super::xml::finite;
use crate::diagnostic::Result;
use crate::model::{Batch, Crs, Validity, Value};

/// Nodes with their places, in order.
type Nodes = Vec<(i64, Coord)>;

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
    /// A way's nodes as a relation lists them.
    inline_parts: Vec<i64>,
}

pub fn read(file: SourceFile, options: &ReadOptions) -> Result<Batch> {
    let mut batch = Batch { has_geometry: true, ..Batch::new(&file.name) };
    let mut map = input::read(file)?;
    // Autoware's maps give metres in tags, and may leave the latitude empty.
    let prefers_metres = |node: &Thing| {
        node.position.is_none() || options.crs == Some(Crs::Local) && !node.tag("local_x").is_empty()
    };
    let is_local = !map.nodes.is_empty() && map.nodes.values().all(prefers_metres);
    for node in map.nodes.values_mut().filter(|_| is_local) {
        let metres = |key| finite(node.tag(key)).ok().filter(|metres| metres.abs() < 1e9);
        node.position = metres("local_x").zip(metres("local_y")).map(Coord::from);
    }
    let crs = if is_local { Crs::Local } else { Crs::Wgs84 };
    batch.crs = Some((crs, 1));
    if map.relations.values().any(|relation| relation.tag("type") == "lanelet") {
        lanelets::write(&map, crs, &mut batch);
    } else {
        streets::write(&map, crs, options.drives_left, &mut batch);
    }
    batch
        .facts
        .iter()
        .try_for_each(|fact| crs.check(&fact.value))
        .map_err(|cause| cause.within(&batch.origin))?;
    Ok(batch)
}

impl Map {
    /// A way's nodes, in pieces: a way may leave a cut-out map and come back.
    fn pieces(&self, way: i64) -> Vec<Nodes> {
        let nodes = self.ways.get(&way).into_iter().flat_map(|way| &way.parts);
        let mut placed: Vec<_> = nodes.map(|(id, _)| Some((*id, self.nodes.get(id)?.position?))).collect();
        placed.dedup_by_key(|node| node.map(|(_, position)| position));
        placed
            .split(Option::is_none)
            .filter(|piece| piece.len() > 1)
            .map(|piece| piece.iter().flatten().copied().collect())
            .collect()
    }

    fn lines(&self, way: i64) -> impl Iterator<Item = LineString> {
        self.pieces(way).into_iter().map(|piece| piece.into_iter().map(|(_, position)| position).collect())
    }

    /// Joins ways end to end, starting with the last, until they close a ring or none fits. Also returns how many are left.
    fn chain(&self, ways: impl Iterator<Item = i64>) -> Option<(Nodes, usize)> {
        let mut open: Vec<Nodes> = ways.flat_map(|way| self.pieces(way)).collect();
        let mut line = open.pop()?;
        let ends = |line: &Nodes| [line[0].1, line[line.len() - 1].1];
        for _ in 0..2 {
            while let Some(index) = open
                .iter()
                .position(|next| ends(&line)[0] != ends(&line)[1] && ends(next).contains(&ends(&line)[1]))
            {
                let mut next = open.swap_remove(index);
                if next[0].1 != ends(&line)[1] {
                    next.reverse();
                }
                line.extend(&next[1..]);
            }
            line.reverse();
        }
        Some((line, open.len()))
    }

    /// The first ring that a multipolygon's outer ways close.
    fn outer_ring(&self, relation: &Thing) -> Option<Geometry> {
        let ring: LineString =
            self.chain(relation.members("outer"))?.0.into_iter().map(|(_, position)| position).collect();
        (ring.is_closed() && ring.0.len() > 3).then(|| Polygon::new(ring, Vec::new()).into())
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
