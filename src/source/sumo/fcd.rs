//! Floating car data: every road user at every step.

use std::collections::BTreeSet;

use geo_types::Coord;
use itertools::Itertools;

use super::network::Network;
use super::vehicle_types::{VehicleType, VehicleTypes, of_class};
use super::{kilometres_per_hour, time_in};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Crs, Fact, HashMap, Name, Predicate, Time, Validity, Value};
use crate::source::file::SourceFile;
use crate::source::intake::Intake;
use crate::source::xml::{self, Element};

struct Tracks<'a> {
    batch: Batch,
    network: Option<&'a Network>,
    types: &'a VehicleTypes,
    asked_crs: Option<Crs>,
    /// What the header comment says about `--fcd-output.geo`, if the file has one.
    written_as_degrees: Option<bool>,
    /// Settled by the first position.
    reads_degrees: Option<bool>,
    /// For `pos`, `speed`, `heading`, `acceleration` and `reportedLane`.
    streams: [usize; 5],
    time: Option<Time>,
    last_vehicle: Option<Coord>,
    /// Whether each is a person, its type, and when it was first seen.
    users: HashMap<Name, (bool, VehicleType, Time)>,
    unknown_types: BTreeSet<String>,
}

pub fn read(
    file: SourceFile,
    network: Option<&Network>,
    types: &VehicleTypes,
    intake: &mut Intake,
) -> Result<()> {
    let mut batch = Batch::new(&file.name);
    let start = file.start();
    let geo_option = start
        .split_once("fcd-output.geo value=")
        .map(|(_, value)| value.trim_start_matches('"').starts_with(['t', 'T', '1']));
    let mut tracks = Tracks {
        streams: ["pos", "speed", "heading", "acceleration", "reportedLane"]
            .map(|property| batch.stream(property)),
        written_as_degrees: geo_option.or(start.contains("<fcd-output value=").then_some(false)),
        batch,
        network,
        types,
        asked_crs: intake.options.crs,
        reads_degrees: None,
        time: None,
        last_vehicle: None,
        users: HashMap::default(),
        unknown_types: BTreeSet::new(),
    };
    xml::each_element(file, |element| match element.name {
        "timestep" => {
            time_in(element, "time").map(|time| (tracks.time, tracks.last_vehicle) = (Some(time), None))
        }
        "vehicle" | "person" => tracks.sample(element).and_then(|()| intake.offer(&mut tracks.batch)),
        _ => Ok(()),
    })?;
    if !tracks.unknown_types.is_empty() {
        let cause = format!(
            "no vType is loaded for {}, so their vehicles are just Vehicle",
            tracks.unknown_types.iter().take(6).join(", ")
        );
        intake.warnings.push(
            Diagnostic::new(cause)
                .hint("add the file with the vTypes, or the whole folder")
                .within(&tracks.batch.origin),
        );
    }
    intake.accept(tracks.finish())
}

impl Tracks<'_> {
    fn sample(&mut self, element: &Element) -> Result<()> {
        let time = self.time.ok_or_else(|| Diagnostic::new("this element is in no <timestep>"))?;
        let written = element.number("x")?.zip(element.number("y")?).map(Coord::from);
        let is_person = element.name == "person";
        // A passenger is listed right after its vehicle, at the same place, and is no pedestrian.
        if is_person
            && (element.text("vehicle").is_some_and(|vehicle| !vehicle.is_empty())
                || written.is_some() && written == self.last_vehicle)
        {
            return Ok(());
        }
        if !is_person {
            self.last_vehicle = written;
        }
        let subject = self.user(element, is_person, time)?;
        let lane = element.text("lane").filter(|lane| !lane.is_empty());
        let lane = lane.map(|lane| {
            self.network.and_then(|network| network.first_parts.get(lane)).map_or(lane, String::as_str)
        });
        let values = [
            written.map(|written| self.position(written, element.line)).transpose()?,
            element.number("speed")?.map(kilometres_per_hour).map(Value::Number),
            element.number("angle")?.map(Value::Number),
            element.number("acceleration")?.map(Value::Number),
            lane.map(|lane| Value::Name(self.batch.names.word(lane))),
        ];
        for (stream, value) in self.streams.into_iter().zip(values) {
            value.into_iter().for_each(|value| self.batch.streams[stream].1.push(subject, time, value));
        }
        Ok(())
    }

    /// Persons and vehicles may share an id. The one that comes later gets a prefix.
    fn user(&mut self, element: &Element, is_person: bool, time: Time) -> Result<Name> {
        let id = element.required("id")?;
        let mut name = self.batch.names.word(id);
        if self.users.get(&name).is_some_and(|user| user.0 != is_person) {
            name = self.batch.names.word(&format!("{}_{id}", element.name));
        }
        let user = self.users.entry(name).or_insert_with(|| {
            let declared = element.text("type").and_then(|id| self.types.get(id));
            if declared.is_none() && !is_person {
                self.unknown_types.extend(element.text("type").map(Into::into));
            }
            (
                is_person,
                if is_person { of_class("pedestrian") } else { declared.unwrap_or_else(|| of_class("")) },
                time,
            )
        });
        user.2 = user.2.min(time);
        Ok(name)
    }

    fn position(&mut self, written: Coord, line: u64) -> Result<Value> {
        let projection = self.network.map(|network| &network.projection);
        let guess = || {
            projection
                .map_or(self.asked_crs == Some(Crs::Wgs84), |projection| projection.holds_degrees(written))
        };
        let is_geo_output =
            *self.reads_degrees.get_or_insert_with(|| self.written_as_degrees.unwrap_or_else(guess));
        let (position, crs) = match (projection, is_geo_output) {
            // Without a projection, `--fcd-output.geo` only takes the network's offset away.
            (Some(projection), true) if !projection.is_on_globe() => {
                (written + projection.offset, Crs::Local)
            }
            (_, true) => (written, Crs::Wgs84),
            (Some(projection), false) => (projection.place(written)?, projection.crs()),
            (None, false) => (written, Crs::Local),
        };
        self.batch.crs.get_or_insert((crs, line));
        self.batch.has_geometry = true;
        crs.check(&Value::Point(position)).map(|()| Value::Point(position))
    }

    fn finish(mut self) -> Batch {
        let sizes = ["vehicleLength", "vehicleWidth"]
            .map(|property| Predicate::property(self.batch.names.word(property)));
        for (subject, (_, kind, first)) in self.users {
            let classes = kind
                .classes
                .iter()
                .map(|class| (Predicate::class(self.batch.names.word(class)), Value::MEMBER));
            let measures = sizes.into_iter().zip(kind.size.into_iter().flatten().map(Value::Number));
            self.batch.facts.extend(classes.chain(measures).map(|(predicate, value)| Fact {
                predicate,
                subject,
                value,
                validity: Validity::Since(first),
            }));
        }
        self.batch
    }
}
