//! The homes as one group: its keys, its table, and the profiles that its homes follow.

use gridwitness_power_sim::devices::Kind;
use gridwitness_power_sim::devices::hvac::ThermostatMode;
use gridwitness_power_sim::glm::Effect;
use gridwitness_sim_core::quantity::TimeOfDay;
use indexmap::IndexMap;

use super::draft::{Draft, csv, rounded};
use super::house::{Cell, Home, Row, SETPOINTS};
use super::model::Model;
use super::profiles::Profiles;
use super::signal::Signal;

/// The `row_keys` stay in the homes' rows, even if all agree on them.
pub(super) fn write<'a>(
    model: &Model,
    homes: &mut [Home<'a>],
    row_keys: &[&str],
    draft: &mut Draft<'a>,
) {
    let mut profiles = Profiles::new(model);
    for home in homes.iter_mut() {
        thermostat(model, home, &mut profiles);
        base_load(home, &mut profiles);
        home.devices.iter().for_each(|device| profiles.add_schedule(home, device));
    }
    table(homes, row_keys, draft);
    profiles.write(draft);
}

fn thermostat<'a>(model: &Model, home: &mut Home<'a>, profiles: &mut Profiles<'a, '_>) {
    use ThermostatMode::{Auto, Cool, Heat, Off};
    let (cools, heats) = (home.cools(), home.heats());
    let has_cooling = home.row.number("cooling_capacity") != Some(0.0);
    let has_heating = home.row.0.contains_key("heating");
    let mode = match (cools || !has_cooling, heats || !has_heating) {
        (true, true) => Auto,
        (true, false) => Cool,
        (false, true) => Heat,
        (false, false) => Off,
    };
    if mode != Auto {
        home.row.0.insert("thermostat_mode", Cell::Word(mode.name()));
    }

    check_switching_off(model, home);

    let [lowest, highest] = SETPOINTS;
    if let Some(cooling) = home.cooling.as_ref().filter(|_| cools) {
        let own = profiles.add_setpoint(home, "setpoint", cooling, [f64::NEG_INFINITY, highest]);
        home.row.set("setpoint", own, "degF");
    }
    if let Some(heating) = home.heating.as_ref().filter(|_| heats) {
        let limits = [lowest, heating_ceiling(model, home, heating).unwrap_or(f64::INFINITY)];
        let own = profiles.add_setpoint(home, "heating_setpoint", heating, limits);
        home.row.set("heating_setpoint", own, "degF");
    }
}

/// Lists a setpoint that is taken to switch equipment off, unless the air can reach neither it nor
/// the limit that a changing one is kept at.
fn check_switching_off(model: &Model, home: &Home) {
    let ([lowest, highest], [coldest, warmest]) = (SETPOINTS, home.drift);
    let extremes =
        |setpoint: &Option<Signal>| setpoint.as_ref().map(|it| model.steps(it).extremes());
    let cooling = extremes(&home.cooling).is_some_and(|[_, most]| {
        most > highest && warmest > if home.cools() { highest } else { most }
    });
    let heating = extremes(&home.heating).is_some_and(|[least, _]| {
        least < lowest && coldest < if home.heats() { lowest } else { least }
    });
    for (property, is_reached) in [("cooling_setpoint", cooling), ("heating_setpoint", heating)] {
        if is_reached {
            let why = format!(
                "one outside {lowest} to {highest} degF is taken to switch the equipment off, but \
                 the air might get that far"
            );
            home.house.pass_over_default(property, Effect::ChangesResults, &why);
        }
    }
}

/// The highest that `heating` can be, if its band overlaps that of a constant cooling setpoint.
/// GridLAB-D narrows the heating's band, and a home has one width for both.
fn heating_ceiling(model: &Model, home: &Home, heating: &Signal) -> Option<f64> {
    let cooling = home.cooling.as_ref().filter(|_| home.cools())?.as_constant()?;
    let (ceiling, [_, most]) = (cooling - home.deadband(), model.steps(heating).extremes());
    (most > ceiling + 1e-9 && most <= cooling + home.deadband() && ceiling >= SETPOINTS[0]).then(|| {
        let why = "it is lowered to a deadband below the cooling setpoint, where GridLAB-D narrows \
                   its band";
        home.house.pass_over_default("heating_setpoint", Effect::ChangesResults, why);
        ceiling
    })
}

