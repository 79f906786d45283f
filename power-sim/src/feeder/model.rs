//! A feeder as it was written: plain data in SI units, not yet checked.

use std::ops::Range;

use gridwitness_sim_core::{Diagnostic, Source};
use serde::Serialize;

use super::{CapacitorControl, Complex, Matrix, Regulator, Resource, Shape, Trip};

/// A feeder as it was [read](Self::read), not yet checked.
///
/// Buses exist by being named; names are matched without regard to case.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Model {
    /// What the feeder is called.
    pub name: String,
    /// In hertz.
    pub frequency: f64,
    /// The hour of the day at which it is solved alone.
    pub hour: f64,
    /// Line-to-line volts. Each bus takes as its base the one nearest to its unloaded voltage. If
    /// there are none, the ratings of the source and the transformers serve.
    pub voltage_bases: Vec<f64>,
    /// What feeds it: at least one.
    pub sources: Vec<VoltageSource>,
    /// Overhead lines and cables.
    pub lines: Vec<Line>,
    /// Other fixed impedances: reactors, series capacitors, and those that ground a neutral.
    pub reactors: Vec<Line>,
    /// Transformers, also those that regulators move.
    pub transformers: Vec<Transformer>,
    /// Tap changers' controls.
    pub regulators: Vec<Regulator>,
    /// Shunt capacitors.
    pub capacitors: Vec<Capacitor>,
    /// What switches them.
    pub capacitor_controls: Vec<CapacitorControl>,
    /// Whether time passes as controls act within one solve, so that a delay counts from the action
    /// that caused it. Otherwise all count from the start of the solve, as in OpenDSS.
    pub has_timed_controls: bool,
    /// The limits of fuses, reclosers and relays.
    pub trips: Vec<Trip>,
    /// Switches with next to no impedance.
    pub switches: Vec<Switch>,
    /// The feeder's own loads, and its generators.
    pub loads: Vec<Load>,
    /// The PV systems and batteries that set the power of some of those generators.
    pub resources: Vec<Resource>,
    /// How they change in time.
    pub shapes: Vec<Shape>,
    /// Where buses are on a map: east, then north, in any unit.
    pub coordinates: Vec<(String, [f64; 2])>,
    /// What the reader passed over.
    pub notices: Vec<Diagnostic>,
    /// The same one by one, if it was read from a `.glm` file.
    pub passed_over: Vec<Omission>,
}

impl Model {
    /// A 60 Hz feeder that has only its source.
    pub fn new(name: impl Into<String>, source: VoltageSource) -> Self {
        Self {
            name: name.into(),
            frequency: 60.0,
            hour: 0.0,
            voltage_bases: Vec::new(),
            sources: vec![source],
            lines: Vec::new(),
            reactors: Vec::new(),
            transformers: Vec::new(),
            regulators: Vec::new(),
            capacitors: Vec::new(),
            capacitor_controls: Vec::new(),
            has_timed_controls: false,
            trips: Vec::new(),
            switches: Vec::new(),
            loads: Vec::new(),
            resources: Vec::new(),
            shapes: Vec::new(),
            coordinates: Vec::new(),
            notices: Vec::new(),
            passed_over: Vec::new(),
        }
    }
}

/// Whether a run differs from GridLAB-D's for want of something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// It does not.
    Harmless,
    /// It does, or nobody knows.
    ChangesResults,
}

/// Something in a model that was passed over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Omission {
    /// The file that it is written in.
    pub file: String,
    /// Its line there.
    pub line: usize,
    /// Whether it matters.
    pub effect: Effect,
    /// Its kind: a class, `class.property`, a statement such as `class`, or a `#directive`.
    pub subject: String,
    /// The name of the object or class, if it has one.
    pub name: Option<String>,
    /// Why it is passed over, or why that is harmless.
    pub why: String,
}

impl Omission {
    /// Whether it is harmless, or `allowed` by its subject, by the class that it is a property of,
    /// or by the word `all`.
    pub fn is_allowed(&self, allowed: &[String]) -> bool {
        let class = self.subject.split('.').next().unwrap_or_default();
        let is_listed = |name| allowed.iter().any(|word| word.eq_ignore_ascii_case(name));
        self.effect == Effect::Harmless || [&self.subject, class, "all"].into_iter().any(is_listed)
    }
}

/// Where an element was written. The default, for one made in code, is nowhere.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place(Origin);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Origin {
    #[default]
    Nowhere,
    Span(Source, Range<usize>),
    Beside(Diagnostic),
}

impl Place {
    /// The bytes `span` of `source`.
    pub fn new(source: &Source, span: Range<usize>) -> Self {
        Self(Origin::Span(source.clone(), span))
    }

