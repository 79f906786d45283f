//! The centre-tapped transformer of split-phase service (Kersting, *Distribution System Modeling
//! and Analysis*, chapter 11): three coils whose impedances meet in a star.

use super::primitive::couple;
use super::{CentreTap, Complex, Matrix, Transformer};

/// The conductors at the ends of the primary and of each half. The second half runs from the
/// centre to its leg, which puts the legs in opposition.
const COILS: [[usize; 2]; 3] = [[0, 1], [2, 4], [4, 3]];

impl CentreTap {
    /// Shares out the `whole` impedance, from the primary to both halves in series, as it lies in
    /// the usual interlaced windings. The first result is the primary's.
    pub fn interlaced(whole: Complex) -> (Complex, Self) {
        let half = Complex::new(whole.re, 0.4 * whole.im);
        (Complex::new(0.5 * whole.re, 0.8 * whole.im), Self { halves: [half; 2] })
    }

    /// Adds the admittance of `unit`, with the star's middle eliminated.
    pub(super) fn add_admittance(&self, unit: &Transformer, matrix: &mut Matrix) {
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
