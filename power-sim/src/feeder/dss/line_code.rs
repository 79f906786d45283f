//! `linecode`, and the constants per unit of length that it shares with `line`.

use std::f64::consts::TAU;

use super::Read;
use super::circuit::Circuit;
use super::element::{Element, Table, cannot_copy};
use super::value::{MOST_CONDUCTORS, Unit, Value};
use crate::feeder::{Complex, Matrix};

/// Ohms and nanofarads, for each unit of length.
#[derive(Clone)]
pub(super) struct Constants {
    /// In positive and in zero sequence.
    pub(super) ohms: [Complex; 2],
    pub(super) nanofarads: [f64; 2],
    pub(super) impedance: Matrix,
    pub(super) capacitance: Matrix,
    /// Whether the matrices were given, and so do not follow the sequence values.
    pub(super) has_matrices: bool,
    /// Whether sequence values were given that are not yet in the matrices.
    pub(super) is_stale: bool,
}

impl Constants {
    /// OpenDSS's default: 1,000 feet of 336 kcmil ACSR.
    pub(super) fn new() -> Self {
        let mut constants = Self {
            ohms: [Complex::new(0.058, 0.1206), Complex::new(0.1784, 0.4047)],
            nanofarads: [3.4, 1.6],
            impedance: Matrix::zeros(0),
            capacitance: Matrix::zeros(0),
            has_matrices: false,
            is_stale: false,
        };
        constants.rebuild(3);
        constants
    }

    pub(super) fn phases(&self) -> usize {
        self.impedance.order()
    }

    /// Makes the matrices from the sequence values.
    pub(super) fn rebuild(&mut self, phases: usize) {
        let ([z1, z0], [c1, c0]) = (self.ohms, self.nanofarads);
        self.impedance = Matrix::from_sequence(phases, z1, z0);
        self.capacitance = Matrix::from_sequence(phases, c1.into(), c0.into());
        (self.has_matrices, self.is_stale) = (false, false);
    }

    /// Sets a sequence value or a matrix, or gives `false` if the property is neither.
    pub(super) fn set(&mut self, property: &str, value: &Value, frequency: f64) -> Read<bool> {
        let sequence = usize::from(property.ends_with('0'));
        match property {
            "r1" | "r0" => self.ohms[sequence].re = value.number()?,
            "x1" | "x0" => self.ohms[sequence].im = value.number()?,
            "c1" | "c0" => self.nanofarads[sequence] = value.number()?,
            "b1" | "b0" => self.nanofarads[sequence] = value.number()? * 1e3 / (TAU * frequency),
            "rmatrix" | "xmatrix" | "cmatrix" => self.set_matrix(property, value)?,
            _ => return Ok(false),
        }
        self.has_matrices = property.ends_with("matrix");
        self.is_stale = !self.has_matrices;
        Ok(true)
    }

    fn set_matrix(&mut self, property: &str, value: &Value) -> Read {
        if self.is_stale {
            // OpenDSS would drop one or the other without a word.
            let error = value.error(format!("`{property}` is mixed with sequence values"));
            return Err(error.help("give either matrices or sequence values"));
        }
        let (order, old) = (self.phases(), &self.impedance);
        let new = value.matrix(order)?;
        let join = |r: &Matrix, x: &dyn Fn((usize, usize)) -> f64| {
            Matrix::from_fn(order, |i, j| Complex::new(r[(i, j)].re, x((i, j))))
        };
        match property {
            "rmatrix" => self.impedance = join(&new, &|at| old[at].im),
            "xmatrix" => self.impedance = join(old, &|at| new[at].re),
            _ => self.capacitance = new,
        }
        Ok(())
    }
}

#[derive(Clone)]
pub(super) struct LineCode {
    pub(super) constants: Constants,
    pub(super) unit: Unit,
    pub(super) rating: Option<f64>,
}

impl Element for LineCode {
    const CLASS: &str = "linecode";
    const PROPERTIES: &str = "nphases r1 x1 r0 x0 c1 c0 units rmatrix xmatrix cmatrix basefreq \
        normamps emergamps faultrate pctperm repair kron rg xg rho neutral b1 b0 seasons ratings \
        linetype like";
    const HARMLESS: &str =
        "emergamps faultrate pctperm repair rg xg rho neutral seasons ratings linetype";
    const ONLY: &[(&str, &str)] = &[("kron", "no")];
    const IS_DATA: bool = true;

    fn new(_: &Circuit) -> Self {
        Self { constants: Constants::new(), unit: None, rating: None }
    }

    fn table(circuit: &mut Circuit) -> &mut Table<Self> {
        &mut circuit.codes
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &Circuit) -> Read<bool> {
        match property {
            "nphases" => match value.count(MOST_CONDUCTORS)? {
                same if same == self.constants.phases() => self.constants.has_matrices = false,
                other => self.constants.rebuild(other),
            },
            "units" => self.unit = value.unit()?,
            "normamps" => self.rating = rating(value)?,
            _ => return self.constants.set(property, value, circuit.frequency),
        }
        Ok(true)
    }

    /// OpenDSS does not copy the unit.
    fn imitate(&mut self, other: Self, name: &Value) -> Read {
        if other.constants.has_matrices {
            return Err(cannot_copy("the matrices", name));
        }
        *self = Self { unit: self.unit, ..other };
        Ok(())
    }

    fn settle(&mut self, _: &mut Circuit) {
        if !self.constants.has_matrices {
            self.constants.rebuild(self.constants.phases());
        }
    }
}

/// The amperes of `normamps`, where zero or less means that they are not known.
pub(super) fn rating(value: &Value) -> Read<Option<f64>> {
    Ok(Some(value.number()?).filter(|&amperes| amperes > 0.0))
}
