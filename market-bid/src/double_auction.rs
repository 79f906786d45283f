//! The built-in auctioneer.

use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{Failure, HostRange, PerHost};

use crate::statistics::PriceStatistics;
use crate::{
    Auctioneer, Bid, Book, MarketSettings, Order, Outcome, Quote, Reply, ReplyMode, SupplyStep,
};

/// Clears each round's bids against a fixed supply curve, and answers a late bid at once.
#[derive(Clone, Debug)]
pub struct DoubleAuction {
    price_cap: f64,
    supply: Vec<Order>,
    mode: ReplyMode,
    /// Each home's latest bid for the open round, with its attempt.
    bids: PerHost<Option<(u16, Order)>>,
    book: Book,
    statistics: PriceStatistics,
    /// By round, for answering late bids. The open round is the first that has none.
    quotes: Vec<Quote>,
}

impl DoubleAuction {
    /// An auction for `homes`, before its first round.
    pub fn new(market: &MarketSettings, homes: HostRange) -> Self {
        let offer = |step: &SupplyStep| Order {
            price: step.price,
            quantity: step.per_home.0 * homes.len() as f64,
        };
        Self {
            price_cap: market.price_cap,
            supply: market.supply.iter().map(offer).collect(),
            mode: market.reply,
            bids: PerHost::filled(homes, None),
            book: Book::new(market.price_cap),
            statistics: PriceStatistics::new(market),
            quotes: Vec::new(),
        }
    }
}

impl Auctioneer for DoubleAuction {
    fn receive(&mut self, bid: Bid, replies: &mut Vec<Reply>) -> Result<(), Failure> {
        let Bid { home, round, attempt, order } = bid;
        if round as usize == self.quotes.len() {
            self.bids[home] = Some((attempt, order));
        } else if let Some(&quote) = self.quotes.get(round as usize) {
            replies.push(Reply { home: Some(home), round, attempt, quote });
        }
        Ok(())
    }

    fn clear(
        &mut self,
        round: u32,
        unresponsive: Power,
        replies: &mut Vec<Reply>,
    ) -> Result<Outcome, Failure> {
        self.book.buy(Order { price: self.price_cap, quantity: unresponsive.0 });
        let mut bids = 0;
        for &(_, order) in self.bids.values().iter().flatten() {
            self.book.buy(order);
            bids += 1;
        }
        self.supply.iter().for_each(|&order| self.book.sell(order));
        let clearing = self.book.clear();
        let quote = self.statistics.quote(clearing.price);
        self.quotes.push(quote);

        for (home, bid) in self.bids.iter_mut() {
            if let (Some((attempt, _)), ReplyMode::Unicast) = (bid.take(), self.mode) {
                replies.push(Reply { home: Some(home), round, attempt, quote });
            }
        }
        if self.mode == ReplyMode::Broadcast {
            replies.push(Reply { home: None, round, attempt: 0, quote });
        }
        Ok(Outcome { bids, clearing, quote })
    }
}
