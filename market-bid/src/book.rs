//! The uniform-price double auction.
//!
//! The rules are GridLAB-D's, except in the few cases where its price is not one at which the bids
//! would trade the cleared quantity.

use gridwitness_sim_core::sort_keyed;

/// The step by which a price beats a bid that must stay out.
pub(crate) const PRICE_STEP: f64 = 0.0001;

/// An offer to buy or to sell.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Order {
    /// The most that a buyer pays, or the least that a seller accepts, per kWh.
    pub price: f64,
    /// How much, in watts.
    pub quantity: f64,
}

impl Order {
    /// The same order, at a price within plus and minus `cap`.
    #[inline]
    pub(crate) fn within(self, cap: f64) -> Self {
        Self { price: self.price.clamp(-cap, cap), ..self }
    }

    /// The share of an offer that is sold at `price`, if so much of those at that price is `curtailed`.
    pub(crate) fn share_sold(self, price: f64, curtailed: f64) -> f64 {
        if self.price == price { 1.0 - curtailed } else { f64::from(self.price < price) }
    }

    /// What it gains in an hour of trade at `price`. `limit` is the best price of its side, the cap
    /// or its negative; an order there states no value, and gains nothing.
    pub fn surplus(self, price: f64, limit: f64) -> f64 {
        let side = limit.signum();
        let gain = (self.price - price) * side;
        if gain > 0.0 && self.price * side < limit.abs() { gain * self.quantity / 1e3 } else { 0.0 }
    }
}

/// How supply met demand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClearingType {
    /// Nothing was traded.
    Null,
    /// The buyers at the price were served in part.
    MarginalBuyer,
    /// The sellers at the price were used in part.
    MarginalSeller,
    /// The quantities matched, and the price lies between the bids.
    MarginalPrice,
    /// Quantities and prices both matched.
    Exact,
    /// Unresponsive demand, or must-run supply, could not all be met.
    Failure,
    /// An auction in another federate cleared it, and did not say how.
    Outside,
}

impl ClearingType {
    /// The type's name in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::MarginalBuyer => "marginal_buyer",
            Self::MarginalSeller => "marginal_seller",
            Self::MarginalPrice => "marginal_price",
            Self::Exact => "exact",
            Self::Failure => "failure",
            Self::Outside => "outside",
        }
    }
}

/// The outcome of a book. Quantities are in watts.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Clearing {
    /// How supply met demand.
    pub kind: ClearingType,
    /// The price that everybody trades at.
    pub price: f64,
    /// How much is traded.
    pub quantity: f64,
    /// How much of that goes to the marginal bids: those at the price, on the side served in part.
    pub marginal_quantity: f64,
    /// The share of its quantity that each marginal bid gets.
    pub marginal_fraction: f64,
    /// All that buyers asked for.
    pub demand: f64,
    /// All that sellers offered.
    pub supply: f64,
    /// What buyers would have paid beyond the price, for an hour of this trade. A bid at the cap
    /// states no value, and counts for nothing.
    pub buyer_surplus: f64,
    /// What sellers get beyond what they asked, likewise.
    pub seller_surplus: f64,
}

impl Clearing {
    /// A trade of `quantity` at `price`, in which all else is zero until it is set.
    pub fn new(kind: ClearingType, price: f64, quantity: f64) -> Self {
        Self {
            kind,
            price,
            quantity,
            marginal_quantity: 0.0,
            marginal_fraction: 0.0,
            demand: 0.0,
            supply: 0.0,
            buyer_surplus: 0.0,
            seller_surplus: 0.0,
        }
    }

    /// Whether load that buys at any price, up to `cap`, went unserved, or supply that must run
    /// went unsold.
    pub fn has_failed(&self, cap: f64) -> bool {
        // With no supply at all, nothing trades; the price shows whether anything had to.
        self.kind == ClearingType::Failure || (self.kind == ClearingType::Null && self.price >= cap)
    }

