//! `transformer`, and the `regcontrol` that moves its tap.

use super::Read;
use super::circuit::{Circuit, Element, Entry};
use super::value::{Bus, Value};
use crate::feeder::{self, CentreTap, Complex, Connection, Regulator, Terminal};

const USUAL_KVA: f64 = 1000.0;

#[derive(Clone)]
struct Winding {
    bus: Bus,
    connection: Connection,
    kv: f64,
    percent_r: f64,
    tap: f64,
    min_tap: f64,
    max_tap: f64,
    steps: usize,
}

impl Winding {
    fn new() -> Self {
        Self {
            bus: Bus::default(),
            connection: Connection::Wye,
            kv: 12.47,
            percent_r: 0.2,
            tap: 1.0,
            min_tap: 0.9,
            max_tap: 1.1,
            steps: 32,
        }
    }

    /// The ratio that one step of the tap adds.
    fn step(&self) -> f64 {
        (self.max_tap - self.min_tap) / self.steps as f64
    }

    fn model(&self, phases: usize) -> feeder::Winding {
        let (terminal, connection) = (self.bus.connected(self.connection, phases), self.connection);
        feeder::Winding { terminal, connection, voltage: self.kv * 1e3, tap: self.tap }
    }

    fn set(&mut self, property: &str, value: &Value) -> Read<bool> {
        match property {
            "bus" | "buses" => self.bus = value.bus()?,
            "conn" | "conns" => self.connection = value.connection()?,
            "kv" | "kvs" => self.kv = value.positive()?,
            "tap" | "taps" => self.tap = value.positive()?,
            "%r" | "%rs" => self.percent_r = value.number()?,
            "mintap" => self.min_tap = value.positive()?,
            "maxtap" => self.max_tap = value.positive()?,
            "numtaps" => self.steps = value.count(100_000)?,
            _ => return Ok(false),
        }
        Ok(true)
    }
}

#[derive(Clone)]
pub(super) struct Transformer {
    phases: usize,
    /// Two, or three that make a centre tap.
    windings: Vec<Winding>,
    active: usize,
    kva: f64,
    /// Between windings 1 and 2, 1 and 3, and 2 and 3.
    percent_x: [f64; 3],
    percent_no_load_loss: f64,
    percent_magnetising: f64,
    anti_float_ppm: f64,
}

impl Element for Transformer {
    const CLASS: &str = "transformer";
    const PROPERTIES: &str = "phases windings wdg bus conn kv kva tap %r rneut xneut buses conns \
        kvs kvas taps xhl xht xlt xscarray thermal n m flrise hsrise %loadloss %noloadloss \
        normhkva emerghkva sub maxtap mintap numtaps subname %imag ppm_antifloat %rs bank xfmrcode \
        xrconst x12 x13 x23 leadlag wdgcurrents core rdcohms seasons ratings normamps emergamps \
        faultrate pctperm repair basefreq enabled like";
    const HARMLESS: &str = "thermal n m flrise hsrise normhkva emerghkva sub subname bank \
        xrconst wdgcurrents core rdcohms seasons ratings normamps emergamps faultrate pctperm repair";
    const ONLY: &[(&str, &str)] = &[("rneut", "-1"), ("xneut", "0"), ("leadlag", "lag ansi")];

    fn new(_: &Circuit) -> Self {
        Self {
            phases: 3,
            windings: vec![Winding::new(); 2],
            active: 0,
            kva: USUAL_KVA,
            percent_x: [7.0, 35.0, 30.0],
            percent_no_load_loss: 0.0,
            percent_magnetising: 0.0,
            anti_float_ppm: 1.0,
        }
    }

