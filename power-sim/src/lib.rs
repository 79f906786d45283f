//! The power side of gridwitness: a tick [engine], and heated and cooled homes that run on it.
//!
//! [`Homes`] are drawn from a [`Population`] of [`HomeGroup`]s, and moved by the modules of their
//! weather, equipment, houses and thermostats. The [feeder] solver also works on its own.
//! Temperatures follow the closed form of the two-node house model, so there is no step size, and
//! reading one never changes a result. Homes draw their power at nominal voltage.
//!
//! ```
//! use gridwitness_power_sim::{HomeGroup, Homes, Population, Weather, engine::Engine};
//! use gridwitness_sim_core::{Duration, Hosts, Inputs, SimTime, observe::Probe, random::Key};
//!
//! let (start, day) = (jiff::civil::datetime(2026, 7, 21, 0, 0, 0, 0), Duration::from_secs(86_400));
//! let groups = [("suburb".to_owned(), HomeGroup::default())].into();
//! let population = Population::load(&groups, &Inputs::new(start, day))?;
//! let mut hosts = Hosts::default();
//! population.add_hosts(&mut hosts);
//! let homes = Homes::draw(&population, &hosts, &Weather::design_day(), start, Key::new(1))?;
//!
//! let (modules, mut probe) = (homes.modules(), Probe::default());
//! let mut engine = Engine::new(hosts.all(), homes, modules, &mut probe);
//! let end = SimTime::ZERO + day;
//! engine.run_until(end, &mut probe)?;
//! assert!(engine.shared().total_hvac_energy(end) > 0.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod climate;
mod decay;
mod dispatch;
mod drawn;
pub mod engine;
mod envelope;
mod equipment;
pub mod feeder;
#[doc(hidden)]
pub mod glm;
#[doc(hidden)]
pub mod grid;
mod group;
mod home;
mod homes;
mod house;
mod hvac;
mod includes;
mod meter;
mod population;
pub mod quantities;
mod schedule;
mod setpoints;
mod sparse;
mod thermal;
mod thermostat;
mod weather;

pub use climate::Climate;
pub use dispatch::{Availability, ComfortRange, Flexibility, Override};
pub use equipment::{HeatingSystem, ThermostatMode};
#[doc(inline)]
pub use grid::GridSettings;
pub use group::HomeGroup;
pub use home::{Cooling, Heating, Home, Thermal};
pub use homes::Homes;
pub use house::House;
pub use hvac::{Hvac, Mode, Operation};
pub use population::Population;
pub use thermostat::Thermostat;
pub use weather::{Gauge, Outdoors, Weather, WeatherSettings};
