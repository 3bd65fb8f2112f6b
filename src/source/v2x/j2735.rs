//! SAE J2735 in UPER. Of a BSM and a PSM only the leading fields are typed, and the rest is left unread.
#![allow(dead_code, reason = "fields are there to be decoded past")]

use c_its_parser::standards::dsrc_2_2_1::etsi_its_dsrc::Position3D;
use rasn::prelude::*;

use super::clock::Stamp;
use super::dsrc;
use super::etsi::uper;
use super::message::{Message, Skip, State, Station, coded_place, kmh, measure};

/// SAE's longitudes start at -1,799,999,999, and ETSI's types one step lower.
const LONGITUDE_SHIFT: i32 = 1;

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
#[non_exhaustive]
struct MessageFrame {
    #[rasn(value("0..=32767"))]
    id: u16,
    value: OctetString,
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
struct Bsm {
    /// The extension marker and two options, then the message count.
    preamble: FixedBitString<10>,
    id: u32,
    second_mark: u16,
    #[rasn(value("-900000000..=900000001"))]
    latitude: i32,
    #[rasn(value("-1799999999..=1800000001"))]
    longitude: i32,
    elevation: u16,
    accuracy: u32,
    transmission: FixedBitString<3>,
    motion: Motion,
    steering_angle: u8,
    #[rasn(value("-2000..=2001"))]
    acceleration: i16,
    lateral_acceleration: FixedBitString<12>,
    vertical_acceleration: u8,
    yaw_rate: u16,
    brakes: FixedBitString<15>,
    #[rasn(value("0..=1023"))]
    width: u16,
    #[rasn(value("0..=4095"))]
    length: u16,
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
struct Psm {
    /// The extension marker and 18 options, then the extension marker of `kind`.
    preamble: FixedBitString<20>,
    #[rasn(value("0..=4"))]
    kind: u8,
    second_mark: u16,
    count: FixedBitString<7>,
    id: u32,
    position: Position3D,
    accuracy: u32,
    motion: Motion,
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
struct Motion {
    #[rasn(value("0..=8191"))]
    speed: u16,
    #[rasn(value("0..=28800"))]
    heading: u16,
}

pub fn decode(bytes: &[u8]) -> Result<Message, Skip> {
    let MessageFrame { id, value } = uper("J2735 frame", bytes)?;
    Ok(match id {
        18 => dsrc::map(&uper("MAP", &value)?, LONGITUDE_SHIFT),
        19 => dsrc::signals(&uper("SPaT", &value)?),
        20 => {
            let bsm: Bsm = uper("BSM", &value)?;
            let metres = |centimetres: u16| (centimetres > 0).then(|| f64::from(centimetres) / 100.0);
            let state = State {
                position: coded_place(bsm.longitude, bsm.latitude),
                acceleration: measure(bsm.acceleration, 100.0, 2001.0),
                length: metres(bsm.length),
                width: metres(bsm.width),
                ..bsm.motion.state()
            };
            station(bsm.id, bsm.second_mark, Some("Vehicle"), state)
        }
        32 => {
            let psm: Psm = uper("PSM", &value)?;
            let position =
                coded_place(psm.position.long.0.saturating_add(LONGITUDE_SHIFT), psm.position.lat.0);
            let class = [(1, "Pedestrian"), (2, "Bicycle"), (3, "Pedestrian")]
                .into_iter()
                .find(|(kind, _)| *kind == psm.kind);
            station(
                psm.id,
                psm.second_mark,
                class.map(|(_, class)| class),
                State { position, ..psm.motion.state() },
            )
        }
        other => {
            let names = [(29, "SRM"), (30, "SSM"), (31, "TIM"), (41, "SDSM")];
            let name =
                names.iter().find(|(known, _)| *known == other).map(|(_, name)| format!("{name} messages"));
            return Err(Skip::Foreign(name.unwrap_or_else(|| format!("J2735 messages of type {other}"))));
        }
    })
}

impl Motion {
    fn state(&self) -> State {
        State {
            speed: measure(self.speed, 50.0, 8191.0).map(kmh),
            heading: measure(self.heading, 80.0, 28_800.0),
            ..State::default()
        }
    }
}

/// The id is in hexadecimal, as the ODE writes it.
fn station(id: u32, second_mark: u16, class: Option<&'static str>, state: State) -> Message {
    Message::Station(Station {
        id: format!("{id:08X}"),
        stamp: Stamp::InMinute(None, second_mark),
        class,
        state,
        gives_centre: true,
        ..Station::default()
    })
}
