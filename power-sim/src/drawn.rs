//! From the values that a home drew to a home that can run.

use gridwitness_sim_core::distribution::Distribution;
use gridwitness_sim_core::quantity::{Power, Temperature};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Invalid, SimTime};
use jiff::civil::DateTime;

use crate::group::{Drawn, SHORTEST_POLL, sample};
use crate::schedule::Habits;
use crate::{Cooling, Heating, HeatingSystem, Home, Thermal, Weather};

/// Setpoints in Fahrenheit that are exactly a deadband apart may not be so once converted.
const ROUNDING: f64 = 1e-9;

impl Drawn {
    pub(crate) fn habits(&self) -> Habits {
        Habits { setpoint_offset: self.setpoint_offset, base_load_scale: self.base_load_scale }
    }

    /// The home called `name`, whose two setpoints are never less than `gap` apart.
    pub(crate) fn home(
        &self,
        name: &str,
        gap: f64,
        weather: &Weather,
        start: DateTime,
        seed: Key,
    ) -> Result<Home, Invalid> {
        let capacity = self.cooling_capacity(weather.design_temperature());
        let heating = self.heating(weather);
        let fan_power = self.fan_power(capacity, heating.as_ref());
        let capacity = if self.thermostat_mode.cools() { capacity } else { Power(0.0) };
        let (heating, cools) = (heating.filter(|_| self.thermostat_mode.heats()), capacity.0 > 0.0);
        self.check(name, (cools && heating.is_some()).then_some(gap))?;

        let setpoint = self.habits().setpoint(self.setpoint);
        // Starting anywhere in the deadband keeps like homes from cycling in step.
        let air_temperature = self.air_temperature.unwrap_or_else(|| {
            let is_cold = |heating: &Heating| {
                weather.at(start, SimTime::ZERO).0.temperature < heating.setpoint
            };
            let needed = heating.filter(|heating| !cools || is_cold(heating));
            let offset = sample(&Distribution::uniform(-0.5, 0.5), seed, "air_temperature", name);
            Temperature(
                needed.map_or(setpoint, |heating| heating.setpoint).0 + offset * self.deadband.0,
            )
        });
        Ok(Home {
            thermal: Thermal {
                ua: self.ua(),
                mass_conductance: self.mass_conductance(),
                air_heat_capacity: self.air_heat_capacity(),
                mass_heat_capacity: self.mass_heat_capacity(),
            },
            solar_aperture: self.solar_aperture(),
            mass_solar_fraction: self.mass_solar_fraction,
            base_load: self.habits().base_load(self.base_load),
            heat_gain_fraction: self.heat_gain_fraction,
            mass_internal_fraction: self.mass_internal_fraction,
            cooling: Cooling {
                capacity,
                cop: self.cooling_cop,
                performance_curves: self.performance_curves,
                latent_load: self.latent_load,
            },
            heating,
            fan_power,
            setpoint,
            deadband: self.deadband,
            min_cycle_time: self.min_cycle_time,
            anticipation: self.anticipation,
            poll_interval: self.poll_interval,
            air_temperature,
            mass_temperature: self.mass_temperature.unwrap_or(air_temperature),
        })
    }

    fn heating(&self, weather: &Weather) -> Option<Heating> {
        let design_load = || self.design_heating(weather.heating_design_temperature());
        let (capacity, cop, auxiliary_capacity) = match self.heating {
            HeatingSystem::None => return None,
            HeatingSystem::Resistance => (design_load(), 1.0, Power(0.0)),
            // Heat for no electricity.
            HeatingSystem::Gas => (design_load(), f64::INFINITY, Power(0.0)),
            HeatingSystem::HeatPump => (
                self.heat_pump_capacity(weather.design_temperature()),
                self.heating_cop,
                self.auxiliary_capacity.unwrap_or_else(design_load),
            ),
        };
        Some(Heating {
            setpoint: self.habits().setpoint(self.heating_setpoint),
            capacity: self.heating_capacity.unwrap_or(capacity),
            cop,
            performance_curves: self.performance_curves && self.heating == HeatingSystem::HeatPump,
            auxiliary_capacity,
            auxiliary_deadband: self.auxiliary_deadband.unwrap_or(self.deadband),
        })
    }

    /// Refuses values that do not fit together.
    fn check(&self, name: &str, gap: Option<f64>) -> Result<(), Invalid> {
        let refuse = |key, problem: String, help| Err(Invalid::new(key, problem, help));
        if self.net_wall() < 0.0 {
            let problem = format!("leaves no room for the doors of `{name}`");
            return refuse("window_wall_ratio", problem, "lower it or `door_area`");
        }
        if self.mass_heat_capacity().0 <= 0.0 {
            let problem = format!("is less than the air of `{name}` accounts for");
            return refuse("thermal_mass", problem, "raise it, or lower `ceiling_height`");
        }
        if self.poll_interval < SHORTEST_POLL {
            let problem = format!("of `{name}` must be at least {SHORTEST_POLL}");
            return refuse("poll_interval", problem, "the default is \"1s\"");
        }
        if gap.is_some_and(|gap| gap + ROUNDING < self.deadband.0) {
            let problem =
                format!("of `{name}` is not always a deadband or more below its `setpoint`");
            let help = "lower it or raise `setpoint`, which is for cooling, or their schedules; \
                        `cooling_capacity = \"0 W\"` makes a home that only heats";
            return refuse("heating_setpoint", problem, help);
        }
        Ok(())
    }
}
