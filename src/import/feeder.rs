//! The model's feeder, and where on it each home draws.

use std::collections::BTreeSet;

use gridwitness_power_sim::feeder::Feeder;
use gridwitness_power_sim::glm::{Document, Effect, GlmFeeder, Object};
use gridwitness_sim_core::Source;
use toml_edit::Array;

use super::Read;
use super::draft::{Draft, csv, rounded};
use super::house::Home;
use super::model::{Model, expect};

/// GridLAB-D's power factor for heating and cooling.
const USUAL_POWER_FACTOR: f64 = 0.97;

/// The houses that become homes: all, or those that the feeder supplies if there is one.
pub(super) fn houses<'a>(model: &Model<'a>, feeder: Option<&GlmFeeder>) -> Read<Vec<Object<'a>>> {
    let Some(feeder) = feeder else { return Ok(model.all("house").collect()) };
    let mut supplied = Vec::new();
    for house in model.all("house") {
        if place(house, feeder)?.is_some() {
            supplied.push(house);
            continue;
        }
        let why = "no closed path leads from the feeder's source to its meter, so it is left out";
        house.pass_over(Effect::ChangesResults, why);
        for part in model.all_children(house) {
            for part in model.children(part, "player").into_iter().chain([part]) {
                part.pass_over(Effect::Harmless, "it acts only through a house that is left out");
            }
        }
    }
    match model.all("house").next().filter(|_| supplied.is_empty()) {
        Some(first) => Err(first
            .error(format!("the feeder supplies neither {first} nor any other"))
            .help("make a house's `parent` a meter on the feeder, or remove the feeder's links")),
        None => Ok(supplied),
    }
}

fn place(house: Object, feeder: &GlmFeeder) -> Read<Option<String>> {
    Ok(house.parent()?.and_then(|parent| feeder.place(&parent)))
}

/// Writes the feeder, and says whether there is one.
pub(super) fn write<'a>(
    feeder: Option<GlmFeeder>,
    homes: &[Home<'a>],
    draft: &mut Draft<'a>,
) -> Read<bool> {
    let Some(feeder) = feeder else {
        for home in homes {
            home.house.parent()?;
            home.loads.objects.iter().for_each(|it| it.harmless("is_240", "there is no feeder"));
            let fractions = "power_fraction current_fraction impedance_fraction";
            home.house.harmless("hvac_power_factor", "there is no feeder");
            if adds_up_to_one(home.house) {
                home.house.harmless(fractions, "there is no feeder");
            }
        }
        return Ok(false);
    };
    // A bad value is best refused here, at its place in the model.
    Feeder::prepare(&feeder.model)?;

    let (mut rows, mut hvac_factor) = (Vec::new(), None);
    for home in homes {
        let place = place(home.house, &feeder)?.expect("only supplied houses became homes");
        home.loads.on_a_feeder()?;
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
    let allowed = still_passed_over(&feeder.text)?;
    if !allowed.is_empty() {
        draft.set("feeder.allow", Array::from_iter(allowed));
    }
    draft.attach("feeder.file", "feeder.glm", feeder.text);
    let headings = ["home", "place", "power_factor"];
    draft.attach("feeder.places", "places.csv", csv(headings, rows));
    draft.set("feeder.hvac_power_factor", hvac_factor.unwrap_or(USUAL_POWER_FACTOR));
    draft.set_origins("places.csv", homes.iter().map(|home| home.house).collect());
    Ok(true)
}

/// What changes results even in the feeder's own file. The import lists it, so a run need not refuse.
fn still_passed_over(text: &str) -> Read<BTreeSet<String>> {
    let document = Document::parse(&Source::new("feeder.glm", text))?;
    GlmFeeder::read(&document)?;
    let all = document.passed_over().into_iter();
    Ok(all.filter(|it| it.effect == Effect::ChangesResults).map(|it| it.subject).collect())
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
