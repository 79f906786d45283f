//! Homes into groups. A group has one schedule of each kind, which a home can offset or scale.

use gridwitness_power_sim::glm::Effect;
use indexmap::{IndexMap, IndexSet};

use super::draft::{Draft, csv, rounded};
use super::house::{Cell, Home};
use super::model::Model;
use super::signal::{Signal, Track};

/// Each group has files of its own, so past this many the skews that multiply them are rounded.
const MOST_GROUPS: usize = 1000;
/// Each is an odd multiple of the one before, so that rounding twice is as good as rounding once.
const SKEW_STEPS: [(i64, &str); 4] =
    [(60, "a minute"), (300, "5 minutes"), (900, "15 minutes"), (2700, "45 minutes")];

/// All of a signal but its constant, and that constant less another, to twelve digits.
type Shape = (Vec<(Track, u64)>, u64);

/// The `row_keys` stay in the homes' rows, even if all agree on them.
pub(super) fn write<'a>(
    model: &Model,
    homes: &mut [Home<'a>],
    row_keys: &[&str],
    draft: &mut Draft<'a>,
) {
    coarsen_skews(homes);
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for home in homes {
        groups.entry(shapes(home)).or_default().push(home);
    }
    for (index, members) in groups.values_mut().enumerate() {
        let name = if index == 0 { "houses".to_owned() } else { format!("houses_{}", index + 1) };
        let schedules = setpoints(members).into_iter().chain(base_load(members));
        let schedules = Vec::from_iter(schedules);
        table(&name, members, row_keys, draft);
        for (key, unit, signal) in schedules {
            let (path, heading) =
                (format!("homes.{name}.{key}_schedule"), format!("{key} ({unit})"));
            draft.series(&path, &heading, &model.steps(&signal));
        }
    }
}

/// What homes must have in common to share a group.
fn shapes(home: &Home) -> [Option<Shape>; 3] {
    let shape = |signal: &Signal, less: f64| {
        let bits = |number| rounded(number).to_bits();
        let terms = signal.terms.iter().map(|&(track, scale)| (track, bits(scale)));
        (terms.collect(), bits(signal.constant - less))
    };
    let [cooling, heating] = scheduled(home).map(|it| it.map(|signal| shape(signal, level(home))));
    let load = &home.loads.power;
    [cooling, heating, load.terms.first().map(|_| shape(&load.scaled(1.0 / size(load)), 0.0))]
}

/// The cooling and the heating setpoint, each if it changes.
fn scheduled<'h>(home: &'h Home) -> [Option<&'h Signal>; 2] {
    [&home.cooling, &home.heating].map(|it| it.as_ref().filter(|it| it.as_constant().is_none()))
}

/// The constant that `setpoint_offset` can make up for.
fn level(home: &Home) -> f64 {
    scheduled(home).into_iter().flatten().next().map_or(0.0, |signal| signal.constant)
}

/// The factor that `base_load_scale` can make up for.
fn size(load: &Signal) -> f64 {
    load.terms.first().map_or(1.0, |(_, scale)| scale.abs())
}

/// Rounds the skews as finely as leaves few enough groups, and lists them if that moves any.
fn coarsen_skews(homes: &mut [Home]) {
    let mut rounded_to = None;
    for (step, name) in SKEW_STEPS {
        if IndexSet::<_>::from_iter(homes.iter().map(shapes)).len() <= MOST_GROUPS {
            break;
        }
        let mut moved = false;
        for Home { cooling, heating, loads, .. } in homes.iter_mut() {
            for signal in cooling.iter_mut().chain(heating).chain([&mut loads.power]) {
                moved |= signal.round_delays(step);
            }
        }
        rounded_to = moved.then_some(name).or(rounded_to);
    }
    let Some(step) = rounded_to else { return };
    let why = format!("it is rounded to {step}, or there would be over {MOST_GROUPS} groups");
    let objects = homes.iter().flat_map(|home| home.loads.objects.iter().chain([&home.house]));
    for skew in objects.filter_map(|object| object.peek("schedule_skew")) {
        skew.pass_over(Effect::ChangesResults, &why);
    }
}

/// A group's schedule: the key that it replaces, its unit, and its values.
type Schedule = (&'static str, &'static str, Signal);

/// Puts each member's setpoints in its row, as far as they are not the first one's schedules.
fn setpoints(members: &mut [&mut Home]) -> Vec<Schedule> {
    const KEYS: [&str; 2] = ["setpoint", "heating_setpoint"];
    let usual = level(members[0]);
    for home in members.iter_mut() {
        let offset = level(home) - usual;
        if offset != 0.0 {
            home.row.set("setpoint_offset", offset, "degF");
        }
        for (key, signal) in KEYS.into_iter().zip([&home.cooling, &home.heating]) {
            let fixed = signal.as_ref().map_or(home.row.number(key), Signal::as_constant);
            if let Some(fixed) = fixed {
                home.row.set(key, fixed - offset, "degF");
            }
        }
    }
    let schedules = KEYS.into_iter().zip(scheduled(members[0]));
    schedules.filter_map(|(key, signal)| Some((key, "degF", signal?.clone()))).collect()
}

/// Puts each member's load in its row: as a share of the largest one's schedule, if it changes.
fn base_load(members: &mut [&mut Home]) -> Option<Schedule> {
    let loads = members.iter().map(|home| &home.loads.power);
    let largest = loads.max_by(|a, b| size(a).total_cmp(&size(b)))?.clone();
    for home in members {
        match home.loads.power.as_constant() {
            Some(kilowatts) => home.row.set("base_load", kilowatts, "kW"),
            None => home.row.set("base_load_scale", size(&home.loads.power) / size(&largest), ""),
        }
    }
    largest.as_constant().is_none().then_some(("base_load", "kW", largest))
}

/// Writes what all members agree on as the group's keys, and the rest as its table.
fn table<'a>(name: &str, members: &[&mut Home<'a>], row_keys: &[&str], draft: &mut Draft<'a>) {
    let mut keys = IndexMap::new();
    for (&key, &cell) in members.iter().flat_map(|home| &home.row.0) {
        keys.entry(key).or_insert(cell);
    }
    // A lone home keeps its values in its row, which would otherwise be just a name.
    let is_shared = |(key, cell): &(&str, Cell)| {
        members.len() > 1
            && !row_keys.contains(key)
            && members.iter().all(|home| home.row.0.get(key) == Some(cell))
    };
    let (shared, columns): (Vec<_>, Vec<_>) = keys.into_iter().partition(is_shared);

    let headings = columns.iter().map(|(key, cell)| match cell {
        Cell::Number(_, unit) if !unit.is_empty() => format!("{key} ({unit})"),
        _ => (*key).to_owned(),
    });
    let rows = members.iter().map(|home| {
        let cells = columns.iter().map(|(key, _)| match home.row.0.get(key) {
            Some(Cell::Number(number, _)) => rounded(*number).to_string(),
            Some(Cell::Word(word)) => (*word).to_owned(),
            Some(Cell::Flag(flag)) => flag.to_string(),
            None => String::new(),
        });
        [home.name.clone()].into_iter().chain(cells)
    });
    let (file, headings) = (format!("{name}.csv"), ["name".to_owned()].into_iter().chain(headings));
    draft.attach(&format!("homes.{name}.table"), &file, csv(headings, rows));
    draft.set_origins(&file, members.iter().map(|home| home.house).collect());
    for (key, cell) in shared {
        draft.set(&format!("homes.{name}.{key}"), cell.value());
    }
}
