//! A smart-grid co-simulator that checks, while it runs, that the application talks the way its
//! sequence diagram says it should.
//!
//! This crate reads a [`Scenario`], wires an [`Application`] to the power and network simulators,
//! and runs it under its checks. The same scenario and seed give the same bytes, with checks and
//! recorders on or off. A [`Study`] makes many runs of it, to [hunt], [sweep] or [compare].
//!
//! ```
//! use gridwitness::{MarketBid, RunOptions, Scenario, Simulation, verifier::Verdict};
//!
//! let scenario = Scenario::load("delayed-bid-response", &["homes.suburb.count=2".into()])?;
//! let simulation = Simulation::<MarketBid>::new(&scenario, &RunOptions::default())?;
//! let summary = simulation.run(None, |_| {})?;
//! assert_eq!(summary.verdict, Verdict::Violated);
//! assert_eq!(summary.checks[0].violations[0].observed.as_deref(), Some("send Bid"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod application;
mod apps;
mod bench;
mod cli;
pub mod compare;
#[doc(hidden)]
pub mod design;
mod helics;
pub mod hunt;
#[doc(hidden)]
pub mod import;
mod market;
pub mod output;
pub mod outside;
pub mod prelude;
mod report;
pub mod scenario;
pub mod simulation;
mod statistics;
pub mod study;
pub mod sweep;

pub use application::Application;
#[doc(hidden)]
pub use cli::main;
pub use market::{MarketBid, MarketSummary, MarketTotals, Participants};
pub use scenario::Scenario;
pub use simulation::{CheckPlan, RunError, RunOptions, Simulation, Summary};
pub use study::{Study, StudyError};
pub use {
    gridwitness_market_bid as market_bid, gridwitness_middleware as middleware,
    gridwitness_model_check as model_check, gridwitness_net_sim as net_sim,
    gridwitness_power_sim as power_sim, gridwitness_sim_core as sim_core,
    gridwitness_verifier as verifier,
};
