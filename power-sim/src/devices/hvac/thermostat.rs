//! The thermostat, which sleeps until the reading that will make it switch.

use std::hint::select_unpredictable;

use gridwitness_sim_core::observe::{Field, FieldValue, Record};
use gridwitness_sim_core::quantity::{Temperature, TemperatureDifference};
use gridwitness_sim_core::{Duration, HostId, SimTime};

use super::{Heating, Mode, Operation, Override, Unit};
use crate::Homes;
use crate::engine::{Module, Pass, Tick, Wiring};
use crate::homes::thermal::Threshold;

/// How far below its comfort range, in kelvins, a heat pump may fall before auxiliary heat takes
/// over. It starts just below that range, and must get the chance to catch up.
pub(super) const AUXILIARY_MARGIN: f64 = 0.1;

/// One home's thermostat, with its setting for cooling.
#[derive(Clone, Debug)]
pub(super) struct Control {
    pub(super) base_setpoint: Temperature,
    pub(super) deadband: TemperatureDifference,
    pub(super) poll_interval: Duration,
    pub(super) min_cycle_time: Duration,
    /// In seconds.
    anticipation: f64,
    pub(super) locked_until: SimTime,
}

impl Control {
    pub(super) fn new(unit: &Unit) -> Self {
        Self {
            base_setpoint: unit.setpoint,
            deadband: unit.deadband,
            poll_interval: unit.poll_interval,
            // One reading makes one switch at most.
            min_cycle_time: unit.min_cycle_time.max(unit.poll_interval),
            anticipation: unit.anticipation.as_secs_f64(),
            locked_until: if unit.cooling.capacity.0 > 0.0 || unit.heating.is_some() {
                SimTime::ZERO
            } else {
                SimTime::NEVER
            },
        }
    }
}

/// What a thermostat has besides, in a home that heats.
#[derive(Clone, Debug)]
pub(super) struct HeatingControl {
    pub(super) base_setpoint: Temperature,
    /// The mode that ran last, to which [`Homes::setpoint`] belongs.
    pub(super) mode: Mode,
    /// The setpoint of the other mode.
    pub(super) standby: Temperature,
    pub(super) also_cools: bool,
    auxiliary_deadband: Option<TemperatureDifference>,
}

impl HeatingControl {
    /// The control, set to the mode that the `air` starts nearer to, and that mode's setpoint.
    pub(super) fn new(unit: &Unit, heating: &Heating, air: Temperature) -> (Self, Temperature) {
        let also_cools = unit.cooling.capacity.0 > 0.0;
        let is_warm = air.0 >= (unit.setpoint.0 + heating.setpoint.0) / 2.0;
        let (mode, active, standby) = match also_cools && is_warm {
            true => (Mode::Cooling, unit.setpoint, heating.setpoint),
            false => (Mode::Heating, heating.setpoint, unit.setpoint),
        };
        let auxiliary_deadband =
            (heating.auxiliary_capacity.0 > 0.0).then_some(heating.auxiliary_deadband);
        (
            Self { base_setpoint: heating.setpoint, mode, standby, also_cools, auxiliary_deadband },
            active,
        )
    }
}

impl Homes {
    #[inline]
    pub(super) fn control(&self, home: HostId) -> &Control {
        &self.devices.hvac.controls[home]
    }

    #[inline]
    pub(super) fn heating_control(&self, home: HostId) -> Option<&HeatingControl> {
        self.devices.hvac.heating_controls.get(home)
    }

    /// When the thermostat of `home` reads the air, at `now` or after it.
    pub(crate) fn next_reading(&self, home: HostId, now: SimTime) -> SimTime {
        now.round_up(self.control(home).poll_interval)
    }

    /// When `home`'s air next needs reading, and what to switch to if that is `now`.
    #[inline]
    fn next_switch(&self, home: HostId, now: SimTime) -> (SimTime, Operation) {
        let (control, operation) = (self.control(home), self.operation(home));
        let order = self.override_at(home, now);
        let lapse = order.map_or(SimTime::NEVER, |order| order.until);
        // The trajectory holds only until the weather changes, which wakes every thermostat anyway.
        let (from, until) = (now.max(control.locked_until), self.weather.next_change.min(lapse));
        let when = |threshold: Threshold| {
            let threshold = threshold.anticipated(control.anticipation);
            let trajectory = &self.trajectory[home];
            trajectory.next_crossing(threshold, control.poll_interval, from, until).min(lapse)
        };
        let aim = |mode| match order {
            Some(order) => self.overridden_setpoint(home, mode, order).0,
            None => self.steered_setpoint(home, mode).0,
        };
        let half = control.deadband.0 / 2.0;

        let heating = self.heating_control(home);
        let Some(heating) = heating.filter(|_| operation != Operation::Cooling) else {
            let setpoint = aim(Mode::Cooling);
            let stop = (Threshold::below(setpoint - half), Operation::Off);
            let start = (Threshold::above(setpoint + half), Operation::Cooling);
            let (threshold, next) =
                select_unpredictable(operation == Operation::Cooling, stop, start);
            return (when(threshold), next);
        };
        let (setpoint, is_off) = (aim(Mode::Heating), operation == Operation::Off);
        let stage = (heating.auxiliary_deadband)
            .and_then(|margin| self.change_of_stage(home, order, setpoint, margin));
        // Of those that fall due together, the first wins.
        let switches = [
            stage,
            Some(match is_off {
                true => (Threshold::below(setpoint - half), Operation::Heating),
                false => (Threshold::above(setpoint + half), Operation::Off),
            }),
            (is_off && heating.also_cools)
                .then(|| (Threshold::above(aim(Mode::Cooling) + half), Operation::Cooling)),
        ];
        (switches.into_iter().flatten())
            .map(|(threshold, next)| (when(threshold), next))
            .min_by_key(|&(at, _)| at)
            .unwrap_or((SimTime::NEVER, operation))
    }

