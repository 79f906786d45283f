//! A house's heating, cooling and fan.
//!
//! Air conditioners, heat pumps, resistance and gas heat carry over with their sizes, and so do
//! `system_type` and the losses of `motor_model BASIC`. A capacity that the model gives sizes the
//! fan, even if the house lacks that equipment. Two-speed fans, auxiliary heat by timer or lockout,
//! curves that are neither all default nor all flat, and an `hvac_breaker_rating` that the
//! equipment can exceed are listed as changing results.

use gridwitness_power_sim::Mode;
use gridwitness_power_sim::devices::hvac::{HeatingSystem, ThermostatMode};
use gridwitness_power_sim::glm::{Effect, Object, is_among};
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::quantity::Temperature;

use super::Read;
use super::climate::Climate;
use super::envelope::Envelope;
use super::house::{BTU_PER_KWH, Cell, Row};
use super::loads::{LEG, check_breaker};
use super::model::{above_zero, expect, width};
use super::sizing::Design;
use super::voltage::{USUAL_POWER_FACTOR, power_factor};

/// A home's heating has at least a watt, which stands in for none. In Btu/h.
const LEAST_HEAT: f64 = 3.5;
const USUAL_BREAKER_AMPS: f64 = 200.0;

/// What is installed, once GridLAB-D has filled in what the model leaves out.
pub(super) struct Equipment {
    has_cooling: bool,
    heating: HeatingSystem,
    /// `None` if GridLAB-D leaves it open. It then sizes auxiliary heat, but cannot run it.
    has_auxiliary: Option<bool>,
    /// What calls for auxiliary heat.
    strategy: Vec<String>,
    has_fan: bool,
    mode: ThermostatMode,
    /// The rated kW of the air conditioner, the heating, any auxiliary heat in use, and the fan.
    draws: [f64; 4],
}

impl Equipment {
    pub(super) fn read(
        house: Object,
        envelope: &Envelope,
        climate: &Climate,
        row: &mut Row,
    ) -> Read<Self> {
        let mut equipment = Self::installed(house)?;
        let design = Design::read(house, envelope, climate)?;
        let [cooling, heating] = std::array::from_fn(|at| {
            Some(design.outdoors[at]).filter(|&it| it != climate.implied[at])
        });
        row.offer("design_temperature", cooling, "degF");
        if equipment.heating != HeatingSystem::None {
            row.0.insert("heating", Cell::Word(equipment.heating.name()));
            row.offer("heating_design_temperature", heating, "degF");
        }
        row.offer("oversizing", design.oversizing, "");
        equipment.size(house, &design, row)?;
        if house.flag("use_latent_heat")? == Some(false) {
            row.0.insert("latent_load", Cell::Flag(false));
        }
        equipment.curves(house, row);

        expect(house, "fan_type", "NONE ONE_SPEED", "a fan runs only with the equipment");
        expect(house, "include_fan_heatgain", "TRUE 1", "a fan warms the air");
        expect(house, "latent_load_fraction", "0 0.3", "a home's is 0.3");
        expect(house, "thermostat_control", "FULL", "the thermostat is always in control");
        expect(house, "system_mode", "OFF UNKNOWN", "all equipment is off at the start");
        house.harmless(
            "heating_COP heating_cop_curve heating_cap_curve cooling_COP aux_heat_deadband \
             fan_design_power",
            "the house lacks the equipment that it is for",
        );
        Ok(equipment)
    }

    /// Whether the thermostat may run cooling.
    pub(super) fn cools(&self) -> bool {
        self.has_cooling && self.mode.cools()
    }

    /// Whether it may run heating.
    pub(super) fn heats(&self) -> bool {
        self.heating != HeatingSystem::None && self.mode.heats()
    }

