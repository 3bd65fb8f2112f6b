//! The packets of a capture, of hex lines, or of JSON records.

use std::io::{BufRead, Read};

use pcap_file::pcap::PcapReader;
use pcap_file::pcapng::{Block, PcapNgReader};

use super::message::{Message, Skip};
use super::{frames, json};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Time;
use crate::source::file::{SourceFile, unreadable};

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Pcap,
    PcapNg,
    Hex,
    Json,
}

pub struct Packet {
    /// From 1: the packet, the line or the record.
    pub number: u64,
    pub received: Option<Time>,
    pub content: Result<Message, Skip>,
}

type Visit<'v> = &'v mut dyn FnMut(Packet) -> Result<()>;

impl Encoding {
    pub fn of_capture(start: &[u8]) -> Option<Self> {
        match start {
            [0x0a, 0x0d, 0x0d, 0x0a, _, _, _, _, 0x4d | 0x1a, ..] => Some(Self::PcapNg),
            [0xa1, 0xb2, 0xc3, 0xd4, ..]
            | [0xd4, 0xc3, 0xb2, 0xa1, ..]
            | [0xa1, 0xb2, 0x3c, 0x4d, ..]
            | [0x4d, 0x3c, 0xb2, 0xa1, ..] => Some(Self::Pcap),
            _ => None,
        }
    }

    /// What its packets are called.
    pub fn unit(self) -> &'static str {
        match self {
            Self::Pcap | Self::PcapNg => "packet",
            Self::Hex => "line",
            Self::Json => "record",
        }
    }

    pub fn each_packet(self, file: SourceFile, visit: Visit) -> Result<()> {
        match self {
            Self::Pcap => pcap(file.into_bytes()?, visit),
            Self::PcapNg => pcap_ng(file.into_bytes()?, visit),
            Self::Hex => hex_lines(file.into_reader()?, visit),
            Self::Json => json_records(file.into_reader()?, visit),
        }
    }
}

pub fn is_hex(line: &str) -> bool {
    hex_line(line).is_some_and(|(_, bytes)| bytes.len() >= 12)
}

fn pcap(input: impl Read, visit: Visit) -> Result<()> {
    let mut reader = PcapReader::new(input).map_err(no_capture)?;
    let (header, mut number) = (reader.header(), 0);
    let fractions =
        if header.ts_resolution == pcap_file::pcap::PcapTsResolution::NanoSecond { 1000 } else { 1 };
    while let Some(next) = reader.next_raw_packet() {
        number += 1;
        let Ok(packet) = next else { return visit(cut_short(number)) };
        let received = Time(i64::from(packet.ts_sec) * 1_000_000 + i64::from(packet.ts_frac / fractions));
        visit(Packet {
            number,
            received: known(received),
            content: frames::captured(header.datalink.into(), &packet.data),
        })?;
    }
    Ok(())
}

fn pcap_ng(input: impl Read, visit: Visit) -> Result<()> {
    let (mut reader, mut number) = (PcapNgReader::new(input).map_err(no_capture)?, 0);
    while let Some(next) = reader.next_block() {
        let (interface, received, data, state) = match next {
            Ok((Block::EnhancedPacket(packet), state)) => {
                (packet.interface_id, Time::from_seconds(packet.timestamp.as_secs_f64()), packet.data, state)
            }
            Ok((Block::SimplePacket(packet), state)) => (0, None, packet.data, state),
            Ok(_) => continue,
            Err(_) => return visit(cut_short(number + 1)),
        };
        number += 1;
        let link = state
            .interfaces()
            .get(interface as usize)
            .ok_or_else(|| Skip::Damaged("it names an interface that the capture lacks".into()));
        visit(Packet {
            number,
            received: received.and_then(known),
            content: link.and_then(|link| frames::captured(link.linktype.into(), &data)),
        })?;
    }
    Ok(())
}

/// Tools that make a capture from text leave its times at about 0.
fn known(received: Time) -> Option<Time> {
    (received >= Time(86_400_000_000)).then_some(received)
}

fn no_capture(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("the capture's header cannot be read: {error}"))
}

fn cut_short(number: u64) -> Packet {
    Packet {
        number,
        received: None,
        content: Err(Skip::Damaged("the capture is truncated or broken here, and the rest is lost".into())),
    }
}

fn hex_lines(input: impl BufRead, visit: Visit) -> Result<()> {
    for (line, number) in input.split(b'\n').zip(1..) {
        let line = line.map_err(|error| unreadable(&error).within(format_args!("line {number}")))?;
        for line in String::from_utf8_lossy(&line)
            .split('\r')
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            let (received, content) = match hex_line(line) {
                Some((received, bytes)) => (received, frames::bare(&bytes)),
                None => (None, Err(Skip::Damaged("it is not pairs of hexadecimal digits".into()))),
            };
            visit(Packet { number, received, content })?;
        }
    }
    Ok(())
}

/// Its bytes may be spaced out, and follow the time of their reception.
pub fn hex_line(line: &str) -> Option<(Option<Time>, Vec<u8>)> {
    // A first group of digits that is as long as the next belongs to the bytes.
    let is_time = |(first, rest): &(&str, &str)| {
        first.len() > 2
            && (first.contains(['.', ':'])
                || rest.split_whitespace().next().map(str::len) != Some(first.len()))
    };
    let timed = line.split_once([' ', '\t', ',', ';']).filter(is_time);
    let (received, digits) =
        timed.and_then(|(first, rest)| Some((Some(Time::parse(first).ok()?), rest))).unwrap_or((None, line));
    Some((received, hex::decode(digits.trim().trim_start_matches("0x").replace([' ', ':'], "")).ok()?))
}

/// One record a line, or several lines a record, or an array of them.
fn json_records(mut input: impl BufRead, visit: Visit) -> Result<()> {
    let (mut text, mut number, mut has_ended) = (Vec::new(), 0, false);
    while !has_ended {
        let start = text.len();
        has_ended = input.read_until(b'\n', &mut text).map_err(|error| unreadable(&error))? == 0;
        // A brace at the start of a line begins a record, so a broken one costs only itself.
        if has_ended || text.get(start) == Some(&b'{') && !text.trim_ascii_start().starts_with(b"[") {
            for record in
                serde_json::Deserializer::from_slice(&text[..start]).into_iter::<serde_json::Value>()
            {
                let records = record
                    .as_ref()
                    .map(|record| record.as_array().map_or(std::slice::from_ref(record), Vec::as_slice));
                let decoded = match records {
                    Ok(records) => records.iter().map(json::decode).collect(),
                    Err(error) => vec![Err(Skip::Damaged(format!("invalid JSON: {error} of the record")))],
                };
                for outcome in decoded {
                    number += 1;
                    let received = outcome.as_ref().ok().and_then(|(_, received)| *received);
                    visit(Packet { number, received, content: outcome.map(|(message, _)| message) })?;
                }
            }
            text.drain(..start);
        }
    }
    Ok(())
}
