//! A BOM as SCXML, and as a composition of those charts.
//!
//! SCXML leaves a chart no choices, and a BOM leaves an entity free to take any exit that it sends.
//! So each of those waits for an input, `do.NAME`, which the search offers in every possible order.

use std::fmt::{self, Display};

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, Source};

use super::Bom;
use super::machine::{Exit, Machine, Role, State};
use crate::Model;
use crate::chart::Chart;
use crate::composition::Composition;

/// The first line of each file, by which a later export knows that it may replace it.
const MARK: &str = "Converted from a BOM by gridwitness.";

impl Bom {
    /// The descriptor of the inputs by which its charts choose.
    pub(crate) const CHOICES: &str = "do";

    /// The name and text of a chart for each entity, and last of the file that composes them.
    pub fn export(&self) -> Vec<(String, String)> {
        let file = |entity: &str| format!("{entity}.scxml");
        let charts =
            self.machines.iter().map(|(it, machine)| (file(it), machine.scxml(it).to_string()));
        let composition = self.composition(|entity| {
            format!("{{ file = \"{}\", inputs = [\"{}\"] }}", file(entity), Self::CHOICES)
        });
        charts.chain([("composition.toml".to_owned(), composition)]).collect()
    }

    /// All its entities together, ready to search.
    pub(crate) fn into_model(self, overrides: &[String]) -> Result<Model, Diagnostic> {
        let text = self.composition(|_| "\"this BOM\"".to_owned());
        let composition = Source::new(self.source.name(), text);
        Composition::read(&composition, overrides, &|_| Ok(self.source.clone()))?.into_model()
    }

    /// The chart of `entity`, whose faults are placed in the BOM.
    pub(crate) fn chart(&self, entity: &str) -> Result<Chart, Diagnostic> {
        let machine = self.machines.get(entity).ok_or_else(|| {
            let message = format!("`{}` has no entity `{entity}`", self.source.name());
            Diagnostic::new(message).help(suggest(entity, self.machines.keys()))
        })?;
        let name = format!("{entity}.scxml, from {}", self.source.name());
        let mut chart = Chart::read(&Source::new(name, machine.scxml(entity).to_string()))?;
        chart.source = self.source.clone();
        chart.states[0].span = machine.0[0].span.clone();
        let mut sends = chart.sends.iter_mut();
        for (converted, state) in chart.states[1..].iter_mut().zip(machine.0.values()) {
            converted.span = state.span.clone();
            for (&transition, exit) in converted.transitions.iter().zip(&state.exits) {
                chart.transitions[transition].span = exit.span.clone();
                let Role::Sender(receivers) = &exit.role else { continue };
                sends
                    .by_ref()
                    .take(receivers.len().max(1))
                    .for_each(|it| it.span = exit.span.clone());
            }
        }
        Ok(chart)
    }

    fn composition(&self, entry: impl Fn(&str) -> String) -> String {
        let charts =
            self.machines.keys().map(|entity| format!("\"{entity}\" = {}\n", entry(entity)));
        let (name, charts) = (serde_json::Value::from(&*self.name), String::from_iter(charts));
        format!("# {MARK}\nname = {name}\n\n[charts]\n{charts}")
    }
}

impl Machine {
    /// Names are letters, digits and `_`, so none needs escaping.
    fn scxml(&self, entity: &str) -> impl Display {
        fmt::from_fn(move |f| {
            writeln!(f, "<!-- {MARK} -->")?;
            writeln!(
                f,
                r#"<scxml xmlns="http://www.w3.org/2005/07/scxml" version="1.0" name="{entity}">"#
            )?;
            for (id, State { is_final, exits, .. }) in &self.0 {
                if *is_final {
                    writeln!(f, r#"  <final id="{id}"/>"#)?;
                    continue;
                }
                writeln!(f, r#"  <state id="{id}">"#)?;
                exits.iter().try_for_each(|exit| exit.write(exits, f))?;
                writeln!(f, "  </state>")?;
            }
            writeln!(f, "</scxml>")
        })
    }
}

impl Exit {
    fn write(&self, exits: &[Self], f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { message, role, next, .. } = self;
        let Role::Sender(receivers) = role else {
            return writeln!(f, r#"    <transition event="{message}" target="{next}"/>"#);
        };
        // Sends of one message to different entities are different choices.
        let is_twin =
            |it: &Self| it.message == *message && ![role, &Role::Receiver].contains(&&it.role);
        let to = match exits.iter().any(is_twin) {
            true => String::from_iter(receivers.iter().map(|receiver| format!("-{receiver}"))),
            false => String::new(),
        };
        writeln!(f, r#"    <transition event="{}.{message}{to}" target="{next}">"#, Bom::CHOICES)?;
        for receiver in receivers {
            writeln!(f, r##"      <send event="{message}" target="#_{receiver}"/>"##)?;
        }
        if receivers.is_empty() {
            writeln!(f, r##"      <send event="{message}" target="#_parent"/>"##)?;
        }
        writeln!(f, "    </transition>")
    }
}
