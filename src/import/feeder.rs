//! The model's feeder, and where on it each home draws.

use gridwitness_power_sim::feeder::{Feeder, GlmFeeder};
use gridwitness_power_sim::glm::{Effect, Object};

use super::Read;
use super::draft::{Draft, csv, rounded};
use super::house::Home;
use super::model::{Model, expect};

/// GridLAB-D's power factor for heating and cooling.
const USUAL_POWER_FACTOR: f64 = 0.97;

/// Writes the feeder, and says whether there is one.
pub(super) fn write<'a>(model: &Model, homes: &[Home<'a>], draft: &mut Draft<'a>) -> Read<bool> {
    let parents: Vec<_> = homes.iter().map(|home| home.house.parent()).collect::<Read<_>>()?;
    let Some(feeder) = GlmFeeder::read(model.document)? else {
        for home in homes {
            let fractions = "power_fraction current_fraction impedance_fraction";
            home.house.harmless("hvac_power_factor", "there is no feeder");
            if adds_up_to_one(home.house) {
                home.house.harmless(fractions, "there is no feeder");
            }
        }
        return Ok(false);
    };
    // A loop or an island is best refused here, at its place in the model.
    Feeder::prepare(&feeder.model)?;

    let (mut rows, mut hvac_factor, mut unplaced) = (Vec::new(), None, false);
    for (home, parent) in homes.iter().zip(parents) {
        let Some(place) = parent.and_then(|parent| feeder.place(&parent)) else {
            let why = "the house is on no meter of the feeder, so the feeder is left out";
            home.house.pass_over_default("parent", Effect::ChangesResults, why);
            unplaced = true;
            continue;
        };
        home.loads.on_a_feeder();
        expect_constant_power(home.house);
        let own = home.house.number("hvac_power_factor", "pu")?.filter(|&factor| factor != 0.0);
        let own = own.unwrap_or(USUAL_POWER_FACTOR);
        if *hvac_factor.get_or_insert(own) != own {
            let why = "all homes heat and cool at the power factor of the first";
            home.house.pass_over_default("hvac_power_factor", Effect::ChangesResults, why);
        }
        let tangent = home.loads.reactive_share;
        let factor = (1.0 + tangent * tangent).sqrt().recip().copysign(tangent);
        rows.push([home.name.clone(), place, rounded(factor).to_string()]);
    }
    if unplaced {
        return Ok(false);
    }
    draft.attach("feeder.file", "feeder.glm", feeder.text);
    let headings = ["home", "place", "power_factor"];
    draft.attach("feeder.places", "places.csv", csv(headings, rows));
    draft.set("feeder.hvac_power_factor", hvac_factor.unwrap_or(USUAL_POWER_FACTOR));
    draft.trace("places.csv", homes.iter().map(|home| home.house).collect());
    Ok(true)
}

/// Whether the shares of a house's heating and cooling make the whole, as at nominal voltage they
/// must for the house to be as it is without them.
fn adds_up_to_one(house: Object) -> bool {
    let share = |(name, usual)| house.peek(name).map_or(Ok(usual), |value| value.number("pu"));
    let usual = [("power_fraction", 0.8), ("current_fraction", 0.0), ("impedance_fraction", 0.2)];
    usual.into_iter().map(share).sum::<Read<f64>>().is_ok_and(|sum| (sum - 1.0).abs() < 1e-9)
}

/// GridLAB-D's heating and cooling follow the voltage, unless the house says otherwise.
fn expect_constant_power(house: Object) {
    let why = "a home heats and cools as it would at nominal voltage";
    for (share, constant) in [("power_fraction", "1"), ("current_fraction", "0")] {
        expect(house, share, constant, why);
    }
    match house.peek("impedance_fraction") {
        Some(_) => expect(house, "impedance_fraction", "0", why),
        None => house.pass_over_default("impedance_fraction", Effect::ChangesResults, why),
    }
}
