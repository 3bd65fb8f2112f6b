//! A rough scale for an uncalibrated camera, from how large road users look in each row of the image.

use geo_types::Coord;
use itertools::Itertools;

use super::{CAR, Rect, Sighting, Track};

const PERSON_HEIGHT: f64 = 1.7;
/// The view tells how wide a car looks, and that tells the view; so many rounds settle both.
const ROUNDS: usize = 3;
/// The ground is never taken to be seen flatter than this sine.
const FLATTEST: f64 = 0.03;
/// A usual lens's focal length is about the image's width, and so a little more than what traffic covers of it.
const LENS: f64 = 1.15;

pub struct Perspective {
    /// Halfway to the rightmost box.
    column: f64,
    /// The middle row of the traffic, and the pixels that a metre is wide there.
    row: f64,
    scale: f64,
    /// One over the rows from there up to the horizon; 0 for a view from above.
    growth: f64,
    /// In pixels.
    focal_length: f64,
}

impl Perspective {
    /// From each track with its uncut sightings. `None` without any.
    pub fn estimate(tracks: &[(&Track, &[Sighting])]) -> Option<Self> {
        let all = || tracks.iter().flat_map(|(_, sightings)| *sightings);
        let row = median(all().map(|seen| seen.rect.foot().y))?;
        let focal_length =
            LENS * all().map(|seen| seen.rect.edges()[2].max(seen.rect.edges()[3])).fold(1.0, f64::max);
        let column = all().map(|seen| seen.rect.edges()[2]).fold(0.0, f64::max) / 2.0;
        let mut view = Self { column, row, scale: 1.0, growth: 0.0, focal_length };
        for _ in 0..ROUNDS {
            let scales =
                tracks.iter().map(|(track, sightings)| view.scales_along(track, sightings)).collect_vec();
            view.growth =
                median(scales.iter().filter_map(|scales| growth_along(scales, row))).unwrap_or(0.0).max(0.0);
            let at_middle_row = |(rect, scale): &(Rect, f64)| scale / view.relative_size(rect.foot().y);
            view.scale = median(scales.iter().filter_map(|scales| median(scales.iter().map(at_middle_row))))?;
        }
        Some(view)
    }

    /// The columns and the rows that a metre of ground covers in this row.
    pub fn pixels_per_metre(&self, row: f64) -> Coord {
        let relative = self.relative_size(row);
        Coord { x: self.scale * relative, y: self.scale * relative * self.slope(row) }
    }

    /// Metres right of the middle column and beyond the middle row. Straight and parallel lines come out so.
    pub fn ground(&self, pixel: Coord) -> Coord {
        let (right, up) = (pixel.x - self.column, self.row - pixel.y);
        Coord { x: right, y: up / self.slope(self.row) } / (self.scale * self.relative_size(pixel.y))
    }

    /// The sine of the angle at which the ground is seen.
    fn slope(&self, row: f64) -> f64 {
        (self.relative_size(row) / (self.growth * self.focal_length).hypot(1.0)).clamp(FLATTEST, 1.0)
    }

    fn relative_size(&self, row: f64) -> f64 {
        (1.0 + self.growth * (row - self.row)).max(0.1)
    }

    /// Each box with the columns that a metre covers there, if it is a car's or a person's.
    fn scales_along(&self, track: &Track, sightings: &[Sighting]) -> Vec<(Rect, f64)> {
        let (is_on_foot, reach) = (track.is_on_foot(), sightings.len().div_ceil(8));
        let scale = |(index, Sighting { rect, .. }): (usize, &Sighting)| {
            let step = sightings[(index + reach).min(sightings.len() - 1)].rect.foot()
                - sightings[index.saturating_sub(reach)].rect.foot();
            let pixels = self.pixels_per_metre(rect.foot().y);
            let (across, away) = ((step.x / pixels.x).abs(), (step.y / pixels.y).abs());
            let metres_wide = (CAR.length * across + CAR.width * away) / across.hypot(away);
            let own = if metres_wide.is_finite() {
                rect.width / metres_wide
            } else {
                rect.width.min(rect.height) / CAR.width
            };
            (*rect, if is_on_foot { rect.height / PERSON_HEIGHT } else { own })
        };
        sightings.iter().enumerate().map(scale).collect()
    }
}

/// The relative growth a row, at `row`, of one object that moved up or down by more than its size.
fn growth_along(scales: &[(Rect, f64)], row: f64) -> Option<f64> {
    let ((far, small), (near, large)) =
        scales.iter().minmax_by(|a, b| a.0.foot().y.total_cmp(&b.0.foot().y)).into_option()?;
    let rows = near.foot().y - far.foot().y;
    let slope = (large - small) / rows;
    let scale = small + slope * (row - far.foot().y);
    (rows > near.height && scale > 0.0).then_some(slope / scale)
}

fn median(numbers: impl Iterator<Item = f64>) -> Option<f64> {
    let sorted = numbers.sorted_by(f64::total_cmp).collect_vec();
    sorted.get(sorted.len() / 2).copied()
}
