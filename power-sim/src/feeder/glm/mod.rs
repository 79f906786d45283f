//! The feeder in a GridLAB-D model: the objects of its `powerflow` module.
//!
//! The equations and defaults are GridLAB-D's, also where its two solvers differ. Lengths stay in
//! its feet and miles until a line's matrices are made.

mod capacitors;
mod file;
mod flat;
mod leftovers;
mod lines;
mod loads;
mod network;
mod options;
mod parts;
mod phases;
mod regulators;
mod source;
mod switches;
mod transformers;
mod wires;

use std::collections::HashMap;
use std::path::Path;

use gridwitness_sim_core::Diagnostic;

use super::{Model, Place};
use crate::glm::{Document, Object};
pub(super) use file::read;
use network::{Network, Switches};
use options::Options;
pub use parts::GlmLoadPart;

type Read<T = ()> = Result<T, Diagnostic>;

/// The feeder of a [`Document`], and where on it the document's other objects are.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct GlmFeeder {
    /// Its elements.
    pub model: Model,
    /// A `.glm` file that reads as the same feeder, and has nothing else in it.
    pub text: String,
    /// The bus of each node that has power, by the node's index.
    buses: HashMap<usize, String>,
}

impl GlmFeeder {
    /// Takes the nodes and links of `document`, and accounts for what it leaves of them. There is
    /// no feeder without a link.
    pub fn read(document: &Document) -> Result<Option<Self>, Diagnostic> {
        let feeder = Self::assemble(document)?;
        leftovers::account(document, feeder.is_some());
        Ok(feeder)
    }

    /// The bus that a node, meter or load is at; none if it is no such, or nothing supplies it.
    pub fn place(&self, node: &Object) -> Option<String> {
        self.buses.get(&node.index()).cloned()
    }

    fn assemble(document: &Document) -> Read<Option<Self>> {
        let Some(mut network) = Network::read(document)? else { return Ok(None) };
        let options = Options::read(document)?;
        // What lies behind an open switch is read and checked like the rest, and then left out.
        network.energise(Switches::AllClosed)?;
        network.refuse_islands()?;
        let mut model = elements(&network, &options)?;
        let text = flat::write(document)?;
        if network.has_open_switch() {
            let joined = Vec::from_iter(network.supplied().map(|(node, bus)| (node, bus.live)));
            network.energise(Switches::AsWritten)?;
            model = elements(&network, &options)?;
            model.notices.extend(network.outage());
            leftovers::cut_off(&joined, &network);
        }
        let buses =
            network.supplied().map(|(node, bus)| (node.index(), bus.name.clone())).collect();
        Ok(Some(Self { model, text, buses }))
    }
}

impl Model {
    /// The feeder of a GridLAB-D model. [`Document::passed_over`] then tells what it leaves out.
    #[doc(hidden)]
    pub fn from_glm(document: &Document) -> Result<Self, Diagnostic> {
        let feeder = GlmFeeder::read(document)?.ok_or_else(|| {
            let path = document.path().display();
            let error =
                Diagnostic::new(format!("`{path}` has no feeder: no link joins two of its nodes"));
            error.help("for houses without a feeder, use `gridwitness import`")
        })?;
        Ok(feeder.model)
    }
}

fn elements(network: &Network, options: &Options) -> Read<Model> {
    let swing = network.swing();
    let name = Path::file_stem(swing.node.place().0).unwrap_or_default().to_string_lossy();
    let mut model = Model::new(name, source::read(swing)?);
    model.frequency = options.frequency;
    model.voltage_bases = network.levels();

    let mut codes = lines::Codes::default();
    for span in network.spans() {
        match span.link {
            link if link.is(lines::CLASSES) => model.lines.push(codes.line(&span, options)?),
            link if link.is("transformer") => transformers::add(&span, options, &mut model)?,
            link if link.is("regulator") => regulators::add(&span, options, &mut model)?,
            _ => model.switches.push(switches::closed(&span, options)?),
        }
    }
    for (node, bus) in network.supplied() {
        match node.is("capacitor") {
            true => model.capacitors.extend(capacitors::read(node, bus)?),
            false => model.loads.extend(loads::read(node, bus)?),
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
    Err(value
        .error(format!("`{property}` of {object} is {number}"))
        .help("give a number above zero"))
}

/// A number that is zero unless it is given, and never below that.
fn amount(object: Object, property: &str, unit: &str) -> Read<f64> {
    match object.number(property, unit)? {
        None | Some(0.0) => Ok(0.0),
        Some(_) => size(object, property, unit),
    }
}
