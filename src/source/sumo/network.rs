//! A `.net.xml` file, as SUMO describes it.

use std::collections::BTreeMap;

use geo_types::Coord;

use super::projection::Projection;
use super::signal_group;
use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::model::{Crs, HashMap};
use crate::source::file::SourceFile;
use crate::source::xml::{self, Element, finite};

/// Metres, where a lane states no width.
const DEFAULT_WIDTH: f64 = 3.2;
/// Metres. No road network is larger, and offsetting lanes would overflow.
const MAX_COORDINATE: f64 = 1e8;

#[derive(Default)]
pub struct Network {
    pub origin: String,
    pub projection: Projection,
    pub projection_line: u64,
    pub edges: BTreeMap<String, Edge>,
    pub junctions: Vec<Junction>,
    pub connections: Vec<Connection>,
    /// For each later part of a way across a junction, the first part, which names it.
    pub first_parts: HashMap<String, String>,
}

pub struct Edge {
    /// `normal`, `internal`, `crossing`, `walkingarea` or `connector`.
    pub function: String,
    pub to: Option<String>,
    /// Of its street.
    pub name: Option<String>,
    /// From the kerb outward.
    pub lanes: Vec<Lane>,
    pub is_left_hand: bool,
}

#[derive(Clone)]
pub struct Lane {
    pub id: String,
    pub shape: Vec<Coord>,
    pub width: f64,
    /// In m/s.
    pub speed: Option<f64>,
    pub allowed: Option<String>,
}

pub struct Junction {
    pub id: String,
    /// Its centre alone, if it has no outline.
    pub outline: Vec<Coord>,
}

pub struct Connection {
    pub from: (String, usize),
    pub to: (String, usize),
    pub via: Option<String>,
    /// The signal group, and its controller.
    pub signal: Option<(String, String)>,
    pub line: u64,
}

impl Network {
    pub fn read(file: SourceFile, crs: Option<Crs>) -> Result<Self> {
        let mut network = Self { origin: file.name.clone(), projection_line: 1, ..Self::default() };
        let (mut edge_id, mut is_left_hand) = (String::new(), false);
        xml::each_element(file, |element| {
            match element.name {
                "net" => is_left_hand = matches!(element.text("lefthand"), Some("true" | "1")),
                "location" => {
                    (network.projection, network.projection_line) =
                        (Projection::read(element, crs)?, element.line)
                }
                "edge" => {
                    edge_id = element.required("id")?.into();
                    let function = element.text("function").unwrap_or("normal").into();
                    network.edges.insert(
                        edge_id.clone(),
                        Edge {
                            function,
                            to: element.text("to").map(Into::into),
                            name: element.text("name").filter(|name| !name.is_empty()).map(Into::into),
                            lanes: Vec::new(),
                            is_left_hand,
                        },
                    );
                }
                "lane" => network
                    .edges
                    .get_mut(&edge_id)
                    .ok_or_else(|| Diagnostic::new("this lane is in no edge"))?
                    .lanes
                    .push(lane(element)?),
                "junction" if !matches!(element.text("type"), Some("internal" | "dead_end" | "district")) => {
                    network.junctions.push(junction(element)?)
                }
                "connection" => network.connections.push(connection(element)?),
                _ => {}
            }
            Ok(())
        })?;
        network.join_parts();
        Ok(network)
    }

    pub fn lane(&self, (edge, index): &(String, usize)) -> Option<(&Edge, &Lane)> {
        self.edges.get(edge).and_then(|edge| Some((edge, edge.lanes.get(*index)?)))
    }

    /// SUMO splits a way across a junction where vehicles wait. Here its first part takes in the rest.
    fn join_parts(&mut self) {
        let internal =
            self.edges.values().filter(|edge| edge.function == "internal").flat_map(|edge| &edge.lanes);
        let shapes: HashMap<String, Vec<Coord>> =
            internal.map(|lane| (lane.id.clone(), lane.shape.clone())).collect();
        let link = |connection: &Connection| {
            Some((self.lane(&connection.from)?.1.id.clone(), connection.via.clone()?))
        };
        let mut following: HashMap<String, String> =
            self.connections.iter().filter_map(link).filter(|(from, _)| shapes.contains_key(from)).collect();
        let later: crate::model::HashSet<String> = following.values().cloned().collect();
        for lane in
            self.edges.values_mut().flat_map(|edge| &mut edge.lanes).filter(|lane| !later.contains(&lane.id))
        {
            let mut part = lane.id.clone();
            while let Some(next) = following.remove(&part) {
                lane.shape.extend(shapes.get(&next).into_iter().flatten());
                self.first_parts.insert(next.clone(), lane.id.clone());
                part = next;
            }
        }
    }
}

fn lane(element: &Element) -> Result<Lane> {
    let shape = points(element.required("shape")?)?;
    let width =
        element.number("width")?.filter(|width| (0.01..1000.0).contains(width)).unwrap_or(DEFAULT_WIDTH);
    if shape.is_empty() {
        return Err(Diagnostic::new("this lane has an empty shape"));
    }
    Ok(Lane {
        id: element.required("id")?.into(),
        shape,
        width,
        speed: element.number("speed")?,
        allowed: element.text("allow").map(Into::into),
    })
}

fn junction(element: &Element) -> Result<Junction> {
    let mut outline = points(element.text("shape").unwrap_or_default())?;
    if outline.is_empty() {
        outline.push(Coord { x: element.required_number("x")?, y: element.required_number("y")? });
    }
    Ok(Junction { id: element.required("id")?.into(), outline })
}

fn connection(element: &Element) -> Result<Connection> {
    let end = |edge, lane| {
        Ok::<_, Diagnostic>((element.required(edge)?.to_owned(), element.required_number(lane)? as usize))
    };
    let link = element.number("linkIndex")?.filter(|link| *link >= 0.0);
    let signal = element.text("tl").zip(link).map(|(controller, link)| {
        (signal_group(controller, link as usize), format!("controller_{controller}"))
    });
    Ok(Connection {
        from: end("from", "fromLane")?,
        to: end("to", "toLane")?,
        via: element.text("via").map(Into::into),
        signal,
        line: element.line,
    })
}

/// Reads `x,y x,y …`. Heights are dropped.
pub fn points(shape: &str) -> Result<Vec<Coord>> {
    let point = |text: &str| match text.split(',').map(finite).collect::<Result<Vec<f64>>>()?[..] {
        [x, y] | [x, y, _] if x.abs().max(y.abs()) < MAX_COORDINATE => Ok(Coord { x, y }),
        _ => Err(Diagnostic::new(format!("`{}` is not a position", excerpt(text)))),
    };
    shape.split_whitespace().map(point).collect()
}
