//! The catalogue of what can be read or set from outside: by sensors, recorders, participants and
//! federates alike.

use std::ops::RangeInclusive;

use gridwitness_sim_core::quantity::{KILOWATT_HOUR, Temperature};
use gridwitness_sim_core::{HostId, SimTime};

use crate::Homes;
use crate::devices::Devices;
use crate::engine::Tick;
use crate::grid::Grid;

/// Reads a home's value, if it has one now.
pub type HomeReader<T> = fn(&T, HostId, SimTime) -> Option<f64>;
/// Reads a value of the whole run, if it has one now.
pub type RunReader<T> = fn(&T, SimTime) -> Option<f64>;

/// Something that can be read of `T`, and perhaps set.
#[derive(Debug)]
#[non_exhaustive]
pub struct Quantity<T = Homes> {
    /// Its name, which ends in its unit if it has one.
    pub name: &'static str,
    /// The unit's symbol, as HELICS spells it.
    pub unit: &'static str,
    /// What it means, in a sentence or two of Markdown.
    pub description: &'static str,
    /// How it is read.
    pub reader: Reader<T>,
    /// How it is set, if it can be.
    pub setter: Option<Setter<T>>,
    /// Whether only a run with a feeder has it.
    pub needs_feeder: bool,
    /// Whether it is a sum over the homes, of which each district reads its own part.
    pub is_total: bool,
}

/// Whose value a quantity is, and how to read it.
#[derive(Debug)]
pub enum Reader<T> {
    /// Each home has one.
    Home(HomeReader<T>),
    /// The run has one.
    Run(RunReader<T>),
}

/// How to set a quantity, and the values that it can take.
#[derive(Debug)]
pub enum Setter<T> {
    /// Sets a home's value, at the time of the tick.
    Home(fn(&mut Homes, HostId, f64, &mut Tick<'_>), RangeInclusive<f64>),
    /// Imposes a value on the run, or with none lifts it.
    Run(fn(&mut T, Option<f64>), fn(&T) -> RangeInclusive<f64>),
}

/// Another unit in which a quantity can be read.
#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    /// Its symbol.
    pub unit: &'static str,
    /// Converts to it.
    pub apply: fn(f64) -> f64,
}

/// The ending of a quantity's own name, the ending that asks for another unit, and that unit.
const CONVERSIONS: [(&str, &str, Conversion); 2] = [
    ("_w", "_kw", Conversion { unit: "kW", apply: |watts| watts / 1e3 }),
    ("_degc", "_degf", Conversion { unit: "degF", apply: |it| Temperature(it).fahrenheit() }),
];

impl<T> Quantity<T> {
    /// One that each home has.
    pub const fn of_home(name: &'static str, unit: &'static str, read: HomeReader<T>) -> Self {
        Self::new(name, unit, Reader::Home(read))
    }

    /// One that the run has.
    pub const fn of_run(name: &'static str, unit: &'static str, read: RunReader<T>) -> Self {
        Self::new(name, unit, Reader::Run(read))
    }

    /// One that is a sum over the homes.
    pub(crate) const fn total(name: &'static str, unit: &'static str, read: RunReader<T>) -> Self {
        let mut total = Self::of_run(name, unit, read);
        total.is_total = true;
        total
    }

    const fn new(name: &'static str, unit: &'static str, reader: Reader<T>) -> Self {
        Self {
            name,
            unit,
            description: "",
            reader,
            setter: None,
            needs_feeder: false,
            is_total: false,
        }
    }

    /// Says what it means.
    #[must_use]
    pub const fn described(mut self, description: &'static str) -> Self {
        self.description = description;
        self
    }

    /// Lets it be set.
    #[must_use]
    pub const fn set_by(mut self, setter: Setter<T>) -> Self {
        self.setter = Some(setter);
        self
    }

    const fn on_feeder(mut self) -> Self {
        self.needs_feeder = true;
        self
    }

    /// Every name that it is [called](Self::called).
    pub fn names(&self) -> impl Iterator<Item = String> + Clone + use<T> {
        let name = self.name;
        let converted = CONVERSIONS
            .into_iter()
            .filter_map(move |(own, other, _)| Some(format!("{}{other}", name.strip_suffix(own)?)));
        [name.to_owned()].into_iter().chain(converted)
    }

