//! Loads, one phase at a time. Their curves are OpenDSS's.

use super::primitive::{across, phase_voltage};
use super::sparse::Sparse;
use super::{Complex, Load, LoadModel};

/// At this share of its rated voltage and below, a load that fades is its rated impedance.
const COLLAPSED: f64 = 0.5;

/// One phase of a load, between two nodes.
#[derive(Clone, Debug)]
pub(super) struct PhaseLoad {
    pub(super) nodes: [usize; 2],
    /// The siemens that draw its rated power at its rated voltage.
    admittance: Complex,
    per_unit_per_volt: f64,
    model: LoadModel,
    min_pu: f64,
    max_pu: f64,
}

impl PhaseLoad {
    /// The phases of a `load` whose conductors land on `nodes`.
    pub(super) fn split(load: &Load, nodes: Vec<usize>) -> impl Iterator<Item = Self> + use<> {
        let &Load { connection, phases, voltage, power, model, min_pu, max_pu, .. } = load;
        let volts = phase_voltage(connection, phases, voltage);
        (0..phases).map(move |phase| Self {
            nodes: across(connection, phases, phase).map(|conductor| nodes[conductor]),
            admittance: power.conj() / phases as f64 / (volts * volts),
            per_unit_per_volt: 1.0 / volts,
            model,
            min_pu,
            max_pu,
        })
    }

    /// The voltage across it, as a share of its rating.
    pub(super) fn per_unit(&self, voltages: &[Complex]) -> f64 {
        let [from, to] = self.nodes;
        (voltages[from] - voltages[to]).norm_sqr().sqrt() * self.per_unit_per_volt
    }

    /// Adds `scale` times its rated admittance.
    pub(super) fn add_to(&self, matrix: &mut Sparse, scale: f64) {
        let admittance = self.admittance * scale;
        matrix.add(&self.nodes, |i, j| if i == j { admittance } else { -admittance });
    }

    /// Injects the current by which the load, times `scale`, differs from the `in_matrix` times
    /// its rated admittance that the matrix already holds.
    pub(super) fn inject(
        &self,
        scale: f64,
        in_matrix: f64,
        voltages: &[Complex],
        currents: &mut [Complex],
    ) {
        let [from, to] = self.nodes;
        let voltage = voltages[from] - voltages[to];
        let (real, reactive) = self.shares(voltage.norm_sqr().sqrt() * self.per_unit_per_volt);
        let excess = Complex::new(
            self.admittance.re * (real * scale - in_matrix),
            self.admittance.im * (reactive * scale - in_matrix),
        );
        currents[from] -= excess * voltage;
        currents[to] += excess * voltage;
    }

    /// Its conductance and susceptance at `pu` of its rated voltage, as shares of the rated ones.
    fn shares(&self, pu: f64) -> (f64, f64) {
        // Out of range, a mixed load follows the curve of a constant power.
        let at =
            |pu: f64| if self.model == LoadModel::Current { 1.0 / pu } else { 1.0 / (pu * pu) };
        let has_collapsed = pu <= if self.min_pu > 0.0 { COLLAPSED } else { 0.0 };
        let share = if self.model == LoadModel::Impedance || has_collapsed {
            1.0
        } else if pu <= self.min_pu {
            // The current falls in a straight line to that of the rated impedance.
            let slope = (at(self.min_pu) * self.min_pu - COLLAPSED) / (self.min_pu - COLLAPSED);
            (COLLAPSED + slope * (pu - COLLAPSED)) / pu
        } else if pu > self.max_pu {
            at(self.max_pu)
        } else if self.model == LoadModel::Mixed {
            return (1.0 / pu, 1.0);
        } else {
            at(pu)
        };
        (share, share)
    }
}

/// The vars that go with each watt at `power_factor`, which leads if negative; none if it is not one.
pub(crate) fn vars_per_watt(power_factor: f64) -> Option<f64> {
    let ratio = libm::sqrt(1.0 - power_factor * power_factor) / power_factor;
    ratio.is_finite().then_some(ratio)
}
