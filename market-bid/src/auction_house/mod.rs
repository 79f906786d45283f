//! The auction's side of the market: the auction, and its interface to the network.

mod auction;
mod interface;

use gridwitness_middleware::{Directory, Port, UnknownName};
use gridwitness_power_sim::engine::{Attribute, Engine};
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{HostId, HostRange, PerHost, SimTime};

use crate::{AUCTION, Auctioneer, Bid, Conditions, Entry, MarketMessage, MarketSettings};
use crate::{Outcome, PRICES, Reply};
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
#[derive(Debug)]
#[doc(hidden)]
pub struct AuctionHouse {
    host: HostId,
    port: Port<MarketMessage>,
    inbox: Attribute<Vec<Bid>>,
    outbox: Attribute<Vec<Reply>>,
    conditions: Conditions,
    imposed: Imposed,
    latest: Option<RoundResult>,
    book: Vec<Entry>,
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
        let auction = Auction::new(market, auctioneer);
        let shared = Self {
            host,
            port: AuctionInterface::port(probe),
            inbox: Attribute::new(PerHost::new(host, vec![Vec::new()])),
            outbox: Attribute::new(PerHost::new(host, vec![Vec::new()])),
            conditions: Conditions::default(),
            imposed: Imposed::default(),
            latest: None,
            book: Vec::new(),
            arrivals: Arrivals::default(),
        };
        Ok(Engine::new(host.into(), shared, vec![Box::new(interface), Box::new(auction)], probe))
    }

    /// Sets what the coming rounds clear under.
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

    /// The orders of that round, if the auctioneer keeps them.
    pub fn book(&self) -> &[Entry] {
        &self.book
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
