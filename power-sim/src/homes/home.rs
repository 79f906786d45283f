//! One home: from the values that it drew to its thermal model and its gains, and the module that
//! keeps its trajectory true.

use gridwitness_sim_core::quantity::{
    Area, BTU, BTU_PER_HOUR, Conductance, FAHRENHEIT_DEGREE, FOOT, HeatCapacity, Power, Temperature,
};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{HostId, Invalid};
use jiff::civil::DateTime;

use super::base_load::BaseLoadShape;
use super::group::Drawn;
use super::meter::{milliwatts, watts};
use super::schedule::ScheduleOffsets;
use super::thermal::Inputs;
use super::voltage::VoltageResponse;
use crate::devices::{self, Devices};
use crate::engine::{Module, Pass, Tick, Wiring};
use crate::{Homes, Outdoors, Weather};

/// One home with nothing left to draw or derive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Home {
    /// How it stores and loses heat.
    pub thermal: Thermal,
    /// The area that turns the irradiance of a wall into solar gain.
    pub solar_aperture: Area,
    /// The share of solar gain that goes to the mass; the rest goes to the air.
    pub mass_solar_fraction: f64,
    /// The draw of everything but its devices, at the start; or its daily mean, if it has a shape.
    pub base_load: Power,
    /// What the daily shape of that is drawn from, if it has one.
    pub base_load_shape: Option<Key>,
    /// How its loads follow the voltage.
    pub voltage_response: VoltageResponse,
    /// The share of the base load that ends as heat indoors.
    pub heat_gain_fraction: f64,
    /// The share of internal gain that goes to the mass.
    pub mass_internal_fraction: f64,
    /// Its devices.
    pub devices: devices::Units,
    /// The air's temperature at the start.
    pub air_temperature: Temperature,
    /// The mass's temperature at the start.
    pub mass_temperature: Temperature,
}

/// The two-node model of a house: outdoors, air and mass in a chain. All four must be above zero.
#[derive(Clone, Copy, Debug, PartialEq)]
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

/// What a home is drawn for, beside the keys of its group.
pub(crate) struct DrawContext<'a> {
    pub(crate) name: &'a str,
    /// The least that its cooling setpoint is ever above its heating setpoint.
    pub(crate) setpoint_gap: f64,
    pub(crate) weather: &'a Weather,
    pub(crate) start: DateTime,
    pub(crate) seed: Key,
}

impl DrawContext<'_> {
    /// The root of the home's draws for one `purpose`.
    pub(crate) fn key(&self, purpose: &str) -> Key {
        self.seed.named(purpose).named("daily").named(self.name)
    }
}

impl Drawn {
    pub(crate) fn offsets(&self) -> ScheduleOffsets {
        ScheduleOffsets { setpoint: self.setpoint_offset, base_load_scale: self.base_load_scale }
    }

    /// The home that these values make, unless they do not fit together.
    pub(super) fn home(&self, context: &DrawContext) -> Result<Home, Invalid> {
        if self.net_wall() < 0.0 {
            let problem = format!("leaves no room for the doors of `{}`", context.name);
            return Err(Invalid::new("window_wall_ratio", problem, "lower it or `door_area`"));
        }
        if self.mass_heat_capacity().0 <= 0.0 {
            let problem = format!("is less than the air of `{}` accounts for", context.name);
            let help = "raise it, or lower `ceiling_height`";
            return Err(Invalid::new("thermal_mass", problem, help));
        }
        let devices = Devices::draw(self, context)?;
        let air_temperature =
            self.air_temperature.unwrap_or_else(|| devices.hvac.initial_air(context));
        Ok(Home {
            thermal: Thermal {
                ua: self.ua(),
                mass_conductance: self.mass_conductance(),
                air_heat_capacity: self.air_heat_capacity(),
                mass_heat_capacity: self.mass_heat_capacity(),
            },
            solar_aperture: self.solar_aperture(),
            mass_solar_fraction: self.mass_solar_fraction,
            base_load: self.offsets().base_load(self.base_load),
            base_load_shape: (self.base_load_shape == BaseLoadShape::Residential)
                .then(|| context.key("base_load_shape")),
            voltage_response: self.voltage_response()?,
            heat_gain_fraction: self.heat_gain_fraction,
            mass_internal_fraction: self.mass_internal_fraction,
            devices,
            air_temperature,
            mass_temperature: self.mass_temperature.unwrap_or(air_temperature),
        })
    }
}

