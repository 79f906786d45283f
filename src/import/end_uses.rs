//! The appliances that GridLAB-D gives every house, unless `implicit_enduses` says otherwise.
//!
//! They are lights, plugs, a water heater and seven others, each with a load for every hour of the
//! day. `implicit_enduse_source` chooses among their figures.

use gridwitness_sim_core::diagnostic::suggest;
use jiff::civil::{DateTime, Weekday};

use super::Read;
use super::loads::{Load, Mix};
use super::model::Model;
use super::signal::Steps;

const SHAPES: &str = include_str!("elcap.csv");
const SOURCES: [(&str, usize); 3] = [("ELCAP1990", 0), ("ELCAP2010", 1), ("RBSA2014", 2)];

/// Its name and shape; its kW and its share of heat in each of [`SOURCES`]; its power factor; its
/// shares of constant current and impedance.
type EndUse = (&'static str, &'static str, [f64; 3], [f64; 3], f64, [f64; 2]);
const END_USES: [EndUse; 10] = [
    ("LIGHTS", "lights", [0.76, 0.19, 0.19], [0.9, 0.9, 0.9], 0.97, [0.1, 0.5]),
    ("PLUGS", "lights", [0.36, 0.54, 0.9], [0.9, 0.9, 0.9], 0.9, [0.0, 0.0]),
    ("CLOTHESWASHER", "clotheswasher", [1.0, 0.5, 0.5], [1.0, 1.0, 1.0], 0.9, [0.0, 0.0]),
    ("WATERHEATER", "waterheater", [5.0, 4.0, 2.8], [0.5, 0.5, 0.56], 1.0, [0.0, 0.0]),
    ("REFRIGERATOR", "refrigerator", [0.75, 0.55, 0.32], [1.0, 1.0, 1.0], 0.9, [0.0, 0.1]),
    ("DRYER", "dryer", [5.0, 5.0, 3.2], [0.15, 0.15, 0.15], 0.99, [0.0, 0.9]),
    ("FREEZER", "freezer", [0.5, 0.61, 0.19], [1.0, 1.0, 1.0], 0.9, [0.0, 0.1]),
    ("DISHWASHER", "dishwasher", [1.0, 0.47, 1.8], [1.0, 1.0, 1.0], 0.98, [0.0, 0.8]),
    ("RANGE", "range", [0.5, 0.5, 0.56], [0.8, 0.8, 0.8], 0.85, [0.0, 1.0]),
    ("MICROWAVE", "range", [0.2, 0.2, 0.12], [0.8, 0.8, 0.8], 0.7, [0.0, 0.0]),
];

/// The loads that every house has.
pub(super) fn read(model: &mut Model) -> Read<Vec<Load>> {
    let source = model.setting("residential", "implicit_enduse_source");
    let source = source.map_or(Ok(0), |source| source.keyword(&SOURCES))?;
    let mut chosen = END_USES.to_vec();
    if let Some(value) = model.setting("residential", "implicit_enduses") {
        let names =
            Vec::from_iter(value.text().split('|').map(|it| it.trim().to_ascii_uppercase()));
        let known = || END_USES.iter().map(|it| it.0).chain(["NONE"]);
        if let Some(name) = names.iter().find(|&name| known().all(|known| known != name)) {
            let error = value.error(format!("GridLAB-D has no figures for the end use `{name}`"));
            return Err(error.help(suggest(name, known())));
        }
        chosen.retain(|end_use| names.iter().any(|name| name == end_use.0));
    }
    let load = |(_, shape, kilowatts, heat_shares, power_factor, [current, impedance]): EndUse| {
        let days = days(shape);
        let value = |time: DateTime| {
            let is_winter = !(4..=9).contains(&time.month());
            let is_weekend = matches!(time.weekday(), Weekday::Saturday | Weekday::Sunday);
            days[2 * usize::from(is_winter) + usize::from(is_weekend)][time.hour() as usize]
        };
        let power = model.built_in(shape, |clock| Steps::hourly(clock, value));
        let watts = [1.0 - current - impedance, current, impedance];
        let vars = watts.map(|share| share * (power_factor.powi(-2) - 1.0).sqrt());
        Load::new(model, power.scaled(kilowatts[source]), heat_shares[source], Mix { watts, vars })
    };
    Ok(chosen.into_iter().map(load).collect())
}

/// The hours of a summer's weekday and weekend day, then of a winter's.
fn days(shape: &str) -> Vec<Vec<f64>> {
    let rows = SHAPES.lines().filter_map(|line| line.strip_prefix(shape));
    let day = |row: &str| {
        let hours = row.split(',').skip(3).map(|cell| cell.parse().expect("the table is sound"));
        let hours: Vec<f64> = hours.collect();
        // GridLAB-D scales each day of this one shape to a sum of 1.
        let sum = if shape == "dishwasher" { hours.iter().sum() } else { 1.0 };
        hours.iter().map(|value| value / sum).collect()
    };
    rows.map(day).collect()
}
