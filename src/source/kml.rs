//! KML and KMZ, as Google Earth saves them: each placemark is a feature, and a `gx:Track` its track.

use std::io::{Cursor, Read};

use geo_types::{Coord, Geometry};
use itertools::Itertools;
use kml::types::{Element, Placemark};
use kml::{Kml, KmlReader};
use serde_json::{Map, Value as Json};

use super::features::{Feature, Features};
use super::file::{SourceFile, not_utf8, unreadable};
use super::intake::Intake;
use super::xml::finite;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Crs, Time, Value, number_text};
use crate::ontology::check_xml;

pub const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// Bytes that the KML in a KMZ may have.
const MAX_UNPACKED: u64 = 256 << 20;

pub fn read(file: SourceFile, intake: &mut Intake) -> Result<()> {
    let (mut features, origin) = (Features::new(&file, intake), file.name.clone());
    let text = if file.start_bytes().starts_with(ZIP_MAGIC) {
        unpack(file).map_err(|cause| cause.within(&origin))?
    } else {
        file.into_text()?
    };
    check_xml(&text, &origin)?;
    let document =
        KmlReader::<_, f64>::from_string(&text).read().map_err(|error| invalid(error).within(&origin))?;
    let (mut open, mut count) = (vec![document], 0);
    while let Some(part) = open.pop() {
        match part {
            Kml::KmlDocument(kml::KmlDocument { elements, .. })
            | Kml::Document { elements, .. }
            | Kml::Folder(kml::types::Folder { elements, .. }) => open.extend(elements.into_iter().rev()),
            Kml::Placemark(placemark) => {
                count += 1;
                let outcome = feature(placemark).and_then(|feature| features.add(feature, intake));
                outcome.map_err(|cause| cause.within(format_args!("{origin}: placemark {count}")))?;
            }
            _ => {}
        }
    }
    intake.warnings.extend((count == 0).then(|| Diagnostic::new("it holds no placemark").within(&origin)));
    features.finish(None, intake)
}

fn invalid(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("invalid KML: {error}"))
}

fn unpack(file: SourceFile) -> Result<String> {
    let (mut packed, mut text) = (Vec::new(), Vec::new());
    file.into_bytes()?.read_to_end(&mut packed).map_err(|error| unreadable(&error))?;
    let mut archive = zip::ZipArchive::new(Cursor::new(packed)).map_err(invalid)?;
    let main =
        archive.file_names().position(|name| name.is_ok_and(|name| name.to_lowercase().ends_with(".kml")));
    let entry = archive
        .by_index(main.ok_or_else(|| Diagnostic::new("this archive holds no KML file"))?)
        .map_err(invalid)?;
    if entry.take(MAX_UNPACKED + 1).read_to_end(&mut text).map_err(|error| unreadable(&error))? as u64
        > MAX_UNPACKED
    {
        return Err(Diagnostic::new(format!(
            "its KML is larger than {} MiB, which is the limit",
            MAX_UNPACKED >> 20
        )));
    }
    String::from_utf8(text).map_err(|_| not_utf8())
}

fn feature(Placemark { name, description, geometry, mut attrs, children, .. }: Placemark) -> Result<Feature> {
    let texts = [("name", name), ("description", description)]
        .into_iter()
        .filter_map(|(key, text)| Some((key.to_owned(), Json::from(text?.trim()))));
    let mut properties: Map<_, _> = texts.collect();
    let all = descendants(&children);
    for data in all.iter().filter(|element| is(element, "Data") || is(element, "SimpleData")) {
        let text = data
            .children
            .iter()
            .find(|child| is(child, "value"))
            .unwrap_or(data)
            .content
            .as_deref()
            .map(str::trim);
        let value = text.map(|text| {
            finite(text).ok().filter(|number| number_text(*number) == text).map_or(text.into(), Json::from)
        });
        properties.extend(data.attrs.get("name").cloned().zip(value));
    }
    let contents = |tag: &'static str| {
        all.iter().filter(move |element| is(element, tag)).filter_map(|element| element.content.as_deref())
    };
    let sample =
        |(when, at): (&str, &str)| match at.split_whitespace().map(finite).collect::<Result<Vec<_>>>()?[..] {
            [x, y, ..] => Ok((Time::parse(when.trim())?, Coord { x, y })),
            _ => Err(Diagnostic::new("a position needs two numbers")),
        };
    let track = contents("when").zip(contents("coord")).map(sample).try_collect()?;
    let shape = geometry
        .map(|geometry| Geometry::try_from(geometry).map(simplest).map(Value::from_geometry).map_err(invalid))
        .transpose()?;
    shape.iter().flatten().try_for_each(|shape| Crs::Wgs84.check(shape))?;
    Ok(Feature { id: attrs.remove("id"), shape, properties, track })
}

/// GIS programs wrap a single line in a `MultiGeometry`.
fn simplest(geometry: Geometry) -> Geometry {
    match geometry {
        Geometry::GeometryCollection(mut parts) if parts.len() == 1 => parts.0.remove(0),
        other => other,
    }
}

fn is(element: &Element, tag: &str) -> bool {
    element.name.rsplit(':').next() == Some(tag)
}

fn descendants(elements: &[Element]) -> Vec<&Element> {
    elements.iter().flat_map(|element| [element].into_iter().chain(descendants(&element.children))).collect()
}