    fn installed(house: Object) -> Read<Self> {
        use HeatingSystem::{Gas, HeatPump, Resistance};
        use ThermostatMode::{Auto, Cool, Heat, Off};
        let has = |property, kinds: &[&'static str]| {
            let choices = kinds.iter().map(|&kind| (kind, true)).chain([("NONE", false)]);
            house.keyword(property, &Vec::from_iter(choices))
        };
        let systems = [
            ("HEAT_PUMP", HeatPump),
            ("RESISTANCE", Resistance),
            ("GAS", Gas),
            ("NONE", HeatingSystem::None),
        ];
        let mut heating = house.keyword("heating_system_type", &systems)?.unwrap_or(HeatPump);
        let mut has_auxiliary = has("auxiliary_system_type", &["ELECTRIC"])?;
        let mut strategy = set(house, "auxiliary_strategy", "DEADBAND TIMER LOCKOUT")?;

        // The older `system_type` overrides the others, and what it leaves out is absent.
        let older = set(house, "system_type", "GAS RESISTIVE AIRCONDITIONING FORCEDAIR TWOSTAGE")?;
        let names = |word: &str| older.iter().any(|it| it == word);
        let heater = [("GAS", Gas), ("RESISTIVE", Resistance)].into_iter().find(|it| names(it.0));
        heating = heater.map_or(heating, |(_, system)| system);
        let cooling = has("cooling_system_type", &["ELECTRIC", "HEAT_PUMP"])?;
        let has_cooling = names("AIRCONDITIONING") || cooling.unwrap_or(older.is_empty());
        let fan = has("fan_type", &["ONE_SPEED", "TWO_SPEED"])?.map(|it| it || heating == HeatPump);
        let has_fan = names("FORCEDAIR") || names("TWOSTAGE") || fan.unwrap_or(older.is_empty());
        if names("TWOSTAGE") {
            expect(house, "system_type", "", "a fan runs only with the equipment");
        }
        let is_open = has_auxiliary.is_none();
        let is_implied =
            if older.is_empty() { is_open && heating == HeatPump } else { heater.is_none() };
        if is_implied {
            (has_auxiliary, strategy) = (Some(true), vec!["DEADBAND".to_owned()]);
        } else if is_open && !older.is_empty() {
            (has_auxiliary, strategy) = (Some(false), Vec::new());
        }
        // GridLAB-D promotes the auxiliary heat, even if the model never asked for any.
        if heating == HeatingSystem::None && has_auxiliary != Some(false) {
            heating = Resistance;
        }
        let modes = [("AUTO", Auto), ("COOL", Cool), ("HEAT", Heat), ("OFF", Off)];
        let mode = house.keyword("thermostat_mode", &modes)?.unwrap_or(Auto);
        Ok(Self { has_cooling, heating, has_auxiliary, strategy, has_fan, mode, draws: [0.0; 4] })
    }