fn base_load<'a>(home: &mut Home<'a>, profiles: &mut Profiles<'a, '_>) {
    let (mut power, mut heat) = (0.0, 0.0);
    for load in &home.loads.parts {
        let own = profiles.add_load(home, load);
        (power, heat) = (power + own, heat + own * load.heat_share);
    }
    home.row.offer("heat_gain_fraction", (power > 0.0).then(|| heat / power), "");
    home.row.set("base_load", power, "kW");
}

/// A column's name, and the cell of each home that has one.
type Column = (String, Vec<Option<Cell>>);

/// Writes what all homes agree on as the group's keys, and the rest as its table.
fn table<'a>(members: &[Home<'a>], row_keys: &[&str], draft: &mut Draft<'a>) {
    let rows = Vec::from_iter(members.iter().map(|home| Some(&home.row)));
    draft.set("homes.houses.table", "houses.csv");
    let mut columns = share_out(&rows, None, row_keys, draft);
    for kind in Kind::ALL {
        let rows = Vec::from_iter(members.iter().map(|home| Some(&home.device(kind)?.row)));
        if rows.iter().all(Option::is_none) {
            continue;
        }
        let is_in_all = rows.iter().all(Option::is_some);
        draft.set(&format!("homes.houses.{}.share", kind.name()), i64::from(is_in_all));
        if !is_in_all {
            let flags = rows.iter().map(|row| Some(Cell::Flag(row.is_some())));
            columns.push((kind.name().to_owned(), flags.collect()));
        }
        columns.extend(share_out(&rows, Some(kind), &[], draft));
    }

    let headings = columns.iter().map(|(key, cells)| match cells.iter().flatten().next() {
        Some(Cell::Number(_, unit)) if !unit.is_empty() => format!("{key} ({unit})"),
        _ => key.clone(),
    });
    let rows = members.iter().enumerate().map(|(place, home)| {
        let cells = columns.iter().map(move |(_, cells)| match cells[place] {
            Some(Cell::Number(number, _)) => rounded(number).to_string(),
            Some(Cell::Word(word)) => word.to_owned(),
            Some(Cell::Flag(flag)) => flag.to_string(),
            Some(Cell::Time(seconds)) => TimeOfDay(seconds).to_string(),
            None => String::new(),
        });
        [home.name.clone()].into_iter().chain(cells)
    });
    let headings = ["name".to_owned()].into_iter().chain(headings);
    draft.add_file("houses.csv", csv(headings, rows));
    draft.set_origins("houses.csv", members.iter().map(|home| home.house).collect());
}

/// Sets the keys that all `rows` agree on, in the group or in its table for a `device`, and makes
/// columns of the rest.
fn share_out(
    rows: &[Option<&Row>],
    device: Option<Kind>,
    row_keys: &[&str],
    draft: &mut Draft,
) -> Vec<Column> {
    let (given, mut keys) = (rows.iter().flatten(), IndexMap::new());
    for (&key, &cell) in given.clone().flat_map(|row| &row.0) {
        keys.entry(key).or_insert(cell);
    }
    let mut columns = Vec::new();
    for (key, cell) in keys {
        let name = |joint| device.map_or(key.to_owned(), |it| [it.name(), joint, key].concat());
        // A lone home keeps its values in its row, which would otherwise be just a name.
        if (rows.len() > 1 || device.is_some())
            && !row_keys.contains(&key)
            && given.clone().all(|row| row.0.get(key) == Some(&cell))
        {
            draft.set(&format!("homes.houses.{}", name(".")), cell.value());
        } else {
            let cells = rows.iter().map(|row| row.and_then(|row| row.0.get(key).copied()));
            columns.push((name("_"), cells.collect()));
        }
    }
    columns
}
