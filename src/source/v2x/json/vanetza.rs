//! Vanetza-NAP, which writes metres, seconds and degrees, but leaves the codes for "unavailable" as they are.

use geo_types::Coord;

use super::{Field, lacks, vanetza_junction};
use crate::source::v2x::clock::{Stamp, from_its};
use crate::source::v2x::message::{
    Event, Message, Object, Perception, Skip, State, Station, class_of, kmh, measure, place,
};
use crate::source::v2x::perception::PERCEIVED_OBJECTS;
use crate::spatial::direction_of;

const LIGHTS: [&str; 8] = [
    "lowBeamHeadlightsOn",
    "highBeamHeadlightsOn",
    "leftTurnSignalOn",
    "rightTurnSignalOn",
    "daytimeRunningLightsOn",
    "reverseLightOn",
    "fogLightOn",
    "parkingLightsOn",
];

/// What an application sends to the gateway has no envelope, and so comes from the station 0.
pub(super) fn decode(record: Field) -> Result<Message, Skip> {
    let body = if record.has("fields") { record.at("fields/cam|vam|denm|spat|map|payload") } else { record };
    let sender =
        record.whole("fields/header/stationId|stationID").or_else(|| record.whole("stationID")).unwrap_or(0);
    if body.has("camParameters|vamParameters") {
        station(sender, body)
    } else if body.has("management") {
        event(body)
    } else if body.has("cpmContainers") {
        Ok(perception(sender, body))
    } else if body.has("intersections") {
        if body.has("msgIssueRevision") {
            vanetza_junction::map(body)
        } else {
            vanetza_junction::signals(body)
        }
    } else if record.has("fields/header") {
        Err(Skip::Foreign("Vanetza records of other message types".into()))
    } else {
        Err(lacks("fields"))
    }
}

fn station(id: u32, body: Field) -> Result<Message, Skip> {
    let all = body.at("camParameters|vamParameters");
    let fast = if all.has("vruHighFrequencyContainer") {
        all.at("vruHighFrequencyContainer")
    } else {
        all.at("highFrequencyContainer/basicVehicleContainerHighFrequency")
    };
    let slow = all.at("lowFrequencyContainer/basicVehicleContainerLowFrequency");
    let below = |path: &str, unavailable| measure(fast.number(path)?, 1.0, unavailable);
    Ok(Message::Station(Station {
        id: id.to_string(),
        stamp: Stamp::Delta(body.required("generationDeltaTime")?),
        class: all.whole("basicContainer/stationType").and_then(class_of),
        role: slow.whole("vehicleRole"),
        state: State {
            position: position(all.at("basicContainer/referencePosition")),
            speed: below("speed/speedValue", 163.83).map(kmh),
            heading: below("heading/headingValue|value", 360.1),
            acceleration: below("longitudinalAcceleration/longitudinalAccelerationValue|value", 16.1),
            length: below("vehicleLength/vehicleLengthValue", 102.2),
            width: below("vehicleWidth", 6.1),
        },
        lights: slow.has("exteriorLights").then(|| LIGHTS.map(|light| slow.at("exteriorLights").is(light))),
        gives_centre: false,
    }))
}

fn event(body: Field) -> Result<Message, Skip> {
    let (management, kind) = (body.at("management"), body.at("situation/eventType"));
    let time = |key: &str| management.number(key).map(its_seconds).ok_or_else(|| lacks(key));
    // Release 2 names the cause, as in `wrongWayDriving14`.
    let named = kind.at("ccAndScc").0.as_object().and_then(|choice| choice.keys().next()).and_then(|name| {
        Some((
            name.trim_start_matches(|c: char| !c.is_ascii_digit()).parse().ok()?,
            kind.at("ccAndScc").whole(name)?,
        ))
    });
    Ok(Message::Event(Event {
        station: management.required("actionID|actionId/originatingStationID|originatingStationId")?,
        number: management.required("actionID|actionId/sequenceNumber")?,
        detected: time("detectionTime")?,
        reference: time("referenceTime")?,
        validity_seconds: management.whole("validityDuration").unwrap_or(Event::USUAL_VALIDITY),
        is_terminated: management.has("termination"),
        position: position(management.at("eventPosition")),
        cause: named.or_else(|| kind.whole("causeCode").zip(kind.whole("subCauseCode"))),
    }))
}

fn perception(station: u32, body: Field) -> Message {
    let containers = body
        .items("cpmContainers")
        .filter(|container| container.whole("containerId") == Some(PERCEIVED_OBJECTS));
    Message::Perception(Perception {
        station,
        stamp: body
            .number("managementContainer/referenceTime")
            .map_or(Stamp::None, |seconds| Stamp::Full(its_seconds(seconds))),
        origin: position(body.at("managementContainer/referencePosition")),
        objects: containers
            .flat_map(|container| container.items("containerData/perceivedObjects"))
            .filter_map(object)
            .collect(),
    })
}

fn object(seen: Field) -> Option<Object> {
    let below = |path: &str, unavailable| measure(seen.number(path)?, 1.0, unavailable);
    let pair =
        |x: &str, y: &str, unavailable| below(x, unavailable).zip(below(y, unavailable)).map(Coord::from);
    let polar = || {
        let direction = direction_of(90.0 - below("velocity/polarVelocity/velocityDirection/value", 360.1)?);
        Some(direction * below("velocity/polarVelocity/velocityMagnitude/speedValue", 163.83)?)
    };
    let likeliest = seen
        .items("classification")
        .max_by_key(|class| class.whole::<u8>("confidence").map(|percent| percent % 101));
    let class = |class: Field| {
        let profiles = [
            ("pedestrian", "Pedestrian"),
            ("bicyclistAndLightVruVehicle", "Bicycle"),
            ("motorcyclist", "Motorcycle"),
        ];
        let profile = profiles.into_iter().find(|(key, _)| class.at("vruSubClass").has(key));
        profile.map(|(_, class)| class).or_else(|| class_of(class.whole("vehicleSubClass")?))
    };
    Some(Object {
        id: seen.whole("objectId"),
        milliseconds: seen.whole("measurementDeltaTime").unwrap_or(0),
        class: likeliest.and_then(|likeliest| class(likeliest.at("objectClass"))),
        offset: pair("position/xCoordinate/value", "position/yCoordinate/value", 1311.0)?,
        velocity: pair(
            "velocity/cartesianVelocity/xVelocity/value",
            "velocity/cartesianVelocity/yVelocity/value",
            163.83,
        )
        .or_else(polar),
        yaw: below("angles/zAngle/value", 360.1),
        size: ["objectDimensionX/value", "objectDimensionY/value"].map(|side| below(side, 25.5)),
    })
}

pub(super) fn position(field: Field) -> Option<Coord> {
    place(field.number("longitude|long|lon")?, field.number("latitude|lat")?)
}

fn its_seconds(seconds: f64) -> crate::model::Time {
    from_its((seconds * 1000.0).round() as u64)
}
