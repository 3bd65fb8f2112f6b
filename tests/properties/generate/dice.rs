//! Draws from proptest's generator, for cases whose later parts depend on their earlier ones.

use std::ops::RangeInclusive;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

pub struct Dice(TestRunner);

impl Dice {
    /// Each case has dice of its own, so that it does not change with the number of cases.
    pub fn new(seed: u64, case: u64) -> Self {
        let bytes = [seed, case, 0, 0].map(u64::to_le_bytes).concat();
        let config = Config { failure_persistence: None, ..Config::default() };
        Self(TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &bytes)))
    }

    pub fn roll(&mut self, range: RangeInclusive<i32>) -> i32 {
        range.new_tree(&mut self.0).expect("a range rejects nothing").current()
    }

    pub fn percent(&mut self, chance: i32) -> bool {
        self.roll(1..=100) <= chance
    }

    pub fn index(&mut self, length: usize) -> usize {
        self.roll(0..=length as i32 - 1) as usize
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.index(options.len())].clone()
    }

    pub fn pick_if_any<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        (!options.is_empty()).then(|| self.pick(options))
    }

    pub fn maybe<T>(&mut self, chance: i32, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.percent(chance).then(|| make(self))
    }

    pub fn several<T>(&mut self, count: RangeInclusive<i32>, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.roll(count)).map(|_| make(self)).collect()
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for length in (2..=items.len()).rev() {
            items.swap(length - 1, self.index(length));
        }
    }
}
