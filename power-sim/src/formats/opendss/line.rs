//! `line` and `linecode`, which share their constants per unit of length.
//!
//! Each line keeps its own earth model. OpenDSS may reuse another line's for a spacing, or for a
//! geometry that is shared or copied.

use std::f64::consts::TAU;

use super::Read;
use super::circuit::Circuit;
use super::class::{Element, Entry, cannot_copy};
use super::value::{Bus, MOST_CONDUCTORS, Unit, Value};
use super::wires::LineGeometry;
use crate::feeder::{self, BranchKind, Complex, EarthModel, Matrix, Model, Switch, Terminal};

const KILOFOOT: Unit = Some(304.8);

/// Where its impedance comes from.
#[derive(Clone)]
enum Origin {
    /// Its own constants, which are per the first unit that is stated after them.
    Own(Unit),
    /// A copy of a line code's constants, which are per this unit.
    Code(Unit),
    Geometry(usize),
    /// A geometry of its own, from a spacing and wires.
    Spacing(Box<LineGeometry>),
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
    /// The earth's ohm-metres, if it names them.
    resistivity: Option<f64>,
    is_switch: bool,
}

impl Element for Line {
    const CLASS: &str = "line";
    const PROPERTIES: &str = "bus1 bus2 linecode length phases r1 x1 r0 x0 c1 c0 rmatrix xmatrix \
        cmatrix switch rg xg rho geometry units spacing wires earthmodel cncables tscables b1 b0 \
        seasons ratings linetype normamps emergamps faultrate pctperm repair basefreq enabled like";
    const HARMLESS: &str = "rg xg seasons ratings linetype emergamps faultrate pctperm repair";
    const KIND: Option<BranchKind> = Some(BranchKind::Line);

