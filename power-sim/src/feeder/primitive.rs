//! Linear elements as primitive admittance matrices: `I = Y V` over an element's own conductors,
//! with currents counted into the element. The solver knows them in no other way.

use std::f64::consts::TAU;

use super::sparse::Sparse;
use super::{Capacitor, Complex, Connection, Line, Matrix, Transformer, Winding};

pub(super) const SQRT_3: f64 = 1.732_050_807_568_877_2;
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
