//! A house's `ZIPload` objects, as its base load.

use gridwitness_power_sim::glm::{Effect, Object, Value};

use super::Read;
use super::house::Row;
use super::model::{Model, expect};
use super::signal::Signal;

/// The properties for the constant-power, constant-current and constant-impedance parts of a load.
const PARTS: [(&str, &str); 3] = [
    ("power_fraction", "power_pf"),
    ("current_fraction", "current_pf"),
    ("impedance_fraction", "impedance_pf"),
];

pub(super) struct Loads<'a> {
    pub(super) objects: Vec<Object<'a>>,
    /// Their sum at nominal voltage, in kW.
    pub(super) power: Signal,
    /// The kvar for each kW of it, over the run.
    pub(super) reactive_share: f64,
}

struct Load {
    power: Signal,
    mean_power: f64,
    heat_share: f64,
    reactive_share: f64,
}

impl<'a> Loads<'a> {
    pub(super) fn read(model: &mut Model<'a>, house: Object, row: &mut Row) -> Read<Self> {
        let objects = model.children(house, "ZIPload");
        let loads: Vec<_> = objects.iter().map(|&it| Load::read(model, it)).collect::<Read<_>>()?;
        let total: f64 = loads.iter().map(|load| load.mean_power).sum();
        let weighted = |share: fn(&Load) -> f64| {
            let sum: f64 = loads.iter().map(|load| load.mean_power * share(load)).sum();
            (total > 0.0).then(|| sum / total)
        };
        let power = Signal::sum(loads.iter().map(|load| (&load.power, 1.0)));
        row.offer("heat_gain_fraction", weighted(|load| load.heat_share), "");

        let differs = |load: &Load| load.heat_share != loads[0].heat_share;
        if let Some(at) = loads.iter().position(differs).filter(|_| power.as_constant().is_none()) {
            let why = "a home's loads have one share of heat, their mean over the run";
            objects[at].pass_over_default("heatgain_fraction", Effect::ChangesResults, why);
        }
        let reactive_share = weighted(|load| load.reactive_share).unwrap_or(0.0);
        Ok(Self { objects, power, reactive_share })
    }

    /// Lists what matters only once the voltage can be other than nominal.
    pub(super) fn on_a_feeder(&self) {
        for load in &self.objects {
            for (share, _) in &PARTS[1..] {
                expect(*load, share, "0", "a home draws what it would at nominal voltage");
            }
        }
    }
}

impl Load {
    fn read<'a>(model: &mut Model<'a>, load: Object<'a>) -> Read<Self> {
        load.take();
        let (mut real, mut reactive) = (0.0, 0.0);
        for ((share, factor), usual) in PARTS.into_iter().zip([1.0, 0.0, 0.0]) {
            let share = load.number(share, "pu")?.unwrap_or(usual);
            real += share;
            reactive += share * load.get(factor).map_or(Ok(0.0), reactive_share)?;
        }
        let multiplier = load.number("multiplier", "")?.unwrap_or(1.0);
        let base = model.signal(load, "base_power", "kW", 0.0)?;
        let power = base.scaled(real * multiplier);

        expect(load, "heatgain_only", "FALSE 0", "its heat comes with a draw of power");
        expect(load, "demand_response_mode", "FALSE 0", "it is not modelled");
        load.harmless("schedule_skew", "the load follows no schedule");
        load.harmless("breaker_val", "breakers are taken never to trip");
        load.harmless("is_240", "a home draws across both legs");
        let heat_share = load.number("heat_fraction", "pu")?;
        Ok(Self {
            mean_power: model.steps(&power).mean(model.clock.seconds),
            heat_share: load.number("heatgain_fraction", "pu")?.or(heat_share).unwrap_or(0.9),
            reactive_share: if real > 0.0 { reactive / real } else { 0.0 },
            power,
        })
    }
}

/// The kvar for each kW at a power factor, which leads if it is negative.
fn reactive_share(factor: Value) -> Read<f64> {
    match factor.number("pu")? {
        // Generators of models write this for a part that has no share.
        0.0 => Ok(0.0),
        cosine if cosine.abs() <= 1.0 => Ok((1.0 - cosine * cosine).sqrt() / cosine),
        _ => Err(factor.error("a power factor is from -1 to 1")),
    }
}
