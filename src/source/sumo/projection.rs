//! From a network's metres to the knowledge base's coordinates.

use geo_types::Coord;
use proj4rs::Proj;
use proj4rs::adaptors::transform_xy;

use super::network::points;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Bounds, Crs};
use crate::source::xml::Element;

/// Degrees are kept to a tenth of a millimetre.
const DEGREE_STEPS: f64 = 1e9;

#[derive(Default)]
pub struct Projection {
    /// What SUMO added to the projected coordinates.
    pub offset: Coord,
    /// The network's PROJ definition, if it lies on the globe.
    definition: Option<String>,
    /// The two ends of the conversion, unless metres are kept.
    conversion: Option<Box<(Proj, Proj)>>,
    extent: Option<Bounds>,
}

impl Projection {
    /// Reads `<location>`. A network on the globe is converted, unless `crs` is local.
    pub fn read(location: &Element, crs: Option<Crs>) -> Result<Self> {
        let offset =
            points(location.text("netOffset").unwrap_or("0,0"))?.first().copied().unwrap_or_default();
        let definition = location.text("projParameter").filter(|definition| definition.contains('+'));
        let convert = |definition: &str| {
            let ends = Proj::from_proj_string(definition)
                .and_then(|from| Ok((from, Proj::from_proj_string("+proj=longlat +datum=WGS84")?)));
            ends.map(Box::new).map_err(|error| {
                Diagnostic::new(format!("the projection `{definition}` is not supported: {error}"))
                    .hint("use --crs local to keep the network's metres")
            })
        };
        let conversion = definition.filter(|_| crs != Some(Crs::Local)).map(convert).transpose()?;
        let corners: Vec<f64> = location
            .text("convBoundary")
            .unwrap_or_default()
            .split(',')
            .filter_map(|number| number.parse().ok())
            .collect();
        let extent = <[f64; 4]>::try_from(corners)
            .ok()
            .map(|[x, y, far_x, far_y]| Bounds::between(Coord { x, y }, Coord { x: far_x, y: far_y }));
        Ok(Self { offset, definition: definition.map(Into::into), conversion, extent })
    }

    pub fn crs(&self) -> Crs {
        if self.conversion.is_some() { Crs::Wgs84 } else { Crs::Local }
    }

    pub fn is_on_globe(&self) -> bool {
        self.definition.is_some()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.offset, &self.definition) == (other.offset, &other.definition)
    }

    pub fn place(&self, metres: Coord) -> Result<Coord> {
        let Some((from, to)) = self.conversion.as_deref() else { return Ok(metres) };
        let degrees = |radians: f64| (radians.to_degrees() * DEGREE_STEPS).round() / DEGREE_STEPS;
        match transform_xy(from, to, metres.x - self.offset.x, metres.y - self.offset.y) {
            Ok((x, y)) if x.is_finite() && y.is_finite() => Ok(Coord { x: degrees(x), y: degrees(y) }),
            _ => Err(Diagnostic::new(format!(
                "the position {},{} lies outside the network's projection",
                metres.x, metres.y
            ))),
        }
    }

    /// Whether `point`, read as longitude and latitude, lies in the network.
    pub fn holds_degrees(&self, point: Coord) -> bool {
        let corners = self
            .extent
            .filter(|_| self.conversion.is_some())
            .and_then(|extent| self.place(extent.min).ok().zip(self.place(extent.max).ok()));
        corners.is_some_and(|(a, b)| {
            crate::spatial::widen(Crs::Wgs84, Bounds::between(a, b), 500.0).meets(&Bounds::at(point))
        })
    }
}
