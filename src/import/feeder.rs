//! The model's feeder, and where on it each home draws.

use std::collections::BTreeSet;

use gridwitness_power_sim::feeder::Feeder;
use gridwitness_power_sim::glm::{Document, Effect, GlmFeeder, Object};
use gridwitness_sim_core::Source;
use toml_edit::Array;

use super::Read;
use super::draft::{Draft, csv, rounded};
use super::house::Home;
use super::model::Model;
use super::voltage::{USUAL_POWER_FACTOR, power_factor};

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
    let Some(feeder) = feeder else { return Ok(false) };
    // A bad value is best refused here, at its place in the model.
    Feeder::prepare(&feeder.model)?;

    let mut rows = Vec::new();
    for home in homes {
        let place = place(home.house, &feeder)?.expect("only supplied houses became homes");
        let factor = power_factor(home.loads.mix.tangent());
        rows.push([home.name.clone(), place, rounded(factor).to_string()]);
    }
    let allowed = still_passed_over(&feeder.text)?;
    if !allowed.is_empty() {
        draft.set("feeder.allow", Array::from_iter(allowed));
    }
    draft.attach("feeder.file", "feeder.glm", feeder.text);
    let headings = ["home", "place", "power_factor"];
    draft.attach("feeder.places", "places.csv", csv(headings, rows));
    draft.set("feeder.hvac_power_factor", USUAL_POWER_FACTOR);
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