    fn set(&mut self, property: &str, value: &Value, _: &Circuit) -> Read<bool> {
        let count = self.windings.len();
        match property {
            "phases" => self.phases = value.count(3)?,
            "windings" if [2.0, 3.0].contains(&value.number()?) => {
                // OpenDSS makes new windings, and keeps only their buses.
                let renewed = |old: &Winding| Winding { bus: old.bus.clone(), ..Winding::new() };
                self.windings = self.windings.iter().map(renewed).collect();
                self.windings.resize(value.count(3)?, Winding::new());
                (self.kva, self.active) = (USUAL_KVA, self.active.min(1));
            }
            "wdg" => self.active = value.count(count)? - 1,
            // Two windings share one rating: the latest `kva`, or the first of `kvas`.
            // Of three, the first's is the base of every impedance.
            "kva" if count == 2 || self.active == 0 => self.kva = value.positive()?,
            "kva" => _ = value.positive()?,
            "kvas" => (self.kva, self.active) = (value.list_of(count)?[0].positive()?, count - 1),
            "buses" | "conns" | "kvs" | "taps" | "%rs" => {
                for (winding, item) in self.windings.iter_mut().zip(value.list_of(count)?) {
                    winding.set(property, &item)?;
                }
                self.active = count - 1;
            }
            "xscarray" if count == 3 => {
                for (reactance, item) in self.percent_x.iter_mut().zip(value.list_of(3)?) {
                    *reactance = item.positive()?;
                }
            }
            "xhl" | "x12" | "xscarray" => self.percent_x[0] = value.positive()?,
            "xht" | "x13" => self.percent_x[1] = value.number()?,
            "xlt" | "x23" => self.percent_x[2] = value.number()?,
            "%loadloss" => {
                let half = value.number()? / 2.0;
                self.windings[..2].iter_mut().for_each(|winding| winding.percent_r = half);
            }
            "%noloadloss" => self.percent_no_load_loss = value.number()?,
            "%imag" => self.percent_magnetising = value.number()?,
            "ppm_antifloat" => self.anti_float_ppm = value.number()?,
            _ => return self.windings[self.active].set(property, value),
        }
        Ok(true)
    }

    fn copy_from(&mut self, mut other: Self, _: &Value) -> Read {
        for (copy, own) in other.windings.iter_mut().zip(&self.windings) {
            copy.bus = own.bus.clone();
        }
        *self = Self { active: self.active.min(other.windings.len() - 1), ..other };
        Ok(())
    }
}

impl Entry<Transformer> {
    pub(super) fn model(&self) -> Read<feeder::Transformer> {
        let unit = &self.element;
        let percent_r = unit.windings.iter().map(|winding| winding.percent_r).sum();
        let mut model = feeder::Transformer {
            name: self.name.clone(),
            place: self.place.clone(),
            phases: unit.phases,
            windings: [0, 1].map(|at| unit.windings[at].model(unit.phases)),
            rating: unit.kva * 1e3,
            impedance: Complex::new(percent_r, unit.percent_x[0]) / 100.0,
            magnetising: Complex::new(unit.percent_no_load_loss, -unit.percent_magnetising) / 100.0,
            anti_float: unit.anti_float_ppm * 1e-6,
            centre_tap: None,
        };
        if let [_, _, third] = &unit.windings[..] {
            model.windings[1] =
                joined(&model.windings[1], &third.model(unit.phases)).ok_or_else(|| {
                    let problem = "has `windings=3`, which is supported only for a centre tap";
                    let help = "that has one phase, and equal halves at `BUS.1.0` and `BUS.0.2`";
                    self.place.error(format!("transformer `{}` {problem}", self.name)).help(help)
                })?;
            let [primary, halves @ ..] = unit.star();
            (model.impedance, model.centre_tap) = (primary, Some(CentreTap { halves }));
        }
        Ok(model)
    }
}

impl Transformer {
    /// The per-unit impedance of each of three windings, from the reactances between pairs.
    fn star(&self) -> [Complex; 3] {
        let half_sum = self.percent_x.iter().sum::<f64>() / 2.0;
        let arm = |at: usize| {
            Complex::new(self.windings[at].percent_r, half_sum - self.percent_x[2 - at])
        };
        [0, 1, 2].map(|at| arm(at) / 100.0)
    }
}

/// The centre-tapped winding that two make, if the `second` starts where the `first` ends.
fn joined(first: &feeder::Winding, second: &feeder::Winding) -> Option<feeder::Winding> {
    let (&[leg, centre], &[start, other]) = (&first.terminal.nodes[..], &second.terminal.nodes[..])
    else {
        return None;
    };
    let bus = &first.terminal.bus;
    let are_halves = centre == start
        && bus.eq_ignore_ascii_case(&second.terminal.bus)
        && (first.voltage, first.tap) == (second.voltage, second.tap);
    let terminal = Terminal::new(bus, [leg, other, centre]);
    are_halves.then_some(feeder::Winding { terminal, connection: Connection::Wye, ..*first })
}

