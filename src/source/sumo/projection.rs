//! From a network's metres to the knowledge base's coordinates.

use geo_types::Coord;

use super::network::points;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Bounds, Crs};
use crate::source::placement::Conversion;
use crate::source::xml::Element;

#[derive(Default)]
pub struct Projection {
    /// What SUMO added to the projected coordinates.
    pub offset: Coord,
    /// The network's PROJ definition, if it lies on the globe.
    definition: Option<String>,
    /// `None` where metres are kept.
    conversion: Option<Conversion>,
    extent: Option<Bounds>,
}

impl Projection {
    /// Reads `<location>`. A network on the globe is converted, unless `crs` is local.
    pub fn read(location: &Element, crs: Option<Crs>) -> Result<Self> {
        let offset =
            points(location.text("netOffset").unwrap_or("0,0"))?.first().copied().unwrap_or_default();
        let definition = location.text("projParameter").filter(|definition| definition.contains('+'));
        let convert = |definition| {
            Conversion::new(definition)
                .map_err(|cause| cause.hint("use --crs local to keep the network's metres"))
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
        let Some(conversion) = &self.conversion else { return Ok(metres) };
        conversion.place(metres - self.offset).map_err(|_| {
            Diagnostic::new(format!(
                "the position {},{} lies outside the network's projection",
                metres.x, metres.y
            ))
        })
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
