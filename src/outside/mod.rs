//! Programs that join a run over TCP: as the controller of some homes, as the auction, or to step it.
//!
//! They sit behind the same seams as the built-in controller and auction, so their messages cross
//! the same network and pass the same sites. `docs/protocol.md` describes the frames.
//!
//! ```
//! use gridwitness::{RunOptions, Scenario, outside::Venue};
//!
//! let scenario = Scenario::load("market-bid", &["participants.mine.role=controller".into()])?;
//! let venue = Venue::for_one_run(0, |address| println!("join at {address}"));
//! // Running it waits until `mine` has joined.
//! let simulation = venue.simulation(&scenario, &RunOptions::default())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod actions;
mod auction;
mod controller;
mod guest;
mod inputs;
mod party;
mod settings;
mod stepper;
mod values;
mod welcome;

use std::io;
use std::net::SocketAddr;
use std::sync::{Mutex, PoisonError};

use gridwitness_market_bid::Settings;
use gridwitness_middleware::outside::Lobby;

use crate::market::Federation;
use crate::simulation::Companions;
use crate::{MarketBid, RunOptions, Scenario, Simulation, StudyError};
use party::Party;
pub use settings::{ParticipantSettings, Role};

/// Where the runs of one command meet their participants. It opens its port, and starts a runtime,
/// only when a scenario declares one.
pub struct Venue {
    port: u16,
    has_more_runs: bool,
    announce: Box<dyn Fn(SocketAddr) + Send + Sync>,
    lobby: Mutex<Option<Lobby>>,
}

impl Venue {
    /// A venue on `port` of 127.0.0.1, or on any if that is zero. `announce` hears the address.
    pub fn for_one_run(port: u16, announce: impl Fn(SocketAddr) + Send + Sync + 'static) -> Self {
        Self { port, has_more_runs: false, announce: Box::new(announce), lobby: Mutex::default() }
    }

    /// The same, but participants are told to join again after each run. The runs take turns.
    pub(crate) fn for_many_runs(
        port: u16,
        announce: impl Fn(SocketAddr) + Send + Sync + 'static,
    ) -> Self {
        Self { has_more_runs: true, ..Self::for_one_run(port, announce) }
    }

    /// As [`Simulation::new`], with the scenario's participants and its HELICS federation. They
    /// join when it is run.
    pub fn simulation(
        &self,
        scenario: &Scenario<Settings>,
        options: &RunOptions,
    ) -> Result<Simulation<MarketBid>, StudyError> {
        let is_federated = !scenario.common.helics.is_empty();
        if is_federated && self.has_more_runs {
            // A federation runs only once. Left unattended, the run says so.
            return Ok(Simulation::new(scenario, options)?);
        }
        let mut companions = Companions::new();
        if is_federated {
            companions.push(Box::new(Federation(scenario.clone())));
        }
        let mut simulation = if scenario.common.participants.is_empty() {
            Simulation::new(scenario, options)?
        } else {
            let mut guests = Vec::new();
            let seated = Simulation::wired_by(scenario, options, |settings, homes, setup| {
                let participants = party::seat(scenario, &homes, &setup, &mut guests)?;
                MarketBid::new(settings, homes, participants, setup)
            })?;
            let party = Party::new(self.lobby()?, guests, scenario, self.has_more_runs);
            companions.push(Box::new(party));
            seated
        };
        simulation.accompany(companions);
        Ok(simulation)
    }

    fn lobby(&self) -> io::Result<Lobby> {
        let mut lobby = self.lobby.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(open) = &*lobby {
            return Ok(open.clone());
        }
        let open = lobby.insert(Lobby::open(self.port)?);
        (self.announce)(open.address());
        Ok(open.clone())
    }
}
