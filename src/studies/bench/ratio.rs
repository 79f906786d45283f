//! The ratio of paired times, with Student's interval on its logarithm.
//!
//! A busy machine stretches both times of a pair by about the same factor, which the ratio cancels.

use crate::studies::statistics::{Interval, Moments, student};

/// A geometric mean and its 95% confidence interval.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ratio {
    pub(super) mean: f64,
    pub(super) low: f64,
    pub(super) high: f64,
}

impl Ratio {
    /// Of each of `times` to its partner in `bases`. There must be two pairs or more.
    pub(super) fn paired(times: &[f64], bases: &[f64]) -> Self {
        let logs = times.iter().zip(bases).map(|(time, base)| (time / base).ln());
        let Interval { mean, low, high } =
            Moments::from_iter(logs).interval(student(times.len() - 1, 0.05));
        Self { mean: mean.exp(), low: low.exp(), high: high.exp() }
    }
}

pub(super) fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}
