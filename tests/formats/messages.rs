//! V2X packets, put together bit by bit from the standards' schemas, with no code that the reader uses.

/// 2024-01-01T00:00:00Z.
pub const NEW_YEAR: i64 = 1_704_067_200;
pub const PLACE: [i64; 2] = [105_000_000, 522_500_000];
pub const NOWHERE: [i64; 2] = [1_800_000_001, 900_000_001];

/// Each field is a value and its width in bits.
fn packed(fields: &[(i64, u32)]) -> Vec<u8> {
    let bits =
        fields.iter().flat_map(|&(value, width)| (0..width).rev().map(move |bit| (value >> bit) as u8 & 1));
    let bits: Vec<u8> = bits.collect();
    bits.chunks(8).map(|byte| byte.iter().fold(0, |sum, bit| sum << 1 | bit) << (8 - byte.len())).collect()
}

/// Milliseconds since 2004, leap seconds included.
fn its_time(seconds: i64) -> i64 {
    (NEW_YEAR + seconds - 1_072_915_200 + 5) * 1000
}

fn place([longitude, latitude]: [i64; 2]) -> [(i64, u32); 2] {
    [(latitude + 900_000_000, 31), (longitude + 1_800_000_000, 32)]
}

/// Of a car, 4.5 m by 1.8 m, that brakes with 1.2 m/s² and has its left indicator on.
pub fn cam(version: i64, seconds: i64, at: [i64; 2], speed: i64, heading: i64) -> Vec<u8> {
    let head = [(version, 8), (2, 8), (7, 32), (its_time(seconds), 16), (0b010, 3), (0, 1), (5, 8)];
    let motion =
        [(0, 60), (0, 9), (heading, 12), (0, 7), (speed, 14), (0, 9), (44, 10), (0, 3), (17, 6), (148, 9)];
    let curve = [(0, 7), (0, if version == 1 { 16 } else { 11 }), (0, 26)];
    let lights = [(0, 1), (0, 4), (0b0010_0000, 8), (0, 6)];
    packed(&[&head[..], &place(at), &motion, &curve, &lights].concat())
}

/// Roadworks, announced for 600 s from `seconds` on.
pub fn denm(seconds: i64, is_cancelled: bool) -> Vec<u8> {
    let head =
        [(2, 8), (1, 8), (7, 32), (0b100, 3), (0, 1), (is_cancelled.into(), 1), (0, 4), (7, 32), (1, 16)];
    let times = [(its_time(seconds), 42), (its_time(seconds), 42), (0, is_cancelled.into())];
    let situation = [(0, 60), (15, 8), (0, 3), (0, 3), (0, 1), (3, 8), (4, 8)];
    packed(&[&head[..], &times, &place(PLACE), &situation].concat())
}

/// Group 2 of junction 9. SAE's form has a road authority after each junction, here of two.
fn signals(second: i64, state: i64, end_mark: i64, is_sae: bool) -> Vec<(i64, u32)> {
    let junction = |id| {
        let head =
            [(is_sae.into(), 1), (0b011000, 6), (0, 1), (id, 16), (0, 23), (0, 20), (second * 1000, 16)];
        let group = [(0, 8), (0, 4), (2, 8), (0, 4), (0b0100, 4), (state, 4), (0, 5), (end_mark, 16)];
        [&head[..], &group, if is_sae { &[(0, 7), (1, 1), (2, 8), (0xffff, 16)] } else { &[] }].concat()
    };
    [vec![(0, 4), (is_sae.into(), 5)], junction(9), if is_sae { junction(10) } else { Vec::new() }].concat()
}

pub fn spatem(second: i64, state: i64, end_mark: i64) -> Vec<u8> {
    packed(&[vec![(2, 8), (4, 8), (1, 32)], signals(second, state, end_mark, false)].concat())
}

pub fn spat(second: i64, state: i64, end_mark: i64) -> Vec<u8> {
    sae_frame(19, &packed(&signals(second, state, end_mark, true)))
}

/// Junction 9: a lane from the south that leads, under group 2, to one that leaves to the north.
pub fn mapem(revision: i64, exit: i64) -> Vec<u8> {
    let step = |north: i64| [(0, 2), (5, 3), (32_768, 16), (north + 32_768, 16)];
    let lane = |id, is_ingress: bool| {
        let (options, direction, sign) = if is_ingress { (0b0000100, 0b10, -1) } else { (0, 0b01, 1) };
        let head = [(options, 8), (id, 8), (0, 1), (direction, 2), (0, 10), (0, 4), (0, 9), (0, 2), (0, 6)];
        let connection = [(0, 4), (0b0100, 4), (0, 1), (exit, 8), (2, 8)];
        [&head[..], &step(sign * 1000), &step(sign * 5000), if is_ingress { &connection } else { &[] }]
            .concat()
    };
    let head = [
        (2, 8),
        (5, 8),
        (1, 32),
        (0b0_0001_0000, 9),
        (0, 7),
        (0, 5),
        (0b001100, 6),
        (0, 1),
        (9, 16),
        (revision, 7),
        (0, 3),
    ];
    let width_and_limit = [(300, 15), (0, 4), (0, 1), (5, 4), (500, 13), (1, 8)];
    packed(&[&head[..], &place(PLACE), &width_and_limit, &lane(1, true), &lane(exit, false)].concat())
}

