//! A population of homes, as a scenario describes it.

use std::fmt::Debug;
use std::str::FromStr;

use gridwitness_sim_core::distribution::Distribution;
use gridwitness_sim_core::quantity::{
    Area, ArealHeatCapacity, Conductance, HeatCapacity, Length, Power, Quantity, RValue,
    Temperature, TemperatureDifference,
};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::series::SeriesSettings;
use gridwitness_sim_core::{Diagnostic, Duration, FilePath, Invalid};
use jiff::civil::DateTime;
use schemars::JsonSchema;
use serde::de::{self, Unexpected};
use serde::{Deserialize, Deserializer, Serialize};

use crate::population::{Cells, Roster};
use crate::{HeatingSystem, Home, ThermostatMode, Weather};

pub(crate) const SHORTEST_POLL: Duration = Duration::from_millis(1);

/// Reads too large a count as the largest, so that it is refused for passing the limit on homes.
fn saturating<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    struct Count;

    impl de::Visitor<'_> for Count {
        type Value = u32;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("u32")
        }

        fn visit_u64<E>(self, count: u64) -> Result<u32, E> {
            Ok(count.try_into().unwrap_or(u32::MAX))
        }

        fn visit_i64<E: de::Error>(self, count: i64) -> Result<u32, E> {
            let negative = |_| E::invalid_value(Unexpected::Signed(count), &self);
            count.try_into().map_err(negative).and_then(|count| self.visit_u64(count))
        }
    }

    deserializer.deserialize_u64(Count).map(Some)
}

