//! Who decides in a market, when other programs or a registered controller take part.

mod actions;
mod auction;
mod controller;
mod helics;

use std::net::SocketAddr;
use std::sync::Arc;

use gridwitness_market_bid::{
    Controller, MarketSettings, RampController, RampParameters, Settings,
};
use gridwitness_power_sim::Homes;
use gridwitness_sim_core::{HostId, Invalid};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{MarketBid, NAME, Participants};
use crate::cosim::{Peers, Registration, Venue};
use crate::scenario::{Role, Scenario, Scope};
use crate::simulation::application::Setup;
use auction::RemoteAuction;
use controller::Controllers;
use helics::{Announced, FederatedAuction};

const CONTROLLER: Role = Role { name: "controller", scope: Scope::Controls };
const AUCTION: Role = Role { name: "auction", scope: Scope::Serves };
pub(super) const ROLES: &[Role] = &[CONTROLLER, AUCTION];

impl Registration<MarketBid> {
    /// The market, which other programs can join as controllers or as the auction.
    pub fn market_bid() -> Self {
        let wire = |scenario: &Scenario<Settings>, homes, setup: Setup<'_>, peers: &Peers| {
            let participants = Participants::built_in(&scenario.application, &homes, &setup)?;
            wire(scenario, homes, participants, setup, peers)
        };
        Self { name: NAME, wire: Arc::new(wire), interfaces: helics::interfaces }
    }

    /// Adds a controller, for the scenarios that say `controller.name = "NAME"`. `build` gets their
    /// `[controller.parameters]`, and the built-in controller with each home's comfort range.
    #[must_use]
    pub fn with_controller<P: DeserializeOwned + JsonSchema, C: Controller + 'static>(
        self,
        name: &'static str,
        build: impl Fn(P, RampController, &Setup<'_>) -> Result<C, Invalid> + Send + Sync + 'static,
    ) -> Self {
        let others = self.wire;
        let wire = move |scenario: &Scenario<Settings>, homes, setup: Setup<'_>, peers: &Peers| {
            let settings = &scenario.application;
            if settings.controller.name.as_deref() != Some(name) {
                return others(scenario, homes, setup, peers);
            }
            let is_alone = settings.controller.model.is_none();
            Invalid::unless(is_alone, "controller.model", "is beside `name`", "keep one of them")?;
            let parameters = scenario.table(&["controller", "parameters"])?;
            let participants = Participants::with(settings, &homes, &setup, |ramp| {
                Ok(Box::new(build(parameters, ramp, &setup)?))
            })?;
            wire(scenario, homes, participants, setup, peers)
        };
        Self { wire: Arc::new(wire), ..self }
    }
}

impl Venue<MarketBid> {
    /// As [`Venue::new`], for the market.
    pub fn for_one_run(port: u16, announce: impl Fn(SocketAddr) + Send + Sync + 'static) -> Self {
        Self::new(Registration::market_bid(), port, announce)
    }
}

/// Wires the market with each of `peers` in its role, and with the `local` participants in the rest.
fn wire(
    scenario: &Scenario<Settings>,
    homes: Homes,
    mut local: Participants,
    setup: Setup<'_>,
    peers: &Peers,
) -> Result<MarketBid, Invalid> {
    let (settings, hosts) = (&scenario.application, setup.directory.hosts());
    let (market, helics) = (&settings.market, &settings.helics);
    let playing = |role| peers.participants.iter().filter(move |it| it.plays(role)).cloned();
    for participant in &peers.participants {
        participant.welcome()["market"] = describe_market(market, homes.hosts().len());
    }
    if playing(CONTROLLER).next().is_some() {
        let ramp = RampController::new(settings, setup.population, hosts, setup.seed)?;
        for it in playing(CONTROLLER) {
            describe_homes(&it.homes, &homes, &ramp, &mut it.welcome()["homes"]);
        }
        local.controller = local.controller.map(|built_in| {
            Box::new(Controllers::new(built_in, playing(CONTROLLER), homes.hosts())) as _
        });
    }
    if let Some(participant) = playing(AUCTION).next() {
        if helics.auction.destination.is_some() {
            let both =
                Invalid::new("role", "is taken by `helics.auction`", "a run has one auction");
            return Err(both.under(&participant.name).under("participants"));
        }
        local.auctioneer = Box::new(RemoteAuction::new(participant, settings));
    }
    if let Some(federate) = &peers.federate {
        if helics.auction.destination.is_some() {
            let auction =
                FederatedAuction::new(federate.clone(), market, homes.hosts(), hosts.clone());
            local.auctioneer = Box::new(auction);
        }
        if helics.publish.price.is_some() {
            local.auctioneer = Box::new(Announced::new(local.auctioneer, federate.clone(), market));
        }
    }
    MarketBid::new(settings, homes, local, setup)
}

/// The `market` of a welcome, in a run of so many `homes`.
fn describe_market(market: &MarketSettings, homes: usize) -> Value {
    let prices = market.supply.iter().map(|step| step.price);
    let watts = market.supply.iter().map(|step| step.offered(homes).0);
    json!({
        "period_ns": market.period.as_nanos(),
        "bid_window_ns": market.bid_window.as_nanos(),
        "price_cap": market.price_cap,
        "initial_price": market.initial_price,
        "initial_deviation": market.initial_deviation,
        "statistics_window_ns": market.statistics_window.as_nanos(),
        "reply": market.reply,
        "without_bid": market.without_bid,
        "supply": { "price": Value::from_iter(prices), "quantity_w": Value::from_iter(watts) },
    })
}

/// Adds what `ramp` knows of each of `homes` to the `columns` of a controller's welcome.
fn describe_homes(homes: &[HostId], all: &Homes, ramp: &RampController, columns: &mut Value) {
    let column = |cell: fn(RampParameters) -> Value| {
        Value::from_iter(homes.iter().map(|&home| cell(ramp.parameters(home))))
    };
    *columns = json!({
        "name": columns["name"].take(),
        "range_low_k": column(|home| home.range_low.0.into()),
        "range_high_k": column(|home| home.range_high.0.into()),
        "ramp_low": column(|home| home.ramp_low.into()),
        "ramp_high": column(|home| home.ramp_high.into()),
        "response_timeout_ns": column(|home| home.response_timeout.as_nanos().into()),
        "on_timeout": column(|home| json!(home.on_timeout)),
        "attempts": column(|home| home.attempts.into()),
        "without_reply": column(|home| json!(home.without_reply)),
        "dispatch": column(|home| json!(home.dispatch)),
        "predictive_bidding": column(|home| home.predictive_bidding.into()),
        "deadband_k": Value::from_iter(homes.iter().map(|&home| all.deadband(home).0)),
    });
}
