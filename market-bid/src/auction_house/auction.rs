//! Collects each round's bids, clears them, and answers.

use gridwitness_middleware::Topic;
use gridwitness_power_sim::engine::{Module, Pass, Tick, Wiring};
use gridwitness_sim_core::observe::SiteId;
use gridwitness_sim_core::{Duration, HostId, HostRange, PerHost, SimTime, observe};

use super::{AuctionHouse, ReceivedBid, RoundResult};
use crate::rounds::Rounds;
use crate::statistics::PriceStatistics;
use crate::{Book, MarketMessage, MarketSettings, Order, Quote, ReplyMode};

pub(super) struct Auction {
    rounds: Rounds,
    bid_window: Duration,
    price_cap: f64,
    supply: Vec<Order>,
    broadcast: Option<Topic>,
    /// Each home's latest bid for the open round, with its attempt.
    bids: PerHost<Option<(u16, Order)>>,
    book: Book,
    statistics: PriceStatistics,
    /// By round, for answering late bids. The open round is the first that has none.
    quotes: Vec<Quote>,
    sites: SiteId,
}

#[observe(probe = tick)]
impl Auction {
    pub(super) fn new(market: &MarketSettings, homes: HostRange, prices: Topic) -> Self {
        let offer = |step: &crate::SupplyStep| Order {
            price: step.price,
            quantity: step.per_home.0 * homes.len() as f64,
        };
        Self {
            rounds: Rounds { period: market.period },
            bid_window: market.bid_window,
            price_cap: market.price_cap,
            supply: market.supply.iter().map(offer).collect(),
            broadcast: (market.reply == ReplyMode::Broadcast).then_some(prices),
            bids: PerHost::filled(homes, None),
            book: Book::new(market.price_cap),
            statistics: PriceStatistics::new(market),
            quotes: Vec::new(),
            sites: SiteId::UNEXPOSED,
        }
    }

    fn open_round(&self) -> u32 {
        self.quotes.len() as u32
    }

    fn closing_time(&self) -> SimTime {
        self.rounds.start_of(self.open_round()) + self.bid_window
    }

    /// Clears the open round, and returns its price.
    #[observe(host: HostId = house.host, round, result)]
    fn clear(&mut self, round: u32, house: &mut AuctionHouse, tick: &mut Tick<'_>) -> f64 {
        self.book.buy(Order { price: self.price_cap, quantity: house.unresponsive.0 });
        let mut bids = 0;
        for &(_, order) in self.bids.values().iter().flatten() {
            self.book.buy(order);
            bids += 1;
        }
        self.supply.iter().for_each(|&order| self.book.sell(order));
        let clearing = self.book.clear();
        let quote = self.statistics.quote(clearing.price);
        self.quotes.push(quote);
        house.latest = Some(RoundResult { round, at: tick.now(), bids, clearing, quote });

        let outbox = house.outbox.update(house.host, tick);
        let reply = |attempt| MarketMessage::BidRsp { round, attempt, quote };
        outbox.extend(self.broadcast.map(|topic| (topic.into(), reply(0))));
        for (home, bid) in self.bids.iter_mut() {
            if let (Some((attempt, _)), None) = (bid.take(), self.broadcast) {
                outbox.push((home.into(), reply(attempt)));
            }
        }
        clearing.price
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
        for ReceivedBid { home, round, attempt, order } in house.inbox.quietly(house.host).drain(..)
        {
            if round == self.open_round() {
                self.bids[home] = Some((attempt, order));
            } else if let Some(&quote) = self.quotes.get(round as usize) {
                house.late_bids += 1;
                let reply = MarketMessage::BidRsp { round, attempt, quote };
                house.outbox.update(house.host, tick).push((home.into(), reply));
            }
        }
    }

    /// After `sync`, so that a bid which arrives at the closing instant still counts.
    fn postsync(&mut self, _: &[HostId], house: &mut AuctionHouse, tick: &mut Tick<'_>) {
        if tick.now() == self.closing_time() {
            self.clear(self.open_round(), house, tick);
        }
        tick.wake_at(house.host, self.closing_time());
    }
}
