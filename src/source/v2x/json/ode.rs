//! BSMs from the US DOT's Operational Data Environment.

use super::{Field, lacks};
use crate::model::Time;
use crate::source::v2x::clock::Stamp;
use crate::source::v2x::message::{Message, Skip, State, Station, kmh, measure, place};

pub(super) fn decode(record: Field) -> Result<(Message, Option<Time>), Skip> {
    let data = record.at("payload/data");
    // Up to schema 8 the values are in plain units. Since then they are J2735's own numbers.
    let (core, is_coded) = if data.has("value") {
        (data.at("value/BasicSafetyMessage/coreData"), true)
    } else {
        (data.at("coreData"), false)
    };
    if !core.has("id") {
        return Err(if data.has("coreData") || !record.has("payload") {
            lacks("id")
        } else {
            Skip::Foreign("ODE records that are no BSM".into())
        });
    }
    let value = |path: &str, per: f64, unavailable: f64| {
        core.number(path).and_then(|number| {
            if is_coded { measure(number, per, unavailable) } else { measure(number, 1.0, unavailable / per) }
        })
    };
    let metres = |path: &str| {
        core.number(path).filter(|centimetres| *centimetres > 0.0).map(|centimetres| centimetres / 100.0)
    };
    let (longitude, latitude) =
        if is_coded { ("long", "lat") } else { ("position/longitude", "position/latitude") };
    let station = Station {
        id: core.at("id").0.as_str().ok_or_else(|| lacks("id"))?.to_uppercase(),
        stamp: Stamp::InMinute(None, core.whole("secMark").unwrap_or(u16::MAX)),
        class: Some("Vehicle"),
        state: State {
            position: value(longitude, 1e7, f64::MAX)
                .zip(value(latitude, 1e7, f64::MAX))
                .and_then(|(x, y)| place(x, y)),
            speed: value("speed", 50.0, 8191.0).map(kmh),
            heading: value("heading", 80.0, 28_800.0),
            acceleration: value("accelSet/accelLong|long", 100.0, 2001.0),
            length: metres("size/length"),
            width: metres("size/width"),
        },
        gives_centre: true,
        ..Station::default()
    };
    // A log can reach the ODE months after the vehicle wrote it.
    let time =
        |key: &str| Time::parse(record.at("metadata").at(key).0.as_str()?.trim_end_matches("[UTC]")).ok();
    Ok((Message::Station(station), time("recordGeneratedAt").or_else(|| time("odeReceivedAt"))))
}
