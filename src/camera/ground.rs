//! Where a calibrated camera's track is on the ground, which way it faces, and how fast it goes.

use geo_types::Coord;
use itertools::{Itertools, izip};
use nalgebra::Vector2;

use super::smoothing::fit;
use super::{Body, Calibration, Rect, Sighting, Track};
use crate::spatial::{cross, norm};

/// Seconds to either side that a velocity is taken over: the first that shows a movement counts.
const REACHES: [f64; 2] = [0.6, 1.6];
/// A box that shifts by less than this share of its size over that time only jitters.
const JITTER: f64 = 0.06;
/// Metres a second from which the way that it goes is the way that it faces.
const WALKING: f64 = 0.3;
const DRIVING: f64 = 1.5;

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

/// What a live camera has released of a track: its size, and the way that it has last faced.
#[derive(Clone, Copy)]
pub(super) struct Earlier(pub Body, pub Option<Coord>);

/// The lower edge of a box on the ground.
struct Base {
    middle: Coord,
    /// Of length 1: along the edge, and up the image's column.
    along: Coord,
    away: Coord,
}

/// Sightings at the horizon are left out.
pub(super) fn place(
    track: &Track,
    sightings: &[Sighting],
    frames: &[f64],
    calibration: &Calibration,
    earlier: Option<Earlier>,
) -> (Body, Vec<Placed>) {
    let based =
        sightings.iter().filter_map(|seen| Some((seen, Base::of(seen.rect, calibration)?))).collect_vec();
    let series = |point: &dyn Fn(usize) -> Coord| {
        let sample =
            |index: usize| (frames[based[index].0.frame], Vector2::from(<[f64; 2]>::from(point(index))));
        (0..based.len()).map(sample).collect_vec()
    };
    let (pixels, feet) =
        (series(&|index| based[index].0.rect.foot()), series(&|index| based[index].1.middle));
    let velocity = |index: usize| {
        let (time, size) = (feet[index].0, based[index].0.rect.size());
        let moves = |&reach: &f64| {
            fit::<2, 2>(&pixels, time, reach).map(|fit| fit.rate.norm() * reach > JITTER * size)
        };
        match REACHES.iter().find(|reach| moves(reach) == Some(true)) {
            Some(&reach) => fit::<2, 2>(&feet, time, reach).map(|fit| Coord { x: fit.rate.x, y: fit.rate.y }),
            None => moves(&REACHES[1]).map(|_| Coord::zero()),
        }
    };
    let velocities = (0..based.len()).map(velocity).collect_vec();
    // One that stands faces as it last went, or as it first will.
    let least = if track.is_on_foot() { WALKING } else { DRIVING };
    let direction =
        |velocity: &Option<Coord>| velocity.filter(|way| norm(*way) > least).map(|way| way / norm(way));
    let mut facing =
        earlier.and_then(|Earlier(_, facing)| facing).or_else(|| velocities.iter().find_map(direction));
    let turn = |velocity| {
        facing = direction(velocity).or(facing);
        facing
    };
    let facings = velocities.iter().map(turn).collect_vec();
    let fitted = |body: Body| {
        based
            .iter()
            .zip(&facings)
            .map(move |((seen, base), facing)| base.settle(seen.rect, body, *facing, calibration))
    };
    let misfit = |body: &Body| fitted(*body).map(|(_, ratio)| ratio.ln()).sum::<f64>().abs();
    let best = || {
        *track
            .usual_bodies()
            .iter()
            .min_by(|a, b| misfit(a).total_cmp(&misfit(b)))
            .expect("every class has a size")
    };
    let body = earlier.map_or_else(best, |Earlier(body, _)| body);
    let placed = izip!(&based, fitted(body), &velocities, &facings).map(
        |((seen, _), (corners, _), velocity, &facing)| Placed {
            frame: seen.frame,
            front: (corners[0] + corners[if facing.is_some() { 3 } else { 2 }]) / 2.0,
            speed: velocity.map(norm),
            facing,
            corners,
        },
    );
    (body, placed.collect())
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

    /// The corners of a body that fills the box, from the front left round to the front right, and
    /// how many times as wide as the box it looks there.
    fn settle(
        &self,
        rect: Rect,
        body: Body,
        facing: Option<Coord>,
        calibration: &Calibration,
    ) -> ([Coord; 4], f64) {
        let forward = facing.unwrap_or(self.away);
        let (ahead, aside) =
            (forward * body.length / 2.0, Coord { x: -forward.y, y: forward.x } * body.width / 2.0);
        // The edge touches the nearest corner, so the middle lies half the body's depth behind it.
        let depth = cross(self.along, ahead).abs() + cross(self.along, aside).abs();
        let middle = self.middle + self.away * depth / cross(self.along, self.away).abs().max(0.5);
        let corners =
            [ahead + aside, aside - ahead, -ahead - aside, ahead - aside].map(|corner| middle + corner);
        let columns = corners
            .iter()
            .filter_map(|corner| calibration.pixel(calibration.plane.unproject(*corner)))
            .map(|pixel| pixel.x);
        let Some((left, right)) = columns.minmax().into_option().filter(|(left, right)| left < right) else {
            return (corners, 1.0);
        };
        // Near corners look larger than far ones, which takes the box's middle off the body's.
        let seen =
            calibration.ground(Coord { x: (left + right) / 2.0, y: rect.foot().y }).unwrap_or(self.middle);
        (corners.map(|corner| corner + self.middle - seen), (right - left) / rect.width)
    }
}
