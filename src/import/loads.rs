//! A house's `ZIPload` objects, as its base load.

use gridwitness_power_sim::feeder::GlmLoadPart;
use gridwitness_power_sim::glm::{Effect, Object};

use super::Read;
use super::model::Model;
use super::property::expect;
use super::row::Row;
use super::signal::Signal;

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
    pub(super) fn on_a_feeder(&self) -> Read {
        for &load in &self.objects {
            for part in &GlmLoadPart::ALL[1..] {
                let why = "a home draws what it would at nominal voltage";
                expect(load, &part.fraction(""), "0", why);
            }
            let why = "GridLAB-D puts the load on one leg, and a home draws across both";
            match load.get("is_240") {
                Some(value) if value.flag()? => {}
                Some(value) => value.pass_over(Effect::ChangesResults, why),
                None => load.pass_over_default("is_240", Effect::ChangesResults, why),
            }
        }
        Ok(())
    }
}

impl Load {
    fn read<'a>(model: &mut Model<'a>, load: Object<'a>) -> Read<Self> {
        load.take();
        let (mut real, mut reactive) = (0.0, 0.0);
        for (part, usual) in GlmLoadPart::ALL.into_iter().zip([1.0, 0.0, 0.0]) {
            let share = load.number(&part.fraction(""), "pu")?.unwrap_or(usual);
            let direction = part.direction(load, "")?;
            real += share;
            // Generators of models write a power factor of 0 for a part that has no share.
            if direction.re != 0.0 {
                reactive += share * direction.im / direction.re;
            }
        }
        let multiplier = load.number("multiplier", "")?.unwrap_or(1.0);
        let base = model.signal(load, "base_power", "kW", 0.0)?;
        let power = base.scaled(real * multiplier);

        expect(load, "heatgain_only", "FALSE 0", "its heat comes with a draw of power");
        expect(load, "demand_response_mode", "FALSE 0", "it is not modelled");
        load.harmless("schedule_skew", "the load follows no schedule");
        load.harmless("breaker_val", "breakers are taken never to trip");
        let heat_share = load.number("heat_fraction", "pu")?;
        Ok(Self {
            mean_power: model.steps(&power).mean(model.clock.seconds),
            heat_share: load.number("heatgain_fraction", "pu")?.or(heat_share).unwrap_or(0.9),
            reactive_share: if real > 0.0 { reactive / real } else { 0.0 },
            power,
        })
    }
}
