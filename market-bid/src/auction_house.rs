//! The auction's side of the market: the auction, and its interface to the network.

use std::cell::Cell;
use std::rc::Rc;

use gridwitness_middleware::{Directory, Port, Topic, UnknownName};
use gridwitness_power_sim::engine::{Attribute, Engine, Module, Pass, Tick, Wiring};
use gridwitness_sim_core::observe::{Probe, SiteId};
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{HostId, HostRange, PerHost, SimTime, observe, recycle};

use crate::{
    AUCTION, Accounts, Auctioneer, Bid, Conditions, Delivery, Entry, MarketMessage, MarketSettings,
    Outcome, PRICES, Reply, Rounds,
};

/// How one round cleared.
#[derive(Clone, Copy, Debug, PartialEq)]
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
pub struct Arrivals {
    /// All of them.
    pub bids: u64,
    /// Those that came after their round had cleared.
    pub late: u64,
}

/// Conditions that are set from outside the run, in place of the scenario's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Imposed {
    /// See [`Conditions::wholesale_price`].
    pub wholesale_price: Option<f64>,
    /// See [`Conditions::capacity`].
    pub capacity: Option<Power>,
}

/// What the auction and its interface share.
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
            port: Port::new(AuctionInterface::NAME, probe),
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

/// The host of the [`Auctioneer`]: it hands over the bids, and closes each round on time.
struct Auction {
    rounds: Rounds,
    open_round: u32,
    /// The last round for which each home's bid came in time.
    last_round: PerHost<Option<u32>>,
    /// What the units of the open round's bidders drew as it began.
    bidders_running: Milliwatts,
    sites: SiteId,
}

#[observe(probe = tick)]
impl Auction {
    fn new(market: &MarketSettings, homes: HostRange) -> Self {
        Self {
            rounds: Rounds::of(market),
            open_round: 0,
            last_round: PerHost::filled(homes, None),
            bidders_running: Milliwatts::default(),
            sites: SiteId::UNEXPOSED,
        }
    }

    fn closing_time(&self) -> SimTime {
        self.rounds.close_of(self.open_round)
    }

    /// Clears `round`, and returns its price.
    #[observe(host: HostId = house.host, round, result)]
    fn clear(&mut self, round: u32, house: &mut AuctionHouse, tick: &mut Tick<'_>) -> Option<f64> {
        let (mut conditions, reading) = (house.conditions(), house.meter.read());
        let base_load = if house.bid_base_load { reading.base_load.0 } else { 0.0 };
        let silent = reading.units.less(std::mem::take(&mut self.bidders_running));
        conditions.unresponsive.0 += base_load + silent.0;
        let replies = house.outbox.update(house.host, tick);
        let outcome = house.auctioneer.clear(round, conditions, replies);
        let outcome = outcome.map_err(|cause| tick.fail(cause)).ok()?;
        house.latest = Some(RoundResult { round, at: tick.now(), conditions, outcome });
        Some(outcome.quote.price)
    }
}

impl Module<AuctionHouse> for Auction {
    fn name(&self) -> &'static str {
        "Auction"
    }

    fn wire(&mut self, house: &mut AuctionHouse, wiring: &mut Wiring<'_>) {
        house.inbox.watch(wiring.on(Pass::Sync));
        let postsync = wiring.on(Pass::Postsync);
        wiring.at_start(postsync);
        self.sites = Self::expose_sites(wiring.probe());
    }

    fn sync(&mut self, _: &[HostId], house: &mut AuctionHouse, tick: &mut Tick<'_>) {
        let replies = house.outbox.quietly(house.host);
        for bid in house.inbox.quietly(house.host).drain(..) {
            house.arrivals.bids += 1;
            house.arrivals.late += u64::from(bid.round < self.open_round);
            if bid.round == self.open_round
                && self.last_round[bid.home].replace(bid.round) != Some(bid.round)
            {
                self.bidders_running.add(bid.running);
            }
            if let Err(cause) = house.auctioneer.receive(bid, replies) {
                return tick.fail(cause);
            }
        }
        if !replies.is_empty() {
            house.outbox.update(house.host, tick);
        }
    }

    /// After `sync`, so that a bid which arrives at the closing instant still counts.
    fn postsync(&mut self, _: &[HostId], house: &mut AuctionHouse, tick: &mut Tick<'_>) {
        if tick.now() == self.closing_time() {
            self.clear(self.open_round, house, tick);
            self.open_round += 1;
        }
        tick.wake_at(house.host, self.closing_time());
    }
}

/// Polls for bids, and sends what is in the outbox.
struct AuctionInterface {
    homes: HostRange,
    prices: Topic,
}

impl AuctionInterface {
    const NAME: &str = "AuctionInterface";
}

impl Module<AuctionHouse> for AuctionInterface {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn wire(&mut self, house: &mut AuctionHouse, wiring: &mut Wiring<'_>) {
        let presync = wiring.on(Pass::Presync);
        wiring.on_input(presync);
        house.outbox.watch(wiring.on(Pass::Commit));
    }

    fn presync(&mut self, _: &[HostId], house: &mut AuctionHouse, tick: &mut Tick<'_>) {
        while let Some(envelope) = house.port.poll(tick) {
            if let MarketMessage::Bid { round, attempt, order, running } = envelope.message {
                let (home, at) = (envelope.from, tick.now());
                let bid = Bid { home, round, attempt, order, running, at };
                house.inbox.update(house.host, tick).push(bid);
            }
        }
    }

    fn commit(&mut self, _: &[HostId], house: &mut AuctionHouse, tick: &mut Tick<'_>) {
        let replies = house.outbox.quietly(house.host);
        for &Reply { home, round, attempt, quote, award } in &*replies {
            let reply = MarketMessage::BidRsp { round, attempt, quote, award };
            match home {
                None => house.port.send(house.host, self.prices, reply, tick),
                Some(home) if self.homes.contains(home) => {
                    house.port.send(house.host, home, reply, tick)
                }
                Some(HostId(number)) => {
                    return tick.fail(format!("there is no home number {number} to reply to"));
                }
            }
        }
        recycle(replies);
    }
}

/// What all homes drew as the present round began, from which the auction learns the load that
/// nobody bids for. It reads this directly, as at a substation: no network fault can reach it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Meter(Rc<Cell<Reading>>);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reading {
    pub(crate) base_load: Power,
    pub(crate) units: Milliwatts,
}

impl Meter {
    pub(crate) fn write(&self, reading: Reading) {
        self.0.set(reading);
    }

    pub(crate) fn read(&self) -> Reading {
        self.0.get()
    }
}

/// A sum of loads, from which its parts can be taken again in any order with nothing left over.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Milliwatts(i64);

impl Milliwatts {
    #[inline]
    pub(crate) fn add(&mut self, load: Power) {
        self.0 += (load.0 * 1e3) as i64;
    }

    pub(crate) fn less(self, part: Self) -> Power {
        Power((self.0 - part.0) as f64 / 1e3)
    }
}
