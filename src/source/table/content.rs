//! What kind of table a header announces.

use super::columns::{ColumnChoice, lacking};
use super::controller::{DetectorColumns, LogColumns};
use super::header::Header;
use super::signals::{LightColumns, LinkColumns};
use crate::source::sumo::SumoPart;

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// A time and an id in each row.
    Samples,
    /// A time, and a column for each traffic light.
    Lights,
    SignalLinks,
    ControllerLog,
    Detectors,
    /// SUMO's own output, with a column `ELEMENT_ATTRIBUTE` for each attribute of its XML.
    Sumo(SumoPart),
    /// A geometry in each row, and no time.
    Features,
}

impl Content {
    pub fn of(header: &Header, choices: &[ColumnChoice]) -> Option<Self> {
        let has = |titles: &[&str]| header.column(titles).is_some();
        Some(match () {
            () if has(&["timesteptime"]) && has(&["vehicleid", "personid"]) && choices.is_empty() => {
                Self::Sumo(SumoPart::Tracks)
            }
            () if has(&["tlsstatetime"]) && has(&["tlsstatestate"]) => Self::Sumo(SumoPart::SignalStates),
            () if LogColumns::of(header).is_some()
                && !has(&["x", "lon", "longitude"])
                && choices.iter().all(|choice| choice.column(header).is_none()) =>
            {
                Self::ControllerLog
            }
            () if header.titles.len() > 1 && lacking(header, choices).is_empty() => Self::Samples,
            () if LightColumns::of(header, choices).is_some() => Self::Lights,
            () if LinkColumns::of(header).is_some() => Self::SignalLinks,
            () if DetectorColumns::of(header).is_some() => Self::Detectors,
            () if header.geometry.is_some() => Self::Features,
            () => return None,
        })
    }
}
