//! Shunt capacitors: a unit for each phase, and the controls that switch them.
//!
//! - A deadband and its centre overrule the two limits.
//! - Past a limit, a capacitor switches after `dwell_time` and `time_delay`. Only passing the other
//!   limit within the `dwell_time` stops that.
//! - `INDIVIDUAL` control switches only the phases in `pt_phase`. A `BANK` is wholly in if any of
//!   those is, so a manual bank with no `pt_phase` is out.
//! - `VARVOLT` acts as `VAR`, but opens above `voltage_set_high`. `lockout_time` follows every
//!   opening, and in GridLAB-D only those for voltage.
//! - Limits nearer together than the capacitor's own effect leave no steady state, which is an
//!   error.
//!
//! `VOLT` closes below `voltage_set_low` and opens above `voltage_set_high`, at its own bus or at
//! the node that `remote_sense` names. `VAR` closes above `VAr_set_high` and opens below
//! `VAr_set_low`, by the flow into the link that `remote_sense` names, and `CURRENT` does likewise.
//! `VARVOLT` reads the voltage at its own bus or at `remote_sense_B`.
//!
//! Two cases are listed as changing results. A control that needs a link and has none leaves the
//! switches as they are written, and a `BANK` that goes by the vars of several phases follows the
//! first in its `pt_phase`.

use std::collections::HashMap;

use super::network::{Bus, NODES, is_link, nominal_volts, root};
use super::phases::{Nodes, Phases, letter};
use super::{GlmValues, Read, amount, place};
use crate::feeder::{
    BranchKind, Capacitor, CapacitorControl, Connection, Inlet, Measure, Model, Pick, Terminal,
};
use crate::formats::gridlabd::{Effect, Object};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Control {
    Volt,
    Var,
    /// By vars, unless the voltage is too high.
    VarVolt,
    Current,
}

const CONTROLS: [(&str, Option<Control>); 5] = [
    ("MANUAL", None),
    ("VOLT", Some(Control::Volt)),
    ("VAR", Some(Control::Var)),
    ("VARVOLT", Some(Control::VarVolt)),
    ("CURRENT", Some(Control::Current)),
];

/// Where the flow into each link that has power is measured, by the link's index.
pub(super) type Inlets = HashMap<usize, Inlet>;

/// A `capacitor` object.
struct Bank<'a> {
    object: Object<'a>,
    bus: &'a Bus,
    /// The phases that its control watches, and whether each is measured to the next.
    watched: Nodes,
    watches_delta: bool,
}

pub(super) fn add(
    object: Object,
    bus: &Bus,
    inlets: &Inlets,
    values: &GlmValues,
    model: &mut Model,
) -> Read {
    let services = [("IN_SERVICE", true), ("OUT_OF_SERVICE", false)];
    let is_in_service = object.keyword("service_status", &services)?.unwrap_or(true);
    let control = object.keyword("control", &CONTROLS)?.flatten().filter(|_| is_in_service);
    let levels = [("INDIVIDUAL", false), ("BANK", true)];
    let is_ganged = object.keyword("control_level", &levels)?.unwrap_or(false);
    let bank = Bank::read(object, bus, control.is_some())?;

    let mut closed = Nodes::NONE;
    for phase in Nodes::ALL.iter() {
        if values.state(object, &format!("switch{}", letter(phase)))? == Some(true) {
            closed = closed | Nodes::only(phase);
        }
    }
    // Even under manual control, a bank is wholly in if any phase that it watches is.
    if is_ganged {
        closed = if closed & bank.watched == Nodes::NONE { Nodes::NONE } else { Nodes::ALL };
    }
    let units = bank.units(if is_in_service { closed } else { Nodes::NONE })?;

    if let Some(control) = control.filter(|_| !units.is_empty()) {
        let mut add = |name: &str, watched, units: &[(u8, Capacitor)]| {
            let names = units.iter().map(|(_, unit)| unit.name.clone()).collect();
            model.capacitor_controls.extend(bank.control(name, control, watched, names, inlets)?);
            Read::Ok(())
        };
        if is_ganged {
            add(&object.label(), bank.watched, &units)?;
        } else {
            for own @ (phase, unit) in units.iter().filter(|(phase, _)| bank.watched.has(*phase)) {
                add(&unit.name, Nodes::only(*phase), std::slice::from_ref(own))?;
            }
        }
    }
    model.capacitors.extend(units.into_iter().map(|(_, unit)| unit));
    Ok(())
}

/// The other end of what lies on a `phase`: the next phase, or the ground.
fn back(phase: u8, is_delta: bool) -> u8 {
    if is_delta { phase % 3 + 1 } else { 0 }
}

impl<'a> Bank<'a> {
    fn read(object: Object<'a>, bus: &'a Bus, is_automatic: bool) -> Read<Self> {
        let sensed =
            if is_automatic { Some(object.require("pt_phase")?) } else { object.get("pt_phase") };
        let Phases { letters, is_delta, .. } =
            sensed.map(Phases::read).transpose()?.unwrap_or_default();
        let watched = letters.iter().filter(|&phase| letters.has(back(phase, is_delta)));
        let watched = watched.fold(Nodes::NONE, |all, phase| all | Nodes::only(phase));
        if let Some(sensed) = sensed.filter(|_| is_automatic && watched == Nodes::NONE) {
            let error = sensed.error(format!("{object} watches no voltage between two phases"));
            return Err(error.help("with a D, name both phases, as in `ABD`"));
        }
        Ok(Self { object, bus, watched, watches_delta: is_delta })
    }

