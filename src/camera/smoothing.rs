//! Local regression over a track.

use nalgebra::{SMatrix, SVector};

pub struct Fit<const N: usize> {
    pub value: SVector<f64, N>,
    /// A second.
    pub rate: SVector<f64, N>,
}

/// A polynomial of `TERMS` terms through the samples within `reach` seconds of `at`, nearer ones
/// counting more. `None` if there are no more of them than terms.
pub fn fit<const TERMS: usize, const N: usize>(
    samples: &[(f64, SVector<f64, N>)],
    at: f64,
    reach: f64,
) -> Option<Fit<N>> {
    let near = &samples[samples.partition_point(|(time, _)| *time <= at - reach)..];
    let near = &near[..near.partition_point(|(time, _)| *time < at + reach)];
    if near.len() <= TERMS {
        return None;
    }
    let (mut normal, mut moments) =
        (SMatrix::<f64, TERMS, TERMS>::zeros(), SMatrix::<f64, TERMS, N>::zeros());
    for (time, value) in near {
        let offset = (time - at) / reach;
        let powers = SVector::<f64, TERMS>::from_fn(|power, _| offset.powi(power as i32));
        let weighted = powers * (1.0 - offset * offset);
        normal += weighted * powers.transpose();
        moments += weighted * value.transpose();
    }
    let coefficients = normal.cholesky()?.solve(&moments);
    Some(Fit { value: coefficients.row(0).transpose(), rate: coefficients.row(1).transpose() / reach })
}
