//! Lanes and junctions for OpenStreetMap's roads, which are only lines with a number of lanes.

use std::collections::BTreeMap;

use geo::{Buffer, MapCoords};
use geo_types::{Coord, Geometry, LineString, Point};
use itertools::Itertools;

use super::limits::Limit;
use super::{Map, Thing};
use crate::model::{Batch, Crs};
use crate::spatial::{Frame, strip};

/// In metres.
const LANE_WIDTH: f64 = 3.25;
const JUNCTION_RADIUS: f64 = 6.0;
const MAX_LANES: usize = 12;

/// One direction of a road between two nodes at which roads meet.
struct Carriageway {
    /// The way, the stretch of it, and whether it runs with the way.
    key: (i64, usize, bool),
    ends: [i64; 2],
    /// From the right.
    lanes: Vec<String>,
}

/// Every lane leads to every other road at a junction.
pub fn write(map: &Map, roads: &[i64], crs: Crs, drives_left: bool, batch: &mut Batch) {
    let courses =
        roads.iter().flat_map(|&id| map.pieces(id).into_iter().map(move |piece| (id, piece))).collect_vec();
    let arms: BTreeMap<i64, usize> = courses
        .iter()
        .flat_map(|(_, course)| course.windows(2).flatten().map(|(node, _)| *node))
        .counts()
        .into_iter()
        .collect();
    let (mut all, mut sections) = (Vec::new(), BTreeMap::new());
    for (id, course) in &courses {
        let cuts = (0..course.len())
            .filter(|&index| index == 0 || index == course.len() - 1 || arms[&course[index].0] > 2);
        let way = &map.ways[id];
        let keeps_left =
            way.tag("driving_side") == "left" || drives_left && way.tag("driving_side") != "right";
        for (from, to) in cuts.tuple_windows() {
            let number = *sections.entry(id).and_modify(|count| *count += 1).or_insert(1);
            for (is_forward, count) in
                [true, false].into_iter().zip(lane_counts(way)).filter(|(_, count)| *count > 0)
            {
                let mut stretch = course[from..=to].to_vec();
                if !is_forward {
                    stretch.reverse();
                }
                all.push(carriageway(
                    way,
                    (*id, number, is_forward),
                    &stretch,
                    (count, keeps_left),
                    crs,
                    batch,
                ));
            }
        }
    }
    let leaving = all.iter().into_group_map_by(|carriageway| carriageway.ends[0]);
    for from in &all {
        let onward = leaving
            .get(&from.ends[1])
            .into_iter()
            .flatten()
            .filter(|to| (to.key.0, to.key.1, !to.key.2) != from.key);
        for to in onward {
            let pairs = (0..from.lanes.len().max(to.lanes.len()))
                .map(|index| [from, to].map(|own| &own.lanes[index.min(own.lanes.len() - 1)]));
            pairs.for_each(|[lane, next]| batch.link("connect", lane, next));
        }
        for (node, class) in
            from.ends.into_iter().zip(["LaneOut", "LaneIn"]).filter(|(node, _)| arms[node] > 2)
        {
            from.lanes.iter().for_each(|lane| batch.class(class, lane));
            from.lanes
                .iter()
                .filter(|_| class == "LaneIn")
                .for_each(|lane| batch.link("isPartOf", lane, &format!("junction_{node}")));
        }
    }
    for (node, position) in arms
        .iter()
        .filter(|(_, count)| **count > 2)
        .filter_map(|(node, _)| Some((node, map.nodes[node].position?)))
    {
        let name = format!("junction_{node}");
        batch.class("Intersection", &name);
        batch.geometry(
            "hasGeo",
            &name,
            placed(Point(Coord::zero()).buffer(JUNCTION_RADIUS).0.remove(0).into(), Frame::at(crs, position)),
        );
    }
}

