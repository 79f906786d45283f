//! The TOML form of a feeder: tables of named elements, with a unit on every quantity.
//!
//! A bus's name has no dot. A delta on two phases is one element across them. A centre-tapped
//! transformer's impedance is from the primary to both legs together, and is shared out as in
//! interlaced windings.

mod codes;
mod elements;
#[cfg(test)]
mod tests;
mod units;
mod value;

use std::path::Path;

use gridwitness_sim_core::Source;
use gridwitness_sim_core::document::Node;

use super::Read;
use crate::feeder::Model;
use codes::Code;
use units::{HERTZ, VOLTS};
use value::{Named, Value};

const KEYS: &[&str] = &[
    "name",
    "frequency",
    "voltage_bases",
    "source",
    "wires",
    "codes",
    "lines",
    "switches",
    "transformers",
    "regulators",
    "capacitors",
    "loads",
];

/// Reads the elements of `source`. Whether they form a feeder is seen when it is prepared.
pub(super) fn read(source: &Source) -> Read<Model> {
    let document = Node::document(source)?;
    let file = Value::root(&document).table(KEYS)?;
    let stem = Path::new(source.name()).file_prefix().and_then(|stem| stem.to_str());
    let name = file.maybe("name", Value::text)?.or(stem).unwrap_or_default();
    let frequency = file.maybe("frequency", |frequency| frequency.size(HERTZ))?.unwrap_or(60.0);
    let bases = file.maybe("voltage_bases", Value::list)?.unwrap_or_default();

    let wires = Named::new(file.each("wires", |wire| Ok((wire.name, codes::wire(wire)?)))?);
    let codes = file.each("codes", |code| Ok((code.name, Code::read(code, &wires, frequency)?)))?;
    let codes = Named::new(codes);
    let transformers = file.each("transformers", elements::transformer)?;
    let by_name = Named::new(transformers.iter().map(|each| (each.name.as_str(), each)).collect());
    let bare = Model::new(name, elements::source(file.need("source")?)?);
    Ok(Model {
        frequency,
        voltage_bases: bases.iter().map(|base| base.size(VOLTS)).collect::<Result<_, _>>()?,
        lines: file.each("lines", |line| elements::line(line, &codes))?,
        switches: file.each("switches", elements::switch)?,
        regulators: file.each("regulators", |control| elements::regulator(control, &by_name))?,
        capacitors: file.each("capacitors", elements::capacitor)?,
        loads: file.each("loads", elements::load)?,
        transformers,
        ..bare
    })
}
