//! A population of homes, as a scenario describes it.

use std::fmt;

use gridwitness_sim_core::quantity::{
    Area, ArealHeatCapacity, Conductance, HeatCapacity, Length, Power, RValue, Temperature,
    TemperatureDifference,
};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::series::SeriesSettings;
use gridwitness_sim_core::{FilePath, Invalid};
use jiff::civil::DateTime;
use serde::de::{self, DeserializeSeed, IgnoredAny, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

use super::home::DrawContext;
use super::parameters::parameters;
use crate::{Home, Weather, devices};

parameters! {
    /// Homes that are drawn from the same distributions.
    pub struct HomeGroup;
    optional {
        /// How many homes there are; by default the rows of `table`, or else 30.
        count: u32;
        /// A CSV table with a row for each home, and a column for any key that differs.
        table: FilePath;
        /// The cooling setpoint over time, in the place of `setpoint`.
        setpoint_schedule: SeriesSettings<Temperature>;
        /// The heating setpoint over time, in the place of `heating_setpoint`.
        heating_setpoint_schedule: SeriesSettings<Temperature>;
        /// Each home's base load over time, in the place of `base_load`.
        base_load_schedule: SeriesSettings<Power>;
        /// A CSV table with a time and a plain number for each profile in every row.
        profiles: FilePath;
        /// A CSV table whose rows each add a multiple of a profile to a home's setpoint or base load.
        profile_terms: FilePath;
    }
    given {
        /// The area of all floors together.
        floor_area: Area = "1200 ft2".."3000 ft2", "10 m2"..="10000 m2";
        /// The temperature that the occupants ask to be cooled to.
        setpoint: Temperature = "72 degF".."78 degF", "0 degC"..="50 degC";
        /// The temperature that they ask to be warmed to, if there is heating.
        heating_setpoint: Temperature = "66 degF".."70 degF", "0 degC"..="50 degC";
        /// What is added to both setpoints, scheduled or not.
        setpoint_offset: TemperatureDifference = "0 K", "-20 K"..="20 K";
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
    }
    plain {}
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
        /// The air's temperature at the start; by default anywhere within the deadband.
        air_temperature: Temperature, "-50 degC"..="70 degC";
        /// The mass's temperature at the start; by default the air's.
        mass_temperature: Temperature, "-50 degC"..="70 degC";
    }
    parts {
        /// The keys of its devices.
        devices;
    }
}

impl HomeGroup {
    /// How many homes a group has that gives neither `count` nor `table`.
    pub const DEFAULT_COUNT: u32 = 30;

    pub(crate) fn sets_heating_setpoint(&self, columns: &Columns) -> bool {
        self.heating_setpoint != Self::default().heating_setpoint
            || columns.heating_setpoint.is_some()
    }

    /// Draws the one home called `name`, for a run that begins at `start`.
    ///
    /// The table, schedules and profiles are left out: [`Population`](crate::Population) reads those.
    pub fn draw(
        &self,
        name: &str,
        weather: &Weather,
        start: DateTime,
        seed: Key,
    ) -> Result<Home, Invalid> {
        self.check_limits()?;
        let drawn = self.sample(name, seed, &Columns::default(), 0);
        let setpoint_gap = drawn.setpoint.0 - drawn.heating_setpoint.0;
        drawn.home(&DrawContext { name, setpoint_gap, weather, start, seed })
    }
}

// Serde's `flatten` would buffer the devices' values, and so lose the key of one that is wrong.
impl<'de> Deserialize<'de> for HomeGroup {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_struct("HomeGroup", &["count"], GroupVisitor)
    }
}

struct GroupVisitor;

impl<'de> Visitor<'de> for GroupVisitor {
    type Value = HomeGroup;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("struct HomeGroup")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<HomeGroup, M::Error> {
        let mut group = HomeGroup::default();
        while let Some(key) = map.next_key::<String>()? {
            if key == "count" {
                group.count = Some(map.next_value_seed(Count)?);
            } else if !group.read_key(&key, &mut map)? {
                // It may be the application's.
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(group)
    }
}

/// Reads too large a count as the largest, so that it is refused for passing the limit on homes.
struct Count;

impl<'de> DeserializeSeed<'de> for Count {
    type Value = u32;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<u32, D::Error> {
        deserializer.deserialize_u64(self)
    }
}

impl Visitor<'_> for Count {
    type Value = u32;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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
