//! The TOML form of a feeder: tables of named elements, with a unit on every quantity.

mod codes;
mod elements;
mod terminals;
#[cfg(test)]
mod tests;
mod units;
mod value;

use std::path::Path;

use gridwitness_sim_core::{Diagnostic, Source};

use super::Model;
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
pub(super) fn read(source: &Source) -> Result<Model, Diagnostic> {
    let document = value::parse(source)?;
    let file = Value::root(source, &document).table(KEYS)?;
    let stem = Path::new(source.name()).file_prefix().and_then(|stem| stem.to_str());
    let name = file.maybe("name", Value::text)?.or(stem).unwrap_or_default();
    let frequency = file.maybe("frequency", |frequency| frequency.size(HERTZ))?.unwrap_or(60.0);
    let bases = file.maybe("voltage_bases", Value::list)?.unwrap_or_default();

    let wires = Named::new(file.each("wires", |wire| Ok((wire.name, codes::wire(wire)?)))?);
    let codes = file.each("codes", |code| Ok((code.name, Code::read(code, &wires, frequency)?)))?;
    let codes = Named::new(codes);
    let transformers = file.each("transformers", elements::transformer)?;
    let by_name = Named::new(transformers.iter().map(|each| (each.name.as_str(), each)).collect());
    Ok(Model {
        name: name.to_owned(),
        frequency,
        voltage_bases: bases.iter().map(|base| base.size(VOLTS)).collect::<Result<_, _>>()?,
        source: elements::source(file.need("source")?)?,
        lines: file.each("lines", |line| elements::line(line, &codes))?,
        switches: file.each("switches", elements::switch)?,
        regulators: file.each("regulators", |control| elements::regulator(control, &by_name))?,
        capacitors: file.each("capacitors", elements::capacitor)?,
        loads: file.each("loads", elements::load)?,
        transformers,
        notices: Vec::new(),
        passed_over: Vec::new(),
    })
}

/// The vars that go with each watt at `power_factor`, which leads if negative; none if it is not one.
pub(crate) fn vars_per_watt(power_factor: f64) -> Option<f64> {
    let ratio = libm::sqrt(1.0 - power_factor * power_factor) / power_factor;
    ratio.is_finite().then_some(ratio)
}
