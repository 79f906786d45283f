//! `capacitor`

use super::Read;
use super::circuit::Circuit;
use super::element::{Element, Entry, Table};
use super::value::{Bus, Value};
use crate::feeder::regulator::same_name;
use crate::feeder::{self, Connection};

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

    fn table(circuit: &mut Circuit) -> &mut Table<Self> {
        &mut circuit.capacitors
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

    fn imitate(&mut self, other: Self, _: &Value) -> Read {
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
