//! Sums, extremes and bounding boxes along each run, so that a window reads only the items at its ends.

use std::ops::Range;

use super::{Run, Segment, prefetch};
use crate::model::shape::PIECE_EDGES;
use crate::model::{Bounds, Column, Sum};

/// Numbers from one stored sum to the next.
const STRIDE: usize = 8;

pub enum Summaries {
    /// For other values, and for runs so short that a summary would be as large as they are.
    None,
    Numbers {
        /// `None` where the numbers differ too much in size.
        sums: Option<Sums>,
        /// By run.
        extremes: Vec<(f64, f64)>,
    },
    /// A box also holds the first point of the next piece, so that it covers the edge to it.
    Points(Vec<Bounds>),
}

/// Each number is split into a coarse part and the rest. Both parts add up and subtract without rounding,
/// so the difference of two running sums is exactly the sum of what lies between them.
pub struct Sums {
    /// Adding it and taking it away again rounds a number to its coarse part.
    splitter: f64,
    /// By run.
    totals: Vec<[f64; 2]>,
    /// Of a run's items before each stride.
    running: Vec<[f64; 2]>,
}

impl Segment {
    /// Otherwise the first query that needs them does it.
    pub fn summarise(&self) {
        self.summaries();
    }

    #[inline]
    fn summaries(&self) -> &Summaries {
        self.summaries.get_or_init(|| match &self.values {
            _ if self.len() < STRIDE * self.subjects().len() => Summaries::None,
            Column::Numbers(numbers) => Summaries::Numbers {
                sums: Sums::new(self, numbers),
                extremes: self.runs().map(|run| extremes(&numbers[run.whole()])).collect(),
            },
            Column::Points(points) => {
                let mut boxes = Vec::with_capacity(self.len() / PIECE_EDGES + self.subjects().len());
                for run in self.runs() {
                    let own = &points[run.whole()];
                    let around =
                        |first: usize| Bounds::around(&own[first..own.len().min(first + PIECE_EDGES + 1)]);
                    boxes.resize(run.first_slot(PIECE_EDGES), Bounds::NOWHERE);
                    boxes.extend((0..own.len()).step_by(PIECE_EDGES).map(around));
                }
                Summaries::Points(boxes)
            }
            Column::Names(_) | Column::Mixed(_) => Summaries::None,
        })
    }
}

#[inline]
fn extremes(numbers: &[f64]) -> (f64, f64) {
    numbers.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(min, max), &number| {
        (if number < min { number } else { min }, if number > max { number } else { max })
    })
}

impl Sums {
    fn new(segment: &Segment, numbers: &[f64]) -> Option<Self> {
        let (smallest, largest) = numbers.iter().fold((f64::MAX, 0.0), |(smallest, largest), number| {
            let size = number.abs();
            (
                if 0.0 < size && size < smallest { size } else { smallest },
                if size > largest { size } else { largest },
            )
        });
        // No sum of coarse parts exceeds the ceiling, and each rest is below its 53rd bit. The rests' sums
        // must in turn fit into 53 bits above the last bit of the smallest number.
        let longest = segment.runs().map(|run| run.len()).max()?.next_power_of_two() as f64;
        let ceiling = 2f64.powf(largest.max(f64::MIN_POSITIVE).log2().ceil() + 1.0) * longest;
        if ceiling > 1e300 || ceiling * longest / smallest > 2f64.powi(50) {
            return None;
        }
        let running = Vec::with_capacity(numbers.len() / STRIDE + segment.subjects().len());
        let mut sums =
            Self { splitter: 3.0 * ceiling, totals: Vec::with_capacity(segment.subjects().len()), running };
        for run in segment.runs() {
            sums.running.resize(run.first_slot(STRIDE), [0.0; 2]);
            let total = numbers[run.whole()].chunks(STRIDE).fold([0.0; 2], |before, stride| {
                sums.running.push(before);
                sums.add(before, stride)
            });
            sums.totals.push(total);
        }
        Some(sums)
    }

    #[inline]
    fn add(&self, sum: [f64; 2], numbers: &[f64]) -> [f64; 2] {
        numbers.iter().fold(sum, |[coarse, rest], number| {
            let part = (number + self.splitter) - self.splitter;
            [coarse + part, rest + (number - part)]
        })
    }
}

