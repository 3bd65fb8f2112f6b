//! SUMO's files. They are read together, since tracks need the network's projection and the vTypes.

mod fcd;
mod lanes;
mod network;
mod projection;
mod signals;
mod vehicle_types;

use self::network::Network;
use self::vehicle_types::VehicleTypes;
use super::file::SourceFile;
use super::xml::{Element, finite};
use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::model::{Batch, Crs, Time};

/// In the order in which they are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SumoPart {
    Network,
    VehicleTypes,
    Tracks,
    SignalStates,
}

impl SumoPart {
    pub fn of_root(root: &str) -> Option<Self> {
        match root {
            "net" => Some(Self::Network),
            "routes" | "additional" | "add" | "additionals" => Some(Self::VehicleTypes),
            "fcd-export" => Some(Self::Tracks),
            "tlsStates" | "tls-states" => Some(Self::SignalStates),
            _ => None,
        }
    }

    /// Whether it is the root of another file that stands in a SUMO folder.
    pub fn is_other_root(root: &str) -> bool {
        const OTHERS: [&str; 16] = [
            "tripinfos",
            "detector",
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
            "instantE1",
        ];
        OTHERS.contains(&root) || root.to_lowercase().ends_with("configuration")
    }
}

pub fn read(
    mut files: Vec<(SumoPart, SourceFile)>,
    crs: Option<Crs>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Batch>> {
    files.sort_by_key(|(part, _)| *part);
    let (mut networks, mut types, mut batches) = (Vec::new(), VehicleTypes::default(), Vec::new());
    for (part, file) in files {
        match part {
            SumoPart::Network => {
                let network = Network::read(file, crs)?;
                batches.push(lanes::facts(&network)?);
                networks.push(network);
            }
            SumoPart::VehicleTypes => types.read(file)?,
            SumoPart::Tracks => batches.push(fcd::read(file, shared_by(&networks)?, &types, crs, warnings)?),
            SumoPart::SignalStates => batches.push(signals::read(file)?),
        }
    }
    Ok(batches)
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
fn time_of(element: &Element) -> Result<Time> {
    let text = element.required("time")?;
    let parts =
        text.rsplitn(4, ':').zip([1.0, 60.0, 3600.0, 86_400.0]).map(|(part, unit)| Ok(finite(part)? * unit));
    Time::from_seconds(parts.sum::<Result<f64>>()?)
        .ok_or_else(|| Diagnostic::new(format!("`{}` is not a time", excerpt(text))))
}

/// Rounded, so that the conversion does not add a tail of digits.
fn kilometres_per_hour(metres_per_second: f64) -> f64 {
    (metres_per_second.clamp(-1e12, 1e12) * 3.6e9).round() / 1e9
}
