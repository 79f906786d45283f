//! The shunt elements: `load` and `capacitor`.

use super::circuit::{Circuit, Element, Entry, cannot_copy};
use super::value::{Bus, Value};
use super::{Read, expand};
use crate::feeder::{self, Complex, Connection, LoadModel, same_name};

/// The two values that its power follows from. The latest of `kw`, `kvar` and `kva` decides.
#[derive(Clone, Copy)]
enum Given {
    KwAndFactor,
    KwAndKvar,
    KvaAndFactor(f64),
}

#[derive(Clone)]
pub(super) struct Load {
    bus: Bus,
    phases: usize,
    connection: Connection,
    kv: f64,
    given: Given,
    kw: f64,
    kvar: f64,
    /// Negative if it leads.
    power_factor: f64,
    model: LoadModel,
    min_pu: f64,
    max_pu: f64,
    follows_loadmult: bool,
}

impl Element for Load {
    const CLASS: &str = "load";
    const PROPERTIES: &str = "phases bus1 kv kw pf model yearly daily duty growth conn kvar rneut \
        xneut status class vminpu vmaxpu vminnorm vminemerg xfkva allocationfactor kva %mean \
        %stddev cvrwatts cvrvars kwh kwhdays cfactor cvrcurve numcust zipv %seriesrl relweight \
        vlowpu puxharm xrharm spectrum basefreq enabled like";
    const HARMLESS: &str = "yearly daily duty growth class vminnorm vminemerg %mean %stddev \
        cvrcurve numcust zipv %seriesrl relweight puxharm xrharm spectrum";
    const ONLY: &[(&str, &str)] =
        &[("rneut", "-1"), ("xneut", "0"), ("cvrwatts", "1"), ("cvrvars", "2"), ("vlowpu", "0.5")];

    fn new(_: &Circuit) -> Self {
        Self {
            bus: Bus::default(),
            phases: 3,
            connection: Connection::Wye,
            kv: 12.47,
            given: Given::KwAndFactor,
            kw: 10.0,
            kvar: 0.0,
            power_factor: 0.88,
            model: LoadModel::Power,
            min_pu: 0.95,
            max_pu: 1.05,
            follows_loadmult: true,
        }
    }

