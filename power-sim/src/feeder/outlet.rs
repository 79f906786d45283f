//! Places where something outside the feeder, such as a home, draws power, and the transformers
//! that supply them.

use std::ops::Range;

use gridwitness_sim_core::Invalid;
use gridwitness_sim_core::diagnostic::suggest;

use super::buses::{GROUND, node_name};
use super::regulator::same_name;
use super::{Complex, Feeder, SQRT_3};

/// A constant-power load from phase to ground, across the legs of a split-phase service, or where
/// one of the feeder's own loads is. It is good for the feeder that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outlet {
    first: usize,
    phases: u8,
}

/// One phase of an outlet.
#[derive(Clone, Debug)]
pub(super) struct Draw {
    node: usize,
    /// Where the current returns: the ground, a neutral, the other leg or another phase.
    back: usize,
    power: Complex,
}

impl Outlet {
    fn draws(self) -> Range<usize> {
        self.first..self.first + usize::from(self.phases)
    }
}

impl Draw {
    pub(super) fn inject(&self, voltages: &[Complex], currents: &mut [Complex]) {
        let current = (self.power / self.voltage(voltages)).conj();
        currents[self.node] -= current;
        currents[self.back] += current;
    }

    /// The volt-amperes that it drew in the iteration that led from the `old` voltages to the `new`.
    pub(super) fn power(&self, [new, old]: [&[Complex]; 2]) -> Complex {
        self.power * self.voltage(new) / self.voltage(old)
    }

    fn voltage(&self, voltages: &[Complex]) -> Complex {
        voltages[self.node] - voltages[self.back]
    }
}

impl Feeder {
    /// Makes an outlet on one `phase` of `bus` (1 to 3 for A to C), or shared equally among all
    /// of its phases. At a split-phase bus it is on one leg, or across both. It draws nothing until
    /// it is set. The error's key is empty.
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
            let problem = format!("names bus `{bus}`, which has no {wanted}");
            return Err(Invalid::new("", problem, help));
        }
        let Some(supplies) =
            nodes.iter().map(|&node| self.supplies[node]).collect::<Option<Vec<_>>>()
        else {
            let problem = format!("names bus `{bus}`, which has no power there");
            return Err(Invalid::new("", problem, "close a switch, or choose another place"));
        };
        if supplies.iter().any(|supply| !supply.is_grounded) {
            let problem = format!("names bus `{bus}`, which an ungrounded winding feeds");
            let help = "a load from phase to ground needs a bus behind a grounded wye winding";
            return Err(Invalid::new("", problem, help));
        }
        let (first, draw) =
            (self.draws.len(), |node, back| Draw { node, back, power: Complex::ZERO });
        match nodes[..] {
            [leg, other] if self.is_leg(leg) => self.draws.push(draw(leg, other)),
            _ => self.draws.extend(nodes.iter().map(|&node| draw(node, GROUND))),
        }
        Ok(Outlet { first, phases: (self.draws.len() - first) as u8 })
    }

    /// Whether every phase of the `index`th of the model's loads has power.
    pub(crate) fn is_supplied(&self, load: usize) -> bool {
        self.loads.nodes(load).flatten().all(|node| self.dead.binary_search(&node).is_err())
    }

    /// Whether that load is in wye, with a star point that nothing holds to the phases.
    pub(crate) fn has_floating_star(&self, load: usize) -> bool {
        self.loads.nodes(load).any(|[node, back]| {
            let is_grounded = self.supplies[node].is_none_or(|supply| supply.is_grounded);
            let is_held = back == GROUND || self.supplies[back].is_some();
            self.buses.is_phase(node) && !self.buses.is_phase(back) && !(is_grounded && is_held)
        })
    }

    /// Makes an outlet on each phase of that load, or one across both if they are legs.
    pub(crate) fn attach_beside(&mut self, load: usize) -> Vec<Outlet> {
        let mut phases = Vec::from_iter(self.loads.nodes(load));
        phases
            .iter_mut()
            .filter(|[node, _]| !self.buses.is_phase(*node))
            .for_each(|it| it.reverse());
        if let [[leg, _], [other, _]] = phases[..]
            && self.is_leg(leg)
        {
            phases = vec![[leg, other]];
        }
        let outlet = |[node, back]: [usize; 2]| {
            self.draws.push(Draw { node, back, power: Complex::ZERO });
            Outlet { first: self.draws.len() - 1, phases: 1 }
        };
        phases.into_iter().map(outlet).collect()
    }

    /// Whether there is a bus of this name.
    pub(crate) fn has_bus(&self, name: &str) -> bool {
        self.buses.named(name).is_some()
    }

    /// Sets the watts + j vars that an outlet draws from the next solve on.
    pub fn set_outlet(&mut self, outlet: Outlet, power: Complex) {
        let share = power / f64::from(outlet.phases);
        self.draws[outlet.draws()].iter_mut().for_each(|draw| draw.power = share);
    }

    /// An outlet's voltage in per unit: the mean, if it has several phases.
    pub fn outlet_voltage(&self, outlet: Outlet) -> f64 {
        let per_unit = |draw: &Draw| {
            let span = match self.buses.is_phase(draw.back) {
                false => 1.0,
                true if self.is_leg(draw.back) => 2.0,
                true => SQRT_3,
            };
            draw.voltage(&self.voltages).norm_sqr().sqrt() / (span * self.bases[draw.node])
        };
        self.draws[outlet.draws()].iter().map(per_unit).sum::<f64>() / f64::from(outlet.phases)
    }

    pub(super) fn outlet_nodes(&self, outlet: Outlet) -> impl Iterator<Item = usize> {
        self.draws[outlet.draws()].iter().map(|draw| draw.node)
    }
}

