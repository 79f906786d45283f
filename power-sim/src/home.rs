//! Everything that the simulation needs to know of one home.

use gridwitness_sim_core::Duration;
use gridwitness_sim_core::quantity::{
    Area, Conductance, HeatCapacity, Power, Temperature, TemperatureDifference,
};

/// One home with nothing left to draw or derive.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub struct Home {
    /// How it stores and loses heat.
    pub thermal: Thermal,
    /// The area that turns the irradiance of a wall into solar gain.
    pub solar_aperture: Area,
    /// The share of solar gain that goes to the mass; the rest goes to the air.
    pub mass_solar_fraction: f64,
    /// The draw of everything but heating and cooling, at the start.
    pub base_load: Power,
    /// The share of the base load that ends as heat indoors.
    pub heat_gain_fraction: f64,
    /// The share of internal gain that goes to the mass.
    pub mass_internal_fraction: f64,
    /// The air conditioner.
    pub cooling: Cooling,
    /// The heating, if there is any.
    pub heating: Option<Heating>,
    /// The fan's draw while either runs, all of which warms the air.
    pub fan_power: Power,
    /// The temperature that the occupants ask to be cooled to.
    pub setpoint: Temperature,
    /// The full width of the band around the setpoint.
    pub deadband: TemperatureDifference,
    /// The shortest time from one switch to the next.
    pub min_cycle_time: Duration,
    /// The thermostat adds to a reading what the air would gain in this time, at its last slope.
    pub anticipation: Duration,
    /// The thermostat reads the air at multiples of this, which must be above zero.
    pub poll_interval: Duration,
    /// The air's temperature at the start.
    pub air_temperature: Temperature,
    /// The mass's temperature at the start.
    pub mass_temperature: Temperature,
}

/// The two-node model of a house: outdoors, air and mass in a chain. All four must be above zero.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub struct Thermal {
    /// From the air to outdoors.
    pub ua: Conductance,
    /// From the air to the mass.
    pub mass_conductance: Conductance,
    /// Of the air, with whatever follows it quickly.
    pub air_heat_capacity: HeatCapacity,
    /// Of the structure and its contents.
    pub mass_heat_capacity: HeatCapacity,
}

/// A single-speed air conditioner.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub struct Cooling {
    /// The rated cooling, at 95 °F outdoors. A home with none never cools.
    pub capacity: Power,
    /// The rated cooling for each watt that the compressor draws.
    pub cop: f64,
    /// Whether capacity and efficiency fall as it gets hotter outdoors.
    pub performance_curves: bool,
    /// Whether part of the capacity goes into drying the air.
    pub latent_load: bool,
}

/// A single-speed heat pump with auxiliary heat, or a resistance heater.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub struct Heating {
    /// The temperature that the occupants ask to be warmed to. In a home that also cools, it must
    /// be at least a deadband below the cooling setpoint.
    pub setpoint: Temperature,
    /// The rated heat, at 47 °F outdoors.
    pub capacity: Power,
    /// The rated heat for each watt drawn.
    pub cop: f64,
    /// Whether capacity and efficiency fall as it gets colder outdoors.
    pub performance_curves: bool,
    /// The resistance heat that takes over when the air falls too far; zero for none.
    pub auxiliary_capacity: Power,
    /// How far below the thermostat's band that is.
    pub auxiliary_deadband: TemperatureDifference,
}
