//! V2X messages one at a time, as they arrive.

use super::backlog::Backlog;
use super::events::Events;
use super::junction::Junctions;
use super::message::{Message, Skip};
use super::{Reader, Senders, frames, json, packets};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Crs, Time};
use crate::source::audit::Audit;

pub struct LiveMessages {
    pub backlog: Backlog,
    audit: Audit,
    senders: Senders,
    events: Events,
    junctions: Junctions,
}

impl Default for LiveMessages {
    fn default() -> Self {
        let (backlog, senders, events, junctions) = Default::default();
        Self { backlog, audit: Audit::live(), senders, events, junctions }
    }
}

/// Each method adds the facts of one message. `arrival` stands in where it says nothing of its reception.
impl LiveMessages {
    pub fn add_packet(&mut self, packet: &[u8], arrival: Time, batch: &mut Batch) -> Result<()> {
        self.add(frames::bare(packet), None, arrival, batch)
    }

    pub fn add_hex(&mut self, line: &str, arrival: Time, batch: &mut Batch) -> Result<()> {
        let (received, packet) = packets::hex_line(line).unwrap_or_default();
        self.add(frames::bare(&packet), received, arrival, batch)
    }

    pub fn add_json(&mut self, record: &serde_json::Value, arrival: Time, batch: &mut Batch) -> Result<()> {
        let decoded = json::decode(record);
        let received = decoded.as_ref().ok().and_then(|(_, received)| *received);
        self.add(decoded.map(|(message, _)| message), received, arrival, batch)
    }

    fn add(
        &mut self,
        content: Result<Message, Skip>,
        noted: Option<Time>,
        arrival: Time,
        batch: &mut Batch,
    ) -> Result<()> {
        let message = match content {
            Ok(message) => message,
            Err(Skip::Foreign(kind)) => {
                batch.skip(&kind);
                return Ok(());
            }
            Err(Skip::Damaged(cause)) => {
                return Err(Diagnostic::new(format!("the V2X message is damaged: {cause}")));
            }
        };
        let stamp = match &message {
            Message::Station(station) => Some(station.stamp),
            Message::Perception(perception) => Some(perception.stamp),
            Message::Signals(junctions) => junctions.first().map(|signals| signals.stamp),
            Message::Map(_) | Message::Event(_) => None,
        };
        let arrival = stamp
            .filter(|_| noted.is_none())
            .map_or(Ok(arrival), |stamp| self.backlog.reception(stamp, arrival))?;
        if matches!(message, Message::Event(_)) {
            self.events.forget_ended(noted.unwrap_or(arrival));
        }
        let mut reader =
            Reader::new(std::mem::take(batch), &mut self.senders, &mut self.events, &mut self.junctions);
        reader.add(message, noted, Some(arrival));
        *batch = reader.batch;
        reader
            .stations
            .finish(batch)
            .into_iter()
            .for_each(|reports| self.audit.admit_live(reports, Crs::Wgs84, batch));
        batch.unpack_streams();
        self.events.write(batch);
        self.junctions.write(batch);
        Ok(())
    }
}