    fn set(&mut self, property: &str, value: &Value, _: &Circuit) -> Read<bool> {
        match property {
            "bus1" => self.bus = value.bus()?,
            "phases" => self.phases = value.count(3)?,
            "conn" => self.connection = value.connection()?,
            "kv" => self.kv = value.positive()?,
            "kw" => (self.kw, self.given) = (value.number()?, Given::KwAndFactor),
            "kvar" => (self.kvar, self.given) = (value.number()?, Given::KwAndKvar),
            "kva" => self.given = Given::KvaAndFactor(value.number()?),
            "pf" => {
                self.power_factor = value.number()?;
                if self.power_factor == 0.0 || self.power_factor.abs() > 1.0 {
                    return Err(value.is_not("a power factor", "give -1 to 1, but not 0"));
                }
            }
            "model" => self.model = model(value)?,
            "vminpu" => self.min_pu = value.number()?,
            "vmaxpu" => self.max_pu = value.number()?,
            "status" => match expand(value.text(), "variable fixed exempt") {
                Some((_, status)) => self.follows_loadmult = status == "variable",
                None => return Ok(false),
            },
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn copy_from(&mut self, other: Self, name: &Value) -> Read {
        if other.connection == Connection::Delta && other.phases == 3 {
            return Err(cannot_copy("the three-phase delta", name));
        }
        *self = Self { bus: self.bus.clone(), ..other };
        Ok(())
    }

    fn finish_edit(&mut self, _: &mut Circuit) {
        if let Given::KvaAndFactor(kva) = self.given {
            self.kw = kva * self.power_factor.abs();
        }
        let (kw, factor) = (self.kw, self.power_factor);
        match self.given {
            Given::KwAndKvar if kw == 0.0 && self.kvar == 0.0 => {}
            Given::KwAndKvar => {
                let size = kw.abs() / libm::hypot(kw, self.kvar);
                self.power_factor = if self.kvar < 0.0 { -size } else { size };
            }
            _ => self.kvar = kw * (1.0 - factor * factor).sqrt() / factor,
        }
    }
}

fn model(value: &Value) -> Read<LoadModel> {
    match value.count(8)? {
        1 => Ok(LoadModel::Power),
        2 => Ok(LoadModel::Impedance),
        4 => Ok(LoadModel::Mixed),
        5 => Ok(LoadModel::Current),
        other => {
            let error = value.error(format!("a load with `model={other}` is not supported"));
            Err(error.help("use 1 (power), 2 (impedance), 4 (mixed) or 5 (current)"))
        }
    }
}

impl Entry<Load> {
    pub(super) fn model(&self, loadmult: f64) -> feeder::Load {
        let Load { phases, connection, kv, kw, kvar, model, min_pu, max_pu, .. } = self.element;
        let scale = if self.element.follows_loadmult { loadmult } else { 1.0 };
        feeder::Load {
            name: self.name.clone(),
            place: self.place.clone(),
            terminal: self.element.bus.connected(connection, phases),
            phases,
            connection,
            voltage: kv * 1e3,
            power: Complex::new(kw, kvar) * scale * 1e3,
            model,
            min_pu,
            max_pu,
        }
    }
}

#[derive(Clone)]
pub(super) struct Capacitor {
    bus: Bus,
    /// Where a wye's phases end, if not in the ground.
    far_bus: Option<Bus>,
    phases: usize,
    connection: Connection,
    kv: f64,
    kvar: f64,
    is_on: bool,
}

impl Element for Capacitor {
    const CLASS: &str = "capacitor";
    const PROPERTIES: &str = "bus1 bus2 phases kvar kv conn cmatrix cuf r xl harm numsteps states \
        normamps emergamps faultrate pctperm repair basefreq enabled like";
    const HARMLESS: &str = "normamps emergamps faultrate pctperm repair";
    const ONLY: &[(&str, &str)] = &[("r", "0"), ("xl", "0"), ("harm", "0"), ("numsteps", "1")];

    fn new(_: &Circuit) -> Self {
        let (bus, connection) = (Bus::default(), Connection::Wye);
        Self { bus, far_bus: None, phases: 3, connection, kv: 12.47, kvar: 1200.0, is_on: true }
    }

    fn set(&mut self, property: &str, value: &Value, _: &Circuit) -> Read<bool> {
        match property {
            "bus1" => (self.bus, self.far_bus) = (value.bus()?, None),
            "bus2" => self.far_bus = Some(value.bus()?),
            "phases" => self.phases = value.count(3)?,
            "conn" => self.connection = value.connection()?,
            "kv" => self.kv = value.positive()?,
            "kvar" => self.kvar = value.number()?,
            "states" => self.is_on = value.number()? != 0.0,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn copy_from(&mut self, other: Self, _: &Value) -> Read {
        *self = Self { bus: self.bus.clone(), far_bus: self.far_bus.take(), ..other };
        Ok(())
    }
}

impl Entry<Capacitor> {
    /// None if it is switched off.
    pub(super) fn model(&self) -> Read<Option<feeder::Capacitor>> {
        let Capacitor { ref bus, phases, connection, kv, kvar, is_on, .. } = self.element;
        let mut terminal = bus.connected(connection, phases);
        if connection == Connection::Wye {
            terminal.nodes[phases] = self.star_point()?;
        }
        let (name, place) = (self.name.clone(), self.place.clone());
        let (voltage, vars) = (kv * 1e3, kvar * 1e3);
        let model = feeder::Capacitor { name, place, terminal, phases, connection, voltage, vars };
        Ok(is_on.then_some(model))
    }

    fn star_point(&self) -> Read<u8> {
        let Capacitor { bus, far_bus: Some(far), phases, .. } = &self.element else { return Ok(0) };
        let nodes = far.terminal(*phases, *phases).nodes;
        let is_one_node = nodes.iter().all(|&node| node == nodes[0]);
        if is_one_node && (nodes[0] == 0 || same_name(&far.name, &bus.name)) {
            return Ok(nodes[0]);
        }
        let problem = format!("capacitor `{}` is in series, which is not supported", self.name);
        Err(self.place.error(problem).help("`bus2` must be one node of `bus1`, as in `a.4.4.4`"))
    }
}
