//! A Kalman filter for one box: where it will be, and how well a detection fits that.

use std::array::from_fn;

use super::Rect;

/// A detector's error in the centre and in the sides, as a share of the box.
const ERROR: [f64; 4] = [0.05, 0.07, 0.12, 0.07];
/// No detector is finer than this many pixels.
const PIXEL_ERROR: f64 = 0.5;
/// How far the rates drift in a second, and how uncertain they are at first; in boxes a second.
const DRIFT: [f64; 4] = [0.2, 0.4, 0.11, 0.15];
const FIRST_RATE: [f64; 4] = [3.5, 3.5, 0.3, 0.4];
/// Student's t: half-hidden objects give boxes far beyond what a normal distribution allows.
const DEGREES_OF_FREEDOM: f64 = 6.0;

/// The four of [`Rect::measures`], which are filtered apart.
#[derive(Clone, Copy)]
pub struct Motion([Axis; 4]);

#[derive(Clone, Copy)]
struct Axis {
    value: f64,
    rate: f64,
    variance: f64,
    covariance: f64,
    rate_variance: f64,
}

impl Motion {
    pub fn new(rect: Rect) -> Self {
        let (values, errors, units) = (rect.measures(), error_variances(rect), units(rect));
        Self(from_fn(|axis| Axis {
            value: values[axis],
            rate: 0.0,
            variance: errors[axis],
            covariance: 0.0,
            rate_variance: (FIRST_RATE[axis] * units[axis]).powi(2),
        }))
    }

    pub fn rect(&self) -> Rect {
        Rect::from_measures(self.0.map(|axis| axis.value))
    }

    /// At a steady speed on the road, a box that grows k times moves k² times as fast in the image.
    pub fn after(&self, seconds: f64) -> Self {
        let [.., width, height] = self.0;
        let (rate, variance) = ((width.rate + height.rate) / 2.0, width.rate_variance);
        let credible_rate = rate.powi(3) / (rate * rate + variance / 2.0);
        let growth = 1.0 / (1.0 - credible_rate * seconds).clamp(0.4, 4.0);
        let units = units(self.rect());
        Self(from_fn(|axis| {
            let (reach, speed_up) =
                if axis < 2 { (growth, growth * growth) } else { (growth.sqrt(), growth) };
            self.0[axis].after(
                seconds,
                reach * seconds,
                speed_up,
                (DRIFT[axis] * units[axis] * growth).powi(2),
            )
        }))
    }

    pub fn corrected(mut self, rect: Rect) -> Self {
        for ((axis, measured), error) in self.0.iter_mut().zip(rect.measures()).zip(error_variances(rect)) {
            axis.correct(measured, error);
        }
        self
    }

    /// The negative log-likelihood of the detection, counted from a sure and perfect fit.
    pub fn surprise(&self, rect: Rect) -> f64 {
        let (values, errors) = (rect.measures(), error_variances(self.rect()));
        let of_axis = |axis: usize| {
            let Axis { value, variance, .. } = self.0[axis];
            let squared = (values[axis] - value).powi(2) / (variance + errors[axis]);
            (DEGREES_OF_FREEDOM + 1.0) * (squared / DEGREES_OF_FREEDOM).ln_1p()
                + (variance / errors[axis]).ln_1p()
        };
        (0..4).map(of_axis).sum::<f64>() / 2.0
    }

    /// As `surprise`, for the place and the velocity of one that was followed backwards in time to here.
    pub fn surprise_at_meeting(&self, backward: &Self) -> f64 {
        let (errors, units) = (error_variances(self.rect()), units(self.rect()));
        let of_axis = |axis: usize| {
            let (a, b) = (self.0[axis], backward.0[axis]);
            let (gap, rate_gap) = (b.value - a.value, -b.rate - a.rate);
            let (variance, covariance) =
                (a.variance + b.variance + errors[axis], a.covariance - b.covariance);
            let rate_variance = a.rate_variance + b.rate_variance;
            let determinant = variance * rate_variance - covariance * covariance;
            let squared = (gap * gap * rate_variance - 2.0 * gap * rate_gap * covariance
                + rate_gap * rate_gap * variance)
                / determinant;
            let spread = determinant / (errors[axis] * (DRIFT[axis] * units[axis]).powi(2));
            (DEGREES_OF_FREEDOM + 2.0) * (squared / DEGREES_OF_FREEDOM).ln_1p() + spread.ln_1p()
        };
        (0..4).map(of_axis).sum::<f64>() / 2.0
    }

    /// Where the centre of a detection that fits at all lies, as two corners.
    pub fn search_area(&self) -> [[f64; 2]; 2] {
        let rect = self.rect();
        let reach = |axis: usize| 4.0 * self.0[axis].variance.sqrt() + [rect.width, rect.height][axis] * 0.6;
        [-1.0, 1.0].map(|side| from_fn(|axis| self.0[axis].value + side * reach(axis)))
    }
}

impl Axis {
    fn after(self, seconds: f64, step: f64, speed_up: f64, drift: f64) -> Self {
        let covariance = self.covariance + step * self.rate_variance;
        Self {
            value: self.value + step * self.rate,
            rate: self.rate * speed_up,
            variance: self.variance + step * (self.covariance + covariance) + drift * seconds.powi(3) / 3.0,
            covariance: covariance * speed_up + drift * seconds.powi(2) / 2.0,
            rate_variance: self.rate_variance * speed_up * speed_up + drift * seconds,
        }
    }

    fn correct(&mut self, measured: f64, error: f64) {
        let (gap, total) = (measured - self.value, self.variance + error);
        self.value += gap * self.variance / total;
        self.rate += gap * self.covariance / total;
        self.rate_variance -= self.covariance * self.covariance / total;
        self.covariance *= error / total;
        self.variance *= error / total;
    }
}

/// One box, on each axis.
fn units(rect: Rect) -> [f64; 4] {
    [rect.width, rect.height.min(rect.width), 1.0, 1.0]
}

fn error_variances(rect: Rect) -> [f64; 4] {
    let sides = [rect.width, rect.height];
    from_fn(|axis| {
        let side = sides[axis % 2];
        let share = ERROR[axis].powi(2) + (PIXEL_ERROR / side).powi(2);
        if axis < 2 { share * side * side } else { share }
    })
}
