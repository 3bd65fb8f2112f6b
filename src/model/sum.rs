//! A sum with its rounding error carried along, so that the order and grouping of the terms do not show.

#[derive(Clone, Copy, Default)]
pub struct Sum {
    rounded: f64,
    error: f64,
    count: usize,
}

impl Sum {
    pub fn of(numbers: &[f64]) -> Self {
        let mut sum = Self::default();
        sum.add(numbers);
        sum
    }

    #[inline]
    pub fn add(&mut self, numbers: &[f64]) {
        numbers.iter().for_each(|&number| self.add_exact([number, -0.0], 1));
    }

    /// Adds `count` numbers whose sum is exactly a large part and a tiny rest.
    #[inline]
    pub(super) fn add_exact(&mut self, [large, rest]: [f64; 2], count: usize) {
        let (rounded, error) = two_sum(self.rounded, large);
        *self = Self { rounded, error: self.error + (error + rest), count: self.count + count };
    }

    #[inline]
    pub fn total(self) -> Option<f64> {
        (self.count > 0).then_some(self.rounded + self.error)
    }

    /// Divides before rounding, so that the mean of equal numbers is that number.
    #[inline]
    pub fn mean(self) -> Option<f64> {
        let ((total, error), count) = (two_sum(self.rounded, self.error), self.count as f64);
        let rough = total / count;
        (self.count > 0).then(|| rough + ((-rough).mul_add(count, total) + error) / count)
    }
}

/// Knuth's sum, with exactly what rounding took from it.
#[inline]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let total = a + b;
    let taken = total - a;
    (total, (a - (total - taken)) + (b - taken))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_of_equal_numbers_is_that_number() {
        for count in 1..200 {
            for number in [0.1, 30.1, 50.4, 1e-7] {
                assert_eq!(Sum::of(&vec![number; count]).mean(), Some(number));
            }
        }
    }
}
