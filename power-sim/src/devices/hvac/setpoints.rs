//! What occupants ask of a thermostat, and how far a controller may steer or override it.

use gridwitness_sim_core::quantity::{Power, Temperature, TemperatureDifference};
use gridwitness_sim_core::{Duration, HostId, SimTime};

use super::thermostat::AUXILIARY_MARGIN;
use super::{Mode, Operation};
use crate::Homes;
use crate::engine::Tick;

impl Homes {
    /// What the home runs now or, if it is idle, the mode whose setpoint is nearer to the air.
    ///
    /// Under an [order](Self::dispatch) it keeps that order's mode until the air passes the other
    /// mode's base setpoint. Otherwise it would cool away the heat that it had just stored.
    #[inline]
    pub fn mode(&self, home: HostId, now: SimTime) -> Mode {
        let Some(heating) = self.heating_control(home) else { return Mode::Cooling };
        if self.is_running(home) || !heating.also_cools {
            return heating.mode;
        }
        let divide = match self.override_at(home, now).map(|order| order.mode) {
            Some(Mode::Cooling) => heating.base_setpoint.0,
            Some(Mode::Heating) => self.control(home).base_setpoint.0,
            None => (self.setpoint(home).0 + heating.standby.0) / 2.0,
        };
        if self.air(home, now).0 < divide { Mode::Heating } else { Mode::Cooling }
    }

    /// The temperature that the occupants ask for at present, whatever a controller has made of it.
    ///
    /// A home with no heating has only its cooling setpoint, and gives that for either mode.
    #[inline]
    pub fn base_setpoint(&self, home: HostId, mode: Mode) -> Temperature {
        match (mode, self.heating_control(home)) {
            (Mode::Heating, Some(heating)) => heating.base_setpoint,
            _ => self.control(home).base_setpoint,
        }
    }

    /// The temperature that the thermostat aims for in `mode`, when it is under no order.
    #[inline]
    pub fn steered_setpoint(&self, home: HostId, mode: Mode) -> Temperature {
        match self.heating_control(home) {
            Some(heating) if heating.mode != mode => heating.standby,
            _ => self.setpoint(home),
        }
    }

    /// The full width of the thermostat's band.
    #[inline]
    pub fn deadband(&self, home: HostId) -> TemperatureDifference {
        self.control(home).deadband
    }

    /// Makes the thermostat aim for `setpoint` in `mode`, if the home has that mode, and cancels
    /// any [order](Self::dispatch).
    ///
    /// When a schedule moves the base setpoint, this one keeps its offset from it. The two bands
    /// never cross: it stops a deadband short of the other mode's base setpoint, and pushes the
    /// other mode's steered setpoint back as far as it must.
    #[inline]
    pub fn steer(&mut self, home: HostId, mode: Mode, setpoint: Temperature, tick: &mut Tick<'_>) {
        if self.devices.hvac.overrides[home].take().is_some() {
            self.devices.hvac.setpoint.update(home, tick);
        }
        self.move_setpoint(home, mode, setpoint, tick);
    }

    #[inline]
    fn move_setpoint(
        &mut self,
        home: HostId,
        mode: Mode,
        setpoint: Temperature,
        tick: &mut Tick<'_>,
    ) {
        match (self.heating_control(home).map(|heating| heating.also_cools), mode) {
            (None, Mode::Cooling) | (Some(false), Mode::Heating) => {
                self.devices.hvac.setpoint.set(home, setpoint, tick);
            }
            (Some(true), _) => self.steer_between_bands(home, mode, setpoint.0, tick),
            _ => {}
        }
    }

    fn steer_between_bands(&mut self, home: HostId, mode: Mode, wanted: f64, tick: &mut Tick<'_>) {
        let gap = self.deadband(home).0;
        let base = |mode| self.base_setpoint(home, mode).0;
        let steered = |mode| self.steered_setpoint(home, mode).0;
        let (heating, cooling) = match mode {
            Mode::Cooling => {
                let cooling = wanted.max(base(Mode::Heating) + gap);
                (steered(Mode::Heating).min(cooling - gap), cooling)
            }
            Mode::Heating => {
                let heating = wanted.min(base(Mode::Cooling) - gap);
                (heating, steered(Mode::Cooling).max(heating + gap))
            }
        };
        let Some(control) = self.devices.hvac.heating_controls.get_mut(home) else { return };
        let (active, standby) =
            if control.mode == Mode::Heating { (heating, cooling) } else { (cooling, heating) };
        control.standby = Temperature(standby);
        *self.devices.hvac.setpoint.update(home, tick) = Temperature(active);
    }