    fn new(circuit: &Circuit) -> Self {
        Self {
            buses: Default::default(),
            constants: Constants::new(),
            has_capacitance: false,
            origin: Origin::Own(None),
            length: 1.0,
            unit: None,
            earth: circuit.options.earth,
            rating: None,
            is_switch: false,
            resistivity: None,
        }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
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
            "linecode" => self.take_code(circuit.codes.named(value)?),
            "rho" => self.resistivity = Some(value.positive()?),
            "spacing" => {
                self.origin =
                    Origin::Spacing(LineGeometry::spaced(circuit.spacings.named(value)?).into());
            }
            "wires" | "cncables" | "tscables" => {
                let Origin::Spacing(geometry) = &mut self.origin else {
                    let error = value.error(format!("`{property}` comes before any `spacing`"));
                    return Err(error.help("name the spacing first"));
                };
                geometry.set(property, value, circuit)?;
                self.rating = geometry.rating;
            }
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
            _ if self.constants.set(property, value, circuit.options.frequency)? => {
                self.has_capacitance |= property.starts_with(['c', 'b']);
                (self.origin, self.unit) = (Origin::Own(None), None);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The earth of a line becomes that of its geometry, and so of all other lines that share it.
    fn finish_edit(&mut self, circuit: &mut Circuit) {
        let geometry = match &mut self.origin {
            Origin::Geometry(index) => &mut circuit.geometries[*index].element,
            Origin::Spacing(own) => own,
            _ => return,
        };
        geometry.resistivity = self.resistivity.unwrap_or(geometry.resistivity);
    }

    fn phases_at(&self, terminal: usize, circuit: &Circuit) -> Option<Terminal> {
        let phases = self.phases(circuit);
        Some(self.buses.get(terminal)?.terminal(phases, phases))
    }

    /// OpenDSS copies the constants and the length, but not their units.
    fn copy_from(&mut self, other: Self, name: &Value) -> Read {
        if matches!(other.origin, Origin::Geometry(_) | Origin::Spacing(_)) {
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

    fn geometry<'a>(&'a self, circuit: &'a Circuit) -> Option<&'a LineGeometry> {
        match &self.origin {
            Origin::Geometry(index) => Some(&circuit.geometries[*index].element),
            Origin::Spacing(own) => Some(own),
            _ => None,
        }
    }

    fn phases(&self, circuit: &Circuit) -> usize {
        self.geometry(circuit).map_or(self.constants.phases(), LineGeometry::conductors)
    }

    fn set_phases(&mut self, value: &Value, circuit: &Circuit) -> Read {
        let phases = value.count(MOST_CONDUCTORS)?;
        let is_free = self.geometry(circuit).is_none() && !self.constants.has_matrices;
        if is_free && phases != self.constants.phases() {
            rebuild(&mut self.constants, phases);
        }
        let fixed = self.phases(circuit);
        if phases == fixed {
            return Ok(());
        }
        let error = value.error(format!("the line's matrices have {fixed} phases, not {phases}"));
        Err(error.help("give it a line code or a geometry with as many phases"))
    }

    /// Ohms and farads for the whole length, from constants that are `per` some unit.
    fn matrices(&self, per: Unit) -> (Matrix, Matrix) {
        let mut constants = self.constants.clone();
        if constants.is_stale {
            if !self.has_capacitance {
                constants.nanofarads = constants.nanofarads.map(|c| c * ratio(self.unit, KILOFOOT));
            }
            rebuild(&mut constants, self.constants.phases());
        }
        let length = self.length * ratio(self.unit, per);
        (constants.impedance.scaled(length), constants.capacitance.scaled(length * 1e-9))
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
    /// One that is disabled counts as an open switch, which explains what lies dead behind it.
    pub(super) fn add_to(&self, model: &mut Model, circuit: &Circuit) -> Read {
        let (line, order) = (&self.element, self.element.phases(circuit));
        let [from, to] = line.buses.each_ref().map(|bus| bus.terminal(order, order));
        let (name, place, rating) = (self.name.clone(), self.place.clone(), line.rating);
        if !self.is_enabled {
            let resistance = Switch::MICRO_OHM;
            if line
                .buses
                .iter()
                .all(|bus| !bus.name.is_empty() && self.check_nodes(bus, order).is_ok())
            {
                model.switches.push(Switch {
                    name,
                    place,
                    from,
                    to,
                    closed: false,
                    resistance,
                    rating,
                });
            }
            return Ok(());
        }
        line.buses.iter().try_for_each(|bus| self.check_nodes(bus, order))?;
        let ((impedance, capacitance), unit) = match (&line.origin, line.geometry(circuit)) {
            (&Origin::Own(per) | &Origin::Code(per), _) => (line.matrices(per), line.unit.or(per)),
            (origin, geometry) => {
                let error = |problem: &str| match origin {
                    Origin::Geometry(index) => circuit.geometries[*index].error(problem),
                    _ => self.error(problem),
                };
                let geometry = geometry.expect("a line has constants or a geometry");
                let (ohms, farads) = geometry.matrices(line.earth, circuit, error)?;
                let metres = line.length * line.unit.unwrap_or(1.0);
                ((ohms.scaled(metres), farads.scaled(metres)), line.unit.or(Some(1.0)))
            }
        };
        // Lines that stand for switches are seldom given a unit.
        let is_short =
            line.is_switch || line.length <= 0.001 || impedance[(0, 0)].l1_norm() < 0.005;
        let length = unit.map(|unit| unit * line.length).or(is_short.then_some(0.0));
        let open =
            (0..2 * order).filter(|at| self.open[at / order] >> (at % order) & 1 == 1).collect();
        model.lines.push(feeder::Line {
            name,
            place,
            from,
            to,
            impedance,
            capacitance,
            rating,
            length,
            open,
        });
        Ok(())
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
            Origin::Geometry(_) | Origin::Spacing(_) => {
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

    /// Grounds a conductor, and takes it out of the matrices.
    fn remove(&mut self, neutral: usize) {
        let order = self.phases();
        let last =
            |at: usize| if at + 1 == order { neutral } else { at + usize::from(at >= neutral) };
        let (z, c) = (&self.impedance, &self.capacitance);
        (self.impedance, self.capacitance) = (
            Matrix::from_fn(order, |i, j| z[(last(i), last(j))]).reduced(order - 1),
            Matrix::from_fn(order - 1, |i, j| c[(last(i), last(j))]),
        );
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
    /// The conductor that `kron` removes, from 1; or 0 for none.
    neutral: usize,
}

impl Element for LineCode {
    const CLASS: &str = "linecode";
    const PROPERTIES: &str = "nphases r1 x1 r0 x0 c1 c0 units rmatrix xmatrix cmatrix basefreq \
        normamps emergamps faultrate pctperm repair kron rg xg rho neutral b1 b0 seasons ratings \
        linetype like";
    const HARMLESS: &str = "emergamps faultrate pctperm repair rg xg rho seasons ratings linetype";
    const IS_DATA: bool = true;

    fn new(_: &Circuit) -> Self {
        Self { constants: Constants::new(), unit: None, rating: None, neutral: 3 }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        match property {
            "nphases" => match value.count(MOST_CONDUCTORS)? {
                same if same == self.constants.phases() => self.constants.has_matrices = false,
                other => {
                    self.constants.rebuild(other);
                    self.neutral = other;
                }
            },
            "neutral" if value.number()? == 0.0 => self.neutral = 0,
            "neutral" => self.neutral = value.count(self.constants.phases())?,
            "kron"
                if value.flag()? && self.constants.has_matrices && self.constants.phases() > 1 =>
            {
                if let Some(neutral) = std::mem::take(&mut self.neutral).checked_sub(1) {
                    self.constants.remove(neutral);
                }
            }
            "kron" => {}
            "units" => self.unit = value.unit()?,
            "normamps" => self.rating = rating(value)?,
            _ => return self.constants.set(property, value, circuit.options.frequency),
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
