//! `regcontrol`

use super::Read;
use super::circuit::Circuit;
use super::class::{Class, Element, Entry, Port};
use super::transformer::Transformer;
use super::value::{Bus, Value};
use crate::feeder::{Connection, Measure, Model, Pick, Place, Regulator, Trip};

#[derive(Clone)]
pub(super) struct RegControl {
    transformer: Option<usize>,
    /// All that does not come from the transformer.
    settings: Regulator,
    remote_bus: Option<Bus>,
    remote_pt_ratio: f64,
    /// Whether `reversible` and `cogen` are set, and the watts of reverse flow at which they act.
    reverse_modes: [bool; 2],
    reverse_threshold: f64,
}

impl Element for RegControl {
    const CLASS: &str = "regcontrol";
    const PROPERTIES: &str = "transformer winding vreg band ptratio ctprim r x bus delay \
        reversible revvreg revband revr revx tapdelay debugtrace maxtapchange inversetime \
        tapwinding vlimit ptphase revthreshold revdelay revneutral eventlog remoteptratio tapnum \
        reset ldc_z rev_z cogen basefreq enabled like";
    const HARMLESS: &str =
        "revvreg revband revr revx tapdelay debugtrace revdelay revneutral eventlog reset rev_z";

    fn new(_: &Circuit) -> Self {
        let usual = Regulator::new(String::new(), Place::default(), String::new(), [120.0, 3.0]);
        let (pt_ratio, ct_rating, delay) = (60.0, 300.0, 15.0);
        Self {
            transformer: None,
            settings: Regulator { winding: 0, tap_winding: 0, pt_ratio, ct_rating, delay, ..usual },
            remote_bus: None,
            remote_pt_ratio: pt_ratio,
            reverse_modes: [false; 2],
            reverse_threshold: 1e5,
        }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        let settings = &mut self.settings;
        match property {
            "transformer" => self.transformer = Some(circuit.transformers.find(value)?),
            "winding" => [settings.winding, settings.tap_winding] = [value.count(12)? - 1; 2],
            "tapwinding" => settings.tap_winding = value.count(12)? - 1,
            "ptphase" if value.pick()? != Pick::Mean => settings.phase = value.pick()?,
            "vreg" => settings.target = value.positive()?,
            "band" => settings.band = value.positive()?,
            "vlimit" => settings.limit = Some(value.number()?).filter(|&volts| volts > 0.0),
            "ptratio" => [settings.pt_ratio, self.remote_pt_ratio] = [value.positive()?; 2],
            "remoteptratio" => self.remote_pt_ratio = value.positive()?,
            "bus" => self.remote_bus = Some(value.bus()?).filter(|bus| !bus.name.is_empty()),
            "ctprim" => settings.ct_rating = value.positive()?,
            "r" => settings.compensation.re = value.number()?,
            "x" => settings.compensation.im = value.number()?,
            "ldc_z" => settings.plain_compensation = value.number()?,
            "delay" => settings.delay = value.number()?,
            "inversetime" => settings.has_inverse_time = value.flag()?,
            "maxtapchange" => settings.most_steps = value.number()?.round() as u32,
            "reversible" | "cogen" => {
                self.reverse_modes[usize::from(property == "cogen")] = value.flag()?
            }
            "revthreshold" => self.reverse_threshold = value.number()? * 1e3,
            // It moves the winding that has been named by then.
            "tapnum" if let Some(index) = self.transformer => {
                let (unit, steps) =
                    (&mut circuit.transformers[index].element, value.number()?.round());
                if let Some(winding) = unit.windings.get(settings.tap_winding) {
                    let middle = (winding.min_tap + winding.max_tap) / 2.0;
                    unit.set_tap(settings.tap_winding, middle + steps * winding.step());
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// OpenDSS does not copy `vlimit`.
    fn copy_from(&mut self, mut other: Self, _: &Value) -> Read {
        other.settings.limit = self.settings.limit;
        *self = other;
        Ok(())
    }
}

impl Entry<RegControl> {
    pub(super) fn add_to(&self, model: &mut Model, circuit: &Circuit) -> Read {
        let RegControl { ref settings, ref remote_bus, remote_pt_ratio, .. } = self.element;
        let missing =
            || self.error("names no transformer").help("add `transformer=NAME winding=2`");
        let index = self.element.transformer.ok_or_else(missing)?;
        let transformer = &circuit.transformers[index];
        if !transformer.is_enabled {
            return Ok(());
        }
        if settings.most_steps == 0 {
            model.notices.push(self.error("never moves its tap, since its `maxtapchange` is 0"));
            return Ok(());
        }
        let windings = &transformer.element.windings;
        let port = Port { class: Class::new::<Transformer>(), index, terminal: settings.winding };
        let (Some(moved), Some(inlet)) = (windings.get(settings.tap_winding), port.inlet(circuit))
        else {
            let help = format!("its transformer has {}", windings.len());
            return Err(self.error("names an unknown winding").help(help));
        };
        let remote = remote_bus.as_ref().map(|bus| {
            let nodes = bus.terminal(1, 2).nodes;
            let is_delta = windings[settings.winding].connection == Connection::Delta;
            let across = vec![[nodes[0], if is_delta { nodes[1] } else { 0 }]];
            (Measure::Volts(bus.name.clone(), across, Pick::Phase(0)), remote_pt_ratio)
        });
        let lacks_phase =
            matches!(settings.phase, Pick::Phase(at) if at >= inlet.terminal.nodes.len());
        if remote.is_none() && self.element.reverse_modes.contains(&true) {
            model.trips.push(Trip {
                outcome: format!("regcontrol `{}` would turn round", self.name),
                place: self.place.clone(),
                measure: Measure::Watts(inlet),
                range: f64::NEG_INFINITY..=self.element.reverse_threshold,
            });
        }
        model.regulators.push(Regulator {
            name: self.name.clone(),
            place: self.place.clone(),
            transformer: transformer.name.clone(),
            phase: if lacks_phase { Pick::Phase(0) } else { settings.phase },
            remote,
            step: moved.step(),
            min_tap: moved.min_tap,
            max_tap: moved.max_tap,
            ..settings.clone()
        });
        Ok(())
    }
}
