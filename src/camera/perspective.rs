//! A rough scale for an uncalibrated camera, from how large road users look in each row of the image.

use geo_types::Coord;
use itertools::Itertools;

use super::{Sighting, Track};

/// Metres of the shorter side of a car's box, from most angles, and of a person's height.
const CAR_SIDE: f64 = 2.0;
const PERSON_HEIGHT: f64 = 1.7;
/// The ground is never taken to be seen flatter than this sine.
const FLATTEST: f64 = 0.03;

pub struct Perspective {
    /// The middle row of the traffic, and the pixels that a metre is wide there.
    row: f64,
    scale: f64,
    /// One over the rows from there up to the horizon; 0 for a view from above.
    growth: f64,
    /// In pixels. The width that traffic covers stands in for it, which fits a usual lens.
    focal_length: f64,
}

impl Perspective {
    /// From each track with its uncut sightings. `None` without any.
    pub fn estimate(tracks: &[(&Track, &[Sighting])]) -> Option<Self> {
        let all = || tracks.iter().flat_map(|(_, sightings)| *sightings);
        let row = median(all().map(|seen| seen.rect.foot().y))?;
        let growth = median(tracks.iter().filter_map(|(_, sightings)| growth_along(sightings, row))).unwrap_or(0.0).max(0.0);
        let focal_length = all().map(|seen| seen.rect.edges()[2].max(seen.rect.edges()[3])).fold(1.0, f64::max);
        let mut view = Self { row, scale: 1.0, growth, focal_length };
        let scales = tracks.iter().filter_map(|(track, sightings)| {
            let is_on_foot = track.is_on_foot();
            median(sightings.iter().map(|Sighting { rect, .. }| {
                let own = if is_on_foot { rect.height / PERSON_HEIGHT } else { rect.width.min(rect.height) / CAR_SIDE };
                own / view.pixels_per_metre(rect.foot().y).x
            }))
        });
        view.scale = median(scales)?;
        Some(view)
    }

    /// The columns and the rows that a metre of ground covers in this row.
    pub fn pixels_per_metre(&self, row: f64) -> Coord {
        let relative = (1.0 + self.growth * (row - self.row)).max(0.1);
        let slope = (relative / (self.growth * self.focal_length)).clamp(FLATTEST, 1.0);
        Coord { x: self.scale * relative, y: self.scale * relative * slope }
    }
}

/// The relative growth a row, at `row`, of one object that moved up or down by more than its size.
fn growth_along(sightings: &[Sighting], row: f64) -> Option<f64> {
    let (far, near) = sightings.iter().map(|seen| seen.rect).minmax_by(|a, b| a.foot().y.total_cmp(&b.foot().y)).into_option()?;
    let rows = near.foot().y - far.foot().y;
    let slope = (near.width - far.width) / rows;
    let width = far.width + slope * (row - far.foot().y);
    (rows > near.height && width > 0.0).then_some(slope / width)
}

fn median(numbers: impl Iterator<Item = f64>) -> Option<f64> {
    let sorted = numbers.sorted_by(f64::total_cmp).collect_vec();
    sorted.get(sorted.len() / 2).copied()
}
