//! The ratio of paired times, with Student's interval on its logarithm.
//!
//! A busy machine stretches both times of a pair by about the same factor, which the ratio cancels.

/// The 97.5% quantiles of Student's t, from one degree of freedom up.
const STUDENT: [f64; 9] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262];
/// The same of the normal distribution.
const NORMAL: f64 = 1.959_964;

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
        let logs = Vec::from_iter(times.iter().zip(bases).map(|(time, base)| (time / base).ln()));
        let count = logs.len() as f64;
        let mean = logs.iter().sum::<f64>() / count;
        let variance = logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let margin = student(logs.len() - 1) * (variance / count).sqrt();
        Self { mean: mean.exp(), low: (mean - margin).exp(), high: (mean + margin).exp() }
    }
}

pub(super) fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

/// Past the table, Abramowitz and Stegun's series 26.7.5 is right to three decimals.
pub(super) fn student(degrees: usize) -> f64 {
    STUDENT.get(degrees - 1).copied().unwrap_or_else(|| {
        let (z, n) = (|power| NORMAL.powi(power), degrees as f64);
        z(1) + (z(3) + z(1)) / (4.0 * n)
            + (5.0 * z(5) + 16.0 * z(3) + 3.0 * z(1)) / (96.0 * n * n)
            + (3.0 * z(7) + 19.0 * z(5) + 17.0 * z(3) - 15.0 * z(1)) / (384.0 * n * n * n)
    })
}