    /// How much each order of one side trades: the better ones all, and those at the price a like
    /// share of the rest. `limit` is the best price of that side, the cap or its negative.
    pub(crate) fn allot(&self, orders: &[Order], limit: f64) -> Vec<f64> {
        let cap = limit.abs();
        let gain = |order: &Order| (order.price.clamp(-cap, cap) - self.price) * limit.signum();
        let better = total(orders.iter().filter(|order| gain(order) > 0.0).copied());
        let tied = total(orders.iter().filter(|order| gain(order) == 0.0).copied());
        let allot = |order: &Order| match gain(order) {
            0.0 if tied > 0.0 => order.quantity * ((self.quantity - better) / tied).clamp(0.0, 1.0),
            gain => order.quantity * f64::from(gain > 0.0),
        };
        orders.iter().map(allot).collect()
    }
}

/// The orders of one round.
#[derive(Clone, Debug)]
pub struct Book {
    cap: f64,
    buyers: Vec<Order>,
    sellers: Vec<Order>,
}

/// Where the curves cross.
struct Crossing {
    quantity: f64,
    /// Set if the last buyer or seller is left partly served.
    partial: Option<ClearingType>,
    last_buyer: f64,
    last_seller: f64,
    /// The best prices that stay out; infinitely bad if there are none.
    next_buyer: f64,
    next_seller: f64,
}

impl Book {
    /// An empty book whose prices stay within plus and minus `cap`.
    pub fn new(cap: f64) -> Self {
        Self { cap, buyers: Vec::new(), sellers: Vec::new() }
    }

    /// Adds a buyer. One at the cap is unresponsive.
    #[inline]
    pub fn buy(&mut self, order: Order) {
        self.buyers.extend(self.admit(order));
    }

    /// Adds a seller. One at minus the cap must run.
    pub fn sell(&mut self, order: Order) {
        self.sellers.extend(self.admit(order));
    }

    #[inline]
    fn admit(&self, order: Order) -> Option<Order> {
        (order.quantity > 0.0).then(|| order.within(self.cap))
    }

    /// Finds the price and quantity, and empties the book.
    pub fn clear(&mut self) -> Clearing {
        sort(&mut self.buyers, descending);
        self.sellers.reverse();
        sort(&mut self.sellers, |price| !descending(price));

        let (kind, price, quantity) = match self.cross() {
            None => (ClearingType::Null, self.price_without_trade(), 0.0),
            Some(crossing) => {
                let (kind, price) =
                    self.failure(crossing.quantity).unwrap_or_else(|| crossing.price(self.cap));
                (kind, price, crossing.quantity)
            }
        };
        let price = price.clamp(-self.cap, self.cap);
        let mut clearing = Clearing::new(kind, price, quantity);
        (clearing.marginal_quantity, clearing.marginal_fraction) = match kind {
            ClearingType::MarginalBuyer => margin(&self.buyers, price, quantity),
            ClearingType::MarginalSeller => margin(&self.sellers, price, quantity),
            _ => (0.0, 0.0),
        };
        clearing.buyer_surplus = surplus(&self.buyers, price, self.cap);
        clearing.seller_surplus = surplus(&self.sellers, price, -self.cap);
        clearing.demand = total(self.buyers.drain(..));
        clearing.supply = total(self.sellers.drain(..));
        clearing
    }

    /// Walks both curves while buyers pay what sellers ask.
    fn cross(&self) -> Option<Crossing> {
        let (mut buyers, mut sellers) = (self.buyers.as_slice(), self.sellers.as_slice());
        let (mut bought, mut sold, mut last) = (0.0, 0.0, None);
        while let ([buyer, later_buyers @ ..], [seller, later_sellers @ ..]) = (buyers, sellers)
            && buyer.price >= seller.price
        {
            let (demand, supply) = (bought + buyer.quantity, sold + seller.quantity);
            if demand <= supply {
                (bought, buyers) = (demand, later_buyers);
            }
            if supply <= demand {
                (sold, sellers) = (supply, later_sellers);
            }
            last = Some((demand, supply, buyer.price, seller.price));
        }
        last.map(|(demand, supply, last_buyer, last_seller)| Crossing {
            quantity: demand.min(supply),
            partial: (demand > supply)
                .then_some(ClearingType::MarginalBuyer)
                .or((supply > demand).then_some(ClearingType::MarginalSeller)),
            last_buyer,
            last_seller,
            next_buyer: buyers.first().map_or(f64::NEG_INFINITY, |buyer| buyer.price),
            next_seller: sellers.first().map_or(f64::INFINITY, |seller| seller.price),
        })
    }

