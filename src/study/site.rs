//! What the site is like: its map, its gates, and a sample of its tracks.

use geo::Simplify;
use geo_types::{Coord, LineString};
use itertools::Itertools;
use serde_json::json;

use super::arms::{self, compass_names};
use super::asker::Asker;
use super::junctions::Junctions;
use super::table::{Field, Table};
use super::{Block, Context, Section, plan};
use crate::diagnostic::{Result, counted};
use crate::model::{Batch, Crs, Duration, Interval};
use crate::spatial::Frame;

/// The tracks that are enough to find the arms by, and that are drawn at most.
const SAMPLE: usize = 300;
const DRAWN: usize = 1500;
/// Metres by which a drawn line may be off.
const TOLERANCE: f64 = 0.15;
const TRACKS: &str = r#"use "lib/classes.cq"
    seen(v) @ t : pos(v, _) @ t
    track(v, class, path) @ end(i) : seen(v)[spans, gap 10s] @ i, pos(v, path)[line, 5min], classOf(v, class)"#;

/// Places are in metres on `frame`.
pub struct Site {
    pub frame: Frame,
    crs: Crs,
    pub has_tracks: bool,
    /// Each with its class.
    pub tracks: Vec<(String, Vec<Coord>)>,
    pub lanes: Vec<Vec<Coord>>,
    pub gates: Vec<(String, Vec<Coord>)>,
    /// Whether the gates are arms that were found in the tracks.
    pub are_gates_found: bool,
    pub junctions: Junctions,
    /// Whether the junctions are those of a map.
    pub is_mapped: bool,
}

impl Site {
    pub fn survey(asker: &mut Asker, span: Interval) -> Result<Self> {
        let (crs, has_tracks) = (asker.crs(), asker.has_facts("pos"));
        let tracks = if has_tracks { sample(asker, span)?.rows } else { Vec::new() };
        let lanes = asker.look(&["Lane"], "q(shape) : Lane(lane), hasGeo(lane, shape)", Interval::ALL)?.rows;
        let gates =
            asker.look(&["Gate"], "q(gate, line) : Gate(gate), hasGeo(gate, line)", Interval::ALL)?.rows;
        let first =
            tracks.iter().chain(&gates).chain(&lanes).flatten().find_map(|field| field.vertices().first());
        let frame = Frame::at(crs, first.copied().unwrap_or_default());
        let placed = |field: &Field| {
            field
                .vertices()
                .iter()
                .map(|vertex| frame.project(*vertex))
                .collect::<LineString>()
                .simplify(TOLERANCE)
                .0
        };
        let junctions =
            if has_tracks && !lanes.is_empty() { Junctions::of_map(asker)? } else { Junctions::default() };
        let mut site = Self {
            tracks: tracks
                .iter()
                .step_by(tracks.len() / DRAWN + 1)
                .map(|row| (row[3].text(), placed(&row[4])))
                .collect(),
            lanes: lanes.iter().map(|row| placed(&row[0])).collect(),
            gates: gates.iter().map(|row| (row[0].text(), placed(&row[1]))).collect(),
            is_mapped: !junctions.0.is_empty(),
            are_gates_found: false,
            junctions,
            frame,
            crs,
            has_tracks,
        };
        if has_tracks && !site.is_mapped {
            if site.gates.is_empty() {
                site.find_gates(asker)?;
            }
            site.junctions = Junctions::of_gates(asker)?;
        }
        Ok(site)
    }

    fn find_gates(&mut self, asker: &mut Asker) -> Result<()> {
        let paths_of = |is_wanted: fn(&str) -> bool| {
            self.tracks.iter().filter(|(class, _)| is_wanted(class)).map(|(_, path)| &path[..]).collect_vec()
        };
        let driven = Some(paths_of(|class| !plan::is_vulnerable(class))).filter(|paths| !paths.is_empty());
        let arms = arms::find(&driven.unwrap_or_else(|| paths_of(|_| true)));
        let names = compass_names(&arms.iter().map(|arm| arm.bearing).collect_vec());
        self.gates = names.into_iter().zip(arms).map(|(name, arm)| (name, arm.gate.into())).collect();
        self.are_gates_found = !self.gates.is_empty();
        let mut batch = Batch::new("the arms");
        for (name, line) in &self.gates {
            batch.class("Gate", name);
            batch.geometry("hasGeo", name, self.unplaced(line).into());
        }
        asker.add(batch)
    }

    fn unplaced(&self, line: &[Coord]) -> LineString {
        line.iter().map(|vertex| self.frame.unproject_rounded(*vertex)).collect()
    }

    /// As GeoJSON that `--gates` reads.
    pub fn found_gates(&self) -> Option<String> {
        let feature = |(name, line): &(String, Vec<Coord>)| json!({"type": "Feature", "properties": {"name": name}, "geometry": geojson::Geometry::from(&self.unplaced(line))});
        let mut collection =
            json!({"type": "FeatureCollection", "features": self.gates.iter().map(feature).collect_vec()});
        if self.crs == Crs::Local {
            collection["crs"] = json!({"type": "name", "properties": {"name": "local"}});
        }
        self.are_gates_found.then(|| format!("{collection:#}\n"))
    }
}

/// The tracks that end in the recording's first quarter of an hour, or in as much more as it takes to have enough.
fn sample(asker: &mut Asker, span: Interval) -> Result<Table> {
    let mut length = Duration::of_seconds(900);
    loop {
        let tracks = asker.look(&["pos"], TRACKS, Interval::new(span.start, span.start + length))?;
        if tracks.rows.len() >= SAMPLE || span.start + length >= span.end {
            return Ok(tracks);
        }
        length = Duration(length.0 * 4);
    }
}

pub fn section(Context { site, coverage, zone, .. }: &mut Context) -> Result<Section> {
    let mut section = Section::new("Site and recording");
    section.say(coverage.remark(zone));
    section.tables.push(coverage.table());
    if site.are_gates_found {
        let names = site.gates.iter().map(|(name, _)| name).join(", ");
        section.say(format!("Neither a map of the junction nor gates were given, so {} were found from the tracks: {names}. Check them in the plan.", counted(site.gates.len(), "arm")));
    }
    if site.has_tracks {
        let caption = format!(
            "Plan of the site, with the paths of {} from the start of the recording.",
            counted(site.tracks.len(), "road user")
        );
        section.blocks.push(Block::Figure(plan::draw(site, &[])?, caption));
    }
    Ok(section)
}
