//! A transformer's coils, and its admittance (Kersting, *Distribution System Modeling and
//! Analysis*, chapters 8 and 11).

use super::primitive::{across, couple, phase_voltage};
use super::{Complex, Connection, Matrix, Transformer, Winding, same_name};

/// An ungrounded winding keeps this per-unit shunt, or its voltage to ground would be undefined.
const LEAST_ANTI_FLOAT: f64 = 1e-9;

impl Transformer {
    /// Makes two halves of the second winding of a one-phase unit, for split-phase service. That
    /// winding has the voltage of one half, and its nodes are leg 1, leg 2 and the centre. The
    /// impedances of the primary and the halves are the `arms` of a star, with the core in its middle.
    #[must_use]
    pub fn with_centre_tap(mut self, [primary, first, second]: [Complex; 3]) -> Self {
        let mut other = self.windings[1].clone();
        if let [leg, other_leg, centre] = other.terminal.nodes[..] {
            self.windings[1].terminal.nodes = vec![leg, centre];
            other.terminal.nodes = vec![centre, other_leg];
        }
        self.windings.push(other);
        let impedances = vec![primary + first, primary + second, first + second];
        Self { impedances, has_central_core: true, ..self }
    }

    /// Those arms in the usual interlaced windings, from the `whole` impedance between the primary
    /// and both halves in series.
    pub fn interlaced(whole: Complex) -> [Complex; 3] {
        let half = Complex::new(whole.re, 0.4 * whole.im);
        [Complex::new(0.5 * whole.re, 0.8 * whole.im), half, half]
    }

    /// Whether its third winding starts where its second ends, which puts two legs in opposition.
    pub(super) fn is_centre_tapped(&self) -> bool {
        let [_, Winding { terminal: first, .. }, Winding { terminal: second, .. }] =
            &self.windings[..]
        else {
            return false;
        };
        self.phases == 1 && same_name(&first.bus, &second.bus) && first.nodes[1] == second.nodes[0]
    }

    /// The conductors at the ends of a coil, counted over all windings.
    pub(super) fn coil(&self, winding: usize, phase: usize) -> [usize; 2] {
        let ends = match self.windings[winding].connection {
            Connection::Delta if self.phases > 1 && self.has_reversed_delta() => {
                [phase, (phase + 2) % 3]
            }
            connection => across(connection, self.phases, phase),
        };
        let before = self.windings[..winding].iter().map(|it| it.terminal.nodes.len());
        let before = before.sum::<usize>();
        ends.map(|conductor| before + conductor)
    }

    /// Turning a high-side delta the other way makes the low side lag.
    fn has_reversed_delta(&self) -> bool {
        let [first, second] = [&self.windings[0], &self.windings[1]];
        let high = if first.voltage >= second.voltage { first } else { second };
        first.connection != second.connection
            && (high.connection == Connection::Delta) != self.leads
    }

    /// The rated volts across one coil.
    pub(super) fn coil_voltage(&self, winding: usize) -> f64 {
        let Winding { connection, voltage, .. } = self.windings[winding];
        phase_voltage(connection, self.phases, voltage)
    }

    /// The short-circuit impedance between two windings.
    fn impedance(&self, one: usize, other: usize) -> Complex {
        let (low, high, count) = (one.min(other), one.max(other), self.windings.len());
        if low == high {
            return Complex::ZERO;
        }
        self.impedances[low * (2 * count - low - 3) / 2 + high - 1]
    }

    /// The per-unit admittance between the coils of one phase; none if the impedances allow none.
    pub(super) fn coupling(&self) -> Option<Matrix> {
        let count = self.windings.len();
        let z = |one, other| self.impedance(one, other);
        let shared = |i: usize, j: usize| (z(0, i + 1) + z(0, j + 1) - z(i + 1, j + 1)) / 2.0;
        let from_first = Matrix::from_fn(count - 1, shared).inverse()?;
        // The first winding carries what all others do, in the other direction.
        let others = |at: usize| if at == 0 { (0..count - 1, -1.0) } else { (at - 1..at, 1.0) };
        let (weights, core) = self.core();
        Some(Matrix::from_fn(count, |i, j| {
            let ((rows, row_sign), (columns, column_sign)) = (others(i), others(j));
            let entries = rows.flat_map(|row| &from_first.row(row)[columns.clone()]);
            entries.sum::<Complex>() * row_sign * column_sign + weights[i] * weights[j] * core
        }))
    }

    /// What each winding adds to the voltage across the core, and the admittance that this drives.
    fn core(&self) -> (Vec<Complex>, Complex) {
        if let (true, &[z12, z13, z23]) = (self.has_central_core, &self.impedances[..]) {
            let [a, b, c] = [z23, z13, z12].map(|far| (z12 + z13 + z23) / 2.0 - far);
            let products = [b * c, a * c, a * b];
            let sum: Complex = products.iter().sum();
            let core = self.magnetising / (1.0 + self.magnetising * a * b * c / sum);
            return (products.map(|product| product / sum).into(), core);
        }
        let second = (0..self.windings.len()).map(|at| f64::from(at == 1).into());
        (second.collect(), self.magnetising)
    }

    /// Overwrites `matrix` with the admittance at the present taps, from its [`Self::coupling`].
    pub(super) fn write_admittance(&self, coupling: &Matrix, matrix: &mut Matrix) {
        matrix.clear();
        let (rating, count) = (self.rating / self.phases as f64, self.windings.len());
        let turns = |winding: usize| self.coil_voltage(winding) * self.windings[winding].tap;
        for i in 0..count {
            for (j, phase) in (0..count).flat_map(|j| (0..self.phases).map(move |phase| (j, phase)))
            {
                let admittance = coupling[(i, j)] * rating / (turns(i) * turns(j));
                couple(matrix, self.coil(i, phase), self.coil(j, phase), admittance);
            }
            self.tie_to_ground(i, rating, matrix);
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
