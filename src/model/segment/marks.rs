//! Where each run is at round instants, such as whole seconds. All subjects' entries for one instant lie
//! together, so a window that ends on one is cut without a look into any run.

use std::ops::Range;

use super::run::count_before;
use super::{Layout, SEGMENT_LENGTH, Segment};
use crate::model::{Interval, prefetch};

/// Into how many steps a segment may be divided.
const STEPS: [usize; 7] = [100, 50, 20, 10, 5, 2, 1];
/// The fewest items that a step has in the mean.
const STRIDE: usize = 8;

pub struct Marks {
    pub steps: usize,
    subjects: usize,
    /// By mark, from the segment's start to its end, and then by subject: twice the index of the first item
    /// from the mark on, and one more if that item is exactly on it.
    entries: Vec<u32>,
}

/// One end of a window, in one segment.
#[derive(Clone, Copy)]
pub struct Cut<'s> {
    layout: &'s Layout,
    /// The last one that is not after it.
    pub mark: usize,
    entries: &'s [u32],
    /// Microseconds after the segment's start, and after the mark.
    limit: u32,
    lead: u32,
}

impl Marks {
    /// `None` for runs so short that marks would be as large as they are.
    fn new(layout: &Layout) -> Option<Self> {
        let subjects = layout.subjects.len();
        let steps = STEPS.into_iter().find(|steps| steps * STRIDE * subjects <= layout.offsets.len())?;
        let mut entries = vec![0; (steps + 1) * subjects];
        for (index, ends) in layout.limits.windows(2).enumerate() {
            let offsets = &layout.offsets[ends[0] as usize..ends[1] as usize];
            for mark in 0..=steps {
                let limit = SEGMENT_LENGTH.0 * mark as i64 / steps as i64;
                let before = count_before(offsets, limit);
                let is_on_it = offsets.get(before as usize) == Some(&(limit as u32));
                entries[mark * subjects + index] = (ends[0] + before) << 1 | u32::from(is_on_it);
            }
        }
        Some(Self { steps, subjects, entries })
    }

    /// A subject's items from a mark to the next.
    pub fn step(&self, mark: usize, index: usize) -> Range<usize> {
        let first = |mark: usize| (self.entries[mark * self.subjects + index] >> 1) as usize;
        first(mark)..first(mark + 1)
    }
}

impl Segment {
    #[inline]
    pub(super) fn marks(&self) -> Option<&Marks> {
        self.marks.get_or_init(|| Marks::new(&self.layout)).as_ref()
    }

    /// Before the window's first instant, and after its last.
    #[inline]
    pub(super) fn cuts(&self, window: Interval) -> Option<[Cut<'_>; 2]> {
        let (marks, subjects) = (self.marks()?, self.subjects().len());
        let period = SEGMENT_LENGTH.0 as u32 / marks.steps as u32;
        let limits = [(window.start - self.start).0, (window.end - self.start).0.saturating_add(1)];
        Some(limits.map(|limit| {
            let limit = limit.clamp(0, SEGMENT_LENGTH.0) as u32;
            let (mark, lead) = ((limit / period) as usize, limit % period);
            Cut {
                layout: &self.layout,
                mark,
                entries: &marks.entries[mark * subjects..][..subjects],
                limit,
                lead,
            }
        }))
    }
}

impl Cut<'_> {
    pub fn is_on_mark(&self) -> bool {
        self.lead == 0
    }

    /// A subject's first item from the mark on, if that may lie before the cut.
    #[inline(always)]
    pub fn doubtful(&self, index: usize) -> Option<usize> {
        let entry = self.entries[index];
        (self.lead + (entry & 1) > 1).then_some((entry >> 1) as usize)
    }

    /// Asks for the memory that `since_mark` will read.
    #[inline(always)]
    pub fn prefetch(&self, index: usize) {
        self.doubtful(index).into_iter().for_each(|first| prefetch(&self.layout.offsets, first));
    }

    /// A subject's items between the mark and the cut.
    #[inline(always)]
    pub fn since_mark(&self, index: usize) -> Range<usize> {
        let first = (self.entries[index] >> 1) as usize;
        let count = self.doubtful(index).map_or(0, |_| {
            let later = &self.layout.offsets[first..self.layout.limits[index + 1] as usize];
            later.iter().take_while(|offset| **offset < self.limit).count()
        });
        first..first + count
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use smallvec::SmallVec;

    use super::*;
    use crate::model::{Names, Samples, Sum, Time, Value};

    #[test]
    fn a_window_has_the_same_items_on_a_mark_and_beside_it() {
        let mut names = Names::default();
        let subjects = ["on marks", "just after", "late", "rare"].map(|text| names.word(text));
        let (mut samples, start) = (Samples::default(), 20_000_000);
        let schedules = [(0, 50_000), (1, 50_000), (6_999_999, 20_000), (3_000_000, 4_000_000)];
        for (subject, (first, period)) in subjects.into_iter().zip(schedules) {
            for offset in (first..SEGMENT_LENGTH.0).step_by(period) {
                samples.push(subject, Time(start + offset), Value::Number((offset % 977) as f64 / 8.0));
            }
        }
        let segment = Segment::new(Time(start), &samples, &(0..samples.len() as u32).collect_vec(), &names);
        assert_eq!(segment.marks().map(|marks| marks.steps), Some(10));

        let rounds = [-1_000_000, 0, 3_000_000, 4_500_000, 7_000_000, 10_000_000];
        let ends = rounds.into_iter().flat_map(|round| [-1, 0, 1].map(|step| Time(start + round + step)));
        for [from, to] in ends.array_combinations() {
            let (window, mut runs, mut sums) =
                (Interval::new(from, to), SmallVec::new(), [Sum::default(); 4]);
            let expected = segment.items().filter(|(_, time, _)| (from..=to).contains(time)).collect_vec();
            segment.runs_within(&subjects, window, &mut runs);
            let found =
                runs.iter().flat_map(|(_, run)| run.items().map(|(time, value)| (run.subject, time, value)));
            assert_eq!(found.collect_vec(), expected, "{window:?}");

            segment.add_sums(&subjects, window, &mut sums);
            for (subject, sum) in subjects.into_iter().zip(sums) {
                let own = expected.iter().filter(|item| item.0 == subject).filter_map(|item| item.2.number());
                assert_eq!(sum.mean(), Sum::of(&own.collect_vec()).mean(), "{window:?}");
            }
        }
    }
}
