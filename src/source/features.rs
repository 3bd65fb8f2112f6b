//! The features of a GIS file: each is an individual, with its geometry as `hasGeo` and its properties as facts.

use geo::Validation;
use geo::algorithm::validation::{InvalidGeometry, InvalidMultiPolygon, InvalidPolygon};
use geo_types::{Coord, Geometry};
use serde_json::{Map, Value as Json};

use super::audit::{Ids, Report, Reports, Source, classes_of, usual_class};
use super::file::SourceFile;
use super::intake::Intake;
use super::placement::Placement;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Crs, Finding, HashMap, Time, Validity, Value, number_text};

/// The test for a ring that crosses itself takes the square of this.
const MAX_CHECKED_VERTICES: usize = 1000;

#[derive(Default)]
pub struct Feature {
    pub id: Option<String>,
    /// `Some(None)` for an empty geometry.
    pub shape: Option<Option<Value>>,
    pub properties: Map<String, Json>,
    pub track: Vec<(Time, Coord)>,
}

/// The file and the geometry of each name, since layers tend to number their features from 0.
#[derive(Default)]
pub struct FeatureNames(HashMap<String, (String, Value)>);

pub struct Features {
    batch: Batch,
    tracks: Reports,
    stem: String,
    count: usize,
    /// How many gates and zones it has, if it is a file of those.
    gates: Option<usize>,
}

/// An id as text.
pub fn name_in(value: &Json) -> Option<String> {
    let text = value
        .as_str()
        .map(str::to_owned)
        .or_else(|| value.as_i64().map(|id| id.to_string()))
        .or_else(|| value.as_f64().map(number_text));
    text.filter(|name| !name.is_empty())
}

/// Warns of a polygon whose area and inside are not defined.
pub fn check_rings(shape: &Value, name: &str, batch: &mut Batch) {
    let is_area = |geometry: &Geometry| matches!(geometry, Geometry::Polygon(_) | Geometry::MultiPolygon(_));
    let Some(area) = (4..=MAX_CHECKED_VERTICES)
        .contains(&shape.vertices().len())
        .then(|| shape.geometry())
        .flatten()
        .filter(is_area)
    else {
        return;
    };
    let crosses = |fault: &InvalidGeometry| {
        matches!(
            fault,
            InvalidGeometry::InvalidPolygon(InvalidPolygon::SelfIntersection(_))
                | InvalidGeometry::InvalidMultiPolygon(InvalidMultiPolygon::InvalidPolygon(
                    _,
                    InvalidPolygon::SelfIntersection(_)
                ))
        )
    };
    if area.validation_errors().iter().any(crosses) {
        let finding = Finding::warning(
            "found {} with a ring that crosses itself, so that areas and overlaps may be wrong",
        );
        batch.findings.add(
            finding
                .counting(1, "polygon")
                .example(name)
                .hint("redraw it, or mend it with ST_MakeValid or QGIS's Fix geometries"),
        );
    }
}

impl Features {
    pub fn new(file: &SourceFile, intake: &Intake) -> Self {
        let source = Source {
            ids: Ids::PerFile,
            derives: [true; 2],
            usual_class: Some("RoadUser"),
            ..Source::default()
        };
        let gates = intake.options.gates.contains(&file.path).then_some(0);
        Self {
            batch: Batch::new(&file.name),
            tracks: Reports::new(source),
            stem: file.stem(),
            count: 0,
            gates,
        }
    }

    pub fn keep_on_plane(&mut self) {
        self.batch.crs = Some((Crs::Local, 1));
    }

    pub fn origin(&self) -> &str {
        &self.batch.origin
    }

