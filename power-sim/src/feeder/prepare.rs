//! From a model to a feeder that is ready to solve.

use std::collections::HashMap;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::{nearest, suggest};

use super::buses::{Buses, is_phase};
use super::load::PhaseLoad;
use super::primitive::{self, Norton, Primitive, SQRT_3};
use super::regulator::{Relay, same_name};
use super::solve::LEAST_SCALE;
use super::sparse::Sparse;
use super::topology::{self, Branch, Tree};
use super::{Complex, Feeder, Model, Place, Terminal, check};

const DEFAULT_TOLERANCE: f64 = 1e-6;
/// A load off its voltage by this factor is a mistake: more than taps explain, and below √3.
const MISRATED: f64 = 1.4;

impl Feeder {
    /// Checks a model and factorises it. A bad value, a loop or an island is refused, with the
    /// element's name and place.
    pub fn prepare(model: &Model) -> Result<Self, Diagnostic> {
        check::values(model)?;
        let mut buses = Buses::new();
        let source = Norton::new(&model.source, &mut buses)?;
        let mut branches = branches(model, &mut buses)?;
        let (shunts, loads) = (shunts(model, &mut buses), loads(model, &mut buses));

        let tree = topology::walk(&buses, &branches, &source.primitive.nodes)?;
        refuse_islands(model, &buses, &tree)?;
        buses.sort(&tree.outward);
        for &(branch, _) in tree.fed_ends.iter().filter(|&&(_, end)| end == 1) {
            branches[branch].ends.sort_by_key(|end| std::cmp::Reverse(end.start));
        }

        let mut inward: Vec<_> = buses.iter().flat_map(|bus| &bus.nodes).map(|n| n.1).collect();
        inward.reverse();
        let linear = branches.iter().map(|branch| &branch.primitive).chain(&shunts);
        let coupled = linear.chain([&source.primitive]).map(|primitive| &primitive.nodes[..]);
        let matrix = Sparse::new(inward, coupled.chain(loads.iter().map(|load| &load.nodes[..])));

        let is_centre_tapped = |unit: usize| model.transformers[unit].centre_tap.is_some();
        let legs = tree.suppliers.iter().map(|unit| unit.is_some_and(is_centre_tapped)).collect();

        let zeros = vec![Complex::ZERO; buses.node_count()];
        let mut feeder = Self {
            notices: Vec::new(),
            legs,
            suppliers: tree.suppliers,
            transformers: model.transformers.clone(),
            relays: relays(model)?,
            draws: Vec::new(),
            grounded: tree.grounded,
            bases: vec![1.0; zeros.len()],
            factorised_scale: None,
            load_scale: 1.0,
            tolerance: DEFAULT_TOLERANCE,
            iterations: 0,
            iterates: [zeros.clone(), zeros.clone()],
            voltages: zeros,
            buses,
            source,
            branches,
            shunts,
            loads,
            matrix,
        };
        feeder.energise(model)?;
        feeder.notices.extend(feeder.misrated_loads(model));
        Ok(feeder)
    }

    /// What looks like a mistake in the model, beyond the [reader's notices](Model::notices).
    pub fn notices(&self) -> &[Diagnostic] {
        &self.notices
    }

    /// One notice for all the loads that are rated far from the voltage that they get.
    fn misrated_loads(&self, model: &Model) -> Option<Diagnostic> {
        let mut first_phase = 0;
        let mut misrated = model.loads.iter().filter_map(|load| {
            let pu = self.loads[first_phase].per_unit(&self.voltages);
            first_phase += load.phases;
            (!(1.0 / MISRATED..=MISRATED).contains(&pu)).then_some((load, pu))
        });
        let (load, pu) = misrated.next()?;
        let others = match misrated.count() {
            0 => String::new(),
            count => format!("; likewise {count} more"),
        };
        Some(load.place.error(format!(
            "load `{}` is rated {:.0} V but gets {:.0} V at bus `{}`, so it will not draw its \
             rated power{others}",
            load.name,
            load.voltage,
            load.voltage * pu,
            load.terminal.bus,
        )))
    }

    /// Finds the voltages without load, and from them each bus's base.
    fn energise(&mut self, model: &Model) -> Result<(), Diagnostic> {
        self.factorise(LEAST_SCALE).map_err(|node| {
            let bus = &self.buses.bus_of(node).name;
            let element = terminals(model).find(|(_, _, end)| same_name(&end.bus, bus));
            let place = element.map_or(&model.source.place, |(_, place, _)| place);
            place.error(self.floating(node).to_string())
        })?;
        self.source.drive(&mut self.voltages);
        self.matrix.solve(&mut self.voltages);

        let levels = voltage_levels(model);
        for bus in self.buses.iter() {
            let magnitudes = bus.phases().map(|node| self.voltages[node].norm_sqr().sqrt());
            let volts = SQRT_3 * magnitudes.fold(0.0, f64::max);
            let misfit = |level: f64| (1.0 - volts / level).abs();
            let level = levels.iter().copied().min_by(|&a, &b| misfit(a).total_cmp(&misfit(b)));
            let base = level.unwrap_or(model.source.voltage) / SQRT_3;
            bus.nodes.iter().for_each(|&(_, node)| self.bases[node] = base);
        }
        Ok(())
    }
}

