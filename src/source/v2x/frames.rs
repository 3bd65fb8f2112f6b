//! Takes the link, network and security layers off a message. Signatures are not verified.

use rasn::prelude::*;

use super::message::{Message, Skip};
use super::{etsi, j2735};

const GEONETWORKING: u16 = 0x8947;
const WSMP: u16 = 0x88dc;
const VLAN: u16 = 0x8100;
const IP: [u16; 2] = [0x0800, 0x86dd];
const SNAP: [u8; 3] = [0xaa, 0xaa, 0x03];

type Decoded = Result<Message, Skip>;

/// By the link type numbers of pcap.
pub fn captured(link: u32, frame: &[u8]) -> Decoded {
    match link {
        0 => datagram(after(frame, 4)?),
        1 => typed(after(frame, 12)?),
        101 | 228 | 229 => datagram(frame),
        105 => wireless(frame),
        127 => wireless(after(frame, u16::from_le_bytes(bytes(frame, 2)?).into())?),
        // Linux's cooked captures.
        113 => typed(after(frame, 14)?),
        276 => network(u16::from_be_bytes(bytes(frame, 0)?), after(frame, 20)?),
        other => Err(Skip::Foreign(format!("packets of link type {other}"))),
    }
}

/// A packet that may start at any layer. Its first bytes can fit several, so each is tried, and the first tells the fault.
pub fn bare(packet: &[u8]) -> Decoded {
    let has_network =
        |at| matches!(bytes(packet, at).map(u16::from_be_bytes), Ok(GEONETWORKING | WSMP | VLAN));
    let is_ethernet = has_network(12);
    let is_broadcast = packet.starts_with(&[0xff, 0xff]);
    type Layer = fn(&[u8]) -> Decoded;
    let layers: [(bool, Layer); 12] = [
        (is_ethernet && is_broadcast, |packet| captured(1, packet)),
        (matches!(packet, [0, 0..=4, 0, ..]) && has_network(14), |packet| captured(113, packet)),
        (matches!(packet, [0, 0, ..]), |packet| captured(127, packet)),
        (matches!(packet, [0, ..]), j2735::decode),
        (matches!(packet, [1 | 2, 1..=31, ..]), etsi::decode),
        (matches!(packet, [3, 0x80 | 0x81, ..]), secured),
        (matches!(packet, [0x01 | 0x02 | 0x11 | 0x12, 0, ..]), geonetworking),
        (is_ethernet, |packet| captured(1, packet)),
        // BTP, whose ports for ITS start at 2001.
        (matches!(packet, [7, 0xd1..=0xff, _, _, 1 | 2, ..]), |packet| etsi::decode(&packet[4..])),
        (matches!(packet, [0x03 | 0x0b, ..]), short_message),
        (matches!(packet, [0x08 | 0x88, ..]), wireless),
        (packet.starts_with(&SNAP), |packet| typed(after(packet, 6)?)),
    ];
    let mut outcomes = layers.into_iter().filter(|(fits, _)| *fits).map(|(_, decode)| decode(packet));
    let first = outcomes.next().unwrap_or_else(|| Err(Skip::Damaged("it starts like no V2X packet".into())));
    first.or_else(|fault| outcomes.find(Result::is_ok).unwrap_or(Err(fault)))
}

/// IEEE 1609.2 around a J2735 frame, or around the rest of a GeoNetworking packet.
fn secured(packet: &[u8]) -> Decoded {
    let payload = unsigned(packet)?;
    if payload.first() == Some(&0) { j2735::decode(&payload) } else { common_header(&payload) }
}

/// An IP packet. Roadside units forward their messages by UDP, among other traffic.
fn datagram(packet: &[u8]) -> Decoded {
    let Ok(Some(etherparse::TransportSlice::Udp(udp))) =
        etherparse::SlicedPacket::from_ip(packet).map(|sliced| sliced.transport)
    else {
        return Err(not_v2x());
    };
    bare(udp.payload()).map_err(|fault| {
        if matches!(fault, Skip::Damaged(_)) {
            Skip::Foreign("UDP datagrams that hold no V2X message".into())
        } else {
            fault
        }
    })
}

/// From an EtherType on.
fn typed(mut frame: &[u8]) -> Decoded {
    while u16::from_be_bytes(bytes(frame, 0)?) == VLAN {
        frame = after(frame, 4)?;
    }
    network(u16::from_be_bytes(bytes(frame, 0)?), after(frame, 2)?)
}

fn network(ether_type: u16, packet: &[u8]) -> Decoded {
    match ether_type {
        GEONETWORKING => geonetworking(packet),
        WSMP => short_message(packet),
        _ if IP.contains(&ether_type) => datagram(packet),
        _ => Err(not_v2x()),
    }
}

