//! The exchange for a join between moving things. A row goes to each tile that its box meets. A pair
//! that is found in several tiles is dropped as a repeat later.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::replicas::{Dispatch, Replicas, Sent, TrackNews};
use super::tiling::{Probe, Tiling};
use crate::cluster::network::Portable;
use crate::diagnostic::Result;
use crate::eval::Rows;
use crate::model::{Bounds, Name, Value};

/// The places from each process that the tiles are cut by.
const PROBES: usize = 512;

/// The box of each row of the two sides of a join.
pub type Boxes = [Vec<Option<Bounds>>; 2];

/// What one join keeps from tick to tick. All processes must drop it together.
pub struct Tiles {
    pub tiling: Tiling,
    /// By the other process.
    tracks: Vec<(Sent, Replicas)>,
}

/// The rows of both sides for one tile.
#[derive(Serialize, Deserialize)]
pub struct Shipment {
    sides: Vec<Rows>,
    /// For each cell that is to hold a track: its side, its index there, and the track's.
    cells: Vec<[usize; 3]>,
    tracks: TrackNews,
}

impl Portable for Shipment {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        self.sides.rename(new);
        self.tracks.rename(new);
    }
}

impl Tiles {
    pub fn new(processes: usize) -> Self {
        Self { tiling: Tiling::default(), tracks: (0..processes).map(|_| Default::default()).collect() }
    }

    /// By process. Each side comes with the column of its geometries.
    pub fn pack(&mut self, sides: [(&Rows, usize); 2], boxes: &Boxes, own: usize) -> Vec<Shipment> {
        let empty = |_| (sides.map(|(rows, _)| Rows::new(rows.width())), Vec::new(), Dispatch::default());
        let mut packed = (0..self.tracks.len()).map(empty).collect_vec();
        for (side, (all, column)) in sides.into_iter().enumerate() {
            for (row, area) in all.iter().zip(&boxes[side]) {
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
        let all = packed.into_iter().zip(&mut self.tracks);
        all.map(|((sides, cells, dispatch), (sent, _))| Shipment {
            sides: sides.into(),
            cells,
            tracks: sent.news(dispatch),
        })
        .collect()
    }

    /// The rows of each side. Every shipment must be unpacked, since its sender relies on that for the next.
    pub fn unpack(
        &mut self,
        Shipment { mut sides, cells, tracks }: Shipment,
        from: usize,
    ) -> Result<Vec<Rows>> {
        let tracks = self.tracks[from].1.tracks(tracks)?;
        cells
            .into_iter()
            .for_each(|[side, cell, track]| sides[side].values_mut()[cell] = tracks[track].clone());
        Ok(sides)
    }
}

pub fn probes(boxes: &Boxes) -> Vec<Probe> {
    let step = (boxes[0].len() + boxes[1].len()).div_ceil(PROBES).max(1);
    let middles = boxes.iter().flatten().step_by(step).flatten().map(|area| (area.min + area.max) / 2.0);
    middles.filter(|middle| (middle.x + middle.y).is_finite()).map(|middle| (middle, step as f64)).collect()
}
