//! Refuses values that make no sense, element by element.

use std::collections::BTreeSet;

use gridwitness_sim_core::Diagnostic;

use super::buses::is_phase;
use super::primitive::across;
use super::{
    Capacitor, CentreTap, Complex, Connection, Line, Load, Model, Place, Regulator, Switch,
    Terminal, Transformer,
};

type Checked = Result<(), Diagnostic>;

/// The element being checked.
struct Element<'a> {
    label: String,
    place: &'a Place,
}

pub(super) fn values(model: &Model) -> Checked {
    source(model)?;
    each("line", &model.lines, |e| (&e.name, &e.place), line)?;
    each("switch", &model.switches, |e| (&e.name, &e.place), switch)?;
    each("transformer", &model.transformers, |e| (&e.name, &e.place), transformer)?;
    each("regulator", &model.regulators, |e| (&e.name, &e.place), regulator)?;
    each("capacitor", &model.capacitors, |e| (&e.name, &e.place), capacitor)?;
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

fn source(model: &Model) -> Checked {
    let source = &model.source;
    let it = Element { label: "the source".to_owned(), place: &source.place };
    it.positive("frequency", model.frequency)?;
    model.voltage_bases.iter().try_for_each(|&base| it.positive("voltage base", base))?;
    it.positive("voltage", source.voltage)?;
    it.positive("per-unit voltage", source.per_unit)?;
    it.finite("angle", source.angle.is_finite())?;
    it.finite("voltage", source.skew.iter().all(|skew| skew.is_finite()))?;
    it.finite("impedance", source.z1.is_finite() && source.z0.is_finite())?;
    it.conductors(&source.terminal, 3)?;
    let has_phases = source.terminal.nodes.iter().all(|&node| is_phase(node));
    it.require(has_phases, "must feed three phases", "connect it to nodes 1, 2 and 3")
}

fn line(it: &Element, line: &Line) -> Checked {
    let Line { impedance, capacitance, .. } = line;
    let order = impedance.order();
    it.ends(&line.from, &line.to, order)?;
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
    let &Transformer { phases, rating, impedance, magnetising, anti_float, .. } = transformer;
    it.require(matches!(phases, 1 | 3), &format!("has {phases} phases"), "give it 1 or 3")?;
    let second_coils = if transformer.centre_tap.is_some() { 2 } else { phases };
    for (winding, coils) in transformer.windings.iter().zip([phases, second_coils]) {
        it.phases(&winding.terminal, winding.connection, coils)?;
        it.positive("voltage", winding.voltage)?;
        it.positive("tap", winding.tap)?;
    }
    it.positive("rating", rating)?;
    it.finite("impedance", impedance.is_finite())?;
    it.finite("shunt", magnetising.is_finite() && anti_float.is_finite())?;
    let is_passive = match transformer.centre_tap {
        None => is_passive(impedance),
        Some(CentreTap { halves: [first, second] }) => {
            let legs = &transformer.windings[1].terminal.nodes[..2];
            let help = "give it one phase, and put its legs on nodes 1 and 2";
            let is_service = phases == 1 && matches!(legs, [1, 2] | [2, 1]);
            it.require(is_service, "has a centre tap, but is no split-phase service", help)?;
            // One arm of a star may have a negative reactance, but no way through two of them.
            [impedance, first, second].iter().all(|arm| arm.inv().is_finite())
                && [impedance + first, impedance + second, first + second]
                    .into_iter()
                    .all(is_passive)
        }
    };
    it.require(is_passive, "has a zero or negative impedance", "a few percent is usual")
}

fn is_passive(impedance: Complex) -> bool {
    impedance.re >= 0.0 && impedance.im >= 0.0 && impedance.inv().is_finite()
}

fn regulator(it: &Element, regulator: &Regulator) -> Checked {
    it.require(regulator.winding < 2, "names an unknown winding", "a transformer has two")?;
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

fn load(it: &Element, load: &Load) -> Checked {
    it.phases(&load.terminal, load.connection, load.phases)?;
    it.positive("voltage", load.voltage)?;
    it.finite("power", load.power.is_finite())?;
    let has_range = load.min_pu <= load.max_pu && load.max_pu > 0.0;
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

    fn finite(&self, what: &str, is_finite: bool) -> Checked {
        self.require(is_finite, &format!("has no finite {what}"), "give an ordinary number")
    }

    /// A terminal has `count` conductors, and no two of them on one phase.
    fn conductors(&self, Terminal { bus, nodes }: &Terminal, count: usize) -> Checked {
        self.require(!bus.trim().is_empty(), "lacks a bus", "name the bus at each terminal")?;
        let problem = format!("has {count} conductors, but names {} nodes of `{bus}`", nodes.len());
        self.require(count > 0 && nodes.len() == count, &problem, "give each conductor one node")?;
        let repeats = (0..count).any(|at| is_phase(nodes[at]) && nodes[..at].contains(&nodes[at]));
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
