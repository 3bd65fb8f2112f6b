//! Boxes that the image's border cuts as an object comes or goes. They do not show where it stands.

use itertools::Either;

use super::{Footage, Sighting};

/// Left, right and bottom, as indices into a box's edges, each with its outward sign. A cut top does no harm.
const SIDES: [(usize, f64); 3] = [(0, -1.0), (2, 1.0), (3, 1.0)];
/// How close to the border an edge counts as on it, as a share of the box.
const MARGIN: f64 = 0.15;
/// The same where the border is known.
const TOUCHING: f64 = 0.05;
/// An edge on the border that keeps less than this share of its pace against the opposite one is held back by it.
const HELD: f64 = 0.6;
/// How many times as fast as the opposite one an edge may be expected to move, as a box grows on its way out.
const MAX_LEAD: f64 = 3.0;

/// How far boxes reach on each side, since tracks come without the size of their image.
pub struct Border([f64; 3]);

impl Border {
    pub fn of(footage: &Footage) -> Self {
        let all = || footage.tracks.iter().flat_map(|track| &track.sightings);
        Self(
            SIDES.map(|(edge, sign)| {
                all().map(|seen| sign * seen.rect.edges()[edge]).fold(f64::MIN, f64::max)
            }),
        )
    }

    /// From the image's width and height.
    pub fn of_image([width, height]: [f64; 2]) -> Self {
        Self([0.0, width, height])
    }

    /// Without the boxes at either end that touch the image's true border.
    pub fn within<'s>(&self, sightings: &'s [Sighting]) -> &'s [Sighting] {
        let is_clear = |seen: &Sighting| {
            SIDES.into_iter().zip(self.0).all(|((edge, sign), border)| {
                border - sign * seen.rect.edges()[edge] > TOUCHING * seen.rect.size()
            })
        };
        let rest = &sightings[sightings.iter().position(is_clear).unwrap_or(sightings.len())..];
        &rest[..rest.iter().rposition(is_clear).map_or(0, |last| last + 1)]
    }

    /// Never empty.
    pub fn uncut<'s>(&self, mut sightings: &'s [Sighting]) -> &'s [Sighting] {
        for ((edge, sign), border) in SIDES.into_iter().zip(self.0) {
            let is_clear =
                |seen: &Sighting| border - sign * seen.rect.edges()[edge] > MARGIN * seen.rect.size();
            let opposite = (edge + 2) % 4;
            for is_start in [true, false] {
                let inward = if is_start {
                    Either::Left(sightings.iter())
                } else {
                    Either::Right(sightings.iter().rev())
                };
                let Some((cut, whole)) = inward.clone().enumerate().find(|(_, seen)| is_clear(seen)) else {
                    continue;
                };
                let outward = |seen: &Sighting, edge: usize| {
                    sign * (seen.rect.edges()[edge] - whole.rect.edges()[edge])
                };
                let lead = inward.clone().take(2 * cut + 1).next_back().map_or(1.0, |earlier| {
                    let ratio = outward(earlier, edge) / outward(earlier, opposite);
                    if ratio > 1.0 { ratio.min(MAX_LEAD) } else { 1.0 }
                });
                if inward.take(cut).any(|seen| outward(seen, edge) < HELD * lead * outward(seen, opposite)) {
                    sightings =
                        if is_start { &sightings[cut..] } else { &sightings[..sightings.len() - cut] };
                }
            }
        }
        sightings
    }
}
