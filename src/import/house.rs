//! `house` objects, as rows of a table of homes.

use std::collections::HashSet;

use gridwitness_power_sim::HeatingSystem;
use gridwitness_power_sim::glm::{Effect, Object, is_among};
use gridwitness_sim_core::Diagnostic;

use super::equipment::Equipment;
use super::loads::Loads;
use super::model::Model;
use super::property::{expect, positive, width};
use super::row::Row;
use super::signal::Signal;
use super::{Read, envelope};

/// Names that mean something else in a scenario or its tables.
const RESERVED: &str = "auction houses total totals sum average mean";
/// GridLAB-D moves each threshold by this many seconds of the air's slope. On a coarse tick that
/// can bring a switch a whole tick forward.
const ANTICIPATION: f64 = 0.5;

pub(super) struct Home<'a> {
    pub(super) house: Object<'a>,
    pub(super) name: String,
    pub(super) row: Row,
    /// The setpoints in °F, of the equipment that can run.
    pub(super) cooling: Option<Signal>,
    pub(super) heating: Option<Signal>,
    pub(super) loads: Loads<'a>,
}

/// Reads every house. With `sized_by_weather`, GridLAB-D ignores their design temperatures.
pub(super) fn read_all<'a>(
    model: &mut Model<'a>,
    houses: &[Object<'a>],
    sized_by_weather: bool,
) -> Read<Vec<Home<'a>>> {
    let tick = positive(model.document.globals(), "minimum_timestep", "s")?;
    let (mut homes, mut names) = (Vec::new(), HashSet::new());
    for &house in houses {
        let mut home = Home::read(model, house, sized_by_weather)?;
        if let Some(tick) = tick.filter(|&seconds| seconds > 1.0) {
            home.row.set("poll_interval", tick, "s");
            home.row.set("anticipation", ANTICIPATION, "s");
        }
        while is_reserved(&home.name) || !names.insert(home.name.clone()) {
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

fn is_reserved(name: &str) -> bool {
    is_among(name, RESERVED)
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
