//! The source, as its Norton equivalent.

use std::f64::consts::TAU;

use gridwitness_sim_core::Diagnostic;

use super::buses::Buses;
use super::primitive::{Primitive, SQRT_3};
use super::{Complex, Matrix, VoltageSource};

#[derive(Clone, Debug)]
pub(super) struct Norton {
    pub(super) primitive: Primitive,
    /// The amperes that each phase would drive into a short circuit.
    currents: [Complex; 3],
}

/// The phasor of size 1 at an angle in radians.
pub(super) fn turned(angle: f64) -> Complex {
    let (sin, cos) = libm::sincos(angle);
    Complex::new(cos, sin)
}

impl Norton {
    pub(super) fn new(source: &VoltageSource, buses: &mut Buses) -> Result<Self, Diagnostic> {
        let (y1, y0) = (source.z1.inv(), source.z0.inv());
        if !(y1.is_finite() && y0.is_finite()) {
            let error = source.place.error("the source needs an impedance in both sequences");
            return Err(error.help("for a stiff source give a small one, such as 0.0001 ohm"));
        }
        let volts = source.voltage * source.per_unit / SQRT_3;
        let turns = [0.0, 1.0, 2.0].map(|phase| turned(source.angle - phase * TAU / 3.0));
        // Phases in balance add up to nothing, so only their skew drives the zero sequence.
        let residue: Complex = (0..3).map(|at| turns[at] * (source.skew[at] - 1.0)).sum();
        let currents = [0, 1, 2]
            .map(|at| y1 * volts * turns[at] * source.skew[at] + (y0 - y1) * volts * residue / 3.0);
        let (nodes, admittance) =
            (buses.connect(&source.terminal), Matrix::from_sequence(3, y1, y0));
        Ok(Self { primitive: Primitive { nodes, admittance }, currents })
    }

    /// Overwrites `currents` with the source's alone.
    pub(super) fn drive(&self, currents: &mut [Complex]) {
        currents.fill(Complex::ZERO);
        for (&node, &current) in self.primitive.nodes.iter().zip(&self.currents) {
            currents[node] = current;
        }
    }

    /// The volt-amperes that leave its terminal.
    pub(super) fn power(&self, voltages: &[Complex]) -> Complex {
        let delivered = |phase: usize| {
            let current = self.currents[phase] - self.primitive.current(phase, voltages);
            voltages[self.primitive.nodes[phase]] * current.conj()
        };
        (0..3).map(delivered).sum()
    }
}
