//! Linear elements as primitive admittance matrices: `I = Y V` over an element's own conductors,
//! with currents counted into the element. The solver knows them in no other way.

use std::f64::consts::TAU;

use gridwitness_sim_core::Diagnostic;

use super::buses::Buses;
use super::sparse::Sparse;
use super::{
    Capacitor, CentreTap, Complex, Connection, Line, Matrix, Transformer, VoltageSource, Winding,
};

pub(crate) const SQRT_3: f64 = 1.732_050_807_568_877_2;
/// An ungrounded winding keeps this per-unit shunt, or its voltage to ground would be undefined.
const LEAST_ANTI_FLOAT: f64 = 1e-9;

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

    /// The volt-amperes that it consumes.
    pub(super) fn power(&self, voltages: &[Complex]) -> Complex {
        let conductors = self.nodes.iter().enumerate();
        conductors.map(|(at, &node)| voltages[node] * self.current(at, voltages).conj()).sum()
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
    Some(Matrix::from_fn(2 * order, |row, column| {
        let at = (row % order, column % order);
        let shunt = Complex::I * TAU * frequency * line.capacitance[at].re / 2.0;
        if row / order == column / order { series[at] + shunt } else { -series[at] }
    }))
}

pub(super) fn closed_switch(conductors: usize, ohms: f64) -> Matrix {
    let mut matrix = Matrix::zeros(2 * conductors);
    for ends in (0..conductors).map(|conductor| [conductor, conductors + conductor]) {
        couple(&mut matrix, ends, ends, ohms.recip().into());
    }
    matrix
}

pub(super) fn capacitor(capacitor: &Capacitor) -> Matrix {
    let &Capacitor { connection, phases, voltage, vars, .. } = capacitor;
    let volts = phase_voltage(connection, phases, voltage);
    let mut matrix = Matrix::zeros(capacitor.terminal.nodes.len());
    for ends in (0..phases).map(|phase| across(connection, phases, phase)) {
        couple(&mut matrix, ends, ends, Complex::I * vars / phases as f64 / (volts * volts));
    }
    matrix
}

impl Transformer {
    /// The conductors at the ends of a coil, counted over both windings.
    pub(super) fn coil(&self, winding: usize, phase: usize) -> [usize; 2] {
        let [first, second] = &self.windings;
        let (own, other) = (&self.windings[winding], &self.windings[1 - winding]);
        let is_high_side = winding == usize::from(second.voltage > first.voltage);
        let ends = match (own.connection, other.connection) {
            // Turning a high-side delta the other way makes the low side lag, as ANSI has it.
            (Connection::Delta, Connection::Wye) if is_high_side && self.phases == 3 => {
                [phase, (phase + 2) % 3]
            }
            // The first half stands for a centre-tapped winding.
            _ if winding == 1 && self.centre_tap.is_some() => [0, 2],
            _ => across(own.connection, self.phases, phase),
        };
        ends.map(|conductor| conductor + winding * first.terminal.nodes.len())
    }

    /// The rated volts across one coil.
    pub(super) fn coil_voltage(&self, winding: usize) -> f64 {
        let Winding { connection, voltage, .. } = self.windings[winding];
        phase_voltage(connection, self.phases, voltage)
    }

    /// Overwrites `matrix` with the admittance at the present taps.
    pub(super) fn write_admittance(&self, matrix: &mut Matrix) {
        matrix.clear();
        let rating = self.rating / self.phases as f64;
        match &self.centre_tap {
            Some(centre_tap) => centre_tap.add_admittance(self, matrix),
            None => self.couple_windings(rating, matrix),
        }
        (0..2).for_each(|winding| self.tie_to_ground(winding, rating, matrix));
    }

    fn couple_windings(&self, rating: f64, matrix: &mut Matrix) {
        let leakage = self.impedance.inv();
        let per_unit = [[leakage, -leakage], [-leakage, leakage + self.magnetising]];
        let turns = [0, 1].map(|winding| self.coil_voltage(winding) * self.windings[winding].tap);
        for phase in 0..self.phases {
            for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                let admittance = per_unit[i][j] * rating / (turns[i] * turns[j]);
                couple(matrix, self.coil(i, phase), self.coil(j, phase), admittance);
            }
        }
    }

    /// As in OpenDSS, each end of a coil takes half of the shunt, and a star point half again.
    fn tie_to_ground(&self, winding: usize, rating: f64, matrix: &mut Matrix) {
        let Winding { terminal, connection, .. } = &self.windings[winding];
        let least = if terminal.nodes.contains(&0) { 0.0 } else { LEAST_ANTI_FLOAT };
        let share = if self.anti_float.abs() < least { least } else { self.anti_float };
        let volts = self.coil_voltage(winding);
        let half = -Complex::I * share * rating / (volts * volts) / 2.0;
        let star = (*connection == Connection::Wye).then(|| self.coil(winding, 0)[1]);
        for end in (0..self.phases).flat_map(|phase| self.coil(winding, phase)).chain(star) {
            matrix[(end, end)] += half;
        }
    }
}

/// The conductors at the ends of the primary and of each half. The second half runs from the
/// centre to its leg, which puts the legs in opposition.
const COILS: [[usize; 2]; 3] = [[0, 1], [2, 4], [4, 3]];

/// Three coils whose impedances meet in a star (Kersting, *Distribution System Modeling and
/// Analysis*, chapter 11).
impl CentreTap {
    /// Shares out the `whole` impedance, from the primary to both halves in series, as it lies in
    /// the usual interlaced windings. The first result is the primary's.
    pub fn interlaced(whole: Complex) -> (Complex, Self) {
        let half = Complex::new(whole.re, 0.4 * whole.im);
        (Complex::new(0.5 * whole.re, 0.8 * whole.im), Self { halves: [half; 2] })
    }

    /// Adds the admittance of `unit`, with the star's middle eliminated.
    fn add_admittance(&self, unit: &Transformer, matrix: &mut Matrix) {
        let arms = [unit.impedance, self.halves[0], self.halves[1]].map(|arm| arm.inv());
        let at_middle = arms.iter().sum::<Complex>() + unit.magnetising;
        let turns = [0, 1, 1].map(|at| unit.windings[at].voltage * unit.windings[at].tap);
        for (i, j) in (0..3).flat_map(|i| (0..3).map(move |j| (i, j))) {
            let own = if i == j { arms[i] } else { Complex::ZERO };
            let per_unit = own - arms[i] * arms[j] / at_middle;
            couple(matrix, COILS[i], COILS[j], per_unit * unit.rating / (turns[i] * turns[j]));
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Norton {
    pub(super) primitive: Primitive,
    /// The amperes that each phase would drive into a short circuit.
    currents: [Complex; 3],
}

/// The phasor of size 1 at an angle in radians.
pub(crate) fn unit_phasor(angle: f64) -> Complex {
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
        let turns = [0.0, 1.0, 2.0].map(|phase| unit_phasor(source.angle - phase * TAU / 3.0));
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
