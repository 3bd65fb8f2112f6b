//! What V2X messages say, whatever their encoding. Units are metres, seconds, km/h and degrees.

use geo_types::Coord;

use super::clock::Stamp;
use crate::model::Time;
pub(super) use crate::source::kilometres_per_hour as kmh;

pub enum Message {
    Station(Station),
    Signals(Vec<Signals>),
    Map(Vec<JunctionMap>),
    Event(Event),
    Perception(Perception),
}

/// Why a packet gives no message.
pub enum Skip {
    /// It is sound, and of a kind that has no facts. The text is a plural.
    Foreign(String),
    Damaged(String),
}

/// A CAM, VAM, BSM or PSM.
#[derive(Default)]
pub struct Station {
    pub id: String,
    pub stamp: Stamp,
    pub class: Option<&'static str>,
    /// ETSI's number for it.
    pub role: Option<u8>,
    pub state: State,
    /// In the order of [`LIGHTS`].
    pub lights: Option<[bool; 8]>,
    /// SAE's position is the centre of the vehicle, and ETSI's the middle of its front.
    pub gives_centre: bool,
}

/// `None` stands for unavailable.
#[derive(Default)]
pub struct State {
    pub position: Option<Coord>,
    pub speed: Option<f64>,
    pub heading: Option<f64>,
    pub acceleration: Option<f64>,
    pub length: Option<f64>,
    pub width: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct JunctionId {
    pub region: Option<u16>,
    pub id: u16,
}

pub struct Signals {
    pub junction: JunctionId,
    pub stamp: Stamp,
    /// Each signal group with its phases, from the current one on.
    pub groups: Vec<(u8, Vec<Phase>)>,
}

pub struct Phase {
    /// A `MovementPhaseState`.
    pub state: u8,
    /// A `TimeMark`: the likely end, or else the earliest.
    pub end: Option<u16>,
}

pub struct JunctionMap {
    pub junction: JunctionId,
    pub revision: u8,
    pub origin: Coord,
    pub lane_width: Option<f64>,
    pub speed_limit: Option<f64>,
    pub lanes: Vec<MapLane>,
}

pub struct MapLane {
    pub id: u8,
    /// `None` for medians, markings and parking.
    pub class: Option<&'static str>,
    pub is_ingress: bool,
    pub is_egress: bool,
    pub speed_limit: Option<f64>,
    /// Metres more than the junction's lane width, at its first node.
    pub extra_width: f64,
    pub course: Course,
    pub connections: Vec<Connection>,
    /// Whether a left turn, and whether a right turn, is allowed on red from it.
    pub turns_on_red: [bool; 2],
}

/// From the junction outward.
pub enum Course {
    Nodes(Vec<Node>),
    /// Another lane, scaled and turned clockwise about its first node, and then moved.
    Computed {
        reference: u8,
        offset: Coord,
        degrees: f64,
        scale: Coord,
    },
}

pub enum Node {
    /// Metres east and north of the node before, or of the origin.
    Step(Coord),
    Place(Coord),
}

pub struct Connection {
    pub lane: u8,
    /// Where the lane is another junction's.
    pub junction: Option<JunctionId>,
    pub signal_group: Option<u8>,
    pub may_turn_on_red: bool,
}

/// A DENM.
pub struct Event {
    pub station: u32,
    pub number: u16,
    pub detected: Time,
    /// Each update has a later one.
    pub reference: Time,
    pub validity_seconds: u32,
    pub is_terminated: bool,
    pub position: Option<Coord>,
    /// The cause code and its subcode.
    pub cause: Option<(u8, u8)>,
}

/// A CPM.
pub struct Perception {
    pub station: u32,
    pub stamp: Stamp,
    pub origin: Option<Coord>,
    pub objects: Vec<Object>,
}

pub struct Object {
    pub id: Option<u16>,
    /// When it was measured, after the message's time.
    pub milliseconds: i16,
    pub class: Option<&'static str>,
    /// Metres, and metres a second, east and north.
    pub offset: Coord,
    pub velocity: Option<Coord>,
    /// Counter-clockwise from east.
    pub yaw: Option<f64>,
    pub size: [Option<f64>; 2],
}

pub const LIGHTS: [&str; 8] =
    ["LowBeam", "HighBeam", "LeftTurn", "RightTurn", "DaytimeRunning", "Reverse", "Fog", "Parking"];

/// By ETSI's station type.
pub fn class_of(station_type: u8) -> Option<&'static str> {
    Some(match station_type {
        1 => "Pedestrian",
        2 => "Bicycle",
        3 | 4 => "Motorcycle",
        5 => "Car",
        6 => "Bus",
        7 => "Van",
        8 => "Truck",
        9 | 10 | 14 => "Vehicle",
        11 => "Tram",
        12 => "VulnerableRoadUser",
        15 => "RoadsideUnit",
        _ => return None,
    })
}

/// The codes for "unavailable" lie outside the globe.
pub fn place(longitude: f64, latitude: f64) -> Option<Coord> {
    (longitude.abs() <= 180.0 && latitude.abs() <= 90.0).then_some(Coord { x: longitude, y: latitude })
}

/// From tenths of a microdegree.
pub fn coded_place(longitude: i32, latitude: i32) -> Option<Coord> {
    place(f64::from(longitude) / 1e7, f64::from(latitude) / 1e7)
}

/// `code` in steps of one `per`-th, unless it is `unavailable` or beyond.
pub fn measure(code: impl Into<f64>, per: f64, unavailable: f64) -> Option<f64> {
    Some(code.into()).filter(|code| *code < unavailable).map(|code| code / per)
}

/// From `Velocity`, in steps of 0.02 m/s. Limits are whole km/h, which those steps only come near.
pub fn speed_limit(code: u16) -> Option<f64> {
    measure(code, 50.0, 8191.0).map(|speed| kmh(speed).round()).filter(|limit| *limit > 0.0)
}

impl Course {
    /// From centimetres, steps of 0.0125°, and steps of 0.05% more than whole.
    pub fn computed(reference: u8, offset: [f64; 2], rotation: f64, scale: [f64; 2]) -> Self {
        Self::Computed {
            reference,
            offset: Coord::from(offset) / 100.0,
            degrees: rotation / 80.0,
            scale: scale.map(|steps| 1.0 + steps / 2000.0).into(),
        }
    }
}

impl JunctionId {
    /// Ids are unique only within a region.
    pub fn name(self, kind: &str) -> String {
        match self.region {
            Some(region @ 1..) => format!("{kind}_{region}_{}", self.id),
            _ => format!("{kind}_{}", self.id),
        }
    }

    /// A lane or a signal group of this junction.
    pub fn part(self, kind: &str, number: u8) -> String {
        format!("{}_{number}", self.name(kind))
    }
}

impl Event {
    /// Seconds, where a DENM states none.
    pub const USUAL_VALIDITY: u32 = 600;
}
