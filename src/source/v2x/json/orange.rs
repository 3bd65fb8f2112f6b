//! Orange's `its-client`, which keeps ETSI's own numbers.

use geo_types::Coord;

use super::Field;
use crate::source::v2x::clock::{Stamp, from_its};
use crate::source::v2x::message::{
    Event, Message, Skip, State, Station, class_of, coded_place, kmh, measure,
};

const LIGHTS: [&str; 8] = [
    "low_beam_headlights_on",
    "high_beam_headlights_on",
    "left_turn_signal_on",
    "right_turn_signal_on",
    "daytime_running_lights_on",
    "reverse_light_on",
    "fog_light_on",
    "parking_lights_on",
];

pub(super) fn decode(record: Field) -> Result<Message, Skip> {
    let message = record.at("message");
    match record.at("type|message_type").0.as_str() {
        Some("cam") => station(message),
        Some("denm") => event(message),
        _ => Err(Skip::Foreign("Orange records that are neither CAM nor DENM".into())),
    }
}

fn station(message: Field) -> Result<Message, Skip> {
    let fast = message.at("high_frequency_container");
    let fast = if fast.has("basic_vehicle_container_high_frequency") {
        fast.at("basic_vehicle_container_high_frequency")
    } else {
        fast
    };
    // From schema 2 on, a value stands with its confidence.
    let value = |key: &str, per, unavailable| {
        measure(fast.number(key).or_else(|| fast.at(key).number("value"))?, per, unavailable)
    };
    let slow = message.at("low_frequency_container");
    let slow = if slow.has("basic_vehicle_container_low_frequency") {
        slow.at("basic_vehicle_container_low_frequency")
    } else {
        slow
    };
    // Schema 1 has a string of bits, and schema 2 a flag for each light.
    let lights = slow.at("exterior_lights");
    let bits = lights
        .0
        .as_str()
        .filter(|bits| bits.len() == LIGHTS.len())
        .map(|bits| std::array::from_fn(|light| bits.as_bytes()[light] == b'1'));
    Ok(Message::Station(Station {
        id: message.required::<u32>("station_id")?.to_string(),
        stamp: Stamp::Delta(message.required("generation_delta_time")?),
        class: message.whole("basic_container/station_type").and_then(class_of),
        role: slow.whole("vehicle_role"),
        state: State {
            position: position(message.at("basic_container/reference_position")),
            speed: value("speed", 100.0, 16_383.0).map(kmh),
            heading: value("heading", 10.0, 3601.0),
            acceleration: value("longitudinal_acceleration", 10.0, 161.0),
            length: value("vehicle_length", 10.0, 1022.0),
            width: value("vehicle_width", 10.0, 61.0),
        },
        lights: bits.or_else(|| lights.0.is_object().then(|| LIGHTS.map(|light| lights.is(light)))),
        gives_centre: false,
    }))
}

fn event(message: Field) -> Result<Message, Skip> {
    let (management, cause) = (
        message.at("management_container|management"),
        message.at("situation_container|situation/event_type"),
    );
    Ok(Message::Event(Event {
        station: management.required("action_id/originating_station_id")?,
        number: management.required("action_id/sequence_number")?,
        detected: from_its(management.required("detection_time")?),
        reference: from_its(management.required("reference_time")?),
        validity_seconds: management.whole("validity_duration").unwrap_or(Event::USUAL_VALIDITY),
        is_terminated: management.has("termination"),
        position: position(management.at("event_position")),
        cause: cause.whole("cause").map(|code| (code, cause.whole("subcause").unwrap_or(0))),
    }))
}

fn position(field: Field) -> Option<Coord> {
    coded_place(field.whole("longitude")?, field.whole("latitude")?)
}
