//! `regcontrol`

use super::Read;
use super::circuit::Circuit;
use super::element::{Element, Entry, Table};
use super::value::Value;
use crate::feeder::{Complex, Regulator};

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

    fn table(circuit: &mut Circuit) -> &mut Table<Self> {
        &mut circuit.regulators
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

    fn settle(&mut self, circuit: &mut Circuit) {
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