#[derive(Clone)]
pub(super) struct RegControl {
    transformer: Option<usize>,
    /// The winding that it watches, the one that it moves and the phase, each from 0.
    winding: usize,
    tap_winding: usize,
    phase: usize,
    target: f64,
    band: f64,
    pt_ratio: f64,
    ct_rating: f64,
    compensation: Complex,
    is_locked: bool,
    /// A `tapnum` that is yet to reach the transformer.
    new_tap: Option<f64>,
}

impl Element for RegControl {
    const CLASS: &str = "regcontrol";
    const PROPERTIES: &str = "transformer winding vreg band ptratio ctprim r x bus delay \
        reversible revvreg revband revr revx tapdelay debugtrace maxtapchange inversetime \
        tapwinding vlimit ptphase revthreshold revdelay revneutral eventlog remoteptratio tapnum \
        reset ldc_z rev_z cogen basefreq enabled like";
    const HARMLESS: &str = "delay revvreg revband revr revx tapdelay debugtrace inversetime \
        revthreshold revdelay revneutral eventlog remoteptratio reset rev_z";
    const ONLY: &[(&str, &str)] =
        &[("reversible", "no"), ("vlimit", "0"), ("ldc_z", "0"), ("cogen", "no")];

    fn new(_: &Circuit) -> Self {
        Self {
            transformer: None,
            winding: 0,
            tap_winding: 0,
            phase: 0,
            target: 120.0,
            band: 3.0,
            pt_ratio: 60.0,
            ct_rating: 300.0,
            compensation: Complex::ZERO,
            is_locked: false,
            new_tap: None,
        }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &Circuit) -> Read<bool> {
        match property {
            "transformer" => self.transformer = Some(circuit.transformers.find(value)?),
            "winding" => [self.winding, self.tap_winding] = [value.count(2)? - 1; 2],
            "tapwinding" => self.tap_winding = value.count(2)? - 1,
            "ptphase" if !value.lowercase().starts_with('m') => self.phase = value.count(3)? - 1,
            "vreg" => self.target = value.positive()?,
            "band" => self.band = value.positive()?,
            "ptratio" => self.pt_ratio = value.positive()?,
            "ctprim" => self.ct_rating = value.positive()?,
            "r" => self.compensation.re = value.number()?,
            "x" => self.compensation.im = value.number()?,
            "maxtapchange" => self.is_locked = value.number()? == 0.0,
            "tapnum" if self.transformer.is_some() => self.new_tap = Some(value.number()?.round()),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn finish_edit(&mut self, circuit: &mut Circuit) {
        if let Some((index, steps)) = self.transformer.zip(self.new_tap.take()) {
            let winding = &mut circuit.transformers.element_mut(index).windings[self.tap_winding];
            let tap = (winding.min_tap + winding.max_tap) / 2.0 + steps * winding.step();
            winding.tap = tap.max(winding.min_tap).min(winding.max_tap);
        }
    }
}

impl Entry<RegControl> {
    /// None if it can move nothing.
    pub(super) fn model(&self, circuit: &Circuit) -> Read<Option<Regulator>> {
        let control = &self.element;
        let error = |problem| self.place.error(format!("regcontrol `{}` {problem}", self.name));
        let missing = || error("names no transformer").help("add `transformer=NAME winding=2`");
        let transformer = &circuit.transformers[control.transformer.ok_or_else(missing)?];
        if control.is_locked || !transformer.is_enabled {
            return Ok(None);
        }
        if control.tap_winding != control.winding {
            let error = error("has an unsupported `tapwinding`");
            return Err(error.help("it must move the winding that it watches"));
        }
        let winding = &transformer.element.windings[control.winding];
        Ok(Some(Regulator {
            name: self.name.clone(),
            place: self.place.clone(),
            transformer: transformer.name.clone(),
            winding: control.winding,
            phase: control.phase,
            target: control.target,
            band: control.band,
            pt_ratio: control.pt_ratio,
            ct_rating: control.ct_rating,
            compensation: control.compensation,
            step: winding.step(),
            min_tap: winding.min_tap,
            max_tap: winding.max_tap,
            is_type_b: false,
        }))
    }
}
