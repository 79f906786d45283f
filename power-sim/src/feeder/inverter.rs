//! Inverters, and the search for the fixed point of their curves and the power flow.
//!
//! The unknowns are the voltages at which the inverters read their curves. Whatever those are, each
//! output is within its limits. They move between iterations of the power flow, as soon as it is
//! more accurate than they are.

use super::anderson::Anderson;
use super::buses::GROUND;
use super::{Capability, Complex, Curves, Feeder, NoSolution, Outlet, Pick, Priority};

/// Over all steps of the unknowns.
const MOST_ITERATIONS: u32 = 5000;
/// The unknowns move once an iteration changes the voltages by less than this share of their error.
const ACCURACY: f64 = 0.5;
/// And by less than this, in per unit, so that they do not chase a power flow that diverges.
const CALM: f64 = 0.02;

/// An inverter on an outlet. It is good for the feeder that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inverter(u32);

#[derive(Clone, Debug)]
pub(super) struct Inverters {
    units: Vec<Unit>,
    curves: Vec<Curves>,
    /// The unit of each of the search's unknowns.
    following: Vec<u32>,
    search: Anderson,
}

#[derive(Clone, Debug)]
struct Unit {
    site: Site,
    capability: Capability,
    curves: u32,
    available: f64,
    is_connected: bool,
    /// Whether it is connected and has power, in the latest solve.
    is_running: bool,
    output: Complex,
}

/// Where an inverter's output goes, and where it reads its voltage.
#[derive(Clone, Debug)]
pub(super) enum Site {
    Outlet(Outlet),
    Generator(Box<Probe>),
}

/// One of the model's generators, and the voltages that its inverter reads.
#[derive(Clone, Debug)]
pub(super) struct Probe {
    pub(super) load: usize,
    /// Those that the generator is on.
    pub(super) nodes: Vec<usize>,
    /// Pairs of nodes, each with its volts at 1 per unit.
    pub(super) points: Vec<([usize; 2], f64)>,
    pub(super) pick: Pick,
}

impl Inverters {
    pub(super) fn new() -> Self {
        let (units, curves, following) = Default::default();
        Self { units, curves, following, search: Anderson::new() }
    }

    pub(super) fn follow_voltage(&self) -> bool {
        !self.following.is_empty()
    }
}

impl Unit {
    fn output_at(&self, curves: &[Curves], pu: f64) -> Complex {
        match self.is_running {
            true => self.capability.output(&curves[self.curves as usize], self.available, pu),
            false => Complex::ZERO,
        }
    }
}

impl Feeder {
    /// Puts an inverter of `rating_va` on an outlet, whose [voltage](Self::outlet_voltage) it
    /// follows. It starts connected, with no watts available. An outlet may have several.
    pub fn attach_inverter(&mut self, outlet: Outlet, rating_va: f64, curves: &Curves) -> Inverter {
        self.add_inverter(Site::Outlet(outlet), Capability::new(rating_va), curves)
    }

    pub(super) fn add_inverter(
        &mut self,
        site: Site,
        capability: Capability,
        curves: &Curves,
    ) -> Inverter {
        let all = &mut self.inverters;
        let shared = all.curves.iter().rposition(|known| known == curves).unwrap_or_else(|| {
            all.curves.push(curves.clone());
            all.curves.len() - 1
        });
        let index = all.units.len() as u32;
        all.units.push(Unit {
            site,
            capability,
            curves: shared as u32,
            available: 0.0,
            is_connected: true,
            is_running: false,
            output: Complex::ZERO,
        });
        if curves.follow_voltage() {
            all.following.push(index);
            all.search.push();
        }
        Inverter(index)
    }

    /// Sets the watts that an inverter would supply but for its rating and its curves, from the
    /// next solve on. They are negative for a battery that charges.
    pub fn set_available(&mut self, inverter: Inverter, watts: f64) {
        self.inverters.units[inverter.0 as usize].available = watts;
    }

    /// From the next solve on, a disconnected inverter gives neither watts nor vars.
    pub fn set_connected(&mut self, inverter: Inverter, is_connected: bool) {
        self.inverters.units[inverter.0 as usize].is_connected = is_connected;
    }

    /// The watts + j vars that an inverter supplied in the latest solution.
    pub fn inverter_output(&self, inverter: Inverter) -> Complex {
        let unit = &self.inverters.units[inverter.0 as usize];
        if self.is_live(&unit.site) { unit.output } else { Complex::ZERO }
    }

    pub(super) fn set_priority(&mut self, inverter: Inverter, priority: Priority) {
        self.inverters.units[inverter.0 as usize].capability.priority = priority;
    }

