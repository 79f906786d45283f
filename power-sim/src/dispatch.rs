//! Telling a unit to run or to rest for a while, within what its occupants put up with.
//!
//! An [`Override`] makes the thermostat aim for one end of the comfort range until it lapses. The
//! thermostat stays in charge, so the range and the minimum cycle time hold whatever is asked.
//! [`Homes::flexibility`] says beforehand which of the two orders a unit would carry out in full.

use gridwitness_sim_core::quantity::{Power, Temperature, TemperatureDifference};
use gridwitness_sim_core::{Duration, HostId, SimTime};

use crate::engine::Tick;
use crate::thermostat::AUXILIARY_MARGIN;
use crate::{Homes, Mode, Operation};

/// How far a home's setpoint may move from its base. The deadband lies around either end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ComfortRange {
    /// Towards more cooling or heating; zero or below.
    pub low: TemperatureDifference,
    /// Towards less; zero or above.
    pub high: TemperatureDifference,
}

/// What a unit can be told to do for a whole period.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Availability {
    /// To run or to rest.
    #[default]
    Flexible,
    /// Only to run: at rest the home would leave its range, or the unit may not stop yet.
    MustRun,
    /// Only to rest: running would take the home out of its range, or the unit may not start yet.
    MustRest,
}

/// A unit's prospects for the coming period.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flexibility {
    /// What it can be told.
    pub availability: Availability,
    /// What it would run: auxiliary heat only if the heat pump could not keep the range.
    pub operation: Operation,
    /// What that would draw, with the fan.
    pub power: Power,
}

/// An order to a home's equipment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Override {
    /// The setpoint that it takes the place of.
    pub mode: Mode,
    /// What to run, or [`Operation::Off`] to rest.
    pub operation: Operation,
    /// The bounds within which it is obeyed.
    pub range: ComfortRange,
    /// When the thermostat returns to its setpoint.
    pub until: SimTime,
}

impl Homes {
    /// What `home` could do in `mode` for a `period`, if it were told just after `told`.
    ///
    /// The forecast assumes that the weather and the base load stay as they are.
    #[inline]
    pub fn flexibility(
        &self,
        home: HostId,
        mode: Mode,
        range: ComfortRange,
        now: SimTime,
        told: SimTime,
        period: Duration,
    ) -> Flexibility {
        let (control, is_running) = (&self.controls[home], self.running[home]);
        let obeyed = (told + Duration::from_nanos(1)).round_up(control.poll_interval);
        // Strain rises as the home gets less comfortable.
        let strain = |celsius: f64| celsius * mode.sign();
        let [low, high] = self.range_ends(home, mode, range).map(|end| strain(end.0));
        let half = control.deadband.0 / 2.0;

        let (course, present_heat) = (&self.trajectory[home], self.hvac_heat[home].0);
        let unswitched = course.forecast(now, obeyed + period);
        // A switch cannot be undone until the first order after the minimum cycle time.
        let switched = match control.min_cycle_time > period {
            true => {
                let periods = control.min_cycle_time.as_nanos().div_ceil(period.as_nanos());
                course.forecast(now, obeyed + period * periods)
            }
            false => unswitched,
        };
        let after = |operation: Operation| {
            let switches = is_running == (operation == Operation::Off);
            let added = self.output(home, operation).heat.0 - present_heat;
            strain(if switches { switched } else { unswitched }.air_with(added))
        };
        let air = strain(unswitched.air_now);
        let falls_behind = || after(Operation::Heating).max(air - AUXILIARY_MARGIN) > high + half;
        let operation = match mode {
            Mode::Cooling => Operation::Cooling,
            Mode::Heating if self.has_auxiliary(home) && falls_behind() => Operation::Auxiliary,
            Mode::Heating => Operation::Heating,
        };

        let is_locked = control.locked_until > obeyed;
        let availability = match is_running {
            true if is_locked || air >= high - half => Availability::MustRun,
            false if air <= low + half || control.locked_until >= obeyed + period => {
                Availability::MustRest
            }
            _ if after(Operation::Off) > high + half => Availability::MustRun,
            _ if is_locked || after(operation) < low - half => Availability::MustRest,
            _ => Availability::Flexible,
        };
        Flexibility { availability, operation, power: self.output(home, operation).power }
    }

    /// Gives `home` an order, from its thermostat's next reading on. [`Self::steer`] cancels it.
    #[inline]
    pub fn dispatch(&mut self, home: HostId, order: Override, tick: &mut Tick<'_>) {
        self.overrides[home] = Some(order);
        self.setpoint.update(home, tick);
    }

    /// The order that `home` is under at `now`, if any.
    #[inline]
    pub(crate) fn override_at(&self, home: HostId, now: SimTime) -> Option<&Override> {
        self.overrides[home].as_ref().filter(|order| now < order.until)
    }

    /// What the thermostat of `home` aims for in `mode` under `order`.
    #[inline]
    pub(crate) fn overridden_setpoint(
        &self,
        home: HostId,
        mode: Mode,
        order: &Override,
    ) -> Temperature {
        if mode != order.mode {
            return self.base_setpoint(home, mode);
        }
        self.range_ends(home, mode, order.range)[usize::from(order.operation == Operation::Off)]
    }

    /// The setpoints at the low and the high end of `range`. As in [`Self::steer`], the first stops
    /// a deadband short of the other mode's base setpoint.
    #[inline]
    pub(crate) fn range_ends(
        &self,
        home: HostId,
        mode: Mode,
        range: ComfortRange,
    ) -> [Temperature; 2] {
        let low = match self.heating_controls.get(home) {
            Some(heating) if heating.also_cools => {
                let gap = self.controls[home].base_setpoint.0 - heating.base_setpoint.0;
                range.low.0.max(self.deadband(home).0 - gap)
            }
            _ => range.low.0,
        };
        let base = self.base_setpoint(home, mode).0;
        [low, range.high.0].map(|strain| Temperature(base + strain * mode.sign()))
    }
}
