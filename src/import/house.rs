//! `house` objects and their loads, as rows of a table of homes.
//!
//! A cooling setpoint over 121 °F or a heating setpoint under 33 °F is taken to switch that
//! equipment off. A house with no `air_temperature` starts at a random one, but not GridLAB-D's.
//!
//! The envelope comes from the shape, the R-values, `thermal_integrity_level`, the glazing and the
//! exterior fractions, or from `UA` and the heat capacities. As in GridLAB-D, 0 for a size, an
//! R-value, a COP or a temperature means the default, but 0 for `airchange_per_hour` or
//! `fan_design_power` means none. A negative R-value or capacity means the default too, and a
//! negative COP its magnitude.
//!
//! These are listed as changing results:
//!
//! - A negative area, height or ratio, which takes the default.
//! - A deadband, range or ramp in `degC` or `K`. It is read as a difference, where GridLAB-D makes
//!   33.8 °F of `1 degC`.
//! - A heating setpoint within a deadband of a constant cooling one. It is lowered, where GridLAB-D
//!   narrows the heating's band.
//! - A setpoint that switches equipment off, if the weather and the gains could take the air that
//!   far.
//! - `UA 0`, which switches the equipment off, if the air starts where equipment would run.
//!
//! A cooling setpoint under 32 °F, a heating setpoint over 122 °F, and any other overlap of the two
//! bands are errors.

use std::collections::HashSet;

use gridwitness_power_sim::glm::{Effect, Object, is_among};
use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::quantity::TimeOfDay;
use indexmap::IndexMap;

use super::climate::Climate;
use super::devices::Device;
use super::draft::{duration, quantity};
use super::envelope::Envelope;
use super::equipment::Equipment;
use super::loads::{Load, Loads};
use super::model::{Model, above_zero, expect, positive, width};
use super::signal::Signal;
use super::{Read, end_uses};

/// Names that mean something else in a scenario or its tables.
const RESERVED: &str = "houses total totals sum average mean";
/// GridLAB-D moves each threshold by this many seconds of the air's slope. On a coarse tick that
/// can bring a switch a whole tick forward.
const ANTICIPATION: f64 = 0.5;
/// The setpoints that a home can have, in °F. Models switch equipment off with one beyond them.
pub(super) const SETPOINTS: [f64; 2] = [33.0, 121.0];
/// The Btu/h in a kilowatt.
pub(super) const BTU_PER_KWH: f64 = 3412.1416;

pub(crate) struct Home<'a> {
    pub(crate) house: Object<'a>,
    pub(super) name: String,
    pub(crate) row: Row,
    /// The setpoints in °F, of the equipment that the thermostat may run.
    pub(crate) cooling: Option<Signal>,
    pub(crate) heating: Option<Signal>,
    pub(crate) loads: Loads<'a>,
    pub(crate) devices: Vec<Device<'a>>,
    /// Bounds on how cold and how warm its air could get with no equipment, in °F.
    pub(super) drift: [f64; 2],
}

/// Reads the `houses`, and leaves out those that the model then has a fault for.
pub(super) fn read_all<'a>(
    model: &mut Model<'a>,
    houses: &[Object<'a>],
    climate: &Climate,
    servers: &[&str],
) -> Read<Vec<Home<'a>>> {
    let tick = positive(model.document.globals(), "minimum_timestep", "s")?;
    let built_in = end_uses::read(model)?;
    let (mut homes, mut names) = (Vec::new(), HashSet::new());
    for &house in houses {
        if model.faults.rules_out(house) {
            continue;
        }
        let home = Home::read(model, house, climate, &built_in);
        let Some(mut home) = model.faults.check(house, home) else { continue };
        if let Some(tick) = tick.filter(|&seconds| seconds > 1.0) {
            home.row.set("poll_interval", tick, "s");
            home.row.set("anticipation", ANTICIPATION, "s");
        }
        let is_reserved =
            |name: &str| servers.iter().chain([&RESERVED]).any(|it| is_among(name, it));
        while is_reserved(&home.name) || !names.insert(home.name.clone()) {
            home.name += "_home";
        }
        homes.push(home);
    }
    if homes.is_empty() {
        let help = "`gridwitness feeder` solves a feeder by itself";
        let path = model.document.path().display();
        return Err(Diagnostic::new(format!("`{path}` has no house")).help(help));
    }
    if let Some(module) = model.document.module("residential") {
        let warnings = "house_low_temperature_warning house_high_temperature_warning \
                        thermostat_control_warning ANSI_voltage_check";
        module.harmless(warnings, "it only steers warnings");
    }
    Ok(homes)
}

