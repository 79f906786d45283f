//! A population of homes, as a scenario describes it.

use std::fmt::Debug;
use std::str::FromStr;

use gridwitness_sim_core::distribution::Distribution;
use gridwitness_sim_core::quantity::{
    Area, ArealHeatCapacity, Conductance, HeatCapacity, Length, Power, Quantity, RValue,
    Temperature, TemperatureDifference,
};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, Invalid};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cooling, Home, Thermal};

/// States each parameter once, with its default and its limits, and makes from that the settings,
/// their check, and the values that one home draws.
macro_rules! parameters {
    (
        given { $($(#[$doc:meta])* $name:ident: $type:ty = $($default:literal)..*, $least:literal..=$most:literal;)* }
        derived { $($(#[$derived_doc:meta])* $derived:ident: $derived_type:ty, $derived_least:literal..=$derived_most:literal;)* }
    ) => {
        /// Homes that are drawn from the same distributions.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default)]
        pub struct HomeGroup {
            /// How many homes there are.
            pub count: u32,
            $($(#[$doc])* pub $name: Distribution<$type>,)*
            /// Whether cooling capacity and efficiency fall as it gets hotter outdoors.
            pub performance_curves: bool,
            /// Whether part of the cooling goes into drying the air.
            pub latent_load: bool,
            /// The shortest time from one switch of the air conditioner to the next.
            pub min_cycle_time: Duration,
            /// The thermostat reads the air at multiples of this.
            pub poll_interval: Duration,
            $(
                $(#[$derived_doc])*
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $derived: Option<Distribution<$derived_type>>,
            )*
        }

        impl Default for HomeGroup {
            fn default() -> Self {
                Self {
                    count: 30,
                    $($name: literal_distribution(&[$($default),*]),)*
                    performance_curves: true,
                    latent_load: true,
                    min_cycle_time: Duration::from_secs(120),
                    poll_interval: Duration::from_secs(1),
                    $($derived: None,)*
                }
            }
        }

        /// What one home drew.
        pub(crate) struct Drawn {
            $(pub(crate) $name: $type,)*
            $(pub(crate) $derived: Option<$derived_type>,)*
        }

        impl HomeGroup {
            fn check_distributions(&self) -> Result<(), Invalid> {
                $(self.$name.check(stringify!($name), literal($least)..=literal($most))?;)*
                $(if let Some(given) = &self.$derived {
                    let allowed = literal($derived_least)..=literal($derived_most);
                    given.check(stringify!($derived), allowed)?;
                })*
                Ok(())
            }

            fn sample(&self, home: &str, seed: Key) -> Drawn {
                Drawn {
                    $($name: sample(&self.$name, seed, stringify!($name), home),)*
                    $($derived: (self.$derived.as_ref())
                        .map(|given| sample(given, seed, stringify!($derived), home)),)*
                }
            }
        }
    };
}

parameters! {
    given {
        /// The area of all floors together.
        floor_area: Area = "1200 ft2".."3000 ft2", "10 m2"..="10000 m2";
        /// The temperature that the occupants ask for.
        setpoint: Temperature = "72 degF".."78 degF", "0 degC"..="50 degC";
        /// The full width of the thermostat's band around the setpoint.
        deadband: TemperatureDifference = "2 degF", "0 K"..="20 K";
        /// The constant draw of everything but the air conditioner.
        base_load: Power = "1 kW", "0 W"..="1 MW";
        /// How many floors share the floor area.
        stories: f64 = "1", "1"..="20";
        /// The height of each floor.
        ceiling_height: Length = "8 ft", "1 m"..="20 m";
        /// The footprint's length over its width.
        aspect_ratio: f64 = "1.5", "0.05"..="20";
        /// The share of the exterior walls that is window.
        window_wall_ratio: f64 = "0.15", "0"..="1";
        /// The area of all exterior doors together.
        door_area: Area = "78 ft2", "0 m2"..="1000 m2";
        /// The R-value of the roof.
        r_roof: RValue = "30 ft2 degF h/Btu", "0.01 m2 K/W"..="1000 m2 K/W";
        /// The R-value of the walls.
        r_wall: RValue = "19 ft2 degF h/Btu", "0.01 m2 K/W"..="1000 m2 K/W";
        /// The R-value of the floor.
        r_floor: RValue = "22 ft2 degF h/Btu", "0.01 m2 K/W"..="1000 m2 K/W";
        /// The R-value of the windows; by default a U-factor of 0.47 in US units.
        r_windows: RValue = "2.12766 ft2 degF h/Btu", "0.01 m2 K/W"..="1000 m2 K/W";
        /// The R-value of the doors.
        r_doors: RValue = "5 ft2 degF h/Btu", "0.01 m2 K/W"..="1000 m2 K/W";
        /// How often outdoor air replaces the air inside.
        air_changes_per_hour: f64 = "0.5", "0"..="100";
        /// The solar heat gain coefficient of the windows.
        window_shgc: f64 = "0.67", "0"..="1";
        /// The heat capacity of the structure and its contents, per unit of floor area.
        thermal_mass: ArealHeatCapacity = "2 Btu/(ft2 degF)", "1 kJ/(m2 K)"..="5000 kJ/(m2 K)";
        /// The share of the base load that ends as heat indoors.
        heat_gain_fraction: f64 = "0.9", "0"..="1";
        /// The share of that heat that goes to the mass; the rest goes to the air.
        mass_internal_fraction: f64 = "0.5", "0"..="1";
        /// The share of solar gain that goes to the mass.
        mass_solar_fraction: f64 = "0.5", "0"..="1";
        /// The air conditioner's coefficient of performance at 95 °F outdoors.
        cooling_cop: f64 = "3.5", "0.5"..="20";
        /// How much larger than the design load the air conditioner is: 0.1 is a tenth.
        oversizing: f64 = "0", "-0.9"..="10";
    }
    derived {
        /// The conductance from the air to outdoors; by default from the envelope and air changes.
        ua: Conductance, "1 W/K"..="1000000 W/K";
        /// The conductance from the air to the mass; by default from the indoor surfaces.
        mass_conductance: Conductance, "1 W/K"..="10000000 W/K";
        /// The heat capacity of the air node; by default three times that of the air alone.
        air_heat_capacity: HeatCapacity, "10 kJ/K"..="100000 MJ/K";
        /// The heat capacity of the mass node; by default from `thermal_mass`.
        mass_heat_capacity: HeatCapacity, "10 kJ/K"..="100000 MJ/K";
        /// The area that turns the irradiance of a wall into solar gain; by default from the windows.
        solar_aperture: Area, "0 m2"..="10000 m2";
        /// The outdoor temperature that cooling is sized for; by default the weather's highest.
        design_temperature: Temperature, "0 degC"..="70 degC";
        /// The rated cooling, or zero for no air conditioner; by default from the design load.
        cooling_capacity: Power, "0 W"..="10 MW";
        /// The fan's draw while the unit runs; by default from the cooling capacity.
        fan_power: Power, "0 W"..="1 MW";
        /// The air's temperature at the start; by default anywhere within the deadband.
        air_temperature: Temperature, "-50 degC"..="70 degC";
        /// The mass's temperature at the start; by default the air's.
        mass_temperature: Temperature, "-50 degC"..="70 degC";
    }
}

/// Defaults and limits are parsed, so that they have the bits of the same text in a scenario.
fn literal<Q: FromStr<Err: Debug>>(text: &str) -> Q {
    text.parse().expect("the table of parameters is well formed")
}

fn literal_distribution<Q: Quantity + FromStr<Err: Debug>>(texts: &[&str]) -> Distribution<Q> {
    match texts {
        [low, high] => Distribution::uniform(literal(low), literal(high)),
        _ => Distribution::constant(literal(texts[0])),
    }
}

fn sample<Q: Quantity>(from: &Distribution<Q>, seed: Key, parameter: &str, home: &str) -> Q {
    from.as_constant().unwrap_or_else(|| from.sample(seed.named(parameter).named(home)))
}

impl HomeGroup {
    /// Refuses any setting that is impossible by itself.
    pub fn check(&self) -> Result<(), Invalid> {
        self.check_distributions()?;
        let polls = self.poll_interval >= Duration::from_millis(1);
        Invalid::unless(polls, "poll_interval", "must be at least 1ms", "the default is \"1s\"")
    }

    /// Draws the home called `name` from a group that has passed [`Self::check`], and sizes its
    /// cooling for the `hottest` weather. Fails if the values drawn do not fit together.
    pub fn draw(&self, name: &str, hottest: Temperature, seed: Key) -> Result<Home, Invalid> {
        let drawn = self.sample(name, seed);
        if drawn.net_wall() < 0.0 {
            let problem = format!("leaves no room for the doors of `{name}`");
            return Err(Invalid::new("window_wall_ratio", problem, "lower it or `door_area`"));
        }
        if drawn.mass_heat_capacity().0 <= 0.0 {
            let problem = format!("is less than the air of `{name}` accounts for");
            return Err(Invalid::new(
                "thermal_mass",
                problem,
                "raise it, or lower `ceiling_height`",
            ));
        }

        // Starting anywhere in the deadband keeps like homes from cycling in step.
        let air_temperature = drawn.air_temperature.unwrap_or_else(|| {
            let offset = sample(&Distribution::uniform(-0.5, 0.5), seed, "air_temperature", name);
            Temperature(drawn.setpoint.0 + offset * drawn.deadband.0)
        });
        let capacity = drawn.cooling_capacity(hottest);
        Ok(Home {
            thermal: Thermal {
                ua: drawn.ua(),
                mass_conductance: drawn.mass_conductance(),
                air_heat_capacity: drawn.air_heat_capacity(),
                mass_heat_capacity: drawn.mass_heat_capacity(),
            },
            solar_aperture: drawn.solar_aperture(),
            mass_solar_fraction: drawn.mass_solar_fraction,
            base_load: drawn.base_load,
            internal_gain: Power(drawn.heat_gain_fraction * drawn.base_load.0),
            mass_internal_fraction: drawn.mass_internal_fraction,
            cooling: Cooling {
                capacity,
                cop: drawn.cooling_cop,
                fan_power: drawn.fan_power(capacity),
                performance_curves: self.performance_curves,
                latent_load: self.latent_load,
            },
            setpoint: drawn.setpoint,
            deadband: drawn.deadband,
            min_cycle_time: self.min_cycle_time,
            poll_interval: self.poll_interval,
            air_temperature,
            mass_temperature: drawn.mass_temperature.unwrap_or(air_temperature),
        })
    }
}
