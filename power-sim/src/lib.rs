//! The power side of gridwitness: a tick [engine], and air-conditioned homes that run on it.
//!
//! A [`HomeGroup`] describes a population, from which each [`Home`] is drawn. [`Homes`] holds them
//! all while they run, moved by four modules: [`Climate`], [`AirConditioner`], [`House`] and
//! [`Thermostat`]. Temperatures follow the closed form of the two-node house model, so there is no
//! step size, and reading one never changes a result. Homes only cool, at nominal voltage.
//!
//! ```
//! use gridwitness_power_sim::{HomeGroup, Homes, Weather, engine::Engine};
//! use gridwitness_sim_core::{Duration, Hosts, SimTime, observe::Probe, random::Key};
//!
//! let groups = [("suburb".to_owned(), HomeGroup::default())].into();
//! let mut hosts = Hosts::default();
//! let suburb = hosts.add_group("suburb", 30);
//! let start = jiff::civil::datetime(2026, 7, 21, 0, 0, 0, 0);
//! let homes = Homes::draw(&groups, &hosts, &Weather::design_day(), start, Key::new(1))?;
//!
//! let (modules, mut probe) = (homes.modules(), Probe::default());
//! let mut engine = Engine::new(suburb, homes, modules, &mut probe);
//! let end = SimTime::ZERO + Duration::from_secs(86_400);
//! engine.run_until(end, &mut probe)?;
//! assert!(engine.shared().total_hvac_energy(end) > 0.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod air_conditioner;
mod climate;
pub mod engine;
mod envelope;
mod group;
mod home;
mod homes;
mod house;
mod meter;
mod thermal;
mod thermostat;
mod weather;

pub use air_conditioner::AirConditioner;
pub use climate::Climate;
pub use group::HomeGroup;
pub use home::{Cooling, Home, Thermal};
pub use homes::Homes;
pub use house::House;
pub use thermostat::Thermostat;
pub use weather::{Outdoors, Weather, WeatherSettings};