impl Run<'_> {
    /// All its subject's items in the segment.
    #[inline]
    fn whole(&self) -> Range<usize> {
        let (limits, index) = (&self.segment.layout.limits, self.place.index as usize);
        limits[index] as usize..limits[index + 1] as usize
    }

    /// In a list with an entry for every `stride` items. Each subject has one to spare, so no table of starts is needed.
    #[inline]
    fn first_slot(&self, stride: usize) -> usize {
        self.whole().start / stride + self.place.index as usize
    }

    /// Asks for the memory that `add_to` or `each_piece` will read.
    #[inline]
    pub fn prefetch(&self) {
        let ((column, own), whole) = (self.column(), self.whole());
        match (column, self.segment.summaries()) {
            (Column::Numbers(numbers), Summaries::Numbers { sums: Some(sums), .. }) => {
                for (cut, _) in
                    [(own.start, whole.start), (own.end, whole.end)].into_iter().filter(|(a, b)| a != b)
                {
                    prefetch(numbers, cut.saturating_sub(STRIDE / 2));
                    prefetch(&sums.running, self.first_slot(STRIDE) + (cut - whole.start) / STRIDE);
                }
            }
            (Column::Points(points), Summaries::Points(boxes)) => {
                [own.start, own.start + 4, own.end.saturating_sub(5), own.end - 1]
                    .into_iter()
                    .for_each(|at| prefetch(points, at));
                let slot = |index: usize| self.first_slot(PIECE_EDGES) + (index - whole.start) / PIECE_EDGES;
                [own.start, own.start.midpoint(own.end), own.end - 1]
                    .into_iter()
                    .for_each(|at| prefetch(boxes, slot(at)));
            }
            _ => {}
        }
    }

    /// Adds its items, if its segment has only numbers.
    #[inline]
    pub fn add_to(&self, sum: &mut Sum) {
        let ((Column::Numbers(numbers), own), whole) = (self.column(), self.whole()) else { return };
        let Summaries::Numbers { sums: Some(sums), .. } = self.segment.summaries() else {
            return sum.add(&numbers[own]);
        };
        let before = |cut: usize| {
            let stride = (cut - whole.start) / STRIDE;
            sums.add(
                sums.running[self.first_slot(STRIDE) + stride],
                &numbers[whole.start + stride * STRIDE..cut],
            )
        };
        let from = if own.start == whole.start { [0.0; 2] } else { before(own.start) };
        let to = if own.end == whole.end { sums.totals[self.place.index as usize] } else { before(own.end) };
        sum.add_exact([to[0] - from[0], to[1] - from[1]], own.len());
    }

    /// The least and the greatest of its items, if its segment has only numbers.
    #[inline]
    pub fn extremes(&self) -> Option<(f64, f64)> {
        let (Column::Numbers(numbers), own) = self.column() else { return None };
        Some(match self.segment.summaries() {
            Summaries::Numbers { extremes, .. } if own == self.whole() => extremes[self.place.index as usize],
            _ => extremes(&numbers[own]),
        })
    }

    /// For a run of points, visits the box, the first and the last index of each few edges, or of its lone point.
    #[inline]
    pub fn each_piece(&self, mut visit: impl FnMut(Bounds, usize, usize)) {
        let ((Column::Points(points), own), whole) = (self.column(), self.whole()) else { return };
        let boxes = match self.segment.summaries() {
            Summaries::Points(boxes) => &boxes[self.first_slot(PIECE_EDGES)..],
            _ => &[],
        };
        let (mut first, mut piece) = (own.start, (own.start - whole.start) / PIECE_EDGES);
        loop {
            let piece_start = whole.start + piece * PIECE_EDGES;
            let piece_last = (piece_start + PIECE_EDGES).min(whole.end - 1);
            let last = piece_last.min(own.end - 1);
            let stored = boxes.get(piece).filter(|_| first == piece_start && last == piece_last);
            visit(stored.copied().unwrap_or_else(|| Bounds::around(&points[first..=last])), first, last);
            if last + 1 == own.end {
                return;
            }
            (first, piece) = (last, piece + 1);
        }
    }
}
