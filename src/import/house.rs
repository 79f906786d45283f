//! `house` objects, as rows of a table of homes.

use std::collections::HashSet;

use gridwitness_power_sim::glm::{Effect, Object, is_among};
use gridwitness_power_sim::{HeatingSystem, ThermostatMode};
use gridwitness_sim_core::Diagnostic;
use indexmap::IndexMap;

use super::loads::Loads;
use super::model::{Model, expect, positive, width};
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

/// A home's settings, by their keys in a scenario.
#[derive(Default)]
pub(super) struct Row(pub(super) IndexMap<&'static str, Cell>);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cell {
    /// With its unit.
    Number(f64, &'static str),
    Word(&'static str),
    Flag(bool),
}

impl Row {
    pub(super) fn set(&mut self, key: &'static str, number: f64, unit: &'static str) {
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

/// What is installed, once GridLAB-D has filled in what the model leaves out.
struct Equipment {
    cools: bool,
    heating: HeatingSystem,
    auxiliary: bool,
    fan: bool,
    mode: ThermostatMode,
}

impl Equipment {
    fn read(house: Object) -> Read<Self> {
        use HeatingSystem::{Gas, HeatPump, Resistance};
        use ThermostatMode::{Auto, Cool, Heat, Off};
        let has = |property, kinds: &[&'static str]| -> Read<bool> {
            let choices =
                Vec::from_iter(kinds.iter().map(|&kind| (kind, true)).chain([("NONE", false)]));
            Ok(house.keyword(property, &choices)?.unwrap_or(true))
        };
        let systems = [
            ("HEAT_PUMP", HeatPump),
            ("RESISTANCE", Resistance),
            ("GAS", Gas),
            ("NONE", HeatingSystem::None),
        ];
        let auxiliary = has("auxiliary_system_type", &["ELECTRIC"])?;
        let heating = match house.keyword("heating_system_type", &systems)?.unwrap_or(HeatPump) {
            // GridLAB-D promotes the auxiliary heat, even if the model never asked for any.
            HeatingSystem::None if auxiliary => Resistance,
            system => system,
        };
        let fan = has("fan_type", &["ONE_SPEED", "TWO_SPEED"])? || heating == HeatPump;
        expect(house, "fan_type", "NONE ONE_SPEED", "a fan runs only with the equipment");
        expect(house, "motor_model", "NONE", "a motor's losses are not modelled");
        if house.peek("motor_model").is_none_or(|model| model.text() == "NONE") {
            house.harmless("motor_efficiency", "there is no `motor_model`");
        }
        expect(house, "thermostat_control", "FULL", "the thermostat is always in control");
        expect(house, "system_mode", "OFF", "all equipment is off at the start");
        let modes = [("AUTO", Auto), ("COOL", Cool), ("HEAT", Heat), ("OFF", Off)];
        Ok(Self {
            cools: has("cooling_system_type", &["ELECTRIC", "HEAT_PUMP"])?,
            mode: house.keyword("thermostat_mode", &modes)?.unwrap_or(Auto),
            heating,
            auxiliary,
            fan,
        })
    }

    fn size(&self, house: Object, row: &mut Row) -> Read {
        let sized = |is_there: bool, property, unit| match is_there {
            true => positive(house, property, unit),
            false => Ok(Some(0.0)),
        };
        row.offer(
            "cooling_capacity",
            sized(self.cools, "design_cooling_capacity", "Btu/h")?,
            "Btu/h",
        );
        row.offer("cooling_cop", positive(house, "cooling_COP", "pu")?, "");
        row.offer("oversizing", positive(house, "over_sizing_factor", "pu")?, "");
        row.offer("fan_power", sized(self.fan, "fan_design_power", "W")?, "W");
        if house.flag("use_latent_heat")? == Some(false) {
            row.0.insert("latent_load", Cell::Flag(false));
        }
        self.curves(house, row);
        let mode = match self.mode {
            ThermostatMode::Auto => None,
            ThermostatMode::Cool => Some("cool"),
            ThermostatMode::Heat => Some("heat"),
            ThermostatMode::Off => Some("off"),
        };
        row.0.extend(mode.map(|mode| ("thermostat_mode", Cell::Word(mode))));

        let system = match self.heating {
            HeatingSystem::None => return Ok(()),
            HeatingSystem::HeatPump => "heat_pump",
            HeatingSystem::Resistance => "resistance",
            HeatingSystem::Gas => "gas",
        };
        row.0.insert("heating", Cell::Word(system));
        row.offer(
            "heating_capacity",
            positive(house, "design_heating_capacity", "Btu/h")?,
            "Btu/h",
        );
        if self.heating == HeatingSystem::HeatPump {
            self.heat_pump(house, row)?;
        } else if self.auxiliary && self.mode.heats() {
            expect(house, "auxiliary_strategy", "NONE", "only a heat pump has auxiliary heat");
        }
        Ok(())
    }

    fn heat_pump(&self, house: Object, row: &mut Row) -> Read {
        row.offer("heating_cop", positive(house, "heating_COP", "pu")?, "");
        if !self.cools && row.number("heating_capacity").is_none() && self.mode.heats() {
            let why = "GridLAB-D gives a heat pump with no cooling no capacity; here it is sized";
            house.pass_over_default("design_heating_capacity", Effect::ChangesResults, why);
        }
        if !self.auxiliary {
            row.set("auxiliary_capacity", 0.0, "Btu/h");
            return Ok(());
        }
        row.offer(
            "auxiliary_capacity",
            positive(house, "auxiliary_heat_capacity", "Btu/h")?,
            "Btu/h",
        );
        row.offer("auxiliary_deadband", width(house, "aux_heat_deadband")?, "degF");
        // GridLAB-D picks a strategy only if it has picked the system too.
        let strategy = house.get("auxiliary_strategy").map(|strategy| strategy.text());
        match (house.peek("auxiliary_system_type"), strategy) {
            (None, _) => {}
            // The heat is then never called for, but still counts in the size of the fan.
            (_, None | Some("NONE")) => row.set("auxiliary_deadband", 90.0, "degF"),
            _ => expect(
                house,
                "auxiliary_strategy",
                "DEADBAND",
                "auxiliary heat goes by its deadband alone",
            ),
        }
        Ok(())
    }

    /// A home's curves are all flat, or none is.
    fn curves(&self, house: Object, row: &mut Row) {
        let cooling = ["cooling_cop_curve", "cooling_cap_curve"];
        let heating = ["heating_cop_curve", "heating_cap_curve"];
        let pumps = self.heating == HeatingSystem::HeatPump && self.mode.heats();
        let in_use = [(cooling, self.cools && self.mode.cools()), (heating, pumps)];
        let curves = Vec::from_iter(in_use.iter().filter(|it| it.1).flat_map(|it| it.0));
        let is_flat =
            |curve: &&str| house.peek(curve).is_some_and(|it| is_among(it.text(), "FLAT"));
        let all_flat = !curves.is_empty() && curves.iter().all(is_flat);
        if all_flat {
            row.0.insert("performance_curves", Cell::Flag(false));
        }
        let usual = if all_flat { "FLAT" } else { "DEFAULT" };
        for curve in curves {
            expect(house, curve, usual, "a home's curves are all the default ones, or all flat");
        }
        house.harmless(&cooling.join(" "), "the air conditioner never runs");
    }
}
