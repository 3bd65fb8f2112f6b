//! SPATEM and MAPEM from Vanetza-NAP. It converts only their latitudes and longitudes.

use geo_types::Coord;
use itertools::Itertools;

use super::vanetza::position;
use super::{Field, lacks};
use crate::source::v2x::clock::Stamp;
use crate::source::v2x::message::{
    Connection, Course, JunctionId, JunctionMap, MapLane, Message, Node, Phase, Signals, Skip, speed_limit,
};

const VEHICLE_MAX_SPEED: u8 = 5;
const CLASSES: [(&str, &str); 5] = [
    ("vehicle", "Lane"),
    ("crosswalk", "Crossing"),
    ("bikeLane", "BikeLane"),
    ("sidewalk", "Sidewalk"),
    ("trackedVehicle", "TramTrack"),
];

pub(super) fn signals(spat: Field) -> Result<Message, Skip> {
    let phase = |event: Field| {
        let likely = event.whole("timing/likelyTime").filter(|mark| *mark < 36_000);
        Ok(Phase {
            state: event.required("eventState")?,
            end: likely.or_else(|| event.whole("timing/minEndTime")),
        })
    };
    let group = |group: Field| {
        Ok((group.required("signalGroup")?, group.items("state-time-speed").map(phase).try_collect()?))
    };
    let junction = |state: Field| {
        let minute = state.whole("moy").or_else(|| spat.whole("timeStamp"));
        Ok(Signals {
            junction: junction_id(state.at("id"))?,
            stamp: state
                .whole("timeStamp")
                .map_or(Stamp::None, |milliseconds| Stamp::InMinute(minute, milliseconds)),
            groups: state.items("states").map(group).try_collect()?,
        })
    };
    spat.items("intersections").map(junction).try_collect().map(Message::Signals)
}

pub(super) fn map(data: Field) -> Result<Message, Skip> {
    let junction = |geometry: Field| {
        Ok(JunctionMap {
            junction: junction_id(geometry.at("id"))?,
            revision: geometry.required("revision")?,
            origin: position(geometry.at("refPoint")).ok_or_else(|| lacks("refPoint"))?,
            lane_width: geometry.whole::<u16>("laneWidth").map(|centimetres| f64::from(centimetres) / 100.0),
            speed_limit: limit(geometry),
            lanes: geometry.items("laneSet").map(lane).try_collect()?,
        })
    };
    data.items("intersections").map(junction).try_collect().map(Message::Map)
}

fn lane(lane: Field) -> Result<MapLane, Skip> {
    let (kind, computed, nodes) =
        (lane.at("laneAttributes/laneType"), lane.at("nodeList/computed"), || lane.items("nodeList/nodes"));
    let steps = |field: Field, path: &str| field.whole::<i16>(path).map(f64::from);
    let node = |node: Field| {
        let step = node.at("delta/node-XY1|node-XY2|node-XY3|node-XY4|node-XY5|node-XY6");
        let step = steps(step, "x")
            .zip(steps(step, "y"))
            .map(|centimetres| Node::Step(Coord::from(centimetres) / 100.0));
        step.or_else(|| position(node.at("delta/node-LatLon")).map(Node::Place))
    };
    let connection = |to: Field| {
        let junction =
            to.has("remoteIntersection").then(|| junction_id(to.at("remoteIntersection"))).transpose()?;
        Ok(Connection {
            lane: to.required("connectingLane/lane")?,
            junction,
            signal_group: to.whole("signalGroup"),
            may_turn_on_red: turns_on_red(to.at("connectingLane/maneuver")).contains(&true),
        })
    };
    let course = computed.whole("referenceLaneId").map(|reference| {
        let pair = |paths: [&str; 2]| paths.map(|path| steps(computed, path).unwrap_or(0.0));
        let offset = pair(["offsetXaxis/small|large", "offsetYaxis/small|large"]);
        Course::computed(
            reference,
            offset,
            steps(computed, "rotateXY").unwrap_or(0.0),
            pair(["scaleXaxis", "scaleYaxis"]),
        )
    });
    let class = CLASSES.into_iter().find(|(key, _)| kind.has(key)).map(|(_, class)| class);
    Ok(MapLane {
        id: lane.required("laneID")?,
        class: if kind.is("vehicle/restrictedToBusUse") { Some("BusLane") } else { class },
        is_ingress: lane.is("laneAttributes/directionalUse/ingressPath"),
        is_egress: lane.is("laneAttributes/directionalUse/egressPath"),
        speed_limit: nodes().flat_map(|node| node.items("attributes/data")).find_map(limit),
        extra_width: nodes().next().and_then(|node| steps(node, "attributes/dWidth")).unwrap_or(0.0) / 100.0,
        course: course.unwrap_or_else(|| Course::Nodes(nodes().map_while(node).collect())),
        turns_on_red: turns_on_red(lane.at("maneuvers")),
        connections: lane.items("connectsTo").map(connection).try_collect()?,
    })
}

fn turns_on_red(allowed: Field) -> [bool; 2] {
    ["maneuverLeftTurnOnRedAllowed", "maneuverRightTurnOnRedAllowed"].map(|manoeuvre| allowed.is(manoeuvre))
}

fn limit(owner: Field) -> Option<f64> {
    speed_limit(
        owner
            .items("speedLimits")
            .find(|limit| limit.whole("type") == Some(VEHICLE_MAX_SPEED))?
            .whole("speed")?,
    )
}

fn junction_id(reference: Field) -> Result<JunctionId, Skip> {
    Ok(JunctionId { region: reference.whole("region"), id: reference.required("id")? })
}
