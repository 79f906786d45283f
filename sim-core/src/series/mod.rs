//! Values that change in steps during a run: prices, loads, setpoints and weather.
//!
//! ```toml
//! price = { file = "prices.csv", column = "day ahead" }
//! setpoint_schedule = { daily = { "06:00" = "70 degF", "22:00" = "64 degF" } }
//! ```

mod column;
mod outliers;
mod settings;
mod steps;

use std::ops::RangeInclusive;
use std::sync::Arc;

pub use outliers::{outlier_warning, outliers};
pub use settings::{AfterEnd, Fill, RowSettings, SeriesSettings, Stamped};
pub use steps::{SeriesSummary, Step, TimedRows};

pub use crate::input::time::TIME_COLUMNS;

use crate::quantity::Quantity;
use crate::{Duration, SimTime};

/// A value for any time in a run. Each holds from its own time until the next. Clones share the data.
#[derive(Clone, Debug, PartialEq)]
pub struct Series<T> {
    /// Rising times on the series' own clock, the first of them zero.
    steps: Arc<[(SimTime, T)]>,
    cycle: Option<Cycle>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Cycle {
    period: Duration,
    /// How far into a period the run starts.
    phase: Duration,
}

impl<T: Copy> Series<T> {
    /// Always `value`.
    pub fn constant(value: T) -> Self {
        Self { steps: [(SimTime::ZERO, value)].into(), cycle: None }
    }

    /// The last of `steps` holds for ever. `None` unless their times start at zero and rise.
    pub fn new(steps: Vec<(SimTime, T)>) -> Option<Self> {
        let usable = steps.first()?.0 == SimTime::ZERO && steps.is_sorted_by(|a, b| a.0 < b.0);
        usable.then(|| Self { steps: steps.into(), cycle: None })
    }

    /// The value that holds at `now`.
    pub fn at(&self, now: SimTime) -> T {
        self.steps[self.place(now).1 - 1].1
    }

    /// When the step after `now` begins, or [`SimTime::NEVER`].
    pub fn next_change(&self, now: SimTime) -> SimTime {
        let (clock, next) = self.place(now);
        let wrap = self.cycle.map(|cycle| SimTime::ZERO + cycle.period);
        let change = self.steps.get(next).map(|&(from, _)| from).or(wrap);
        change.map_or(SimTime::NEVER, |change| now + (change - clock))
    }

    /// The time on the series' own clock, and how many steps have begun by then.
    fn place(&self, now: SimTime) -> (SimTime, usize) {
        let clock = self.cycle.map_or(now, |Cycle { period, phase }| {
            SimTime::ZERO + (now + phase).in_steps_of(period).1
        });
        (clock, self.steps.partition_point(|&(from, _)| from <= clock))
    }
}

impl<T> Series<T> {
    /// The value of each step.
    pub fn values(&self) -> impl Iterator<Item = &T> + Clone {
        self.steps.iter().map(|(_, value)| value)
    }
}

impl<Q: Quantity> Series<Q> {
    /// The mean over time from `from` until `to`; or the value at `from`, if `to` is no later.
    pub fn mean(&self, from: SimTime, to: SimTime) -> Q {
        if to <= self.next_change(from) {
            return self.at(from);
        }
        let (mut now, mut sum) = (from, 0.0);
        while now < to {
            let until = self.next_change(now).min(to);
            sum += self.at(now).si() * (until - now).as_secs_f64();
            now = until;
        }
        Q::from_si(sum / (to - from).as_secs_f64())
    }

    /// The same, as plain numbers in the SI unit.
    pub fn si(&self) -> Series<f64> {
        let steps = self.steps.iter().map(|&(from, value)| (from, value.si())).collect();
        Series { steps, cycle: self.cycle }
    }

    /// From the lowest value to the highest.
    pub fn range(&self) -> RangeInclusive<Q> {
        let values = self.values().map(|value| value.si());
        let (least, most) =
            (values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max));
        Q::from_si(least)..=Q::from_si(most)
    }
}
