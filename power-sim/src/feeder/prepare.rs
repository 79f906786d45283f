//! From a model to a feeder that is ready to solve.

use std::collections::{BTreeSet, HashMap};

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;

use super::buses::{Buses, is_phase};
use super::capacitor::Switcher;
use super::inverter::Inverters;
use super::load::Loads;
use super::outage::Outage;
use super::primitive::{self, Norton, Primitive, SQRT_3};
use super::regulator::Relay;
use super::sparse::{Neighbours, Sparse};
use super::topology::{Paths, Tree};
use super::{Branch, BranchKind, Complex, Feeder, Matrix, Model, Pick, check, islands, same_name};

const DEFAULT_TOLERANCE: f64 = 1e-6;
/// A load off its voltage by this factor is a mistake: more than taps explain, and below √3.
const MISRATED: f64 = 1.4;

impl Feeder {
    /// Checks a model and factorises it. A bad value, or a load that nothing could supply, is
    /// refused with the element's name and place.
    pub fn prepare(model: &Model) -> Result<Self, Diagnostic> {
        check::values(model)?;
        let mut buses = Buses::new();
        let sources = model.sources.iter().map(|source| Norton::new(source, &mut buses));
        let sources = sources.collect::<Result<Vec<_>, _>>()?;
        let couplings = couplings(model)?;
        let (mut branches, shunts) = linear_elements(model, &couplings, &mut buses)?;
        let loads = Loads::new(&model.loads, &mut buses);

        let paths = Paths::new(&buses, &branches, &model.transformers, &BTreeSet::new());
        let fed = sources.iter().flat_map(|source| &source.primitive.nodes).copied();
        let tree = paths.walk(fed.clone(), branches.len());
        let notices = islands::account(model, &buses, &tree, |also| {
            paths.walk(fed.clone().chain(also), branches.len())
        })?;
        buses.sort(&tree.outward);
        for (branch, near) in branches.iter_mut().zip(&tree.near_ends) {
            branch.near = near.clone().unwrap_or(branch.near.clone());
        }

        let mut neighbours = Neighbours::new(buses.node_count());
        let linear = branches.iter().map(|branch| &branch.primitive).chain(&shunts);
        for primitive in linear.chain(sources.iter().map(|source| &source.primitive)) {
            neighbours.couple(&primitive.nodes);
        }
        loads.all_nodes().for_each(|nodes| neighbours.couple(&nodes));
        let dead = islands::dead_nodes(&buses, &tree);
        let matrix = matrix(&buses, &tree, !dead.is_empty(), neighbours).ok_or_else(|| {
            let error = model.sources[0].place.error("the feeder is too densely meshed to solve");
            error.help("join each bus to a few others only")
        })?;

        let phases = buses.iter().flat_map(|bus| bus.phases());
        let live_phases = phases.filter(|&node| tree.supplies[node].is_some());
        let zeros = vec![Complex::ZERO; buses.node_count()];
        let mut feeder = Self {
            live_phases: live_phases.map(|node| node as u32).collect(),
            rated: (0..branches.len()).filter(|&at| branches[at].rating.is_some()).collect(),
            supplies: tree.supplies,
            transformers: model.transformers.clone(),
            capacitors: model.capacitors.clone(),
            relays: Vec::new(),
            switchers: Vec::new(),
            has_timed_controls: model.has_timed_controls,
            trips: Vec::new(),
            hour: model.hour,
            draws: Vec::new(),
            inverters: Inverters::new(),
            resources: Vec::new(),
            outage: Outage::default(),
            bases: vec![1.0; zeros.len()],
            weights: vec![0.0; zeros.len()],
            is_factorised: false,
            tolerance: DEFAULT_TOLERANCE,
            iterations: 0,
            drawn: Complex::ZERO,
            iterates: [zeros.clone(), zeros.clone()],
            voltages: zeros,
            notices,
            buses,
            sources,
            branches,
            couplings,
            shunts,
            loads,
            dead,
            matrix,
        };
        feeder.relays = feeder.relays(model)?;
        feeder.switchers = feeder.switchers(model)?;
        for trip in &model.trips {
            let error = |problem| trip.place.error(format!("this {problem}"));
            feeder.trips.push((trip.clone(), feeder.sensor(&trip.measure, error)?));
        }
        feeder.energise(model)?;
        feeder.attach_resources(model)?;
        feeder.notices.extend(feeder.misrated_loads(model));
        Ok(feeder)
    }

