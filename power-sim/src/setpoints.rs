//! What occupants ask of a thermostat, and how far a controller may steer it from that.

use gridwitness_sim_core::quantity::{Temperature, TemperatureDifference};
use gridwitness_sim_core::{HostId, SimTime};

use crate::engine::Tick;
use crate::{Homes, Mode};

impl Homes {
    /// What the home runs now or, if it is idle, the mode whose setpoint is nearer to the air.
    ///
    /// Under an [order](Self::dispatch) it keeps that order's mode until the air passes the other
    /// mode's base setpoint. Otherwise it would cool away the heat that it had just stored.
    #[inline]
    pub fn mode(&self, home: HostId, now: SimTime) -> Mode {
        let Some(heating) = self.heating_controls.get(home) else { return Mode::Cooling };
        if self.running[home] || !heating.also_cools {
            return heating.mode;
        }
        let divide = match self.override_at(home, now).map(|order| order.mode) {
            Some(Mode::Cooling) => heating.base_setpoint.0,
            Some(Mode::Heating) => self.controls[home].base_setpoint.0,
            None => (self.setpoint[home].0 + heating.standby.0) / 2.0,
        };
        if self.air(home, now).0 < divide { Mode::Heating } else { Mode::Cooling }
    }

    /// The temperature that the occupants ask for at present, whatever a controller has made of it.
    ///
    /// A home with no heating has only its cooling setpoint, and gives that for either mode.
    #[inline]
    pub fn base_setpoint(&self, home: HostId, mode: Mode) -> Temperature {
        match (mode, self.heating_controls.get(home)) {
            (Mode::Heating, Some(heating)) => heating.base_setpoint,
            _ => self.controls[home].base_setpoint,
        }
    }

    /// The temperature that the thermostat aims for in `mode`, when it is under no order.
    #[inline]
    pub fn steered_setpoint(&self, home: HostId, mode: Mode) -> Temperature {
        match self.heating_controls.get(home) {
            Some(heating) if heating.mode != mode => heating.standby,
            _ => self.setpoint[home],
        }
    }

    /// The full width of the thermostat's band.
    #[inline]
    pub fn deadband(&self, home: HostId) -> TemperatureDifference {
        self.controls[home].deadband
    }

    /// Makes the thermostat aim for `setpoint` in `mode`, if the home has that mode, and cancels
    /// any [order](Self::dispatch).
    ///
    /// When a schedule moves the base setpoint, this one keeps its offset from it. The two bands
    /// never cross: it stops a deadband short of the other mode's base setpoint, and pushes the
    /// other mode's steered setpoint back as far as it must.
    #[inline]
    pub fn steer(&mut self, home: HostId, mode: Mode, setpoint: Temperature, tick: &mut Tick<'_>) {
        if self.overrides[home].take().is_some() {
            self.setpoint.update(home, tick);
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
        match self.heating_controls.get(home).map(|heating| heating.also_cools) {
            None if mode == Mode::Cooling => self.setpoint.set(home, setpoint, tick),
            Some(false) if mode == Mode::Heating => self.setpoint.set(home, setpoint, tick),
            Some(true) => self.steer_between_bands(home, mode, setpoint.0, tick),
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
        let Some(control) = self.heating_controls.get_mut(home) else { return };
        let (active, standby) =
            if control.mode == Mode::Heating { (heating, cooling) } else { (cooling, heating) };
        control.standby = Temperature(standby);
        *self.setpoint.update(home, tick) = Temperature(active);
    }

    /// Moves the base setpoints that are given, and the steered ones with them.
    #[doc(hidden)]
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
            self.controls[home].base_setpoint = base;
        }
        if let (Some(base), Some(control)) = (heating, self.heating_controls.get_mut(home)) {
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
        let cooling = self.controls[home].base_setpoint;
        let (low, high) = match self.heating_controls.get(home) {
            None => (cooling, cooling),
            Some(heating) if heating.also_cools => (heating.base_setpoint, cooling),
            Some(heating) => (heating.base_setpoint, heating.base_setpoint),
        };
        let air = self.air(home, now).0;
        let away = (low.0 - air).max(air - high.0);
        TemperatureDifference((away - self.deadband(home).0 / 2.0).max(0.0))
    }
}
