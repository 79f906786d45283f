//! The power side of gridwitness: a tick [engine], and homes with their devices that run on it.
//!
//! [`Homes`] are drawn from a [`Population`] of [`HomeGroup`]s, and moved by the modules of their
//! weather, [devices] and houses. A [grid] puts them on a [feeder], whose solver also works alone.
//! Temperatures follow the closed form of the two-node house model, so there is no step size, and
//! reading one never changes a result.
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

pub mod devices;
pub mod engine;
pub mod feeder;
mod formats;
pub mod grid;
mod homes;
pub mod quantities;
mod weather;

pub use devices::hvac::{Availability, ComfortRange, Flexibility, Mode, Operation, Override};
pub use formats::gridlabd as glm;
#[doc(hidden)]
pub use formats::opendss::{OPENDSS_CLASSES, OpenDssClass};
pub use homes::base_load::BaseLoadShape;
pub use homes::group::HomeGroup;
pub use homes::home::{Home, Thermal};
pub use homes::population::Population;
pub use homes::table::{Cells, cell};
pub use homes::voltage::VoltageResponse;
pub use homes::{Districts, Homes, PeakLoad};
pub use weather::{Outdoors, ValidRange, Weather, WeatherSettings};
