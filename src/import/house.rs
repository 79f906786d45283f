//! `house` objects and their loads, as rows of a table of homes.

use std::collections::HashSet;

use gridwitness_power_sim::devices::hvac::HeatingSystem;
use gridwitness_power_sim::glm::{Effect, GlmLoadPart, Object, is_among};
use gridwitness_sim_core::Diagnostic;
use indexmap::IndexMap;

use super::draft::{duration, quantity};
use super::equipment::Equipment;
use super::model::{Model, expect, positive, width};
use super::signal::Signal;
use super::{Read, envelope};

/// Names that mean something else in a scenario or its tables.
const RESERVED: &str = "houses total totals sum average mean";
/// GridLAB-D moves each threshold by this many seconds of the air's slope. On a coarse tick that
/// can bring a switch a whole tick forward.
const ANTICIPATION: f64 = 0.5;

pub(crate) struct Home<'a> {
    pub(crate) house: Object<'a>,
    pub(super) name: String,
    pub(crate) row: Row,
    /// The setpoints in °F, of the equipment that can run.
    pub(crate) cooling: Option<Signal>,
    pub(crate) heating: Option<Signal>,
    pub(crate) loads: Loads<'a>,
}

/// Reads every house. With `sized_by_weather`, GridLAB-D ignores their design temperatures.
pub(super) fn read_all<'a>(
    model: &mut Model<'a>,
    houses: &[Object<'a>],
    sized_by_weather: bool,
    servers: &[&str],
) -> Read<Vec<Home<'a>>> {
    let tick = positive(model.document.globals(), "minimum_timestep", "s")?;
    let (mut homes, mut names) = (Vec::new(), HashSet::new());
    for &house in houses {
        let mut home = Home::read(model, house, sized_by_weather)?;
        if let Some(tick) = tick.filter(|&seconds| seconds > 1.0) {
            home.row.set("poll_interval", tick, "s");
            home.row.set("anticipation", ANTICIPATION, "s");
        }
        while is_reserved(&home.name, servers) || !names.insert(home.name.clone()) {
            home.name += "_home";
        }
        homes.push(home);
    }
    let Some(first) = homes.first() else {
        let help = "`gridwitness feeder` solves a feeder by itself";
        let path = model.document.path().display();
        return Err(Diagnostic::new(format!("`{path}` has no house")).help(help));
    };
    implicit_enduses(model.document.module("residential"), first.house);
    Ok(homes)
}

fn is_reserved(name: &str, servers: &[&str]) -> bool {
    servers.iter().chain([&RESERVED]).any(|names| is_among(name, names))
        || name.strip_prefix("houses_").is_some_and(|n| n.parse::<u32>().is_ok())
}

fn implicit_enduses(module: Option<Object>, first: Object) {
    const WHY: &str = "GridLAB-D's built-in lights, plugs and appliances are not modelled";
    match module {
        Some(module) if module.peek("implicit_enduses").is_some() => {
            expect(module, "implicit_enduses", "NONE", WHY);
        }
        _ => module.unwrap_or(first).pass_over_default(
            "implicit_enduses",
            Effect::ChangesResults,
            WHY,
        ),
    }
    if let Some(module) = module {
        let warnings = "house_low_temperature_warning house_high_temperature_warning \
                        thermostat_control_warning ANSI_voltage_check";
        module.harmless(warnings, "it only steers warnings");
    }
}

impl<'a> Home<'a> {
    fn read(model: &mut Model<'a>, house: Object<'a>, sized_by_weather: bool) -> Read<Self> {
        house.take();
        let mut row = Row::default();
        envelope::read(house, &mut row)?;
        let equipment = Equipment::read(house)?;
        equipment.size(house, &mut row)?;
        for (theirs, ours) in [
            ("cooling_design_temperature", "design_temperature"),
            ("heating_design_temperature", "heating_design_temperature"),
        ] {
            if sized_by_weather {
                house.harmless(theirs, "with a climate, GridLAB-D too ignores it");
            } else if ours == "design_temperature" || equipment.heating != HeatingSystem::None {
                row.offer(ours, house.number(theirs, "degF")?.filter(|&it| it != 0.0), "degF");
            }
        }
        row.offer("deadband", width(house, "thermostat_deadband")?, "degF");
        row.offer("min_cycle_time", positive(house, "thermostat_cycle_time", "s")?, "s");
        for key in ["air_temperature", "mass_temperature"] {
            row.offer(key, house.number(key, "degF")?.filter(|&it| it != 0.0), "degF");
        }

        let mut setpoint = |property, usual| -> Read<Signal> {
            let given = model.signal(house, property, "degF", usual)?;
            Ok(if given.as_constant() == Some(0.0) { Signal::constant(usual) } else { given })
        };
        let (cooling, heating) =
            (setpoint("cooling_setpoint", 75.0)?, setpoint("heating_setpoint", 70.0)?);
        let cools = equipment.cools && equipment.mode.cools();
        if !cools {
            // It still marks what is too warm for comfort.
            row.set("setpoint", model.steps(&cooling).at(0).clamp(50.0, 120.0), "degF");
        }
        let heats = equipment.heating != HeatingSystem::None && equipment.mode.heats();

        house.harmless("schedule_skew", "the house follows no schedule");
        house.harmless("breaker_amps hvac_breaker_rating", "breakers are taken never to trip");
        house.harmless(
            "design_heating_capacity heating_COP heating_cop_curve heating_cap_curve cooling_COP \
             heating_design_temperature design_cooling_capacity auxiliary_heat_capacity \
             auxiliary_strategy aux_heat_deadband fan_design_power",
            "the house lacks the equipment that it is for",
        );
        if house.reference("weather")?.is_some_and(|climate| !climate.is_taken()) {
            expect(house, "weather", "", "all homes have the weather of the first climate");
        }
        Ok(Self {
            name: house.label().replace(['/', '*'], "_"),
            loads: Loads::read(model, house, &mut row)?,
            cooling: cools.then_some(cooling),
            heating: heats.then_some(heating),
            house,
            row,
        })
    }
}