/// States each parameter once, with its default and its limits, and makes from that the settings,
/// their check, their columns in a table, and the values that one home draws.
macro_rules! parameters {
    (
        given { $($(#[$doc:meta])* $name:ident: $type:ty = $($default:literal)..*, $least:literal..=$most:literal;)* }
        plain { $($(#[$plain_doc:meta])* $plain:ident: $plain_type:ty = $plain_default:expr, $read:ident($($choices:expr)?);)* }
        derived { $($(#[$derived_doc:meta])* $derived:ident: $derived_type:ty, $derived_least:literal..=$derived_most:literal;)* }
    ) => {
        /// Homes that are drawn from the same distributions.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default)]
        #[non_exhaustive]
        pub struct HomeGroup {
            /// How many homes there are; by default the rows of `table`, or else 30.
            #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "saturating")]
            pub count: Option<u32>,
            /// A CSV table with a row for each home, and a column for any key that differs.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub table: Option<FilePath>,
            $($(#[$doc])* pub $name: Distribution<$type>,)*
            $($(#[$plain_doc])* pub $plain: $plain_type,)*
            /// The cooling setpoint over time, in the place of `setpoint`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub setpoint_schedule: Option<SeriesSettings<Temperature>>,
            /// The heating setpoint over time, in the place of `heating_setpoint`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub heating_setpoint_schedule: Option<SeriesSettings<Temperature>>,
            /// Each home's base load over time, in the place of `base_load`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub base_load_schedule: Option<SeriesSettings<Power>>,
            $(
                $(#[$derived_doc])*
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $derived: Option<Distribution<$derived_type>>,
            )*
        }

        impl Default for HomeGroup {
            fn default() -> Self {
                Self {
                    count: None,
                    table: None,
                    $($name: literal_distribution(&[$($default),*]),)*
                    $($plain: $plain_default,)*
                    setpoint_schedule: None,
                    heating_setpoint_schedule: None,
                    base_load_schedule: None,
                    $($derived: None,)*
                }
            }
        }

        /// What one home drew.
        pub(crate) struct Drawn {
            $(pub(crate) $name: $type,)*
            $(pub(crate) $plain: $plain_type,)*
            $(pub(crate) $derived: Option<$derived_type>,)*
        }

        /// What a table says of each home.
        #[derive(Clone, Debug, Default)]
        pub(crate) struct Columns {
            $(pub(crate) $name: Cells<$type>,)*
            $(pub(crate) $plain: Cells<$plain_type>,)*
            $(pub(crate) $derived: Cells<$derived_type>,)*
        }

        impl Columns {
            pub(crate) const NAMES: &[&str] =
                &[$(stringify!($name),)* $(stringify!($plain),)* $(stringify!($derived),)*];

            pub(crate) fn read(roster: &Roster) -> Result<Self, Diagnostic> {
                Ok(Self {
                    $($name: roster
                        .quantities(stringify!($name), &(literal($least)..=literal($most)))?,)*
                    $($plain: roster.$read(stringify!($plain) $(, $choices)?)?,)*
                    $($derived: roster.quantities(
                        stringify!($derived),
                        &(literal($derived_least)..=literal($derived_most)),
                    )?,)*
                })
            }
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

            /// Takes what `columns` have in `row`, and draws the rest.
            pub(crate) fn sample(&self, home: &str, seed: Key, columns: &Columns, row: usize) -> Drawn {
                Drawn {
                    $($name: cell(&columns.$name, row)
                        .unwrap_or_else(|| sample(&self.$name, seed, stringify!($name), home)),)*
                    $($plain: cell(&columns.$plain, row).unwrap_or(self.$plain),)*
                    $($derived: cell(&columns.$derived, row).or_else(|| {
                        Some(sample(self.$derived.as_ref()?, seed, stringify!($derived), home))
                    }),)*
                }
            }
        }
    };
}

parameters! {
    given {
        /// The area of all floors together.
        floor_area: Area = "1200 ft2".."3000 ft2", "10 m2"..="10000 m2";
        /// The temperature that the occupants ask to be cooled to.
        setpoint: Temperature = "72 degF".."78 degF", "0 degC"..="50 degC";
        /// The temperature that they ask to be warmed to, if there is heating.
        heating_setpoint: Temperature = "66 degF".."70 degF", "0 degC"..="50 degC";
        /// What is added to both setpoints, scheduled or not.
        setpoint_offset: TemperatureDifference = "0 K", "-20 K"..="20 K";
        /// The full width of the thermostat's band around the setpoint.
        deadband: TemperatureDifference = "2 degF", "0 K"..="20 K";
        /// The draw of everything but heating and cooling.
        base_load: Power = "1 kW", "0 W"..="1 MW";
        /// What the base load is multiplied by, scheduled or not.
        base_load_scale: f64 = "1", "0"..="100";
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
        /// The heat pump's coefficient of performance at 47 °F outdoors.
        heating_cop: f64 = "2.5", "0.5"..="20";
        /// How much larger than the design load the equipment is: 0.1 is a tenth.
        oversizing: f64 = "0", "-0.9"..="10";
    }
    plain {
        /// What heats the home.
        heating: HeatingSystem = HeatingSystem::None, choices(&HeatingSystem::NAMED);
        /// Which of the equipment may run.
        thermostat_mode: ThermostatMode = ThermostatMode::Auto, choices(&ThermostatMode::NAMED);
        /// Whether capacity and efficiency depend on the temperature outdoors.
        performance_curves: bool = true, flags();
        /// Whether part of the cooling goes into drying the air.
        latent_load: bool = true, flags();
        /// The shortest time from one switch of the equipment to the next.
        min_cycle_time: Duration = Duration::from_secs(120), durations();
        /// The thermostat reads the air at multiples of this.
        poll_interval: Duration = Duration::from_secs(1), durations();
        /// The thermostat adds to a reading what the air would gain in this time, at its last slope.
        anticipation: Duration = Duration::ZERO, durations();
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
        /// The outdoor temperature that heating is sized for; by default the weather's lowest.
        heating_design_temperature: Temperature, "-90 degC"..="30 degC";
        /// The rated heat; by default a heat pump's is its cooling capacity, and a heater's the design load.
        heating_capacity: Power, "1 W"..="10 MW";
        /// A heat pump's auxiliary heat, or zero for none; by default the design load.
        auxiliary_capacity: Power, "0 W"..="10 MW";
        /// How far below the thermostat's band auxiliary heat takes over; by default `deadband`.
        auxiliary_deadband: TemperatureDifference, "0 K"..="50 K";
        /// The fan's draw while the equipment runs; by default from its capacity.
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

pub(crate) fn cell<T: Copy>(cells: &Cells<T>, row: usize) -> Option<T> {
    cells.as_ref()?[row]
}

pub(crate) fn sample<Q: Quantity>(
    from: &Distribution<Q>,
    seed: Key,
    parameter: &str,
    home: &str,
) -> Q {
    from.as_constant().unwrap_or_else(|| from.sample(seed.named(parameter).named(home)))
}

impl HomeGroup {
    /// How many homes a group has that gives neither `count` nor `table`.
    #[doc(hidden)]
    pub const DEFAULT_COUNT: u32 = 30;

    /// Refuses any setting that is impossible by itself.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), Invalid> {
        self.check_distributions()?;
        let polls = self.poll_interval >= SHORTEST_POLL;
        Invalid::unless(polls, "poll_interval", "must be at least 1ms", "the default is \"1s\"")
    }

    /// Draws the home called `name` from a group that has passed [`Self::check`], for a run that
    /// begins at `start`. Fails if the values drawn do not fit together.
    ///
    /// The table and schedules are left out: [`Population`](crate::Population) reads those.
    #[doc(hidden)]
    pub fn draw(
        &self,
        name: &str,
        weather: &Weather,
        start: DateTime,
        seed: Key,
    ) -> Result<Home, Invalid> {
        let drawn = self.sample(name, seed, &Columns::default(), 0);
        drawn.home(name, drawn.setpoint.0 - drawn.heating_setpoint.0, weather, start, seed)
    }
}
