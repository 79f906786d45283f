//! Ways to read one property, as GridLAB-D means it.

use gridwitness_power_sim::glm::{Effect, Object, Value};
use gridwitness_sim_core::Source;

use super::Read;

/// Reads the file that a property names. If there is none, the fault is the property's.
pub(super) fn open(file: Value) -> Read<Source> {
    Source::read(&file.path()).map_err(|error| match error.place() {
        Some(_) => error,
        None => file.error(error.message()).help("give its path from the model's folder"),
    })
}

/// A number for which GridLAB-D takes zero to mean its default. A negative one is listed.
pub(super) fn positive(object: Object, property: &str, unit: &str) -> Read<Option<f64>> {
    let Some(value) = object.get(property) else { return Ok(None) };
    Ok(above_zero(value, value.number(unit)?))
}

/// As [`positive`], for the width of a band of temperatures in °F.
pub(super) fn width(object: Object, property: &str) -> Read<Option<f64>> {
    let Some(value) = object.get(property) else { return Ok(None) };
    Ok(above_zero(value, difference(value)?))
}

/// A difference of temperatures in °F, as it is surely meant.
pub(super) fn difference(value: Value) -> Read<f64> {
    let meant = value.difference("degF")?;
    if (meant - value.number("degF")?).abs() > 1e-6 {
        let why = "it is read as a difference; GridLAB-D converts it as a temperature, \
                   so that 1 degC is 33.8 degF";
        value.pass_over(Effect::ChangesResults, why);
    }
    Ok(meant)
}

fn above_zero(value: Value, number: f64) -> Option<f64> {
    if number < 0.0 {
        value.pass_over(Effect::ChangesResults, "it is negative, so the default takes its place");
    }
    (number > 0.0).then_some(number)
}

/// Passes a property over, as changing results, unless it is absent or one of the `usual` words.
pub(super) fn expect(object: Object, property: &str, usual: &str, why: &str) {
    let is_usual = |text| {
        let number = |text: &str| text.parse::<f64>().ok();
        let is_same = |word: &str| number(word).is_some_and(|n| number(text) == Some(n));
        usual.split(' ').any(|word| word.eq_ignore_ascii_case(text) || is_same(word))
    };
    if let Some(value) = object.get(property).filter(|value| !is_usual(value.text())) {
        value.pass_over(Effect::ChangesResults, why);
    }
}
