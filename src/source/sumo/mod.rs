//! SUMO's files. They are read together, since tracks need the network's projection and the vTypes.

mod fcd;
mod lanes;
mod loops;
mod network;
mod projection;
mod signals;
mod vehicle_types;

use itertools::Itertools;

use self::network::Network;
use self::vehicle_types::VehicleTypes;
use super::file::SourceFile;
use super::intake::Intake;
use super::xml::{self, Element, finite};
use super::{kilometres_per_hour, table};
use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::model::Time;

/// In the order in which they are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SumoPart {
    Network,
    VehicleTypes,
    Tracks,
    SignalStates,
    Loops,
}

impl SumoPart {
    pub fn of_root(root: &str) -> Option<Self> {
        match root {
            "net" => Some(Self::Network),
            "routes" | "additional" | "add" | "additionals" => Some(Self::VehicleTypes),
            "fcd-export" => Some(Self::Tracks),
            "tlsStates" | "tls-states" => Some(Self::SignalStates),
            "detector" | "instantE1" => Some(Self::Loops),
            _ => None,
        }
    }

    /// Whether it is the root of another file that stands in a SUMO folder.
    pub fn is_other_root(root: &str) -> bool {
        const OTHERS: [&str; 14] = [
            "tripinfos",
            "gui-settings",
            "viewsettings",
            "summary",
            "statistics",
            "lanechanges",
            "collisions",
            "stops",
            "meandata",
            "tlsSwitches",
            "nodes",
            "edges",
            "connections",
            "types",
        ];
        OTHERS.contains(&root) || root.to_lowercase().ends_with("configuration")
    }
}

/// What the files so far say. They must come in the order of their parts.
#[derive(Default)]
pub struct Simulation {
    networks: Vec<Network>,
    types: VehicleTypes,
}

impl Simulation {
    pub fn read(&mut self, part: SumoPart, file: SourceFile, intake: &mut Intake) -> Result<()> {
        match part {
            SumoPart::Network => {
                let network = Network::read(file, intake.options.crs)?;
                intake.accept(lanes::facts(&network)?)?;
                self.networks.push(network);
                Ok(())
            }
            SumoPart::VehicleTypes => self.types.read(file),
            SumoPart::Tracks => fcd::read(file, shared_by(&self.networks)?, &self.types, intake),
            SumoPart::SignalStates => signals::read(file, intake),
            SumoPart::Loops => loops::read(file, intake),
        }
    }
}

/// The elements of an output in XML, or in CSV or Parquet, where a column `ELEMENT_ATTRIBUTE` stands for each attribute.
fn each_element(file: SourceFile, mut visit: impl FnMut(&Element) -> Result<()>) -> Result<()> {
    let is_xml = file.start().trim_start().starts_with('<');
    let Some(header) = (!is_xml).then(|| table::header_of(&file, &[])).transpose()?.flatten() else {
        return xml::each_element(file, visit);
    };
    let columns = header
        .titles
        .iter()
        .enumerate()
        .filter_map(|(column, title)| Some((column, title.split_once('_')?)))
        .collect_vec();
    table::each_row(file, &header, &mut |cells, line| {
        if table::is_blank(cells, &header.titles)? {
            return Ok(());
        }
        columns.chunk_by(|a, b| a.1.0 == b.1.0).try_for_each(|own| {
            let attributes = own.iter().map(|(column, (_, attribute))| (*attribute, cells[*column].text()));
            let attributes = attributes.filter(|(_, text)| !text.is_empty()).collect_vec();
            if attributes.is_empty() {
                Ok(())
            } else {
                visit(&Element { name: own[0].1.0, line, attributes })
            }
        })
    })
}

/// The network whose coordinates tracks are in.
fn shared_by(networks: &[Network]) -> Result<Option<&Network>> {
    match networks.iter().find(|other| !other.projection.is_same_as(&networks[0].projection)) {
        Some(other) => Err(Diagnostic::new(format!(
            "{} and {} have different coordinates, so tracks could belong to either",
            networks[0].origin, other.origin
        ))
        .hint("load one simulation at a time")),
        None => Ok(networks.first()),
    }
}

/// Signal groups, junctions and roads get a prefix, since SUMO lets them share ids with vehicles.
fn signal_group(controller: &str, link: usize) -> String {
    format!("signal_{controller}_{link}")
}

/// Seconds, or `[days:]hours:minutes:seconds` as `--human-readable-time` writes it.
fn time_in(element: &Element, attribute: &str) -> Result<Time> {
    let text = element.required(attribute)?;
    let parts =
        text.rsplitn(4, ':').zip([1.0, 60.0, 3600.0, 86_400.0]).map(|(part, unit)| Ok(finite(part)? * unit));
    Time::from_seconds(parts.sum::<Result<f64>>()?)
        .ok_or_else(|| Diagnostic::new(format!("`{}` is not a time", excerpt(text))))
}
