//! V2X messages as facts. Files are read together, since a later one may revise an earlier one's map or event.

mod backlog;
mod clock;
mod denm;
mod dsrc;
mod dsrc_schema;
mod etsi;
mod events;
mod frames;
mod j2735;
mod json;
mod junction;
mod leap_seconds;
mod live;
mod message;
mod packets;
mod perception;
mod signals;
mod stations;
mod version_one;

use self::clock::{Stamp, is_credible};
use self::events::Events;
pub use self::json::is_v2x;
use self::junction::Junctions;
use self::leap_seconds::LeapSeconds;
pub use self::live::LiveMessages;
use self::message::{Message, Skip};
use self::packets::Packet;
pub use self::packets::{Encoding, is_hex};
use self::signals::Forecasts;
use self::stations::Stations;
use super::file::SourceFile;
use super::intake::Intake;
use crate::diagnostic::{Diagnostic, Result, counted};
use crate::model::{Batch, Crs, Duration, Finding, Time};

pub fn read(files: Vec<(Encoding, SourceFile)>, intake: &mut Intake) -> Result<()> {
    let (mut events, mut junctions) = (Events::default(), Junctions::default());
    let last = files.len().saturating_sub(1);
    for (index, (encoding, file)) in files.into_iter().enumerate() {
        let origin = file.name.clone();
        let batch = Batch { crs: Some((Crs::Wgs84, 1)), has_geometry: true, ..Batch::new(&origin) };
        let mut senders = Senders::default();
        let mut reader = Reader::new(batch, &mut senders, &mut events, &mut junctions);
        let (mut damaged, unit) = (Vec::new(), encoding.unit());
        let outcome = encoding.each_packet(file, &mut |Packet { number, received, content }| {
            match content {
                Ok(message) => reader.add(message, received, None),
                Err(Skip::Foreign(kind)) => reader.batch.skip(&kind),
                Err(Skip::Damaged(cause)) if intake.options.strict => {
                    return Err(Diagnostic::new(format!("{unit} {number} is damaged: {cause}")));
                }
                Err(Skip::Damaged(cause)) => {
                    reader.batch.skip(&format!("damaged {unit}s"));
                    damaged.extend(damaged.is_empty().then(|| format!("{unit} {number}: {cause}")));
                }
            }
            intake.offer_tracks(&mut reader.batch, &mut reader.stations.tracks)
        });
        outcome.map_err(|cause| cause.within(&origin))?;
        intake
            .warnings
            .extend(reader.summary(unit, damaged.first()).into_iter().map(|warning| warning.within(&origin)));
        let Reader { mut batch, stations, .. } = reader;
        let tracks = stations.finish(&mut batch);
        if index == last {
            events.write(&mut batch);
            junctions.write(&mut batch);
        }
        intake.accept_tracks(batch, tracks)?;
    }
    Ok(())
}

/// What is remembered of the senders in one file or feed.
#[derive(Default)]
struct Senders {
    forecasts: Forecasts,
    leap_seconds: LeapSeconds,
}

struct Reader<'r> {
    batch: Batch,
    stations: Stations,
    senders: &'r mut Senders,
    events: &'r mut Events,
    junctions: &'r mut Junctions,
    /// Of the last message, which stands in where one has no time of reception.
    clock: Time,
    messages: usize,
    untimed: usize,
    wrong_clocks: usize,
}

impl<'r> Reader<'r> {
    fn new(
        batch: Batch,
        senders: &'r mut Senders,
        events: &'r mut Events,
        junctions: &'r mut Junctions,
    ) -> Self {
        let (stations, clock, messages, untimed, wrong_clocks) = Default::default();
        Self { batch, stations, senders, events, junctions, clock, messages, untimed, wrong_clocks }
    }

    /// `noted` is the time of reception in the record. Without one, a feed's time of `arrival` stands in.
    fn add(&mut self, message: Message, noted: Option<Time>, arrival: Option<Time>) {
        let received = noted.or(arrival);
        self.messages += 1;
        match message {
            Message::Station(station) => {
                let time = self.time(station.stamp, received);
                let time = time
                    + self.leap_seconds(
                        &station.id,
                        time,
                        noted.filter(|_| matches!(station.stamp, Stamp::Delta(_))),
                    );
                self.stations.add(&station, time, &mut self.batch);
            }
            Message::Perception(perception) => {
                let time = self.time(perception.stamp, received);
                let time = time + self.leap_seconds(&perception.station.to_string(), time, noted);
                self.stations.add_perceived(&perception, time, &mut self.batch);
            }
            Message::Signals(junctions) => junctions.iter().for_each(|signals| {
                let time = self.time(signals.stamp, received);
                self.senders.forecasts.add(signals, time, &mut self.batch);
            }),
            Message::Map(maps) => maps.into_iter().for_each(|map| self.junctions.add(map, received)),
            // An event may have been detected long ago. It is its last update that must fit the reception.
            Message::Event(event) => {
                let is_sound = received.is_none_or(|received| event.is_credible(received));
                self.wrong_clocks += usize::from(!is_sound);
                self.events.add(event, received.filter(|_| !is_sound));
            }
        }
    }

    fn time(&mut self, stamp: Stamp, received: Option<Time>) -> Time {
        let own = stamp.resolve(received.unwrap_or(self.clock));
        let instead = received.filter(|received| !is_credible(own, *received));
        self.wrong_clocks += usize::from(instead.is_some());
        self.untimed += usize::from(received.is_none() && !matches!(stamp, Stamp::Full(_)));
        self.clock = match instead {
            Some(received) => received,
            // With nothing to go by, time starts at the epoch and not before it.
            None if self.messages == 1 && own < Time(0) => stamp.resolve(Time(own.0.abs() + 30_000_000)),
            None => own,
        };
        self.clock
    }

    fn leap_seconds(&mut self, station: &str, own: Time, noted: Option<Time>) -> Duration {
        let missing =
            noted.map_or(Duration::ZERO, |noted| self.senders.leap_seconds.missing(station, own, noted));
        if missing > Duration::ZERO {
            let finding = Finding::warning("added the leap seconds to {} from a clock that leaves them out");
            self.batch.findings.add(finding.counting(1, "message").example(&format!("station{station}")));
        }
        missing
    }

    fn summary(&self, unit: &str, first_damage: Option<&String>) -> Vec<Diagnostic> {
        let skipped = self
            .batch
            .skipped
            .iter()
            .map(|(kind, count)| format!("{kind}: {count}"))
            .collect::<Vec<_>>()
            .join(", ");
        let read = counted(self.messages, "message");
        let losses = match first_damage {
            Some(first) => {
                Diagnostic::new(format!("read {read}; skipped {skipped}. The first damage is in {first}"))
                    .hint(format!("--strict makes a damaged {unit} an error"))
            }
            None if self.messages == 0 => {
                Diagnostic::new(format!("it holds no message that gives facts; skipped {skipped}"))
            }
            None => Diagnostic::note(format!("read {read}; skipped {skipped}")),
        };
        let untimed = Diagnostic::new(format!(
            "{} without a time of reception, so the date is unknown and times start in 1970",
            counted(self.untimed, "message")
        ));
        let wrong = Diagnostic::new(format!(
            "{} with an own time over a day off, so the time of reception is used",
            counted(self.wrong_clocks, "message")
        ));
        let all =
            [(!skipped.is_empty(), losses), (self.untimed > 0, untimed), (self.wrong_clocks > 0, wrong)];
        all.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning).collect()
    }
}
