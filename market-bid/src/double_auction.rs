//! The built-in auctioneer, and the statistics of the prices that it quotes.

use gridwitness_power_sim::devices::Kind;
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{Failure, HostId, HostRange, PerHost};
use ordered_float::OrderedFloat;

use crate::book::PRICE_STEP;
use crate::message::TieBreak;
use crate::{
    Auctioneer, Award, Bid, Book, Clearing, Conditions, Delivery, Dispatch, Entry, MarketSettings,
    Order, Outcome, Party, Quote, Reply, ReplyMode, Settings, Steps, SupplyStep, WithoutBid,
};

/// The watts by which sums of the same bids, in different orders, may differ.
const ROUNDING: f64 = 1e-3;

/// Clears each round's bids against the supply curve, and answers a late bid at once.
#[derive(Clone, Debug)]
pub struct DoubleAuction {
    price_cap: f64,
    /// Cheapest first.
    supply: Vec<Order>,
    mode: ReplyMode,
    without_bid: WithoutBid,
    /// Whether a bid is served in full or not at all, since a unit cannot run in part.
    whole_bids: bool,
    export_limit: f64,
    bids: PerHost<Option<StandingBid>>,
    /// The orders of devices in the open round.
    buys: Vec<DeviceOrder>,
    sells: Vec<DeviceOrder>,
    /// What they gained in the round that cleared last, as buyers and as sellers.
    device_surplus: [f64; 2],
    book: Book,
    /// Those of the round that cleared last.
    offers: Vec<Order>,
    entries: Option<Vec<Entry>>,
    statistics: PriceStatistics,
    /// By round, for answering late bids. The open round is the first that has none.
    answers: Vec<(Quote, Award)>,
}

type DeviceOrder = (HostId, Kind, Order);

/// The last bid of a home that came in time.
#[derive(Clone, Copy, Debug)]
struct StandingBid {
    round: u32,
    attempt: u16,
    order: Order,
    running: Power,
}

impl StandingBid {
    fn tie_break(self, home: HostId, round: u32) -> TieBreak {
        TieBreak { home, round, running: self.running }
    }
}