    /// How to read it under `name`, if that is its own, or its own with another unit, such as
    /// `load_kw` for `load_w`.
    pub fn called(&self, name: &str) -> Option<Conversion> {
        let own = (name == self.name).then_some(Conversion { unit: self.unit, apply: |it| it });
        own.or_else(|| {
            let mut all = CONVERSIONS.into_iter();
            all.find_map(|(own, other, conversion)| {
                (self.name.strip_suffix(own)? == name.strip_suffix(other)?).then_some(conversion)
            })
        })
    }
}

/// Every quantity of the homes, their weather and their feeder.
pub fn all() -> impl Iterator<Item = &'static Quantity> {
    [&[HOME], Devices::QUANTITIES, &[WEATHER, FEEDER]].into_iter().flatten().copied().flatten()
}

const HOME: &[Quantity] = &[
    <Quantity>::of_home("load_w", "W", |homes, home, _| Some(homes.load(home).0))
        .described("What the home draws, less what it supplies."),
    <Quantity>::of_home("base_load_w", "W", |homes, home, _| Some(homes.base_load(home).0))
        .described("What all but heating, cooling and devices draws."),
    <Quantity>::of_home("energy_kwh", "kWh", |homes, home, now| {
        Some(homes.energy(home, now) / KILOWATT_HOUR)
    })
    .described("The home's net energy since the start."),
    <Quantity>::of_home("air_degc", "degC", |homes, home, now| Some(homes.air(home, now).0))
        .described("The temperature of the indoor air."),
    <Quantity>::of_home("mass_degc", "degC", |homes, home, now| Some(homes.mass(home, now).0))
        .described("The temperature of the building's mass."),
    <Quantity>::of_home("has_power", "", |homes, home, _| Some(homes.has_power(home).into()))
        .described("0 while the home is dark in a blackout, and otherwise 1."),
    <Quantity>::total("total_load_w", "W", |homes, _| Some(homes.total_load().0))
        .described("What all homes draw, less what they supply."),
    <Quantity>::total("total_kwh", "kWh", |homes, now| {
        Some(homes.total_energy(now) / KILOWATT_HOUR)
    })
    .described("The net energy of all homes since the start."),
];

const WEATHER: &[Quantity] = &[
    <Quantity>::of_run("outdoor_degc", "degC", |homes, _| Some(homes.outdoor().0))
        .described("The outdoor temperature."),
    <Quantity>::of_run("humidity", "", |homes, _| Some(homes.weather.outdoors.humidity))
        .described("The relative humidity, from 0 to 1."),
    <Quantity>::of_run("irradiance_w_m2", "W/m^2", |homes, _| {
        Some(homes.weather.outdoors.irradiance)
    })
    .described("The mean sunlight on a wall."),
];

const FEEDER: &[Quantity] = &[
    <Quantity>::of_home("voltage_pu", "pu", |homes, home, _| Some(solved(homes)?.voltage(home)))
        .described("The home's voltage at the latest solve.")
        .on_feeder(),
    <Quantity>::of_run("feeder_load_w", "W", |homes, _| {
        Some(solved(homes)?.feeder().source_power().re)
    })
    .described("What the source delivers at the latest solve.")
    .on_feeder(),
    <Quantity>::of_run("lowest_voltage_pu", "pu", |homes, _| {
        Some(solved(homes)?.extremes().lowest_voltage?.value)
    })
    .described("The lowest voltage at the latest solve.")
    .on_feeder(),
    <Quantity>::of_run("highest_voltage_pu", "pu", |homes, _| {
        Some(solved(homes)?.extremes().highest_voltage?.value)
    })
    .described("The highest voltage at the latest solve.")
    .on_feeder(),
    <Quantity>::of_run("substation_loading", "", |homes, _| solved(homes)?.substation_loading())
        .described("The substation's load, as a share of its rating.")
        .on_feeder(),
];

/// The feeder, once it has been solved.
fn solved(homes: &Homes) -> Option<&Grid> {
    homes.grid().filter(|grid| grid.extremes().lowest_voltage.is_some())
}
