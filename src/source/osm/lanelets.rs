//! Lanelet2: each lanelet is a strip between two ways, and follows those whose ends it starts at.

use geo::{Area, MapCoords};
use geo_types::{Coord, Geometry, LineString, MultiLineString, Polygon};
use itertools::Itertools;

use super::limits::Limit;
use super::{Map, Nodes, Thing, lanelet_junctions};
use crate::model::{Batch, Crs, Finding};
use crate::spatial::{Course, Frame, norm};

/// One direction of a lanelet for cars.
pub struct Lane {
    pub name: String,
    /// Left and right, each in the direction of travel.
    pub bounds: [Nodes; 2],
}

pub fn write(map: &Map, crs: Crs, batch: &mut Batch) {
    let mut lanes = Vec::new();
    for (id, relation) in &map.relations {
        let name = format!("lanelet_{id}");
        match (relation.tag("type"), relation.tag("subtype")) {
            ("lanelet", _) if let Some(bounds) = bounds(map, relation) => {
                lanelet(map, Lane { name, bounds }, relation, crs, &mut lanes, batch)
            }
            ("lanelet", _) => batch.findings.add(
                Finding::warning("left out {} without two whole bounds")
                    .counting(1, "lanelet")
                    .example(&name),
            ),
            ("regulatory_element", "traffic_light") => {
                let (signal, heads) =
                    (format!("signal_{id}"), relation.members("refers").flat_map(|way| map.lines(way)));
                batch.class("SignalGroup", &signal);
                batch.geometry("hasGeo", &signal, MultiLineString(heads.collect()).into());
            }
            ("regulatory_element", "speed_limit") => {}
            ("multipolygon", kind) if let Some(outline) = map.outer_ring(relation) => {
                let name = format!("area_{id}");
                batch.class(
                    [("building", "Building"), ("walkway", "Sidewalk")]
                        .iter()
                        .find(|(own, _)| *own == kind)
                        .map_or("MapFeature", |(_, class)| class),
                    &name,
                );
                batch.geometry("hasGeo", &name, outline);
                batch.link("subtype", &name, kind);
            }
            _ => batch.skip("other regulations, and areas that are not closed"),
        }
    }
    let nodes = |bound: &[(i64, Coord)]| bound.iter().map(|(node, _)| *node).collect_vec();
    let by_start =
        (0..lanes.len()).into_group_map_by(|&lane| lanes[lane].bounds.each_ref().map(|bound| bound[0].0));
    let by_right = lanes.iter().into_group_map_by(|lane| nodes(&lane.bounds[1]));
    let following = |lane: &Lane| {
        by_start
            .get(&lane.bounds.each_ref().map(|bound| bound[bound.len() - 1].0))
            .cloned()
            .unwrap_or_default()
    };
    let following = lanes.iter().map(following).collect_vec();
    for (lane, following) in lanes.iter().zip(&following) {
        following.iter().for_each(|next| batch.link("connect", &lane.name, &lanes[*next].name));
        by_right
            .get(&nodes(&lane.bounds[0]))
            .into_iter()
            .flatten()
            .for_each(|left| batch.link("leftLane", &lane.name, &left.name));
    }
    lanelet_junctions::write(&lanes, &following, crs, batch);
}

/// Neighbours share a way, so it may run either way. Travel is in the direction that has the left one on the left.
fn bounds(map: &Map, lanelet: &Thing) -> Option<[Nodes; 2]> {
    let [left, right] = ["left", "right"].map(|side| {
        map.chain(lanelet.members(side)).filter(|(_, loose)| *loose == 0).map(|(bound, _)| bound)
    });
    let (mut left, mut right) = left.zip(right)?;
    let ends = |bound: &[(i64, Coord)]| [bound[0].1, bound[bound.len() - 1].1];
    let ([a, b], [c, d]) = (ends(&left), ends(&right));
    if norm(a - d) + norm(b - c) < norm(a - c) + norm(b - d) {
        right.reverse();
    }
    if outline(&left, &right).signed_area() < 0.0 {
        left.reverse();
        right.reverse();
    }
    Some([left, right])
}