/// IEEE 802.11.
fn wireless(frame: &[u8]) -> Decoded {
    let [control, flags] = bytes(frame, 0)?;
    // Data frames only, and not the null ones.
    if control & 0x4c != 0x08 {
        return Err(not_v2x());
    }
    let (has_quality, has_four_addresses) = (control & 0x80 != 0, flags & 3 == 3);
    let body = after(frame, 24 + 2 * usize::from(has_quality) + 6 * usize::from(has_four_addresses))?;
    // Some drivers pad the header to four bytes. WAVE puts the EtherType first, with no SNAP header.
    match [0, 2].into_iter().find(|&padding| bytes(body, padding).ok() == Some(SNAP)) {
        Some(padding) => typed(after(body, padding + 6)?),
        None => typed(body),
    }
}

/// ETSI EN 302 636-4-1, and BTP.
fn geonetworking(packet: &[u8]) -> Decoded {
    let ([basic], rest) = (bytes(packet, 0)?, after(packet, 4)?);
    let opened = (basic & 0x0f == 2).then(|| unsigned(rest)).transpose()?;
    common_header(opened.as_deref().unwrap_or(rest))
}

fn common_header(common: &[u8]) -> Decoded {
    let [next, kind, _, _, high, low] = bytes(common, 0)?;
    let extended = match kind >> 4 {
        1 => return Err(Skip::Foreign("beacons".into())),
        6 => return Err(Skip::Foreign("location service packets".into())),
        2 => 48,
        3 | 4 => 44,
        5 => 28,
        _ => return Err(Skip::Damaged(format!("GeoNetworking has no header type {kind:#04x}"))),
    };
    if !matches!(next >> 4, 1 | 2) {
        return Err(not_v2x());
    }
    let payload =
        after(common, 8 + extended)?.get(..u16::from_be_bytes([high, low]).into()).ok_or_else(truncated)?;
    etsi::decode(after(payload, 4)?)
}

/// IEEE 1609.3, version 3.
fn short_message(packet: &[u8]) -> Decoded {
    fn length(bytes: &[u8]) -> Result<(usize, &[u8]), Skip> {
        match bytes {
            [short @ ..0x80, rest @ ..] => Ok((usize::from(*short), rest)),
            [high, low, rest @ ..] => Ok((usize::from(u16::from_be_bytes([high & 0x3f, *low])), rest)),
            _ => Err(truncated()),
        }
    }
    let after_extensions = |bytes, are_present: bool| {
        let (count, rest) = if are_present { length(bytes)? } else { (0, bytes) };
        (0..count)
            .try_fold(rest, |rest, _| length(after(rest, 1)?).and_then(|(size, value)| after(value, size)))
    };
    let [first] = bytes(packet, 0)?;
    if first & 0xf7 != 3 {
        return Err(Skip::Foreign("WSMP packets of another version than 3".into()));
    }
    let transport = after_extensions(after(packet, 1)?, first & 8 != 0)?;
    let [protocol, service] = bytes(transport, 0)?;
    let (size, rest) =
        length(after_extensions(after(transport, 2 + service.leading_ones() as usize)?, protocol & 1 != 0)?)?;
    match rest.get(..size).ok_or_else(truncated)? {
        wrapped @ [3, ..] => j2735::decode(&unsigned(wrapped)?),
        plain => j2735::decode(plain),
    }
}

/// The start of IEEE 1609.2's `Ieee1609Dot2Data`, as far as the payload.
#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
struct Secured {
    version: u8,
    content: Content,
}

#[derive(AsnType, Decode)]
#[rasn(choice, automatic_tags)]
enum Content {
    Unsecured(OctetString),
    Signed(Signed),
    Encrypted(()),
}

#[derive(AsnType, Decode)]
#[rasn(automatic_tags)]
struct Signed {
    /// The hash algorithm, which fields the payload has, and its version and kind.
    preamble: FixedOctetString<4>,
    payload: OctetString,
}

fn unsigned(secured: &[u8]) -> Result<Vec<u8>, Skip> {
    if secured.first() != Some(&3) {
        return Err(Skip::Foreign("packets with a security header from before 2017".into()));
    }
    match rasn::oer::decode::<Secured>(secured).map(|secured| (secured.version, secured.content)) {
        Ok((_, Content::Unsecured(payload))) => Ok(payload.to_vec()),
        Ok((version, Content::Signed(Signed { preamble, payload }))) if preamble[2..] == [version, 0x80] => {
            Ok(payload.to_vec())
        }
        Ok((_, Content::Encrypted(()))) => Err(Skip::Foreign("encrypted packets".into())),
        _ => Err(Skip::Damaged("its security header cannot be read".into())),
    }
}

fn after(bytes: &[u8], count: usize) -> Result<&[u8], Skip> {
    bytes.get(count..).ok_or_else(truncated)
}

fn bytes<const N: usize>(bytes: &[u8], at: usize) -> Result<[u8; N], Skip> {
    after(bytes, at)?.first_chunk().copied().ok_or_else(truncated)
}

fn truncated() -> Skip {
    Skip::Damaged("it is shorter than its headers say".into())
}

fn not_v2x() -> Skip {
    Skip::Foreign("packets that are not V2X".into())
}
