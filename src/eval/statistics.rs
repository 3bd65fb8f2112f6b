//! Spreads, percentiles and least squares.

use crate::model::Sum;

/// The sample's standard deviation, which needs two numbers.
pub fn deviation(numbers: &[f64]) -> Option<f64> {
    let mean = Sum::of(numbers).mean().filter(|_| numbers.len() > 1)?;
    let squares: Vec<f64> = numbers.iter().map(|number| (number - mean).powi(2)).collect();
    Some((Sum::of(&squares).total()? / (numbers.len() - 1) as f64).sqrt())
}

/// Interpolated between the two nearest ranks. `rank` runs from 0 to 100.
pub fn percentile(numbers: &mut [f64], rank: f64) -> Option<f64> {
    let position = numbers.len().checked_sub(1)? as f64 * rank / 100.0;
    let (_, &mut low, above) = numbers.select_nth_unstable_by(position as usize, f64::total_cmp);
    let high = above.iter().copied().reduce(f64::min).unwrap_or(low);
    Some(low + (high - low) * position.fract())
}

/// The least-squares line or parabola, as a function. `None` with too few different `xs`, which are sorted.
///
/// It is built from polynomials that are orthogonal over `xs`, so no system has to be solved.
pub fn fit(xs: &[f64], ys: &[f64], is_parabola: bool) -> Option<impl Fn(f64) -> f64 + use<>> {
    let different = xs.chunk_by(|a, b| a == b).count();
    if different < 2 + usize::from(is_parabola) {
        return None;
    }
    let (centre, level) = (Sum::of(xs).mean()?, Sum::of(ys).mean()?);
    let sum = |term: &dyn Fn(f64, f64) -> f64| {
        xs.iter().zip(ys).map(|(x, y)| term(x - centre, y - level)).sum::<f64>()
    };
    let spread = sum(&|x, _| x * x);
    let slope = sum(&|x, y| x * y) / spread;
    let (skew, variance) = (sum(&|x, _| x * x * x) / spread, spread / xs.len() as f64);
    let square = move |x: f64| x * (x - skew) - variance;
    let bend = if is_parabola { sum(&|x, y| square(x) * y) / sum(&|x, _| square(x).powi(2)) } else { 0.0 };
    Some(move |x: f64| level + slope * (x - centre) + bend * square(x - centre))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parabola_is_recovered_from_uneven_samples() {
        let xs = [-4.0, -3.5, -1.0, 0.0];
        let curve = fit(&xs, &xs.map(|x| 2.0 * x * x - x + 3.0), true).unwrap();
        assert!((curve(5.0) - 48.0).abs() < 1e-9);
        assert!(fit(&[1.0, 1.0, 2.0], &[1.0, 2.0, 3.0], true).is_none());
    }
}