    /// What looks like a mistake in the model, beyond the [reader's notices](Model::notices).
    pub fn notices(&self) -> &[Diagnostic] {
        &self.notices
    }

    /// One notice for all the loads that are rated far from the voltage that they get.
    fn misrated_loads(&self, model: &Model) -> Option<Diagnostic> {
        let mut misrated = model.loads.iter().enumerate().filter_map(|(index, load)| {
            let pu = self.loads.per_unit(index, &self.voltages);
            (self.is_supplied(index) && !(1.0 / MISRATED..=MISRATED).contains(&pu))
                .then_some((load, pu))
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
        self.scale_loads(0.0);
        self.factorise().map_err(|node| {
            let bus = &self.buses.bus_of(node).name;
            let element = islands::terminals(model).find(|(_, _, end)| same_name(&end.bus, bus));
            let place = element.map_or(&model.sources[0].place, |(_, place, _)| place);
            place.error(self.floating(node).to_string())
        })?;
        self.scale_loads(1.0);
        self.sources.iter().for_each(|source| source.drive(&mut self.voltages));
        self.matrix.solve(&mut self.voltages);

        let levels = voltage_levels(model);
        for bus in self.buses.iter() {
            let nodes = bus.nodes.iter().map(|node| self.voltages[node.1].norm_sqr().sqrt());
            let volts = SQRT_3 * nodes.fold(0.0, f64::max);
            let misfit = |level: f64| (1.0 - volts / level).abs();
            let level = levels.iter().copied().min_by(|&a, &b| misfit(a).total_cmp(&misfit(b)));
            let base = level.unwrap_or(volts) / SQRT_3;
            for &(_, node) in &bus.nodes {
                (self.bases[node], self.weights[node]) = (base, 1.0 / (base * base));
            }
        }
        self.dead.iter().for_each(|&node| self.weights[node] = 0.0);
        Ok(())
    }

    fn relays(&self, model: &Model) -> Result<Vec<Relay>, Diagnostic> {
        let names = || model.transformers.iter().map(|transformer| &transformer.name);
        let positions: HashMap<_, _> = names().map(|name| name.to_lowercase()).zip(0..).collect();
        let (mut relays, mut moved_by) = (Vec::new(), HashMap::new());
        for regulator in &model.regulators {
            let (name, wanted) = (&regulator.name, &regulator.transformer);
            let error = |problem| regulator.place.error(format!("regulator `{name}` {problem}"));
            let transformer: usize = *positions.get(&wanted.to_lowercase()).ok_or_else(|| {
                error(format!("names the unknown transformer `{wanted}`"))
                    .help(suggest(wanted, names()))
            })?;
            let unit = &model.transformers[transformer];
            if regulator.winding.max(regulator.tap_winding) >= unit.windings.len() {
                let help = format!("transformer `{wanted}` has {}", unit.windings.len());
                return Err(error("names an unknown winding".into()).help(help));
            }
            if matches!(regulator.phase, Pick::Phase(phase) if phase >= unit.phases) {
                let error = error(format!("watches a phase that transformer `{wanted}` lacks"));
                return Err(error.help("count the transformer's own phases, not the bus's"));
            }
            if let Some(other) = moved_by.insert((transformer, regulator.tap_winding), name) {
                let problem = format!("moves transformer `{wanted}`, as `{other}` does");
                let help = "to regulate each phase, use one-phase transformers";
                return Err(error(problem).help(help));
            }
            let remote = regulator.remote.as_ref().map(|(measure, pt_ratio)| {
                self.sensor(measure, error).map(|sensor| (sensor, *pt_ratio))
            });
            let (settings, remote) = (regulator.clone(), remote.transpose()?);
            relays.push(Relay { settings, transformer, remote, pending: None });
        }
        Ok(relays)
    }

    fn switchers(&self, model: &Model) -> Result<Vec<Switcher>, Diagnostic> {
        let names = || model.capacitors.iter().map(|capacitor| &capacitor.name);
        let positions: HashMap<_, _> = names().map(|name| name.to_lowercase()).zip(0..).collect();
        let mut switchers = Vec::new();
        for control in &model.capacitor_controls {
            let name = &control.name;
            let error =
                |problem| control.place.error(format!("capacitor control `{name}` {problem}"));
            let position = |wanted: &String| {
                positions.get(&wanted.to_lowercase()).copied().ok_or_else(|| {
                    error(format!("names the unknown capacitor `{wanted}`"))
                        .help(suggest(wanted, names()))
                })
            };
            let voltmeter = control.overruled_by.as_ref().map(|(it, _)| self.sensor(it, error));
            switchers.push(Switcher {
                capacitors: control.capacitors.iter().map(position).collect::<Result<_, _>>()?,
                sensor: self.sensor(&control.measure, error)?,
                voltmeter: voltmeter.transpose()?,
                settings: control.clone(),
                pending: None,
                opened_at: f64::NEG_INFINITY,
            });
        }
        Ok(switchers)
    }
}

fn couplings(model: &Model) -> Result<Vec<Matrix>, Diagnostic> {
    let couplings = model.transformers.iter().map(|unit| {
        unit.coupling().filter(Matrix::is_finite).ok_or_else(|| {
            let problem = format!("transformer `{}` has impedances that do not fit", unit.name);
            unit.place.error(problem).help("check the reactance of each pair of windings")
        })
    });
    couplings.collect()
}

/// The branches, and what lies within one bus.
fn linear_elements(
    model: &Model,
    couplings: &[Matrix],
    buses: &mut Buses,
) -> Result<(Vec<Branch>, Vec<Primitive>), Diagnostic> {
    let units = model.transformers.iter().zip(couplings);
    let mut branches = Vec::from_iter(units.map(|(it, own)| Branch::transformer(it, own, buses)));
    for line in &model.lines {
        branches.push(Branch::line(BranchKind::Line, line, model.frequency, buses)?);
    }
    let closed = model.switches.iter().filter(|switch| switch.closed);
    branches.extend(closed.map(|switch| Branch::closed_switch(switch, buses)));

    let mut shunts = Vec::from_iter(model.capacitors.iter().map(|capacitor| {
        let mut admittance = Matrix::zeros(capacitor.terminal.nodes.len());
        primitive::write_capacitor(capacitor, &mut admittance);
        Primitive { nodes: buses.connect(&capacitor.terminal), admittance }
    }));
    for reactor in &model.reactors {
        let branch = Branch::line(BranchKind::Reactor, reactor, model.frequency, buses)?;
        match same_name(&reactor.from.bus, &reactor.to.bus) {
            true => shunts.push(branch.primitive),
            false => branches.push(branch),
        }
    }
    Ok((branches, shunts))
}

fn matrix(buses: &Buses, tree: &Tree, has_dead: bool, neighbours: Neighbours) -> Option<Sparse> {
    let order = if tree.is_meshed || has_dead {
        neighbours.by_minimum_degree()
    } else {
        let mut nodes = Vec::from_iter(buses.iter().flat_map(|bus| &bus.nodes).map(|it| it.1));
        nodes.reverse();
        nodes
    };
    Sparse::new(&order, neighbours)
}

/// The line-to-line volts from which buses take their bases.
fn voltage_levels(model: &Model) -> Vec<f64> {
    if !model.voltage_bases.is_empty() {
        return model.voltage_bases.clone();
    }
    let mut transformers: Vec<_> = model.transformers.iter().collect();
    transformers.sort_by_key(|transformer| transformer.phases == 1);
    let mut levels = Vec::from_iter(model.sources.iter().map(|it| it.phase_voltage() * SQRT_3));
    for winding in transformers.iter().flat_map(|unit| &unit.windings) {
        let phases = winding.terminal.nodes.iter().filter(|&&node| is_phase(node));
        let level = winding.voltage * if phases.count() == 1 { SQRT_3 } else { 1.0 };
        // A unit rated 2,400 V to ground belongs to the 4,160 V level, not to one of 4,157 V.
        if levels.iter().all(|known| (level / known - 1.0).abs() > 0.01) {
            levels.push(level);
        }
    }
    levels
}
