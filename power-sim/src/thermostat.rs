//! The thermostat, which sleeps until the reading that will make it switch.

use gridwitness_sim_core::observe::{Field, FieldValue, Record};
use gridwitness_sim_core::quantity::{Temperature, TemperatureDifference};
use gridwitness_sim_core::{Duration, HostId, SimTime};

use crate::engine::{Module, Pass, Tick, Wiring};
use crate::thermal::Threshold;
use crate::{Home, Homes};

/// One home's thermostat.
#[derive(Clone, Debug)]
pub(crate) struct Control {
    pub(crate) base_setpoint: Temperature,
    pub(crate) deadband: TemperatureDifference,
    poll_interval: Duration,
    min_cycle_time: Duration,
    locked_until: SimTime,
}

impl Control {
    pub(crate) fn new(home: &Home) -> Self {
        Self {
            base_setpoint: home.setpoint,
            deadband: home.deadband,
            poll_interval: home.poll_interval,
            // One reading makes one switch at most.
            min_cycle_time: home.min_cycle_time.max(home.poll_interval),
            locked_until: if home.cooling.capacity.0 > 0.0 {
                SimTime::ZERO
            } else {
                SimTime::NEVER
            },
        }
    }

    #[inline]
    fn threshold(&self, setpoint: Temperature, running: bool) -> Threshold {
        match running {
            true => Threshold::Below(setpoint.0 - self.deadband.0 / 2.0),
            false => Threshold::Above(setpoint.0 + self.deadband.0 / 2.0),
        }
    }
}

/// The module that sets [`Homes::running`], in the sync pass.
///
/// It acts as if it read the air at every multiple of its poll interval: cooling starts above the
/// deadband around [`Homes::setpoint`] and stops below it, but never within the minimum cycle time
/// of the last switch.
#[derive(Clone, Copy, Debug)]
pub struct Thermostat;

impl<S: AsMut<Homes> + AsRef<Homes>> Module<S> for Thermostat {
    fn name(&self) -> &'static str {
        "Thermostat"
    }

    fn wire(&mut self, shared: &mut S, wiring: &mut Wiring<'_>) {
        let (homes, sync) = (shared.as_mut(), wiring.on(Pass::Sync));
        homes.setpoint.watch(sync);
        homes.trajectory.watch(sync);
    }

    fn sync(&mut self, due: &[HostId], shared: &mut S, tick: &mut Tick<'_>) {
        let (homes, now) = (shared.as_mut(), tick.now());
        // The trajectory holds only until the weather changes, which wakes every thermostat anyway.
        let until = homes.sky.next_change;
        for &home in due {
            let (control, running) = (&mut homes.controls[home], homes.running[home]);
            let threshold = control.threshold(homes.setpoint[home], running);
            let from = now.max(control.locked_until);
            let next =
                homes.trajectory[home].next_crossing(threshold, control.poll_interval, from, until);
            if next == now {
                // The house's new trajectory brings the thermostat back within this instant.
                control.locked_until = now + control.min_cycle_time;
                homes.running.set(home, !running, tick);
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
            homes.setpoint[home].0.word(),
            homes.running[home].word(),
        ]);
    }
}
