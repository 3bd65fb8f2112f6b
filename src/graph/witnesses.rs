//! Who moves sideways. Between two paths either may have, or the road may bend, so the others are asked.

use itertools::Itertools;
use rayon::prelude::*;

use super::neighbours::Index;
use super::relation::aside;
use super::{Frames, Path};

/// Seconds to either side that a sideways speed is taken over.
const REACH: f64 = 1.2;
/// One other path cannot tell which of the two has moved.
const LEAST_WITNESSES: usize = 2;

/// Gives each path its drift against the others, which `Relation::Swerves` reads. `check` can stop the work.
pub fn hear_witnesses<E: Send>(
    paths: &mut [Path],
    frames: &Frames,
    check: impl Fn() -> Result<(), E> + Sync,
) -> Result<(), E> {
    let index = Index::new(paths, frames);
    let drifts: Vec<Vec<Option<f64>>> = (0..paths.len())
        .into_par_iter()
        .map(|node| check().map(|()| drifts(node, paths, &index, frames)))
        .collect::<Result<_, E>>()?;
    for (path, drifts) in paths.iter_mut().zip(drifts) {
        path.states.iter_mut().zip(drifts).for_each(|(state, drift)| state.drift = drift);
    }
    Ok(())
}

fn drifts(node: usize, paths: &[Path], index: &Index, frames: &Frames) -> Vec<Option<f64>> {
    let (path, reach) = (&paths[node], frames.count(REACH));
    let mut speeds = vec![Vec::new(); path.states.len()];
    for (other, during) in index.meetings(node, |other| other != node) {
        let compared = during.start.saturating_sub(reach).max(path.first)..during.end.min(path.end());
        let offsets = compared
            .filter_map(|frame| Some((frame, aside(path, &paths[other], frame, frames)?)))
            .collect_vec();
        for stretch in offsets.chunk_by(|a, b| a.0 + 1 == b.0).filter(|stretch| stretch.len() > reach) {
            for (place, (frame, _)) in stretch.iter().enumerate() {
                let (from, to) =
                    (stretch[place.saturating_sub(reach)], stretch[(place + reach).min(stretch.len() - 1)]);
                speeds[frame - path.first].push((to.1 - from.1) / ((to.0 - from.0) as f64 * frames.period));
            }
        }
    }
    speeds.into_iter().map(agreed).collect()
}

/// The median, and where there are two, what lies between them nearest to zero.
fn agreed(mut speeds: Vec<f64>) -> Option<f64> {
    speeds.sort_by(f64::total_cmp);
    let count = speeds.len();
    (count >= LEAST_WITNESSES).then(|| speeds[(count - 1) / 2].max(0.0).min(speeds[count / 2]))
}
