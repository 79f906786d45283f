//! Student's confidence intervals for a mean.

use std::f64::consts::FRAC_PI_2;

use serde::{Deserialize, Serialize};

/// A mean and its confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interval {
    /// The mean of the sample.
    pub mean: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Interval {
    /// Whether all of it lies on one side of zero.
    pub(crate) fn excludes_zero(&self) -> bool {
        self.low > 0.0 || self.high < 0.0
    }
}

/// The mean and spread of the values so far, by Welford's updates.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moments {
    count: u32,
    mean: f64,
    squares: f64,
}

impl Moments {
    pub(crate) fn add(&mut self, value: f64) {
        let step = value - self.mean;
        self.count += 1;
        self.mean += step / f64::from(self.count);
        self.squares += step * (value - self.mean);
    }

    pub(crate) fn mean(&self) -> f64 {
        self.mean
    }

    /// Whether every value was zero.
    pub(crate) fn is_zero(&self) -> bool {
        self.mean == 0.0 && self.squares == 0.0
    }

    /// The mean, give or take `quantile` standard errors. There must be two values or more.
    pub(crate) fn interval(&self, quantile: f64) -> Interval {
        let count = f64::from(self.count);
        let margin = quantile * (self.squares / (count - 1.0) / count).sqrt();
        Interval { mean: self.mean, low: self.mean - margin, high: self.mean + margin }
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut moments = Self::default();
        values.into_iter().for_each(|value| moments.add(value));
        moments
    }
}

/// The `t` that Student's distribution exceeds, on either side, with a chance of `risk` in all.
pub(crate) fn student(degrees: usize, risk: f64) -> f64 {
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..f64::MANTISSA_DIGITS {
        let angle = (low + high) / 2.0;
        *(if within(degrees, angle) < 1.0 - risk { &mut low } else { &mut high }) = angle;
    }
    (degrees as f64).sqrt() * libm::tan(high)
}

/// The chance that |t| is below `sqrt(degrees) tan(angle)`: Abramowitz and Stegun 26.7.3 and 26.7.4.
fn within(degrees: usize, angle: f64) -> f64 {
    let (sin, cos) = libm::sincos(angle);
    let odd = degrees % 2;
    let (mut sum, mut term) = (0.0, if odd == 1 { cos } else { 1.0 });
    for power in (odd..degrees - 1).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
    }
    if odd == 1 { (angle + sin * sum) / FRAC_PI_2 } else { sin * sum }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_the_printed_tables() {
        for (degrees, risk, quantile) in [
            (1, 0.05, 12.706),
            (2, 0.05, 4.303),
            (9, 0.05, 2.262),
            (10, 0.05, 2.228),
            (30, 0.05, 2.042),
            (120, 0.05, 1.980),
            (3, 0.01, 5.841),
            (4, 0.001, 8.610),
            (19, 0.001, 3.883),
        ] {
            let found = student(degrees, risk);
            assert!((found - quantile).abs() <= 5e-4, "{found} is not {quantile}");
        }
    }

    #[test]
    fn a_large_offset_costs_the_spread_no_digits() {
        let interval = Moments::from_iter([1e9 + 1.0, 1e9 + 2.0, 1e9 + 3.0]).interval(3f64.sqrt());
        assert_eq!(interval, Interval { mean: 1e9 + 2.0, low: 1e9 + 1.0, high: 1e9 + 3.0 });
    }
}