    /// The unit on each phase that has one, and has power.
    fn units(&self, closed: Nodes) -> Read<Vec<(u8, Capacitor)>> {
        let Self { object, bus, .. } = *self;
        let connected =
            object.get("phases_connected").map_or_else(|| object.require("phases"), Ok)?;
        let connected = Phases::read(connected)?;
        let voltage = match amount(object, "cap_nominal_voltage", "V")? {
            0.0 => nominal_volts(object)?.unwrap_or(bus.volts),
            volts => volts,
        };
        let mut units = Vec::new();
        for phase in connected.letters.iter() {
            let (name, back) = (letter(phase), back(phase, connected.is_delta));
            let vars = amount(object, &format!("capacitor_{name}"), "VAr")?;
            if vars > 0.0 && bus.live.has(phase) && bus.live.has(back) {
                let unit = Capacitor {
                    name: format!("{}.{name}", object.label()),
                    place: place(object),
                    terminal: Terminal::new(&bus.name, [phase, back]),
                    phases: 1,
                    connection: Connection::Wye,
                    voltage,
                    vars,
                    steps: 1,
                    steps_on: closed.has(phase).into(),
                };
                units.push((phase, unit));
            }
        }
        Ok(units)
    }

    /// What switches some `capacitors` in if any `watched` phase asks for it, and out if all do.
    fn control(
        &self,
        name: &str,
        control: Control,
        watched: Nodes,
        capacitors: Vec<String>,
        inlets: &Inlets,
    ) -> Read<Option<CapacitorControl>> {
        let object = self.object;
        let (measure, [on, off]) = if control == Control::Volt {
            (self.volts(watched, "remote_sense")?, self.limits("voltage", "V")?)
        } else {
            let Some(mut inlet) = self.inlet(inlets)? else { return Ok(None) };
            inlet.terminal.nodes = watched.to_vec();
            let (measure, [low, high]) = match control {
                Control::Current => {
                    (Measure::Amperes(inlet, Pick::Highest), self.limits("current", "A")?)
                }
                _ => (Measure::Vars(self.one_phase(inlet)), self.limits("VAr", "VAr")?),
            };
            (measure, [high, low])
        };
        let seconds = |property| amount(object, property, "s");
        let (mut overruled_by, mut dead_time) = (None, 0.0);
        if control == Control::VarVolt {
            let [_, high] = self.limits("voltage", "V")?;
            overruled_by = Some((self.volts(watched, "remote_sense remote_sense_B")?, [0.0, high]));
            dead_time = seconds("lockout_time")?;
        }
        Ok(Some(CapacitorControl {
            name: name.to_owned(),
            place: place(object),
            capacitors,
            measure,
            on,
            off,
            least_vars: 0.0,
            overruled_by,
            is_blocked_above: true,
            delays: [seconds("dwell_time")? + seconds("time_delay")?; 2],
            is_latching: true,
            operating_time: seconds("time_delay")?,
            dead_time,
        }))
    }

    /// The lower and the upper limit of a `quantity`. A deadband, if it is given, overrules them.
    fn limits(&self, quantity: &str, unit: &str) -> Read<[f64; 2]> {
        let setting = |name| {
            self.object.number(&format!("{quantity}_{name}"), unit).map(Option::unwrap_or_default)
        };
        let [low, high] = [setting("set_low")?, setting("set_high")?];
        let [centre, width] = [setting("deadband_center")?, setting("deadband")?];
        if centre > 0.0 && width > 0.0 {
            return Ok([centre - width / 2.0, centre + width / 2.0]);
        }
        if low > high {
            let problem = format!("`{quantity}_set_low` of {} is above its high one", self.object);
            return Err(self.object.error(problem).help(format!("raise `{quantity}_set_high`")));
        }
        Ok([low, high])
    }

    /// The first object that `is_wanted`, of those that the blank-separated `properties` name.
    fn remote(&self, properties: &str, is_wanted: fn(Object) -> bool) -> Read<Option<Object<'a>>> {
        let named = properties.split(' ').map(|property| self.object.reference(property));
        Ok(named.collect::<Read<Vec<_>>>()?.into_iter().flatten().find(|&it| is_wanted(it)))
    }

    /// The lowest `watched` voltage, at a node that one of the `properties` names or else at its own.
    fn volts(&self, watched: Nodes, properties: &str) -> Read<Measure> {
        let node = self.remote(properties, |it| it.is(NODES))?.unwrap_or(self.object);
        let pairs = watched.iter().map(|phase| [phase, back(phase, self.watches_delta)]);
        Ok(Measure::Volts(root(node)?.label(), pairs.collect(), Pick::Lowest))
    }

    /// The link whose flow it watches, if it names one.
    fn inlet(&self, inlets: &Inlets) -> Read<Option<Inlet>> {
        let Some(link) = self.remote("remote_sense remote_sense_B", is_link)? else {
            let why = "with no link for its `remote_sense`, its switches stay as they are written";
            self.pass_over_control(why);
            return Ok(None);
        };
        let terminal = Terminal::new(&self.bus.name, []);
        let dead = Inlet { kind: BranchKind::Switch, branches: Vec::new(), terminal };
        Ok(Some(inlets.get(&link.index()).cloned().unwrap_or(dead)))
    }

    /// A sensor adds the vars of its phases up, where GridLAB-D looks at each.
    fn one_phase(&self, mut inlet: Inlet) -> Inlet {
        if inlet.terminal.nodes.drain(1..).len() > 0 {
            self.pass_over_control("the bank follows the vars of its first `pt_phase` alone");
        }
        inlet
    }

    fn pass_over_control(&self, why: &str) {
        self.object.get("control").iter().for_each(|it| it.pass_over(Effect::ChangesResults, why));
    }
}