    /// Moves the base setpoints that are given, and the steered ones with them.
    pub fn reschedule(
        &mut self,
        home: HostId,
        cooling: Option<Temperature>,
        heating: Option<Temperature>,
        tick: &mut Tick<'_>,
    ) {
        let moves = [(Mode::Heating, heating), (Mode::Cooling, cooling)].map(|(mode, base)| {
            let before = self.base_setpoint(home, mode);
            let offset = self.steered_setpoint(home, mode).0 - before.0;
            (mode, Temperature(base.unwrap_or(before).0 + offset))
        });
        if let Some(base) = cooling {
            self.devices.hvac.controls[home].base_setpoint = base;
        }
        if let (Some(base), Some(control)) =
            (heating, self.devices.hvac.heating_controls.get_mut(home))
        {
            control.base_setpoint = base;
        }
        for (mode, setpoint) in moves {
            self.move_setpoint(home, mode, setpoint, tick);
        }
    }

    /// How far the air is beyond the deadband around the base setpoint. In a home that both heats
    /// and cools, anything between the two bands is comfortable too.
    #[inline]
    pub fn discomfort(&self, home: HostId, now: SimTime) -> TemperatureDifference {
        let cooling = self.control(home).base_setpoint;
        let (low, high) = match self.heating_control(home) {
            None => (cooling, cooling),
            Some(heating) if heating.also_cools => (heating.base_setpoint, cooling),
            Some(heating) => (heating.base_setpoint, heating.base_setpoint),
        };
        let air = self.air(home, now).0;
        let away = (low.0 - air).max(air - high.0);
        TemperatureDifference((away - self.deadband(home).0 / 2.0).max(0.0))
    }
}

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
    /// The temperature of the air that the period starts from.
    pub air: Temperature,
}

/// An order to a home's equipment, to run or to rest for a while.
///
/// It makes the thermostat aim for one end of the comfort range until it lapses. The thermostat
/// stays in charge, so the range and the minimum cycle time hold whatever is asked.
/// [`Homes::flexibility`] says beforehand which order a unit would carry out in full.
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
        let (control, is_running) = (self.control(home), self.is_running(home));
        let obeyed = (told + Duration::from_nanos(1)).round_up(control.poll_interval);
        // An offset rises as the home gets less comfortable.
        let offset = |celsius: f64| celsius * mode.sign();
        let [low, high] = self.range_ends(home, mode, range).map(|end| offset(end.0));
        let half = control.deadband.0 / 2.0;

        let (trajectory, present_heat) = (&self.trajectory[home], self.hvac_heat[home].0);
        let unswitched = trajectory.forecast(now, obeyed + period);
        // A switch cannot be undone until the first order after the minimum cycle time.
        let switched = match control.min_cycle_time > period {
            true => {
                let periods = control.min_cycle_time.as_nanos().div_ceil(period.as_nanos());
                trajectory.forecast(now, obeyed + period * periods)
            }
            false => unswitched,
        };
        let after = |operation: Operation| {
            let switches = is_running == (operation == Operation::Off);
            let added = self.output(home, operation).heat.0 - present_heat;
            offset(if switches { switched } else { unswitched }.air_with(added))
        };
        let air = offset(unswitched.air_now);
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
        let (power, air) = (self.output(home, operation).power, Temperature(unswitched.air_now));
        Flexibility { availability, operation, power, air }
    }

    /// Gives `home` an order, from its thermostat's next reading on. [`Self::steer`] cancels it.
    #[inline]
    pub fn dispatch(&mut self, home: HostId, order: Override, tick: &mut Tick<'_>) {
        self.devices.hvac.overrides[home] = Some(order);
        self.devices.hvac.setpoint.update(home, tick);
    }

    /// The order that `home` is under at `now`, if any.
    #[inline]
    pub(super) fn override_at(&self, home: HostId, now: SimTime) -> Option<&Override> {
        self.devices.hvac.overrides[home].as_ref().filter(|order| now < order.until)
    }

    /// What the thermostat of `home` aims for in `mode` under `order`.
    #[inline]
    pub(super) fn overridden_setpoint(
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
    pub(super) fn range_ends(
        &self,
        home: HostId,
        mode: Mode,
        range: ComfortRange,
    ) -> [Temperature; 2] {
        let low = match self.heating_control(home) {
            Some(heating) if heating.also_cools => {
                let gap = self.control(home).base_setpoint.0 - heating.base_setpoint.0;
                range.low.0.max(self.deadband(home).0 - gap)
            }
            _ => range.low.0,
        };
        let base = self.base_setpoint(home, mode).0;
        [low, range.high.0].map(|offset| Temperature(base + offset * mode.sign()))
    }
}
