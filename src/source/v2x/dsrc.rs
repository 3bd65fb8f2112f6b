//! Signal phases and maps in UPER, which ETSI and SAE share.

use c_its_parser::standards::dsrc_2_2_1::etsi_its_dsrc as dsrc;
use geo_types::Coord;

use super::clock::Stamp;
use super::dsrc_schema::{IntersectionGeometry, IntersectionState, MapData, MovementEvent, Spat};
use super::message::{
    Connection, Course, JunctionId, JunctionMap, MapLane, Message, Node, Phase, Signals, coded_place,
    speed_limit,
};

pub fn signals(spat: &Spat) -> Message {
    let phase = |event: &MovementEvent| Phase {
        state: event.state as u8,
        end: event
            .timing
            .as_ref()
            .map(|timing| timing.likely_end.filter(|mark| *mark < 36_000).unwrap_or(timing.earliest_end)),
    };
    let junction = |state: &IntersectionState| {
        let minute = state.minute.as_ref().or(spat.time_stamp.as_ref()).map(|minute| minute.0);
        Signals {
            junction: junction_id(&state.id),
            stamp: state
                .time_stamp
                .as_ref()
                .map_or(Stamp::None, |milliseconds| Stamp::InMinute(minute, milliseconds.0)),
            groups: state
                .states
                .iter()
                .map(|group| (group.signal_group, group.events.iter().map(phase).collect()))
                .collect(),
        }
    };
    Message::Signals(spat.intersections.iter().map(junction).collect())
}

/// `shift` is added to longitudes, whose range starts one step later in SAE's schema.
pub fn map(data: &MapData, shift: i32) -> Message {
    let junction = |geometry: &IntersectionGeometry| {
        Some(JunctionMap {
            junction: junction_id(&geometry.id),
            revision: geometry.revision.0,
            origin: coded_place(geometry.ref_point.long.0.saturating_add(shift), geometry.ref_point.lat.0)?,
            lane_width: geometry.lane_width.as_ref().map(|width| f64::from(width.0) / 100.0),
            speed_limit: geometry.speed_limits.as_ref().and_then(limit),
            lanes: geometry.lane_set.0.iter().map(|own| lane(own, shift)).collect(),
        })
    };
    Message::Map(data.intersections.iter().flatten().filter_map(junction).collect())
}

fn lane(lane: &dsrc::GenericLane, shift: i32) -> MapLane {
    let nodes = if let dsrc::NodeListXY::nodes(nodes) = &lane.node_list { &nodes.0[..] } else { &[] };
    let attributes = || nodes.iter().filter_map(|node| node.attributes.as_ref());
    let mut data = attributes().flat_map(|all| &all.data).flat_map(|data| &data.0);
    let connection = |to: &dsrc::Connection| Connection {
        lane: to.connecting_lane.lane.0,
        junction: to.remote_intersection.as_ref().map(junction_id),
        signal_group: to.signal_group.as_ref().map(|group| group.0),
        may_turn_on_red: turns_on_red(to.connecting_lane.maneuver.as_ref()).contains(&true),
    };
    MapLane {
        id: lane.lane_id.0,
        class: match &lane.lane_attributes.lane_type {
            dsrc::LaneTypeAttributes::vehicle(uses) => {
                Some(if uses.0.get(3).is_some_and(|buses_only| *buses_only) { "BusLane" } else { "Lane" })
            }
            dsrc::LaneTypeAttributes::crosswalk(_) => Some("Crossing"),
            dsrc::LaneTypeAttributes::bikeLane(_) => Some("BikeLane"),
            dsrc::LaneTypeAttributes::sidewalk(_) => Some("Sidewalk"),
            dsrc::LaneTypeAttributes::trackedVehicle(_) => Some("TramTrack"),
            _ => None,
        },
        is_ingress: lane.lane_attributes.directional_use.0[0],
        is_egress: lane.lane_attributes.directional_use.0[1],
        speed_limit: data.find_map(|datum| {
            if let dsrc::LaneDataAttribute::speedLimits(limits) = datum { limit(limits) } else { None }
        }),
        extra_width: nodes
            .first()
            .and_then(|node| node.attributes.as_ref()?.d_width.as_ref())
            .map_or(0.0, |more| f64::from(more.0) / 100.0),
        course: match &lane.node_list {
            dsrc::NodeListXY::computed(computed) => computed_course(computed),
            _ => Course::Nodes(nodes.iter().map_while(|own| node(&own.delta, shift)).collect()),
        },
        turns_on_red: turns_on_red(lane.maneuvers.as_ref()),
        connections: lane.connects_to.iter().flat_map(|all| &all.0).map(connection).collect(),
    }
}

fn turns_on_red(allowed: Option<&dsrc::AllowedManeuvers>) -> [bool; 2] {
    [4, 5].map(|bit| allowed.is_some_and(|allowed| allowed.0[bit]))
}

fn node(delta: &dsrc::NodeOffsetPointXY, shift: i32) -> Option<Node> {
    use dsrc::NodeOffsetPointXY as Delta;
    let (x, y) = match delta {
        Delta::node_XY1(step) => (step.x.0, step.y.0),
        Delta::node_XY2(step) => (step.x.0, step.y.0),
        Delta::node_XY3(step) => (step.x.0, step.y.0),
        Delta::node_XY4(step) => (step.x.0, step.y.0),
        Delta::node_XY5(step) => (step.x.0, step.y.0),
        Delta::node_XY6(step) => (step.x.0, step.y.0),
        Delta::node_LatLon(place) => {
            return coded_place(place.lon.0.saturating_add(shift), place.lat.0).map(Node::Place);
        }
        Delta::regional(_) => return None,
    };
    Some(Node::Step(Coord { x: x.into(), y: y.into() } / 100.0))
}

fn computed_course(computed: &dsrc::ComputedLane) -> Course {
    let x = match &computed.offset_xaxis {
        dsrc::ComputedLaneOffsetXaxis::small(offset) => offset.0,
        dsrc::ComputedLaneOffsetXaxis::large(offset) => offset.0,
    };
    let y = match &computed.offset_yaxis {
        dsrc::ComputedLaneOffsetYaxis::small(offset) => offset.0,
        dsrc::ComputedLaneOffsetYaxis::large(offset) => offset.0,
    };
    let scale = [&computed.scale_xaxis, &computed.scale_yaxis]
        .map(|steps| steps.as_ref().map_or(0.0, |steps| steps.0.into()));
    Course::computed(
        computed.reference_lane_id.0,
        [x.into(), y.into()],
        computed.rotate_xy.as_ref().map_or(0.0, |angle| angle.0.into()),
        scale,
    )
}

fn limit(limits: &dsrc::SpeedLimitList) -> Option<f64> {
    speed_limit(limits.0.iter().find(|limit| limit.r_type == dsrc::SpeedLimitType::vehicleMaxSpeed)?.speed.0)
}

fn junction_id(reference: &dsrc::IntersectionReferenceID) -> JunctionId {
    JunctionId { region: reference.region.as_ref().map(|region| region.0), id: reference.id.0 }
}
