//! ETSI's messages in UPER.

use c_its_parser::standards::cam_1_4_1::cam_pdu_descriptions::{
    self as cam, BasicContainer, LowFrequencyContainer,
};
use c_its_parser::standards::cdd_1_3_1_1::its_container as its;
use c_its_parser::standards::denm_1_3_1::denm_pdu_descriptions::ManagementContainer;

use super::clock::{Stamp, from_its};
use super::dsrc_schema::Headed;
use super::message::{Event, Message, Skip, State, Station, class_of, coded_place, kmh, measure};
use super::{denm, dsrc, perception, version_one};

pub fn decode(bytes: &[u8]) -> Result<Message, Skip> {
    let [version, kind, ..] = *bytes else { return Err(Skip::Damaged("its message is empty".into())) };
    Ok(match (kind, version) {
        (1, 1) => {
            let containers = uper::<denm::Denm<denm::FirstSituation>>("DENM", bytes)?.containers;
            event(
                &containers.management,
                containers.situation.map(|situation| (situation.cause, situation.subcause)),
            )
        }
        (1, 2) => {
            let containers = uper::<denm::Denm<denm::Situation>>("DENM", bytes)?.containers;
            event(
                &containers.management,
                containers.situation.map(|situation| (situation.cause, situation.subcause)),
            )
        }
        (2, 1) => {
            let version_one::Cam { header, generation_delta_time, parameters } = uper("CAM", bytes)?;
            let state = match &parameters.high_frequency {
                version_one::HighFrequency::Vehicle(own) => {
                    motion(&own.heading, &own.speed, &own.acceleration, &own.length, &own.width)
                }
                version_one::HighFrequency::RoadsideUnit(()) => State::default(),
            };
            station(&header, generation_delta_time, &parameters.basic, state, parameters.low_frequency)
        }
        (2, 2) => {
            let cam::CAM { header, cam } = uper("CAM", bytes)?;
            let parameters = cam.cam_parameters;
            let state = match &parameters.high_frequency_container {
                cam::HighFrequencyContainer::basicVehicleContainerHighFrequency(own) => motion(
                    &own.heading,
                    &own.speed,
                    &own.longitudinal_acceleration,
                    &own.vehicle_length,
                    &own.vehicle_width,
                ),
                _ => State::default(),
            };
            station(
                &header,
                cam.generation_delta_time.0,
                &parameters.basic_container,
                state,
                parameters.low_frequency_container,
            )
        }
        (4, 1 | 2) => dsrc::signals(&uper::<Headed<_>>("SPATEM", bytes)?.body),
        (5, 1 | 2) => dsrc::map(&uper::<Headed<_>>("MAPEM", bytes)?.body, 0),
        (14, 1) => Message::Perception(perception::first_version(bytes)?),
        (14, 2) => Message::Perception(perception::second_version(bytes)?),
        _ => {
            let names = [(6, "IVIM"), (9, "SREM"), (10, "SSEM"), (13, "RTCMEM"), (16, "VAM")];
            let name =
                names.iter().find(|(known, _)| *known == kind).map(|(_, name)| format!("{name} messages"));
            return Err(Skip::Foreign(
                name.unwrap_or_else(|| format!("ETSI messages of type {kind}, version {version}")),
            ));
        }
    })
}

pub fn uper<T: rasn::Decode>(kind: &str, bytes: &[u8]) -> Result<T, Skip> {
    rasn::uper::decode(bytes)
        .map_err(|error| Skip::Damaged(format!("its {kind} cannot be decoded: {}", error.kind)))
}

fn motion(
    heading: &its::Heading,
    speed: &its::Speed,
    acceleration: &its::LongitudinalAcceleration,
    length: &its::VehicleLength,
    width: &its::VehicleWidth,
) -> State {
    State {
        position: None,
        speed: measure(speed.speed_value.0, 100.0, 16_383.0).map(kmh),
        heading: measure(heading.heading_value.0, 10.0, 3601.0),
        acceleration: measure(acceleration.longitudinal_acceleration_value.0, 10.0, 161.0),
        // The code before "unavailable" is "out of range".
        length: measure(length.vehicle_length_value.0, 10.0, 1022.0),
        width: measure(width.0, 10.0, 61.0),
    }
}

fn station(
    header: &its::ItsPduHeader,
    delta: u16,
    basic: &BasicContainer,
    state: State,
    slow: Option<LowFrequencyContainer>,
) -> Message {
    let slow = slow.and_then(|slow| match slow {
        LowFrequencyContainer::basicVehicleContainerLowFrequency(slow) => Some(slow),
        _ => None,
    });
    let position = &basic.reference_position;
    Message::Station(Station {
        id: header.station_id.0.to_string(),
        stamp: Stamp::Delta(delta),
        class: class_of(basic.station_type.0),
        role: slow.as_ref().map(|slow| slow.vehicle_role as u8),
        state: State { position: coded_place(position.longitude.0, position.latitude.0), ..state },
        lights: slow.map(|slow| std::array::from_fn(|light| slow.exterior_lights.0[light])),
        gives_centre: false,
    })
}

fn event(management: &ManagementContainer, cause: Option<(u8, u8)>) -> Message {
    let position = &management.event_position;
    Message::Event(Event {
        station: management.action_id.originating_station_id.0,
        number: management.action_id.sequence_number.0,
        detected: from_its(management.detection_time.0),
        reference: from_its(management.reference_time.0),
        validity_seconds: management.validity_duration.0,
        is_terminated: management.termination.is_some(),
        position: coded_place(position.longitude.0, position.latitude.0),
        cause,
    })
}