impl DoubleAuction {
    /// An auction for `homes`, before its first round.
    pub fn new(settings: &Settings, homes: HostRange) -> Self {
        let market = &settings.market;
        let offer =
            |step: &SupplyStep| Order { price: step.price, quantity: step.offered(homes.len()).0 };
        let mut supply = Vec::from_iter(market.supply.iter().map(offer));
        supply.sort_by_key(|step| OrderedFloat(step.price));
        Self {
            price_cap: market.price_cap,
            supply,
            mode: market.reply,
            without_bid: market.without_bid,
            whole_bids: settings.controller.dispatch == Dispatch::Award,
            export_limit: market.export_limit.map_or(f64::INFINITY, |limit| limit.0),
            bids: PerHost::filled(homes, None),
            buys: Vec::new(),
            sells: Vec::new(),
            device_surplus: [0.0; 2],
            book: Book::new(market.price_cap),
            offers: Vec::new(),
            entries: settings.record.bids.then(Vec::new),
            statistics: PriceStatistics::new(settings),
            answers: Vec::new(),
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

    /// The grid's bid for what the homes offer, just below its own cheapest offer.
    fn export(&self, offered: f64, conditions: Conditions) -> Order {
        let capacity = conditions.capacity.map_or(f64::INFINITY, |capacity| capacity.0.max(0.0));
        // One more watt, so that the price is the grid's if it takes it all.
        let quantity = if offered > 0.0 { offered + 1.0 } else { 0.0 };
        let price = self.offers.first().map_or(0.0, |cheapest| cheapest.price) - PRICE_STEP;
        Order { price, quantity: quantity.min(self.export_limit).min(capacity) }
            .within(self.price_cap)
    }

    /// The tie-break of a home that has bid in `round`.
    fn tie_break(&self, home: HostId, round: u32) -> TieBreak {
        TieBreak { home, round, running: self.bids[home].map_or(Power(0.0), |bid| bid.running) }
    }

    /// Serves the bids at the price by rank, for as long as the next home's fit into what is left
    /// after the better ones. It gives what the homes and the `unresponsive` load then buy. With
    /// whole bids, the rest is not sold.
    fn serve_margin(
        &self,
        round: u32,
        [unresponsive, export]: [Order; 2],
        clearing: &mut Clearing,
    ) -> (Award, f64) {
        let (mut better, mut tied) = (unresponsive.quantity, Vec::new());
        let units =
            counted(&self.bids, round, self.without_bid).map(|(home, bid)| (home, bid.order));
        for (home, order) in units.chain(self.buys.iter().map(|&(home, _, order)| (home, order))) {
            better += if order.price > clearing.price { order.quantity } else { 0.0 };
            if order.price == clearing.price && order.quantity > 0.0 {
                tied.push((OrderedFloat(self.tie_break(home, round).rank()), order.quantity));
            }
        }
        tied.sort_by_key(|&(rank, _)| rank);
        let exported = if export.price > clearing.price { export.quantity } else { 0.0 };
        let (left, mut served) = (clearing.quantity - exported, 0.0);
        for own in tied.chunk_by(|one, other| one.0 == other.0) {
            let quantity: f64 = own.iter().map(|&(_, quantity)| quantity).sum();
            if better + served + quantity > left + ROUNDING {
                let award = Award::ByPrice { cutoff: own[0].0.0 };
                if !self.whole_bids {
                    return (award, left);
                }
                let asked: f64 = tied.iter().map(|&(_, quantity)| quantity).sum();
                (clearing.marginal_quantity, clearing.marginal_fraction) = (served, served / asked);
                return (award, left.min(better + served));
            }
            served += quantity;
        }
        let is_shared = export.price == clearing.price && export.quantity > 0.0;
        (Award::AT_OR_ABOVE_PRICE, if is_shared { left.min(better + served) } else { left })
    }

    /// The share that goes unsold of each offer at the price, and what the homes then sell, with
    /// the `surplus` that nobody offered.
    fn curtail(&self, surplus: Order, clearing: &Clearing) -> (f64, f64) {
        let homes = || self.sells.iter().map(|&(.., order)| order).chain([surplus]);
        let sold = |orders: &mut dyn Iterator<Item = Order>, curtailed| -> f64 {
            orders.map(|it| it.quantity * it.share_sold(clearing.price, curtailed)).sum()
        };
        let [most, least] =
            [0.0, 1.0].map(|share| sold(&mut homes().chain(self.offers.iter().copied()), share));
        let unsold = most - clearing.quantity;
        let curtailed = if unsold > ROUNDING { (unsold / (most - least)).min(1.0) } else { 0.0 };
        (curtailed, sold(&mut homes(), curtailed))
    }

    /// The devices' orders and what they traded, negative for what they offered.
    fn device_entries(
        &self,
        round: u32,
        price: f64,
        (award, curtailed): (Award, f64),
    ) -> impl Iterator<Item = Entry> {
        let buys = self.buys.iter().map(move |&(home, kind, order)| {
            let won = award.of(order, self.tie_break(home, round), price);
            Entry::new(Party::Device(home, kind), order, won.0)
        });
        buys.chain(self.sells.iter().map(move |&(home, kind, order)| {
            let offer = Order { quantity: -order.quantity, ..order };
            let sold = offer.quantity * order.share_sold(price, curtailed);
            Entry::new(Party::Device(home, kind), offer, sold + 0.0)
        }))
    }

    /// The book without its devices. The homes and the `base` load have `bought` so much.
    fn list(
        &self,
        round: u32,
        (base, bought): (Order, f64),
        clearing: &Clearing,
        award: Award,
    ) -> Vec<Entry> {
        let homes = counted(&self.bids, round, self.without_bid).map(|(home, bid)| {
            let party = if bid.round == round { Party::Home(home) } else { Party::Absent(home) };
            let won = award.of(bid.order, bid.tie_break(home, round), clearing.price);
            Entry::new(party, bid.order, won.0)
        });
        let unresponsive = Entry::new(Party::Unresponsive, base, base.quantity.min(bought));
        let mut entries = Vec::from_iter([unresponsive].into_iter().chain(homes));
        if !self.whole_bids {
            let bids = Vec::from_iter(entries.iter().map(|entry| entry.order));
            for (entry, share) in entries.iter_mut().zip(clearing.allot(&bids, self.price_cap)) {
                entry.cleared = share;
            }
        }
        let sold = self.offers.iter().zip(merit_order(&self.offers, clearing.quantity));
        entries.extend(sold.map(|(&offer, sold)| Entry::new(Party::Seller, offer, sold.quantity)));
        entries
    }
}

/// The bids that enter the book of `round`.
fn counted(
    bids: &PerHost<Option<StandingBid>>,
    round: u32,
    without_bid: WithoutBid,
) -> impl Iterator<Item = (HostId, StandingBid)> {
    let counts = move |bid: &StandingBid| bid.round == round || without_bid == WithoutBid::Reuse;
    bids.iter().filter_map(move |(home, bid)| Some((home, bid.filter(counts)?)))
}

/// What each of `offers`, which are sorted, supplies of `quantity`. Tied ones supply like shares.
fn merit_order(offers: &[Order], quantity: f64) -> impl Iterator<Item = Order> {
    let mut quantity = quantity.max(0.0);
    offers.chunk_by(|a, b| a.price == b.price).flat_map(move |tied| {
        let offered: f64 = tied.iter().map(|offer| offer.quantity).sum();
        let share = if offered > quantity { quantity / offered } else { 1.0 };
        quantity = (quantity - offered).max(0.0);
        tied.iter().map(move |offer| Order { quantity: offer.quantity * share, ..*offer })
    })
}

impl Auctioneer for DoubleAuction {
    fn receive(&mut self, bid: Bid, replies: &mut Vec<Reply>) -> Result<(), Failure> {
        let Bid { home, round, attempt, order, running, .. } = bid;
        if round as usize == self.answers.len() {
            let order = order.within(self.price_cap);
            self.bids[home] = Some(StandingBid { round, attempt, order, running });
        } else if let Some(&(quote, award)) = self.answers.get(round as usize) {
            let won = match self.bids[home] {
                Some(bid) if bid.round == round => {
                    award.of(bid.order, bid.tie_break(home, round), quote.price)
                }
                // It was cleared as unresponsive, for what it then drew.
                Some(bid) if bid.round + 1 >= round => running,
                // To carry on for good would ignore comfort, and to follow each price would swing the load.
                _ => Power(if order.price >= quote.mean { order.quantity } else { 0.0 }),
            };
            let award = Award::Fixed(won);
            replies.push(Reply::new(Some(home), round, attempt, quote).with_award(award));
        }
        Ok(())
    }

    fn clear(
        &mut self,
        round: u32,
        conditions: Conditions,
        replies: &mut Vec<Reply>,
    ) -> Result<Outcome, Failure> {
        // A reused bid stands for a unit that the meter has counted too.
        let reused =
            counted(&self.bids, round, self.without_bid).filter(|(_, bid)| bid.round != round);
        let twice: f64 = reused.map(|(_, bid)| bid.running.0).sum();
        let base =
            Order { price: self.price_cap, quantity: (conditions.unresponsive.0 - twice).max(0.0) };
        self.book.buy(base);
        let mut bids = 0;
        for (_, bid) in counted(&self.bids, round, self.without_bid) {
            self.book.buy(bid.order);
            bids += 1;
        }
        self.offers = self.offers(conditions);
        self.offers.iter().for_each(|&order| self.book.sell(order));
        self.buys.iter().for_each(|&(.., order)| self.book.buy(order));
        self.sells.iter().for_each(|&(.., order)| self.book.sell(order));
        let surplus =
            Order { price: -self.price_cap, quantity: (-conditions.unresponsive.0).max(0.0) };
        let offered = self.sells.iter().fold(surplus.quantity, |sum, it| sum + it.2.quantity);
        let export = self.export(offered, conditions);
        self.book.sell(surplus);
        self.book.buy(export);

        let mut clearing = self.book.clear();
        let (award, bought) = self.serve_margin(round, [base, export], &mut clearing);
        let (curtailed, sold) = self.curtail(surplus, &clearing);
        // The results are of the trade between the homes and the grid.
        clearing.quantity = bought - sold;
        clearing.demand -= export.quantity;
        clearing.supply -= offered;
        let (price, cap) = (clearing.price, self.price_cap);
        // With nothing offered and nothing asked for, as in a blackout, the price means nothing.
        let quote = match clearing.supply == 0.0 && clearing.demand == 0.0 {
            true => self.statistics.beside(price),
            false => self.statistics.quote(price),
        };
        self.answers.push((quote, award));
        let devices = || self.device_entries(round, price, (award, curtailed));
        let entries = self.entries.is_some().then(|| {
            let mut entries = self.list(round, (base, bought), &clearing, award);
            let exported = Entry::new(Party::Export, export, (sold - bought).max(0.0));
            entries.extend(devices().chain((offered > 0.0).then_some(exported)));
            entries
        });
        let mut device_surplus = [0.0; 2];
        for Entry { order, cleared, .. } in devices() {
            let gain =
                Order { quantity: cleared.abs(), ..order }.surplus(price, cap.copysign(cleared));
            device_surplus[usize::from(cleared < 0.0)] += gain;
        }
        (self.entries, self.device_surplus) = (entries, device_surplus);
        let has_steps = !(self.buys.is_empty() && self.sells.is_empty());
        self.buys.clear();
        self.sells.clear();

        let common = Reply::new(None, round, 0, quote).with_curtailed(curtailed);
        let reply = |home, attempt, award| Reply { home, attempt, award, ..common };
        match self.mode {
            ReplyMode::Broadcast => replies.push(reply(None, 0, award)),
            ReplyMode::Unicast => {
                let bidders = counted(&self.bids, round, WithoutBid::Exclude);
                replies.extend(bidders.map(|(home, bid)| {
                    let won = award.of(bid.order, bid.tie_break(home, round), quote.price);
                    reply(
                        Some(home),
                        bid.attempt,
                        if has_steps { award } else { Award::Fixed(won) },
                    )
                }));
            }
        }
        Ok(Outcome { bids, clearing, quote })
    }

    fn waits_for_close(&self) -> bool {
        true
    }

    /// Under the plain ramp, no award is obeyed.
    fn takes_steps(&self) -> bool {
        self.whole_bids
    }

    fn receive_steps(&mut self, home: HostId, steps: &Steps) {
        for (kind, step) in Kind::ALL.into_iter().zip(&steps.each) {
            for (orders, order) in [(&mut self.buys, step.buy), (&mut self.sells, step.sell)] {
                if order.quantity > 0.0 {
                    orders.push((home, kind, order));
                }
            }
        }
    }

    fn book(&self) -> &[Entry] {
        self.entries.as_deref().unwrap_or_default()
    }

    /// A home gains only on as much of its bid as its unit used, and the dearest sellers lose what
    /// nobody took.
    fn settle(&self, mut clearing: Clearing, delivery: Delivery<'_>) -> Clearing {
        let round = (self.answers.len() as u32).saturating_sub(1);
        let used = counted(&self.bids, round, self.without_bid).map(
            |(home, StandingBid { order, .. })| Order {
                quantity: order.quantity.min(delivery.units[home].0),
                ..order
            },
        );
        let sold = merit_order(&self.offers, clearing.quantity.min(delivery.total.0));
        let (price, cap) = (clearing.price, self.price_cap);
        let [buyers, sellers] = self.device_surplus;
        clearing.buyer_surplus = used.fold(buyers, |sum, order| sum + order.surplus(price, cap));
        clearing.seller_surplus = sold.fold(sellers, |sum, order| sum + order.surplus(price, -cap));
        clearing
    }
}

/// The rolling mean and standard deviation of the cleared price.
///
/// The window starts full of the initial price, and the initial deviation stands until the last
/// of those has left it.
#[derive(Clone, Debug)]
pub struct PriceStatistics {
    initial: Quote,
    /// Prices from here up are left out. The cap is no bidder's value, and one round at it would
    /// widen every ramp, and so raise prices, for days.
    ignored_from: f64,
    /// A ring of prices less the initial one, which keeps the sums small.
    window: Vec<f64>,
    seen: usize,
    sum: f64,
    sum_of_squares: f64,
}

impl PriceStatistics {
    /// The statistics before the first clearing.
    pub fn new(settings: &Settings) -> Self {
        let market = &settings.market;
        Self {
            initial: Quote::initial(market),
            ignored_from: match settings.controller.dispatch {
                Dispatch::Award => market.price_cap,
                Dispatch::Setpoint => f64::INFINITY,
            },
            window: vec![0.0; market.window() as usize],
            seen: 0,
            sum: 0.0,
            sum_of_squares: 0.0,
        }
    }

    /// Takes in a new price, and quotes it with the statistics that include it.
    pub fn quote(&mut self, price: f64) -> Quote {
        if price < self.ignored_from {
            self.add(price);
        }
        self.beside(price)
    }

    /// Quotes `price` with the statistics as they are.
    pub(crate) fn beside(&self, price: f64) -> Quote {
        let size = self.window.len();
        let mean = self.sum / size as f64;
        let variance = (self.sum_of_squares / size as f64 - mean * mean).max(0.0);
        let deviation = if self.seen < size { self.initial.deviation } else { variance.sqrt() };
        Quote { price, mean: self.initial.price + mean, deviation }
    }

    fn add(&mut self, price: f64) {
        let (size, newest) = (self.window.len(), price - self.initial.price);
        let oldest = std::mem::replace(&mut self.window[self.seen % size], newest);
        self.seen += 1;
        if self.seen.is_multiple_of(size) {
            // Start afresh once a lap, so that rounding cannot build up.
            self.sum = self.window.iter().sum();
            self.sum_of_squares = self.window.iter().map(|x| x * x).sum();
        } else {
            self.sum += newest - oldest;
            self.sum_of_squares += newest * newest - oldest * oldest;
        }
    }
}

impl Quote {
    /// What everybody assumes before the first clearing.
    pub fn initial(market: &MarketSettings) -> Self {
        Self::new(market.initial_price, market.initial_price, market.initial_deviation)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two rounds long, and full of ones.
    fn statistics() -> PriceStatistics {
        let mut settings = Settings::default();
        let market = &mut settings.market;
        (market.initial_price, market.initial_deviation, market.price_cap) = (1.0, 7.0, 10.0);
        market.statistics_window = market.period * 2;
        PriceStatistics::new(&settings)
    }

    #[test]
    fn the_window_fills_and_then_rolls() {
        let mut statistics = statistics();
        let quotes = [3.0, 5.0, 9.0, 9.0].map(|price| statistics.quote(price));
        assert_eq!(quotes.map(|quote| quote.mean), [2.0, 4.0, 7.0, 9.0]);
        assert_eq!(quotes.map(|quote| quote.deviation), [7.0, 1.0, 2.0, 0.0]);
    }

    #[test]
    fn a_round_at_the_cap_is_left_out() {
        let mut statistics = statistics();
        let quotes = [3.0, 10.0, 5.0].map(|price| statistics.quote(price));
        assert_eq!(quotes.map(|quote| quote.mean), [2.0, 2.0, 4.0]);
    }
}
