//! The power flow, on small feeders made in code.

mod elements;
mod flow;
mod gridlabd;
mod inverters;
mod outages;
mod refusals;
mod regulators;
mod scripts;

use gridwitness_power_sim::feeder::{
    Complex, Connection, Control, Curve, Feeder, Line, Load, LoadModel, Matrix, Model, NodeVoltage,
    Pick, Place, Regulator, Switch, Terminal, Transformer, VoltageSource, Winding,
};

const ABC: &[u8] = &[1, 2, 3];
const WYE: &[u8] = &[1, 2, 3, 0];
const KV: f64 = 4160.0;

/// A stiff source at the bus `source`.
fn source(voltage: f64) -> Model {
    let (terminal, z) = (Terminal::new("source", ABC), Complex::new(0.0, 1e-6));
    let place = Place::default();
    let source = VoltageSource {
        place,
        terminal,
        voltage,
        per_unit: 1.0,
        angle: 0.0,
        skew: [Complex::ONE; 3],
        z1: z,
        z0: z,
    };
    Model::new("test", source)
}

/// A line called `from-to`, of 0.3 + j0.6 ohms in positive sequence.
fn line(from: &str, to: &str, nodes: &[u8]) -> Line {
    let (z1, z0) = (Complex::new(0.3, 0.6), Complex::new(0.75, 1.8));
    Line {
        name: format!("{from}-{to}"),
        place: Place::default(),
        from: Terminal::new(from, nodes),
        to: Terminal::new(to, nodes),
        impedance: Matrix::from_sequence(nodes.len(), z1, z0),
        capacitance: Matrix::zeros(nodes.len()),
        rating: Some(400.0),
        length: Some(1000.0),
        open: Vec::new(),
    }
}

fn switch(from: &str, to: &str, closed: bool) -> Switch {
    let Line { name, place, from, to, .. } = line(from, to, ABC);
    Switch { name, place, from, to, closed, resistance: Switch::MICRO_OHM, rating: None }
}

/// A constant-power wye load called after its bus, whose star point is the last of `nodes`.
fn load(bus: &str, nodes: &[u8], kw: f64, kvar: f64) -> Load {
    let phases = nodes.len() - 1;
    Load {
        name: bus.to_owned(),
        place: Place::default(),
        terminal: Terminal::new(bus, nodes),
        phases,
        connection: Connection::Wye,
        voltage: if phases == 1 { KV / 3f64.sqrt() } else { KV },
        power: Complex::new(kw, kvar) * 1e3,
        curve: Curve { model: LoadModel::Power, min_pu: 0.7, max_pu: 1.2, faded_pu: Some(0.5) },
        is_generator: false,
        shapes: [None; 3],
        actual_vars: 0.0,
    }
}

/// A winding that is delta if it has three nodes.
fn winding(bus: &str, nodes: &[u8], voltage: f64) -> Winding {
    let connection = if nodes.len() == 3 { Connection::Delta } else { Connection::Wye };
    Winding { terminal: Terminal::new(bus, nodes), connection, voltage, tap: 1.0 }
}

/// 1,000 kVA, with an impedance of 1 + j6 percent.
fn transformer(name: &str, windings: [Winding; 2]) -> Transformer {
    Transformer {
        name: name.to_owned(),
        place: Place::default(),
        phases: if windings[0].terminal.nodes.len() == 2 { 1 } else { 3 },
        windings: windings.into(),
        rating: 1e6,
        impedances: vec![Complex::new(0.01, 0.06)],
        magnetising: Complex::ZERO,
        anti_float: 1e-6,
        has_central_core: false,
        leads: false,
    }
}

/// `source`, a line, and 900 kW + 300 kvar at `end`.
fn two_buses() -> Model {
    let mut model = source(KV);
    model.lines.push(line("source", "end", ABC));
    model.loads.push(load("end", WYE, 900.0, 300.0));
    model
}

/// `source`, a line, a bank of regulators from `in` to `out`, a line, and uneven loads at `end`.
fn regulated() -> Model {
    let mut model = source(KV);
    model.lines = vec![line("source", "in", ABC), line("out", "end", ABC)];
    for (phase, name, kw) in [(1, "a", 400.0), (2, "b", 250.0), (3, "c", 300.0)] {
        let windings = ["in", "out"].map(|bus| winding(bus, &[phase, 0], 2400.0));
        let impedances = vec![Complex::new(1e-4, 1e-4)];
        model.transformers.push(Transformer { impedances, ..transformer(name, windings) });
        model.loads.push(Load { name: name.to_owned(), ..load("end", &[phase, 0], kw, kw / 3.0) });
        let usual =
            Regulator::new(name.into(), Place::default(), name.to_uppercase(), [122.0, 2.0]);
        model.regulators.push(Regulator { pt_ratio: 20.0, ct_rating: 700.0, ..usual });
    }
    model
}

fn solved(model: &Model, control: Control) -> Feeder {
    let mut feeder = Feeder::prepare(model).unwrap_or_else(|error| panic!("{error}"));
    feeder.set_tolerance(1e-9);
    feeder.solve(control).unwrap();
    feeder
}

fn node<'a>(feeder: &'a Feeder, bus: &str, number: u8) -> NodeVoltage<'a> {
    feeder.nodes().find(|node| node.bus == bus && node.node == number).unwrap()
}

/// What the loads and capacitors take, in kW and kvar.
fn consumed(feeder: &Feeder) -> Complex {
    (feeder.source_power() - feeder.losses()) / 1e3
}

#[track_caller]
fn assert_near(actual: impl Into<Complex>, expected: impl Into<Complex>, within: f64) {
    let (actual, expected) = (actual.into(), expected.into());
    assert!((actual - expected).norm() <= within, "{actual} is not within {within} of {expected}");
}
