//! The HVAC unit's connection to its controller.

use gridwitness_power_sim::engine::{Module, Pass, Stage, Tick, Wiring};
use gridwitness_power_sim::{Mode, Operation, Override};
use gridwitness_sim_core::observe::{Field, FieldValue, Record};
use gridwitness_sim_core::quantity::Temperature;
use gridwitness_sim_core::{HostId, SimTime};

use super::{Neighbourhood, UnitState};

/// Reports the unit's starts, and passes new setpoints and awards to its thermostat.
pub(super) struct UnitInterface {
    connected: bool,
    /// The stage that reports a start, once wired.
    report: Option<Stage>,
}

impl UnitInterface {
    pub(super) fn new(connected: bool) -> Self {
        Self { connected, report: None }
    }
}

impl Module<Neighbourhood> for UnitInterface {
    fn name(&self) -> &'static str {
        "UnitInterface"
    }

    fn wire(&mut self, shared: &mut Neighbourhood, wiring: &mut Wiring<'_>) {
        self.report = Some(wiring.on(Pass::Presync));
        let postsync = wiring.on(Pass::Postsync);
        shared.setpoint_changes.receive_in(postsync, wiring);
        if self.connected {
            shared.homes.running.watch(wiring.on(Pass::Commit));
        }
    }

    /// A round starts, and these units turned on during the last.
    fn presync(&mut self, due: &[HostId], shared: &mut Neighbourhood, tick: &mut Tick<'_>) {
        for &home in due {
            shared.turned_on.set(home, true, tick);
        }
    }

    fn postsync(&mut self, _: &[HostId], shared: &mut Neighbourhood, tick: &mut Tick<'_>) {
        while let Some((home, change)) = shared.setpoint_changes.dispatch(tick) {
            let mode = if change.heating { Mode::Heating } else { Mode::Cooling };
            shared.homes.steer(home, mode, Temperature(change.celsius), tick);
            if change.run || change.rest {
                let UnitState { range, operation, .. } = shared.units[home];
                let operation = if change.run { operation } else { Operation::Off };
                let until = shared.rounds.lapse_of(shared.rounds.at(tick.now()));
                shared.homes.dispatch(home, Override { mode, operation, range, until }, tick);
            }
        }
    }

    /// These units have just switched.
    fn commit(&mut self, due: &[HostId], shared: &mut Neighbourhood, tick: &mut Tick<'_>) {
        let Some(report) = self.report else { return };
        let next_round = shared.rounds.next_start(tick.now());
        for &home in due.iter().filter(|&&home| shared.homes.running[home]) {
            tick.wake_stage_at(report, home, next_round);
        }
    }

    fn fields(&self) -> &'static [Field] {
        const { &[Field::of::<u32>("round")] }
    }

    fn record(&self, _: HostId, shared: &Neighbourhood, now: SimTime, record: &mut Record<'_>) {
        record.put([shared.rounds.at(now).word()]);
    }
}
