//! `generator`, as a load that gives power.

use super::Read;
use super::circuit::Circuit;
use super::class::{Element, Entry};
use super::load::Shunt;
use super::options::Options;
use super::value::Value;
use crate::feeder::{Curve, Load, LoadModel, Model, Terminal};

#[derive(Clone)]
pub(super) struct Generator {
    shunt: Shunt,
    model: usize,
}

impl Element for Generator {
    const CLASS: &str = "generator";
    const PROPERTIES: &str = "phases bus1 kv kw pf kvar model vminpu vmaxpu yearly daily duty \
        dispmode dispvalue conn status class vpu maxkvar minkvar pvfactor forceon kva mva xd xdp \
        xdpp h d usermodel userdata shaftmodel shaftdata dutystart debugtrace balanced xrdp \
        usefuel fuelkwh %fuel %reserve refuel dynamiceq dynout spectrum basefreq enabled like";
    const HARMLESS: &str = "dispmode class vpu maxkvar minkvar pvfactor forceon kva mva xd xdp \
        xdpp h d debugtrace balanced xrdp fuelkwh %fuel %reserve refuel dynout spectrum";
    const ONLY: &[(&str, &str)] = &[("dispvalue", "0"), ("dutystart", "0"), ("usefuel", "no")];

    fn new(_: &Circuit) -> Self {
        Self { shunt: Shunt::new(1000.0, 60.0, [0.9, 1.1]), model: 1 }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        match property {
            "model" => self.model = value.count(7)?,
            "daily" | "yearly" | "duty" => {
                let has_set_power = self.shunt.set_shape(property, value, circuit)?;
                if has_set_power {
                    self.shunt.find_power_factor();
                }
            }
            _ if !self.shunt.set(property, value)? => return Ok(false),
            "kw" | "pf" if self.shunt.power_factor != 0.0 => self.shunt.apply_power_factor(),
            "kvar" => self.shunt.find_power_factor(),
            _ => {}
        }
        Ok(true)
    }

    fn copy_from(&mut self, other: Self, name: &Value) -> Read {
        *self = Self { shunt: self.shunt.like(&other.shunt, name)?, ..other };
        Ok(())
    }

    fn phases_at(&self, terminal: usize, _: &Circuit) -> Option<Terminal> {
        self.shunt.phases_at(terminal)
    }
}

impl Entry<Generator> {
    pub(super) fn add_to(&self, model: &mut Model, options: &Options) -> Read {
        let Generator { ref shunt, model: number } = self.element;
        let own = match number {
            1 => LoadModel::Power,
            2 => LoadModel::Impedance,
            4 => LoadModel::FixedVars,
            5 => LoadModel::FixedReactance,
            _ => {
                let help = "use 1 (power), 2 (impedance), 4 (fixed vars) or 5 (fixed reactance)";
                return Err(self
                    .error(&format!("has the unsupported `model={number}`"))
                    .help(help));
            }
        };
        let [min_pu, max_pu] = shunt.range;
        let curve = Curve { model: own, min_pu, max_pu, faded_pu: None };
        let load = shunt.model(self, curve, options.generator_scale);
        let (name, power) = (format!("generator.{}", self.name), -load.power);
        let generator = Load { name, power, is_generator: true, ..load };
        model.loads.extend(self.is_closed(shunt.phases)?.then_some(generator));
        Ok(())
    }
}
