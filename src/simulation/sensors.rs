//! Sites that report the state of the homes, for mappings to sample. They only read.

use std::panic::Location;

use gridwitness_power_sim::Homes;
use gridwitness_sim_core::observe::{Field, FieldValue, Probe, Record, Site, SiteId, SiteKind};
use gridwitness_sim_core::quantity::{Power, Temperature};
use gridwitness_sim_core::{Duration, HostId, SimTime};

use super::recorder::rounded;

pub(super) struct Sensors {
    grid: SiteId,
    home: SiteId,
    interval: Duration,
    next: SimTime,
}

impl Sensors {
    /// Sensors that are read at time zero, and then after each `interval`.
    pub(super) fn new(interval: Duration, probe: &mut Probe) -> Self {
        let number = Field::of::<f64>;
        let grid = ["outdoor_degc", "outdoor_degf", "total_kw"].map(number);
        let home =
            ["air_degc", "air_degf", "setpoint_degc", "setpoint_degf", "hvac_kw"].map(number);
        Self {
            grid: expose("grid", grid.into(), probe),
            home: expose("home", [&[Field::of::<HostId>("host")], &home[..]].concat(), probe),
            interval,
            next: SimTime::ZERO,
        }
    }

    /// Never, if no check listens.
    pub(super) fn next_time(&self, probe: &Probe) -> SimTime {
        let is_heard = probe.is_selected(self.grid) || probe.is_selected(self.home);
        if is_heard { self.next } else { SimTime::NEVER }
    }

    /// Passes the sites at [`Self::next_time`].
    pub(super) fn read(&mut self, homes: &Homes, probe: &mut Probe) {
        let now = self.next;
        self.next = now + self.interval;
        probe.set_time(now);
        probe.hit(self.grid, |record| {
            put_degrees(homes.outdoor(), record);
            put_kilowatts(Power(homes.total_hvac_power().0 + homes.total_base_load().0), record);
        });
        if !probe.is_selected(self.home) {
            return;
        }
        for home in homes.hosts().iter() {
            probe.hit(self.home, |record| {
                record.put([home.word()]);
                put_degrees(homes.air(home, now), record);
                put_degrees(homes.setpoint(home), record);
                put_kilowatts(homes.hvac_power(home), record);
            });
        }
    }
}

#[track_caller]
fn expose(method: &'static str, fields: Vec<Field>, probe: &mut Probe) -> SiteId {
    let (kind, location) = (SiteKind::Execution, Location::caller());
    probe.expose(Site { kind, type_name: "Sensors", method, caller: None, fields, location })
}

/// Rounded, so that a setpoint of 72 °F compares equal to 72 after its trip through Celsius.
fn put_degrees(temperature: Temperature, record: &mut Record<'_>) {
    record.put([temperature.0, temperature.fahrenheit()].map(|degrees| rounded(degrees).word()));
}

fn put_kilowatts(power: Power, record: &mut Record<'_>) {
    record.put([rounded(power.0 / 1e3).word()]);
}
