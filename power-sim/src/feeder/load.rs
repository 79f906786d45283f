//! Loads, one phase at a time. Their curves are OpenDSS's.
//!
//! Below its range, a load's current falls in a straight line to that of its rated impedance at 0.5
//! pu. Out of range, models 3 and 4 follow the curve of a constant power. A generator, and a load
//! of model 6 or 7, keeps the impedance that it had at either end of its range.
//!
//! With `v` the voltage as a share of the rating, the eight models draw:
//!
//! - 1: constant watts and vars.
//! - 2: watts and vars in proportion to v².
//! - 3: constant watts, and vars in proportion to v².
//! - 4: watts in proportion to v and vars to v², or to other powers of v.
//! - 5: watts and vars in proportion to v.
//! - 6 and 7: as 1 and 3, but their vars follow no shape.
//! - 8: shares of v², v and 1, for the watts and the vars separately.

use std::ops::Range;

use super::buses::{Buses, GROUND};
use super::primitive::{across, phase_voltage};
use super::sparse::Sparse;
use super::{Complex, Curve, Load, LoadModel};

/// The matrix keeps this much of each load, which may be all that holds a floating neutral.
const LEAST_SHARE: f64 = 1e-6;
/// How far the loads may move from what the matrix has of them, as a share of that. The answer does
/// not depend on it, only the number of iterations.
const DRIFT: f64 = 0.2;

#[derive(Clone, Debug)]
pub(super) struct Loads {
    phases: Vec<PhaseLoad>,
    /// Those of each load of the model.
    by_load: Vec<Range<usize>>,
    curves: Vec<Curve>,
    /// The phases that an outage has cut off, and the nodes that they belong on.
    disconnected: Vec<(usize, [u32; 2])>,
    pub(super) scale: f64,
    /// Whether the matrix takes each load's whole admittance. That converges more surely, and more
    /// slowly, than the part that acts as an impedance.
    pub(super) is_cautious: bool,
}

/// One phase of a load, between two nodes.
#[derive(Clone, Debug)]
struct PhaseLoad {
    nodes: [u32; 2],
    curve: u32,
    is_generator: bool,
    /// The siemens that draw its rated power at its rated voltage, and those that the matrix has.
    admittance: Complex,
    in_matrix: Complex,
    /// One over the square of that voltage.
    per_unit: f64,
}

impl Loads {
    pub(super) fn new(loads: &[Load], buses: &mut Buses) -> Self {
        let (phases, by_load, curves, disconnected) = Default::default();
        let mut all =
            Self { phases, by_load, curves, disconnected, scale: 1.0, is_cautious: false };
        for (index, load) in loads.iter().enumerate() {
            let &Load { connection, phases, voltage, curve, is_generator, .. } = load;
            if all.curves.last() != Some(&curve) {
                all.curves.push(curve);
            }
            let (nodes, volts) =
                (buses.connect(&load.terminal), phase_voltage(connection, phases, voltage));
            all.by_load.push(all.phases.len()..all.phases.len() + phases);
            all.phases.extend((0..phases).map(|phase| PhaseLoad {
                nodes: across(connection, phases, phase).map(|conductor| nodes[conductor] as u32),
                curve: all.curves.len() as u32 - 1,
                is_generator,
                admittance: Complex::ZERO,
                in_matrix: Complex::ZERO,
                per_unit: 1.0 / (volts * volts),
            }));
            all.set_power(index, load.power);
        }
        all
    }

    pub(super) fn set_power(&mut self, load: usize, power: Complex) {
        let phases = &mut self.phases[self.by_load[load].clone()];
        let each = power.conj() / phases.len() as f64;
        phases.iter_mut().for_each(|phase| phase.admittance = each * phase.per_unit);
    }

