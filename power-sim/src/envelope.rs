//! From a house's shape and materials to its thermal model and the size of its equipment.
//!
//! These are GridLAB-D's rules of thumb. Their coefficients are in US units, converted here.

use gridwitness_sim_core::quantity::{
    Area, BTU, BTU_PER_HOUR, Conductance, FAHRENHEIT_DEGREE, FOOT, HeatCapacity, Power, Temperature,
};

use crate::Heating;
use crate::group::Drawn;

const SQUARE_FOOT: f64 = FOOT * FOOT;
/// The heat capacity of a cubic foot of air, in Btu/°F.
const CUBIC_FOOT_OF_AIR: f64 = 0.0735 * 0.2402;
/// Heat transfer at an indoor surface, in W/(m² K).
const SURFACE_COEFFICIENT: f64 = 1.46 * BTU_PER_HOUR / FAHRENHEIT_DEGREE / SQUARE_FOOT;
/// Interior walls, for each unit of area of the exterior ones.
const INTERIOR_WALLS: f64 = 1.5;
/// The share of sunlight that gets past eaves, trees and insect screens.
const UNSHADED: f64 = 0.6;
/// Total cooling load for each unit of sensible load, in sizing.
const LATENT_ALLOWANCE: f64 = 1.3;

impl Drawn {
    /// The exterior walls with their windows and doors, in m².
    fn gross_wall(&self) -> f64 {
        let width = (self.floor_area.0 / (self.aspect_ratio * self.stories)).sqrt();
        2.0 * (1.0 + self.aspect_ratio) * width * self.stories * self.ceiling_height.0
    }

    fn windows(&self) -> f64 {
        self.window_wall_ratio * self.gross_wall()
    }

    /// The exterior walls without their windows and doors, in m².
    pub(crate) fn net_wall(&self) -> f64 {
        self.gross_wall() - self.windows() - self.door_area.0
    }

    /// The heat capacity of the air alone, in J/K.
    fn bare_air(&self) -> f64 {
        let cubic_feet = self.floor_area.0 * self.ceiling_height.0 / (SQUARE_FOOT * FOOT);
        cubic_feet * CUBIC_FOOT_OF_AIR * BTU / FAHRENHEIT_DEGREE
    }

    pub(crate) fn ua(&self) -> Conductance {
        let footprint = self.floor_area.0 / self.stories;
        self.ua.unwrap_or(Conductance(
            footprint / self.r_roof.0
                + footprint / self.r_floor.0
                + self.net_wall() / self.r_wall.0
                + self.windows() / self.r_windows.0
                + self.door_area.0 / self.r_doors.0
                + self.air_changes_per_hour / 3600.0 * self.bare_air(),
        ))
    }

    pub(crate) fn mass_conductance(&self) -> Conductance {
        let surface = self.net_wall() + INTERIOR_WALLS * self.gross_wall() + self.floor_area.0;
        self.mass_conductance.unwrap_or(Conductance(SURFACE_COEFFICIENT * surface))
    }

    /// Light furnishings, worth twice the air, are moved from the mass to the air node.
    pub(crate) fn air_heat_capacity(&self) -> HeatCapacity {
        self.air_heat_capacity.unwrap_or(HeatCapacity(3.0 * self.bare_air()))
    }

    pub(crate) fn mass_heat_capacity(&self) -> HeatCapacity {
        let derived = self.thermal_mass.0 * self.floor_area.0 - 2.0 * self.bare_air();
        self.mass_heat_capacity.unwrap_or(HeatCapacity(derived))
    }

    pub(crate) fn solar_aperture(&self) -> Area {
        self.solar_aperture.unwrap_or(Area(UNSHADED * self.window_shgc * self.windows()))
    }

    pub(crate) fn cooling_capacity(&self, hottest: Temperature) -> Power {
        self.cooling_capacity.unwrap_or_else(|| self.design_cooling(hottest))
    }

    /// A heat pump is the air conditioner run backwards, or as large as one would be.
    pub(crate) fn heat_pump_capacity(&self, hottest: Temperature) -> Power {
        let given = self.cooling_capacity.filter(|capacity| capacity.0 > 0.0);
        given.unwrap_or_else(|| self.design_cooling(hottest))
    }

    /// Enough to hold 75 °F on the hottest day in full sun, rounded up to half a ton.
    fn design_cooling(&self, hottest: Temperature) -> Power {
        let outdoor = self.design_temperature.unwrap_or(hottest);
        let lift = (outdoor.0 - Temperature::from_fahrenheit(75.0).0).max(0.0);
        let conducted = self.ua().0 * lift / BTU_PER_HOUR;
        let internal = 167.09 * libm::pow(self.floor_area.0 / SQUARE_FOOT, 0.442);
        let solar = 195.0 * self.solar_aperture().0 / SQUARE_FOOT;
        let load = LATENT_ALLOWANCE * (1.0 + self.oversizing) * (conducted + internal + solar);
        Power(round_up(load, 6000.0) * BTU_PER_HOUR)
    }

    /// Enough to hold 70 °F on the coldest night with no gains, rounded up to 10,000 Btu/h.
    pub(crate) fn design_heating(&self, coldest: Temperature) -> Power {
        let outdoor = self.heating_design_temperature.unwrap_or(coldest);
        let lift = Temperature::from_fahrenheit(70.0).0 - outdoor.0;
        let load = (1.0 + self.oversizing) * self.ua().0 * lift / BTU_PER_HOUR;
        Power(round_up(load.max(1.0), 10_000.0) * BTU_PER_HOUR)
    }

    /// Enough to deliver the cooling as air 25 °F below the room's, and the heat as air 80 °F
    /// above it, against half an inch of water.
    pub(crate) fn fan_power(&self, cooling: Power, heating: Option<&Heating>) -> Power {
        const HORSEPOWER: f64 = 745.7;
        const FAN_EFFICIENCY: f64 = 0.42;
        const MOTOR_EFFICIENCY: f64 = 0.88;
        self.fan_power.unwrap_or_else(|| {
            let heat = heating.map_or(0.0, |it| it.capacity.0.max(it.auxiliary_capacity.0));
            let per_degree = (cooling.0 / LATENT_ALLOWANCE / 25.0).max(heat / 80.0) / BTU_PER_HOUR;
            let cubic_feet_a_minute = per_degree / (CUBIC_FOOT_OF_AIR * 60.0);
            let shaft = 0.117 * 0.5 * cubic_feet_a_minute / FAN_EFFICIENCY;
            Power(round_up(shaft, HORSEPOWER / 8.0) / MOTOR_EFFICIENCY)
        })
    }
}

fn round_up(value: f64, step: f64) -> f64 {
    (value / step).ceil() * step
}
