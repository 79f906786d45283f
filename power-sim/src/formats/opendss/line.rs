//! `line` and `linecode`, which share their constants per unit of length.

use std::f64::consts::TAU;

use super::Read;
use super::circuit::{Circuit, Element, Entry, cannot_copy};
use super::value::{Bus, MOST_CONDUCTORS, Unit, Value};
use crate::feeder::{self, Complex, EarthModel, Matrix};

const KILOFOOT: Unit = Some(304.8);

/// Where its impedance comes from.
#[derive(Clone, Copy)]
enum Origin {
    /// Its own constants, which are per the first unit that is stated after them.
    Own(Unit),
    /// A copy of a line code's constants, which are per this unit.
    Code(Unit),
    Geometry(usize),
}

#[derive(Clone)]
pub(super) struct Line {
    buses: [Bus; 2],
    constants: Constants,
    has_capacitance: bool,
    origin: Origin,
    length: f64,
    unit: Unit,
    earth: EarthModel,
    rating: Option<f64>,
    pub(super) is_switch: bool,
    /// By terminal.
    pub(super) is_open: [bool; 2],
}

impl Element for Line {
    const CLASS: &str = "line";
    const PROPERTIES: &str = "bus1 bus2 linecode length phases r1 x1 r0 x0 c1 c0 rmatrix xmatrix \
        cmatrix switch rg xg rho geometry units spacing wires earthmodel cncables tscables b1 b0 \
        seasons ratings linetype normamps emergamps faultrate pctperm repair basefreq enabled like";
    const HARMLESS: &str = "rg xg seasons ratings linetype emergamps faultrate pctperm repair";
    const ONLY: &[(&str, &str)] = &[("rho", "100")];

