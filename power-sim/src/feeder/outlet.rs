//! Places where something outside the feeder, such as a home, draws power, and the transformers
//! that supply them.

use std::ops::Range;

use gridwitness_sim_core::Invalid;
use gridwitness_sim_core::diagnostic::suggest;

use super::buses::{GROUND, node_name};
use super::regulator::same_name;
use super::{Complex, Feeder, SQRT_3};

/// A load from phase to ground, across the legs of a split-phase service, or where
/// one of the feeder's own loads is. It is good for the feeder that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outlet {
    first: usize,
    phases: u8,
}

/// One phase of an outlet.
#[derive(Clone, Debug)]
pub(super) struct Draw {
    node: u32,
    /// Where the current returns: the ground, a neutral, the other leg or another phase.
    back: u32,
    /// How many phases its outlet has.
    phases: u8,
    /// Whether an outage has taken any of them.
    is_cut: bool,
    /// Whether it has an impedance or a current among its parts.
    follows_voltage: bool,
    /// The volts across it at 1 per unit.
    base: f64,
    /// Its volt-amperes there: constant impedance, current and power.
    parts: [Complex; 3],
    /// What the outlet's inverters supply on this phase.
    pub(super) supplied: Complex,
}

impl Outlet {
    fn draws(self) -> Range<usize> {
        self.first..self.first + usize::from(self.phases)
    }

    /// Shares an inverter's `output` among its phases.
    pub(super) fn supply(self, draws: &mut [Draw], output: Complex) {
        let share = output / f64::from(self.phases);
        draws[self.draws()].iter_mut().for_each(|draw| draw.supplied += share);
    }
}

impl Draw {
    pub(super) fn inject(&self, voltages: &[Complex], currents: &mut [Complex]) {
        if !self.is_cut {
            let voltage = self.voltage(voltages);
            let current = ((self.demand(voltage) - self.supplied) / voltage).conj();
            currents[self.node as usize] -= current;
            currents[self.back as usize] += current;
        }
    }

    /// The net volt-amperes that it drew in the iteration that led from the `old` voltages to the `new`.
    pub(super) fn power(&self, [new, old]: [&[Complex]; 2]) -> Complex {
        if self.is_cut {
            return Complex::ZERO;
        }
        let before = self.voltage(old);
        (self.demand(before) - self.supplied) * self.voltage(new) / before
    }

    /// The volt-amperes of its load, with `voltage` across it.
    #[inline(always)]
    fn demand(&self, voltage: Complex) -> Complex {
        let [impedance, current, power] = &self.parts;
        if !self.follows_voltage {
            return *power;
        }
        let pu = self.per_unit(voltage);
        (impedance * pu + current) * pu + power
    }

    fn per_unit(&self, voltage: Complex) -> f64 {
        voltage.norm_sqr().sqrt() / self.base
    }

    fn voltage(&self, voltages: &[Complex]) -> Complex {
        voltages[self.node as usize] - voltages[self.back as usize]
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
        Ok(match nodes[..] {
            [leg, other] if self.is_leg(leg) => self.outlet_across(&[[leg, other]]),
            _ => self.outlet_across(&Vec::from_iter(nodes.iter().map(|&node| [node, GROUND]))),
        })
    }

    /// Makes an outlet with a phase across each pair of nodes.
    fn outlet_across(&mut self, pairs: &[[usize; 2]]) -> Outlet {
        let outlet = Outlet { first: self.draws.len(), phases: pairs.len() as u8 };
        let is_cut = pairs.as_flattened().iter().any(|&node| self.outage.cuts(node));
        for &[node, back] in pairs {
            let span = match self.buses.is_phase(back) {
                false => 1.0,
                true if self.is_leg(back) => 2.0,
                true => SQRT_3,
            };
            self.draws.push(Draw {
                node: node as u32,
                back: back as u32,
                phases: outlet.phases,
                is_cut,
                follows_voltage: false,
                base: span * self.bases[node],
                parts: [Complex::ZERO; 3],
                supplied: Complex::ZERO,
            });
        }
        outlet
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
        phases.into_iter().map(|pair| self.outlet_across(&[pair])).collect()
    }

    /// Whether there is a bus of this name.
    pub(crate) fn has_bus(&self, name: &str) -> bool {
        self.buses.named(name).is_some()
    }

    /// Sets the watts + j vars that an outlet draws from the next solve on, whatever its voltage.
    pub fn set_outlet(&mut self, outlet: Outlet, power: Complex) {
        self.set_outlet_parts(outlet, [Complex::ZERO, Complex::ZERO, power]);
    }

    /// The same for a ZIP load: the watts + j vars at 1 per unit of its constant-impedance,
    /// constant-current and constant-power parts. Each phase follows its own voltage.
    #[inline]
    pub fn set_outlet_parts(&mut self, outlet: Outlet, parts: [Complex; 3]) {
        let follows_voltage = parts[..2] != [Complex::ZERO; 2];
        let shares = match outlet.phases {
            1 => parts,
            phases => parts.map(|part| part / f64::from(phases)),
        };
        for draw in &mut self.draws[outlet.draws()] {
            (draw.parts, draw.follows_voltage) = (shares, follows_voltage);
        }
    }

    /// The watts + j vars that an outlet drew in the latest solution, without its inverters. Ask
    /// before it is set again.
    pub fn outlet_power(&self, outlet: Outlet) -> Complex {
        let live = self.draws[outlet.draws()].iter().filter(|draw| !draw.is_cut);
        live.map(|draw| draw.demand(draw.voltage(&self.voltages))).sum()
    }

    /// Whether any phase of an outlet has power.
    pub(crate) fn has_power_at(&self, outlet: Outlet) -> bool {
        self.draws[outlet.draws()].iter().any(|draw| !draw.is_cut)
    }

    /// An outlet's voltage in per unit: the mean, if it has several phases. Zero without power.
    pub fn outlet_voltage(&self, outlet: Outlet) -> f64 {
        self.outlet_voltage_at(outlet, &self.voltages)
    }

    pub(super) fn outlet_voltage_at(&self, outlet: Outlet, voltages: &[Complex]) -> f64 {
        let live = self.draws[outlet.draws()].iter().filter(|draw| !draw.is_cut);
        let sum = live.fold(0.0, |sum, draw| sum + draw.per_unit(draw.voltage(voltages)));
        sum / f64::from(outlet.phases)
    }

    /// Whether a source reaches every phase of an outlet, past the branches that are
    /// [open](Self::set_open) now. If not, it draws nothing on any.
    pub fn has_power(&self, outlet: Outlet) -> bool {
        !self.draws[outlet.first].is_cut
    }

    pub(super) fn mark_cut_outlets(&mut self) {
        let mut rest = &mut self.draws[..];
        while let Some(phases) = rest.first().map(|draw| usize::from(draw.phases)) {
            let outlet;
            (outlet, rest) = rest.split_at_mut(phases);
            let mut nodes = outlet.iter().flat_map(|draw| [draw.node, draw.back]);
            let is_cut = nodes.any(|node| self.outage.cuts(node as usize));
            outlet.iter_mut().for_each(|draw| draw.is_cut = is_cut);
        }
    }

    pub(super) fn outlet_nodes(&self, outlet: Outlet) -> impl Iterator<Item = usize> {
        self.draws[outlet.draws()].iter().map(|draw| draw.node as usize)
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