/// At 36 km/h to the east.
pub fn bsm(second: i64) -> Vec<u8> {
    let core = [
        (0, 10),
        (0xab, 32),
        (second * 1000, 16),
        (PLACE[1] + 900_000_000, 31),
        (PLACE[0] + 1_799_999_999, 32),
    ];
    let motion = [(0, 51), (500, 13), (7200, 15), (0, 8), (4001, 12), (0, 51), (200, 10), (0, 12)];
    sae_frame(20, &packed(&[&core[..], &motion].concat()))
}

fn sae_frame(id: u8, body: &[u8]) -> Vec<u8> {
    [&[0, id, body.len() as u8], body].concat()
}

/// IEEE 1609.2, with a signature that is nonsense.
fn signed(payload: &[u8]) -> Vec<u8> {
    let length =
        if payload.len() < 128 { vec![payload.len() as u8] } else { vec![0x81, payload.len() as u8] };
    [&[3, 0x81, 0, 0x40, 3, 0x80], &length[..], payload, &[0x55; 70]].concat()
}

/// From the EtherType on: a single-hop broadcast with BTP-B.
pub fn geonetworking(message: &[u8], is_signed: bool) -> Vec<u8> {
    let common =
        [&[0x20, 0x50, 2, 0x80, 0, message.len() as u8 + 4, 1, 0][..], &[0; 28], &[7, 0xd1, 0, 0], message]
            .concat();
    [
        vec![0x89, 0x47, 0x11 + u8::from(is_signed), 0, 0x1a, 1],
        if is_signed { signed(&common) } else { common },
    ]
    .concat()
}

pub fn wsmp(message: &[u8]) -> Vec<u8> {
    let secured = signed(message);
    [&[0x88, 0xdc, 3, 0, 0x20, 0x80, secured.len() as u8], &secured[..]].concat()
}

pub fn ethernet(packet: &[u8]) -> Vec<u8> {
    [&[0xff; 12], packet].concat()
}

pub fn radiotap(packet: &[u8]) -> Vec<u8> {
    [&[0, 0, 8, 0, 0, 0, 0, 0, 0x88][..], &[0; 25], &[0xaa, 0xaa, 3, 0, 0, 0], packet].concat()
}

fn words(numbers: &[i64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| (*number as u32).to_le_bytes()).collect()
}

/// Each frame with its seconds since `NEW_YEAR`.
pub fn pcap(link: i64, frames: &[(i64, Vec<u8>)]) -> Vec<u8> {
    let record = |(seconds, frame): &(i64, Vec<u8>)| {
        [words(&[NEW_YEAR + seconds, 0, frame.len() as i64, frame.len() as i64]), frame.clone()].concat()
    };
    words(&[0xa1b2_c3d4, 0x0004_0002, 0, 0, 65_535, link])
        .into_iter()
        .chain(frames.iter().flat_map(record))
        .collect()
}

pub fn pcapng(link: i64, frames: &[(i64, Vec<u8>)]) -> Vec<u8> {
    let block = |kind: i64, mut body: Vec<u8>| {
        body.resize(body.len().next_multiple_of(4), 0);
        let length = body.len() as i64 + 12;
        [words(&[kind, length]), body, words(&[length])].concat()
    };
    let packet = |(seconds, frame): &(i64, Vec<u8>)| {
        let (time, length) = ((NEW_YEAR + seconds) * 1_000_000, frame.len() as i64);
        block(6, [words(&[0, time >> 32, time, length, length]), frame.clone()].concat())
    };
    let head = [block(0x0a0d_0d0a, words(&[0x1a2b_3c4d, 1, -1, -1])), block(1, words(&[link, 0]))].concat();
    head.into_iter().chain(frames.iter().flat_map(packet)).collect()
}

/// Unsigned, on Ethernet.
pub fn capture(messages: &[(i64, Vec<u8>)]) -> Vec<u8> {
    let frames: Vec<_> = messages
        .iter()
        .map(|(seconds, message)| (*seconds, ethernet(&geonetworking(message, false))))
        .collect();
    pcap(1, &frames)
}