    fn failure(&self, quantity: f64) -> Option<(ClearingType, f64)> {
        [(&self.buyers, self.cap), (&self.sellers, -self.cap)]
            .into_iter()
            .find(|&(side, limit)| {
                quantity < total(side.iter().copied().take_while(|order| order.price == limit))
            })
            .map(|(_, limit)| (ClearingType::Failure, limit))
    }

    fn price_without_trade(&self) -> f64 {
        match (self.buyers.first(), self.sellers.first()) {
            (None, None) => 0.0,
            (Some(buyer), None) => buyer.price + PRICE_STEP,
            (None, Some(seller)) => seller.price - PRICE_STEP,
            (Some(buyer), Some(seller)) if seller.price == self.cap => buyer.price + PRICE_STEP,
            (Some(buyer), Some(seller)) if buyer.price == -self.cap => seller.price - PRICE_STEP,
            (Some(buyer), Some(seller)) => buyer.price.midpoint(seller.price),
        }
    }
}

impl Crossing {
    fn price(&self, cap: f64) -> (ClearingType, f64) {
        let &Self { last_buyer, last_seller, next_buyer, next_seller, .. } = self;
        match self.partial {
            Some(kind @ ClearingType::MarginalBuyer) => (kind, last_buyer),
            Some(kind) => (kind, last_seller),
            None if next_buyer == last_buyer => (ClearingType::MarginalBuyer, last_buyer),
            None if next_seller == last_seller => (ClearingType::MarginalSeller, last_seller),
            None if last_buyer == last_seller => (ClearingType::Exact, last_buyer),
            None => {
                // A bid at a limit says nothing about value, so it does not pull on the price,
                // unless such bids alone take all that the other side has.
                let fair = match (last_buyer == cap, last_seller == -cap) {
                    (true, false) if next_buyer.is_infinite() && next_seller >= cap => cap,
                    (false, true) if next_seller.is_infinite() && next_buyer <= -cap => -cap,
                    (true, false) => last_seller,
                    (false, true) => last_buyer,
                    _ => last_buyer.midpoint(last_seller),
                };
                let price = if next_buyer > fair {
                    (next_buyer + PRICE_STEP).min(last_buyer).min(next_seller)
                } else if next_seller < fair {
                    (next_seller - PRICE_STEP).max(last_seller).max(next_buyer)
                } else {
                    fair
                };
                (ClearingType::MarginalPrice, price)
            }
        }
    }
}

/// Puts `orders` in the order of a `key` of their prices. Those that are tied keep theirs.
fn sort(orders: &mut Vec<Order>, key: impl Fn(f64) -> u64) {
    let mut keyed = Vec::from_iter(orders.drain(..).map(|order| (key(order.price), order)));
    sort_keyed(&mut keyed);
    orders.extend(keyed.into_iter().map(|(_, order)| order));
}

/// A key that falls as `price` rises.
#[inline]
fn descending(price: f64) -> u64 {
    let bits = (price + 0.0).to_bits();
    if price < 0.0 { bits } else { u64::MAX / 2 - bits }
}

/// What the bids at `price` get of `quantity` once the better ones are served, and as a share.
fn margin(sorted: &[Order], price: f64, quantity: f64) -> (f64, f64) {
    let orders = sorted.iter().copied();
    let left = quantity - total(orders.clone().take_while(|order| order.price != price));
    (left, left / total(orders.filter(|order| order.price == price)))
}

/// The gain in an hour of the orders that lie between `price` and their side's `limit`.
fn surplus(sorted: &[Order], price: f64, limit: f64) -> f64 {
    let winners = sorted.iter().take_while(|order| (order.price - price) * limit.signum() > 0.0);
    winners.fold(0.0, |sum, order| sum + order.surplus(price, limit))
}

fn total(orders: impl Iterator<Item = Order>) -> f64 {
    orders.fold(0.0, |sum, order| sum + order.quantity)
}

