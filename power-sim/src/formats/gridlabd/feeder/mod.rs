//! The feeder in a GridLAB-D model: the objects of its `powerflow` module.
//!
//! The equations and defaults are GridLAB-D's, also where its two solvers differ. Lengths stay in
//! its feet and miles until a line's matrices are made.

mod capacitors;
mod coordinates;
mod file;
mod inputs;
mod lines;
mod loads;
mod network;
mod phases;
mod regulators;
mod sources;
mod switches;
mod transformers;
mod unused;
mod wires;

use std::collections::HashMap;
use std::path::Path;

use gridwitness_sim_core::Diagnostic;

use super::Read;
use crate::feeder::{Load, Model, Place, Switch, VoltageSource};
use crate::formats::gridlabd::{Document, Object};
pub(crate) use file::read;
pub use inputs::{GlmInput, GlmInputKind, GlmValues};
pub use loads::GlmLoadPart;
use network::{Bus, Network, Switches};

/// The feeder of a [`Document`], and where on it the document's other objects are.
#[derive(Clone, Debug)]
pub struct GlmFeeder {
    /// Its elements.
    pub model: Model,
    /// A `.glm` file that reads as the same feeder, and has nothing else in it.
    pub text: String,
    /// The bus of each node that has power, by the node's index.
    buses: HashMap<usize, Bus>,
}

impl GlmFeeder {
    /// Takes the nodes and links of `document`, and accounts for what it leaves of them. There is
    /// no feeder without a link.
    pub fn read(document: &Document) -> Result<Option<Self>, Diagnostic> {
        Self::read_with(document, &GlmValues::default())
    }

    /// As [`Self::read`], at a time when players and schedules give these `values`.
    pub fn read_with(document: &Document, values: &GlmValues) -> Result<Option<Self>, Diagnostic> {
        let feeder = Self::assemble(document, values)?;
        unused::account(document, values, feeder.is_some());
        Ok(feeder)
    }

    /// The bus that a node, meter or load is at; none if it is no such, or nothing supplies it.
    pub fn place(&self, node: &Object) -> Option<String> {
        self.buses.get(&node.index()).map(|bus| bus.name.clone())
    }

    /// The loads that a `node` has at other `values`. Their names and order are always the same.
    pub fn loads(&self, node: Object, values: &GlmValues) -> Result<Vec<Load>, Diagnostic> {
        self.buses.get(&node.index()).map_or(Ok(Vec::new()), |bus| loads::read(node, bus, values))
    }

    /// The source that a `node` is at other `values`, if it is one.
    pub fn source(
        &self,
        node: Object,
        values: &GlmValues,
    ) -> Result<Option<VoltageSource>, Diagnostic> {
        let is_source = |bus: &&Bus| {
            bus.name == node.label()
                && self.model.sources.iter().any(|it| it.terminal.bus == bus.name)
        };
        let bus = self.buses.get(&node.index()).filter(is_source);
        bus.map(|bus| sources::read(node, bus, values)).transpose()
    }

    fn assemble(document: &Document, values: &GlmValues) -> Read<Option<Self>> {
        let Some(mut network) = Network::read(document, values)? else { return Ok(None) };
        let options = Options::read(document, values)?;
        // What lies behind an open switch is read and checked like the rest, and then left out.
        network.energise(Switches::AllClosed)?;
        network.refuse_islands()?;
        let mut model = elements(&network, &options)?;
        let joined = Vec::from_iter(network.supplied().map(|(node, bus)| (node, bus.live)));
        if network.has_open_switch() {
            network.energise(Switches::AsWritten)?;
            model = elements(&network, &options)?;
            model.notices.extend(network.outage());
        }
        let text = file::flatten(document, values)?;
        unused::cut_off(&joined, &network);
        if !options.is_newton {
            unused::against_the_sweep(&network);
        }
        let buses = network.supplied().map(|(node, bus)| (node.index(), bus.clone())).collect();
        Ok(Some(Self { model, text, buses }))
    }
}

impl Model {
    /// The feeder of a GridLAB-D model. [`Document::passed_over`] then tells what it leaves out.
    pub fn from_glm(document: &Document) -> Result<Self, Diagnostic> {
        Self::from_glm_with(document, &GlmValues::default())
    }

