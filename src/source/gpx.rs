//! GPX: tracks are road users, and routes and waypoints are places.

use geo_types::{Coord, Geometry, LineString, MultiLineString, Point};

use super::audit::{Ids, Report, Reports, Source, Titles, is_no_heading, is_no_speed, usual_class};
use super::file::SourceFile;
use super::intake::Intake;
use super::xml::{self, Element, Node, finite};
use crate::diagnostic::Result;
use crate::model::{Batch, Crs, Time, Validity, Value};

/// A track, route or waypoint.
#[derive(Default)]
struct Feature {
    name: String,
    title: Option<String>,
    class: Option<&'static str>,
    /// The points that have no time, by segment.
    lines: Vec<Vec<Coord>>,
}

#[derive(Default)]
struct Fix {
    position: Coord,
    time: Option<Time>,
    elevation: Option<f64>,
    /// In km/h.
    speed: Option<f64>,
    heading: Option<f64>,
}

struct Reader {
    batch: Batch,
    stem: String,
    tracks: [Reports; 1],
    /// Of tracks, routes and waypoints.
    counts: [usize; 3],
    feature: Option<Feature>,
    fix: Option<Fix>,
}

pub fn read(file: SourceFile, intake: &mut Intake) -> Result<()> {
    let batch = Batch { crs: Some((Crs::Wgs84, 1)), has_geometry: true, ..Batch::new(&file.name) };
    let titles = Titles { speed: Some(("speed".into(), 3.6)), is_fixed: true, ..Titles::default() };
    let source = Source {
        ids: Ids::PerFile,
        derives: [true; 2],
        usual_class: Some("RoadUser"),
        titles,
        ..Source::default()
    };
    let mut reader = Reader {
        batch,
        stem: file.stem(),
        tracks: [Reports::new(source)],
        counts: [0; 3],
        feature: None,
        fix: None,
    };
    xml::each_node(file, |node| match node {
        Node::Start(element) => reader.start(element),
        Node::End { name, text } => reader
            .end(name, text.trim())
            .and_then(|()| intake.offer_tracks(&mut reader.batch, &mut reader.tracks)),
    })?;
    intake.accept_tracks(reader.batch, reader.tracks.into())
}

impl Reader {
    fn start(&mut self, element: &Element) -> Result<()> {
        if let Some(kind) = ["trk", "rte", "wpt"].iter().position(|tag| *tag == element.name) {
            self.counts[kind] += 1;
            let name = match (kind, self.counts[kind]) {
                (0, 1) => self.stem.clone(),
                (_, count) => format!("{}_{}{count}", self.stem, ["", "route", "waypoint"][kind]),
            };
            self.feature = Some(Feature { name, lines: vec![Vec::new()], ..Feature::default() });
        }
        if matches!(element.name, "trkpt" | "rtept" | "wpt") {
            let position = Coord { x: element.required_number("lon")?, y: element.required_number("lat")? };
            Crs::Wgs84.check(&Value::Point(position))?;
            self.fix = Some(Fix { position, ..Fix::default() });
        }
        Ok(())
    }

    fn end(&mut self, tag: &str, text: &str) -> Result<()> {
        let Some(feature) = &mut self.feature else { return Ok(()) };
        match (tag, &mut self.fix) {
            ("trkpt" | "rtept" | "wpt", _) => {
                self.fix.take().into_iter().for_each(|fix| self.add(fix, tag == "trkpt"))
            }
            ("trkseg", _) => feature.lines.push(Vec::new()),
            _ if text.is_empty() => {}
            // GPX times are UTC, though some writers leave out the Z.
            ("time", Some(fix)) => {
                fix.time = Some(
                    Time::parse(text).or_else(|cause| Time::parse(&format!("{text}Z")).map_err(|_| cause))?,
                )
            }
            ("ele", Some(fix)) => fix.elevation = Some(finite(text)?),
            ("speed", Some(fix)) => {
                fix.speed =
                    Some(finite(text)?).filter(|speed| !is_no_speed(*speed)).map(super::kilometres_per_hour)
            }
            // Phones write -1 for no course.
            ("course", Some(fix)) => {
                fix.heading = Some(finite(text)?).filter(|course| *course >= 0.0 && !is_no_heading(*course))
            }
            ("name", _) if feature.title.is_none() && feature.lines.concat().is_empty() => {
                feature.title = Some(text.into())
            }
            ("type", None) => feature.class = usual_class(text),
            _ => {}
        }
        self.feature
            .take_if(|_| matches!(tag, "trk" | "rte" | "wpt"))
            .map_or(Ok(()), |feature| self.finish(feature))
    }

    fn add(&mut self, fix: Fix, is_on_track: bool) {
        let Some(feature) = &mut self.feature else { return };
        let Some(time) = fix.time.filter(|_| is_on_track) else {
            return feature.lines.last_mut().into_iter().for_each(|line| line.push(fix.position));
        };
        let (report, [tracks]) = (
            Report::new(self.batch.names.word(&feature.name), time).at(Some(fix.position)),
            &mut self.tracks,
        );
        let class = feature.class.map(|class| self.batch.names.word(class));
        tracks.rows.push(Report { speed: fix.speed.into(), heading: fix.heading.into(), class, ..report });
        fix.elevation
            .into_iter()
            .for_each(|metres| tracks.add_other(self.batch.stream("elevation"), Value::Number(metres)));
    }

    fn finish(&mut self, Feature { name, title, mut lines, .. }: Feature) -> Result<()> {
        lines.retain(|line| !line.is_empty());
        let geometry: Geometry = match &lines[..] {
            [line] if line.len() == 1 => Point(line[0]).into(),
            [line] => LineString(line.clone()).into(),
            _ => MultiLineString(lines.into_iter().filter(|line| line.len() > 1).map(LineString).collect())
                .into(),
        };
        if let Some(shape) = Value::from_geometry(geometry) {
            Crs::Wgs84.check(&shape)?;
            self.batch.property("hasGeo", &name, shape, Validity::Always);
        }
        title.into_iter().for_each(|title| self.batch.link("name", &name, &title));
        Ok(())
    }
}
