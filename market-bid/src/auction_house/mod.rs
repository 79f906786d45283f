//! The auction's side of the market: the auction, and its interface to the network.

mod auction;
mod interface;

use gridwitness_middleware::{Directory, Port, UnknownName};
use gridwitness_power_sim::engine::{Attribute, Engine};
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{HostId, HostRange, PerHost, SimTime};

use crate::meter::Meter;
use crate::{AUCTION, Accounts, Auctioneer, Bid, Conditions, Delivery, Entry, MarketMessage};
use crate::{MarketSettings, Outcome, PRICES, Reply};
use auction::Auction;
use interface::AuctionInterface;

/// How one round cleared.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub struct RoundResult {
    /// The round's number.
    pub round: u32,
    /// When it cleared.
    pub at: SimTime,
    /// What it cleared under.
    pub conditions: Conditions,
    /// What the auctioneer made of it.
    pub outcome: Outcome,
}

/// How many bids have reached the auction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct Arrivals {
    /// All of them.
    pub bids: u64,
    /// Those that came after their round had cleared.
    pub late: u64,
}

/// Conditions that are set from outside the run, in place of the scenario's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[doc(hidden)]
pub struct Imposed {
    /// See [`Conditions::wholesale_price`].
    pub wholesale_price: Option<f64>,
    /// See [`Conditions::capacity`].
    pub capacity: Option<Power>,
}

/// What the auction and its interface share.
#[doc(hidden)]
pub struct AuctionHouse {
    host: HostId,
    auctioneer: Box<dyn Auctioneer>,
    meter: Meter,
    bid_base_load: bool,
    port: Port<MarketMessage>,
    inbox: Attribute<Vec<Bid>>,
    outbox: Attribute<Vec<Reply>>,
    conditions: Conditions,
    imposed: Imposed,
    latest: Option<RoundResult>,
    arrivals: Arrivals,
}

impl AuctionHouse {
    /// Puts `auctioneer` on a tick engine, to serve `homes`.
    pub fn wire(
        auctioneer: Box<dyn Auctioneer>,
        market: &MarketSettings,
        homes: HostRange,
        directory: &mut Directory,
        probe: &mut Probe,
    ) -> Result<Engine<Self>, UnknownName> {
        let host = directory.endpoint(AUCTION)?;
        let interface = AuctionInterface { homes, prices: directory.advertise(PRICES) };
        let auction = Auction::new(market, homes);
        let shared = Self {
            host,
            auctioneer,
            meter: Meter::default(),
            bid_base_load: market.bid_base_load,
            port: AuctionInterface::port(probe),
            inbox: Attribute::new(PerHost::new(host, vec![Vec::new()])),
            outbox: Attribute::new(PerHost::new(host, vec![Vec::new()])),
            conditions: Conditions::default(),
            imposed: Imposed::default(),
            latest: None,
            arrivals: Arrivals::default(),
        };
        Ok(Engine::new(host.into(), shared, vec![Box::new(interface), Box::new(auction)], probe))
    }

    pub(crate) fn meter(&self) -> Meter {
        self.meter.clone()
    }

    /// Sets what the coming rounds clear under. The homes' own unresponsive load is added to it.
    pub fn set_conditions(&mut self, conditions: Conditions) {
        self.conditions = conditions;
    }

    /// What overrides those conditions.
    pub fn imposed(&mut self) -> &mut Imposed {
        &mut self.imposed
    }

    /// What the next round will clear under.
    pub fn conditions(&self) -> Conditions {
        Conditions {
            wholesale_price: self.imposed.wholesale_price.or(self.conditions.wholesale_price),
            capacity: self.imposed.capacity.or(self.conditions.capacity),
            ..self.conditions
        }
    }

    /// The last round that cleared.
    pub fn latest(&self) -> Option<&RoundResult> {
        self.latest.as_ref()
    }

    /// The `result` of that round, with the surplus of only what was delivered: to the homes of
    /// `accounts` since their last settlement but one, and as `other_load`.
    pub fn settle(
        &self,
        mut result: RoundResult,
        accounts: &Accounts,
        other_load: Power,
    ) -> RoundResult {
        let units = accounts.unit_powers();
        let homes = match self.bid_base_load {
            true => accounts.total_power().0,
            false => units.values().iter().map(|power| power.0).sum(),
        };
        let delivery = Delivery { units, total: Power(homes + other_load.0) };
        result.outcome.clearing = self.auctioneer.settle(result.outcome.clearing, delivery);
        result
    }

    /// The orders of that round, if the auctioneer keeps them.
    pub fn book(&self) -> &[Entry] {
        self.auctioneer.book()
    }

    /// The bids that have arrived since this was last asked.
    pub fn take_arrivals(&mut self) -> Arrivals {
        std::mem::take(&mut self.arrivals)
    }
}

impl AsMut<Port<MarketMessage>> for AuctionHouse {
    #[inline]
    fn as_mut(&mut self) -> &mut Port<MarketMessage> {
        &mut self.port
    }
}