/// Counter-clockwise, if left is left.
pub fn outline(left: &[(i64, Coord)], right: &[(i64, Coord)]) -> Polygon {
    Polygon::new(
        right.iter().chain(left.iter().rev()).map(|(_, position)| *position).dedup().collect(),
        Vec::new(),
    )
}

fn lanelet(map: &Map, lane: Lane, relation: &Thing, crs: Crs, lanes: &mut Vec<Lane>, batch: &mut Batch) {
    let lists_users = relation.tags.keys().any(|key| key.starts_with("participant:"));
    let allows = |user: &str| {
        relation
            .tags
            .iter()
            .any(|(key, value)| key.starts_with(&format!("participant:{user}")) && value == "yes")
    };
    let class = match relation.tag("subtype") {
        "crosswalk" => "Crossing",
        "walkway" | "shared_walkway" | "stairs" => "Sidewalk",
        "bicycle_lane" | "bikelane" => "BikeLane",
        "rail" => "TramTrack",
        "bus_lane" => "BusLane",
        _ if lists_users && !allows("vehicle") => {
            if allows("bicycle") {
                "BikeLane"
            } else {
                "Sidewalk"
            }
        }
        _ => "Lane",
    };
    let is_for_cars = matches!(class, "Lane" | "BusLane");
    let opposite = (is_for_cars && ["no", "false"].contains(&relation.tag("one_way"))).then(|| Lane {
        name: format!("{}_back", lane.name),
        bounds: [1, 0].map(|side| lane.bounds[side].iter().rev().copied().collect()),
    });
    let regulations = relation
        .members("regulatory_element")
        .filter_map(|id| Some((id, map.relations.get(&id)?)))
        .collect_vec();
    for (id, light) in
        regulations.iter().filter(|(_, regulation)| regulation.tag("subtype") == "traffic_light")
    {
        batch.link("isManaged", &lane.name, &format!("signal_{id}"));
        if is_for_cars {
            // Without a line of its own, traffic stops at the lanelet's end.
            let end = || lane.bounds.iter().map(|bound| bound[bound.len() - 1].1).collect();
            let line = light.members("ref_line").flat_map(|way| map.lines(way)).next().unwrap_or_else(end);
            batch.class("LaneIn", &lane.name);
            batch.geometry("stopLine", &lane.name, line.into());
        }
    }
    let limit = Limit::of_lanelet(relation, regulations.iter().map(|(_, regulation)| *regulation), map);
    for lane in [lane].into_iter().chain(opposite) {
        batch.class(class, &lane.name);
        batch.geometry("hasGeo", &lane.name, outline(&lane.bounds[0], &lane.bounds[1]).into());
        limit.into_iter().for_each(|limit| limit.write(&lane.name, batch));
        if relation.tag("one_way:bicycle") == "no" {
            batch.link("contraflowFor", &lane.name, "Bicycle");
        }
        if is_for_cars {
            middle(&lane, crs).into_iter().for_each(|line| batch.geometry("centreLine", &lane.name, line));
            lanes.push(lane);
        }
    }
}

/// Halfway between points that are equally far along both bounds.
fn middle(lane: &Lane, crs: Crs) -> Option<Geometry> {
    let plane = Frame::at(crs, lane.bounds[0][0].1);
    let [left, right] = lane
        .bounds
        .each_ref()
        .map(|bound| Course::new(Crs::Local, bound.iter().map(|(_, position)| plane.project(*position))));
    let (left, right, steps) = (left?, right?, 2 * lane.bounds[0].len().max(lane.bounds[1].len()) - 3);
    let at =
        |share: f64| (left.point_at(share * left.length()) + right.point_at(share * right.length())) / 2.0;
    let line: LineString = (0..=steps).map(|step| at(step as f64 / steps as f64)).collect();
    Some(line.map_coords(|vertex| plane.unproject_rounded(vertex)).into())
}
