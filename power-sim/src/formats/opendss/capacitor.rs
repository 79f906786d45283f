//! `capacitor`, and the `capcontrol` that switches it.

use std::f64::consts::TAU;

use super::Read;
use super::circuit::Circuit;
use super::class::{Element, Entry, Port};
use super::reactor::{Ends, uncoupled};
use super::value::{Bus, Value};
use crate::feeder::{
    self, CapacitorControl, Complex, Connection, Measure, Model, Pick, Terminal, same_name,
};

#[derive(Clone)]
pub(super) struct Capacitor {
    ends: Ends,
    kv: f64,
    /// Of one step. OpenDSS takes every step to be as large as the first.
    kvar: f64,
    /// Of one step and phase, if they were given instead.
    microfarads: Option<f64>,
    /// The ohms in series with each step, and the harmonic that they tune it to, or zero.
    filter: Complex,
    harmonic: f64,
    steps: u32,
    pub(super) steps_on: u32,
}

impl Element for Capacitor {
    const CLASS: &str = "capacitor";
    const PROPERTIES: &str = "bus1 bus2 phases kvar kv conn cmatrix cuf r xl harm numsteps states \
        normamps emergamps faultrate pctperm repair basefreq enabled like";
    const HARMLESS: &str = "normamps emergamps faultrate pctperm repair";

    fn new(_: &Circuit) -> Self {
        let (microfarads, filter, harmonic) = Default::default();
        let (ends, kv, kvar) = (Ends::new(3), 12.47, 1200.0);
        Self { ends, kv, kvar, microfarads, filter, harmonic, steps: 1, steps_on: 1 }
    }

    fn set(&mut self, property: &str, value: &Value, _: &mut Circuit) -> Read<bool> {
        match property {
            "kv" => self.kv = value.positive()?,
            "kvar" => (self.kvar, self.microfarads) = (for_each_step(value)?, None),
            "cuf" => self.microfarads = Some(for_each_step(value)?),
            "r" => self.filter.re = for_each_step(value)?,
            "xl" => (self.filter.im, self.harmonic) = (for_each_step(value)?, 0.0),
            "harm" => self.harmonic = for_each_step(value)?,
            "numsteps" => {
                let steps = value.count(1000)? as u32;
                if self.steps == 1 && self.microfarads.is_none() {
                    self.kvar /= f64::from(steps);
                    self.filter *= f64::from(steps);
                }
                (self.steps, self.steps_on) = (steps, steps);
            }
            "states" => {
                let states = value.numbers()?;
                if !states.is_sorted_by(|one, next| *one != 0.0 || *next == 0.0) {
                    return Err(value.is_not("in order", "put the steps that are on first"));
                }
                let off = states.iter().take(self.steps as usize).filter(|&&state| state == 0.0);
                self.steps_on = self.steps - off.count() as u32;
            }
            _ => return self.ends.set(property, value),
        }
        Ok(true)
    }

    fn copy_from(&mut self, other: Self, _: &Value) -> Read {
        *self = Self { ends: self.ends.like(&other.ends), ..other };
        Ok(())
    }

    fn phases_at(&self, terminal: usize, _: &Circuit) -> Option<Terminal> {
        self.ends.terminals().into_iter().nth(terminal)
    }
}

/// A number, or a list that has the same for each step.
fn for_each_step(value: &Value) -> Read<f64> {
    match value.numbers().as_deref() {
        Ok([first, rest @ ..]) if rest.iter().all(|other| other == first) => Ok(*first),
        Ok(_) => {
            Err(value.is_not("the same for each step", "give each size a capacitor of its own"))
        }
        Err(_) => value.number(),
    }
}

impl Capacitor {
    /// Its nodes, if it is a plain bank: a delta, or a wye with one star point, and no filter.
    fn bank(&self) -> Option<Terminal> {
        let Ends { ref bus, phases, connection, .. } = self.ends;
        let [_, Terminal { bus: far, nodes }] = self.ends.terminals();
        let mut terminal = bus.connected(connection, phases);
        let has_star = nodes.iter().all(|&node| node == nodes[0])
            && (nodes[0] == 0 || same_name(&far, &bus.name));
        if connection == Connection::Wye {
            terminal.nodes[phases] = has_star.then_some(nodes[0])?;
        }
        (self.filter == Complex::ZERO && self.harmonic == 0.0).then_some(terminal)
    }

