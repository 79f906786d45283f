//! `wiredata` and `linegeometry`

use super::Read;
use super::circuit::{Circuit, Element, Entry};
use super::line::rating;
use super::value::{MOST_CONDUCTORS, Unit, Value};
use crate::feeder::{EarthModel, Geometry, Matrix, Wire};

const AC_OVER_DC: f64 = 1.02;
/// That of a solid round wire.
const GMR_OVER_RADIUS: f64 = 0.7788;
const FOOT: f64 = 0.3048;

/// Of each pair of values, the first that is given also sets the other.
#[derive(Clone, Default)]
pub(super) struct WireData {
    /// To direct and to alternating current.
    ohms: Option<[f64; 2]>,
    per: Unit,
    /// The geometric mean and the outer radius, and their units.
    radii: Option<[f64; 2]>,
    units: [Unit; 2],
    rating: Option<f64>,
}

impl Element for WireData {
    const CLASS: &str = "wiredata";
    const PROPERTIES: &str = "rdc rac runits gmrac gmrunits radius radunits normamps emergamps \
        diam seasons ratings capradius like";
    const HARMLESS: &str = "emergamps seasons ratings";
    const IS_DATA: bool = true;

    fn new(_: &Circuit) -> Self {
        Self::default()
    }

    fn set(&mut self, property: &str, value: &Value, _: &Circuit) -> Read<bool> {
        let set = |pair: &mut Option<[f64; 2]>, at: usize, number: f64, shares: [f64; 2]| {
            pair.get_or_insert(shares.map(|share| number * share / shares[at]))[at] = number;
        };
        let (ohms, radii) = ([1.0, AC_OVER_DC], [GMR_OVER_RADIUS, 1.0]);
        match property {
            "rdc" => set(&mut self.ohms, 0, value.positive()?, ohms),
            "rac" => set(&mut self.ohms, 1, value.positive()?, ohms),
            "gmrac" => set(&mut self.radii, 0, value.positive()?, radii),
            "radius" => set(&mut self.radii, 1, value.positive()?, radii),
            "diam" => set(&mut self.radii, 1, value.positive()? / 2.0, radii),
            "runits" => self.per = value.unit()?,
            "gmrunits" | "radunits" => {
                let unit = value.unit()?;
                self.units = self.units.map(|known| known.or(unit));
                self.units[usize::from(property == "radunits")] = unit;
            }
            "normamps" => self.rating = rating(value)?,
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl Entry<WireData> {
    fn positioned(&self, x: f64, height: f64, earth: EarthModel) -> Read<Wire> {
        let WireData { ohms, per, radii, units, .. } = self.element;
        let ([direct, alternating], radii) = ohms.zip(radii).ok_or_else(|| {
            let problem = format!("wiredata `{}` lacks a resistance or a size", self.name);
            self.place.error(problem).help("give `rac` or `rdc`, and `gmrac` or `diam`")
        })?;
        let ohms = if earth == EarthModel::Deri { direct * AC_OVER_DC } else { alternating };
        let [gmr, radius] = [0, 1].map(|at| radii[at] * units[at].unwrap_or(1.0));
        Ok(Wire { x, height, resistance: ohms / per.unwrap_or(1.0), gmr, radius })
    }
}

#[derive(Clone, Default)]
struct Position {
    wire: Option<usize>,
    x: f64,
    height: f64,
    /// In metres; none until the conductor is chosen or given a unit.
    unit: Option<f64>,
}

#[derive(Clone)]
pub(super) struct LineGeometry {
    positions: Vec<Position>,
    active: usize,
    latest_unit: f64,
    phases: usize,
    is_reduced: bool,
    pub(super) rating: Option<f64>,
}

impl Element for LineGeometry {
    const CLASS: &str = "linegeometry";
    const PROPERTIES: &str = "nconds nphases cond wire x h units normamps emergamps reduce spacing \
        wires cncable tscable cncables tscables seasons ratings linetype like";
    const HARMLESS: &str = "emergamps seasons ratings linetype";
    const IS_DATA: bool = true;

    fn new(_: &Circuit) -> Self {
        let positions = vec![Position::default(); 3];
        Self { positions, active: 0, latest_unit: FOOT, phases: 3, is_reduced: false, rating: None }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &Circuit) -> Read<bool> {
        match property {
            "nconds" => {
                self.positions = vec![Position::default(); value.count(MOST_CONDUCTORS)?];
                (self.active, self.latest_unit) = (0, FOOT);
            }
            "nphases" => self.phases = value.count(MOST_CONDUCTORS)?,
            "cond" => {
                self.active = value.count(self.positions.len())? - 1;
                self.positions[self.active].unit.get_or_insert(self.latest_unit);
            }
            "wire" => self.set_wire(self.active, value, circuit)?,
            "wires" => {
                for (at, wire) in value.list_of(self.positions.len())?.iter().enumerate() {
                    self.set_wire(at, wire, circuit)?;
                }
            }
            "x" => self.positions[self.active].x = value.number()?,
            "h" => self.positions[self.active].height = value.number()?,
            "units" => {
                self.latest_unit = value.unit()?.unwrap_or(1.0);
                self.positions[self.active].unit = Some(self.latest_unit);
            }
            "normamps" => self.rating = rating(value)?,
            "reduce" => self.is_reduced = value.flag()?,
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl LineGeometry {
    /// How many a line with this geometry has.
    pub(super) fn conductors(&self) -> usize {
        if self.is_reduced { self.phases.min(self.positions.len()) } else { self.positions.len() }
    }

    fn set_wire(&mut self, at: usize, wire: &Value, circuit: &Circuit) -> Read {
        let index = circuit.wires.find(wire)?;
        self.positions[at].wire = Some(index);
        if at == 0 {
            self.rating = self.rating.or(circuit.wires[index].element.rating);
        }
        Ok(())
    }
}

impl Entry<LineGeometry> {
    /// Ohms and farads per metre.
    pub(super) fn matrices(&self, earth: EarthModel, circuit: &Circuit) -> Read<(Matrix, Matrix)> {
        let error = |problem: &str| self.place.error(format!("geometry `{}` {problem}", self.name));
        let wires = self.element.positions.iter().zip(1..).map(|(position, number)| {
            let wire = position.wire.ok_or_else(|| {
                let help = format!("add `cond={number} wire=NAME x=X h=HEIGHT`");
                error(&format!("has no wire for conductor {number}")).help(help)
            })?;
            let unit = position.unit.unwrap_or(1.0);
            circuit.wires[wire].positioned(position.x * unit, position.height * unit, earth)
        });
        let (wires, conductors) = (wires.collect::<Read<_>>()?, self.element.conductors());
        let geometry = Geometry { wires, conductors, earth, resistivity: 100.0 };
        geometry.matrices(circuit.frequency).ok_or_else(|| {
            error("has wires that touch each other or the ground").help("check `x`, `h` and units")
        })
    }
}
