//! The host of the [`Auctioneer`](crate::Auctioneer): it hands over the bids, and closes each round on time.

use gridwitness_power_sim::engine::{Module, Pass, Tick, Wiring};
use gridwitness_sim_core::observe::SiteId;
use gridwitness_sim_core::{HostId, HostRange, PerHost, SimTime, observe};

use super::{AuctionHouse, RoundResult};
use crate::MarketSettings;
use crate::meter::Milliwatts;
use crate::rounds::Rounds;

pub(super) struct Auction {
    rounds: Rounds,
    open_round: u32,
    /// The last round for which each home's bid came in time.
    heard_in: PerHost<Option<u32>>,
    /// What the units of the open round's bidders drew as it began.
    bidders_running: Milliwatts,
    sites: SiteId,
}

#[observe(probe = tick)]
impl Auction {
    pub(super) fn new(market: &MarketSettings, homes: HostRange) -> Self {
        Self {
            rounds: Rounds::of(market),
            open_round: 0,
            heard_in: PerHost::filled(homes, None),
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
                && self.heard_in[bid.home].replace(bid.round) != Some(bid.round)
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
