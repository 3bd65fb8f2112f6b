//! A box for every frame of a track: jitter is smoothed, and skipped or missed frames are filled in.

use itertools::Itertools;
use nalgebra::Vector4;

use super::smoothing::fit;
use super::{Rect, Sighting};

/// A box is smoothed over the time that it takes to move by so many of its sizes, within these seconds to either side.
const SMOOTHING_SIZES: f64 = 0.8;
const SMOOTHING: [f64; 2] = [0.45, 1.2];

/// `examined` lists the frames that went through the detector.
pub fn bridge(sightings: &[Sighting], frames: &[f64], examined: &[usize]) -> Vec<Sighting> {
    let samples =
        sightings.iter().map(|seen| (frames[seen.frame], Vector4::from(seen.rect.measures()))).collect_vec();
    let smooth = |seen: &Sighting| {
        let time = frames[seen.frame];
        let change_rate = fit::<2, 4>(&samples, time, SMOOTHING[1])
            .map_or(0.0, |fit| fit.rate.xy().norm() / seen.rect.size() + fit.rate.z.abs());
        let fitted =
            fit::<3, 4>(&samples, time, (SMOOTHING_SIZES / change_rate).clamp(SMOOTHING[0], SMOOTHING[1]));
        Sighting { rect: fitted.map_or(seen.rect, |fit| Rect::from_measures(fit.value.into())), ..*seen }
    };
    let known = sightings.iter().map(smooth).collect_vec();
    let [first, _, ..] = known[..] else { return known };
    // It came and went about halfway between two looks.
    let halfway = |frame: usize, step: isize| {
        let other = examined
            .partition_point(|&look| look < frame)
            .checked_add_signed(step)
            .and_then(|at| examined.get(at));
        other.map_or(0, |other| (other.abs_diff(frame) - 1) / 2)
    };
    let last = known[known.len() - 1];
    let end = if examined.last() == Some(&last.frame) {
        frames.len() - 1
    } else {
        last.frame + halfway(last.frame, 1)
    };
    let at_frame = |frame: usize| {
        let after = known.partition_point(|seen| seen.frame < frame).clamp(1, known.len() - 1);
        let (from, to) = (known[after - 1], known[after]);
        let share = (frames[frame] - frames[from.frame]) / (frames[to.frame] - frames[from.frame]);
        let confidence = from.confidence + share.clamp(0.0, 1.0) * (to.confidence - from.confidence);
        Sighting { frame, rect: between(from.rect, to.rect, share), confidence }
    };
    (first.frame - halfway(first.frame, -1)..=end).map(at_frame).collect()
}

/// The box after `share` of the time from one to the other. It is the distance from the camera
/// that changes evenly, and that goes with one over the size.
fn between(from: Rect, to: Rect, share: f64) -> Rect {
    let distance = (1.0 - share) * to.size() / from.size() + share;
    let share = share / distance.max(0.5_f64.min(to.size() / from.size()));
    let (a, b) = (from.edges(), to.edges());
    let edges = std::array::from_fn(|edge| a[edge] + share * (b[edge] - a[edge]));
    Rect::from_edges(edges).unwrap_or(if share < 0.5 { from } else { to })
}
