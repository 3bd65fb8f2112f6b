//! Floating car data: every road user at every step.

use std::collections::BTreeSet;

use geo_types::Coord;
use itertools::Itertools;

use super::network::Network;
use super::vehicle_types::{VehicleType, VehicleTypes, of_class};
use super::{each_element, kilometres_per_hour, time_in};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Crs, HashMap, Name, Predicate, Time, Value};
use crate::source::SubjectFilter;
use crate::source::audit::{Ids, Report, Reports, Source};
use crate::source::file::SourceFile;
use crate::source::intake::Intake;
use crate::source::xml::Element;

struct Tracks<'a> {
    batch: Batch,
    network: Option<&'a Network>,
    types: &'a VehicleTypes,
    asked_crs: Option<Crs>,
    /// What the header comment says about `--fcd-output.geo`, if the file has one.
    written_as_degrees: Option<bool>,
    /// Settled by the first position.
    reads_degrees: Option<bool>,
    /// Whether it says `--fcd-output.utm`, which leaves the network's offset out.
    is_utm: bool,
    reports: [Reports; 1],
    subjects: Option<SubjectFilter>,
    /// The stream of `reportedLane`.
    lanes: usize,
    time: Option<Time>,
    last_vehicle: Option<Coord>,
    /// Whether each is a person, its type, and the first of its classes.
    users: HashMap<Name, (bool, VehicleType, Name)>,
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
    let option = |name: &str| {
        start
            .split_once(&format!("fcd-output.{name} value="))
            .map(|(_, value)| value.trim_start_matches('"').starts_with(['t', 'T', '1']))
    };
    let mut tracks = Tracks {
        is_utm: option("utm") == Some(true),
        reports: [Reports::new(Source { ids: Ids::PerFile, ..Source::default() })],
        subjects: intake.subject_filter(),
        lanes: batch.stream("reportedLane"),
        written_as_degrees: option("geo").or(start.contains("<fcd-output value=").then_some(false)),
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
    each_element(file, |element| match element.name {
        "timestep" => {
            let time = Some(time_in(element, "time")?);
            // A table repeats the time in each row.
            (tracks.time, tracks.last_vehicle) = (time, tracks.last_vehicle.filter(|_| tracks.time == time));
            Ok(())
        }
        "vehicle" | "person" => {
            tracks.sample(element).and_then(|()| intake.offer_tracks(&mut tracks.batch, &mut tracks.reports))
        }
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
    intake.accept_tracks(tracks.batch, tracks.reports.into())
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
        let position = written.map(|written| self.position(written, element.line)).transpose()?;
        if self.subjects.as_ref().zip(element.text("id")).is_some_and(|(is_wanted, id)| !is_wanted(id)) {
            return Ok(());
        }
        let (subject, is_new) = self.user(element, is_person)?;
        let ((_, kind, class), [reports]) = (self.users[&subject], &mut self.reports);
        let [length, width] = [0, 1].map(|side| kind.size.map(|size| size[side]).into());
        reports.rows.push(Report {
            speed: element.number("speed")?.map(kilometres_per_hour).into(),
            heading: element.number("angle")?.into(),
            acceleration: element.number("acceleration")?.into(),
            length,
            width,
            class: Some(class),
            ..Report::new(subject, time).at(position)
        });
        for class in kind.classes[1..].iter().filter(|_| is_new) {
            reports.add_lasting(Predicate::class(self.batch.names.word(class)), Value::MEMBER);
        }
        if let Some(lane) = element.text("lane").filter(|lane| !lane.is_empty()) {
            let lane =
                self.network.and_then(|network| network.first_parts.get(lane)).map_or(lane, String::as_str);
            reports.add_other(self.lanes, Value::Name(self.batch.names.word(lane)));
        }
        Ok(())
    }

    /// Its name, and whether it is new. Persons and vehicles may share an id, and the one that comes later gets a prefix.
    fn user(&mut self, element: &Element, is_person: bool) -> Result<(Name, bool)> {
        let id = element.required("id")?;
        let mut name = self.batch.names.word(id);
        if self.users.get(&name).is_some_and(|user| user.0 != is_person) {
            name = self.batch.names.word(&format!("{}_{id}", element.name));
        }
        let known = self.users.len();
        self.users.entry(name).or_insert_with(|| {
            let declared = element.text("type").and_then(|id| self.types.get(id));
            if declared.is_none() && !is_person {
                self.unknown_types.extend(element.text("type").map(Into::into));
            }
            let kind =
                if is_person { of_class("pedestrian") } else { declared.unwrap_or_else(|| of_class("")) };
            (is_person, kind, self.batch.names.word(kind.classes[0]))
        });
        Ok((name, self.users.len() > known))
    }

    fn position(&mut self, written: Coord, line: u64) -> Result<Coord> {
        let projection = self.network.map(|network| &network.projection);
        let guess = || {
            projection
                .map_or(self.asked_crs == Some(Crs::Wgs84), |projection| projection.holds_degrees(written))
        };
        let is_geo_output = *self
            .reads_degrees
            .get_or_insert_with(|| !self.is_utm && self.written_as_degrees.unwrap_or_else(guess));
        let (position, crs) = match (projection, is_geo_output) {
            // Without a projection, `--fcd-output.geo` only takes the network's offset away.
            (Some(projection), true) if !projection.is_on_globe() => {
                (written + projection.offset, Crs::Local)
            }
            (_, true) => (written, Crs::Wgs84),
            (Some(projection), false) if self.is_utm => {
                (projection.place(written + projection.offset)?, projection.crs())
            }
            (Some(projection), false) => (projection.place(written)?, projection.crs()),
            (None, false) => (written, Crs::Local),
        };
        self.batch.crs.get_or_insert((crs, line));
        self.batch.has_geometry = true;
        crs.check(&Value::Point(position)).map(|()| position)
    }
}
