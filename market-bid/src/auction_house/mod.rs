//! The auction's side of the market: the auction, and its interface to the network.

mod auction;
mod interface;

use gridwitness_middleware::{Directory, Port, UnknownName};
use gridwitness_power_sim::engine::{Attribute, Engine};
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{HostId, HostRange, PerHost, SimTime};

use crate::{AUCTION, Auctioneer, Bid, MarketMessage, MarketSettings, Outcome, PRICES, Reply};
use auction::Auction;
use interface::AuctionInterface;

/// How one round cleared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RoundResult {
    /// The round's number.
    pub round: u32,
    /// When it cleared.
    pub at: SimTime,
    /// What the auctioneer made of it.
    pub outcome: Outcome,
}

/// What the auction and its interface share.
#[derive(Debug)]
pub struct AuctionHouse {
    host: HostId,
    port: Port<MarketMessage>,
    inbox: Attribute<Vec<Bid>>,
    outbox: Attribute<Vec<Reply>>,
    unresponsive: Power,
    latest: Option<RoundResult>,
    late_bids: u64,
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
            unresponsive: Power(0.0),
            latest: None,
            late_bids: 0,
        };
        Ok(Engine::new(host.into(), shared, vec![Box::new(interface), Box::new(auction)], probe))
    }

    /// Sets the load that nobody bids for. It enters the book at the price cap.
    pub fn set_unresponsive_load(&mut self, load: Power) {
        self.unresponsive = load;
    }

    /// The last round that cleared.
    pub fn latest(&self) -> Option<&RoundResult> {
        self.latest.as_ref()
    }

    /// How many bids arrived after their round had cleared.
    pub fn late_bids(&self) -> u64 {
        self.late_bids
    }
}

impl AsMut<Port<MarketMessage>> for AuctionHouse {
    #[inline]
    fn as_mut(&mut self) -> &mut Port<MarketMessage> {
        &mut self.port
    }
}