    pub fn add(
        &mut self,
        Feature { id, shape, properties, track }: Feature,
        intake: &mut Intake,
    ) -> Result<()> {
        self.count += 1;
        let called = |keys: &[&str]| {
            let find = |wanted: &&str| {
                properties.iter().find(|(key, value)| key.eq_ignore_ascii_case(wanted) && !value.is_null())
            };
            keys.iter().find_map(find).map(|(_, value)| value)
        };
        let counting_class = |shape: &Value| match shape.geometry()? {
            Geometry::LineString(_) | Geometry::MultiLineString(_) => Some("Gate"),
            Geometry::Polygon(_) | Geometry::MultiPolygon(_) => Some("Zone"),
            _ => None,
        };
        let counts_as = shape.iter().flatten().filter(|_| self.gates.is_some()).find_map(counting_class);
        let is_gate = counts_as.is_some();
        let title = called(&["name"]).filter(|_| is_gate).and_then(name_in);
        let mut name = title
            .or(id)
            .or_else(|| name_in(called(&["id", "@id"])?))
            .unwrap_or_else(|| format!("{}_{}", self.stem, self.count));
        match shape {
            Some(Some(shape)) => {
                name = self.own_name(name, &shape, is_gate, &mut intake.feature_names);
                self.note_geometry(&shape, &name);
                check_rings(&shape, &name, &mut self.batch);
                self.batch.property("hasGeo", &name, shape, Validity::Always);
            }
            Some(None) => self.batch.skip("empty geometries"),
            None => {}
        }
        for (time, at) in track {
            Crs::Local.check(&Value::Point(at))?;
            self.note_geometry(&Value::Point(at), &name);
            self.tracks.rows.push(Report::new(self.batch.names.word(&name), time).at(Some(at)));
        }
        let classes = called(&["class", "type"])
            .map(|class| class.as_array().map_or(std::slice::from_ref(class), Vec::as_slice));
        for word in classes.into_iter().flatten().filter_map(Json::as_str).filter(|word| !word.is_empty()) {
            classes_of(word).for_each(|class| self.batch.class(class, &name));
            usual_class(word).is_none().then(|| self.batch.class(word, &name));
        }
        if let Some(class) = counts_as {
            self.gates = self.gates.map(|count| count + 1);
            self.batch.class(class, &name);
        }
        properties.iter().try_for_each(|(key, value)| property(&name, key, value, &mut self.batch))
    }

    fn note_geometry(&mut self, shape: &Value, name: &str) {
        let batch = &mut self.batch;
        batch.has_geometry = true;
        batch.off_globe = batch.off_globe.take().or_else(|| {
            Crs::Wgs84
                .check(shape)
                .err()
                .map(|cause| cause.within(format_args!("{}: `{name}`", batch.origin)))
        });
    }

    /// Another name for a feature whose number another file has used, and for a gate whose name another gate has.
    fn own_name(
        &mut self,
        name: String,
        shape: &Value,
        is_gate: bool,
        FeatureNames(known): &mut FeatureNames,
    ) -> String {
        let (origin, first) =
            known.entry(name.clone()).or_insert_with(|| (self.batch.origin.clone(), shape.clone()));
        let (finding, own) = match () {
            () if first == shape || *origin == self.batch.origin && !is_gate => return name,
            () if is_gate => (
                Finding::warning(
                    "found {} with the same name as another, and added the number in the file to each",
                ),
                format!("{name} {}", self.count),
            ),
            () if name.parse::<f64>().is_ok() => (
                Finding::warning(
                    "found {} with the same id as in another file, and named each as in FILE_ID",
                ),
                format!("{}_{name}", self.stem),
            ),
            () => (
                Finding::warning("found {} with the same id as in another file, so each has both geometries"),
                name.clone(),
            ),
        };
        self.batch.findings.add(finding.counting(1, "feature").example(&name));
        own
    }

    /// `code` is the EPSG code that the file states. Without one it is in degrees, unless the flags say otherwise.
    pub fn finish(mut self, code: Option<&str>, intake: &mut Intake) -> Result<()> {
        let (options, batch) = (intake.options, &mut self.batch);
        if self.gates == Some(0) {
            return Err(Diagnostic::new("it has no line or polygon, so it gives no gate or zone")
                .hint("draw each gate as a line across the road")
                .within(&batch.origin));
        }
        match code.filter(|code| !["CRS84", "4326"].contains(code)) {
            Some("local") => batch.crs = Some((Crs::Local, 1)),
            Some(code) if options.crs != Some(Crs::Local) => intake
                .place_file(Some(Placement::of_epsg(code).map_err(|cause| cause.within(&batch.origin))?)),
            _ if batch.crs.is_some()
                || options.crs == Some(Crs::Local)
                || options.placement.is_some() && batch.off_globe.is_some() => {}
            _ => batch.crs = batch.has_geometry.then_some((Crs::Wgs84, 1)),
        }
        intake.accept_tracks(self.batch, vec![self.tracks])
    }
}

/// Each item of an array is a fact, and the keys of an object are joined by `_`.
fn property(subject: &str, key: &str, value: &Json, batch: &mut Batch) -> Result<()> {
    let value = match value {
        Json::Null => return Ok(()),
        Json::Array(items) => return items.iter().try_for_each(|item| property(subject, key, item, batch)),
        Json::Object(parts) => {
            return parts
                .iter()
                .try_for_each(|(part, item)| property(subject, &format!("{key}_{part}"), item, batch));
        }
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(number) => number
            .as_f64()
            .and_then(Value::finite)
            .ok_or_else(|| Diagnostic::new(format!("`{key}` is not a finite number")))?,
        Json::String(text) => {
            super::cells::wkt(text).transpose()?.unwrap_or_else(|| Value::Name(batch.names.word(text)))
        }
    };
    batch.property(key, subject, value, Validity::Always);
    Ok(())
}
