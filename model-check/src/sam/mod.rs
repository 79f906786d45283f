//! Architectures in the manner of SAM: components and connectors, nested to any depth, each with
//! ports, a net and properties.
//!
//! A port is a place. Attached ports are one place, so an architecture flattens to one net, and a
//! plain net is an architecture without parts. The form is described in `docs/architectures.md`.

mod element;
mod flatten;
mod scope;
mod style;
mod wiring;

use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::mapping::table::{Table, Value};

use self::element::Architecture;
use self::wiring::Wiring;
use crate::format::default_name;
use crate::net::Net;
use crate::{Design, form};

/// Reads a net or an architecture.
pub(crate) fn read(source: &Source, overrides: &[String]) -> Result<Design, Diagnostic> {
    let mut net = Net::new(source.clone());
    let file = Table::parse(source)?;
    let ([own_name, constants, types, end], body) =
        element::split(&file, ["name", "constants", "types", "end"])?;
    net.constants = form::read_constants(source, constants, overrides)?;
    form::read_types(&mut net, types)?;
    net.end = end.map(|end| form::expression(&net, end)).transpose()?;

    let mut architecture = Architecture::read(&net, body)?;
    let (wiring, mut faults) = Wiring::connect(&net, &mut architecture);
    faults.extend(style::check(&net, &architecture, &wiring)?);
    faults.sort_by_key(|fault| fault.place().map(|(_, line)| line));
    Diagnostic::gather(faults)?;

    let requirements = flatten::flatten(&mut net, &architecture, &wiring)?;
    if net.places.is_empty() {
        let help = "a model has `[places]` and `[transitions]`, or `[components]` that have them";
        return Err(source.error(0..0, "this file has no places").help(help));
    }
    let name =
        own_name.map(Value::text).transpose()?.map_or(default_name(source), |name| name.text);
    Ok(Design { name, net, requirements })
}