fn branches(model: &Model, buses: &mut Buses) -> Result<Vec<Branch>, Diagnostic> {
    let mut branches = Vec::new();
    branches.extend(model.transformers.iter().map(|unit| Branch::transformer(unit, buses)));
    for line in &model.lines {
        branches.push(Branch::line(line, model.frequency, buses)?);
    }
    let closed = model.switches.iter().filter(|switch| switch.closed);
    branches.extend(closed.map(|switch| Branch::closed_switch(switch, buses)));
    Ok(branches)
}

fn shunts(model: &Model, buses: &mut Buses) -> Vec<Primitive> {
    let shunts = model.capacitors.iter().map(|capacitor| Primitive {
        nodes: buses.connect(&capacitor.terminal),
        admittance: primitive::capacitor(capacitor),
    });
    shunts.collect()
}

fn loads(model: &Model, buses: &mut Buses) -> Vec<PhaseLoad> {
    let loads = model.loads.iter();
    loads.flat_map(|load| PhaseLoad::split(load, buses.connect(&load.terminal))).collect()
}

fn relays(model: &Model) -> Result<Vec<Relay>, Diagnostic> {
    let names = || model.transformers.iter().map(|transformer| &transformer.name);
    let folded = |name: &String| String::from_iter(name.chars().flat_map(char::to_lowercase));
    let positions: HashMap<_, _> = names().map(folded).zip(0..).collect();
    let (mut relays, mut moved_by) = (Vec::new(), HashMap::<usize, _>::new());
    for regulator in &model.regulators {
        let (name, wanted) = (&regulator.name, &regulator.transformer);
        let error = |problem| regulator.place.error(format!("regulator `{name}` {problem}"));
        let transformer = *positions.get(&folded(wanted)).ok_or_else(|| {
            error(format!("names the unknown transformer `{wanted}`"))
                .help(suggest(wanted, names()))
        })?;
        if regulator.phase >= model.transformers[transformer].phases {
            let error = error(format!("watches a phase that transformer `{wanted}` lacks"));
            return Err(error.help("count the transformer's own phases, not the bus's"));
        }
        if let Some(other) = moved_by.insert(transformer, name) {
            let problem = format!("moves transformer `{wanted}`, as `{other}` does");
            return Err(error(problem).help("to regulate each phase, use one-phase transformers"));
        }
        relays.push(Relay { settings: regulator.clone(), transformer, pending: None });
    }
    Ok(relays)
}

/// Every terminal that makes nodes, with the kind and name of its element, and its place.
fn terminals(model: &Model) -> impl Iterator<Item = ((&str, &str), &Place, &Terminal)> {
    let lines = model.lines.iter().map(|e| (("line", &*e.name), &e.place, [&e.from, &e.to]));
    let switches = model.switches.iter().filter(|switch| switch.closed);
    let switches = switches.map(|e| (("switch", &*e.name), &e.place, [&e.from, &e.to]));
    let transformers = model
        .transformers
        .iter()
        .map(|e| (("transformer", &*e.name), &e.place, e.windings.each_ref().map(|w| &w.terminal)));
    let series = lines.chain(switches).chain(transformers);
    series
        .flat_map(|(label, place, ends)| ends.map(|end| (label, place, end)))
        .chain(model.capacitors.iter().map(|e| (("capacitor", &*e.name), &e.place, &e.terminal)))
        .chain(model.loads.iter().map(|e| (("load", &*e.name), &e.place, &e.terminal)))
}

fn refuse_islands(model: &Model, buses: &Buses, tree: &Tree) -> Result<(), Diagnostic> {
    let mut live = vec![false; buses.node_count()];
    tree.outward.iter().for_each(|&node| live[node] = true);
    for ((kind, name), place, terminal) in terminals(model) {
        let Some(bus) = buses.named(&terminal.bus) else { continue };
        let is_dead = |&node: &usize| !live[node] && terminal.nodes.contains(&buses.number(node));
        let Some(node) = bus.phases().find(is_dead) else { continue };
        let fed = buses.iter().filter(|bus| bus.phases().any(|node| live[node]));
        let help = if bus.phases().any(|node| live[node]) {
            "use only the phases that reach this bus".to_owned()
        } else if let Some(near) = nearest(&bus.name, fed.map(|b| &b.name)) {
            format!("join it to the feeder or close a switch; or did you mean bus `{near}`?")
        } else {
            "join it to the feeder, close a switch, or remove it".to_owned()
        };
        let node = buses.describe(node);
        let message = format!("{kind} `{name}` is on an island: {node} has no path to the source");
        return Err(place.error(message).help(help));
    }
    Ok(())
}

/// The line-to-line volts from which buses take their bases.
fn voltage_levels(model: &Model) -> Vec<f64> {
    if !model.voltage_bases.is_empty() {
        return model.voltage_bases.clone();
    }
    let mut transformers: Vec<_> = model.transformers.iter().collect();
    transformers.sort_by_key(|transformer| transformer.phases == 1);
    let mut levels = vec![model.source.voltage];
    for (unit, side) in transformers.iter().flat_map(|unit| [(unit, 0), (unit, 1)]) {
        let winding = &unit.windings[side];
        let phases = winding.terminal.nodes.iter().filter(|&&node| is_phase(node));
        let is_to_ground = phases.count() == 1 || (side == 1 && unit.centre_tap.is_some());
        let level = winding.voltage * if is_to_ground { SQRT_3 } else { 1.0 };
        // A unit rated 2,400 V to ground belongs to the 4,160 V level, not to one of 4,157 V.
        if levels.iter().all(|known| (level / known - 1.0).abs() > 0.01) {
            levels.push(level);
        }
    }
    levels
}
