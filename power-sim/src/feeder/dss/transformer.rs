//! `transformer`

use super::Read;
use super::circuit::Circuit;
use super::element::{Element, Entry, Table};
use super::value::{Bus, Value};
use crate::feeder::{self, Complex, Connection};

const USUAL_KVA: f64 = 1000.0;

#[derive(Clone)]
pub(super) struct Winding {
    bus: Bus,
    connection: Connection,
    kv: f64,
    percent_r: f64,
    pub(super) tap: f64,
    pub(super) min_tap: f64,
    pub(super) max_tap: f64,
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
    pub(super) fn step(&self) -> f64 {
        (self.max_tap - self.min_tap) / self.steps as f64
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
    pub(super) windings: [Winding; 2],
    active: usize,
    kva: f64,
    percent_x: f64,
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
    const HARMLESS: &str = "xht xlt thermal n m flrise hsrise normhkva emerghkva sub subname bank \
        xrconst x13 x23 wdgcurrents core rdcohms seasons ratings normamps emergamps faultrate \
        pctperm repair";
    const ONLY: &[(&str, &str)] =
        &[("windings", "2"), ("rneut", "-1"), ("xneut", "0"), ("leadlag", "lag ansi")];

    fn new(_: &Circuit) -> Self {
        Self {
            phases: 3,
            windings: [Winding::new(), Winding::new()],
            active: 0,
            kva: USUAL_KVA,
            percent_x: 7.0,
            percent_no_load_loss: 0.0,
            percent_magnetising: 0.0,
            anti_float_ppm: 1.0,
        }
    }

    fn table(circuit: &mut Circuit) -> &mut Table<Self> {
        &mut circuit.transformers
    }

    fn set(&mut self, property: &str, value: &Value, _: &Circuit) -> Read<bool> {
        match property {
            "phases" => self.phases = value.count(3)?,
            "windings" if value.number()? == 2.0 => {
                // OpenDSS makes new windings, and keeps only their buses.
                let renewed = |old: &Winding| Winding { bus: old.bus.clone(), ..Winding::new() };
                (self.windings, self.kva) = (self.windings.each_ref().map(renewed), USUAL_KVA);
            }
            "wdg" => self.active = value.count(2)? - 1,
            // Two windings share one rating: the latest `kva`, or the first of `kvas`.
            "kva" => self.kva = value.positive()?,
            "kvas" => (self.kva, self.active) = (value.list_of(2)?[0].positive()?, 1),
            "buses" | "conns" | "kvs" | "taps" | "%rs" => {
                for (winding, item) in self.windings.iter_mut().zip(value.list_of(2)?) {
                    winding.set(property, &item)?;
                }
                self.active = 1;
            }
            "xhl" | "x12" | "xscarray" => self.percent_x = value.positive()?,
            "%loadloss" => {
                let half = value.number()? / 2.0;
                self.windings.iter_mut().for_each(|winding| winding.percent_r = half);
            }
            "%noloadloss" => self.percent_no_load_loss = value.number()?,
            "%imag" => self.percent_magnetising = value.number()?,
            "ppm_antifloat" => self.anti_float_ppm = value.number()?,
            _ => return self.windings[self.active].set(property, value),
        }
        Ok(true)
    }

    fn imitate(&mut self, mut other: Self, _: &Value) -> Read {
        for (copy, own) in other.windings.iter_mut().zip(&self.windings) {
            copy.bus = own.bus.clone();
        }
        *self = Self { active: self.active, ..other };
        Ok(())
    }
}

impl Entry<Transformer> {
    pub(super) fn model(&self) -> feeder::Transformer {
        let unit = &self.element;
        let percent_r = unit.windings.iter().map(|winding| winding.percent_r).sum();
        feeder::Transformer {
            name: self.name.clone(),
            place: self.place.clone(),
            phases: unit.phases,
            windings: unit.windings.each_ref().map(|winding| feeder::Winding {
                terminal: winding.bus.connected(winding.connection, unit.phases),
                connection: winding.connection,
                voltage: winding.kv * 1e3,
                tap: winding.tap,
            }),
            rating: unit.kva * 1e3,
            impedance: Complex::new(percent_r, unit.percent_x) / 100.0,
            magnetising: Complex::new(unit.percent_no_load_loss, -unit.percent_magnetising) / 100.0,
            anti_float: unit.anti_float_ppm * 1e-6,
        }
    }
}
