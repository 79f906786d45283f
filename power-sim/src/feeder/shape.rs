//! How loads change in time, as OpenDSS has it.

use gridwitness_sim_core::Diagnostic;

use super::{Complex, Load, LoadModel};

/// A load shape. It repeats.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// Its values, or why they cannot be had. That matters only to a run that uses them.
    pub points: Result<Points, Diagnostic>,
    /// Whether they are kilowatts and kilovars, and not factors.
    pub is_actual: bool,
}

/// The values of a [`Shape`].
#[derive(Clone, Debug, PartialEq)]
pub struct Points {
    /// When they apply.
    pub times: Times,
    /// At least one.
    pub real: Vec<f64>,
    /// As many, or none if the vars follow the watts.
    pub reactive: Vec<f64>,
}

/// The times of a shape's values, in hours.
#[derive(Clone, Debug, PartialEq)]
pub enum Times {
    /// Evenly spaced, from the end of the first interval on. The nearest value applies.
    Nearest(f64),
    /// The same, but the latest value applies.
    Latest(f64),
    /// Listed and rising, with straight lines between the values.
    Listed(Vec<f64>),
}

impl Points {
    fn at(&self, hour: f64, values: &[f64]) -> f64 {
        let numbered =
            |number: f64| values[(number - 1.0).rem_euclid(values.len() as f64) as usize];
        match &self.times {
            Times::Nearest(interval) => numbered((hour / interval).round_ties_even()),
            Times::Latest(interval) => numbered((hour / interval + 1e-9).floor()),
            Times::Listed(hours) => {
                let last = hours[hours.len() - 1];
                let hour = if hour > last && last > 0.0 { hour % last } else { hour };
                let next = hours.partition_point(|&other| other < hour).min(hours.len() - 1);
                let Some(before) = next.checked_sub(1) else { return values[0] };
                let share = (hour - hours[before]) / (hours[next] - hours[before]);
                values[before] + share * (values[next] - values[before])
            }
        }
    }

    /// The real value at `hour`, and the reactive one if there are such.
    pub(crate) fn values(&self, hour: f64) -> (f64, Option<f64>) {
        let reactive = (!self.reactive.is_empty()).then(|| self.at(hour, &self.reactive));
        (self.at(hour, &self.real), reactive)
    }
}

impl Load {
    /// Its watts + j vars under these `values` of a shape.
    pub(crate) fn shaped(&self, (real, reactive): (f64, Option<f64>), is_actual: bool) -> Complex {
        let (rated, kilo) = (self.power, if self.is_generator { -1e3 } else { 1e3 });
        let watts = if is_actual { real * kilo } else { real * rated.re };
        let vars = match (reactive, is_actual) {
            _ if matches!(self.curve.model, LoadModel::FixedVars | LoadModel::FixedReactance) => {
                rated.im
            }
            (None | Some(0.0), true) => watts * self.actual_vars,
            (Some(kvar), true) => kvar * kilo,
            (_, false) => reactive.unwrap_or(real) * rated.im,
        };
        Complex::new(watts, vars)
    }
}
