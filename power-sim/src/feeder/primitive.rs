//! Linear elements as primitive admittance matrices: `I = Y V` over an element's own conductors,
//! with currents counted into the element. The solver knows them in no other way.

use std::f64::consts::TAU;

use gridwitness_sim_core::Diagnostic;

use super::buses::Buses;
use super::sparse::Sparse;
use super::{Capacitor, Complex, Connection, Line, Matrix, VoltageSource};

pub(crate) const SQRT_3: f64 = 1.732_050_807_568_877_2;

#[derive(Clone, Debug)]
pub(super) struct Primitive {
    /// The node of each conductor.
    pub(super) nodes: Vec<usize>,
    pub(super) admittance: Matrix,
}

impl Primitive {
    pub(super) fn add_to(&self, matrix: &mut Sparse) {
        matrix.add(&self.nodes, |row, column| self.admittance[(row, column)]);
    }

    /// The amperes that enter by `conductor`.
    pub(super) fn current(&self, conductor: usize, voltages: &[Complex]) -> Complex {
        let row = self.admittance.row(conductor);
        row.iter().zip(&self.nodes).map(|(admittance, &node)| admittance * voltages[node]).sum()
    }

    /// The volt-amperes that enter by it.
    pub(super) fn inflow(&self, conductor: usize, voltages: &[Complex]) -> Complex {
        voltages[self.nodes[conductor]] * self.current(conductor, voltages).conj()
    }

    /// The volt-amperes that it consumes.
    pub(super) fn power(&self, voltages: &[Complex]) -> Complex {
        (0..self.nodes.len()).map(|conductor| self.inflow(conductor, voltages)).sum()
    }
}

/// The two conductors between which `phase` of an element lies.
pub(super) fn across(connection: Connection, phases: usize, phase: usize) -> [usize; 2] {
    match connection {
        Connection::Wye => [phase, phases],
        Connection::Delta => [phase, (phase + 1) % 3],
    }
}

/// The volts across one phase of an element with the rating `voltage`.
pub(super) fn phase_voltage(connection: Connection, phases: usize, voltage: f64) -> f64 {
    if connection == Connection::Wye && phases > 1 { voltage / SQRT_3 } else { voltage }
}

/// Adds a current through the conductors `driven` of `admittance` times the voltage across `by`.
pub(super) fn couple(matrix: &mut Matrix, driven: [usize; 2], by: [usize; 2], admittance: Complex) {
    for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        matrix[(driven[i], by[j])] += if i == j { admittance } else { -admittance };
    }
}

/// A pi section; none if its impedance has no inverse.
pub(super) fn line(line: &Line, frequency: f64) -> Option<Matrix> {
    let (series, order) = (line.impedance.inverse()?, line.impedance.order());
    let closed = Matrix::from_fn(2 * order, |row, column| {
        let at = (row % order, column % order);
        let shunt = Complex::I * TAU * frequency * line.capacitance[at].re / 2.0;
        if row / order == column / order { series[at] + shunt } else { -series[at] }
    });
    Some(line.open.iter().fold(closed, |matrix, &conductor| opened(&matrix, conductor)))
}

/// An admittance of which no current enters `conductor`.
pub(super) fn opened(y: &Matrix, conductor: usize) -> Matrix {
    // With no capacitance, nothing is left of a conductor that is open at its other end too.
    let pivot =
        Some(y[(conductor, conductor)].inv()).filter(|it| it.is_finite()).unwrap_or_default();
    Matrix::from_fn(y.order(), |i, j| match i == conductor || j == conductor {
        true => Complex::ZERO,
        false => y[(i, j)] - y[(i, conductor)] * y[(conductor, j)] * pivot,
    })
}

pub(super) fn closed_switch(conductors: usize, ohms: f64) -> Matrix {
    let mut matrix = Matrix::zeros(2 * conductors);
    for ends in (0..conductors).map(|conductor| [conductor, conductors + conductor]) {
        couple(&mut matrix, ends, ends, ohms.recip().into());
    }
    matrix
}

/// Overwrites `matrix` with the admittance of the steps that are in.
pub(super) fn write_capacitor(capacitor: &Capacitor, matrix: &mut Matrix) {
    let &Capacitor { connection, phases, voltage, vars, steps_on, .. } = capacitor;
    let (volts, vars) = (phase_voltage(connection, phases, voltage), vars * f64::from(steps_on));
    matrix.clear();
    for ends in (0..phases).map(|phase| across(connection, phases, phase)) {
        couple(matrix, ends, ends, Complex::I * vars / phases as f64 / (volts * volts));
    }
}

#[derive(Clone, Debug)]
pub(super) struct Norton {
    pub(super) primitive: Primitive,
    /// The amperes that each phase would drive into a short circuit, at 1 per unit.
    currents: Vec<Complex>,
    pub(super) per_unit: f64,
}

/// The phasor of size 1 at an angle in radians.
pub(crate) fn unit_phasor(angle: f64) -> Complex {
    let (sin, cos) = libm::sincos(angle);
    Complex::new(cos, sin)
}

impl VoltageSource {
    /// Its rated volts to ground.
    pub(super) fn phase_voltage(&self) -> f64 {
        self.voltage / [1.0, 2.0, SQRT_3][self.terminal.nodes.len() - 1]
    }
}

impl Norton {
    pub(super) fn new(source: &VoltageSource, buses: &mut Buses) -> Result<Self, Diagnostic> {
        let (count, volts) = (source.terminal.nodes.len(), source.phase_voltage());
        let phases = count as f64;
        // One admittance acts on what the phases have in common, and the other on the rest.
        let in_common = (source.z1 * (3.0 - phases) + source.z0 * phases) / 3.0;
        let (y1, y0) = (source.z1.inv(), in_common.inv());
        if !(y1.is_finite() && y0.is_finite()) {
            let error = source.place.error("the source needs an impedance in both sequences");
            return Err(error.help("for a stiff source give a small one, such as 0.0001 ohm"));
        }
        let turn = |at: usize| unit_phasor(source.angle - at as f64 * TAU / phases);
        // Phases in balance add up to nothing, so only their skew is common to them.
        let balance = f64::from(count > 1);
        let mean =
            (0..count).map(|at| turn(at) * (source.skew[at] - balance)).sum::<Complex>() / phases;
        let current = |at: usize| volts * (y1 * turn(at) * source.skew[at] + (y0 - y1) * mean);
        let admittance = Matrix::from_fn(count, |i, j| y1 * f64::from(i == j) + (y0 - y1) / phases);
        let primitive = Primitive { nodes: buses.connect(&source.terminal), admittance };
        Ok(Self {
            primitive,
            currents: (0..count).map(current).collect(),
            per_unit: source.per_unit,
        })
    }

    /// Whether it has two phases in opposition, as the legs of a split-phase service are.
    pub(super) fn is_split(&self) -> bool {
        matches!(self.currents[..], [one, other] if (one + other).l1_norm() < one.l1_norm() / 2.0)
    }

    /// Adds its own to the `currents` of the nodes.
    pub(super) fn drive(&self, currents: &mut [Complex]) {
        for (&node, &current) in self.primitive.nodes.iter().zip(&self.currents) {
            currents[node] += current * self.per_unit;
        }
    }

    /// The volt-amperes that leave its terminal.
    pub(super) fn power(&self, voltages: &[Complex]) -> Complex {
        let delivered = |(phase, driven): (usize, &Complex)| {
            let current = driven * self.per_unit - self.primitive.current(phase, voltages);
            voltages[self.primitive.nodes[phase]] * current.conj()
        };
        self.currents.iter().enumerate().map(delivered).sum()
    }
}
