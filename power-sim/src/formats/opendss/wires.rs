//! Wires and cables, and the `linespacing` and `linegeometry` that say where they lie.

use std::f64::consts::PI;

use gridwitness_sim_core::Diagnostic;

use super::Read;
use super::circuit::Circuit;
use super::class::{Element, Entry};
use super::line::rating;
use super::value::{MOST_CONDUCTORS, Unit, Value};
use crate::feeder::{Cable, EarthModel, Geometry, Matrix, Screen, Wire};

/// The ohm-metres of a copper tape.
const COPPER: f64 = 2.3718e-8;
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
    charged_radius: Option<f64>,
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

    fn set(&mut self, property: &str, value: &Value, _: &mut Circuit) -> Read<bool> {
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
            "capradius" => self.charged_radius = Some(value.positive()?),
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

impl WireData {
    /// At the origin; none if it lacks a resistance or a size.
    fn wire(&self, earth: EarthModel) -> Option<Wire> {
        let ([direct, alternating], radii) = self.ohms.zip(self.radii)?;
        let ohms = if earth == EarthModel::Deri { direct * AC_OVER_DC } else { alternating };
        let [gmr, radius] = [0, 1].map(|at| radii[at] * self.units[at].unwrap_or(1.0));
        let charged_radius =
            self.charged_radius.map_or(radius, |it| it * self.units[1].unwrap_or(1.0));
        let resistance = ohms / self.per.unwrap_or(1.0);
        Some(Wire { x: 0.0, height: 0.0, resistance, gmr, radius, charged_radius, cable: None })
    }
}

/// What both kinds of cable have. Sizes are in the unit of the core's radius.
#[derive(Clone)]
struct Insulated {
    core: WireData,
    permittivity: f64,
    layer: Option<f64>,
    over_insulation: Option<f64>,
    over_all: Option<f64>,
}

impl Insulated {
    fn new() -> Self {
        let (core, layer, over_insulation, over_all) = Default::default();
        Self { core, permittivity: 2.3, layer, over_insulation, over_all }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        match property {
            "epsr" => self.permittivity = value.positive()?,
            "inslayer" => self.layer = Some(value.positive()?),
            "diains" => self.over_insulation = Some(value.positive()?),
            "diacable" => self.over_all = Some(value.positive()?),
            _ => return self.core.set(property, value, circuit),
        }
        Ok(true)
    }

    fn metres(&self, size: f64) -> f64 {
        size * self.core.units[1].unwrap_or(1.0)
    }

    /// With a screen of these ohms per metre and this `diameter`.
    fn wire(
        &self,
        earth: EarthModel,
        screen: Screen,
        resistance: f64,
        diameter: f64,
    ) -> Option<Wire> {
        let outer = self.over_insulation? / 2.0;
        let (thickness, radius) = (outer / (outer - self.layer?), self.metres(diameter) / 2.0);
        let cable =
            Cable { permittivity: self.permittivity, thickness, screen, resistance, radius };
        Some(Wire { cable: Some(cable), ..self.core.wire(earth)? })
    }
}

#[derive(Clone)]
pub(super) struct CnData {
    cable: Insulated,
    strands: usize,
    /// Of one strand.
    diameter: Option<f64>,
    gmr: Option<f64>,
    ohms: Option<f64>,
}

impl Element for CnData {
    const CLASS: &str = "cndata";
    const PROPERTIES: &str = "k diastrand gmrstrand rstrand epsr inslayer diains diacable rdc rac \
        runits gmrac gmrunits radius radunits normamps emergamps diam seasons ratings capradius like";
    const HARMLESS: &str = "emergamps seasons ratings";
    const IS_DATA: bool = true;

    fn new(_: &Circuit) -> Self {
        Self { cable: Insulated::new(), strands: 2, diameter: None, gmr: None, ohms: None }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        match property {
            "k" => self.strands = value.count(10_000)?,
            "diastrand" => {
                let diameter = *self.diameter.insert(value.positive()?);
                self.gmr.get_or_insert(GMR_OVER_RADIUS * diameter / 2.0);
            }
            "gmrstrand" => self.gmr = Some(value.positive()?),
            "rstrand" => self.ohms = Some(value.positive()?),
            _ => return self.cable.set(property, value, circuit),
        }
        Ok(true)
    }
}

impl CnData {
    fn wire(&self, earth: EarthModel) -> Option<Wire> {
        let (core, count) = (&self.cable.core, self.strands as f64);
        let screen = Screen::Strands(count, self.gmr? * core.units[0].unwrap_or(1.0));
        let resistance = self.ohms? / count / core.per.unwrap_or(1.0);
        self.cable.wire(earth, screen, resistance, self.cable.over_all? - self.diameter?)
    }
}

#[derive(Clone)]
pub(super) struct TsData {
    cable: Insulated,
    /// Of the tape.
    diameter: Option<f64>,
    layer: Option<f64>,
    percent_lap: f64,
}

impl Element for TsData {
    const CLASS: &str = "tsdata";
    const PROPERTIES: &str = "diashield tapelayer tapelap epsr inslayer diains diacable rdc rac \
        runits gmrac gmrunits radius radunits normamps emergamps diam seasons ratings capradius like";
    const HARMLESS: &str = CnData::HARMLESS;
    const IS_DATA: bool = true;

    fn new(_: &Circuit) -> Self {
        Self { cable: Insulated::new(), diameter: None, layer: None, percent_lap: 20.0 }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        match property {
            "diashield" => self.diameter = Some(value.positive()?),
            "tapelayer" => self.layer = Some(value.positive()?),
            "tapelap" => self.percent_lap = value.number()?,
            _ => return self.cable.set(property, value, circuit),
        }
        Ok(true)
    }
}

impl TsData {
    fn wire(&self, earth: EarthModel) -> Option<Wire> {
        let (diameter, layer) = (self.diameter?, self.layer?);
        let section = PI * self.cable.metres(diameter) * self.cable.metres(layer);
        let resistance = COPPER / (section * (50.0 / (100.0 - self.percent_lap)).sqrt());
        self.cable.wire(earth, Screen::Tape, resistance, diameter - layer)
    }
}

/// An element of one of those three classes.
#[derive(Clone, Copy)]
enum Conductor {
    Bare(usize),
    Concentric(usize),
    Taped(usize),
}

impl Conductor {
    fn wire(self, earth: EarthModel, circuit: &Circuit) -> Read<Wire> {
        fn whole<T: Element>(entry: &Entry<T>, wire: Option<Wire>, needs: &str) -> Read<Wire> {
            let help = format!("give `rac` or `rdc`, and `gmrac` or `diam`{needs}");
            wire.ok_or_else(|| entry.error("lacks a resistance or a size").help(help))
        }
        match self {
            Self::Bare(at) => whole(&circuit.wires[at], circuit.wires[at].element.wire(earth), ""),
            Self::Concentric(at) => {
                let entry = &circuit.neutral_cables[at];
                let needs = "; and `inslayer`, `diains`, `diacable`, `diastrand` and `rstrand`";
                whole(entry, entry.element.wire(earth), needs)
            }
            Self::Taped(at) => {
                let entry = &circuit.tape_cables[at];
                let needs = "; and `inslayer`, `diains`, `diashield` and `tapelayer`";
                whole(entry, entry.element.wire(earth), needs)
            }
        }
    }
}

#[derive(Clone)]
pub(super) struct LineSpacing {
    /// To the side, and above the ground.
    places: Vec<[f64; 2]>,
    unit: f64,
    phases: usize,
}

impl Element for LineSpacing {
    const CLASS: &str = "linespacing";
    const PROPERTIES: &str = "nconds nphases x h units like";
    const HARMLESS: &str = "";
    const IS_DATA: bool = true;

    fn new(_: &Circuit) -> Self {
        Self { places: vec![[0.0; 2]; 3], unit: FOOT, phases: 3 }
    }

    fn set(&mut self, property: &str, value: &Value, _: &mut Circuit) -> Read<bool> {
        match property {
            "nconds" => {
                self.places.resize(value.count(MOST_CONDUCTORS)?, [0.0; 2]);
                self.unit = FOOT;
            }
            "nphases" => self.phases = value.count(MOST_CONDUCTORS)?,
            "x" | "h" => {
                let items = value.list_of(self.places.len())?;
                for (place, item) in self.places.iter_mut().zip(items) {
                    place[usize::from(property == "h")] = item.number()?;
                }
            }
            "units" => self.unit = value.unit()?.unwrap_or(1.0),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

#[derive(Clone, Default)]
struct Position {
    wire: Option<Conductor>,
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
    /// The earth's ohm-metres.
    pub(super) resistivity: f64,
    pub(super) rating: Option<f64>,
}

impl Element for LineGeometry {
    const CLASS: &str = "linegeometry";
    const PROPERTIES: &str = "nconds nphases cond wire x h units normamps emergamps reduce spacing \
        wires cncable tscable cncables tscables seasons ratings linetype like";
    const HARMLESS: &str = "emergamps seasons ratings linetype";
    const IS_DATA: bool = true;

    fn new(circuit: &Circuit) -> Self {
        let positions = vec![Position::default(); 3];
        Self { positions, is_reduced: false, ..Self::spaced(&LineSpacing::new(circuit)) }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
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
            "wire" | "cncable" | "tscable" => {
                self.set_wire(self.active, property, value, circuit)?
            }
            "wires" | "cncables" | "tscables" => {
                let (count, phases) = (self.positions.len(), self.conductors_with_phases());
                let has_cables = !matches!(self.positions[0].wire, None | Some(Conductor::Bare(_)));
                let places = match property {
                    "wires" if has_cables => phases..count,
                    "wires" => 0..count,
                    _ if value.list()?.len() == count => 0..count,
                    _ => 0..phases,
                };
                for (wire, at) in value.list_of(places.len())?.iter().zip(places) {
                    self.set_wire(at, property, wire, circuit)?;
                }
            }
            "spacing" => {
                let spaced = Self::spaced(circuit.spacings.named(value)?);
                if spaced.positions.len() != self.positions.len() {
                    let wanted = format!("a spacing of {} conductors", self.positions.len());
                    return Err(value.is_not(&wanted, "give `nconds` first"));
                }
                for (own, given) in self.positions.iter_mut().zip(spaced.positions) {
                    *own = Position { wire: own.wire, ..given };
                }
                self.latest_unit = spaced.latest_unit;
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
        if self.is_reduced { self.conductors_with_phases() } else { self.positions.len() }
    }

    fn conductors_with_phases(&self) -> usize {
        self.phases.min(self.positions.len())
    }

    /// A `spacing` with its neutrals grounded, and as yet no wires.
    pub(super) fn spaced(spacing: &LineSpacing) -> Self {
        let &LineSpacing { ref places, unit, phases } = spacing;
        let position =
            |&[x, height]: &[f64; 2]| Position { wire: None, x, height, unit: Some(unit) };
        let (positions, is_reduced) = (places.iter().map(position).collect(), true);
        Self {
            positions,
            active: 0,
            latest_unit: unit,
            phases,
            is_reduced,
            resistivity: 100.0,
            rating: None,
        }
    }

    fn set_wire(&mut self, at: usize, property: &str, name: &Value, circuit: &Circuit) -> Read {
        let (conductor, core) = if property.starts_with("cn") {
            let index = circuit.neutral_cables.find(name)?;
            (Conductor::Concentric(index), &circuit.neutral_cables[index].element.cable.core)
        } else if property.starts_with("ts") {
            let index = circuit.tape_cables.find(name)?;
            (Conductor::Taped(index), &circuit.tape_cables[index].element.cable.core)
        } else {
            let index = circuit.wires.find(name)?;
            (Conductor::Bare(index), &circuit.wires[index].element)
        };
        self.positions[at].wire = Some(conductor);
        self.rating = self.rating.or(core.rating.filter(|_| at == 0));
        Ok(())
    }

    /// Ohms and farads per metre.
    pub(super) fn matrices(
        &self,
        earth: EarthModel,
        circuit: &Circuit,
        error: impl Fn(&str) -> Diagnostic,
    ) -> Read<(Matrix, Matrix)> {
        let wires = self.positions.iter().zip(1..).map(|(position, number)| {
            let conductor = position.wire.ok_or_else(|| {
                let help = "name a wire or a cable for each conductor";
                error(&format!("has no wire for conductor {number}")).help(help)
            })?;
            let (wire, unit) = (conductor.wire(earth, circuit)?, position.unit.unwrap_or(1.0));
            // OpenDSS gives only the phases their screens.
            let cable = wire.cable.filter(|_| number <= self.phases);
            Ok(Wire { x: position.x * unit, height: position.height * unit, cable, ..wire })
        });
        let (wires, conductors) = (wires.collect::<Read<_>>()?, self.conductors());
        let geometry = Geometry { wires, conductors, earth, resistivity: self.resistivity };
        geometry.matrices(circuit.options.frequency).ok_or_else(|| {
            error("has wires that touch each other or the ground").help("check `x`, `h` and units")
        })
    }
}