    /// The per-unit voltage that an inverter read in the latest solution.
    pub(super) fn inverter_voltage(&self, inverter: Inverter) -> f64 {
        self.sensed(&self.inverters.units[inverter.0 as usize], &self.voltages)
    }

    fn is_live(&self, site: &Site) -> bool {
        match site {
            Site::Outlet(outlet) => self.has_power(*outlet),
            Site::Generator(probe) => {
                probe.nodes.iter().any(|&node| self.supplies[node].is_some())
                    && !probe.nodes.iter().any(|&node| self.outage.cuts(node))
            }
        }
    }

    /// Sets each output from the voltage that its inverter had in the latest solution.
    pub(super) fn start_inverters(&mut self) {
        if self.inverters.units.is_empty() {
            return;
        }
        for index in 0..self.inverters.units.len() {
            let has_power = self.is_live(&self.inverters.units[index].site);
            let Inverters { units, curves, .. } = &mut self.inverters;
            let unit = &mut units[index];
            unit.is_running = unit.is_connected && has_power;
            if !curves[unit.curves as usize].follow_voltage() {
                unit.output = unit.output_at(curves, 1.0);
            }
        }
        for unknown in 0..self.inverters.following.len() {
            let unit = &self.inverters.units[self.inverters.following[unknown] as usize];
            let pu = self.sensed(unit, &self.voltages);
            self.inverters.search.unknowns()[unknown].value = pu;
        }
        self.inverters.search.restart();
        self.apply_outputs();
    }

    /// The per-unit voltage that an inverter reads.
    fn sensed(&self, unit: &Unit, voltages: &[Complex]) -> f64 {
        match &unit.site {
            Site::Outlet(outlet) => self.outlet_voltage_at(*outlet, voltages),
            Site::Generator(probe) => {
                let points = probe.points.iter();
                probe
                    .pick
                    .of(points.map(|&([from, to], base)| (voltages[from] - voltages[to]) / base))
            }
        }
    }

    /// Reads the curves at the search's voltages, and puts all outputs on the feeder.
    fn apply_outputs(&mut self) {
        let Inverters { units, curves, following, search } = &mut self.inverters;
        for (&index, unknown) in following.iter().zip(search.unknowns()) {
            let unit = &mut units[index as usize];
            unit.output = unit.output_at(curves, unknown.value);
        }
        self.draws.iter_mut().for_each(|draw| draw.supplied = Complex::ZERO);
        for Unit { site, output, .. } in units {
            match site {
                Site::Outlet(outlet) => outlet.supply(&mut self.draws, *output),
                Site::Generator(probe) => self.loads.set_power(probe.load, -*output),
            }
        }
    }

    /// Sets the residuals from the latest iterate. Gives the largest among the inverters that are
    /// off their curves, and that inverter's position.
    fn worst_residual(&mut self) -> Option<(f64, usize)> {
        let mut worst = None;
        for position in 0..self.inverters.following.len() {
            let index = self.inverters.following[position] as usize;
            let pu = self.sensed(&self.inverters.units[index], &self.iterates[0]);
            let Inverters { units, curves, search, .. } = &mut self.inverters;
            let (unit, unknown) = (&units[index], &mut search.unknowns()[position]);
            unknown.residual = if unit.is_running { pu - unknown.value } else { 0.0 };
            let size = unknown.residual.abs();
            // On a flat part of its curves, an inverter is right however far its voltage moved.
            if size > worst.map_or(self.tolerance, |(size, _)| size)
                && unit.output_at(curves, pu) != unit.output
            {
                worst = Some((size, index));
            }
        }
        worst
    }

    /// Iterates until the voltages and the inverters have both settled. False if the voltages did
    /// not in `most` iterations with the inverters held.
    pub(super) fn iterate_with_inverters(&mut self, most: u32) -> Result<bool, NoSolution> {
        let (mut left, last) = (most, self.iterations + MOST_ITERATIONS);
        while left > 0 {
            self.iterate();
            left -= 1;
            match self.worst_residual() {
                None if self.has_settled(self.tolerance) => return Ok(true),
                Some((residual, index)) if self.has_settled(CALM.min(ACCURACY * residual)) => {
                    if self.iterations >= last {
                        return Err(self.oscillating(index, residual));
                    }
                    self.inverters.search.step();
                    self.apply_outputs();
                    left = most;
                }
                _ => {}
            }
        }
        Ok(false)
    }

    fn oscillating(&self, unit: usize, change: f64) -> NoSolution {
        let node = match &self.inverters.units[unit].site {
            Site::Outlet(outlet) => self.outlet_nodes(*outlet).max(),
            Site::Generator(probe) => probe.nodes.iter().copied().max(),
        };
        let node = node.unwrap_or(GROUND);
        NoSolution::Oscillating { bus: self.buses.bus_of(node).name.clone(), change }
    }
}