    /// When a heat pump that aims for `setpoint` goes over to auxiliary heat, or back.
    ///
    /// Left alone, it goes over at `margin` below its band, and never back. Under an `order` it
    /// runs the stage that was ordered. It never lets the home fall below the range of its last order.
    fn change_of_stage(
        &self,
        home: HostId,
        order: Option<&Override>,
        setpoint: f64,
        margin: TemperatureDifference,
    ) -> Option<(Threshold, Operation)> {
        let half = self.deadband(home).0 / 2.0;
        let usual = setpoint - half - margin.0;
        let floor = self.devices.hvac.overrides[home].map_or(f64::NEG_INFINITY, |last| {
            self.range_ends(home, Mode::Heating, last.range)[1].0 - half
        });
        let level = match (self.operation(home), order.map(|order| order.operation)) {
            (Operation::Auxiliary, Some(Operation::Heating)) => {
                return Some((Threshold::above(floor), Operation::Heating));
            }
            (Operation::Auxiliary, _) => return None,
            (Operation::Off, Some(Operation::Auxiliary)) => setpoint - half,
            (_, Some(Operation::Auxiliary)) => setpoint + half,
            (_, Some(_)) => floor - AUXILIARY_MARGIN,
            (_, None) => usual.max(floor - AUXILIARY_MARGIN),
        };
        Some((Threshold::below(level), Operation::Auxiliary))
    }

    /// Switches a home's equipment, as its thermostat does, or a module that stands in for it.
    #[inline]
    pub fn operate(&mut self, home: HostId, operation: Operation, tick: &mut Tick<'_>) {
        let hvac = &mut self.devices.hvac;
        hvac.operations.set(home, operation, tick);
        hvac.running.set(home, operation != Operation::Off, tick);
        let mode = match operation {
            Operation::Off => return,
            Operation::Cooling => Mode::Cooling,
            Operation::Heating | Operation::Auxiliary => Mode::Heating,
        };
        if let Some(heating) = hvac.heating_controls.get_mut(home).filter(|it| it.mode != mode) {
            heating.mode = mode;
            std::mem::swap(&mut heating.standby, hvac.setpoint.update(home, tick));
        }
    }
}

/// The module that [operates](Homes::operate) the equipment, in the sync pass.
///
/// It acts as if it read the air at every multiple of its poll interval. Cooling starts above the
/// deadband around its setpoint and stops below it, and heating does the reverse. Auxiliary heat
/// takes over further below, until heating stops. Nothing switches within the minimum cycle time
/// of the last switch. An [`Override`] takes the setpoint's place until it lapses.
#[derive(Clone, Copy, Debug)]
pub(super) struct Thermostat;

impl<S: AsMut<Homes> + AsRef<Homes>> Module<S> for Thermostat {
    fn name(&self) -> &'static str {
        "Thermostat"
    }

    fn is_independent(&self) -> bool {
        true
    }

    fn wire(&mut self, shared: &mut S, wiring: &mut Wiring<'_>) {
        let (homes, sync) = (shared.as_mut(), wiring.on(Pass::Sync));
        homes.devices.hvac.setpoint.watch(sync);
        homes.trajectory.watch(sync);
        let polls =
            homes.devices.hvac.controls.values().iter().map(|control| control.poll_interval);
        if let Some(step) = polls.reduce(Duration::common_step) {
            wiring.in_steps_of(step, sync);
        }
    }

    fn sync(&mut self, due: &[HostId], shared: &mut S, tick: &mut Tick<'_>) {
        let homes = shared.as_mut();
        for &home in due {
            let now = tick.turn_to(home);
            let (next, operation) = homes.next_switch(home, now);
            if next == now {
                // The house's new trajectory brings the thermostat back within this instant.
                let control = &mut homes.devices.hvac.controls[home];
                control.locked_until = now + control.min_cycle_time;
                homes.operate(home, operation, tick);
            } else {
                tick.wake_at(home, next);
            }
        }
    }

    fn fields(&self) -> &'static [Field] {
        const {
            &[
                Field::of::<f64>("air_c"),
                Field::of::<f64>("setpoint_c"),
                Field::of::<bool>("running"),
            ]
        }
    }

    fn record(&self, home: HostId, shared: &S, now: SimTime, record: &mut Record<'_>) {
        let homes = shared.as_ref();
        record.put([
            homes.air(home, now).0.word(),
            homes.setpoint(home).0.word(),
            homes.is_running(home).word(),
        ]);
    }
}