/// A home's settings, by their keys in a scenario.
#[derive(Default)]
pub(crate) struct Row(pub(crate) IndexMap<&'static str, Cell>);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cell {
    /// With its unit.
    Number(f64, &'static str),
    Word(&'static str),
    Flag(bool),
}

impl Cell {
    /// As a scenario has it.
    pub(crate) fn value(self) -> toml_edit::Value {
        match self {
            Self::Number(seconds, "s") => duration(seconds),
            Self::Number(number, unit) => quantity(number, unit),
            Self::Word(word) => word.into(),
            Self::Flag(flag) => flag.into(),
        }
    }
}

impl Row {
    pub(crate) fn set(&mut self, key: &'static str, number: f64, unit: &'static str) {
        self.0.insert(key, Cell::Number(number, unit));
    }

    /// Sets a key that has no value yet.
    pub(super) fn offer(&mut self, key: &'static str, number: Option<f64>, unit: &'static str) {
        if let Some(number) = number {
            self.0.entry(key).or_insert(Cell::Number(number, unit));
        }
    }

    pub(super) fn number(&self, key: &str) -> Option<f64> {
        match self.0.get(key)? {
            Cell::Number(number, _) => Some(*number),
            _ => None,
        }
    }
}

/// A house's `ZIPload` objects, as its base load.
pub(crate) struct Loads<'a> {
    pub(super) objects: Vec<Object<'a>>,
    /// Their sum at nominal voltage, in kW.
    pub(crate) power: Signal,
    /// The kvar for each kW of it, over the run.
    pub(super) reactive_share: f64,
}

struct Load {
    power: Signal,
    mean_power: f64,
    heat_share: f64,
    reactive_share: f64,
}

impl<'a> Loads<'a> {
    pub(super) fn read(model: &mut Model<'a>, house: Object, row: &mut Row) -> Read<Self> {
        let objects = model.children(house, "ZIPload");
        let loads: Vec<_> = objects.iter().map(|&it| Load::read(model, it)).collect::<Read<_>>()?;
        let total: f64 = loads.iter().map(|load| load.mean_power).sum();
        let weighted = |share: fn(&Load) -> f64| {
            let sum: f64 = loads.iter().map(|load| load.mean_power * share(load)).sum();
            (total > 0.0).then(|| sum / total)
        };
        let power = Signal::sum(loads.iter().map(|load| (&load.power, 1.0)));
        row.offer("heat_gain_fraction", weighted(|load| load.heat_share), "");

        let differs = |load: &Load| load.heat_share != loads[0].heat_share;
        if let Some(at) = loads.iter().position(differs).filter(|_| power.as_constant().is_none()) {
            let why = "a home's loads have one share of heat, their mean over the run";
            objects[at].pass_over_default("heatgain_fraction", Effect::ChangesResults, why);
        }
        let reactive_share = weighted(|load| load.reactive_share).unwrap_or(0.0);
        Ok(Self { objects, power, reactive_share })
    }

    /// Lists what matters only once the voltage can be other than nominal.
    pub(super) fn on_a_feeder(&self) -> Read {
        for &load in &self.objects {
            for part in &GlmLoadPart::ALL[1..] {
                let why = "a home draws what it would at nominal voltage";
                expect(load, &part.fraction(""), "0", why);
            }
            let why = "GridLAB-D puts the load on one leg, and a home draws across both";
            match load.get("is_240") {
                Some(value) if value.flag()? => {}
                Some(value) => value.pass_over(Effect::ChangesResults, why),
                None => load.pass_over_default("is_240", Effect::ChangesResults, why),
            }
        }
        Ok(())
    }
}

impl Load {
    fn read<'a>(model: &mut Model<'a>, load: Object<'a>) -> Read<Self> {
        load.take();
        let (mut real, mut reactive) = (0.0, 0.0);
        for (part, usual) in GlmLoadPart::ALL.into_iter().zip([1.0, 0.0, 0.0]) {
            let share = load.number(&part.fraction(""), "pu")?.unwrap_or(usual);
            let direction = part.direction(load, "")?;
            real += share;
            // Generators of models write a power factor of 0 for a part that has no share.
            if direction.re != 0.0 {
                reactive += share * direction.im / direction.re;
            }
        }
        let multiplier = load.number("multiplier", "")?.unwrap_or(1.0);
        let base = model.signal(load, "base_power", "kW", 0.0)?;
        let power = base.scaled(real * multiplier);

        expect(load, "heatgain_only", "FALSE 0", "its heat comes with a draw of power");
        expect(load, "demand_response_mode", "FALSE 0", "it is not modelled");
        load.harmless("schedule_skew", "the load follows no schedule");
        load.harmless("breaker_val", "breakers are taken never to trip");
        let heat_share = load.number("heat_fraction", "pu")?;
        Ok(Self {
            mean_power: model.steps(&power).mean(model.clock.seconds),
            heat_share: load.number("heatgain_fraction", "pu")?.or(heat_share).unwrap_or(0.9),
            reactive_share: if real > 0.0 { reactive / real } else { 0.0 },
            power,
        })
    }
}
