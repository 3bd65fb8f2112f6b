//! A SUMO network as facts: lanes, connectors, junctions and signal groups.

use geo::{MapCoords, Validation};
use geo_types::{Coord, Geometry, LineString, Polygon};
use itertools::Itertools;

use super::kilometres_per_hour;
use super::network::{Connection, Edge, Junction, Lane, Network};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, HashSet, Validity, Value};
use crate::spatial::{convex_hull, strip};

/// Outlines are kept to the millimetre.
const METRE_STEPS: f64 = 1000.0;

struct Writer<'a> {
    network: &'a Network,
    batch: Batch,
    /// Lanes that have their stop line.
    incoming: HashSet<&'a str>,
}

pub fn facts(network: &Network) -> Result<Batch> {
    let crs = Some((network.projection.crs(), network.projection_line));
    let mut writer = Writer {
        network,
        batch: Batch { crs, has_geometry: true, ..Batch::new(&network.origin) },
        incoming: HashSet::default(),
    };
    let in_file = |cause: Diagnostic| cause.within(&network.origin);
    network.junctions.iter().try_for_each(|junction| writer.junction(junction)).map_err(in_file)?;
    network.edges.iter().try_for_each(|(id, edge)| writer.edge(id, edge)).map_err(in_file)?;
    for connection in &network.connections {
        writer.connection(connection).map_err(|cause| cause.on_line(&network.origin, connection.line))?;
    }
    Ok(writer.batch)
}

fn is_sidewalk(lane: &Lane) -> bool {
    lane.allowed.as_deref() == Some("pedestrian")
}

impl<'a> Writer<'a> {
    fn junction(&mut self, junction: &Junction) -> Result<()> {
        let name = format!("junction_{}", junction.id);
        let polygon = Polygon::new(LineString(junction.outline.clone()), Vec::new());
        // SUMO's outlines may cross themselves, or have no area.
        let outline = if polygon.is_valid() {
            Some(polygon.into())
        } else {
            convex_hull(junction.outline.clone()).and_then(|hull| hull.geometry())
        };
        self.batch.class("Intersection", &name);
        outline.map_or(Ok(()), |outline| self.geometry("hasGeo", &name, &outline))
    }

    fn edge(&mut self, id: &str, edge: &Edge) -> Result<()> {
        let road = format!("road_{id}");
        match edge.function.as_str() {
            "normal" => self.batch.class("Road", &road),
            "crossing" => return edge.lanes.iter().try_for_each(|lane| self.strip("Crossing", lane)),
            _ => return Ok(()),
        }
        edge.name.iter().for_each(|name| self.batch.link("name", &road, name));
        for lane in &edge.lanes {
            self.strip(if is_sidewalk(lane) { "Sidewalk" } else { "Lane" }, lane)?;
            self.batch.link("isPartOf", &lane.id, &road);
            let allows =
                |class| lane.allowed.iter().flat_map(|allowed| allowed.split_whitespace()).contains(&class);
            if allows("bus") && !allows("passenger") {
                self.batch.class("BusLane", &lane.id);
            }
        }
        for (inner, outer) in edge.lanes.iter().filter(|lane| !is_sidewalk(lane)).tuple_windows() {
            let (right, left) = if edge.is_left_hand { (outer, inner) } else { (inner, outer) };
            self.batch.link("leftLane", &right.id, &left.id);
        }
        Ok(())
    }

    fn connection(&mut self, connection: &Connection) -> Result<()> {
        let network = self.network;
        let end = |end: &(String, usize)| {
            network.lane(end).ok_or_else(|| {
                Diagnostic::new(format!(
                    "this connection names lane {} of edge `{}`, which does not exist",
                    end.1, end.0
                ))
            })
        };
        let ((from_edge, from), (to_edge, to)) = (end(&connection.from)?, end(&connection.to)?);
        if to_edge.function == "crossing" {
            self.signal(connection, &[&to.id], None);
        }
        if from_edge.function != "normal"
            || to_edge.function != "normal"
            || is_sidewalk(from)
            || is_sidewalk(to)
        {
            return Ok(());
        }
        let inner = connection.via.as_ref().and_then(|via| {
            let (edge, index) = via.rsplit_once('_')?;
            network.lane(&(edge.into(), index.parse().ok()?)).map(|(_, lane)| lane.clone())
        });
        // A network without internal lanes gets straight connectors.
        let straight = || Lane {
            id: format!("{}:{}", from.id, to.id),
            shape: vec![from.shape[from.shape.len() - 1], to.shape[0]],
            ..from.clone()
        };
        let connector = inner.unwrap_or_else(straight);
        let junction = from_edge.to.as_ref().map(|junction| format!("junction_{junction}"));
        self.strip("Connector", &connector)?;
        self.batch.link("connect", &from.id, &connector.id);
        self.batch.link("connect", &connector.id, &to.id);
        self.batch.class("LaneIn", &from.id);
        self.batch.class("LaneOut", &to.id);
        for (lane, junction) in [&from.id, &connector.id].into_iter().cartesian_product(&junction) {
            self.batch.link("isPartOf", lane, junction);
        }
        self.signal(connection, &[&from.id, &connector.id], junction.as_deref());
        let Some(line) = self.incoming.insert(&from.id).then(|| stop_line(from, &connector)).flatten() else {
            return Ok(());
        };
        self.geometry("stopLine", &from.id, &line)
    }

    fn signal(&mut self, connection: &Connection, managed: &[&str], junction: Option<&str>) {
        let Some((group, controller)) = &connection.signal else { return };
        self.batch.class("SignalGroup", group);
        self.batch.link("isControlledBy", group, controller);
        managed.iter().for_each(|lane| self.batch.link("isManaged", lane, group));
        junction.into_iter().for_each(|junction| self.batch.link("isPartOf", group, junction));
    }

    fn strip(&mut self, class: &str, lane: &Lane) -> Result<()> {
        let centre = LineString(lane.shape.iter().copied().dedup().collect());
        self.batch.class(class, &lane.id);
        if let Some(speed) = lane.speed.filter(|_| matches!(class, "Lane" | "Connector")) {
            self.batch.property(
                "speedLimit",
                &lane.id,
                Value::Number(kilometres_per_hour(speed)),
                Validity::Always,
            );
        }
        self.geometry("hasGeo", &lane.id, &strip::outline(&centre.0, lane.width))?;
        self.geometry("centreLine", &lane.id, &centre.into())
    }

    fn geometry(&mut self, property: &str, subject: &str, metres: &Geometry) -> Result<()> {
        let rounded = |metres: f64| (metres * METRE_STEPS).round() / METRE_STEPS;
        let projection = &self.network.projection;
        let placed = metres.try_map_coords(|vertex| {
            projection.place(Coord { x: rounded(vertex.x), y: rounded(vertex.y) })
        })?;
        self.batch.geometry(property, subject, placed);
        Ok(())
    }
}

/// Across the end of the lane. One of no length takes its direction from its connector.
fn stop_line(lane: &Lane, connector: &Lane) -> Option<Geometry> {
    let end = *lane.shape.last()?;
    let arriving = lane.shape.iter().rfind(|vertex| **vertex != end).map(|before| end - *before);
    let direction = arriving
        .or_else(|| connector.shape.iter().find(|vertex| **vertex != end).map(|after| *after - end))?;
    let left =
        Coord { x: -direction.y, y: direction.x } * (lane.width / 2.0 / direction.x.hypot(direction.y));
    Some(LineString(vec![end + left, end - left]).into())
}
