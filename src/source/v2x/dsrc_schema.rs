//! The outer types of SPaT and MAP, wide enough for ETSI's schema and for SAE's up to 2024.
//!
//! SAE allows time marks past 36,001, and adds a road authority to each junction, which the decoder
//! only steps over if a field stands for it. A field of type `()` is last, and is left unread.
#![allow(dead_code, reason = "fields are there to be decoded past")]

use c_its_parser::standards::dsrc_2_2_1::etsi_its_dsrc as etsi;
use rasn::prelude::*;

/// With ETSI's header.
#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
pub struct Headed<Body> {
    version: u8,
    kind: u8,
    station: u32,
    pub body: Body,
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
#[non_exhaustive]
pub struct Spat {
    pub time_stamp: Option<etsi::MinuteOfTheYear>,
    name: Option<etsi::DescriptiveName>,
    #[rasn(size("1..=32"))]
    pub intersections: Vec<IntersectionState>,
    regional: Option<()>,
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
#[non_exhaustive]
pub struct IntersectionState {
    name: Option<etsi::DescriptiveName>,
    pub id: etsi::IntersectionReferenceID,
    revision: etsi::MsgCount,
    status: etsi::IntersectionStatusObject,
    pub minute: Option<etsi::MinuteOfTheYear>,
    pub time_stamp: Option<etsi::DSecond>,
    enabled_lanes: Option<etsi::EnabledLaneList>,
    #[rasn(size("1..=255"))]
    pub states: Vec<MovementState>,
    assistance: Option<etsi::ManeuverAssistList>,
    regional: Option<etsi::IntersectionStateRegional>,
    #[rasn(extension_addition)]
    authority: Option<()>,
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
#[non_exhaustive]
pub struct MovementState {
    name: Option<etsi::DescriptiveName>,
    pub signal_group: u8,
    #[rasn(size("1..=16"))]
    pub events: Vec<MovementEvent>,
    assistance: Option<etsi::ManeuverAssistList>,
    regional: Option<etsi::MovementStateRegional>,
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
#[non_exhaustive]
pub struct MovementEvent {
    pub state: etsi::MovementPhaseState,
    pub timing: Option<Timing>,
    speeds: Option<etsi::AdvisorySpeedList>,
    regional: Option<etsi::MovementEventRegional>,
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
pub struct Timing {
    start: Option<u16>,
    pub earliest_end: u16,
    latest_end: Option<u16>,
    pub likely_end: Option<u16>,
    confidence: Option<etsi::TimeIntervalConfidence>,
    next: Option<u16>,
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
#[non_exhaustive]
pub struct MapData {
    time_stamp: Option<etsi::MinuteOfTheYear>,
    revision: etsi::MsgCount,
    layer_type: Option<etsi::LayerType>,
    layer_id: Option<etsi::LayerID>,
    #[rasn(size("1..=32"))]
    pub intersections: Option<Vec<IntersectionGeometry>>,
    road_segments: Option<()>,
    parameters: Option<()>,
    restrictions: Option<()>,
    regional: Option<()>,
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
#[non_exhaustive]
pub struct IntersectionGeometry {
    name: Option<etsi::DescriptiveName>,
    pub id: etsi::IntersectionReferenceID,
    pub revision: etsi::MsgCount,
    pub ref_point: etsi::Position3D,
    pub lane_width: Option<etsi::LaneWidth>,
    pub speed_limits: Option<etsi::SpeedLimitList>,
    pub lane_set: etsi::LaneList,
    priorities: Option<etsi::PreemptPriorityList>,
    regional: Option<etsi::IntersectionGeometryRegional>,
    #[rasn(extension_addition)]
    authority: Option<()>,
}