    /// Moves each phase that has an end on a node that `is_cut` to the ground, where it draws nothing.
    pub(super) fn disconnect(&mut self, is_cut: impl Fn(usize) -> bool) {
        for (index, phase) in self.phases.iter_mut().enumerate() {
            if phase.nodes().into_iter().any(&is_cut) {
                let nodes = std::mem::replace(&mut phase.nodes, [GROUND as u32; 2]);
                self.disconnected.push((index, nodes));
            }
        }
    }

    pub(super) fn reconnect(&mut self) {
        self.disconnected.drain(..).for_each(|(index, nodes)| self.phases[index].nodes = nodes);
    }

    /// The nodes of each phase of one load.
    pub(super) fn nodes(&self, load: usize) -> impl Iterator<Item = [usize; 2]> {
        self.phases[self.by_load[load].clone()].iter().map(PhaseLoad::nodes)
    }

    /// The same for all.
    pub(super) fn all_nodes(&self) -> impl Iterator<Item = [usize; 2]> {
        self.phases.iter().map(PhaseLoad::nodes)
    }

    /// The voltage across the first phase of a load, as a share of its rating.
    pub(super) fn per_unit(&self, load: usize, voltages: &[Complex]) -> f64 {
        let phase = &self.phases[self.by_load[load].start];
        (phase.voltage(voltages).norm_sqr() * phase.per_unit).sqrt()
    }

    /// What the matrix should have of a phase.
    fn wanted(&self, phase: &PhaseLoad) -> Complex {
        let share = match self.curves[phase.curve as usize].model {
            _ if phase.is_generator => 0.0,
            _ if self.is_cautious => 1.0,
            model => model.linear_share(),
        };
        let share = share * self.scale;
        let is_usable = (LEAST_SHARE..f64::INFINITY).contains(&share.abs());
        phase.admittance * if is_usable { share } else { LEAST_SHARE }
    }

    pub(super) fn has_drifted(&self) -> bool {
        let (mut moved, mut whole) = (0.0, 0.0);
        for phase in &self.phases {
            moved += (self.wanted(phase) - phase.in_matrix).l1_norm() / phase.per_unit;
            whole += phase.admittance.l1_norm() / phase.per_unit;
        }
        moved > DRIFT * whole * self.scale.abs() + LEAST_SHARE * whole
    }

    pub(super) fn add_to(&mut self, matrix: &mut Sparse) {
        for index in 0..self.phases.len() {
            let admittance = self.wanted(&self.phases[index]);
            self.phases[index].in_matrix = admittance;
            let nodes = self.phases[index].nodes();
            matrix.add(&nodes, |i, j| if i == j { admittance } else { -admittance });
        }
    }

    /// The current by which a phase differs from what the matrix has of it.
    #[inline(always)]
    fn excess(&self, phase: &PhaseLoad, voltages: &[Complex]) -> Complex {
        let (voltage, Complex { re, im }) = (phase.voltage(voltages), phase.admittance);
        let [real, reactive] =
            self.curves[phase.curve as usize].shares(voltage.norm_sqr() * phase.per_unit);
        let scale = if phase.is_generator { 1.0 } else { self.scale };
        (Complex::new(re * real, im * reactive) * scale - phase.in_matrix) * voltage
    }

    pub(super) fn inject(&self, voltages: &[Complex], currents: &mut [Complex]) {
        for phase in &self.phases {
            let ([from, to], excess) = (phase.nodes(), self.excess(phase, voltages));
            currents[from] -= excess;
            currents[to] += excess;
        }
    }

    /// The volt-amperes that one load draws at these `voltages`.
    pub(super) fn power_of(&self, load: usize, voltages: &[Complex]) -> Complex {
        self.phases[self.by_load[load].clone()].iter().map(|it| self.drawn(it, [voltages; 2])).sum()
    }

    /// The volt-amperes that they drew in the iteration that led from the `old` voltages to the `new`.
    pub(super) fn power(&self, iterates: [&[Complex]; 2]) -> Complex {
        self.phases.iter().map(|phase| self.drawn(phase, iterates)).sum()
    }