impl<'a> Home<'a> {
    fn read(
        model: &mut Model<'a>,
        house: Object<'a>,
        climate: &Climate,
        built_in: &[Load],
    ) -> Read<Self> {
        house.take();
        let mut row = Row::default();
        let envelope = Envelope::read(house, &mut row)?;
        let equipment = Equipment::read(house, &envelope, climate, &mut row)?;
        row.offer("deadband", width(house, "thermostat_deadband")?, "degF");
        let cycle_time = above_zero(house, "thermostat_cycle_time", "s")?;
        row.offer("min_cycle_time", cycle_time.map(f64::floor).filter(|&it| it > 0.0), "s");
        let loads = Loads::read(model, house, built_in)?;

        let gains = loads.peak_heat() + envelope.aperture * climate.brightest / 1e3;
        let mut drift = [climate.coldest, climate.hottest + gains * BTU_PER_KWH / envelope.ua];
        for key in ["air_temperature", "mass_temperature"] {
            if let Some(start) = house.number(key, "degF")?.filter(|&it| it != 0.0) {
                row.set(key, start, "degF");
                drift = [drift[0].min(start), drift[1].max(start)];
            }
        }
        let mut setpoint = |property, usual| -> Read<Signal> {
            let given = model.signal(house, property, "degF", usual)?;
            Ok(if given.as_constant() == Some(0.0) { Signal::constant(usual) } else { given })
        };
        let (cooling, heating) =
            (setpoint("cooling_setpoint", 75.0)?, setpoint("heating_setpoint", 70.0)?);
        let [cooling_steps, heating_steps] = [&cooling, &heating].map(|it| model.steps(it));
        let needs =
            [drift[1] > cooling_steps.extremes()[0], drift[0] < heating_steps.extremes()[1]];
        equipment.check_breaker(house, climate, needs)?;
        // Even with no cooling, it marks what is too warm for comfort.
        row.set("setpoint", cooling_steps.at(0).clamp(50.0, 120.0), "degF");

        house.harmless("schedule_skew", "the house follows no schedule");
        house.harmless("breaker_amps power_factor outdoor_temperature", "GridLAB-D overwrites it");
        if house.reference("weather")?.is_some_and(|climate| !climate.is_taken()) {
            expect(house, "weather", "", "all homes have the weather of the first climate");
        }
        let mut home = Self {
            name: house.label().replace(['/', '*'], "_"),
            cooling: equipment.cools().then_some(cooling),
            heating: equipment.heats().then_some(heating),
            house,
            row,
            loads,
            devices: Vec::new(),
            drift,
        };
        if envelope.is_sealed {
            home.freeze([heating_steps.at(0), cooling_steps.at(0)]);
        }
        Ok(home)
    }

    /// With `UA 0`, GridLAB-D divides by zero. Its thermostat then stays as its first reading left
    /// it, which is off if the air starts between the `setpoints`.
    fn freeze(&mut self, [heating, cooling]: [f64; 2]) {
        let margin = self.deadband() / 2.0;
        let air = self.row.number("air_temperature");
        let starts = air.is_some_and(|air| {
            self.cooling.is_some() && air > cooling + margin
                || self.heating.is_some() && air < heating - margin
        });
        let (effect, why) = match starts {
            true => {
                (Effect::ChangesResults, "at 0, GridLAB-D's equipment never stops; here it is off")
            }
            false => {
                (Effect::Harmless, "at 0, GridLAB-D has no temperatures, so the equipment is off")
            }
        };
        self.house.peek("UA").into_iter().for_each(|value| value.pass_over(effect, why));
        (self.cooling, self.heating) = (None, None);
    }

    /// In °F.
    pub(super) fn deadband(&self) -> f64 {
        self.row.number("deadband").unwrap_or(2.0)
    }

    /// Whether it has cooling, and a setpoint that does not switch that off for the whole run.
    pub(crate) fn cools(&self) -> bool {
        self.cooling.as_ref().is_some_and(|it| it.as_constant().is_none_or(|it| it <= SETPOINTS[1]))
    }

    /// The same for heating.
    pub(crate) fn heats(&self) -> bool {
        self.heating.as_ref().is_some_and(|it| it.as_constant().is_none_or(|it| it >= SETPOINTS[0]))
    }
}

/// A home's settings, by their keys in a scenario.
#[derive(Default)]
pub(crate) struct Row(pub(crate) IndexMap<&'static str, Cell>);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cell {
    /// With its unit.
    Number(f64, &'static str),
    Word(&'static str),
    Flag(bool),
    /// Seconds after midnight.
    Time(f64),
}

impl Cell {
    /// As a scenario has it.
    pub(crate) fn value(self) -> toml_edit::Value {
        match self {
            Self::Number(seconds, "s") => duration(seconds),
            Self::Number(number, unit) => quantity(number, unit),
            Self::Word(word) => word.into(),
            Self::Flag(flag) => flag.into(),
            Self::Time(seconds) => TimeOfDay(seconds).to_string().into(),
        }
    }
}

impl Row {
    pub(crate) fn set(&mut self, key: &'static str, number: f64, unit: &'static str) {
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
