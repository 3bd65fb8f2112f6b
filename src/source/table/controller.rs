//! A signal controller's high-resolution event log, with Indiana's codes, and the table of its detectors.

use super::cell::Cell;
use super::clock::Clock;
use super::columns::plain;
use super::header::Header;
use super::parts::{Parts, each_row};
use super::rows::{is_blank, is_total};
use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::model::{Batch, HashMap, Name, Time, Validity, Value};
use crate::source::file::SourceFile;
use crate::source::intake::Intake;

const CONTROLLER: [&str; 8] = [
    "deviceid",
    "signalid",
    "controllerid",
    "controller",
    "locationidentifier",
    "locationid",
    "intersectionid",
    "intersection",
];
const PARAMETER: [&str; 4] = ["parameter", "eventparam", "eventparameter", "param"];

/// Each code that gives a fact, with its property and its value.
const EVENTS: [(i64, &str, &str); 12] = [
    (1, "hasState", "Go"),
    (8, "hasState", "Caution"),
    (10, "hasState", "Stop"),
    (4, "termination", "GapOut"),
    (5, "termination", "MaxOut"),
    (6, "termination", "ForceOff"),
    (21, "pedestrianState", "Walk"),
    (22, "pedestrianState", "Clearance"),
    (23, "pedestrianState", "DontWalk"),
    (90, "pedestrianCall", "true"),
    (81, "detectorState", "false"),
    (82, "detectorState", "true"),
];

pub struct LogColumns {
    time: usize,
    controller: Option<usize>,
    event: usize,
    parameter: usize,
}

