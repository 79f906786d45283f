//! Fixed impedances: `reactor` and `fault`.

use std::f64::consts::TAU;

use super::Read;
use super::circuit::Circuit;
use super::class::{Element, Entry};
use super::value::{Bus, MOST_CONDUCTORS, Value};
use crate::feeder::{BranchKind, Complex, Connection, Line, Matrix, Model, SQRT_3, Terminal};

/// Where the phases of a reactor, a capacitor or a fault begin and end.
#[derive(Clone)]
pub(super) struct Ends {
    pub(super) bus: Bus,
    /// Unless it is given, each phase of a wye ends in the ground.
    far_bus: Option<Bus>,
    pub(super) phases: usize,
    pub(super) connection: Connection,
}

impl Ends {
    pub(super) fn new(phases: usize) -> Self {
        Self { bus: Bus::default(), far_bus: None, phases, connection: Connection::Wye }
    }

    pub(super) fn set(&mut self, property: &str, value: &Value) -> Read<bool> {
        match property {
            "bus1" => {
                // A far end on the same bus goes back to the ground.
                self.far_bus.take_if(|far| far.name.eq_ignore_ascii_case(&self.bus.name));
                self.bus = value.bus()?;
            }
            "bus2" => self.far_bus = Some(value.bus()?),
            "phases" => self.phases = value.count(MOST_CONDUCTORS)?,
            "conn" => self.connection = value.connection()?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// `like` copies all but the buses.
    pub(super) fn like(&self, other: &Self) -> Self {
        Self { phases: other.phases, connection: other.connection, ..self.clone() }
    }

    /// The volts across one phase, at a rating of so many `kv`.
    pub(super) fn phase_voltage(&self, kv: f64) -> f64 {
        kv * 1e3 / if self.connection == Connection::Wye && self.phases > 1 { SQRT_3 } else { 1.0 }
    }

    pub(super) fn terminals(&self) -> [Terminal; 2] {
        let Self { bus, phases, connection, .. } = self;
        let far = match (connection, &self.far_bus) {
            (Connection::Delta, _) => {
                let nodes = bus.connected(*connection, *phases).nodes;
                Terminal::new(
                    &bus.name,
                    Vec::from_iter((1..=*phases).map(|at| nodes[at % nodes.len()])),
                )
            }
            (_, Some(far)) => far.terminal(*phases, *phases),
            (_, None) => bus.ground(*phases),
        };
        [bus.terminal(*phases, *phases), far]
    }
}

impl<T: Element> Entry<T> {
    /// Adds it as an `impedance` between its `ends`, unless it is open.
    pub(super) fn add_impedance(
        &self,
        model: &mut Model,
        name: String,
        ends: &Ends,
        impedance: Matrix,
    ) -> Read {
        let reactor = Line::new(name, self.place.clone(), ends.terminals(), impedance);
        model.reactors.extend(self.is_closed(ends.phases)?.then_some(reactor));
        Ok(())
    }
}

/// The same `ohms` in each of so many phases.
pub(super) fn uncoupled(phases: usize, ohms: Complex) -> Matrix {
    Matrix::from_sequence(phases, ohms, ohms)
}

/// The way in which its impedance was last given.
#[derive(Clone, Copy)]
enum Given {
    Kvar,
    Ohms,
    Matrices,
    Sequences,
}

#[derive(Clone)]
pub(super) struct Reactor {
    ends: Ends,
    given: Given,
    kv: f64,
    kvar: f64,
    ohms: Complex,
    /// The ohms of a resistor across each phase, or zero.
    bypass: f64,
    /// Of resistance and of reactance, which may lie in parallel.
    matrices: [Option<Matrix>; 2],
    is_parallel: bool,
    z1: Complex,
    z0: Option<Complex>,
}

impl Element for Reactor {
    const CLASS: &str = "reactor";
    const PROPERTIES: &str = "bus1 bus2 phases kvar kv conn rmatrix xmatrix parallel r x rp z1 z2 \
        z0 z rcurve lcurve lmh normamps emergamps faultrate pctperm repair basefreq enabled like";
    const HARMLESS: &str = "normamps emergamps faultrate pctperm repair";
    const KIND: Option<BranchKind> = Some(BranchKind::Reactor);

    fn new(_: &Circuit) -> Self {
        let (ohms, bypass, matrices, is_parallel, z1, z0) = Default::default();
        let (ends, given, kv, kvar) = (Ends::new(3), Given::Kvar, 12.47, 100.0);
        Self { ends, given, kv, kvar, ohms, bypass, matrices, is_parallel, z1, z0 }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        match property {
            "kv" => self.kv = value.positive()?,
            "kvar" => (self.kvar, self.given) = (value.number()?, Given::Kvar),
            "r" => self.ohms.re = value.number()?,
            "x" => (self.ohms.im, self.given) = (value.number()?, Given::Ohms),
            "z" => (self.ohms, self.given) = (value.complex()?, Given::Ohms),
            "lmh" => {
                self.ohms.im = value.number()? * 1e-3 * TAU * circuit.options.frequency;
                self.given = Given::Ohms;
            }
            "rp" => self.bypass = value.number()?,
            "rmatrix" | "xmatrix" => {
                self.matrices[usize::from(property == "xmatrix")] =
                    Some(value.matrix(self.ends.phases)?);
                self.given = Given::Matrices;
            }
            "parallel" => self.is_parallel = value.flag()?,
            "z1" => (self.z1, self.given) = (value.complex()?, Given::Sequences),
            "z2" if value.complex()? == self.z1 => {}
            "z0" => self.z0 = Some(value.complex()?),
            _ => return self.ends.set(property, value),
        }
        Ok(true)
    }

    fn copy_from(&mut self, other: Self, _: &Value) -> Read {
        *self = Self { ends: self.ends.like(&other.ends), ..other };
        Ok(())
    }

    fn phases_at(&self, terminal: usize, _: &Circuit) -> Option<Terminal> {
        self.ends.terminals().into_iter().nth(terminal)
    }
}

impl Reactor {
    fn impedance(&self) -> Option<Matrix> {
        let phases = self.ends.phases;
        let bypassed = |ohms: Complex| match self.bypass {
            0.0 => Some(uncoupled(phases, ohms)),
            bypass => Some(uncoupled(phases, ohms * bypass / (ohms + bypass))),
        };
        match (self.given, &self.matrices) {
            (Given::Kvar, _) => {
                let volts = self.ends.phase_voltage(self.kv);
                bypassed(Complex::new(
                    self.ohms.re,
                    volts * volts * phases as f64 / (self.kvar * 1e3),
                ))
            }
            (Given::Ohms, _) => bypassed(self.ohms),
            (Given::Sequences, _) if phases == 3 => {
                Some(Matrix::from_sequence(3, self.z1, self.z0.unwrap_or(self.z1)))
            }
            (Given::Matrices, [Some(r), Some(x)]) if [r.order(), x.order()] == [phases; 2] => {
                let joined = |r: &Matrix, x: &Matrix, j| {
                    Matrix::from_fn(phases, |i, k| r[(i, k)] + j * x[(i, k)])
                };
                match self.is_parallel {
                    true => joined(&r.inverse()?, &x.inverse()?, -Complex::I).inverse(),
                    false => Some(joined(r, x, Complex::I)),
                }
            }
            _ => None,
        }
    }
}

impl Entry<Reactor> {
    pub(super) fn add_to(&self, model: &mut Model) -> Read {
        let help = "give `r` and `x`; both matrices, after `phases`; or `z1` for three phases";
        let impedance = self.element.impedance();
        let impedance =
            impedance.ok_or_else(|| self.error("has no usable impedance").help(help))?;
        self.add_impedance(model, self.name.clone(), &self.element.ends, impedance)
    }
}

/// A short circuit that stands from the start.
#[derive(Clone)]
pub(super) struct Fault {
    ends: Ends,
    ohms: f64,
    /// Whether it begins only at some time of a study.
    is_later: bool,
}

impl Element for Fault {
    const CLASS: &str = "fault";
    const PROPERTIES: &str = "bus1 bus2 phases r %stddev gmatrix ontime temporary minamps normamps \
        emergamps faultrate pctperm repair basefreq enabled like";
    const HARMLESS: &str = "%stddev temporary minamps normamps emergamps faultrate pctperm repair";

    fn new(_: &Circuit) -> Self {
        Self { ends: Ends::new(1), ohms: 1e-4, is_later: false }
    }

    fn set(&mut self, property: &str, value: &Value, _: &mut Circuit) -> Read<bool> {
        match property {
            "r" => self.ohms = Some(value.number()?).filter(|&ohms| ohms != 0.0).unwrap_or(1e-4),
            "ontime" => self.is_later |= value.number()? > 0.0,
            _ => return self.ends.set(property, value),
        }
        Ok(true)
    }

    fn copy_from(&mut self, other: Self, _: &Value) -> Read {
        *self = Self { ends: self.ends.like(&other.ends), ..other };
        Ok(())
    }
}

impl Entry<Fault> {
    pub(super) fn add_to(&self, model: &mut Model) -> Read {
        let Fault { ref ends, ohms, is_later } = self.element;
        if is_later {
            model.notices.push(self.error("is passed over, since it begins only during a study"));
            return Ok(());
        }
        self.add_impedance(
            model,
            format!("fault.{}", self.name),
            ends,
            uncoupled(ends.phases, ohms.into()),
        )
    }
}
