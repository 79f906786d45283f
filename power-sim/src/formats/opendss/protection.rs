//! What opens and closes other elements: `swtcontrol`, `fuse`, `recloser` and `relay`.
//!
//! Each sets its element as it is written. Protection never acts after that, but says when it would.

use std::ops::RangeInclusive;

use super::Read;
use super::circuit::Circuit;
use super::class::{ALL_CONDUCTORS, Element, Entry, Port};
use super::value::Value;
use crate::feeder::{Inlet, Measure, Model, Pick, SQRT_3, Trip};

/// The first and the last multiple of a setting on a time-current curve. A fault in them matters
/// only to a device that uses it.
#[derive(Clone)]
pub(super) struct TccCurve(Read<[f64; 2]>);

const NO_CURVE: [f64; 2] = [f64::INFINITY, 0.0];

impl Element for TccCurve {
    const CLASS: &str = "tcc_curve";
    const PROPERTIES: &str = "npts c_array t_array like";
    const HARMLESS: &str = "npts t_array";
    const IS_DATA: bool = true;

    fn new(_: &Circuit) -> Self {
        Self(Ok(NO_CURVE))
    }

    fn set(&mut self, property: &str, value: &Value, _: &mut Circuit) -> Read<bool> {
        if property == "c_array" {
            let ends =
                |all: Vec<f64>| all.first().zip(all.last()).map_or(NO_CURVE, |(a, b)| [*a, *b]);
            self.0 = value.numbers().map(ends);
        }
        Ok(property == "c_array")
    }
}

fn curve(name: &Value, circuit: &Circuit) -> Read<[f64; 2]> {
    match &*name.lowercase() {
        "" | "none" => Ok(NO_CURVE),
        _ => circuit.curves.named(name)?.0.clone(),
    }
}

fn is_open(state: &Value) -> Read<bool> {
    Ok(state.choice("open trip closed")? != "closed")
}

/// What a device watches, what it switches, and a bit for each conductor that it holds open.
#[derive(Clone, Default)]
struct Device {
    elements: [Option<Port>; 2],
    terminals: [usize; 2],
    open: u32,
    /// Those that a reset leaves open. The first state that is written stands in for it.
    normal: Option<u32>,
}

fn conductors(is_open: bool) -> u32 {
    if is_open { ALL_CONDUCTORS } else { 0 }
}

