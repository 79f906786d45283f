//! The module that solves the feeder, and the sites at which each solution can be sampled.

use std::panic::Location;

use gridwitness_sim_core::observe::{Field, FieldValue, Probe, Site, SiteId, SiteKind};
use gridwitness_sim_core::{Duration, HostId, HostRange};

use super::Grid;
use crate::Homes;
use crate::engine::{Module, Pass, Tick, Wiring};
use crate::feeder::{BranchKind, NoSolution};

/// A field of `Grid::solved`. A feeder that lacks the thing measured gives no value.
type Reading = (&'static str, fn(&Grid, &Peaks) -> Option<f64>);

const READINGS: [Reading; 9] = [
    ("source_kw", |grid, _| Some(grid.power.source / 1e3)),
    ("source_kvar", |grid, _| Some(grid.feeder.source_power().im / 1e3)),
    ("losses_kw", |grid, _| Some(grid.power.losses / 1e3)),
    ("lowest_voltage_pu", |grid, _| Some(grid.latest.lowest_voltage?.value)),
    ("highest_voltage_pu", |grid, _| Some(grid.latest.highest_voltage?.value)),
    ("substation_loading", |grid, _| grid.substation_loading()),
    ("transformer_loading", |_, peaks| peaks.transformer_loading),
    ("line_loading", |_, peaks| peaks.line_loading),
    ("line_current_a", |_, peaks| peaks.line_current),
];

/// The highest values among the branches, whose flows are dear enough to work out only once.
#[derive(Default)]
struct Peaks {
    transformer_loading: Option<f64>,
    line_loading: Option<f64>,
    line_current: Option<f64>,
}

impl Peaks {
    fn of(grid: &Grid) -> Self {
        let raise = |peak: &mut Option<f64>, value: Option<f64>| {
            *peak = peak.iter().copied().chain(value).reduce(f64::max);
        };
        let mut peaks = Self::default();
        for flow in grid.feeder.branches() {
            if flow.kind == BranchKind::Transformer {
                raise(&mut peaks.transformer_loading, flow.loading);
            } else if flow.kind == BranchKind::Line {
                raise(&mut peaks.line_loading, flow.loading);
                raise(&mut peaks.line_current, flow.amperes.into_iter().reduce(f64::max));
            }
        }
        peaks
    }
}

/// The module that solves the homes' [`Grid`] at each interval and after any switching, in the
/// commit pass.
#[derive(Clone, Copy, Debug)]
pub struct PowerFlow {
    solved: SiteId,
    home: SiteId,
}

impl PowerFlow {
    pub(crate) const UNWIRED: Self = Self { solved: SiteId::UNEXPOSED, home: SiteId::UNEXPOSED };

    /// Exposes the sites `Grid::solved` and `Grid::home`, as wiring the module does. A run with no
    /// feeder calls this, so that one mapping fits runs with and without.
    pub fn expose(probe: &mut Probe) -> Self {
        let mut expose = |method, fields| {
            let (kind, location) = (SiteKind::Execution, Location::caller());
            probe.expose(Site { kind, type_name: "Grid", method, caller: None, fields, location })
        };
        Self {
            solved: expose("solved", READINGS.map(|(name, _)| Field::of::<f64>(name)).into()),
            home: expose("home", vec![Field::of::<HostId>("host"), Field::of::<f64>("voltage_pu")]),
        }
    }

    /// Whether any check samples these sites.
    pub fn is_selected(self, probe: &Probe) -> bool {
        probe.is_selected(self.solved) || probe.is_selected(self.home)
    }

    fn report(self, grid: &Grid, homes: HostRange, probe: &mut Probe) {
        probe.hit(self.solved, |record| {
            let peaks = Peaks::of(grid);
            record.put(READINGS.map(|(_, read)| read(grid, &peaks).word()));
        });
        if probe.is_selected(self.home) {
            for home in homes.iter() {
                probe.hit(self.home, |record| record.put([home.word(), grid.voltage(home).word()]));
            }
        }
    }
}

impl<S: AsMut<Homes>> Module<S> for PowerFlow {
    fn name(&self) -> &'static str {
        "PowerFlow"
    }

    fn is_independent(&self) -> bool {
        true
    }

    fn wire(&mut self, _: &mut S, wiring: &mut Wiring<'_>) {
        *self = Self::expose(wiring.probe());
        let commit = wiring.on(Pass::Commit);
        wiring.at_start(commit);
    }

    fn commit(&mut self, _: &[HostId], shared: &mut S, tick: &mut Tick<'_>) {
        // A thermostat that has just switched changes its home's load only in the next sweep.
        if !tick.is_settled() {
            return tick.wake_all_at(tick.now());
        }
        let homes = shared.as_mut();
        // The grid leaves the homes for the solve, so that it can read them.
        let Some(mut grid) = homes.grid.take() else { return };
        let now = tick.now();
        if grid.openings.next_change <= now {
            grid.switch(now)
                .into_iter()
                .for_each(|(home, is_back)| homes.switch(home, is_back, tick));
            tick.wake_all_at(now);
        } else {
            match couple(&mut grid, homes, tick) {
                Ok(()) => self.report(&grid, homes.hosts(), tick.as_mut()),
                Err(cause) => tick.fail(cause),
            }
            let next = (now + Duration::from_nanos(1)).round_up(grid.interval);
            tick.wake_all_at(next.min(grid.openings.next_change));
        }
        homes.grid = Some(grid);
    }
}

/// Solves `grid` under its `homes`, and gives them their voltages.
fn couple(grid: &mut Grid, homes: &mut Homes, tick: &mut Tick<'_>) -> Result<(), NoSolution> {
    for &(home, inverter) in &grid.inverters {
        let offer = homes.inverter_offer(home);
        grid.feeder.set_connected(inverter, offer.is_some());
        grid.feeder.set_available(inverter, offer.unwrap_or(0.0));
    }
    grid.solve(tick.now(), |home, usual| homes.load_parts(home, usual))?;
    for &(home, inverter) in &grid.inverters {
        homes.limit_inverter(home, grid.feeder.inverter_output(inverter).re, tick);
    }
    if grid.is_two_way {
        homes.hosts().iter().for_each(|home| homes.set_voltage(home, grid.voltage(home), tick));
    }
    Ok(())
}