    /// Where `other` points.
    pub(crate) fn beside(other: Diagnostic) -> Self {
        Self(Origin::Beside(other))
    }

    /// A diagnostic that points here.
    pub(crate) fn error(&self, message: impl Into<String>) -> Diagnostic {
        match &self.0 {
            Origin::Nowhere => Diagnostic::new(message),
            Origin::Span(source, span) => source.error(span.clone(), message),
            Origin::Beside(other) => Diagnostic::new(message).beside(other),
        }
    }
}

/// Where an element's conductors land.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Terminal {
    /// The bus.
    pub bus: String,
    /// The node of each conductor: 0 is ground, 1 to 3 are phases A to C, and 4 is a neutral.
    /// Behind a centre tap, 1 and 2 are the legs.
    pub nodes: Vec<u8>,
}

impl Terminal {
    /// The `nodes` of `bus`, in the order of the element's conductors.
    pub fn new(bus: impl Into<String>, nodes: impl Into<Vec<u8>>) -> Self {
        Self { bus: bus.into(), nodes: nodes.into() }
    }
}

/// How the phases of a winding, load or capacitor are joined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Connection {
    /// Each phase to the star point, which is the terminal's last node: one more than the phases.
    #[default]
    Wye,
    /// Each phase to the next. Three phases have three nodes, and one has two.
    Delta,
}

/// A grounded source, behind its impedance.
#[derive(Clone, Debug, PartialEq)]
pub struct VoltageSource {
    /// Where it was written.
    pub place: Place,
    /// A node for each of its one to three phases.
    pub terminal: Terminal,
    /// Rated volts: line to line, or to ground if it has one phase.
    pub voltage: f64,
    /// Its open-circuit voltage, as a share of the rated one.
    pub per_unit: f64,
    /// The angle of its first phase, in radians.
    pub angle: f64,
    /// Each phase's voltage over what it would be in balance, usually 1.
    pub skew: [Complex; 3],
    /// Positive-sequence ohms.
    pub z1: Complex,
    /// Zero-sequence ohms.
    pub z0: Complex,
}

impl VoltageSource {
    /// A balanced source at its rated `voltage`, behind these positive- and zero-sequence ohms.
    pub fn new(place: Place, terminal: Terminal, voltage: f64, [z1, z0]: [Complex; 2]) -> Self {
        let skew = [Complex::ONE; 3];
        Self { place, terminal, voltage, per_unit: 1.0, angle: 0.0, skew, z1, z0 }
    }
}

/// A pi section. Its matrices are for the whole length, with a row for each conductor.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// Its name.
    pub name: String,
    /// Where it was written.
    pub place: Place,
    /// One end.
    pub from: Terminal,
    /// The other.
    pub to: Terminal,
    /// Series ohms.
    pub impedance: Matrix,
    /// Shunt farads, in the real parts; half goes to each end.
    pub capacitance: Matrix,
    /// The amperes that a conductor may carry.
    pub rating: Option<f64>,
    /// In metres, if that is known. It only places buses in a profile.
    pub length: Option<f64>,
    /// The conductors that are open, counted over `from` and then `to`.
    pub open: Vec<usize>,
}

impl Line {
    /// A closed, unrated series `impedance`, of no length.
    pub fn new(name: String, place: Place, [from, to]: [Terminal; 2], impedance: Matrix) -> Self {
        let (capacitance, open) = (Matrix::zeros(impedance.order()), Vec::new());
        Self {
            name,
            place,
            from,
            to,
            impedance,
            capacitance,
            rating: None,
            length: Some(0.0),
            open,
        }
    }
}

/// A switch.
#[derive(Clone, Debug, PartialEq)]
pub struct Switch {
    /// Its name.
    pub name: String,
    /// Where it was written.
    pub place: Place,
    /// One side.
    pub from: Terminal,
    /// The other.
    pub to: Terminal,
    /// Whether it conducts.
    pub closed: bool,
    /// The ohms of each pole when closed, usually [`Self::MICRO_OHM`].
    pub resistance: f64,
    /// The amperes that a pole may carry.
    pub rating: Option<f64>,
}

impl Switch {
    /// Too little resistance to show in a voltage, and enough to tell the current by.
    pub const MICRO_OHM: f64 = 1e-6;
}

