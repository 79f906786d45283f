//! Setpoints, base loads and requests to devices that change with the clock.

use std::sync::Arc;

use gridwitness_sim_core::quantity::{Power, Temperature, TemperatureDifference};
use gridwitness_sim_core::series::Series;
use gridwitness_sim_core::{HostId, HostRange, SimTime};

use crate::Homes;
use crate::devices::Kind;
use crate::engine::{Module, Pass, Tick, Wiring};

/// The schedules of one group.
#[derive(Clone, Debug, Default)]
pub(super) struct Schedules {
    pub(super) cooling: Option<Series<Temperature>>,
    pub(super) heating: Option<Series<Temperature>>,
    pub(super) base_load: Option<Series<Power>>,
    pub(super) devices: Vec<(Kind, Series<f64>)>,
}

impl Schedules {
    pub(super) fn is_empty(&self) -> bool {
        !self.moves_occupants() && self.devices.is_empty()
    }

    /// Whether it has a setpoint or the base load.
    pub(super) fn moves_occupants(&self) -> bool {
        self.cooling.is_some() || self.heating.is_some() || self.base_load.is_some()
    }

    /// The least that the cooling schedule is above the heating schedule before `end`.
    pub(super) fn narrowest_gap(&self, end: SimTime) -> Option<f64> {
        let (cooling, heating) = (self.cooling.as_ref()?, self.heating.as_ref()?);
        let next = |&now: &SimTime| {
            Some(cooling.next_change(now).min(heating.next_change(now))).filter(|&next| next < end)
        };
        let changes = std::iter::successors(Some(SimTime::ZERO), next);
        changes.map(|now| cooling.at(now).0 - heating.at(now).0).reduce(f64::min)
    }

    fn next_change(&self, now: SimTime) -> SimTime {
        let setpoints = self.cooling.iter().chain(&self.heating).map(|s| s.next_change(now));
        let load = self.base_load.as_ref().map(|series| series.next_change(now));
        let devices = self.devices.iter().map(|(_, series)| series.next_change(now));
        setpoints.chain(load).chain(devices).min().unwrap_or(SimTime::NEVER)
    }
}

/// How one home departs from its group's schedules.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScheduleOffsets {
    pub(super) setpoint: TemperatureDifference,
    pub(super) base_load_scale: f64,
}

impl ScheduleOffsets {
    pub(crate) fn setpoint(self, usual: Temperature) -> Temperature {
        Temperature(usual.0 + self.setpoint.0)
    }

    pub(super) fn base_load(self, usual: Power) -> Power {
        Power(usual.0 * self.base_load_scale)
    }
}

/// Homes that follow the same schedules.
#[derive(Clone, Debug)]
pub(super) struct ScheduledGroup {
    schedules: Arc<Schedules>,
    homes: Vec<(HostId, ScheduleOffsets)>,
    next_change: SimTime,
}

impl ScheduledGroup {
    pub(super) fn new(schedules: Schedules, homes: Vec<(HostId, ScheduleOffsets)>) -> Self {
        // Homes are drawn with their first setpoints and base load, but devices must be told.
        let next_change = match schedules.devices.is_empty() {
            true => schedules.next_change(SimTime::ZERO),
            false => SimTime::ZERO,
        };
        Self { next_change, schedules: schedules.into(), homes }
    }

    /// Those of its homes that are among `homes`, if any.
    pub(super) fn part(&self, homes: HostRange) -> Option<Self> {
        let rest = &self.homes[self.homes.partition_point(|&(home, _)| home < homes.first())..];
        let own = &rest[..rest.partition_point(|&(home, _)| homes.contains(home))];
        let part = || Self { schedules: Arc::clone(&self.schedules), homes: own.into(), ..*self };
        (!own.is_empty()).then(part)
    }

    fn apply(&mut self, homes: &mut Homes, tick: &mut Tick<'_>) {
        let (now, schedules) = (tick.now(), &self.schedules);
        let setpoints = [&schedules.cooling, &schedules.heating]
            .map(|schedule| schedule.as_ref().map(|series| series.at(now)));
        let base_load = schedules.base_load.as_ref().map(|series| series.at(now));
        for &(home, offsets) in &self.homes {
            if setpoints != [None, None] {
                let [cooling, heating] = setpoints.map(|usual| Some(offsets.setpoint(usual?)));
                homes.reschedule(home, cooling, heating, tick);
            }
            if let Some(usual) = base_load {
                homes.set_base_load(home, offsets.base_load(usual), tick);
            }
        }
        for (kind, series) in &schedules.devices {
            let value = series.at(now);
            self.homes.iter().for_each(|&(home, _)| homes.follow(home, *kind, value, tick));
        }
        self.next_change = schedules.next_change(now);
    }
}

/// The module that moves schedules on, in the presync pass.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scheduler;

impl<S: AsMut<Homes>> Module<S> for Scheduler {
    fn name(&self) -> &'static str {
        "Scheduler"
    }

    fn is_independent(&self) -> bool {
        true
    }

    fn wire(&mut self, _: &mut S, wiring: &mut Wiring<'_>) {
        let presync = wiring.on(Pass::Presync);
        wiring.at_start(presync);
    }

    fn presync(&mut self, _: &[HostId], shared: &mut S, tick: &mut Tick<'_>) {
        let (homes, now) = (shared.as_mut(), tick.now());
        let mut scheduled_groups = homes.scheduled_groups.take().unwrap_or_default();
        for group in scheduled_groups.iter_mut().filter(|group| group.next_change <= now) {
            group.apply(homes, tick);
        }
        let next = scheduled_groups.iter().map(|group| group.next_change).min();
        tick.wake_all_at(next.unwrap_or(SimTime::NEVER));
        homes.scheduled_groups = Some(scheduled_groups);
    }
}