    #[inline(always)]
    fn drawn(&self, phase: &PhaseLoad, [new, old]: [&[Complex]; 2]) -> Complex {
        let voltage = phase.voltage(new);
        voltage * (phase.in_matrix * voltage + self.excess(phase, old)).conj()
    }
}

impl PhaseLoad {
    #[inline(always)]
    fn nodes(&self) -> [usize; 2] {
        self.nodes.map(|node| node as usize)
    }

    #[inline(always)]
    fn voltage(&self, voltages: &[Complex]) -> Complex {
        let [from, to] = self.nodes();
        voltages[from] - voltages[to]
    }
}

impl LoadModel {
    /// How much of its admittance follows small changes of the voltage as an impedance's does.
    fn linear_share(self) -> f64 {
        match self {
            Self::Power | Self::FixedVars | Self::FixedReactance => 0.0,
            Self::Current => 0.5,
            Self::Impedance => 1.0,
            Self::Exponents([watts, _]) => watts / 2.0,
            Self::Zip { shares: [[impedance, current, _], _], .. } => impedance + current / 2.0,
        }
    }
}

impl Curve {
    /// Its conductance and susceptance as shares of the rated ones, at a per-unit voltage whose
    /// square is `squared`.
    #[inline(always)]
    fn shares(&self, squared: f64) -> [f64; 2] {
        let is_in_range =
            squared > self.min_pu * self.min_pu && squared <= self.max_pu * self.max_pu;
        match self.model {
            LoadModel::Power if is_in_range => [1.0 / squared; 2],
            _ => self.shares_at(squared.sqrt(), is_in_range),
        }
    }

    #[inline(never)]
    fn shares_at(&self, pu: f64, is_in_range: bool) -> [f64; 2] {
        if pu <= self.faded_pu.unwrap_or(0.0) {
            return [1.0; 2];
        }
        let (power, current) = (self.share(pu, |pu| 1.0 / (pu * pu)), self.share(pu, f64::recip));
        // Out of range, these two keep the conductance of the nearer limit.
        let held = pu.clamp(self.min_pu, self.max_pu);
        match self.model {
            LoadModel::Impedance => [1.0; 2],
            LoadModel::Current => [current; 2],
            LoadModel::Exponents(exponents) if is_in_range => {
                let log = libm::log(pu);
                exponents.map(|exponent| libm::exp((exponent - 2.0) * log))
            }
            LoadModel::Power | LoadModel::Exponents(_) => [power; 2],
            LoadModel::FixedVars if is_in_range => [power; 2],
            LoadModel::FixedVars | LoadModel::FixedReactance => [1.0 / (held * held), 1.0],
            LoadModel::Zip { shares, cutoff } => {
                let running = match cutoff > 0.0 {
                    true => (1.0 + libm::tanh(500.0 * (pu - cutoff))) / 2.0,
                    false => 1.0,
                };
                shares.map(|[z, i, p]| (z + i * current + p * power) * running)
            }
        }
    }

    /// The share of the rated admittance at `pu`, for a load that has the share `within` its range.
    fn share(&self, pu: f64, within: impl Fn(f64) -> f64) -> f64 {
        match self.faded_pu {
            // The current falls in a straight line to that of the rated impedance.
            Some(faded) if pu < self.min_pu => {
                let slope = (within(self.min_pu) * self.min_pu - faded) / (self.min_pu - faded);
                (faded + slope * (pu - faded)) / pu
            }
            _ => within(pu.clamp(self.min_pu, self.max_pu)),
        }
    }
}

/// The vars that go with each watt at `power_factor`, which leads if negative; none if it is not one.
pub(crate) fn vars_per_watt(power_factor: f64) -> Option<f64> {
    let ratio = libm::sqrt(1.0 - power_factor * power_factor) / power_factor;
    ratio.is_finite().then_some(ratio)
}
