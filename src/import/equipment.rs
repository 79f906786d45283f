//! A house's heating, cooling and fan.

use gridwitness_power_sim::devices::hvac::{HeatingSystem, ThermostatMode};
use gridwitness_power_sim::glm::{Effect, Object, is_among};

use super::Read;
use super::house::{Cell, Row};
use super::model::{expect, positive, width};

/// What is installed, once GridLAB-D has filled in what the model leaves out.
pub(super) struct Equipment {
    pub(super) cools: bool,
    pub(super) heating: HeatingSystem,
    auxiliary: bool,
    fan: bool,
    pub(super) mode: ThermostatMode,
}

impl Equipment {
    pub(super) fn read(house: Object) -> Read<Self> {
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

    pub(super) fn size(&self, house: Object, row: &mut Row) -> Read {
        let sized = |is_there: bool, property, unit| match is_there {
            true => positive(house, property, unit),
            false => Ok(Some(0.0)),
        };
        let cooling = sized(self.cools, "design_cooling_capacity", "Btu/h")?;
        row.offer("cooling_capacity", cooling, "Btu/h");
        row.offer("cooling_cop", positive(house, "cooling_COP", "pu")?, "");
        row.offer("oversizing", positive(house, "over_sizing_factor", "pu")?, "");
        row.offer("fan_power", sized(self.fan, "fan_design_power", "W")?, "W");
        if house.flag("use_latent_heat")? == Some(false) {
            row.0.insert("latent_load", Cell::Flag(false));
        }
        self.curves(house, row);
        if self.mode != ThermostatMode::Auto {
            row.0.insert("thermostat_mode", Cell::Word(self.mode.name()));
        }
        if self.heating == HeatingSystem::None {
            return Ok(());
        }
        row.0.insert("heating", Cell::Word(self.heating.name()));
        let capacity = positive(house, "design_heating_capacity", "Btu/h")?;
        row.offer("heating_capacity", capacity, "Btu/h");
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
        let capacity = positive(house, "auxiliary_heat_capacity", "Btu/h")?;
        row.offer("auxiliary_capacity", capacity, "Btu/h");
        row.offer("auxiliary_deadband", width(house, "aux_heat_deadband")?, "degF");
        // GridLAB-D picks a strategy only if it has picked the system too.
        let strategy = house.get("auxiliary_strategy").map(|strategy| strategy.text());
        let why = "auxiliary heat goes by its deadband alone";
        match (house.peek("auxiliary_system_type"), strategy) {
            (None, _) => {}
            // The heat is then never called for, but still counts in the size of the fan.
            (_, None | Some("NONE")) => row.set("auxiliary_deadband", 90.0, "degF"),
            _ => expect(house, "auxiliary_strategy", "DEADBAND", why),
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
