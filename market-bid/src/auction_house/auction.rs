//! The host of the [`Auctioneer`]: it hands over the bids, and closes each round on time.

use gridwitness_power_sim::engine::{Module, Pass, Tick, Wiring};
use gridwitness_sim_core::observe::SiteId;
use gridwitness_sim_core::{HostId, SimTime, observe};

use super::{AuctionHouse, RoundResult};
use crate::rounds::Rounds;
use crate::{Auctioneer, MarketSettings};

pub(super) struct Auction {
    auctioneer: Box<dyn Auctioneer>,
    rounds: Rounds,
    open_round: u32,
    sites: SiteId,
}

#[observe(probe = tick)]
impl Auction {
    pub(super) fn new(market: &MarketSettings, auctioneer: Box<dyn Auctioneer>) -> Self {
        Self { auctioneer, rounds: Rounds::of(market), open_round: 0, sites: SiteId::UNEXPOSED }
    }

    fn closing_time(&self) -> SimTime {
        self.rounds.close_of(self.open_round)
    }

    /// Clears `round`, and returns its price.
    #[observe(host: HostId = house.host, round, result)]
    fn clear(&mut self, round: u32, house: &mut AuctionHouse, tick: &mut Tick<'_>) -> Option<f64> {
        let conditions = house.conditions();
        let replies = house.outbox.update(house.host, tick);
        let outcome = self.auctioneer.clear(round, conditions, replies);
        let outcome = outcome.map_err(|cause| tick.fail(cause)).ok()?;
        house.latest = Some(RoundResult { round, at: tick.now(), outcome });
        self.auctioneer.book().clone_into(&mut house.book);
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
            if let Err(cause) = self.auctioneer.receive(bid, replies) {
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
