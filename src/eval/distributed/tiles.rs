//! The exchange for a join between moving things. A row goes to each tile that its box meets, and the left
//! side's boxes have the join's distance for a margin. A pair counts only in the tile that has the south-west
//! corner of what its boxes share.

use geo_types::Coord;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::body::DistributedBody;
use super::moves::in_order;
use super::replicas::{Dispatch, Replicas, Sent, TrackNews};
use super::tiling::{Probe, Tiling};
use super::{Placed, Placement};
use crate::diagnostic::Result;
use crate::eval::bindings::Bindings;
use crate::eval::{Rows, parallel};
use crate::model::{Bounds, Name, Value, number_text};
use crate::peers::Portable;
use crate::plan::{Condition, Node, Radius};
use crate::spatial::widen;

/// From each process, to cut the tiles by.
const PROBES: usize = 512;
const GRAIN: usize = 1024;

/// What one join keeps from tick to tick. All processes must drop it together.
#[derive(Default)]
pub struct Tiles {
    tiling: Tiling,
    /// By the other process.
    tracks: Vec<(Sent, Replicas)>,
}

#[derive(Serialize, Deserialize)]
struct Shipment {
    sides: Vec<Rows>,
    /// For each cell that is to hold a track: its side, its index there, and the track's.
    cells: Vec<[usize; 3]>,
    tracks: TrackNews,
    /// For the tiles of the next time, which saves a round.
    probes: Vec<Probe>,
}

impl Portable for Shipment {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        self.sides.rename(new);
        self.tracks.rename(new);
    }
}

impl Tiles {
    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.tracks.iter().flat_map(|(_, replicas)| replicas.subjects())
    }

    /// By process. `columns` hold the geometries.
    fn pack(
        &mut self,
        sides: &[Bindings; 2],
        columns: [usize; 2],
        boxes: &[Vec<Option<Bounds>>; 2],
        own: usize,
    ) -> Vec<Shipment> {
        let empty = |_| {
            (
                sides.iter().map(|side| Rows::new(side.rows.width())).collect_vec(),
                Vec::new(),
                Dispatch::default(),
            )
        };
        let mut packed = (0..self.tracks.len()).map(empty).collect_vec();
        for (side, column) in columns.into_iter().enumerate() {
            for (row, area) in sides[side].rows.iter().zip(&boxes[side]) {
                // Instants and intervals have no box, but `contains`, `overlaps` and `equals` relate them too.
                let timed = row[column].interval().map(|_| 0);
                for process in area.iter().flat_map(|area| self.tiling.meeting(*area)).chain(timed) {
                    let (rows, cells, dispatch) = &mut packed[process];
                    let cell = rows[side].values().len() + column;
                    rows[side].push_after(row, []);
                    if let Some(track) = row[column].as_track().filter(|_| process != own) {
                        cells.push([side, cell, dispatch.add(track)]);
                        rows[side].values_mut()[cell] = Value::MEMBER;
                    }
                }
            }
        }
        let (all, probes) = (packed.into_iter().zip(&mut self.tracks), probes(boxes));
        all.map(|((sides, cells, dispatch), (sent, _))| Shipment {
            sides,
            cells,
            tracks: sent.news(dispatch),
            probes: probes.clone(),
        })
        .collect()
    }
}

impl DistributedBody<'_, '_> {
    /// Also gives the corner of this process's tile, and the left side's margin.
    pub fn by_tile(
        &mut self,
        node: &Node,
        sides: [Placed; 2],
        condition: &Condition,
    ) -> Result<([Placed; 2], (Coord, f64))> {
        let (a, b, radius) = condition.proximity().expect("the planner joins spatially only by proximity");
        let metres = match radius {
            Radius::Fixed(metres) => metres,
            Radius::Variable(variable) => {
                let columns = sides
                    .iter()
                    .filter_map(|side| Some((&side.bindings.rows, side.bindings.column(variable)?)));
                let own = columns
                    .flat_map(|(rows, column)| rows.iter().filter_map(move |row| row[column].number()))
                    .fold(0.0, f64::max);
                self.body.evaluator.peers().all_gather_plain(own)?.into_iter().fold(0.0, f64::max)
            }
        };
        let may_repeat = sides.each_ref().map(|side| side.at == Placement::Apart);
        let sides = sides.map(|side| in_order(side.bindings));
        let columns = sides.each_ref().map(|side| side.column(a).or(side.column(b)).unwrap_or_default());
        for (side, margin) in sides.iter().zip([metres, 0.0]) {
            let margin = if margin > 0.0 {
                format!(", with a margin of {} m", number_text(margin))
            } else {
                String::new()
            };
            self.note(side, &format!("exchange by map tile{margin}"), "a spatial join");
        }
        let boxes = [0, 1].map(|side| self.boxes(&sides[side].rows, columns[side], [metres, 0.0][side]));
        let evaluator = &mut *self.body.evaluator;
        let (peers, tiles) = (evaluator.peers(), evaluator.cache.tiles.entry(node.id).or_default());
        if tiles.tracks.is_empty() {
            tiles.tiling.adapt(&mut peers.all_gather_plain(probes(&boxes))?.concat(), peers.partition.count);
            tiles.tracks.resize_with(peers.partition.count, Default::default);
        }

        let shipments = tiles.pack(&sides, columns, &boxes, peers.partition.rank);
        let (mut parts, mut probed) = ([Vec::new(), Vec::new()], Vec::new());
        for (shipment, (_, replicas)) in
            peers.all_to_all(shipments, evaluator.context.names.own())?.into_iter().zip(&mut tiles.tracks)
        {
            probed.extend(shipment.probes);
            let (mut rows, tracks) = (shipment.sides, replicas.tracks(shipment.tracks)?);
            shipment
                .cells
                .into_iter()
                .for_each(|[side, cell, track]| rows[side].values_mut()[cell] = tracks[track].clone());
            parts.iter_mut().zip(rows).for_each(|(side, rows)| side.push(rows));
        }
        let placed = [0, 1].map(|side| {
            let variables = sides[side].variables.clone();
            let rows = Rows::concatenate(variables.len(), std::mem::take(&mut parts[side]));
            let rows = if may_repeat[side] { rows.distinct() } else { rows };
            Placed::new(Bindings { variables, rows }, Placement::Apart)
        });
        let corner = tiles.tiling.corner(peers.partition.rank);
        tiles.tiling.adapt(&mut probed, peers.partition.count);
        Ok((placed, (corner, metres)))
    }

    fn boxes(&self, rows: &Rows, column: usize, margin: f64) -> Vec<Option<Bounds>> {
        let scope = self.body.scope();
        parallel::map(rows.len(), GRAIN, |index| {
            Some(widen(scope.context.crs(), scope.geometry(&rows.row(index)[column])?.bounds()?, margin))
        })
    }
}

fn probes(boxes: &[Vec<Option<Bounds>>; 2]) -> Vec<Probe> {
    let step = (boxes[0].len() + boxes[1].len()).div_ceil(PROBES).max(1);
    let middles = boxes.iter().flatten().step_by(step).flatten().map(|area| (area.min + area.max) / 2.0);
    middles
        .filter(|middle| (middle.x + middle.y).is_finite())
        .map(|middle| (middle, step as f64))
        .collect_vec()
}
