//! What the world around a market may read and change between two instants.

use gridwitness_market_bid::AuctionHouse;
use gridwitness_power_sim::Homes;
use gridwitness_power_sim::engine::Tick;
use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::observe::Probe;

use super::MarketBid;

impl MarketBid {
    pub(crate) fn latest_price(&self) -> f64 {
        self.auction_house().latest().map_or(self.price, |result| result.outcome.quote.price)
    }

    pub(crate) fn auction_house(&self) -> &AuctionHouse {
        self.auction.shared()
    }

    pub(crate) fn auction_house_mut(&mut self) -> &mut AuctionHouse {
        self.auction.shared_mut()
    }

    /// Changes the homes before the instant `now` is run.
    pub(crate) fn intervene(
        &mut self,
        now: SimTime,
        probe: &mut Probe,
        change: impl FnOnce(&mut Homes, &mut Tick<'_>),
    ) {
        self.homes.intervene(now, probe, |shared, tick| change(shared.as_mut(), tick));
    }
}
