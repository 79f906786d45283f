//! The auction's connection to the network.

use gridwitness_middleware::{Port, Topic};
use gridwitness_power_sim::engine::{Module, Pass, Tick, Wiring};
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::{HostId, HostRange, recycle};

use super::AuctionHouse;
use crate::{Bid, MarketMessage, Reply};

const NAME: &str = "AuctionInterface";

/// Polls for bids, and sends what is in the outbox.
pub(super) struct AuctionInterface {
    pub(super) homes: HostRange,
    pub(super) prices: Topic,
}

impl AuctionInterface {
    pub(super) fn port(probe: &mut Probe) -> Port<MarketMessage> {
        Port::new(NAME, probe)
    }
}

impl Module<AuctionHouse> for AuctionInterface {
    fn name(&self) -> &'static str {
        NAME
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