impl Device {
    fn set(&mut self, property: &str, value: &Value, circuit: &Circuit) -> Read<bool> {
        match property {
            "monitoredobj" => self.elements = [Some(Port::find(value, circuit)?); 2],
            "switchedobj" => self.elements[1] = Some(Port::find(value, circuit)?),
            "monitoredterm" => self.terminals = [value.count(12)? - 1; 2],
            "switchedterm" => self.terminals[1] = value.count(12)? - 1,
            "action" | "state" => {
                self.open = conductors(is_open(value)?);
                self.normal.get_or_insert(self.open);
            }
            "normal" => self.normal = Some(conductors(is_open(value)?)),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn port(&self, role: usize) -> Option<Port> {
        Some(self.elements[role]?.at(self.terminals[role]))
    }

    fn operate(&self, circuit: &mut Circuit) {
        if let Some(port) = self.port(1) {
            port.operate(circuit, ALL_CONDUCTORS, false);
            port.operate(circuit, self.open, true);
        }
    }
}

impl<T: Element> Entry<T> {
    /// Adds that it would `act` once the `measure` of its flow leaves `range`.
    fn add_trip(
        &self,
        (model, circuit, device): (&mut Model, &Circuit, &Device),
        act: &str,
        measure: impl FnOnce(Inlet) -> Measure,
        range: RangeInclusive<f64>,
    ) -> Read {
        let inlet = device.port(0).and_then(|port| port.inlet(circuit)).ok_or_else(|| {
            let help = "give a `monitoredobj` that is a line, a transformer or a reactor";
            self.error("watches no terminal of a branch").help(help)
        })?;
        if device.open != ALL_CONDUCTORS && range != (0.0..=f64::INFINITY) {
            let (outcome, place) =
                (format!("{} `{}` would {act}", T::CLASS, self.name), self.place.clone());
            model.trips.push(Trip { outcome, place, measure: measure(inlet), range });
        }
        Ok(())
    }
}

#[derive(Clone)]
pub(super) struct Fuse {
    device: Device,
    multiple: f64,
    amperes: f64,
}

impl Element for Fuse {
    const CLASS: &str = "fuse";
    const PROPERTIES: &str = "monitoredobj monitoredterm switchedobj switchedterm fusecurve \
        ratedcurrent delay action normal state basefreq enabled like";
    const HARMLESS: &str = "delay";

    fn new(_: &Circuit) -> Self {
        Self { device: Device::default(), multiple: 2.0, amperes: 1.0 }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        match property {
            "fusecurve" => self.multiple = curve(value, circuit)?[0],
            "ratedcurrent" => self.amperes = value.positive()?,
            "state" | "normal" => {
                let Device { open, normal, .. } = &mut self.device;
                let bits = if property == "state" { &mut *open } else { normal.get_or_insert(0) };
                for (phase, state) in (0..u32::BITS).zip(value.list()?) {
                    *bits = *bits & !(1 << phase) | u32::from(is_open(&state)?) << phase;
                }
                normal.get_or_insert(*open);
            }
            _ => return self.device.set(property, value, circuit),
        }
        Ok(true)
    }

    fn finish_edit(&mut self, circuit: &mut Circuit) {
        self.device.operate(circuit);
    }
}

impl Entry<Fuse> {
    pub(super) fn add_to(&self, model: &mut Model, circuit: &Circuit) -> Read {
        let Fuse { ref device, multiple, amperes } = self.element;
        let measure = |inlet| Measure::Amperes(inlet, Pick::Highest);
        self.add_trip((model, circuit, device), "blow", measure, 0.0..=multiple * amperes)
    }
}

/// The settings against too much current: of the phases, and of the ground.
#[derive(Clone)]
struct Overcurrent {
    device: Device,
    /// Where their curves begin.
    multiples: [f64; 2],
    amperes: [f64; 2],
    /// The amperes of an instant trip, or zero.
    instant: [f64; 2],
}

impl Overcurrent {
    fn new(multiples: [f64; 2]) -> Self {
        Self { device: Device::default(), multiples, amperes: [1.0; 2], instant: [0.0; 2] }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &Circuit) -> Read<bool> {
        let at = usize::from(property.starts_with("ground"));
        match property.trim_start_matches("phase").trim_start_matches("ground") {
            "fast" | "curve" => self.multiples[at] = curve(value, circuit)?[0],
            "trip" => self.amperes[at] = value.number()?,
            "inst" => self.instant[at] = value.number()?,
            _ => return self.device.set(property, value, circuit),
        }
        Ok(true)
    }

    fn add_to<T: Element>(&self, entry: &Entry<T>, model: &mut Model, circuit: &Circuit) -> Read {
        for (at, pick) in [Pick::Highest, Pick::Sum].into_iter().enumerate() {
            let timed = self.multiples[at] * self.amperes[at];
            let instant = Some(self.instant[at]).filter(|&it| it > 0.0 && timed.is_finite());
            let limit =
                if timed > 0.0 { instant.map_or(timed, |it| it.min(timed)) } else { f64::INFINITY };
            let measure = |inlet| Measure::Amperes(inlet, pick);
            entry.add_trip((model, circuit, &self.device), "trip", measure, 0.0..=limit)?;
        }
        Ok(())
    }
}

#[derive(Clone)]
pub(super) struct Recloser(Overcurrent);

impl Element for Recloser {
    const CLASS: &str = "recloser";
    const PROPERTIES: &str = "monitoredobj monitoredterm switchedobj switchedterm numfast \
        phasefast phasedelayed groundfast grounddelayed phasetrip groundtrip phaseinst groundinst \
        reset shots recloseintervals delay action tdphfast tdgrfast tdphdelayed tdgrdelayed normal \
        state basefreq enabled like";
    const HARMLESS: &str = "numfast phasedelayed grounddelayed reset shots recloseintervals delay \
        tdphfast tdgrfast tdphdelayed tdgrdelayed";

    fn new(_: &Circuit) -> Self {
        Self(Overcurrent::new([1.0, f64::INFINITY]))
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        self.0.set(property, value, circuit)
    }

    fn finish_edit(&mut self, circuit: &mut Circuit) {
        self.0.device.operate(circuit);
    }
}

impl Entry<Recloser> {
    pub(super) fn add_to(&self, model: &mut Model, circuit: &Circuit) -> Read {
        self.element.0.add_to(self, model, circuit)
    }
}

#[derive(Clone)]
pub(super) struct Relay {
    current: Overcurrent,
    kind: &'static str,
    /// With a delay of its own it needs no curve.
    has_delay: bool,
    /// The voltages that it allows, as shares of `kv`.
    per_unit: [f64; 2],
    kv: f64,
}

impl Element for Relay {
    const CLASS: &str = "relay";
    const PROPERTIES: &str = "monitoredobj monitoredterm switchedobj switchedterm type phasecurve \
        groundcurve phasetrip groundtrip tdphase tdground phaseinst groundinst reset shots \
        recloseintervals delay overvoltcurve undervoltcurve kvbase 47%pickup 46baseamps 46%pickup \
        46isqt variable overtrip undertrip breakertime action z1mag z1ang z0mag z0ang mphase \
        mground eventlog debugtrace distreverse normal state basefreq enabled like";
    const HARMLESS: &str =
        "tdphase tdground reset shots recloseintervals breakertime eventlog debugtrace";

    fn new(_: &Circuit) -> Self {
        let (current, per_unit) = (Overcurrent::new([f64::INFINITY; 2]), [0.0, f64::INFINITY]);
        Self { current, kind: "current", has_delay: false, per_unit, kv: 0.0 }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        match property {
            "type" => {
                (self.kind, self.has_delay) = (value.choice("current voltage reversepower")?, false)
            }
            "delay" => self.has_delay = value.number()? > 0.0,
            "undervoltcurve" => self.per_unit[0] = curve(value, circuit)?[1],
            "overvoltcurve" => self.per_unit[1] = curve(value, circuit)?[0],
            "kvbase" => self.kv = value.number()?,
            _ => return self.current.set(property, value, circuit),
        }
        Ok(true)
    }

    fn finish_edit(&mut self, circuit: &mut Circuit) {
        self.current.device.operate(circuit);
    }
}

impl Entry<Relay> {
    pub(super) fn add_to(&self, model: &mut Model, circuit: &Circuit) -> Read {
        let Relay { ref current, kind, has_delay, per_unit: [low, high], kv } = self.element;
        let device = &current.device;
        match kind {
            "current" if has_delay => {
                Overcurrent { multiples: [1.0; 2], ..current.clone() }.add_to(self, model, circuit)
            }
            "current" => current.add_to(self, model, circuit),
            "voltage" if kv <= 0.0 => Err(self.error("has no `kvbase`").help("give its rated kV")),
            "voltage" => {
                let phases = device.port(0).and_then(|port| port.phases(circuit));
                let is_one = phases.is_some_and(|terminal| terminal.nodes.len() == 1);
                let base = kv * 1e3 / if is_one { 1.0 } else { SQRT_3 };
                [Pick::Lowest, Pick::Highest].into_iter().try_for_each(|pick| {
                    let measure = |Inlet { terminal, .. }| {
                        let pairs = terminal.nodes.iter().map(|&node| [node, 0]).collect();
                        Measure::Volts(terminal.bus, pairs, pick)
                    };
                    self.add_trip(
                        (model, circuit, device),
                        "trip",
                        measure,
                        low * base..=high * base,
                    )
                })
            }
            _ => {
                let range = -1e3 * current.instant[0]..=f64::INFINITY;
                self.add_trip((model, circuit, device), "trip", Measure::Watts, range)
            }
        }
    }
}

#[derive(Clone)]
pub(super) struct SwtControl {
    device: Device,
    /// Whether it is to be open after the next solve.
    is_to_open: bool,
    is_locked: bool,
}

impl Element for SwtControl {
    const CLASS: &str = "swtcontrol";
    const PROPERTIES: &str =
        "switchedobj switchedterm action lock delay normal state reset basefreq enabled like";
    const HARMLESS: &str = "delay";
    const ONLY: &[(&str, &str)] = &[("reset", "no")];

    fn new(_: &Circuit) -> Self {
        Self { device: Device::default(), is_to_open: false, is_locked: false }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        match property {
            "lock" => self.is_locked = value.flag()?,
            "action" | "normal" | "state" if self.is_locked => {}
            "action" | "normal" => {
                self.is_to_open = is_open(value)?;
                let kept = self.device.normal.filter(|_| property == "action");
                self.device.normal = kept.or(Some(conductors(self.is_to_open)));
            }
            "state" => {
                self.is_to_open = is_open(value)?;
                self.device.set(property, value, circuit)?;
                self.device.operate(circuit);
            }
            _ => return self.device.set(property, value, circuit),
        }
        Ok(true)
    }
}

impl Circuit {
    /// Puts each device back into its normal state, as `reset` and any `set mode` do.
    pub(super) fn reset_devices(&mut self) -> Read {
        let protects =
            !(self.fuses.is_empty() && self.reclosers.is_empty() && self.relays.is_empty());
        if protects || !self.switch_controls.is_empty() {
            self.settle()?;
        }
        let mut moved = Vec::new();
        let mut reset = |is_enabled, device: &mut Device| {
            if is_enabled {
                device.open = device.normal.unwrap_or(0);
                moved.push(device.clone());
            }
        };
        self.fuses.iter_mut().for_each(|it| reset(it.is_enabled, &mut it.element.device));
        self.reclosers.iter_mut().for_each(|it| reset(it.is_enabled, &mut it.element.0.device));
        self.relays.iter_mut().for_each(|it| reset(it.is_enabled, &mut it.element.current.device));
        for Entry { is_enabled, element, .. } in self.switch_controls.iter_mut() {
            if *is_enabled && !element.is_locked {
                reset(true, &mut element.device);
                element.is_to_open = element.device.open != 0;
            }
        }
        moved.iter().for_each(|device| device.operate(self));
        Ok(())
    }

    /// Has each `swtcontrol` do what it has been told to, as a solve does.
    pub(super) fn operate_switches(&mut self) {
        let (mut moved, are_on) = (Vec::new(), self.options.controls_off.is_none());
        for entry in self.switch_controls.iter_mut().filter(|it| it.is_enabled && are_on) {
            let SwtControl { ref mut device, is_to_open, is_locked } = entry.element;
            if !is_locked && is_to_open != (device.open != 0) {
                device.open = conductors(is_to_open);
                moved.push(device.clone());
            }
        }
        moved.iter().for_each(|device| device.operate(self));
    }
}
