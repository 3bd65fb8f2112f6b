//! CPM in UPER: the technical report's version 1, and the standard's version 2.

use c_its_parser::standards::cdd_2_2_1::etsi_its_cdd as cdd;
use c_its_parser::standards::cpm_1::cpm_pdu_descriptions as first;
use c_its_parser::standards::cpm_2_1_1::cpm_pdu_descriptions::CollectivePerceptionMessage;
use c_its_parser::standards::cpm_2_1_1::cpm_perceived_object_container::PerceivedObjectContainer;
use geo_types::Coord;

use super::clock::{Stamp, from_its};
use super::etsi::uper;
use super::message::{Object, Perception, Skip, class_of, coded_place, measure};
use crate::spatial::direction_of;

pub const PERCEIVED_OBJECTS: u8 = 5;

/// A roadside unit measures east and north. A vehicle measures forward and left, and relative to its own speed.
pub fn first_version(bytes: &[u8]) -> Result<Perception, Skip> {
    let first::CPM { header, cpm } = uper("CPM", bytes)?;
    let (parameters, mut heading, mut own_velocity) = (cpm.cpm_parameters, Some(90.0), Some(Coord::zero()));
    if let Some(first::StationDataContainer::originatingVehicleContainer(vehicle)) =
        &parameters.station_data_container
    {
        let course = measure(vehicle.heading.heading_value.0, 10.0, 3601.0);
        heading = vehicle
            .vehicle_orientation_angle
            .as_ref()
            .and_then(|angle| measure(angle.value.0, 10.0, 3601.0))
            .or(course);
        own_velocity = course
            .zip(measure(vehicle.speed.speed_value.0, 100.0, 16_383.0))
            .map(|(course, speed)| direction_of(course) * speed);
    }
    let forward = direction_of(heading.unwrap_or_default());
    let turned = |along: Coord| forward * along.x + Coord { x: -forward.y, y: forward.x } * along.y;
    let object = |seen: &first::PerceivedObject| {
        let likeliest =
            seen.classification.iter().flat_map(|all| &all.0).max_by_key(|class| class.confidence.0 % 101);
        let class = likeliest.and_then(|class| match &class.class {
            // The report numbers vehicles and persons in its own way.
            first::ObjectClassClass::vehicle(vehicle) => match vehicle.r_type.0 {
                kind @ 1..=9 => class_of(kind + 2),
                _ => Some("Vehicle"),
            },
            first::ObjectClassClass::person(person) => {
                Some(if person.r_type.0 == 3 { "Bicycle" } else { "Pedestrian" })
            }
            _ => None,
        });
        let sides = [&seen.planar_object_dimension1, &seen.planar_object_dimension2]
            .map(|side| measure(side.as_ref()?.value.0, 10.0, 1023.0));
        Object {
            id: Some(seen.object_id.0.into()),
            milliseconds: seen.time_of_measurement.0.saturating_neg(),
            class,
            offset: turned(
                Coord { x: seen.x_distance.value.0.into(), y: seen.y_distance.value.0.into() } / 100.0,
            ),
            velocity: components(seen.x_speed.value.0, seen.y_speed.value.0)
                .zip(own_velocity)
                .map(|(relative, own)| turned(relative) + own),
            yaw: seen
                .yaw_angle
                .as_ref()
                .and_then(|yaw| Some(measure(yaw.value.0, 10.0, 3601.0)? + 90.0 - heading?)),
            // Senders disagree on which of the two is the length.
            size: if sides[0] < sides[1] && sides[0].is_some() { [sides[1], sides[0]] } else { sides },
        }
    };
    let position = &parameters.management_container.reference_position;
    Ok(Perception {
        station: header.station_id.0,
        stamp: Stamp::Delta(cpm.generation_delta_time.0),
        origin: heading.and(coded_place(position.longitude.0, position.latitude.0)),
        objects: parameters.perceived_object_container.iter().flat_map(|all| &all.0).map(object).collect(),
    })
}

pub fn second_version(bytes: &[u8]) -> Result<Perception, Skip> {
    let CollectivePerceptionMessage { header, payload } = uper("CPM", bytes)?;
    let mut objects = Vec::new();
    for container in
        payload.cpm_containers.0.0.iter().filter(|container| container.container_id.0 == PERCEIVED_OBJECTS)
    {
        let perceived: PerceivedObjectContainer = uper("CPM", container.container_data.as_bytes())?;
        objects.extend(perceived.perceived_objects.0.iter().map(object));
    }
    let (management, station) = (payload.management_container, header.station_id.0);
    let origin =
        coded_place(management.reference_position.longitude.0, management.reference_position.latitude.0);
    Ok(Perception { station, stamp: Stamp::Full(from_its(management.reference_time.0)), origin, objects })
}

fn object(seen: &cdd::PerceivedObject) -> Object {
    let likeliest =
        seen.classification.iter().flat_map(|all| &all.0).max_by_key(|class| class.confidence.0 % 101);
    let degrees = |angle: &cdd::CartesianAngle| measure(angle.value.0, 10.0, 3601.0);
    Object {
        id: seen.object_id.as_ref().map(|id| id.0),
        milliseconds: seen.measurement_delta_time.0,
        class: likeliest.and_then(|class| match &class.object_class {
            cdd::ObjectClass::vehicleSubClass(kind) => class_of(kind.0),
            cdd::ObjectClass::vruSubClass(cdd::VruProfileAndSubprofile::pedestrian(_)) => Some("Pedestrian"),
            cdd::ObjectClass::vruSubClass(cdd::VruProfileAndSubprofile::bicyclistAndLightVruVehicle(_)) => {
                Some("Bicycle")
            }
            cdd::ObjectClass::vruSubClass(cdd::VruProfileAndSubprofile::motorcyclist(_)) => {
                Some("Motorcycle")
            }
            _ => None,
        }),
        offset: Coord {
            x: seen.position.x_coordinate.value.0.into(),
            y: seen.position.y_coordinate.value.0.into(),
        } / 100.0,
        velocity: seen.velocity.as_ref().and_then(|velocity| match velocity {
            cdd::Velocity3dWithConfidence::cartesianVelocity(own) => {
                components(own.x_velocity.value.0, own.y_velocity.value.0)
            }
            cdd::Velocity3dWithConfidence::polarVelocity(own) => Some(
                direction_of(90.0 - degrees(&own.velocity_direction)?)
                    * measure(own.velocity_magnitude.speed_value.0, 100.0, 16_383.0)?,
            ),
        }),
        yaw: seen.angles.as_ref().and_then(|angles| degrees(&angles.z_angle)),
        size: [&seen.object_dimension_x, &seen.object_dimension_y]
            .map(|side| measure(side.as_ref()?.value.0, 10.0, 255.0)),
    }
}

fn components(x: i16, y: i16) -> Option<Coord> {
    measure(x, 100.0, 16_383.0).zip(measure(y, 100.0, 16_383.0)).map(Coord::from)
}