    fn size(&mut self, house: Object, design: &Design, row: &mut Row) -> Read {
        let is_pump = self.heating == HeatingSystem::HeatPump;
        let has_heating = self.heating != HeatingSystem::None;
        // A capacity that the model gives sizes the fan, even with no such equipment.
        let size = |property, is_there: bool, usual: f64| -> Read<(f64, bool)> {
            let given = above_zero(house, property, "Btu/h")?;
            let size = given.unwrap_or(if is_there { usual } else { 0.0 });
            Ok((size, given.is_some() || !design.is_usual))
        };
        let [cooling_load, heating_load] = design.capacities;
        let (cooling, is_own) = size("design_cooling_capacity", self.has_cooling, cooling_load)?;
        let installed_cooling = if self.has_cooling { cooling } else { 0.0 };
        row.offer(
            "cooling_capacity",
            (is_own || !self.has_cooling).then_some(installed_cooling),
            "Btu/h",
        );

        let usual = if is_pump { cooling } else { heating_load };
        let (heating, is_own) = size("design_heating_capacity", has_heating, usual)?;
        if has_heating && (is_own || is_pump && !self.has_cooling) {
            row.set("heating_capacity", heating.max(LEAST_HEAT), "Btu/h");
        }
        let is_sized = self.has_auxiliary != Some(false);
        let (auxiliary, is_own) = size("auxiliary_heat_capacity", is_sized, heating_load)?;
        let in_use = if self.uses_auxiliary(house, auxiliary == heating) { auxiliary } else { 0.0 };
        if is_pump {
            row.offer("auxiliary_capacity", (is_own || in_use == 0.0).then_some(in_use), "Btu/h");
        }
        if in_use > 0.0 {
            row.offer("auxiliary_deadband", width(house, "aux_heat_deadband")?, "degF");
        }

        let sized = design.fan(cooling, heating.max(auxiliary));
        let ours = design.fan(
            installed_cooling,
            if has_heating { heating.max(in_use).max(LEAST_HEAT) } else { 0.0 },
        );
        let given = match self.has_fan {
            true => house.number("fan_design_power", "W")?.filter(|&watts| watts >= 0.0),
            false => Some(0.0),
        };
        let fan = given.unwrap_or(sized);
        row.offer(
            "fan_power",
            (given.is_some() || !design.is_usual || ours != sized).then_some(fan),
            "W",
        );

        let mut cop = |is_there: bool, theirs, ours, usual| -> Read<f64> {
            let given = if is_there { house.number(theirs, "pu")? } else { None };
            let given = given.map(f64::abs).filter(|&cop| cop != 0.0);
            row.offer(ours, given, "");
            Ok(given.unwrap_or(usual))
        };
        let cooling = cooling / cop(self.has_cooling, "cooling_COP", "cooling_cop", 3.5)?;
        let heating = match self.heating {
            HeatingSystem::HeatPump => heating / cop(true, "heating_COP", "heating_cop", 2.5)?,
            HeatingSystem::Resistance => heating,
            _ => 0.0,
        };
        self.draws =
            [cooling / BTU_PER_KWH, heating / BTU_PER_KWH, in_use / BTU_PER_KWH, fan / 1e3];
        Ok(())
    }

    /// Whether a heat pump goes over to auxiliary heat. Lists a strategy that a home cannot follow.
    fn uses_auxiliary(&self, house: Object, is_as_large: bool) -> bool {
        let names = |word: &str| self.strategy.iter().any(|it| it == word);
        let is_pump = self.heating == HeatingSystem::HeatPump;
        // A lockout stops the main heat in GridLAB-D, even if there is no other.
        let is_called =
            names("LOCKOUT") || self.has_auxiliary != Some(false) && !self.strategy.is_empty();
        let is_followed = match self.heating {
            HeatingSystem::HeatPump => !names("TIMER") && !names("LOCKOUT"),
            HeatingSystem::Resistance => self.has_auxiliary == Some(true) && is_as_large,
            _ => false,
        };
        if self.heats() && is_called && !is_followed {
            let why = "only a heat pump has auxiliary heat, which goes by its deadband alone";
            house.pass_over_default("auxiliary_strategy", Effect::ChangesResults, why);
        }
        is_pump && is_called && self.has_auxiliary == Some(true)
    }