    fn new(circuit: &Circuit) -> Self {
        Self {
            buses: Default::default(),
            constants: Constants::new(),
            has_capacitance: false,
            origin: Origin::Own(None),
            length: 1.0,
            unit: None,
            earth: circuit.earth,
            rating: None,
            is_switch: false,
            is_open: [false; 2],
        }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &Circuit) -> Read<bool> {
        match property {
            "bus1" => self.buses[0] = value.bus()?,
            "bus2" => self.buses[1] = value.bus()?,
            "length" => self.length = value.positive()?,
            "earthmodel" => self.earth = value.earth_model()?,
            "normamps" => self.rating = rating(value)?,
            "phases" => self.set_phases(value, circuit)?,
            "units" => {
                self.unit = value.unit()?;
                if let Origin::Own(unit @ None) = &mut self.origin {
                    *unit = self.unit;
                }
            }
            "linecode" => self.take_code(&circuit.codes[circuit.codes.find(value)?].element),
            "geometry" => {
                let index = circuit.geometries.find(value)?;
                self.origin = Origin::Geometry(index);
                self.rating = circuit.geometries[index].element.rating;
            }
            "switch" => {
                self.is_switch = value.flag()?;
                if self.is_switch {
                    self.constants.ohms = [Complex::new(1.0, 1.0); 2];
                    self.constants.nanofarads = [1.1, 1.0];
                    (self.constants.has_matrices, self.constants.is_stale) = (false, true);
                    (self.length, self.origin, self.unit) = (0.001, Origin::Own(None), None);
                }
            }
            _ if self.constants.set(property, value, circuit.frequency)? => {
                self.has_capacitance |= property.starts_with(['c', 'b']);
                (self.origin, self.unit) = (Origin::Own(None), None);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// OpenDSS copies the constants and the length, but not their units.
    fn copy_from(&mut self, other: Self, name: &Value) -> Read {
        if matches!(other.origin, Origin::Geometry(_)) {
            return Err(cannot_copy("the geometry", name));
        }
        if other.constants.is_stale {
            return Err(cannot_copy("the sequence values", name));
        }
        (self.constants, self.has_capacitance) = (other.constants, other.has_capacitance);
        (self.length, self.rating) = (other.length, other.rating);
        Ok(())
    }
}

impl Line {
    fn take_code(&mut self, code: &LineCode) {
        let phases = code.constants.phases();
        if !code.constants.has_matrices {
            self.constants = code.constants.clone();
            rebuild(&mut self.constants, phases);
        } else if self.constants.is_stale {
            // As in OpenDSS, a switch keeps its own impedance, and takes only the code's phases.
            self.constants.impedance = Matrix::zeros(phases);
        } else {
            self.constants = code.constants.clone();
        }
        (self.origin, self.rating) = (Origin::Code(code.unit), code.rating);
    }

    fn set_phases(&mut self, value: &Value, circuit: &Circuit) -> Read {
        let phases = value.count(MOST_CONDUCTORS)?;
        let fixed = match self.origin {
            Origin::Geometry(index) => circuit.geometries[index].element.conductors(),
            _ if self.constants.has_matrices || phases == self.constants.phases() => {
                self.constants.phases()
            }
            _ => {
                rebuild(&mut self.constants, phases);
                phases
            }
        };
        if phases == fixed {
            return Ok(());
        }
        let error = value.error(format!("the line's matrices have {fixed} phases, not {phases}"));
        Err(error.help("give it a line code or a geometry with as many phases"))
    }

    /// Ohms and farads, for the whole length.
    fn matrices(&self, circuit: &Circuit) -> Read<(Matrix, Matrix)> {
        let per = match self.origin {
            Origin::Own(unit) | Origin::Code(unit) => unit,
            Origin::Geometry(index) => {
                let (ohms, farads) = circuit.geometries[index].matrices(self.earth, circuit)?;
                let metres = self.length * self.unit.unwrap_or(1.0);
                return Ok((ohms.scaled(metres), farads.scaled(metres)));
            }
        };
        let mut constants = self.constants.clone();
        if constants.is_stale {
            if !self.has_capacitance {
                constants.nanofarads = constants.nanofarads.map(|c| c * ratio(self.unit, KILOFOOT));
            }
            rebuild(&mut constants, self.constants.phases());
        }
        let length = self.length * ratio(self.unit, per);
        Ok((constants.impedance.scaled(length), constants.capacitance.scaled(length * 1e-9)))
    }
}

/// A line of one phase, unlike a line code, takes the positive sequence alone.
fn rebuild(constants: &mut Constants, phases: usize) {
    if phases == 1 {
        (constants.ohms[1], constants.nanofarads[1]) = (constants.ohms[0], constants.nanofarads[0]);
    }
    constants.rebuild(phases);
}

/// How many of `other` make one `unit`. If either is not stated, they are taken to be the same.
fn ratio(unit: Unit, other: Unit) -> f64 {
    unit.zip(other).map_or(1.0, |(unit, other)| unit / other)
}

impl Entry<Line> {
    pub(super) fn model(&self, circuit: &Circuit) -> Read<feeder::Line> {
        let (impedance, capacitance) = self.element.matrices(circuit)?;
        let order = impedance.order();
        self.element.buses.iter().try_for_each(|bus| self.check_nodes(bus, order))?;
        let [from, to] = self.element.buses.each_ref().map(|bus| bus.terminal(order, order));
        let (name, place, rating) = (self.name.clone(), self.place.clone(), self.element.rating);
        Ok(feeder::Line { name, place, from, to, impedance, capacitance, rating })
    }

    /// Phases that were given no node take their own number, which a written one may have taken.
    fn check_nodes(&self, bus: &Bus, phases: usize) -> Read {
        let written = bus.nodes.len();
        if !bus.nodes.iter().any(|&node| (written + 1..=phases.min(3)).contains(&node.into())) {
            return Ok(());
        }
        let (origin, help) = match self.element.origin {
            Origin::Own(_) => ("", format!("give it `phases={written}`")),
            Origin::Code(_) => {
                (" from its line code", format!("use a line code with `nphases={written}`"))
            }
            Origin::Geometry(_) => {
                (" from its geometry", format!("use a geometry with `nphases={written}`"))
            }
        };
        let problem = format!(
            "line `{}` has {phases} phases{origin}, but names only {written} of `{}`",
            self.name, bus.name
        );
        Err(self.place.error(problem).help(help + ", or name a node for each phase"))
    }
}

/// Ohms and nanofarads, for each unit of length.
#[derive(Clone)]
struct Constants {
    /// In positive and in zero sequence.
    ohms: [Complex; 2],
    nanofarads: [f64; 2],
    impedance: Matrix,
    capacitance: Matrix,
    /// Whether the matrices were given, and so do not follow the sequence values.
    has_matrices: bool,
    /// Whether sequence values were given that are not yet in the matrices.
    is_stale: bool,
}

impl Constants {
    /// OpenDSS's default: 1,000 feet of 336 kcmil ACSR.
    fn new() -> Self {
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

    fn phases(&self) -> usize {
        self.impedance.order()
    }

    /// Makes the matrices from the sequence values.
    fn rebuild(&mut self, phases: usize) {
        let ([z1, z0], [c1, c0]) = (self.ohms, self.nanofarads);
        self.impedance = Matrix::from_sequence(phases, z1, z0);
        self.capacitance = Matrix::from_sequence(phases, c1.into(), c0.into());
        (self.has_matrices, self.is_stale) = (false, false);
    }

    /// Sets a sequence value or a matrix, or gives `false` if the property is neither.
    fn set(&mut self, property: &str, value: &Value, frequency: f64) -> Read<bool> {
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
    constants: Constants,
    unit: Unit,
    rating: Option<f64>,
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
    fn copy_from(&mut self, other: Self, name: &Value) -> Read {
        if other.constants.has_matrices {
            return Err(cannot_copy("the matrices", name));
        }
        *self = Self { unit: self.unit, ..other };
        Ok(())
    }

    fn finish_edit(&mut self, _: &mut Circuit) {
        if !self.constants.has_matrices {
            self.constants.rebuild(self.constants.phases());
        }
    }
}

/// The amperes of `normamps`, where zero or less means that they are not known.
pub(super) fn rating(value: &Value) -> Read<Option<f64>> {
    Ok(Some(value.number()?).filter(|&amperes| amperes > 0.0))
}
