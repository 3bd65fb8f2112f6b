//! Speed limits, in the forms that OpenStreetMap and Lanelet2 write them.

use super::{Map, Thing};
use crate::model::{Batch, Finding, Validity, Value};
use crate::source::xml::finite;

const MPH: f64 = 1.609_344;
/// The limits in km/h that a zone such as `DE:rural` implies: in towns, outside them, and on motorways.
const ZONES: [(&[&str], [Option<f64>; 3]); 10] = [
    (&["DE"], [Some(50.0), Some(100.0), None]),
    (&["AT"], [Some(50.0), Some(100.0), Some(130.0)]),
    (&["CH", "FI"], [Some(50.0), Some(80.0), Some(120.0)]),
    (&["FR", "DK", "NL"], [Some(50.0), Some(80.0), Some(130.0)]),
    (&["CZ", "HR", "HU", "IT", "RO", "SI", "SK"], [Some(50.0), Some(90.0), Some(130.0)]),
    (&["PT", "ES"], [Some(50.0), Some(90.0), Some(120.0)]),
    (&["PL", "BG"], [Some(50.0), Some(90.0), Some(140.0)]),
    (&["UA"], [Some(50.0), Some(90.0), Some(130.0)]),
    (&["RU", "BY"], [Some(60.0), Some(90.0), Some(110.0)]),
    (&["GB", "UK"], [Some(30.0 * MPH), Some(60.0 * MPH), Some(70.0 * MPH)]),
];

/// What a map says of a limit, where it says anything.
#[derive(Clone, Copy)]
pub enum Limit<'m> {
    Kmh(f64),
    Unlimited,
    NotUnderstood(&'m str),
}

impl<'m> Limit<'m> {
    /// Of one direction of a road, or of the road as a whole.
    pub fn of_way(way: &'m Thing, is_forward: Option<bool>) -> Option<Self> {
        let directed =
            is_forward.map(|is_forward| if is_forward { "maxspeed:forward" } else { "maxspeed:backward" });
        let stated =
            directed.into_iter().chain(["maxspeed"]).map(|key| way.tag(key)).find(|text| !text.is_empty());
        // These may also say where the figure comes from, as in `survey`.
        let zones = ["maxspeed:type", "zone:maxspeed", "source:maxspeed", "zone:traffic"]
            .into_iter()
            .map(|key| way.tag(key));
        let by_lane = Some(way.tag("maxspeed:lanes")).filter(|text| !text.is_empty());
        let is_motorway = way.tag("highway").starts_with("motorway") || way.tag("motorroad") == "yes";
        stated
            .or(by_lane)
            .or(zones.into_iter().find(|text| text.contains(':')))
            .map(Self::parse)
            .or(is_motorway.then_some(Self::Unlimited))
    }

    /// A regulation comes before the lanelet's tag, and that before its location.
    pub fn of_lanelet(
        lanelet: &'m Thing,
        regulations: impl Iterator<Item = &'m Thing>,
        map: &'m Map,
    ) -> Option<Self> {
        let sign = |regulation: &'m Thing| {
            let referred = regulation
                .members("refers")
                .filter_map(|way| map.ways.get(&way))
                .map(|way| way.tag("subtype"));
            referred
                .chain([regulation.tag("sign_type")])
                .find(|text| !text.is_empty())
                .map_or(Self::NotUnderstood("speed_limit"), Self::of_sign)
        };
        let tagged = Some(lanelet.tag("speed_limit")).filter(|text| !text.is_empty()).map(Self::parse);
        let usual = match (lanelet.tag("subtype"), lanelet.tag("location")) {
            ("highway", _) => Some(Self::Unlimited),
            ("road", "nonurban") => Some(Self::Kmh(100.0)),
            _ => None,
        };
        regulations
            .filter(|regulation| regulation.tag("subtype") == "speed_limit")
            .map(sign)
            .next()
            .or(tagged)
            .or(usual)
    }

    /// Germany's sign numbers, or a speed.
    fn of_sign(text: &'m str) -> Self {
        match text {
            "de274" | "de274_1" => Self::Kmh(30.0),
            "de310" => Self::Kmh(50.0),
            "de278" | "de282" => Self::Unlimited,
            _ => match Self::parse(
                text.strip_prefix("de274-").or(text.strip_prefix("de274_1-")).unwrap_or(text),
            ) {
                Self::NotUnderstood(_) => Self::NotUnderstood(text),
                limit => limit,
            },
        }
    }

    /// Such as `50`, `30 mph`, `DE:rural` or `DE:zone30`. Of several, as in `50;70`, the highest counts.
    fn parse(text: &'m str) -> Self {
        let all: Option<Vec<f64>> = text.split([';', '|']).map(|part| kmh(part.trim())).collect();
        match all.and_then(|all| all.into_iter().reduce(f64::max)) {
            Some(f64::INFINITY) => Self::Unlimited,
            Some(limit) => Self::Kmh(limit),
            None => Self::NotUnderstood(text),
        }
    }

    /// No limit is written as `None`, which tells it from a map that says nothing.
    pub fn write(self, name: &str, batch: &mut Batch) {
        match self {
            Self::Kmh(limit) => {
                return batch.property("speedLimit", name, Value::Number(limit), Validity::Always);
            }
            Self::Unlimited => {}
            Self::NotUnderstood(text) => batch.findings.add(
                Finding::note("took no limit for {} whose speed limit is not understood")
                    .counting(1, "road or lane")
                    .example(text),
            ),
        }
        batch.link("speedLimit", name, "None");
    }
}

/// Infinite for no limit.
fn kmh(text: &str) -> Option<f64> {
    if let Some((country, zone)) = text.split_once(':') {
        let limits =
            || ZONES.iter().find(|(countries, _)| countries.contains(&country)).map(|(_, limits)| limits);
        let place = match zone {
            "urban" | "nsl_restricted" => 0,
            "rural" | "nsl_single" => 1,
            "motorway" | "nsl_dual" => 2,
            _ => {
                return kmh(zone.trim_start_matches("zone").trim_start_matches(':'))
                    .map(|limit| if ["GB", "UK", "US"].contains(&country) { limit * MPH } else { limit });
            }
        };
        return limits().map(|limits| limits[place].unwrap_or(f64::INFINITY));
    }
    let digits = text.trim_end_matches(|c: char| !c.is_ascii_digit());
    let factor = match text[digits.len()..].trim() {
        "none" if digits.is_empty() => return Some(f64::INFINITY),
        "" | "km/h" | "kmh" | "kph" => 1.0,
        "mph" => MPH,
        "m/s" | "mps" => 3.6,
        _ => return None,
    };
    finite(digits).ok().map(|limit| limit * factor).filter(|limit| *limit > 0.0 && limit.is_finite())
}