/// A transformer, with any others between the same two buses.
#[derive(Clone, Debug, PartialEq)]
pub struct Bank {
    /// Their positions among [`Feeder::branches`], rising.
    pub units: Vec<usize>,
    /// Their volt-amperes together.
    pub rating: f64,
}

impl Feeder {
    /// The bank that `transformer` is in. The error's key is empty.
    pub fn bank(&self, transformer: &str) -> Result<Bank, Invalid> {
        self.find_transformer(transformer).map(|unit| self.bank_of(unit))
    }

    pub(crate) fn bank_of(&self, unit: usize) -> Bank {
        let is_beside = |&other: &usize| self.joins(other) == self.joins(unit);
        let units = Vec::from_iter((0..self.transformers.len()).filter(is_beside));
        Bank { rating: units.iter().map(|&unit| self.transformers[unit].rating).sum(), units }
    }

    /// Whether a transformer gives split-phase service.
    pub(crate) fn is_centre_tapped(&self, unit: usize) -> bool {
        self.transformers[unit].is_centre_tapped()
    }

    /// The positions of the buses that a transformer joins. Those nearer the source are lower.
    pub(crate) fn joins(&self, unit: usize) -> [usize; 2] {
        [0, 1].map(|end| self.buses.bus_index(self.branches[unit].bus_node(end)))
    }

    /// A transformer of each bank that supplies `outlet`, going back towards the source.
    pub(crate) fn suppliers_of(&self, outlet: Outlet) -> impl Iterator<Item = usize> {
        let supplier = |node: usize| self.supplies[node]?.transformer;
        let first = self.outlet_nodes(outlet).find_map(supplier);
        let before = move |&unit: &usize| self.branches[unit].end(0).find_map(|it| supplier(it.1));
        // In a mesh, two transformers may each feed a phase of the other.
        std::iter::successors(first, before).take(self.transformers.len())
    }

    pub(super) fn find_transformer(&self, wanted: &str) -> Result<usize, Invalid> {
        let names = || self.transformers.iter().map(|transformer| &transformer.name);
        names().position(|name| same_name(name, wanted)).ok_or_else(|| {
            let problem = format!("names the unknown transformer `{wanted}`");
            Invalid::new("", problem, suggest(wanted, names()))
        })
    }
}