pub(crate) const SQUARE_FOOT: f64 = FOOT * FOOT;
/// The heat capacity of a cubic foot of air, in Btu/°F.
pub(crate) const CUBIC_FOOT_OF_AIR: f64 = 0.0735 * 0.2402;
/// Heat transfer at an indoor surface, in W/(m² K).
const SURFACE_COEFFICIENT: f64 = 1.46 * BTU_PER_HOUR / FAHRENHEIT_DEGREE / SQUARE_FOOT;
/// Interior walls, for each unit of area of the exterior ones.
const INTERIOR_WALLS: f64 = 1.5;
/// The share of sunlight that gets past eaves, trees and insect screens.
const UNSHADED: f64 = 0.6;

/// From a house's shape and materials to its thermal model, by GridLAB-D's rules of thumb. Their
/// coefficients are in US units, converted here.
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
    fn net_wall(&self) -> f64 {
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

    fn mass_conductance(&self) -> Conductance {
        let surface = self.net_wall() + INTERIOR_WALLS * self.gross_wall() + self.floor_area.0;
        self.mass_conductance.unwrap_or(Conductance(SURFACE_COEFFICIENT * surface))
    }

    /// Light furnishings, worth twice the air, are moved from the mass to the air node.
    fn air_heat_capacity(&self) -> HeatCapacity {
        self.air_heat_capacity.unwrap_or(HeatCapacity(3.0 * self.bare_air()))
    }

    fn mass_heat_capacity(&self) -> HeatCapacity {
        let derived = self.thermal_mass.0 * self.floor_area.0 - 2.0 * self.bare_air();
        self.mass_heat_capacity.unwrap_or(HeatCapacity(derived))
    }

    pub(crate) fn solar_aperture(&self) -> Area {
        self.solar_aperture.unwrap_or(Area(UNSHADED * self.window_shgc * self.windows()))
    }
}

/// One home's internal and solar gains, as they are shared between the air and the mass.
#[derive(Clone, Debug)]
pub(super) struct Gains {
    /// At nominal voltage, and in whole milliwatts.
    pub(super) base_load: Power,
    /// For each watt of base load.
    internal: [f64; 2],
    solar_aperture: [f64; 2],
}

impl Gains {
    pub(super) fn new(home: &Home) -> Self {
        Self {
            base_load: watts(milliwatts(home.base_load)),
            internal: share(home.heat_gain_fraction, home.mass_internal_fraction),
            solar_aperture: share(home.solar_aperture.0, home.mass_solar_fraction),
        }
    }

    /// Sets the share of the base load that ends as heat, and says whether that is a change.
    pub(super) fn set_internal(&mut self, fraction: f64, to_mass: f64) -> bool {
        let internal = share(fraction, to_mass);
        std::mem::replace(&mut self.internal, internal) != internal
    }

    #[inline]
    pub(super) fn inputs(&self, outdoors: &Outdoors, hvac_heat: Power, has_power: bool) -> Inputs {
        let base_load = if has_power { self.base_load.0 } else { 0.0 };
        let [to_air, to_mass] = [0, 1].map(|node| {
            self.internal[node] * base_load + self.solar_aperture[node] * outdoors.irradiance
        });
        Inputs { outdoor: outdoors.temperature.0, to_air: to_air + hvac_heat.0, to_mass }
    }
}

/// The parts of `whole` that go to the air and to the mass.
fn share(whole: f64, to_mass: f64) -> [f64; 2] {
    [whole * (1.0 - to_mass), whole * to_mass]
}

/// The module that starts a new trajectory when a house's weather, equipment or base load changes,
/// in the presync pass. In between, a house costs nothing.
#[derive(Clone, Copy, Debug)]
pub(super) struct House;

impl<S: AsMut<Homes>> Module<S> for House {
    fn name(&self) -> &'static str {
        "House"
    }

    fn is_independent(&self) -> bool {
        true
    }

    fn wire(&mut self, shared: &mut S, wiring: &mut Wiring<'_>) {
        let (homes, presync) = (shared.as_mut(), wiring.on(Pass::Presync));
        homes.hvac_heat.watch(presync);
        homes.weather.watch(presync);
    }

    fn presync(&mut self, due: &[HostId], shared: &mut S, tick: &mut Tick<'_>) {
        let homes = shared.as_mut();
        for &home in due {
            let now = tick.turn_to(home);
            let (outdoors, has_power) = (&homes.weather.outdoors, homes.has_power(home));
            let mut inputs = homes.gains[home].inputs(outdoors, homes.hvac_heat[home], has_power);
            if let Some([to_air, to_mass]) = homes.devices.heat(home) {
                inputs.to_air += to_air;
                inputs.to_mass += to_mass;
            }
            homes.trajectory.update(home, tick).redirect(now, inputs);
            if !has_power {
                homes.meter_unserved(home, now);
            }
        }
    }
}
