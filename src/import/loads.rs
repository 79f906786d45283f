//! A house's `ZIPload` objects and built-in appliances, as its base load.

use gridwitness_power_sim::glm::{Effect, GlmLoadPart, Object};

use super::Read;
use super::model::{Model, expect};
use super::signal::Signal;

/// The volts of one leg of a house's service.
pub(super) const LEG: f64 = 120.0;
const USUAL_BREAKER_AMPS: f64 = 1000.0;

pub(crate) struct Loads<'a> {
    house: Object<'a>,
    pub(super) objects: Vec<Object<'a>>,
    /// One for each of `objects`, then the built-in ones.
    pub(super) parts: Vec<Load>,
    /// Their sum at nominal voltage, in kW.
    pub(crate) power: Signal,
    /// The kvar for each kW of it, over the run.
    pub(super) reactive_share: f64,
}

/// Powers are in kW, at nominal voltage.
#[derive(Clone)]
pub(super) struct Load {
    pub(super) power: Signal,
    pub(super) heat_share: f64,
    reactive_share: f64,
    mean: f64,
    peak: f64,
}

impl<'a> Loads<'a> {
    pub(super) fn read(model: &mut Model<'a>, house: Object<'a>, built_in: &[Load]) -> Read<Self> {
        let objects = model.children(house, "ZIPload");
        let mut parts: Vec<_> =
            objects.iter().map(|&it| Load::read(model, it)).collect::<Read<_>>()?;
        parts.extend_from_slice(built_in);
        let total: f64 = parts.iter().map(|load| load.mean).sum();
        let reactive: f64 = parts.iter().map(|load| load.mean * load.reactive_share).sum();
        let reactive_share = if total > 0.0 { reactive / total } else { 0.0 };
        let power = Signal::sum(parts.iter().map(|load| (&load.power, 1.0)));
        let loads = Self { house, objects, parts, power, reactive_share };

        // With no feeder, a meter stays at its nominal voltage, which need not be the house's.
        let meter = house.parent()?.filter(|it| it.is("triplex_meter triplex_node triplex_load"));
        let volts = meter.and_then(|meter| meter.peek("nominal_voltage"));
        if volts.map(|volts| volts.number("V")).transpose()?.is_some_and(|volts| volts != LEG) {
            loads.expect_constant_power();
        }
        Ok(loads)
    }

    /// A bound on the heat that they give off together, in kW.
    pub(super) fn peak_heat(&self) -> f64 {
        self.parts.iter().map(|load| load.peak * load.heat_share).sum()
    }

    /// Lists what matters only on a feeder.
    pub(super) fn on_a_feeder(&self) -> Read {
        self.expect_constant_power();
        for &load in &self.objects {
            let why = "GridLAB-D puts the load on one leg, and a home draws across both";
            match load.get("is_240") {
                Some(value) if value.flag()? => {}
                Some(value) => value.pass_over(Effect::ChangesResults, why),
                None => load.pass_over_default("is_240", Effect::ChangesResults, why),
            }
        }
        Ok(())
    }

    fn expect_constant_power(&self) {
        let why = "a home draws what it would at nominal voltage";
        for &load in &self.objects {
            for part in &GlmLoadPart::ALL[1..] {
                expect(load, &part.fraction(""), "0", why);
            }
        }
        if self.parts.len() > self.objects.len() {
            let why = "they draw across both legs, and what they would at nominal voltage";
            self.house.pass_over_default("implicit_enduses", Effect::ChangesResults, why);
        }
    }
}

impl Load {
    pub(super) fn new(model: &Model, power: Signal, heat_share: f64, reactive_share: f64) -> Self {
        let steps = model.steps(&power);
        let (mean, [_, peak]) = (steps.mean(model.clock.seconds), steps.extremes());
        Self { power, heat_share, reactive_share, mean, peak }
    }

    fn read<'a>(model: &mut Model<'a>, object: Object<'a>) -> Read<Self> {
        object.take();
        let (mut real, mut reactive) = (0.0, 0.0);
        for (part, usual) in GlmLoadPart::ALL.into_iter().zip([1.0, 0.0, 0.0]) {
            let share = object.number(&part.fraction(""), "pu")?.unwrap_or(usual);
            let direction = part.direction(object, "")?;
            real += share;
            // Generators of models write a power factor of 0 for a part that has no share.
            if direction.re != 0.0 {
                reactive += share * direction.im / direction.re;
            }
        }
        let multiplier = object.number("multiplier", "")?.unwrap_or(1.0);
        let power = model.signal(object, "base_power", "kW", 0.0)?.scaled(real * multiplier);
        let heat_share = object.get_any("heat_fraction heatgain_fraction");
        let heat_share = heat_share.map_or(Ok(0.9), |share| share.number("pu"))?;
        let load =
            Self::new(model, power, heat_share, if real > 0.0 { reactive / real } else { 0.0 });

        expect(object, "heatgain_only", "FALSE 0", "its heat comes with a draw of power");
        expect(object, "demand_response_mode", "FALSE 0", "it is not modelled");
        expect(object, "override", "NORMAL", "it is not modelled");
        object.harmless("schedule_skew", "the load follows no schedule");
        object.harmless("breaker_amps power_factor", "GridLAB-D overwrites it");
        let is_240 = object.peek("is_240").map(|it| it.flag()).transpose()? == Some(true);
        let amps =
            1e3 * load.peak * load.reactive_share.hypot(1.0) / if is_240 { 2.0 * LEG } else { LEG };
        let rating = object.peek("breaker_val").map(|it| it.number("A")).transpose()?;
        check_breaker(object, "breaker_val", amps > rating.unwrap_or(USUAL_BREAKER_AMPS));
        Ok(load)
    }
}

/// Accounts for the `property` that rates a breaker. GridLAB-D recloses one at random times.
pub(super) fn check_breaker(object: Object, property: &str, may_trip: bool) {
    let why = "the load can exceed it, and GridLAB-D's breaker then trips; here none does";
    match object.peek(property) {
        Some(rating) if may_trip => rating.pass_over(Effect::ChangesResults, why),
        None if may_trip => object.pass_over_default(property, Effect::ChangesResults, why),
        _ => object.harmless(property, "the load stays below it"),
    }
}
