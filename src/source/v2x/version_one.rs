//! CAM of protocol version 1, where it differs from version 2. A last container that
//! gives no facts is typed as empty, so it is left unread.
#![allow(dead_code, reason = "fields are there to be decoded past")]

use c_its_parser::standards::cam_1_4_1::cam_pdu_descriptions::{BasicContainer, LowFrequencyContainer};
use c_its_parser::standards::cdd_1_3_1_1::its_container as its;
use rasn::prelude::*;

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
pub struct Cam {
    pub header: its::ItsPduHeader,
    pub generation_delta_time: u16,
    pub parameters: CamParameters,
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
#[non_exhaustive]
pub struct CamParameters {
    pub basic: BasicContainer,
    pub high_frequency: HighFrequency,
    pub low_frequency: Option<LowFrequencyContainer>,
    special_vehicle: Option<()>,
}

#[derive(AsnType, Decode)]
#[rasn(choice, automatic_tags)]
#[non_exhaustive]
pub enum HighFrequency {
    Vehicle(Vehicle),
    RoadsideUnit(()),
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
pub struct Vehicle {
    pub heading: its::Heading,
    pub speed: its::Speed,
    drive_direction: its::DriveDirection,
    pub length: its::VehicleLength,
    pub width: its::VehicleWidth,
    pub acceleration: its::LongitudinalAcceleration,
    #[rasn(value("-30000..=30001"))]
    curvature: i16,
    curvature_confidence: its::CurvatureConfidence,
    curvature_calculation_mode: its::CurvatureCalculationMode,
    yaw_rate: its::YawRate,
    acceleration_control: Option<its::AccelerationControl>,
    lane_position: Option<its::LanePosition>,
    steering_wheel_angle: Option<its::SteeringWheelAngle>,
    lateral_acceleration: Option<its::LateralAcceleration>,
    vertical_acceleration: Option<its::VerticalAcceleration>,
    performance_class: Option<its::PerformanceClass>,
    tolling_zone: Option<TollingZone>,
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
struct TollingZone {
    latitude: its::Latitude,
    longitude: its::Longitude,
    id: Option<its::ProtectedZoneID>,
}
