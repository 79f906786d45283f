//! Refuses values that make no sense, element by element.

use std::collections::BTreeSet;

use gridwitness_sim_core::Diagnostic;

use super::buses::is_phase;
use super::primitive::across;
use super::{
    Capacitor, CapacitorControl, Complex, Connection, Curve, Line, Load, Model, Place, Regulator,
    Switch, Terminal, Transformer, VoltageSource,
};

type Checked = Result<(), Diagnostic>;

/// The element being checked.
struct Element<'a> {
    label: String,
    place: &'a Place,
}

pub(super) fn values(model: &Model) -> Checked {
    let first = model.sources.first();
    first.ok_or_else(|| Diagnostic::new("the feeder has no source").help("give it one"))?;
    model.sources.iter().try_for_each(|each| source(model, each))?;
    each("line", &model.lines, |e| (&e.name, &e.place), line)?;
    each("reactor", &model.reactors, |e| (&e.name, &e.place), line)?;
    each("switch", &model.switches, |e| (&e.name, &e.place), switch)?;
    each("transformer", &model.transformers, |e| (&e.name, &e.place), transformer)?;
    each("regulator", &model.regulators, |e| (&e.name, &e.place), regulator)?;
    each("capacitor", &model.capacitors, |e| (&e.name, &e.place), capacitor)?;
    each("capacitor control", &model.capacitor_controls, |e| (&e.name, &e.place), control)?;
    each("load", &model.loads, |e| (&e.name, &e.place), load)
}

fn each<T>(
    kind: &str,
    elements: &[T],
    identify: fn(&T) -> (&String, &Place),
    check: fn(&Element, &T) -> Checked,
) -> Checked {
    let mut names = BTreeSet::new();
    for element in elements {
        let (name, place) = identify(element);
        let it = Element { label: format!("{kind} `{name}`"), place };
        it.require(names.insert(name.to_lowercase()), "is defined twice", "rename one of them")?;
        check(&it, element)?;
    }
    Ok(())
}

fn source(model: &Model, source: &VoltageSource) -> Checked {
    let it = Element { label: "the source".to_owned(), place: &source.place };
    it.positive("frequency", model.frequency)?;
    model.voltage_bases.iter().try_for_each(|&base| it.positive("voltage base", base))?;
    it.positive("voltage", source.voltage)?;
    it.positive("per-unit voltage", source.per_unit)?;
    it.finite("angle", source.angle.is_finite())?;
    it.finite("voltage", source.skew.iter().all(|skew| skew.is_finite()))?;
    it.finite("impedance", source.z1.is_finite() && source.z0.is_finite())?;
    let nodes = &source.terminal.nodes;
    it.conductors(&source.terminal, nodes.len())?;
    let has_phases = nodes.len() <= 3 && nodes.iter().all(|&node| is_phase(node));
    it.require(has_phases, "must feed one to three phases", "connect it to nodes 1, 2 or 3")
}

fn line(it: &Element, line: &Line) -> Checked {
    let Line { impedance, capacitance, .. } = line;
    let order = impedance.order();
    it.ends(&line.from, &line.to, order)?;
    let is_known = line.open.iter().all(|&conductor| conductor < 2 * order);
    it.require(is_known, "has an unknown conductor open", "count over both of its ends")?;
    let help = "give both a row for each conductor";
    it.require(capacitance.order() == order, "has matrices of different sizes", help)?;
    it.finite("impedance", impedance.is_finite())?;
    it.finite("capacitance", capacitance.is_finite())?;
    let is_symmetric = impedance.is_symmetric() && capacitance.is_symmetric();
    it.require(is_symmetric, "has a matrix that is not symmetric", "mirror its lower triangle")?;
    let is_passive = (0..order).all(|row| impedance[(row, row)].re >= 0.0);
    it.require(is_passive, "has a negative resistance", "check its length and its line code")?;
    line.rating.map_or(Ok(()), |rating| it.positive("rating", rating))
}

fn switch(it: &Element, switch: &Switch) -> Checked {
    it.positive("resistance", switch.resistance)?;
    switch.rating.map_or(Ok(()), |rating| it.positive("rating", rating))?;
    it.ends(&switch.from, &switch.to, switch.from.nodes.len())
}

fn transformer(it: &Element, transformer: &Transformer) -> Checked {
    let &Transformer { phases, rating, magnetising, anti_float, .. } = transformer;
    let (count, impedances) = (transformer.windings.len(), &transformer.impedances);
    let fits = count >= 2 && impedances.len() == count * (count - 1) / 2;
    it.require(fits, "lacks a winding or an impedance", "give one for each pair of windings")?;
    for winding in &transformer.windings {
        it.phases(&winding.terminal, winding.connection, phases)?;
        it.positive("voltage", winding.voltage)?;
        it.positive("tap", winding.tap)?;
    }
    it.positive("rating", rating)?;
    it.finite("impedance", impedances.iter().all(|impedance| impedance.is_finite()))?;
    it.finite("shunt", magnetising.is_finite() && anti_float.is_finite())?;
    let is_passive = impedances.iter().copied().all(is_passive);
    it.require(is_passive, "has a zero or negative impedance", "a few percent is usual")
}

