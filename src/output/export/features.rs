//! A GeoJSON feature for each individual.

use std::collections::BTreeMap;
use std::io::{self, Write};

use itertools::Itertools;
use serde_json::{Map, Value as Json, json};

use crate::inspect::Export;
use crate::model::{Fact, Kind, Validity, Value};
use crate::ontology::Usage;

/// The geometry is its `hasGeo`, or else its track. A property at instants or over intervals is a list
/// of rows, each its times and then its value. Forecasts are left out.
pub fn write(export: &Export, out: &mut impl Write) -> io::Result<()> {
    let mut subjects: BTreeMap<&str, Vec<Fact>> = BTreeMap::new();
    for fact in export.facts().filter(|fact| fact.validity.issued().is_none()) {
        subjects.entry(export.label(fact.subject, Usage::Individual).0).or_default().push(fact);
    }
    write!(out, "{{\"type\": \"FeatureCollection\", \"features\": [")?;
    for (index, (id, facts)) in subjects.into_iter().enumerate() {
        write!(out, "{}\n{}", if index > 0 { "," } else { "" }, feature(export, id, &facts))?;
    }
    writeln!(out, "\n]}}")
}

fn feature(export: &Export, id: &str, facts: &[Fact]) -> Json {
    let label = |fact: &Fact| export.label(fact.predicate.name, fact.predicate.kind.into()).0;
    let fixed = facts.iter().find(|fact| label(fact) == "hasGeo" && fact.value.bounds().is_some());
    let track = facts.iter().filter(|fact| {
        fixed.is_none()
            && label(fact) == "pos"
            && matches!((&fact.value, fact.validity), (Value::Point(_), Validity::At(_)))
    });
    let (points, times): (Vec<_>, Vec<_>) =
        track.map(|fact| (fact.value.vertices()[0], fact.validity.span().start.seconds())).unzip();
    let geometry = fixed.and_then(|fact| fact.value.geometry()).or_else(|| match points[..] {
        [] => None,
        [only] => Some(geo_types::Point(only).into()),
        _ => Some(geo_types::LineString(points).into()),
    });
    let others =
        facts.iter().filter(|fact| Some(*fact) != fixed && (times.is_empty() || label(fact) != "pos"));
    let mut properties = Map::new();
    for (key, group) in others
        .into_group_map_by(|fact| if fact.predicate.kind == Kind::Class { "class" } else { label(fact) })
    {
        let entry = |fact: &&Fact| {
            let value = match &fact.value {
                _ if fact.predicate.kind == Kind::Class => return json!(label(fact)),
                Value::Name(name) => json!(export.label(*name, Usage::Individual).0),
                Value::Bool(flag) => json!(flag),
                other => other.number().map_or_else(|| json!(other.wkt()), |number| json!(number)),
            };
            match fact.validity {
                Validity::At(time) => json!([time.seconds(), value]),
                Validity::During(during) => json!([during.start.seconds(), during.end.seconds(), value]),
                _ => value,
            }
        };
        let mut entries = group.iter().map(entry).dedup().collect_vec();
        properties.insert(
            key.into(),
            if entries.len() == 1 && !entries[0].is_array() { entries.remove(0) } else { entries.into() },
        );
    }
    properties.extend((!times.is_empty()).then(|| ("times".into(), json!(times))));
    json!({"type": "Feature", "id": id, "geometry": geometry.as_ref().map(crate::output::geojson::wound), "properties": properties})
}