#[cfg(test)]
mod tests {
    use gridwitness_sim_core::random::Key;

    use super::ClearingType::*;
    use super::*;

    type Side<'a> = &'a [(f64, f64)];

    fn clear(buyers: Side<'_>, sellers: Side<'_>) -> Clearing {
        let mut book = Book::new(10.0);
        buyers.iter().for_each(|&(price, quantity)| book.buy(Order { price, quantity }));
        sellers.iter().for_each(|&(price, quantity)| book.sell(Order { price, quantity }));
        book.clear()
    }

    #[test]
    fn every_type_of_clearing() {
        let check = |buyers: Side<'_>, sellers: Side<'_>, expected| {
            let Clearing { kind, price, quantity, .. } = clear(buyers, sellers);
            assert_eq!((kind, price, quantity), expected);
        };
        check(&[(2.0, 5.0)], &[(4.0, 5.0)], (Null, 3.0, 0.0));
        check(&[(4.0, 8.0)], &[(2.0, 5.0)], (MarginalBuyer, 4.0, 5.0));
        check(&[(4.0, 5.0)], &[(2.0, 8.0)], (MarginalSeller, 2.0, 5.0));
        check(&[(4.0, 5.0)], &[(2.0, 5.0)], (MarginalPrice, 3.0, 5.0));
        check(&[(3.0, 5.0)], &[(3.0, 5.0)], (Exact, 3.0, 5.0));
        check(&[(99.0, 8.0)], &[(2.0, 5.0)], (Failure, 10.0, 5.0));
        check(&[(4.0, 5.0)], &[(-10.0, 8.0)], (Failure, -10.0, 5.0));
    }

    #[test]
    fn tied_sellers_share_the_margin_in_either_order() {
        let clearing = clear(&[(5.0, 6.0)], &[(1.0, 2.0), (3.0, 6.0), (3.0, 2.0)]);
        assert_eq!(clearing, clear(&[(5.0, 6.0)], &[(3.0, 2.0), (3.0, 6.0), (1.0, 2.0)]));
        assert_eq!(
            (clearing.price, clearing.marginal_quantity, clearing.marginal_fraction),
            (3.0, 4.0, 0.5)
        );
    }

    #[test]
    fn surplus_is_the_area_between_the_priced_orders_and_the_price() {
        let buyers = [(10.0, 1e3), (5.0, 2e3), (4.0, 1e3), (2.0, 9e3)];
        let clearing = clear(&buyers, &[(1.0, 3e3), (3.0, 5e3)]);
        assert_eq!((clearing.price, clearing.quantity), (3.0, 4e3));
        assert_eq!((clearing.buyer_surplus, clearing.seller_surplus), (5.0, 6.0));
    }

    #[test]
    fn the_bids_support_the_price_of_any_book() {
        for case in 0..20_000 {
            let [buyers, sellers] = ["buyers", "sellers"].map(|side| {
                let key = Key::new(case).named(side);
                let order = |key: Key| {
                    (key.with(0).below(9) as f64 * 2.5 - 10.0, key.with(1).below(4) as f64)
                };
                Vec::from_iter((0..key.below(6)).map(|index| order(key.with(index))))
            });
            let clearing = clear(&buyers, &sellers);
            for (side, sign) in [(&buyers, 1.0), (&sellers, -1.0)] {
                let edge = |&&(price, _): &&(f64, f64)| sign * (price - clearing.price);
                let insist: f64 =
                    side.iter().filter(|order| edge(order) > 0.0).map(|order| order.1).sum();
                let accept: f64 =
                    side.iter().filter(|order| edge(order) >= 0.0).map(|order| order.1).sum();
                assert!(
                    (insist..=accept).contains(&clearing.quantity),
                    "{buyers:?} {sellers:?} {clearing:?}"
                );
                let orders =
                    Vec::from_iter(side.iter().map(|&(price, quantity)| Order { price, quantity }));
                let allotted: f64 = clearing.allot(&orders, sign * 10.0).iter().sum();
                assert!((allotted - clearing.quantity).abs() < 1e-9);
            }
            assert!((0.0..=1.0).contains(&clearing.marginal_fraction));
        }
    }
}
