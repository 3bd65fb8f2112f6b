//! Sums, extremes and bounding boxes along each run, so that a window reads only the items at its ends.

use std::ops::Range;

use super::marks::{Cut, Marks};
use super::{Run, Segment};
use crate::model::shape::PIECE_EDGES;
use crate::model::{Bounds, Column, Interval, Name, Sum, prefetch, prefetch_all};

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
    subjects: usize,
    /// By mark, from the second on, and then by subject: of the run's items before the mark.
    running: Vec<[f64; 2]>,
}

impl Segment {
    /// Otherwise the first query that needs them does it.
    pub fn summarise(&self) {
        self.summaries();
    }

    #[inline]
    fn summaries(&self) -> &Summaries {
        self.summaries.get_or_init(|| match (&self.values, self.marks()) {
            (Column::Numbers(numbers), Some(marks)) => Summaries::Numbers {
                sums: Sums::new(self, marks, numbers),
                extremes: self.runs().map(|run| extremes(&numbers[run.whole()])).collect(),
            },
            (Column::Points(points), Some(_)) => {
                let mut boxes = Vec::with_capacity(self.len() / PIECE_EDGES + self.subjects().len());
                for run in self.runs() {
                    let own = &points[run.whole()];
                    let around =
                        |first: usize| Bounds::around(&own[first..own.len().min(first + PIECE_EDGES + 1)]);
                    boxes.resize(run.first_slot(), Bounds::NOWHERE);
                    boxes.extend((0..own.len()).step_by(PIECE_EDGES).map(around));
                }
                Summaries::Points(boxes)
            }
            _ => Summaries::None,
        })
    }

    /// Adds the items in `window` of each `wanted` subject to its sum, if the segment has only numbers.
    pub fn add_sums(&self, wanted: &[Name], window: Interval, sums: &mut [Sum]) {
        let Column::Numbers(numbers) = &self.values else { return };
        let (Summaries::Numbers { sums: Some(stored), .. }, Some([from, to])) =
            (self.summaries(), self.cuts(window))
        else {
            return self.each_run_of(wanted, |place, run| {
                run.within(window).into_iter().for_each(|cut| sums[place].add(&numbers[cut.column().1]));
            });
        };
        for cut in [from, to].iter().filter(|cut| !cut.is_on_mark()) {
            self.each_index_of(wanted, |_, index| {
                cut.prefetch(index);
                cut.doubtful(index).into_iter().for_each(|first| prefetch(numbers, first));
            });
        }
        self.each_index_of(wanted, |place, index| {
            let ((low, first), (high, end)) =
                (stored.before(&from, index, numbers), stored.before(&to, index, numbers));
            sums[place].add_exact([high[0] - low[0], high[1] - low[1]], end - first);
        });
    }
}

#[inline]
fn extremes(numbers: &[f64]) -> (f64, f64) {
    numbers.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(min, max), &number| {
        (if number < min { number } else { min }, if number > max { number } else { max })
    })
}

impl Sums {
    fn new(segment: &Segment, marks: &Marks, numbers: &[f64]) -> Option<Self> {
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
        let subjects = segment.subjects().len();
        let mut sums =
            Self { splitter: 3.0 * ceiling, subjects, running: vec![[0.0; 2]; marks.steps * subjects] };
        for index in 0..subjects {
            let mut sum = [0.0; 2];
            for mark in 0..marks.steps {
                sum = sums.add(sum, &numbers[marks.step(mark, index)]);
                sums.running[mark * subjects + index] = sum;
            }
        }
        Some(sums)
    }

    /// The sum of a run's items before the cut, and the index of the first after it.
    #[inline(always)]
    fn before(&self, cut: &Cut, index: usize, numbers: &[f64]) -> ([f64; 2], usize) {
        let stored =
            cut.mark.checked_sub(1).map_or([0.0; 2], |row| self.running[row * self.subjects + index]);
        let items = cut.since_mark(index);
        (self.add(stored, &numbers[items.clone()]), items.end)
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

    /// Among the boxes. Each subject has one to spare, so no table of starts is needed.
    #[inline]
    fn first_slot(&self) -> usize {
        self.whole().start / PIECE_EDGES + self.place.index as usize
    }

    /// Asks for its first and its last point.
    #[inline]
    pub fn prefetch_ends(&self) {
        let (Column::Points(points), own) = self.column() else { return };
        [own.start, own.end - 1].into_iter().for_each(|index| prefetch(points, index));
    }

    /// Asks for the memory that `each_piece` will read: the boxes, the ends, and the pieces that are cut.
    #[inline]
    pub fn prefetch_pieces(&self) {
        let ((Column::Points(points), own), whole) = (self.column(), self.whole()) else { return };
        let Summaries::Points(boxes) = self.segment.summaries() else { return };
        let (first, last) = (own.start - whole.start, own.end - 1 - whole.start);
        let head = own.start..=whole.start + first.next_multiple_of(PIECE_EDGES).min(last);
        let tail = own.end - 1 - if own.end == whole.end { 0 } else { last % PIECE_EDGES }..=own.end - 1;
        let slots = self.first_slot() + first / PIECE_EDGES..=self.first_slot() + last / PIECE_EDGES;
        prefetch_all(points, head);
        prefetch_all(points, tail);
        prefetch_all(boxes, slots);
    }

    /// Asks for the boxes that `each_piece` will read.
    #[inline]
    pub fn prefetch_boxes(&self) {
        if let Summaries::Points(boxes) = self.segment.summaries() {
            prefetch_all(boxes, self.first_slot()..=self.first_slot() + self.whole().len() / PIECE_EDGES);
        }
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
            Summaries::Points(boxes) => &boxes[self.first_slot()..],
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