    /// Accounts for the breaker, given whether the house `needs` cooling, and heating, in the run.
    pub(super) fn check_breaker(&self, house: Object, climate: &Climate, needs: [bool; 2]) -> Read {
        let number = |property, unit, usual| -> Read<f64> {
            let given = house.peek(property).map(|it| it.number(unit)).transpose()?;
            Ok(given.filter(|&it| it != 0.0).unwrap_or(usual))
        };
        let power_factor = number("hvac_power_factor", "pu", 0.97)?.abs();
        let compressor = |mode: Mode, rated: f64| {
            let ends = [climate.coldest, climate.hottest].map(Temperature::from_fahrenheit);
            let most =
                ends.map(|outdoors| mode.relative_draw(outdoors)).into_iter().fold(0.0, f64::max);
            rated * most / power_factor
        };
        let [cooling, heating, auxiliary, fan] = self.draws;
        let heating = match self.heating {
            HeatingSystem::HeatPump => compressor(Mode::Heating, heating).max(auxiliary),
            _ => heating,
        };
        let uses = [
            (needs[0] && self.cools(), compressor(Mode::Cooling, cooling)),
            (needs[1] && self.heats(), heating),
        ];
        let rating = number("hvac_breaker_rating", "A", USUAL_BREAKER_AMPS)?;
        let trips = |(runs, draw): (bool, f64)| runs && 1e3 * (draw + fan) / (2.0 * LEG) > rating;
        check_breaker(house, "hvac_breaker_rating", uses.into_iter().any(trips));
        Ok(())
    }

    /// A home's curves are all flat, or none is.
    fn curves(&self, house: Object, row: &mut Row) {
        let cooling = ["cooling_cop_curve", "cooling_cap_curve"];
        let heating = ["heating_cop_curve", "heating_cap_curve"];
        let pumps = self.heating == HeatingSystem::HeatPump && self.heats();
        let in_use = [(cooling, self.cools()), (heating, pumps)];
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

/// Folds the losses of `motor_model BASIC` into a home's COPs and, on a feeder, its power factor.
pub(super) fn add_motor_losses(house: Object, row: &mut Row, has_feeder: bool) -> Read {
    let models = [("NONE", false), ("BASIC", true), ("FULL", false)];
    if house.keyword("motor_model", &models)? != Some(true) {
        house.harmless("motor_efficiency", "no `motor_model` uses it");
        return Ok(());
    }
    let grades = [
        ("VERY_POOR", 0.8236),
        ("POOR", 0.8488),
        ("AVERAGE", 0.874),
        ("GOOD", 0.902),
        ("VERY_GOOD", 0.9244),
    ];
    let efficiency = house.keyword("motor_efficiency", &grades)?.unwrap_or(0.874);
    let factor = house.number("hvac_power_factor", "pu")?.filter(|&factor| factor != 0.0);
    let factor = factor.unwrap_or(USUAL_POWER_FACTOR);
    // The volt-amperes that are lost for each rated watt, at a power factor of an eighth.
    let lost = (1.0 - efficiency) / factor.abs();
    let (watts, vars) = (lost / 8.0, lost * 63.0_f64.sqrt() / 8.0);
    let has_cooling = row.number("cooling_capacity") != Some(0.0);
    let is_pump = row.0.get("heating") == Some(&Cell::Word(HeatingSystem::HeatPump.name()));
    for (key, usual, is_there) in [("cooling_cop", 3.5, has_cooling), ("heating_cop", 2.5, is_pump)]
    {
        if is_there {
            row.set(key, row.number(key).unwrap_or(usual) / (1.0 + watts), "");
        }
    }
    if has_feeder {
        let tangent = (1.0 - factor * factor).sqrt() / factor;
        row.set("hvac_pf", power_factor((tangent + vars) / (1.0 + watts)), "");
    }
    let why = "the motor's losses are a share of the compressor's power, not of its rating";
    house.pass_over_default("motor_model", Effect::Harmless, why);
    Ok(())
}

/// The members of a set such as `DEADBAND|TIMER`, which are among the blank-separated `known`.
fn set(house: Object, property: &str, known: &str) -> Read<Vec<String>> {
    let Some(value) = house.get(property) else { return Ok(Vec::new()) };
    let words = value.text().split('|').map(str::trim).filter(|word| !is_among(word, "NONE 0"));
    let member = |word: &str| match is_among(word, known) {
        true => Ok(word.to_ascii_uppercase()),
        false => Err(value
            .error(format!("`{property}` cannot have `{word}`"))
            .help(suggest(word, known.split(' ')))),
    };
    words.map(member).collect()
}
