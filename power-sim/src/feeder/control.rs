//! The order in which controls act, and the limits at which protection would.

use std::ops::RangeInclusive;

use gridwitness_sim_core::{Diagnostic, SimTime};

use super::sensor::Sensor;
use super::{Feeder, Measure, NoSolution, Place};

pub(super) const MOST_CONTROL_ROUNDS: u32 = 100;

/// What regulators and switched capacitors do during a solve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Control {
    /// They stay as they are.
    Fixed,
    /// They act until none has a reason to, and those with the shortest delay first.
    Regulate,
    /// The same, for a solution that stands from the first time to the second. A control whose
    /// delay does not end by then goes on waiting in the next solve.
    During(SimTime, SimTime),
}

/// A limit past which a device would change the feeder in a way that is not modelled.
#[derive(Clone, Debug, PartialEq)]
pub struct Trip {
    /// The device and what it would do, as in "fuse `f1` would blow".
    pub outcome: String,
    /// Where it was written.
    pub place: Place,
    /// What it watches.
    pub measure: Measure,
    /// The values at which it does nothing.
    pub range: RangeInclusive<f64>,
}

/// A control's wish to act, and when its delay ends, in seconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pending<T> {
    pub(super) action: T,
    pub(super) due: f64,
}

impl<T> Pending<T> {
    /// What follows from an action that is `wished` for at some time. A delay that has begun runs on.
    pub(super) fn after(before: Option<Self>, wished: Option<(T, f64)>) -> Option<Self> {
        wished.map(|(action, due)| Self { action, due: before.map_or(due, |it| it.due) })
    }
}

impl Feeder {
    /// Solves the power flow, with inverters on their curves, starting from the latest solution. It allocates only to fail, and
    /// may be called again after that; controls that had moved stay moved.
    pub fn solve(&mut self, control: Control) -> Result<(), NoSolution> {
        self.iterations = 0;
        let (mut now, until) = match control {
            Control::Fixed => return self.converge(),
            Control::Regulate => {
                self.relays.iter_mut().for_each(|relay| relay.pending = None);
                self.switchers.iter_mut().for_each(|switcher| switcher.reset());
                self.jump_taps()?;
                (0.0, f64::INFINITY)
            }
            Control::During(from, until) => (from.as_secs_f64(), until.as_secs_f64()),
        };
        let mut rounds = 0;
        loop {
            self.converge()?;
            // All decide before any acts: a moved tap's current means nothing until the next solve.
            let first = self.sample_regulators(now).min(self.sample_capacitors(now));
            if first >= until {
                return Ok(());
            }
            if self.has_timed_controls {
                now = now.max(first);
            }
            let (tap, bank) = (self.move_taps(first), self.switch_capacitors(first, now));
            rounds += 1;
            if let Some(error) = (rounds == MOST_CONTROL_ROUNDS)
                .then(|| bank.map(|it| self.cycling(it)).or(tap.map(|it| self.hunting(it))))
                .flatten()
            {
                return Err(error);
            }
        }
    }

    /// Sets the hour of the day, for capacitors that are switched by a clock.
    pub fn set_hour(&mut self, hour: f64) {
        self.hour = hour;
    }

    /// The position in the model of each [`Trip`] whose limit the latest solution is past.
    pub fn trips(&self) -> impl Iterator<Item = usize> {
        let is_past = |(trip, sensor): &(Trip, Sensor)| {
            !trip.range.contains(&self.read(sensor)) && !self.is_cut_off(sensor)
        };
        (0..self.trips.len()).filter(move |&index| is_past(&self.trips[index]))
    }

    /// What one of those would do, and why.
    pub fn explain_trip(&self, index: usize) -> Diagnostic {
        let (Trip { outcome, place, measure, range }, sensor) = &self.trips[index];
        let unit = match measure {
            Measure::Volts(..) => " V",
            Measure::Amperes(..) => " A",
            Measure::Watts(_) => " W",
            _ => "",
        };
        let value = self.read(sensor);
        let limit = value.clamp(*range.start(), *range.end());
        let problem = format!("{outcome}: it sees {value:.0}{unit}, past {limit:.0}{unit}");
        place.error(problem).help("that is not modelled: correct its setting, or disable it")
    }
}