fn is_passive(impedance: Complex) -> bool {
    impedance.re >= 0.0 && impedance.im >= 0.0 && impedance.inv().is_finite()
}

fn regulator(it: &Element, regulator: &Regulator) -> Checked {
    it.delays(&[regulator.delay, regulator.step_delay])?;
    it.positive("target voltage", regulator.target)?;
    it.positive("band", regulator.band)?;
    it.positive("PT ratio", regulator.pt_ratio)?;
    it.positive("CT rating", regulator.ct_rating)?;
    it.finite("compensation", regulator.compensation.is_finite())?;
    it.positive("tap step", regulator.step)?;
    it.positive("lowest tap", regulator.min_tap)?;
    let has_range = regulator.min_tap <= regulator.max_tap;
    it.require(has_range, "has its highest tap below its lowest", "0.9 to 1.1 is usual")
}

fn capacitor(it: &Element, capacitor: &Capacitor) -> Checked {
    it.phases(&capacitor.terminal, capacitor.connection, capacitor.phases)?;
    it.positive("voltage", capacitor.voltage)?;
    it.finite("reactive power", capacitor.vars.is_finite())
}

fn control(it: &Element, control: &CapacitorControl) -> Checked {
    it.require(!control.capacitors.is_empty(), "switches nothing", "name a capacitor")?;
    it.finite("setting", control.on.is_finite() && control.off.is_finite())?;
    it.delays(&[control.delays[0], control.delays[1], control.dead_time])
}

fn load(it: &Element, load: &Load) -> Checked {
    it.phases(&load.terminal, load.connection, load.phases)?;
    it.positive("voltage", load.voltage)?;
    it.finite("power", load.power.is_finite())?;
    let Curve { min_pu, max_pu, .. } = load.curve;
    let has_range = (0.0..=max_pu).contains(&min_pu) && max_pu > 0.0;
    it.require(has_range, "has an empty range of voltage", "0.95 to 1.05 pu is usual")
}

impl Element<'_> {
    fn require(&self, holds: bool, problem: &str, help: &str) -> Checked {
        if holds {
            return Ok(());
        }
        Err(self.place.error(format!("{} {problem}", self.label)).help(help))
    }

    fn positive(&self, what: &str, value: f64) -> Checked {
        let problem = format!("has a {what} of {value}");
        self.require(value > 0.0 && value.is_finite(), &problem, "give a number above zero")
    }

    fn delays(&self, seconds: &[f64]) -> Checked {
        let are_sound = seconds.iter().all(|it| (0.0..f64::INFINITY).contains(it));
        self.require(are_sound, "has a negative or endless delay", "give seconds from zero up")
    }

    fn finite(&self, what: &str, is_finite: bool) -> Checked {
        self.require(is_finite, &format!("has no finite {what}"), "give an ordinary number")
    }

    /// A terminal has `count` conductors, and no two of them on one phase.
    fn conductors(&self, Terminal { bus, nodes }: &Terminal, count: usize) -> Checked {
        self.require(!bus.trim().is_empty(), "lacks a bus", "name the bus at each terminal")?;
        let problem = format!("has {count} conductors, but names {} nodes of `{bus}`", nodes.len());
        self.require(count > 0 && nodes.len() == count, &problem, "give each conductor one node")?;
        // Several circuits on one pole may well start from the same phases.
        let is_repeat = |at: usize| is_phase(nodes[at]) && nodes[..at].contains(&nodes[at]);
        let repeats = count <= 4 && (0..count).any(is_repeat);
        let problem = format!("names a phase of `{bus}` twice");
        self.require(!repeats, &problem, "give each conductor a phase of its own")
    }

    fn ends(&self, from: &Terminal, to: &Terminal, conductors: usize) -> Checked {
        self.conductors(from, conductors)?;
        self.conductors(to, conductors)
    }

    /// A terminal suits its connection, and each phase lies between two different nodes.
    fn phases(&self, terminal: &Terminal, connection: Connection, phases: usize) -> Checked {
        self.require((1..=3).contains(&phases), &format!("has {phases} phases"), "give it 1 to 3")?;
        let is_closed_delta = connection == Connection::Delta && phases == 3;
        self.conductors(terminal, if is_closed_delta { 3 } else { phases + 1 })?;
        let ends = |phase| across(connection, phases, phase).map(|end| terminal.nodes[end]);
        let is_shorted = (0..phases).map(ends).any(|[start, end]| start == end);
        let problem = format!("has both ends of a phase on one node of `{}`", terminal.bus);
        self.require(!is_shorted, &problem, "check its nodes and its number of phases")
    }
}
