//! How a house's loads, compressor and fan follow their voltage on a feeder.
//!
//! The three fractions must add up to 1, and `impedance_fraction` is 0.2 by default, so a constant
//! power needs `power_fraction 1; impedance_fraction 0;`. In the base load's mix, each load counts
//! by its energy over the run.
//!
//! A `ZIPload` without `is_240` is listed as harmless up to 3.6 kW, and above that as changing
//! results. A meter whose `nominal_voltage` is not 120 V changes results too, since GridLAB-D rates
//! a house's loads at 120 V and a home's are rated at its meter's voltage.

use gridwitness_power_sim::glm::{Effect, Object};

use super::Read;
use super::equipment::add_motor_losses;
use super::house::Home;
use super::loads::{Mix, is_at_usual_voltage};

/// GridLAB-D's power factor for heating and cooling.
pub(super) const USUAL_POWER_FACTOR: f64 = 0.97;
/// The kW of a 30 A circuit, which GridLAB-D gives lights and plugs. A larger load on one leg pulls the two legs well apart.
const MOST_ON_ONE_LEG: f64 = 3.6;
/// A house's shares of constant power, current and impedance, and GridLAB-D's defaults for them.
const FRACTIONS: [(&str, f64); 3] =
    [("power_fraction", 0.8), ("current_fraction", 0.0), ("impedance_fraction", 0.2)];

/// Adds the keys that only a feeder needs to a home's row, or accounts for their absence.
pub(super) fn read(home: &mut Home, has_feeder: bool) -> Read {
    let [current, impedance] = compressor_shares(home.house)?;
    add_motor_losses(home.house, &mut home.row, has_feeder)?;
    if !has_feeder {
        home.loads.objects.iter().for_each(|it| it.harmless("is_240", "there is no feeder"));
        home.house.harmless("hvac_power_factor", "there is no feeder");
        return Ok(());
    }
    home.row.set("hvac_current_fraction", current, "");
    home.row.set("hvac_impedance_fraction", impedance, "");
    if !is_at_usual_voltage(home.house)? {
        let why = "its meter's `nominal_voltage` is not 120 V, to which GridLAB-D refers its loads";
        home.house.pass_over_default("parent", Effect::ChangesResults, why);
    }
    let factor = home.house.number("hvac_power_factor", "pu")?.filter(|&factor| factor != 0.0);
    home.row.offer("hvac_pf", factor.filter(|&factor| factor != USUAL_POWER_FACTOR), "");
    base_load(home);
    legs(home)
}

/// The shares of constant current and impedance in a house's compressor and fan.
fn compressor_shares(house: Object) -> Read<[f64; 2]> {
    let (mut given, mut sum) = ([None; 3], 0.0);
    for (share, (name, usual)) in given.iter_mut().zip(FRACTIONS) {
        *share = house.number(name, "pu")?;
        sum += share.unwrap_or(usual);
    }
    let is_whole = (sum - 1.0).abs() < 1e-9;
    if !is_whole {
        let why = "the three fractions, with GridLAB-D's default of 0.2 for this one, do not add \
                   up to 1; GridLAB-D scales heating and cooling by their sum, and a home does not";
        house.pass_over_default("impedance_fraction", Effect::ChangesResults, why);
    }
    Ok([1, 2].map(|part| given[part].unwrap_or(if is_whole { FRACTIONS[part].1 } else { 0.0 })))
}

fn base_load(home: &mut Home) {
    let (mix, row) = (home.loads.mix, &mut home.row);
    row.set("current_fraction", mix.watts[1], "");
    row.set("impedance_fraction", mix.watts[2], "");
    for (part, key) in ["power_pf", "current_pf", "impedance_pf"].into_iter().enumerate() {
        let tangent = mix.vars[part] / mix.watts[part];
        // The home's place on the feeder has the power factor of the whole.
        let is_own = mix.watts[part] != 0.0 && (tangent - mix.tangent()).abs() > 1e-9;
        row.offer(key, is_own.then(|| power_factor(tangent)), "");
    }
    let differs = |other: Mix| {
        let pairs = [(other.watts, mix.watts), (other.vars, mix.vars)].into_iter();
        pairs.flat_map(|(one, other)| one.into_iter().zip(other)).any(|(a, b)| (a - b).abs() > 1e-9)
    };
    let parts = &home.loads.parts;
    if parts.iter().any(|load| load.power.as_constant().is_none())
        && parts.iter().any(|load| load.peak > 0.0 && differs(load.mix))
    {
        let why = "its loads keep their mean fractions and power factors for the whole run";
        home.house.pass_over_default("ZIPload", Effect::Harmless, why);
    }
}

fn legs(home: &Home) -> Read {
    for (&object, load) in home.loads.objects.iter().zip(&home.loads.parts) {
        if object.flag("is_240")? != Some(true) {
            list_one_leg(object, "is_240", load.peak);
        }
    }
    if home.loads.parts.len() > home.loads.objects.len() {
        let why = "GridLAB-D puts the smaller ones on one leg, and a home draws across both";
        home.house.pass_over_default("implicit_enduses", Effect::Harmless, why);
    }
    Ok(())
}

/// Lists a load of up to so many `kilowatts` that its `property` leaves on one leg.
pub(super) fn list_one_leg(load: Object, property: &str, kilowatts: f64) {
    let (effect, size) = match kilowatts > MOST_ON_ONE_LEG {
        true => (Effect::ChangesResults, "large"),
        false => (Effect::Harmless, "small"),
    };
    let why = format!("GridLAB-D puts this {size} load on one leg, and a home draws across both");
    load.pass_over_default(property, effect, &why);
}

/// That of a load with so many vars for each watt. It is negative if the load leads.
pub(super) fn power_factor(tangent: f64) -> f64 {
    let size = (1.0 + tangent * tangent).sqrt().recip();
    if tangent < 0.0 { -size } else { size }
}