/// A transformer of two or more windings.
#[derive(Clone, Debug, PartialEq)]
pub struct Transformer {
    /// Its name.
    pub name: String,
    /// Where it was written.
    pub place: Place,
    /// One to three.
    pub phases: usize,
    /// Its windings. A [centre tap](Self::with_centre_tap) makes two of them.
    pub windings: Vec<Winding>,
    /// Volt-amperes over all phases, and the base of its per-unit values.
    pub rating: f64,
    /// The per-unit short-circuit impedance of each pair of windings: 1-2, 1-3 and so on, then 2-3.
    pub impedances: Vec<Complex>,
    /// Per-unit admittance: no-load loss − j magnetising current.
    pub magnetising: Complex,
    /// Whether that lies where the impedances of three windings meet, and not across the second.
    pub has_central_core: bool,
    /// Per-unit reactive shunt that ties each winding to ground, usually 1e-6.
    pub anti_float: f64,
    /// Whether the low side leads the high by 30 degrees between wye and delta. Usually it lags.
    pub leads: bool,
}

/// One side of a transformer.
#[derive(Clone, Debug, PartialEq)]
pub struct Winding {
    /// Its nodes, as many as [`Connection`] says.
    pub terminal: Terminal,
    /// Wye or delta.
    pub connection: Connection,
    /// Rated volts: line to line for three phases, across the coil for one.
    pub voltage: f64,
    /// Its turns, as a share of the rated ones.
    pub tap: f64,
}

/// A shunt capacitor, in equal steps.
#[derive(Clone, Debug, PartialEq)]
pub struct Capacitor {
    /// Its name.
    pub name: String,
    /// Where it was written.
    pub place: Place,
    /// Its nodes, as many as [`Connection`] says.
    pub terminal: Terminal,
    /// One to three.
    pub phases: usize,
    /// Wye or delta.
    pub connection: Connection,
    /// Rated volts: line to line, or across it if it has one phase.
    pub voltage: f64,
    /// Vars of one step over all phases, at the rated voltage.
    pub vars: f64,
    /// How many steps it has, usually one.
    pub steps: u32,
    /// How many of them are switched in.
    pub steps_on: u32,
}

/// A load or a generator, shared equally among its phases.
#[derive(Clone, Debug, PartialEq)]
pub struct Load {
    /// Its name.
    pub name: String,
    /// Where it was written.
    pub place: Place,
    /// Its nodes, as many as [`Connection`] says.
    pub terminal: Terminal,
    /// One to three.
    pub phases: usize,
    /// Wye or delta.
    pub connection: Connection,
    /// Rated volts: line to line, or across it if it has one phase.
    pub voltage: f64,
    /// Watts + j vars over all phases, at the rated voltage.
    pub power: Complex,
    /// How the power follows the voltage.
    pub curve: Curve,
    /// Whether it is a generator, which is neither scaled with the loads nor replaced by homes.
    pub is_generator: bool,
    /// Its position among the model's shapes: for a day, for a year, and for a duty cycle.
    pub shapes: [Option<usize>; 3],
    /// The vars with each watt of a shape in kilowatts, wherever that has no kilovars.
    pub actual_vars: f64,
}

impl Load {
    /// A one-phase load across the two nodes of `terminal`, with no shape.
    pub fn new(
        name: String,
        place: Place,
        terminal: Terminal,
        voltage: f64,
        power: Complex,
        curve: Curve,
    ) -> Self {
        let (phases, connection, is_generator, shapes) = (1, Connection::Wye, false, [None; 3]);
        Self {
            name,
            place,
            terminal,
            phases,
            connection,
            voltage,
            power,
            curve,
            is_generator,
            shapes,
            actual_vars: 0.0,
        }
    }
}

/// A load's power over all voltages, which are shares of its rated one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Curve {
    /// What holds from `min_pu` to `max_pu`.
    pub model: LoadModel,
    /// Usually 0.95. Below it, the load fades into its rated impedance.
    pub min_pu: f64,
    /// Usually 1.05. Above it, the load is the impedance that it had there.
    pub max_pu: f64,
    /// Where it has wholly faded, usually 0.5. With none, it keeps the impedance that it had at
    /// `min_pu`.
    pub faded_pu: Option<f64>,
}

impl Curve {
    /// A `model` that holds at every voltage.
    pub const fn unbounded(model: LoadModel) -> Self {
        Self { model, min_pu: 0.0, max_pu: f64::INFINITY, faded_pu: None }
    }
}

/// How a load's power follows its voltage.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum LoadModel {
    /// Not at all: OpenDSS's model 1.
    #[default]
    Power,
    /// As its square: model 2.
    Impedance,
    /// In proportion: model 5.
    Current,
    /// Watts and vars each as some power of it: models 3 and 4.
    Exponents([f64; 2]),
    /// Not at all, and out of range the vars are a reactance. They follow no shape: model 6.
    FixedVars,
    /// Watts not at all. The vars are a reactance that follows no shape: model 7.
    FixedReactance,
    /// As a mixture: model 8.
    Zip {
        /// The shares of impedance, current and power, for watts and for vars.
        shares: [[f64; 3]; 2],
        /// The voltage below which it drops out, or zero.
        cutoff: f64,
    },
}
