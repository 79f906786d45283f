//! A house's `ZIPload` objects and built-in appliances, as its base load.
//!
//! A load's `base_power`, heat fraction, ZIP fractions and power factors carry over. Duty cycles,
//! `heatgain_only` and a `breaker_val` that the load exceeds are listed as changing results. A
//! house's sum must be from 0 to 1 MW, so a negative load cannot stand for generation.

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
    /// The mix of that sum, over the run.
    pub(super) mix: Mix,
}

/// Powers are in kW, at nominal voltage.
#[derive(Clone)]
pub(super) struct Load {
    pub(super) power: Signal,
    pub(super) heat_share: f64,
    pub(super) mix: Mix,
    mean: f64,
    pub(super) peak: f64,
}

/// What a constant power, current and impedance each draw, for each watt of a load.
#[derive(Clone, Copy)]
pub(super) struct Mix {
    pub(super) watts: [f64; 3],
    pub(super) vars: [f64; 3],
}

impl Mix {
    /// That of parts which draw so much. With no watts at all, it is a constant power.
    fn of(watts: [f64; 3], vars: [f64; 3]) -> Self {
        let whole: f64 = watts.iter().sum();
        match whole > 0.0 {
            true => Self { watts: watts.map(|it| it / whole), vars: vars.map(|it| it / whole) },
            false => Self { watts: [1.0, 0.0, 0.0], vars: [0.0; 3] },
        }
    }

    /// The vars for each watt of the whole.
    pub(super) fn tangent(self) -> f64 {
        self.vars.iter().sum()
    }
}

impl<'a> Loads<'a> {
    pub(super) fn read(model: &mut Model<'a>, house: Object<'a>, built_in: &[Load]) -> Read<Self> {
        let objects = model.children(house, "ZIPload");
        let mut parts: Vec<_> =
            objects.iter().map(|&it| Load::read(model, it)).collect::<Read<_>>()?;
        parts.extend_from_slice(built_in);
        let total = |of: fn(Mix) -> [f64; 3]| {
            [0, 1, 2].map(|part| parts.iter().map(|load| load.mean * of(load.mix)[part]).sum())
        };
        let mix = Mix::of(total(|mix| mix.watts), total(|mix| mix.vars));
        let power = Signal::sum(parts.iter().map(|load| (&load.power, 1.0)));
        let loads = Self { house, objects, parts, power, mix };
        if !is_at_usual_voltage(house)? {
            loads.expect_constant_power();
        }
        Ok(loads)
    }

    /// A bound on the heat that they give off together, in kW.
    pub(super) fn peak_heat(&self) -> f64 {
        self.parts.iter().map(|load| load.peak * load.heat_share).sum()
    }

    fn expect_constant_power(&self) {
        let why = "a home draws this at its meter's `nominal_voltage`, and GridLAB-D's at 120 V";
        for &load in &self.objects {
            for part in &GlmLoadPart::ALL[1..] {
                expect(load, &part.fraction(""), "0", why);
            }
        }
        if self.parts.len() > self.objects.len() {
            self.house.pass_over_default("implicit_enduses", Effect::ChangesResults, why);
        }
    }
}

impl Load {
    pub(super) fn new(model: &Model, power: Signal, heat_share: f64, mix: Mix) -> Self {
        let steps = model.steps(&power);
        let (mean, [_, peak]) = (steps.mean(model.clock.seconds), steps.extremes());
        Self { power, heat_share, mix, mean, peak }
    }

    fn read<'a>(model: &mut Model<'a>, object: Object<'a>) -> Read<Self> {
        object.take();
        let (mut watts, mut vars) = ([1.0, 0.0, 0.0], [0.0; 3]);
        for (at, part) in GlmLoadPart::ALL.into_iter().enumerate() {
            watts[at] = object.number(&part.fraction(""), "pu")?.unwrap_or(watts[at]);
            let direction = part.direction(object, "")?;
            // Generators of models write a power factor of 0 for a part that has no share.
            if direction.re != 0.0 {
                vars[at] = watts[at] * direction.im / direction.re;
            }
        }
        let real: f64 = watts.iter().sum();
        let multiplier = object.number("multiplier", "")?.unwrap_or(1.0);
        let power = model.signal(object, "base_power", "kW", 0.0)?.scaled(real * multiplier);
        let heat_share = object.get_any("heat_fraction heatgain_fraction");
        let heat_share = heat_share.map_or(Ok(0.9), |share| share.number("pu"))?;
        let load = Self::new(model, power, heat_share, Mix::of(watts, vars));

        expect(object, "heatgain_only", "FALSE 0", "its heat comes with a draw of power");
        expect(object, "demand_response_mode", "FALSE 0", "it is not modelled");
        expect(object, "override", "NORMAL", "it is not modelled");
        object.harmless("schedule_skew", "the load follows no schedule");
        object.harmless("breaker_amps power_factor", "GridLAB-D overwrites it");
        let is_240 = object.peek("is_240").map(|it| it.flag()).transpose()? == Some(true);
        let amps =
            1e3 * load.peak * load.mix.tangent().hypot(1.0) / if is_240 { 2.0 * LEG } else { LEG };
        let rating = object.peek("breaker_val").map(|it| it.number("A")).transpose()?;
        check_breaker(object, "breaker_val", amps > rating.unwrap_or(USUAL_BREAKER_AMPS));
        Ok(load)
    }
}

/// Whether a house's meter, if it has one, is rated for the volts that GridLAB-D's loads are.
pub(super) fn is_at_usual_voltage(house: Object) -> Read<bool> {
    let meter = house.parent()?.filter(|it| it.is("triplex_meter triplex_node triplex_load"));
    let volts = meter.and_then(|meter| meter.peek("nominal_voltage"));
    Ok(volts.map(|volts| volts.number("V")).transpose()?.is_none_or(|it| (it - LEG).abs() < 0.5))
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