    /// Those of one step, over all phases.
    fn vars(&self, frequency: f64) -> f64 {
        let volts = self.ends.phase_voltage(self.kv);
        let each = |microfarads: f64| microfarads * 1e-6 * TAU * frequency * volts * volts;
        self.microfarads.map_or(self.kvar * 1e3, |it| each(it) * self.ends.phases as f64)
    }
}

impl Entry<Capacitor> {
    pub(super) fn add_to(&self, model: &mut Model) -> Read {
        let Capacitor { ref ends, kv, mut filter, harmonic, steps, steps_on, .. } = self.element;
        let (vars, &Ends { phases, connection, .. }) = (self.element.vars(model.frequency), ends);
        if let Some(terminal) = self.element.bank() {
            let (name, place, voltage) = (self.name.clone(), self.place.clone(), kv * 1e3);
            let steps_on = if self.is_closed(phases)? { steps_on } else { 0 };
            let bank = feeder::Capacitor {
                name,
                place,
                terminal,
                phases,
                connection,
                voltage,
                vars,
                steps,
                steps_on,
            };
            model.capacitors.push(bank);
            return Ok(());
        }
        if connection == Connection::Delta {
            return Err(self.error("is a filter in delta").help("give its wye equivalent"));
        }
        let reactance = ends.phase_voltage(kv) * ends.phase_voltage(kv) * phases as f64 / vars;
        if harmonic != 0.0 {
            filter.im = reactance / (harmonic * harmonic);
        }
        if filter.re == 0.0 {
            filter.re = filter.im.abs() / 1000.0;
        }
        if steps_on == 0 {
            return Ok(());
        }
        let impedance = uncoupled(phases, (filter - Complex::I * reactance) / f64::from(steps_on));
        self.add_impedance(model, format!("capacitor.{}", self.name), ends, impedance)
    }
}

#[derive(Clone)]
pub(super) struct CapControl {
    capacitor: Option<usize>,
    watched: Option<Port>,
    terminal: usize,
    kind: &'static str,
    /// For on and for off.
    settings: Option<[f64; 2]>,
    /// The PT's and the CT's.
    ratios: [f64; 2],
    picks: [Pick; 2],
    has_override: bool,
    override_bus: Option<Bus>,
    percent_least_vars: f64,
    uncopied: Uncopied,
}

/// What `like` leaves as it is.
#[derive(Clone, Copy)]
struct Uncopied {
    override_volts: [f64; 2],
    delays: [f64; 2],
    dead_time: f64,
}

impl Element for CapControl {
    const CLASS: &str = "capcontrol";
    const PROPERTIES: &str = "element terminal capacitor type ptratio ctratio onsetting offsetting \
        delay voltoverride vmax vmin delayoff deadtime ctphase ptphase vbus eventlog usermodel \
        userdata pctminkvar reset controlsignal basefreq enabled like";
    const HARMLESS: &str = "eventlog reset";

