//! The module that solves the feeder, and the sites at which each solution can be sampled.

use std::panic::Location;

use gridwitness_sim_core::observe::{Field, FieldValue, Probe, Site, SiteId, SiteKind};
use gridwitness_sim_core::{HostId, HostRange};

use super::Grid;
use crate::Homes;
use crate::engine::{Module, Pass, Tick, Wiring};
use crate::feeder::{BranchFlow, BranchKind};

/// A field of `Grid::solved`. A feeder that lacks the thing measured gives no value.
type Reading = (&'static str, fn(&Grid) -> Option<f64>);

const READINGS: [Reading; 9] = [
    ("source_kw", |grid| Some(grid.power.source / 1e3)),
    ("source_kvar", |grid| Some(grid.feeder.source_power().im / 1e3)),
    ("losses_kw", |grid| Some(grid.power.losses / 1e3)),
    ("lowest_voltage_pu", |grid| Some(grid.latest.lowest_voltage?.value)),
    ("highest_voltage_pu", |grid| Some(grid.latest.highest_voltage?.value)),
    ("substation_loading", Grid::substation_loading),
    ("transformer_loading", |grid| highest(grid, BranchKind::Transformer, |flow| flow.loading)),
    ("line_loading", |grid| highest(grid, BranchKind::Line, |flow| flow.loading)),
    ("line_current_a", |grid| {
        highest(grid, BranchKind::Line, |flow| flow.amperes.into_iter().reduce(f64::max))
    }),
];

fn highest(grid: &Grid, kind: BranchKind, of: fn(BranchFlow<'_>) -> Option<f64>) -> Option<f64> {
    grid.feeder.branches().filter(|flow| flow.kind == kind).filter_map(of).reduce(f64::max)
}

/// The module that solves the homes' [`Grid`] at each interval, in the commit pass.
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
    pub fn is_heard(self, probe: &Probe) -> bool {
        probe.is_selected(self.solved) || probe.is_selected(self.home)
    }

    fn report(self, grid: &Grid, homes: HostRange, probe: &mut Probe) {
        probe.hit(self.solved, |record| record.put(READINGS.map(|(_, read)| read(grid).word())));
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

    fn wire(&mut self, _: &mut S, wiring: &mut Wiring<'_>) {
        *self = Self::expose(wiring.probe());
        let commit = wiring.on(Pass::Commit);
        wiring.at_start(commit);
    }

    fn commit(&mut self, _: &[HostId], shared: &mut S, tick: &mut Tick<'_>) {
        let homes = shared.as_mut();
        // The grid leaves the homes for the solve, so that it can read them.
        let Some(mut grid) = homes.grid.take() else { return };
        match grid.solve(tick.now(), |home| homes.load(home)) {
            Ok(()) => self.report(&grid, homes.hosts(), tick.as_mut()),
            Err(cause) => tick.fail(cause),
        }
        tick.wake_all_at(tick.now() + grid.interval);
        homes.grid = Some(grid);
    }
}
