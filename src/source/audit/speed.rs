//! Speed from positions. A clean track's is that of its last step; a jittery track's is fitted over several.

use std::collections::VecDeque;

use geo_types::Coord;
use itertools::Itertools;

use super::reports::Report;
use crate::model::{Crs, Duration, Time};
use crate::spatial::{Frame, dot, norm};

/// Samples further apart say nothing of the way between them.
pub const MAX_GAP: Duration = Duration::of_seconds(60);
/// Metres a second of error that jitter may leave in a velocity, and the longest time that is fitted to get there.
const ERROR: f64 = 0.04;
const LONGEST_FIT: Duration = Duration::of_seconds(3);
/// The numbers of samples from which a track's jitter is estimated, at least and at most.
const JITTER_SAMPLES: (usize, usize) = (12, 200);
/// The median of the products in `estimate_jitter`, for normal noise with a variance of 1 on both axes.
const MEDIAN_PRODUCT: f64 = 5.2;

#[derive(Default)]
pub struct Speed {
    /// The last samples, as far back as a fit may reach.
    recent: VecDeque<(Time, Coord)>,
    /// The first samples, until there are enough to tell the jitter.
    early: Vec<(Time, Coord)>,
    is_jitter_settled: bool,
    /// The standard deviation of a coordinate's error, in metres.
    pub jitter: f64,
    pub is_smoothed: bool,
}

impl Speed {
    pub fn last_time(&self) -> Option<Time> {
        self.recent.back().map(|(time, _)| *time)
    }

    /// Whether a track has begun with a single sample, which gets its speed only with the second.
    pub fn lone_start(&self) -> Option<Time> {
        self.last_time().filter(|_| self.recent.len() == 1)
    }

    /// Noise bends a track one way and then back, whereas driving bends it the same way for a while. So successive
    /// second differences have a negative product only under noise. The median ignores corners and jumps.
    pub fn estimate_jitter(&mut self, rows: &[Report], crs: Crs) {
        if self.is_jitter_settled {
            return;
        }
        let samples = rows.iter().filter_map(|row| Some((row.time, row.position()?)));
        self.early.extend(samples.take(JITTER_SAMPLES.1 - self.early.len()));
        self.early.dedup_by_key(|(time, _)| *time);
        if self.early.len() < JITTER_SAMPLES.0 {
            return;
        }
        let frame = Frame::at(crs, self.early[0].1);
        let bends = self.early.iter().tuple_windows().map(|(a, b, c)| {
            let share = (b.0 - a.0).seconds() / (c.0 - a.0).seconds();
            (frame.project(a.1) * (1.0 - share) + frame.project(c.1) * share - frame.project(b.1)) * 2.0
        });
        let mut products = bends.tuple_windows().map(|(a, b)| -dot(a, b)).collect_vec();
        let middle = products.len() / 2;
        self.jitter =
            (products.select_nth_unstable_by(middle, f64::total_cmp).1.max(0.0) / MEDIAN_PRODUCT).sqrt();
        if self.early.len() == JITTER_SAMPLES.1 {
            (self.is_jitter_settled, self.early) = (true, Vec::new());
        }
    }

    /// The speed in km/h at the first of `rows`, which has a position. Only a track's start looks at the later ones.
    pub fn next(&mut self, rows: &[Report], position: Coord, crs: Crs) -> Option<f64> {
        let time = rows[0].time;
        match self.last_time().map(|last| time - last) {
            Some(Duration::ZERO) => _ = self.recent.pop_back(),
            Some(gap) if gap < Duration::ZERO || gap > MAX_GAP => self.recent.clear(),
            _ => {}
        }
        self.recent.push_back((time, position));
        while self.recent.len() > 2 && time - self.recent[0].0 > LONGEST_FIT {
            self.recent.pop_front();
        }
        let later = rows[1..]
            .iter()
            .filter_map(|row| Some((row.time, row.position()?)))
            .filter(|(then, _)| *then > time);
        let mut nearest = self.recent.iter().rev().copied().chain(later).skip(1);
        let other = nearest.next().filter(|(then, _)| (*then - time).0.abs() <= MAX_GAP.0)?;
        let (frame, step) = (Frame::at(crs, position), (other.0 - time).seconds().abs());
        // The slope through n samples errs by jitter * sqrt(12 / n³) / step, and that of a single step by about as much.
        let count = (12.0 * (self.jitter / step / ERROR).powi(2))
            .cbrt()
            .min(LONGEST_FIT.seconds() / step + 1.0) as usize;
        let velocity = if count > 3 {
            self.is_smoothed = true;
            let near =
                nearest.take(count - 2).take_while(|(then, _)| (*then - time).0.abs() <= LONGEST_FIT.0);
            let samples = [(time, position), other].into_iter().chain(near);
            slope(samples.map(|(then, at)| ((then - time).seconds(), frame.project(at))))
        } else {
            frame.project(other.1) / step
        };
        Some((norm(velocity) * 3600.0).round() / 1000.0)
    }
}

/// By least squares. The samples must have two different times.
fn slope(samples: impl Iterator<Item = (f64, Coord)>) -> Coord {
    let (mut count, mut times, mut squares, mut places, mut products) =
        (0.0, 0.0, 0.0, Coord::zero(), Coord::zero());
    for (time, place) in samples {
        (count, times, squares) = (count + 1.0, times + time, squares + time * time);
        (places, products) = (places + place, products + place * time);
    }
    (products * count - places * times) / (count * squares - times * times)
}