    fn new(_: &Circuit) -> Self {
        Self {
            capacitor: None,
            watched: None,
            terminal: 0,
            kind: "current",
            settings: None,
            ratios: [60.0; 2],
            picks: [Pick::Phase(0); 2],
            has_override: false,
            override_bus: None,
            percent_least_vars: 50.0,
            uncopied: Uncopied {
                override_volts: [115.0, 126.0],
                delays: [15.0; 2],
                dead_time: 300.0,
            },
        }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        let second = usize::from(matches!(
            property,
            "offsetting" | "ctratio" | "ctphase" | "vmax" | "delayoff"
        ));
        match property {
            "capacitor" => self.capacitor = Some(circuit.capacitors.find(value)?),
            "element" => self.watched = Some(Port::find(value, circuit)?),
            "terminal" => self.terminal = value.count(12)? - 1,
            "type" => {
                self.kind = value.choice("current voltage kvar time pf powerfactor")?;
                self.settings.take_if(|_| self.kind.starts_with('p'));
            }
            "onsetting" | "offsetting" => {
                let mut settings = self.settings();
                settings[second] = value.number()?;
                self.settings = Some(settings);
            }
            "ptratio" | "ctratio" => self.ratios[second] = value.positive()?,
            "ptphase" | "ctphase" => self.picks[second] = value.pick()?,
            "voltoverride" => self.has_override = value.flag()?,
            "vbus" => self.override_bus = Some(value.bus()?),
            "vmin" | "vmax" => self.uncopied.override_volts[second] = value.number()?,
            "delay" | "delayoff" => self.uncopied.delays[second] = value.number()?,
            "deadtime" => self.uncopied.dead_time = value.number()?,
            "pctminkvar" => self.percent_least_vars = value.number()?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn copy_from(&mut self, other: Self, _: &Value) -> Read {
        *self = Self { uncopied: self.uncopied, ..other };
        Ok(())
    }
}

impl CapControl {
    fn settings(&self) -> [f64; 2] {
        self.settings.unwrap_or(if self.kind.starts_with('p') {
            [0.95, -0.95]
        } else {
            [300.0, 200.0]
        })
    }

    fn volts(&self, Terminal { bus, nodes }: Terminal, connection: Connection) -> Measure {
        let is_across = connection == Connection::Delta && matches!(self.picks[0], Pick::Phase(_));
        let back = |at: usize| {
            if is_across && nodes.len() > 1 { nodes[(at + 1) % nodes.len()] } else { 0 }
        };
        Measure::Volts(
            bus,
            (0..nodes.len()).map(|at| [nodes[at], back(at)]).collect(),
            self.picks[0],
        )
    }
}

impl Entry<CapControl> {
    pub(super) fn add_to(&self, model: &mut Model, circuit: &Circuit) -> Read {
        let (control, error) = (&self.element, |problem, help| self.error(problem).help(help));
        let missing = || error("names no capacitor", "add `capacitor=NAME`");
        let capacitor = &circuit.capacitors[control.capacitor.ok_or_else(missing)?];
        let bank = &capacitor.element;
        if !capacitor.is_enabled {
            return Ok(());
        } else if bank.bank().is_none() {
            return Err(error(
                "switches a filter or a series capacitor",
                "only a plain bank can be switched",
            ));
        }
        let port = control.watched.map(|port| port.at(control.terminal));
        let phases = match control.kind {
            "time" => bank.phases_at(0, circuit),
            _ => port.and_then(|port| port.phases(circuit)),
        };
        let phases =
            phases.ok_or_else(|| error("watches no terminal", "give `element` and `terminal`"))?;
        let inlet = || {
            let help = "name a line, a transformer or a reactor";
            port.and_then(|port| port.inlet(circuit)).ok_or_else(|| error("watches no flow", help))
        };
        let ([pt_ratio, ct_ratio], settings) = (control.ratios, control.settings());
        let volts = |terminal| control.volts(terminal, bank.ends.connection);
        let (measure, [on, off]) = match control.kind {
            "voltage" => (volts(phases.clone()), settings.map(|it| it * pt_ratio)),
            "current" => {
                (Measure::Amperes(inlet()?, control.picks[1]), settings.map(|it| it * ct_ratio))
            }
            "kvar" => (Measure::Vars(inlet()?), settings.map(|it| it * 1e3)),
            "time" => (Measure::Hour, settings),
            _ => (Measure::PowerFactor(inlet()?), settings.map(|it| it.rem_euclid(2.0))),
        };
        let Uncopied { override_volts, delays, dead_time } = control.uncopied;
        let overruled_by = (control.has_override && control.kind != "voltage").then(|| {
            let bus = control.override_bus.as_ref().map_or(&phases.bus, |bus| &bus.name);
            (volts(Terminal::new(bus, &*phases.nodes)), override_volts.map(|it| it * pt_ratio))
        });
        let all_vars = bank.vars(model.frequency) * f64::from(bank.steps);
        model.capacitor_controls.push(CapacitorControl {
            name: self.name.clone(),
            place: self.place.clone(),
            capacitors: vec![capacitor.name.clone()],
            measure,
            on,
            off,
            least_vars: all_vars * control.percent_least_vars / 100.0,
            overruled_by,
            delays,
            is_latching: false,
            operating_time: 0.0,
            dead_time,
            is_blocked_above: false,
        });
        Ok(())
    }
}
