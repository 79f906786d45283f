//! Places where something outside the feeder, such as a home, draws power.

use std::ops::Range;

use gridwitness_sim_core::Invalid;
use gridwitness_sim_core::diagnostic::suggest;

use super::buses::node_name;
use super::{Complex, Feeder};

/// A constant-power load from phase to ground, made by [`Feeder::attach`] and good for that feeder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outlet {
    first: usize,
    phases: u8,
}

/// One phase of an outlet.
#[derive(Clone, Debug)]
pub(super) struct Draw {
    node: usize,
    power: Complex,
}

impl Outlet {
    fn draws(self) -> Range<usize> {
        self.first..self.first + usize::from(self.phases)
    }
}

impl Draw {
    pub(super) fn inject(&self, voltages: &[Complex], currents: &mut [Complex]) {
        currents[self.node] -= (self.power / voltages[self.node]).conj();
    }
}

impl Feeder {
    /// Makes an outlet on one `phase` of `bus` (1 to 3 for A to C), or shared equally among all
    /// of its phases. It draws nothing until it is set. The error's key is empty.
    pub fn attach(&mut self, bus: &str, phase: Option<u8>) -> Result<Outlet, Invalid> {
        let Some(found) = self.buses.named(bus) else {
            let help = suggest(bus, self.buses.iter().map(|bus| &bus.name));
            return Err(Invalid::new("", format!("names the unknown bus `{bus}`"), help));
        };
        let is_wanted = |&node: &usize| phase.is_none_or(|phase| phase == self.buses.number(node));
        let nodes: Vec<_> = found.phases().filter(is_wanted).collect();
        if nodes.is_empty() {
            let wanted = phase.map_or("phase".to_owned(), node_name);
            let has: Vec<_> = found.phases().map(|n| node_name(self.buses.number(n))).collect();
            let help = match has.as_slice() {
                [] => "choose another bus".to_owned(),
                _ => format!("it has {}", has.join(", ")),
            };
            return Err(Invalid::new(
                "",
                format!("names bus `{bus}`, which has no {wanted}"),
                help,
            ));
        }
        if nodes.iter().any(|&node| !self.grounded[node]) {
            let problem = format!("names bus `{bus}`, which an ungrounded winding feeds");
            let help = "a load from phase to ground needs a bus behind a grounded wye winding";
            return Err(Invalid::new("", problem, help));
        }
        let outlet = Outlet { first: self.draws.len(), phases: nodes.len() as u8 };
        self.draws.extend(nodes.into_iter().map(|node| Draw { node, power: Complex::ZERO }));
        Ok(outlet)
    }

    /// Sets the watts + j vars that an outlet draws from the next solve on.
    pub fn set_outlet(&mut self, outlet: Outlet, power: Complex) {
        let share = power / f64::from(outlet.phases);
        self.draws[outlet.draws()].iter_mut().for_each(|draw| draw.power = share);
    }

    /// An outlet's voltage in per unit: the mean, if it has several phases.
    pub fn outlet_voltage(&self, outlet: Outlet) -> f64 {
        let sum: f64 = self.draws[outlet.draws()].iter().map(|draw| self.per_unit(draw.node)).sum();
        sum / f64::from(outlet.phases)
    }

    pub(super) fn outlet_nodes(&self, outlet: Outlet) -> impl Iterator<Item = usize> {
        self.draws[outlet.draws()].iter().map(|draw| draw.node)
    }
}
