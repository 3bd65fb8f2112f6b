//! The pairs that can matter: those that pass the same place within a few seconds.

use std::collections::BTreeMap;
use std::ops::Range;

use geo_types::Coord;
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use super::relation::{HEADWAY, REACH};
use super::{Frames, Path};

/// Seconds of a path that share a box.
const PIECE: f64 = 2.0;

/// A piece of a path in `x`, `y` and frames, with the path's index.
type Piece = GeomWithData<Rectangle<[f64; 3]>, usize>;

pub struct Index<'p> {
    paths: &'p [Path],
    frames: &'p Frames,
    pieces: RTree<Piece>,
}

impl<'p> Index<'p> {
    pub fn new(paths: &'p [Path], frames: &'p Frames) -> Self {
        let of_path = |(node, path)| {
            pieces(path, frames).map(move |(low, high)| Piece::new(Rectangle::from_corners(low, high), node))
        };
        Self { paths, frames, pieces: RTree::bulk_load(paths.iter().enumerate().flat_map(of_path).collect()) }
    }

    /// Each wanted node that comes near this one, with the frames in which either may be near the other's path.
    pub fn meetings(&self, node: usize, is_wanted: impl Fn(usize) -> bool) -> BTreeMap<usize, Range<usize>> {
        let (mut meetings, path) = (BTreeMap::new(), &self.paths[node]);
        for (low, high) in pieces(path, self.frames) {
            for near in self.pieces.locate_in_envelope_intersecting(AABB::from_corners(low, high)) {
                let (from, to) = (low[2].min(near.geom().lower()[2]), high[2].max(near.geom().upper()[2]));
                let (start, end) = (
                    (from as usize).max(self.frames.range.start),
                    (to as usize + 1).min(self.frames.range.end),
                );
                if is_wanted(near.data) && self.paths[near.data].plane == path.plane && start < end {
                    let during: &mut Range<usize> = meetings.entry(near.data).or_insert(start..end);
                    *during = during.start.min(start)..during.end.max(end);
                }
            }
        }
        meetings
    }
}

/// The corners of boxes around where it moves, wide and long enough that those of any pair in reach meet.
fn pieces(path: &Path, frames: &Frames) -> impl Iterator<Item = ([f64; 3], [f64; 3])> {
    let (length, half_headway) = (frames.count(PIECE), frames.count(HEADWAY) as f64 / 2.0);
    path.states.chunks(length).enumerate().filter_map(move |(piece, states)| {
        let moving = states.iter().zip(path.first + piece * length..).filter(|(state, _)| state.is_moving);
        let boxes = moving.map(|(state, frame)| {
            let reach = Coord { x: REACH / state.scale.x, y: REACH / state.scale.y };
            let (low, high) = (state.position - reach, state.position + reach);
            ([low.x, low.y, frame as f64 - half_headway], [high.x, high.y, frame as f64 + half_headway])
        });
        boxes.reduce(|a, b| {
            (
                std::array::from_fn(|axis| a.0[axis].min(b.0[axis])),
                std::array::from_fn(|axis| a.1[axis].max(b.1[axis])),
            )
        })
    })
}