/// With the way, and against it.
fn lane_counts(way: &Thing) -> [usize; 2] {
    let count = |key| way.tag(key).parse::<usize>().ok().map(|count| count.clamp(1, MAX_LANES));
    let is_one_way =
        way.tag("highway") == "motorway" || ["roundabout", "circular"].contains(&way.tag("junction"));
    match way.tag("oneway") {
        "-1" => [0, count("lanes").unwrap_or(1)],
        tag if ["yes", "true", "1"].contains(&tag) || is_one_way && tag != "no" => {
            [count("lanes").unwrap_or(1), 0]
        }
        _ => {
            let (total, forward, backward) =
                (count("lanes").unwrap_or(2), count("lanes:forward"), count("lanes:backward"));
            // The odd lane of three goes with the way.
            let shared = total.saturating_sub(count("lanes:both_ways").unwrap_or(0));
            let rest = |other: Option<usize>, half: usize| {
                other.map_or(half, |other| shared.saturating_sub(other)).max(1)
            };
            [
                forward.unwrap_or_else(|| rest(backward, shared.div_ceil(2))),
                backward.unwrap_or_else(|| rest(forward, shared / 2)),
            ]
        }
    }
}

/// The classes that may use a lane against its direction. It is all, if that changes with the time or is only a guess.
fn contraflow(way: &Thing) -> Vec<&'static str> {
    let is_open = |keys: &[&str]| keys.iter().any(|key| way.tag(&format!("oneway:{key}")) == "no");
    let has_opposite = |kind: &str| {
        way.tags.iter().any(|(key, value)| {
            key.starts_with(kind)
                && (value.starts_with("opposite") || key.ends_with(":oneway") && value == "-1")
        })
    };
    let [forward, backward] = lane_counts(way);
    let is_shared = way.tag("lanes") == "1"
        || !way.tag("lanes:both_ways").is_empty()
        || forward != backward
            && ["lanes:forward", "lanes:backward"].iter().all(|key| way.tag(key).is_empty());
    let changes = ["reversible", "alternating"].contains(&way.tag("oneway"))
        || !way.tag("oneway:conditional").is_empty();
    let exceptions = [
        ("Bicycle", is_open(&["bicycle"]) || has_opposite("cycleway")),
        ("Bus", is_open(&["bus", "psv"]) || has_opposite("busway")),
        ("Taxi", is_open(&["taxi", "psv"])),
        ("Motorcycle", is_open(&["moped", "mofa", "motorcycle"])),
        ("RoadUser", changes || is_shared && forward.min(backward) > 0),
    ];
    exceptions.into_iter().filter(|(_, applies)| *applies).map(|(class, _)| class).collect()
}

fn carriageway(
    way: &Thing,
    key: (i64, usize, bool),
    stretch: &[(i64, Coord)],
    (count, keeps_left): (usize, bool),
    crs: Crs,
    batch: &mut Batch,
) -> Carriageway {
    let (plane, (id, number, is_forward)) = (Frame::at(crs, stretch[0].1), key);
    let middle = stretch.iter().map(|(_, position)| plane.project(*position)).dedup().collect_vec();
    let total: usize = lane_counts(way).iter().sum();
    let lanes = (0..count)
        .map(|index| format!("lane_{id}_{number}{}{index}", if is_forward { 'f' } else { 'b' }))
        .collect_vec();
    for (index, lane) in lanes.iter().enumerate() {
        let from_right = if keeps_left { total - count + index } else { index };
        let centre = strip::beside(&middle, (from_right as f64 + 0.5 - total as f64 / 2.0) * LANE_WIDTH);
        batch.class("Lane", lane);
        batch.link("isPartOf", lane, &format!("road_{id}"));
        Limit::of_way(way, Some(is_forward)).into_iter().for_each(|limit| limit.write(lane, batch));
        contraflow(way).into_iter().for_each(|class| batch.link("contraflowFor", lane, class));
        if centre.len() > 1 {
            batch.geometry("hasGeo", lane, placed(strip::outline(&centre, LANE_WIDTH), plane));
            batch.geometry("centreLine", lane, placed(LineString(centre).into(), plane));
        }
    }
    lanes.iter().tuple_windows().for_each(|(right, left)| batch.link("leftLane", right, left));
    Carriageway { key, ends: [stretch[0].0, stretch[stretch.len() - 1].0], lanes }
}

fn placed(metres: Geometry, plane: Frame) -> Geometry {
    metres.map_coords(|vertex| plane.unproject_rounded(vertex))
}