    fn from_glm_with(document: &Document, values: &GlmValues) -> Read<Self> {
        let feeder = GlmFeeder::read_with(document, values)?.ok_or_else(|| {
            let path = document.path().display();
            let error =
                Diagnostic::new(format!("`{path}` has no feeder: no link joins two of its nodes"));
            error.help("for houses without a feeder, use `gridwitness import`")
        })?;
        Ok(feeder.model)
    }
}

fn elements(network: &Network, options: &Options) -> Read<Model> {
    let sources = network.sources().map(|(node, bus)| sources::read(node, bus, options.values));
    let sources = sources.collect::<Read<Vec<_>>>()?;
    let file = network.sources().next().and_then(|(node, _)| Path::file_stem(node.place().0));
    let mut model = Model::new(file.unwrap_or_default().to_string_lossy(), sources[0].clone());
    model.sources = sources;
    model.frequency = options.frequency;
    model.has_timed_controls = true;
    model.voltage_bases = network.levels();
    model.coordinates = coordinates::read(network);

    let (mut codes, mut regulators) =
        (lines::Codes::default(), regulators::Configurations::default());
    let mut inlets = capacitors::Inlets::new();
    for span in network.spans() {
        let inlet = match span.link {
            link if link.is(lines::CLASSES) => codes.add(&span, options, &mut model),
            link if link.is("transformer") => transformers::add(&span, options, &mut model),
            link if link.is("regulator") => regulators.add(&span, options, &mut model),
            link if link.is("series_reactor") => switches::add_reactor(&span, options, &mut model),
            link if link.is("fuse") => switches::add_fuse(&span, options, &mut model),
            _ => switches::add_switch(&span, options, &mut model),
        };
        inlets.insert(span.link.index(), inlet?);
    }
    for (node, bus) in network.supplied() {
        match node.is("capacitor") {
            true => capacitors::add(node, bus, &inlets, options.values, &mut model)?,
            false => model.loads.extend(loads::read(node, bus, options.values)?),
        }
    }
    Ok(model)
}

fn place(object: Object) -> Place {
    Place::beside(object.error(""))
}

/// The object of `class` that a property names, which is now taken.
fn part<'a>(whole: Object<'a>, property: &str, class: &str) -> Read<Object<'a>> {
    let value = whole.require(property)?;
    let part = value.reference()?;
    if !part.is(class) {
        let error = value.error(format!("`{property}` of {whole} cannot be {part}"));
        return Err(error.help(format!("name an object of the class `{class}`")));
    }
    part.take();
    Ok(part)
}

/// A number that must be there, and above zero.
fn size(object: Object, property: &str, unit: &str) -> Read<f64> {
    let value = object.require(property)?;
    let number = value.number(unit)?;
    if number > 0.0 && number.is_finite() {
        return Ok(number);
    }
    let help = "give a number above zero";
    Err(value.error(format!("`{property}` of {object} is {number}")).help(help))
}

/// A number that is zero unless it is given, and never below that.
fn amount(object: Object, property: &str, unit: &str) -> Read<f64> {
    match object.number(property, unit)? {
        None | Some(0.0) => Ok(0.0),
        Some(_) => size(object, property, unit),
    }
}

/// The settings of `module powerflow`, and what players and schedules give.
struct Options<'a> {
    values: &'a GlmValues<'a>,
    frequency: f64,
    /// Whether lines have capacitance.
    line_capacitance: bool,
    /// Whether GridLAB-D would use Newton-Raphson, whose models differ from its sweep's.
    is_newton: bool,
    /// The ohms of a switch or regulator that gives none.
    resistance: f64,
}

impl<'a> Options<'a> {
    fn read(document: &Document, values: &'a GlmValues<'a>) -> Read<Self> {
        let mut options = Self {
            values,
            frequency: 60.0,
            line_capacitance: false,
            is_newton: false,
            resistance: Switch::MICRO_OHM,
        };
        let Some(module) = document.module("powerflow") else { return Ok(options) };
        let given = |name, unit| module.peek(name).map(|_| size(module, name, unit)).transpose();
        options.frequency = given("nominal_frequency", "Hz")?.unwrap_or(options.frequency);
        options.line_capacitance = module.flag("line_capacitance")?.unwrap_or(false);
        if module.keyword("solver_method", &[("FBS", false), ("NR", true)])? == Some(true) {
            options.is_newton = true;
            options.resistance = given("default_resistance", "Ohm")?.unwrap_or(1e-4);
        }
        Ok(options)
    }
}
