//! The built-in auctioneer.

use gridwitness_sim_core::{Failure, HostId, HostRange, PerHost};

use crate::statistics::PriceStatistics;
use crate::{
    Auctioneer, Bid, Book, Clearing, Conditions, Entry, Order, Outcome, Party, Quote, Reply,
    ReplyMode, Settings, SupplyStep, WithoutBid,
};

/// Clears each round's bids against the supply curve, and answers a late bid at once.
#[derive(Clone, Debug)]
pub struct DoubleAuction {
    price_cap: f64,
    /// Cheapest first.
    supply: Vec<Order>,
    mode: ReplyMode,
    without_bid: WithoutBid,
    bids: PerHost<Option<Standing>>,
    book: Book,
    entries: Option<Vec<Entry>>,
    statistics: PriceStatistics,
    /// By round, for answering late bids. The open round is the first that has none.
    quotes: Vec<Quote>,
}

/// The last bid of a home that came in time.
#[derive(Clone, Copy, Debug)]
struct Standing {
    round: u32,
    attempt: u16,
    order: Order,
}

impl DoubleAuction {
    /// An auction for `homes`, before its first round.
    pub fn new(settings: &Settings, homes: HostRange) -> Self {
        let market = &settings.market;
        let offer =
            |step: &SupplyStep| Order { price: step.price, quantity: step.offered(homes.len()).0 };
        let mut supply = Vec::from_iter(market.supply.iter().map(offer));
        supply.sort_by(|a, b| a.price.total_cmp(&b.price));
        Self {
            price_cap: market.price_cap,
            supply,
            mode: market.reply,
            without_bid: market.without_bid,
            bids: PerHost::filled(homes, None),
            book: Book::new(market.price_cap),
            entries: settings.record.bids.then(Vec::new),
            statistics: PriceStatistics::new(market),
            quotes: Vec::new(),
        }
    }

    /// The supply curve, moved to start at the wholesale price, held at the price cap, and cut off
    /// at the capacity.
    fn offers(&self, conditions: Conditions) -> Vec<Order> {
        let cheapest = self.supply.first().map_or(0.0, |step| step.price);
        let mut left = conditions.capacity.map_or(f64::INFINITY, |capacity| capacity.0.max(0.0));
        let offer = |step: &Order| {
            let above = step.price - cheapest;
            let price = conditions.wholesale_price.map_or(step.price, |price| price + above);
            let quantity = step.quantity.min(left);
            left -= quantity;
            Order { price: price.min(self.price_cap), quantity }
        };
        self.supply.iter().map(offer).collect()
    }

    fn list(&self, round: u32, base: Order, offers: &[Order], clearing: &Clearing) -> Vec<Entry> {
        let homes = counted(&self.bids, round, self.without_bid).map(|(home, bid)| {
            (if bid.round == round { Party::Home(home) } else { Party::Absent(home) }, bid.order)
        });
        let (buyers, bids): (Vec<_>, Vec<_>) =
            [(Party::Unresponsive, base)].into_iter().chain(homes).unzip();
        let parties = buyers.into_iter().chain(std::iter::repeat(Party::Seller));
        let cleared =
            [clearing.allot(&bids, self.price_cap), clearing.allot(offers, -self.price_cap)];
        (parties.zip(bids.iter().chain(offers)).zip(cleared.concat()))
            .map(|((party, &order), cleared)| Entry::new(party, order, cleared))
            .collect()
    }
}

/// The bids that enter the book of `round`.
fn counted(
    bids: &PerHost<Option<Standing>>,
    round: u32,
    without_bid: WithoutBid,
) -> impl Iterator<Item = (HostId, Standing)> {
    let counts = move |bid: &Standing| bid.round == round || without_bid == WithoutBid::Reuse;
    bids.iter().filter_map(move |(home, bid)| Some((home, bid.filter(counts)?)))
}

impl Auctioneer for DoubleAuction {
    fn receive(&mut self, bid: Bid, replies: &mut Vec<Reply>) -> Result<(), Failure> {
        let Bid { home, round, attempt, order, .. } = bid;
        if round as usize == self.quotes.len() {
            self.bids[home] = Some(Standing { round, attempt, order });
        } else if let Some(&quote) = self.quotes.get(round as usize) {
            replies.push(Reply { home: Some(home), round, attempt, quote });
        }
        Ok(())
    }

    fn clear(
        &mut self,
        round: u32,
        conditions: Conditions,
        replies: &mut Vec<Reply>,
    ) -> Result<Outcome, Failure> {
        let base = Order { price: self.price_cap, quantity: conditions.unresponsive.0 };
        self.book.buy(base);
        let mut bids = 0;
        for (_, bid) in counted(&self.bids, round, self.without_bid) {
            self.book.buy(bid.order);
            bids += 1;
        }
        let offers = self.offers(conditions);
        offers.iter().for_each(|&order| self.book.sell(order));
        let clearing = self.book.clear();
        let quote = self.statistics.quote(clearing.price);
        self.quotes.push(quote);
        if self.entries.is_some() {
            self.entries = Some(self.list(round, base, &offers, &clearing));
        }

        match self.mode {
            ReplyMode::Broadcast => replies.push(Reply { home: None, round, attempt: 0, quote }),
            ReplyMode::Unicast => {
                replies.extend(counted(&self.bids, round, WithoutBid::Exclude).map(
                    |(home, bid)| Reply { home: Some(home), round, attempt: bid.attempt, quote },
                ));
            }
        }
        Ok(Outcome { bids, clearing, quote })
    }

    fn book(&self) -> &[Entry] {
        self.entries.as_deref().unwrap_or_default()
    }
}