pub struct DetectorColumns {
    controller: Option<usize>,
    phase: usize,
    detector: usize,
    function: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Device {
    Phase(i64),
    Detector(i64),
}

/// The facts of one file, with the devices that have their numbers in it.
struct Devices {
    batch: Batch,
    /// By the controller's number, or by the negated index of its name.
    known: HashMap<(i64, Device), Name>,
}

impl LogColumns {
    pub fn of(header: &Header) -> Option<Self> {
        let (time, event) = (
            header.column(&["timestamp", "time", "datetime", "eventtime"])?,
            header.column(&["eventid", "eventcode", "eventtype", "eventtypeid", "event"])?,
        );
        Some(Self {
            time,
            controller: header.column(&CONTROLLER),
            event,
            parameter: header.column(&PARAMETER)?,
        })
    }
}

impl DetectorColumns {
    pub fn of(header: &Header) -> Option<Self> {
        let (phase, function) = (
            header.column(&["phase", "phasenumber"])?,
            header.column(&["function", "detectorfunction", "detectiontype"])?,
        );
        let detector = header.column(&PARAMETER).or(header.column(&[
            "detector",
            "channel",
            "detectorchannel",
            "detchannel",
        ]))?;
        Some(Self { controller: header.column(&CONTROLLER), phase, detector, function })
    }
}

pub fn read_log(file: SourceFile, header: &Header, intake: &mut Intake) -> Result<()> {
    let (origin, Some(columns)) = (file.name.clone(), LogColumns::of(header)) else { return Ok(()) };
    let mut devices = Devices::new(&origin);
    let events = EVENTS.map(|(code, property, value)| {
        (
            code,
            devices.batch.stream(property),
            value.parse().map_or_else(|_| Value::Name(devices.batch.names.word(value)), Value::Bool),
        )
    });
    let has_no_zone = header.examples(columns.time).next().is_some_and(|cell| Time::parse(cell).is_err());
    if has_no_zone && intake.options.zone.is_none() {
        intake.warnings.push(
            Diagnostic::new("its times have no zone, and are read as UTC")
                .hint("give --tz to line them up with other data")
                .within(&origin),
        );
    }
    let clock = Clock::new(
        Some(intake.options.zone.clone().unwrap_or(jiff::tz::TimeZone::UTC)),
        None,
        &header.sample,
    );
    let (mut parts, mut others) = (Parts::open(file, header, |_| true)?, 0);
    while let Some(part) = parts.next(4 << 20)? {
        part.each_row(header, &origin, &mut |cells, _| {
            if is_padding(cells, header, columns.event)? {
                return Ok(());
            }
            let code = whole(cells, columns.event, header)?;
            let Some((_, stream, value)) = events.iter().find(|(known, ..)| *known == code) else {
                others += 1;
                return Ok(());
            };
            let number = whole(cells, columns.parameter, header)?;
            let device = devices.name(
                columns.controller.map(|column| cells[column]),
                if matches!(code, 81 | 82) { Device::Detector(number) } else { Device::Phase(number) },
            );
            let time = match cells[columns.time] {
                Cell::Instant(time) => time,
                Cell::Clock(time) => clock.in_zone(time)?,
                other => clock.read(&other.text(), "")?,
            };
            devices.batch.streams[*stream].1.push(device, time, value.clone());
            Ok(())
        })?;
        intake.offer(&mut devices.batch)?;
    }
    devices.batch.skipped.extend((others > 0).then(|| ("events with other codes".into(), others)));
    intake.accept(devices.batch)
}

pub fn read_detectors(file: SourceFile, header: &Header, intake: &mut Intake) -> Result<()> {
    let (mut devices, Some(columns)) = (Devices::new(&file.name), DetectorColumns::of(header)) else {
        return Ok(());
    };
    each_row(file, header, &mut |cells, _| {
        if is_padding(cells, header, columns.phase)? {
            return Ok(());
        }
        let controller = columns.controller.map(|column| cells[column]);
        let detector = devices.name(controller, Device::Detector(whole(cells, columns.detector, header)?));
        let phase = devices.name(controller, Device::Phase(whole(cells, columns.phase, header)?));
        let (name, function) =
            (devices.batch.names.text(detector).to_owned(), cells[columns.function].text());
        devices.batch.property("servesPhase", &name, Value::Name(phase), Validity::Always);
        let known = ["Advance", "Presence"]
            .into_iter()
            .find(|known| plain(&function).contains(&known.to_lowercase()));
        devices.batch.link("detectorFunction", &name, known.unwrap_or(&function));
        Ok(())
    })?;
    intake.accept(devices.batch)
}

/// An empty row, one of totals, or the header again.
#[inline]
fn is_padding(cells: &[Cell], header: &Header, filled: usize) -> Result<bool> {
    let is_odd = cells.len() != header.titles.len() || cells[filled].is_empty();
    Ok(is_odd && is_blank(cells, &header.titles)?
        || is_total(cells[0])
        || cells[filled] == Cell::Text(&header.titles[filled]))
}

#[inline]
fn whole(cells: &[Cell], column: usize, header: &Header) -> Result<i64> {
    if let Cell::Whole(number) = cells[column] {
        return Ok(number);
    }
    let text = cells[column].text();
    let number = crate::source::cells::number(&text).ok().filter(|number| number.fract() == 0.0);
    number.map(|number| number as i64).ok_or_else(|| {
        Diagnostic::new(format!(
            "column `{}`: `{}` is not a whole number",
            header.titles[column],
            excerpt(&text)
        ))
    })
}

impl Devices {
    fn new(origin: &str) -> Self {
        Self { batch: Batch::new(origin), known: HashMap::default() }
    }

    /// A log without a column for it is of the controller 0.
    #[inline]
    fn name(&mut self, controller: Option<Cell>, device: Device) -> Name {
        // A spreadsheet may have written 7 as 7.0.
        let controller = match controller.unwrap_or(Cell::Whole(0)) {
            Cell::Text(text) => Cell::Text(text.strip_suffix(".0").unwrap_or(text)),
            other => other,
        };
        let id = match controller {
            Cell::Whole(number) => number,
            other => -1 - self.batch.names.word(&other.text()).index() as i64,
        };
        *self.known.entry((id, device)).or_insert_with(|| {
            let (text, batch) = (controller.text(), &mut self.batch);
            let (name, class, property, number) = match device {
                Device::Phase(number) => {
                    (format!("signal_{text}_{number}"), "SignalGroup", "phaseNumber", number)
                }
                Device::Detector(number) => {
                    (format!("detector_{text}_{number}"), "Sensor", "detectorNumber", number)
                }
            };
            let own = text
                .parse::<u32>()
                .ok()
                .filter(|number| number.to_string() == text)
                .map_or_else(|| Value::Name(batch.names.word(&text)), |number| Value::Number(number.into()));
            batch.class(class, &name);
            batch.property("controllerNumber", &name, own, Validity::Always);
            batch.property(property, &name, Value::Number(number as f64), Validity::Always);
            batch.names.word(&name)
        })
    }
}
