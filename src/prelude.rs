//! What it takes to write an [`Application`].

pub use gridwitness_middleware::{Envelope, Federate, Message};
pub use gridwitness_power_sim::engine::{Module, Pass, Tick, Wiring};
pub use gridwitness_power_sim::{Homes, Mode};
pub use gridwitness_sim_core::observe::{Fields, SiteId};
pub use gridwitness_sim_core::quantity::{Power, Temperature, TemperatureDifference};
pub use gridwitness_sim_core::{Duration, HostId, HostRange, Invalid, PerHost, SimTime, observe};

pub use crate::application::{DefaultCheck, Results, Setup, Simulator, Station, Tolerance};
pub use crate::{Application, RunOptions, Scenario, Simulation, Study};
