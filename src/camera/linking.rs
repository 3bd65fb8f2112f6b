//! Joins tracklets across occlusions. With hindsight the motion on both sides of a gap is known, so
//! one that leaves is not taken for another that comes the opposite way.

use itertools::Itertools;

use super::motion::Motion;
use super::tracklet::Tracklet;

/// Seconds for which an object may be hidden.
const LONGEST_GAP: f64 = 4.0;
/// The most surprise that a link may have.
const LINK_GATE: f64 = 16.0;
/// Seconds of a tracklet that tell how it began.
const BEGINNING: f64 = 3.0;

/// Short gaps are closed first, since longer tracklets tell their motion better.
pub fn link(mut tracklets: Vec<Tracklet>, frames: &[f64]) -> Vec<Tracklet> {
    tracklets.sort_by_key(Tracklet::first_frame);
    [0.25, 0.5, 1.0]
        .into_iter()
        .fold(tracklets, |tracklets, share| link_within(tracklets, frames, share * LONGEST_GAP))
}

fn link_within(tracklets: Vec<Tracklet>, frames: &[f64], longest_gap: f64) -> Vec<Tracklet> {
    let beginnings = tracklets.iter().map(|tracklet| beginning(tracklet, frames)).collect_vec();
    let mut links = Vec::new();
    for (earlier, tracklet) in tracklets.iter().enumerate() {
        let gap_to = |later: usize| frames[tracklets[later].first_frame()] - frames[tracklet.last_frame()];
        let after =
            tracklets.partition_point(|other| other.first_frame() <= tracklet.last_frame())..tracklets.len();
        for later in after
            .take_while(|&later| gap_to(later) <= longest_gap)
            .filter(|&later| tracklets[later].id.is_none())
        {
            let half = gap_to(later) / 2.0;
            let surprise = tracklet.motion.after(half).surprise_at_meeting(&beginnings[later].after(half))
                + tracklet.unlikeness(&tracklets[later].appearances[0]);
            links.extend((surprise < LINK_GATE).then_some((surprise, earlier, later)));
        }
    }
    let (mut next, mut is_continuation) = (vec![None; tracklets.len()], vec![false; tracklets.len()]);
    for (_, earlier, later) in links.into_iter().sorted_by(|a, b| a.0.total_cmp(&b.0)) {
        if next[earlier].is_none() && !is_continuation[later] {
            (next[earlier], is_continuation[later]) = (Some(later), true);
        }
    }
    let mut parts = tracklets.into_iter().map(Some).collect_vec();
    let chain = |first: usize| {
        let chained =
            std::iter::successors(Some(first), |&part| next[part]).filter_map(|part| parts[part].take());
        chained.reduce(|mut whole, part| {
            whole.append(part);
            whole
        })
    };
    is_continuation.into_iter().positions(|is_continuation| !is_continuation).filter_map(chain).collect()
}

/// Its motion at its first sighting, with time running backwards.
fn beginning(tracklet: &Tracklet, frames: &[f64]) -> Motion {
    let until = frames[tracklet.first_frame()] + BEGINNING;
    let early = &tracklet.sightings[..tracklet.sightings.partition_point(|seen| frames[seen.frame] <= until)];
    early.iter().rev().tuple_windows().fold(
        Motion::new(early[early.len() - 1].rect),
        |motion, (later, earlier)| {
            motion.after(frames[later.frame] - frames[earlier.frame]).corrected(earlier.rect)
        },
    )
}
