//! Where a calibrated camera's track is on the ground, which way it faces, and how fast it goes.

use geo_types::Coord;
use itertools::Itertools;
use nalgebra::Vector2;

use super::smoothing::fit;
use super::{Calibration, Rect, Sighting, Track};
use crate::spatial::{cross, norm};

/// Seconds to either side that a velocity is taken over: the first that shows a movement counts.
const REACHES: [f64; 2] = [0.6, 1.6];
/// A box that shifts by less than this share of its size over that time only jitters.
const JITTER: f64 = 0.06;

/// In the calibration's plane.
pub struct Placed {
    pub frame: usize,
    /// The middle of the front.
    pub front: Coord,
    /// Metres a second; `None` with too few samples to tell.
    pub speed: Option<f64>,
    /// Of length 1; `None` if it never moves.
    pub facing: Option<Coord>,
    /// The ground that it covers.
    pub corners: [Coord; 4],
}

/// The lower edge of a box on the ground.
struct Base {
    middle: Coord,
    /// Of length 1: along the edge, and up the image's column.
    along: Coord,
    away: Coord,
}

/// Sightings at the horizon are left out.
pub fn place(track: &Track, sightings: &[Sighting], frames: &[f64], calibration: &Calibration) -> Vec<Placed> {
    let based = sightings.iter().filter_map(|seen| Some((seen, Base::of(seen.rect, calibration)?))).collect_vec();
    let series = |point: &dyn Fn(usize) -> Coord| {
        let sample = |index: usize| (frames[based[index].0.frame], Vector2::from(<[f64; 2]>::from(point(index))));
        (0..based.len()).map(sample).collect_vec()
    };
    let (pixels, feet) = (series(&|index| based[index].0.rect.foot()), series(&|index| based[index].1.middle));
    let velocity = |index: usize| {
        let (time, size) = (feet[index].0, based[index].0.rect.size());
        let moves = |&reach: &f64| fit::<2, 2>(&pixels, time, reach).map(|fit| fit.rate.norm() * reach > JITTER * size);
        match REACHES.iter().find(|reach| moves(reach) == Some(true)) {
            Some(&reach) => fit::<2, 2>(&feet, time, reach).map(|fit| Coord { x: fit.rate.x, y: fit.rate.y }),
            None => moves(&REACHES[1]).map(|_| Coord::zero()),
        }
    };
    let velocities = (0..based.len()).map(velocity).collect_vec();
    let (length, width) = track.usual_size();
    // A vehicle that stands faces as it last drove, or as it first will.
    let direction = |velocity: &Option<Coord>| velocity.filter(|way| norm(*way) > length.min(4.5) / 3.0).map(|way| way / norm(way));
    let mut facing = velocities.iter().find_map(direction);
    let placed = based.iter().zip(&velocities).map(|((seen, base), velocity)| {
        facing = direction(velocity).or(facing);
        let forward = facing.unwrap_or(base.away);
        let (ahead, aside) = (forward * length / 2.0, Coord { x: -forward.y, y: forward.x } * width / 2.0);
        // The edge touches the nearest corner, so the middle lies half the body's depth behind it.
        let depth = cross(base.along, ahead).abs() + cross(base.along, aside).abs();
        let middle = base.middle + base.away * depth / cross(base.along, base.away).abs().max(0.5);
        Placed {
            frame: seen.frame,
            front: if facing.is_some() { middle + ahead } else { middle },
            speed: velocity.map(norm),
            facing,
            corners: [ahead + aside, aside - ahead, -ahead - aside, ahead - aside].map(|corner| middle + corner),
        }
    });
    placed.collect()
}

impl Base {
    fn of(rect: Rect, calibration: &Calibration) -> Option<Self> {
        let middle = calibration.ground(rect.foot())?;
        let towards = |step: (f64, f64)| {
            let way = calibration.ground(rect.foot() + step.into())? - middle;
            Some(way / norm(way)).filter(|way| way.x.is_finite())
        };
        Some(Self { middle, along: towards((1.0, 0.0))?, away: -towards((0.0, 1.0))? })
    }
}
