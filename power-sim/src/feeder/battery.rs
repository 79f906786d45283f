//! A battery's charge and dispatch, by the rules of OpenDSS's `storage`.

use super::Moment;

/// An efficiency changes slowly with the power, so a few rounds find the watts behind it.
const ROUNDS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BatteryState {
    Charging,
    Idling,
    Discharging,
}

/// What changes a battery's state, beside being full or down to its reserve.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dispatch {
    Never,
    /// Its shape is its power, as a share of its rating.
    Follow,
    /// It charges while its shape is below one level or from an hour of the day on, and discharges
    /// while the shape is above the other.
    Triggers {
        charge: Option<f64>,
        discharge: Option<f64>,
        hour: Option<f64>,
    },
}

/// In watts and joules. Pairs are for charging, then discharging.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Battery {
    pub(crate) rating: f64,
    pub(crate) capacity: f64,
    pub(crate) reserve: f64,
    pub(crate) stored: f64,
    pub(crate) state: BatteryState,
    /// As shares of its rating.
    pub(crate) rates: [f64; 2],
    pub(crate) efficiencies: [f64; 2],
    /// The share of its rating that it always uses itself. The feeder supplies that while it idles.
    pub(crate) idling: f64,
    pub(crate) dispatch: Dispatch,
}

impl Battery {
    /// The AC watts that it means to supply, behind an inverter of this `efficiency`.
    pub(super) fn watts(&self, efficiency: impl Fn(f64) -> f64) -> f64 {
        let own = self.idling * self.rating;
        match self.state {
            BatteryState::Charging => -self.rates[0] * self.rating,
            BatteryState::Idling => -own / efficiency(own),
            BatteryState::Discharging => self.rates[1] * self.rating,
        }
    }

    /// Counts so many `seconds` in which it `supplied` these AC watts.
    pub(super) fn run(&mut self, supplied: f64, seconds: f64, efficiency: impl Fn(f64) -> f64) {
        if self.state == BatteryState::Idling || seconds == 0.0 {
            return;
        }
        let direct = (0..ROUNDS).fold(supplied, |direct, _| match supplied > 0.0 {
            true => supplied / efficiency(direct),
            false => supplied * efficiency(-direct),
        });
        let taken = direct + self.idling * self.rating;
        self.stored = match taken > 0.0 {
            true => {
                let left = self.stored - taken / self.efficiencies[1] * seconds;
                left.max(self.reserve.min(self.stored))
            }
            false => (self.stored - taken * self.efficiencies[0] * seconds).min(self.capacity),
        };
        self.stop_at_limit();
    }

    /// Chooses its state, at this `level` of its shape.
    pub(super) fn dispatch(&mut self, level: f64, moment: Moment) {
        use BatteryState::{Charging, Discharging, Idling};
        match self.dispatch {
            Dispatch::Never => {}
            Dispatch::Follow if level == 0.0 => self.state = Idling,
            Dispatch::Follow => {
                self.state = if level > 0.0 { Discharging } else { Charging };
                self.rates = [level.abs(); 2];
            }
            Dispatch::Triggers { charge, discharge, hour } => {
                let is_due = hour.is_some_and(|it| (moment.hour_of_day - it).abs() < moment.step);
                self.state = match self.state {
                    Charging if charge.is_none_or(|it| level <= it) => Charging,
                    Discharging if discharge.is_none_or(|it| level >= it) => Discharging,
                    _ if is_due => Charging,
                    _ if discharge.is_some_and(|it| level > it) && self.stored > self.reserve => {
                        Discharging
                    }
                    _ if charge.is_some_and(|it| level < it) => Charging,
                    _ => Idling,
                };
            }
        }
        self.stop_at_limit();
    }

    pub(crate) fn stop_at_limit(&mut self) {
        match self.state {
            BatteryState::Charging if self.stored < self.capacity => {}
            BatteryState::Discharging if self.stored > self.reserve => {}
            _ => self.state = BatteryState::Idling,
        }
    }
}
