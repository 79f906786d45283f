//! A feeder as it was written: plain data in SI units, not yet checked.

use std::ops::Range;

use gridwitness_sim_core::{Diagnostic, Source};
use serde::Serialize;

use super::{Complex, Matrix};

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
    /// Line-to-line volts. Each bus takes as its base the one nearest to its unloaded voltage. If
    /// there are none, the ratings of the source and the transformers serve.
    pub voltage_bases: Vec<f64>,
    /// What feeds it.
    pub source: VoltageSource,
    /// Overhead lines and cables.
    pub lines: Vec<Line>,
    /// Transformers, also those that regulators move.
    pub transformers: Vec<Transformer>,
    /// Tap changers' controls.
    pub regulators: Vec<Regulator>,
    /// Shunt capacitors.
    pub capacitors: Vec<Capacitor>,
    /// Switches with next to no impedance.
    pub switches: Vec<Switch>,
    /// The feeder's own loads.
    pub loads: Vec<Load>,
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
            voltage_bases: Vec::new(),
            source,
            lines: Vec::new(),
            transformers: Vec::new(),
            regulators: Vec::new(),
            capacitors: Vec::new(),
            switches: Vec::new(),
            loads: Vec::new(),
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

/// A three-phase source, grounded, behind its impedance.
#[derive(Clone, Debug, PartialEq)]
pub struct VoltageSource {
    /// Where it was written.
    pub place: Place,
    /// Three nodes.
    pub terminal: Terminal,
    /// Rated line-to-line volts.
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
}

/// A switch, or a fuse or recloser that never trips.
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

/// A two-winding transformer. Between wye and delta, the low side lags the high by 30 degrees.
#[derive(Clone, Debug, PartialEq)]
pub struct Transformer {
    /// Its name.
    pub name: String,
    /// Where it was written.
    pub place: Place,
    /// One or three.
    pub phases: usize,
    /// Its windings.
    pub windings: [Winding; 2],
    /// Volt-amperes over all phases, and the base of its per-unit values.
    pub rating: f64,
    /// Per unit: the resistance of both windings, and the leakage reactance.
    pub impedance: Complex,
    /// Per-unit admittance across the second winding: no-load loss − j magnetising current.
    pub magnetising: Complex,
    /// Per-unit reactive shunt that ties each winding to ground, usually 1e-6.
    pub anti_float: f64,
    /// Makes the second winding of a one-phase unit two halves, for split-phase service.
    pub centre_tap: Option<CentreTap>,
}

/// The halves of a centre-tapped winding. Its terminal is leg 1, leg 2 and the centre, and its
/// voltage is that of one half. The transformer's impedance is then the first winding's alone, and
/// its magnetising branch lies where the three impedances meet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CentreTap {
    /// The per-unit impedance of each half, on the whole rating.
    pub halves: [Complex; 2],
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

/// The control of a tap changer. It watches one phase and moves all of its transformer's.
#[derive(Clone, Debug, PartialEq)]
pub struct Regulator {
    /// Its name.
    pub name: String,
    /// Where it was written.
    pub place: Place,
    /// The name of the transformer.
    pub transformer: String,
    /// The winding that it watches and moves, from 0.
    pub winding: usize,
    /// The phase of that winding that it watches, from 0.
    pub phase: usize,
    /// The middle of the band, in volts at the relay.
    pub target: f64,
    /// The whole width of the band, in volts at the relay.
    pub band: f64,
    /// Winding volts for each volt at the relay.
    pub pt_ratio: f64,
    /// The line amperes at which the compensator drops its setting.
    pub ct_rating: f64,
    /// The line-drop compensator's R + jX, in volts.
    pub compensation: Complex,
    /// The ratio that one step adds, usually 0.00625.
    pub step: f64,
    /// The lowest tap ratio, usually 0.9.
    pub min_tap: f64,
    /// The highest, usually 1.1.
    pub max_tap: f64,
    /// Whether it is ANSI's type B, whose steps come off the turns of the source's side: `n` of
    /// them give a ratio of `1 / (1 − n step)` instead of `1 + n step`.
    pub is_type_b: bool,
}

/// A fixed shunt capacitor.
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
    /// Vars over all phases, at the rated voltage.
    pub vars: f64,
}

/// A load, shared equally among its phases.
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
    pub model: LoadModel,
    /// Below this share of its rated voltage, usually 0.95, it fades into its rated impedance,
    /// which it reaches at one half. With zero here it never does.
    pub min_pu: f64,
    /// Above this share, usually 1.05, it is an impedance.
    pub max_pu: f64,
}

/// How a load's power follows its voltage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LoadModel {
    /// Not at all: OpenDSS's model 1.
    #[default]
    Power,
    /// As its square: model 2.
    Impedance,
    /// Watts in proportion and vars as its square: model 4.
    Mixed,
    /// In proportion: model 5.
    Current,
}
